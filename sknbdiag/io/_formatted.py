"""A new file's columns, each parsed in the format that the model expects of it."""

from bisect import bisect_left
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from .._utils._typing import Bools, Floats
from ._arff import Arff
from ._dates import are_dates, date_readings, durations
from ._formats import Format
from ._messages import option, quote
from ._numbers import are_numbers, matching, number_readings, units_of
from ._options import Options
from ._raw_table import RawTable, Texts
from ._types import ParsedColumn, agreed, choose

_PLURALS = {"boolean": "true or false"} | {
    kind: f"{kind}s" for kind in ("number", "date", "duration")
}


def typed_columns(
    content: RawTable | Arff,
    headings: dict[str, str],
    formats: dict[str, Format],
    ranges: dict[str, Floats],
    options: Options,
) -> pd.DataFrame:
    """Return the model's columns. All three dicts are by the model's names."""
    typed: dict[str, Any] = {}
    if not isinstance(content, RawTable):
        typed = {name: content.frame[heading] for name, heading in headings.items()}
        written = {}
        for name, cells in typed.items():
            if formats[name].kind != "text" and _holds_text(cells):
                texts = cells.astype(object).where(cells.notna(), "")
                written[headings[name]] = pa.array(texts, pa.large_string())
            elif formats[name].unit == "%":
                raise ValueError(
                    f"Column {quote(name)} held percentages in the model's file, so "
                    "its bare numbers are ambiguous. Write them as text, such as 10%."
                )
        content = RawTable(written, lambda row: row + 1, {})
    columns = {heading: ParsedColumn(heading, content) for heading in content.columns}
    # What training left open, the file's other columns may settle.
    settled = {
        headings[name]
        for name, form in formats.items()
        if form.kind == "text" or form.decimal or form.dayfirst is not None
    }
    others = [column for heading, column in columns.items() if heading not in settled]
    mark = agreed(others, lambda column: column.numbers)
    order = agreed(others, lambda column: column.dates.readings)
    for name, form in formats.items():
        if (column := columns.get(headings[name])) is None:
            continue
        if form.kind == "text":
            typed[name] = column.text()
        elif not len(column.values):
            typed[name] = np.full(len(column.codes), np.nan)
        elif form.kind == "number":
            seen = ranges.get(name, np.zeros(0))
            typed[name] = column.expand(_numbers(column, form, options, mark, seen))
        elif form.kind == "date":
            typed[name] = column.expand(_dates(column, form, options, order).array)
        elif form.kind == "boolean":
            typed[name] = column.expand(_booleans(column))
        elif (spans := durations(column.values)) is not None:
            typed[name] = column.expand(pd.array(spans))
        else:
            _refuse_kind(column, matching(column.values, r"\d:[0-5]\d"), "duration")
    return pd.DataFrame(typed)


def _holds_text(cells: Any) -> bool:
    values = cells.cat.categories if cells.dtype == "category" else cells
    return cells.dtype.kind == "O" and pd.api.types.infer_dtype(values) == "string"


def _refuse_kind(column: ParsedColumn, fits: Bools, kind: str) -> NoReturn:
    if fits.all():
        raise ValueError(
            f"Column {quote(column.name)} held {_PLURALS[kind]} in the model's file, "
            f"but its values, such as {quote(column.values[0])}, are not all real ones "
            "written in one way. Write them alike."
        )
    raise ValueError(
        f"{column.locate(~fits)}, which held {_PLURALS[kind]} in the model's file. "
        "Mend the value or leave it blank."
    )


