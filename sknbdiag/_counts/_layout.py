"""Where each pair of levels is counted."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from .._base._typing import Bools, Floats, Ints


class Layout:
    """The cells of the pair tables, in one flat run.

    Each ``tabled`` level has a *slot*. A feature with any tabled level is *paired*,
    and its other levels share a last slot, so that its tables stay complete. Slots
    ``a < b`` of two features meet in cell ``row_start[a] + b``. Cells thus run in the
    order of their columns, and none is spent on two levels of one feature.

    ``offsets`` is (features + 1,), as in the encoder, and ``tabled`` is by level.
    """

    def __init__(self, offsets: Ints, tabled: Bools) -> None:
        self.offsets, self.tabled = offsets, tabled
        sizes = np.diff(offsets)
        feature_of = np.repeat(np.arange(len(sizes)), sizes)
        own = np.bincount(feature_of[tabled], minlength=len(sizes))
        slots = slot_counts(own, sizes)
        first = np.cumsum(slots) - slots
        rank = np.cumsum(tabled) - 1 - (np.cumsum(own) - own)[feature_of]
        slot_of = first[feature_of] + np.where(tabled, rank, own[feature_of])

        #: The paired features. A *position* is an index into this.
        self.features = np.flatnonzero(own)
        #: (paired features + 1,): where each one's slots begin.
        self.slot_offsets = np.concatenate([[0], np.cumsum(slots[self.features])])
        self.n_slots = int(self.slot_offsets[-1])
        #: By level, with a last entry so that level -1 has slot -1.
        self.slot_of = np.append(np.where(own[feature_of], slot_of, -1), -1).astype(
            "i4"
        )
        #: By slot; -1 for a shared one.
        self.level_of = np.full(self.n_slots, -1)
        self.level_of[slot_of[tabled]] = np.flatnonzero(tabled)
        #: By slot: its feature's position.
        self.position_of = np.repeat(
            np.arange(len(self.features)), slots[self.features]
        )

        # A slot's row of cells holds the slots of all the later features.
        later = self.slot_offsets[self.position_of + 1]
        self._row_first = np.concatenate([[0], np.cumsum(self.n_slots - later)])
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

    def by_slot(self, singles: Floats) -> Floats:
        """Add up (classes, levels) counts, as (classes, slots)."""
        slots = self.slot_of[:-1] + 1
        return np.array([np.bincount(slots, row, 1)[1:] for row in singles], float)

    def commonest(self, weights: Floats) -> Ints:
        """Return each paired feature's heaviest slot."""
        return np.lexsort((-weights, self.position_of))[self.slot_offsets[:-1]]

    def slots_of(self, cells: Ints) -> tuple[Ints, Ints]:
        """Return the two slots that meet in each cell."""
        first = np.searchsorted(self._row_first, cells, side="right") - 1
        return first, cells - self.row_start[first]

    def bands(self, cells: Floats) -> Iterator[tuple[int, slice, Floats, Ints]]:
        """Yield each feature's tables with all later features, as a view of ``cells``.

        An item is the position, its slots, the (classes, slots, later slots) view,
        and where each later feature begins on the view's last axis.
        """
        for i in range(len(self.features) - 1):
            start, stop = self.slot_offsets[i : i + 2]
            band = cells[:, self._row_first[start] : self._row_first[stop]]
            band = band.reshape(len(cells), stop - start, self.n_slots - stop)
            yield i, slice(start, stop), band, self.slot_offsets[i + 1 : -1] - stop


def slot_counts(own: Ints, sizes: Ints) -> Ints:
    """Return the slots of features with ``own`` tabled levels out of ``sizes``."""
    return own + ((own > 0) & (own < sizes))
