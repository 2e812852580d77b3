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
    step = max(importance.sum(dtype=float) / size, floor)
    # Chances are capped at 1, and the draws that this frees go to the other positions.
    for _ in range(2):
        step = max(np.minimum(importance, step).sum(dtype=float) / size, floor)
    chances = np.minimum(importance / step, 1)
    passed = np.floor(np.cumsum(chances, dtype=float) + 0.5)
    passed[1:] -= passed[:-1]
    drawn = np.flatnonzero(passed > 0)
    return drawn, chances[drawn]
