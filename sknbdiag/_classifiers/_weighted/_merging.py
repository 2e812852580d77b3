"""Merge neighbouring bins whose values the data cannot tell apart.

Along each ordered axis, the two neighbours whose merging costs the least log loss are
merged first (Ward's rule). The cheapest merges of all the terms share one budget.
"""

from collections.abc import Sequence

import numpy as np

from ..._additive._terms import Term
from ..._utils._compile import kernel
from ..._utils._typing import Floats, Ints
from ._codes import LevelCounts


def merge_interactions(
    terms: Sequence[Term],
    weights: Sequence[Floats],
    n_bins: Ints,
    budget: float,
) -> list[Term]:
    """``weights`` is the cells' curvature, and ``n_bins`` is by feature.

    All merges together may cost ``budget`` nats.
    """
    costs = {}
    for t, (term, weight) in enumerate(zip(terms, weights, strict=True)):
        for axis, j in enumerate(term.features):
            if (
                n_bins[j] > 1
                and (size := term.coarse_bins[axis][n_bins[j] - 1] + 1) > 1
            ):
                values = term.values.swapaxes(0, axis)[:size]
                costs[t, axis] = border_costs(
                    values.reshape(size, -1, values.shape[-1]).copy(),
                    weight.swapaxes(0, axis)[:size].reshape(size, -1).copy(),
                )
    limit = _dearest_merge(list(costs.values()), budget)
    merged, weights = list(terms), list(weights)
    for (t, axis), cost in costs.items():
        if cost.min() > limit:
            continue
        term, weight = merged[t], weights[t]
        opens = np.ones(term.shape[axis], bool)
        opens[1 : len(cost) + 1] = cost > limit
        starts, codes = np.flatnonzero(opens), list(term.coarse_bins)
        codes[axis] = (np.cumsum(opens) - 1)[codes[axis]]
        weights[t] = np.add.reduceat(weight, starts, axis)
        sums = np.add.reduceat(term.values * weight[..., None], starts, axis)
        merged[t] = Term(term.features, tuple(codes), sums / weights[t][..., None])
    return merged


def cells_of_singles(
    singles: Floats, levels: LevelCounts, interactions: Sequence[Term] = ()
) -> Ints:
    """Number, end to end, the runs of bins of equal value, and the other levels.

    A run also ends wherever one of the ``interactions`` has a cut.
    """
    opens = ~levels.is_bin | (levels.position == 0)
    opens[1:] |= (singles[1:] != singles[:-1]).any(axis=1)
    for term in interactions:
        for j, codes in zip(term.features, term.coarse_bins, strict=True):
            opens[levels.offsets[j] + 1 : levels.offsets[j + 1]] |= np.diff(codes) != 0
    return np.cumsum(opens) - 1


def merge_singles(
    singles: Floats,
    weights: Floats,
    levels: LevelCounts,
    features: Ints,
    budget: float,
) -> Floats:
    """Return (levels, classes) ``singles`` with the bins of some features merged."""
    features = features[levels.n_bins[features] > 1]
    if not len(features):
        return singles
    cell = cells_of_singles(singles, levels)
    first = np.flatnonzero(np.diff(cell, prepend=-1))
    values, weight = singles[first], np.add.reduceat(weights, first)
    starts = levels.offsets[features]
    spans = zip(
        cell[starts], cell[starts + levels.n_bins[features] - 1] + 1, strict=True
    )
    costs = {
        start: border_costs(
            values[start:stop, None].copy(), weight[start:stop, None].copy()
        )
        for start, stop in spans
    }
    limit, opens = _dearest_merge(list(costs.values()), budget), weight >= 0
    for start, cost in costs.items():
        opens[start + 1 : start + 1 + len(cost)] = cost > limit
    kept = np.flatnonzero(opens)
    means = np.add.reduceat(values * weight[:, None], kept)
    means /= np.add.reduceat(weight, kept)[:, None]
    return means[(np.cumsum(opens) - 1)[cell]]


def _dearest_merge(costs: list[Floats], budget: float) -> float:
    """Return the highest cost of a merge that is made."""
    rising = np.sort(np.concatenate([np.zeros(0), *costs]))
    made = rising[np.cumsum(rising) <= budget]
    # Halfway to the next, so that rounding cannot change which are made.
    return float((made.max(initial=0) + np.append(rising, np.inf)[len(made)]) / 2)


@kernel
def border_costs(values: Floats, weights: Floats) -> Floats:
    """Return the nats at which each border between neighbours falls.

    ``values`` is (places, cells, classes) and ``weights`` (places, cells), and both are
    overwritten. A cost is at least that of every earlier merge, so that any limit on it
    gives a stage of the merging.
    """
    n = len(values)
    costs, offers = np.empty(n - 1), np.empty(n)
    # Runs are named by their first place, and linked. A run offers to join the next.
    before, after = np.empty(n, np.int64), np.empty(n, np.int64)
    for i in range(n):
        before[i], after[i], offers[i] = i - 1, i + 1, -1.0
    highest = 0.0
    for _ in range(n - 1):
        best = i = 0
        while after[i] < n:
            j = after[i]
            if offers[i] < 0:  # not yet known
                offers[i] = 0.0
                for e in range(values.shape[1]):
                    both = (
                        weights[i, e] * weights[j, e] / (weights[i, e] + weights[j, e])
                    )
                    for c in range(values.shape[2]):
                        offers[i] += both * (values[i, e, c] - values[j, e, c]) ** 2 / 2
            best, i = i if offers[i] < offers[best] else best, j
        j, highest = after[best], max(highest, offers[best])
        costs[j - 1] = highest
        for e in range(values.shape[1]):
            weights[best, e] += weights[j, e]
            for c in range(values.shape[2]):
                gap = values[j, e, c] - values[best, e, c]
                values[best, e, c] += gap * weights[j, e] / weights[best, e]
        after[best] = after[j]
        if after[j] < n:
            before[after[j]] = best
        offers[best] = offers[max(before[best], 0)] = -1.0
    return costs
