"""The distinct values of each column with their weights, which merge across batches."""

from collections.abc import Callable
from functools import reduce
from itertools import pairwise
from operator import iadd
from typing import Any, NamedTuple, TypeVar

import numpy as np

from .._base._compile import formula, kernel
from .._base._parallel import slices, thread_map
from .._base._typing import Bools, Floats, Ints, Values
from ._column import Column, objects
from ._input import Input, columns_at_once, dense_rows, small_integer_width, sparse_rows
from ._spellings import naming, unified
from ._target import Target

#: A column is summarized exactly up to this many rows. A longer numeric one is
#: summarized run by run, and sketched to about `SKETCH_POINTS` values.
EXACT_ROWS = 2**18
SKETCH_POINTS = 2**14
ORDERED_KINDS = ("number", "date", "duration")

Result = TypeVar("Result")


class ValueCounts(NamedTuple):
    """One column's sorted distinct ``values``, and their (values, classes) ``weights``.

    ``kind`` and ``order`` are those of its `Column`. Missing is not among the values.
    """

    kind: str
    values: Values
    weights: Floats
    has_missing: bool
    order: list[Any] | None = None


def sort_key(value: Any) -> tuple[int, Any]:
    """Order numbers, then strings, then anything else, whatever the row order."""
    if isinstance(value, int | float):
        return 0, value
    return (1, value) if isinstance(value, str) else (2, repr(value))


def count_values(
    table: Input,
    target: Target,
    categorical: Bools,
    n_jobs: int | None,
    finish: Callable[[int, ValueCounts], Result],
) -> list[Result]:
    """Return ``finish(j, counts)`` for each column. Rows of no weight are not there.

    ``categorical`` is by column. ``finish`` is called as each column is counted, so
    that the distinct values of all the columns need never be held at once.
    """
    found = {}
    if not table.columns:
        columns, starts, values, weights, gaps = count_small_integers(
            table, target, n_jobs
        )
        spans, kind = pairwise(starts.tolist()), table.matrix_kind
        for j, (start, stop), has_missing in zip(
            columns.tolist(), spans, gaps.tolist(), strict=True
        ):
            span = slice(start, stop)
            found[j] = finish(
                j, ValueCounts(kind, values[span], weights[span], has_missing)
            )
    rest = [j for j in range(table.shape[1]) if j not in found]
    by_column = table.matrix.tocsc() if table.is_sparse and rest else None
    totals = target.class_weights() if by_column is not None else None

    def count(j: int) -> Result:
        if totals is not None:
            return finish(j, _count_sparse_column(by_column, j, target, totals))
        with naming(table.names[j]):
            counts = _count_column(table.column(j), target, bool(categorical[j]))
        return finish(j, counts)

    threads = n_jobs if table.shape[0] > 2**13 and by_column is None else 1
    found.update(zip(rest, thread_map(count, rest, threads), strict=True))
    return [found[j] for j in range(table.shape[1])]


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
    if parts[0].dtype == parts[1].dtype == float and len(parts[0]) > SKETCH_POINTS / 2:
        values = np.empty(len(parts[0]) + len(parts[1]))
        weights = np.empty((len(values), first.weights.shape[1]))
        n = _merge(*first[1:3], *second[1:3], values, weights)
        merged = ValueCounts(kind, values[:n], weights[:n], has_missing, first.order)
        return sketched(merged, categorical)
    if parts[0].dtype != parts[1].dtype:
        parts = [part.astype(object) for part in parts]
    weights = np.concatenate([first.weights, second.weights])
    merged = _collapse(kind, np.concatenate(parts), weights, has_missing)
    return sketched(merged._replace(order=first.order), categorical)


