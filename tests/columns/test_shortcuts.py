"""The fast ways to bin and to encode give what the plain ways give."""

from collections import defaultdict
from fractions import Fraction
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import sparse

from sknbdiag import Discretizer, NaiveBayes, WeightedGNB
from sknbdiag._columns._bin_edges import quantile_edges
from sknbdiag._columns._binning import Binning
from sknbdiag._columns._near_quantiles import near_quantiles
from sknbdiag._columns._number_counts import count_dense, count_sparse
from sknbdiag._columns._target import Target
from sknbdiag._columns._value_counts import (
    SKETCH_POINTS,
    ValueCounts,
    merge_value_counts,
    split,
)


@pytest.fixture
def all_are_large(monkeypatch):
    """Send even a small matrix through the kernels for large ones."""
    monkeypatch.setattr("sknbdiag._columns._input._LARGE_CELLS", 0)


def slow_quantile_positions(weight, n_bins):
    borders, rest = {0, len(weight)}, weight.sum()
    for taken, at in enumerate(np.argsort(-weight, kind="stable")[: n_bins - 1]):
        fenced = borders | {at, at + 1}
        if weight[at] * (n_bins - taken) < rest or len(fenced) > n_bins + 1:
            break
        borders, rest = fenced, rest - weight[at]
    runs = list(pairwise(sorted(borders)))
    shares = [1] * len(runs)
    while sum(shares) < n_bins:
        loads = [
            weight[a:b].sum() / share if share < b - a else -1
            for (a, b), share in zip(runs, shares, strict=True)
        ]
        shares[np.argmax(loads)] += 1
    for (a, b), share in zip(runs, shares, strict=True):
        running = np.r_[0, np.cumsum(weight[a:b])]
        for k in range(1, share):
            nearest = np.abs(running - running[-1] * k / share).argmin()
            borders.add(a + np.clip(nearest, 1, b - a - 1))
    return sorted(borders)[1:-1]


@given(
    st.lists(st.sampled_from([1, 1, 1, 2, 3, 20, 100]), min_size=13, max_size=400),
    st.integers(2, 12),
)
def test_quantiles_equal_a_slow_search(weights, n_bins):
    weights = np.array(weights, float)
    cuts = quantile_edges(
        np.arange(len(weights), dtype=float), weights[:, None], n_bins
    )
    assert np.ceil(cuts).tolist() == slow_quantile_positions(weights, n_bins)


def awkward_matrix(n_rows):
    rng = np.random.default_rng(n_rows)
    z = rng.normal(size=(13, n_rows))
    columns = [
        z[0],
        z[1] > 0,
        np.exp(3 * z[2]),
        z[3].round(2),
        np.where(z[4] > 0.5, z[4], 0),
        np.where(z[5] > 1, np.nan, z[6]),
        np.where(z[7] > 3, np.inf, z[7]),
        (z[8] * 1000).round(),
        np.where(z[9] > 1, np.nan, (z[9] > 0) * 2),
        np.sort(z[10]),
        np.full(n_rows, 0.5),
        np.where(z[11] > 0, z[11] + 50, z[11]),
        np.where(z[12] > 0, -1, 3),
    ]
    return np.column_stack(columns)


@pytest.mark.parametrize("layout", [np.asarray, np.asfortranarray, sparse.csr_array])
@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize(
    ("kind", "n_rows"), [(Discretizer, 8), (Discretizer, 12_000), (WeightedGNB, 600)]
)
def test_a_matrix_gets_the_bins_of_its_columns(
    kind, n_rows, is_weighted, layout, all_are_large
):
    X, y = awkward_matrix(n_rows), np.arange(n_rows) % 2
    weights = (np.arange(n_rows) + 1) % 4 if is_weighted else None
    at_once = kind().fit(layout(X), y, sample_weight=weights)._encoder
    one_by_one = kind().fit(dict(enumerate(X.T)), y, sample_weight=weights)._encoder
    for ours, theirs in zip(at_once.features, one_by_one.features, strict=True):
        np.testing.assert_equal(ours.describe(), theirs.describe())
    assert_array_equal(at_once.bin_ranges, one_by_one.bin_ranges)


def test_a_long_column_is_cut_from_few_of_its_values():
    X = awkward_matrix(12_000)
    found = split(
        near_quantiles(X, np.arange(13) != 2, Binning(quantile_edges, 10, True))
    )
    assert {0, 5, 9} <= set(found)
    assert 2 not in found
    for j, counts in found.items():
        assert len(counts.values) < len(X) / 4
        assert counts.weights.sum() == np.count_nonzero(X[:, j] == X[:, j])


def test_whole_quantiles_do_not_hide_a_columns_fractions():
    column = np.arange(12_000.0)
    column[0] = 0.5
    labels = Discretizer(n_bins=10).fit(column[:, None]).levels_[0]
    assert labels[0] == "(-inf, 1199.5]"


