"""``to_scorecard``, added up by its own words as a clerk would."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from sknbdiag import AODE, TAN, NaiveBayes, WeightedGNB
from sknbdiag.export import to_scorecard
from tests.additive.test_editing import loans


def holds(words, values):
    if words == "(missing)":
        return values.isna()
    if words[0] not in "([":
        return values.astype(str).isin(words.split(", "))
    low, high = map(float, words[1:-1].split(", "))
    return (values > low) & (values <= high)


def totals(card, X):
    total = np.full(len(X), card["points"][0])
    for term, value, points, _ in pd.DataFrame(card)[1:].itertuples(index=False):
        cell = zip(value.split(" and "), term.split(", "), strict=True)
        total += points * np.all(
            [holds(words, X[name]) for words, name in cell], axis=0
        )
    return total


@pytest.mark.parametrize("cls", [NaiveBayes, TAN, WeightedGNB])
@pytest.mark.parametrize("labels", [["good", "bad"], [0, 1]])
def test_a_total_is_the_scaled_log_odds(cls, labels):
    X, y = loans()
    X.loc[:400, "debt"] = np.nan
    X["town"] = [f"t{k}" for k in np.arange(len(X)) % 60]
    y ^= (np.arange(len(X)) % 60 < 12) & (X["month"] == "June")
    model = cls(categorical_features=["late"], n_bins=8).fit(X, np.array(labels)[y])
    if cls is WeightedGNB:
        model = model.edit({"month": [0.3, -1, 0]})
    card = to_scorecard(model, points=500, odds=10, pdo=40)
    risk = model.predict_proba(X)[:, model.classes_.tolist().index(labels[1])]
    expected = 500 + 40 * np.log2((1 - risk) / risk / 10)
    assert card["points"].dtype.kind == "i"
    assert np.abs(totals(card, X) - expected).max() <= len({*card["term"]}) / 2
    assert_allclose(pd.DataFrame(card).groupby("term")["count"].sum(), len(X))


def test_the_points_of_a_model_that_was_worked_by_hand():
    X, y = (
        {"home": ["own"] * 90 + ["rent"] * 10},
        [0] * 88 + [1] * 2 + [0] * 5 + [1] * 5,
    )
    card = to_scorecard(NaiveBayes(alpha=1).fit(X, y))
    odds = np.array([94 / 8 / 50, (89 / 95) / (3 / 9), (6 / 95) / (6 / 9)])
    assert (
        card["points"].tolist() == (20 * np.log2(odds) + [600, 0, 0]).round().tolist()
    )


def test_blanks_that_count_as_unknown_are_warned_of_until_they_get_a_value():
    X, y = loans()
    X.loc[:1, "debt"] = np.nan
    model = WeightedGNB(categorical_features=["late"], max_order=1).fit(X, y)
    with pytest.warns(UserWarning, match="'debt'.*with edit"):
        to_scorecard(model)
    edited = model.edit({"debt": [*model.term_table("debt")["value"][:-1], 1]})
    expected = 600 - 20 * (edited.decision_function(X) / np.log(2) + np.log2(50))
    assert_allclose(totals(to_scorecard(edited), X), expected, atol=2.5)


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (NaiveBayes().fit(*loans(0, 99, 3)), {}, "needs two classes"),
        (NaiveBayes().fit(["so good", "so bad"] * 5, [0, 1] * 5), {}, "free text"),
        (AODE().fit(*loans(0, 99)), {}, "Got AODE"),
        (NaiveBayes().fit(*loans(0, 99)), {"pdo": 0}, "'pdo'"),
        (NaiveBayes().fit(*loans(0, 99)), {"points": np.nan}, "'points'"),
    ],
)
def test_what_has_no_scorecard_is_refused(model, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        to_scorecard(model, **options)
