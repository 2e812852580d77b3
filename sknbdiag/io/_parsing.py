"""Recognize numbers and dates, in each of the ways that locales write them.

A *reading* is a column's values as parsed under one convention: a decimal mark, or an
order of day and month. It has shape (values,).
"""

import re
import unicodedata
from collections.abc import Sequence
from itertools import compress
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

#: int64 if every value is written as an integer, and otherwise float64.
Numbers: TypeAlias = NDArray[np.number[Any]]

_PLAIN = re.compile(r"[-+0-9.eE\n]*")
_LEADING_ZERO = re.compile(r"^0[0-9]+$", re.MULTILINE)
_TYPOGRAPHY = str.maketrans("−–’", "--'")
_UNIT = re.compile(r" ?([$€£¥₹%]) ?")


def _grammar(decimal: str, group: str) -> re.Pattern[str]:
    thousands = rf"[1-9][0-9]{{0,2}}(?:[{group} '][0-9]{{3}})+"
    lakhs = r"|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" if group == "," else ""
    digits = rf"(?:[0-9]+|{thousands}{lakhs})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+"
    return re.compile(rf"[-+]?(?:(?:{digits})(?:e[-+]?[0-9]+)?|inf|infinity)", re.I)


_GRAMMARS = {".": _grammar(".", ","), ",": _grammar(",", ".")}

_TIME = (
    r"(?:[T ]\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?(?:[AP]M|Z|UTC|[-+]\d\d:?(?:\d\d)?))?)?"
)
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_UNAMBIGUOUS = re.compile(
    rf"(?:\d{{4}}([-/.])\d\d?\1\d\d?|\d\d?([- ]){_MONTH}\2\d\d(?:\d\d)?"
    rf"|{_MONTH} \d\d?, \d{{4}}){_TIME}"
)
_YEAR_LAST = re.compile(rf"(\d\d?)([-/.])(\d\d?)\2(\d{{4}}|(?<=/)\d\d)({_TIME})")
_ZONE = re.compile(r":\d\d(?:\.\d+)? ?(?:Z|UTC|[-+][\d:]+)$")


def number_readings(values: Sequence[Any]) -> dict[str, Numbers]:
    """Return the values as numbers, for each decimal mark under which all are.

    The point comes first. Codes, which have leading zeros or too many digits for an
    integer, have no reading.
    """
    native = np.array([not isinstance(value, str) for value in values])
    stored = np.array(list(compress(values, native)) or np.empty(0, int))
    texts = [value for value in values if isinstance(value, str)]
    if stored.dtype.kind not in "if" or _LEADING_ZERO.search("\n".join(texts)):
        return {}
    # Texts are parsed apart from a spreadsheet's own numbers; this undoes the split.
    order = np.argsort(np.argsort(native, kind="stable"))
    return {
        decimal: np.concatenate([numbers, stored])[order]
        for decimal in _GRAMMARS
        if (numbers := _read_numbers(texts, decimal)) is not None
    }


def _read_numbers(texts: list[str], decimal: str) -> Numbers | None:
    """Return the reading under one decimal mark, or None if a text does not fit."""
    joined, grammar = "\n".join(texts), _GRAMMARS[decimal]
    # One match over all the texts spares most columns the grammar's match of each.
    plain = _PLAIN.fullmatch(joined) and (decimal == "." or "." not in joined)
    if plain and (numbers := _to_numbers(texts)) is not None:
        return numbers
    if not all(grammar.fullmatch(_bare(text)) for text in texts):
        return None
    units = set(_UNIT.findall(joined))
    marks: dict[str, Any] = dict.fromkeys(".,' ") | {decimal: "."}
    table = str.maketrans(marks)
    numbers = _to_numbers([_bare(text).translate(table) for text in texts])
    if numbers is None or len(units) > 1:
        return None
    if units == {"%"}:  # A bare 12 among percentages may be 12% or 1200%.
        return numbers / 100 if joined.count("%") == len(texts) else None
    return numbers


def _bare(text: str) -> str:
    """Remove the unit, and put an accountant's minus sign in front."""
    text = unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY)
    text = _UNIT.sub("", text, count=1)
    if text.startswith("(") and text.endswith(")"):
        return f"-{text[1:-1]}"
    return f"-{text[:-1]}" if text.endswith("-") else text


def _to_numbers(texts: list[str]) -> Numbers | None:
    """Return a number for each plain text, or None if one is no number or a code."""
    for dtype in (np.int64, np.float64):
        try:
            return np.array(texts, dtype=object).astype(dtype)
        except OverflowError:
            if all(text.lstrip("+-").isdigit() for text in texts):
                return None
        except ValueError:
            continue
    return None


def date_readings(values: Sequence[Any]) -> dict[bool, Any]:
    """Return the values as dates, for each ``dayfirst`` under which all are."""
    if all(_UNAMBIGUOUS.fullmatch(str(value)) for value in values):
        result = dict.fromkeys((True, False), _to_dates(values))
    elif all(_YEAR_LAST.fullmatch(str(value)) for value in values):
        result = {
            dayfirst: _to_dates([_year_first(value, dayfirst) for value in values])
            for dayfirst in (True, False)
        }
    else:
        return {}
    return {dayfirst: dates for dayfirst, dates in result.items() if dates is not None}


def _year_first(value: str, dayfirst: bool) -> str:
    first, _, second, year, time = _YEAR_LAST.findall(value)[0]
    if len(year) == 2:  # The pivot is that of POSIX.
        year = ("19" if year >= "69" else "20") + year
    month, day = (second, first) if dayfirst else (first, second)
    return f"{year}-{month:0>2}-{day:0>2}{time}"


def _to_dates(values: Sequence[str]) -> Any:
    """Return a DatetimeIndex of the values, or None if one is not a date."""
    # pandas's lenient parser would swap an impossible month with the day.
    if any(re.match(r"\d{4}\D(1[3-9]|[2-9]\d)", value) for value in values):
        return None
    utc = any(map(_ZONE.search, values))
    for style in ("ISO8601", "mixed"):
        try:
            return pd.to_datetime(list(values), format=style, utc=utc).as_unit("us")
        except (ValueError, OverflowError):
            continue
    return None
