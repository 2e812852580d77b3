"""The scores at every order from one fit, beside a fit for each."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special
from sklearn.base import clone
from sklearn.metrics import log_loss

from sknbdiag import WeightedGNB
from sknbdiag._classifiers._weighted import _fit
from sknbdiag._classifiers._weighted._orders import scores_by_order
from sknbdiag._classifiers._weighted._tuning import TUNING
from sknbdiag._columns._input import read_input
from sknbdiag._columns._target import read_target
from tests.classifiers.weighted.test_estimator import mixed_frame, parity


def by_order(model, X, y, weights=None, **options):
    table = read_input(X)
    target = read_target(y, len(y), weights, None)
    return scores_by_order(model, table, target, table, **options)


@pytest.mark.parametrize(
    "parameters",
    [{}, {"max_order": 2}, {"class_prior": [0.1, 0.9]}],
)
def test_the_last_scores_are_those_of_a_fit_that_keeps_all(parameters, monkeypatch):
    keeping_all = replace(TUNING, merging_share=0, dropping_share=0)
    monkeypatch.setattr(_fit, "TUNING", keeping_all)
    X, y = mixed_frame()
    weights, model = np.arange(len(y)) % 3.0, WeightedGNB(**parameters)
    scores = by_order(model, X, y, weights)
    assert len(scores) == model.max_order
    assert not hasattr(model, "classes_")
    fitted = clone(model).set_params(max_interactions=None).fit(X, y, weights)
    seen = weights > 0
    assert_allclose(
        scores[-1][seen], fitted.predict_joint_log_proba(X[seen]), atol=1e-4
    )


@pytest.mark.parametrize("table", [mixed_frame(3000), parity(2), parity(3)])
def test_lower_orders_score_as_their_own_fits_do(table):
    X, y = table
    test = np.arange(len(y)) % 3 == 0
    for order, scores in enumerate(by_order(WeightedGNB(), X, y, 1.0 * ~test), 1):
        own = WeightedGNB(max_order=order).fit(X[~test], y[~test])
        assert log_loss(y[test], special.softmax(scores[test], 1)) == pytest.approx(
            log_loss(y[test], own.predict_proba(X[test])), 0.02
        )


def test_held_out_labels_change_no_score():
    X, y = parity(2)
    test = np.arange(len(y)) % 3 == 0
    kept, flipped = (by_order(WeightedGNB(), X, z, 1.0 * ~test) for z in (y, y ^ test))
    assert_array_equal(kept, flipped)


@pytest.mark.parametrize(
    ("X", "weights"),
    [(np.ones((6, 2)), None), (np.arange(6.0)[:, None], np.array([2.0, 0] * 3))],
    ids=["nothing varies", "one class has weight"],
)
def test_a_table_with_nothing_to_learn_has_every_order(X, weights):
    y = np.arange(6) % 2
    expected = WeightedGNB().fit(X, y, weights).predict_joint_log_proba(X)
    assert_allclose(by_order(WeightedGNB(), X, y, weights), [expected] * 3)


def test_unseen_categories_and_missing_values_score_as_in_a_whole_fit():
    X, y = mixed_frame(4000)
    rng, test = np.random.default_rng(0), np.arange(4000) >= 2500
    shop = np.where(rng.random(4000) < 0.5, y, rng.integers(9, size=4000))
    X.insert(0, "shop", np.where(test, "new", shop.astype(str)))
    X["age"] = X["age"].where(rng.random(4000) < 0.7)
    model = WeightedGNB(missing="ignore")
    scores = by_order(model, X, y, 1.0 * ~test)[-1]
    expected = model.fit(X[~test], y[~test]).predict_proba(X[test])
    assert log_loss(y[test], special.softmax(scores[test], 1)) == pytest.approx(
        log_loss(y[test], expected), 0.03
    )


@pytest.mark.parametrize("n_columns", [1, 2, 9])
def test_whole_fits_score_as_fit_does(n_columns):
    (X, y), groups = mixed_frame(), np.arange(len(mixed_frame()[1])) // 4
    X = X.iloc[:, :n_columns]
    found = by_order(WeightedGNB(), X, y, groups=groups, whole_fits=True)
    for order, scores in enumerate(found, 1):
        own = WeightedGNB(max_order=order).fit(X, y, groups=groups)
        assert_allclose(scores, own.predict_joint_log_proba(X), atol=1e-9)
