"""``fit_transform`` under ``output="errors"``: no row's values know its label."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    LeaveOneGroupOut,
    LeaveOneOut,
    PredefinedSplit,
    RepeatedKFold,
    ShuffleSplit,
    TimeSeriesSplit,
    cross_val_score,
)
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeClassifier

from sknbdiag import DependencyDiagnostics, NaiveBayes
from sknbdiag.io import read_table
from tests.diagnostics.test_folds import default_folds


def transformer(**parameters):
    return DependencyDiagnostics(candidates=[], **parameters)


def noise(n_rows, n_columns, n_levels):
    rng = np.random.default_rng(0)
    X = np.char.add("v", rng.integers(n_levels, size=(n_rows, n_columns)).astype(str))
    return X, rng.integers(2, size=n_rows)


def tree_accuracy(columns, y):
    tree = DecisionTreeClassifier(random_state=0)
    cv = KFold(5, shuffle=True, random_state=1)
    return cross_val_score(tree, columns, y, cv=cv).mean()


def ranking(columns, y):
    """The AUC of the corrected log-odds."""
    return roc_auc_score(y, columns[:, :4] @ [-1, 1, -1, 1])


@pytest.mark.parametrize(
    "cv", [None, LeaveOneOut(), 100, ShuffleSplit(60, test_size=3, random_state=0)]
)
def test_a_tree_cannot_read_the_labels_back_from_small_folds(cv):
    X, y = noise(300, 2, 3)
    assert tree_accuracy(transformer(cv=cv).fit_transform(X, y), y) < 0.6


@pytest.mark.parametrize(("n_columns", "n_levels"), [(3, 3), (3, 6), (2, 30)])
@pytest.mark.parametrize("by_class", [False, True])
def test_weights_do_not_tell_the_labels(n_columns, n_levels, by_class):
    X, y = noise(600, n_columns, n_levels)
    weights = 1 + 4 * y if by_class else np.random.default_rng(1).integers(1, 10, 600)
    columns = transformer().fit_transform(X, y, weights)
    assert ranking(columns, y) < 0.56
    assert tree_accuracy(columns, y) < 0.58


def test_a_table_of_counts_keeps_its_signal():
    X = np.array([[a, b] for a in (0, 1) for b in (0, 1)] * 2)
    y, parity = np.arange(8) // 4, X[:, 0] ^ X[:, 1]
    counts = np.where(y == parity, 900, 100) + np.arange(8)
    odds = transformer().fit_transform(X, y, counts)[:, :4] @ [-1, 1, -1, 1]
    assert_allclose(odds, np.log(9) * (2 * parity - 1), atol=0.3)


@pytest.mark.parametrize("kind", ["duplicates", "weights", "groups", "group by group"])
def test_a_subject_does_not_learn_from_its_own_rows(kind):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(200, 20)), rng.integers(2, size=200)
    of = np.arange(200).repeat(1 if kind == "weights" else 4)
    X, y, options = X[of], y[of], {}
    if kind == "weights":
        options["sample_weight"] = np.full(200, 4)
    elif kind != "duplicates":
        X, options["groups"] = X + rng.normal(0, 0.01, X.shape), of
    cv = LeaveOneGroupOut() if kind == "group by group" else None
    assert ranking(transformer(cv=cv).fit_transform(X, y, **options), y) < 0.62


@pytest.mark.parametrize(
    "options",
    [{}, {"binning": "mdl"}, {"max_memory": 100_000}],
    ids=["default", "bins placed by class", "levels chosen by class"],
)
@pytest.mark.filterwarnings("ignore:.*cannot pair every level")
def test_the_default_folds_share_nothing_that_read_the_labels(options):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 8))
    y = (X[:, 0] + X[:, 1] * X[:, 2] > 0).astype(int)
    model = transformer(**options)
    columns, test = model.fit_transform(X, y), default_folds(X, y)[2] > 0
    expected = clone(model).fit(X[~test], y[~test]).transform(X[test])
    assert_allclose(columns[test], expected, atol=1e-10)


def test_repeated_folds_give_the_first_repeat():
    X, y = noise(200, 4, 3)
    once, often = (
        transformer(cv=RepeatedKFold(n_repeats=n, random_state=0)).fit_transform(X, y)
        for n in (1, 3)
    )
    assert_allclose(often, once)


@pytest.mark.parametrize(
    ("cv", "n_early"),
    [
        (TimeSeriesSplit(2), 100),
        (TimeSeriesSplit(14, gap=5), 20),
        (PredefinedSplit(np.where(np.arange(300) < 200, -1, 0)), 200),
    ],
)
def test_rows_that_are_never_tested_learn_only_from_each_other(cv, n_early):
    X, y = noise(300, 6, 10)
    columns = transformer(cv=cv).fit_transform(X, y)
    alone = transformer().fit_transform(X[:n_early], y[:n_early])
    assert_allclose(columns[:n_early], alone, atol=1e-10)


def test_joined_splits_keep_their_gaps():
    X, y = noise(120, 6, 10)
    rows = np.arange(120)
    cv = [(rows[(rows != i) & (rows >= 20)], [i]) for i in range(20, 120)]
    changed = np.where(rows < 20, 1 - y, y)
    first, second = (transformer(cv=cv).fit_transform(X, v) for v in (y, changed))
    assert_allclose(first[20:], second[20:])


@pytest.mark.parametrize("routed", [False, True])
@pytest.mark.parametrize("cv", [None, GroupKFold(3)])
def test_a_pipeline_gets_the_cross_fitted_columns(routed, cv):
    (X, y), groups = noise(200, 3, 4), np.arange(200) // 5
    X = pd.DataFrame(X, columns=list("abc"), index=np.arange(200)[::-1])
    step = transformer(cv=cv)
    expected = clone(step).fit_transform(X, y, groups=groups)
    with sklearn.config_context(enable_metadata_routing=routed):
        first = make_union(step) if routed else step
        pipeline = make_pipeline(first, FunctionTransformer())
        key = "groups" if routed else "dependencydiagnostics__groups"
        found = pipeline.set_output(transform="pandas").fit_transform(
            X, y, **{key: groups}
        )
    assert found.index.equals(X.index)
    assert_allclose(found, expected)


def test_boosting_on_two_columns_of_adult_is_as_good_as_naive_bayes(data_dir):
    X = read_table(data_dir / "uci/adult-train.csv", header=False)
    X, y = X.iloc[:, [1, 6]], X.iloc[:, -1]
    boosted = make_pipeline(transformer(), HistGradientBoostingClassifier())
    ours, naive = (
        model.fit(X[:20_000], y[:20_000]).score(X[20_000:], y[20_000:])
        for model in (boosted, NaiveBayes())
    )
    assert ours > naive - 0.01


@pytest.mark.parametrize(
    ("n_columns", "n_levels", "by_class"), [(3, 3, True), (2, 30, False)]
)
def test_repeated_rows_do_not_tell_the_labels(n_columns, n_levels, by_class):
    X, y = noise(600, n_columns, n_levels)
    source = np.arange(600).repeat(1 + 4 * y if by_class else 3)
    columns = transformer().fit_transform(X[source], y[source])
    once = columns[np.unique(source, return_index=True)[1]]
    assert ranking(once, y) < 0.56
    assert tree_accuracy(once, y) < 0.6


def test_rows_of_no_weight_among_many_folds():
    X, y = noise(60, 2, 3)
    columns = transformer(cv=LeaveOneOut()).fit_transform(X, y, np.arange(60) % 3)
    assert np.isfinite(columns).all()
