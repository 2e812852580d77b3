"""Measurements that came as text, as they do when a file has one "n/a" among them.

As categories, nearly each would occur once and say nothing. So they are read as the
numbers that they spell, and the stray words as missing.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from .._utils._typing import Floats, Values
from ._column import Column
from ._spellings import number_in
from ._value_counts import ValueCounts

#: With fewer values, categories lose little. With more words, those are not strays.
_LEAST_VALUES, _MOST_WORDS = 25, 3


def are_numerals(counts: ValueCounts, n_rows: float) -> bool:
    """Whether text is mostly different numbers, and was not made text on purpose."""
    values = counts.values
    if counts.kind != "text" or len(values) < max(_LEAST_VALUES, n_rows / 4):
        return False
    if np.isnan(_numbers(values[:: len(values) // 20])).sum() > _MOST_WORDS:
        return False  # a glance spares ordinary text the full reading
    numbers = _numbers(values)
    words = values[np.isnan(numbers)]
    if len(words) > _MOST_WORDS or any(map(_has_digit, words)):
        return False
    # Whole numbers with no word among them may be keys or postcodes.
    return len(words) > 0 or bool((np.floor(numbers) < numbers).any())


def counted_as_numbers(counts: ValueCounts, keeps_missing: bool) -> ValueCounts:
    """Return the counts of the numbers that some texts spell. Words are missing."""
    numbers = _numbers(counts.values)
    is_number = numbers == numbers
    values, place = np.unique(numbers[is_number], return_inverse=True)
    weights = np.zeros((len(values), counts.weights.shape[1]))
    np.add.at(weights, place, counts.weights[is_number])
    has_missing = counts.has_missing or (keeps_missing and not is_number.all())
    return ValueCounts("number", values, weights, has_missing)


def read_as_numbers(column: Column, name: str) -> Column:
    """Convert a text column. A word with a digit is no stray, but another format."""
    if column.kind != "text" or column.index is None:
        return column
    numbers = _numbers(column.values)
    for word in filter(_has_digit, column.values[np.isnan(numbers)]):
        raise ValueError(
            f"Column {name!r} held plain numbers as text in fit, but now holds "
            f"{word!r}. Convert it to numbers."
        )
    values = np.append(numbers, np.nan)[column.index]
    return replace(column, kind="number", values=values, index=None)


def _numbers(values: Values) -> Floats:
    return np.array([number_in(value) for value in values.tolist()], float)


def _has_digit(word: Any) -> bool:
    return any(map(str.isdigit, str(word)))
