"""The sequence of repairs, and the groups of features that repeat one another."""

import pickle

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, mutual_info_score
from sklearn.metrics.cluster import contingency_matrix, expected_mutual_information
from sklearn.model_selection import (
    KFold,
    StratifiedGroupKFold,
    StratifiedKFold,
    TimeSeriesSplit,
    cross_val_predict,
)
from sklearn.naive_bayes import BernoulliNB, GaussianNB, MultinomialNB
from sklearn.utils import shuffle

import sknbdiag.dask
from benchmarks.causes._planted import (
    DUPLICATES,
    INDEPENDENT,
    PLANTED,
    finds_the_duplicates,
)
from sknbdiag import DependencyDiagnostics, NaiveBayes, WeightedGNB

NAMES = {
    model.__name__: model
    for model in (
        CalibratedClassifierCV,
        GaussianNB,
        NaiveBayes,
        StratifiedGroupKFold,
        WeightedGNB,
    )
}


def without_weighted_gnb(**parameters):
    return DependencyDiagnostics(candidates=["NaiveBayes"], **parameters)


def duplicated_codes(n_rows=3000, n_classes=2, seed=0):
    """Return three duplicates of one noisy label, and twelve independent ones."""
    rng = np.random.default_rng(seed)
    y = rng.integers(n_classes, size=n_rows)
    noise = rng.integers(4, size=(n_rows, 13))
    X = np.where(rng.random(noise.shape) < [0.5, *[0.15] * 12], y[:, None], noise)
    return X[:, [0, 0, *range(13)]], y


def assert_the_first_three_are_the_group(diagnostics):
    groups = diagnostics.redundancies_
    assert groups["features"].tolist() == ["x0, x1, x2"]
    assert groups["copies"][0] == pytest.approx(3, rel=0.1)
    assert diagnostics.causes_["low"][1] > 0


@pytest.mark.parametrize("name", PLANTED)
def test_a_planted_cause_gets_most_of_the_whole_gain(name):
    problem = PLANTED[name]
    diagnostics = problem.diagnose(100, 3000)
    assert problem.share(diagnostics) >= 0.8
    assert "x0" in str(diagnostics.verdict_)
    assert finds_the_duplicates(diagnostics) == (problem is DUPLICATES)


def test_independent_features_give_no_group():
    for seed in range(5):
        assert not len(INDEPENDENT.diagnose(seed, 500).redundancies_["size"])


@pytest.mark.parametrize("scoring", ["accuracy", "roc_auc", "neg_brier_score"])
@pytest.mark.usefixtures("one_repeat")
def test_the_gains_add_up_to_the_whole_gain(scoring):
    diagnostics = DependencyDiagnostics(candidates="all", scoring=scoring)
    steps, verdict = (
        diagnostics.fit(*DUPLICATES.table(0, 400)).causes_,
        diagnostics.verdict_,
    )
    assert [*steps] == ["cause", "score", "gain", "low", "high", "log_loss", "fix"]
    assert " ".join(steps["cause"]) == "calibration redundancy shape pairs triples"
    assert_allclose(
        verdict.scores["NaiveBayes"] + steps["gain"].cumsum(), steps["score"]
    )
    assert ((steps["low"] < steps["gain"]) & (steps["gain"] < steps["high"])).all()
    order = diagnostics.recommend().get_params().get("max_order")
    assert order is None or verdict.scores["WeightedGNB"] == steps["score"][1 + order]


def test_the_first_steps_are_logistic_regressions_on_the_evidence():
    X, y = duplicated_codes()
    # A feature's evidence, from the other rows' counts.
    evidence = np.empty(X.shape)
    for j, column in enumerate(X.T):
        own = np.eye(2)[y].T
        counts = pd.crosstab(y, column).to_numpy()[:, column] - own
        logs = np.log((counts + 1) / (np.bincount(y)[:, None] - own + 4))
        evidence[:, j] = logs[1] - logs[0]
    expected = [
        log_loss(
            y, cross_val_predict(LogisticRegression(), t, y, method="predict_proba")
        )
        for t in (evidence.sum(axis=1, keepdims=True), evidence)
    ]
    diagnostics = without_weighted_gnb().fit(X, y)
    assert_allclose(diagnostics.causes_["log_loss"], expected, atol=0.003)
    # The group's share is nearly all that the two steps recover.
    recovered = diagnostics.verdict_.log_losses["NaiveBayes"] - expected[1]
    assert diagnostics.redundancies_["gain"][0] == pytest.approx(recovered, rel=0.1)


@pytest.mark.parametrize("cv", [4, KFold(3), TimeSeriesSplit(3)])
def test_the_repairs_follow_cv(cv):
    X, y = duplicated_codes()
    diagnostics = without_weighted_gnb(cv=cv).fit(X, y)
    assert_the_first_three_are_the_group(diagnostics)
    # Without the duplicates naive Bayes is the true model, which the weights recover.
    splits = (StratifiedKFold(cv) if cv == 4 else cv).split(X, y)
    losses = [
        log_loss(y[b], NaiveBayes().fit(X[a, 2:], y[a]).predict_proba(X[b, 2:]))
        for a, b in splits
    ]
    assert diagnostics.causes_["log_loss"][1] == pytest.approx(
        np.mean(losses), abs=0.01
    )