@kernel
def _merge(
    left: Floats,
    left_weights: Floats,
    right: Floats,
    right_weights: Floats,
    values: Floats,
    weights: Floats,
) -> int:
    """Write the union of two rising arrays, with added weights; return its length."""
    i = j = size = 0
    while i < len(left) or j < len(right):
        a, b = min(i, len(left) - 1), min(j, len(right) - 1)
        # Arithmetic in place of branches, which the processor could not predict.
        from_left = (i == a) & ((j > b) | (left[a] <= right[b]))
        from_right = (j == b) & ((i > a) | (right[b] <= left[a]))
        values[size] = left[a] if from_left else right[b]
        for c in range(weights.shape[1]):
            weights[size, c] = (
                from_left * left_weights[a, c] + from_right * right_weights[b, c]
            )
        i, j, size = i + from_left, j + from_right, size + 1
    return size


def _collapse(
    kind: str, values: Values, weights: Floats, has_missing: bool
) -> ValueCounts:
    """Sort the values, add up repeats, and drop those of no weight."""
    used = weights.any(axis=1)
    values, weights = values[used], weights[used]
    if not len(values):
        return ValueCounts(kind, values, weights, has_missing)
    if values.dtype == object:
        values = objects(unified(values.tolist()))
        keys = list(map(sort_key, values))
        order = np.array(sorted(range(len(keys)), key=keys.__getitem__))
    else:
        order = np.argsort(values, kind="stable")
    values = values[order]
    starts = np.flatnonzero(np.r_[True, values[1:] != values[:-1]])
    weights = np.add.reduceat(weights[order], starts)
    return ValueCounts(kind, values[starts], weights, has_missing)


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


def _weights_by_class(index: Ints, size: int, target: Target, rows: Any) -> Floats:
    """Return the (size, classes) weight of ``rows``, by each one's ``index``."""
    n_classes = len(target.classes)
    cells = index.astype(np.intp) * n_classes + target.index[rows]
    weights = None if target.weights is None else target.weights[rows]
    counts = np.bincount(cells, weights, size * n_classes)
    return counts.reshape(size, n_classes).astype(float)


def _count_column(column: Column, target: Target, categorical: bool) -> ValueCounts:
    chunks = slices(len(column), EXACT_ROWS)
    if column.index is not None:
        size = len(column.values) + 1
        counts = reduce(
            np.add,
            (
                _weights_by_class(column.index[c] + np.intp(1), size, target, c)
                for c in chunks
            ),
        )
        found = _collapse(column.kind, column.values, counts[1:], bool(counts[0].any()))
        return found._replace(order=column.order)

    def part(rows: slice) -> ValueCounts:
        counts = _count_numbers(column.kind, column.values[rows], target, rows)
        return counts if len(chunks) == 1 else sketched(counts, categorical)

    return reduce(lambda a, b: merge_value_counts(a, b, categorical), map(part, chunks))


def _count_numbers(kind: str, values: Values, target: Target, rows: Any) -> ValueCounts:
    if target.weights is None and len(target.classes) == 1:
        distinct, counts = np.unique(values, return_counts=True)
        weights = counts[:, None].astype(float)
    else:
        distinct, index = np.unique(values, return_inverse=True)
        weights = _weights_by_class(index, len(distinct), target, rows)
        used = weights.any(axis=1)
        distinct, weights = distinct[used], weights[used]
    if len(distinct) and np.isnan(distinct[-1]):
        return ValueCounts(kind, distinct[:-1], weights[:-1], True)
    return ValueCounts(kind, distinct, weights, False)


def _count_sparse_column(
    matrix: Any, j: int, target: Target, totals: Floats
) -> ValueCounts:
    """Count column ``j`` of a CSC matrix; zero gets the rest of the ``totals``."""
    span = slice(matrix.indptr[j], matrix.indptr[j + 1])
    rows = matrix.indices[span]
    stored = _count_numbers("number", matrix.data[span], target, rows)
    # Both sums run in row order, so a full column leaves exactly nothing for zero.
    zeros = totals - _weights_by_class(np.zeros(len(rows), int), 1, target, rows)
    values = np.append(stored.values, matrix.dtype.type(0))
    weights = np.concatenate([stored.weights, np.maximum(zeros, 0)])
    return _collapse("number", values, weights, stored.has_missing)


