"""The verdict under costs, class weights, and metrics that have a best threshold."""

import pickle

import numpy as np
import pytest
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    FixedThresholdClassifier,
    KFold,
    ShuffleSplit,
    TimeSeriesSplit,
    cross_val_score,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.class_weight import compute_sample_weight

from sknbdiag import TAN, DependencyDiagnostics, NaiveBayes
from sknbdiag._diagnostics._estimator import findings_of
from sknbdiag._diagnostics._next_steps import next_steps
from sknbdiag._diagnostics.cross_validation._decisions import _hull_thresholds
from sknbdiag._diagnostics.metrics import _comparison

CV = KFold(3)


@pytest.fixture(autouse=True)
def few_resamples(monkeypatch):
    monkeypatch.setattr(_comparison, "_RESAMPLES", 20)


def table(shares=(0.88, 0.12), n_rows=3000, shift=0.6, seed=0):
    """Return rows of which GaussianNB is the true model."""
    rng = np.random.default_rng(seed)
    y = rng.choice(len(shares), n_rows, p=shares)
    return rng.normal(size=(n_rows, 3)) + shift * y[:, None], y


def cost_scorer(matrix):
    return lambda model, X, y: -np.array(matrix)[y, model.predict(X)].mean()


def run_next(diagnostics, X, y):
    names = {"X": X, "y": y, "diagnostics": diagnostics}
    exec(next_steps(findings_of(diagnostics), diagnostics.verdict_), names)
    return names["model"]


@pytest.mark.parametrize(
    ("shares", "matrix"),
    [
        ((0.88, 0.12), [[-1, 2], [9, 0.5]]),
        ((0.7, 0.2, 0.1), [[0, 1, 2], [4, -1, 1], [9, 3, 0]]),
    ],
)
def test_mean_costs_are_those_of_refits(shares, matrix):
    (X, y), scorer = table(shares), cost_scorer(matrix)
    own = TAN(costs={1: 2})
    diagnostics = DependencyDiagnostics(
        costs=matrix, cv=CV, candidates=["TAN", ("own", own)]
    ).fit(X, y)
    verdict, new = diagnostics.verdict_, table(shares, seed=1)
    held_out = pickle.loads(pickle.dumps(diagnostics)).evaluate(*new)
    models = NaiveBayes(costs=matrix), TAN(costs=matrix), own
    for name, model in zip(verdict.scores, models, strict=True):
        real = cross_val_score(model, X, y, cv=CV, scoring=scorer).mean()
        assert verdict.scores[name] == pytest.approx(real)
        assert held_out.scores[name] == pytest.approx(scorer(model.fit(X, y), *new))
    assert verdict.baseline == pytest.approx(-np.array(matrix)[y].mean(axis=0).min())
    assert f"mean cost is {-verdict.scores['NaiveBayes']:.3g}" in str(verdict)
    assert diagnostics.recommend().costs == run_next(diagnostics, X, y).costs == matrix
    assert all("costs=" in f or "threshold=" in f for f in diagnostics.causes_["fix"])


@pytest.mark.parametrize("unit", [2.0**-30, 2.0**20])
def test_the_unit_of_the_costs_does_not_matter(unit):
    X, y = table()
    X = X[:, [0, 0, 0, 0, 1, 2]]
    usual, other = (
        DependencyDiagnostics(costs={0: u, 1: 8 * u}).fit(X, y) for u in (1, unit)
    )
    assert usual.verdict_.adequate is other.verdict_.adequate is False
    assert usual.verdict_.recommended == other.verdict_.recommended
    for column in "score", "low":
        assert other.causes_[column] / unit == pytest.approx(usual.causes_[column])


@pytest.mark.parametrize(
    "model", [GaussianNB(), make_pipeline(StandardScaler(), GaussianNB())]
)
def test_a_model_without_costs_is_repaired_by_a_threshold(model):
    (X, y), scorer = table(), cost_scorer([[0, 1], [9, 0]])
    diagnostics = DependencyDiagnostics(
        estimator=model, costs={1: 9}, cv=CV, candidates=[LogisticRegression()]
    ).fit(X, y)
    verdict = diagnostics.verdict_
    for name, peer in {
        "GaussianNB": model,
        "GaussianNB with a threshold": FixedThresholdClassifier(model, threshold=0.1),
        "LogisticRegression": FixedThresholdClassifier(
            LogisticRegression(), threshold=0.1
        ),
    }.items():
        real = cross_val_score(peer, X, y, cv=CV, scoring=scorer).mean()
        assert verdict.scores[name] == pytest.approx(real)
    assert verdict.adequate is False
    assert "alone repairs" in verdict.sentences[0]
    expected = model.fit(X, y).predict_proba(X)[:, 1] > 0.1
    for found in diagnostics.recommend().fit(X, y), run_next(diagnostics, X, y):
        assert np.array_equal(found.predict(X), expected)


