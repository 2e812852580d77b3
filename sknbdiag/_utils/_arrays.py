"""Array operations that several parts of a fit share."""

import numpy as np

from ._typing import Floats, Ints, Values


def sums_by(index: Ints, values: Values, size: int) -> Floats:
    """Add up the columns of (m, n) ``values`` by their (n,) ``index``, as (m, size).

    A column whose index is -1, as an unknown level's is, is dropped.
    """
    shifted = index + 1
    return np.array([np.bincount(shifted, row, size + 1)[1:] for row in values], float)


def number_distinct(keys: Values) -> tuple[Ints, Ints]:
    """Return where each distinct key first occurs, and each key's rank among those.

    ``np.unique`` gives the same, but with a stable sort that takes three times as long.
    """
    order = keys.argsort()
    rising, is_new = keys[order], np.ones(len(keys), bool)
    np.not_equal(rising[1:], rising[:-1], out=is_new[1:])
    ranks = np.empty(len(keys), np.intp)
    ranks[order] = is_new.cumsum() - 1
    return np.minimum.reduceat(order, np.flatnonzero(is_new)), ranks
