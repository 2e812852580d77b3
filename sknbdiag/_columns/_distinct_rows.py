"""How many distinct rows of each class hold each value of a column.

The choice of a column's reading must count duplicate rows once. In a table that was
loaded twice, every e-mail address occurs twice with the same label, and so would seem
to predict it. Remembering every row would not fit a stream or Dask. So for each value
and class, only the few smallest hashes of the rows' other columns are kept: a *bottom-k
sketch* (Bar-Yossef et al. 2002). Sketches of batches merge into exactly the sketch of
the whole table.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from .._utils._typing import Bits, Floats, Ints, State, Values
from ._column import Column
from ._hashing import scramble
from ._target import Target
from ._value_counts import ValueCounts, count_column, in_order

#: The hashes that are kept for each value and class. Up to here the count is exact.
_MOST_HASHES = 8
#: Hashes have 32 bits. The last number marks the entry for all the rows past those.
_BITS, _REST = np.uint64(32), np.uint64(2**32 - 1)
#: Equal rows recur by chance if this share of the values have them in two classes, or
#: if two random rows are this likely to agree in all the other columns.
_LEAST_CHANCE = 0.05
#: A table whose counts are all multiples of up to this was loaded that many times.
_MOST_LOADINGS = 3
#: So many values are many. A class's values do not recur if this share of its rows
#: have one of their own.
_LEAST_VALUES, _NEARLY_ALL = 10, 0.9


@dataclass(frozen=True, eq=False)
class DistinctRows:
    """One column of a table, with a few *entries* in the place of its rows.

    An entry stands for the rows that have the same value, class and hash. ``column``
    has each entry's value, as an index into the sorted distinct ones. ``target`` has
    its class and its rows' total weight. ``hashes`` and ``repeats``, its number of
    rows, are (entries,). Entries are sorted by value, class and hash.
    """

    column: Column
    target: Target
    hashes: Bits
    repeats: Floats

    @classmethod
    def of(cls, column: Column, target: Target, hashes: Bits | None) -> Self:
        """Sketch a column, given the (rows,) hashes of the other columns.

        With no hashes, all rows are taken to be distinct.
        """
        if hashes is None:
            short = np.full(len(column), _REST)
        else:
            short = np.minimum(scramble(hashes) >> _BITS, _REST - np.uint64(1))
        if target.n_rows < len(column):
            used = np.flatnonzero(target.weight())
            column, target, short = column.take(used), target.take(used), short[used]
        return cls._of_entries(column, target, short, as_rows(target).weight())

    @classmethod
    def of_counts(
        cls, kind: str, values: Values, weights: Floats, classes: Values
    ) -> Self:
        """Sketch rows that are all distinct, given their (classes, values) weights.

        One more column of the weights, if there is one, is that of the missing values.
        """
        labels, index = np.nonzero(weights)
        target = Target(classes, labels, weights[labels, index])
        column = Column(kind, values, np.where(index < len(values), index, -1))
        hashes = np.full(len(index), _REST)
        return cls._of_entries(column, target, hashes, np.ceil(target.weight()))

    @classmethod
    def _of_entries(
        cls, column: Column, target: Target, hashes: Bits, repeats: Floats
    ) -> Self:
        """Merge equal entries, and those past each cell's first few."""
        column, n_classes = _indexed(column), len(target.classes)
        if not len(hashes):
            return cls(column, replace(target, weights=repeats), hashes, repeats)
        assert column.index is not None
        cells = (column.index + 1) * n_classes + target.index
        packed = cells.astype(np.uint64) << _BITS | hashes
        weights = target.weight()
        if target.weights is None and (repeats == 1).all():
            packed.sort()  # This is several times as fast as keeping track of the rows.
        else:
            order = np.argsort(packed)
            packed, weights, repeats = packed[order], weights[order], repeats[order]
        starts = np.flatnonzero(_differs_from_last(packed))
        packed, places = packed[starts], np.arange(len(starts))
        opens_cell = _differs_from_last(packed >> _BITS)
        rank = places - np.maximum.accumulate(places * opens_cell)
        kept = np.flatnonzero(rank <= _MOST_HASHES)
        starts, packed = starts[kept], packed[kept]
        packed[rank[kept] == _MOST_HASHES] |= _REST
        index, labels = np.divmod((packed >> _BITS).astype(np.intp), n_classes)
        weights = np.add.reduceat(weights, starts)
        return cls(
            replace(column, index=index - 1),
            Target(target.classes, labels, weights),
            packed & _REST,
            np.add.reduceat(repeats, starts),
        )

    def __add__(self, other: Self) -> Self:
        """Return the sketch of both sets of rows, which share their classes."""
        filled = [rows.column for rows in (self, other) if len(rows.values)]
        column, parts = (filled or [self.column])[0], [c.values for c in filled]
        kind = column.kind if all(c.kind == column.kind for c in filled) else "text"
        if len({part.dtype for part in parts}) > 1:
            parts = [part.astype(object) for part in parts]
        later = np.where(other.index < 0, -1, other.index + len(self.values))
        values, index = np.concatenate(parts or [self.values]), np.r_[self.index, later]
        target = Target(
            self.target.classes,
            np.r_[self.target.index, other.target.index],
            np.r_[self.target.weight(), other.target.weight()],
        )
        return self._of_entries(
            replace(column, kind=kind, values=values, index=index),
            target,
            np.r_[self.hashes, other.hashes],
            np.r_[self.repeats, other.repeats],
        )

    def with_values(self, column: Column) -> Self:
        """Return the sketch with other values for its entries, such as parsed ones."""
        return self._of_entries(column, self.target, self.hashes, self.repeats)

    @property
    def values(self) -> Values:
        return self.column.values

    @property
    def index(self) -> Ints:
        """Each entry's position in `values`, or -1 for missing."""
        assert self.column.index is not None
        return self.column.index

    def value_counts(self) -> ValueCounts:
        """Return the rows' weights by value and class, duplicates included."""
        return count_column(self.column, self.target, categorical=True)

    def by_value(self, by_entry: Floats) -> Floats:
        """Sum a number of each entry, as (values,)."""
        sums = np.bincount(self.index + 1, by_entry, len(self.values) + 1)
        return sums[1:].astype(float)

    def by_class(self, by_entry: Floats) -> Floats:
        """Sum a number of each entry, as (values, classes)."""
        counted = Target(self.target.classes, self.target.index, by_entry)
        return count_column(self.column, counted, categorical=True).weights

    @cached_property
    def observations(self) -> Floats:
        """(entries,): the rows that each stands for, with duplicates counted once."""
        repeats, is_rest = self.repeats, self.hashes == _REST
        if not (repeats[~is_rest] > 1).any():
            return repeats
        n_loadings = np.gcd.reduce(np.minimum(repeats, 2**53).astype(np.int64))
        if n_loadings <= _MOST_LOADINGS:
            repeats = repeats / n_loadings
        if self._recur_by_chance(repeats):
            return repeats
        # The rows past the kept hashes are taken to have as many duplicates as the
        # class's others. Kish's mean makes their counts vary as independent rows' do.
        labels, size = self.target.index, len(self.target.classes)
        rows, squares = (
            np.bincount(labels, np.where(is_rest, 0, repeats**power), size) + 1e-9
            for power in (1, 2)
        )
        return np.where(is_rest, repeats * (rows / squares)[labels], 1.0)

    def _recur_by_chance(self, repeats: Floats) -> bool:
        """Whether equal rows are ordinary rows, as in a table of only this column."""
        kept = np.flatnonzero((self.hashes != _REST) & (self.index >= 0))
        index, labels, hashes = self.index[kept], self.target.index[kept], self.hashes
        hashes, repeats = hashes[kept], repeats[kept]
        if not len(kept):
            return False
        # Duplicates nearly always have the same label. Rows that are equal by chance
        # differ in it about as often as any two rows of one value do.
        rows = index.astype(np.uint64) << _BITS | hashes
        rising = np.sort(rows)
        n_mixed = len(np.unique(rising[~_differs_from_last(rising)] >> _BITS))
        if n_mixed > max(_LEAST_CHANCE * len(np.unique(index[repeats > 1])), 1):
            of_rows, of_values = (
                _disagreement(k, labels, repeats) for k in (rows, index)
            )
            if of_rows > 0.75 * of_values:
                return True
        # Otherwise the other columns must be too few to tell rows apart, and must
        # vary among one value's rows at least half as often as among all the rows.
        by_hash = np.bincount(np.unique(hashes, return_inverse=True)[1], repeats)
        anywhere = np.square(by_hash / by_hash.sum()).sum()
        cell = np.cumsum(_differs_from_last(index) | _differs_from_last(labels)) - 1
        sizes, equal = (np.bincount(cell, n) for n in (repeats, repeats**2 - repeats))
        if anywhere < _LEAST_CHANCE or not (has_pairs := sizes > 1).any():
            return False
        within = np.mean(equal[has_pairs] / (sizes**2 - sizes)[has_pairs])
        if 1 - within < (1 - anywhere) / 2 - 1e-9:
            return False
        # If one class's values do not recur, many of another's do only by oversampling.
        by_value = np.bincount(index, repeats)
        n_single = np.bincount(labels, by_value[index] == 1)
        are_single = n_single > _NEARLY_ALL * np.bincount(labels, repeats)
        are_many = np.count_nonzero(by_value > 1) >= _LEAST_VALUES
        return not (are_many and (are_single & (n_single >= _LEAST_VALUES)).any())

    def describe(self) -> State:
        """Return the sketch as plain data, for a stream's pickle."""
        column = self.column
        return {
            "column": [column.kind, column.values, column.index, column.order],
            "labels": self.target.index,
            "weights": self.target.weights,
            "hashes": self.hashes,
            "repeats": self.repeats,
        }

    @classmethod
    def from_description(cls, state: State, classes: Values) -> Self:
        target = Target(classes, state["labels"], state["weights"])
        return cls(Column(*state["column"]), target, state["hashes"], state["repeats"])


