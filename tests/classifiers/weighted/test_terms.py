"""The terms that a reviewer reads: pure, few, merged, and constrained."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import special
from sklearn.isotonic import isotonic_regression
from sklearn.metrics import log_loss

import sknbdiag.dask
from benchmarks.terms._simulations import weighted_coverage
from sknbdiag import WeightedGNB
from sknbdiag._classifiers._weighted._merging import merge_costs
from sknbdiag._classifiers._weighted._monotone import pool_violators
from sknbdiag._classifiers._weighted._pruning import forward_selection
from sknbdiag._classifiers._weighted._tuning import TUNING
from tests.classifiers.weighted.test_estimator import mixed_frame, parity
from tests.classifiers.weighted.test_orders import by_order
from tests.family import dependent_table


def interactions(model):
    return model.terms_["features"][model.terms_["order"] > 1].tolist()


def held_out_loss(X, y, **parameters):
    test = np.arange(len(y)) % 3 == 0
    model = WeightedGNB(**parameters).fit(X[~test], y[~test])
    return log_loss(y[test], model.predict_proba(X[test]))


@pytest.mark.parametrize("max_interactions", ["auto", None])
def test_terms_average_zero_and_pairs_are_pure(max_interactions):
    model = WeightedGNB(max_interactions=max_interactions).fit(*mixed_frame(4000))
    assert "age, hours, plan" in interactions(model)
    for names in (features.split(", ") for features in model.terms_["features"]):
        table = pd.DataFrame(model.term_table(*names))
        table["moment"] = table["value"] * table["count"] / 4000
        assert table["count"].sum() == pytest.approx(4000)
        assert table["moment"].sum() == pytest.approx(0, abs=1e-12)
        for name in names if len(names) > 1 else ():
            by_level = table.groupby(name)["moment"].sum()
            assert_allclose(by_level, 0, atol=1e-6 if len(names) == 2 else 2e-3)


def test_purifying_changes_no_prediction():
    """The scores are still those of the unpruned model, which is never purified."""
    X, y = dependent_table(0, 4000, n_classes=3)
    y = (y + (X[:, :3].sum(axis=1) % 2 == 1)) % 3
    model = WeightedGNB(categorical_features="all", max_interactions=None).fit(X, y)
    assert model.terms_["order"].max() == 3
    unpruned = by_order(model, X, y)[-1]
    assert_allclose(model.predict_joint_log_proba(X), unpruned, atol=1e-4)


def test_a_row_of_unknown_values_gets_the_prior():
    column = np.array(["p", "q", "r"] * 50 + ["s"])
    model = WeightedGNB().fit(column[:, None], np.isin(column, ["q", "s"]))
    assert model.predict_proba([["new"]])[0, 1] == pytest.approx(52 / 153)


def test_few_interactions_are_kept(telco, load):
    assert len(interactions(WeightedGNB().fit(*telco))) <= 15
    X, y = load("Adult")
    assert len(interactions(WeightedGNB(max_interactions=10).fit(X, y))) == 10
    every = held_out_loss(X, y, max_interactions=None)
    assert held_out_loss(X, y) < 1.003 * every
    assert held_out_loss(X, y, max_interactions=10) < 1.02 * every


@pytest.mark.parametrize("order", [2, 3])
def test_one_interaction_is_the_planted_one(order):
    X, y = parity(order)
    model = WeightedGNB(max_interactions=1).fit(X, y)
    assert interactions(model) == [", ".join(["x1", "x2", "x3"][:order])]
    assert model.score(X, y) > 0.93
    assert not interactions(WeightedGNB(max_interactions=0).fit(X, y))


def test_every_row_of_terms_names_its_table_though_names_hold_commas():
    X, y = mixed_frame(4000)
    model = WeightedGNB().fit(X.rename(columns={"age": "age, years"}), y)
    terms = model.terms_
    assert "age, years, hours, plan" in terms["features"]
    for words, order in zip(terms["features"], terms["order"], strict=True):
        columns = list(model.term_table(words))
        assert ", ".join(columns[:order]) == words
        assert columns[order] == "value"


def test_forward_selection_equals_that_by_least_squares():
    terms = (
        np.random.default_rng(0).normal(size=(50, 8)) + np.linspace(0, 1, 50)[:, None]
    )
    goal, taken = terms.sum(axis=1), []
    for _ in range(3):
        rest = set(range(8)) - set(taken)
        taken.append(
            min(rest, key=lambda t: np.linalg.lstsq(terms[:, [*taken, t]], goal)[1])
        )
    expected = np.zeros(8)
    expected[taken] = np.linalg.lstsq(terms[:, taken], goal)[0]
    assert_allclose(forward_selection(terms.T @ terms, 3, 1.0, TUNING), expected)


def test_merge_costs_equal_wards_rule():
    rng = np.random.default_rng(0)
    values, weights = rng.normal(size=(9, 3, 2)), rng.uniform(0.5, 2, (9, 3))

    def spread(edges):
        total = 0
        for run in np.split(np.arange(9), sorted(edges)):
            w = weights[run, :, None]
            total += (
                w * (values[run] - (w * values[run]).sum(0) / w.sum(0)) ** 2
            ).sum()
        return total / 2

    edges, expected, highest = set(range(1, 9)), np.zeros(8), 0
    while edges:
        cost, edge = min((spread(edges - {b}) - spread(edges), b) for b in edges)
        expected[edge - 1] = highest = max(highest, cost)
        edges.remove(edge)
    assert_allclose(merge_costs(values.copy(), weights.copy()), expected)


def test_a_step_takes_few_cells():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(20_000, 2))
    model = WeightedGNB().fit(X, rng.random(20_000) < np.where(X[:, 0] > 0, 0.8, 0.2))
    assert len(model.term_table(0)["value"]) < 256 / 10
    assert len(model.term_table(1)["value"]) <= 3


def test_intervals_cover_the_true_terms():
    coverage = pd.DataFrame(
        [weighted_coverage(seed, 2000) for seed in range(25)]
    ).mean()
    assert (coverage >= 0.9).all()


def test_pool_violators_is_isotonic_regression():
    values, weights = np.random.default_rng(0).random((2, 5, 12))
    expected = values.copy()
    for cell, weight in zip(expected, weights, strict=True):
        cell[:10] = isotonic_regression(cell[:10], sample_weight=weight[:10])
    pool_violators(values, weights, 10)
    assert_allclose(values, expected)


@settings(max_examples=25)
@given(
    seed=st.integers(0, 999),
    signs=st.tuples(*[st.sampled_from([-1, 0, 1])] * 3).filter(any),
    missing=st.sampled_from(["category", "ignore"]),
    max_interactions=st.sampled_from(["auto", None, 2]),
    binning=st.sampled_from(["quantile", "uniform"]),
)
def test_a_constraint_holds_exactly_at_any_other_values(seed, signs, **parameters):
    """The labels follow waves and products, so the constraints are false of them."""
    rng = np.random.default_rng(seed)
    X = np.column_stack([rng.normal(size=(1200, 3)), rng.integers(4, size=1200)])
    a, b, c, kind = X.T
    effects = np.sin(3 * a), a * b, a * b * np.sign(c), b * (kind - 1.5), np.abs(c)
    y = rng.random(1200) < special.expit(2 * rng.normal(size=5) @ effects)
    X[:, 1:][rng.random((1200, 3)) < 0.1] = np.nan
    model = WeightedGNB(
        monotonic_cst=[*signs, 0], categorical_features=[3], **parameters
    )
    model.fit(X, y)
    others = np.column_stack([2 * rng.normal(size=(60, 3)), rng.integers(6, size=60)])
    others[rng.random(others.shape) < 0.2] = np.nan
    for j in np.flatnonzero(signs):
        rows = others.repeat(400, axis=0)
        rows[:, j] = np.tile(np.linspace(-4, 4, 400), 60)
        for score in model.decision_function(rows), model.predict_proba(rows)[:, 1]:
            assert (signs[j] * np.diff(score.reshape(60, 400)) >= 0).all()


def test_a_true_constraint_costs_little(telco):
    rng = np.random.default_rng(0)
    X = rng.random((20_000, 4))
    y = rng.random(20_000) < special.expit(8 * X[:, 0] * (1 - X[:, 1]) - 2 + X[:, 2])
    assert held_out_loss(X, y, monotonic_cst=[1, -1, 0, 0]) < 1.01 * held_out_loss(X, y)
    assert held_out_loss(*telco, monotonic_cst={"tenure": -1}) < 1.01 * held_out_loss(
        *telco
    )


@pytest.mark.parametrize(
    ("constraint", "allowed"),
    [
        ([["plan"]], ["age, hours"]),
        ([{0, 2}, (1, 2)], ["age, plan", "hours, plan"]),
        ("pairwise", ["age, hours", "age, plan", "hours, plan"]),
        ("no_interactions", []),
    ],
)
def test_interaction_cst(constraint, allowed):
    model = WeightedGNB(interaction_cst=constraint, max_interactions=None)
    assert sorted(interactions(model.fit(*mixed_frame(3000)))) == allowed


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"monotonic_cst": {"plan": 1}}, "'plan', which is categorical"),
        ({"monotonic_cst": {"agee": 1}}, "nearest is 'age'"),
        ({"monotonic_cst": [1, 0]}, "has 2 entries"),
        ({"monotonic_cst": {"age": 2}}, "-1, 0 or 1"),
        ({"interaction_cst": ["age"]}, "lists of columns"),
        ({"interaction_cst": [[9]]}, "interaction_cst holds 9"),
        ({"max_interactions": -1}, "'max_interactions'"),
    ],
)
def test_bad_constraints(parameters, message):
    with pytest.raises(ValueError, match=message):
        WeightedGNB(**parameters).fit(*mixed_frame(100))


def test_a_monotone_model_needs_two_classes():
    with pytest.raises(ValueError, match="needs two classes"):
        WeightedGNB(monotonic_cst=[1]).fit([[0], [1], [2]], [0, 1, 2])


@pytest.mark.parametrize("subsample", [100_000, 12_000])
def test_dask_is_as_good_as_the_local_fit(load, subsample):
    X, y = load("Adult")
    train = dd.from_pandas(X[:32_000].assign(label=y[:32_000]), npartitions=5)
    spread = sknbdiag.dask.fit(WeightedGNB(subsample=subsample), train, "label")
    local = WeightedGNB(subsample=subsample).fit(X[:32_000], y[:32_000])
    ours, theirs = (
        log_loss(y[32_000:], m.predict_proba(X[32_000:])) for m in (spread, local)
    )
    assert ours < 1.005 * theirs
    assert spread.term_table("x0")["count"].sum() == pytest.approx(32_000)
