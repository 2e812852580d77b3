"""Bins for all the columns of a numeric matrix at once.

`EncoderBuilder` spends some Python calls on each column, which on a wide table cost far
more than its numbers do. This finds the same bins in flat arrays.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._base._compile import kernel
from .._base._parallel import slices, thread_map
from .._base._typing import Bools, Floats, Ints, Values
from ._binning import Strategy, cuts_between, mark_quantiles, quantile_cuts
from ._features import Bins
from ._input import Input
from ._near_quantiles import LEAST_ROWS_PER_BIN, near_quantiles
from ._target import Target
from ._value_counts import count_small_integers

#: The entries that are sorted at once.
_CHUNK = 2**17
#: The long columns that are bucketed at once.
_LONG_COLUMNS = 32


@dataclass(frozen=True, eq=False)
class MatrixBins(Sequence[Bins]):
    """Every column's `Bins`, each of which is made only if it is asked for.

    ``lows`` and ``highs`` are the least and the greatest training value in each bin,
    column after column. The rest are (columns,): the number of bins, whether each bin
    is one value, and the `Bins` fields of those names.
    """

    lows: Floats
    highs: Floats
    sizes: Ints
    is_exact: Bools
    whole: Bools
    has_missing: Bools
    #: Equal columns, such as those of 0 or 1, share an object and are stored once.
    _made: dict[Any, Bins] = field(default_factory=dict)

    @cached_property
    def starts(self) -> Ints:
        """(columns + 1,): where each column's bins begin."""
        return _starts(self.sizes)

    @cached_property
    def upper_ends(self) -> Floats:
        """Each bin's cut, or infinity for a column's last."""
        ends = cuts_between(self.highs, np.roll(self.lows, -1))
        ends[self.starts[1:] - 1] = np.inf
        return ends

    def inner_ranges(self) -> Floats:
        """Return each column's `Bins.inner_ranges`, side by side."""
        ranges = np.array([self.lows, self.highs])
        first, last = self.starts[:-1], self.starts[1:] - 1
        ranges[0, first], ranges[1, last] = self.highs[first], self.lows[last]
        return ranges

    def __len__(self) -> int:
        return len(self.sizes)

    def __getitem__(self, j: Any) -> Any:
        j = range(len(self))[j]
        span = slice(self.starts[j], self.starts[j + 1])
        lows, highs, cuts = self.lows[span], self.highs[span], self.upper_ends[span]
        gaps, is_exact = bool(self.has_missing[j]), self.is_exact[j]
        key = (cuts.tobytes(), lows.tobytes(), gaps) if is_exact else j
        if key not in self._made:
            labels: Any = (lows,)
            if not is_exact:
                labels = None, bool(self.whole[j]), np.array([highs[:-1], lows[1:]])
            self._made[key] = Bins("number", cuts[:-1], gaps, *labels)
        return self._made[key]


class _Distinct(NamedTuple):
    """Some columns' sorted distinct ``values``, and the weight of each.

    Column ``j`` has those from ``starts[j]`` up to ``starts[j + 1]``.
    """

    starts: Ints
    values: Floats
    weights: Floats
    whole: Bools
    has_missing: Bools


def bin_matrix(
    table: Input,
    target: Target,
    n_bins: int,
    strategy: Strategy,
    keeps_missing: bool,
    n_jobs: int | None,
) -> MatrixBins | None:
    """Return the bins of a matrix, or None if one of its columns has no value.

    ``target`` has one class. ``strategy`` must cut halfway between values.
    """
    small = count_small_integers(table, target, n_jobs)
    counted = _Distinct(
        small.starts,
        small.values.astype(float),
        small.weights.ravel(),
        np.ones(len(small.columns), bool),
        small.has_missing,
    )
    parts, done = [_cut(counted, n_bins, strategy)], small.columns
    is_long = not table.is_sparse and table.shape[0] >= LEAST_ROWS_PER_BIN * n_bins
    if is_long and strategy is quantile_cuts and target.weights is None and n_bins > 1:
        for run in slices(table.shape[1], _LONG_COLUMNS):
            if near := near_quantiles(table.matrix[:, run], n_bins):
                values, weights = map(np.concatenate, zip(*near.values(), strict=True))
                starts = _starts([len(own) for own, _ in near.values()])
                found = _distinct(starts, values, weights)
                found.whole[:] = False
                parts.append(_cut(found, n_bins, strategy))
                done = np.append(done, np.add(list(near), run.start))

    rest = np.setdiff1d(np.arange(table.shape[1]), done, assume_unique=True)
    matrix = table.matrix.tocsc() if table.is_sparse and len(rest) else table.matrix

    def binned(columns: Ints) -> tuple[Values, ...]:
        sort = _sorted_sparse if table.is_sparse else _sorted_dense
        return _cut(_distinct(*sort(matrix, columns, target.weights)), n_bins, strategy)

    parts += thread_map(binned, list(_chunks(matrix, rest)), n_jobs)
    lows, highs, sizes, *flags = map(np.concatenate, zip(*parts, strict=True))
    if not sizes.all():
        return None
    if (np.diff(columns := np.append(done, rest)) < 0).any():  # back into their order
        order = np.argsort(columns)
        shifts = _starts(sizes)[order] - _starts(sizes[order])[:-1]
        bins = np.arange(len(lows)) + shifts.repeat(sizes[order])
        lows, highs, sizes = lows[bins], highs[bins], sizes[order]
        flags = [flag[order] for flag in flags]
    is_exact, whole, has_missing = flags
    return MatrixBins(lows, highs, sizes, is_exact, whole, has_missing & keeps_missing)


