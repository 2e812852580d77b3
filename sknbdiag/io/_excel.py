"""Read the rows of one sheet of a workbook."""

import datetime
import io
import warnings
from typing import Any

from ._messages import listing, one_line, optional_import, quote, warn
from ._raw_table import Row

#: The filled cells of a sheet, by row number and column.
Sheet = dict[int, dict[int, Any]]


def sheet_rows(data: bytes, name: str | None) -> list[Row]:
    """Return the named sheet, or else the largest, without its empty columns."""
    sheets = _read_sheets(data)
    if name is None:
        sizes = {title: sum(map(len, rows.values())) for title, rows in sheets.items()}
        filled = sorted(filter(sizes.get, sizes), key=lambda title: -sizes[title])
        if not filled:
            return []
        name, *others = filled
        if others:
            warn(
                f"Read {quote(name)}, the largest sheet; the workbook also holds "
                f"{listing(others)}. To choose, add {'/' + others[0]!r} to the path."
            )
    elif name not in sheets:
        raise ValueError(
            f"The workbook has no sheet {quote(name)}, only {listing(list(sheets))}."
        )
    used = sorted(set().union(*sheets[name].values()))
    return [
        (number, [cells.get(j, "") for j in used])
        for number, cells in sheets[name].items()
    ]


def _read_sheets(data: bytes) -> dict[str, Sheet]:
    openpyxl = optional_import("openpyxl")
    try:
        with warnings.catch_warnings():
            # These are about styles and extensions, which do not affect values.
            warnings.filterwarnings("ignore", category=UserWarning, module="openpyxl")
            book = openpyxl.load_workbook(
                io.BytesIO(data), read_only=True, data_only=True
            )
            return {sheet.title: _filled_cells(sheet) for sheet in book.worksheets}
    except Exception as error:  # openpyxl lets through whatever its parsers raise.
        raise ValueError(f"The workbook cannot be read: {one_line(error)}.") from error


def _filled_cells(sheet: Any) -> Sheet:
    # The stated size is often wrong, or stretched by one stray cell.
    sheet.reset_dimensions()
    return {
        number: {j: _plain(cell) for j, cell in enumerate(row) if cell is not None}
        for number, row in enumerate(sheet.iter_rows(values_only=True), start=1)
    }


def _plain(cell: Any) -> str | float:
    """Keep a number, and spell anything else as a CSV file would."""
    if isinstance(cell, datetime.datetime) and cell.time() == datetime.time():
        return str(cell.date())
    return cell if type(cell) in (int, float) else str(cell)
