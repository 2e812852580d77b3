"""Set recomputed values beside the printed ones, digit for digit.

The files in published/ hold Tables 1 to 5 and 9 of Stephens, Flores Huerta and Ruíz
Linares, "When is the Naive Bayes approximation not so naive?", Machine Learning,
2017, misprints included. A blank is a cell that was illegible in our copy. The
headings say what each column holds, which is not always what the paper's say.
"""

import csv
import functools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from . import _tables
from ._tables import Free

#: The only point of `_tables.free_grid` that gives Tables 1 and 2.
FREE = (0.38, 0.53)


@dataclass(frozen=True)
class Cell:
    """One entry of a table, recomputed and as printed."""

    table: str
    row: str
    column: str
    value: float
    printed: str

    @property
    def decimals(self) -> int:
        """The number of printed decimals."""
        return len(self.printed.partition(".")[2]) if self.printed else 2

    @property
    def differs(self) -> bool:
        """Whether legible digits are not the recomputed value, rounded."""
        return bool(self.printed) and not self.rounds_to_print(self.value)

    def rounds_to_print(self, value: float) -> bool:
        """Tell whether rounding ``value`` gives the printed digits."""
        return abs(self._excess(value)) <= 0.5

    def truncates_to_print(self, value: float) -> bool:
        """Tell whether cutting ``value`` short gives the printed digits."""
        return 0 <= self._excess(value) * (-1 if value < 0 else 1) < 1

    def _excess(self, value: float) -> float:
        return round((value - float(self.printed)) * 10**self.decimals, 8)


@functools.cache
def read(table: str) -> tuple[str, dict[str, dict[str, str]]]:
    """Return a printed table's corner heading, and its text by row and column."""
    path = Path(__file__).with_name("published") / f"table{table}.csv"
    (corner, *columns), *rows = csv.reader(path.read_text("utf-8").splitlines())
    return corner, {row: dict(zip(columns, rest, strict=True)) for row, *rest in rows}


def three_feature_cell(table: str, row: str, column: str, free: Free) -> Cell:
    """Return a cell of Table 1 or Table 2, for a choice of the missing feature."""
    value = _tables.three_feature_cell(row, column, free, symmetric=table == "1")
    return Cell(table, row, column, value, read(table)[1][row][column])


def _three_feature_row(table: str, row: str) -> dict[str, float]:
    columns = read(table)[1][row]
    return {name: three_feature_cell(table, row, name, FREE).value for name in columns}


ROWS: dict[str, Callable[[str], dict[str, float]]] = {
    "1": functools.partial(_three_feature_row, "1"),
    "2": functools.partial(_three_feature_row, "2"),
    "3": _tables.local_errors_row,
    "4": _tables.average_errors_row,
    "5": _tables.average_errors_row,
    "9": _tables.two_feature_row,
    "9_means": _tables.two_feature_means_row,
}


@functools.cache
def compare(table: str) -> tuple[Cell, ...]:
    """Return every cell of a table, row by row."""
    cells = []
    for row, printed in read(table)[1].items():
        ours = ROWS[table](row)
        cells += [Cell(table, row, name, ours[name], printed[name]) for name in printed]
    return tuple(cells)


def matching_free_choices() -> list[Free]:
    """Search for the missing feature's probabilities that give Tables 1 and 2.

    Rows 00, 02 and 10 decide it: by independence, the others are exact or repeat one.
    """
    targets = [
        (table, row, column)
        for table, row in (("2", "00"), ("2", "02"), ("2", "10"), ("1", "00"))
        for column in reversed(read(table)[1][row])
    ]

    def matches(cell: Cell) -> bool:
        return not cell.differs or cell.truncates_to_print(cell.value)

    return [
        free
        for free in _tables.free_grid()
        if all(matches(three_feature_cell(*target, free)) for target in targets)
    ]
