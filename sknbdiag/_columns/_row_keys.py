"""The columns that only name a row, and so must not tell duplicates apart.

A table is oversampled, saved with its index and read again. Each copy of a row now has
a number of its own, so a customer's e-mail address would seem to recur in different
rows, and to predict their class. A form that was sent twice has two ids and two times
in the same way. So `DistinctRows` compares rows without such columns.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._utils._typing import Bits, Values
from ._column import Column
from ._encoder import Encoder
from ._hashing import hashes_without, row_hashes
from ._input import Input
from ._strings import are_sentences
from ._target import Target

#: A key has at least so many values, which are this share of the distinct rows.
LEAST_KEYS, _NEARLY_ALL = 20, 0.98


def row_keys(encoder: Encoder, table: Input, target: Target, hashes: Bits) -> list[int]:
    """Return the whole numbers, dates and labels that differ in nearly every row.

    ``hashes`` is the table's `row_hashes`. A fraction is a measurement and a sentence
    is content, so rows that differ in one are different rows.
    """
    used = np.flatnonzero(target.weight())
    least = max(_NEARLY_ALL * _n_distinct(hashes[used]), LEAST_KEYS)
    # Most whole numbers have too narrow a range, and need not be counted.
    bins = encoder.bins
    is_wide = bins.is_whole & (bins.limits[:, 0] + least - 1 <= bins.limits[:, 1])
    features = [*bins.positions[is_wide], *encoder.times, *encoder.categories]
    columns = np.union1d(encoder.column_of[features], np.array(encoder.parsed, int))
    each, found = table.select(columns).each_column() if len(columns) else [], []
    for c, column in zip(columns.tolist(), each, strict=True):
        if len(column.values) >= least:
            own = column.values if column.index is None else column.index
            is_prose = column.kind == "text" and are_sentences(column.values)
            found += [c] * (_n_distinct(own[used]) >= least and not is_prose)
    return found


def _n_distinct(values: Values) -> int:
    """Count the values other than NaN. A sort is far quicker than ``np.unique``."""
    rising = np.sort(values)
    return 1 + int(np.count_nonzero(rising[1:] > rising[:-1]))


def without_keys(hashes: Bits, table: Input, keys: list[int]) -> Bits:
    """Take some rising columns' parts out of a table's `row_hashes`."""
    each = table.select(np.array(keys)).each_column() if keys else []
    for c, column in zip(keys, each, strict=True):
        hashes = hashes_without(hashes, column, c, table.shape[1])
    return hashes


@dataclass(frozen=True)
class HashedRows:
    """Rows to sketch, which are hashed without their keys when that is first needed.

    ``keys`` is the `row_keys`, which are otherwise found here. The batches of one table
    must all be given the same, or their hashes would not match.
    """

    encoder: Encoder
    table: Input
    target: Target
    keys: list[int] | None = None

    @cached_property
    def hashes_and_keys(self) -> tuple[Bits, list[int]]:
        """The (rows,) hashes without the keys, and the keys' columns."""
        hashes, keys = row_hashes(self.table), self.keys
        if keys is None:
            keys = row_keys(self.encoder, self.table, self.target, hashes)
        return without_keys(hashes, self.table, keys), keys

    def of_others(self, column: Column, j: int) -> Bits:
        """Return the (rows,) hashes of the columns other than ``j`` and the keys."""
        hashes, keys = self.hashes_and_keys
        if j in keys:
            return hashes
        return hashes_without(hashes, column, j, self.table.shape[1])
