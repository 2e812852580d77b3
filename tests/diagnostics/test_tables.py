"""The tables of pairs, features and schemata, and the per-row errors."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.metrics import log_loss, mutual_info_score
from sklearn.model_selection import KFold, LeaveOneOut

from sknbdiag import DependencyDiagnostics, NaiveBayes
from sknbdiag.theory import make_stephens
from tests.classifiers.reference import Reference
from tests.family import dependent_table


@pytest.fixture(scope="module", params=[2, 3], ids="{} classes".format)
def fitted(request):
    X, y = dependent_table(4, 240, 4, request.param)
    return DependencyDiagnostics(candidates=[]).fit(X, y), X, y


def test_errors_that_reinforce_rank_above_errors_that_cancel():
    """Distributions 1 and 2 of Table 9 are equally dependent."""
    rng, y = np.random.default_rng(0), np.arange(20_000) % 5 < 3
    X = {}
    for name, number in ("cancel", 2), ("reinforce", 1):
        cells = make_stephens(number).likelihoods.reshape(2, 4)[y.astype(int)]
        drawn = (rng.random((len(y), 1)) > cells.cumsum(axis=1)).sum(axis=1)
        X[f"{name} a"], X[f"{name} b"] = np.divmod(drawn, 2)
    pairs = pd.DataFrame(DependencyDiagnostics(candidates=[]).fit(X, y).pairs_)
    assert pairs["feature_a"][:2].tolist() == ["reinforce a", "cancel a"]
    assert pairs["cmi"][0] == pytest.approx(pairs["cmi"][1], rel=0.05)
    assert pairs["gain"][0] > 5 * pairs["gain"][1]
    assert pairs["cancellation"][0] < 0.01 < 0.7 < pairs["cancellation"][1]


def test_pair_tests_are_no_bolder_than_scipys(fitted):
    diagnostics, X, y = fitted
    pairs, reference = pd.DataFrame(diagnostics.pairs_), Reference(X, y)
    assert pairs["gain"].is_monotonic_decreasing
    for pair in pairs.itertuples():
        i, j = int(pair.feature_a[1]), int(pair.feature_b[1])
        tests = [
            stats.chi2_contingency(pd.crosstab(X[y == c, i], X[y == c, j]), False, 0)
            for c in reference.classes
        ]
        statistic, freedom = sum(t.statistic for t in tests), sum(t.dof for t in tests)
        pearson = sum(
            stats.chi2_contingency(
                pd.crosstab(X[y == c, i], X[y == c, j]), False
            ).statistic
            for c in reference.classes
        )
        of_g, of_pearson = stats.chi2.sf([statistic, pearson], freedom)
        assert pair.p_value >= of_g * (1 - 1e-9)
        assert pair.p_value == pytest.approx(max(of_g, of_pearson), rel=0.1, abs=1e-3)
        assert pair.cmi == pytest.approx(reference.conditional_information(i, j))
        cells = [
            (c, i, a, j, b)
            for c in reference.classes
            for a in reference.levels[i]
            for b in reference.levels[j]
        ]
        assert pair.max_epsilon == pytest.approx(
            max(abs(reference.epsilon(*c)) for c in cells)
        )
    assert_allclose(pairs["q_value"], stats.false_discovery_control(pairs["p_value"]))


def test_features(fitted):
    diagnostics, X, y = fitted
    information = np.array([mutual_info_score(y, x.astype(int)) for x in X.T])
    entropy = [stats.entropy(np.unique(x, return_counts=True)[1]) for x in X.T]
    assert_allclose(diagnostics.features_["information"], information, atol=1e-11)
    assert_allclose(diagnostics.features_["entropy"], entropy - information)


def test_schemata(fitted):
    diagnostics, X, y = fitted
    reference, table = Reference(X, y), pd.DataFrame(diagnostics.schemata(top=None))
    assert (
        len(table)
        == len(reference.classes)
        * (sum(reference.k) ** 2 - np.square(reference.k).sum())
        / 2
    )
    for row in table.to_dict("records"):
        i, j = int(row["feature_a"][1]), int(row["feature_b"][1])
        cell = row["class"], i, int(row["value_a"]), j, int(row["value_b"])
        n, n_a, n_b, n_ab = reference.pair_counts(*cell)
        naive = n_a * n_b / n**2
        expected = n_ab, n * naive, n_ab / n - naive, n_ab / n / naive - 1
        expected += reference.score_error(*cell), reference.epsilon(*cell)
        assert_allclose(list(row.values())[5:], expected, atol=1e-12)
    assert (np.diff(table["epsilon"].abs()) < 1e-9).all()
    pd.testing.assert_frame_equal(pd.DataFrame(diagnostics.schemata(top=7)), table[:7])
    chosen = pl.DataFrame(diagnostics.schemata(None, pair=("x2", 0)))
    assert set(chosen["feature_a"]) == {"x2"}
    assert chosen["count"].sum() == len(y)
    with pytest.raises(ValueError, match="two different features"):
        diagnostics.schemata(pair=(1, 1))


@pytest.mark.parametrize("symmetric", [True, False])
def test_row_errors(fitted, symmetric):
    _, X, y = fitted
    diagnostics = DependencyDiagnostics(candidates=[], symmetric=symmetric).fit(X, y)
    table = diagnostics.set_output(transform="pandas").transform(X)
    assert diagnostics.mean_score_error_ == pytest.approx(
        table["score_error"].abs().mean()
    )
    reference, naive = Reference(X, y), NaiveBayes().fit(X, y).predict_log_proba(X)
    assert_allclose(table.filter(like="log_posterior_"), naive)
    for r in range(12):
        terms = [
            np.array(reference.corrections(X[r], c, symmetric))
            for c in reference.classes
        ]
        sums = np.array([term.sum() for term in terms])
        ours, theirs = np.argsort(-naive[r])[:2] if len(sums) > 2 else (1, 0)
        signed = sums[ours] - sums[theirs]
        absolute = abs(terms[ours]).sum() + abs(terms[theirs]).sum()
        cancelled = 1 - abs(signed) / absolute if absolute else 0
        flipped = naive[r].argmax() != (naive[r] + sums).argmax()
        expected = [*sums, signed, absolute, cancelled, flipped]
        assert_allclose(table.iloc[r, len(sums) :], expected, atol=1e-12)


@pytest.mark.parametrize("cv", [None, KFold(4)], ids=["one out", "folds"])
@pytest.mark.parametrize("alpha", [1.0, "auto"])
def test_gain_is_the_log_loss_recovered_by_joining_the_pair(cv, alpha):
    X, y = dependent_table(3, 48, 3, missing=0.05)
    X[0, 1] = 99  # a level that only this row has
    options = {"categorical_features": "all", "missing": "ignore", "cv": cv}
    pairs = pd.DataFrame(
        DependencyDiagnostics(alpha=alpha, candidates=[], **options).fit(X, y).pairs_
    )
    # A refit would share out the left-out row's pseudo-counts again.
    tolerance = 5e-4 if alpha == "auto" and cv is None else 1e-9
    references = [
        (Reference(X[train], y[train], alpha=alpha), X[r])
        for train, test in (cv or LeaveOneOut()).split(X)
        for r in test
    ]
    naive = np.array(
        [[reference.naive(row, c) for c in range(3)] for reference, row in references]
    )
    for pair in pairs.itertuples():
        i, j = int(pair.feature_a[1]), int(pair.feature_b[1])
        errors = [
            [reference.score_error(c, i, row[i], j, row[j]) for c in range(3)]
            if row[i] in reference.levels[i] and row[j] in reference.levels[j]
            else [0, 0, 0]
            for reference, row in references
        ]
        joined = naive * np.exp(errors)
        losses = [
            log_loss(y, p / p.sum(axis=1, keepdims=True)) for p in (naive, joined)
        ]
        assert pair.gain == pytest.approx(losses[0] - losses[1], abs=tolerance)


@pytest.mark.parametrize("kind", ["numbers", "rare words", "many categories"])
def test_p_values_hold_their_level_on_sparse_tables(kind):
    rng = np.random.default_rng(0)
    X = {
        "numbers": rng.normal(size=(300, 40)),
        "rare words": rng.random((1000, 150)) < rng.uniform(0.002, 0.05, 150),
        "many categories": np.minimum(rng.zipf(1.5, (400, 40)), 30).astype(str) + "a",
    }[kind]
    pairs = DependencyDiagnostics(candidates=[]).fit(X, np.arange(len(X)) % 2).pairs_
    assert (pairs["p_value"] < 0.05).mean() < 0.065
    assert (pairs["q_value"] < 0.05).sum() <= 1


def test_a_sparse_tables_p_value_is_near_a_permutation_tests():
    rng = np.random.default_rng(3)
    y, first = np.arange(300) % 2, rng.integers(10, size=300)
    second = np.where(rng.random(300) < 0.12, first, rng.integers(10, size=300))

    def pearson(second):
        tables = (
            stats.contingency.crosstab(first[y == c], second[y == c]).count
            for c in (0, 1)
        )
        return sum(stats.chi2_contingency(table).statistic for table in tables)

    shuffled = [
        pearson(rng.permuted(second.reshape(-1, 2), axis=0).ravel())
        for _ in range(2000)
    ]
    diagnostics = DependencyDiagnostics(candidates=[]).fit(np.c_[first, second], y)
    expected = np.mean(np.array(shuffled) >= pearson(second))
    assert 0.01 < expected < 0.5
    assert diagnostics.pairs_["p_value"][0] == pytest.approx(expected, rel=0.25)
