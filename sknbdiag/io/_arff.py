"""Read ARFF, dense or sparse, and KEEL's dialect of it."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from .._utils._typing import Ints, Strings
from ._arff_header import (
    WORD,
    Attribute,
    Header,
    Line,
    code_lines,
    read_header,
    split,
    unquote,
)
from ._columns import folded, unique_names
from ._dates import with_centuries
from ._java_dates import read_date
from ._messages import listing, quote
from ._options import Options
from ._types import warn_of_century

_NUMBER = re.compile(r"[-+]?((\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?|inf(inity)?|nan)", re.I)
_MISSING = frozenset({"?", "<null>", ""})
_NUMERIC = ("numeric", "real", "integer")
#: Sparse rows give sparse columns if a dense frame would have more cells than this.
_MOST_DENSE_CELLS = 2**25


class Arff(NamedTuple):
    """The table, its one output if it has one, and the attributes that are no input."""

    frame: pd.DataFrame
    output: str | None
    unused: list[str]


class _Entries(NamedTuple):
    """The cells that rows give, each of (entries,), and each row's line number."""

    rows: Ints
    columns: Ints
    tokens: Strings
    lines: list[int]


def is_arff(text: str) -> bool:
    """Tell whether a line near the start is an ARFF declaration."""
    return bool(re.search(r"(?im)^[ \t]*@(relation|attribute)[ \t]", text[:200_000]))


def read_arff(text: str, options: Options, suffixes: Sequence[str] = ()) -> Arff:
    """``suffixes`` is those of the file's name, which may tell KEEL from ARFF."""
    # Counted first, as reading a million declarations would take a while.
    options.check_shape(0, text.lower().count("@attribute"), is_sparse=True)
    header = read_header(lines := code_lines(text))
    attributes = header.attributes
    entries = _read_rows(lines, attributes)
    n_rows, names = len(entries.lines), unique_names([a.name for a in attributes])
    n_cells = n_rows * len(names)
    is_large = n_cells > _MOST_DENSE_CELLS or len(names) > 2**14
    stays_sparse = is_large and len(entries.rows) < n_cells / 4
    is_sparse = np.array([stays_sparse and _is_a_number(a) for a in attributes])
    options.check_shape(n_rows, int((~is_sparse).sum()))

    order = np.argsort(entries.columns, kind="stable")
    starts = np.searchsorted(entries.columns[order], np.arange(len(names) + 1))
    columns, first_years = {}, options.expected.first_years if options.expected else {}
    for j in np.flatnonzero(~is_sparse):
        cells, own = np.full(n_rows, None), order[starts[j] : starts[j + 1]]
        cells[entries.rows[own]] = entries.tokens[own]
        first = first_years.get(folded(names[j]))
        columns[names[j]] = _convert(attributes[j], cells, entries.lines, first)
    frame = pd.DataFrame(columns)
    if is_sparse.any():
        frame = _with_sparse_columns(columns, names, attributes, entries, is_sparse)
    return Arff(frame, *_roles(header, suffixes))


def _roles(header: Header, suffixes: Sequence[str]) -> tuple[str | None, list[str]]:
    """Settle the output and the unused attributes, as KEEL's manual does.

    With no ``@outputs`` they are those that are no input, or else the last.
    """
    attributes, inputs, outputs = header
    names = [attribute.name for attribute in attributes]
    has_ranges = any(a.kind in _NUMERIC and a.detail for a in attributes)
    is_keel = inputs or ".dat" in suffixes or (has_ranges and ".arff" not in suffixes)
    if outputs is None:
        rest = [name for name in names if inputs and name not in inputs]
        outputs = rest or names[-1:] * bool(is_keel)
        if len(outputs) > 1:
            return None, outputs
    used = {*(inputs or names), *outputs}
    unused = [name for name in names if name not in used]
    return outputs[0] if len(outputs) == 1 else None, unused


def _is_a_number(attribute: Attribute) -> bool:
    """Whether it holds numbers, as the flags {0,1} of words do too."""
    is_flag = attribute.kind == "nominal" and attribute.detail[0] == ["0", "1"]
    return is_flag or attribute.kind in _NUMERIC


def _with_sparse_columns(
    dense: dict[str, Any],
    names: list[str],
    attributes: list[Attribute],
    entries: _Entries,
    is_sparse: Any,
) -> pd.DataFrame:
    kept = np.flatnonzero(is_sparse[entries.columns])
    rows, columns = entries.rows[kept], entries.columns[kept]
    codes, tokens = pd.factorize(entries.tokens[kept])
    values = np.empty(len(tokens))
    for code, token in enumerate(tokens):
        try:
            values[code] = _number(token.strip())
        except ValueError as error:
            at = np.argmax(codes == code)
            line, attribute = entries.lines[rows[at]], attributes[columns[at]]
            raise _fault(line, attribute, error) from None
    shape = len(entries.lines), len(names)
    matrix = sparse.csc_array((values[codes], (rows, columns)), shape)

    def column(j: int) -> Any:
        own, filled = slice(*matrix.indptr[j : j + 2]), np.zeros(matrix.shape[0])
        filled[matrix.indices[own]] = matrix.data[own]
        return pd.arrays.SparseArray(filled, dtype=zeros)

    # Column by column, since pandas fills a whole matrix's empty cells with NaN.
    zeros = pd.SparseDtype(float, 0.0)
    found = {n: dense[n] if n in dense else column(j) for j, n in enumerate(names)}
    return pd.DataFrame(found, copy=False)


