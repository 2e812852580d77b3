"""The column readers, one for each kind of column.

A reader learns from a column's value counts. It then checks that new rows hold the same
kind of value, turns them into values for its features, and describes itself as plain
data for the exports. `_choosing` decides which reader a column gets.

A reader has one feature for the whole value. A date's may have more, for the *parts* in
`_date_parts`.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np

from .._utils._arrays import sums_by
from .._utils._typing import Floats, State, Values
from ._binning import Binning, learn_bins, span_of
from ._bins import KEY, ROLES, Bins
from ._categories import Categories, Text
from ._column import HUGE, Column, check_zones, measured_from
from ._date_parts import PARTS
from ._formats import Format
from ._growth import covering, grown
from ._reading import BOTH, CATEGORY, DATE, NUMBER, TEXT, UNUSED, Reading, Reason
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
#: The reason of a reader that has none of its own.
_PLAIN_REASONS = {
    NUMBER: Reason.NUMBERS,
    DATE: Reason.DATES,
    "duration": Reason.DURATIONS,
    CATEGORY: Reason.CATEGORIES,
    TEXT: Reason.WORDS,
    UNUSED: Reason.IDENTIFIER,
}


@dataclass(frozen=True, eq=False)
class Reader:
    """How one column is read: as a ``feature``, and as any named ``parts``.

    ``reason`` says why, unless the column's type does. Numbers and dates that come as
    strings have the format that they are ``written`` in.
    """

    #: Names the class in a description.
    read_as: ClassVar[str]

    feature: Feature
    parts: dict[str, Categories] = field(default_factory=dict, kw_only=True)
    reason: str = field(default="", kw_only=True)
    written: Format | None = field(default=None, kw_only=True)

    @property
    def features(self) -> list[Feature]:
        return [self.feature, *self.parts.values()]

    @property
    def takes_floats(self) -> bool:
        """Whether a column of floats can go to the compiled lookup as it is."""
        return isinstance(self.feature, Bins) or self.feature.are_floats

    @property
    def reading(self) -> Reading:
        """The reading that this reader follows, and that ``columns_`` shows."""
        feature, read_as, role = self.feature, self.read_as, ""
        reason = _PLAIN_REASONS[feature.kind if read_as == DATE else read_as]
        if isinstance(feature, Bins):
            role = ROLES[feature.role] * (feature.role >= KEY and read_as == NUMBER)
        elif read_as == TEXT and not feature.ignores_values:
            read_as = BOTH
        elif read_as == CATEGORY and feature.is_blank:
            return Reading(UNUSED, Reason.BLANK)
        return Reading(
            read_as, self.reason or reason, self.written, role, (*self.parts,)
        )

    def parsed(self, column: Column, name: str) -> Column:
        """Return a column of that name with any strings parsed, as `written` says."""
        return column if self.written is None else self.written.read(column, name)

    def read(self, column: Column, name: str) -> list[Column]:
        """Check a column of that name, and return the values of each feature."""
        column = self.parsed(column, name)
        self._check_kind(column, name)
        is_empty = column.kind != self.feature.kind and self.parts
        values = np.full(len(column.values), np.nan) if is_empty else column.values
        parts = (
            Column("number", PARTS[p].of(values), column.index) for p in self.parts
        )
        return [column, *parts]

    def extended(self, batch: ValueCounts, weights: Floats, binning: Binning) -> Self:
        """Add the levels that a later batch needs.

        ``weights`` is the earlier rows' weight at each level of ``feature``.
        """
        feature = self.feature
        if self.written is not None:
            batch = parsed_counts(batch, self.written, binning.keeps_missing)
        if isinstance(feature, Categories):
            feature = feature.extended(batch.values.tolist())
        elif binning.has_tails:
            feature = grown(feature, weights, batch, binning)
        else:
            feature = covering(feature, batch)
        if batch.has_missing:
            feature = feature.with_missing_level()
        if feature is self.feature and not self.parts:
            return self
        return replace(self, feature=feature).with_parts(self.parts, batch.values)

    def with_parts(self, names: Iterable[str], moments: Values) -> Self:
        """Return the reader with these parts, and a level in each for some moments."""
        parts = {}
        for name in names:
            part = self.parts.get(name) or Categories(name, [], has_missing=False)
            places = np.unique(PARTS[name].of(moments.astype(float)))
            part = part.extended(places[places == places].tolist())
            parts[name] = (
                part.with_missing_level() if self.feature.has_missing else part
            )
        return replace(self, parts=parts) if parts or self.parts else self

    def describe(self) -> State:
        """Return the reader as plain data, which `from_description` undoes."""
        return {
            "read_as": self.read_as,
            "reason": self.reason,
            "written": self.written and self.written._asdict(),
            "feature": self.feature.describe(),
            "parts": [[name, part.describe()] for name, part in self.parts.items()],
        }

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
    """Reads numbers into bins."""

    read_as = NUMBER

    @classmethod
    def learn(
        cls, counts: ValueCounts, binning: Binning, edges: Floats | None = None
    ) -> Self:
        """Learn the bins, unless the user gave their ``edges``."""
        if edges is None and are_too_large_for_floats(counts.values, binning.n_bins):
            return cls(_of_large_numbers(counts, binning))
        return cls(_bins(counts, binning, edges))

    @property
    def origin(self) -> int:
        return self.feature.origin if isinstance(self.feature, Bins) else 0

    @property
    def takes_floats(self) -> bool:
        return super().takes_floats and not (self.origin or self.written)

    def read(self, column: Column, name: str) -> list[Column]:
        columns = super().read(column, name)
        if self.origin:
            columns[0] = replace(
                columns[0], values=measured_from(self.origin, columns[0].values)
            )
        return columns


@dataclass(frozen=True, eq=False)
class DateReader(Reader):
    """Reads dates, or durations, as microseconds. Dates with a zone are read in UTC.

    ``has_zone`` says whether the dates came with a time zone, as new ones then must.
    None takes either.
    """

    read_as = DATE
    has_zone: bool | None = None

    @classmethod
    def learn(
        cls, counts: ValueCounts, binning: Binning | None, edges: Floats | None = None
    ) -> Self:
        """Learn the bins. With no ``binning``, each moment is a category instead."""
        feature = (
            _categories(counts) if binning is None else _bins(counts, binning, edges)
        )
        return cls(feature, counts.has_zone if counts.kind == "date" else None)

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

    read_as = CATEGORY
    feature: Categories

    @classmethod
    def learn(cls, counts: ValueCounts, reason: str = "") -> Self:
        return cls(_categories(counts), reason=reason)


@dataclass(frozen=True, eq=False)
class TextReader(Reader):
    """Reads strings as the tokens that they hold, and perhaps as categories too."""

    read_as = TEXT
    feature: Text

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

    read_as = UNUSED
    feature: Categories


def reader_of(feature: Categories, reason: str) -> Reader:
    """Return the reader of a feature that has categories, tokens, both or neither."""
    if isinstance(feature, Text):
        return TextReader(feature, reason=reason)
    kind = UnusedReader if feature.ignores_values else CategoryReader
    return kind(feature, reason=reason)


def parsed_counts(
    counts: ValueCounts, written: Format, keeps_missing: bool
) -> ValueCounts:
    """Return the counts of the numbers or dates that some strings spell."""
    if counts.kind != "text":
        return counts
    parsed = written.parse(counts.values)
    is_parsed = parsed == parsed
    values, place = np.unique(parsed[is_parsed], return_inverse=True)
    weights = sums_by(place, counts.weights[is_parsed].T, len(values)).T.copy()
    has_missing = counts.has_missing or (keeps_missing and not is_parsed.all())
    return ValueCounts(
        written.kind, values, weights, has_missing, has_zone=written.has_zone
    )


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
    options["written"] = options["written"] and Format(**options["written"])
    return reader(**options)


READERS: dict[str, type[Reader]] = {
    reader.read_as: reader
    for reader in (NumberReader, DateReader, CategoryReader, TextReader, UnusedReader)
}


def _bins(counts: ValueCounts, binning: Binning, edges: Floats | None) -> Bins:
    if edges is None:
        return learn_bins(stack({0: counts}), binning).features()[0]
    given = {"kind": counts.kind, "edges": edges, "has_missing": counts.has_missing}
    ends = counts.values[[0, -1]].astype(float)
    span = span_of(ends[:1], ends[1:], counts.kind)[0]
    return Bins.from_description(given | {"span": span})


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
