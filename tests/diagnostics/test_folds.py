"""The default folds: what they keep together, and that subtracting equals a refit."""

import gc
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import KFold, TimeSeriesSplit
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeClassifier

import sknbdiag
from sknbdiag import TAN, AsymmetricGNB, DependencyDiagnostics, NaiveBayes, WeightedGNB
from sknbdiag._classifiers._pair_statistics import PairStatistics
from sknbdiag._columns._input import read_input
from sknbdiag._columns._target import read_target
from sknbdiag._counts._sampling import Sample
from sknbdiag._diagnostics._estimator import analysis_of
from sknbdiag._diagnostics.cross_validation import (
    _folds,
    _out_of_fold,
    _outcome,
    _splits,
)
from sknbdiag._diagnostics.cross_validation._splits import (
    Data,
    default_splits,
    given_splits,
)
from tests.family import COUNTING, QUICK, dependent_table, encoder_of

CODES = {"categorical_features": "all", "missing": "ignore"}


def default_folds(X, y, weights=None):
    """Return the (folds, rows) weight that each of the diagnostics' folds tests."""
    rows = Sample.whole(read_input(X), read_target(y, len(y), weights))
    seed = np.random.RandomState(0).randint(2**31)
    splits = default_splits(Data.of(rows, encoder_of(X, y, weights), None, X), seed)
    return np.array([np.bincount(s.test, s.test_weights, len(y)) for s in splits])


@pytest.fixture
def two_repeats(monkeypatch):
    """Repeat a small table's folds only as often as it takes to test repeating."""
    monkeypatch.setattr(_splits, "_MOST_REPEATS", 2)


def small_table(seed):
    X, y = dependent_table(seed, 60, 5, 2 + seed % 2, missing=0.1 * (seed == 1))
    X[0, 1] = 99  # a level that only this row has
    weights = np.random.default_rng(seed).uniform(0.4, 2.5, len(y))
    return X, y, weights if seed == 2 else np.ones(60)


def assert_verdict_equals_refits(verdict, model, X, y, weights):
    tested, name = default_folds(X, y, weights), type(model).__name__
    proba = np.vstack(
        [clone(model).fit(X, y, weights - part).predict_proba(X) for part in tested]
    )
    labels, weights = np.tile(y, len(tested)), tested.ravel()
    wrong = np.average(proba.argmax(axis=1) != labels, weights=weights)
    assert verdict.errors[name] == pytest.approx(wrong)
    loss = log_loss(labels, proba, sample_weight=weights)
    assert verdict.log_losses[name] == pytest.approx(loss, rel=1e-9)


@pytest.mark.parametrize(
    ("seed", "options"),
    [
        (0, {"significance_test": "exact", "min_epsilon": 0.5, "smoothing": "paper"}),
        (1, {"min_epsilon": 1, "smoothing": "laplace", "class_prior": "uniform"}),
        (2, {"min_epsilon": 1, "alpha": 0.4}),
    ],
)
@pytest.mark.parametrize("cls", COUNTING)
@pytest.mark.usefixtures("two_repeats")
def test_subtracting_a_fold_equals_a_refit(cls, seed, options):
    X, y, weights = small_table(seed)
    verdict = (
        DependencyDiagnostics(**CODES, **options, candidates=[cls])
        .fit(X, y, weights)
        .verdict_
    )
    model = cls(**CODES)
    model.set_params(**{k: v for k, v in options.items() if k in model.get_params()})
    assert_verdict_equals_refits(verdict, model, X, y, weights)


@pytest.mark.parametrize(
    "model",
    [
        AsymmetricGNB(matching="shared", alpha=3, min_epsilon=0.5, **CODES),
        TAN(class_weight="balanced", alpha=0.2, **CODES),
        TAN(n_bins=2),
        WeightedGNB(max_order=2),
    ],
    ids=repr,
)
@pytest.mark.usefixtures("one_repeat")
def test_a_model_with_its_own_parameters_equals_its_refits(model):
    X, y, weights = small_table(1)
    verdict = DependencyDiagnostics(candidates=[model], **CODES).fit(X, y).verdict_
    assert_verdict_equals_refits(verdict, model, X, y, weights)


