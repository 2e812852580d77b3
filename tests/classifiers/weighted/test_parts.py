"""WeightedGNB's kernels and estimates, each against a slow twin."""

import itertools
from collections import defaultdict

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from sknbdiag._classifiers._weighted._cell_tables import TermLayout
from sknbdiag._classifiers._weighted._codes import (
    LevelCounts,
    Selection,
    class_cut_steps,
    even_codes,
    tail_edges,
)
from sknbdiag._classifiers._weighted._counted import complete_views
from sknbdiag._classifiers._weighted._estimates import (
    CountedPairs,
    CountedSingles,
    ResidualTerms,
    WeightedSingles,
)
from sknbdiag._classifiers._weighted._search import candidate_triples, dependent_pairs
from sknbdiag._classifiers._weighted._training_rows import FittedRows, TrainingRows

MARGIN_PSEUDO = 5.0
SIZES = np.array([4, 3, 5])
#: The first feature is bins, the second categories, the third bins and a missing level.
N_BINS = np.array([4, 0, 4])
TERMS = np.array([[1, -1, -1], [0, 2, -1], [0, 1, 2]])


def random_codes(rng, n_rows):
    codes = rng.integers(SIZES[:, None], size=(3, n_rows)).astype(np.int32)
    codes[rng.random(codes.shape) < 0.1] = -1
    return codes


def line_of(codes, term):
    """Return a row's line, counted from the term's void line."""
    term = term[term >= 0]
    if (codes[term] < 0).any():
        return 0
    return 1 + np.ravel_multi_index(tuple(codes[term]), SIZES[term])


def sample(seed, n_classes, n_rows=40, n_views=1):
    rng = np.random.default_rng(seed)
    codes, labels = random_codes(rng, n_rows), rng.integers(n_classes, size=n_rows)
    weights = rng.choice([0.25, 1, 3], n_rows)
    offsets = np.r_[0, np.cumsum(SIZES)]
    levels = np.where(codes < 0, -1, codes + offsets[:-1, None])
    counts = np.zeros((offsets[-1] + 1, n_classes))
    np.add.at(counts, (levels, labels[None].repeat(3, 0)), weights[None].repeat(3, 0))
    described = LevelCounts(offsets, N_BINS, counts[:-1])
    rows = TrainingRows(
        Selection(described, np.arange(3)),
        levels,
        np.empty((0, n_rows)),
        labels,
        weights,
        sampling_weights=np.ones(n_rows),
        unit=np.minimum(weights, 1).astype(np.float32),
        view=rng.integers(1, n_views, n_rows) if n_views > 1 else np.zeros(n_rows, int),
        n_views=n_views,
    )
    return rng, rows, rows.cut_evenly(max(SIZES))


@pytest.mark.parametrize("width", [1, 2, 3])
def test_sums_and_lookups_equal_loops(width):
    rng = np.random.default_rng(0)
    codes, layout = random_codes(rng, 50), TermLayout(SIZES, TERMS)
    lines = np.array([[line_of(row, term) for row in codes.T] for term in TERMS])
    lines += layout.starts[:-1, None]
    values, expected = rng.normal(size=(50, width)), layout.zeros(width)
    for term_lines in lines:
        np.add.at(expected, term_lines, values)
    expected[layout.starts[:-1]] = 0
    found = layout.zeros(width)
    layout.add(codes, np.zeros(50, int), values, found)
    assert_allclose(found, expected)

    table = expected.astype(np.float32)
    columns = rng.integers(width, size=(2, 50)).astype(np.uint32)
    assert_array_equal(
        layout.read(codes, table, columns), table[lines[:, None], columns]
    )


def closeness(blur, j, a, b):
    if min(a, b) < 0:
        return 0.0
    return blur[j, abs(a - b)] if max(a, b) < N_BINS[j] else float(a == b)


def test_blur_equals_a_product_of_matrices():
    rng, _, resolution = sample(0, 2)
    layout, blur = TermLayout(SIZES, TERMS[2:]), resolution.blur_weights(0.3, 2)
    assert_allclose(blur[0], np.exp(-((np.arange(4) / 1.2) ** 2) / 2))
    table = rng.random((61, 2))
    matrices = [
        [[closeness(blur, j, a, b) for a in range(k)] for b in range(k)]
        for j, k in enumerate(SIZES)
    ]
    expected = np.einsum(
        "ai,bj,ck,ijkm->abcm", *matrices, table[1:].reshape(4, 3, 5, 2)
    )
    assert_allclose(
        layout.blurred(table, N_BINS, blur)[1:], expected.reshape(60, 2), 1e-6
    )


