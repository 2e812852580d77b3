"""Maximum spanning trees on conditional mutual information."""

import numpy as np

from .._compile import formula, kernel
from .._typing import Array
from ._evidence import DECIMALS
from ._left_out import LeftOut

# What a count of 0, 1, 2, ... adds to N ln N when it grows by one.
_STEPS = np.diff(np.arange(2**14) * np.log(np.arange(2**14).clip(1)))


def left_out_information(rows: LeftOut) -> Array:
    """Return I(X_i;X_j|C) by row and pair, without that row; up to a factor a row."""
    evidence, (_, counts) = rows.evidence, rows.pairs
    information, n = evidence.conditional_information, evidence.counts.classes.sum()
    return _without_rows(information, n, rows.removed, *counts[:4], _STEPS)


@formula
def _step(count: float, removed: float, steps: Array) -> float:
    if removed == 1 and count < len(steps) and int(count) == count:
        return steps[int(count)]
    whole = count + removed
    return whole * np.log(max(whole, 1e-300)) - count * np.log(max(count, 1e-300))


@kernel
def _without_rows(
    information: Array,
    n: float,
    removed: Array,
    n_c: Array,
    n_a: Array,
    n_b: Array,
    n_ab: Array,
    steps: Array,
) -> Array:
    # n I(X_i;X_j|C) sums N ln N over cells and classes, less that over both margins.
    out = np.empty((len(n_c), n_c.shape[1]))
    for r in range(len(out)):
        unit = removed[r]
        for p in range(out.shape[1]):
            lost = _step(n_ab[r, p], unit, steps) + _step(n_c[r, p], unit, steps)
            lost -= _step(n_a[r, p], unit, steps) + _step(n_b[r, p], unit, steps)
            out[r, p] = np.rint((information[p] - lost / n) * 10.0**DECIMALS)
    return out


@kernel
def spanning_trees(weights: Array, members: Array, root: int) -> Array:
    """Return each feature's parent, or -1, for each row of ``weights`` by pair.

    This is Prim's algorithm over the features that ``members`` flags. Of equal
    weights the earlier pair wins, which makes the tree unique.
    """
    width = len(members)
    parents = np.empty((len(weights), width), np.int64)
    outside, via = np.empty(width, np.int64), np.empty(width, np.int64)
    best = np.empty(width)
    for r in range(len(weights)):
        left, newest = 0, root
        for j in range(width):
            outside[left], best[j], via[j], parents[r, j] = j, -np.inf, 0, -1
            left += members[j] and j != root
        while left:
            at, top, top_via = 0, -np.inf, 0
            for o in range(left):
                j = outside[o]
                low, high = min(newest, j), max(newest, j)
                pair = (low * (2 * width - low - 1) >> 1) + high - low - 1
                weight = weights[r, np.uintp(pair)]
                if weight > best[j] or (weight == best[j] and pair < via[j]):
                    best[j], via[j], parents[r, j] = weight, pair, newest
                if best[j] > top or (best[j] == top and via[j] < top_via):
                    at, top, top_via = o, best[j], via[j]
            newest, left = outside[at], left - 1
            outside[at] = outside[left]
    return parents