def test_no_step_gains_by_recalling_a_group():
    rng = np.random.default_rng(0)
    subject = np.arange(200).repeat(8)
    X = rng.normal(size=(200, 12))[subject] + 0.01 * rng.normal(size=(1600, 12))
    y = rng.integers(2, size=200)[subject]
    diagnostics = DependencyDiagnostics(candidates=["WeightedGNB"])
    assert diagnostics.fit(X, y, groups=subject).causes_["log_loss"].min() > 0.67
    assert diagnostics.fit(X, y).causes_["log_loss"].min() < 0.5


def test_whole_weights_give_the_causes_of_repeated_rows():
    X, y = duplicated_codes(800)
    weights = np.random.default_rng(1).integers(4, size=800)
    weighted = without_weighted_gnb().fit(X, y, weights)
    repeated = without_weighted_gnb().fit(X.repeat(weights, axis=0), y.repeat(weights))
    for column in "gain", "low", "log_loss":
        assert_allclose(weighted.causes_[column], repeated.causes_[column], atol=1e-3)
    for column in "copies", "gain":
        assert_allclose(
            weighted.redundancies_[column], repeated.redundancies_[column], atol=1e-3
        )


@pytest.mark.parametrize("estimator", [None, GaussianNB()])
def test_any_number_of_classes(estimator):
    diagnostics = without_weighted_gnb(estimator=estimator, scoring="neg_log_loss")
    assert_the_first_three_are_the_group(
        diagnostics.fit(*duplicated_codes(n_classes=4))
    )


def test_dask_gives_the_local_causes():
    X, y = duplicated_codes()
    local = without_weighted_gnb().fit(X, y)
    spread = sknbdiag.dask.fit(without_weighted_gnb(), da.from_array(X, (700, 15)), y)
    assert_allclose(spread.causes_["log_loss"], local.causes_["log_loss"], atol=2e-3)
    assert_allclose(spread.redundancies_["copies"], local.redundancies_["copies"], 1e-3)


@pytest.mark.filterwarnings("ignore:.*cannot pair every level")
@pytest.mark.parametrize("estimator", [MultinomialNB(), BernoulliNB()])
def test_words_that_come_together_are_a_group(estimator, monkeypatch):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=2000)
    phrase = rng.random(2000) < np.where(y, 0.4, 0.1)
    others = rng.random((2000, 400)) < rng.uniform(0.01, 0.03, (2, 400))[y]
    X = sparse.csr_array(np.column_stack([phrase, phrase, phrase, others]).astype(int))
    words = ["new", "york", "city", *(f"w{j}" for j in range(400))]

    def toarray(matrix, *arguments, **options):
        assert matrix.shape != X.shape
        return np.asarray(matrix.tocoo().toarray())

    monkeypatch.setattr(sparse.csr_array, "toarray", toarray)
    diagnostics = without_weighted_gnb(estimator=estimator, max_memory=2**22)
    diagnostics.fit(X, y, feature_names=words)
    assert diagnostics.redundancies_["features"].tolist() == ["new, york, city"]


def test_telcos_first_group_is_no_internet_service(telco):
    diagnostics = DependencyDiagnostics().fit(*telco)
    group = pd.DataFrame(diagnostics.redundancies_).iloc[0]
    X = telco[0]
    internet = {"InternetService", *X.columns[(X == "No internet service").any()]}
    assert len(internet) == 7
    assert internet <= set(group["features"].split(", "))
    assert group["values"].startswith("No internet service")
    assert "'No internet service'" in str(diagnostics.verdict_)


def test_adults_education_and_its_number_are_a_group(load):
    groups = without_weighted_gnb().fit(*load("Adult")).redundancies_
    copies = dict(zip(groups["features"], groups["copies"], strict=True))
    assert copies["x3, x4"] == pytest.approx(2, rel=0.1)


@pytest.mark.parametrize("name", ["telco", "Adult"])
def test_each_fix_reaches_its_steps_score(name, load, telco):
    X, y = telco if name == "telco" else (part[:10_000] for part in load(name))
    diagnostics = DependencyDiagnostics(
        candidates=["WeightedGNB"], scoring="neg_log_loss"
    )
    folds = StratifiedKFold(shuffle=True, random_state=1)
    losses = {}
    for step in pd.DataFrame(diagnostics.fit(X, y).causes_).itertuples():
        if step.fix not in losses:
            model = eval(step.fix, NAMES)
            proba = cross_val_predict(model, X, y, cv=folds, method="predict_proba")
            losses[step.fix] = log_loss(y, proba)
        # Other folds alone move a log loss by about half a percent.
        slack = max(step.high - step.low, 0.006 * step.log_loss)
        assert -losses[step.fix] >= step.score - slack, step.cause


