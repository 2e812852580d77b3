"""Which levels get pair tables when not all can.

A fit asks this after it has counted single levels, and before it counts pairs.
"""

from bisect import bisect_right
from typing import NamedTuple

import numpy as np

from .._utils._measures import information_terms
from .._utils._typing import Bools, Floats, Ints
from ._layout import Layout, pair_index_counts


class Budget(NamedTuple):
    """What a model may spend on pairs, and what each cell costs it.

    A cell takes ``bytes_per_count`` for each class, and ``bytes_per_cell`` besides.
    At most ``max_features`` features are paired, whatever the ``memory``.
    """

    memory: float
    n_classes: int
    bytes_per_count: int
    bytes_per_cell: int = 0
    max_features: float = np.inf

    def cost(self, pair_indices: Ints) -> float:
        """Return the bytes needed by features with so many pair indices each."""
        pair_indices = pair_indices.astype(float)
        cells = (pair_indices.sum() ** 2 - (pair_indices**2).sum()) / 2
        # Up to three tables are by class, pair index and feature.
        margins = (
            3 * pair_indices.sum() * np.count_nonzero(pair_indices) if cells else 0
        )
        per_cell = self.n_classes * self.bytes_per_count + self.bytes_per_cell
        return float(cells * per_cell + margins * self.n_classes * 8)

    def is_full(self, layout: Layout) -> bool:
        """Whether it is the number of features, and not memory, that ended a layout."""
        return len(layout.features) + 1 > self.max_features

    def allows(self, pair_indices: Ints) -> bool:
        few = np.count_nonzero(pair_indices) <= self.max_features
        return bool(few and self.cost(pair_indices) <= self.memory)


def choose_levels(
    marginals: Floats, offsets: Ints, budget: Budget, eligible: Bools | None = None
) -> Bools:
    """Return a mask of the levels to table: all ``eligible`` ones, or the best.

    ``marginals`` is the (classes, levels) counts, and ``eligible`` is by level.
    """
    sizes = np.diff(offsets)
    feature_of = np.repeat(np.arange(len(sizes)), sizes)
    if eligible is None:
        eligible = np.ones(len(feature_of), dtype=bool)

    def own(levels: Ints | Bools) -> Ints:
        return np.bincount(feature_of[levels], minlength=len(sizes))

    def fits(levels: Ints | Bools) -> bool:
        return budget.allows(pair_index_counts(own(levels), sizes))

    if fits(eligible):
        return eligible
    totals = marginals.sum(axis=0)
    # A level that one row has, or all rows but one, can show no dependence.
    minority = np.minimum(totals, _rest(totals, feature_of))
    wanted = np.flatnonzero(eligible & (minority > 1))
    # Information about the class finds the useful words of a text. Frequency keeps
    # the features that only matter jointly ahead of an identifier's values.
    expected = np.outer(marginals.sum(axis=1) / marginals.sum(), totals[wanted])
    information = information_terms(marginals[:, wanted], expected).sum(axis=0)
    merit = np.round(information + np.log(minority[wanted]), 6)
    order = wanted[np.argsort(-merit, kind="stable")]
    n_taken = bisect_right(
        range(1, len(order) + 1), False, key=lambda n: not fits(order[:n])
    )
    is_paired = np.zeros(len(feature_of), dtype=bool)
    is_paired[order[:n_taken]] = True
    counts = own(is_paired)
    if np.count_nonzero(counts) < 2:
        return np.zeros_like(is_paired)
    # A level that is alone in its feature's shared pair index has a table already.
    return is_paired | (eligible & ((counts > 0) & (counts == sizes - 1))[feature_of])


def _rest(totals: Floats, feature_of: Ints) -> Floats:
    """Return the weight of the other levels of each level's feature."""
    return np.bincount(feature_of, totals)[feature_of] - totals
