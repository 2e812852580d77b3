"""Predictions, costs, thresholds and reasons leave Python as they were."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV

from sknbdiag import TAN, NaiveBayes, WeightedGNB
from sknbdiag.export import load, save, to_sql
from sknbdiag.export._json import read_model

from .databases import DIALECTS, scored
from .tables import new_rows, table

METHODS = ["predict_proba", "decision_function"]


def predicted(dialect, model, X):
    return scored(dialect, model, X, predictions=True)["prediction"].tolist()


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize(
    ("n_classes", "costs"),
    [
        (2, None),
        (3, None),
        (2, {"no": 6}),
        (3, {"no": 1e-20, "it's": 5e-20, 'a "b"': 1e-20}),
        (3, [[-1, 4, 1], [2, 0, 9], [1, 1, 0]]),
        (3, [[0, 1, 1], [1, 0, 1], [0, 0, 0]]),
    ],
)
def test_predictions_follow_the_costs(dialect, n_classes, costs):
    model, X = TAN(costs=costs).fit(*table(n_classes=n_classes)), new_rows()[:100]
    assert predicted(dialect, model, X) == model.predict(X).tolist()


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize("labels", [[False, True], [-1, 2**62], [0.0, 1.0], ["a", "b"]])
@pytest.mark.parametrize("costs", [None, [[0, 2], [2, 0]]])
def test_a_tie_goes_to_the_first_class(dialect, labels, costs):
    model = NaiveBayes(costs=costs).fit({"x": ["p", "q"]}, labels)
    X = pd.DataFrame({"x": ["p", "q", "new"]})
    assert predicted(dialect, model, X) == [*labels, labels[0]]


def assert_decides_alike(wrapper, X, path):
    expected = wrapper.predict(X).tolist()
    save(wrapper, path)
    save(load(path), path)
    assert load(path).predict(X).tolist() == expected
    assert_array_equal(load(path).predict_proba(X), wrapper.predict_proba(X))
    assert read_model(path)[0].predict(X).tolist() == expected


def rows(n=200):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.choice(list("pqr"), (n, 3)), columns=list("abc"))
    return X, np.where(rng.random(n) < (X == "p").mean(axis=1), "bad", "good")


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("dialect", "label"), [*zip(DIALECTS, [None, "bad", "good"], strict=True)]
)
def test_rows_exactly_on_a_threshold(dialect, method, label, tmp_path):
    X, y = rows()
    model, X = NaiveBayes().fit(X, y), X.drop_duplicates()
    if method == "predict_proba":
        responses = model.predict_proba(X)[:, int(label != "bad")]
    else:
        responses = model.decision_function(X) * (-1 if label == "bad" else 1)
    for threshold in "auto", 0.0, 1.0, *responses[:5].tolist():
        wrapper = FixedThresholdClassifier(
            FrozenEstimator(model),
            threshold=threshold,
            pos_label=label,
            response_method=method,
        ).fit(*rows())
        assert predicted(dialect, wrapper, X) == wrapper.predict(X).tolist()
        assert_decides_alike(wrapper, X, tmp_path / "model.json")


@pytest.mark.parametrize("method", ["auto", *METHODS])
@pytest.mark.parametrize("label", ["bad", "good"])
@pytest.mark.parametrize("is_frozen", [False, True])
def test_a_tuned_threshold(method, label, is_frozen, tmp_path):
    X, y = rows()
    model = NaiveBayes(costs={"bad": 50})  # which the threshold overrules
    wrapper = TunedThresholdClassifierCV(
        FrozenEstimator(model.fit(X, y)) if is_frozen else model,
        scoring=make_scorer(f1_score, pos_label=label),
        response_method=method,
        thresholds=9,
        cv=2,
    ).fit(X, y)
    assert predicted("sqlite", wrapper, X) == wrapper.predict(X).tolist()
    assert_decides_alike(wrapper, X, tmp_path / "model.json")


def test_wrappers_that_cannot_be_exported(tmp_path):
    for wrapper, error in [
        (FixedThresholdClassifier(NaiveBayes()), NotFittedError),
        (TunedThresholdClassifierCV(NaiveBayes()), NotFittedError),
        (
            FixedThresholdClassifier(LogisticRegression()).fit([[0], [1]], [0, 1]),
            TypeError,
        ),
        (FixedThresholdClassifier(NaiveBayes().fit(*rows()), pos_label=1), ValueError),
    ]:
        with pytest.raises(error):
            save(wrapper, tmp_path / "model.json")
        with pytest.raises(error):
            to_sql(wrapper, "t", dialect="sqlite")


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize("cls", [NaiveBayes, TAN, WeightedGNB])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_reasons_are_the_largest_contributions(dialect, cls, n_classes):
    X, y = table(600, n_classes)
    y[:200] = "no"  # so that the rarer of two classes is the first
    model, X = cls(missing="ignore", costs={"no": 3}).fit(X, y), new_rows()[2:60]
    parts, each = model.contributions(X)[..., :-1], np.arange(len(X))
    if n_classes == 2:
        margins = -parts
    else:
        own, proba = (
            model.classes_.searchsorted(model.predict(X)),
            model.predict_proba(X),
        )
        proba[each, own] = -1
        margins = parts[each, own] - parts[each, proba.argmax(axis=1)]
    found = scored(dialect, model, X, reasons=7).filter(like="reason_").to_numpy()
    for margin, reasons, (_, row) in zip(margins, found, X.iterrows(), strict=True):
        order = [
            j
            for j in np.argsort(-margin.round(11), kind="stable")
            if margin[j] >= 0.005
        ]
        assert pd.isna(reasons[len(order) :]).all()
        for j, reason in zip(order, reasons, strict=False):
            name, value = X.columns[j], row.iloc[j]
            start = f"{name} is missing" if pd.isna(value) else f"{name} = "
            assert reason.startswith(start + value if isinstance(value, str) else start)
            assert reason.endswith(f" ({margin[j]:+.2f})")


@pytest.mark.parametrize("cls", [NaiveBayes, WeightedGNB])
@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize(
    ("common", "rare", "favoured"), [(1, 0, "p"), ("a", "z", "q"), ("z", "a", "q")]
)
def test_reasons_speak_for_1_or_else_the_rarer_class(
    cls, is_weighted, common, rare, favoured
):
    X, y = pd.DataFrame({"x": ["p"] * 80 + ["q"] * 20}), [common] * 80 + [rare] * 20
    weights = {rare: 50, common: 1} if is_weighted else None
    model = cls(class_weight=weights).fit(X, y)
    reasons = scored("sqlite", model, X[79:81], reasons=1)["reason_1"].dropna()
    assert [reason[:5] for reason in reasons] == [f"x = {favoured}"]


@pytest.mark.parametrize(
    "options", [{"reasons": -1}, {"reasons": True}, {"predictions": 2}]
)
def test_bad_options_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        to_sql(NaiveBayes().fit(*rows()), "t", dialect="sqlite", **options)