@pytest.mark.parametrize(("estimator", "n_classes"), [(GaussianNB(), 2), (None, 4)])
def test_the_calibration_fix_suits_the_model(estimator, n_classes):
    X, y = duplicated_codes(6000, n_classes)
    diagnostics = without_weighted_gnb(estimator=estimator, scoring="neg_log_loss").fit(
        X, y
    )
    step = next(pd.DataFrame(diagnostics.causes_).itertuples())
    proba = cross_val_predict(eval(step.fix, NAMES), X, y, method="predict_proba")
    assert -log_loss(y, proba) >= step.score - (step.high - step.low) / 2


def test_adjusted_information_is_less_that_of_shuffled_labels():
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=500)
    X = np.column_stack([rng.integers(k, size=500) for k in (2, 7, 150)])
    X[:100, 1] = y[:100]
    diagnostics = DependencyDiagnostics(categorical_features="all", candidates=[])
    expected = [
        mutual_info_score(y, column)
        - expected_mutual_information(contingency_matrix(y, column, sparse=True), 500)
        for column in X.T
    ]
    found = diagnostics.fit(X, y).features_
    assert_allclose(found["adjusted_information"], expected, atol=5e-4)
    assert (found["information"].argmax(), found["adjusted_information"].argmax()) == (
        2,
        1,
    )


@pytest.mark.usefixtures("one_repeat")
def test_causes_survive_pickling_and_need_candidates():
    X, y = duplicated_codes(500)
    fitted = without_weighted_gnb().fit(X, y)
    loaded = pickle.loads(pickle.dumps(fitted))
    np.testing.assert_equal(loaded.causes_, fitted.causes_)
    np.testing.assert_equal(loaded.redundancies_, fitted.redundancies_)
    without = DependencyDiagnostics(candidates=[]).fit(X, y)
    assert pd.DataFrame(without.causes_).shape == (0, 7)
    assert pd.DataFrame(without.redundancies_).shape == (0, 5)


@pytest.mark.usefixtures("one_repeat")
def test_the_words_hold_no_terminal_escape():
    X, y = duplicated_codes(1000)
    names = [f"\x1b[2J\n{j}" for j in range(15)]
    diagnostics = DependencyDiagnostics(scoring="neg_log_loss")
    words = str(diagnostics.fit(X, y, feature_names=names).verdict_)
    assert "[2J" in words
    assert words.isprintable()


@pytest.mark.usefixtures("one_repeat")
def test_held_out_rows_are_given_no_cause():
    X, y = PLANTED["XOR"].table(0, 1000)
    diagnostics = DependencyDiagnostics().fit(X[:700], y[:700])
    assert "x0 with x1" in str(diagnostics.verdict_)
    assert "x0" not in str(diagnostics.evaluate(X[700:], y[700:]))


@pytest.mark.usefixtures("one_repeat")
def test_names_with_commas_stay_whole():
    X, y = duplicated_codes(1000)
    names = ["Income, net", "Debt, net", *(f"x{j}" for j in range(2, 15))]
    fitted = without_weighted_gnb(scoring="neg_log_loss").fit(X, y, feature_names=names)
    for diagnostics in fitted, pickle.loads(pickle.dumps(fitted)):
        assert diagnostics.to_html().count("Income, net, Debt, net and x2") == 2
    X, y = PLANTED["XOR"].table(0, 1000)
    diagnostics = DependencyDiagnostics(candidates=["WeightedGNB"])
    diagnostics.fit(X, y, feature_names=names[: X.shape[1]])
    assert "Income, net with Debt, net" in str(diagnostics.verdict_)


def test_the_calibration_fix_follows_the_groups():
    rng = np.random.default_rng(1)
    subject, labels = np.arange(4800) // 12, rng.integers(2, size=400)
    X = (rng.normal(size=(400, 10)) + 0.25 * labels[:, None])[subject]
    X, y = X + 0.02 * rng.normal(size=X.shape), labels[subject]
    known = rng.permutation(1200)
    table = {"X": X[known], "y": y[known], "groups": subject[known]}
    steps = without_weighted_gnb(scoring="neg_log_loss").fit(**table).causes_
    model = eval(steps["fix"][0], NAMES | table).fit(table["X"], table["y"])
    loss = log_loss(y[1200:], model.predict_proba(X[1200:]))
    by_row = CalibratedClassifierCV(NaiveBayes()).fit(table["X"], table["y"])
    assert log_loss(y[1200:], by_row.predict_proba(X[1200:])) > loss + 0.1
    assert loss == pytest.approx(steps["log_loss"][0], abs=0.06)


def test_the_calibration_fix_suits_a_small_table():
    pytest.importorskip("sklearn", "1.8")
    X, y = shuffle(*load_breast_cancer(return_X_y=True), random_state=0)
    steps = without_weighted_gnb(estimator=GaussianNB()).fit(X, y).causes_
    proba = cross_val_predict(
        eval(steps["fix"][0], NAMES), X, y, method="predict_proba"
    )
    assert log_loss(y, proba) == pytest.approx(steps["log_loss"][0], abs=0.03)
