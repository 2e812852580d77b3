"""Numbers and dates that come as strings, such as "$1,200", "12%" and "2024-03-01".

``pd.read_csv`` leaves these as text, and also any column with one "n/a" or "<5" in it.
As categories, nearly each would occur once and say nothing. `find_format` recognizes
such a column from its distinct values, and its reader then parses every table by that
`Format`.
"""

import datetime as dt
import math
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .._utils._typing import Floats, Values
from ._column import Column
from ._spellings import number_in

UNITS = "$€£¥₹%"
#: The no-break spaces that stand before a unit, or between thousands.
SPACES = "\xa0\u202f"
ISO_DATE = (
    "[0-9]{4}-[0-9]{2}-[0-9]{2}"
    "([T ][0-9]{2}:[0-9]{2}(:[0-9]{2}([.][0-9]+)?)?(Z|[-+][0-9]{2}(:?[0-9]{2})?)?)?"
)
_ISO_DATE, _DIGIT = re.compile(f" *{ISO_DATE} *"), re.compile(r"\d")
_EPOCH, _MICROSECOND = dt.datetime(1970, 1, 1), dt.timedelta(microseconds=1)
#: A column of numbers or dates may hold this many different words, such as "unknown",
#: and this share of values that have a digit but cannot be parsed.
_MOST_WORDS, _MOST_STRAYS = 3, 0.01
#: A format is first tried on about this many values, which spares text a full pass.
_GLANCE = 20


class Format(NamedTuple):
    """How a column's strings spell values of the ``kind`` "number" or "date".

    A number has a ``decimal`` mark, and may have a ``unit``. Dates all have a time
    zone if ``has_zone``. A word with no digit is always a missing value. Anything else
    that cannot be parsed is an error, unless the training rows had such ``strays`` too.
    """

    kind: str
    unit: str = ""
    decimal: str = "."
    has_zone: bool = False
    has_strays: bool = False

    @property
    def thousands(self) -> str:
        return "," if self.decimal == "." else "."

    @property
    def pattern(self) -> str:
        """A number's regular expression, in a form that databases read too."""
        point, unit = f"[{self.decimal}]", f"[{self.unit}]?" * bool(self.unit)
        grouped = f"[1-9][0-9]?[0-9]?([{self.thousands} ][0-9][0-9][0-9])+"
        digits = f"(([0-9]+|{grouped})({point}[0-9]*)?|{point}[0-9]+)([eE][-+]?[0-9]+)?"
        if self.unit == "%":  # A bare 12 may be 12% or 1200%, but 0 is 0 in any unit.
            return f" *[<>]?=? *([-+(]?{digits} *%[)]?|0) *"
        return f" *[<>]?=? *([-+(]?{unit} *|{unit}-){digits} *{unit}[)]? *"

    @property
    def replacements(self) -> list[tuple[str, str]]:
        """The steps from a string that matches `pattern` to a plain number.

        A bound, such as "<5", becomes its number, which falls in the right end bin.
        """
        dropped = [(mark, "") for mark in f" <>=){self.unit}{self.thousands}"]
        return [*dropped, ("(", "-"), *[(",", ".")] * (self.decimal == ",")]

    def parse(self, values: Values) -> Floats:
        """Return the numbers or microseconds of (n,) values, with NaN for any other."""
        one = self._date if self.kind == "date" else self._number_parser()
        return np.fromiter(map(one, values.tolist()), float, len(values))

    def read(self, column: Column, name: str) -> Column:
        """Parse a column of that name. One that holds no strings passes as it is."""
        lacks_unit = column.kind == "number" and self.unit == "%"
        if lacks_unit and np.nan_to_num(column.as_numbers()).any():
            raise ValueError(
                f"Column {name!r} held percentages as text in fit, so a bare 0.5 may "
                "be 0.5% or 50%. Write them as text, such as '50%'."
            )
        if column.kind != "text" or column.index is None:
            return column
        parsed = self.parse(column.values)
        strays = _with_digits(column.values[np.isnan(parsed)])
        # Strays are few. A column that has more of them is in some other format.
        if len(strays) > self.has_strays * max(len(parsed) / 2, _MOST_WORDS):
            raise ValueError(
                f"Column {name!r} held {self.in_words} as text in fit, but now holds "
                f"{strays[0]!r}. Write it in the same way, or convert the column to "
                f"{self.kind}s."
            )
        values = np.append(parsed, np.nan)[column.index]
        return replace(
            column, kind=self.kind, values=values, index=None, has_zone=self.has_zone
        )

    @property
    def in_words(self) -> str:
        if self.kind == "date":
            return f"ISO dates with {'a' if self.has_zone else 'no'} time zone"
        units = {"": "plain numbers", "%": "percentages"}
        return units.get(self.unit, f"amounts in {self.unit}")

    def _number_parser(self) -> Callable[[Any], float]:
        matches, replacements = re.compile(self.pattern).fullmatch, self.replacements
        takes_plain = self.decimal == "." and self.unit != "%"

        def number(value: Any) -> float:
            is_plain = takes_plain or not isinstance(value, str)
            if is_plain and (plain := number_in(value)) is not None:
                return plain
            text = str(value).replace(SPACES[0], " ").replace(SPACES[1], " ")
            if not matches(text):
                return math.nan
            for old, new in replacements:
                text = text.replace(old, new)
            return float(text)

        return number

    def _date(self, value: Any) -> float:
        moment = _moment(value)
        if moment is None or (moment.tzinfo is not None) != self.has_zone:
            return math.nan
        return (moment - _EPOCH.replace(tzinfo=moment.tzinfo and dt.UTC)) / _MICROSECOND


