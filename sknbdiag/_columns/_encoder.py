"""All the readers of a table, with their features' levels numbered end to end.

`_choosing` builds an `Encoder` at the start of a fit. The fit then counts the levels
that `Encoder.bind` gives, and the fitted model keeps the encoder to read new rows.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from .._utils._arrays import sums_by
from .._utils._typing import Bools, Floats, Ints, State, Strings, Table, Values
from ._bins import NO_BINS, Bins, BinTable
from ._blocks import Block
from ._categories import LEAST_NAMED_ROWS, Categories, Text
from ._column import Column, is_missing, objects
from ._input import FEW_ROWS, Input, default_names, dense_rows, read_cells, sparse_rows
from ._lookup import Lookup, build_lookup, encode_entries, encode_rows, narrowed
from ._number_counts import NumberCounts, starts_of
from ._readers import (
    TIMES,
    CategoryReader,
    Feature,
    NumberReader,
    Reader,
    UnusedReader,
    from_description,
)
from ._reading import NUMBER, Reading, Reason
from ._settings import column_position
from ._spellings import naming
from ._vocabulary import Texts

#: What stands between the names of a term's features, in the tables that users read.
SEPARATOR = ", "
_PLAIN_VALUES = frozenset([str, int, float, bool, type(None)])
#: Stands for the levels of an unused column, whatever it holds.
_ANY_VALUE: dict[Any, int] = {}
_PLAIN_NUMBERS = Reading(NUMBER, Reason.NUMBERS)

#: From a slice of a table's rows to one feature's (rows,) levels.
_LevelsOf = Callable[[slice], Ints]


class Encoder:
    """The readers of a table's columns, and their features. It is immutable.

    Features are numbered in the order of their columns. Feature ``j`` reads the column
    ``column_of[j]``, and column ``c``'s own feature is ``first_feature[c]``. The two
    numberings differ only if a reader has parts.

    Feature ``j`` owns the levels from ``offsets[j]`` up to ``offsets[j + 1]``. Its
    first ``n_bins[j]`` are bins, and its last is missing if ``has_missing[j]``. The
    level -1 is an *unknown* value: one that the fit never saw, or was told to ignore.

    A wide table's columns are nearly all plain numbers, and making a reader for each
    would slow its fit by over a quarter. So those come as one table, ``binned``, and
    only the ``others`` as readers. Prefer the arrays here to a loop over `readers`.
    """

    def __init__(
        self,
        binned: BinTable,
        others: Mapping[int, Reader],
        given_names: list[str] | None,
    ) -> None:
        self._binned, self._others = binned, dict(sorted(others.items()))
        self.given_names, self.n_columns = given_names, len(binned.sizes) + len(others)
        n_features = np.ones(self.n_columns, int)
        n_features[list(others)] += np.array(
            [len(r.parts) for r in others.values()], int
        )
        self.column_of = np.arange(self.n_columns).repeat(n_features)
        self.first_feature = starts_of(n_features)[:-1]

        #: By position, the features that are not bins. `Text` is one kind of these.
        self.categories: dict[int, Categories] = {}
        other_bins: dict[int, Bins] = {}
        firsts = self.first_feature[list(self._others)].tolist()
        for first, reader in zip(firsts, self._others.values(), strict=True):
            for j, feature in enumerate(reader.features, first):
                if isinstance(feature, Bins):
                    other_bins[j] = feature
                else:
                    self.categories[j] = feature
        plain = binned._replace(positions=self.first_feature[binned.positions])
        rest = BinTable.gather([*other_bins.values()])
        rest = rest._replace(positions=np.array([*other_bins], int))
        #: The features that are bins, under their positions.
        self.bins = BinTable.join([plain, rest]).in_order()

        self.n_bins = np.zeros(len(self.column_of), np.int64)
        self.n_bins[self.bins.positions] = self.bins.sizes
        is_binned, categories = self.n_bins > 0, self.categories.values()
        self.has_missing = np.empty(len(is_binned), bool)
        self.has_missing[is_binned] = self.bins.has_missing
        self.has_missing[~is_binned] = [feature.has_missing for feature in categories]
        sizes = self.n_bins + self.has_missing
        sizes[~is_binned] = [feature.n_levels for feature in categories]
        self.offsets = starts_of(sizes)
        #: The features that are texts, by position.
        self.texts = {j: f for j, f in self.categories.items() if isinstance(f, Text)}

        self._narrow_lookups: dict[np.dtype[Any], Lookup] = {}
        #: The columns that must go through their readers even if they come in a matrix.
        self._not_floats = [c for c, r in self._others.items() if not r.takes_floats]

    @cached_property
    def _lookup(self) -> Lookup:
        """It is built on first use, as `_choosing` makes encoders that read no row."""
        keys = [feature.keys for feature in self.categories.values()]
        arrays = self.n_bins, self.offsets, self.has_missing
        return build_lookup(self.bins.ends, keys, *arrays)

    def reader(self, c: int) -> Reader:
        """Return one column's reader, without making those of all the others."""
        if c in self._others:
            return self._others[c]
        own = self._binned.take(self._binned.positions.searchsorted([c]))
        return NumberReader(own.features()[0])

    def with_readers(self, changed: Mapping[int, Reader]) -> "Encoder":
        """Return an encoder in which some columns have other readers."""
        if not changed:
            return self
        kept = np.flatnonzero(~np.isin(self._binned.positions, list(changed)))
        others = {**self._others, **changed}
        return Encoder(self._binned.take(kept), others, self.given_names)

    def describe(self) -> State:
        """Return plain data, in which a reader that many columns share stands once."""
        readers, position_of = list[State](), dict[Any, int]()
        for reader in self.readers:
            if (key := _sharing_key(reader)) not in position_of:
                position_of[key] = len(readers)
                readers.append(reader.describe())
        reader_of = np.array([position_of[_sharing_key(r)] for r in self.readers])
        return {"names": self.given_names, "readers": readers, "reader_of": reader_of}

    @classmethod
    def from_description(cls, description: State) -> "Encoder":
        """Undo `describe`."""
        distinct = list(map(from_description, description["readers"]))
        readers = (distinct[i] for i in description["reader_of"].tolist())
        return cls(NO_BINS, dict(enumerate(readers)), description["names"])

    @cached_property
    def readers(self) -> list[Reader]:
        """Each column's reader."""
        plain = map(NumberReader, self._binned.features())
        by_column: dict[int, Reader] = dict(self._others)
        by_column.update(zip(self._binned.positions.tolist(), plain, strict=True))
        return [by_column[c] for c in range(self.n_columns)]

    @cached_property
    def features(self) -> list[Feature]:
        return [feature for reader in self.readers for feature in reader.features]

    @property
    def category_columns(self) -> dict[int, Categories]:
        """By column, its own feature, where that is not bins."""
        own = ((c, reader.feature) for c, reader in self._others.items())
        return {c: feature for c, feature in own if isinstance(feature, Categories)}

    @property
    def unused(self) -> list[int]:
        """The columns that are not read at all."""
        return [c for c, r in self._others.items() if isinstance(r, UnusedReader)]

    @property
    def parsed(self) -> list[int]:
        """The columns whose strings are read as numbers or dates."""
        return [c for c, reader in self._others.items() if reader.written]

    @property
    def readings(self) -> dict[int, Reading]:
        """By column, the reading of each that is not simply a number."""
        each = ((c, reader.reading) for c, reader in self._others.items())
        return {c: reading for c, reading in each if reading != _PLAIN_NUMBERS}

    def columns_table(self) -> Table:
        """Return the table that an estimator gives as ``columns_``."""
        read_as, reason = (
            np.full(self.n_columns, v, object) for v in _PLAIN_NUMBERS[:2]
        )
        for c, reading in self.readings.items():
            read_as[c], reason[c] = reading.read_as, reading.reason
        return {
            "column": objects(self.column_names),
            "read_as": read_as,
            "reason": reason,
        }

    @cached_property
    def future_levels(self) -> Ints:
        """The bins that lie past the training range of a date or a serial number."""
        features = self.bins.positions[self.bins.has_future]
        return self.offsets[features] + self.n_bins[features] - 1

    @property
    def missing_levels(self) -> Ints:
        return np.asarray(self.offsets[1:][self.has_missing] - 1)

    @cached_property
    def pool_levels(self) -> Ints:
        """The levels that unseen categories join."""
        each = ((j, feature.unseen_level) for j, feature in self.categories.items())
        return np.array([self.offsets[j] + own for j, own in each if own >= 0], int)

    def may_name(self, rows: Floats) -> Bools:
        """Mark the levels that a page may name, given each one's number of rows."""
        allowed = np.ones(len(rows), bool)
        for c, feature in self.category_columns.items():
            values = self.offsets[self.first_feature[c]] + np.arange(
                len(feature.values)
            )
            allowed[values] = rows[values] > LEAST_NAMED_ROWS - 0.5
            allowed[values[feature.rare_levels]] = False
        return allowed

    @property
    def times(self) -> list[int]:
        """The features of whole dates and durations."""
        columns = [c for c, r in self._others.items() if r.feature.kind in TIMES]
        return list(self.first_feature[columns].tolist())

    @property
    def without_levels(self) -> list[int]:
        """The features of unused columns, and those that are read as text alone."""
        return [j for j, feature in self.categories.items() if feature.ignores_values]

    @cached_property
    def column_names(self) -> list[str]:
        return self.given_names or default_names(self.n_columns)

    @cached_property
    def names(self) -> Strings:
        """Each feature's name, such as ``at`` for a date and ``at: weekday``."""
        return self.feature_names(self.column_names)

    def feature_names(self, column_names: Sequence[str] | Strings) -> Strings:
        """Return what `names` would be if the columns had these names."""
        names = objects(list(column_names))[self.column_of]
        for c, reader in self._others.items():
            for j, part in enumerate(reader.parts, self.first_feature[c] + 1):
                names[j] += f": {part}"
        return names

    def joined_names(self, features: Iterable[int]) -> str:
        """Name a term for a reader, such as ``age, income``."""
        return SEPARATOR.join(self.names[j] for j in features)

    def feature_position(self, name: Any, parameter: str) -> int:
        """Return the feature of that name, or the first that reads that column."""
        if isinstance(name, str) and name in self.names:
            return int(np.argmax(self.names == name))
        column = column_position(name, self.n_columns, self.given_names, parameter)
        return int(self.first_feature[column])

    @cached_property
    def feature_of(self) -> Ints:
        """The feature that each level belongs to."""
        return np.repeat(np.arange(len(self.column_of)), np.diff(self.offsets))

    @cached_property
    def labels(self) -> Strings:
        """Each level in words, such as ``(30, 37]``."""
        labels, known = [], dict[Any, list[str]]()
        for reader in self.readers:
            if (key := _sharing_key(reader)) not in known:
                known[key] = [label for f in reader.features for label in f.labels()]
            labels += known[key]
        return objects(labels)

    @cached_property
    def phrases(self) -> Strings:
        """Each level with its feature, such as ``age in (30, 37]``."""
        named = zip(self.features, self.names, strict=True)
        return objects([phrase for f, name in named for phrase in f.phrases(name)])

    @cached_property
    def is_bin(self) -> Bools:
        """By level: whether it is one of a feature's ordered bins."""
        stops = self.offsets[:-1] + self.n_bins
        return np.arange(self.offsets[-1]) < stops[self.feature_of]

    @cached_property
    def bin_ranges(self) -> Floats:
        """(2, levels): each bin's least and greatest training value, and 0 elsewhere.

        The outer end of a feature's first and last bin is not kept, and is its inner.
        They are not stored either, so this is for use within a fit.
        """
        ranges, bins = np.zeros((2, self.offsets[-1])), self.bins
        ranges[:, self.is_bin] = bins.lows, bins.highs
        return ranges

    def pair_columns(self, first: Ints, second: Ints) -> Table:
        """Return the columns that word pairs of levels."""
        return {
            "feature_a": self.names[self.feature_of[first]],
            "value_a": self.labels[first],
            "feature_b": self.names[self.feature_of[second]],
            "value_b": self.labels[second],
        }

    @property
    def zero_levels(self) -> Ints:
        """Each feature's level for the number 0."""
        return self._lookup.small[:, 0]

    def stand_ins(self, seen: Bools) -> Ints:
        """Return, by level, the level whose counts stand for it; ``seen`` is by level.

        That is itself, but for an empty bin at either end, which borrows the nearest
        bin that training filled.
        """
        levels = np.arange(len(seen))
        if seen.all():
            return levels
        filled, feature_of = np.flatnonzero(seen & self.is_bin), self.feature_of
        # By feature, its first and last filled bin; with none, bounds that move
        # nothing.
        first, last = (
            np.zeros(len(self.column_of), int),
            np.full(len(self.column_of), len(seen)),
        )
        opens = np.flatnonzero(np.diff(feature_of[filled], prepend=-1))
        for ends, places in (first, opens), (last, np.roll(opens, -1) - 1):
            ends[feature_of[filled[places]]] = filled[places]
        return np.where(
            self.is_bin, levels.clip(first[feature_of], last[feature_of]), levels
        )

    def feature_map(self, new: "Encoder") -> Ints:
        """Return each feature's position in another encoder of the same columns.

        It is -1 for a part that the other does not read, and where one encoder has
        bins for a column's values and the other has categories.
        """
        positions = new.first_feature[self.column_of]
        for c in self._others.keys() | new._others.keys():
            first, old = self.first_feature[c], self._others.get(c)
            names = [*new._others[c].parts] if c in new._others else []
            for j, part in enumerate(old.parts if old else [], first + 1):
                place = 1 + names.index(part) if part in names else None
                positions[j] = -1 if place is None else positions[j] + place
            was_binned, is_binned = self.n_bins[first], new.n_bins[positions[first]]
            is_blank = not was_binned and self.categories[first].is_blank
            if bool(was_binned) != bool(is_binned) and not is_blank:
                positions[first] = -1
        return positions

    def level_map(self, new: "Encoder") -> Ints:
        """Return each level's number in an encoder that follows from this one.

        That may have more categories, pooled ones, or bins that were opened and merged.
        The levels of a feature that it does not read in the same way get -1.
        """
        features = self.feature_map(new)
        # A bin keeps its place within its feature, and missing stays last.
        shifts = new.offsets[features] - self.offsets[:-1]
        levels = np.arange(self.offsets[-1]) + shifts[self.feature_of]
        missing = self.has_missing
        levels[self.offsets[1:][missing] - 1] = new.offsets[features[missing] + 1] - 1

        for j, old in self.categories.items():
            feature = new.categories.get(features[j])
            if feature is not None and feature.ignores_values:
                features[j] = -1
            elif feature is not None:
                local = np.arange(len(old.values) + old.has_pool)
                if feature.values is not old.values:
                    found = np.array(
                        feature.find(old.values) + [-1] * old.has_pool, int
                    )
                    local = np.where(found < 0, len(feature.values), found)
                levels[self.offsets[j] :][: len(local)] = (
                    new.offsets[features[j]] + local
                )

        if not np.array_equal(self.bins.ends, new.bins.ends):
            # An old bin lies whole in a new one, which any of its values finds.
            bins = self.bins
            tops = np.minimum(bins.ends, bins.spans[:, 1].repeat(bins.sizes))
            # Edges that the user gave may lie past the span.
            floors = np.roll(bins.ends, 1)
            tops = np.where(np.isfinite(floors) & (tops <= floors), bins.ends, tops)
            inside = np.where(bins.is_exact.repeat(bins.sizes), bins.lows, tops)
            owners = features[bins.positions].clip(0).repeat(bins.sizes).astype("i4")
            levels[self.is_bin] = encode_entries(owners, inside, *new._lookup)
        return np.where(features[self.feature_of] < 0, -1, levels)

    def column_levels(self, c: int, column: Column) -> dict[int, Ints]:
        """Return, by feature, the (rows,) levels of some values of column ``c``."""
        each = enumerate(self._read(c, column), self.first_feature[c])
        return {int(j): self._levels_of(j, own)(slice(None)) for j, own in each}

    def marginals_of(self, counts: NumberCounts) -> Floats:
        """Return the (classes, levels) weights, given a matrix's `by_class` counts."""
        features = counts.columns.repeat(np.diff(counts.starts)).astype(np.int32)
        levels = encode_entries(features, counts.values.astype(float), *self._lookup)
        return sums_by(levels, counts.weights.T, self.offsets[-1])

    def texts_in(self, table: Input, j: int) -> Texts:
        """Return a table's rows of text feature ``j``."""
        return Texts(self.texts[j].vocabulary, table.column(self.column_of[j]))

    def bind(self, table: Input) -> Callable[[slice], Block]:
        """Check the table's column types, and return a function from rows to levels."""
        if table.columns is not None or self.texts or len(self.n_bins) > self.n_columns:
            return self._bind_columns(table)
        # A matrix goes to the compiled lookup whole. Its features are now its columns.
        columns = table.numbers(np.array(self._not_floats)) if self._not_floats else []
        others = {
            j: self._levels_of(j, *self._read(j, Column("number", values)))
            for j, values in zip(self._not_floats, columns, strict=True)
        }
        encode = self._sparse_block if table.is_sparse else self._dense_block
        return lambda rows: encode(table, rows, others)

    def _read(self, c: int, column: Column) -> list[Column]:
        """Return the values of each feature of column ``c``."""
        return self.readers[c].read(column, self.column_names[c])

    def feature_values(self, table: Input) -> list[Column]:
        """Check a table's columns, and return the values that each feature reads."""
        each = enumerate(table.each_column())
        return [values for c, column in each for values in self._read(c, column)]

    def _bind_columns(self, table: Input) -> Callable[[slice], Block]:
        columns = self.feature_values(table)
        features = [self._levels_of(j, column) for j, column in enumerate(columns)]

        def encode(rows: slice) -> Block:
            levels = np.stack([levels_of(rows) for levels_of in features])
            block = Block.from_dense(np.ascontiguousarray(levels.T))
            if not self.texts:
                return block
            each = self.texts.items()
            texts = {j: Texts(f.vocabulary, columns[j].take(rows)) for j, f in each}
            return replace(block, texts=texts)

        return encode

    def _dense_block(
        self, table: Input, rows: slice, others: Mapping[int, _LevelsOf]
    ) -> Block:
        lookup = self._lookup_for(table.matrix.dtype)
        if table.is_large:
            levels = encode_rows(dense_rows(table.matrix, rows), *lookup)
        else:  # that kernel is twice as fast, but takes longer than this to compile
            values = table.matrix[rows].astype(float, order="C")
            columns = np.empty(values.shape, np.int32)
            columns[:] = np.arange(values.shape[1])
            levels = encode_entries(columns.ravel(), values.ravel(), *lookup)
            levels = levels.reshape(values.shape)
        for j, levels_of in others.items():
            levels[:, j] = levels_of(rows)
        return Block.from_dense(levels)

    def _sparse_block(
        self, table: Input, rows: slice, others: Mapping[int, _LevelsOf]
    ) -> Block:
        indptr, columns, values = sparse_rows(table.matrix, rows)
        levels = encode_entries(columns, values, *self._lookup_for(table.matrix.dtype))
        zeros = self.zero_levels.copy()
        for j, levels_of in others.items():
            by_row, entries = levels_of(rows), np.flatnonzero(columns == j)
            stored = indptr.searchsorted(entries, "right") - 1
            levels[entries] = by_row[stored]
            if len(unstored := np.delete(by_row, stored)):
                zeros[j] = unstored[0]
        return Block(indptr, levels, columns, zeros)

    def _levels_of(self, j: int, column: Column) -> _LevelsOf:
        values, index = column.values, column.index
        if index is None:
            return lambda rows: self._encode(j, values[rows])
        # Each distinct value is looked up once. The index -1 reads the missing level.
        levels = np.append(self._encode(j, values), self._lookup.missing[j])
        return lambda rows: levels.take(index[rows])

    def _encode(self, j: int, values: Values) -> Ints:
        """Return the level of each of feature ``j``'s values."""
        feature = self.categories.get(j)
        if feature is not None and feature.ignores_values:
            return np.full(len(values), -1, np.int32)
        if feature is None or (feature.are_floats and values.dtype != object):
            columns, lookup = (
                np.full(len(values), j, np.int32),
                self._lookup_for(values.dtype),
            )
            return encode_entries(columns, values.astype(float), *lookup)
        distinct, index = values, slice(None)
        if values.dtype != object:
            distinct, index = np.unique(values, return_inverse=True)  # type: ignore[assignment]
        with naming(self.names[j]):
            local = np.array(feature.find(distinct.tolist()), int)[index]
        local[local < 0] = feature.unseen_level
        levels = np.where(local < 0, -1, local + self.offsets[j])
        return np.where(values != values, self._lookup.missing[j], levels).astype("i4")

    def _lookup_for(self, dtype: np.dtype[Any]) -> Lookup:
        """Return the lookup for values of a type: 0.1 is not above 0.1 in any."""
        if dtype.kind != "f" or dtype.itemsize >= 8:
            return self._lookup
        if dtype not in self._narrow_lookups:
            self._narrow_lookups[dtype] = narrowed(self._lookup, dtype)
        return self._narrow_lookups[dtype]

    @cached_property
    def _narrow_edges(self) -> frozenset[float]:
        """The numbers whose bin depends on the precision of their column."""
        keys = np.array([self._lookup_for(np.dtype(t)).keys for t in ("f4", "f2")])
        return frozenset(keys[keys != self._lookup.keys].tolist())

    def unknown_values(self, table: Input) -> dict[int, list[Any]]:
        """Return, by column of categories, the table's values that fit did not see."""
        found = {}
        for c, feature in self.category_columns.items():
            if feature.ignores_values or isinstance(feature, Text):
                continue
            values = next(table.select(np.array([c])).each_column()).used_values()
            values = values[values == values]
            levels = self._encode(self.first_feature[c], values)
            if new := values[levels < 0].tolist():
                found[c] = new
        return found

    def encode_few(self, X: Any) -> Block | None:
        """Return the levels of a short pandas frame, without reading it as a table.

        This short cut scores one row six times as fast. The cells come without their
        columns' types. If that leaves a level in doubt, or there may be an error or a
        warning to give, it returns None and leaves the frame to `bind`.
        """
        if self._for_few_rows is None:
            return None
        if (cells := read_cells(X, self.given_names)) is None:
            return None
        values = cells.ravel().tolist()
        if not _PLAIN_VALUES.issuperset(map(type, values)):
            return None

        # Categories are found by value, and leave a NaN that the search passes over.
        found, n_features = {}, cells.shape[1]
        features, listed = self._for_few_rows
        for top in range(0, len(values), n_features):
            for j, first, level_of in listed:
                if (value := values[e := top + j]) in level_of:
                    found[e], values[e] = first + level_of[value], math.nan
                elif level_of is _ANY_VALUE:
                    values[e] = math.nan
                elif not is_missing(value):
                    return None
        if str in map(type, values) or not self._narrow_edges.isdisjoint(values):
            return None
        levels = encode_entries(features, np.array(values, float), *self._lookup)
        for e, level in found.items():
            levels[e] = level
        return Block.from_dense(levels.reshape(cells.shape))

    @cached_property
    def _for_few_rows(
        self,
    ) -> tuple[Ints, list[tuple[int, int, dict[Any, int]]]] | None:
        """Each cell's feature; and each categorical one's position, offset and levels.

        These are made once, as one row's time is counted in microseconds. They are None
        if some reader does more to a value than look it up.
        """
        if any(
            not isinstance(self._others[c], CategoryReader) for c in self._not_floats
        ):
            return None
        features = np.tile(np.arange(self.n_columns, dtype=np.int32), FEW_ROWS)
        return features, [
            (j, int(self.offsets[j]), _ANY_VALUE if f.ignores_values else f.level_of)
            for j, f in self.categories.items()
        ]


def _sharing_key(reader: Reader) -> Any:
    """Return a key that the readers of a wide table's many flags have in common."""
    bins = reader.feature
    if not (isinstance(reader, NumberReader) and isinstance(bins, Bins)):
        return reader  # `_choosing` made the equal ones one object
    if (values := bins.values) is None:
        return reader
    return (
        reader.reason,
        reader.written,
        bins.has_missing,
        bins.edges.tobytes(),
        values.tobytes(),
    )
