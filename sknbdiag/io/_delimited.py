"""Split delimited text into rows of cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from ._raw_table import Row, is_blank

# In order of preference: the earlier ones are less often part of a value.
_DELIMITERS = ("\t", ";", "|", ",", " ")
_SAMPLE_ROWS = 200
_NUMBER_WITH_COMMA = re.compile(r"[-+−]?[\d.]+(,\d+([eE][-+]?\d+)?|(,\d{3})+[\d.]*)")
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\1*(?=\n)')
_QUOTED = re.compile(r'(?<![^\s,;|])"(?:[^"]|"")*+"')
_PADDING_AFTER_QUOTE = r'(?<![^{0}\n]) *("(?:[^"]|"")*+") *(?=[{0}\n]|\Z)'


def split_rows(text: str, delimiter: str | None) -> tuple[list[Row], str]:
    """Return the rows with their line numbers, and the delimiter that was used."""
    if hint := _EXCEL_HINT.match(text):
        text, delimiter = text[hint.end() :], delimiter or hint[1]
    # The limit is global. It guards memory, and the text is in memory already.
    limit = csv.field_size_limit(2**31 - 1)
    try:
        delimiter = delimiter or _guess_delimiter(text[:1_000_000])
        return list(_rows(text, delimiter)), delimiter
    finally:
        csv.field_size_limit(limit)


def _rows(text: str, delimiter: str) -> Iterator[Row]:
    if delimiter == " ":
        text = "\n".join(line.strip() for line in text.expandtabs(1).split("\n"))
    elif '" ' in text:
        text = re.sub(_PADDING_AFTER_QUOTE.format(re.escape(delimiter)), r"\1", text)
    reader = csv.reader(
        io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error:
        raise ValueError(
            f"Line {line} has a quoted value that does not end properly. Close the "
            "quote, and double any quote inside a value."
        ) from None


def _guess_delimiter(text: str) -> str:
    """Return the delimiter that gives most rows the same number of cells."""
    lines = _QUOTED.sub("q", text).split("\n")
    agreement, commas_are_numeric = {}, False
    for delimiter in _DELIMITERS:
        rows = (line.split(None if delimiter == " " else delimiter) for line in lines)
        sample = list(islice((row for row in rows if not is_blank(row)), _SAMPLE_ROWS))
        widths = Counter(len(row) for row in sample if len(row) > 1)
        count = max(widths.values(), default=0)
        if not count or count < len(sample) - widths.total():
            continue
        agreement[delimiter] = count / len(sample)
        if delimiter != ",":
            commas_are_numeric |= all(
                _NUMBER_WITH_COMMA.fullmatch(cell.strip())
                for row in sample
                for cell in row
                if "," in cell
            )
    if commas_are_numeric:
        agreement.pop(",", None)
    if len(agreement) > 1:
        agreement.pop(" ", None)
    return max(agreement, key=agreement.__getitem__, default=",")