@pytest.mark.parametrize("width", [1, 3])
def test_screen_equals_its_formula(width):
    rng = np.random.default_rng(1)
    codes, errors = random_codes(rng, 30), rng.uniform(-1, 1, (30, width))
    variances, expected = rng.random((30, width)) / 4, []
    for term in TERMS:
        members = defaultdict(list)
        for i, row in enumerate(codes.T):
            members[line_of(row, term)].append(i)
        members.pop(0)
        statistic = freedom = 0
        for cell in members.values():
            h = variances[cell].sum(axis=0)
            pairs = itertools.permutations(errors[cell], 2)
            statistic += (sum(a * b for a, b in pairs) / (h + 1)).sum()
            freedom += ((h / (h + 1)) ** 2).sum()
        expected.append(statistic / np.sqrt(2 * freedom + 1))
    values = np.float32([errors, errors**2, variances, 0 * errors]).T.copy()
    assert_allclose(
        TermLayout(SIZES, TERMS).z_scores(codes, values), expected, atol=1e-5
    )


def slow_counted(resolution, rows, weights, blur, term, i):
    """Return a term's value in row i's cell, by class, from the rows' weights."""
    by_class = np.eye(rows.n_classes)[rows.labels] * weights[:, None]
    classes = by_class.sum(axis=0)
    near = np.array(
        [
            [closeness(blur, j, resolution.codes[j, i], b) for b in resolution.codes[j]]
            for j in term
        ]
    )
    naive = classes.copy()
    for margin in near @ by_class if len(term) == 2 else []:
        pooled = (margin.sum() + 1) / (classes.sum() + 1)
        naive *= (margin + MARGIN_PSEUDO * pooled) / (classes + MARGIN_PSEUDO)
    observed = near.prod(axis=0) @ by_class
    return np.log((observed + 0.5) / (observed.sum() * naive / naive.sum() + 0.5))


def without(rows, i):
    """Return the rows' weights less row i's observation, or less its fold of groups."""
    if rows.n_views > 1:
        return rows.weights * (rows.view != rows.view[i])
    return rows.weights - rows.unit * (np.arange(len(rows)) == i)


@pytest.mark.parametrize(("n_classes", "n_views"), [(2, 1), (3, 1), (2, 4), (3, 3)])
@pytest.mark.parametrize("terms", [[[0], [1], [2]], [[0, 1], [0, 2]]])
def test_counted_terms_equal_recounts_without_each_row(terms, n_classes, n_views):
    _, rows, resolution = sample(2, n_classes, n_views=n_views)
    layout, blur = resolution.layout(np.array(terms)), resolution.blur_weights(0.3, 2)

    def blurred_counts(layout):
        counts = layout.zeros(n_views * n_classes)
        layout.add(resolution.codes, rows.columns[0], rows.weights, counts)
        return layout, layout.blurred(complete_views(counts, n_views), N_BINS, blur)

    totals = np.bincount(rows.columns[0], rows.weights, n_views * n_classes)
    totals = complete_views(totals[None], n_views).reshape(n_views, -1)
    common = resolution, *blurred_counts(layout), totals.astype(np.float32), 0.5
    counted = CountedSingles(*common)
    if len(terms[0]) == 2:
        margins = blurred_counts(resolution.layout(np.arange(3)[:, None]))
        counted = CountedPairs(*common, margins, MARGIN_PSEUDO)
    left_out = np.empty((len(terms), n_classes - 1, len(rows)), np.float32)
    counted.left_out(rows, left_out)
    weighted = counted.weighted(np.full(len(terms), 2.0))
    for (t, term), i in itertools.product(enumerate(terms), range(len(rows))):
        line = layout.starts[t] + line_of(resolution.codes[:, i], np.array(term))
        whole = slow_counted(resolution, rows, rows.weights, blur, term, i)
        if isinstance(weighted, WeightedSingles):
            level = rows.levels[term[0], i]
            value = weighted.values[level] * (level >= 0)
        else:
            value = weighted.table[line]
        assert_allclose(value, 2 * (whole - whole.mean()), atol=1e-5)
        fewer = without(rows, i)
        own, *others = slow_counted(resolution, rows, fewer, blur, term, i)[
            rows.classes[:, i]
        ]
        assert_allclose(left_out[t, :, i], others - own, atol=1e-5)


