"""The verdict, its metrics and its sample."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats
from sklearn import metrics
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError

import sknbdiag
from benchmarks.verdict._simulations import PROBLEMS, independent, parity
from sknbdiag import TAN, DependencyDiagnostics, NaiveBayes, SymmetricGNB, WeightedGNB
from sknbdiag._diagnostics.metrics._metrics import METRICS
from sknbdiag._diagnostics.metrics._predictions import Predictions
from sknbdiag._diagnostics.metrics._scorers import choose_metric
from tests.family import QUICK, dependent_table


def verdict_of(X, y, candidates=QUICK, **parameters):
    return DependencyDiagnostics(candidates=candidates, **parameters).fit(X, y).verdict_


class Echo(ClassifierMixin, BaseEstimator):
    """Takes probabilities as its input, for scikit-learn's scorers to score."""

    def predict_proba(self, X):
        return X

    def predict(self, X):
        return X.argmax(axis=1)


def peer_score(scoring, y, proba, weights=None):
    """Return scikit-learn's score of the same name."""
    if scoring in ("roc_auc", "average_precision"):  # each class against the rest
        measure = getattr(metrics, f"{scoring}_score")
        classes = range(proba.shape[1] == 2, proba.shape[1])
        return np.mean(
            [
                measure(y == c, proba[:, c].round(12), sample_weight=weights)
                for c in classes
            ]
        )
    if scoring == "f1" and proba.shape[1] > 2:
        scoring = "f1_macro"
    model = Echo()
    model.classes_ = np.arange(proba.shape[1])
    return metrics.get_scorer(scoring)(model, proba, y, sample_weight=weights)


@pytest.mark.parametrize("scoring", METRICS)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_metrics_and_their_influences(scoring, n_classes):
    rng = np.random.default_rng(0)
    scores = rng.integers(3, size=(40, n_classes)) * 1.0  # with many ties
    y, weights = rng.integers(n_classes, size=40), rng.uniform(0.5, 2, 40)
    proba = special.softmax(scores, axis=1)
    metric = choose_metric(scoring, None, np.arange(n_classes), np.ones(n_classes))
    value, influence = metric.formula(Predictions(scores), y, weights)
    assert value == pytest.approx(peer_score(scoring, y, proba, weights))
    nudged = [
        peer_score(scoring, y, proba, weights + step) for step in 1e-6 * np.eye(40)[:10]
    ]
    assert_allclose(influence[:10], (np.array(nudged) - value) / 1e-6, atol=1e-7)


def test_independent_features_are_adequate():
    problems = [make for name, make in PROBLEMS.items() if name.startswith("Indep")]
    found = [
        verdict_of(
            *problems[seed % len(problems)](np.random.default_rng(seed))
        ).adequate
        for seed in range(60)
    ]
    assert found.count(True) >= 57


@pytest.mark.parametrize("scoring", METRICS)
@pytest.mark.usefixtures("one_repeat")
@pytest.mark.parametrize("n_rows", [4, 12, 30, 100, 2000])
def test_parity_is_never_adequate(scoring, n_rows):
    # Only small tables leave it to luck.
    for seed in range(1 if n_rows == 2000 else 3):
        verdict = verdict_of(
            *parity(np.random.default_rng(seed), n_rows), scoring=scoring
        )
        assert verdict.adequate is not True
        if n_rows == 2000:
            assert verdict.adequate is False
            assert f"use {verdict.recommended}" in str(verdict)
            assert verdict.errors[verdict.recommended] == 0
            assert "x0 with x1" in str(verdict)


def test_it_says_when_there_is_too_little_data():
    verdict = verdict_of(*dependent_table(0, 16, n_classes=2))
    assert (verdict.adequate, verdict.recommended) == (None, "NaiveBayes")
    assert "too little data" in str(verdict)


def test_agreement_on_a_few_rows_proves_nothing():
    """Parity with one cell unseen looks like a rule that naive Bayes can learn."""
    X = np.array([[0, 0], [0, 1], [1, 0]] * 12)
    verdict = verdict_of(X, X[:, 0] ^ X[:, 1], candidates=[SymmetricGNB, TAN])
    assert set(verdict.errors.values()) == {0}
    assert verdict.adequate is None


def test_it_says_when_nothing_beats_the_majority_class():
    rng = np.random.default_rng(0)
    verdict = verdict_of(rng.integers(3, size=(2000, 5)), rng.random(2000) < 0.3)
    assert verdict.adequate is None
    assert "No candidate clearly beats guessing the majority class" in str(verdict)
    assert verdict.baseline == pytest.approx(0.7, abs=0.03)


def test_it_says_when_only_the_probabilities_are_poor():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=2000)
    duplicates = np.tile((y ^ (rng.random(2000) < 0.2))[:, None], 6)
    verdict = verdict_of(duplicates, y)
    assert verdict.adequate is True
    assert "probabilities are poor" in str(verdict)
    assert verdict_of(duplicates, y, scoring="neg_log_loss").adequate is False


@pytest.mark.usefixtures("one_repeat")
def test_it_says_to_drop_an_identifier_that_was_kept():
    X, y = dependent_table(0)
    X = {"a": X[:, 0], "key": [f"k{r}" for r in range(200)]}
    verdict = verdict_of(X, y, categorical_features=["key"])
    assert "'key'" in verdict.cautions["identifier"]
    assert verdict.sentences[1] == verdict.cautions["identifier"]


