"""Count tables and residual tables, against recounts without each row."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sknbdiag._classifiers._weighted._counting import out_of_fold_sums
from sknbdiag._classifiers._weighted._learners._count_tables import (
    MainEffectTables,
    PairTables,
    _log,
)
from sknbdiag._classifiers._weighted._learners._residual_tables import ResidualTables
from sknbdiag._classifiers._weighted._residuals import FittedRows
from sknbdiag._classifiers._weighted._unpruned import WeightedMainEffects

from .small_tables import (
    N_BINS,
    cell_of,
    closeness,
    sample,
)

MARGINAL_PSEUDO_COUNT = 5.0


def slow_count_table(binning, rows, weights, bandwidth, term, i):
    """Return a term's value in row i's cell, by class, from the rows' weights."""
    by_class = np.eye(rows.n_classes)[rows.labels] * weights[:, None]
    classes = by_class.sum(axis=0)
    near = np.array(
        [
            [
                closeness(bandwidth, j, binning.coarse_bins[j, i], b)
                for b in binning.coarse_bins[j]
            ]
            for j in term
        ]
    )
    naive = classes.copy()
    for margin in near @ by_class if len(term) == 2 else []:
        pooled = (margin.sum() + 1) / (classes.sum() + 1)
        naive *= (margin + MARGINAL_PSEUDO_COUNT * pooled) / (
            classes + MARGINAL_PSEUDO_COUNT
        )
    observed = near.prod(axis=0) @ by_class
    return np.log((observed + 0.5) / (observed.sum() * naive / naive.sum() + 0.5))


def without(rows, i):
    """Return the rows' weights less row i's observation, or less its fold of groups."""
    if rows.n_folds > 1:
        return rows.weights * (rows.fold != rows.fold[i])
    return rows.weights - rows.observation_weights * (np.arange(len(rows)) == i)


@pytest.mark.parametrize(("n_classes", "n_folds"), [(2, 1), (3, 1), (2, 4), (3, 3)])
@pytest.mark.parametrize("terms", [[[0], [1], [2]], [[0, 1], [0, 2]]])
def test_count_tables_equal_recounts_without_each_row(terms, n_classes, n_folds):
    _, rows, binning = sample(2, n_classes, n_folds=n_folds)
    layout, bandwidth = binning.layout(np.array(terms)), binning.kernel_weights(0.3, 2)

    def smoothed_counts(layout):
        counts = layout.zeros(n_folds * n_classes)
        layout.add(binning.coarse_bins, rows.count_columns[0], rows.weights, counts)
        return layout, layout.kernel_smoothed(
            out_of_fold_sums(counts, n_folds), N_BINS, bandwidth
        )

    totals = np.bincount(rows.count_columns[0], rows.weights, n_folds * n_classes)
    totals = out_of_fold_sums(totals[None], n_folds).reshape(n_folds, -1)
    common = binning, *smoothed_counts(layout), totals.astype(np.float32), 0.5
    tables = MainEffectTables(*common)
    if len(terms[0]) == 2:
        margins = smoothed_counts(binning.layout(np.arange(3)[:, None]))
        tables = PairTables(*common, margins, MARGINAL_PSEUDO_COUNT)
    left_out = np.empty((len(terms), n_classes - 1, len(rows)), np.float32)
    tables.leave_one_out(rows, left_out)
    weighted = tables.weighted(np.full(len(terms), 2.0))
    for (t, term), i in itertools.product(enumerate(terms), range(len(rows))):
        cell = layout.starts[t] + cell_of(binning.coarse_bins[:, i], np.array(term))
        whole = slow_count_table(binning, rows, rows.weights, bandwidth, term, i)
        if isinstance(weighted, WeightedMainEffects):
            level = rows.levels[term[0], i]
            value = weighted.values[level] * (level >= 0)
        else:
            value = weighted.values[cell]
        assert_allclose(value, 2 * (whole - whole.mean()), atol=1e-5)
        fewer = without(rows, i)
        own, *others = slow_count_table(binning, rows, fewer, bandwidth, term, i)[
            rows.classes[:, i]
        ]
        assert_allclose(left_out[t, :, i], others - own, atol=1e-5)


@pytest.mark.parametrize(("n_classes", "n_folds"), [(2, 1), (3, 1), (2, 4), (3, 3)])
def test_residual_tables_equal_newton_steps_without_each_row(n_classes, n_folds):
    rng, rows, binning = sample(3, n_classes, 120, n_folds)
    proba = rng.dirichlet(np.ones(n_classes), len(rows))
    fitted = FittedRows(rows, proba[np.arange(len(rows)), rows.classes[1:]], 0.0)
    terms = ResidualTables.of(binning, np.array([[0, 1]]), fitted, 0.5)
    left_out = np.empty((1, n_classes - 1, len(rows)), np.float32)
    terms.leave_one_out(rows, left_out)
    table, errors = (
        terms.weighted(np.ones(1)).values,
        np.eye(n_classes)[rows.labels] - proba,
    )
    cells = np.array([cell_of(row, np.array([0, 1])) for row in binning.coarse_bins.T])

    def step(weights):
        return weights @ errors / (weights @ (proba * (1 - proba)) + 0.5)

    for i, cell in enumerate(cells):
        weights = rows.weights * (cells == cell) * (cell > 0)
        assert_allclose(table[cell], step(weights) - step(weights).mean(), atol=1e-5)
        weights = without(rows, i) * (weights > 0)
        own, *others = step(weights)[rows.classes[:, i]]
        assert_allclose(left_out[0, :, i], others - own, atol=1e-5)


def test_the_vectorized_logarithm_is_numpys():
    values = np.geomspace(1e-35, 1e35, 999, dtype=np.float32)
    assert_allclose([_log(x) for x in values], np.log(values), rtol=3e-7, atol=2e-7)
