"""Contributions, importances, term tables and unseen categories, across the family."""

import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.feature_selection import SelectFromModel
from sklearn.metrics import mutual_info_score

from benchmarks.terms._simulations import counted_coverage
from sknbdiag import AODE, TAN, WAODE, NaiveBayes, WeightedGNB
from tests.classifiers.tables import comma_table
from tests.family import CLASSIFIERS, PUBLIC, dependent_table

SPLITTING = [cls for cls in CLASSIFIERS if hasattr(cls, "contributions")]
TABLED = [NaiveBayes, TAN, WeightedGNB]


def test_only_the_averaged_models_have_no_contributions():
    assert set(PUBLIC) & set(CLASSIFIERS) - set(SPLITTING) == {AODE, WAODE}


@pytest.mark.parametrize("cls", SPLITTING)
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array])
def test_contributions_are_explains_terms_split_equally(cls, n_classes, kind):
    X, y = dependent_table(1, 800, n_classes=n_classes, missing=0.1)
    model = cls(categorical_features=[0, 1], missing="ignore").fit(kind(X), y)
    X = X[:20].copy()
    X[0, 0] = 99
    expected = np.zeros((20, n_classes, 6))
    for row, c, _, features, _, value in zip(*model.explain(X).values(), strict=True):
        owners = [int(name[1:]) for name in features.split(", ") if name] or [5]
        expected[row, c, owners] += value / len(owners)
    found, total = model.contributions(kind(X)), model.predict_joint_log_proba(X)
    if n_classes == 2:
        expected, total = expected[:, 1] - expected[:, 0], model.decision_function(X)
    assert_allclose(found, expected, atol=1e-12)
    assert_allclose(found.sum(axis=-1), total, atol=1e-12)


def test_a_mixture_has_no_contributions():
    assert not hasattr(AODE(), "contributions")


@pytest.mark.parametrize("cls", CLASSIFIERS)
def test_select_from_model_keeps_the_features_that_matter(cls):
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(2000, 7))
    joins = cls is WeightedGNB or cls._pair_cost
    signal = X[:, 1] ^ X[:, 4] if joins else X[:, 1] & X[:, 4]
    selector = SelectFromModel(cls()).fit(X, signal ^ (rng.random(2000) < 0.1))
    assert selector.get_support(indices=True).tolist() == [1, 4]
    assert selector.estimator_.feature_importances_.sum() == pytest.approx(1)
    assert selector.estimator_.feature_importances_.min() >= 0
    assert not hasattr(cls(), "feature_importances_")
    assert cls().fit([[0, 0]] * 2, [0, 1]).feature_importances_.tolist() == [0.5, 0.5]


@pytest.mark.parametrize("cls", TABLED)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_term_tables_hold_explains_values_and_the_rows_counts(cls, n_classes):
    X, y = dependent_table(1, 1500, n_classes=n_classes)
    X = pd.DataFrame(X.astype(int).astype(str)).add_prefix("x")
    model = cls().fit(X, y)
    lines = pd.DataFrame(model.explain(X[:1])).query("kind != 'prior'")
    assert ("interaction" in set(lines["kind"])) == (cls is not NaiveBayes)
    for names, values in lines.groupby("features")["value"]:
        names = names.split(", ")[::-1]
        table = pd.DataFrame(model.term_table(*names))
        cell = table[(table[names] == X.loc[0, names]).all(axis=1)]
        assert_allclose(
            cell["value"], np.diff(values) if n_classes == 2 else values, atol=1e-12
        )
        assert_allclose(cell["count"], (X[names] == X.loc[0, names]).all(axis=1).sum())
        assert (
            (table["low"] <= table["value"]) & (table["value"] <= table["high"])
        ).all()


def test_the_counted_models_intervals_cover():
    coverage = pd.DataFrame(
        [counted_coverage(seed, 1000) for seed in range(100)]
    ).mean()
    assert coverage.between(0.91, 0.99).all()


