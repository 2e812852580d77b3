import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_series_equal


def table(values, delimiter="\t"):
    return f"v{delimiter}k\n" + "".join(f"{v}{delimiter}x\n" for v in values)


def dates(*values):
    return pd.to_datetime(list(values), format="ISO8601").as_unit("us")


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "-2", "+3"], [1, -2, 3]),
        (["1", " ", "?"], [1, np.nan, np.nan]),
        (["1.5", "NA", "n/a", "null", "#DIV/0!", "-"], [1.5] + [np.nan] * 5),
        (["1e3", ".5", "-inf"], [1000, 0.5, -np.inf]),
        (["1.234", "2.345"], [1.234, 2.345]),
        (["1,234.5", "12", "1,00,000"], [1234.5, 12, 100_000]),
        (["1,234", "1,234,567"], [1234, 1_234_567]),
        (["1.234,5", "0,25"], [1234.5, 0.25]),
        (["1\xa0234,5", "1'000"], [1234.5, 1000]),
        (["−1.5", "(2.5)", "3.5-", "４．５"], [-1.5, -2.5, -3.5, 4.5]),
        (["$1,200.50", "-$3"], [1200.5, -3]),
        (["50%", "12.5 %"], [0.5, 0.125]),
        (["50%", "0", "0.0"], [0.5, 0, 0]),
        (["$67,349", "$0"], [67_349, 0]),
        (["£1,200", "£2,500"], [1200, 2500]),
        (["950 €", "2.155 €"], [950, 2155]),
        (["950", "2.155", "12.400", "730"], [950, 2155, 12_400, 730]),
        (["950", "2,155", "12,400", "730"], [950, 2155, 12_400, 730]),
        (["$3.499", "$0"], [3.499, 0]),
        (["1.250", "999", "0"], [1.25, 999, 0]),
        (["101.325", "100", "250"], [101.325, 100, 250]),
        (["9007199254740993", "1"], [9007199254740993, 1]),
        (["TRUE", "false"], [True, False]),
        (["true", ""], pd.array([True, None])),
        (["2024-01-31", "?", "NA"], dates("2024-01-31", None, None)),
        (["2024-01-31T10:30", "2024-02-01"], dates("2024-01-31 10:30", "2024-02-01")),
        (["2024-01-31 10:30+02:00"], dates("2024-01-31 08:30Z")),
        (["31/01/2024", "01/02/2024"], dates("2024-01-31", "2024-02-01")),
        (["1/31/24 1:05 PM", "2/1/99"], dates("2024-01-31 13:05", "1999-02-01")),
        (["31 Jan 2024", "Feb 1, 2024"], dates("2024-01-31", "2024-02-01")),
        (["25.03.85", "01.02.86"], dates("1985-03-25", "1986-02-01")),
        (
            ["1/31/2024 3:05 pm", "2/1/2024 12:00 am"],
            dates("2024-01-31 15:05", "2024-02-01"),
        ),
        (
            ["1500-01-31", "9999-12-31"],
            np.array(["1500-01-31", "9999-12-31"], "M8[us]"),
        ),
        (
            ["0:30", "36:00:01", "1:00 PM"],
            np.array([1800, 129_601, 46_800], "m8[s]").astype("m8[us]"),
        ),
        (["US", "NA", "None", "?", "NaN"], ["US", "NA", "None", np.nan, np.nan]),
        (["12345678901234567", ""], ["12345678901234567", np.nan]),
        (["", "?"], [np.nan, np.nan]),
    ],
)
def test_column_types(read, cells, expected):
    assert_series_equal(read(table(cells))["v"], pd.Series(expected, name="v"))


@pytest.mark.parametrize(
    "cells",
    [
        ["007", "12"],
        ["123456789012345678901234", "1"],
        ["1_000", "2"],
        ["+", "-"],
        ["10-19", "20-29"],
        ["$1", "€2"],
        ["5%", "12"],
        ["1,5", "1.5"],
        ["1.2.3", "10.20.30.100"],
        ["2024-02-30", "2024-01-01"],
        ["2024-13-01"],
        ["0x10", "0x11"],
        ["1.2.10", "1.13.10"],
    ],
)
def test_what_only_resembles_a_number_or_date_stays_text(read, cells):
    assert read(table(cells))["v"].tolist() == cells


