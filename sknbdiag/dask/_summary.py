"""The first pass: what the partitions must agree on before they count.

Each partition counts its columns' values, and those counts are merged. The readers are
then chosen from them, by the same `ReaderChooser` as in a fit in memory.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np

from .._base import check_names
from .._columns._bin_edges import Strategy
from .._columns._choosing import ReaderChooser
from .._columns._column import check_zones
from .._columns._distinct_rows import as_rows
from .._columns._input import read_input
from .._columns._spellings import naming
from .._columns._target import class_positions, read_target, read_weights
from .._columns._value_counts import (
    SKETCH_POINTS,
    ValueCounts,
    merge_value_counts,
    sketched,
)
from .._columns._vocabulary import Vocabulary
from .._columns._whole_numbers import are_whole, count_whole_numbers
from .._counts._sampling import class_members
from .._utils._parameters import EncodingParameters
from .._utils._typing import Ints, Values


@dataclass
class Summary:
    """The columns and classes of some partitions."""

    chooser: ReaderChooser
    columns: list[ValueCounts]
    classes: Values
    #: By partition number: its rows of each class that have any weight.
    sizes: dict[int, Ints]
    weight: float
    #: By position, the exact counts by class of the columns that may hold codes.
    whole_numbers: dict[int, ValueCounts]
    #: By position, the tokens of the columns that are plainly text. Their entries in
    #: ``columns`` are then empty, so that no task gathers all the texts.
    texts: dict[int, Vocabulary]


def summarize(
    common: tuple[EncodingParameters, Strategy], number: int, X: Any, y: Any, w: Any
) -> Summary | None:
    """Summarize one partition, or return None if it is empty."""
    if not X.shape[0] and not len(y):
        return None
    (parameters, quantile), table = common, read_input(X)
    target = read_target(y, table.shape[0], read_weights(w, table.shape[0]))
    chooser = ReaderChooser(parameters, table, quantile)
    columns = list(
        map(sketched, chooser.count_part(table, target), chooser.settings.categorical)
    )
    sizes = np.array([len(rows) for rows in class_members(target)])
    chosen = np.flatnonzero(
        chooser.settings.is_automatic & [are_whole(c.kind, c.values) for c in columns]
    )
    each = zip(chosen.tolist(), table.select(chosen).each_column(), strict=True)
    whole = {j: count_whole_numbers(column, as_rows(target)) for j, column in each}
    summary = Summary(
        chooser,
        columns,
        target.classes,
        {number: sizes},
        target.total_weight,
        _unsketched(whole),
        {},
    )
    return _with_tokens(summary, _plain_texts(summary))


def _plain_texts(summary: Summary) -> list[int]:
    """Return the columns whose values so far show that they are text alone."""
    rule, columns = summary.chooser.strings, enumerate(summary.columns)
    return [j for j, own in columns if rule.is_surely_text(j, own.kind, own.values)]


def _with_tokens(summary: Summary, positions: Iterable[int]) -> Summary:
    """Replace the values of these columns by their tokens."""
    columns, texts = list(summary.columns), dict(summary.texts)
    for j in positions:
        _, values, weights, has_missing, *_ = columns[j]
        earlier = [texts[j]] if j in texts else []
        texts[j] = summary.chooser.tokens.candidates(
            values.tolist(), has_missing, len(summary.classes), *earlier
        )
        columns[j] = ValueCounts("text", values[:0].copy(), weights[:0].copy(), False)
    return replace(summary, columns=columns, texts=texts)


def merge_summaries(*summaries: Summary | None) -> Summary | None:
    filled = [summary for summary in summaries if summary is not None]
    return reduce(_merge, filled) if filled else None


def _merge(first: Summary, second: Summary) -> Summary:
    settings = first.chooser.settings
    check_names(
        "The first partition", settings.given_names, second.chooser.settings.given_names
    )
    classes = np.union1d(first.classes, second.classes)
    first, second = (_with_classes(summary, classes) for summary in (first, second))
    columns = []
    for j, pair in enumerate(zip(first.columns, second.columns, strict=True)):
        _check_kinds(settings.name(j), pair)
        with naming(settings.name(j)):
            columns.append(merge_value_counts(*pair, settings.categorical[j]))
    whole = {
        j: merge_value_counts(counts, second.whole_numbers[j], categorical=True)
        for j, counts in first.whole_numbers.items()
        if j in second.whole_numbers
    }
    tokens, texts = first.chooser.tokens, first.texts | second.texts
    for j in first.texts.keys() & second.texts.keys():
        texts[j] = tokens.candidates([], False, len(classes), first.texts[j], texts[j])
    summary = Summary(
        first.chooser,
        columns,
        classes,
        first.sizes | second.sizes,
        first.weight + second.weight,
        _unsketched(whole),
        texts,
    )
    waiting = [j for j in texts if len(columns[j].values) or columns[j].has_missing]
    return _with_tokens(summary, {*waiting, *_plain_texts(summary)})


def _unsketched(columns: dict[int, ValueCounts]) -> dict[int, ValueCounts]:
    """Keep the columns whose values are few enough for the summary to hold them all."""
    return {j: c for j, c in columns.items() if len(c.values) <= 2 * SKETCH_POINTS}


def _with_classes(summary: Summary, classes: Values) -> Summary:
    """Widen everything that is by class to all the ``classes``."""
    spread = np.eye(len(classes), dtype=int)[class_positions(summary.classes, classes)]
    columns = summary.columns
    if summary.chooser.binning.needs_classes:
        columns = [c._replace(weights=c.weights @ spread) for c in columns]
    sizes = {number: size @ spread for number, size in summary.sizes.items()}
    whole = {
        j: counts._replace(weights=counts.weights @ spread)
        for j, counts in summary.whole_numbers.items()
    }
    return replace(
        summary, columns=columns, classes=classes, sizes=sizes, whole_numbers=whole
    )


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
    if all(len(counts.values) for counts in columns):
        first, second = (counts.has_zone for counts in columns)
        check_zones(first, second, name, "in one partition", "in another")
