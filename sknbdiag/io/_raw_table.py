"""Find the table in rows of cells: its header, its width and its columns."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._utils._parameters import warn_user
from .._utils._typing import Bools, Ints
from ._columns import unique_names
from ._messages import listing, option

#: A line number and its cells.
Row = tuple[int, list[str]]
#: A pyarrow array of large strings, which in a `RawTable` may be dictionary-encoded.
Texts = Any

#: The rows that are not blank from which the header and the width are found.
HEAD_ROWS = 200
NUMBER_LIKE = re.compile(r"[-+]?[.,]?\d[\d.,]*([eE][-+]?\d+)?")
#: A heading such as X1 or Y, and the words from which a cell is a question.
_CODE, _QUESTION_WORDS = re.compile(r"\s*([A-Za-z]|[A-Za-z]{1,3}_?\d+)?\s*"), 4
#: The two rows that Orange has under a header: of types or levels, and of roles.
#: Some cell is a plain keyword, or the types are letters above a row of no roles.
_ORANGE = re.compile(
    r"(?=(?s:.*[\t\n])?(class|meta|continuous|discrete)(\t|$)|[cds\t]+\n\t+$)"
    r"(?>((c(ontinuous)?|d(iscrete)?|s(tring)?|t(ime|ext)?|[^\s]* [^\t\n]*)?\t)+)\n"
    r"(?>((class|meta|ignore|weight|[imw]|\S+=\S+)? ?\t?)*)"
)


class RawTable(NamedTuple):
    """A table whose values have no types yet."""

    #: Each column's cells by its name.
    columns: dict[str, Texts]
    #: From a row's position to the line of the file on which it starts.
    line_of: Callable[[int], int]
    #: By name, the cells that a spreadsheet holds as numbers, in no locale's spelling.
    numbers: dict[str, list[str]]
    row_names: list[str] | None = None
    delimiter: str | None = None
    #: By name, each column's cell in the header, if the file might have had none.
    headings: Mapping[str, str] = {}

    def label_in_header(self, target: str) -> str | None:
        """Return the target's heading, if it is a class and the header like a row."""
        if not (label := self.headings.get(target)):
            return None
        # pandas numbers the columns that have no names, and 0 and 1 are labels too.
        if _are_counting([*filter(None, self.headings.values())]):
            return None

        def repeats_heading(name: str) -> Bools:
            cells = pc.utf8_trim_whitespace(in_full(self.columns[name]))
            return np.asarray(pc.equal(cells, self.headings[name]))

        has_label = repeats_heading(target)
        if not len(rows := np.flatnonzero(has_label)[:HEAD_ROWS]):
            return None
        for name, heading in self.headings.items():
            cells = in_full(self.columns[name].take(rows)).to_pylist()
            if name != target and all(_numeric(cells)) and is_word(heading):
                return None
        # Joined files repeat their header in a few rows, whose cells no other row has.
        is_repeated = has_label.mean() < 0.25 and all(
            (repeats_heading(name) == has_label).all()
            for name, heading in self.headings.items()
            if heading
        )
        return None if is_repeated else label

    def take(self, rows: Ints) -> "RawTable":
        # A dictionary would keep the cells of the other rows.
        columns = {name: in_full(c).take(rows) for name, c in self.columns.items()}
        names = self.row_names and [self.row_names[row] for row in rows]
        kept = self._replace(columns=columns, row_names=names)
        return kept._replace(line_of=lambda row: self.line_of(rows[row]))


class Head(NamedTuple):
    """The columns' ``headings``, and the first filled rows, from line ``start`` on."""

    headings: list[str]
    body: list[Row]
    width: int
    start: int


