"""The 95% interval of each cell of a term, which `_final_model` stores.

A cell's standard error comes from the loss's curvature in it, with all the other terms
held fixed. The functions here take ``sums`` of shape (*cells, 1 + 2 m): each cell's
weight, its m summed residuals, and their m summed variances. They return the
`Term.margins`, which say how far an interval reaches below and above the value.
"""

import numpy as np

from ..._utils._measures import Z
from ..._utils._typing import Floats, Ints
from ._binning import LevelCounts
from ._merging import main_effect_cells

#: This is added to a cell's curvature, and keeps an empty cell's interval finite. It
#: was set by the coverage that ``python -m benchmarks terms`` simulates.
_INTERVAL_PSEUDO_COUNT = 0.25


def interaction_margins(sums: Floats) -> Floats:
    """Return an interaction's (*axes, 2, m) margins."""
    sums = np.asfortranarray(sums)  # numpy is slow along a short last axis in memory.
    steps, variances = _steps_and_variances(sums)
    counts = sums[..., :1] + 1e-9
    # Purifying subtracted a mean along each axis, so the same is done to the estimate.
    for axis in range(sums.ndim - 1):
        shares = counts / counts.sum(axis=axis, keepdims=True)
        steps = steps - (shares * steps).sum(axis=axis, keepdims=True)
        of_mean = (shares**2 * variances).sum(axis=axis, keepdims=True)
        variances = variances * (1 - 2 * shares) + of_mean
    return _margins(steps, variances)


def main_effect_margins(
    main_effects: Floats, level_sums: Floats, levels: LevelCounts
) -> tuple[Ints, Floats]:
    """Return the ``coarse_bins`` and the ``margins`` of `MainEffects`."""
    cell = main_effect_cells(main_effects, levels)
    first = np.flatnonzero(np.diff(cell, prepend=-1))
    sums, feature_of = np.add.reduceat(level_sums, first), levels.feature_of[first]

    def by_feature(values: Floats) -> Floats:
        return np.array(
            [np.bincount(feature_of, v)[feature_of] for v in values.T], float
        ).T

    steps, variances = _steps_and_variances(sums)
    # Centring subtracted each feature's mean, so the same is done to the estimate.
    shares = sums[:, :1] / np.maximum(by_feature(sums[:, :1]), 1e-300)
    steps = steps - by_feature(shares * steps)
    variances = variances * (1 - 2 * shares) + by_feature(shares**2 * variances)
    coarse_bins = cell - cell[levels.offsets[levels.feature_of]]
    return coarse_bins, _margins(steps, variances)[cell]


def _steps_and_variances(sums: Floats) -> tuple[Floats, Floats]:
    """Return what an unsmoothed fit would add to each cell, and that fit's variance."""
    m = sums.shape[-1] // 2
    residuals, curvature = sums[..., 1 : 1 + m], sums[..., 1 + m :]
    variances = 1 / (curvature + _INTERVAL_PSEUDO_COUNT)
    return residuals * variances, variances


def _margins(steps: Floats, variances: Floats) -> Floats:
    """Return margins that also cover the interval of the unsmoothed estimate.

    The value is shrunk toward 0 and toward its neighbours, so an interval around it
    alone would miss a large or a sharp effect.
    """
    reach = Z * np.sqrt(np.maximum(variances, 0))
    margins = np.empty((*steps.shape[:-1], 2, steps.shape[-1]), np.float32)
    margins[..., 0, :] = reach - np.minimum(steps, 0)
    margins[..., 1, :] = reach + np.maximum(steps, 0)
    return np.asarray(margins)
