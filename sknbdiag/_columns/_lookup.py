"""Numbers to levels, by compiled search in flat arrays.

The encoder builds one `Lookup` from all its features, and runs these kernels on every
block of rows.
"""

from typing import Any, NamedTuple

import numpy as np

from .._utils._compile import kernel
from .._utils._typing import Bools, Floats, Ints, Values
from ._input import columns_at_once, small_integer_width
from ._number_counts import starts_of

#: Marks a value that `Lookup.small` does not hold, until it is searched for.
_PENDING = -2
#: The rows that are searched together, few enough to stay in the first cache.
_TILE = 128


class Lookup(NamedTuple):
    """Every feature's keys, end to end, in the order that the kernels take them.

    A key is a bin's upper end, or a numeric category. A number gets the level of the
    first key that is not below it: always in a binned feature, and otherwise only if
    the two are equal. If they are not, it gets the level of the feature's last key.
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


def build_lookup(
    ends: Floats,
    listed: list[tuple[Floats, Ints]],
    n_bins: Ints,
    offsets: Ints,
    has_missing: Bools,
) -> Lookup:
    """Return the lookup of an encoder, whose arrays of those names are the last three.

    ``ends`` is its `BinTable.ends`, and ``listed`` its other features'
    `Categories.keys`.
    """
    binned, sizes = n_bins > 0, n_bins.copy()
    sizes[~binned] = [len(keys) for keys, _ in listed]
    starts = starts_of(sizes)

    # A feature's bins are in the order of their levels.
    flat = ends
    levels = np.arange(starts[-1]) + np.repeat(offsets[:-1] - starts[:-1], sizes)
    if listed:  # its categories may not be, so they bring their own
        keys, local = map(np.concatenate, zip(*listed, strict=True))
        flat, is_edge = np.empty(starts[-1]), binned.repeat(sizes)
        flat[is_edge], flat[~is_edge] = ends, keys
        first = offsets[:-1][~binned].repeat(sizes[~binned])
        levels[~is_edge] = np.where(local < 0, -1, local + first)
    levels = levels.astype(np.int32)

    # Flags, codes and counts are small whole numbers: search for those once, here.
    numbers = np.arange(small_integer_width(len(sizes)))
    at = starts[:-1, None] + _keys_below(flat, sizes, len(numbers))
    is_known = binned[:, None] | (flat[at] == numbers)
    small = levels[np.where(is_known, at, starts[1:, None] - 1)]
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
    """Return the level of each of ``values`` in its column. The rest is a `Lookup`.

    Small whole numbers are looked up. The others are searched for, each step for many
    of them at once, so that no step waits for the one before.
    """
    out = np.empty(len(values), np.int32)
    # By value that is searched for: its entry, and the run of keys that is left.
    state = np.empty((_TILE, 3), np.int64)
    for top in range(0, len(values), _TILE):
        n, longest = 0, 0
        for e in range(np.uintp(top), np.uintp(min(top + _TILE, len(values)))):
            j, value = np.uintp(columns[e]), values[e]
            if 0 <= value < small.shape[1] and int(value) == value:
                out[e] = small[j, np.uintp(value)]
            else:
                length = starts[j + np.uintp(1)] - starts[j]
                state[n, 0], state[n, 1], state[n, 2] = e, starts[j], length
                n, longest = n + 1, max(longest, length)
        while longest > 1:  # a binary search with no branch to mispredict
            longest -= longest >> 1
            for k in range(n):
                half = state[k, 2] >> 1
                key = keys[np.uintp(state[k, 1] + half - (half > 0))]
                state[k, 1] += half * (key < values[np.uintp(state[k, 0])])
                state[k, 2] -= half
        for k in range(n):
            entry, at = np.uintp(state[k, 0]), np.uintp(state[k, 1])
            j, value = np.uintp(columns[entry]), values[entry]
            if not (binned[j] or keys[at] == value):
                at = np.uintp(starts[columns[entry] + 1] - 1)
            out[entry] = missing[j] if value != value else levels[at]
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

    Small whole numbers are looked up first. A column with any others is then searched,
    each step for many rows at once, so that no step waits for the one before.
    """
    (n_rows, n_features), width = values.shape, small.shape[1]
    out, n_others = np.empty(values.shape, np.int32), 0
    for j in range(n_features):
        n_others += not (
            0 <= values[0, j] < width and values[0, j] == int(values[0, j])
        )
    # Judged by the first row, looking up may not be worth its pass.
    pending = search_all = 2 * n_others > n_features
    step = columns_at_once(values)
    for start in range(0, 0 if search_all else n_features, step):
        stop = min(start + step, n_features)
        for r in range(n_rows):
            for k in range(np.uintp(start), np.uintp(stop)):
                value = values[r, k]
                whole = int(value if (value >= 0) & (value < width) else 0)
                out[r, k] = small[k, np.uintp(whole)] if whole == value else _PENDING
                pending |= whole != value

    column, at = np.empty(_TILE), np.empty(_TILE, np.int64)
    for top in range(0, n_rows if pending else 0, _TILE):
        tile, found = values[top : top + _TILE], out[top : top + _TILE]
        n = len(tile)
        for j in range(n_features):
            r = 0
            while not search_all and r < n and found[r, j] != _PENDING:
                r += 1
            if r == n:
                continue
            first, length = starts[j], starts[j + 1] - starts[j]
            for r in range(n):
                column[r], at[r] = tile[r, j], first
            if length <= 20:  # counting a few keys is faster, since it vectorizes
                last = first + length - 1  # which is infinity, and so never counts
                for e in range(first, last, 4):
                    a, b = keys[e], keys[e + 1]
                    c, d = keys[min(e + 2, last)], keys[min(e + 3, last)]
                    for r in range(n):
                        x = column[r]
                        at[r] += int(a < x) + int(b < x) + int(c < x) + int(d < x)
                length = 1
            while length > 1:
                half = length >> 1
                for r in range(n):
                    at[r] += half * (keys[np.uintp(at[r] + half - 1)] < column[r])
                length -= half
            is_binned, if_missing, shift = binned[j], missing[j], levels[first] - first
            for r in range(n if is_binned else 0):
                found[r, j] = at[r] + shift if column[r] == column[r] else if_missing
            unseen = levels[starts[j + 1] - 1]
            for r in range(0 if is_binned else n):
                level = levels[at[r]] if keys[at[r]] == column[r] else unseen
                found[r, j] = level if column[r] == column[r] else if_missing
    return out
