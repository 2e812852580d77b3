"""The compiled loops over tables, against slow reference implementations."""

import itertools
from collections import defaultdict

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sknbdiag._classifiers._weighted._histograms import TableLayout

from .small_tables import (
    N_BINS,
    SIZES,
    TERMS,
    cell_of,
    closeness,
    random_coarse_bins,
    sample,
)


@pytest.mark.parametrize("width", [1, 2, 3])
def test_sums_and_lookups_equal_loops(width):
    rng = np.random.default_rng(0)
    coarse_bins, layout = random_coarse_bins(rng, 50), TableLayout(SIZES, TERMS)
    cells = np.array([[cell_of(row, term) for row in coarse_bins.T] for term in TERMS])
    cells += layout.starts[:-1, None]
    values, expected = rng.normal(size=(50, width)), layout.zeros(width)
    for table_cells in cells:
        np.add.at(expected, table_cells, values)
    expected[layout.starts[:-1]] = 0
    found = layout.zeros(width)
    layout.add(coarse_bins, np.zeros(50, int), values, found)
    assert_allclose(found, expected)

    table = expected.astype(np.float32)
    columns = rng.integers(width, size=(2, 50)).astype(np.uint32)
    assert_array_equal(
        layout.read(coarse_bins, table, columns), table[cells[:, None], columns]
    )


def test_kernel_smoothing_equals_a_product_of_matrices():
    rng, _, binning = sample(0, 2)
    layout, bandwidth = TableLayout(SIZES, TERMS[2:]), binning.kernel_weights(0.3, 2)
    assert_allclose(bandwidth[0], np.exp(-((np.arange(4) / 1.2) ** 2) / 2))
    table = rng.random((61, 2))
    matrices = [
        [[closeness(bandwidth, j, a, b) for a in range(k)] for b in range(k)]
        for j, k in enumerate(SIZES)
    ]
    expected = np.einsum(
        "ai,bj,ck,ijkm->abcm", *matrices, table[1:].reshape(4, 3, 5, 2)
    )
    assert_allclose(
        layout.kernel_smoothed(table, N_BINS, bandwidth)[1:],
        expected.reshape(60, 2),
        1e-6,
    )


@pytest.mark.parametrize("width", [1, 3])
def test_z_scores_equal_their_formula(width):
    rng = np.random.default_rng(1)
    coarse_bins, errors = random_coarse_bins(rng, 30), rng.uniform(-1, 1, (30, width))
    variances, expected = rng.random((30, width)) / 4, []
    for term in TERMS:
        members = defaultdict(list)
        for i, row in enumerate(coarse_bins.T):
            members[cell_of(row, term)].append(i)
        members.pop(0)
        statistic = half_variance = 0
        for cell in members.values():
            h = variances[cell].sum(axis=0)
            pairs = itertools.permutations(errors[cell], 2)
            statistic += (sum(a * b for a, b in pairs) / (h + 1)).sum()
            half_variance += ((h / (h + 1)) ** 2).sum()
        expected.append(statistic / np.sqrt(2 * half_variance + 1))
    values = np.float32([errors, errors**2, variances, 0 * errors]).T.copy()
    assert_allclose(
        TableLayout(SIZES, TERMS).z_scores(coarse_bins, values), expected, atol=1e-5
    )
