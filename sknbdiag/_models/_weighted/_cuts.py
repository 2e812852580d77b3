"""Bins that grow finer toward both ends of a column."""

import numpy as np

from ..._encoding._binning import cuts_before
from ..._typing import Array


def tail_cuts(values: Array, weights: Array, n_bins: int) -> Array:
    """Cut at the quantiles (1 - cos πt) / 2, for evenly spaced t.

    A value much heavier than a bin's share counts as one share, in a bin of its own.
    """
    weight, opens = weights.sum(axis=1), np.zeros(len(values) + 1, bool)
    share = weight.sum() / n_bins
    if weight.max() > share:
        for _ in range(8):
            share = np.minimum(weight, share).sum() / n_bins
        share = max(share, np.median(weight))
        heavy = np.flatnonzero(weight > 2 * share)
        heavy = heavy[np.argsort(-weight[heavy], kind="stable")[: (n_bins - 1) // 3]]
        weight[heavy], opens[heavy], opens[heavy + 1] = share, True, True
    running, n_left = np.cumsum(weight), n_bins - np.count_nonzero(opens[1:-1])
    quantiles = np.round((1 - np.cos(np.arange(1, n_left) * (np.pi / n_left))) / 2, 12)
    positions = np.searchsorted(running - weight / 2, quantiles * running[-1])
    opens[positions.clip(1, len(values) - 1)] = True
    return cuts_before(values, np.flatnonzero(opens[1:-1]) + 1)
