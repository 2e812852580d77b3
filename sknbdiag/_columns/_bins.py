"""The feature of a column of numbers, dates or durations: its bins.

A table can have tens of thousands of such columns, and an object with arrays of its own
for each would take longer to build than the bins take to learn. So all bins are held in
a `BinTable`, and a feature's `Bins` is a view of its part.
"""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np

from .._utils._typing import Bools, Floats, Ints, State, Values
from ._column import NUMBER_TYPES, Column, objects
from ._labels import MISSING, in_words, with_missing
from ._number_counts import starts_of
from ._value_counts import ORDERED_KINDS

UNBOUNDED = (-math.inf, math.inf)
#: What the models may do with a feature's bins. Each role includes the ones before.
#: "plain" bins count as they are. The tail bins of a "measurement" are shrunk toward
#: their neighbours. A "key" counts only if it predicts the class. A "timeline", which
#: is a date or a serial number, has one more bin for values past the training range.
ROLES = ("plain", "measurement", "key", "timeline")
PLAIN_BINS, MEASUREMENT, KEY, TIMELINE = range(len(ROLES))


class BinTable(NamedTuple):
    """The bins of several features, one feature after another."""

    #: (bins,): each bin's upper edge, which is infinity for a feature's last bin.
    ends: Floats
    #: (bins,): each bin's least and greatest training value, or else its edges. The
    #: outer end of a feature's first and last bin is not kept, and equals its inner.
    lows: Floats
    highs: Floats
    #: This and the rest are (features,). Whoever holds the table gives the features
    #: their ``positions``, such as those of their columns.
    positions: Ints
    sizes: Ints
    #: A position in `ORDERED_KINDS`.
    kinds: Ints
    has_missing: Bools
    #: Whether `Bins` has ``values``, ``is_whole``, and has ``neighbours``.
    is_exact: Bools
    is_whole: Bools
    has_neighbours: Bools
    #: A position in `ROLES`.
    roles: Ints
    #: `Bins.span`, as (features, 2), and `Bins.origin`.
    spans: Floats
    origins: Values

    @classmethod
    def join(cls, tables: Sequence["BinTable"]) -> "BinTable":
        """Put the features of several tables one after another."""
        tables = [table for table in tables if len(table.sizes)] or [NO_BINS]
        if len(tables) == 1:
            return tables[0]
        return cls(*map(np.concatenate, zip(*tables, strict=True)))

    @classmethod
    def gather(cls, features: Sequence["Bins"]) -> "BinTable":
        """Return one table of these features, which may be views of any others."""
        tables = {id(bins.table): bins.table for bins in features}
        starts = starts_of([len(table.sizes) for table in tables.values()]).tolist()
        start_of = dict(zip(tables, starts, strict=False))
        index = np.array([start_of[id(b.table)] + b.index for b in features], int)
        return cls.join([*tables.values()]).take(index)

    def take(self, index: Ints) -> "BinTable":
        """Return the features at these indices of the table, which may repeat."""
        if len(index) == len(self.sizes) and (np.diff(index) > 0).all():
            return self
        sizes = self.sizes[index]
        # A feature's bins all move by as much as its first does.
        shifts = starts_of(self.sizes)[index] - starts_of(sizes)[:-1]
        moved = np.arange(sizes.sum()) + shifts.repeat(sizes)
        fields: list[Any] = [by_bin[moved] for by_bin in self[:3]]
        fields += [by_feature[index] for by_feature in self[3:]]
        return BinTable(*fields)

    @property
    def has_future(self) -> Bools:
        """By feature, `Bins.has_future`. A few dates that name their bins have none."""
        return np.asarray((self.roles == TIMELINE) & ~self.is_exact)

    @property
    def limits(self) -> Floats:
        """(features, 2): bounds of the training values, which may be infinite."""
        ends = self.sizes.cumsum()
        own = np.column_stack([self.lows[ends - self.sizes], self.highs[ends - 1]])
        is_own = self.is_exact & np.isinf(self.spans).all(axis=1)
        return np.where(is_own[:, None], own, self.spans)

    def in_order(self) -> "BinTable":
        return self.take(np.argsort(self.positions, kind="stable"))

    def features(self) -> list["Bins"]:
        """Return a view of each feature."""
        spans = pairwise(starts_of(self.sizes).tolist())
        return [Bins(self, i, start, stop) for i, (start, stop) in enumerate(spans)]


