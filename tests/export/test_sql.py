"""The SQL gives ``predict_proba``, on real databases."""

import re
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from sknbdiag import AODE, TAN, NaiveBayes, WeightedGNB
from sknbdiag.export import to_sql

from .databases import DIALECTS, connect, scored
from .tables import new_rows, table


@pytest.fixture(params=DIALECTS)
def run(request):
    """Give a function from a model and rows to the probabilities that SQL gives."""
    dialect = request.param

    def run(model, X):
        found = scored(dialect, model, X)
        assert list(found) == [f"proba_{label}" for label in model.classes_]
        return found.to_numpy(float)

    run.dialect = dialect
    return run


@pytest.mark.parametrize("cls", [NaiveBayes, TAN, WeightedGNB])
@pytest.mark.parametrize(
    ("n_classes", "parameters"),
    [
        (2, {"categorical_features": ["select"]}),
        # Many rows lie on these edges.
        (3, {"binning": {"size": [-0.7, 0, 0.1, 0.3]}, "missing": "ignore"}),
        (2, {"min_frequency": 160, "class_prior": "uniform", "binning": "uniform"}),
    ],
)
def test_sql_equals_predict_proba(run, cls, n_classes, parameters):
    model, X = cls(**parameters).fit(*table(n_classes=n_classes)), new_rows()
    assert_allclose(run(model, X), model.predict_proba(X), rtol=0, atol=1e-9)


def test_a_date_on_an_edge_is_in_the_lower_bin(run):
    days = pd.date_range("1969-12-30 12:00", periods=6, unit="us")
    X = pd.DataFrame({"day": days})
    model = NaiveBayes(binning={"day": list(days[[1, 3]])}).fit(X, [0, 0, 1, 1, 2, 2])
    assert run(model, X).argmax(axis=1).tolist() == [0, 0, 1, 1, 2, 2]


def test_durations(run):
    X = pd.DataFrame({"wait": pd.to_timedelta(np.arange(40) * 5, unit="h")})
    model = NaiveBayes().fit(X, np.arange(40) > 22)
    if run.dialect == "sqlite":
        with pytest.raises(ValueError, match="'wait' holds durations"):
            run(model, X)
    else:
        assert_allclose(run(model, X), model.predict_proba(X))


def test_many_columns_and_certain_predictions(run):
    # DuckDB is far from its limit on columns either way, and is slow to plan so many.
    y, width = np.arange(20) % 2, 300 if run.dialect == "duckdb" else 1100
    X = pd.DataFrame(np.tile(y[:, None] == 1, width)).add_prefix("x")
    model = NaiveBayes().fit(X, y)
    assert_allclose(run(model, X[:2]), np.eye(2), atol=1e-12)


def test_a_model_that_learned_nothing(run):
    X = pd.DataFrame({"same": [1, 1, 1]})
    assert_allclose(run(NaiveBayes().fit(X, [0, 1, 1]), X), [[0.4, 0.6]] * 3)
    assert_allclose(run(WeightedGNB().fit(X, [1, 1, 1]), X), 1)


def test_a_missing_column_is_an_error_and_a_schema_is_understood():
    model = NaiveBayes().fit({"home": ["rent", "own"]}, [0, 1])
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE TABLE t (house TEXT)")
        with pytest.raises(sqlite3.OperationalError, match="home"):
            database.execute(to_sql(model, "main.t", dialect="sqlite"))


@pytest.mark.parametrize(
    ("X", "y", "dialect", "message"),
    [
        (np.eye(2).repeat(1100, axis=1), [0, 1], "sqlite", "SelectFromModel"),
        ({"a" * 64: [0, 1]}, [0, 1], "postgres", "cannot have the name"),
        ({"a": [0, 1]}, ["yes", "Yes"], "duckdb", "for one name"),
        ({"a": ["x\0y", "z"]}, [0, 1], "duckdb", "SQL text cannot hold"),
        ({"a": [0, 1]}, [0, 1], "oracle", "'dialect'"),
    ],
)
def test_what_a_dialect_cannot_hold_is_refused(X, y, dialect, message):
    with pytest.raises(ValueError, match=message):
        to_sql(NaiveBayes().fit(X, y), "t", dialect=dialect)


def test_too_many_values_and_other_models_are_refused():
    X = np.random.default_rng(0).integers(600, size=(9000, 2))
    model = TAN(categorical_features="all").fit(X, np.arange(9000) % 2)
    with pytest.raises(ValueError, match="min_frequency"):
        to_sql(model, "t", dialect="duckdb")
    with pytest.raises(TypeError, match="NaiveBayes, TAN or WeightedGNB"):
        to_sql(AODE(), "t", dialect="duckdb")


def test_huge_integers_and_the_pool_are_read_as_in_python(run):
    place = np.arange(200)
    words = np.where(place % 2, "common", place.astype(str))
    X = pd.DataFrame({"serial": 2**60 + place, "word": words})
    model = NaiveBayes(min_frequency=5, categorical_features=["word"])
    model.fit(X, (place > 120) | (place % 4 == 0))
    X.loc[::4, "word"] = "new"
    assert_allclose(run(model, X), model.predict_proba(X), atol=1e-12)


