"""Greedy matching of each row's value pairs.

`SymmetricGNB` and `AsymmetricGNB` rank all value pairs once, in their fit. At
prediction each row goes down that list, and takes every pair of its own values whose
features are both still free.
"""

import numpy as np

from .._utils._compile import kernel
from .._utils._parallel import slices
from .._utils._typing import Bits, Bools, Floats, Floats32, Ints

#: Rows are matched 64 * _WORDS at a time: a level's bits fill one cache line.
_WORDS = 8
#: The 64 powers of two all leave different remainders modulo 67. This gives a power's
#: exponent by its remainder, and so finds a word's lowest bit with no loop.
_BIT_OF = np.zeros(67, np.int64)
_BIT_OF[[2**bit % 67 for bit in range(64)]] = range(64)


def qualifies(strength: Floats32, threshold: float) -> Bools:
    """Return where abs(ε) exceeds a threshold, which may be too large for float32."""
    return strength > np.float32(min(threshold, float(np.finfo(np.float32).max)))


def best_first(strength: Floats32, ratios: Floats) -> Ints:
    """Order value pairs by falling abs(ε), then by abs(δ_s), then as they came.

    ``strength`` is their (pairs,) abs(ε). δ_s is the log of the (classes, pairs)
    ``ratios``, and its largest over the classes counts.
    """
    ties = np.maximum(ratios, 1 / ratios).max(axis=0).astype(np.float32)
    # The bits of a float32 sort as its values do, so one word holds both keys. The
    # rounding makes values that are equal on paper tie, however they were added up.
    keys = strength.view(np.uint32).astype(np.uint64) << np.uint64(32)
    keys |= ties.view(np.uint32)
    return np.argsort(~keys, kind="stable")


def match_ranked(
    pair_indices: Ints, first: Ints, second: Ints, n_pair_indices: int
) -> Ints:
    """Return the ranks that each row takes from a list of value pairs, then -1.

    ``pair_indices`` is (rows, paired features), and ``first`` and ``second`` are the
    pairs' pair indices, best first. The result is (rows, paired features // 2).
    """
    taken = np.full((len(pair_indices), pair_indices.shape[1] // 2), -1, np.int32)
    free = np.empty((n_pair_indices + 1, _WORDS), np.uint64)
    for span in slices(len(pair_indices), 64 * _WORDS):
        free[:] = 0
        _match(
            pair_indices[span],
            first,
            second,
            free,
            np.zeros(64 * _WORDS, np.uintp),
            taken[span],
        )
    return taken


@kernel
def _match(
    pair_indices: Ints, first: Ints, second: Ints, free: Bits, found: Ints, taken: Ints
) -> None:
    """Write `match_ranked` for a few rows. ``free`` and ``found`` start as zeros.

    In ``free``, each level has a bit for every row that holds it and has not used it
    yet, so one AND offers a pair to 64 rows. ``found`` counts each row's pairs.
    """
    for r in range(len(pair_indices)):
        word, bit = np.uintp(r >> 6), np.uint64(1) << np.uint64(r & 63)
        for j in range(pair_indices.shape[1]):
            free[pair_indices[r, j], word] |= bit
    for rank in range(len(first)):
        a, b = np.uintp(first[rank]), np.uintp(second[rank])
        anywhere = np.uint64(0)
        for w in range(_WORDS):
            anywhere |= free[a, w] & free[b, w]
        for w in range(_WORDS if anywhere else 0):
            both = free[a, w] & free[b, w]
            free[a, w] ^= both
            free[b, w] ^= both
            while both:
                rest = both & (both - np.uint64(1))
                row = np.uintp(64 * w + _BIT_OF[(both ^ rest) % np.uint64(67)])
                taken[row, found[row]] = rank
                found[row] += 1
                both = rest
