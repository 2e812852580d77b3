"""``thresholds_``, ``abstention_`` and ``label_issues_``."""

import pickle

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import confusion_matrix, precision_score, recall_score
from sklearn.model_selection import KFold, cross_val_predict

import sknbdiag.dask
from sknbdiag import DependencyDiagnostics
from tests.additive.test_editing import loans


@pytest.mark.parametrize("positive", [None, "good"])
def test_the_tables_are_those_of_cross_val_predict(positive):
    (X, y), cv, costs = loans(0, 900), KFold(3), [[-1, 5], [2, 0]]
    y, weights = np.array(["good", "bad"])[y], 1 + np.arange(900) % 3
    found = DependencyDiagnostics(
        candidates=["TAN"], cv=cv, costs=costs, pos_label=positive
    ).fit(X, y, weights)
    proba = cross_val_predict(
        found.recommend(),
        X,
        y,
        cv=cv,
        method="predict_proba",
        params={"sample_weight": weights},
    )
    label, other = ("good", "bad") if positive else ("bad", "good")
    for row in pd.DataFrame(found.thresholds_)[::9].itertuples(index=False):
        flagged = proba[:, int(bool(positive))] >= row.threshold
        outcomes = confusion_matrix(
            y, np.where(flagged, label, other), sample_weight=weights
        )
        expected = [
            np.average(flagged, weights=weights),
            precision_score(y == label, flagged, sample_weight=weights),
            recall_score(y == label, flagged, sample_weight=weights),
            (outcomes * costs).sum() / weights.sum(),
        ]
        assert_allclose(row[1:], expected)
    is_right = found.classes_[proba.argmax(axis=1)] == y
    assert len(found.abstention_["confidence"]) > 40
    for confidence, *row in pd.DataFrame(found.abstention_).itertuples(index=False):
        kept = weights * (proba.max(axis=1) >= confidence)
        assert_allclose(
            row, [kept.sum() / weights.sum(), np.average(is_right, weights=kept)]
        )


def test_a_sampled_rare_class_gets_the_shares_of_new_rows():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60_000, 2))
    y = 2 * X[:, 0] + rng.logistic(size=len(X)) > 5
    how = {"candidates": ["NaiveBayes"], "subsample": 4000, "class_weight": {True: 3}}
    found = DependencyDiagnostics(**how).fit(X[:30_000], y[:30_000])
    proba = found.recommend().fit(X[:30_000], y[:30_000]).predict_proba(X[30_000:])
    row = pd.DataFrame(found.thresholds_).set_index("threshold").loc[0.2]
    flagged, truth = proba[:, 1] >= 0.2, y[30_000:]
    assert "cost" not in row
    assert_allclose(
        row, [flagged.mean(), truth[flagged].mean(), flagged[truth].mean()], atol=0.03
    )


def planted(n_classes=6, n_rows=900):
    rng = np.random.default_rng(0)
    truth = rng.integers(n_classes, size=n_rows)
    X = pd.DataFrame(
        rng.normal(size=(n_rows, n_classes)) + 5 * np.eye(n_classes)[truth]
    )
    wrong = np.sort(rng.choice(n_rows, n_rows // 25, replace=False))
    y = truth.copy()
    y[wrong] = (y[wrong] + rng.integers(1, n_classes, len(wrong))) % n_classes
    return X.add_prefix("v"), np.char.add("c", y.astype(str)), truth, wrong


@pytest.mark.parametrize("n_classes", [2, 6])
def test_planted_labels_are_listed_once_by_position(n_classes):
    X, y, truth, wrong = planted(n_classes)
    weights = np.arange(len(y)) % 9 > 0
    found = DependencyDiagnostics().fit(X.set_axis(X.index[::-1]), y, weights)
    issues, wrong = pd.DataFrame(found.label_issues_), wrong[weights[wrong]]
    assert list(issues) == ["row", "label", "predicted", "probability"]
    assert issues["row"].is_unique
    assert issues["probability"].is_monotonic_increasing
    assert np.isin(issues["row"], wrong).mean() > 0.9
    assert np.isin(wrong, issues["row"]).mean() > 0.8
    assert_array_equal(issues["label"], y[issues["row"]])
    assert np.mean(issues["predicted"] == [f"c{c}" for c in truth[issues["row"]]]) > 0.9
    assert bool(len(found.thresholds_["threshold"])) == (n_classes == 2)
    page = pickle.loads(pickle.dumps(found)).to_html()
    assert f"doubts the label of {len(issues)} of" in page
    assert ("Flagging" in page, "only the sure rows" in page) == (n_classes == 2, True)


def test_a_rare_class_is_not_doubted_for_being_rare():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(5000, 2))
    y = 0.5 * X[:, 0] + rng.logistic(size=5000) > 4
    found = DependencyDiagnostics(candidates=["TAN"]).fit(X, y)
    assert len(found.label_issues_["row"]) < 0.05 * y.sum()


def test_at_most_a_thousand_rows_are_listed():
    X, y, _, wrong = planted(2, 40_000)
    found = DependencyDiagnostics(candidates=["NaiveBayes"], subsample=None).fit(X, y)
    assert np.isin(found.label_issues_["row"], wrong).sum() > 950
    assert "at least 1,000 of" in found.to_html()


def test_dask_has_cutoffs_but_no_positions():
    X, y, _, _ = planted()
    frame = dd.from_pandas(X.assign(y=y), npartitions=3)
    found = sknbdiag.dask.fit(DependencyDiagnostics(candidates=["TAN"]), frame, "y")
    assert found.abstention_["accuracy"][0] > 0.9
    assert not len(found.label_issues_["row"])