@pytest.mark.parametrize("missing", ["category", "ignore"])
@pytest.mark.parametrize("cls", COUNTING)
@pytest.mark.usefixtures("one_repeat")
def test_building_only_the_test_rows_cells_equals_a_refit(cls, missing):
    """The 60 test rows of a fold hold under a tenth of these columns' cells."""
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=300)
    X = rng.integers(45, size=(300, 4)) + 5.0 * y[:, None]
    X[:, 1] = (X[:, 0] + rng.integers(2, size=300)) % 50
    X[:, 3] *= rng.random(300) < 0.3  # One level is far the commonest.
    X[rng.random(X.shape) < 0.05] = np.nan
    options = {"categorical_features": "all", "missing": missing, "min_frequency": 1}
    diagnostics = DependencyDiagnostics(**options, candidates=[cls]).fit(X, y)
    assert_verdict_equals_refits(
        diagnostics.verdict_, cls(**options), X, y, np.ones(300)
    )


@pytest.mark.parametrize(
    ("noise", "scheme"), [(0.05, "5 folds"), (0.5, "5 folds, repeated 5 times")]
)
def test_a_small_table_is_repeated_only_while_the_verdict_is_in_doubt(
    noise, scheme, monkeypatch
):
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(400, 7))
    y = X[:, 0] ^ X[:, 1] ^ X[:, 2] ^ (rng.random(400) < noise)
    found = DependencyDiagnostics().fit(X, y)
    assert analysis_of(found).findings.scheme == scheme
    monkeypatch.setattr(_outcome, "_LUCK", 100)
    verdict = DependencyDiagnostics().fit(X, y).verdict_
    assert found.verdict_.adequate == verdict.adequate
    assert found.verdict_.recommended == verdict.recommended


def test_two_folds_share_the_fit_that_leaves_both_out():
    seen = []

    def note(X):
        seen.append(frozenset(X[:, 0]))
        return X

    X, y = np.arange(30.0)[:, None] * [1, -1], np.arange(30) % 2
    pipeline = make_pipeline(FunctionTransformer(note), GaussianNB())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_splits, "_MOST_REPEATS", 1)
        DependencyDiagnostics(estimator=pipeline, candidates=[TAN]).fit(X, y)
    inner = [rows for rows in seen if len(rows) == 18]
    tested = [frozenset(np.flatnonzero(fold)) for fold in default_folds(X, y)[:5]]
    expected = {frozenset(range(30)) - a - b for a, b in combinations(tested, 2)}
    assert len(inner) == 10
    assert set(inner) == expected


@pytest.mark.parametrize("cls", [TAN, WeightedGNB])
@pytest.mark.usefixtures("one_repeat")
def test_a_class_and_its_instance_are_one_candidate(cls):
    X, y = dependent_table(0)
    X = X + np.random.default_rng(0).normal(0, 0.3, X.shape)
    by_class, by_instance = (
        DependencyDiagnostics(candidates=[model]).fit(X, y) for model in (cls, cls())
    )
    assert by_instance.verdict_ == by_class.verdict_
    assert repr(by_instance.recommend()) == repr(by_class.recommend())


@pytest.mark.parametrize(("n_rows", "n_folds"), [(40, 25), (900, 15), (2500, 5)])
def test_each_repeat_is_stratified_and_tests_every_row_once(n_rows, n_folds):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(n_rows, 2)), rng.choice(3, n_rows, p=[0.7, 0.2, 0.1])
    tested = default_folds(X, y)
    assert len(tested) == n_folds
    assert_array_equal(tested.reshape(-1, 5, n_rows).sum(axis=1), 1)
    assert np.ptp(tested @ np.eye(3)[y], axis=0).max() <= 1
    assert len(np.unique(tested, axis=0)) == n_folds


def test_duplicates_stay_in_one_fold():
    rng = np.random.default_rng(0)
    original = rng.permutation(np.arange(200).repeat(4))
    X, y = rng.normal(size=(200, 3))[original], rng.integers(2, size=200)[original]
    for fold in default_folds(X, y):
        assert set(np.bincount(original, fold)) == {0, 4}


def test_a_table_of_counts_is_split_at_random():
    """Folds that each took an exact fifth of a cell would equal their training rows."""
    X, y = np.array([[0], [1], [0], [1]]), np.array([0, 0, 1, 1])
    counts = np.array([120.0, 80, 60, 140])
    tested = default_folds(X, y, counts)
    assert_array_equal(tested[:5].sum(axis=0), counts)
    # Hypergeometric: 40 draws from 200, of which 120 are in the first cell.
    spread = np.sqrt(40 * 0.6 * 0.4 * 160 / 199)
    assert tested[:, 0].std() == pytest.approx(spread, rel=0.4)
    rows = np.arange(4).repeat(counts.astype(int))
    assert_array_equal(default_folds(X[rows], y[rows]) @ np.eye(4)[rows], tested)


