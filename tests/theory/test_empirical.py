import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import config_context

from sknbdiag import Discretizer
from sknbdiag.theory import JointDistribution, make_stephens

from_data = JointDistribution.from_data
COLUMNS = {"age": [20, 30, 40, 50, 60, 25], "hue": ["b", "r", "r", None, "b", "b"]}
LABELS = ["no", "no", "yes", "yes", "no", "no"]
AT_35 = Discretizer(binning={"age": [35]})


@pytest.mark.parametrize("frame", [dict, pd.DataFrame, pl.DataFrame])
def test_counts_and_labels(frame):
    with config_context(transform_output="pandas"):
        found = from_data(frame(COLUMNS), LABELS, discretizer=AT_35)
    assert (found.classes, found.feature_names) == (("no", "yes"), ("age", "hue"))
    assert found.levels == (("(-inf, 35]", "(35, inf)"), ("b", "r", "(missing)"))
    assert_allclose(found.prior, [4 / 6, 2 / 6])
    assert_allclose(found.likelihoods[0] * 4, [[2, 1, 0], [1, 0, 0]])
    assert_allclose(found.likelihoods[1] * 2, [[0, 0, 0], [0, 1, 1]])
    assert not hasattr(AT_35, "levels_")


def test_alpha_is_added_to_every_cell():
    found = from_data(COLUMNS, LABELS, discretizer=AT_35, alpha=0.5)
    assert_allclose(found.likelihoods[0] * 7, [[2.5, 1.5, 0.5], [1.5, 0.5, 0.5]])


def test_rows_with_an_ignored_value_are_left_out():
    found = from_data(COLUMNS, LABELS, discretizer=Discretizer(missing="ignore"))
    assert_allclose(found.prior, [4 / 5, 1 / 5])


def test_weights_are_frequencies():
    X, y = pd.DataFrame(COLUMNS), np.array(["no", "no", "yes", "gone", "yes", "no"])
    weights = [3, 1, 2, 0, 1, 4]
    rows, halves = np.repeat(range(6), weights), Discretizer(n_bins=2)
    weighted = from_data(X, y, sample_weight=weights, discretizer=halves)
    repeated = from_data(X.iloc[rows], y[rows], discretizer=halves)
    assert (weighted.classes, weighted.levels) == (repeated.classes, repeated.levels)
    assert_allclose(weighted.likelihoods, repeated.likelihoods)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_a_sample_recovers_its_distribution(container):
    exact = make_stephens(5)
    X, y = exact.sample(50_000, random_state=0)
    assert_allclose(
        from_data(container(X), y).likelihoods, exact.likelihoods, atol=0.01
    )


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"y": ["no"] * 6}, ValueError, r"two classes .* got \['no'\]"),
        ({"y": LABELS[1:]}, ValueError, "inconsistent"),
        ({"y": [None, *LABELS[1:]]}, ValueError, "missing"),
        ({"X": np.ones((6, 31))}, ValueError, "at most 30 features"),
        ({"X": np.arange(180).reshape(6, 30)}, ValueError, "entries"),
        (
            {"X": {"gap": [None] * 6}, "discretizer": Discretizer(missing="ignore")},
            ValueError,
            "no ignored value",
        ),
        ({"alpha": -1}, ValueError, "alpha"),
        ({"discretizer": 5}, TypeError, "must be a Discretizer"),
    ],
)
def test_bad_input(arguments, error, message):
    with pytest.raises(error, match=message):
        from_data(**{"X": COLUMNS, "y": LABELS} | arguments)
