"""Bin edges and coarse bins, on examples that can be worked by hand."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from sknbdiag._classifiers._weighted._binning import (
    LevelCounts,
    equal_frequency_bins,
    supervised_split_steps,
    tail_edges,
)


def test_tail_edges_follow_the_arcsine_law():
    values = (np.arange(100_000) + 0.5) / 100_000
    edges = tail_edges(values, np.ones((len(values), 1)), 50)
    assert_allclose(edges, stats.arcsine.ppf(np.arange(1, 50) / 50), atol=2e-5)


@pytest.mark.parametrize("n_bins", [4, 10, 64])
def test_a_heavy_value_gets_one_bin_of_its_own(n_bins):
    values, weights = np.arange(1000.0), np.ones((1000, 1))
    weights[300] = 50_000
    bins = np.searchsorted(tail_edges(values, weights, n_bins), values)
    assert (bins == bins[300]).sum() == 1
    assert 0.9 * n_bins <= bins.max() + 1 <= n_bins


def test_equal_frequency_bins_of_numbers_and_of_categories():
    totals = [1.0] * 8 + [90, 1, 1, 1, 1, 1, 1] + [9, 2, 2, 7, 2]
    levels = LevelCounts(np.array([0, 8, 15, 20]), np.array([8, 7, 0]), np.c_[totals])
    bins, heavy, categories = np.split(equal_frequency_bins(levels, 4, 4), [8, 15])
    assert bins.tolist() == [0, 0, 1, 1, 2, 2, 3, 3]
    assert heavy.tolist() == [0, 1, 1, 2, 2, 3, 3]
    assert categories.tolist() == [0, 2, 2, 1, 2]


def test_supervised_splits_take_the_real_changes_and_then_halve():
    counts = np.array([[50.0, 0]] * 2 + [[10, 40]] * 6 + [[25, 25]] * 2)
    steps = supervised_split_steps(
        LevelCounts(np.array([0, 10]), np.array([10]), counts), 3
    )
    assert steps.tolist() == [0, np.inf, 1, *[np.inf] * 2, 3, *[np.inf] * 2, 2, np.inf]
