"""The distinct values of each column with their weights, which merge across batches."""

from collections.abc import Callable
from functools import reduce
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from .._compile import formula, kernel
from .._parallel import slices, thread_map
from .._typing import Array
from ._column import Column
from ._input import Input
from ._matrix import columns_at_once, dense_rows, small_integer_width, sparse_rows
from ._target import Target

#: A column is summarized exactly up to this many rows. A longer numeric one is
#: summarized run by run, and thinned to about `SKETCH_POINTS` values.
EXACT_ROWS = 2**18
SKETCH_POINTS = 2**14
ORDERED_KINDS = ("number", "date", "duration")


class Census(NamedTuple):
    """Sorted distinct values, their weights (values, classes), and any missing."""

    kind: str
    values: Array
    weights: Array
    has_missing: bool


def sort_key(value: Any) -> tuple[int, Any]:
    """Order numbers, then strings, then anything else, whatever the row order."""
    if isinstance(value, int | float):
        return 0, value
    return (1, value) if isinstance(value, str) else (2, repr(value))


def take_census(
    table: Input,
    target: Target,
    categorical: Array,
    n_jobs: int | None,
    digest: Callable[[int, Census], Census] | None = None,
) -> list[Census]:
    """Summarize every column. Rows of zero weight are not there.

    ``digest`` may shrink each long census as it is made, so that all are never held.
    """
    found: dict[int, Census] = {}
    if table.columns is None:
        found = _small_integer_census(table, target, n_jobs)
    rest = [j for j in range(table.shape[1]) if j not in found]
    by_column = table.matrix.tocsc() if table.is_sparse and rest else None
    totals = _totals(target) if by_column is not None else None

    def census(j: int) -> Census:
        if totals is not None:
            return _sparse_census(by_column, j, target, totals)
        if table.columns is not None:
            column = table.columns[j]
        else:
            column = Column("number", table.matrix[:, j])
        return _column_census(column, target, bool(categorical[j]))

    def digested(j: int) -> Census:
        return digest(j, census(j)) if digest else census(j)

    threads = n_jobs if table.shape[0] > 2**13 and by_column is None else 1
    found.update(zip(rest, thread_map(digested, rest, threads), strict=True))
    return [found[j] for j in range(table.shape[1])]


def merge_census(first: Census, second: Census, categorical: bool) -> Census:
    """Return the census of two batches of a column, which share their classes."""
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
    return thinned(
        _collapse(kind, np.concatenate(parts), weights, has_missing), categorical
    )


def _collapse(kind: str, values: Array, weights: Array, has_missing: bool) -> Census:
    """Sort the values, add up repeats, and drop those of no weight."""
    used = weights.any(axis=1)
    values, weights = values[used], weights[used]
    if not len(values):
        return Census(kind, values, weights, has_missing)
    if values.dtype == object:
        keys = list(map(sort_key, values))
        order = np.array(sorted(range(len(keys)), key=keys.__getitem__))
    else:
        order = np.argsort(values, kind="stable")
    values = values[order]
    starts = np.flatnonzero(np.r_[True, values[1:] != values[:-1]])
    weights = np.add.reduceat(weights[order], starts)
    return Census(kind, values[starts], weights, has_missing)


def thinned(census: Census, categorical: bool) -> Census:
    """Fold light values into their upper neighbours; ends and heavy values stay."""
    binned = census.kind in ORDERED_KINDS and not categorical
    if not binned or len(census.values) <= 2 * SKETCH_POINTS:
        return census
    running = np.cumsum(census.weights.sum(axis=1))
    share = np.floor(running * (SKETCH_POINTS / running[-1]))
    kept = np.r_[share[1:] != share[:-1], True]
    kept[1:] |= np.diff(share) > 1
    kept[:2] = kept[-2:] = True  # two, as the outermost may be infinite
    ends = np.flatnonzero(kept)
    weights = np.add.reduceat(census.weights, np.r_[0, ends[:-1] + 1])
    return census._replace(values=census.values[ends], weights=weights)


def _tally(index: Array, size: int, target: Target, rows: Any) -> Array:
    n_classes = len(target.classes)
    cells = index.astype(np.intp) * n_classes + target.index[rows]
    weights = None if target.weights is None else target.weights[rows]
    tally = np.bincount(cells, weights, size * n_classes)
    return tally.reshape(size, n_classes).astype(float)


def _totals(target: Target) -> Array:
    return np.bincount(target.index, target.weights, len(target.classes))