@pytest.mark.parametrize("scale", [1e6, 1e13, 1e30])
def test_huge_counts_are_split_in_batches(scale):
    counts = np.array([3.0, 1, 2, 5]) * scale
    tested = default_folds(
        np.array([[0], [1], [0], [1]]), np.array([0, 0, 1, 1]), counts
    )
    assert_allclose(tested / counts, 0.2, rtol=0.02)


@pytest.mark.parametrize("subsample", [None, 150])
@pytest.mark.parametrize("has_groups", [False, True])
@pytest.mark.usefixtures("two_repeats")
def test_row_order_changes_nothing(subsample, has_groups):
    X, y = dependent_table(0, 300)
    X = pd.DataFrame(X).assign(word=np.array(list("abc"))[X[:, 0].astype(int)])
    groups = np.arange(300) % 70 if has_groups else None
    forest = RandomForestClassifier(5, random_state=0)
    found = []
    for order in np.arange(300), np.random.default_rng(0).permutation(300):
        numbers = X.iloc[order].drop(columns="word")
        for table, own in (X.iloc[order], []), (numbers, [forest]):
            diagnostics = DependencyDiagnostics(
                candidates=["all", *own], subsample=subsample
            )
            diagnostics.fit(
                table, y[order], groups=groups[order] if has_groups else None
            )
            verdict = diagnostics.verdict_
            found += [
                *verdict.log_losses.values(),
                *np.ravel([*verdict.intervals.values()]),
            ]
            found += [*diagnostics.causes_["log_loss"], *diagnostics.pairs_["gain"]]
    assert_allclose(*np.split(np.array(found), 2), atol=1e-6)


@pytest.mark.parametrize("sizes", [(60, 60, 3), (60, 60, 1), (60, 1), (1, 1), (2, 2)])
@pytest.mark.usefixtures("two_repeats")
def test_classes_with_fewer_rows_than_folds(sizes):
    y = np.arange(len(sizes)).repeat(sizes)
    X = np.random.default_rng(0).normal(size=(len(y), 2)) + 9 * y[:, None]
    diagnostics = DependencyDiagnostics(
        estimator=GaussianNB(), candidates=["all", LogisticRegression()]
    ).fit(X, y)
    verdict = diagnostics.verdict_
    assert np.isfinite(
        [*verdict.log_losses.values(), *diagnostics.causes_["gain"]]
    ).all()
    # No fold that tests a class's only row can have seen that class.
    assert verdict.errors["LogisticRegression"] >= sizes.count(1) / len(y) - 1e-9
    assert len(y) < 10 or verdict.errors["LogisticRegression"] <= 3 / len(y)


@pytest.mark.parametrize("signal", [0.8, 0.5], ids=["true model", "noise"])
def test_naive_bayes_is_not_rejected_on_near_ties(signal):
    """Two equally good bits tie wherever they disagree, and noise ties everywhere."""
    rejections = 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        y = rng.random(300) < 0.5
        X = y[:, None] ^ (rng.random((300, 2)) > signal)
        verdict = DependencyDiagnostics(candidates=QUICK).fit(X, y).verdict_
        rejections += verdict.adequate is False
    assert rejections <= 1


def test_a_narrow_float32_bell_curve_does_not_see_its_labels():
    rng = np.random.default_rng(0)
    X = (rng.random((200, 300)) < 0.01).astype(np.float32)
    diagnostics = DependencyDiagnostics(
        estimator=GaussianNB(), candidates=["NaiveBayes"]
    )
    diagnostics.fit(X * 1000, rng.integers(2, size=200))
    assert diagnostics.verdict_.errors["GaussianNB"] > 0.4
    assert diagnostics.causes_["log_loss"].min() > 0.67


@pytest.mark.usefixtures("one_repeat")
def test_bins_that_are_placed_by_class_do_not_see_the_test_rows():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=60)
    X, model = rng.normal(size=(60, 8)) + y[:, None], NaiveBayes(binning="mdl")
    verdict = (
        DependencyDiagnostics(binning="mdl", candidates=["NaiveBayes"])
        .fit(X, y)
        .verdict_
    )
    assert_verdict_equals_refits(verdict, model, X, y, np.ones(60))


@pytest.mark.parametrize(("seed", "symmetric"), [(1, True), (2, False)])
def test_fit_transform_equals_transform_after_a_refit(seed, symmetric):
    X, y, weights = small_table(seed)
    weights[5] = 0
    diagnostics = DependencyDiagnostics(
        **CODES, symmetric=symmetric, min_epsilon=1, candidates=[]
    )
    expected = clone(diagnostics).fit(X, y, weights).transform(X)
    for part in default_folds(X, y, weights)[:5]:
        refit = clone(diagnostics).fit(X, y, weights - part)
        expected[part > 0] = refit.transform(X[part > 0])
    assert_allclose(diagnostics.fit_transform(X, y, weights), expected, atol=1e-10)


