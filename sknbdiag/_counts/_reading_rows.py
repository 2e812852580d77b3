"""Choose the readers of a table that is in memory.

`ReaderChooser` holds the rules. This module gives it the rows that they need: a sample
for the whole numbers, and a sketch of each column that is in doubt. A sketch costs a
pass over all the columns, so most tables are spared it.
"""

from collections.abc import Mapping
from functools import partial

import numpy as np

from .._columns._choosing import RARE_ROWS, ReaderChooser
from .._columns._column import Column
from .._columns._counting import CountedColumns
from .._columns._distinct_rows import DistinctRows, as_rows
from .._columns._encoder import Encoder
from .._columns._hashing import row_hashes
from .._columns._reading import DATE, NUMBER, Reading
from .._columns._row_keys import HashedRows, row_keys, without_keys
from .._columns._target import Target
from .._columns._value_counts import ValueCounts, count_column
from .._columns._whole_numbers import (
    count_whole_numbers,
    read_whole_numbers,
    rows_to_test,
)
from .._utils._typing import Floats, Ints
from ._sampling import Sample, draw_sample, mixed_quotas

#: So many rows show that a column is no key.
_ROWS_FOR_KEYS = 4096


def choose_readers(
    chooser: ReaderChooser, rows: Sample, groups: Ints | None
) -> tuple[Encoder, CountedColumns]:
    """Return the encoder of some rows, and the counts that it was learned from."""
    table, target = rows.table, rows.target
    counted = chooser.count(table, target)
    encoder = chooser.by_type(counted, target.n_rows, target.total_weight)
    counts, sketches = dict(counted.counts), dict[int, DistinctRows]()
    hashed = HashedRows(encoder, table, target)
    if table.readings is None:
        readings, sketches = whole_number_readings(chooser, hashed, groups)
    else:
        readings = {
            j: reading._replace(warning="")
            for j, reading in table.readings.items()
            if chooser.allows(j, counts[j].kind if j in counts else NUMBER, reading)
        }
    # These were binned as soon as they were counted, so their counts are gone.
    numbers = sorted(readings.keys() - counts.keys())
    each = table.select(np.array(numbers, int)).each_column() if numbers else []
    for j, column in zip(numbers, each, strict=True):
        are_codes = readings[j].has_categories
        counts[j] = count_column(column, target.without_classes(), are_codes)

    # A column that has its reading still needs a sketch, to pool its rare values.
    wanted = {j for j in numbers if readings[j].has_categories}
    wanted |= {
        j
        for j in chooser.in_doubt(counts)
        if j not in readings or readings[j].has_categories
    }
    wanted -= {
        *sketches,
        *_surely_few(chooser, encoder, rows, {j: counts[j] for j in wanted}),
    }
    sketches |= chooser.sketch(hashed, wanted)
    sizes = target.n_rows, target.total_weight, len(target.classes)
    return chooser.finish(encoder, readings, sketches, counts, sizes), counted


def whole_number_readings(
    chooser: ReaderChooser, rows: HashedRows, groups: Ints | None
) -> tuple[dict[int, Reading], dict[int, DistinctRows]]:
    """Find the codes and the keys. Also return any sketches of the whole table."""
    table, target, columns = (
        rows.table,
        rows.target,
        chooser.whole_numbers(rows.encoder),
    )
    if not len(columns) or len(target.classes) < 2:
        return {}, {}
    # The columns are taken first, as a wide table's rows are costly to copy.
    candidates = Sample.whole(table.select(columns), as_rows(target))
    size = rows_to_test(len(columns))
    drawn, positions = draw_sample(candidates, size, mixed_quotas, 0)
    each = dict(zip(columns.tolist(), drawn.table.each_column(), strict=True))
    is_whole, sketches = len(positions) == target.n_rows, dict[int, DistinctRows]()

    def sketch(suspects: list[int]) -> dict[int, DistinctRows]:
        if not suspects:
            return {}
        some = rows
        if not is_whole:
            some = HashedRows(
                rows.encoder, table.take(positions), target.take(positions)
            )
        found = chooser.sketch(some, suspects)
        sketches.update(found if is_whole else {})
        return found

    counts = {j: count_whole_numbers(own, drawn.target) for j, own in each.items()}
    if groups is None:
        return read_whole_numbers(counts, sketch), sketches
    by_group = partial(_by_group, each, drawn.target, groups[positions])
    return read_whole_numbers(counts, sketch, by_group), sketches


def _by_group(
    columns: Mapping[int, Column], target: Target, groups: Ints, j: int
) -> Floats:
    """Count column ``j`` by class, with each group vouching for a value only once."""
    values = np.unique(columns[j].as_numbers(), return_inverse=True)[1]
    cell = np.unique(groups * len(values) + values, return_inverse=True)[1]
    weights = target.weight() / np.bincount(cell, target.weight())[cell]
    once = Target(target.classes, target.index, weights)
    return count_whole_numbers(columns[j], once).weights


def _surely_few(
    chooser: ReaderChooser,
    encoder: Encoder,
    rows: Sample,
    counts: Mapping[int, ValueCounts],
) -> list[int]:
    """Return the columns that a sketch would only confirm to be few categories.

    That holds for all of them if no row with a rare category is a duplicate. Without
    this short cut, a fit of `NaiveBayes` on strings takes twice as long.
    """
    table, target, found = rows.table, as_rows(rows.target), []
    is_rare = np.zeros(table.shape[0], bool)
    for j, (kind, values, weights, *_) in counts.items():
        if kind in (NUMBER, DATE):
            continue
        if table.columns is None:  # It is a matrix of booleans.
            found.append(j)
            continue
        index, sizes = table.column(j).index, weights.sum(axis=1)
        assert index is not None
        may_be_rare = rows.target.weights is not None or sizes.min() < RARE_ROWS
        if may_be_rare:
            sizes = np.bincount(index + np.intp(1), target.weights)[1:]
        if chooser.strings.is_surely_few(j, values, sizes.sum()):
            found.append(j)
            if may_be_rare:  # A missing value, at -1, is not.
                is_rare |= np.append(sizes < RARE_ROWS, False).take(index, mode="wrap")
    rare = np.flatnonzero(is_rare & (target.weight() > 0))
    if len(rare):
        # A key of the table is one among some of its rows too.
        spread = np.arange(0, table.shape[0], -(-table.shape[0] // _ROWS_FOR_KEYS))
        some = rows.take(np.r_[rare, spread])
        hashes = row_hashes(some.table)
        keys = row_keys(encoder, some.table, some.target, hashes)
        n_distinct = len(np.unique(without_keys(hashes, some.table, keys)[: len(rare)]))
        return found if n_distinct == rows.target.weight(rare).sum() else []
    return found
