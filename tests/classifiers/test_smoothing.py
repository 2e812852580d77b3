"""What automatic smoothing promises, in every classifier."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.utils.class_weight import compute_sample_weight

import sknbdiag
from sknbdiag import AODE, AsymmetricGNB, NaiveBayes, SymmetricGNB, WeightedGNB
from tests.family import CLASSIFIERS, COUNTING, dependent_table

CODES = {"categorical_features": "all"}
NEW = 999


def towns(seed, with_missing=False):
    """Return a table whose last class is 1%, and in none of column 0's rare towns.

    A town has from one to five rows. Column 1 tells the class, and the rest are noise.
    """
    rng = np.random.default_rng(seed)
    y = rng.integers(1 + seed % 2, size=2000)
    y[:20] = y.max() + 1
    X = rng.integers([1, 4, 2, 3, 6][: 3 + seed % 3], size=(2000, 3 + seed % 3)) * 1.0
    X[:15, 1] = 0
    X[-120:, 0] = np.arange(1, 41).repeat([1, 2, 4, 5] * 10)
    if (
        with_missing
    ):  # in the large classes alone, so that the small one has more of the rest
        X[20:1700, 0] = np.nan
    rows = X[rng.integers(2000, size=400)]
    rows[:, 0] = np.arange(400) % 40 + 1
    return X, y, rows


@pytest.mark.parametrize("cls", CLASSIFIERS)
@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("missing", ["category", "ignore"])
def test_a_rare_level_never_counts_for_a_class_that_lacks_it(cls, seed, missing):
    X, y, rows = towns(seed, with_missing=missing == "ignore")
    model = cls(missing=missing, **CODES).fit(X, y)
    with_town = model.predict_proba(rows)[:, -1]
    rows[:, 0] = NEW
    without = model.predict_proba(rows)[:, -1]
    # WeightedGNB may find that the towns say too little to keep.
    assert with_town.mean() < without.mean() + 1e-12 * (cls is WeightedGNB)
    if cls in (NaiveBayes, SymmetricGNB, AsymmetricGNB):
        assert (with_town < without).all()
    # As a parent, the level takes the place of other evidence, which in a few rows
    # spoke against the class.
    assert np.mean(with_town > np.maximum(without, 0.01)) < 0.2


@pytest.mark.parametrize("cls", COUNTING)
@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("missing", ["category", "ignore"])
def test_no_table_of_a_pair_lets_it_count(cls, seed, missing):
    """With one other column, there is no third whose evidence could be displaced."""
    X, y, rows = towns(seed, with_missing=missing == "ignore")
    X, rows = X[:, [0, 1 + seed // 3]], rows[:, [0, 1 + seed // 3]]
    model = cls(missing=missing, **CODES).fit(X, y)
    with_town = model.predict_proba(rows)[:, -1]
    rows[:, 0] = NEW
    without = model.predict_proba(rows)[:, -1]
    prior = np.exp(model.class_log_prior_[-1])
    assert (with_town <= np.maximum(without, prior) + 1e-12).all()


@pytest.mark.parametrize("cls", COUNTING)
def test_laplaces_smoothing_does_let_it_count(cls):
    X, y, rows = towns(0)
    assert cls(alpha=1.0, **CODES).fit(X, y).predict_proba(rows)[:, -1].mean() > 0.015


@pytest.mark.parametrize("cls", COUNTING)
def test_no_level_counts_for_a_class_with_no_rows(cls):
    X, y, rows = towns(2)
    model = cls(**CODES).partial_fit(X, y, classes=[0, 1, 2])
    empty = model.predict_proba(np.vstack([rows, X]))[:, 2]
    assert 0 < empty.min() <= empty.max() <= 1 / 2000


@pytest.mark.parametrize("cls", COUNTING)
def test_with_equal_classes_it_is_laplaces(cls):
    X, y = dependent_table(0, 900)
    rows = np.concatenate([np.flatnonzero(y == c)[:250] for c in range(3)])
    auto, one = (cls(alpha=a, **CODES).fit(X[rows], y[rows]) for a in ("auto", 1.0))
    assert_allclose(auto.predict_proba(X), one.predict_proba(X))


WEIGHINGS = {
    "balanced": lambda y: compute_sample_weight("balanced", y),
    "whole": lambda y: np.where(y, 50, 1),
    "fractional": lambda y: np.where(y, 17.31, 1),
}


def skewed():
    """Return a table with many different counts, and a class of 5%."""
    X, y = dependent_table(3, 3000, 8, 20, 5)
    return X, (y == 0).astype(int)


@pytest.mark.parametrize("cls", [NaiveBayes, AODE])
@pytest.mark.parametrize("weigh", WEIGHINGS.values(), ids=WEIGHINGS)
def test_class_weights_move_only_the_prior(cls, weigh):
    """The other models choose their pairs and parents by the weighted rows."""
    X, y = skewed()
    plain = cls(**CODES).fit(X, y).decision_function(X)
    weighted = cls(**CODES).fit(X, y, weigh(y)).decision_function(X)
    assert np.ptp(weighted - plain) < 1e-8


@pytest.mark.parametrize("cls", [SymmetricGNB, AsymmetricGNB])
@pytest.mark.parametrize("weigh", WEIGHINGS.values(), ids=WEIGHINGS)
def test_class_weights_leave_a_pairs_correction_as_it_was(cls, weigh):
    X, y = skewed()
    X, model = X[:, :2] + 5 * X[:, 2:4], cls(min_epsilon=0, **CODES)
    plain = model.fit(X, y).decision_function(X)
    assert np.ptp(model.fit(X, y, weigh(y)).decision_function(X) - plain) < 1e-8


def test_balanced_weights_cancel_in_a_table_of_few_counts():
    X, y, rows = towns(0)
    model = NaiveBayes(class_prior="uniform", **CODES)
    plain = model.fit(X, y).predict_proba(rows)
    weighted = model.fit(X, y, WEIGHINGS["balanced"](y)).predict_proba(rows)
    assert_allclose(weighted, plain)


@pytest.mark.parametrize("cls", COUNTING)
def test_whole_class_weights_equal_repeated_rows(cls):
    X, y = skewed()
    weights = np.where(y, 7, 1)
    repeated = cls(**CODES).fit(X.repeat(weights, axis=0), y.repeat(weights))
    weighted = cls(**CODES).fit(X, y, weights)
    assert_allclose(weighted.predict_proba(X), repeated.predict_proba(X))


def test_a_weight_that_every_row_has_is_a_frequency():
    X, y = skewed()
    model = NaiveBayes(**CODES).fit(X[:, :1] + 5 * X[:, 1:2], y, np.full(len(y), 3))
    codes = X[:, 0] + 5 * X[:, 1]
    k, share = len(set(codes)), y.mean()
    expected = (3 * (codes[y == 1] == 0).sum() + 2 * share) / (
        3 * y.sum() + 2 * share * k
    )
    found = model.predict_joint_log_proba([[0]])[0, 1] - model.class_log_prior_[1]
    assert np.exp(found) == pytest.approx(expected)


@pytest.mark.parametrize("name", ["TAN", "AODE", "WAODE", "HNB"])
def test_parents_of_many_levels_do_not_favour_the_small_class(name):
    rng = np.random.default_rng(0)
    X, y = rng.zipf(1.3, (6000, 4)) % 300, rng.random(6000) < 0.08
    models = (getattr(sknbdiag, name)(alpha=alpha, **CODES) for alpha in ("auto", 1.0))
    flagged, by_laplace = (m.fit(X[:4000], y[:4000]).predict(X[4000:]) for m in models)
    assert flagged.mean() <= by_laplace.mean()
