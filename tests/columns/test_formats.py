"""Strings that spell numbers or dates give the model of those numbers or dates."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from sknbdiag import DependencyDiagnostics, NaiveBayes, WeightedGNB, export
from tests.export.databases import ERRORS, scored

RNG = np.random.default_rng(0)
Y = RNG.integers(2, size=300)
NUMBERS = pd.Series((RNG.normal(Y, 1) * 1500).round(2))
MOMENTS = pd.Timestamp("2021-03-01") + pd.to_timedelta((NUMBERS * 9999).round(), "s")


def swapped(text):
    return text.translate(str.maketrans(",.", ".,"))


#: By name: the values, and how one is written.
FORMATS = {
    "thousands": (NUMBERS, "{:,.2f}".format),
    "dollars": (NUMBERS, lambda v: "-" * (v < 0) + f"${abs(v):,.2f}"),
    "accounts": (NUMBERS, lambda v: f"(£{-v:,.2f})" if v < 0 else f"£{v:,.2f}"),
    "euros": (NUMBERS, lambda v: swapped(f"{v:,.2f}") + "\xa0€"),
    "spaces": (NUMBERS, lambda v: f"{v:,.2f}".replace(",", "\u202f")),
    "percent": (NUMBERS, "{:.2f}%".format),
    "bounds": (NUMBERS.clip(-2000), lambda v: "<" * (v == -2000) + f"{v:.2f}"),
    "days": (MOMENTS.dt.floor("D"), lambda t: t.date().isoformat()),
    "moments": (MOMENTS, str),
    "with a T": (MOMENTS, pd.Timestamp.isoformat),
    "offsets": (MOMENTS.dt.tz_localize("UTC").dt.tz_convert("Europe/Oslo"), str),
    "Z": (MOMENTS.dt.tz_localize("UTC"), lambda t: t.strftime("%Y-%m-%dT%H:%M:%SZ")),
}
each_format = pytest.mark.parametrize(
    ("values", "write"), FORMATS.values(), ids=FORMATS
)


def tables(values, write):
    """Return a table as text and as values, each with some cells missing."""
    text = values.map(write).astype(object)
    text[:3] = ["unknown", None, "unknown"]
    return text.to_frame("x"), values.mask(values.index < 3).to_frame("x")


@each_format
def test_strings_give_the_model_of_their_values(values, write, tmp_path):
    as_text, as_values = tables(values, write)
    export.save(NaiveBayes().fit(as_text, Y), tmp_path / "model.json")
    model, peer = export.load(tmp_path / "model.json"), NaiveBayes().fit(as_values, Y)
    assert model.columns_["read_as"] == peer.columns_["read_as"]
    assert_allclose(model.predict_proba(as_text), peer.predict_proba(as_values))


@each_format
@pytest.mark.parametrize("dialect", ["sqlite", "duckdb", "postgres"])
def test_sql_reads_the_same_strings(values, write, dialect):
    as_text, _ = tables(values, write)
    model = NaiveBayes().fit(as_text, Y)
    assert_allclose(scored(dialect, model, as_text), model.predict_proba(as_text))


@pytest.mark.parametrize("dialect", ["sqlite", "duckdb", "postgres"])
@pytest.mark.parametrize(
    ("name", "cell"),
    [
        ("dollars", "€12.50"),
        ("euros", "1,200.50 €"),
        ("percent", "0.5"),
        ("days", "01/02/2021"),
        ("days", "2021-02-30"),
        ("moments", "2021-03-01 10:00:00+01:00"),
        ("offsets", "2021-03-01 10:00:00"),
    ],
)
def test_another_format_is_refused_and_never_guessed(name, cell, dialect):
    model = NaiveBayes().fit(tables(*FORMATS[name])[0], Y)
    new = pd.DataFrame({"x": [cell]})
    with pytest.raises(ValueError, match=f"'x' held .* but now holds '{cell[:5]}"):
        model.predict(new)
    try:
        found = scored(dialect, model, new)
    except ERRORS as error:
        assert "syntax error" not in str(error)  # noqa: PT017
    else:
        assert found.isna().all(axis=None)


def test_a_bare_number_is_no_percentage():
    model = NaiveBayes().fit(tables(*FORMATS["percent"])[0], Y)
    with pytest.raises(ValueError, match=r"0\.5% or 50%"):
        model.predict(pd.DataFrame({"x": [0.5]}))


@pytest.mark.parametrize(
    ("values", "write", "message"),
    [
        (MOMENTS, lambda t: t.strftime("%d/%m/%Y"), "pd.to_datetime"),
        (NUMBERS.abs(), lambda v: swapped(f"{v:,.0f}"), "separate thousands.*convert"),
        (NUMBERS, lambda v: "1.2.3" if v == NUMBERS[9] else str(v), "'1.2.3'.*missing"),
    ],
)
def test_an_ambiguous_column_gets_a_warning_with_the_remedy(values, write, message):
    with pytest.warns(UserWarning, match=message):
        NaiveBayes().fit(values.map(write).to_frame("x"), Y)


def test_postcodes_stay_categories():
    codes = np.random.default_rng(1).permutation(60)[2 * (np.arange(300) % 30) + Y]
    X = pd.DataFrame({"x": [f"0{1000 + code}" for code in codes]})
    with pytest.warns(UserWarning, match="numbers as text"):
        assert WeightedGNB().fit(X, Y).columns_["read_as"] == ["category"]


@pytest.mark.usefixtures("one_repeat")
@pytest.mark.filterwarnings("ignore:.*counts as missing")
@pytest.mark.parametrize("stray", ["<5", "12 or so"])
def test_one_stray_value_does_not_stop_the_verdict(stray):
    X = NUMBERS.astype(str).mask(NUMBERS.index == 7, stray).to_frame("x")
    found, peer = (
        DependencyDiagnostics(candidates=["WeightedGNB"]).fit(rows, Y).verdict_.errors
        for rows in (X, NUMBERS.to_frame())
    )
    assert found == pytest.approx(peer, abs=0.05)
