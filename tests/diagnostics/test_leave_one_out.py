"""Subtracting a row from the counts equals fitting without it."""

import gc
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

import sknbdiag
from sknbdiag import DependencyDiagnostics, NaiveBayes
from sknbdiag._findings import _leave_one_out
from sknbdiag._models._scorer import Scorer
from sknbdiag._models._statistics import PairStatistics
from tests.family import COUNTING, dependent_table
from tests.models.twins import Twin

CODES = {"categorical_features": "all", "missing": "ignore"}
#: These keep something as all the rows set it. Every other model must equal its refits.
APPROXIMATE = ["WAODE", "HNB", "TAN"]
EXACT = [cls for cls in COUNTING if cls.__name__ not in APPROXIMATE]


def refits(estimator, X, y, weights, unit=1.0):
    """Yield each row's position, with a fit that has ``unit`` less weight of it."""
    for r in range(len(y)):
        rest = weights.copy()
        rest[r] = max(rest[r] - unit, 0)
        yield r, clone(estimator).fit(X, y, rest)


def small_table(seed):
    X, y = dependent_table(seed, 60, 5, 2 + seed % 2, gaps=0.1 * (seed == 1))
    X[0, 1] = 99  # a level that only this row has
    if seed == 2:  # no row twice, as a row with a weight is left out whole
        X, first = np.unique(X, axis=0, return_index=True)
        y = y[first]
    weights = np.random.default_rng(seed).uniform(0.4, 2.5, len(y))
    return X, y, weights if seed == 2 else np.ones(60)


def assert_verdict_matches(verdict, name, proba, y, weights):
    wrong = np.average(proba.argmax(axis=1) != y, weights=weights)
    assert verdict.errors[name] == pytest.approx(wrong)
    loss = log_loss(y, proba, sample_weight=weights)
    assert verdict.log_losses[name] == pytest.approx(loss, rel=1e-9)


@pytest.mark.parametrize(
    ("seed", "options"),
    [
        (0, {"significance_test": "exact", "min_epsilon": 0.5, "smoothing": "paper"}),
        (1, {"min_epsilon": 1, "smoothing": "laplace", "class_prior": "uniform"}),
        (2, {"min_epsilon": 1, "alpha": 0.4}),
    ],
)
@pytest.mark.parametrize("cls", EXACT)
def test_verdict_equals_refits(cls, seed, options):
    X, y, weights = small_table(seed)
    verdict = DependencyDiagnostics(**CODES, **options).fit(X, y, weights).verdict_
    model = cls(**CODES)
    model.set_params(**{k: v for k, v in options.items() if k in model.get_params()})
    proba = np.vstack(
        [m.predict_proba(X[[r]]) for r, m in refits(model, X, y, weights, np.inf)]
    )
    assert_verdict_matches(verdict, cls.__name__, proba, y, weights)


@pytest.mark.parametrize("name", APPROXIMATE)
def test_other_candidates_keep_only_their_parent_weights_and_root(name):
    X, y = dependent_table(5, 40, 4, 2)
    whole, proba = Twin(X, y), []
    for r, row in enumerate(X):
        twin = Twin(np.delete(X, r, axis=0), np.delete(y, r))
        twin.information = whole.information
        if name == "TAN":
            scores = [twin.tan(row, c, twin.tree()) for c in (0, 1)]
        elif name == "HNB":
            twin.conditional_information = whole.conditional_information
            scores = [twin.hnb(row, c) for c in (0, 1)]
        else:
            scores = [twin.aode(row, c, weighted=True) for c in (0, 1)]
        proba.append(np.divide(scores, sum(scores)))
    verdict = DependencyDiagnostics(**CODES).fit(X, y).verdict_
    assert_verdict_matches(verdict, name, np.array(proba), y, None)


@pytest.mark.parametrize(("seed", "symmetric"), [(1, True), (2, False)])
def test_fit_transform_equals_transform_after_a_refit(seed, symmetric):
    X, y, weights = small_table(seed)
    diagnostics = DependencyDiagnostics(
        **CODES, symmetric=symmetric, min_epsilon=1, candidates=[]
    )
    expected = [d.transform(X[[r]])[0] for r, d in refits(diagnostics, X, y, weights)]
    assert_allclose(diagnostics.fit_transform(X, y, weights), expected, atol=1e-10)


