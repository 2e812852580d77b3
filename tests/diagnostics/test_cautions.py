"""Each caution fires on its own fault, and on nothing like it."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold

from benchmarks.verdict._simulations import independent
from sknbdiag import DependencyDiagnostics

pytestmark = [
    pytest.mark.usefixtures("one_repeat"),
    pytest.mark.filterwarnings("ignore::UserWarning"),
]
N = 2000


@pytest.fixture
def rng():
    return np.random.default_rng(1)


@pytest.fixture
def table(rng):
    X, y = independent(rng, 6, 0, 2, 0.4, n_rows=N)
    return pd.DataFrame(X, columns=list("abcdef")), y


def cautions_of(X, y, **options):
    verdict = DependencyDiagnostics(candidates=["TAN"]).fit(X, y, **options).verdict_
    sentences = list(verdict.cautions.values())
    assert verdict.sentences[1 : 1 + len(sentences)] == sentences
    return verdict.cautions


def words(rng):
    return [" ".join(f"w{i}" for i in rng.integers(300, size=12)) for _ in range(N)]


@pytest.mark.parametrize(
    ("kind", "column"),
    [
        ("leak", lambda rng, y: np.array(["stayed", "left"])[y]),
        ("leak", lambda rng, y: y + rng.random(N)),
        ("leak", lambda rng, y: np.where(y, rng.normal(size=N), np.nan)),
        (None, lambda rng, y: [f"k{i}" for i in rng.permutation(N)]),
        ("identifier", lambda rng, y: 5000 + rng.permutation(N)),
        (None, lambda rng, y: words(rng)),
        (None, lambda rng, y: y + rng.normal(0, 0.4, N)),
        (None, lambda rng, y: rng.integers(10**6, size=N)),
        (None, lambda rng, y: rng.integers(100, size=N).astype(str)),
        (None, lambda rng, y: [" "] * 9 + [f"{v:.4f}" for v in rng.random(N - 9)]),
    ],
)
def test_one_more_column(table, rng, kind, column):
    X, y = table
    cautions = cautions_of(X.assign(extra=column(rng, y)), y)
    assert list(cautions) == [kind] * bool(kind)
    assert all("'extra'" in sentence for sentence in cautions.values())


def test_a_subjects_key(table, rng):
    X, y = table
    subject = rng.integers(400, size=N)
    X = X.iloc[subject].assign(now=rng.normal(size=N), patient=subject)
    assert "'patient'" in cautions_of(X, y[subject])["repeats"]
    assert cautions_of(X.drop(columns="patient"), y[subject], groups=subject) == {}


def test_a_drifting_class_share(table, rng):
    X, y = table
    order = np.argsort(y + rng.normal(0, 1.5, N))
    assert list(cautions_of(X.iloc[order], y[order])) == ["order"]


def test_neighbours_that_are_alike(table, rng):
    X, y = table
    cautions = cautions_of(X.assign(price=rng.normal(size=N).cumsum()), y)
    assert "'price'" in cautions["order"]


def test_a_file_sorted_by_class_is_not_drift(table):
    X, y = table
    order = np.argsort(y, kind="stable")
    assert cautions_of(X.iloc[order], y[order]) == {}


def test_chance_repeats_in_a_narrow_table_are_not_duplicates(rng):
    assert cautions_of(*independent(rng, 4, 3, 2, 0.7)) == {}


@pytest.mark.parametrize(
    "name", ["Adult", "Chess (kr-kp)", "Segment", "Wine", "House-votes", "Mushroom"]
)
def test_ordinary_tables_get_none(load, rng, name):
    X, y = load(name)
    order = rng.permutation(len(y))
    assert cautions_of(X.iloc[order], y[order]) == {}


@pytest.mark.parametrize(("filled", "is_leak"), [((477, 9), True), ((400, 200), False)])
def test_a_column_that_is_filled_for_nearly_one_class(filled, is_leak):
    rng = np.random.default_rng(0)
    y, boat = rng.permutation(np.arange(1300) < 500), np.full(1300, None, object)
    rows = np.r_[np.flatnonzero(y)[: filled[0]], np.flatnonzero(~y)[: filled[1]]]
    boat[rows] = rng.choice(list("ABCDEF"), len(rows))
    diagnostics = DependencyDiagnostics(candidates=["NaiveBayes"])
    cautions = diagnostics.fit(
        {"age": rng.normal(y * 0.5), "boat": boat}, y
    ).verdict_.cautions
    assert ("'boat'" in cautions.get("leak", "")) == is_leak


def oversampled(X, n_rare, n_new):
    """Add rows between each of the first ``n_rare`` and its nearest, as SMOTE does."""
    rng, rare = np.random.default_rng(0), X[:n_rare]
    nearest = np.argsort(np.square(rare[:, None] - rare).sum(axis=2), axis=1)[:, 1:6]
    first = rng.integers(n_rare, size=n_new)
    second = nearest[first, rng.integers(5, size=n_new)]
    new = X[first] + rng.random((n_new, 1)) * (X[second] - X[first])
    y = np.r_[np.arange(len(X)) < n_rare, np.ones(n_new, bool)]
    order = rng.permutation(len(y))
    return np.vstack([X, new])[order], y[order]


@pytest.mark.parametrize(
    ("n_columns", "n_rare", "n_new", "stored"),
    [(8, 40, 520, "f8"), (2, 40, 520, "f8"), (50, 220, 160, "f8"), (6, 60, 480, "f4")],
)
def test_interpolated_rows(n_columns, n_rare, n_new, stored):
    X = np.random.default_rng(0).lognormal(size=(600, n_columns)) * 3.0 ** (
        np.arange(n_columns) % 4
    )
    diagnostics = DependencyDiagnostics(candidates=["NaiveBayes"])
    X, y = oversampled(X, n_rare, n_new)
    assert "SMOTE" in diagnostics.fit(X.astype(stored), y).verdict_.cautions["repeats"]


@pytest.mark.parametrize("kind", ["grid", "in step", "flag", "mostly zero"])
def test_rows_that_line_up_for_other_reasons(kind):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 3))
    X = {
        "grid": X.round(1),
        "in step": X[:, :1] * [1, 1.8, -3] + 32,
        "flag": np.c_[X[:, :2], X[:, 2] > 1],
        "mostly zero": np.where(rng.random((3000, 6)) < 0.3, rng.random((3000, 6)), 0),
    }[kind]
    diagnostics = DependencyDiagnostics(candidates=["NaiveBayes"])
    assert not diagnostics.fit(X, rng.integers(2, size=3000)).verdict_.cautions


@pytest.mark.parametrize("shuffle", [False, True])
def test_a_cv_that_tests_on_classes_it_did_not_train_on(shuffle):
    y, cv = (
        np.arange(3).repeat(60),
        KFold(3, shuffle=shuffle, random_state=0 if shuffle else None),
    )
    X = np.random.default_rng(0).normal(size=(180, 2)) + y[:, None]
    verdict = DependencyDiagnostics(cv=cv, candidates=["TAN"]).fit(X, y).verdict_
    assert ("order" in verdict.cautions) != shuffle
