"""An encoder in which a column owns two features."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from sknbdiag._columns._encoder import Encoder
from sknbdiag._columns._features import Bins, Categories
from sknbdiag._columns._flat_bins import Features
from sknbdiag._columns._input import read_input

NAMES = ["code", "size", "key"]
HUGE = 2**60
X = np.array([[0, 1, HUGE], [7, 0, HUGE + 1], [30, 9, 0], [8, 3, HUGE + 2]])
#: By feature, the levels are 0 to 1, 2 to 4, 5 to 6, and 7 to 9.
LEVELS = [[0, 2, 5, 8], [0, 3, 5, 9], [1, 4, 6, 7], [0, -1, 6, -1]]

each_layout = pytest.mark.parametrize(
    "layout",
    [np.asarray, sparse.csr_array, lambda X: pd.DataFrame(X, columns=NAMES)],
    ids=["dense", "sparse", "frame"],
)


@pytest.fixture(params=["built", "restored"])
def encoder(request):
    features = [
        Bins("number", np.array([10.0]), False),
        Categories("number", [0, 7, 30], False),
        Bins("number", np.array([2.0]), False),
        # No float tells these apart, so they are encoded outside the kernels.
        Categories("number", [0, HUGE, HUGE + 1], False),
    ]
    built = Encoder(Features.of(features), NAMES, np.array([0, 0, 1, 2]))
    return built if request.param == "built" else Encoder.restore(built.export())


def test_a_feature_is_named_for_its_column(encoder):
    assert (encoder.n_columns, encoder.given_names) == (3, NAMES)
    assert encoder.names.tolist() == ["code", "code", "size", "key"]
    assert encoder.phrases[[1, 3]].tolist() == ["code in (10, inf)", "code = 7"]
    unnamed = Encoder(encoder.features, None, encoder.column_of)
    assert unnamed.names.tolist() == ["x0", "x0", "x1", "x2"]


@each_layout
def test_each_feature_reads_its_column(encoder, layout):
    encode = encoder.bind(read_input(layout(X)))
    assert_array_equal(encode(slice(0, 4)).dense(), LEVELS)
    assert_array_equal(encode(slice(1, 3)).dense(), LEVELS[1:3])


def test_a_few_rows_are_read_alike(encoder):
    frame = pd.DataFrame(X, columns=NAMES)
    assert_array_equal(encoder.encode_few(frame[:3]).dense(), LEVELS[:3])
    assert encoder.encode_few(frame[3:]) is None  # it has unseen values


@each_layout
def test_unknown_values_are_by_feature(encoder, layout):
    assert encoder.unknown_values(read_input(layout(X))) == {1: [8], 3: [HUGE + 2]}


def test_a_column_of_another_type_is_refused_by_its_name(encoder):
    frame = pd.DataFrame(X, columns=NAMES).assign(size="large")
    with pytest.raises(ValueError, match="'size' was numeric"):
        encoder.bind(read_input(frame))
