"""The distinct values of many numeric columns at once, in flat arrays.

Some Python calls for each column would cost a wide table far more than its numbers do.
"""

from functools import reduce
from operator import iadd
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._utils._compile import formula, kernel
from .._utils._parallel import thread_map
from .._utils._typing import Bools, Floats, Ints, Values
from ._input import Input, columns_at_once, dense_rows, small_integer_width, sparse_rows
from ._target import Target


class NumberCounts(NamedTuple):
    """The sorted distinct ``values`` of some ``columns`` of one ``kind``, end to end.

    The ``i``-th column has those from ``starts[i]`` up to ``starts[i + 1]``.
    ``weights`` is (values, classes), and no value is without weight. Missing is not
    among the values: ``has_missing`` tells of it, by column.
    """

    kind: str
    columns: Ints
    starts: Ints
    values: Values
    weights: Floats
    has_missing: Bools

    def take(self, chosen: Bools) -> "NumberCounts":
        """Keep the columns that are marked."""
        if chosen.all():
            return self
        sizes = np.diff(self.starts)
        kept = np.flatnonzero(chosen.repeat(sizes))
        return NumberCounts(
            self.kind,
            self.columns[chosen],
            starts_of(sizes[chosen]),
            self.values[kept],
            self.weights[kept],
            self.has_missing[chosen],
        )

    def without_classes(self) -> "NumberCounts":
        return self._replace(weights=self.weights @ np.ones((self.weights.shape[1], 1)))

    def as_floats(self) -> "NumberCounts":
        """Convert the values, and merge the huge integers that become equal."""
        values = self.values.astype(float, copy=False)
        is_new = _differs_from_last(self.starts, values)
        if is_new.all():
            return self._replace(values=values)
        firsts = np.flatnonzero(is_new[:-1])
        return self._replace(
            starts=firsts.searchsorted(self.starts),
            values=values[firsts],
            weights=np.add.reduceat(self.weights, firsts),
        )


def starts_of(sizes: Ints | list[int]) -> Ints:
    """Return where runs of these sizes begin, end to end, and where the last ends."""
    starts = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=starts[1:])
    return starts


def weights_by_class(index: Ints, size: int, target: Target) -> Floats:
    """Return the (size, classes) weight of the target's rows, by each one's ``index``.

    The sums run in row order, so they round alike however the rows were sorted.
    """
    n_classes = len(target.classes)
    cells = index if n_classes == 1 else index * n_classes + target.index
    counts = np.bincount(cells, target.weights, size * n_classes)
    return counts.reshape(size, n_classes).astype(float, copy=False)


def count_dense(matrix: Values, columns: Ints, target: Target) -> NumberCounts:
    """Count these columns of a (rows, columns) array, by sorting each."""
    values, weights = np.ascontiguousarray(matrix.T[columns]), target.weights  # a copy
    # A fold's weights only say which rows are in it.
    are_flags = weights is not None and ((weights == 0) | (weights == 1)).all()
    if len(target.classes) == 1 and (weights is None or are_flags):
        values = values if weights is None else values.compress(weights == 1, axis=1)
        values.sort()  # several times as fast as keeping track of the rows
        starts = np.arange(len(columns) + 1) * values.shape[1]
        return _count_sorted(columns, starts, values.ravel())
    starts = np.arange(len(columns) + 1) * len(matrix)
    order = (values.argsort() + starts[:-1, None]).ravel()
    entries = target.take(np.tile(np.arange(len(matrix)), len(columns)))
    return count_in_order(columns, starts, values.ravel(), order, entries)


def count_sparse(matrix: Any, columns: Ints, target: Target) -> NumberCounts:
    """Count these columns of a CSC matrix, in time that its zeros do not add to."""
    part, n_classes = matrix[:, columns], len(target.classes)
    if target.weights is None and n_classes == 1:
        return _count_unweighted(part, columns)
    every, stored = np.arange(len(columns)), target.take(part.indices)
    owners = every.repeat(np.diff(part.indptr))

    # A column's zeros become one entry for each class, with the weight that is left.
    # Both sums run in row order, so a full column leaves exactly nothing.
    left = target.class_weights() - weights_by_class(owners, len(columns), stored)
    values = np.append(part.data, np.zeros(left.size, part.dtype))
    owners = np.append(owners, every.repeat(n_classes))
    entries = Target(
        target.classes,
        np.append(stored.index, np.tile(np.arange(n_classes), len(columns))),
        np.append(stored.weight(), np.maximum(left, 0)),
    )

    # One sort serves all the columns. Given a row for each entry, by rising value, the
    # CSC form groups them by column, and keeps that order within each.
    order = values.argsort()
    by_value = order, owners[order], np.arange(len(order) + 1)
    grouped = sparse.csr_array(by_value, (len(order), len(columns))).tocsc()
    starts = grouped.indptr.astype(np.int64)
    return count_in_order(columns, starts, values, grouped.data, entries)


