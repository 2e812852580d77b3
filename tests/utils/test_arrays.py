import numpy as np
import pytest
from numpy.testing import assert_array_equal

from sknbdiag._utils._arrays import number_distinct


@pytest.mark.parametrize("n_keys", [0, 1, 500])
def test_distinct_keys_are_numbered_as_numpy_numbers_them(n_keys):
    keys = np.random.default_rng(0).integers(40, size=n_keys).astype(np.uint64) << 58
    _, first, ranks = np.unique(keys, return_index=True, return_inverse=True)
    assert_array_equal(number_distinct(keys)[0], first)
    assert_array_equal(number_distinct(keys)[1], ranks)
