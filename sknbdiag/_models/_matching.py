"""Greedy matching of each row's value pairs."""

import numpy as np

from .._base._compile import kernel, lowest_bit
from .._base._typing import Bits, Bools, Floats, Floats32, Ints
from .._counts._layout import pair_index

#: Rows are matched 64 * _WORDS at a time: a slot's bits fill one cache line.
_WORDS = 8


def tie_breaks(ratios: Floats) -> Floats32:
    """Return values that rise with abs(δ_s), given the ratios whose log it is."""
    return np.maximum(ratios, 1 / ratios).astype(np.float32)


def qualifies(strength: Floats32, threshold: float) -> Bools:
    """Return where abs(ε) exceeds a threshold, which may be too large for float32."""
    return strength > np.float32(min(threshold, float(np.finfo(np.float32).max)))


def rank_keys(strength: Floats32, ties: Floats32, threshold: float) -> Bits:
    """Pack abs(ε) and the tie-break into one sortable word; 0 does not qualify.

    Both are float32, whose bits sort as its values do. The rounding makes values
    that are equal on paper tie, however their counts were added up.
    """
    keys = strength.view(np.uint32).astype(np.uint64) << np.uint64(32)
    keys |= ties.view(np.uint32)
    keys *= qualifies(strength, threshold)
    return keys


@kernel
def match_ranked(slots: Ints, first: Ints, second: Ints, n_slots: int) -> Ints:
    """Return the ranks that each row takes from a list of slot pairs, then -1.

    ``slots`` is (rows, paired features), and ``first`` and ``second`` are the pairs'
    slots, best first. The result is (rows, paired features // 2).

    Each slot has a bit for every row that holds it and has not used it yet, so one
    AND offers a pair to 64 rows.
    """
    n_rows, width = slots.shape
    taken, found = np.empty((n_rows, width // 2), np.int32), np.empty(n_rows, np.uintp)
    for r in range(n_rows):
        found[r] = 0
        for j in range(width // 2):
            taken[r, j] = -1
    free = np.empty((n_slots + 1, _WORDS), np.uint64)
    for start in range(0, n_rows, 64 * _WORDS):
        for slot in range(len(free)):
            for word in range(_WORDS):
                free[slot, word] = 0
        for r in range(min(64 * _WORDS, n_rows - start)):
            word, bit = r >> 6, np.uint64(1) << np.uint64(r & 63)
            for j in range(width):
                free[slots[np.uintp(start + r), j], np.uintp(word)] |= bit
        for rank in range(len(first)):
            a, b = np.uintp(first[rank]), np.uintp(second[rank])
            anywhere = np.uint64(0)
            for word in range(_WORDS):
                anywhere |= free[a, word] & free[b, word]
            if not anywhere:
                continue
            for word in range(_WORDS):
                both = free[a, word] & free[b, word]
                free[a, word] ^= both
                free[b, word] ^= both
                while both:
                    row = np.uintp(start + 64 * word + lowest_bit(both))
                    taken[row, found[row]] = rank
                    found[row] += 1
                    both &= both - np.uint64(1)
    return taken


@kernel
def match_keys(keys: Bits, width: int) -> Ints:
    """Return the feature pairs that each row takes by its own keys, then -1.

    ``keys`` is (rows, feature pairs) from `rank_keys`, and the result is (rows,
    width // 2).

    Two features that are each other's best free partner are a pair of the greedy
    matching, so following best partners finds it with no sort.
    """
    taken = np.empty((len(keys), width // 2), np.int64)
    square = np.empty((width, width), np.uint64)
    # `free` is all ones or all zeros, to mask the keys of features already taken.
    free, chain = np.empty(width, np.uint64), np.empty(width, np.int64)
    for r in range(len(keys)):
        p = np.uintp(0)
        for i in range(width):
            free[i], square[i, i] = ~np.uint64(0), 0
            for j in range(np.uintp(i + 1), np.uintp(width)):
                square[i, j] = square[j, i] = keys[r, p]
                p += np.uintp(1)
        found = 0
        for start in range(width):
            chain[0], depth = start, int(free[start] != 0)
            while depth:
                i = chain[depth - 1]
                best, partner = np.uint64(0), -1
                for j in range(width):
                    key = square[np.uintp(i), j] & free[j]
                    partner = j if key > best else partner
                    best = max(best, key)
                if partner < 0:
                    free[i], depth = 0, depth - 1
                elif depth > 1 and partner == chain[depth - 2]:
                    low, high = min(i, partner), max(i, partner)
                    taken[r, found] = pair_index(low, high, width)
                    free[i] = free[partner] = 0
                    found, depth = found + 1, depth - 2
                else:
                    chain[depth], depth = partner, depth + 1
        for rest in range(found, width // 2):
            taken[r, rest] = -1
    return taken