@pytest.mark.parametrize("is_sparse", [False, True])
@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("n_classes", [1, 3])
def test_flat_counts_equal_a_tally(n_classes, is_weighted, is_sparse):
    X, y, columns = awkward_matrix(90), np.arange(90) % n_classes, np.arange(1, 13)
    weights = np.arange(90) % 4 / 2 if is_weighted else np.ones(90)
    target = Target(np.arange(n_classes), y, weights if is_weighted else None)
    if is_sparse:
        found = split(count_sparse(sparse.csc_array(X), columns, target))
    else:
        found = split(count_dense(X, columns, target))
    assert list(found) == columns.tolist()
    for j, counts in found.items():
        tally = defaultdict(lambda: [0] * n_classes)
        for value, c, weight in zip(X[:, j], y, weights, strict=True):
            if weight:
                tally[value if value == value else None][c] += weight
        assert counts.has_missing == (tally.pop(None, None) is not None)
        assert counts.values.tolist() == sorted(tally)
        assert counts.weights.tolist() == [tally[value] for value in sorted(tally)]


def test_fractions_are_binned_as_their_floats():
    tops = np.random.default_rng(0).integers(200, size=300).tolist()
    exact = Discretizer().fit({"x": [Fraction(top, 8) for top in tops]})
    floats = Discretizer().fit({"x": [top / 8 for top in tops]})
    assert_array_equal(exact.bin_edges_[0], floats.bin_edges_[0])


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    ("dtype", "parameters"),
    [
        (bool, {}),
        ("f4", {"n_bins": 3}),
        (int, {"binning": "mdl"}),
        (int, {"categorical_features": "all", "min_frequency": 9}),
    ],
)
def test_small_integers_are_counted_once_as_in_two_passes(
    dtype, parameters, layout, all_are_large
):
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=200)
    X = rng.poisson(1 + y[:, None], (200, 5)).astype(dtype)
    once = NaiveBayes(**parameters).fit(layout(X), y)
    twice = NaiveBayes(**parameters).fit(dict(enumerate(X.T)), y)
    assert_array_equal(once.predict_proba(X), twice.predict_proba(X))


@pytest.mark.parametrize("n_rows", [700, 6000], ids=["small", "large"])
@pytest.mark.parametrize("n_bins", [5, 8, "auto", 100])
def test_codes_equal_a_search_of_the_edges(n_bins, n_rows):
    X = np.nan_to_num(awkward_matrix(n_rows), posinf=9)
    discretizer = Discretizer(n_bins=n_bins).fit(X[:400])
    edges = discretizer.bin_edges_
    expected = np.column_stack(list(map(np.searchsorted, edges, X.T)))
    assert_array_equal(discretizer.transform(X), expected)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("missing", ["category", "ignore"])
def test_one_row_scores_as_it_does_among_many(missing):
    rng = np.random.default_rng(0)

    def frame(words):
        return pd.DataFrame(
            {
                "narrow": rng.choice([0.1, 0.2, 0.3, np.nan], 60).astype("float32"),
                "whole": rng.integers(100, size=60),
                "nullable": pd.array(rng.choice([1, 2, None], 60), "Int64"),
                "word": rng.choice(words, 60),
                "code": pd.Categorical(rng.integers(3, size=60)),
                "flag": rng.random(60) < 0.5,
            }
        )

    model = NaiveBayes(binning={"narrow": [0.1, 0.3]}, missing=missing)
    model.fit(frame(["a", "b", None]), rng.integers(3, size=60))
    X = frame(["a", "b", "new", None])
    rows = [X[r : r + 1] for r in range(len(X))]
    n_quick = sum(model._encoder.encode_few(row) is not None for row in rows)
    assert 5 < n_quick < 55
    assert_array_equal(
        np.vstack(list(map(model.predict_proba, rows))), model.predict_proba(X)
    )


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_one_row_on_an_edge_is_in_the_lower_bin_in_any_precision(dtype):
    X = pd.DataFrame({"x": [0.05, 0.1, 0.2, 0.3, 0.4]})
    model = NaiveBayes(binning={"x": [0.1, 0.3]}).fit(X, [0, 0, 1, 1, 2])
    rows = [X[r : r + 1].astype(dtype) for r in range(len(X))]
    assert [model.predict(row).item() for row in rows[:4]] == [0, 0, 1, 1]


@pytest.mark.parametrize("n_classes", [1, 3])
def test_merged_sketches_keep_the_running_weight_at_every_kept_value(n_classes):
    rng = np.random.default_rng(0)
    shared = rng.normal(size=5000)
    parts = []
    for n_own in 60_000, 9_000:
        values = np.unique(np.r_[shared, rng.normal(size=n_own)])
        weights = rng.integers(1, 4, (len(values), n_classes)).astype(float)
        weights[values == shared[0]] = 500
        parts.append(ValueCounts("number", values, weights, False))
    merged = merge_value_counts(*parts, categorical=False)

    values = np.concatenate([part.values for part in parts])
    order = np.argsort(values)
    running = np.concatenate([part.weights for part in parts])[order].cumsum(axis=0)
    at = values[order].searchsorted(merged.values, side="right") - 1
    np.testing.assert_array_equal(merged.weights.cumsum(axis=0), running[at])
    assert SKETCH_POINTS / 2 < len(merged.values) < SKETCH_POINTS + 10
    assert merged.values[[0, -1]].tolist() == [values.min(), values.max()]
    assert merged.weights[merged.values == shared[0]].min() >= 1000
