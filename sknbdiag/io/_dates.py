"""Recognize a column of dates, or of times and durations.

A *reading* of dates is the values as parsed under one order of day and month.
"""

import datetime as dt
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from .._utils._typing import Bools, Floats, Ints, Values
from ._numbers import SAMPLE, matching
from ._raw_table import Texts

MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
_MONTH = f"((?:{'|'.join(name[:3] for name in MONTHS)})[a-z]*)"
_CLOCK = (
    r"(?P<hour>\d+):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d(?:\.\d+)?))?"
    r"(?: ?(?P<half>[ap])\.?m\.?)?"
)
_ZONE = r"(?: ?(?P<zone>z|utc|gmt|(?P<east>[-+]\d\d):?(?P<east_minutes>\d\d)?))?"
_END = r"($|,? |t)"
#: Each way to write a date, in lower case, and how to make it year|month|day|time.
#: Where day and month may come in either order, they stay as they came, after a ``?``.
_LAYOUTS = [
    *((rf"^(\d{{4}})[{s}](\d\d?)[{s}](\d\d?){_END}", r"\1|\2|\3|") for s in "-/."),
    (rf"^(\d\d?)\.?[- /]{_MONTH}\.?[- /](\d{{4}}|\d\d){_END}", r"\3|\2|\1|"),
    (rf"^{_MONTH}\.? (\d\d?),? (\d{{4}}){_END}", r"\3|\1|\2|"),
    *((rf"^(\d\d?)[{s}](\d\d?)[{s}](\d{{4}}){_END}", r"?\3|\1|\2|") for s in "-/."),
    (rf"^(\d\d?)/(\d\d?)/(\d\d){_END}", r"?\3|\1|\2|"),
    # With fewer digits these would be versions, such as 1.2.10.
    *((rf"^(\d\d)[{s}](\d\d)[{s}](\d\d){_END}", r"?\3|\1|\2|") for s in "-."),
]
_ANY_LAYOUT = "|".join(pattern for pattern, _ in _LAYOUTS)
_PARTS = (
    r"^(?P<either>\??)(?P<year>\d+)\|(?P<month>\w+)\|(?P<day>\d+)\|"
    rf"(?:{_CLOCK}{_ZONE})?$"
)
_ISO = r"^\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{1,6})?)?)?$"
_DURATION = rf"^(?P<sign>-?){_CLOCK}$"


class Dates(NamedTuple):
    """The ``readings`` by ``dayfirst``, and the values whose century was ``moved``."""

    readings: dict[bool, Any]
    moved: Bools


def are_dates(texts: Texts) -> Bools:
    """Return which texts begin as a date does."""
    return matching(texts, f"(?i){_ANY_LAYOUT}")


def date_readings(texts: Texts, first_year: int | None = None) -> Dates:
    """Return the texts as dates, for each ``dayfirst`` under which all are."""
    none = Dates({}, np.zeros(len(texts), bool))
    if not are_dates(texts[:SAMPLE]).all():
        return none
    if matching(texts[:SAMPLE], _ISO).all():
        try:  # the commonest form, which pyarrow reads many times faster
            dates = pd.DatetimeIndex(np.asarray(pc.cast(texts, pa.timestamp("us"))))
            return none._replace(readings=dict.fromkeys((True, False), dates))
        except pa.ArrowInvalid:
            pass
    texts = pc.ascii_lower(texts)
    for pattern, replacement in _LAYOUTS:
        texts = pc.replace_substring_regex(texts, pattern, replacement)
    if (parts := pc.extract_regex(texts, _PARTS)).null_count:
        return none
    names = pc.dictionary_encode(parts.field("month"))
    month = np.take([_month(n) for n in names.dictionary.to_pylist()], names.indices)
    day, either = _numbers(parts, "day").astype(int), _given(parts, "either")
    is_short = np.asarray(pc.binary_length(parts.field("year"))) == 2
    year = _numbers(parts, "year").astype(int)
    year, moved = with_centuries(year, is_short, first_year)
    sign = np.where(pc.starts_with(parts.field("east"), "-"), -1, 1)
    east = _numbers(parts, "east") + sign * _numbers(parts, "east_minutes") / 60
    seconds, readings = _seconds(parts), {}
    for dayfirst in True, False:
        m, d = np.where(either & dayfirst, [day, month], [month, day])
        months = ((year - 1970) * 12 + m - 1).astype("datetime64[M]")
        days = months.astype("datetime64[D]") + (d - 1).astype("timedelta64[D]")
        is_real = (m >= 1) & (m <= 12) & (days.astype("datetime64[M]") == months)
        if (is_real & (seconds < 86_400)).all():
            zone = "UTC" if _given(parts, "zone").any() else None
            times = days + _spans(seconds - 3600 * east)
            readings[dayfirst] = pd.DatetimeIndex(times, tz=zone)
    return Dates(readings, moved)


def durations(texts: Texts) -> Values | None:
    """Return texts such as 7:30, 36:00:00 and 3:05 pm as the time since midnight."""
    for part in texts[:SAMPLE], texts:
        if (parts := pc.extract_regex(pc.ascii_lower(part), _DURATION)).null_count:
            return None
    seconds = _seconds(parts) * np.where(_given(parts, "sign"), -1, 1)
    return _spans(seconds) if np.abs(seconds).max() < 1e12 else None


def with_centuries(
    years: Ints, is_short: Bools, first: int | None
) -> tuple[Ints, Bools]:
    """Put two-digit years in the century from ``first``, or make their span shortest.

    Of equal spans, this takes POSIX's 1969 to 2068, or else the latest that has no
    date in the future. The second result is the years that are not POSIX's.
    """
    if not is_short.any():
        return years, is_short
    short, whole = np.unique(years[is_short]), np.unique(years[~is_short])

    def cost(first: int) -> tuple[int, bool, bool, int]:
        every_year = np.append(first + (short - first) % 100, whole)
        is_future = every_year.max() > dt.date.today().year
        return int(np.ptp(every_year)), first != 1969, bool(is_future), -first

    first = first or min(range(1870, 2001), key=cost)
    found = np.where(is_short, first + (years - first) % 100, years)
    return found, is_short & (found != 1969 + (years - 1969) % 100)


def _month(name: str) -> int:
    """Return a month's number from its digits or its name, or 0."""
    if name.isdigit():
        return int(name)
    return next((m + 1 for m, month in enumerate(MONTHS) if month.startswith(name)), 0)


def _given(parts: Any, name: str) -> Bools:
    return np.asarray(pc.not_equal(parts.field(name), ""))


def _numbers(parts: Any, name: str) -> Floats:
    texts = pc.if_else(pc.equal(parts.field(name), ""), "0", parts.field(name))
    return np.asarray(pc.cast(texts, pa.float64()))


def _seconds(parts: Any) -> Floats:
    hour, late = _numbers(parts, "hour"), np.asarray(pc.equal(parts.field("half"), "p"))
    hour = np.where(_given(parts, "half") & (hour <= 12), hour % 12 + 12 * late, hour)
    return 3600 * hour + 60 * _numbers(parts, "minute") + _numbers(parts, "second")


def _spans(seconds: Floats) -> Values:
    return np.round(seconds * 1e6).astype(np.int64).astype("timedelta64[us]")
