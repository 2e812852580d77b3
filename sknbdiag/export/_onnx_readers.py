"""Each column reader as ONNX: from a column's input to its features' levels.

Here every feature has one more level after its own, for an unknown value. So a table
over a feature needs no special case for that.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._columns._bins import Bins
from .._columns._categories import Categories
from .._columns._encoder import Encoder
from .._columns._readers import TIMES, Feature, NumberReader, Reader
from .._columns._spellings import as_text
from .._utils._parameters import warn_user
from .._utils._typing import Floats, Ints
from ._dialects import is_writable
from ._onnx_graph import Graph, Tensor

OUTPUTS = "label", "probabilities"
#: A missing value in an input of integers. It is numpy's NaT too.
_MISSING, _LARGEST = -(2**63), 2**63 - 1
_HOUR, _DAY = 3600 * 10**6, 86400 * 10**6


def _month(microseconds: Tensor) -> Tensor:
    # The calendar repeats every 146,097 days. Years are counted from 1 March of the
    # year 0, so that a leap day comes last. Each five months then have 153 days.
    day = (microseconds // _DAY + 719_468) % 146_097
    year = (day - day // 1460 + day // 36_524 - day // 146_096) // 365
    day_of_year = day - (year * 365 + year // 4 - year // 100)
    return ((day_of_year * 5 + 2) // 153 + 2) % 12


#: Each of a date's parts, from its int64 microseconds.
PARTS: dict[str, Callable[[Tensor], Tensor]] = {
    "hour": lambda microseconds: microseconds // _HOUR % 24,
    "weekday": lambda microseconds: (microseconds // _DAY + 3) % 7,
    "month": _month,
}


def read_levels(
    graph: Graph, encoder: Encoder, features: Sequence[int]
) -> tuple[list[int], Tensor]:
    """Add an input for each used column, and find the levels of some features.

    Return those features in a new order, and their int32 levels as (features, rows).
    """
    names, wanted = encoder.column_names, set(features)
    columns = {*np.flatnonzero(encoder.columns_table()["read_as"] != "unused").tolist()}
    numbers, levels = dict[int, Tensor](), dict[int, Tensor]()
    for c in sorted(columns | {*encoder.column_of[features].tolist()}):
        reader, first = encoder.readers[c], int(encoder.first_feature[c])
        name = _input_name(names[c], names)
        if (keys := _keys(reader.feature, names[c])) is not None:
            levels[first] = _listed_levels(graph, name, reader.feature, keys)
        else:
            numbers |= enumerate(_numbers(graph, name, reader), first)
    searched, listed = ([j for j in own if j in wanted] for own in (numbers, levels))
    parts = []
    if searched:
        values = _stacked(graph, [numbers[j] for j in searched])
        parts.append(_search(values, [encoder.features[j] for j in searched]))
    if listed:
        parts.append(_stacked(graph, [levels[j] for j in listed]).astype(np.int32))
    return searched + listed, graph.apply("Concat", *parts, axis=0)


def _stacked(graph: Graph, columns: list[Tensor]) -> Tensor:
    """Join (rows, 1) tensors as (columns, rows)."""
    return graph.apply("Transpose", graph.apply("Concat", *columns, axis=1))


def _input_name(column: str, columns: Sequence[str]) -> str:
    """Return the column's own name, unless an output has that."""
    if not (column and is_writable(column)):
        raise ValueError(f"ONNX cannot have the name {column!r}. Rename it, and refit.")
    if column not in OUTPUTS:
        return column
    name = f"{column}_input"
    while name in columns:
        name += "_"
    warn_user(f"An output is named {column!r}, so that column's input is {name!r}.")
    return name


def _numbers(graph: Graph, name: str, reader: Reader) -> list[Tensor]:
    """Add an input of numbers or times, and return each feature's values as doubles."""
    kind = reader.feature.kind
    origin = reader.origin if isinstance(reader, NumberReader) else 0
    if not (kind in TIMES or origin):
        is_percent = reader.written is not None and reader.written.unit == "%"
        what = "A percentage, so that 12% is 12" if is_percent else "A number"
        return [graph.input(name, float, f"{what}. NaN is missing.")]
    if not _MISSING < origin <= _LARGEST:
        raise ValueError(
            f"{name!r} holds whole numbers past 64 bits. Subtract a constant from that "
            "column, and refit."
        )
    what = "A whole number" if origin else "Microseconds"
    what += " since 1970" * (kind == "date")
    what += ", in UTC" * bool(getattr(reader, "has_zone", False))
    whole = graph.input(name, np.int64, f"{what}. {_MISSING} is missing.")
    value = whole.astype(float)
    if origin:  # The integers' difference is exact, unless it overflows.
        rough = value - float(origin)
        value = _where(_is_modest(rough), (whole - origin).astype(float), rough)
    values = [_where(graph.apply("Equal", whole, _MISSING), np.nan, value)]
    if reader.parts:
        # Python takes the parts from the double, which rounds a far date.
        is_moment = _is_modest(value)
        moment = _where(is_moment, value, 0.0).astype(np.int64)
        parts = (PARTS[part](moment).astype(float) for part in reader.parts)
        values += [_where(is_moment, part, np.nan) for part in parts]
    return values


