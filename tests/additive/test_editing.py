"""``WeightedGNB.edit``, and all that must follow an edit."""

import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot as plt
from numpy.testing import assert_allclose, assert_array_equal

from sknbdiag import WeightedGNB, export, plot
from tests.export.databases import scored
from tests.export.tables import new_rows, table
from tests.text.corpora import reviews


def loans(seed=0, n_rows=4000, n_classes=2):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "late": rng.integers(4, size=n_rows),
            "month": rng.choice(["May", "June", "July"], n_rows),
            "debt": rng.normal(size=n_rows),
        }
    )
    X["sex"] = np.where(X["debt"] + rng.normal(size=n_rows) > 0, "f", "m")
    score = X["late"] * (0.3 + (X["month"] == "May")) + X["debt"] + (X["sex"] == "m")
    return X, np.digitize(score + rng.logistic(size=n_rows), [2.5, 4][: n_classes - 1])


@pytest.fixture(scope="module")
def model():
    return WeightedGNB(max_order=2).fit(*loans())


def names(model):
    return model.terms_["features"].tolist()


def removing(model, column):
    return {name: None for name in names(model) if column in name.split(", ")}


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("term", [("month",), ("month", "late"), ("late", "month")])
def test_each_row_moves_by_the_change_in_its_cell(term, n_classes):
    X, y = loans(n_classes=n_classes)
    model = WeightedGNB(max_order=2, categorical_features=["late"]).fit(X, y)
    before, cells = (
        model.predict_joint_log_proba(X),
        pd.DataFrame(model.term_table(*term)),
    )
    cells["change"] = np.random.default_rng(0).normal(size=len(cells))
    new = cells["value"] + cells["change"]
    for values, change in (new, "change"), (None, "value"):
        edited = model.edit({term: values})
        expected = X.astype(str).merge(cells, "left", list(term))[change].to_numpy()
        expected = expected.reshape(len(X), -1) * (-1 if values is None else 1)
        moved = edited.predict_joint_log_proba(X) - before
        assert_allclose(
            np.diff(moved) if n_classes == 2 else moved, expected, atol=1e-12
        )
    shown = model.edit({term: new}).term_table(*term)
    assert_allclose(shown["value"], new)
    assert np.isnan([shown["low"], shown["high"]]).all()
    assert_array_equal(model.predict_joint_log_proba(X), before)


def test_summaries_and_the_page_follow(model):
    X, y = loans(1)
    doubled = model.edit({"debt": 2 * model.term_table("debt")["value"]})
    edited = doubled.edit({("late", "month"): None})
    old, new = (
        dict(zip(names(m), m.terms_["importance"], strict=True))
        for m in (model, edited)
    )
    assert new["debt"] == pytest.approx(2 * old["debt"])
    assert old.keys() - new.keys() == {"late, month"}
    assert edited.edits_["features"].tolist() == ["debt", "late, month"]
    assert edited.edits_["action"].tolist() == ["replaced", "removed"]
    assert not len(model.edits_["action"])
    assert np.isfinite(edited.term_table("late")["low"]).all()

    moved = X.assign(debt=X["debt"] + 1)
    means = [edited.decision_function(rows).mean() for rows in (loans()[0], moved)]
    assert edited.drift(moved)["shift"].sum() == pytest.approx(np.diff(means)[0])
    page = edited.edit({"month": [1, 2, 3]}).to_html(X=X, y=y)
    assert "nan" not in page.partition("</head>")[2]
    assert all(word in page for word in ("Edits", "removed", "no intervals"))
    plt.close(plot.term(edited, "debt").figure)
    assert not len(edited.fit(X, y).edits_["action"])


def test_a_removed_column_sways_no_row_even_as_a_surrogate(model):
    blank = loans(1, 300)[0].assign(debt=np.nan)
    sexes = [blank.assign(sex=sex) for sex in "fm"]
    assert (
        "sex" in " ".join(model.explain(sexes[0])["term"]).partition("in the place")[0]
    )
    edited = model.edit(removing(model, "sex"))
    assert_array_equal(*map(edited.predict_proba, sexes))
    assert edited.columns_["read_as"][-1] == "unused"
    assert "sex" not in export.to_sql(edited, "t", dialect="sqlite")
    zeros = {
        name: 0 * model.term_table(name)["value"] for name in removing(model, "sex")
    }
    assert_allclose(model.edit(zeros).predict_proba(blank), edited.predict_proba(blank))


