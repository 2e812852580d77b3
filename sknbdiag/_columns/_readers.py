"""The column readers, one for each kind of column.

A reader learns from a column's value counts. It then checks that new rows hold the same
kind of value, turns them into values for its features, and describes itself as plain
data for the exports. `_choosing` decides which reader a column gets.

A reader has one feature for the whole value, and may have more for *parts* of it. To
give dates a weekday, add to `DateReader.PARTS` a function from microseconds to the
weekday, and to ``export._sql_readers.PARTS`` the same in SQL.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np

from .._utils._typing import Floats, State, Values
from ._binning import Binning, learn_bins
from ._bins import Bins
from ._categories import Categories, Text
from ._column import HUGE, Column, check_zones, measured_from
from ._growth import grown
from ._numerals import counted_as_numbers, read_as_numbers
from ._value_counts import ORDERED_KINDS, ValueCounts, stack
from ._vocabulary import Vocabulary

Feature: TypeAlias = Bins | Categories

TIMES = ("date", "duration")
_KINDS_IN_WORDS = {
    "text": "text",
    "number": "numeric",
    "date": "dates",
    "duration": "durations",
}


@dataclass(frozen=True, eq=False)
class Reader:
    """How one column is read: as a ``feature``, and as any named ``parts``."""

    #: Names the class in a description.
    read_as: ClassVar[str]
    #: By name, the functions from the column's (n,) values to the (n,) numbers that are
    #: the categories of a part. Each gives NaN for NaN. `learn` adds the parts with
    #: `_with_new_parts`.
    PARTS: ClassVar[dict[str, Callable[[Values], Floats]]] = {}

    feature: Feature
    parts: dict[str, Categories] = field(default_factory=dict, kw_only=True)

    @property
    def features(self) -> list[Feature]:
        return [self.feature, *self.parts.values()]

    @property
    def takes_floats(self) -> bool:
        """Whether a column of floats can go to the compiled lookup as it is."""
        return isinstance(self.feature, Bins) or self.feature.are_floats

    def read(self, column: Column, name: str) -> list[Column]:
        """Check a column of that name, and return the values of each feature."""
        self._check_kind(column, name)
        is_empty = column.kind != self.feature.kind and self.parts
        values = np.full(len(column.values), np.nan) if is_empty else column.values
        parts = (
            Column("number", self.PARTS[p](values), column.index) for p in self.parts
        )
        return [column, *parts]

    def extended(self, batch: ValueCounts, weights: Floats, binning: Binning) -> Self:
        """Add the levels that a later batch needs.

        ``weights`` is the earlier rows' weight at each level of ``feature``.
        """
        feature = self.feature
        if isinstance(feature, Categories):
            feature = feature.extended(batch.values.tolist())
        elif binning.has_tails:
            feature = grown(feature, weights[: len(feature.edges) + 1], batch, binning)
        if batch.has_missing:
            feature = feature.with_missing_level()
        if feature is self.feature and not self.parts:
            return self
        return replace(self, feature=feature)._with_parts(self.parts, batch)

    def describe(self) -> State:
        """Return the reader as plain data, which `from_description` undoes."""
        return {
            "read_as": self.read_as,
            "feature": self.feature.describe(),
            "parts": [[name, part.describe()] for name, part in self.parts.items()],
        }

    def _with_new_parts(self, counts: ValueCounts) -> Self:
        empty = Categories("number", [], has_missing=False)
        return self._with_parts(dict.fromkeys(self.PARTS, empty), counts)

    def _with_parts(self, parts: dict[str, Categories], counts: ValueCounts) -> Self:
        """Give each of these parts a level for each value that it takes in a batch."""
        extended = {}
        for name, part in parts.items():
            values = self.PARTS[name](counts.values.astype(float))
            part = part.extended(np.unique(values).tolist())
            extended[name] = part.with_missing_level() if counts.has_missing else part
        return replace(self, parts=extended) if parts else self

    def _check_kind(self, column: Column, name: str) -> None:
        """Refuse a column that holds another kind of value than it did in the fit."""
        feature = self.feature
        if feature.kind == column.kind or getattr(feature, "is_blank", False):
            return
        if feature.kind in TIMES or column.kind in TIMES:
            used = column.values if column.index is None else column.used_values()
            odd = used[used == used][:1].tolist()
        else:
            odd = feature.misfits(column)
        if odd:
            got = f"{column.kind}s"
            if isinstance(odd[0], str | bytes):
                got = f"text such as {odd[0]!r}"
            elif column.kind not in TIMES:
                got = f"values such as {odd[0]!r}"
            was = _KINDS_IN_WORDS.get(feature.kind, "categorical")
            raise ValueError(
                f"Column {name!r} was {was} in fit, but now holds {got}. Convert it to "
                "the type that it had."
            )


@dataclass(frozen=True, eq=False)
class NumberReader(Reader):
    """Reads numbers into bins. With ``from_text``, it parses strings such as "2.5"."""

    read_as = "number"
    from_text: bool = False

    @classmethod
    def learn(
        cls,
        counts: ValueCounts,
        binning: Binning,
        edges: Floats | None = None,
        from_text: bool = False,
    ) -> Self:
        """Learn the bins, unless the user gave their ``edges``."""
        if edges is None and are_too_large_for_floats(counts.values, binning.n_bins):
            return cls(_of_large_numbers(counts, binning), from_text)
        return cls(_bins(counts, binning, edges), from_text)

    @property
    def origin(self) -> int:
        return self.feature.origin if isinstance(self.feature, Bins) else 0

    @property
    def takes_floats(self) -> bool:
        return super().takes_floats and not self.origin

    def read(self, column: Column, name: str) -> list[Column]:
        if self.from_text:
            column = read_as_numbers(column, name)
        columns = super().read(column, name)
        if self.origin:
            columns[0] = replace(
                column, values=measured_from(self.origin, column.values)
            )
        return columns

    def extended(self, batch: ValueCounts, weights: Floats, binning: Binning) -> Self:
        if self.from_text:
            batch = counted_as_numbers(batch, binning.keeps_missing)
        return super().extended(batch, weights, binning)

    def describe(self) -> State:
        return super().describe() | {"from_text": self.from_text}


@dataclass(frozen=True, eq=False)
class DateReader(Reader):
    """Reads dates, or durations, as microseconds. Dates with a zone are read in UTC.

    ``has_zone`` says whether the dates came with a time zone, as new ones then must.
    None takes either.
    """

    read_as = "date"
    PARTS: ClassVar[dict[str, Callable[[Values], Floats]]] = {}
    has_zone: bool | None = None

    @classmethod
    def learn(
        cls, counts: ValueCounts, binning: Binning | None, edges: Floats | None = None
    ) -> Self:
        """Learn the bins. With no ``binning``, each moment is a category instead."""
        feature = (
            _categories(counts) if binning is None else _bins(counts, binning, edges)
        )
        if counts.kind == "duration":
            return cls(feature)
        return cls(feature, counts.has_zone)._with_new_parts(counts)

    @property
    def takes_floats(self) -> bool:
        return False

    def read(self, column: Column, name: str) -> list[Column]:
        has_dates = column.kind == "date" and not column.is_missing().all()
        if has_dates and self.has_zone is not None:
            check_zones(self.has_zone, column.has_zone, name, "in fit", "now")
        return super().read(column, name)

    def describe(self) -> State:
        return super().describe() | {"has_zone": self.has_zone}


@dataclass(frozen=True, eq=False)
class CategoryReader(Reader):
    """Reads each distinct value as a category: labels, booleans or numeric codes."""

    read_as = "category"
    feature: Categories

    @classmethod
    def learn(cls, counts: ValueCounts) -> Self:
        return cls(_categories(counts))


@dataclass(frozen=True, eq=False)
class TextReader(Reader):
    """Reads strings as the tokens that they hold, and perhaps as categories too."""

    read_as = "text"
    feature: Text

    @classmethod
    def of(cls, categories: Categories, vocabulary: Vocabulary) -> Self:
        return cls(Text.of(categories, vocabulary))

    @property
    def takes_floats(self) -> bool:
        return False

    def read(self, column: Column, name: str) -> list[Column]:
        columns = super().read(column, name)
        if column.kind in ORDERED_KINDS and not column.is_missing().all():
            raise ValueError(
                f"Column {name!r} was text in fit, but now holds {column.kind}s. "
                "Convert it to the type that it had."
            )
        return columns


@dataclass(frozen=True, eq=False)
class UnusedReader(Reader):
    """Reads nothing, as for an identifier. Its one feature has no levels."""

    read_as = "unused"
    feature: Categories


def without_values(reader: Reader) -> Reader:
    """Drop the levels of a reader of categories. A text keeps its tokens."""
    assert isinstance(reader.feature, Categories)
    feature = reader.feature.without_values()
    return TextReader(feature) if isinstance(feature, Text) else UnusedReader(feature)


def from_description(description: State) -> Reader:
    """Undo `Reader.describe`."""
    options, own = dict(description), description["feature"]
    reader = READERS[options.pop("read_as")]
    if reader is TextReader:
        vocabulary = Vocabulary.from_description(own["vocabulary"])
        options["feature"] = Text.from_description(own, vocabulary=vocabulary)
    else:
        options["feature"] = (Bins if "edges" in own else Categories).from_description(
            own
        )
    options["parts"] = {k: Categories.from_description(v) for k, v in options["parts"]}
    return reader(**options)


READERS: dict[str, type[Reader]] = {
    reader.read_as: reader
    for reader in (NumberReader, DateReader, CategoryReader, TextReader, UnusedReader)
}


def _bins(counts: ValueCounts, binning: Binning, edges: Floats | None) -> Bins:
    if edges is None:
        return learn_bins(stack({0: counts}), binning).features()[0]
    given = {"kind": counts.kind, "edges": edges, "has_missing": counts.has_missing}
    return Bins.from_description(given)


def _categories(counts: ValueCounts) -> Categories:
    if not len(counts.values):  # an empty column has no type yet
        return Categories("text", [], counts.has_missing)
    order = None if counts.kind in ORDERED_KINDS else counts.order
    return Categories(counts.kind, counts.values.tolist(), counts.has_missing, order)


def are_too_large_for_floats(values: Any, n_bins: int) -> bool:
    """Whether floats would confuse enough of these sorted numbers to matter."""
    if values.dtype.kind == "f" or -HUGE < values[0] <= values[-1] < HUGE:
        return False
    n_lost = len(values) - len(np.unique(values.astype(float)))
    return n_lost > (0 if len(values) <= n_bins else len(values) / 100)


def _of_large_numbers(counts: ValueCounts, binning: Binning) -> Feature:
    """Return a few such numbers as categories, which are exact.

    Many are binned by their distances from the middle one, which floats hold exactly.
    """
    if len(counts.values) <= binning.n_bins:
        return _categories(counts)
    origin = int(counts.values[len(counts.values) // 2])
    distances = counts._replace(values=measured_from(origin, counts.values))
    return _bins(distances, binning, None).changed(origins=origin, is_exact=False)
