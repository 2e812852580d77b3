"""Where each pair of levels is counted.

`_counting` fills the cells in this order, and the classifiers read them by it.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from .._utils._arrays import sums_by
from .._utils._typing import Bools, Floats, Ints


class Layout:
    """The cells of all the pair tables, in one flat array.

    A *paired level* is one whose pairs are counted, which is every level unless memory
    is short. Each has a *pair index*, its number among those. A feature with any paired
    level is a *paired feature*. Its other levels share one last pair index, so that its
    tables still hold all the rows.

    The pair indices ``a < b`` of two different features meet in the cell ``row_start[a]
    + b``. No cell is spent on two levels of one feature.

    ``offsets`` is (features + 1,), as in the encoder, and ``is_paired`` is (levels,).
    """

    def __init__(self, offsets: Ints, is_paired: Bools) -> None:
        self.offsets, self.is_paired = offsets, is_paired
        sizes = np.diff(offsets)
        feature_of = np.repeat(np.arange(len(sizes)), sizes)
        own = np.bincount(feature_of[is_paired], minlength=len(sizes))
        pair_indices = pair_index_counts(own, sizes)
        first = np.cumsum(pair_indices) - pair_indices
        rank = np.cumsum(is_paired) - 1 - (np.cumsum(own) - own)[feature_of]
        pair_index_of = first[feature_of] + np.where(is_paired, rank, own[feature_of])

        #: The paired features. A *position* is an index into this.
        self.features = np.flatnonzero(own)
        #: (paired features + 1,): where each one's pair indices begin.
        self.index_offsets = np.concatenate(
            [[0], np.cumsum(pair_indices[self.features])]
        )
        self.n_pair_indices = int(self.index_offsets[-1])
        #: By level, with a last entry so that level -1 has pair index -1.
        self.pair_index_of = np.append(
            np.where(own[feature_of], pair_index_of, -1), -1
        ).astype("i4")
        #: By pair index: its level, or -1 for a shared one.
        self.level_of = np.full(self.n_pair_indices, -1)
        self.level_of[pair_index_of[is_paired]] = np.flatnonzero(is_paired)
        #: By pair index: its feature's position.
        self.position_of = np.repeat(
            np.arange(len(self.features)), pair_indices[self.features]
        )

        # A pair index's row of cells has those of all the later features.
        later = self.index_offsets[self.position_of + 1]
        self._row_first = np.concatenate([[0], np.cumsum(self.n_pair_indices - later)])
        self.row_start = self._row_first[:-1] - later
        self.n_cells = int(self._row_first[-1])

    @cached_property
    def pairs(self) -> tuple[Ints, Ints]:
        """The positions of both features of every pair, in the order of the cells."""
        first, second = np.triu_indices(len(self.features), 1)
        return first, second

    def pair_of(self, i: Ints | int, j: Ints) -> Ints:
        """Return the index in `pairs` of positions ``i < j``."""
        return i * (2 * len(self.features) - i - 1) // 2 + j - i - 1

    def by_pair_index(self, marginals: Floats) -> Floats:
        """Add up (classes, levels) counts, as (classes, pair indices)."""
        return sums_by(self.pair_index_of[:-1], marginals, self.n_pair_indices)

    def commonest(self, weights: Floats) -> Ints:
        """Return each paired feature's heaviest pair index."""
        return np.lexsort((-weights, self.position_of))[self.index_offsets[:-1]]

    def pair_indices_of(self, cells: Ints) -> tuple[Ints, Ints]:
        """Return the two pair indices that meet in each cell."""
        first = np.searchsorted(self._row_first, cells, side="right") - 1
        return first, cells - self.row_start[first]

    def chunks(self, cells: Floats) -> Iterator[tuple[int, slice, Floats, Ints]]:
        """Yield each feature's tables with all later features, as a view of ``cells``.

        An item is the position, its pair indices, the (classes, own, later) view,
        and where each later feature begins on the view's last axis.
        """
        for i in range(len(self.features) - 1):
            start, stop = self.index_offsets[i : i + 2]
            chunk = cells[:, self._row_first[start] : self._row_first[stop]]
            chunk = chunk.reshape(len(cells), stop - start, self.n_pair_indices - stop)
            yield i, slice(start, stop), chunk, self.index_offsets[i + 1 : -1] - stop


def pair_index_counts(own: Ints, sizes: Ints) -> Ints:
    """Count the pair indices of features with ``own`` paired levels of ``sizes``."""
    return own + ((own > 0) & (own < sizes))