def _read_rows(lines: Iterator[Line], attributes: list[Attribute]) -> _Entries:
    numbers, lengths, width = [], [], len(attributes)
    columns: list[int] = []
    tokens: list[str] = []
    for line in lines:
        try:
            positions, cells = _read_row(line, attributes)
        except ValueError as error:
            raise ValueError(f"Line {line.number}: {error}.") from None
        numbers.append(line.number)
        lengths.append(len(cells))
        columns += positions or range(width if cells else 0)
        tokens += cells
    if not numbers:
        raise ValueError("The file has no rows of data.")
    rows = np.repeat(np.arange(len(numbers)), lengths)
    return _Entries(rows, np.array(columns, int), np.array(tokens, object), numbers)


def _read_row(line: Line, attributes: list[Attribute]) -> tuple[list[int], list[str]]:
    """Return a row's cells, with their columns if it is sparse."""

    def parse(code: str) -> tuple[list[int], list[str]]:
        if code.endswith("}") and re.search(r"[,\s}]\s*\{[\d.\s]+\}$", code):
            raise ValueError("row weights in braces are not supported")
        if code.startswith("{"):
            return _sparse_row(code, len(attributes))
        return [], _dense_row(code, len(attributes))

    # The shortest reading that is a whole row, unless its last value goes on with a %.
    last = attributes[-1]
    for code, longer in pairwise(line.readings):
        with suppress(ValueError):
            positions, cells = parse(code)
            token = (cells or [""])[-1].strip() + longer[len(code) :]
            ways = last.detail if last.kind == "nominal" else []
            is_declared = any(token in way for way in ways)
            if not (is_declared or (last.kind == "string" and token.endswith("%"))):
                return positions, cells
    return parse(line.readings[-1])


def _dense_row(line: str, width: int) -> list[str]:
    cells = split(line)
    if len(cells) < width and len(words := WORD.findall(line)) == width:
        return words
    if len(cells) == width + 1 and not cells[-1]:
        cells.pop()
    if len(cells) != width:
        raise ValueError(
            f"{len(cells)} values where {width} are declared, in {quote(line)}"
        )
    return cells


def _sparse_row(line: str, width: int) -> tuple[list[int], list[str]]:
    if not line.endswith("}"):
        raise ValueError("a sparse row must end with '}'")
    cells: dict[int, str] = {}
    for entry in filter(str.strip, split(line[1:-1])):
        index, *value = entry.split(maxsplit=1)
        if not (value and index.isdecimal() and int(index) < width):
            raise ValueError(
                f"expected an index below {width} and a value, got {quote(entry)}"
            )
        if int(index) in cells:
            raise ValueError(f"index {index} is given twice")
        cells[int(index)] = value[0]
    return list(cells), list(cells.values())


def _fault(line: int, attribute: Attribute, error: ValueError) -> ValueError:
    return ValueError(f"Line {line}, attribute {quote(attribute.name)}: {error}.")


def _convert(
    attribute: Attribute, cells: Strings, lines: list[int], first_year: int | None
) -> Any:
    """Parse the distinct values of (rows,) raw cells, and return one for each row.

    A cell that a sparse row omits is None. Its code is -1, so its value goes last.
    """
    codes, tokens = pd.factorize(cells)

    def parsed(parse: Any) -> list[Any]:
        values = []
        for code, token in enumerate(map(str.strip, tokens)):
            try:
                values.append(None if token in _MISSING else parse(token))
            except ValueError as error:
                line = lines[np.argmax(codes == code)]
                raise _fault(line, attribute, error) from None
        return values

    if attribute.kind == "nominal":
        given = set(parsed(unquote)) - {None}
        ways = attribute.detail
        declared = next((way for way in ways if given <= {*way}), ways[0])
        level_of = {value: level for level, value in enumerate(declared)}

        def level(token: str) -> int:
            if (value := unquote(token)) in level_of:
                return level_of[value]
            raise ValueError(
                f"{quote(value)} is not among the declared values, {listing(declared)}"
            )

        levels = [-1 if found is None else found for found in parsed(level)]
        levels.append(0 if declared else -1)
        return pd.Categorical.from_codes(np.take(levels, codes), pd.Index(declared))
    if attribute.kind == "string":
        return pd.Series([*parsed(unquote), None]).take(codes).reset_index(drop=True)
    if attribute.kind == "date":
        dates = parsed(lambda token: read_date(unquote(token), attribute.detail))
        settled = _in_centuries(dates, attribute, first_year)
        return np.array([*settled, None], "datetime64[us]")[codes]
    floats = np.array([*parsed(_number), 0], dtype=float)
    whole = np.all((floats == np.round(floats)) & (np.abs(floats) <= 2**53))
    return floats.astype("i8" if attribute.kind == "integer" and whole else "f8")[codes]


def _number(token: str) -> float:
    if token in _MISSING:
        return np.nan
    if not _NUMBER.fullmatch(value := unquote(token)):
        raise ValueError(f"{quote(value)} is not a number")
    return float(value)


def _in_centuries(
    found: list[tuple[datetime, bool] | None], attribute: Attribute, first: int | None
) -> list[datetime | None]:
    """Settle two-digit years, as in the other formats."""
    known = [entry for entry in found if entry is not None]
    is_short = np.array([short for _, short in known], bool)
    years = np.array([d.year % 100 if short else d.year for d, short in known], int)
    years, moved = with_centuries(years, is_short, first)
    if moved.any() and not first:
        year, name = years[moved][0], quote(attribute.name)
        warn_of_century(f"Attribute {name} has the year {year % 100:02}", year)
    dates = (
        date.replace(year=year) if is_moved else date
        for (date, _), year, is_moved in zip(known, years, moved, strict=True)
    )
    return [entry and next(dates) for entry in found]
