"""Each caution fires on its own fault, and on nothing like it."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.verdict._simulations import independent
from sknbdiag import DependencyDiagnostics

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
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
        ("identifier", lambda rng, y: [f"k{i}" for i in rng.permutation(N)]),
        ("identifier", lambda rng, y: 5000 + rng.permutation(N)),
        ("text", lambda rng, y: words(rng)),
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


def test_chance_repeats_in_a_narrow_table_are_not_copies(rng):
    assert cautions_of(*independent(rng, 4, 3, 2, 0.7)) == {}


@pytest.mark.parametrize(
    "name", ["Adult", "Chess (kr-kp)", "Segment", "Wine", "House-votes", "Mushroom"]
)
def test_ordinary_tables_get_none(load, rng, name):
    X, y = load(name)
    order = rng.permutation(len(y))
    assert cautions_of(X.iloc[order], y[order]) == {}
