"""Delimited text as columns of strings, split by pyarrow's parser."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from .._utils._parameters import warn_user
from ._columns import folded
from ._messages import option, quote
from ._options import Expected, Options
from ._quotes import QUOTED, regular_lines, regular_quotes
from ._raw_table import (
    HEAD_ROWS,
    NUMBER_LIKE,
    Head,
    RawTable,
    Row,
    Texts,
    find_head,
    has_values,
    headings_of,
    in_full,
    is_blank,
    named_columns,
    without_blank_rows,
)

# In order of preference: the earlier ones are less often part of a value.
_DELIMITERS = ("\t", ";", "|", ",", " ")
_NUMBER_WITH_COMMA = re.compile(r"[-+−]?[\d.]+(,\d+([eE][-+]?\d+)?|(,\d{3})+[\d.]*)")
#: As in "win 20,000" and "gave it 4,5 stars", but not in the row "17,100,a text".
_NUMBER_IN_PROSE = re.compile(r"(?<![^\s$£€(])\d{1,3}(,\d{3})+\b(?!,\S)| \d+,\d+ ")
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\1*(?=\n)')
_QUOTED_CELL = re.compile(rf"(?<![^\s,;|]){QUOTED}")
#: A label that only a space parts from the text, at the start of a line or at its end.
_FASTTEXT = re.compile(r"^__label__[^\s,;|]+ |[^\s,;|] __label__\S+\s*$")
#: Stands in for a delimiter of several bytes, which pyarrow does not take, or for none.
_STAND_IN = "\x1f"


def read_delimited(text: str, options: Options) -> RawTable:
    given, expected = options.delimiter, options.expected
    if hint := _EXCEL_HINT.match(text):
        text, given = text[hint.end() :], given or hint[1]
    if given is None:
        _refuse_fasttext(text)
    delimiter = given = given or _guess_delimiter(text[:1_000_000], expected)
    if delimiter == " ":
        text = _single_spaces(text)
    elif not delimiter.isascii():
        text, delimiter = text.replace(given, _STAND_IN), _STAND_IN
    if given == _STAND_IN:
        text = regular_lines(text, options.header)
    else:
        text = regular_quotes(text, delimiter)

    def narrow(rows: Iterator[Row]) -> Iterator[Row]:
        for row in rows:
            options.check_shape(1, len(row[1]))
            yield row

    with _rows(text, delimiter) as rows:
        head = find_head(narrow(rows), options.header)
    body = text.split("\n", head.start - 1)[-1].rstrip("\n") + "\n"
    del text

    def is_row(cells: list[str]) -> bool:
        return not is_blank(cells) or bool(expected and (len(cells) or 1) == head.width)

    def line_of(row: int) -> int:
        with _rows(body, delimiter, head.start) as rows:
            return next(islice((n for n, cells in rows if is_row(cells)), row, None))

    empty_lines = bool(expected) and head.width == 1
    try:
        # Small blocks stay in the processor's cache, but each row must fit in one.
        columns = _split(body, delimiter, head, empty_lines, 2**20)
    except pa.ArrowInvalid:
        options.check_shape(body.count("\n"), head.width)
        body = _in_whole_rows(body, delimiter, head)
        columns = _split(body, delimiter, head, empty_lines, 2**30)
    columns = columns if expected else without_blank_rows(columns)
    options.check_shape(len(columns[0]), len(columns))
    if delimiter != given:
        columns = [pc.replace_substring(in_full(c), _STAND_IN, given) for c in columns]
    row_names = None
    if options.header and any(map(has_values, columns[len(head.headings) :])):
        full = [row for row in head.body if len(row[1]) == head.width]
        if head.start == 2 and full == head.body:  # R writes no title, and whole rows
            row_names = _row_names(head, columns, is_quoted=body.startswith('"'))
        if row_names is None:
            raise _wrong_length(full[0], len(head.headings))
        columns, below = columns[1:], [(n, cells[1:]) for n, cells in head.body]
        head = head._replace(body=below, width=head.width - 1)
    used = named_columns(head, columns, line_of, bool(expected))
    named = {name: columns[j] for name, j in used.items()}
    return RawTable(named, line_of, {}, row_names, given, headings_of(head, used))


def _refuse_fasttext(text: str) -> None:
    lines = [line for line in text[:100_000].split("\n")[:20] if line.strip()]
    if lines and all(map(_FASTTEXT.search, lines)):
        raise ValueError(
            "This is fastText's format, with __label__ marks among the words. Save it "
            "as CSV or JSON Lines, with a column of texts and a column of labels."
        )


def _single_spaces(text: str) -> str:
    """Make each run of spaces and tabs one space, and strip the lines."""
    text = text.replace("\t", " ")
    if '"' not in text:
        text = re.sub("  +", " ", text)
    elif "  " in text:
        text = re.sub(f"({_QUOTED_CELL.pattern})|  +", lambda m: m[1] or " ", text)
    return text.replace(" \n", "\n").replace("\n ", "\n").strip(" ")


@contextmanager
def _rows(text: str, delimiter: str, first_line: int = 1) -> Iterator[Iterator[Row]]:
    """Give rows with their line numbers, slowly: for the head, and for messages."""
    lines = (line[0] for line in re.finditer(r".*\n|.+", text))
    reader = csv.reader(lines, delimiter=delimiter)

    def numbered() -> Iterator[Row]:
        line = first_line
        for cells in reader:
            yield line, cells
            line = first_line + reader.line_num

    # The limit is global. It guards memory, and the text is in memory already.
    limit = csv.field_size_limit(2**31 - 1)
    try:
        yield numbered()
    finally:
        csv.field_size_limit(limit)


def _split(
    body: str, delimiter: str, head: Head, empty_lines: bool, block: int
) -> list[Texts]:
    names, text = [str(j) for j in range(head.width)], pa.large_string()
    # A column that repeats its values holds each once from the start.
    types = dict.fromkeys(names, text)
    first = (cells for _, cells in head.body if len(cells) == head.width)
    for name, cells in zip(names, zip(*first, strict=True), strict=False):
        if len(body) > 10_000 * head.width and len(set(cells)) < len(cells) / 2:
            types[name] = pa.dictionary(pa.int32(), text)
    table = arrow_csv.read_csv(
        pa.BufferReader(body.encode()),
        arrow_csv.ReadOptions(use_threads=False, block_size=block, column_names=names),
        arrow_csv.ParseOptions(
            delimiter=delimiter,
            newlines_in_values='"' in body,
            ignore_empty_lines=not empty_lines,
        ),
        arrow_csv.ConvertOptions(check_utf8=False, column_types=types),
    )
    return [column.combine_chunks() for column in table.columns]


def _in_whole_rows(body: str, delimiter: str, head: Head) -> str:
    """Give short rows the blank last cells that exports omit, and pyarrow needs."""
    text, short = io.StringIO(), []
    writer = csv.writer(text, delimiter=delimiter, lineterminator="\n")
    with _rows(body, delimiter, head.start) as rows:
        for line, cells in rows:
            if (lack := head.width - len(cells)) and is_blank(cells):
                cells, lack = [], head.width * (len(cells) > 1)
            # Where spaces part the values, a blank one leaves no trace of its place.
            elif lack < 0 or (lack and (delimiter == " " or not head.headings)):
                raise _wrong_length((line, cells), head.width)
            elif lack and any(head.headings[len(cells) :]):
                short.append(line)
            writer.writerow(cells + [""] * lack)
    if short:
        warn_user(
            f"Line {short[0]} has too few values ({len(short):,} such in all). "
            "The last cells were taken to be blank; if it is others, mend the row."
        )
    return text.getvalue()


def _wrong_length(row: Row, width: int) -> ValueError:
    line, cells = row
    return ValueError(
        f"Line {line}, which starts with {quote(cells[0])}, has the wrong number of "
        f"values: {len(cells)}, not {width}. Mend or remove it, put quotes around any "
        f"value that holds the delimiter, or pass {option('delimiter')}."
    )


def _row_names(head: Head, columns: list[Texts], is_quoted: bool) -> list[str] | None:
    """Return the first column, if it holds the names that R writes with no heading."""
    names = columns[0].to_pylist()
    if head.width != len(head.headings) + 1 or len(set(names)) < len(names):
        return None
    if is_quoted or names == [str(n + 1) for n in range(len(names))]:
        return names
    # A subset keeps its rows' numbers. But a few numbers may all differ by chance.
    if all(NUMBER_LIKE.fullmatch(name) for name in names) and len(names) < 20:
        return None
    warn_user(
        "The header is one name short, so the first column was taken for row names, "
        f"such as {quote(names[0])}. If it is data, give it a name."
    )
    return names


def _is_table(lines: list[str], name: str, usual: str | None) -> bool:
    """Whether lines are rows of cells, and not each the text of the column ``name``."""
    if folded(lines[0]) == name:
        return False
    without_numbers = [
        _NUMBER_IN_PROSE.sub("0", line) for line in lines if line.strip()
    ]
    for delimiter in filter(None, (usual, *_DELIMITERS[:-1])):
        headings = lines[0].split(delimiter)
        if name in map(folded, headings) and all(len(h.split()) < 3 for h in headings):
            return True
        # Prose has a space after each of its commas, except within a number.
        mark = re.escape(delimiter) + "(?! )" * (delimiter in ",;")
        counts = Counter(len(re.findall(mark, line)) for line in without_numbers)
        if any(n and times > 0.8 * counts.total() for n, times in counts.items()):
            return True
    return False


def _guess_delimiter(text: str, expected: Expected | None) -> str:
    """Return the delimiter that gives most rows the same number of cells."""
    first = "\n".join(text.lstrip().split("\n", 3 * HEAD_ROWS)[: 3 * HEAD_ROWS])
    # A few rows say little, but a header that has the expected names says it all.
    names, usual, _, is_one_text = expected or Expected({}, None, None)
    lines = _QUOTED_CELL.sub("q", first).split("\n")
    if is_one_text and not _is_table(lines, next(iter(names)), usual):
        return _STAND_IN
    for line in first.split("\n")[: 20 * bool(names)]:
        for delimiter in filter(None, (usual, *_DELIMITERS)):
            cells = {folded(cell).strip('"') for cell in line.split(delimiter)}
            if cells.issuperset(names):
                return delimiter
    agreement, commas_are_numeric = {}, False
    for delimiter in _DELIMITERS:
        rows = (line.split(None if delimiter == " " else delimiter) for line in lines)
        sample = list(islice((row for row in rows if not is_blank(row)), HEAD_ROWS))
        widths = Counter(len(row) for row in sample if len(row) > 1)
        count = max(widths.values(), default=0)
        if not count or count < len(sample) - widths.total():
            continue
        agreement[delimiter] = count / len(sample)
        if delimiter != ",":
            cells = {cell.strip() for row in sample for cell in row if "," in cell}
            commas_are_numeric |= all(map(_NUMBER_WITH_COMMA.fullmatch, cells))
    if commas_are_numeric:
        agreement.pop(",", None)
    if len(agreement) > 1:
        agreement.pop(" ", None)
    return max(agreement, key=agreement.__getitem__, default=usual or ",")