def test_the_sample_keeps_a_rare_class_and_reweighs_it():
    rng = np.random.default_rng(0)
    y = np.arange(30_000) % 200 == 0
    X = rng.normal(size=(30_000, 3)) + 1.5 * y[:, None]
    whole, sampled = (
        verdict_of(X, y, subsample=n, scoring="roc_auc") for n in (None, 1000)
    )
    assert (whole.n_rows, sampled.n_rows) == (30_000, 1000)
    assert sampled.scores == pytest.approx(whole.scores, abs=0.01)
    assert sampled.log_losses == pytest.approx(whole.log_losses, rel=0.25)
    assert verdict_of(X, y, subsample=100).scoring == "neg_log_loss"


@pytest.mark.parametrize("scoring", METRICS)
@pytest.mark.usefixtures("one_repeat")
def test_evaluate_scores_the_fitted_models_on_new_rows(scoring):
    X, y = dependent_table(1, 500)
    names = ["WeightedGNB", "HNB", "AODE", TAN, SymmetricGNB]
    diagnostics = DependencyDiagnostics(scoring=scoring, candidates=names).fit(
        X[:300], y[:300]
    )
    before, verdict = diagnostics.verdict_, diagnostics.evaluate(X[300:], y[300:])
    assert diagnostics.verdict_ is before
    assert len(verdict.scores) == 6
    for name, score in verdict.scores.items():
        proba = getattr(sknbdiag, name)().fit(X[:300], y[:300]).predict_proba(X[300:])
        assert score == pytest.approx(peer_score(scoring, y[300:], proba))
    with pytest.raises(ValueError, match=r"labels \[3\]"):
        diagnostics.evaluate(X, y + 1)


@pytest.mark.parametrize("weight", [1, 2, 0.5])
@pytest.mark.usefixtures("one_repeat")
def test_intervals_are_paired_and_no_narrower_for_duplicates(weight):
    X, y = dependent_table(1, 900)
    X = X + np.random.default_rng(0).normal(0, 0.1, X.shape)  # no two rows are equal
    diagnostics = DependencyDiagnostics(candidates=["TAN"]).fit(X[:300], y[:300])
    hits = [
        m.fit(X[:300], y[:300]).predict(X[300:]) == y[300:]
        for m in (TAN(), NaiveBayes())
    ]
    expected = stats.ttest_rel(*np.array(hits) * 1.0).confidence_interval()
    verdict = diagnostics.evaluate(X[300:], y[300:], np.full(600, weight))
    assert_allclose(verdict.intervals["TAN"], expected, atol=2e-4)


def test_weighted_gnb_is_judged_out_of_sample():
    rng = np.random.default_rng(0)
    X, y = rng.integers(40, size=(600, 6)), rng.integers(2, size=600)
    verdict = verdict_of(X, y, categorical_features="all", candidates=[WeightedGNB])
    assert verdict.scores["WeightedGNB"] < verdict.baseline + 0.03
    X = rng.integers(2, size=(600, 4))
    verdict = verdict_of(X, X[:, :3].sum(axis=1) % 2, candidates=["TAN", "WeightedGNB"])
    assert (verdict.adequate, verdict.recommended) == (False, "WeightedGNB")


@pytest.mark.usefixtures("one_repeat")
def test_recommend_returns_an_unfitted_estimator_configured_alike():
    shared = {"alpha": 0.5, "n_bins": 4, "min_epsilon": 3, "categorical_features": [0]}
    diagnostics = DependencyDiagnostics(candidates=[SymmetricGNB, TAN], **shared).fit(
        *parity(np.random.default_rng(0), 500)
    )
    model = diagnostics.recommend()
    assert model.get_params() == SymmetricGNB(**shared).get_params()
    with pytest.raises(NotFittedError):
        model.predict([[0, 1]])
    diagnostics.fit(*independent(np.random.default_rng(0), 4, 3, 2, 2.0))
    assert type(diagnostics.recommend()) is NaiveBayes


@pytest.mark.parametrize(
    ("given", "expected"),
    [("auto", "auto"), (np.int64(10), 10), (11, 11)],
)
@pytest.mark.usefixtures("one_repeat")
def test_only_values_other_than_the_defaults_reach_a_candidate(given, expected):
    X = np.random.default_rng(0).integers(2, size=(400, 3))
    diagnostics = DependencyDiagnostics(
        n_bins=given,
        alpha=1,
        subsample=300,
        class_prior=np.array([0.5, 0.5]),
        candidates=["WeightedGNB"],
    )
    model = diagnostics.fit(X, X.sum(axis=1) % 2).recommend()
    assert (model.n_bins, model.subsample) == (expected, 100_000)
    assert model.class_prior.tolist() == [0.5, 0.5]


def test_candidates():
    X, y = dependent_table(0)
    skipped = DependencyDiagnostics(candidates=[]).fit(X, y)
    assert skipped.verdict_ is None
    with pytest.raises(ValueError, match="no verdict"):
        skipped.recommend()
    with pytest.raises(ValueError, match=r"holds 'KDB'.*AODE"):
        verdict_of(X, y, candidates=["KDB"])


@pytest.mark.usefixtures("one_repeat")
def test_evaluating_on_the_training_rows_gets_a_caution():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(400, 4)), rng.integers(2, size=400)
    diagnostics = DependencyDiagnostics(candidates=["TAN"]).fit(X[:200], y[:200])
    assert "seen" in diagnostics.evaluate(X[199::-1], y[199::-1]).cautions
    assert not diagnostics.evaluate(X[200:], y[200:]).cautions
