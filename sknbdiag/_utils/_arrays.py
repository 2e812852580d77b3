"""Array operations that several parts of a fit share."""

import numpy as np

from ._typing import Floats, Ints, Values


def sums_by(index: Ints, values: Values, size: int) -> Floats:
    """Add up the columns of (m, n) ``values`` by their (n,) ``index``, as (m, size).

    A column whose index is -1, as an unknown level's is, is dropped.
    """
    shifted = index + 1
    return np.array([np.bincount(shifted, row, size + 1)[1:] for row in values], float)