@pytest.mark.parametrize("scoring", [None, "roc_auc"])
def test_a_model_that_is_kept_is_given_the_costs(scoring):
    diagnostics = DependencyDiagnostics(
        estimator=GaussianNB(), costs={1: 1.5}, scoring=scoring, candidates=["TAN"]
    )
    assert diagnostics.fit(*table()).recommend().threshold == pytest.approx(0.4)


def test_on_noise_the_cheapest_class_is_recommended():
    X, y = table(n_rows=600, shift=0)
    diagnostics = DependencyDiagnostics(costs={1: 30}, candidates=["TAN"]).fit(X, y)
    for model in diagnostics.recommend().fit(X, y), run_next(diagnostics, X, y):
        assert model.predict(X).all()


@pytest.mark.parametrize("class_weight", [{0: 1, 1: 6}, "balanced"])
def test_class_weights_weigh_the_metric(class_weight):
    X, y = table()
    weights = compute_sample_weight(class_weight, y)
    diagnostics = DependencyDiagnostics(
        class_weight=class_weight, cv=CV, candidates=["TAN"]
    ).fit(X, y)
    right, losses = [], []
    for train, test in CV.split(X):
        model = NaiveBayes(class_weight=class_weight).fit(X[train], y[train])
        right.append(model.score(X[test], y[test], weights[test]))
        proba = model.predict_proba(X[test])
        losses.append(metrics.log_loss(y[test], proba, sample_weight=weights[test]))
    verdict = diagnostics.verdict_
    assert verdict.scores["NaiveBayes"] == pytest.approx(np.mean(right))
    assert verdict.log_losses["NaiveBayes"] == pytest.approx(np.mean(losses))
    assert diagnostics.evaluate(X, y).scores["NaiveBayes"] == pytest.approx(
        model.fit(X, y).score(X, y, weights)
    )


@pytest.mark.parametrize(
    "cv", [None, ShuffleSplit(1, test_size=0.5, random_state=0), TimeSeriesSplit(3)]
)
@pytest.mark.parametrize(
    "scoring", ["f1", "balanced_accuracy", cost_scorer([[0, 1], [9, 0]])]
)
def test_the_threshold_is_nearly_the_best_on_new_rows(scoring, cv):
    (X, y), new = table(n_rows=6000), table(n_rows=20_000, seed=1)
    diagnostics = DependencyDiagnostics(scoring=scoring, cv=cv, candidates=["TAN"])
    verdict, scorer = diagnostics.fit(X, y).verdict_, metrics.get_scorer(scoring)
    assert verdict.recommended == "NaiveBayes with a threshold"
    assert "a threshold alone" in verdict.sentences[0]
    plain = NaiveBayes().fit(X, y)
    held_out = diagnostics.evaluate(*new).scores
    assert held_out["NaiveBayes"] == pytest.approx(scorer(plain, *new))
    found = scorer(diagnostics.recommend().fit(X, y), *new)
    assert held_out[verdict.recommended] == pytest.approx(found)
    best = max(scorer(plain.set_params(costs={1: c}), *new) for c in range(2, 14))
    assert found > best - 0.03


def test_a_threshold_is_not_judged_on_the_rows_that_chose_it():
    """On noise, balanced accuracy is a half. Chosen in sample, it averages 0.55."""
    scores = [
        DependencyDiagnostics(scoring="balanced_accuracy", candidates=["NaiveBayes"])
        .fit(*table((0.7, 0.3), 150, 0, seed))
        .verdict_.scores["NaiveBayes with a threshold"]
        for seed in range(30)
    ]
    assert np.mean(scores) < 0.52


@pytest.mark.parametrize(
    "scoring",
    [
        *("accuracy", "f1_micro", "recall", "precision", "roc_auc", "roc_auc_ovr"),
        metrics.make_scorer(metrics.accuracy_score),
    ],
)
@pytest.mark.usefixtures("one_repeat")
def test_other_metrics_move_no_threshold(scoring):
    diagnostics = DependencyDiagnostics(scoring=scoring, candidates=["TAN"])
    assert not findings_of(diagnostics.fit(*table(n_rows=400))).costs


def test_the_hull_holds_the_best_of_all_thresholds():
    rng = np.random.default_rng(0)
    y, weights = rng.integers(2, size=200), rng.random(200)
    scores = (rng.normal(size=200) + y).round(1)
    for measure in metrics.f1_score, metrics.matthews_corrcoef:
        best = [
            max(measure(y, scores > cut, sample_weight=weights) for cut in cuts)
            for cuts in (np.unique(scores), _hull_thresholds(scores, y, weights))
        ]
        assert best[0] == pytest.approx(best[1])
