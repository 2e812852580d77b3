"""Give each column of a raw table its type: number, date, boolean or text."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from .._typing import Values
from ._messages import quote, warn
from ._parsing import date_readings, number_readings
from ._raw_table import RawTable, tidy

#: Missing in any column.
MISSING = frozenset({"", "?", "#N/A", "<NA>", "<null>", r"\N", "NaN"})
#: Missing among numbers, dates and booleans, in any case; in text they may be meant.
PLACEHOLDERS = frozenset(
    {"na", "n/a", "n.a.", "nan", "nat", "null", "none", "-", "--", "–", "—", "."}
    | {"#div/0!", "#name?", "#null!", "#num!", "#ref!", "#value!"}
)


class ParsedColumn:
    """A column's distinct values, which are all that is parsed, and their rows.

    Attributes
    ----------
    name : str
        The column's name.
    lines : sequence of int
        The line of the file on which each row starts.
    distinct : list
        The distinct values of ``cells``, the column's (rows,) raw values.
    codes : ndarray of shape (rows,)
        Each row's position in ``distinct``.
    present : ndarray of shape (distinct,)
        False for the spellings of a missing value.
    values : list
        The distinct values that are present.
    numbers, dates : dict
        ``values`` as parsed under each decimal mark, or each ``dayfirst``, that fits.
    """

    def __init__(self, name: str, cells: Values, lines: Sequence[int]) -> None:
        self.name, self.lines = name, lines
        self.codes, distinct = pd.factorize(cells)
        self.distinct = [tidy(v) if isinstance(v, str) else v for v in distinct]
        self.present = np.array(
            [
                v not in MISSING and str(v).lower() not in PLACEHOLDERS
                for v in self.distinct
            ]
        )
        self.values = [self.distinct[i] for i in np.flatnonzero(self.present)]
        self.numbers = number_readings(self.values) if self.values else {}
        self.dates = (
            {} if self.numbers or not self.values else date_readings(self.values)
        )

    def expand(self, parsed: Any) -> Any:
        """Return a value for each row, given one for each of ``values``."""
        # -1 is the position that ``take`` fills with the dtype's missing value.
        positions = np.where(self.present, np.cumsum(self.present) - 1, -1)
        return pd.api.extensions.take(parsed, positions[self.codes], allow_fill=True)

    def text(self) -> Any:
        """Return a Series with each row's string, or NaN."""
        texts = [np.nan if v in MISSING else str(v) for v in self.distinct]
        return pd.Series(texts).take(self.codes).reset_index(drop=True)

    def locate(self, index: int) -> str:
        """Say where one of ``values`` first occurs."""
        row = int(np.argmax(self.codes == np.flatnonzero(self.present)[index]))
        return (
            f"Line {self.lines[row]} has {quote(self.values[index])} in column "
            f"{quote(self.name)}"
        )


def typed_frame(
    raw: RawTable,
    delimiter: str | None,
    decimal: str | None,
    dayfirst: bool | None,
    is_text: Callable[[str], bool],
) -> pd.DataFrame:
    """Return the raw table as a frame.

    A column that can be read in two ways follows the file's other columns.
    """
    columns = [
        ParsedColumn(name, raw.cells[:, j], raw.lines)
        for j, name in enumerate(raw.names)
    ]
    if not any(column.present[column.codes[0]] for column in columns):
        line = raw.lines[0]
        warn(f"Line {line} has only missing values. If it holds units, remove it.")
    if decimal is None:
        decimal = _agreed(columns, lambda column: column.numbers)
    if dayfirst is None:
        dayfirst = _agreed(columns, lambda column: column.dates)
    return pd.DataFrame(
        {
            c.name: c.text()
            if is_text(c.name)
            else _convert(c, delimiter, decimal, dayfirst)
            for c in columns
        }
    )


def _agreed(
    columns: list[ParsedColumn], readings: Callable[[ParsedColumn], dict]
) -> Any:
    """Return the convention of the columns that allow only one, if they agree."""
    votes = {key for c in columns if len(readings(c)) == 1 for key in readings(c)}
    return votes.pop() if len(votes) == 1 else None


def _choose(readings: dict, convention: Any) -> tuple[Any, int | None]:
    """Return a reading, and the index of a value that is in doubt, if one is.

    ``readings`` is a `ParsedColumn`'s ``numbers`` or ``dates``.
    """
    if convention in readings:
        return readings[convention], None
    first, *others = readings.values()
    doubts = [i for other in others for i in np.flatnonzero(first != other)[:1]]
    return first, int(doubts[0]) if doubts else None


def _convert(
    column: ParsedColumn,
    delimiter: str | None,
    decimal: str | None,
    dayfirst: bool | None,
) -> Any:
    """Return (rows,) numbers, dates, booleans or text: the first that fits."""
    if column.numbers:
        numbers, doubt = _choose(column.numbers, decimal)
        # A point is a decimal point, except in the files of decimal-comma locales.
        if doubt is not None and (delimiter == ";" or "," in column.values[doubt]):
            raise ValueError(
                f"{column.locate(doubt)}, which may be {column.numbers['.'][doubt]} or "
                f"{column.numbers[','][doubt]}. Pass decimal='.' or decimal=','."
            )
        # A gap turns integers into floats, which would round those above 2**53.
        rounded = numbers.dtype.kind == "i" and np.abs(numbers).max() > 2**53
        if column.present.all() or not rounded:
            return column.expand(numbers)
    elif column.dates:
        dates, doubt = _choose(column.dates, dayfirst)
        if doubt is None:
            return column.expand(dates.array)
        warn(
            f"{column.locate(doubt)}, where the day or the month may come first, so "
            "the column is left as text. Pass dayfirst=True or dayfirst=False."
        )
    elif column.values and all(
        str(v).lower() in ("true", "false") for v in column.values
    ):
        flags = np.array([value.lower() == "true" for value in column.values])
        return column.expand(flags if column.present.all() else pd.array(flags))
    else:
        _warn_of_stray_text(column)
    return column.text()


def _warn_of_stray_text(column: ParsedColumn) -> None:
    """Point at the value that keeps a column of numbers from being read as one."""
    texts = [str(value).replace(",", "") for value in column.values]
    stray = np.isnan(pd.to_numeric(np.array(texts, dtype=object), errors="coerce"))
    counts = np.bincount(column.codes)[column.present]
    if (~stray).sum() > 3 and 0 < counts[stray].sum() <= max(1, counts.sum() / 20):
        warn(
            f"{column.locate(int(stray.argmax()))}, which otherwise holds mostly "
            "numbers, so the column is left as text. Mend the value or leave it blank."
        )
