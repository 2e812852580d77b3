"""One category in several types: the number 10001, and the text "10001".

A column changes type when a file is read anew, or passes through Dask. A value then
still finds its category, if only one category can be meant.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

_NUMBER = re.compile(r"\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\s*", re.ASCII)
_TRUTHS = {"true": True, "false": False}
#: Among values of only these types, each has one spelling, and they sort as they are.
ONE_SPELLING = {str}, {int}


class _AmbiguousValueError(ValueError):
    """A value could be any of several categories."""


@contextmanager
def naming(column: str) -> Iterator[None]:
    """Say which column it is, if a value within this block is ambiguous."""
    try:
        yield
    except _AmbiguousValueError as error:
        raise ValueError(f"Column {column!r} {error}") from None


def number_in(value: Any) -> int | float | None:
    """Return the number or the boolean that a value is or spells, if any."""
    if isinstance(value, int | float):
        return value
    if not isinstance(value, str) or len(value) > 100:
        return None
    if not _NUMBER.fullmatch(value):
        return _TRUTHS.get(value.lower())
    return float(value) if re.search("[.eE]", value) else int(value)


def in_other_precision(value: Any) -> list[float]:
    """Return what a fraction such as 0.1 becomes as a float32, or was before that."""
    if (
        not isinstance(value, float)
        or not 1e-30 < abs(value) < 2**24
        or value.is_integer()
    ):
        return []
    narrow = np.float32(value)
    both = [float(narrow), float(str(narrow))]
    return [other for other in both if other != value] if value in both else []


class Spellings:
    """Finds which of some categories a value of another type is.

    ``numbers`` has the numeric categories, which a text may spell. ``by_number`` has
    the categories that a number may mean: itself, or else the texts that spell it.
    The SQL export reads both, so that a database matches values as `find` does.
    """

    def __init__(self, categories: Iterable[Any]) -> None:
        self.numbers: dict[Any, Any] = {}
        self.by_number: dict[Any, list[Any]] = {}
        self._by_text: dict[str, Any] = {}
        for category in categories:
            if isinstance(category, int | float):
                self.numbers[category] = category
                continue
            self._by_text[as_text(category)] = category
            if (
                isinstance(category, str)
                and (number := number_in(category)) is not None
            ):
                self.by_number.setdefault(number, []).append(category)
        self.by_number |= {number: [number] for number in self.numbers}

    def find(self, value: Any) -> Any:
        """Return the category of a value that equals none, or None if it is new."""
        if not isinstance(value, int | float):
            found = self._by_text.get(as_text(value))
            return self.numbers.get(number_in(value)) if found is None else found
        meant = self.by_number.get(value, [None])
        if len(meant) > 1:
            raise _AmbiguousValueError(
                f"has the number {value!r}, which may be the category {meant[0]!r} or "
                f"{meant[1]!r}. Keep the column as text."
            )
        return meant[0]


def as_text(value: Any) -> str:
    return (
        value.decode(errors="surrogateescape")
        if isinstance(value, bytes)
        else str(value)
    )


def unified(values: list[Any]) -> list[Any]:
    """Replace each value that another spells as text by that text.

    Of several spellings the plainest is meant, as "1" beside "01".
    """
    texts = {value for value in values if isinstance(value, str)}
    if not texts or all(isinstance(value, str) for value in values):
        return values
    spellings = Spellings(texts)

    def spelled(value: Any) -> Any:
        if isinstance(value, str) or str(value) in texts:
            return str(value)
        found = spellings.find(value)
        return value if found is None else found

    return list(map(spelled, values))