@pytest.mark.parametrize(
    ("value", "delimiter", "point", "comma"),
    [
        ("1,234", "\t", 1234, 1.234),
        ("1.234", ";", 1.234, 1234),
        ("1.234 €", "\t", 1.234, 1234),
        ("1,234 €", "\t", 1234, 1.234),
    ],
)
def test_ambiguous_number(read, refusal, value, delimiter, point, comma):
    text = table(["7", value], delimiter)
    message = refusal(text)
    assert message.startswith(f"Line 3 has {value!r} in column 'v'")
    assert "decimal=" in message
    assert read(text, decimal=".")["v"].tolist() == [7, point]
    assert read(text, decimal=",")["v"].tolist() == [7, comma]


def test_other_columns_settle_an_ambiguity(read):
    assert read("a;b\n1.234;0,5\n")["a"][0] == 1234
    assert read("a;b\n1.234;0.5\n")["a"][0] == 1.234
    assert read("a;b\n01/02/2024;31/12/2024\n")["a"][0] == pd.Timestamp("2024-02-01")


def test_ambiguous_date(read):
    text = table(["01/01/2024", "01/02/2024"])
    with pytest.warns(UserWarning, match="Line 3 has '01/02/2024'.*dayfirst="):
        assert read(text)["v"][1] == "01/02/2024"
    assert read(text, dayfirst=True)["v"][1] == pd.Timestamp("2024-02-01")
    assert read(text, dayfirst=False)["v"][1] == pd.Timestamp("2024-01-02")


def test_stray_text_among_numbers_is_located(read):
    cells = ["1", "2", "about 3", "4", "5"]
    with pytest.warns(UserWarning, match="Line 4 has 'about 3' in column 'v'"):
        assert read(table(cells))["v"].tolist() == cells


@pytest.mark.parametrize(
    "cells",
    [["3/25/55", "1/30/69"], ["25 Mar 55", "30-Jan-69"], ["25.03.55", "30.01.1969"]],
)
def test_two_digit_years_take_the_shortest_span(read, cells):
    with pytest.warns(UserWarning, match="Line 2 .* taken to be in 1955"):
        assert read(table(cells))["v"].dt.year.tolist() == [1955, 1969]


@pytest.mark.parametrize(
    ("cells", "stray"),
    [
        (["$1.99", "$2.50", "free", "$1,200.00"], "free.*mostly numbers"),
        (["1,5", "2,5", "ca. 3", "4"], "ca. 3.*mostly numbers"),
        (
            ["2024-01-31", "2024-02-01", "unknown", "2024-02-03"],
            "unknown.*mostly dates",
        ),
        ([f"${n}.5" for n in range(20)] + ["unknown"] * 5, "unknown.*mostly numbers"),
        (["5%", "12", "7%"], "looks like numbers"),
        (["12E3", "120E2", "7E400"], "'12E3'.*left as text"),
        (["no", "no.", "ｎｏ"], "'v' has 'no', 'no.', 'ｎｏ'"),
        (["yes", "Yes", "no", "YES"], "'v' has 'yes', 'Yes', 'YES'"),
    ],
)
def test_text_that_may_not_be_meant_is_kept_with_a_warning(read, cells, stray):
    with pytest.warns(UserWarning, match=stray):
        assert read(table(cells))["v"].tolist() == cells


def test_a_lone_code_like_a_power_is_a_number_with_a_warning(read):
    with pytest.warns(UserWarning, match="'12E3'.*read as a number"):
        assert read(table(["12E3", "5"]))["v"].tolist() == [12_000, 5]


def test_a_flag_comes_before_what_the_values_suggest(read):
    assert read(table(["950 €", "2.155 €"]), decimal=".")["v"].tolist() == [950, 2.155]


@pytest.mark.parametrize(
    "levels", [["2", "3", "4", "more"], [*map(str, range(20)), ">20", ">20"]]
)
def test_numbers_and_an_open_end_are_levels(read, levels):
    cells = levels * 10
    assert read(table(cells))["v"].tolist() == cells