def test_fit_transform_follows_cv():
    X, y = dependent_table(0)
    diagnostics = DependencyDiagnostics(cv=KFold(3), candidates=[])
    expected = [
        clone(diagnostics).fit(X[train], y[train]).transform(X[test])
        for train, test in KFold(3).split(X)
    ]
    assert_allclose(diagnostics.fit_transform(X, y), np.vstack(expected), atol=1e-10)


@pytest.mark.parametrize("cv", [None, TimeSeriesSplit(2)])
@pytest.mark.parametrize("n_levels", [3, 500])
def test_fit_transform_does_not_leak_random_labels(n_levels, cv):
    rng = np.random.default_rng(0)
    X, y = rng.integers(n_levels, size=(3000, 4)), rng.integers(2, size=3000)
    diagnostics = DependencyDiagnostics(
        categorical_features="all", candidates=[], cv=cv
    )
    columns = diagnostics.fit_transform(X, y)
    for rows in np.split(np.arange(3000), 3):  # the first third is in no test fold
        tree = DecisionTreeClassifier(random_state=0).fit(
            columns[rows[::2]], y[rows[::2]]
        )
        assert tree.score(columns[rows[1::2]], y[rows[1::2]]) < 0.57


@pytest.mark.usefixtures("one_repeat")
def test_sparse_and_dense_tables_get_the_same_folds():
    X, y = dependent_table(0, missing=0.05)
    X[1:, 0], weights = X[1:, 0] + 1, np.random.default_rng(0).uniform(1, 2, 200)
    dense, stored = (
        DependencyDiagnostics().fit(table, y, weights)
        for table in (X, sparse.csr_array(X))
    )
    assert stored.verdict_.log_losses == pytest.approx(dense.verdict_.log_losses)
    assert_allclose(stored.pairs_["gain"], dense.pairs_["gain"], atol=1e-12)


@pytest.mark.usefixtures("one_repeat")
def test_no_call_leaves_pair_statistics_behind():
    X, y = dependent_table(0)
    diagnostics, model = DependencyDiagnostics(), sknbdiag.SymmetricGNB().fit(X, y)
    diagnostics.fit_transform(X, y)
    diagnostics.evaluate(X, y)
    diagnostics.to_html()
    model.factorization(X)
    gc.collect()
    assert not [found for found in gc.get_objects() if type(found) is PairStatistics]


@pytest.mark.parametrize("cv", [None, KFold(3)])
def test_folds_side_by_side_give_the_same_findings(cv, monkeypatch):
    monkeypatch.setattr(_folds, "_LEAST_SHARED_WORK", 0)
    n_workers = []

    def spy(tasks, n, inner=_out_of_fold.side_by_side):
        n_workers.append(n)
        return inner(tasks, n)

    monkeypatch.setattr(_out_of_fold, "side_by_side", spy)
    X, y = dependent_table(0, 2000)
    one, two = (DependencyDiagnostics(cv=cv, n_jobs=n).fit(X, y) for n in (1, 2))
    assert one.verdict_.log_losses == two.verdict_.log_losses
    assert_array_equal(one.causes_["score"], two.causes_["score"])
    assert_array_equal(one.pairs_["gain"], two.pairs_["gain"])
    # Two folds of WeightedGNB would not fit in this, and two folds' counts do.
    DependencyDiagnostics(cv=cv, n_jobs=2, max_memory=2**23).fit(X, y)
    assert n_workers == [1, 2, 1, 2]


def test_with_groups_weighted_gnb_scores_as_its_whole_fits_do():
    X, y = dependent_table(0, 900)
    groups = np.arange(900) // 10
    X = np.column_stack([X, groups // 2])  # which is often new in a fold
    diagnostics = DependencyDiagnostics(candidates=["WeightedGNB"], **CODES)
    diagnostics.fit(X, y, groups=groups)
    order = analysis_of(diagnostics).candidates[-1].estimator.max_order
    rows = Sample.whole(read_input(X), read_target(y, 900, None))
    data = Data.of(rows, diagnostics._encoder, groups, None)
    losses = []
    for train, test, _ in given_splits(data, None):
        model = WeightedGNB(max_order=order, **CODES)
        model.fit(X[train], y[train], groups=groups[train])
        losses.append(log_loss(y[test], model.predict_proba(X[test])))
    assert diagnostics.verdict_.log_losses["WeightedGNB"] == pytest.approx(
        np.mean(losses), 1e-4
    )