def find_format(values: Values) -> tuple[Format, str] | None:
    """Return the format of a column's distinct values, and any doubt about it in words.

    Strings of digits alone have none. Somebody kept those as strings on purpose, so
    they may be postcodes or the like.
    """
    glance = values[:: max(len(values) // _GLANCE, 1)]
    fitting = {}
    for written in _candidates(glance):
        if np.isnan(written.parse(glance)).sum() > _MOST_WORDS + 1:
            continue
        parsed = written.parse(values)
        n_strays = len(_with_digits(others := values[np.isnan(parsed)]))
        are_few = n_strays <= _MOST_STRAYS * len(values)
        if are_few and len(others) - n_strays <= _MOST_WORDS:
            fitting[written._replace(has_strays=n_strays > 0)] = parsed
    if not fitting or all(str(value).strip(" +-").isdigit() for value in values):
        return None
    written, *other = sorted(fitting, key=lambda f: np.isnan(fitting[f]).sum())
    if written.has_strays:
        stray = _with_digits(values[np.isnan(fitting[written])])[0]
        return written, f"but {stray!r} is none, so it counts as missing"
    if not other or other[0].has_strays:
        return written, ""
    return _settled(values, *fitting.items())


def _candidates(values: Values) -> list[Format]:
    if moments := list(filter(None, map(_moment, values.tolist()))):
        n_zoned = sum(moment.tzinfo is not None for moment in moments)
        return [Format("date", has_zone=2 * n_zoned > len(moments))]
    text = "".join(map(str, values.tolist()))
    unit = max(UNITS, key=text.count)
    return [Format("number", unit * (unit in text), mark) for mark in ".,"]


def _settled(
    values: Values, point: tuple[Format, Floats], comma: tuple[Format, Floats]
) -> tuple[Format, str]:
    """Choose the decimal mark where both fit, as they do for "1,200"."""
    differ = np.abs(point[1] - comma[1]) > 0
    is_bare = (point[1] == comma[1]) & (point[1] != 0)
    if not (differ.any() and is_bare.any()):  # Both readings give the same order.
        return point[0], ""
    # Whoever writes 950 with no decimals does not write 1.200 with three.
    example = str(values[differ.argmax()])
    written = (point if "," in example else comma)[0]
    if written.decimal == "." and written.unit not in ("", "€", "%"):
        return written, ""
    return written, f"and the mark in {example!r} was taken to separate thousands"


def _moment(value: Any) -> dt.datetime | None:
    if not _ISO_DATE.fullmatch(text := str(value)):
        return None
    try:
        return dt.datetime.fromisoformat(text.strip())
    except ValueError:  # such as 30 February
        return None


def _with_digits(values: Values) -> list[Any]:
    return [value for value in values.tolist() if _DIGIT.search(str(value))]