@pytest.mark.parametrize("seed", range(6))
def test_random_edits_survive_json_pickles_and_sql(seed, tmp_path):
    rng, (X, y), new = np.random.default_rng(seed), table(500, 2 + seed % 2), new_rows()
    model = WeightedGNB().fit(X, y)
    edits = {}
    for name in rng.choice(names(model), 4, replace=False):
        size = len(model.term_table(name)["value"])
        edits[name] = None if rng.random() < 0.5 else rng.normal(size=size)
    edited = model.edit(edits | removing(model, X.columns[1 + seed % 5]), X=X, y=y)
    expected = edited.predict_proba(new)
    assert_allclose(scored("sqlite", edited, new), expected, atol=1e-12)
    export.save(edited, tmp_path / "m.json")
    for opened in export.load(tmp_path / "m.json"), pickle.loads(pickle.dumps(edited)):
        assert_array_equal(opened.predict_proba(new), expected)
        assert opened.to_html(X=new) == edited.to_html(X=new)
    sums = pd.DataFrame(edited.explain(new)).groupby(["row", "class"])["value"].sum()
    assert_allclose(sums, edited.predict_joint_log_proba(new).ravel(), atol=1e-10)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_refitted_intercept_matches_the_shares_and_keeps_a_prior(n_classes):
    X, y = loans(n_classes=n_classes)
    plain, even = (
        (own := WeightedGNB(class_prior=prior).fit(X, y)).edit(
            {
                "late": own.term_table("late")["value"] * 0.3
                + np.arange(4 + 8 * (n_classes > 2))
            },
            X=X,
            y=y,
        )
        for prior in (None, "uniform")
    )
    shares = np.bincount(y) / len(y)
    assert_allclose(plain.predict_proba(X).mean(axis=0), shares, atol=1e-6)
    odds = plain.predict_proba(X) / shares
    assert_allclose(even.predict_proba(X), odds / odds.sum(1, keepdims=True), atol=2e-3)
    assert plain.edits_["action"].tolist() == ["replaced", "refitted"]


def test_a_blank_that_counted_as_unknown_can_be_given_a_value():
    X, y = loans()
    X.loc[:1, "debt"] = np.nan
    model = WeightedGNB(max_order=1).fit(X, y)
    values = model.term_table("debt")["value"]
    assert values[-1] == 0
    edited = model.edit({"debt": [*values[:-1], 1.5]})
    expected = model.contributions(X[:2].assign(debt=0))
    expected[:, 2] = 1.5
    assert_allclose(edited.contributions(X[:2]), expected)


def test_a_word_can_be_silenced_and_a_text_removed(tmp_path):
    texts, y = reviews()
    X = pd.DataFrame({"text": texts, "n": (np.asarray(y) == y[0]) + np.arange(400) % 3})
    model = WeightedGNB().fit(X, y)
    tokens = pd.DataFrame(model.term_table("text"))
    edited = model.edit({"text": tokens["value"].mask(tokens.index == 0, 0)})
    after = pd.DataFrame(edited.term_table("text")).merge(tokens, on=["text", "kind"])
    assert after.query("value_x != value_y")["text"].tolist() == [tokens["text"][0]]
    export.save(edited, tmp_path / "m.json")
    assert_array_equal(
        export.load(tmp_path / "m.json").predict_proba(X), edited.predict_proba(X)
    )

    without = model.edit({"text": None})
    parts = model.contributions(X)
    expected = parts[:, 1:].sum(axis=1) + parts[:, 0].mean()
    assert_allclose(without.decision_function(X), expected, atol=1e-4)
    assert_allclose(scored("sqlite", without, X[["n"]]), without.predict_proba(X))


