"""The record of how a model's training file was read, and new files read by it.

A few new rows cannot say whether ``4.500`` is 4500, or ``02/11/24`` is in February, so
nothing is guessed anew that the training file settled. The record holds conventions
only, and no cell of that file.
"""

import codecs
import difflib
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .._base._parameters import warn_user
from .._base._persistence import State
from .._encoding._encoder import Encoder
from .._encoding._features import Bins
from ..io._columns import folded
from ..io._messages import listing, quote
from ..io._options import Expected, Options
from ..io._read import read_content

_KINDS = dict.fromkeys("iuf", "number") | {"M": "date", "m": "duration", "b": "boolean"}


class Format(NamedTuple):
    """How a column is written. None is what its training values did not settle.

    ``unit`` is a currency's sign, ``%`` or empty. Two-digit years lie in the century
    that begins with ``first_year``.
    """

    kind: str
    decimal: str | None = None
    unit: str | None = None
    dayfirst: bool | None = None
    first_year: int | None = None


def used_columns(encoder: Encoder) -> list[str]:
    """Return the names of a model's columns, but for the identifiers left out."""
    identifiers = set(encoder.names[encoder.left_out])
    return [name for name in encoder.column_names if name not in identifiers]


def reading_of(
    frame: Any, conventions: State, options: dict[str, Any], positive: str | None
) -> State:
    """Return the record for a training file. The last two are what flags have set."""
    columns: State = {}
    for name, dtype in frame.dtypes.items():
        if (kind := _KINDS.get(dtype.kind)) is None:
            # Parquet has other types too, such as decimals, which the model knows.
            is_text = name in conventions or dtype == "string" or dtype == "str"
            columns[name] = {"kind": "text"} if is_text else {}
            continue
        columns[name] = {"kind": kind} | conventions.get(name, {})
        if kind == "number":
            columns[name].setdefault("unit", "")
        elif kind == "date":
            columns[name]["first_year"] = _century_around(frame[name].dropna().dt.year)
    # With no header a column is known by its place, which only a last label leaves be.
    width = frame.shape[1] - (frame.attrs["target"] == frame.columns[-1])
    return {
        "columns": columns,
        "delimiter": options.get("delimiter"),
        "encoding": options.get("encoding"),
        "unnamed": width if conventions and "header" in options else None,
        "positive": positive,
    }


def _century_around(years: Any) -> int | None:
    """Return the first of the 100 years that have these in their middle, if any do."""
    if not len(years) or years.max() - years.min() > 99:
        return None
    first = int(years.min() + years.max() - 98) // 2
    return first if 0 < first < 9900 else None


def read_new_file(
    path: str, flags: dict[str, Any], encoder: Encoder, reading: Any
) -> tuple[Any, dict[str, list[Any]]]:
    """Return a frame of the model's columns, and the file's others as they are written.

    ``reading`` is None for a model that was saved from Python.
    """
    formats, ranges = _known_to(encoder)
    if reading is None:
        reading = dict.fromkeys(["delimiter", "encoding", "unnamed"])
    else:
        formats |= _checked(reading, formats)
    first_years = {folded(name): form.first_year for name, form in formats.items()}
    expected = Expected(first_years, reading["delimiter"], reading["encoding"])
    options = replace(Options(not reading["unnamed"], expected=expected), **flags)
    content = read_content(path, options)
    # These import pandas and pyarrow, whose absence has by now been explained.
    from ..io._raw_table import RawTable
    from ._formats import typed_columns

    if isinstance(content, RawTable) and not options.header:
        first = {folded(cells[0].as_py()) for cells in content.columns.values()}
        if first.issuperset(first_years):  # this file names its columns after all
            content = read_content(path, replace(options, header=True))
        elif len(content.columns) < (reading["unnamed"] or 0):
            raise ValueError(
                f"The file has {len(content.columns)} columns, and needs "
                f"{reading['unnamed']}: the model knows them by their places. Keep the "
                "column of labels, even if it is blank, or add a header (x0, x1, ...)."
            )
    columns = content.columns if isinstance(content, RawTable) else content.frame
    headings = _headings(formats, list(columns))
    frame = typed_columns(content, headings, formats, ranges, options)
    if n_blank := int(frame.isna().all(axis=1).sum()):
        warn_user(
            f"{n_blank:,} of {len(frame):,} rows have no value in any of the model's "
            "columns. They are predicted all the same, from those gaps."
        )
    used = set(headings.values())
    return frame, {name: columns[name].tolist() for name in columns if name not in used}


