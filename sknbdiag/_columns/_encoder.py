"""The fitted encoding of a table."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from .._utils._messages import advice
from .._utils._typing import Bools, Floats, Ints, State, Strings, Table, Values
from ._blocks import Block
from ._column import NUMBER_TYPES, Column, is_missing, measured_from, objects
from ._column_choices import column_position
from ._features import Bins, Categories, is_blank, restore_feature
from ._flat_bins import Features
from ._input import FEW_ROWS, Input, default_names, dense_rows, read_cells, sparse_rows
from ._lookup import Lookup, build_lookup, encode_entries, encode_rows, narrowed
from ._number_counts import NumberCounts, starts_of
from ._numerals import read_as_numbers
from ._spellings import naming, number_in
from ._value_counts import ORDERED_KINDS
from ._vocabulary import Texts, Vocabulary

#: What stands between the names of a term's features, in the tables that users read.
SEPARATOR = ", "
_TIMES = ("date", "duration")
_PLAIN_VALUES = frozenset([str, int, float, bool, type(None)])
#: Stands for the levels of a feature that is left out, whatever it holds.
_ANY_VALUE: dict[Any, int] = {}


class Encoder:
    """The features of a table, with their levels numbered end to end. Immutable.

    Feature ``j`` owns the levels from ``offsets[j]`` up to ``offsets[j + 1]``. Its
    first ``n_bins[j]`` are bins, and its last is missing if ``has_missing[j]``.
    ``times`` lists the dates and durations. Prefer those arrays to a loop over
    ``features``, which on a wide table is slow.

    It reads column ``column_of[j]`` of the table's ``n_columns``. Each column has one
    feature or more, and those are neighbours. ``given_names`` and ``zones``, which is
    `Input.zones`, are by column, and all else is by feature or by level.

    A text feature has one of the ``vocabularies``. It has levels only if its column is
    also read as categories.
    """

    def __init__(
        self,
        features: Features,
        given_names: list[str] | None,
        column_of: Ints | None = None,
        zones: dict[int, bool] | None = None,
        numerals: Sequence[int] = (),
        vocabularies: dict[int, Vocabulary] | None = None,
    ) -> None:
        self.vocabularies = vocabularies or {}
        self.features, self.given_names, self.zones = features, given_names, zones or {}
        #: The columns whose text is read as the numbers that it spells.
        self.numerals = list(numerals)
        self.column_of = np.arange(len(features)) if column_of is None else column_of
        self.n_columns = int(self.column_of[-1]) + 1
        self._shares_columns = self.n_columns < len(features)

        bins, categories = features.bins, features.categories
        self.n_bins, binned = features.n_bins, features.n_bins > 0
        self.has_missing = np.empty(len(features), bool)
        self.has_missing[binned] = bins.has_missing
        self.has_missing[~binned] = [f.has_missing for f in categories.values()]
        sizes = self.n_bins + self.has_missing
        sizes[~binned] = [f.n_levels for f in categories.values()]
        self.offsets = starts_of(sizes)
        self.times = sorted(
            bins.positions[bins.kinds != ORDERED_KINDS.index("number")].tolist()
            + [j for j, f in categories.items() if f.kind in _TIMES]
        )
        self._lookup = build_lookup(features, self.offsets, self.has_missing)
        self._narrow_lookups: dict[np.dtype[Any], Lookup] = {}
        # The lookup works in floats, so these features are encoded in Python.
        self._unlisted = [j for j, f in categories.items() if not f.are_floats]
        far = np.flatnonzero(bins.origins)
        self._origins = dict(
            zip(bins.positions[far].tolist(), bins.origins[far], strict=True)
        )
        self._unlisted += self._origins

    def with_features(
        self, features: Features, vocabularies: dict[int, Vocabulary] | None = None
    ) -> "Encoder":
        """Return an encoder of the same columns, with other levels and any tokens."""
        columns = self.given_names, self.column_of, self.zones, self.numerals
        vocabularies = self.vocabularies if vocabularies is None else vocabularies
        return Encoder(features, *columns, vocabularies)

    @property
    def left_out(self) -> list[int]:
        """The features that were left out as identifiers."""
        return [j for j in self.without_levels if j not in self.vocabularies]

    @property
    def without_levels(self) -> list[int]:
        """The identifiers, and the features that are read as text alone."""
        return [j for j, f in self.features.categories.items() if f.is_left_out]

    @cached_property
    def column_names(self) -> list[str]:
        """The names of the columns of ``X``, which ``column_of`` indexes."""
        return self.given_names or default_names(self.n_columns)

    @cached_property
    def names(self) -> Strings:
        """By feature, the name of its column."""
        return objects(self.column_names)[self.column_of]

    @cached_property
    def feature_of(self) -> Ints:
        """The feature that each level belongs to."""
        return np.repeat(np.arange(len(self.features)), np.diff(self.offsets))

    @cached_property
    def labels(self) -> Strings:
        """Each level in words, such as ``(30, 37]``."""
        distinct, places = self.features.distinct
        labels = [feature.labels() for feature in distinct]
        return objects([label for i in places for label in labels[i]])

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
        ranges, bins = np.zeros((2, self.offsets[-1])), self.features.bins
        ranges[:, self.is_bin] = bins.lows, bins.highs
        return ranges

    def joined_names(self, features: Iterable[int]) -> str:
        """Name a term for a reader, such as ``age, income``."""
        return SEPARATOR.join(self.names[j] for j in features)

    def feature_position(self, name: Any, parameter: str) -> int:
        """Return the feature of that name, or the first that reads that column."""
        if isinstance(name, str) and name in self.names:
            return int(np.argmax(self.names == name))
        column = column_position(name, self.n_columns, self.given_names, parameter)
        return int(self.column_of.searchsorted(column))

    def texts_in(self, table: Input, j: int) -> Texts:
        """Return a table's rows of text feature ``j``."""
        return Texts(self.vocabularies[j], table.column(self.column_of[j]))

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
            np.zeros(len(self.features), int),
            np.full(len(self.features), len(seen)),
        )
        opens = np.flatnonzero(np.diff(feature_of[filled], prepend=-1))
        for ends, places in (first, opens), (last, np.roll(opens, -1) - 1):
            ends[feature_of[filled[places]]] = filled[places]
        return np.where(
            self.is_bin, levels.clip(first[feature_of], last[feature_of]), levels
        )

    def level_map(self, new: "Encoder") -> Ints:
        """Return each level's number in an encoder that follows from this one.

        That may have more categories, pooled ones, or bins that were opened and merged.
        The levels of a feature that it leaves out get -1.
        """
        # A bin keeps its place within its feature, and missing stays last.
        shifts = new.offsets[:-1] - self.offsets[:-1]
        levels = np.arange(self.offsets[-1]) + shifts[self.feature_of]
        gaps = self.has_missing
        levels[self.offsets[1:][gaps] - 1] = new.offsets[1:][gaps] - 1
        for j, old in self.features.categories.items():
            own, feature = levels[self.offsets[j] :], new.features.categories.get(j)
            if feature is not None and feature.is_left_out:
                own[: old.n_levels] = -1
            elif feature is not None:
                pool = len(feature.values)
                local = [feature.level_of.get(value, pool) for value in old.values]
                local += [pool] * old.has_pool
                own[: len(local)] = new.offsets[j] + np.array(local)
        if not np.array_equal(self.features.bins.ends, new.features.bins.ends):
            # An old bin lies whole in a new one, which any of its values finds.
            bins = self.features.bins
            tops = np.minimum(bins.ends, bins.spans[:, 1].repeat(bins.sizes))
            inside = np.where(bins.is_exact.repeat(bins.sizes), bins.lows, tops)
            features = bins.positions.repeat(bins.sizes).astype(np.int32)
            levels[self.is_bin] = encode_entries(features, inside, *new._lookup)
        return levels

    def marginals_of(self, counts: NumberCounts) -> Floats:
        """Return the (classes, levels) weights, given those of all the values."""
        features = counts.columns.repeat(np.diff(counts.starts)).astype(np.int32)
        levels = encode_entries(features, counts.values.astype(float), *self._lookup)
        for j in self._unlisted:
            own = slice(*counts.starts[j : j + 2])
            levels[own] = self._encode_column(j, counts.values[own])
        size = self.offsets[-1] + 1  # no evidence is counted first, and dropped
        return np.array(
            [np.bincount(levels + 1, n, size)[1:] for n in counts.weights.T]
        )

    def bind(self, table: Input) -> Callable[[slice], Block]:
        """Check the table's column types, and return a function from rows to levels."""
        if table.columns is None and self.vocabularies:  # of which all are missing
            numbers = table.numbers(np.arange(table.shape[1]))
            table = Input(table.shape, columns=[Column("number", v) for v in numbers])
        if table.columns is None:
            for j in self.times + self._unlisted:
                self._check_kind(j, Column("number", self._numbers(table, j)))
            encode: Callable[[Any, slice], Block] = self._sparse_block
            if not table.is_sparse:
                encode = partial(self._dense_block, is_large=table.is_large)
            if not self._shares_columns:
                return lambda rows: encode(table.matrix, rows)

            def repeated_block(rows: slice) -> Block:
                """Give each feature a column of its own, as the kernels expect."""
                part = table.matrix[rows][:, self.column_of]
                if table.is_sparse:
                    part.sort_indices()
                return encode(part, slice(0, part.shape[0]))

            return repeated_block

        if self.zones:
            name = self.column_names.__getitem__
            check_zones(self.zones, table.zones(), name, "in fit", "now")
        columns = map(table.column, self.column_of.tolist())
        readers = [self._reader(j, column) for j, column in enumerate(columns)]
        texts = [(j, self._text_column(table, j)) for j in self.vocabularies]

        def column_block(rows: slice) -> Block:
            levels = np.stack([read(rows) for read in readers])
            block = Block.from_dense(np.ascontiguousarray(levels.T))
            if not texts:
                return block
            parts = {j: Texts(self.vocabularies[j], c.take(rows)) for j, c in texts}
            return replace(block, texts=parts)

        return column_block

    def _text_column(self, table: Input, j: int) -> Column:
        column = table.column(self.column_of[j])
        if column.kind in ORDERED_KINDS and not column.is_missing().all():
            raise ValueError(
                f"Column {self.names[j]!r} was text in fit, but now holds "
                f"{column.kind}s. Convert it to the type that it had."
            )
        return column

    def encode_few(self, X: Any) -> Block | None:
        """Return the levels of a short pandas frame, without reading it as a table.

        The cells come without their columns' types. If that leaves a level in doubt,
        or there may be an error or a warning to give, return None and leave it to
        `bind`.
        """
        if (
            self.times
            or self._origins
            or self.vocabularies
            or (cells := read_cells(X, self.given_names)) is None
        ):
            return None
        if self._shares_columns:
            cells = cells[:, self.column_of]
        values = cells.ravel().tolist()
        if not _PLAIN_VALUES.issuperset(map(type, values)):
            return None

        # Categories are found by value, and leave a gap that the search passes over.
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
    def _for_few_rows(self) -> tuple[Ints, list[tuple[int, int, dict[Any, int]]]]:
        """Each cell's feature; and each categorical one's position, offset and levels.

        These are made once, as one row's time is counted in microseconds.
        """
        features = np.tile(np.arange(len(self.features), dtype=np.int32), FEW_ROWS)
        categories = self.features.categories.items()
        return features, [
            (j, int(self.offsets[j]), _ANY_VALUE if f.is_left_out else f.level_of)
            for j, f in categories
        ]

    def unknown_values(self, table: Input) -> dict[int, list[Any]]:
        """Return, by categorical feature, the table's values that fit did not see."""
        found = {}
        for j, feature in self.features.categories.items():
            if feature.is_left_out or j in self.vocabularies:
                continue
            if table.is_sparse:
                values = np.unique(self._numbers(table, j))
            else:
                values = table.column(self.column_of[j]).used_values()
            values = values[values == values]
            if new := values[self._encode_column(j, values) < 0].tolist():
                found[j] = new
        return found

    def _numbers(self, table: Input, j: int) -> Values:
        """Return the column of a dense or sparse matrix that feature ``j`` reads."""
        return next(table.numbers(self.column_of[[j]]))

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

    def _dense_block(self, matrix: Values, rows: slice, is_large: bool) -> Block:
        lookup = self._lookup_for(matrix.dtype)
        if is_large:
            levels = encode_rows(dense_rows(matrix, rows), *lookup)
        else:
            values = matrix[rows].astype(float, order="C")
            columns = np.empty(values.shape, np.int32)
            columns[:] = np.arange(values.shape[1])
            levels = encode_entries(columns.ravel(), values.ravel(), *lookup)
            levels = levels.reshape(values.shape)
        for j in self._unlisted:
            levels[:, j] = self._encode_column(j, matrix[rows, j])
        return Block.from_dense(levels)

    def _sparse_block(self, matrix: Any, rows: slice) -> Block:
        indptr, columns, values = sparse_rows(matrix, rows)
        levels = encode_entries(columns, values, *self._lookup_for(matrix.dtype))
        zeros = self.zero_levels.copy()
        for j in self._unlisted:
            entries = np.flatnonzero(columns == j)
            exact = matrix.data[entries + matrix.indptr[rows.start]]
            levels[entries] = self._encode_column(j, exact)
            zeros[j] = self._encode_column(j, np.zeros(1))[0]
        return Block(indptr, levels, columns, zeros)

    def _reader(self, j: int, column: Column) -> Callable[[slice], Ints]:
        if self.column_of[j] in self.numerals:
            column = read_as_numbers(column, self.names[j])
        self._check_kind(j, column)
        values, index = column.values, column.index
        if index is None:
            return lambda rows: self._encode_column(j, values[rows])
        levels = np.append(self._encode_column(j, values), self._lookup.missing[j])
        return lambda rows: levels.take(index[rows])

    def _encode_column(self, j: int, values: Values) -> Ints:
        feature = self.features.categories.get(j)
        if feature is not None and feature.is_left_out:
            return np.full(len(values), -1, np.int32)
        if j in self._origins:
            values = measured_from(self._origins[j], values)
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

    def _check_kind(self, j: int, column: Column) -> None:
        feature = self.features[j]
        if feature.kind == column.kind or is_blank(feature):
            return
        used = column.values if column.index is None else column.used_values()
        if feature.kind in _TIMES or column.kind in _TIMES:
            odd = used[used == used][:1].tolist()
        elif isinstance(feature, Bins) and used.dtype == object:
            # Every distinct value, as the unused ones are converted too.
            odd = [v for v in column.values if not isinstance(v, NUMBER_TYPES)]
        elif isinstance(feature, Categories) and feature.level_of:
            odd = _of_another_type(feature, column.kind, used)
        else:
            return
        if odd:
            got = f"{column.kind}s"
            if isinstance(odd[0], str | bytes):
                got = f"text such as {odd[0]!r}"
            elif column.kind not in _TIMES:
                got = f"values such as {odd[0]!r}"
            was = {
                "text": "text",
                "number": "numeric",
                "date": "dates",
                "duration": "durations",
            }
            raise ValueError(
                f"Column {self.names[j]!r} was {was.get(feature.kind, 'categorical')} "
                f"in fit, but now holds {got}. Convert it to the type that it had."
            )

    def export(self) -> State:
        """Return plain state. A feature that many columns share is stored once."""
        distinct, places = self.features.distinct
        state: State = {
            "names": self.given_names,
            "features": [feature.export() for feature in distinct],
            "columns": np.array(places),  # by feature, its place in that list
            "zones": [list(entry) for entry in self.zones.items()],
            "numerals": self.numerals,
        }
        if self.vocabularies:
            state["texts"] = [[j, v.export()] for j, v in self.vocabularies.items()]
        return state | ({"column_of": self.column_of} if self._shares_columns else {})

    @classmethod
    def restore(cls, state: State) -> "Encoder":
        """Undo `export`."""
        stored = [restore_feature(plain) for plain in state["features"]]
        features = Features.of([stored[i] for i in state["columns"].tolist()])
        columns = state["names"], state.get("column_of"), dict(state["zones"])
        texts = {j: Vocabulary.restore(plain) for j, plain in state.get("texts", [])}
        return cls(features, *columns, state["numerals"], texts)


def check_zones(
    first: dict[int, bool],
    second: dict[int, bool],
    name: Callable[[int], str],
    *places: str,
) -> None:
    """Refuse a column whose times have a zone in only one of two `Input.zones`."""
    for j in first.keys() & second.keys():
        if first[j] != second[j]:
            zoned, plain = places if first[j] else places[::-1]
            raise ValueError(
                f"Column {name(j)!r} has times with a time zone {zoned}, and with "
                f"none {plain}, so they may be hours apart. "
                + advice("Make them alike, as with pandas' dt.tz_localize.")
            )


def _of_another_type(feature: Categories, kind: str, values: Values) -> list[Any]:
    """Return a value, if all are words for numeric categories, or numbers for words."""
    present = values[values == values].tolist() if kind == "text" else []
    if present:
        are_words = feature.are_floats and all(number_in(v) is None for v in present)
        return present[:1] * are_words
    if feature.are_floats or feature.spellings.has_numbers:
        return []
    return values[values == values][:1].tolist()
