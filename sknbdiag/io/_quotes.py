"""Quotes as people type them, made into quotes that a strict parser reads rightly.

A quote opens a quoted value only if another closes it at the end of a cell. Any other
is part of the text, as in ``"Soon" he said``.
"""

import re
from collections import Counter

import pyarrow as pa
import pyarrow.compute as pc

from .._utils._parameters import warn_user
from ._raw_table import HEAD_ROWS, NUMBER_LIKE

#: A quoted value on one line or several, with any quote inside it doubled.
QUOTED = r'"(?>(?:[^"]+|"")*)"'
_ENOUGH_LONG_VALUES = 20


def regular_quotes(text: str, delimiter: str) -> str:
    """Return the same lines with no padding around quotes, and stray quotes quoted."""
    if '"' not in text:
        return text
    d = f"\\x{ord(delimiter):02x}"
    whole = pa.scalar(text, pa.large_string())

    def is_regular(inside: str) -> bool:
        """Check every cell, in one pass of a linear-time matcher."""
        cell = rf'(?:"(?:{inside}|"")*"| *(?:[^ "{d}\n][^{d}\n]*)?)'
        return pc.match_substring_regex(whole, rf"\A{cell}(?:[{d}\n]{cell})*\z").as_py()

    if is_regular(r'[^"\n]'):
        return text
    # A pattern that starts with a literal is searched for much faster.
    is_padded = f"{delimiter} " in text or "\n " in text or text[0] == " "
    is_padded &= delimiter != " "
    start = rf'(?<![^{d}\n]) *(")' if is_padded else rf'(")(?<![^{d}\n]")'
    opening, spaces = re.compile(start), "" if delimiter == " " else " *"
    closed = re.compile(rf"({QUOTED}){spaces}(?![^{d}\n])")
    rest = re.compile(rf"[^{d}\n]*")
    lines, pieces, at = _Lines(text, delimiter), [], 0
    while found := opening.search(text, at):
        pieces.append(text[at : found.start()])
        value = closed.match(text, begin := found.start(1))
        if value and not ("\n" in value[1] and lines.are_rows(begin, value.end())):
            pieces.append(value[1])
            at = value.end()
            # So many real values of several lines come from a program that quotes well.
            are_many = lines.n_long_values == _ENOUGH_LONG_VALUES and "\n" in value[1]
            if are_many and is_regular('[^"]'):
                break
            continue
        # Outside tab-separated text, quotes around a delimiter were meant to hold it.
        inside = text[begin : (end := text.find('"', begin + 1))]
        holds_delimiter = delimiter in inside and "\n" not in inside
        if delimiter != "\t" and (end < 0 or holds_delimiter):
            raise ValueError(
                f"Line {lines.number(begin)} has a quoted value that does not end "
                "properly. Close the quote, and double any quote inside a value."
            )
        literal = rest.match(text, begin)
        assert literal is not None
        pieces.append(_quoted(literal))
        at = literal.end()
    lines.warn()
    # Tab-separated text often has no quoting at all, as its many loose quotes show.
    if delimiter == "\t" and not (lines.n_long_values or is_regular('[^"]')):
        loose = re.sub(rf"(?<![^\t\n]) *{QUOTED} *(?![^\t\n])", "", text).count('"')
        if 2 * loose > text.count('"'):
            return re.sub(r'(?<![^\t\n])"[^\t\n]*', _quoted, text)
    return "".join([*pieces, text[at:]])


def regular_lines(text: str, has_header: bool) -> str:
    """Do as `regular_quotes`, for a file of one text on each line.

    Quotes join lines only if a program may have written the file as CSV. Such a program
    quotes every text that holds a quote. It also quotes those that hold a comma, unless
    its delimiter is another, as in a spreadsheet's export, which has a header.
    """
    if '"' not in text:
        return text
    value = re.compile(rf"(?m)^ *({QUOTED}) *$")
    rest = value.sub("", text)
    if '"' in rest or ("," in rest and not has_header):
        text = re.sub(r'(?m)^(?! *"(?>(?:[^"\n]+|"")*)" *$) *".*', _quoted, text)
    elif (
        len(long := [found for found in value.finditer(text) if "\n" in found[1]]) == 1
    ):
        _warn_of_joined_lines(text.count("\n", 0, long[0].start()) + 1)
    return value.sub(r"\1", text)


def _warn_of_joined_lines(number: int) -> None:
    warn_user(
        f"Line {number} opens a quote that closes on a later line, so those lines were "
        "read as one row. If they are several, remove the quotes."
    )


def _quoted(cell: re.Match[str]) -> str:
    return '"' + cell[0].replace('"', '""') + '"'


class _Lines:
    """Tells a value of several lines from rows that lie between two stray quotes."""

    def __init__(self, text: str, delimiter: str) -> None:
        self.text, self.delimiter = text, delimiter
        first = re.sub(r'"[^"\n]*"', "q", text[:1_000_000]).split("\n")[:HEAD_ROWS]
        rows = [line.split(delimiter) for line in first if line.strip()]
        self.width = Counter(map(len, rows)).most_common(1)[0][0]
        plain = (r for r in rows[1:] if len(r) == self.width and '"' not in "".join(r))
        #: Each column's first values, of the lines below the first that have no quote.
        self.columns = list(zip(*plain, strict=True))
        #: Where the quotes are that were taken as stray, and those that may be.
        self.stray: list[int] = []
        self.doubted: list[int] = []
        self.n_long_values = 0

    def number(self, position: int) -> int:
        return self.text.count("\n", 0, position) + 1

    def are_rows(self, begin: int, end: int) -> bool:
        """Whether each line of a quoted value would be a whole row, like the others."""
        start, stop = self.text.rfind("\n", 0, begin) + 1, self.text.find("\n", end)
        lines = self.text[start : stop if stop >= 0 else None].split("\n")
        rows = [line.split(self.delimiter) for line in lines if line.strip()]
        if not start or self.width < 2 or any(len(row) != self.width for row in rows):
            self.n_long_values += 1
            return False
        # Prose has commas, but seldom tabs; and never one before each line's number.
        own = self.text.count(self.delimiter, start, begin)
        signs = [
            self._fits(row[j], column)
            for j, column in enumerate(self.columns)
            for row in (rows[1:] if j < own else rows[:-1] if j > own else [])
        ]
        are_rows = self.delimiter == "\t" or (True in signs and False not in signs)
        if are_rows or False not in signs:
            (self.stray if are_rows else self.doubted).append(begin)
        self.n_long_values += not are_rows and (False in signs or len(self.doubted) > 1)
        return are_rows

    @staticmethod
    def _fits(cell: str, column: tuple[str, ...]) -> bool | None:
        if cell in column:
            return True
        if cell.strip() and all(NUMBER_LIKE.fullmatch(v.strip()) for v in column):
            return bool(NUMBER_LIKE.fullmatch(cell.strip()))
        return None

    def warn(self) -> None:
        for begin in self.stray[:1]:
            warn_user(
                f"Line {self.number(begin)} opens a quote that closes on a later line. "
                "Each of those lines is a whole row, so they were read as rows."
            )
        for begin in self.doubted[: not self.n_long_values]:
            _warn_of_joined_lines(self.number(begin))
