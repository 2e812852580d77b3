"""However a table stores a value, SQL scores it as Python does, or gives no number."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from sknbdiag import NaiveBayes

from .databases import DIALECTS, ERRORS, scored

TEXTS = {
    "sqlite": ["TEXT", "", "TEXT COLLATE NOCASE", "TEXT COLLATE RTRIM"],
    "duckdb": ["VARCHAR", "VARCHAR COLLATE NOCASE", "VARCHAR COLLATE NOACCENT"],
    "postgres": ["TEXT", "VARCHAR(40)", "TEXT COLLATE pg_temp.caseless"],
}
DOUBLE, WHOLE = "DOUBLE PRECISION", ["BIGINT", "DECIMAL(30, 2)"]
ALL = {"categorical_features": "all"}


def stored(values, types, convert=lambda value: value):
    return [(kind, list(map(convert, values))) for kind in types]


def as_text(values, dialect):
    padded = ["CHAR(30)"] * (dialect == "postgres")
    return stored(values, TEXTS[dialect][:2] + padded, str)


def words(rng, dialect):
    known = ["a", "A", "a ", "é", "e", "", "it's", "(unseen)", "\\n", "1"]
    values = [*known, "b", "A ", "É", "01"]
    return known, ALL, values, stored(values, TEXTS[dialect])


def padded_words(rng, dialect):
    known = ["a   ", "bc  ", "defg"]
    return known, ALL, known, stored(known, ["CHAR(4)"])


def text_codes(rng, dialect):
    codes = rng.permutation(900)[:9].tolist()
    values = [f"{code:05d}" for code in codes]
    forms = stored(codes, [*WHOLE, DOUBLE, "REAL"]) + as_text(values, dialect)
    return values[:7], ALL, values, forms


def number_codes(rng, dialect):
    values = (rng.permutation(900)[:9] - 400).tolist()
    forms = stored(values, [*WHOLE, "SMALLINT", DOUBLE]) + as_text(values, dialect)
    forms += stored(values, ["TEXT"], lambda v: f" {v:05.1f}")
    return values[:7], ALL, values, forms


def flags(rng, dialect):
    values = [False, True]
    forms = stored(values, ["BOOLEAN"]) + stored(values, ["INTEGER", DOUBLE], int)
    forms += as_text(values, dialect) + stored(values, ["TEXT"], lambda v: f"{v:d}")
    return values, {}, values, forms


def flags_as_numbers(rng, dialect):
    return [0, 1], {}, [0, 1], flags(rng, dialect)[3]


def flags_as_words(rng, dialect):
    values = ["false", "true"]
    return values, {}, values, stored([False, True], ["BOOLEAN"])


def fractions(rng, dialect):
    values = [0.656028, 0.493256, *rng.random(20).round(6).tolist()]
    forms = stored(values, [DOUBLE, "REAL", "DECIMAL(12, 6)"])
    return values[:-2], ALL, values, forms + as_text(values, dialect)


def single_precision(rng, dialect):
    known, _, values, forms = fractions(rng, dialect)
    widened = np.float32(values).tolist()  # as pandas stores a categorical
    forms += stored(widened, [DOUBLE, "TEXT"] if dialect == "sqlite" else [DOUBLE])
    return np.float32(known), ALL, np.float32(values), forms


def long_fractions(rng, dialect):
    values = (rng.normal(size=40) * 10.0 ** rng.integers(-30, 30, 40)).tolist()
    values = [np.inf, -np.inf, *values]
    return values[:-2], ALL, values, stored(values, [DOUBLE])


def on_edges(rng, dialect):
    edges = sorted({0.1, 0.656028, *rng.random(12).round(6).tolist()})
    values = [*edges, *(round(edge + 1e-6, 6) for edge in edges)]
    forms = stored(values, [DOUBLE, "REAL", "DECIMAL(12, 6)"])
    return values, {"binning": {"x": edges}}, values, forms + as_text(values, dialect)


def beside_edges(rng, dialect):
    edges = np.sort([0.656028, *rng.normal(size=12)])
    values = [*edges.tolist(), *np.nextafter(edges, 9).tolist()]
    return values, {"binning": {"x": edges}}, values, stored(values, [DOUBLE])


def huge_numbers(rng, dialect):
    values = [-(2**60) + int(v) for v in rng.permutation(99)[:40]]
    return values, {}, values, stored(values, WHOLE) + as_text(values, dialect)


def huge_codes(rng, dialect):
    values = [7, *(2**60 + int(v) for v in rng.permutation(9))]
    return values[:7], ALL, values, stored(values, WHOLE) + as_text(values, dialect)


def huge_text_codes(rng, dialect):
    known, _, values, forms = huge_codes(rng, dialect)
    return list(map(str, known)), ALL, list(map(str, values)), forms


def mixed(rng, dialect):
    values = [1, 2.5, "many", "few", 9, "new"]
    return values[:4], ALL, values, as_text(values, dialect)


def pooled(rng, dialect):
    values = [10, 20, 30, 40, 50, 60]
    forms = stored(values, WHOLE) + as_text(values, dialect)
    known = [f"{v}" for v in values[:2] * 30 + values[2:5]]
    return known, ALL | {"min_frequency": 12}, values, forms


def numerals(rng, dialect):
    numbers = rng.normal(size=300).round(4).tolist()
    known = [*map(str, numbers), "n/a"]
    values = [*known[:20], "n/a", "?", "", "1e2"]
    return known, {}, values, stored(values, TEXTS[dialect][:2])


def times(rng, dialect, zone=None):
    start = pd.Timestamp("1969-12-31 23:59:59", tz=zone).as_unit("us")
    spans = rng.integers(10**13, size=8) * rng.choice([-1, 1], 8)
    edges = [start + pd.Timedelta(int(span), "us") for span in np.sort(spans)]
    values = [*edges, *(edge + pd.Timedelta(1, "us") for edge in edges), start]
    kinds = ["TIMESTAMPTZ" if zone else "TIMESTAMP"]
    forms = stored(values, kinds, str) + stored(values, kinds, pd.Timestamp.isoformat)
    return values, {"binning": {"x": edges}}, values, forms


def zoned_times(rng, dialect):
    return times(rng, dialect, "America/New_York")


def days(rng, dialect):
    values = list(pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.permutation(9), "D"))
    forms = stored(values, ["DATE", "TIMESTAMP"], lambda day: str(day.date()))
    return values[:7], ALL, values, forms


def fitted(known, parameters, rng):
    """Return a model of three classes, in which each level has odds of its own."""
    repeats = rng.integers(1, 2 if len(known) > 100 else 12, len(known))
    x = pd.Series(known).repeat(repeats)
    y = rng.integers(3, size=len(x))
    weights = rng.uniform(0.9, 1.1, len(x))
    return NaiveBayes(**parameters).fit(pd.DataFrame({"x": x}), y, weights)


KINDS = [
    *(words, padded_words, text_codes, number_codes, mixed, pooled, numerals),
    *(flags, flags_as_numbers, flags_as_words),
    *(fractions, single_precision, long_fractions, on_edges, beside_edges),
    *(huge_numbers, huge_codes, huge_text_codes, times, zoned_times, days),
]


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(2))
def test_a_value_scores_alike_in_every_type_that_holds_it(dialect, kind, seed):
    rng = np.random.default_rng(seed)
    known, parameters, values, forms = kind(rng, dialect)
    model = fitted(known, parameters, rng)
    expected = [pd.DataFrame({"x": values}), {"x": [None]}]
    expected = np.vstack(list(map(model.predict_proba, expected)))
    assert len(np.unique(expected, axis=0)) > 2
    for declared, cells in forms:
        X = pd.DataFrame({"x": pd.Series([*cells, None], dtype=object)})
        found = scored(dialect, model, X, {"x": declared}).to_numpy(float)
        assert_allclose(found, expected, atol=1e-12, err_msg=declared)


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize("kind", [on_edges, number_codes, flags, huge_numbers])
def test_empty_text_in_place_of_a_number_is_missing(dialect, kind):
    model = fitted(*kind(rng := np.random.default_rng(0), dialect)[:2], rng)
    found = scored(dialect, model, pd.DataFrame({"x": ["", " "]}))
    assert_allclose(found, model.predict_proba({"x": [None, None]}))


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize(
    ("known", "declared", "cell"),
    [
        *(([0.5, 1.5], "TEXT", text) for text in ("abc", "1,5", "12 kg", "1.2.3")),
        ([0.5, 1.5], "DATE", "2020-01-01"),
        ([0.5, 1.5], "BYTEA", b"1"),
        ([False, True], "TEXT", "maybe"),
        (["rent", "own"], "INTEGER", 1),
        (["rent", "own"], "BYTEA", b"own"),
        (["1", "01"], "INTEGER", 1),
        ([str(2**60), str(2**60 + 1)], DOUBLE, 2.0**60),
        ([*map(str, np.arange(200) / 8), "n/a"], "TEXT", "1,2"),
        *(
            (pd.date_range("2020", periods=2, tz=zone), declared, cell)
            for zone, declared, cell in [
                (None, "TIMESTAMPTZ", "2020-01-01 00:00:00+01:00"),
                ("UTC", "TIMESTAMP", "2020-01-01 00:00:00"),
                ("UTC", "DATE", "2020-01-01"),
                (None, "INTEGER", 2459000),
                (None, "INTERVAL", "1 day"),
                *(
                    (None, "TEXT", t)
                    for t in ("now", "2020-02-30", "01/02/2020", "12:00")
                ),
            ]
        ),
    ],
)
def test_what_cannot_be_read_gives_no_number(dialect, known, declared, cell):
    model = fitted(known, {}, np.random.default_rng(0))
    X = pd.DataFrame({"x": [cell]}, dtype=object)
    try:
        found = scored(dialect, model, X, {"x": declared}, predictions=True, reasons=1)
    except ERRORS as error:
        assert dialect != "sqlite"
        assert "syntax error" not in str(error)  # noqa: PT017
    else:
        assert found.isna().all(axis=None)
