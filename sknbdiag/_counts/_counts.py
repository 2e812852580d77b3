"""The counts that every model and diagnostic is a function of."""

from dataclasses import dataclass, field, replace

import numpy as np

from .._utils._arrays import sums_by
from .._utils._parallel import slices
from .._utils._typing import Bools, Floats, Ints
from ._layout import Layout


@dataclass(frozen=True)
class Counts:
    """The weight of the rows, by class and by what they hold.

    ``classes`` (N_c) is (classes,) and ``marginals`` (N_ca) is (classes, levels), where
    feature ``j`` owns the levels from ``offsets[j]`` on. ``cells`` (N_cab) is
    (classes, cells of ``layout``); both are None for a model with no pairs.
    ``tokens`` has (classes, tokens) counts for each text feature.
    """

    offsets: Ints
    classes: Floats
    marginals: Floats
    layout: Layout | None = None
    cells: Floats | None = None
    tokens: dict[int, Floats] = field(default_factory=dict)

    def __add__(self, other: "Counts") -> "Counts":
        cells = None
        if self.cells is not None and other.cells is not None:
            cells = self.cells + other.cells
        return replace(
            self,
            classes=self.classes + other.classes,
            marginals=self.marginals + other.marginals,
            cells=cells,
            tokens={j: n + other.tokens[j] for j, n in self.tokens.items()},
        )

    def without(self, part: "Counts") -> "Counts":
        """Take away the counts of some of the same rows, in the same layout.

        The pair tables can be huge, so the result overwrites the ``part``'s cells.
        """

        def less(whole: Floats, part: Floats) -> Floats:
            for span in slices(whole.shape[-1], 2**14):
                rest = np.subtract(
                    whole[..., span], part[..., span], out=part[..., span]
                )
                # Fractional weights leave a trace of rounding where nothing should be
                # left, and a level with any count at all is taken to have been seen.
                np.putmask(rest, rest <= 1e-11 * whole[..., span], 0)
            return part

        cells = None
        if self.cells is not None and part.cells is not None:
            cells = less(self.cells, part.cells)
        return replace(
            self,
            classes=less(self.classes, part.classes.copy()),
            marginals=less(self.marginals, part.marginals.copy()),
            cells=cells,
            tokens={j: less(n, part.tokens[j].copy()) for j, n in self.tokens.items()},
        )

    def scaled(self, factors: Floats) -> "Counts":
        """Multiply each class's counts by its one of the (classes,) factors."""
        return replace(
            self,
            classes=self.classes * factors,
            marginals=self.marginals * factors[:, None],
            cells=None if self.cells is None else self.cells * factors[:, None],
            tokens={j: n * factors[:, None] for j, n in self.tokens.items()},
        )

    def regrouped(
        self, level_map: Ints, offsets: Ints, layout: Layout | None = None
    ) -> "Counts":
        """Renumber or pool the levels. Pairs follow, given a ``layout`` for them.

        That layout may only table the levels that `still_paired` allows. The levels of
        a whole feature may be dropped, by mapping them to -1.
        """
        marginals = sums_by(level_map, self.marginals, offsets[-1])
        if layout is None or self.layout is None or self.cells is None:
            return Counts(offsets, self.classes, marginals, tokens=self.tokens)
        old = self.layout
        index_map = np.full(old.n_pair_indices + 1, -1)
        index_map[old.pair_index_of[:-1]] = layout.pair_index_of[level_map]
        if (
            old.n_pair_indices == layout.n_pair_indices
            and (np.diff(index_map[:-1], prepend=-1) == 1).all()
        ):
            return Counts(
                offsets, self.classes, marginals, layout, self.cells, self.tokens
            )
        cells = np.zeros((len(self.classes), layout.n_cells))
        for chunk in slices(old.n_cells, 2**20):
            a, b = (index_map[s] for s in old.pair_indices_of(np.r_[chunk]))
            kept = (a >= 0) & (b >= 0)
            targets = layout.row_start[a[kept]] + b[kept]
            for new, counts in zip(cells, self.cells[:, chunk], strict=True):
                np.add.at(new, targets, counts[kept])
        return Counts(offsets, self.classes, marginals, layout, cells, self.tokens)

    def still_paired(self, level_map: Ints, offsets: Ints) -> Bools:
        """Return which regrouped levels would have complete pair counts."""
        assert self.layout is not None
        # A feature that has no pairs cannot gain any, even for its new levels.
        unpaired = np.delete(self.offsets[:-1], self.layout.features)
        sizes = np.delete(np.diff(self.offsets), self.layout.features)
        firsts = level_map[unpaired[sizes > 0]]
        paired = np.ones(len(offsets) - 1, bool)
        paired[offsets.searchsorted(firsts[firsts >= 0], "right") - 1] = False
        is_paired = np.repeat(paired, np.diff(offsets))
        is_paired[level_map[~self.layout.is_paired & (level_map >= 0)]] = False
        return is_paired
