"""WeightedGNB's base learners for text."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.metrics import log_loss
from sklearn.svm import LinearSVC

from sknbdiag import WeightedGNB
from sknbdiag._additive._text_term import normalized
from sknbdiag._classifiers._weighted._learners import _text
from sknbdiag._classifiers._weighted._learners._linear_svm import (
    CONSTANT,
    fit_linear_svm,
)
from sknbdiag._classifiers._weighted._learners._text import _sums_by_kind
from sknbdiag._classifiers._weighted._orders import scores_by_order
from sknbdiag._classifiers._weighted._tuning import Tuning
from sknbdiag._columns._input import read_input
from sknbdiag._columns._target import read_target

from .corpora import FILLERS, mixed, reviews


def loss(model, X, y):
    return log_loss(y, model.predict_proba(X))


@pytest.mark.parametrize("n_classes", [2, 4])
def test_the_linear_svm_is_liblinears(n_classes):
    rng = np.random.default_rng(0)
    X = rng.random((80, 30), np.float32) * (rng.random((80, 30)) < 0.2)
    y, costs, variances = (
        rng.integers(n_classes, size=80),
        rng.uniform(0.5, 2, 80),
        rng.uniform(0.5, 2, 30),
    )
    slopes = fit_linear_svm(sparse.csr_array(X), y, n_classes, costs, variances, 200)
    peer = LinearSVC(C=0.5, intercept_scaling=CONSTANT, tol=1e-9, dual=False)
    peer.fit(X * np.sqrt(variances), y, costs)
    assert_allclose(slopes[:-1].T, peer.coef_ * np.sqrt(variances), atol=1e-3)
    assert_allclose(slopes[-1], peer.intercept_, atol=1e-3)


def test_token_values_and_their_sums_equal_dense_formulas():
    rng = np.random.default_rng(0)
    flags, kinds = rng.random((9, 12)) < 0.3, rng.integers(3, size=12, dtype=np.int8)
    table, masks = rng.random((12, 4), np.float32), np.eye(3)[kinds].T
    expected = flags / np.sqrt(np.maximum(flags @ masks.T, 1))[:, kinds]
    token_values = normalized(sparse.csr_array(flags), kinds)
    assert_allclose(token_values.toarray(), expected, rtol=1e-6)
    by_kind = [(expected * mask) @ table for mask in masks]
    assert_allclose(_sums_by_kind(token_values, kinds, table), by_kind, rtol=1e-5)


def test_bigrams_and_character_ngrams_are_learned():
    rng = np.random.default_rng(0)
    y, texts, forms = rng.integers(2, size=900), [], []
    for i, label in enumerate(y):
        rest = " ".join(rng.choice(FILLERS, 5))
        texts.append(f"{rest} not {['good but bad', 'bad but good'][label]}")
        forms.append(f"{rest} {['hat', 'lov'][label]}{i}")
    for X in texts, forms:
        assert WeightedGNB().fit(X[:600], y[:600]).score(X[600:], y[600:]) > 0.98


@pytest.mark.parametrize("repeated", ["none", "rows", "weights", "one class", "groups"])
def test_noise_gives_the_prior(repeated):
    texts, y = np.array(reviews(300)[0]), np.random.default_rng(5).integers(2, size=300)
    times = {"none": 1, "weights": 1, "one class": 1 + 7 * y}.get(repeated, 4)
    rows, options = np.arange(300).repeat(times), {}
    X = texts[rows]
    if repeated == "weights":
        options["sample_weight"] = 1 + np.arange(300) % 5
    if repeated == "groups":  # a writer's texts are alike, and not duplicates
        X, options["groups"] = [f"{t} {FILLERS[i % 60]}" for i, t in enumerate(X)], rows
    proba = WeightedGNB().fit(X, y[rows], **options).predict_proba(reviews(300, 1)[0])
    assert np.log(proba[:, 1] / proba[:, 0]).std() < 0.2


def test_weights_are_repeated_rows_in_any_order_on_any_threads():
    (X, y), new = mixed(200), mixed(50, 1)[0]
    X, new = X.drop(columns="price"), new.drop(columns="price")
    weights = np.arange(200) % 3
    rows = np.random.default_rng(0).permutation(np.arange(200).repeat(weights))
    expected = WeightedGNB().fit(X, y, weights).predict_proba(new)
    model = WeightedGNB(n_jobs=2).fit(X.iloc[rows], y[rows])
    assert_allclose(model.predict_proba(new), expected, atol=1e-4)


def test_stock_texts_do_not_drown_the_others():
    (texts, y), (new, truth) = reviews(), reviews(400, 1)
    stock = ["sent from my phone to you"] * 200 + ["no remark was left here"] * 200
    model = WeightedGNB().fit(texts + stock, [*y, *[0] * 180, *[1] * 200, *[0] * 20])
    assert loss(model, new, truth) < 1.3 * loss(WeightedGNB().fit(texts, y), new, truth)


def test_text_and_other_columns_are_stacked_together():
    (X, y), (new, truth) = mixed(1500), mixed(1500, 1)
    model = WeightedGNB().fit(X, y)
    for columns in ["review"], ["price", "shop"]:
        alone = WeightedGNB().fit(X[columns], y)
        assert loss(model, new, truth) < 0.95 * loss(alone, new[columns], truth)
    assert model.terms_["features"][0] == "review"
    # A duplicate of the text is not counted twice.
    twice = WeightedGNB().fit(X.assign(again=X["review"]), y)
    assert loss(twice, new.assign(again=new["review"]), truth) < 1.03 * loss(
        model, new, truth
    )
    nothing = pd.DataFrame({"price": [np.nan], "review": ["ωω"], "shop": ["moon"]})
    assert_allclose(model.predict_proba(nothing)[0, 1], y.mean(), atol=0.002)


@pytest.mark.parametrize("columns", [["review"], ["price", "review", "shop"]])
def test_all_three_orders_read_the_text(columns, monkeypatch):
    monkeypatch.setattr(
        "sknbdiag._classifiers._weighted._fit.TUNING", Tuning(merging_share=0)
    )
    (X, y), new = mixed(), mixed(200, 1)[0][columns]
    X, target = X[columns], read_target(y, len(y), None)
    found = scores_by_order(WeightedGNB(), read_input(X), target, read_input(new))
    for order, scores in enumerate(found, 1):
        expected = (
            WeightedGNB(max_order=order, max_interactions=None)
            .fit(X, y)
            .decision_function(new)
        )
        assert_allclose(scores[:, 1] - scores[:, 0], expected, atol=0.05)


def test_constraints_hold_beside_text():
    X, y = mixed()
    model = WeightedGNB(monotonic_cst={"price": 1}, interaction_cst=[["review"]])
    grid = X.iloc[[0] * 50].assign(price=np.linspace(-3, 3, 50))
    odds = model.fit(X, y).decision_function(grid)
    assert (np.diff(odds) >= 0).all()
    assert odds[-1] > odds[0] + 1


def test_texts_are_learned_from_more_rows_than_the_weights():
    texts, y = reviews(1000)
    table = WeightedGNB(subsample=100).fit(texts, y).term_table(0)
    held = table["count"][(table["x0"] == "tasty") & (table["kind"] == "word")]
    assert_allclose(held, sum("tasty" in text for text in texts))


def test_a_text_may_follow_a_wide_table():
    texts, y = reviews()
    counts = pd.DataFrame(np.random.default_rng(0).poisson(0.1, (400, 300)))
    X = counts.rename(columns=str).assign(review=texts)
    model = WeightedGNB().fit(X[:300], y[:300])
    assert model.terms_["features"][0] == "review"
    assert model.score(X[300:], y[300:]) > 0.85


def test_a_recurring_phrase_is_learned_once_for_each_label(monkeypatch):
    seen, svm = [], _text.fit_linear_svm

    def spy(X, labels, n_classes, costs, *rest):
        seen.append((X.shape[0], costs.sum()))
        return svm(X, labels, n_classes, costs, *rest)

    monkeypatch.setattr(_text, "fit_linear_svm", spy)
    rng = np.random.default_rng(0)
    title = rng.integers(60, size=3000)
    y = (title % 2 == 1) ^ (rng.random(3000) < 0.1)
    titles = [f"{['junior', 'senior'][k % 2]} clerk of unit{k // 2}" for k in title]
    model = WeightedGNB().fit({"title": titles, "size": rng.random(3000)}, y)
    assert model.columns_["read_as"][0] == "category and text"
    n_documents, costs = zip(*seen, strict=True)
    assert set(n_documents) == {len(set(zip(title, y, strict=True)))}
    # Each row is held out of one fold, and trains in all the others.
    assert sum(costs) * Tuning.text_ridge == pytest.approx(3000 * (len(seen) - 1))
