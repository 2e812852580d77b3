"""Count the distinct values of every column, which is all that readers learn from.

A frame is counted column by column. A dense or a sparse matrix is counted by sorting
many columns at once, which on 10,000 columns is ten times as fast.

Two short cuts spare a large matrix its sort. Each is kept because a line of the speed
page takes about twice as long without it: `count_small_integers` for flags and codes,
and `near_quantiles` for long columns of floats.
"""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from .._utils._parallel import slices, thread_map
from .._utils._typing import Bools, Ints
from ._bin_edges import quantile_edges
from ._binning import Binning, learn_bins
from ._bins import NO_BINS, BinTable
from ._column import HUGE
from ._input import BLOCK_CELLS, Input
from ._near_quantiles import COLUMNS_AT_ONCE, LEAST_ROWS_PER_BIN, near_quantiles
from ._number_counts import (
    NumberCounts,
    count_dense,
    count_small_integers,
    count_sparse,
)
from ._readers import are_too_large_for_floats
from ._settings import ColumnSettings
from ._spellings import naming
from ._target import Target
from ._value_counts import EXACT_ROWS, ValueCounts, count_column, split, stack

#: With so few classes, counting a value by class costs hardly more than counting it.
_FEW_CLASSES = 4


class CountedColumns(NamedTuple):
    """The value ``counts`` of a table's columns, by position.

    Columns of plain numbers are the exception. They are ``binned`` as soon as they are
    counted, so that the distinct values of them all are never held at once.

    ``by_class`` is the counts by class of every value in the table, if they came at no
    further cost. They spare `NaiveBayes` its second pass, a third of its time on codes.
    """

    binned: BinTable
    counts: dict[int, ValueCounts]
    by_class: NumberCounts | None = None


def count_columns(
    table: Input,
    target: Target,
    settings: ColumnSettings,
    binning: Binning,
    to_bin: Bools,
    n_jobs: int | None,
) -> CountedColumns:
    """Count every column, and bin those of the mask ``to_bin`` that hold numbers."""
    rows = target if binning.needs_classes else target.without_classes()
    parts, by_class, left = [], None, np.ones(table.shape[1], bool)
    if table.is_sparse or (table.columns is None and table.is_large):
        # Unweighted rows add up alike in any order, so their counts can be used again.
        is_free = target.weights is None and len(target.classes) <= _FEW_CLASSES
        small = count_small_integers(table, target if is_free else rows, n_jobs)
        if is_free and len(small.columns) == len(left) and not small.has_missing.any():
            by_class = small
        small = small if binning.needs_classes else small.without_classes()
        for counts in chain([small], _near_quantiles(table, target, binning, to_bin)):
            parts.append(_bin_together(counts, to_bin, binning))
            left[counts.columns] = False

    rest, matrix = np.flatnonzero(left), table.matrix
    sizes = np.full(len(rest), table.shape[0])
    if table.is_sparse and len(rest):
        matrix = matrix.tocsc()
        sizes = np.diff(matrix.indptr)[rest] + 1

    def count(columns: Ints) -> CountedColumns:
        if table.is_sparse:
            return _bin_together(count_sparse(matrix, columns, rows), to_bin, binning)
        if matrix is not None and table.shape[0] <= EXACT_ROWS:
            return _bin_together(count_dense(matrix, columns, rows), to_bin, binning)
        each = {}  # each has a type of its own, or is long enough to be sketched
        for j in columns.tolist():
            with naming(table.names[j]):
                each[j] = count_column(table.column(j), rows, settings.categorical[j])
        return bin_numbers(each, to_bin, binning)

    # A short frame's time goes to Python calls, which threads would only slow.
    n_jobs = 1 if table.columns and table.shape[0] <= 2**13 else n_jobs
    parts += thread_map(count, _groups(rest, sizes), n_jobs)
    return _joined(parts)._replace(by_class=by_class)


def bin_numbers(
    counts: dict[int, ValueCounts], to_bin: Bools, binning: Binning
) -> CountedColumns:
    """Bin, all at once, the columns of plain numbers among some that were counted."""
    numbers = {
        j: column
        for j, column in counts.items()
        if to_bin[j]
        and column.kind == "number"
        and len(column.values)
        and not are_too_large_for_floats(column.values, binning.n_bins)
    }
    binned = learn_bins(stack(numbers), binning) if numbers else NO_BINS
    return CountedColumns(binned, {j: c for j, c in counts.items() if j not in numbers})


def _bin_together(
    counts: NumberCounts, to_bin: Bools, binning: Binning
) -> CountedColumns:
    """Do as `bin_numbers` for a matrix's columns, with no Python call for each."""
    chosen, values = (
        to_bin[counts.columns] & (np.diff(counts.starts) > 0),
        counts.values,
    )
    if counts.kind != "number" or not chosen.any():
        return CountedColumns(NO_BINS, split(counts))
    if values.dtype.kind in "iu" and (values.max() >= HUGE or values.min() <= -HUGE):
        return bin_numbers(split(counts), to_bin, binning)
    binned = learn_bins(counts.take(chosen), binning)
    return CountedColumns(binned, split(counts.take(~chosen)))


def _near_quantiles(
    table: Input, target: Target, binning: Binning, to_bin: Bools
) -> Iterator[NumberCounts]:
    """Yield the counts of a dense matrix's long columns that can be spared a sort."""
    if table.is_sparse or target.weights is not None:
        return
    is_long = LEAST_ROWS_PER_BIN * binning.n_bins <= table.shape[0] <= EXACT_ROWS
    if is_long and binning.strategy is quantile_edges:
        for some in slices(table.shape[1], COLUMNS_AT_ONCE):
            near = near_quantiles(table.matrix[:, some], to_bin[some], binning)
            if near is not None:
                yield near._replace(columns=near.columns + some.start)


def _groups(columns: Ints, sizes: Ints) -> list[Ints]:
    """Split columns of so many entries each into groups that fit the CPU's cache."""
    starts = np.flatnonzero(np.diff(np.cumsum(sizes) // BLOCK_CELLS)) + 1
    return np.split(columns, starts) if len(columns) else []


def _joined(parts: Sequence[CountedColumns]) -> CountedColumns:
    counts = {j: column for part in parts for j, column in part.counts.items()}
    binned = BinTable.join([part.binned for part in parts]).in_order()
    return CountedColumns(binned, dict(sorted(counts.items())))