@pytest.mark.parametrize("cls", TABLED)
def test_levels_are_in_the_declared_order_with_missing_last(cls):
    sizes = pd.Categorical(
        ["S", "M", "L", None] * 50, ["S", "M", "L", "XL"], ordered=True
    )
    X = pd.DataFrame({"size": sizes, "value": ["10-14", "5-9"] * 100})
    model = cls().fit(X, [0, 0, 1, 1] * 50)
    assert model.term_table("size")["size"].tolist() == ["S", "M", "L", "(missing)"]
    assert model.term_table(1)["value_"].tolist() == ["5-9", "10-14"]


def test_a_term_that_is_not_there_is_refused_by_name():
    model = NaiveBayes().fit({"age": [1, 2], "home": ["a", "b"]}, [0, 1])
    for features, message in [
        (["agee"], "nearest is 'age'"),
        (["age", "home"], "no interaction"),
        (["age, home"], "no interaction"),
        (["age", 0], "different features"),
        ([], "one to three"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.term_table(*features)


@pytest.mark.parametrize("cls", CLASSIFIERS)
def test_commas_in_names_change_no_number(cls):
    X, y = comma_table()
    model, plain = cls().fit(X, y), cls().fit(X.to_numpy(), y)
    assert_allclose(model.feature_importances_, plain.feature_importances_)
    assert_allclose(model.explain(X[:5])["value"], plain.explain(X[:5].values)["value"])


@pytest.mark.parametrize("cls", [TAN, WeightedGNB])
def test_joined_names_are_read_by_the_terms_that_the_model_holds(cls):
    X, y = comma_table()
    model = cls().fit(X, y)
    assert list(model.term_table("a, b"))[:2] == ["a, b", "value"]
    assert list(model.term_table("c, a, b"))[:3] == ["c", "a, b", "value"]
    assert list(model.term_table("a", "b, c"))[:3] == ["a", "b, c", "value"]
    with pytest.raises(ValueError, match=r"\('a', 'b, c'\) or \('a, b', 'c'\)"):
        model.term_table("a, b, c")


def test_tan_shows_its_tree():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=3000)
    chain = y ^ np.logical_xor.accumulate(rng.random((3, 3000)) < 0.15)
    tree = TAN().fit(dict(zip("cab", chain, strict=True)), y).tree_
    assert (tree["parent"].tolist(), tree["child"].tolist()) == (["c", "a"], ["a", "b"])
    within = [np.mean(y == c) * mutual_info_score(*chain[:2, y == c]) for c in (0, 1)]
    assert tree["cmi"][0] == pytest.approx(sum(within))


@pytest.mark.parametrize("cls", CLASSIFIERS)
def test_handle_unknown(cls):
    X = pd.DataFrame({"plan": ["One year", "Monthly"] * 20, "age": np.arange(40.0)})
    typo = pd.DataFrame({"plan": ["One Year", None], "age": [99.0, np.nan]})
    model = cls().fit(X, [0, 1] * 20)
    expected = model.predict_proba(typo)
    with pytest.warns(UserWarning, match="'plan' has 'One Year' .fit saw 'One year'"):
        assert_allclose(
            model.set_params(handle_unknown="warn").predict_proba(typo), expected
        )
    model.set_params(handle_unknown="error")
    for method in "predict", "decision_function", "explain", "contributions":
        if hasattr(model, method):
            with pytest.raises(ValueError, match="'plan' has 'One Year'"):
                getattr(model, method)(typo)
    # Neither a gap nor a new number is an unknown category.
    assert_allclose(model.predict_proba(typo[1:]), expected[1:])
    with pytest.raises(ValueError, match="'handle_unknown'"):
        cls(handle_unknown="raise").fit(X, [0, 1] * 20)


def test_a_later_batch_may_bring_new_categories_and_sparse_codes_are_checked():
    model = NaiveBayes(handle_unknown="error", categorical_features="all")
    model.partial_fit([[1], [2]], [0, 1], [0, 1])
    with warnings.catch_warnings(action="error"):
        model.partial_fit([[3]], [1])
    with pytest.raises(ValueError, match="'x0' has 0"):
        model.predict(sparse.csr_array([[3], [0]]))
