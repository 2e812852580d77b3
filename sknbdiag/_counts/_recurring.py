"""Whether a column's values recur as codes do, or only because of duplicate rows.

A duplicate has another row's values and its label. So duplicates make any whole numbers
look like telling codes, and make an identifier look like categories. These two tests
give ``_columns._choosing`` the evidence that takes whole rows. They look for
duplicates, which costs a pass over the table, only if a column gives them cause.
"""

from dataclasses import replace

import numpy as np

from .._columns._column import Column
from .._columns._hidden_codes import NO, PLAIN, SOME, count_whole_numbers, sign_of_codes
from .._columns._identifiers import LEAST_IDENTIFIERS, is_identifier
from .._columns._target import Target
from .._columns._value_counts import ValueCounts
from .._utils._typing import Ints
from ._sampling import Sample, draw_sample, mixed_quotas

#: Codes are sought in this many rows, or in a wide table as many as hold these cells.
MOST_ROWS, _LEAST_ROWS, _MOST_CELLS = 2**16, 2**12, 2**21


def as_rows(target: Target) -> Target:
    """Count a row that has any weight as one row at least."""
    if target.weights is None:
        return target
    return replace(target, weights=np.maximum(target.weights, target.weights > 0))


def find_codes(rows: Sample, groups: Ints | None, columns: Ints) -> list[int]:
    """Return those of some ``columns`` of whole numbers that are plainly codes."""
    table, target = rows.table, rows.target
    if not len(columns) or len(target.classes) < 2:
        return []
    size = np.clip(_MOST_CELLS // len(columns), _LEAST_ROWS, MOST_ROWS)
    # The columns are taken first, as a wide table's rows are costly to copy.
    candidates = Sample.whole(table.select(columns), as_rows(target))
    drawn, positions = draw_sample(candidates, size, mixed_quotas, 0)
    each = dict(zip(columns.tolist(), drawn.table.each_column(), strict=True))

    def sign(j: int, rows: Target) -> int:
        return sign_of_codes(count_whole_numbers(each[j], rows).weights, len(columns))

    signs = {j: sign(j, drawn.target) for j in each}
    if PLAIN not in signs.values():
        return []

    # Duplicates show in whole rows, at their own weights.
    rows = rows if len(positions) == table.shape[0] else rows.take(positions)
    labels = rows.target
    observations = labels.weight() / rows.duplicates.unit
    for j in (j for j in each if signs[j] != NO):
        weights = observations
        if groups is not None:  # a group vouches for each of its values only once
            values = np.unique(each[j].as_numbers(), return_inverse=True)[1]
            keys = groups[positions] * len(values) + values
            cell = np.unique(keys, return_inverse=True)[1]
            weights = weights / np.maximum(np.bincount(cell, weights), 1)[cell]
        signs[j] = sign(j, replace(labels, weights=weights))
    # In a table whose whole numbers are mostly codes, some sign is enough.
    are_usual = 2 * list(signs.values()).count(PLAIN) > len(signs)
    return [j for j in each if signs[j] >= (SOME if are_usual else PLAIN)]


def find_duplicated_identifiers(
    rows: Sample, counts: dict[int, ValueCounts]
) -> list[int]:
    """Return those of the counted columns that are identifiers but for duplicates."""
    table, target = rows.table, rows.target
    found = [
        j
        for j, column in counts.items()
        if table.columns
        and len(column.values) >= LEAST_IDENTIFIERS
        and not is_identifier(len(column.values), target.n_rows)
        and _may_be_duplicated(table.column(j), target)
    ]
    if not found:
        return []
    observations = target.weight() / rows.duplicates.unit
    return [
        j
        for j in found
        if is_identifier(
            len(counts[j].values), observations[~table.column(j).is_missing()].sum()
        )
    ]


def _may_be_duplicated(column: Column, target: Target) -> bool:
    """Whether each value has one label, and a third of the values have one row."""
    if column.index is None:
        return False
    is_used = (column.index >= 0) & (target.weight() > 0)
    values, labels = column.index[is_used], target.index[is_used]
    label_of = np.empty(len(column.values), labels.dtype)
    label_of[values] = labels
    sizes = np.bincount(values)
    is_pure = (label_of[values] == labels).all()
    return bool(is_pure and 3 * (sizes == 1).sum() >= np.count_nonzero(sizes))
