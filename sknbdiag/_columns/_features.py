"""How one column maps to levels, and what each level is called.

Levels are numbered from 0: bins or categories in rising order, then the pooled
rare categories, then missing.
"""

import calendar
import datetime as dt
import math
import re
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress, pairwise
from typing import Any, TypeAlias

import numpy as np

from .._utils._typing import Floats, Ints, State, Values
from ._column import HUGE, objects
from ._spellings import Spellings, in_other_precision
from ._value_counts import sort_key

MISSING, INFREQUENT = "(missing)", "(infrequent)"
UNBOUNDED = (-math.inf, math.inf)
_CALENDAR_NAMES = [
    [name.casefold() for name in names]
    for names in (
        calendar.month_abbr,
        calendar.month_name,
        calendar.day_abbr,
        calendar.day_name,
    )
]
_NUMBER = re.compile(r"((?:^-)?\d+(?:\.\d+)?)")
#: The categories that the label of a shared cell names.
_MOST_NAMED = 4


@dataclass(frozen=True, eq=False)
class Bins:
    """A numeric, date or duration column, cut into intervals closed on the right.

    ``cuts`` is the (bins - 1,) rising inner edges. ``values`` holds each bin's one
    training value, where the bins are named by those. ``whole`` says that all training
    values were whole numbers. ``neighbours`` is (2, bins - 1): numbers on either side
    of each cut, between which its label must lie. Those three serve only the labels.

    ``span`` is a round number below all training values, and one above. Later batches
    may open bins past a finite one. All are measured from ``origin``, which is 0
    unless the column's whole numbers are too large for floats to tell apart.

    An encoder holds its bins in `FlatBins`, and makes this view of one feature's part
    for those who name, draw or store it.
    """

    kind: str
    cuts: Floats
    has_missing: bool
    values: Floats | None = None
    whole: bool = False
    neighbours: Floats | None = None
    span: tuple[float, float] = UNBOUNDED
    origin: int = 0

    @property
    def n_levels(self) -> int:
        return len(self.cuts) + 1 + self.has_missing

    def export(self) -> State:
        state = {
            "kind": self.kind,
            "cuts": self.cuts,
            "has_missing": self.has_missing,
            "values": self.values,
            "whole": self.whole,
        }
        if self.neighbours is not None:  # training values, so only their use is kept
            state["shown"] = np.array(self._short_edges(), float)
        if self.span != UNBOUNDED:
            state["span"] = list(self.span)
        return state | ({"origin": self.origin} if self.origin else {})

    def edges(self) -> Values:
        """Return the cuts in the column's own type."""
        if self.origin:
            return objects([self.origin + math.floor(cut) for cut in self.cuts])
        if self.kind == "number":
            return self.cuts.copy()
        unit = "datetime64[us]" if self.kind == "date" else "timedelta64[us]"
        return np.floor(self.cuts).astype(np.int64).astype(unit)

    def labels(self) -> list[str]:
        if self.values is not None:
            labels = [describe(value, self.kind) for value in self.values.tolist()]
        else:
            ends = pairwise(["-inf", *self.edge_labels(), "inf"])
            labels = [_interval(low, high) for low, high in ends]
        return labels + [MISSING] * self.has_missing

    def shown_order(self) -> Ints:
        """Return the levels in the order that people read them."""
        return np.arange(self.n_levels)

    def cell_labels(self, cells: list[Ints]) -> list[str]:
        """Name cells, each of which is a run of levels.

        Once any bins are merged, all are named by their edges. Ranges of training
        values would leave gaps, and not say where a value between them goes.
        """
        if all(len(run) == 1 for run in cells):
            labels = self.labels()
            return [labels[run[0]] for run in cells]
        ends, last = ["-inf", *self.edge_labels(), "inf"], len(self.cuts)
        return [
            _interval(ends[run[0]], ends[min(run[-1], last) + 1])
            if run[0] <= last
            else MISSING
            for run in cells
        ]

    def phrases(self, name: str) -> list[str]:
        verb = "in" if self.values is None else "="
        phrases = [f"{name} {verb} {label}" for label in self.labels()]
        return _with_missing(phrases, name, self.has_missing)

    def edge_labels(self) -> list[str]:
        """Return the cuts in words."""
        if self.origin:
            return list(map(str, self.edges()))
        if self.kind != "number":
            return [describe(cut, self.kind) for cut in self.cuts.tolist()]
        whole = self.whole or (
            self.values is not None and np.array_equal(self.values, self.values.round())
        )
        if whole and len(np.unique(np.floor(self.cuts))) == len(self.cuts):
            return [describe(cut, "number") for cut in np.floor(self.cuts).tolist()]
        if self.values is not None:
            ends = self.cuts, self.values[:-1], self.values[1:]
            return list(map(_short_edge, *(end.tolist() for end in ends)))
        return self._short_edges()

    def _short_edges(self) -> list[str]:
        # Without its neighbours, only a cut's exact value is sure to be true.
        low, high = [self.cuts] * 2 if self.neighbours is None else self.neighbours
        return list(map(_short_edge, self.cuts.tolist(), low.tolist(), high.tolist()))


