"""Numbers to levels, by compiled search in flat arrays."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._compile import formula, kernel
from .._typing import Bools, Floats, Ints, Values
from ._features import Bins, Feature
from ._input import columns_at_once, small_integer_width

#: Marks a value that `Lookup.small` does not hold, until it is searched for.
_PENDING = -2


class Lookup(NamedTuple):
    """Every feature's keys, end to end, in the order that the kernels take them.

    A key is a bin's upper end, or a numeric category. A number gets the level of the
    first key that is not below it: always in a binned feature, and otherwise only if
    the two are equal.
    """

    #: (features + 1,): where each feature's keys begin.
    starts: Ints
    #: (keys,): rising within a feature, and ending in infinity; and their levels.
    keys: Floats
    levels: Ints
    #: (features,): whether each is binned, and its level for NaN, or -1.
    binned: Bools
    missing: Ints
    #: (features, width): the levels of the small whole numbers, found beforehand.
    small: Ints


def build_lookup(features: Sequence[Feature], offsets: Ints) -> Lookup:
    keys, local = zip(*[feature.keys for feature in features], strict=True)
    sizes = np.fromiter(map(len, keys), np.int64, len(keys))
    levels = np.concatenate(local)
    levels = np.where(levels < 0, -1, levels + np.repeat(offsets[:-1], sizes))
    has_missing = np.array([feature.has_missing for feature in features])
    starts, flat = np.concatenate([[0], np.cumsum(sizes)]), np.concatenate(keys)
    levels = levels.astype(np.int32)
    binned = np.array([isinstance(feature, Bins) for feature in features])
    numbers = np.arange(small_integer_width(len(features)))
    at = starts[:-1, None] + _keys_below(flat, sizes, len(numbers))
    small = np.where(binned[:, None] | (flat[at] == numbers), levels[at], np.int32(-1))
    missing = np.where(has_missing, offsets[1:] - 1, -1).astype(np.int32)
    return Lookup(starts, flat, levels, binned, missing, small)


def narrowed(lookup: Lookup, dtype: np.dtype[Any]) -> Lookup:
    """Return a lookup for float32 or float16 values.

    Such a 0.1 is a little over 0.1. So an edge that is the short decimal of a narrow
    number rises to that number. An edge halfway between two of them is never one.
    """
    keys, is_edge = lookup.keys.copy(), lookup.binned.repeat(np.diff(lookup.starts))
    at = np.flatnonzero(is_edge & (np.abs(keys) < 2.0 ** np.finfo(dtype).nmant))
    narrow = keys[at].astype(dtype)
    at, narrow = at[narrow > keys[at]], narrow[narrow > keys[at]]
    is_short = np.isclose(narrow.astype(str).astype(float), keys[at], 1e-14, 0)
    keys[at[is_short]] = np.minimum(narrow[is_short], keys[at[is_short] + 1])
    return lookup._replace(keys=keys)


def _keys_below(keys: Floats, sizes: Ints, width: int) -> Ints:
    """Count, by feature, the keys below each of 0, 1, ..., ``width - 1``."""
    above = np.clip(np.floor(keys) + 1, 0, width).astype(int)
    cells = np.repeat(np.arange(len(sizes)) * (width + 1), sizes) + above
    counts = np.bincount(cells, minlength=len(sizes) * (width + 1))
    return counts.reshape(-1, width + 1)[:, :-1].cumsum(axis=1)


@formula
def _search(keys: Floats, start: Any, stop: Any, value: Any) -> Any:
    """Return the position of the first key not below ``value``."""
    low, high = np.uintp(start), np.uintp(stop)
    while high - low > np.uintp(32):
        middle = (low + high) >> np.uintp(1)
        low, high = (middle, high) if keys[middle] < value else (low, middle)
    # Counting a few keys has no branch to mispredict.
    at = low
    for k in range(low, high):
        at += np.uintp(keys[k] < value)
    return at


@kernel
def encode_entries(
    columns: Ints,
    values: Floats,
    starts: Ints,
    keys: Floats,
    levels: Ints,
    binned: Bools,
    missing: Ints,
    small: Ints,
) -> Ints:
    """Return the level of each of ``values`` in its column. The rest is a `Lookup`."""
    out = np.empty(len(values), np.int32)
    for e in range(len(values)):
        j, value = columns[e], values[e]
        at = _search(keys, starts[j], starts[j + 1], value)
        known = binned[j] or keys[at] == value
        out[e] = missing[j] if value != value else levels[at] if known else -1
    return out


@kernel
def encode_rows(
    values: Values,
    starts: Ints,
    keys: Floats,
    levels: Ints,
    binned: Bools,
    missing: Ints,
    small: Ints,
) -> Ints:
    """Return the levels of (rows, features) ``values``. The rest is a `Lookup`.

    Small whole numbers are looked up first. Any others are then searched for a column
    at a time, so that the column's keys stay in the cache.
    """
    out = np.empty(values.shape, np.int32)
    width = small.shape[1]
    step, pending = columns_at_once(values), False
    for start in range(0, values.shape[1], step):
        stop = min(start + step, values.shape[1])
        for r in range(values.shape[0]):
            for j in range(np.uintp(start), np.uintp(stop)):
                value = values[r, j]
                whole = int(value if (value >= 0) & (value < width) else 0)
                out[r, j] = small[j, np.uintp(whole)] if whole == value else _PENDING
                pending |= whole != value
    for column in range(values.shape[1] if pending else 0):
        for r in range(values.shape[0]):
            if out[r, column] == _PENDING:
                number = float(values[r, column])
                at = _search(keys, starts[column], starts[column + 1], number)
                level = levels[at] if binned[column] or keys[at] == number else -1
                out[r, column] = level if number == number else missing[column]
    return out
