"""The record of how a model's training file was read, which `_new_rows` follows.

A few new rows cannot say whether ``4.500`` is 4500, or ``02/11/24`` is in February, so
nothing is guessed anew that the training file settled. The record holds conventions
only, and no cell of that file.
"""

import codecs
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from .._columns._bins import Bins
from .._columns._encoder import Encoder
from .._utils._typing import State
from ._messages import listing, quote
from ._options import Options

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
    """Return the names of a model's columns, but for the unused ones."""
    unused = {encoder.column_names[c] for c in encoder.unused}
    return [name for name in encoder.column_names if name not in unused]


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


def known_to(encoder: Encoder) -> tuple[dict[str, Format], dict[str, Any]]:
    """Return each column's format as the model has it, and numbers that it has seen."""
    formats, ranges = dict.fromkeys(used_columns(encoder), Format("text")), {}
    parsed = {encoder.column_names[j] for j in encoder.parsed}
    for name, reader in zip(encoder.column_names, encoder.readers, strict=True):
        feature = reader.feature
        if name not in formats or name in parsed:
            continue
        if isinstance(feature, Bins):
            seen = np.append(feature.edges, feature.span)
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


def checked(reading: Any, names: Iterable[str]) -> dict[str, Format]:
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