class Bins:
    """One feature's intervals, each closed on the right, and then any missing level.

    For example, the ``edges`` 30 and 60 make the levels (-inf, 30], (30, 60] and
    (60, inf). Dates and durations are held in microseconds. It is immutable.
    """

    __slots__ = "_start", "_stop", "index", "table"

    def __init__(self, table: BinTable, index: int, start: int, stop: int) -> None:
        self.table, self.index, self._start, self._stop = table, index, start, stop

    @classmethod
    def from_description(cls, description: State) -> Self:
        """Undo `describe`. Only ``kind``, ``edges`` and ``has_missing`` are needed."""
        edges, values = description["edges"], description.get("values")
        ends, lows, highs = np.zeros((3, len(edges) + 1))
        ends[:-1], ends[-1] = edges, np.inf
        if values is not None:
            lows[:] = highs[:] = values
        elif len(edges):
            highs[:-1] = lows[1:] = description.get("shown", edges)
            lows[0], highs[-1] = highs[0], lows[-1]
        table = BinTable(
            ends,
            lows,
            highs,
            positions=np.zeros(1, int),
            sizes=np.array([len(ends)]),
            kinds=np.array([ORDERED_KINDS.index(description["kind"])]),
            has_missing=np.array([description["has_missing"]]),
            is_exact=np.array([values is not None]),
            is_whole=np.array([description.get("is_whole", False)]),
            has_neighbours=np.array(["shown" in description]),
            roles=np.array([ROLES.index(description.get("role", "plain"))]),
            spans=np.array([description.get("span", UNBOUNDED)], float),
            origins=objects([description.get("origin", 0)]),
        )
        return cls(table, 0, 0, len(ends))

    def describe(self) -> State:
        """Return the feature as plain data."""
        description = {
            "kind": self.kind,
            "edges": self.edges,
            "has_missing": self.has_missing,
            "values": self.values,
            "is_whole": self.is_whole,
        }
        if self.neighbours is not None:  # which are some rows' own, so are not stored
            description["shown"] = np.array(self._short_edges(), float)
        if self.role:
            description["role"] = ROLES[self.role]
        if self.span != UNBOUNDED:
            description["span"] = list(self.span)
        return description | ({"origin": self.origin} if self.origin else {})

    def changed(self, **fields: Any) -> "Bins":
        """Return a copy with other values in some of the table's fields by feature."""
        table = self.table.take(np.array([self.index]))
        own = {k: np.array([v], getattr(table, k).dtype) for k, v in fields.items()}
        return Bins(table._replace(**own), 0, 0, self._stop - self._start)

    def with_missing_level(self) -> "Bins":
        return self if self.has_missing else self.changed(has_missing=True)

    @property
    def kind(self) -> str:
        return str(ORDERED_KINDS[self.table.kinds[self.index]])

    @property
    def edges(self) -> Floats:
        """The (bins - 1,) rising edges between the bins."""
        return self.table.ends[self._start : self._stop - 1]

    @property
    def has_missing(self) -> bool:
        return bool(self.table.has_missing[self.index])

    @property
    def n_levels(self) -> int:
        return self._stop - self._start + self.has_missing

    @property
    def values(self) -> Floats | None:
        """Each bin's one training value, if the bins are named by those."""
        is_exact = self.table.is_exact[self.index]
        return self.table.lows[self._start : self._stop] if is_exact else None

    @property
    def is_whole(self) -> bool:
        """Whether all the training values were whole numbers."""
        return bool(self.table.is_whole[self.index])

    @property
    def neighbours(self) -> Floats | None:
        """(2, edges): numbers on both sides of each edge, which bound its label."""
        if not self.table.has_neighbours[self.index]:
            return None
        own = slice(self._start, self._stop)
        return np.array([self.table.highs[own][:-1], self.table.lows[own][1:]])

    @property
    def span(self) -> tuple[float, float]:
        """Round numbers below and above all the training values, for `_growth`."""
        below, above = self.table.spans[self.index].tolist()
        return below, above

    @property
    def role(self) -> int:
        """A position in `ROLES`."""
        return int(self.table.roles[self.index])

    @property
    def has_future(self) -> bool:
        """Whether the last bin lies past all the training values."""
        return bool(self.table.has_future[self.index])

    @property
    def origin(self) -> int:
        """What is subtracted from whole numbers that floats could not tell apart."""
        return int(self.table.origins[self.index])

    def misfits(self, column: Column) -> list[Any]:
        """Return the values of a column, which is not of times, that are no numbers."""
        # This checks every distinct value, as those of no row are converted too.
        values = column.values.tolist() if column.values.dtype == object else []
        return [value for value in values if not isinstance(value, NUMBER_TYPES)]

    def typed_edges(self) -> Values:
        """Return the edges in the column's own type."""
        if self.origin:
            return objects([self.origin + math.floor(edge) for edge in self.edges])
        if self.kind == "number":
            return self.edges.copy()
        unit = "datetime64[us]" if self.kind == "date" else "timedelta64[us]"
        return np.floor(self.edges).astype(np.int64).astype(unit)

    def labels(self) -> list[str]:
        if self.values is not None:
            labels = [in_words(value, self.kind) for value in self.values.tolist()]
        else:
            ends = pairwise(["-inf", *self.edge_labels(), "inf"])
            labels = [_interval(low, high) for low, high in ends]
        return labels + [MISSING] * self.has_missing

    def shown_order(self) -> Ints:
        """Return the levels in the order that people read them."""
        return np.arange(self.n_levels)

    def cell_labels(self, cells: list[Ints]) -> list[str]:
        """Name cells, each of which holds consecutive levels.

        Once any bins are merged, all are named by their edges. Ranges of training
        values would not meet, and so not say where a value between them goes.
        """
        if all(len(cell) == 1 for cell in cells):
            labels = self.labels()
            return [labels[cell[0]] for cell in cells]
        ends, last = ["-inf", *self.edge_labels(), "inf"], len(self.edges)
        return [
            _interval(ends[cell[0]], ends[min(cell[-1], last) + 1])
            if cell[0] <= last
            else MISSING
            for cell in cells
        ]

    def phrases(self, name: str) -> list[str]:
        verb = "in" if self.values is None else "="
        phrases = [f"{name} {verb} {label}" for label in self.labels()]
        return with_missing(phrases, name, self.has_missing)

    def edge_labels(self) -> list[str]:
        """Return the edges in words."""
        if self.origin:
            return list(map(str, self.typed_edges()))
        if self.kind != "number":
            return [in_words(edge, self.kind) for edge in self.edges.tolist()]
        whole = self.is_whole or (
            self.values is not None and np.array_equal(self.values, self.values.round())
        )
        if whole and len(np.unique(np.floor(self.edges))) == len(self.edges):
            return [in_words(edge, "number") for edge in np.floor(self.edges).tolist()]
        if self.values is not None:
            ends = self.edges, self.values[:-1], self.values[1:]
            return list(map(_short_edge, *(end.tolist() for end in ends)))
        return self._short_edges()

    def _short_edges(self) -> list[str]:
        # Without its neighbours, only an edge's exact value is sure to be true.
        low, high = [self.edges] * 2 if self.neighbours is None else self.neighbours
        return list(map(_short_edge, self.edges.tolist(), low.tolist(), high.tolist()))


def _short_edge(edge: float, low: float, high: float) -> str:
    """Write an edge in as few digits, from six, as keep it between its neighbours."""
    for digits in range(6, 17):
        number = float(label := f"{edge:.{digits}g}")
        if low <= number < high or number in (edge, low):
            return label
    return repr(edge)


def _interval(low: str, high: str) -> str:
    return f"({low}, {high}" + (")" if high == "inf" else "]")


NO_BINS = Bins.from_description(
    {"kind": "number", "edges": np.zeros(0), "has_missing": False}
).table.take(np.zeros(0, int))
