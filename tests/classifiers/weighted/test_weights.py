"""Weights, duplicates and groups must not make WeightedGNB overfit."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sknbdiag import DependencyDiagnostics, NaiveBayes, WeightedGNB
from tests.diagnostics.test_real_tables import WEIGHINGS

pytestmark = pytest.mark.usefixtures("one_repeat")


@pytest.mark.filterwarnings("ignore:sample_weight")
@pytest.mark.parametrize(
    "weigh",
    [*WEIGHINGS.values(), lambda rng, y: np.full(len(y), 1 / len(y))],
    ids=[*WEIGHINGS, "sum to 1"],
)
def test_weights_cost_no_more_than_they_cost_logistic_regression(telco, weigh):
    X, y = telco
    weights, dummies = (
        weigh(np.random.default_rng(0), y[:5000]),
        pd.get_dummies(X).fillna(0),
    )

    def auc(model, X, **options):
        model.fit(X[:5000], y[:5000], **options)
        return roc_auc_score(y[5000:], model.decision_function(X[5000:]))

    peer = make_pipeline(StandardScaler(), LogisticRegression())
    options = {"logisticregression__sample_weight": weights / weights.mean()}
    their_cost = auc(peer, dummies) - auc(peer, dummies, **options)
    our_cost = auc(WeightedGNB(), X) - auc(WeightedGNB(), X, sample_weight=weights)
    assert our_cost <= their_cost + 0.005


def test_a_small_table_of_counts_equals_its_rows_and_is_learned():
    a, b, y = np.indices((2, 2, 2)).reshape(3, -1)
    X, counts = np.column_stack([a, b]), np.where(y == a ^ b, 90, 10) + 3 * a + b
    rows = X.repeat(counts, axis=0), y.repeat(counts)
    proba = WeightedGNB().fit(X, y, counts).predict_proba(X)
    assert_allclose(proba, WeightedGNB().fit(*rows).predict_proba(X), atol=1e-6)
    shares = counts / counts.reshape(4, 2).sum(axis=1).repeat(2)
    assert_allclose(proba[np.arange(8), y], shares, atol=0.04)
    diagnostics = DependencyDiagnostics(candidates="all")
    counted, expanded = (
        diagnostics.fit(X, y, counts).verdict_,
        diagnostics.fit(*rows).verdict_,
    )
    assert counted.adequate is False
    assert counted.log_losses == pytest.approx(expanded.log_losses, rel=1e-5)


@pytest.mark.parametrize("n_features", [6, 300])
def test_groups_stop_a_subjects_rows_from_vouching_for_each_other(n_features):
    """The labels are noise, so no model can beat a coin on new subjects."""
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(1200, n_features)), rng.integers(2, size=1200)
    subject = np.arange(200).repeat(6)
    seen = X[subject] + rng.normal(0, 0.01, (1200, n_features))
    losses = [
        log_loss(
            y[200:],
            WeightedGNB().fit(seen, y[subject], groups=groups).predict_proba(X[200:]),
        )
        for groups in (subject, None)
    ]
    assert losses[0] < 1.03 * np.log(2) < losses[1]


def test_a_weak_signal_in_a_small_table_with_duplicates_keeps_its_ranking():
    """Seventy rows cannot prove the signal, but they do say which class leads."""
    errors = []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        y = np.arange(2072) % 3
        X = np.where(
            rng.random((2072, 5)) < 0.18, y[:, None], rng.integers(3, size=(2072, 5))
        )
        X = X + 3 * rng.integers([1, 1, 1, 3, 3], size=X.shape)
        rows = np.r_[:72, :36]
        models = (cls(categorical_features="all") for cls in (WeightedGNB, NaiveBayes))
        errors.append(
            [1 - m.fit(X[rows], y[rows]).score(X[72:], y[72:]) for m in models]
        )
    weighted, naive = np.mean(errors, axis=0)
    assert naive < 0.6
    assert weighted < naive + 0.02
