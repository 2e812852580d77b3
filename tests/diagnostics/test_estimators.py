"""The user's own naive Bayes as the baseline, candidates and scorers."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse, special
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, fbeta_score, log_loss, make_scorer
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.naive_bayes import (
    BernoulliNB,
    CategoricalNB,
    ComplementNB,
    GaussianNB,
    MultinomialNB,
)
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from benchmarks.verdict._simulations import independent, parity
from sknbdiag import DependencyDiagnostics, NaiveBayes
from sknbdiag._columns._input import read_input
from sknbdiag._diagnostics.candidates._naive_models import NaiveModel
from sknbdiag._diagnostics.metrics import _comparison
from tests.diagnostics.test_folds import default_folds
from tests.family import dependent_table

pytestmark = pytest.mark.usefixtures("one_repeat")
MODELS = [
    GaussianNB(),
    GaussianNB(priors=[0.2, 0.5, 0.3], var_smoothing=1e-6),
    MultinomialNB(),
    MultinomialNB(alpha=np.linspace(0.1, 2, 9), fit_prior=False),
    ComplementNB(alpha=0.3),
    ComplementNB(norm=True),
    BernoulliNB(),
    BernoulliNB(binarize=1.5, class_prior=[0.2, 0.5, 0.3]),
    CategoricalNB(min_categories=5, alpha=0.5),
    NaiveBayes(categorical_features="all", alpha=3),
]


def counts(n_rows=60):
    rng = np.random.default_rng(0)
    y = np.arange(n_rows) % 3
    return np.minimum(rng.poisson(rng.uniform(0.2, 2.5, (3, 9))[y]), 4), y


@pytest.mark.parametrize("cv", [None, KFold(4)], ids=["default", "given"])
@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_the_baselines_scores_equal_its_refits(model, cv):
    X, y = counts()
    diagnostics = DependencyDiagnostics(estimator=model, candidates=["TAN"], cv=cv)
    verdict, name = diagnostics.fit(X, y).verdict_, type(model).__name__
    splits = (
        cv.split(X) if cv else [(part == 0, part > 0) for part in default_folds(X, y)]
    )
    parts = [
        (clone(model).fit(X[a], y[a]).predict_proba(X[b]), y[b]) for a, b in splits
    ]
    proba, y = map(np.concatenate, zip(*parts, strict=True))
    assert next(iter(verdict.scores)) == name
    assert verdict.intervals[name] == (0, 0)
    assert verdict.errors[name] == pytest.approx(np.mean(proba.argmax(axis=1) != y))
    assert verdict.log_losses[name] == pytest.approx(log_loss(y, proba), rel=1e-6)


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_the_features_evidence_sums_to_the_models_score(model):
    X, y = counts()
    fitted = clone(model).fit(X, y)
    reader = NaiveModel.of_fitted(fitted, fitted.classes_)
    evidence = reader.evidence(read_input(X), np.arange(9))
    proba = special.softmax(reader.log_prior + evidence.sum(axis=1), axis=1)
    assert_allclose(proba, fitted.predict_proba(X), atol=1e-10)


@pytest.mark.parametrize("model", MODELS[2:8], ids=repr)
def test_sparse_counts_give_the_dense_ones_scores(model):
    X, y = counts()
    diagnostics = DependencyDiagnostics(estimator=model, candidates=["TAN"])
    dense = diagnostics.fit(X, y).verdict_.log_losses
    assert diagnostics.fit(sparse.csr_array(X), y).verdict_.log_losses == pytest.approx(
        dense
    )


def test_a_true_gaussian_model_is_adequate_and_recommended():
    X, y = independent(np.random.default_rng(0), 6, 0, 2, 0.6)
    model = GaussianNB(var_smoothing=1e-7)
    diagnostics = DependencyDiagnostics(estimator=model, candidates="all").fit(X, y)
    assert diagnostics.verdict_.adequate is True
    assert diagnostics.recommend().get_params() == model.get_params()
    assert diagnostics.recommend() is not model
    assert not hasattr(model, "classes_")


def test_all_shows_the_usual_naive_bayes_but_never_recommends_it():
    X, y = independent(np.random.default_rng(0), 30, 0, 2, 0.2, n_rows=300)
    verdict = DependencyDiagnostics(candidates="all", n_bins=2).fit(X, y).verdict_
    assert max(verdict.scores, key=verdict.scores.get) == "GaussianNB"
    assert verdict.recommended != "GaussianNB"
    X[0, 0] = np.nan
    assert (
        "GaussianNB"
        not in DependencyDiagnostics(candidates="all").fit(X, y).verdict_.scores
    )
    X, y = counts()
    verdict = (
        DependencyDiagnostics(candidates="all").fit(sparse.csr_array(X), y).verdict_
    )
    assert "MultinomialNB" in verdict.scores


@pytest.mark.parametrize(
    ("estimator", "X", "message"),
    [
        (LogisticRegression(), [[0], [1]], "estimator.*GaussianNB.*candidates"),
        (GaussianNB, [[0], [1]], "an instance of"),
        (GaussianNB(), {"city": ["a", "b"]}, "only numbers.*'city'"),
        (GaussianNB(), [[0], [np.nan]], "GaussianNB could not be fitted.*NaN"),
        (MultinomialNB(), [[-1], [1]], "MultinomialNB could not be fitted.*Negative"),
    ],
)
def test_an_estimator_that_cannot_be_the_baseline(estimator, X, message):
    with pytest.raises(ValueError, match=message):
        DependencyDiagnostics(estimator=estimator).fit(X, [0, 1])


def test_feature_names_reach_every_table():
    texts = ["good fun", "not good", "not bad fun", "bad"] * 10
    vectorizer = CountVectorizer()
    X, words = vectorizer.fit_transform(texts), vectorizer.get_feature_names_out()
    diagnostics = DependencyDiagnostics(estimator=MultinomialNB())
    diagnostics.fit(X, [1, 0, 1, 0] * 10, feature_names=words)
    for fitted in diagnostics, pickle.loads(pickle.dumps(diagnostics)):
        assert fitted.features_["feature"].tolist() == words.tolist()
        assert {*fitted.pairs_["feature_a"], *fitted.schemata()["feature_b"]} <= {
            *words
        }
        assert fitted.evaluate(X, [1, 0, 1, 0] * 10).errors["MultinomialNB"] == 0
    with pytest.raises(ValueError, match="feature_names"):
        diagnostics.fit(X, [1, 0, 1, 0] * 10, feature_names=words[1:])


def test_own_candidates_get_the_users_table_and_can_win():
    X, y = parity(np.random.default_rng(0), 300)
    X = pd.DataFrame({"a": np.array(["p", "q"])[X[:, 0]], "b": X[:, 1]})
    encode = make_column_transformer((OneHotEncoder(), ["a", "b"]))
    tree = make_pipeline(encode, DecisionTreeClassifier(random_state=0))
    linear = make_pipeline(encode, LogisticRegression())
    diagnostics = DependencyDiagnostics(
        candidates=[linear, ("tree", tree)], cv=KFold(3)
    )
    verdict = diagnostics.fit(X, y).verdict_
    assert list(verdict.scores) == ["NaiveBayes", "Pipeline", "tree"]
    proba = cross_val_predict(linear, X, y, cv=KFold(3), method="predict_proba")
    assert verdict.log_losses["Pipeline"] == pytest.approx(log_loss(y, proba))
    assert verdict.recommended == "tree"
    loaded = pickle.loads(pickle.dumps(diagnostics))
    assert loaded.evaluate(X, y).errors["tree"] == 0
    assert loaded.recommend().fit(X, y).score(X, y) == 1
    assert "tree" in loaded.to_html()


@pytest.mark.parametrize(
    ("candidates", "weights", "message"),
    [
        ([LinearSVC()], None, "predict_proba"),
        ([("NaiveBayes", GaussianNB())], None, "a name of its own"),
        ([KNeighborsClassifier()], np.linspace(1, 2, 60), "takes no sample_weight"),
    ],
)
def test_a_candidate_that_cannot_be_compared(candidates, weights, message):
    with pytest.raises(ValueError, match=message):
        DependencyDiagnostics(candidates=candidates).fit(*counts(), weights)


def test_weighted_gnb_is_recommended_at_the_lowest_order_that_serves():
    X = np.random.default_rng(0).integers(2, size=(600, 5))
    diagnostics = DependencyDiagnostics(candidates=["WeightedGNB"])
    assert diagnostics.fit(X, X[:, 0] ^ X[:, 1]).recommend().max_order == 2
    assert diagnostics.verdict_.errors["WeightedGNB"] == 0


def test_a_scorers_bootstrap_agrees_with_the_influence_function():
    X, y = dependent_table(1, 600, n_classes=2)
    exact, resampled = (
        DependencyDiagnostics(scoring=scoring, candidates=["TAN"]).fit(X, y).verdict_
        for scoring in ("f1", make_scorer(f1_score))
    )
    assert resampled.scores == pytest.approx(exact.scores)
    assert np.ptp(resampled.intervals["TAN"]) == pytest.approx(
        np.ptp(exact.intervals["TAN"]), rel=0.15
    )


@pytest.mark.parametrize(
    "scorer",
    [
        make_scorer(fbeta_score, beta=2, pos_label="no"),
        make_scorer(log_loss, greater_is_better=False, response_method="predict_proba"),
    ],
    ids=["f2", "log_loss"],
)
def test_a_scorer_sees_the_users_labels(scorer, monkeypatch):
    monkeypatch.setattr(_comparison, "_RESAMPLES", 4)  # No interval is read here.
    X, y = dependent_table(1, 500, n_classes=2)
    y = np.array(["no", "yes"])[y]
    diagnostics = DependencyDiagnostics(scoring=scorer, candidates=["TAN"], cv=3).fit(
        X[:300], y[:300]
    )
    loaded = pickle.loads(pickle.dumps(diagnostics))
    expected = scorer(NaiveBayes().fit(X[:300], y[:300]), X[300:], y[300:])
    assert loaded.evaluate(X[300:], y[300:]).scores["NaiveBayes"] == pytest.approx(
        expected
    )
    assert loaded.verdict_.recommended in loaded.to_html()
