"""The features of a column of labels or of text.

Levels are numbered from 0: the categories in rising order, then the pool of rare ones,
and then missing.
"""

import calendar
import re
from collections import Counter
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from itertools import compress, repeat
from typing import Any, Self

import numpy as np

from .._utils._typing import Bools, Floats, Ints, State
from ._column import HUGE, Column, objects
from ._labels import INFREQUENT, MISSING, in_words, with_missing
from ._spellings import ONE_SPELLING, Spellings, in_other_precision, number_in
from ._value_counts import in_order
from ._vocabulary import Vocabulary, as_texts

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
#: A page names a category or a word only if this many distinct rows hold it. A rarer
#: one may be somebody's name.
LEAST_NAMED_ROWS = 5


@dataclass(frozen=True, eq=False)
class Categories:
    """A feature in which each of some ``values`` has a level.

    With ``has_pool``, other values share one more level: those in ``pooled_values``, or
    all of them if that is empty. A feature that ``ignores_values`` has no level at all,
    and takes a column of any type. ``order`` is that of an ordered categorical, and
    serves only to show the levels. ``rare_levels`` lists those that too few distinct
    rows hold to be named on a page, though duplicates give them rows enough.
    """

    kind: str
    values: list[Any]
    has_missing: bool
    order: list[Any] | None = None
    has_pool: bool = False
    pooled_values: list[Any] = field(default_factory=list)
    ignores_values: bool = False
    rare_levels: list[int] = field(default_factory=list)

    @classmethod
    def from_description(cls, description: State, **more: Any) -> Self:
        """Undo `describe`."""
        return cls(
            description["kind"],
            description["values"],
            description["has_missing"],
            description.get("order"),
            description["has_pool"],
            description["pooled_values"],
            description["ignores_values"],
            description.get("rare_levels", []),
            **more,
        )

    def describe(self) -> State:
        """Return the feature as plain data."""
        description = {
            "kind": self.kind,
            "values": self.values,
            "has_missing": self.has_missing,
            "has_pool": self.has_pool,
            "pooled_values": self.pooled_values,
            "ignores_values": self.ignores_values,
        }
        if self.order is not None:  # it may declare values that have no level
            description["order"] = [v for v in self.order if v in self.level_of]
        return description | (
            {"rare_levels": self.rare_levels} if self.rare_levels else {}
        )

    @cached_property
    def n_levels(self) -> int:
        return len(self.values) + self.has_pool + self.has_missing

    @property
    def is_blank(self) -> bool:
        """Whether the feature knows no value of its column, and so takes any type."""
        return not (self.values or self.has_pool)

    @property
    def unseen_level(self) -> int:
        """The level of a value that is not listed: the pool, or -1 for unknown."""
        return len(self.values) if self.has_pool and not self.pooled_values else -1

    @cached_property
    def level_of(self) -> dict[Any, int]:
        levels = dict.fromkeys(self.pooled_values, len(self.values))
        return levels | {value: level for level, value in enumerate(self.values)}

    @cached_property
    def level_of_any(self) -> dict[Any, int]:
        """`level_of`, with each fraction also as it is in the other precision."""
        if self._types in ONE_SPELLING:
            return self.level_of
        levels = self.level_of.items()
        others = {
            v: level for value, level in levels for v in in_other_precision(value)
        }
        return others | self.level_of

    @cached_property
    def spellings(self) -> Spellings:
        return Spellings(self.level_of_any)

    @cached_property
    def are_floats(self) -> bool:
        """Whether a float can stand for each category, as the compiled lookup needs."""
        if self._types <= {int}:  # Codes may be thousands, and this has no Python loop.
            return bool(max(map(abs, self.level_of), default=0) < HUGE)
        return all(
            isinstance(v, float) or (isinstance(v, int) and abs(v) < HUGE)
            for v in self.level_of
        )

    @cached_property
    def _types(self) -> set[type]:
        return set(map(type, self.level_of))

    def find(self, values: list[Any]) -> list[int]:
        """Return the level of each value, in whichever type it comes, or -1."""
        if self._types | set(map(type, values)) in ONE_SPELLING:
            return list(map(self.level_of.get, values, repeat(-1)))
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

    def misfits(self, column: Column) -> list[Any]:
        """Return a value, if all are words for numeric categories, or the reverse."""
        if not self.level_of:
            return []
        used = column.values if column.index is None else column.used_values()
        if column.kind == "text" and (present := used[used == used].tolist()):
            are_words = self.are_floats and all(number_in(v) is None for v in present)
            return present[:1] * are_words
        if self.are_floats or self.spellings.by_number:
            return []
        return list(used[used == used][:1].tolist())

    def labels(self) -> list[str]:
        labels = [in_words(value, self.kind) for value in self.values]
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

    def cell_labels(self, cells: list[Ints], most: int = _MOST_NAMED) -> list[str]:
        """Name cells, each of which is some levels, by the first ``most`` of those."""
        labels = self.labels()
        return [
            ", ".join(labels[level] for level in levels[:most])
            + f" and {len(levels) - most:,} more" * (len(levels) > most)
            for levels in cells
        ]

    def phrases(self, name: str) -> list[str]:
        phrases = [f"{name} = {label}" for label in self.labels()]
        if self.has_pool:
            phrases[len(self.values)] = f"{name} is infrequent"
        return with_missing(phrases, name, self.has_missing)

    def as_texts(self, by_level: Floats) -> tuple[list[str], Floats]:
        """Return each level as a text, with its entry on the last axis of an array.

        Missing is the empty text. The pool is no one text, so it is left out.
        """
        texts = as_texts(self.values) + [""] * self.has_missing
        return texts, np.delete(by_level, [len(self.values)] * self.has_pool, axis=-1)

    def extended(self, values: list[Any]) -> Self:
        """Give a level to each of these values that has none."""
        if self.ignores_values:
            return self
        levels = zip(values, self.find(values), strict=True)
        new = [value for value, level in levels if level < 0]
        if not new:
            return self
        values = in_order(objects(self.values + new))[0].tolist()
        return replace(self, values=values, rare_levels=[])

    def with_missing_level(self) -> Self:
        is_done = self.has_missing or self.ignores_values
        return self if is_done else replace(self, has_missing=True)

    def pooled(self, is_kept: Bools, is_rare: Bools) -> Self:
        """Pool all but some categories, and set ``rare_levels``. Both are (values,)."""
        rare = np.flatnonzero(is_rare[is_kept]).tolist()
        if is_kept.all():
            return self if rare == self.rare_levels else replace(self, rare_levels=rare)
        values = list(compress(self.values, is_kept.tolist()))
        return replace(
            self, values=values, has_pool=True, pooled_values=[], rare_levels=rare
        )

    def without_values(self) -> Self:
        """Return the feature with no levels, and no trace of its values."""
        empty = _fields_of(Categories(self.kind, [], False, ignores_values=True))
        return replace(self, **empty)


@dataclass(frozen=True, eq=False, kw_only=True)
class Text(Categories):
    """A feature whose rows are the sets of tokens that a ``vocabulary`` finds in them.

    It usually ``ignores_values``. But a column of short phrases that recur, such as job
    titles, also keeps a level for each whole phrase.
    """

    vocabulary: Vocabulary

    @classmethod
    def of(cls, categories: Categories, vocabulary: Vocabulary) -> Self:
        return cls(**_fields_of(categories), vocabulary=vocabulary)

    def without_tokens(self) -> Categories:
        return Categories(**_fields_of(self))

    def describe(self) -> State:
        return super().describe() | {"vocabulary": self.vocabulary.describe()}


def _fields_of(categories: Categories) -> dict[str, Any]:
    return {own.name: getattr(categories, own.name) for own in fields(Categories)}


def _reading_order(text: str) -> list[Any]:
    """Sort "5-9" before "10-14"."""
    parts = _NUMBER.split(text)
    return [float(part) if i % 2 else part for i, part in enumerate(parts)]