def test_128_classes(run):
    X = pd.DataFrame({"c": np.arange(1280.0), "d": np.arange(1280) % 128 // 9})
    model = NaiveBayes().fit(X, np.arange(1280) % 128)
    assert_allclose(run(model, X[::99]), model.predict_proba(X[::99]), atol=1e-12)


def test_a_feature_of_many_bins(run):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.integers(60, size=3000) / 10})
    edges = {"x": np.arange(1, 59) / 10}
    model = NaiveBayes(binning=edges).fit(X, rng.random(3000) < X.x / 6)
    new = pd.DataFrame({"x": [*np.arange(-1, 62) / 10, np.nan, np.inf, -np.inf]})
    assert_allclose(run(model, new), model.predict_proba(new), atol=1e-12)


def test_names_may_be_those_of_the_statement(run):
    names = ["unreadable", "top score", "inputs", "t", "kept key", "a\n-- b", "é" * 31]
    X = pd.DataFrame(
        np.random.default_rng(0).choice(["p\n  q", "r"], (60, 7)), None, names
    )
    model = TAN().fit(X, np.arange(60) % 3)
    assert_allclose(run(model, X), model.predict_proba(X), atol=1e-12)


def test_a_table_may_have_the_name_of_a_step():
    model = NaiveBayes().fit({"x": [0, 1]}, [0, 1])
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE TABLE Scores AS SELECT 1 AS x")
        found = database.execute(to_sql(model, "Scores", dialect="sqlite")).fetchall()
    assert_allclose(found, model.predict_proba({"x": [1]}))


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_merged_bin_has_one_branch_on_a_line_of_its_own(dialect):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"age": rng.uniform(18, 80, 4000)})
    y = rng.random(4000) < np.where(X.age > 40, 0.1, 0.7)
    model = WeightedGNB(monotonic_cst={"age": -1}).fit(X, y)
    query = to_sql(model, "t", dialect=dialect)
    branches = re.findall(r'(?m)^ +(?:WHEN "age" <= .*|\S+,  -- up to .*)$', query)
    n_steps = np.count_nonzero(np.diff(model.decision_function(X.sort_values("age"))))
    assert 0 < len(branches) == n_steps


@pytest.mark.parametrize("kind", ["f8", "f4"])
def test_floats_of_many_digits_are_compared_as_numbers(run, kind):
    k = np.arange(200) % 4
    X = pd.DataFrame(
        {"a": (k / 3).astype(kind), "b": (12345.67 + k / 100).astype(kind)}
    )
    X = X.assign(c=X["b"], d=(0.1 * k).astype(kind))
    binning = {"c": [12345.67, 12345.68, 12345.69], "d": [0.1]}
    model = NaiveBayes(categorical_features=["a"], binning=binning).fit(
        X, k % 2 * k > 1
    )
    types = dict.fromkeys(X, "REAL" if kind == "f4" else "DOUBLE PRECISION")
    # SQLite has only doubles.
    rows = X.astype(float) if run.dialect == "sqlite" else X
    found = scored(run.dialect, model, X, types)
    assert_allclose(found, model.predict_proba(rows), atol=1e-12)


@pytest.mark.parametrize("digits", [15, 17])
def test_sqlite_finds_fractions_in_the_text_of_any_version(digits):
    X = pd.DataFrame({"a": np.arange(90) % 3 / 3 + 0.1})
    model = NaiveBayes(categorical_features="all").fit(X, X["a"] > 0.5)
    found = scored("sqlite", model, X.map(f"{{:.{digits}g}}".format))
    assert_allclose(found, model.predict_proba(X))


def test_postgres_gives_no_score_where_its_setting_rounds_a_code():
    X = pd.DataFrame({"code": ["1234561", "1234562", "7"] * 9})
    model = NaiveBayes().fit(X, X["code"] == "1234561")
    found = scored("postgres", model, X[:3].astype(float), {"code": "REAL"})
    assert found.iloc[:2].isna().all(axis=None)
    assert_allclose(found.iloc[2:], model.predict_proba(X[2:3]))


def test_postgres_scores_a_view_of_constants():
    X = pd.DataFrame({"member": [True, False] * 9, "age": np.arange(18.0)})
    model = NaiveBayes().fit(X, X["member"])
    with closing(connect("postgres")) as database:
        database.execute("CREATE TEMP VIEW v AS SELECT true AS member, ''::text AS age")
        found = database.execute(to_sql(model, "v", dialect="postgres")).fetchall()
    assert_allclose(found, model.predict_proba({"member": [True], "age": [np.nan]}))


def test_every_column_can_be_a_reason(run):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(500, 30))).add_prefix("c")
    model = NaiveBayes().fit(X, (X.sum(axis=1) > 0).astype(int))
    found = scored(run.dialect, model, X[:5], reasons=30).filter(like="reason")
    for row, parts in zip(
        found.to_numpy(), model.contributions(X[:5])[:, :-1], strict=True
    ):
        order = np.argsort(-parts.round(9), kind="stable")[: (parts >= 0.005).sum()]
        assert [r.split()[0] for r in row if pd.notna(r)] == X.columns[order].tolist()
