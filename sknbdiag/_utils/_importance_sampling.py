"""Importance sampling, which estimates a sum over many rows from those that add most.

A model is usually sure of most rows, and those add almost nothing to a Hessian or to a
sum of residuals. The solver, and `WeightedGNB`'s screening and pruning, skip most such
rows by drawing a sample here.
"""

import numpy as np

from ._typing import Floats, Floats32, Ints


def draw_by_importance(
    importance: Floats | Floats32, size: float, floor: float = 0.0
) -> tuple[Ints, Floats]:
    """Draw about ``size`` positions, and return them with their chances of being drawn.

    A position's chance is in proportion to its importance, but at most 1. Dividing the
    drawn values by their chances then estimates the whole sum. This is systematic
    sampling, at even steps along the running sum of the chances, so it needs no seed.
    Positions of importance below ``floor`` are thinned however large ``size`` is.
    """
    importance = importance.astype(float, copy=False)
    step = max(importance.sum() / size, floor)
    # Chances are capped at 1, and the draws that this frees go to the other positions.
    for _ in range(2 if step > floor else 0):
        step = max(np.minimum(importance, step).sum() / size, floor)
    chances = np.minimum(importance, step) / step
    passed = np.zeros(len(chances) + 1, np.int64)
    passed[1:] = chances.cumsum() + 0.5  # The cast rounds down.
    drawn = np.flatnonzero(passed[1:] > passed[:-1])
    return drawn, chances[drawn]
