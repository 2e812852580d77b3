"""The compiled loops equal their obvious versions, across block boundaries too."""

from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special
from scipy.sparse import csgraph

from sknbdiag import AODE, HNB
from sknbdiag._additive._sums import sum_dense
from sknbdiag._classifiers import _factors
from sknbdiag._classifiers._matching import match_ranked
from sknbdiag._classifiers._tan import spanning_tree
from sknbdiag._utils._softmax import softmax
from tests.classifiers.reference import Reference
from tests.family import dependent_table


def greedy(pairs):
    """Return the positions of the pairs that share nothing with one taken before."""
    used, taken = set(), []
    for position, pair in pairs:
        if not used & set(pair):
            used |= set(pair)
            taken.append(position)
    return taken


def test_match_ranked():
    rng = np.random.default_rng(0)
    pair_indices = (rng.integers(3, size=(1100, 7)) + 3 * np.arange(7)).astype(np.int32)
    pair_indices[rng.random(pair_indices.shape) < 0.1] = -1
    pairs = [(a, b) for a, b in combinations(range(21), 2) if a // 3 != b // 3]
    pairs = rng.permutation(pairs)[:90].astype(np.int32)
    taken = match_ranked(pair_indices, pairs[:, 0].copy(), pairs[:, 1].copy(), 21)
    for row, ranks in zip(pair_indices.tolist(), taken, strict=True):
        held = [
            (q, pair) for q, pair in enumerate(pairs.tolist()) if set(pair) <= set(row)
        ]
        assert ranks[ranks >= 0].tolist() == greedy(held)


def test_the_spanning_tree_breaks_ties_to_the_earlier_pair():
    for row in np.random.default_rng(0).integers(3, size=(50, 28)).astype(float):
        parents = spanning_tree(row, np.ones(8, bool), merits=np.eye(8)[5])
        ranks = np.zeros((8, 8))
        ranks[np.triu_indices(8, 1)] = np.argsort(np.argsort(-row, kind="stable")) + 1
        tree = csgraph.minimum_spanning_tree(ranks)
        expected = csgraph.breadth_first_order(tree, 5, directed=False)[1]
        assert parents.tolist() == np.maximum(expected, -1).tolist()


@pytest.mark.parametrize("width", [1, 2, 5])
def test_sums_and_softmax(width):
    rng = np.random.default_rng(0)
    table, index = (
        rng.normal(0, 300, (9, width)),
        rng.integers(-1, 9, (20, 6), np.int32),
    )
    assert_allclose(sum_dense(index, table), table[index].sum(axis=1))
    assert_allclose(softmax(table), special.softmax(table, axis=1))


@pytest.mark.parametrize(("cls", "name"), [(AODE, "aode"), (HNB, "hnb")])
@pytest.mark.parametrize("alpha", [1e-12, 1])
def test_pair_sums_past_one_vector_and_with_little_smoothing(cls, name, alpha):
    X, y = dependent_table(0, 31, 18, 2, n_levels=2, missing=0.05)
    model = cls(alpha=alpha, categorical_features="all", missing="ignore").fit(
        X[1:], y[1:]
    )
    expected = Reference(X[1:], y[1:], alpha=alpha).log_scores(name, X[:1])
    assert_allclose(model.predict_joint_log_proba(X[:1]), expected, 1e-9)


@pytest.mark.parametrize(("cls", "name"), [(AODE, "aode"), (HNB, "hnb")])
def test_pair_sums_of_many_rows_at_once(cls, name, monkeypatch):
    monkeypatch.setattr(_factors, "_CACHE", 0)
    X, y = dependent_table(0, 300, 5, missing=0.1)
    expected = Reference(X[:60], y[:60]).log_scores(name, X)
    for usual_share in 0, 1:
        monkeypatch.setattr(_factors, "_USUAL_SHARE", usual_share)
        model = cls(categorical_features="all", missing="ignore").fit(X[:60], y[:60])
        assert_allclose(model.predict_joint_log_proba(X), expected, 1e-9)
