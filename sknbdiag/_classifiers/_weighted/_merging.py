"""Merge the neighbouring bins of a term whose values the data cannot tell apart.

A number has up to 256 bins, but an effect that is one step needs only two. Along each
ordered axis, the two neighbours whose merging costs the least log loss are merged
first, as in Ward's clustering. All the terms of a call share one budget of loss, which
goes to the cheapest merges. `_simplifying` calls this in step 7 of a fit.
"""

from collections.abc import Sequence

import numpy as np

from ..._additive._terms import Term
from ..._utils._compile import kernel
from ..._utils._typing import Floats, Ints
from ._binning import LevelCounts


def merge_interactions(
    terms: Sequence[Term],
    weights: Sequence[Floats],
    n_bins: Ints,
    budget: float,
) -> list[Term]:
    """Return the terms with bins merged, at a cost of at most ``budget`` nats in all.

    ``weights`` has the loss's curvature in each term's cells. ``n_bins`` is
    (features,), each feature's number of ordered bins, or 0 if none may merge.
    """
    costs = {}
    for t, (term, weight) in enumerate(zip(terms, weights, strict=True)):
        for axis, j in enumerate(term.features):
            size = term.coarse_bins[axis][n_bins[j] - 1] + 1 if n_bins[j] else 0
            if size > 1:
                values = term.values.swapaxes(0, axis)[:size]
                costs[t, axis] = merge_costs(
                    values.reshape(size, -1, values.shape[-1]).copy(),
                    weight.swapaxes(0, axis)[:size].reshape(size, -1).copy(),
                )
    limit = _merge_threshold(list(costs.values()), budget)
    merged, weights = list(terms), list(weights)
    for (t, axis), cost in costs.items():
        if cost.min() > limit:
            continue
        term, weight = merged[t], weights[t]
        starts_bin = np.ones(term.shape[axis], bool)
        starts_bin[1 : len(cost) + 1] = cost > limit
        starts, coarse_bins = np.flatnonzero(starts_bin), list(term.coarse_bins)
        coarse_bins[axis] = (np.cumsum(starts_bin) - 1)[coarse_bins[axis]]
        weights[t] = np.add.reduceat(weight, starts, axis)
        sums = np.add.reduceat(term.values * weight[..., None], starts, axis)
        merged[t] = Term(
            term.features, tuple(coarse_bins), sums / weights[t][..., None]
        )
    return merged


def main_effect_cells(
    main_effects: Floats, levels: LevelCounts, interactions: Sequence[Term] = ()
) -> Ints:
    """Return the (levels,) cell of each level, numbered end to end over the features.

    Neighbouring bins of equal value share a cell, unless one of the ``interactions``
    has a bin edge between them, or the user gave that edge. Every other level has a
    cell of its own.
    """
    starts_bin = ~levels.is_bin | (levels.position == 0) | levels.mask(levels.unmerged)
    starts_bin[1:] |= (main_effects[1:] != main_effects[:-1]).any(axis=1)
    for term in interactions:
        for j, coarse_bins in zip(term.features, term.coarse_bins, strict=True):
            starts_bin[levels.offsets[j] + 1 : levels.offsets[j + 1]] |= (
                np.diff(coarse_bins) != 0
            )
    return np.cumsum(starts_bin) - 1


def merge_main_effects(
    main_effects: Floats,
    weights: Floats,
    levels: LevelCounts,
    features: Ints,
    budget: float,
) -> Floats:
    """Return the (levels, classes) main effects, with some features' bins merged.

    ``weights`` is (levels,), the loss's curvature. Merged bins get their mean value.
    """
    features = np.setdiff1d(features[levels.n_bins[features] > 1], levels.unmerged)
    if not len(features):
        return main_effects
    cell = main_effect_cells(main_effects, levels)
    first = np.flatnonzero(np.diff(cell, prepend=-1))
    values, weight = main_effects[first], np.add.reduceat(weights, first)
    starts = levels.offsets[features]
    spans = zip(
        cell[starts], cell[starts + levels.n_bins[features] - 1] + 1, strict=True
    )
    costs = {
        start: merge_costs(
            values[start:stop, None].copy(), weight[start:stop, None].copy()
        )
        for start, stop in spans
    }
    limit, starts_bin = _merge_threshold(list(costs.values()), budget), weight >= 0
    for start, cost in costs.items():
        starts_bin[start + 1 : start + 1 + len(cost)] = cost > limit
    kept = np.flatnonzero(starts_bin)
    means = np.add.reduceat(values * weight[:, None], kept)
    means /= np.add.reduceat(weight, kept)[:, None]
    return means[(np.cumsum(starts_bin) - 1)[cell]]


def _merge_threshold(costs: list[Floats], budget: float) -> float:
    """Return the cost up to which all merges can be made within the budget."""
    rising = np.sort(np.concatenate([np.zeros(0), *costs]))
    made = rising[np.cumsum(rising) <= budget]
    # It lies halfway to the next cost, so that rounding cannot change which are made.
    return float((made.max(initial=0) + np.append(rising, np.inf)[len(made)]) / 2)


@kernel
def merge_costs(values: Floats, weights: Floats) -> Floats:
    """Merge all the bins of an axis greedily, and return the cost at each bin edge.

    ``values`` is (bins, cells, classes) and ``weights`` is (bins, cells), where the
    cells are those of the term's other axes. Both are overwritten. An edge's cost is
    raised to that of every earlier merge, so that removing the edges under any
    threshold gives a stage of the greedy merging.
    """
    n = len(values)
    costs, next_costs = np.empty(n - 1), np.empty(n)
    # Merged bins form a linked list, in which each goes by its first bin's number.
    # `next_costs` has the cost of merging each with the next, or -1 if not yet known.
    before, after = np.empty(n, np.int64), np.empty(n, np.int64)
    for i in range(n):
        before[i], after[i], next_costs[i] = i - 1, i + 1, -1.0
    highest = 0.0
    for _ in range(n - 1):
        best = i = 0
        while after[i] < n:
            j = after[i]
            if next_costs[i] < 0:
                next_costs[i] = 0.0
                for e in range(values.shape[1]):
                    both = (
                        weights[i, e] * weights[j, e] / (weights[i, e] + weights[j, e])
                    )
                    for c in range(values.shape[2]):
                        next_costs[i] += (
                            both * (values[i, e, c] - values[j, e, c]) ** 2 / 2
                        )
            best, i = i if next_costs[i] < next_costs[best] else best, j
        j, highest = after[best], max(highest, next_costs[best])
        costs[j - 1] = highest
        for e in range(values.shape[1]):
            weights[best, e] += weights[j, e]
            for c in range(values.shape[2]):
                difference = values[j, e, c] - values[best, e, c]
                values[best, e, c] += difference * weights[j, e] / weights[best, e]
        after[best] = after[j]
        if after[j] < n:
            before[after[j]] = best
        next_costs[best] = next_costs[max(before[best], 0)] = -1.0
    return costs
