"""The SQL gives ``predict_proba``, on real databases."""

import os
import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import pandas as pd
import psycopg
import pytest
from numpy.testing import assert_allclose

from sknbdiag import AODE, TAN, NaiveBayes, WeightedGNB
from sknbdiag.export import to_sql
from tests.conftest import require
from tests.models.tables import read_twice

from .tables import new_rows, table

TYPES = {"f": "DOUBLE PRECISION", "i": "BIGINT", "b": "BOOLEAN", "M": "TIMESTAMP"}
TABLE = 'my "rows"'


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def connect(dialect):
    if dialect == "postgres":
        address = os.environ.get("SKNBDIAG_POSTGRES")
        require(address, "needs a PostgreSQL server: set SKNBDIAG_POSTGRES")
        return psycopg.connect(address, cursor_factory=psycopg.RawCursor)
    return (sqlite3 if dialect == "sqlite" else duckdb).connect(":memory:")


@pytest.fixture(params=["sqlite", "duckdb", "postgres"])
def run(request):
    """Give a function from a model and rows to the probabilities that SQL gives."""
    dialect = request.param

    def plain(value):
        if isinstance(value, pd.Timestamp) and dialect == "sqlite":
            return str(value)
        return None if pd.isna(value) else value

    def run(model, X):
        X = X.assign(key=np.arange(len(X)))
        types = TYPES | {"m": "INTERVAL"}
        columns = [
            f"{quoted(n)} {types.get(c.dtype.kind, 'TEXT')}" for n, c in X.items()
        ]
        marks = [
            f"${j + 1}" if dialect == "postgres" else "?" for j in range(X.shape[1])
        ]
        query = to_sql(model, TABLE, dialect=dialect, keep=["key"])
        with closing(connect(dialect)) as database:
            cursor = database.cursor()
            cursor.execute(f"CREATE TEMP TABLE {quoted(TABLE)} ({', '.join(columns)})")
            cursor.executemany(
                f"INSERT INTO {quoted(TABLE)} VALUES ({', '.join(marks)})",
                [[plain(v) for v in row] for row in X.astype(object).to_numpy()],
            )
            found = np.array(sorted(cursor.execute(query).fetchall()), float)
            names = [column[0] for column in cursor.description]
        assert names == ["key", *(f"proba_{label}" for label in model.classes_)]
        return found[:, 1:]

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


@pytest.mark.parametrize("cls", [NaiveBayes, TAN, WeightedGNB])
def test_two_features_read_one_column(run, cls):
    model, X, twin, doubled = read_twice(cls)
    assert_allclose(run(model, X[:50]), twin.predict_proba(doubled[:50]), atol=1e-12)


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
    y = np.arange(20) % 2
    X = pd.DataFrame(np.tile(y[:, None] == 1, 1100)).add_prefix("x")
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
