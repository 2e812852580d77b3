"""Bins that grow finer toward both ends of a column."""

import numpy as np

from ..._encoding._binning import cuts_before
from ..._typing import Array


def tail_cuts(values: Array, weights: Array, n_bins: int) -> Array:
    """Cut at the quantiles (1 - cos πt) / 2, for evenly spaced t.

    A value heavier than a bin's share counts as one share, and gets its own bin.
    """
    weight = weights.sum(axis=1)
    share = weight.sum() / n_bins
    for _ in range(8):
        share = np.minimum(weight, share).sum() / n_bins
    share = max(share, np.median(weight))
    heavy = np.flatnonzero(weight > 2 * share)
    heavy = heavy[np.argsort(-weight[heavy], kind="stable")[: (n_bins - 1) // 3]]
    fences = np.union1d(heavy, heavy + 1)
    fences = fences[(fences > 0) & (fences < len(values))]
    weight[heavy] = share
    running = np.cumsum(weight)
    turns = np.linspace(0, np.pi, n_bins - len(fences) + 1)[1:-1]
    wanted = np.round((1 - np.cos(turns)) / 2, 12) * running[-1]
    positions = np.searchsorted(running - weight / 2, wanted).clip(1, len(values) - 1)
    return cuts_before(values, np.union1d(positions, fences))
