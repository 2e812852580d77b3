"""Decisions under unequal costs."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import FixedThresholdClassifier

from sknbdiag import NaiveBayes, export
from sknbdiag._additive._costs import decide, read_costs
from sknbdiag._classifiers._registry import CLASSIFIERS

MATRIX = [[-1, 2, 1], [6, 0, 3], [1, 9, 0.5]]


def table(n_classes):
    rng = np.random.default_rng(0)
    y = rng.integers(n_classes, size=300)
    X = y[:, None] + rng.integers(4, size=(300, 3))
    return X, np.array(["a", "b", "c"])[y]


@pytest.mark.parametrize("kind", CLASSIFIERS.values())
def test_predictions_have_the_lowest_expected_cost(kind, tmp_path):
    X, y = table(3)
    plain, model = kind().fit(X, y), kind(costs=MATRIX).fit(X, y)
    proba = plain.predict_proba(X)
    expected = [
        "abc"[min(range(3), key=lambda c: sum(p[t] * MATRIX[t][c] for t in range(3)))]
        for p in proba
    ]
    assert plain.predict(X).tolist() != expected
    assert np.array_equal(model.predict_proba(X), proba)
    assert np.array_equal(model.decision_function(X), plain.decision_function(X))
    assert model.score(X, y) == np.mean(y == expected)
    export.save(plain.set_params(costs=np.array(MATRIX)), tmp_path / "m.json")
    copies = pickle.loads(pickle.dumps(plain)), export.load(tmp_path / "m.json")
    for each in model, plain, *copies:
        assert each.predict(X).tolist() == expected


def test_a_dict_of_two_classes_is_a_threshold():
    X, y = table(2)
    peer = FixedThresholdClassifier(
        NaiveBayes(), threshold=1 / 5, response_method="predict_proba"
    )
    expected = peer.fit(X, y).predict(X)
    assert np.array_equal(NaiveBayes(costs={"b": 4}).fit(X, y).predict(X), expected)
    batched = NaiveBayes(costs={"a": 0.5, "b": 2})
    for rows in y == "a", y == "b":
        batched.partial_fit(X[rows], y[rows], classes=["a", "b"])
    assert np.array_equal(batched.predict(X), expected)


def test_ties_go_to_the_first_class():
    matrix = read_costs({1: 3}, np.arange(2))
    assert decide(np.array([[0.75, 0.25], [0.74, 0.26]]), matrix).tolist() == [0, 1]
    assert decide(np.full((1, 7), 1 / 7), read_costs({}, np.arange(7))) == [0]


@pytest.mark.parametrize(
    ("costs", "words"),
    [
        ({"B": 3}, "key 'B'"),
        ({"b": -1}, "positive numbers"),
        ("balanced", "'costs' parameter"),
        ([1, 5], "2 by 2"),
        (MATRIX, "2 by 2"),
        ([[0, np.inf], [1, 0]], "finite"),
        ([[5, 0], [0, 1]], "negative cost"),
        ([[1, 1], [2, 2]], "dearer"),
        (pd.DataFrame([[0, 1], [4, 0]], ["b", "a"], ["b", "a"]), "array or lists"),
    ],
)
def test_bad_costs_are_refused_before_and_after_a_fit(costs, words):
    X, y = table(2)
    for name in "TAN", "WeightedGNB":
        with pytest.raises(ValueError, match=words):
            CLASSIFIERS[name](costs=costs).fit(X, y)
    with pytest.raises(ValueError, match=words):
        NaiveBayes().fit(X, y).set_params(costs=costs).predict(X)
