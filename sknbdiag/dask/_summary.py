"""The first pass: what the partitions must agree on before they count."""

from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from .._base._parameters import EncodingParameters
from .._base._typing import Ints, Values
from .._counts._sampling import class_members
from .._encoding._binning import Strategy
from .._encoding._builder import EncoderBuilder
from .._encoding._input import read_input
from .._encoding._spellings import naming
from .._encoding._target import class_positions, read_target, read_weights
from .._encoding._value_counts import (
    SKETCH_POINTS,
    ValueCounts,
    merge_value_counts,
    sketched,
)
from .._fitting._table_estimator import check_names


@dataclass
class Summary:
    """The columns and classes of some partitions."""

    builder: EncoderBuilder
    columns: list[ValueCounts]
    classes: Values
    #: By partition number: its rows of each class that have any weight.
    sizes: dict[int, Ints]
    weight: float


def summarize(
    common: tuple[EncodingParameters, Strategy], number: int, X: Any, y: Any, w: Any
) -> Summary | None:
    """Summarize one partition, or return None if it is empty."""
    if not X.shape[0] and not len(y):
        return None
    (parameters, quantile), table = common, read_input(X)
    target = read_target(y, table.shape[0], read_weights(w, table.shape[0]))
    builder = EncoderBuilder(parameters, table.shape[1], table.given_names, quantile)
    columns = list(
        map(sketched, builder.count_values(table, target), builder.categorical)
    )
    sizes = np.array([len(rows) for rows in class_members(target)])
    return Summary(
        builder, columns, target.classes, {number: sizes}, target.weight().sum()
    )


def merge_summaries(*summaries: Summary | None) -> Summary | None:
    filled = [summary for summary in summaries if summary is not None]
    return reduce(_merge, filled) if filled else None


def _merge(first: Summary, second: Summary) -> Summary:
    builder = first.builder
    check_names("The first partition", builder.given_names, second.builder.given_names)
    classes = np.union1d(first.classes, second.classes)
    first, second = (_with_classes(summary, classes) for summary in (first, second))
    columns = []
    for j, pair in enumerate(zip(first.columns, second.columns, strict=True)):
        _check_kinds(builder.name(j), pair)
        with naming(builder.name(j)):
            columns.append(merge_value_counts(*pair, builder.categorical[j]))
    sizes = first.sizes | second.sizes
    return Summary(builder, columns, classes, sizes, first.weight + second.weight)


def _with_classes(summary: Summary, classes: Values) -> Summary:
    """Widen everything that is by class to all the ``classes``."""
    spread = np.eye(len(classes), dtype=int)[class_positions(summary.classes, classes)]
    columns = summary.columns
    if summary.builder.needs_classes:
        columns = [c._replace(weights=c.weights @ spread) for c in columns]
    sizes = {number: size @ spread for number, size in summary.sizes.items()}
    return Summary(summary.builder, columns, classes, sizes, summary.weight)


def _check_kinds(name: str, columns: tuple[ValueCounts, ValueCounts]) -> None:
    """Numbers may turn out to be some of a column's labels, unless sketched."""
    kinds = {counts.kind for counts in columns if len(counts.values)}
    thin = any(
        c.kind == "number" and len(c.values) > SKETCH_POINTS / 2 for c in columns
    )
    if len(kinds) > 1 and (thin or kinds & {"date", "duration"}):
        one, other = sorted(kinds)
        raise ValueError(
            f"Column {name!r} holds {one} values in one partition and {other} values "
            "in another. Give it one type."
        )