def test_long_products_do_not_underflow():
    X, y = dependent_table(0, 16, 330, 2, n_levels=9)
    X = np.random.default_rng(0).permuted(X, axis=0)
    options = {"alpha": 0.01, **CODES}
    verdict = DependencyDiagnostics(candidates=["AODE"], **options).fit(X, y).verdict_
    fits = refits(sknbdiag.AODE(**options), X, y, np.ones(16))
    proba = np.vstack([model.predict_proba(X[[r]]) for r, model in fits])
    assert_verdict_matches(verdict, "AODE", proba, y, None)


def test_gain_is_the_log_loss_recovered_by_joining_the_pair():
    X, y = dependent_table(3, 50, 3)
    pairs = DependencyDiagnostics(**CODES).fit(X, y).pairs_
    for a, b, gain in zip(
        pairs["feature_a"], pairs["feature_b"], pairs["gain"], strict=True
    ):
        i, j, naive, joined = int(a[1]), int(b[1]), [], []
        for r, row in enumerate(X):
            twin = Twin(np.delete(X, r, axis=0), np.delete(y, r))
            naive.append([twin.naive(row, c) for c in range(3)])
            errors = [twin.score_error(c, i, row[i], j, row[j]) for c in range(3)]
            joined.append(naive[-1] * np.exp(errors))
        losses = [log_loss(y, p / np.sum(p, 1, keepdims=True)) for p in (naive, joined)]
        assert gain == pytest.approx(losses[0] - losses[1])


@pytest.mark.parametrize("downstream", [LogisticRegression(), NaiveBayes()], ids=repr)
def test_fit_transform_does_not_leak_random_labels(downstream):
    rng = np.random.default_rng(0)
    X, y = rng.integers(500, size=(3000, 4)), rng.integers(2, size=3000)
    diagnostics = DependencyDiagnostics(categorical_features="all", candidates=[])
    left_out, in_sample = diagnostics.fit_transform(X, y), diagnostics.transform(X)
    assert downstream.fit(left_out, y).score(left_out, y) < 0.55
    assert downstream.fit(in_sample, y).score(in_sample, y) > 0.75


def test_a_model_without_left_out_scores_cannot_be_built():
    class Forgetful(Scorer):
        log_scores, terms = Scorer.naive_scores, Scorer.naive_terms

    class Model(NaiveBayes):
        _scorer_type = Forgetful

    with pytest.raises(TypeError, match=r"abstract.*left_out_scores"):
        Model().fit(*dependent_table(0))


def test_no_call_leaves_pair_statistics_behind():
    X, y = dependent_table(0)
    diagnostics, model = DependencyDiagnostics(), sknbdiag.SymmetricGNB().fit(X, y)
    diagnostics.fit_transform(X, y)
    diagnostics.evaluate(X, y)
    diagnostics.to_html()
    model.factorization(X)
    gc.collect()
    assert not [found for found in gc.get_objects() if type(found) is PairStatistics]


@pytest.mark.parametrize("symmetric", [True, False])
@pytest.mark.parametrize("candidates", [None, ["SymmetricGNB", "AsymmetricGNB"]])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_leaving_out_a_class_at_once_equals_row_by_row(
    n_classes, candidates, symmetric, monkeypatch
):
    X, y = dependent_table(3, 900, 12, n_classes, gaps=0.1)
    X[0, 1] = 99  # a level that only this row has
    weights = np.where(np.arange(len(y)) % 50 == 1, 0.5, 1)
    options = CODES | {"candidates": candidates, "symmetric": symmetric}
    by_row = DependencyDiagnostics(**options).fit(X, y, weights)
    monkeypatch.setattr(_leave_one_out, "_SHORTCUT_VISITS", 0)
    monkeypatch.setattr(
        _leave_one_out, "_add_gains", spy := Mock(wraps=_leave_one_out._add_gains)
    )
    at_once = DependencyDiagnostics(**options).fit(X, y, weights)
    assert spy.call_count == n_classes
    assert at_once.verdict_.log_losses == pytest.approx(
        by_row.verdict_.log_losses, 1e-9
    )
    assert_frame_equal(*(pd.DataFrame(d.pairs_) for d in (at_once, by_row)), atol=1e-12)
