"""Find the table in rows of cells: its header, its width and its columns."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._typing import Array
from ._columns import unique_names
from ._messages import quote

#: A line number and its cells: strings, or the numbers of a spreadsheet.
Row = tuple[int, list[Any]]


class Grid(NamedTuple):
    """A table whose values have no types yet."""

    names: list[str]
    #: An object array, rows by columns.
    cells: Array
    #: The line of the file on which each row starts.
    lines: Sequence[int]


def is_blank(cells: Sequence[Any]) -> bool:
    for cell in cells:  # noqa: SIM110 (a generator is slower, and this runs per row)
        if str(cell).strip():
            return False
    return True


def find_table(rows: list[Row], header: bool) -> Grid:
    """Drop blank rows and any title, and refuse rows of the wrong length."""
    if header:
        rows = rows[_title_length(rows) :]
    rows = [row for row in rows if not is_blank(row[1])]
    if len(rows) <= header:
        raise ValueError("The file has no rows of data.")
    body = rows[header:]
    headings = [" ".join(str(cell).split()) for cell in rows[0][1]] if header else []
    lengths = Counter(len(cells) for _, cells in body)
    width = lengths.most_common(1)[0][0]
    if header and _named(headings) > width:
        width = _named(headings)
    elif header and not all(is_blank(cells[len(headings) :]) for _, cells in body):
        width = len(headings)
    for line, cells in body:
        if len(cells) != width:
            raise ValueError(
                f"Line {line} has {len(cells)} values where {width} are expected; it "
                f"starts with {quote(cells[0])}. Mend or remove it, and put quotes "
                "around any value that holds the delimiter."
            )
    table = np.array([cells for _, cells in body], dtype=object)
    headings = (headings + [""] * width)[:width]
    used = [j for j in range(width) if headings[j] or not is_blank(table[:, j])]
    if not header:  # Names are positions, so only a trailing delimiter is ignored.
        used = list(range(used[-1] + 1))
    names = unique_names([headings[j] for j in used])
    return Grid(names, table[:, used], [line for line, _ in body])


def _named(cells: Sequence[Any]) -> int:
    """Return the number of cells up to the last that is not blank."""
    return max((j + 1 for j, cell in enumerate(cells) if str(cell).strip()), default=0)


def _title_length(rows: list[Row]) -> int:
    """Count the rows above the header.

    They are comments, lone cells, and short rows that a blank line sets apart.
    """
    sample = [cells for _, cells in rows[:200]]
    width = max(
        Counter(_named(cells) for cells in sample if not is_blank(cells)).items(),
        key=lambda item: item[::-1],
        default=(0, 0),
    )[0]
    margin = min(
        (_named(cells) and len(cells) - _named(cells[::-1]) for cells in sample[-3:]),
        default=0,
    )
    start = 0
    for index, cells in enumerate(sample):
        filled = _named(cells)
        lone = filled <= margin + 1 < width
        comment = filled and filled != width and str(cells[0]).startswith("#")
        if not filled or comment or (lone and index == start):
            start = index + 1
        elif filled >= width:
            break
    return start if start < len(sample) - 1 else 0