def _column_census(column: Column, target: Target, categorical: bool) -> Census:
    chunks = slices(len(column), EXACT_ROWS)
    if column.index is not None:
        size = len(column.values) + 1
        tally = reduce(
            np.add,
            (_tally(column.index[c] + np.intp(1), size, target, c) for c in chunks),
        )
        return _collapse(column.kind, column.values, tally[1:], bool(tally[0].any()))

    def part(rows: slice) -> Census:
        census = _number_census(column.kind, column.values[rows], target, rows)
        return census if len(chunks) == 1 else thinned(census, categorical)

    return reduce(lambda a, b: merge_census(a, b, categorical), map(part, chunks))


def _number_census(kind: str, values: Array, target: Target, rows: Any) -> Census:
    if target.weights is None and len(target.classes) == 1:
        distinct, counts = np.unique(values, return_counts=True)
        weights = counts[:, None].astype(float)
    else:
        distinct, index = np.unique(values, return_inverse=True)
        weights = _tally(index, len(distinct), target, rows)
        used = weights.any(axis=1)
        distinct, weights = distinct[used], weights[used]
    if len(distinct) and np.isnan(distinct[-1]):
        return Census(kind, distinct[:-1], weights[:-1], True)
    return Census(kind, distinct, weights, False)


def _sparse_census(matrix: Any, j: int, target: Target, totals: Array) -> Census:
    span = slice(matrix.indptr[j], matrix.indptr[j + 1])
    rows = matrix.indices[span]
    stored = _number_census("number", matrix.data[span], target, rows)
    # Both sums run in row order, so a full column leaves exactly nothing for zero.
    zeros = totals - _tally(np.zeros(len(rows)), 1, target, rows)
    values = np.append(stored.values, matrix.dtype.type(0))
    weights = np.concatenate([stored.weights, np.maximum(zeros, 0)])
    return _collapse("number", values, weights, stored.has_missing)


def _small_integer_census(
    table: Input, target: Target, n_jobs: int | None
) -> dict[int, Census]:
    """Summarize in one pass the columns that hold only small whole numbers."""
    matrix, n_features = table.matrix, table.shape[1]
    width = small_integer_width(n_features)
    # After the values come a slot for NaN, one for any other value, and the sum.
    shape = (n_features, width + 3, len(target.classes))

    def tally_of(rows: slice) -> Array:
        tally, y, w = np.zeros(shape), target.labels(rows), target.weight(rows)
        if table.is_sparse:
            _tally_sparse(*sparse_rows(matrix, rows), y, w, tally)
            zeros = np.bincount(y, w, shape[2]) - tally[:, -1]
            tally[:, 0] += np.maximum(zeros, 0)
        else:
            _tally_dense(dense_rows(matrix, rows), y, w, tally)
        return tally

    first, *others = table.blocks()
    tally = tally_of(first)
    if tally[:, width + 1].any(axis=1).all():
        return {}
    for part in thread_map(tally_of, others, n_jobs):
        tally += part
    occurs = tally.sum(axis=2) > 0
    small = np.flatnonzero(~occurs[:, width + 1])
    which, values = np.nonzero(occurs[small, :width])
    weights = tally[small[which], values]
    starts = np.searchsorted(which, np.arange(len(small) + 1)).tolist()
    kind, gaps = table.matrix_kind, occurs[:, width].tolist()
    values = values.astype(matrix.dtype)
    return {
        j: Census(kind, values[start:stop], weights[start:stop], gaps[j])
        for j, (start, stop) in zip(small.tolist(), pairwise(starts), strict=True)
    }


@formula
def _slot(value: Any, width: int) -> Any:
    if 0 <= value < width and int(value) == value:
        return np.uintp(value)
    return np.uintp(width if value != value else width + 1)


@kernel
def _tally_dense(values: Array, y: Array, w: Array, tally: Array) -> None:
    width = tally.shape[1] - 3
    step = columns_at_once(values)
    for start in range(0, values.shape[1], step):
        stop = min(start + step, values.shape[1])
        for r in range(values.shape[0]):
            c, weight = np.uintp(y[r]), w[r]
            for j in range(np.uintp(start), np.uintp(stop)):
                tally[j, _slot(values[r, j], width), c] += weight


@kernel
def _tally_sparse(
    indptr: Array, columns: Array, values: Array, y: Array, w: Array, tally: Array
) -> None:
    width = tally.shape[1] - 3
    for r in range(len(y)):
        for e in range(indptr[r], indptr[r + 1]):
            tally[columns[e], _slot(values[e], width), y[r]] += w[r]
            tally[columns[e], width + 2, y[r]] += w[r]
