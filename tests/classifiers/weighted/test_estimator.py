"""WeightedGNB as a user meets it."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, special
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import average_precision_score, log_loss
from sklearn.model_selection import train_test_split
from threadpoolctl import threadpool_limits

from sknbdiag import NaiveBayes, WeightedGNB
from tests.family import dependent_table


def parity(order, n_features=8, n_rows=2000, noise=0.05):
    rng = np.random.default_rng(order)
    X = rng.integers(2, size=(n_rows, n_features))
    return X, (X[:, 1 : order + 1].sum(axis=1) + (rng.random(n_rows) < noise)) % 2


def mixed_frame(n_rows=900):
    rng = np.random.default_rng(0)
    age, hours = rng.integers(18, 80, n_rows), rng.normal(40, 9, n_rows)
    plan = rng.choice(["basic", "plus", "pro"], n_rows)
    logit = 3 * ((age > 45) ^ (hours > 40) ^ (plan == "pro")) + (age - 80) / 20
    y = np.where(rng.random(n_rows) < special.expit(logit), "stay", "leave")
    hours[rng.random(n_rows) < 0.1] = np.nan
    return pd.DataFrame({"age": age, "hours": hours, "plan": plan, "same": 1}), y


def words(n_rows, n_words):
    """Return presence flags, each a little commoner in one class."""
    rng = np.random.default_rng(0)
    y, columns = rng.integers(2, size=n_rows), rng.integers(n_words, size=(n_rows, 30))
    columns = np.where(
        rng.random(columns.shape) < 0.4, columns & ~1 | y[:, None], columns
    )
    places = np.arange(n_rows).repeat(30), columns.ravel()
    X = sparse.csr_array((np.ones(columns.size), places), (n_rows, n_words))
    return X.minimum(1), y


@pytest.mark.parametrize("max_order", [1, 2, 3])
@pytest.mark.parametrize("order", [1, 2, 3])
def test_parity_is_learned_up_to_max_order(order, max_order):
    X, y = parity(order)
    model = WeightedGNB(max_order=max_order).fit(X[:1000], y[:1000])
    assert model.terms_["order"].max(initial=0) <= max_order
    if order > max_order:
        assert model.score(X[1000:], y[1000:]) < 0.56
        return
    assert model.score(X[1000:], y[1000:]) > 0.93
    assert model.terms_["features"][0] == ", ".join(["x1", "x2", "x3"][:order])
    assert model.terms_["importance"][0] == pytest.approx(special.logit(0.95), 0.2)


def test_a_pair_is_found_among_many_features():
    X, y = parity(2, n_features=200)
    X = X[:, ::-1]
    assert WeightedGNB().fit(X[:1000], y[:1000]).score(X[1000:], y[1000:]) > 0.93


def test_duplicates_of_a_feature_are_not_counted_twice():
    rng = np.random.default_rng(0)
    x = rng.integers(2, size=4000)
    y = np.where(rng.random(4000) < 0.8, x, 1 - x)
    model = WeightedGNB(max_order=1).fit(np.tile(x[:, None], 5), y)
    assert model.predict_proba([[1] * 5])[0, 1] == pytest.approx(y[x == 1].mean(), 0.01)
    assert model.terms_["weight"].sum() == pytest.approx(1, 0.02)


@pytest.mark.parametrize("load", [load_breast_cancer, load_digits])
def test_real_data_beside_a_forest_and_naive_bayes(load):
    X, X_test, y, y_test = train_test_split(*load(return_X_y=True), random_state=0)
    ours, forest, naive = (
        model.fit(X, y)
        for model in (
            WeightedGNB(),
            RandomForestClassifier(random_state=0),
            NaiveBayes(),
        )
    )
    assert ours.score(X_test, y_test) > forest.score(X_test, y_test) - 0.02
    losses = [log_loss(y_test, m.predict_proba(X_test)) for m in (ours, forest, naive)]
    assert np.argmin(losses) == 0


NOISE = {
    "numbers": lambda rng, n: rng.normal(size=(n, 25)),
    "categories": lambda rng, n: rng.integers(5, size=(n, 20)).astype(str),
    "identifiers": lambda rng, n: rng.integers(
        [9 * n, n // 8, 50, 3], size=(n, 4)
    ).astype(str),
}


@pytest.mark.filterwarnings("ignore:Column .x")
@pytest.mark.parametrize("columns", NOISE)
@pytest.mark.parametrize(
    "sizes", [[200, 200], [395, 5], [200, 196, 2, 1, 1], [20] * 20]
)
def test_shuffled_labels_do_no_worse_than_the_prior(columns, sizes):
    ratios, shares = [], np.divide(sizes, 400)
    for seed in range(3):
        rng = np.random.default_rng(seed)
        X, y = (
            NOISE[columns](rng, 1400),
            rng.permutation(np.arange(len(sizes)).repeat(sizes)),
        )
        log_proba = WeightedGNB().fit(X[:400], y).predict_log_proba(X[400:])
        ratios.append(log_proba.mean(axis=0) @ shares / (np.log(shares) @ shares))
    assert np.mean(ratios) < 1.03


@pytest.mark.parametrize("seed", range(3))
def test_choosing_among_many_features_does_not_leak_shuffled_labels(seed):
    rng = np.random.default_rng(seed)
    X, y = rng.integers(2, size=(1500, 1000)), rng.integers(2, size=1500)
    proba = WeightedGNB().fit(X[:500], y[:500]).predict_proba(X[500:])
    assert log_loss(y[500:], proba) < 1.03 * np.log(2)


@pytest.mark.parametrize("subsample", [None, 1000])
def test_a_label_set_by_a_thin_tail_is_learned(subsample):
    X = np.random.default_rng(0).lognormal(size=(30_000, 4))
    y = X[:, 2] > np.quantile(X[:, 2], 0.995)
    model = WeightedGNB(subsample=subsample).fit(X[:15_000], y[:15_000])
    assert (
        average_precision_score(y[15_000:], model.decision_function(X[15_000:])) > 0.9
    )
    assert (model.predict(X[15_000:]) != y[15_000:]).mean() < 0.001


def test_a_level_seen_once_in_the_majority_does_not_favour_a_rare_class():
    rng = np.random.default_rng(0)
    shop = rng.choice(["safe", "risky"], 5000, p=[0.9, 0.1]).astype(object)
    y = (shop == "risky") & (rng.random(5000) < 0.1)
    shop[np.flatnonzero(~y)[:200]] = [f"once {i}" for i in range(200)]
    model = WeightedGNB().fit(shop[:, None], y)
    once, unseen, risky = model.predict_proba([["once 7"], ["new"], ["risky"]])[:, 1]
    assert once <= unseen < risky / 3


def test_explain_has_one_row_for_each_listed_term():
    X, y = mixed_frame()
    model = WeightedGNB().fit(X, y)
    rows = X.dropna().iloc[:5]
    explained = pd.DataFrame(model.explain(rows))
    sums = explained.groupby(["row", "class"])["value"].sum().unstack()
    assert_allclose(sums, model.predict_joint_log_proba(rows), rtol=0, atol=1e-9)
    first = explained[(explained["row"] == 0) & (explained["class"] == "stay")].iloc[1:]
    assert sorted(first["features"]) == sorted(model.terms_["features"])
    assert "same" not in model.terms_["features"]
    terms = dict(zip(first["features"], first["term"], strict=True))
    age, hours, plan = terms["age, hours, plan"].split(" and ")
    assert (age, plan) == (f"age = {rows.age.iloc[0]}", f"plan = {rows.plan.iloc[0]}")
    assert hours.startswith("hours in (")


def test_importance_is_the_mean_move_of_the_log_odds():
    X, y = mixed_frame()
    model = WeightedGNB().fit(X, y)
    explained = pd.DataFrame(model.explain(X)).query("kind != 'prior'")
    moves = explained.groupby(["features", "row"])["value"].agg(np.ptp)
    expected = moves.groupby("features").mean().sort_values(ascending=False)
    assert model.terms_["features"].tolist() == expected.index.tolist()
    assert_allclose(model.terms_["importance"], expected, atol=1e-6)


def test_weights_order_names_and_threads_change_nothing():
    X, y = dependent_table(0, n_rows=6000, n_features=9, n_levels=4, missing=0.05)
    y = (y + (np.nansum(X[:, :3], axis=1) % 2 == 1)) % 3  # so that a triple is found
    rng = np.random.default_rng(1)
    weights = rng.integers(3, size=len(y))
    rows = rng.permutation(np.arange(len(y)).repeat(weights))
    model = WeightedGNB(categorical_features="all")
    expected = model.fit(X, y, weights).predict_proba(X)
    assert model.terms_["order"].max() == 3
    with threadpool_limits(2):
        model.set_params(n_jobs=2).fit(np.cos(X[rows] * 2), y[rows])
    assert_allclose(model.predict_proba(np.cos(X * 2)), expected, rtol=1e-9)


def test_pickle_keeps_terms_and_scores():
    X, y = mixed_frame()
    model = WeightedGNB().fit(X, y)
    pickled = pickle.dumps(model)
    assert b"_weighted" not in pickled
    loaded = pickle.loads(pickled)
    assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    assert pd.DataFrame(loaded.terms_).equals(pd.DataFrame(model.terms_))


def test_a_sample_is_seeded_and_keeps_the_base_rate():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(20_000, 3))
    truth = special.expit(X[:, 0] + X[:, 1] - 4)
    y = rng.random(len(X)) < truth
    first, again, other = (
        WeightedGNB(subsample=3000, random_state=seed).fit(X, y).predict_proba(X)[:, 1]
        for seed in (0, 0, 1)
    )
    assert_array_equal(first, again)
    assert not np.array_equal(first, other)
    assert first.mean() == pytest.approx(y.mean(), 0.1)
    assert log_loss(y, first) < 1.03 * log_loss(y, truth)


def test_class_prior_shifts_the_log_odds():
    X, y = mixed_frame()
    plain, shifted = (
        WeightedGNB(class_prior=prior).fit(X, y).decision_function(X)
        for prior in (None, [0.1, 0.9])
    )
    odds = ((y == "stay").sum() + 1) / ((y == "leave").sum() + 1)
    assert_allclose(shifted - plain, np.log(9 / odds))


def test_many_weak_features_share_a_weight_and_stay_sparse():
    X, y = words(4000, 2000)
    model = WeightedGNB(max_order=2).fit(X[:3000], y[:3000])
    naive = NaiveBayes().fit(X[:3000], y[:3000])
    assert model.score(X[3000:], y[3000:]) > naive.score(X[3000:], y[3000:]) - 0.02
    dense = WeightedGNB(max_order=2).fit(X[:3000].toarray(), y[:3000])
    assert_allclose(dense.predict_proba(X[3000:]), model.predict_proba(X[3000:]), 1e-7)


def peak_bytes(model, X, y):
    WeightedGNB().fit(*parity(3))
    tracemalloc.start()
    model.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def test_memory_follows_the_budget_and_not_the_rows():
    X, y = dependent_table(0, n_rows=60_000, n_features=20, n_classes=4)
    model = WeightedGNB(max_memory=2**24)
    assert peak_bytes(model, X, y) < 2**24
    assert model.score(X, y) > NaiveBayes().fit(X, y).score(X, y)


@pytest.mark.parametrize("max_order", [0, 4, 2.0, True, "3"])
def test_bad_max_order(max_order):
    with pytest.raises(ValueError, match=r"'max_order'.* must be 1, 2 or 3"):
        WeightedGNB(max_order=max_order).fit([[0], [1]], [0, 1])


def test_more_classes_than_intercepts():
    rng = np.random.default_rng(0)
    y = rng.integers(80, size=1600)
    X = np.c_[y // 9, y % 9]
    assert WeightedGNB().fit(X[:1200], y[:1200]).score(X[1200:], y[1200:]) > 0.95


def test_too_many_classes_are_refused_by_name():
    X = np.random.default_rng(0).random((4000, 3))
    with pytest.raises(ValueError, match="2000 classes of y, which is past max_memory"):
        WeightedGNB().fit(X, np.arange(4000) // 2)


@pytest.mark.parametrize("alpha", [1e-50, 1e50])
@pytest.mark.parametrize("weight", [1e-200, 1e-20, 1e12])
def test_extreme_weights_and_smoothing_stay_finite(weight, alpha):
    X, y = dependent_table(0, n_features=40)
    model = WeightedGNB(alpha=alpha).fit(X, y, np.full(len(y), weight))
    assert_allclose(model.predict_proba(X).sum(axis=1), 1)


def test_weights_past_single_precision_are_refused():
    with pytest.raises(ValueError, match=r"sample_weight sums to 2e\+20"):
        WeightedGNB().fit([[0], [1]], [0, 1], [1e20, 1e20])
