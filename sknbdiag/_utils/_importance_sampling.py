"""A sample of a long sum's entries, drawn by how much each adds to it."""

import numpy as np

from ._typing import Floats, Floats32, Ints


def draw_by_importance(
    importance: Floats | Floats32, size: float, floor: float = 0.0
) -> tuple[Ints, Floats]:
    """Draw about ``size`` positions in proportion to importance, with their chances.

    Positions are taken at even steps along the running sum of the chances, so no seed
    is needed. Those of importance below ``floor`` are thinned however much room there
    is.
    """
    step = max(importance.sum(dtype=float) / size, floor)
    for _ in range(2):  # the room that sure positions leave goes to the others
        step = max(np.minimum(importance, step).sum(dtype=float) / size, floor)
    chances = np.minimum(importance / step, 1)
    passed = np.floor(np.cumsum(chances, dtype=float) + 0.5)
    passed[1:] -= passed[:-1]
    drawn = np.flatnonzero(passed > 0)
    return drawn, chances[drawn]
