"""The distinct values of one column with their weights, which merge across batches.

A reader learns from these alone. That is why ``fit``, ``partial_fit`` and Dask can
share the readers.
"""

from functools import reduce
from itertools import pairwise
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from .._utils._compile import kernel
from .._utils._parallel import slices
from .._utils._typing import Floats, Ints, Values
from ._column import Column, objects
from ._number_counts import NumberCounts, count_dense, starts_of, weights_by_class
from ._spellings import ONE_SPELLING, unified
from ._target import Target

#: A column is summarized exactly up to this many rows. A longer numeric one is
#: summarized run by run, and sketched to about `SKETCH_POINTS` values.
EXACT_ROWS = 2**18
SKETCH_POINTS = 2**14
ORDERED_KINDS = ("number", "date", "duration")


class ValueCounts(NamedTuple):
    """One column's sorted distinct ``values``, and their (values, classes) ``weights``.

    ``kind``, ``order`` and ``has_zone`` are those of its `Column`. Missing is not among
    the values.
    """

    kind: str
    values: Values
    weights: Floats
    has_missing: bool
    order: list[Any] | None = None
    has_zone: bool = False


def split(counts: NumberCounts) -> dict[int, ValueCounts]:
    """Return the counts of each column apart, by its position in the table."""
    kind, columns, starts, values, weights, has_missing = counts
    spans = pairwise(starts.tolist())
    return {
        j: ValueCounts(kind, values[start:stop], weights[start:stop], missing)
        for j, (start, stop), missing in zip(
            columns.tolist(), spans, has_missing.tolist(), strict=True
        )
    }


def stack(columns: dict[int, ValueCounts]) -> NumberCounts:
    """Undo `split`, for columns of one of the `ORDERED_KINDS`; values become floats."""
    kinds, values, weights, has_missing, *_ = zip(*columns.values(), strict=True)
    return NumberCounts(
        kinds[0],
        np.array(list(columns)),
        starts_of(list(map(len, values))),
        np.concatenate(values, dtype=float, casting="unsafe"),
        np.concatenate(weights),
        np.array(has_missing),
    )


def sort_key(value: Any) -> tuple[int, Any]:
    """Order numbers, then strings, then anything else, whatever the row order."""
    if isinstance(value, str):
        return 1, value
    # The plain types come first, as the test for an abstract class is slow.
    return (0, value) if isinstance(value, int | float | Real) else (2, repr(value))


def count_column(column: Column, target: Target, categorical: bool) -> ValueCounts:
    """Count a column of any kind. Rows of no weight are not there."""
    runs = slices(len(column), EXACT_ROWS)
    if (index := column.index) is not None:
        size = len(column.values) + 1  # missing, which is -1, is counted first
        parts = (
            weights_by_class(index[rows] + np.intp(1), size, target.take(rows))
            for rows in runs
        )
        missing, weights = np.split(reduce(np.add, parts), [1])
        used = weights.any(axis=1)
        values, weights = column.values[used], weights[used]
        found = _collapse(column.kind, values, weights, bool(missing.any()))
        return found._replace(order=column.order, has_zone=column.has_zone)

    def part(rows: slice) -> ValueCounts:
        flat = count_dense(column.values[rows, None], np.array([0]), target.take(rows))
        counts = split(flat)[0]._replace(kind=column.kind, has_zone=column.has_zone)
        return counts if len(runs) == 1 else sketched(counts, categorical)

    return reduce(lambda a, b: merge_value_counts(a, b, categorical), map(part, runs))


def merge_value_counts(
    first: ValueCounts, second: ValueCounts, categorical: bool
) -> ValueCounts:
    """Return the value counts of two batches of a column, which share their classes."""
    has_missing = first.has_missing or second.has_missing
    if not len(first.values) or not len(second.values):
        return (first if len(first.values) else second)._replace(
            has_missing=has_missing
        )
    kind = first.kind if first.kind == second.kind else "text"
    parts = [first.values, second.values]
    if parts[0].dtype != parts[1].dtype:
        parts = [part.astype(object) for part in parts]
    weights = np.concatenate([first.weights, second.weights])
    merged = _collapse(kind, np.concatenate(parts), weights, has_missing)
    return sketched(
        merged._replace(order=first.order, has_zone=first.has_zone), categorical
    )


def _collapse(
    kind: str, values: Values, weights: Floats, has_missing: bool
) -> ValueCounts:
    """Sort the values, and add up the (values, classes) weights of repeats."""
    if not len(values):
        return ValueCounts(kind, values, weights, has_missing)
    values, order = in_order(values)
    starts = np.flatnonzero(np.r_[True, values[1:] != values[:-1]])
    weights = weights.take(order, axis=0)
    if len(starts) < len(values):
        weights = np.add.reduceat(weights, starts)
    return ValueCounts(kind, values[starts], weights, has_missing)


def in_order(values: Values) -> tuple[Values, Ints]:
    """Sort values of any types, spelling equal ones alike. Also return the order."""
    if values.dtype != object:
        # On two sorted batches, the stable sort is a merge in linear time.
        order = np.argsort(values, kind="stable")
        return values[order], order
    keys = values.tolist()
    if set(map(type, keys)) not in ONE_SPELLING:
        values = objects(unified(keys))
        keys = list(map(sort_key, values))
    order = np.array(sorted(range(len(keys)), key=keys.__getitem__), int)
    return values[order], order


def sketched(counts: ValueCounts, categorical: bool) -> ValueCounts:
    """Fold light values into their upper neighbours; ends and heavy values stay."""
    binned = counts.kind in ORDERED_KINDS and not categorical
    if not binned or len(counts.values) <= 2 * SKETCH_POINTS:
        return counts
    weights = counts.weights
    has_classes = weights.shape[1] > 1
    totals = weights.sum(axis=1) if has_classes else weights.ravel()
    kept, folded = np.empty(len(totals), np.intp), np.empty(len(totals))
    size = _fold(totals, SKETCH_POINTS / totals.sum(), kept, folded)
    if has_classes:
        weights = np.add.reduceat(weights, np.r_[0, kept[: size - 1] + 1])
    else:
        weights = folded[:size, None].copy()
    return counts._replace(values=counts.values[kept[:size]], weights=weights)


@kernel
def _fold(weights: Floats, scale: float, kept: Ints, folded: Floats) -> int:
    """Write the positions that a sketch keeps and their weights; return how many.

    ``scale`` turns a running weight into the number of its share of the total. The
    last value in each share is kept, and so is any value that spans a whole one.
    """
    last, size, pending, running = len(weights) - 1, 0, 0.0, weights[0]
    earlier_share = share = int(running * scale)
    for i in range(last + 1):
        running += weights[np.uintp(min(i + 1, last))]
        next_share = int(running * scale)
        is_kept = (next_share != share) | (share - earlier_share > 1)
        is_kept |= (i < 2) | (i >= last - 1)  # two, as the outermost may be infinite
        pending += weights[i]
        # Written always, and kept only if it counts: no branch to mispredict.
        kept[np.uintp(size)], folded[np.uintp(size)] = i, pending
        size, pending = size + is_kept, 0.0 if is_kept else pending
        earlier_share, share = share, next_share
    return size
