"""Where to cut a numeric column.

Each strategy takes sorted distinct values, their weights as (values, classes) and a
number of bins, and returns rising cuts. A value equal to a cut is in the lower bin.
"""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from .._measures import entropy_terms
from .._typing import Array

Strategy = Callable[[Array, Array, int], Array]

# Cuts stand a few rounding errors high, so that a value which is exactly on one
# stays in the lower bin when the whole column is rescaled.
_SLACK = 4 * np.finfo(float).eps


def cuts_before(values: Array, positions: Array) -> Array:
    """Return the cut between ``values[p - 1]`` and ``values[p]`` for each position."""
    largest = np.finfo(float).max
    low, high = values[positions - 1], values[positions]
    with np.errstate(invalid="ignore", over="ignore"):
        slack = _SLACK * np.maximum(np.abs(low), np.abs(high))
        middle = low / 2 + high / 2 + np.minimum(slack, high / 4 - low / 4)
    middle = np.where(
        np.isinf(low), -largest, np.where(np.isinf(high), largest, middle)
    )
    return np.where(middle < high, middle, low)


def quantile_cuts(values: Array, weights: Array, n_bins: int) -> Array:
    """Equal-frequency bins. A value heavier than a bin's share gets its own."""
    weight = weights.sum(axis=1)
    running = np.concatenate([[0], np.cumsum(weight)])
    borders = np.array(sorted(_heavy_borders(weight, n_bins)))
    mass, room = np.diff(running[borders]), np.diff(borders)
    shares = np.ones(len(mass), dtype=int)
    if len(mass) == 1:
        shares[0] = n_bins
    for _ in range(n_bins - shares.sum()):
        shares[np.argmax(np.where(shares < room, mass / shares, -1))] += 1
    positions = [borders[1:-1]]
    for (start, stop), share in zip(pairwise(borders), shares, strict=True):
        if share > 1:
            part = running[start : stop + 1] - running[start]
            wanted = part[-1] * np.arange(1, share) / share
            above = np.searchsorted(part, wanted)
            nearest = above - (wanted - part[above - 1] <= part[above] - wanted)
            positions.append(start + np.clip(nearest, 1, stop - start - 1))
    return cuts_before(values, np.unique(np.concatenate(positions)))


def _heavy_borders(weight: Array, n_bins: int) -> set[int]:
    """Return the positions that fence in each value which fills a bin alone."""
    borders, rest = {0, len(weight)}, weight.sum()
    if weight.max() * n_bins < rest:
        return borders
    for taken, position in enumerate(np.argsort(-weight, kind="stable")[: n_bins - 1]):
        fenced = borders | {position, position + 1}
        if weight[position] * (n_bins - taken) < rest or len(fenced) > n_bins + 1:
            break
        borders, rest = fenced, rest - weight[position]
    return borders


def uniform_cuts(values: Array, weights: Array, n_bins: int) -> Array:
    """Bins of equal width over the finite values."""
    low, high = values[np.isfinite(values)][[0, -1]]
    share = np.arange(1, n_bins) / n_bins
    slack = min(_SLACK * max(abs(low), abs(high)), high / 4 / n_bins - low / 4 / n_bins)
    return np.unique(low * (1 - share) + high * share + slack)


def mdl_cuts(values: Array, weights: Array, n_bins: int) -> Array:
    """Fayyad and Irani's (1993) cuts, the most informative first, up to ``n_bins``."""
    running = np.vstack([np.zeros(weights.shape[1]), np.cumsum(weights, axis=0)])
    splits = {(0, len(values)): _best_split(running)}
    while len(splits) < n_bins:
        (start, stop), (gain, offset) = max(splits.items(), key=lambda item: item[1][0])
        if gain <= 0:
            break
        del splits[start, stop]
        for low, high in (start, start + offset), (start + offset, stop):
            splits[low, high] = _best_split(running[low : high + 1])
    return cuts_before(values, np.array(sorted(start for start, _ in splits))[1:])


def _best_split(running: Array) -> tuple[float, int]:
    """Return the bits that the best cut gains, 0 if it fails MDL, and its position."""
    whole = running[-1] - running[0]
    n = whole.sum()
    if len(running) < 3 or n <= 1:
        return 0.0, 0

    def bits(counts: Array) -> Array:
        nats = entropy_terms(counts).sum(axis=-1) - entropy_terms(counts.sum(axis=-1))
        return nats / np.log(2)

    def description(counts: Array) -> float:
        return float(
            np.count_nonzero(counts) * bits(counts) / max(counts.sum(), 1e-300)
        )

    left, right = running[1:-1] - running[0], running[-1] - running[1:-1]
    gains = bits(whole) - bits(left) - bits(right)
    best = int(np.argmax(np.round(gains / n, 12)))
    cost = np.log2(n - 1) + np.log2(
        float(3 ** min(int(np.count_nonzero(whole)), 600) - 2)
    )
    cost += description(left[best]) + description(right[best]) - description(whole)
    return (float(gains[best]), best + 1) if gains[best] > max(cost, 1e-9) else (0.0, 0)


STRATEGIES: dict[str, Strategy] = {
    "quantile": quantile_cuts,
    "uniform": uniform_cuts,
    "mdl": mdl_cuts,
}