def _short_edge(cut: float, low: float, high: float) -> str:
    """Write a cut in as few digits, from six, as keep it between its neighbours."""
    for digits in range(6, 17):
        number = float(label := f"{cut:.{digits}g}")
        if low <= number < high or number in (cut, low):
            return label
    return repr(cut)


@dataclass(frozen=True, eq=False)
class Categories:
    """A column of labels, each of whose ``values`` has a level.

    With ``has_pool``, all other values share one more. A stored model may instead list
    that level's members in ``rare``, and then no others join them. A column that
    ``is_left_out`` has no level at all. ``order`` is that of an ordered categorical,
    and serves only to show the levels.
    """

    kind: str
    values: list[Any]
    has_missing: bool
    order: list[Any] | None = None
    has_pool: bool = False
    rare: list[Any] = field(default_factory=list)
    is_left_out: bool = False

    @cached_property
    def n_levels(self) -> int:
        return len(self.values) + self.has_pool + self.has_missing

    @property
    def unseen_level(self) -> int:
        """The level of a value that is not listed: the pool, or -1 for no evidence."""
        return len(self.values) if self.has_pool and not self.rare else -1

    @cached_property
    def level_of(self) -> dict[Any, int]:
        levels = dict.fromkeys(self.rare, len(self.values))
        return levels | {value: level for level, value in enumerate(self.values)}

    @cached_property
    def level_of_any(self) -> dict[Any, int]:
        """`level_of`, and each fraction as it is in the other precision."""
        levels = self.level_of.items()
        return {
            v: at for value, at in levels for v in in_other_precision(value)
        } | self.level_of

    @cached_property
    def spellings(self) -> Spellings:
        return Spellings(self.level_of)

    @cached_property
    def are_floats(self) -> bool:
        """Whether a float can stand for each category, as the compiled lookup needs."""
        return all(
            isinstance(v, float) or (isinstance(v, int) and abs(v) < HUGE)
            for v in self.level_of
        )

    def find(self, values: list[Any]) -> list[int]:
        """Return the level of each value, in whichever type it comes, or -1."""
        known = self.level_of_any
        return [
            known[v] if v in known else known.get(self.spellings.find(v), -1)
            for v in values
        ]

    @cached_property
    def keys(self) -> tuple[Floats, Ints]:
        """The rising numeric categories, then an end mark; and their levels."""
        numbers = sorted(self.level_of_any) if self.are_floats else []
        levels = [self.level_of_any[value] for value in numbers]
        return np.array([*numbers, np.inf], float), np.array(
            [*levels, self.unseen_level]
        )

    def labels(self) -> list[str]:
        labels = [describe(value, self.kind) for value in self.values]
        special = [INFREQUENT] * self.has_pool + [MISSING] * self.has_missing
        if len({*labels, *special}) < self.n_levels:  # as with the text "(missing)"
            uses = Counter(labels + special)
            pairs = zip(self.values, labels, strict=True)
            labels = [repr(v) if uses[label] > 1 else label for v, label in pairs]
        return labels + special

    def shown_order(self) -> Ints:
        """Order as declared, or else months and days by date, and text as it reads."""
        words = [str(value).casefold() for value in self.values]
        keys: list[Any] = list(range(len(words)))
        if self.order is not None:
            place = {value: i for i, value in enumerate(self.order)}
            keys = [place.get(value, len(place)) for value in self.values]
        elif dated := [names for names in _CALENDAR_NAMES if {*words} <= {*names}]:
            keys = [dated[0].index(word) for word in words]
        elif not all(isinstance(value, int | float) for value in self.values):
            keys = [_reading_order(word) for word in words]
        ordered = sorted(range(len(words)), key=keys.__getitem__)
        return np.array([*ordered, *range(len(words), self.n_levels)], int)

    def cell_labels(self, cells: list[Ints]) -> list[str]:
        """Name cells, each of which is some levels."""
        labels = self.labels()
        return [
            ", ".join(labels[level] for level in levels[:_MOST_NAMED])
            + f" and {len(levels) - _MOST_NAMED:,} more" * (len(levels) > _MOST_NAMED)
            for levels in cells
        ]

    def phrases(self, name: str) -> list[str]:
        phrases = [f"{name} = {label}" for label in self.labels()]
        if self.has_pool:
            phrases[len(self.values)] = f"{name} is infrequent"
        return _with_missing(phrases, name, self.has_missing)

    def export(self) -> State:
        state = {
            "kind": self.kind,
            "values": self.values,
            "has_missing": self.has_missing,
            "has_pool": self.has_pool,
            "rare": self.rare,
        }
        if self.order is not None:  # it may declare values that have no level
            state["order"] = [value for value in self.order if value in self.level_of]
        return state | ({"is_left_out": True} if self.is_left_out else {})

    def extended(self, values: list[Any]) -> "Categories":
        if self.is_left_out:
            return self
        new = [
            v for v, level in zip(values, self.find(values), strict=True) if level < 0
        ]
        return replace(self, values=sorted(self.values + new, key=sort_key))

    def pooled(self, weights: Floats, least: float) -> "Categories":
        """Pool the categories whose weight is under ``least``."""
        common = (weights[: len(self.values)] >= least).tolist()
        if all(common):
            return self
        values = list(compress(self.values, common))
        return replace(self, values=values, has_pool=True, rare=[])

    def left_out(self) -> "Categories":
        return Categories(self.kind, [], has_missing=False, is_left_out=True)


