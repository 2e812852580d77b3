"""``max_features``, given edges, and constraints on ordered categoricals."""

import itertools
import pickle

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.metrics import log_loss

import sknbdiag.dask
from sknbdiag import WeightedGNB, export
from sknbdiag._classifiers._weighted._elimination import backward_elimination
from tests.export.databases import scored
from tests.export.tables import new_rows, table
from tests.text.corpora import reviews


def used(model):
    return set(model.columns_["column"][model.columns_["read_as"] != "unused"])


def numbers(n_rows=4000, names="abcdefgh", seed=0):
    rng = np.random.default_rng(seed)
    return rng, pd.DataFrame(rng.normal(size=(n_rows, len(names))), columns=[*names])


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("noise", [0, 0.1])
def test_near_duplicates_get_one_place(n_classes, noise):
    rng, X = numbers()
    score = 2 * X["a"] + 0.6 * X["b"] + 0.5 * X["c"] + rng.logistic(size=len(X))
    X["d"], X["e"] = (X["a"] + noise * rng.normal(size=len(X)) for _ in "de")
    y = pd.qcut(score, n_classes, labels=False)
    assert used(WeightedGNB(max_features=3).fit(X, y)) - {*"ade"} == {"b", "c"}


def test_copies_that_share_out_their_interactions_get_one_place():
    rng, X = numbers(8000)
    score = 1.5 * X["a"] * (X["b"] + X["c"]) + 0.4 * X["d"]
    y = score + rng.logistic(size=len(X)) > 0
    X["e"], X["f"] = (X["a"] + 0.03 * rng.normal(size=len(X)) for _ in "ef")
    assert used(WeightedGNB(max_features=4).fit(X, y)) - {*"aef"} == {*"bcd"}


def test_correlated_columns_whose_difference_matters_both_stay():
    rng, X = numbers()
    X["b"] = X["a"] + 0.2 * X["b"]
    y = 8 * (X["b"] - X["a"]) + 0.4 * X["c"] + rng.logistic(size=len(X)) > 0
    assert used(WeightedGNB(max_features=2).fit(X, y)) == {"a", "b"}


def test_the_model_is_that_of_the_chosen_columns_alone():
    rng, X = numbers()
    y = X @ 0.7 ** np.arange(8) + X["a"] * X["c"] + rng.logistic(size=len(X)) > 0
    model = WeightedGNB(max_features=3).fit(X[:3000], y[:3000])
    alone = WeightedGNB().fit(X.loc[:2999, [*"abc"]], y[:3000])
    found, expected = model.predict_proba(X[3000:]), alone.predict_proba(X[[*"abc"]])
    assert_allclose(found, expected[3000:], atol=0.02)
    assert_array_equal(model.predict_proba(X[3000:].assign(h="?", g=None)), found)
    assert not model.feature_importances_[3:].any()
    roomy = WeightedGNB(max_features=99).fit(X, y).predict_proba(X)
    assert_allclose(roomy, WeightedGNB().fit(X, y).predict_proba(X))


@pytest.mark.parametrize("most", [2, 3, 4])
def test_a_small_model_ships_without_its_other_columns(most, tmp_path):
    (X, y), new = table(), new_rows()
    X["note"], new["note"] = reviews(len(X))[0], "any words"
    model = WeightedGNB(max_features=most, text_features=["note"]).fit(X, y)
    assert 0 < len(used(model)) <= most
    expected = model.predict_proba(new)
    assert_allclose(scored("sqlite", model, new[list(used(model))]), expected)
    export.save(model, tmp_path / "m.json")
    for opened in export.load(tmp_path / "m.json"), pickle.loads(pickle.dumps(model)):
        assert_array_equal(opened.predict_proba(new), expected)
    assert_allclose(model.contributions(new).sum(1), model.decision_function(new))
    assert not model.drift(X.assign(note="other"))["drifted"].any()


def test_a_text_and_a_date_with_its_parts_are_one_column_each():
    texts, y = reviews(1500, noise=0.3)
    rng, X = numbers(1500, "ab")
    is_first = np.asarray(y) == y[0]
    hours = rng.integers(12, size=1500) + 12 * (is_first ^ (rng.random(1500) < 0.2))
    hours += 24 * rng.integers(300, size=1500)
    X = X.assign(text=texts, at=np.datetime64("2024-01-01T00") + hours)
    model = WeightedGNB(max_features=2).fit(X.assign(a=X["a"] + 0.3 * is_first), y)
    assert used(model) == {"text", "at"}
    assert "at: hour" in model.terms_["features"]