@pytest.mark.parametrize("sign", [1, -1])
def test_an_edit_is_refused_exactly_where_some_row_would_break_the_constraint(sign):
    rng = np.random.default_rng(0)
    X = rng.integers(3, size=(6000, 4))
    score = X[:, 0] * (0.2 + (X[:, 1] == X[:, 2]) + (X[:, 3] == 1)) - 1
    y = sign * score + rng.logistic(size=len(X)) > 0
    model = WeightedGNB(monotonic_cst={0: sign}, categorical_features=[1, 2, 3]).fit(
        X, y
    )
    assert {"x0, x1, x2", "x0, x3"} <= {*names(model)}
    # A copy with no constraint takes any edit, and is then tried on every row.
    state = model.__getstate__()
    state["fitted"]["settings"] |= {"monotonic_cst": None}
    (free := WeightedGNB()).__setstate__(state)
    grid = np.array([*itertools.product(range(3), *[[0, 1, 2, 9]] * 3)])
    outcomes = set()
    for name in ["x0", "x0, x3", "x0, x1, x2"] * 12:
        values = model.term_table(name)["value"]
        edit = {
            name: values + rng.normal(size=len(values)) * 10 ** rng.uniform(-2.5, 0)
        }
        rises = np.diff(free.edit(edit).decision_function(grid).reshape(3, -1), axis=0)
        outcomes.add(holds := bool((sign * rises > -1e-9).all()))
        if holds:
            model.edit(edit)
        else:
            with pytest.raises(
                ValueError, match=r"breaks monotonic_cst.*'x0' goes from"
            ):
                model.edit(edit)
    assert outcomes == {True, False}
    assert "x0" not in names(model.edit(removing(model, "x0")))


@pytest.mark.parametrize(
    ("terms", "rows", "message"),
    [
        ({"lat": None}, {}, "nearest is 'late'"),
        ({("late", "month", "sex"): None}, {}, "holds no interaction"),
        ({"month": [1, 2]}, {}, "needs 3 values"),
        ({"month": 0}, {}, "needs 3 values"),
        ({"month": [1, 2, np.nan]}, {}, "must be finite"),
        ({"month": "high"}, {}, "must be numbers"),
        ({"late, month": None, ("month", "late"): None}, {}, "twice"),
        (["month"], {}, "must be a dict"),
        ({}, {"X": loans()[0]}, "both X and y"),
        ({}, {"X": loans()[0], "y": np.zeros(4000, int)}, "no row of class 1"),
    ],
)
def test_a_bad_edit_is_refused(model, terms, rows, message):
    with pytest.raises((ValueError, TypeError), match=message):
        model.edit(terms, **rows)


def test_a_series_is_taken_only_in_the_order_of_the_table(model):
    cells = pd.DataFrame(model.term_table("month")).assign(value=[3.0, 1, 2])
    for values in cells["value"], cells.set_index("month")["value"]:
        assert model.edit({"month": values}).term_table("month")["value"][0] == 3
        with pytest.raises(ValueError, match="not in the order"):
            model.edit({"month": values.sort_values()})
    with pytest.raises(ValueError, match="does not use 'sex'"):
        model.edit(removing(model, "sex")).edit({"sex": [0, 1]})


@pytest.mark.parametrize("factor", [0.01, 0.5, -1, 1])
def test_what_stands_in_for_a_blank_follows_the_edit(factor):
    X, y = loans()
    model = WeightedGNB(max_order=1).fit(X, y)
    edited = model.edit({"debt": factor * model.term_table("debt")["value"]})
    # The blank's score should be the mean over the debts of like rows.
    gaps = edited.decision_function(X.assign(debt=np.nan)) - edited.decision_function(X)
    assert pd.Series(gaps).groupby(X["sex"]).mean().abs().max() < 0.25 * abs(factor)


def test_the_refit_takes_the_weights_of_the_fit():
    X, y = loans()
    weights = np.where(y, 1, 5)
    model = WeightedGNB().fit(X, y, weights)
    edited = model.edit({"month": [0, 0, 1]}, X=X, y=y, sample_weight=weights)
    mean = np.average(edited.predict_proba(X)[:, 1], weights=weights)
    assert mean == pytest.approx(np.average(y, weights=weights))


@pytest.mark.parametrize("rows", [slice(1500), slice(700), slice(1500, 3000)])
def test_a_text_that_knows_its_training_rows_does_not_mislead_the_refit(rows):
    rng = np.random.default_rng(0)
    y = rng.random(6000) < 0.15
    words = rng.integers(3000, size=(6000, 20))
    words[:, :2] = rng.integers(6, size=(6000, 2)) + 3 * y[:, None]
    X = [" ".join(f"w{k}" for k in row) for row in words]
    model = WeightedGNB().fit(X[:1500], y[:1500])
    values = model.term_table(0)["value"]
    silenced = model.edit({0: np.where(np.arange(len(values)) == 99, 0, values)})
    for start in model, silenced:
        edited = start.edit({}, X=X[rows], y=y[rows])
        assert edited.predict_proba(X[3000:])[:, 1].mean() == pytest.approx(
            0.15, abs=0.02
        )
