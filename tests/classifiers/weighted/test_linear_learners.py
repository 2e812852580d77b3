"""The linear and the multinomial base learners, against refits with scikit-learn."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.naive_bayes import MultinomialNB

from sknbdiag import Discretizer, WeightedGNB
from sknbdiag._classifiers._weighted._binning import LevelCounts, SelectedFeatures
from sknbdiag._classifiers._weighted._learners._linear import (
    LinearLearners,
    regressor_matrix,
)
from sknbdiag._classifiers._weighted._learners._multinomial import MultinomialLearners
from sknbdiag._classifiers._weighted._residuals import FittedRows
from sknbdiag._classifiers._weighted._training_rows import TrainingRows
from sknbdiag._classifiers._weighted._tuning import TUNING
from sknbdiag._columns._input import read_input

from .small_tables import sample


@pytest.mark.parametrize("n_folds", [1, 4])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_linear_learners_equal_ridge_refits(n_classes, n_folds):
    rng, rows, _ = sample(0, n_classes, n_folds=n_folds)
    ranges = np.tile(np.arange(12.0) ** 2, (2, 1))
    others = rng.dirichlet([5] * n_classes, len(rows)).T[1:].astype(np.float32)
    fitted = FittedRows(rows, others, 0.0)
    learners = LinearLearners.of(fitted, ranges, (2.0,))

    X = regressor_matrix(learners.regressors, rows).T.astype(float)
    curvature = fitted.variances.mean(axis=1)

    def refit(weights):
        ridge = Ridge(2.0, fit_intercept=False)
        ridge.fit(X, fitted.residuals / curvature[:, None], weights * curvature)
        return ridge.predict(X).reshape(len(X), -1)

    for r in range(len(rows)):
        less = rows.removed * (np.arange(len(rows)) == r)
        kept = (
            rows.weights - less
            if n_folds == 1
            else rows.weights * (rows.fold != rows.fold[r])
        )
        assert_allclose(learners.steps[0, r], refit(kept)[r], atol=2e-3)
    # The tables that predict are the fit on all the rows.
    full = (rows.levels >= 0).all(axis=0)
    scores = learners.weighted(np.ones(1)).values[rows.levels[:, full]].sum(axis=0)
    expected = refit(rows.weights)[full]
    expected = expected if n_classes == 2 else expected[:, 1:] - expected[:, :1]
    assert_allclose(scores[:, 1:] - scores[:, :1], expected, atol=2e-3)


def test_a_slanted_boundary_is_learned_as_logistic_regression_does():
    """Each feature is mostly shared noise, so alone it says almost nothing."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(6000, 8)) + 4 * rng.normal(size=(6000, 1))
    y = X @ np.resize([1, -1], 8) + rng.logistic(size=6000) > 0
    ours, theirs = (
        log_loss(y[3000:], model.fit(X[:3000], y[:3000]).predict_proba(X[3000:]))
        for model in (WeightedGNB(max_order=1), LogisticRegression())
    )
    assert ours < 1.1 * theirs


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_multinomial_learners_equal_refits_of_multinomial_nb(layout):
    rng = np.random.default_rng(0)
    X, y = rng.poisson(0.6, (30, 12)), np.arange(30) % 3
    encoder, table = Discretizer().fit(X)._encoder, read_input(layout(X))
    levels = encoder.bind(table)(slice(0, 30)).dense()
    counts = np.zeros((encoder.offsets[-1], 3))
    np.add.at(counts, (levels, y[:, None]), 1)
    tuning = replace(TUNING, multinomials=((1, 0.5),))
    learners = MultinomialLearners.of(
        encoder, np.arange(12), counts, np.full((1, 3), 10), tuning
    )
    ones, folds = np.ones(30), np.zeros(30, int)
    every = SelectedFeatures(
        LevelCounts(encoder.offsets, encoder.n_bins, counts), range(12)
    )
    rows = TrainingRows(every, levels.T, None, y, ones, ones, ones, folds, 1, None)
    left_out = learners.precompute(encoder, table, rows)[0] / learners.scale

    token_values = X / X[X > 0].mean()

    def refit(kept):
        model = MultinomialNB(alpha=0.5, fit_prior=False).fit(
            token_values[kept], y[kept]
        )
        return model.predict_joint_log_proba(token_values)

    for r in range(30):
        own, *others = np.roll(refit(np.arange(30) != r)[r], -y[r])
        assert_allclose(left_out[:, r], np.subtract(others, own), atol=1e-3)
    scores = learners.weighted(np.ones(1)).values[levels].sum(axis=1) / learners.scale
    assert_allclose(np.diff(scores), np.diff(refit(slice(None))), atol=1e-9)


@pytest.mark.parametrize("is_tfidf", [False, True])
def test_rare_words_rank_as_well_as_under_multinomial_nb(is_tfidf):
    rng = np.random.default_rng(0)
    rates = np.exp(0.3 * rng.normal(size=(2, 3000))) / np.arange(50, 3050)
    y = np.arange(2000) % 2
    X = sparse.csr_array(rng.poisson(15 * rates[y]))
    X = TfidfTransformer().fit_transform(X) if is_tfidf else X
    ours, theirs = (
        roc_auc_score(
            y[1000:], model.fit(X[:1000], y[:1000]).predict_proba(X[1000:])[:, 1]
        )
        for model in (WeightedGNB(), MultinomialNB())
    )
    assert theirs > 0.8
    assert ours > theirs - 0.02


def test_a_line_that_mimics_a_rule_does_not_hide_it(load):
    # A line is right on all endgames but the 16 draws, which only the triples tell.
    X, y = load("Tic-tac-toe")
    proba = cross_val_predict(
        WeightedGNB(),
        X,
        y,
        cv=KFold(3, shuffle=True, random_state=0),
        method="predict_proba",
    )
    assert (proba.argmax(axis=1) != y).sum() < 16 / 2
