"""One sheet of a workbook as columns of strings."""

import datetime as dt
import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pyarrow as pa

from .._utils._messages import optional_import
from .._utils._parameters import warn_user
from ._messages import listing, one_line, quote
from ._options import Options
from ._raw_table import RawTable, Row, find_head, headings_of, is_blank, named_columns
from ._source import open_archive

#: The filled cells of a sheet, by row number and column number, both from 1.
Sheet = dict[int, dict[int, Any]]

#: Excel's last row. A file may name any row, and openpyxl walks through all before it.
_LAST_ROW = 2**20
_MERGED = re.compile(rb"""mergeCell\s[^>]*?ref=["']([A-Z]+\d+:[A-Z]+\d+)""")
_UNSAVED_FORMULA = re.compile(rb"(?:</f>|<f [^>]*/>)\s*(?:<v\s*/>|<v></v>)?\s*</c>")


def read_sheet(data: bytes, name: str | None, options: Options) -> RawTable:
    """Return the named sheet, or else the largest visible one."""
    parts = (archive := open_archive(data)).infolist()
    options.check_bytes(sum(part.file_size for part in parts))
    with _workbook(data, read_only=True, data_only=True) as book:
        titles = [sheet.title for sheet in book.worksheets]
        visible = [s.title for s in book.worksheets if s.sheet_state == "visible"]
        wanted = (visible or titles) if name is None else {name} & {*titles}
        sheets = {title: _filled_cells(book[title]) for title in wanted}
        sources = [archive.read(p) for p in parts if "worksheets/" in p.filename]
    if name is not None and name not in titles:
        raise ValueError(
            f"The workbook has no sheet {quote(name)}, only {listing(titles)}."
        )
    name = name or _largest(sheets)
    sheet = sheets[name]
    # A workbook's formulas and merged ranges each need another reading, so they are
    # looked for first.
    if any(map(_UNSAVED_FORMULA.search, sources)):
        _warn_of_unsaved_formulas(data, name)
    merged = _merged_ranges(data, name, sources, options)
    for left, top, _, bottom in merged:
        for number in range(top + 1, bottom + 1) if left in sheet.get(top, ()) else ():
            sheet.setdefault(number, {})[left] = sheet[top][left]
    used = sorted(set().union(*sheet.values()))
    is_whole, last = bool(options.expected), max(sheet, default=0)
    options.check_shape(last if is_whole else len(sheet), len(used))

    def rows() -> Iterator[Row]:
        # One blank row is enough to set a title apart.
        before = range(1, last) if is_whole else (n - 1 for n in sheet)
        for number in sorted({*sheet, *before} - {0}):
            yield number, [_spelled(sheet.get(number, {}).get(j, "")) for j in used]

    head = find_head(rows(), options.header)
    first = head.start
    # Filled sideways, a title or a note would pass for a row.
    for left, top, right, bottom in merged:
        if left in sheet.get(top, ()) and not (left <= used[0] and used[-1] <= right):
            for number in range(max(top, first), bottom + 1):
                sheet[number] |= dict.fromkeys(range(left, right + 1), sheet[top][left])
    body = [r for r in rows() if r[0] >= first and (is_whole or not is_blank(r[1]))]
    lines = [number for number, _ in body]
    by_column = zip(*(cells for _, cells in body), strict=True)
    columns = [pa.array(cells, pa.large_string()) for cells in by_column]
    names = named_columns(head, columns, lines.__getitem__, is_whole)
    filled = [sheet[number] for number in lines if number in sheet]
    numbers = {
        name: [str(v) for r in filled if type(v := r.get(used[j])) in (int, float)]
        for name, j in names.items()
    }
    named = {name: columns[j] for name, j in names.items()}
    return RawTable(
        named, lines.__getitem__, numbers, headings=headings_of(head, names)
    )


@contextmanager
def _workbook(data: bytes, **how: bool) -> Iterator[Any]:
    openpyxl = optional_import("openpyxl")
    try:
        with warnings.catch_warnings():
            # These are about styles and extensions, which do not affect values.
            warnings.filterwarnings("ignore", category=UserWarning, module="openpyxl")
            yield openpyxl.load_workbook(io.BytesIO(data), **how)
    except Exception as error:  # openpyxl lets through whatever its parsers raise.
        raise ValueError(f"The workbook cannot be read: {one_line(error)}.") from error


def _filled_cells(sheet: Any) -> Sheet:
    # The stated size is often wrong, or stretched by one stray cell.
    sheet.reset_dimensions()
    found = {}
    for number, row in enumerate(sheet.iter_rows(values_only=True), start=1):
        if number > _LAST_ROW:
            raise ValueError(
                f"sheet {quote(sheet.title)} has a cell below row {_LAST_ROW:,}, which "
                "is Excel's last. Remove it, or save the table as CSV"
            )
        if cells := {j: v for j, v in enumerate(row, start=1) if v is not None}:
            found[number] = cells
    return found


def _largest(sheets: dict[str, Sheet]) -> str:
    sizes = {title: sum(map(len, rows.values())) for title, rows in sheets.items()}
    filled = sorted(filter(sizes.get, sizes), key=lambda title: -sizes[title])
    if not filled:
        raise ValueError("The file has no rows of data.")
    name, *others = filled
    if others:
        warn_user(
            f"Read {quote(name)}, the largest sheet; the workbook also holds "
            f"{listing(others)}. To choose, add {'/' + others[0]!r} to the path."
        )
    return name


def _warn_of_unsaved_formulas(data: bytes, name: str) -> None:
    with _workbook(data, read_only=True) as book:
        book[name].reset_dimensions()
        written = book[name].iter_rows()
    with _workbook(data, read_only=True, data_only=True) as book:
        book[name].reset_dimensions()
        unsaved = [
            formula.coordinate
            for formulas, saved in zip(written, book[name].iter_rows(), strict=True)
            for formula, cell in zip(formulas, saved, strict=True)
            # One that gives empty text has been worked out, and has the type of text.
            if formula.data_type == "f" and cell.value is None and cell.data_type == "n"
        ]
    if unsaved:
        warn_user(
            f"The formulas in {listing(unsaved, 3)} have no saved value, and were read "
            "as missing. Open the workbook in a spreadsheet program, and save it."
        )


def _merged_ranges(
    data: bytes, name: str, sources: list[bytes], options: Options
) -> list[tuple[int, int, int, int]]:
    """Return each range's first column and row, and its last."""
    ranges = [cells.decode() for source in sources for cells in _MERGED.findall(source)]
    if not ranges:
        return []
    bounds = map(optional_import("openpyxl.utils").range_boundaries, ranges)
    # openpyxl makes an object of some hundred bytes for each cell of each range.
    options.check_bytes(500 * sum((c - a + 1) * (d - b + 1) for a, b, c, d in bounds))
    with _workbook(data, data_only=True) as book:
        return [cells.bounds for cells in book[name].merged_cells.ranges]


def _spelled(cell: Any) -> str:
    """Spell a cell as a CSV file would."""
    if isinstance(cell, dt.datetime) and cell.time() == dt.time():
        return str(cell.date())
    if isinstance(cell, dt.timedelta):
        minutes, seconds = divmod(abs(cell).total_seconds(), 60)
        sign = "-" * (cell < dt.timedelta())
        return f"{sign}{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}"
    return str(cell)