class SmallIntegers(NamedTuple):
    """Some ``columns``' `ValueCounts`, end to end from (columns + 1,) ``starts``."""

    columns: Ints
    starts: Ints
    values: Values
    weights: Floats
    has_missing: Bools


def count_small_integers(
    table: Input, target: Target, n_jobs: int | None
) -> SmallIntegers:
    """Summarize in one pass the columns that hold only small whole numbers."""
    matrix, n_features = table.matrix, table.shape[1]
    width = small_integer_width(n_features)
    # After the values come a row for NaN, one for any other value, and the sum.
    shape = (n_features, width + 3, len(target.classes))

    def count_block(rows: slice) -> Floats:
        y, w = target.labels(rows), target.weight(rows)
        if table.is_sparse:
            # Features last: the few values that most entries have then stay in the
            # cache.
            counts = np.zeros(shape[::-1]).T
            _add_sparse(*sparse_rows(matrix, rows), y, w, counts.T)
            zeros = np.bincount(y, w, shape[2]) - counts[:, -1]
            counts[:, 0] += np.maximum(zeros, 0)
        else:
            counts = np.zeros(shape)
            _add_dense(dense_rows(matrix, rows), y, w, counts)
        return counts

    # A glance at two rows spares this pass to a table that has no such column.
    head = np.zeros((1, 1)) if table.is_sparse else matrix[:2].astype(float)
    if ((head < 0) | (head >= width) | (np.floor(head) < head)).any(axis=0).all():
        counts = np.zeros((0, *shape[1:]))
    else:
        counts = reduce(iadd, thread_map(count_block, table.blocks(), n_jobs))
    occurs = np.asarray(counts.any(axis=2))
    small = np.flatnonzero(~occurs[:, width + 1])
    which, values = np.nonzero(occurs[small, :width])
    return SmallIntegers(
        small,
        np.concatenate([[0], np.cumsum(np.bincount(which, minlength=len(small)))]),
        values.astype(matrix.dtype),
        counts[small[which], values],
        occurs[small, width],
    )


@formula
def _small_integer_row(value: Any, width: int) -> Any:
    """Return where a value is counted: itself, or the row for NaN or for any other."""
    if 0 <= value < width and int(value) == value:
        return np.uintp(value)
    return np.uintp(width if value != value else width + 1)


@kernel
def _add_dense(values: Values, y: Ints, w: Floats, counts: Floats) -> None:
    """Add (rows, features) ``values`` to (features, width + 3, classes) ``counts``.

    ``y`` and ``w`` are the rows' classes and weights. Here and in other kernels, an
    index is cast to ``uintp`` so that numba leaves out its test for a negative one.
    """
    width = counts.shape[1] - 3
    step = columns_at_once(values)
    for start in range(0, values.shape[1], step):
        stop = min(start + step, values.shape[1])
        for r in range(values.shape[0]):
            c, weight = np.uintp(y[r]), w[r]
            for j in range(np.uintp(start), np.uintp(stop)):
                counts[j, _small_integer_row(values[r, j], width), c] += weight


@kernel
def _add_sparse(
    indptr: Ints, columns: Ints, values: Floats, y: Ints, w: Floats, counts: Floats
) -> None:
    """Do as `_add_dense` for CSR rows, with the axes of ``counts`` reversed.

    The row after the others sums the stored entries.
    """
    width = counts.shape[1] - 3
    for r in range(len(y)):
        own, stored, weight = counts[y[r]], counts[y[r], width + 2], w[r]
        for e in range(np.uintp(indptr[r]), np.uintp(indptr[r + 1])):
            own[_small_integer_row(values[e], width), np.uintp(columns[e])] += weight
            stored[np.uintp(columns[e])] += weight
