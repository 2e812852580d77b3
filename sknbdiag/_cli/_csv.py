"""Tables as CSV files in which a spreadsheet runs no formula."""

import csv
import io
import re
from collections.abc import Iterable, Mapping
from typing import Any

from .._columns._column import is_missing
from .._utils._files import write_atomically

#: A spreadsheet runs a cell that starts so, unless it is a plain number.
_FORMULA = re.compile(r"(?![-+]?[\d.]+\Z)(\s*[-=+@＝＋－＠]|[\t\r\n])")


def write_csv(path: str, columns: Mapping[str, Iterable[Any]]) -> None:
    """Write columns of equal length under their names, as UTF-8."""
    text, lines = io.StringIO(), [list(columns), *zip(*columns.values(), strict=True)]
    csv.writer(text).writerows([_cell(value) for value in line] for line in lines)
    write_atomically(path, text.getvalue().encode(errors="backslashreplace"))


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return f"'{value}" if _FORMULA.match(value) else value
    return "" if is_missing(value) else value
