"""Rows a second of `to_sql`'s statement, in each database with its default settings."""

import os
import sqlite3
import time
from contextlib import closing
from typing import Any

import duckdb
import numpy as np
import pandas as pd
import psycopg

from sknbdiag import NaiveBayes, WeightedGNB
from sknbdiag.export import to_sql

from ._scale import long_table

N_ROWS, N_FEATURES, N_TRAINING = 100_000, 20, 3_000


def filled(dialect: str, X: pd.DataFrame) -> Any:
    """Return a connection with the rows in ``t``, or None if there is no server."""
    if dialect == "sqlite":
        X.to_sql("t", database := sqlite3.connect(":memory:"), index=False)
        return database
    if dialect == "duckdb":
        (embedded := duckdb.connect()).from_df(X).create("t")
        return embedded
    if not (address := os.environ.get("SKNBDIAG_POSTGRES")):
        return None
    try:
        server = psycopg.connect(address)
    except psycopg.OperationalError:
        return None
    server.execute(f"CREATE TEMP TABLE t ({', '.join(f'{n} float8' for n in X)})")
    with server.cursor().copy("COPY t FROM STDIN (FORMAT BINARY)") as copy:
        copy.set_types(["float8"] * X.shape[1])
        for row in X.to_numpy().tolist():
            copy.write_row(row)
    server.execute("ANALYZE t")
    return server


def measure() -> dict[str, dict[str, float] | None]:
    """Return rows a second by dialect and case, and None where there is no server."""
    numbers, y = long_table(N_ROWS)
    X = pd.DataFrame(numbers[:, :N_FEATURES]).add_prefix("x")
    naive, weighted = (
        cls().fit(X[:N_TRAINING], y[:N_TRAINING]) for cls in (NaiveBayes, WeightedGNB)
    )
    cases = {
        "NaiveBayes": (naive, 0),
        "NaiveBayes, with 3 reasons": (naive, 3),
        "WeightedGNB": (weighted, 0),
    }
    results: dict[str, dict[str, float] | None] = {}
    for dialect in "sqlite", "duckdb", "postgres":
        if (database := filled(dialect, X)) is None:
            results[dialect] = None
            continue
        rates = results[dialect] = {}
        with closing(database):
            for name, (model, reasons) in cases.items():
                query = to_sql(model, "t", dialect=dialect, reasons=reasons)
                start = time.perf_counter()
                rows = database.execute(query).fetchall()
                rates[name] = N_ROWS / (time.perf_counter() - start)
                found = np.sort([row[1] for row in rows])
                np.testing.assert_allclose(found, np.sort(model.predict_proba(X)[:, 1]))
    return results