@pytest.mark.parametrize("most", [5, 300])
def test_a_wide_sparse_table_keeps_its_telling_columns(most):
    rng, y = np.random.default_rng(0), np.arange(1200) % 2
    rates = np.full((1200, 400), 0.03)
    rates[:, 100:105] += 0.3 * y[:, None]
    X = sparse.csr_array(rng.poisson(rates))
    model = WeightedGNB(max_features=most, max_order=1).fit(X, y)
    assert {f"x{j}" for j in range(100, 105)} <= used(model)
    assert np.count_nonzero(model.feature_importances_) == len(used(model)) <= most
    assert_allclose(model.predict_proba(X), model.predict_proba(X.toarray()))
    assert log_loss(y, model.predict_proba(X)) < 0.5


def test_elimination_equals_refitting_the_quadratic_at_each_step():
    rng = np.random.default_rng(0)
    root, scales = rng.normal(size=(30, 12)) + rng.normal(size=(30, 1)), rng.random(12)
    groups = {k: np.array([k, 6 + k, 6 + (k + 1) % 6]) for k in range(6)}

    def cost(kept):
        gone = np.concatenate([groups[k] for k in groups if k not in kept])
        left = np.delete(root, gone, axis=1)
        return np.linalg.lstsq(left, root @ scales, rcond=None)[1][0]

    kept = tuple(groups)
    while len(kept) > 2:
        kept = min(itertools.combinations(kept, len(kept) - 1), key=cost)
        found = backward_elimination(root.T @ root, scales, groups, len(kept))
        assert sorted(found) == list(kept)


@pytest.mark.parametrize("sign", [0, 1])
def test_given_edges_stay_even_where_nothing_changes(sign):
    rng, X = numbers(3000, "abc")
    y = 3 * (X["a"] > 0) * X["c"].abs() + rng.logistic(size=len(X)) > 1
    edges = [-9, -1, -0.5, -0.4, 0, 0.1, 2]
    model = WeightedGNB(binning=dict.fromkeys("ab", edges), monotonic_cst={"a": sign})
    for name in "ab":
        counts = np.histogram(X[name], [-np.inf, *edges, np.inf])[0]
        assert_allclose(model.fit(X, y).term_table(name)["count"], counts)


@pytest.mark.parametrize(
    "grades", [["low", "fair", "good", "best", "a+"], [5, 3, 4, 1, 2]]
)
@pytest.mark.parametrize("sign", [1, -1])
def test_an_ordered_categorical_follows_its_declared_order(grades, sign):
    rng, X = numbers(3000, "ab")
    codes = rng.choice([0, 1, 3, 4, -1], len(X))  # No row has the middle grade.
    score = np.array([-1, 0.6, 0, 0.2, 1.5, 2])[codes] * (1 + (X["a"] > 0))
    y = sign * score + rng.logistic(size=len(X)) > 0
    X["grade"] = pd.Categorical.from_codes(codes, grades, ordered=True)
    model = WeightedGNB(monotonic_cst={"grade": sign})
    spread = sknbdiag.dask.fit(model, dd.from_pandas(X.assign(y=y), npartitions=2), "y")
    for fitted in spread, model.fit(X, y):
        scores = [fitted.decision_function(X.assign(grade=grade)) for grade in grades]
        assert (sign * np.diff(scores, axis=0) >= 0).all()
        assert (sign * (scores[-1] - scores[0])).mean() > 2
    assert model.term_table("grade")["grade"][:5].tolist() == list(map(str, grades))
    rows = X[:200].astype({"grade": object})
    assert_allclose(scored("sqlite", model, rows), model.predict_proba(X[:200]))
    with pytest.raises(ValueError, match="no declared order"):
        model.fit(X.assign(grade=X["grade"].cat.as_unordered()), y)


@pytest.mark.parametrize("most", [2, 3])
def test_a_constraint_brings_no_dropped_column_back(most):
    rng, X = numbers(3000)
    y = 2 * X["a"] + X["b"] + 0.3 * X["c"] + rng.logistic(size=len(X)) > 0
    X["d"] = pd.qcut(X["d"], 3)
    X["d"] = X["d"].cat.rename_categories([*"xyz"])
    signs = dict.fromkeys("acde", 1) | {"b": -1}
    model = WeightedGNB(max_features=most, monotonic_cst=signs, binning={"e": [0, 1]})
    assert used(model.fit(X, y)) <= {*"abc"[:most]}
