"""Find the table in rows of cells: its header, its width and its columns."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from .._typing import Values
from ._columns import unique_names
from ._messages import listing, quote, warn

#: A line number and its cells: strings, or the numbers of a spreadsheet.
Row = tuple[int, list[Any]]

_NUMBER_LIKE = re.compile(r"[-+]?[.,]?\d[\d.,]*([eE][-+]?\d+)?")


class RawTable(NamedTuple):
    """A table whose values have no types yet."""

    #: The name of each column.
    names: list[str]
    #: (rows, columns) objects: strings, or the numbers of a spreadsheet.
    cells: Values
    #: The line of the file on which each row starts.
    lines: Sequence[int]


def tidy(text: str) -> str:
    """Remove padding, and the differences between spellings that look the same."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).replace("\xa0", " ")
    return text.strip()


def is_blank(cells: Iterable[Any]) -> bool:
    for cell in cells:  # noqa: SIM110 (a generator is slower, and this runs per row)
        if str(cell).strip():
            return False
    return True


def find_table(rows: list[Row], header: bool) -> RawTable:
    """Drop blank rows and any title, and refuse rows of the wrong length."""
    if header:
        rows = rows[_title_length(rows) :]
    rows = [row for row in rows if not is_blank(row[1])]
    if len(rows) <= header:
        raise ValueError("The file has no rows of data.")
    body = rows[header:]
    headings = [tidy(" ".join(str(c).split())) for c in rows[0][1]] if header else []
    lengths = Counter(len(cells) for _, cells in body)
    width = lengths.most_common(1)[0][0]
    if header and _named(headings) > width:
        width = _named(headings)
    elif header and not all(is_blank(cells[len(headings) :]) for _, cells in body):
        width = len(headings)
    for line, cells in body:
        if len(cells) != width:
            raise ValueError(
                f"Line {line}, which starts with {quote(cells[0])}, has the wrong "
                f"number of values: {len(cells)}, not {width}. Mend or remove it, put "
                "quotes around any value that holds the delimiter, or pass delimiter=."
            )
    table = np.array([cells for _, cells in body], dtype=object)
    headings = (headings + [""] * width)[:width]
    _warn_of_misplaced_rows(headings, body)
    used = [j for j in range(width) if headings[j] or not is_blank(table[:, j])]
    if not header:  # Names are positions, so only a trailing delimiter is ignored.
        used = list(range(used[-1] + 1))
    names = unique_names([headings[j] for j in used])
    return RawTable(names, table[:, used], [line for line, _ in body])


def _named(cells: Sequence[Any]) -> int:
    """Return the number of cells up to the last that is not blank."""
    return max((j + 1 for j, cell in enumerate(cells) if str(cell).strip()), default=0)


def _filled(cells: Sequence[Any]) -> int:
    return sum(bool(str(cell).strip()) for cell in cells)


def _numeric(cells: Sequence[Any]) -> list[bool]:
    return [bool(_NUMBER_LIKE.fullmatch(str(cell).strip())) for cell in cells]


def _title_length(rows: list[Row]) -> int:
    """Count the rows above the header.

    Comments and lone cells are titles. Other short rows might be a damaged header,
    so they count only if a blank line sets them apart or a plain header follows.
    """
    sample = [cells for _, cells in rows[:200]]
    lengths = Counter(_named(cells) for cells in sample if not is_blank(cells))
    width = max(lengths, key=lambda length: (lengths[length], length), default=0)
    start = 0
    for index, cells in enumerate(sample[:-1]):
        short = _named(cells) < width
        comment = _filled(cells) and str(cells[0]).startswith("#")
        if short and (_filled(cells) <= 1 or comment):
            start += start == index
        elif not short and 2 * _filled(cells) > width:
            words = all(any(map(str.isalpha, str(cell))) for cell in cells[1:width])
            apart = is_blank(sample[index - 1]) or any(_numeric(sample[index + 1]))
            if index > start and words and apart and not any(_numeric(cells)):
                warn(
                    f"Line {rows[index][0]} was taken for the header, and the lines "
                    "above it were skipped."
                )
                return index
            break
    return start


def _warn_of_misplaced_rows(headings: list[str], body: list[Row]) -> None:
    numeric = _numeric(headings)
    numbers = [h for h, flag in zip(headings, numeric, strict=True) if flag]
    # Positions and years are common column names.
    counting = (
        len(numbers) > 1
        and all(map(str.isdecimal, numbers))
        and all(int(b) - int(a) == 1 for a, b in pairwise(numbers))
    )
    if numbers and not counting and any(numeric == _numeric(c) for _, c in body[:20]):
        warn(
            f"The header ({listing(headings, 4)}) looks like a row of data. If it is "
            "one, pass header=False."
        )
    firsts = [str(cells[0]).strip().rstrip(":").lower() for _, cells in body[-100:]]
    if firsts[-1] in ("total", "grand total", "sum") and firsts[-1] not in firsts[:-1]:
        warn(f"Line {body[-1][0]} looks like a row of totals. If it is one, remove it.")
