"""The information of features, and the choice of the leading ones."""

import numpy as np
from numpy.testing import assert_allclose
from scipy import stats

from sknbdiag._utils._measures import excess_information, leading_features


def test_excess_information_is_half_of_g_less_half_a_nat_a_cell():
    tables = [[[30.0, 10], [20, 40]], [[10.0, 25], [15, 5], [25, 20]]]
    expected = [
        stats.chi2_contingency(table, False, "log-likelihood")[0] / 2
        - np.size(table) / 2
        for table in tables
    ]
    found = excess_information(np.vstack(tables), np.array([0, 2, 5]))
    assert_allclose(found, expected)


def test_clear_information_leads_and_then_variety_whatever_chance_says():
    lucky, even = [[3.0, 1], [97, 99]], [[50.0, 50], [50, 50]]
    telling, rare = [[20.0, 0], [80, 100]], [[1.0, 1], [99, 99]]
    counts, offsets = np.vstack([lucky, even, telling, rare]), np.arange(0, 10, 2)
    assert leading_features(counts, offsets, np.arange(4), 1).tolist() == [2]
    assert leading_features(counts, offsets, np.arange(4), 2).tolist() == [1, 2]
    assert leading_features(counts, offsets, np.array([0, 1, 3]), 2).tolist() == [0, 1]