Feature: TypeAlias = Bins | Categories


def restore_feature(state: State) -> Feature:
    """Undo a feature's ``export``."""
    kind, has_missing = state["kind"], state["has_missing"]
    if "cuts" in state:
        return Bins(
            kind,
            state["cuts"],
            has_missing,
            state["values"],
            state["whole"],
            np.array([state["shown"]] * 2) if "shown" in state else None,
            tuple(state.get("span", UNBOUNDED)),
            state.get("origin", 0),
        )
    return Categories(
        kind,
        state["values"],
        has_missing,
        state.get("order"),
        state["has_pool"],
        state["rare"],
        state.get("is_left_out", False),
    )


def is_blank(feature: Feature) -> bool:
    """Whether the feature knows no value of its column, and so takes any type."""
    return isinstance(feature, Categories) and not (feature.values or feature.has_pool)


def describe(value: Any, kind: str) -> str:
    """Write a value as the user would."""
    if not isinstance(value, float) or not math.isfinite(value):
        return str(value)
    if kind == "date" and abs(value) < 2**62:
        moment = np.datetime_as_string(np.datetime64(int(value), "us"), unit="auto")
        return str(moment).replace("T", " ")
    if kind == "duration" and abs(value) < 2**62:
        return str(dt.timedelta(microseconds=value))
    if value.is_integer() and abs(value) < HUGE:
        return str(int(value))
    return min([repr(value), *map(repr, in_other_precision(value))], key=len)


def _interval(low: str, high: str) -> str:
    return f"({low}, {high}" + (")" if high == "inf" else "]")


def _reading_order(text: str) -> list[Any]:
    """Sort "5-9" before "10-14"."""
    parts = _NUMBER.split(text)
    return [float(part) if i % 2 else part for i, part in enumerate(parts)]


def _with_missing(phrases: list[str], name: str, has_missing: bool) -> list[str]:
    return [*phrases[:-1], f"{name} is missing"] if has_missing else phrases
