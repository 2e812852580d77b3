"""Ordinary tables on which a plain leave-one-out verdict is confidently wrong."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold, TimeSeriesSplit, cross_val_score
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.utils.class_weight import compute_sample_weight

from benchmarks.verdict._simulations import independent
from sknbdiag import DependencyDiagnostics, NaiveBayes, WeightedGNB
from sknbdiag.io import read_table
from tests.family import QUICK


@pytest.fixture(scope="module")
def panel(telco):
    """700 customers, with a row for each of 10 months."""
    X, y = telco
    customer = np.random.default_rng(0).choice(len(y), 700, replace=False).repeat(10)
    X, month = X.iloc[customer].reset_index(drop=True), np.tile(np.arange(10), 700)
    X["tenure"] += month
    X["TotalCharges"] += month * X["MonthlyCharges"]
    return X, y[customer], customer


def test_monthly_rows_without_groups_get_a_caution(panel):
    X, y, _ = panel
    cautions = (
        DependencyDiagnostics(candidates=["NaiveBayes"]).fit(X, y).verdict_.cautions
    )
    assert "groups" in cautions["order"]
    shuffled = np.random.default_rng(0).permutation(len(y))
    diagnostics = DependencyDiagnostics(candidates=["WeightedGNB"])
    verdict = diagnostics.fit(X.iloc[shuffled], y[shuffled]).verdict_
    assert "groups" in verdict.cautions["repeats"]


def test_monthly_rows_with_groups_are_scored_as_new_customers(panel):
    X, y, customer = panel
    diagnostics = DependencyDiagnostics(candidates="all", scoring="roc_auc")
    verdict = diagnostics.fit(X, y, groups=customer).verdict_
    folds = list(GroupKFold().split(X, y, customer))
    real = {
        type(model).__name__: cross_val_score(
            model, X, y, cv=folds, scoring="roc_auc", params=params
        ).mean()
        for model, params in [(NaiveBayes(), {}), (WeightedGNB(), {"groups": customer})]
    }
    assert {name: verdict.scores[name] for name in real} == pytest.approx(
        real, abs=0.02
    )
    assert real["WeightedGNB"] >= real["NaiveBayes"]
    assert verdict.cautions == {}


def test_a_drifting_table_gets_a_caution_and_follows_evaluate(load):
    X, y = load("bank")
    X, cut = X.drop(columns="duration"), int(0.8 * len(y))
    diagnostics = DependencyDiagnostics(candidates=["WeightedGNB"], scoring="roc_auc")
    diagnostics.fit(X[:cut], y[:cut])
    assert "TimeSeriesSplit" in diagnostics.verdict_.cautions["order"]
    later = diagnostics.evaluate(X[cut:], y[cut:])
    real = {
        type(model): roc_auc_score(
            y[cut:], model.fit(X[:cut], y[:cut]).decision_function(X[cut:])
        )
        for model in (NaiveBayes(), WeightedGNB())
    }
    assert type(diagnostics.recommend(later)) is max(real, key=real.get)
    assert "order" not in later.cautions


def test_electricity_is_harder_in_time_order(load):
    X, y = load("electricity")
    shuffled = DependencyDiagnostics(candidates=["HNB"]).fit(X, y).verdict_
    in_order = DependencyDiagnostics(candidates=["HNB"], cv=TimeSeriesSplit()).fit(X, y)
    real = cross_val_score(NaiveBayes(), X, y, cv=TimeSeriesSplit()).mean()
    assert "order" in shuffled.cautions
    assert "order" not in in_order.verdict_.cautions
    assert in_order.verdict_.scores["NaiveBayes"] == pytest.approx(real, abs=0.015)
    assert in_order.verdict_.scores["HNB"] < shuffled.scores["HNB"] - 0.03


WEIGHINGS = {
    "constant": lambda rng, y: np.full(len(y), 2),
    "balanced": lambda rng, y: compute_sample_weight("balanced", y),
    "class-wise": lambda rng, y: np.where(y, 5, 1),
    "random": lambda rng, y: rng.integers(1, 6, len(y)),
    "survey": lambda rng, y: rng.lognormal(4, 1, len(y)),
    "resampled": lambda rng, y: rng.multinomial(len(y), np.full(len(y), 1 / len(y))),
}


@pytest.mark.parametrize("weighing", WEIGHINGS)
@pytest.mark.usefixtures("one_repeat")
def test_weights_do_not_reject_a_true_naive_bayes(weighing):
    rng = np.random.default_rng(0)
    X, y = independent(rng, 8, 0, 2, 0.5, n_rows=1000)
    weights = WEIGHINGS[weighing](rng, y)
    # The true model is Gaussian. WeightedGNB does beat ten bins, by a point or so.
    judged = DependencyDiagnostics(estimator=GaussianNB(), candidates="all")
    assert judged.fit(X, y, weights).verdict_.adequate is not False
    verdict = DependencyDiagnostics().fit(X, y, weights).verdict_
    assert verdict.adequate is not False
    assert verdict.scores["HNB"] < verdict.scores["NaiveBayes"] + 0.01


@pytest.mark.usefixtures("one_repeat")
def test_doubled_rows_equal_weights_of_two_and_get_a_caution():
    X, y = independent(np.random.default_rng(0), 8, 0, 2, 0.5, n_rows=1000)
    weighted = DependencyDiagnostics().fit(X, y, np.full(1000, 2)).verdict_
    doubled = DependencyDiagnostics().fit(np.tile(X, (2, 1)), np.tile(y, 2)).verdict_
    assert doubled.scores == pytest.approx(weighted.scores)
    assert doubled.intervals["HNB"] == pytest.approx(weighted.intervals["HNB"])
    assert doubled.adequate is not False
    assert list(doubled.cautions) == ["repeats"]


def test_a_column_filled_only_for_those_who_left_is_a_leak(telco):
    X, y = telco
    reasons = np.random.default_rng(0).choice(["price", "moved", "rival"], len(y))
    X = X.assign(reason=pd.Series(reasons).where(y == 1))
    verdict = DependencyDiagnostics().fit(X, y).verdict_
    assert list(verdict.cautions) == ["leak"]
    assert "'reason'" in verdict.sentences[1]
    assert not [name for name in X if name != "reason" and name in str(verdict)]


def test_partly_paired_features_are_owned_up_to():
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(2000, 1500), dtype=np.int8)
    y = X[:, -1] ^ X[:, -2]
    X[:, 0] = y ^ (rng.random(2000) < 0.22)
    with pytest.warns(UserWarning, match="subsample=None") as caught:
        verdict = DependencyDiagnostics(candidates=["SymmetricGNB"]).fit(X, y).verdict_
    assert "max_memory" not in str(caught[0].message)
    assert "is good enough here" not in verdict.sentences[0]
    assert "subsample=None" in verdict.cautions["unpaired"]


def test_three_way_parity_is_found_by_default_and_out_of_the_quick_verdicts_scope():
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(3000, 4))
    y = X[:, :3].sum(axis=1) % 2
    X[:, 3] = y ^ (rng.random(3000) < 0.29)
    assert 'candidates="all"' in str(
        DependencyDiagnostics(candidates=QUICK).fit(X, y).verdict_
    )
    diagnostics = DependencyDiagnostics().fit(X, y)
    assert diagnostics.verdict_.adequate is False
    assert diagnostics.verdict_.errors["WeightedGNB"] == 0
    assert diagnostics.recommend().get_params() == WeightedGNB().get_params()


@pytest.mark.filterwarnings("ignore:.*cannot pair every level")
def test_word_counts_are_judged_under_the_users_model(data_dir):
    X = read_table(data_dir / "text/oh15.wc.arff")
    y = X.pop(X.columns[-1])
    diagnostics = DependencyDiagnostics(
        alpha=1.0, estimator=MultinomialNB(), candidates=["HNB"]
    )
    verdict = diagnostics.fit(X, y).verdict_
    real = cross_val_score(MultinomialNB(), X.to_numpy(), y, cv=20).mean()
    assert next(iter(verdict.scores)) == "MultinomialNB"
    assert verdict.scores["MultinomialNB"] == pytest.approx(real, abs=0.015)
    assert type(diagnostics.recommend()) is MultinomialNB