def as_rows(target: Target) -> Target:
    """Count a whole weight as that many rows, and a fractional one as one row."""
    if (weights := target.weights) is None:
        return target
    return replace(target, weights=np.where(weights == np.floor(weights), weights, 1.0))


def _indexed(column: Column) -> Column:
    """Return a column as an index into the sorted values that some row has."""
    if column.index is None:
        values, index = np.unique(column.values, return_inverse=True)
        if len(values) and values[-1] != values[-1]:
            values, index = values[:-1], np.where(index == len(values) - 1, -1, index)
        return replace(column, values=values, index=index)
    index = column.index.astype(np.intp)
    used = np.flatnonzero(np.bincount(index + 1, minlength=1)[1:])
    values, order = in_order(column.values[used])
    is_new = _differs_from_last(values)
    position = np.full(len(column.values) + 1, -1)
    position[used[order]] = np.cumsum(is_new) - 1
    return replace(column, values=values[is_new], index=position[index])


def _disagreement(keys: Values, labels: Ints, repeats: Floats) -> float:
    """Return the share of the pairs of rows with one key whose labels differ."""
    group = np.unique(keys, return_inverse=True)[1]
    cell = np.unique(group * (labels.max() + 1) + labels, return_inverse=True)[1]
    pairs, agreeing = (np.square(np.bincount(k, repeats)).sum() for k in (group, cell))
    return float((pairs - agreeing) / (pairs - repeats.sum()))


def _differs_from_last(values: Values) -> Values:
    return np.append(True, values[1:] != values[:-1])[: len(values)]
