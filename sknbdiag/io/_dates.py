"""Recognize dates."""

import re
from collections.abc import Sequence
from typing import Any

import pandas as pd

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


def readings(values: Sequence[Any]) -> dict[bool, Any]:
    """Return the values as dates, for each ``dayfirst`` under which all are."""
    if all(_UNAMBIGUOUS.fullmatch(str(value)) for value in values):
        result = dict.fromkeys((True, False), _convert(values))
    elif all(_YEAR_LAST.fullmatch(str(value)) for value in values):
        result = {
            dayfirst: _convert([_year_first(value, dayfirst) for value in values])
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


def _convert(values: Sequence[str]) -> Any:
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