def _is_modest(value: Tensor) -> Tensor:
    """Return where a double is well within the range of int64."""
    return value.graph.apply("Less", value.graph.apply("Abs", value), 2.0**62)


def _where(condition: Tensor, then: Any, otherwise: Any) -> Tensor:
    return condition.graph.apply("Where", condition, then, otherwise)


def _missing_level(feature: Feature) -> int:
    return feature.n_levels - feature.has_missing


def _intervals(feature: Feature) -> tuple[Floats, Ints]:
    """Return rising edges, and the level up to each edge, past the last, and of NaN.

    A numeric category is an interval that holds one number alone.
    """
    if isinstance(feature, Bins):
        edges, levels = feature.edges, list(range(len(feature.edges) + 1))
    else:
        values, unseen = feature.keys[0][:-1], feature.unseen_level
        # A processor may be set to take a number that is nearer 0 than this for 0.
        below = np.minimum(np.nextafter(values, -np.inf), values - np.finfo(float).tiny)
        edges = np.union1d(below, values)
        levels = [feature.level_of_any.get(v, unseen) for v in edges.tolist()] + [
            unseen
        ]
    return edges, np.array([*levels, _missing_level(feature)]) % (feature.n_levels + 1)


def _search(values: Tensor, features: list[Feature]) -> Tensor:
    """Return the levels of (features, rows) doubles.

    ONNX has no search of a sorted array. So this is a binary search written out step
    by step, in which each step serves all the features at once.
    """
    graph = values.graph
    edges, levels = zip(*map(_intervals, features), strict=True)
    # Each interval's lower end, feature after feature, with a spare place for NaN.
    lows = np.concatenate([[-np.inf, *own, np.inf] for own in edges])
    lengths = np.array([[len(own) + 1] for own in edges], np.int32)
    missing = (np.cumsum(lengths + 1, axis=0) - 1).astype(np.int32)
    # A row's interval is one of the `lengths` that begin with the one `at`.
    at: Any = missing - lengths
    table = graph.apply("Identity", lows)
    while lengths.max() > 1:
        middle = graph.apply("Add", at, lengths // 2)
        at = _where(graph.apply("Less", graph.take(table, middle), values), middle, at)
        lengths = lengths - lengths // 2
    at = _where(graph.apply("Equal", values, values), at, missing)
    return graph.take(np.concatenate(levels).astype(np.int32), at)


def _keys(feature: Feature, column: str) -> dict[Any, int] | None:
    """Return the level of each integer or string, or None if doubles will serve."""
    if isinstance(feature, Bins) or (feature.are_floats and feature.level_of):
        return None
    known, missing = feature.level_of, _missing_level(feature)
    if known and all(type(v) is int and _MISSING < v <= _LARGEST for v in known):
        return known | {_MISSING: missing}  # which are too large for doubles
    texts = [text for value in known for text in _spellings(value)]
    for text in texts:
        if not is_writable(text):
            raise ValueError(
                f"{column!r} has the category {text!r}, which an ONNX string cannot "
                "hold. Make it plain text, and refit."
            )
    keys = {k: at for k, at in zip(texts, feature.find(texts), strict=True) if at >= 0}
    if "" in keys and not feature.has_missing:
        return keys  # The training rows wrote their blanks so, too.
    if "" in keys:
        spelling = '""'
        while spelling in keys:
            spelling += '"'
        keys[spelling] = keys[""]
        warn_user(
            f"The model tells an empty string in {column!r} from a missing value. In "
            f"ONNX an empty string is missing, so pass that category as {spelling!r}."
        )
    return keys | {"": missing}


def _spellings(category: Any) -> list[str]:
    """Return the strings that stand for a category in a column of strings."""
    if (
        isinstance(category, int | float)
        and abs(category) < 2**53
        and category % 1 == 0
    ):
        truths = [str(bool(category)), str(bool(category)).lower()] * (
            category in (0, 1)
        )
        return [str(int(category)), str(float(category)), *truths]
    return [as_text(category)]


def _listed_levels(
    graph: Graph, name: str, feature: Feature, keys: dict[Any, int]
) -> Tensor:
    """Add an input of categories, and return their (rows, 1) levels."""
    assert isinstance(feature, Categories)
    if _MISSING in keys:
        given = graph.input(name, np.int64, f"A whole number. {_MISSING} is missing.")
    else:
        given = graph.input(name, object, "A category. The empty string is missing.")
    return graph.apply(
        "LabelEncoder",
        given,
        domain="ai.onnx.ml",
        values_int64s=list(keys.values()),
        default_int64=feature.unseen_level % (feature.n_levels + 1),
        **{"keys_int64s" if _MISSING in keys else "keys_strings": list(keys)},
    )