@pytest.mark.parametrize(("n_classes", "n_views"), [(2, 1), (3, 1), (2, 4), (3, 3)])
def test_residual_terms_equal_newton_steps_without_each_row(n_classes, n_views):
    rng, rows, resolution = sample(3, n_classes, 120, n_views)
    proba = rng.dirichlet(np.ones(n_classes), len(rows))
    fitted = FittedRows(rows, proba[np.arange(len(rows)), rows.classes[1:]], 0.0)
    terms = ResidualTerms.of(resolution, np.array([[0, 1]]), fitted, 0.5)
    left_out = np.empty((1, n_classes - 1, len(rows)), np.float32)
    terms.left_out(rows, left_out)
    table, errors = (
        terms.weighted(np.ones(1)).table,
        np.eye(n_classes)[rows.labels] - proba,
    )
    lines = np.array([line_of(row, np.array([0, 1])) for row in resolution.codes.T])

    def step(weights):
        return weights @ errors / (weights @ (proba * (1 - proba)) + 0.5)

    for i, line in enumerate(lines):
        weights = rows.weights * (lines == line) * (line > 0)
        assert_allclose(table[line], step(weights) - step(weights).mean(), atol=1e-5)
        weights = without(rows, i) * (weights > 0)
        own, *others = step(weights)[rows.classes[:, i]]
        assert_allclose(left_out[0, :, i], others - own, atol=1e-5)


def test_tail_cuts_follow_the_arcsine_law():
    values = (np.arange(100_000) + 0.5) / 100_000
    cuts = tail_edges(values, np.ones((len(values), 1)), 50)
    assert_allclose(cuts, stats.arcsine.ppf(np.arange(1, 50) / 50), atol=2e-5)


@pytest.mark.parametrize("n_bins", [4, 10, 64])
def test_a_heavy_value_gets_one_bin_of_its_own(n_bins):
    values, weights = np.arange(1000.0), np.ones((1000, 1))
    weights[300] = 50_000
    bins = np.searchsorted(tail_edges(values, weights, n_bins), values)
    assert (bins == bins[300]).sum() == 1
    assert 0.9 * n_bins <= bins.max() + 1 <= n_bins


def test_even_codes_of_bins_and_of_categories():
    totals = [1.0] * 8 + [90, 1, 1, 1, 1, 1, 1] + [9, 2, 2, 7, 2]
    levels = LevelCounts(np.array([0, 8, 15, 20]), np.array([8, 7, 0]), np.c_[totals])
    bins, heavy, categories = np.split(even_codes(levels, 4, 4), [8, 15])
    assert bins.tolist() == [0, 0, 1, 1, 2, 2, 3, 3]
    assert heavy.tolist() == [0, 1, 1, 2, 2, 3, 3]
    assert categories.tolist() == [0, 2, 2, 1, 2]


def test_class_cuts_take_the_real_changes_and_then_halve():
    counts = np.array([[50.0, 0]] * 2 + [[10, 40]] * 6 + [[25, 25]] * 2)
    steps = class_cut_steps(LevelCounts(np.array([0, 10]), np.array([10]), counts), 3)
    assert steps.tolist() == [0, np.inf, 1, *[np.inf] * 2, 3, *[np.inf] * 2, 2, np.inf]


def test_dependent_pairs_are_those_of_highest_chi_square():
    _, rows, resolution = sample(7, 2, 300)
    resolution.codes[1, :150] = resolution.codes[2, :150] % 3
    pairs = np.array([[0, 1], [0, 2], [1, 2]])
    assert dependent_pairs(resolution, pairs, rows, 1).tolist() == [[1, 2]]


def test_triples_of_a_wide_table_grow_from_the_best_pairs():
    triples = candidate_triples(np.arange(200), np.array([[150, 170], [3, 90]]))
    found = set(map(tuple, triples.tolist()))
    assert len(found) == len(triples) <= 5000
    assert {(0, 1, 2), (150, 170, 199), (3, 40, 90)} <= found
    assert (np.diff(triples) > 0).all()