def _count_unweighted(part: Any, columns: Ints) -> NumberCounts:
    """Do as `count_sparse` for rows that are all alike, so only values need sorting.

    A fit on TF-IDF takes about a quarter longer without this short cut.
    """
    n_zeros = part.shape[0] - np.diff(part.indptr)
    # One zero joins each column that lacks any entry, and is then given the others.
    has_zeros = np.flatnonzero(n_zeros)
    values = np.insert(part.data, part.indptr[has_zeros], 0)
    starts = part.indptr + starts_of(n_zeros > 0)
    counts = _count_sorted(columns, starts, _sorted_runs(values, starts))
    zeros = np.flatnonzero(counts.values == 0)
    owners = counts.starts.searchsorted(zeros, "right") - 1
    counts.weights[zeros, 0] += np.maximum(n_zeros[owners] - 1, 0)
    return counts


def _sorted_runs(values: Values, starts: Ints) -> Values:
    """Sort each run of values, in place. Runs of like length are rows of one array."""
    lengths, last = np.diff(starts), values.max()  # which is NaN if there is one
    widths = 2 ** np.ceil(np.log2(lengths)).astype(int)
    for width in np.unique(widths[widths > 1]).tolist():
        runs = np.flatnonzero(widths == width)
        is_own = np.arange(width) < lengths[runs, None]
        places = (starts[runs, None] + np.arange(width))[is_own]
        padded = np.full(is_own.shape, last)
        padded[is_own] = values[places]
        padded.sort()
        values[places] = padded[is_own]
    return values


def count_in_order(
    columns: Ints, starts: Ints, values: Values, order: Ints, entries: Target
) -> NumberCounts:
    """Count entries, each of which has a value, a class and a weight.

    ``order`` lists them by column, from ``starts``, and by value within each.
    """
    values = values[order]
    is_new = _differs_from_last(starts, values)
    distinct = values[np.flatnonzero(is_new[:-1])]
    place = np.cumsum(is_new) - 1  # by sorted entry: where its value is in `distinct`
    index, starts = np.empty(len(values), np.intp), place[starts]
    index[order] = place[:-1]
    weights = weights_by_class(index, len(distinct), entries)
    if not (is_used := weights.any(axis=1)).all():
        starts -= np.flatnonzero(~is_used).searchsorted(starts)
        distinct, weights = distinct[is_used], weights.compress(is_used, axis=0)
    return _without_missing(columns, starts, distinct, weights)


def _count_sorted(columns: Ints, starts: Ints, values: Values) -> NumberCounts:
    """Count the ``values`` of sorted columns, each of which weighs 1."""
    is_new = _differs_from_last(starts, values)
    if is_new.all():  # as measurements are
        return _without_missing(columns, starts, values, np.ones((len(values), 1)))
    borders = np.flatnonzero(is_new)
    weights = np.diff(borders).astype(float)[:, None]
    starts, values = borders.searchsorted(starts), values[borders[:-1]]
    return _without_missing(columns, starts, values, weights)


def _differs_from_last(starts: Ints, values: Values) -> Bools:
    """Mark where each run of equal values begins, and the end: (values + 1,)."""
    is_new = np.empty(len(values) + 1, bool)
    np.not_equal(values[1:], values[:-1], out=is_new[1:-1])
    is_new[starts] = True
    return is_new


def _without_missing(
    columns: Ints, starts: Ints, values: Values, weights: Floats
) -> NumberCounts:
    """Take out the NaNs, each of which has so far been a value of its own."""
    is_missing_value = values != values
    missing_before = np.flatnonzero(is_missing_value).searchsorted(starts)
    if missing_before[-1]:
        values, weights = (
            values[~is_missing_value],
            weights.compress(~is_missing_value, axis=0),
        )
    has_missing = missing_before[1:] > missing_before[:-1]
    starts = starts - missing_before
    return NumberCounts("number", columns, starts, values, weights, has_missing)


def count_small_integers(
    table: Input, target: Target, n_jobs: int | None
) -> NumberCounts:
    """Count in one pass, with no sort, a matrix's columns of small whole numbers."""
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
    occurs = reduce(np.logical_or, (counts > 0).transpose(2, 0, 1))
    small = np.flatnonzero(~occurs[:, width + 1])
    occurs = occurs.take(small, axis=0)
    which, values = np.divmod(np.flatnonzero(occurs[:, :width]), width)
    return NumberCounts(
        table.matrix_kind,
        small,
        starts_of(np.bincount(which, minlength=len(small))),
        values.astype(matrix.dtype),
        np.column_stack(
            [own[small[which], values] for own in counts.transpose(2, 0, 1)]
        ),
        occurs[:, width],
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