def _starts(sizes: Ints | list[int]) -> Ints:
    return np.concatenate([[0], np.cumsum(sizes)])


def _chunks(matrix: Any, columns: Ints) -> Iterator[Ints]:
    """Yield runs of the columns that hold about `_CHUNK` entries each."""
    if not sparse.issparse(matrix):
        yield from (columns[run] for run in slices(len(columns), _CHUNK // len(matrix)))
    elif len(columns):
        chunk = np.cumsum(np.diff(matrix.indptr)[columns] + 1) // _CHUNK
        yield from np.split(columns, np.flatnonzero(np.diff(chunk)) + 1)


def _sorted_dense(
    matrix: Values, columns: Ints, weights: Floats | None
) -> tuple[Ints, Floats, Floats]:
    """Return the arguments of `_distinct` for these columns of an array."""
    is_run = columns[-1] - columns[0] + 1 == len(columns)
    part = matrix[:, columns[0] : columns[-1] + 1] if is_run else matrix[:, columns]
    values = np.array(part.T, float, order="C")
    starts = np.arange(len(columns) + 1) * len(matrix)
    if weights is None:
        values.sort()
        return starts, values.ravel(), np.ones(values.size)
    order = values.argsort(kind="stable")
    return starts, np.take_along_axis(values, order, 1).ravel(), weights[order.ravel()]


def _sorted_sparse(
    matrix: Any, columns: Ints, weights: Floats | None
) -> tuple[Ints, Floats, Floats]:
    """Do as `_sorted_dense` for a CSC matrix. A column's zeros become one entry."""
    part, every = matrix[:, columns], np.arange(len(columns))
    by_row = np.ones(matrix.shape[0]) if weights is None else weights
    owners, stored = every.repeat(np.diff(part.indptr)), by_row[part.indices]
    # Both sums run in row order, so a full column leaves exactly nothing for zero.
    zeros = np.cumsum(by_row)[-1] - np.bincount(owners, stored, len(columns))
    values = np.append(part.data, np.zeros(len(columns))).astype(float, copy=False)
    order = values.argsort(kind=None if weights is None else "stable")
    # Given a row for each entry, by rising value, the CSC form groups them by column.
    entries = order, np.append(owners, every)[order], np.arange(len(order) + 1)
    grouped = sparse.csr_array(entries, (len(order), len(columns))).tocsc()
    all_weights = np.append(stored, np.maximum(zeros, 0))
    starts = grouped.indptr.astype(np.int64)
    return starts, values[grouped.data], all_weights[grouped.data]


def _distinct(starts: Ints, values: Floats, weights: Floats) -> _Distinct:
    """Merge the equal values of sorted columns, overwriting all three arrays."""
    whole, has_missing = np.ones(len(starts) - 1, bool), np.zeros(len(starts) - 1, bool)
    _merge_equal(starts, values, weights, whole, has_missing)
    used = slice(starts[-1])
    return _Distinct(starts, values[used], weights[used], whole, has_missing)


@kernel
def _merge_equal(
    starts: Ints, values: Floats, weights: Floats, whole: Bools, has_missing: Bools
) -> None:
    """Turn the arguments into the fields of a `_Distinct`, in place."""
    one, start, end = np.uintp(1), np.uintp(0), np.uintp(0)
    for j in range(len(whole)):
        stop, last, is_whole = np.uintp(starts[j + 1]), np.nan, True
        for e in range(start, stop):
            value, weight = values[e], weights[e]
            if weight == 0:
                continue
            if value != value:
                has_missing[j] = True
            elif value == last:
                weights[end - one] += weight
            else:
                values[end], weights[end], last = value, weight, value
                is_whole &= value == np.floor(value)
                end += one
        start, starts[j + 1], whole[j] = stop, end, is_whole


def _cut(found: _Distinct, n_bins: int, strategy: Strategy) -> tuple[Values, ...]:
    """Return the fields of `MatrixBins` for some columns."""
    starts, values, weights, whole, has_missing = found
    n_values = np.diff(starts)
    is_exact = n_values <= n_bins
    opens = is_exact.repeat(n_values)  # by value: whether a bin begins with it
    if strategy is not quantile_cuts:
        for j in np.flatnonzero(~is_exact):
            span = slice(starts[j], starts[j + 1])
            cuts = strategy(values[span], weights[span, None], n_bins)
            opens[span][np.append(0, values[span].searchsorted(cuts, "right"))] = True
    elif not is_exact.all():
        mark_quantiles(starts, weights, n_bins, opens)
    borders = np.append(np.flatnonzero(opens), len(opens))
    sizes = np.diff(borders.searchsorted(starts))
    lows, highs = values[borders[:-1]], values[borders[1:] - 1]
    return lows, highs, sizes, is_exact, whole, has_missing