def cleaned(text: str) -> str:
    """Remove padding, and the differences between spellings that look the same."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).replace("\xa0", " ")
    return text.strip()


def is_blank(cells: Iterable[str]) -> bool:
    return not "".join(cells).strip()


def find_head(rows: Iterable[Row], header: bool) -> Head:
    """Skip any title and blank rows, and find how many values a row has."""
    first, n_filled = [], 0
    for row in rows:
        first.append(row)
        if (n_filled := n_filled + (not is_blank(row[1]))) > HEAD_ROWS:
            break
    first = first[_title_length(first) if header else 0 :]
    filled = [row for row in first if not is_blank(row[1])]
    at = first.index(filled[0]) + header if filled else 0
    below = "\t\n".join("\t".join(cells) for _, cells in first[at : at + 2])
    if header and _ORANGE.fullmatch(below):
        warn_user(f"Skipped Orange's types and roles, from line {first[at][0]}.")
        at += 2
    elif header:
        names, at = _past_second_headers(first, at)
        filled[:1] = [names] if filled else []
    if not (body := [row for row in first[at:] if not is_blank(row[1])]):
        raise ValueError("The file has no rows of data.")
    headings = (
        [cleaned(" ".join(cell.split())) for cell in filled[0][1]] if header else []
    )
    width = Counter(len(cells) for _, cells in body).most_common(1)[0][0]
    return Head(headings, body, max(width, _named(headings)), first[at][0])


def _past_second_headers(rows: list[Row], at: int) -> tuple[Row, int]:
    """Return the row of names, and where the data starts. ``at`` follows the header.

    A survey has its questions under their names. Some data sets have codes above.
    """
    names = rows[max(at - 1, 0)] if rows else (0, [])
    below = [row for row in rows[at:] if not is_blank(row[1])]
    for n_extra in 2, 1:
        extra, body = below[:n_extra], [cells for _, cells in below[n_extra:]]
        if body and all(_is_header_over(cells, body) for _, cells in extra):
            skipped = extra
            if all(map(_CODE.fullmatch, names[1])) and not _are_questions(extra[0][1]):
                names, skipped = extra[0], [names, *extra[1:]]
            lines = " and ".join(f"line {line}" for line, _ in skipped)
            warn_user(
                f"The header has more than one row. Line {names[0]} was taken for the "
                f"names, and not {lines}."
            )
            return names, rows.index(extra[-1]) + 1
    return names, at


def _is_header_over(cells: list[str], body: list[list[str]]) -> bool:
    """Whether a row is all words, none that recurs, over numbers or as questions."""
    over_numbers, n_over_categories = set(), 0
    for j, cell in enumerate(map(str.strip, cells)):
        values = [row[j].strip() for row in body if j < len(row) and row[j].strip()]
        if not values:
            continue
        if cell in values or not is_word(cell):
            return False
        if np.mean(_numeric(values)) > 0.5:
            over_numbers.add(cell)
        else:
            n_over_categories += len(set(values)) < len(values) / 4
    if len(over_numbers) + n_over_categories < 2:
        return False
    return bool(over_numbers) or _are_questions(cells)


def _are_questions(cells: list[str]) -> bool:
    n_asking = sum("?" in c or len(c.split()) >= _QUESTION_WORDS for c in cells)
    return 2 * n_asking > len(cells)


def is_word(cell: str) -> bool:
    is_missing = cell.lower() in ("na", "n/a", "nan", "null", "none")
    return any(map(str.isalpha, cell)) and not (
        is_missing or NUMBER_LIKE.fullmatch(cell)
    )


def in_full(cells: Texts) -> Texts:
    return cells.cast(pa.large_string())


def has_values(cells: Texts) -> bool:
    parts = (pc.utf8_trim_whitespace(in_full(part)) for part in (cells[:1], cells))
    return any(pc.any(pc.not_equal(part, "")).as_py() for part in parts)


def without_blank_rows(columns: list[Texts]) -> list[Texts]:
    blank = None
    for cells in columns:
        cells = in_full(cells if blank is None else cells.take(blank))
        found = np.flatnonzero(pc.equal(pc.utf8_trim_whitespace(cells), ""))
        if not len(blank := found if blank is None else blank[found]):
            return columns
    kept = np.ones(len(columns[0]), bool)
    kept[blank] = False
    return [in_full(cells).filter(pa.array(kept)) for cells in columns]


def named_columns(
    head: Head, columns: list[Texts], line_of: Callable[[int], int], is_whole: bool
) -> dict[str, int]:
    """Return each name's position, for all but the columns of a trailing delimiter.

    With no header, a table that ``is_whole`` keeps those too.
    """
    headings = (head.headings + [""] * head.width)[: head.width]
    _warn_of_misplaced_rows(headings, head.body, columns[0], line_of)
    used = [j for j, cells in enumerate(columns) if headings[j] or has_values(cells)]
    if not head.headings:  # names are positions, so an empty column keeps its place
        used = list(range(head.width if is_whole else used[-1] + 1))
    return dict(zip(unique_names([headings[j] for j in used]), used, strict=True))


def headings_of(head: Head, positions: dict[str, int]) -> dict[str, str]:
    """Return `RawTable.headings`, given the result of `named_columns`."""
    cells = head.headings
    return {name: cells[j] for name, j in positions.items() if j < len(cells)}


def _named(cells: Sequence[str]) -> int:
    """Return the number of cells up to the last that is not blank."""
    return next((j for j in range(len(cells), 0, -1) if cells[j - 1].strip()), 0)


def _filled(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _numeric(cells: Sequence[str]) -> list[bool]:
    return [bool(NUMBER_LIKE.fullmatch(cell.strip())) for cell in cells]


def _title_length(rows: list[Row]) -> int:
    """Count the rows above the header.

    Comments and lone cells are titles. Other short rows might be a damaged header,
    so they count only if a blank line sets them apart or a plain header follows.
    """
    sample = [cells for _, cells in rows[:HEAD_ROWS]]
    lengths = Counter(_named(cells) for cells in sample if not is_blank(cells))
    width = max(lengths, key=lambda length: (lengths[length], length), default=0)
    start = 0
    for index, cells in enumerate(sample[:-1]):
        short = _named(cells) < width
        comment = _filled(cells) and cells[0].startswith("#")
        if short and (_filled(cells) <= 1 or comment):
            start += start == index
        elif not short and 2 * _filled(cells) > width:
            words = all(any(map(str.isalpha, cell)) for cell in cells[1:width])
            apart = is_blank(sample[index - 1]) or any(_numeric(sample[index + 1]))
            if index > start and words and apart and not any(_numeric(cells)):
                warn_user(
                    f"Line {rows[index][0]} was taken for the header, and the lines "
                    "above it were skipped."
                )
                return index
            break
    return start


def _are_counting(cells: Sequence[str]) -> bool:
    steps = (int(b) - int(a) == 1 for a, b in pairwise(cells))
    return len(cells) > 1 and all(map(str.isdecimal, cells)) and all(steps)


def _warn_of_misplaced_rows(
    headings: list[str], body: list[Row], first: Texts, line_of: Callable[[int], int]
) -> None:
    numeric = _numeric(headings)
    numbers = [h for h, flag in zip(headings, numeric, strict=True) if flag]
    # Positions and years are common column names.
    is_like_a_row = any(numeric == _numeric(cells) for _, cells in body[:20])
    if numbers and is_like_a_row and not _are_counting(numbers):
        warn_user(
            f"The header ({listing(headings, 4)}) looks like a row of data. If it is "
            f"one, pass {option('header', False)}."
        )
    firsts = [cell.strip().rstrip(":").lower() for cell in first[-100:].to_pylist()]
    if firsts[-1] in ("total", "grand total", "sum") and firsts[-1] not in firsts[:-1]:
        line = line_of(len(first) - 1)
        warn_user(f"Line {line} looks like a row of totals. If it is one, remove it.")
