"""The words that stand for a column's values in tables, pages and plots."""

import calendar
import datetime as dt
import math
from typing import Any

import numpy as np

from ._column import HUGE
from ._spellings import in_other_precision

MISSING, INFREQUENT = "(missing)", "(infrequent)"
#: The names of the levels of a date's parts.
_CALENDAR = {
    "hour": [f"{hour:02}:00" for hour in range(24)],
    "weekday": list(calendar.day_name),
    "month": list(calendar.month_name)[1:],
}


def in_words(value: Any, kind: str) -> str:
    """Write a value as the user would."""
    if not isinstance(value, float) or not math.isfinite(value):
        return str(value)
    if kind in _CALENDAR:
        return _CALENDAR[kind][int(value)]
    if kind == "date" and abs(value) < 2**62:
        moment = np.datetime_as_string(np.datetime64(int(value), "us"), unit="auto")
        return str(moment).replace("T", " ")
    if kind == "duration" and abs(value) < 2**62:
        return str(dt.timedelta(microseconds=value))
    if value.is_integer() and abs(value) < HUGE:
        return str(int(value))
    return min([repr(value), *map(repr, in_other_precision(value))], key=len)


def with_missing(phrases: list[str], name: str, has_missing: bool) -> list[str]:
    """Reword the last of a feature's phrases, if that is its missing level."""
    return [*phrases[:-1], f"{name} is missing"] if has_missing else phrases