def _headings(names: Iterable[str], headings: list[str]) -> dict[str, str]:
    """Return each name's heading: itself, or the one in another case or spacing."""
    found, others = {name: name for name in names}, set(headings)
    lacking = [name for name in found if name not in others]
    others -= found.keys()
    alike: dict[str, list[str]] = {}
    for heading in sorted(others):
        alike.setdefault(folded(heading), []).append(heading)
    keys = [folded(name) for name in lacking]
    for name, key in zip(list(lacking), keys, strict=True):
        if len(alike.get(key, [])) == 1 == keys.count(key):
            found[name] = alike[key][0]
            lacking.remove(name)
    if lacking:
        nearest = alike.get(folded(lacking[0])) or difflib.get_close_matches(
            lacking[0], others, n=1
        )
        raise ValueError(
            f"The model needs {listing(lacking)}, which the file lacks."
            + f" It has {listing(nearest or headings)}."
        )
    return found


def _known_to(encoder: Encoder) -> tuple[dict[str, Format], dict[str, Any]]:
    """Return each column's format as the model has it, and numbers that it has seen."""
    formats, ranges = dict.fromkeys(used_columns(encoder), Format("text")), {}
    numerals = {encoder.column_names[j] for j in encoder.numerals}
    for name, feature in zip(encoder.names, encoder.features, strict=True):
        if name not in formats or name in numerals or name in ranges:
            continue
        if isinstance(feature, Bins):
            seen = np.append(feature.cuts, feature.span)
            seen = seen if feature.values is None else feature.values
            kind, seen = feature.kind, seen[np.isfinite(seen)] + float(feature.origin)
        elif feature.level_of and feature.are_floats:
            kind = "number" if feature.kind in ("label", "text") else feature.kind
            if all(isinstance(value, bool) for value in feature.level_of):
                kind = "boolean"
            seen = np.array(list(feature.level_of), float)
        else:
            kind = "text" if feature.kind == "label" else feature.kind
            kind, seen = kind if feature.level_of else "text", np.zeros(0)
        formats[name], ranges[name] = Format(kind), seen
        if kind == "date":
            years = seen.astype("datetime64[us]").astype("datetime64[Y]").astype(int)
            formats[name] = Format(kind, first_year=_century_around(1970 + years))
    return formats, ranges


def _checked(reading: Any, names: Iterable[str]) -> dict[str, Format]:
    """Return a stored record's formats, once all of it is seen to be sound."""
    allowed = {
        "kind": lambda v: v in {*_KINDS.values(), "text"},
        "decimal": lambda v: v in (None, ".", ","),
        "unit": lambda v: v is None or (isinstance(v, str) and len(v) <= 1),
        "dayfirst": lambda v: v is None or isinstance(v, bool),
        "first_year": lambda v: v is None or (type(v) is int and 0 < v < 9900),
    }
    try:
        Options(delimiter=reading["delimiter"])
        if reading["encoding"] is not None:
            codecs.lookup(reading["encoding"])
        if not isinstance(reading["unnamed"], int | None):
            raise TypeError("unnamed is no number")
        if not isinstance(reading["positive"], str | None):
            raise TypeError("positive is no text")
        if differing := reading["columns"].keys() ^ names:
            raise ValueError(f"it and the model differ in {listing(list(differing))}")
        for name, stored in reading["columns"].items():
            for key, value in stored.items():
                if not allowed[key](value):
                    raise ValueError(f"{quote(name)} has the {key} {quote(value)}")
        return {
            n: Format(**stored) for n, stored in reading["columns"].items() if stored
        }
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise ValueError(
            f"The model's record of how its file was read is damaged ({error!r}). "
            "Save the model again."
        ) from error
