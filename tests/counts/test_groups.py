"""Groups of rows: their folds, and what their likeness costs."""

import itertools

import numpy as np
import pytest

from sknbdiag import Discretizer
from sknbdiag._columns._input import read_input
from sknbdiag._columns._target import read_target
from sknbdiag._counts._groups import agreement, design_effect, group_folds
from sknbdiag._counts._sampling import Sample


def effect(X, y, groups, weights=None):
    rows = Sample.whole(read_input(X), read_target(y, len(y), weights, None))
    return design_effect(Discretizer().fit(X)._encoder, rows, groups)


def shared_flags(rng, groups, n_columns, correlation):
    """Return fair coins, of which two in a group have this correlation.

    A row takes its group's coin with probability p, so two rows both do with p².
    """
    shape = len(groups), n_columns
    of_group = rng.integers(2, size=(groups.max() + 1, n_columns))[groups]
    return np.where(
        rng.random(shape) < correlation**0.5, of_group, rng.integers(2, size=shape)
    )


@pytest.mark.parametrize("size", [1, 4, 10])
@pytest.mark.parametrize(
    ("of_features", "of_labels"), [(1, 1), (0, 1), (1, 0), (0.5, 0.6)]
)
def test_design_effect_is_kishs(size, of_features, of_labels):
    rng, groups = np.random.default_rng(0), np.arange(3000).repeat(size)
    X = shared_flags(rng, groups, 6, of_features)
    y = shared_flags(rng, groups, 1, of_labels)[:, 0]
    kish = 1 + (size - 1) * of_features * of_labels
    assert effect(X, y, groups) == pytest.approx(kish, 0.1)


def test_near_duplicates_of_numbers_count_as_one_row():
    rng, groups = np.random.default_rng(0), np.arange(500).repeat(6)
    X = rng.normal(size=(500, 4))[groups] + rng.normal(0, 0.01, (3000, 4))
    y = rng.integers(2, size=500)[groups]
    assert effect(X, y, groups) == pytest.approx(6, 0.03)
    assert effect(X, y, None) == 1
    # Rows of weight 0 are no part of their group.
    assert effect(X, y, groups, np.arange(3000) % 2.0) == pytest.approx(3, 0.03)


def test_agreement_equals_a_loop_over_the_pairs_of_each_group():
    rng = np.random.default_rng(0)
    values, groups = rng.integers(3, size=60), rng.integers(25, size=60)
    by_row = {}
    for i, j in itertools.permutations(range(60), 2):
        if groups[i] == groups[j]:
            by_row.setdefault(i, []).append(values[i] == values[j])
    observed = np.mean([np.mean(alike) for alike in by_row.values()])
    chance = np.mean(values[list(by_row)][:, None] == values[list(by_row)])
    kappa = (observed - chance) / (1 - chance)
    assert agreement(values, groups) == pytest.approx(kappa)


def test_folds_hold_whole_groups_and_equal_shares_of_each_label():
    rng = np.random.default_rng(0)
    groups = rng.permutation(np.arange(100).repeat(3))
    labels = (groups % 5 == 0).astype(int)
    fold = group_folds(groups, labels, np.ones(300), 5)
    assert len(set(zip(groups, fold, strict=True))) == 100
    assert np.bincount(fold).tolist() == [60] * 5
    assert np.bincount(fold, labels).tolist() == [12] * 5