def _numbers(
    column: ParsedColumn, form: Format, options: Options, others: Any, seen: Floats
) -> Any:
    """``others`` is the other columns' mark, and ``seen`` is numbers from training."""

    def read(texts: Texts) -> dict[str, Any]:
        return number_readings(texts, column.native)

    def is_plausible(numbers: Any) -> bool:
        """The two readings are 1,000 times apart, so a margin of ten tells them."""
        sizes, known = np.abs(numbers[numbers != 0]), np.abs(seen[seen != 0])
        if not (len(sizes) and len(known)):
            return False
        return bool(known.min() / 10 <= np.median(sizes) <= known.max() * 10)

    # Here 09 is no code, as the column is known to hold numbers.
    texts = pc.replace_substring_regex(column.values, r"^([-+]?)0+(\d)", r"\1\2")
    if not (readings := read(texts)):
        _refuse_kind(column, are_numbers(texts), "number")
    mark = others
    if mark is None and len(readings) == 2:
        differ = readings["."] != readings[","]
        fitting = [
            m for m, numbers in readings.items() if is_plausible(numbers[differ])
        ]
        mark = fitting[0] if len(fitting) == 1 else None
        if form.decimal is not None:
            mark = form.decimal
    flags = options.decimal, form.decimal, mark
    numbers = _settled(column, texts, read, readings, "decimal", *flags)
    unit, was = units_of(texts), form.unit
    if was is None:  # 10% is the 0.1 of a model that has seen only fractions
        was = "%" if unit == "%" and len(seen) and np.abs(seen).max() <= 2 else ""
    differs = "%" in unit + was or (unit and was)
    if unit != was and differs and numbers.any():
        sign = f"the sign {was}" if was else "no sign"
        hint = " A sheet keeps its signs if saved as CSV." if column.native else ""
        raise ValueError(
            f"{column.locate(numbers != 0)}, whose numbers had {sign} in the model's "
            f"data. Write them in that way, in the same unit.{hint}"
        )
    return numbers


def _dates(column: ParsedColumn, form: Format, options: Options, others: Any) -> Any:
    def read(texts: Texts) -> dict[bool, Any]:
        return date_readings(texts, form.first_year).readings

    texts = column.values
    if not (readings := read(texts)):
        _refuse_kind(column, are_dates(texts), "date")
    flags = options.dayfirst, form.dayfirst, others
    dates = _settled(column, texts, read, readings, "dayfirst", *flags)
    if form.first_year is None:
        short = ~matching(texts, r"^[^:]*\b\d{4}")
        if short.any():
            raise ValueError(
                f"{column.locate(short)}, whose century the model's own dates do not "
                "settle. Write the years with four digits."
            )
    return dates


def _settled(
    column: ParsedColumn,
    texts: Texts,
    read: Callable[[Texts], dict[Any, Any]],
    readings: dict[Any, Any],
    name: str,
    given: Any,
    saved: Any,
    others: Any,
) -> Any:
    """Return the reading by a flag, or else by the model's file, or by this one."""
    ways = (".", ",") if name == "decimal" else (True, False)
    if given is None and saved is not None and saved not in readings:
        # The shortest run of values that has no such reading ends with the culprit.
        every = range(len(texts))
        first = bisect_left(
            every, True, key=lambda n: saved not in read(texts[: n + 1])
        )
        at_fault = np.arange(len(texts)) == first
        raise ValueError(
            f"{column.locate(at_fault)}, but the model's file was read with "
            f"{option(name, saved)}. If this file differs, pass "
            f"{option(name, *readings)}."
        )
    if given is None and saved is not None and others is None:
        given = saved
    elif given is None and saved in (None, others):
        given = others
    _, values, doubted = choose(readings, given)
    if doubted.any():
        one, other = (readings[way][doubted.argmax()] for way in ways)
        raise ValueError(
            f"{column.locate(doubted)}, which may be {one} or {other}. Pass "
            f"{option(name, ways[0])} or {option(name, ways[1])}."
        )
    return values


def _booleans(column: ParsedColumn) -> Any:
    words = pc.ascii_lower(column.values)
    true, false = (
        np.asarray(pc.is_in(words, pa.array(spellings, words.type)))
        for spellings in (["true", "1"], ["false", "0"])
    )
    if not (true | false).all():
        _refuse_kind(column, true | false, "boolean")
    return true if column.present.all() else pd.array(true)
