"""The counts that every model and diagnostic is a function of."""

from dataclasses import dataclass, field, replace

import numpy as np

from .._base._parallel import slices
from .._base._persistence import State
from .._base._typing import Bools, Floats, Ints
from ._layout import Layout


@dataclass(frozen=True)
class Counts:
    """The weight of the rows, by class and by what they hold.

    ``classes`` (N_c) is (classes,) and ``singles`` (N_ca) is (classes, levels), where
    feature ``j`` owns the levels from ``offsets[j]`` on. ``cells`` (N_cab) is
    (classes, cells of ``layout``); both are None for a model with no pairs.
    ``tokens`` has (classes, tokens) counts for each text feature.
    """

    offsets: Ints
    classes: Floats
    singles: Floats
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
            singles=self.singles + other.singles,
            cells=cells,
            tokens={j: n + other.tokens[j] for j, n in self.tokens.items()},
        )

    def __sub__(self, part: "Counts") -> "Counts":
        """Take away the counts of some of the same rows, in the same layout."""

        def less(whole: Floats, part: Floats) -> Floats:
            # Fractional weights leave a trace of rounding where nothing should be left,
            # and a level with any count at all is taken to have been seen.
            rest = whole - part
            return np.where(rest > 1e-11 * whole, rest, 0.0)

        cells = None
        if self.cells is not None and part.cells is not None:
            cells = less(self.cells, part.cells)
        return replace(
            self,
            classes=less(self.classes, part.classes),
            singles=less(self.singles, part.singles),
            cells=cells,
            tokens={j: less(n, part.tokens[j]) for j, n in self.tokens.items()},
        )

    def scaled(self, factors: Floats) -> "Counts":
        """Multiply each class's counts by its one of the (classes,) factors."""
        return replace(
            self,
            classes=self.classes * factors,
            singles=self.singles * factors[:, None],
            cells=None if self.cells is None else self.cells * factors[:, None],
            tokens={j: n * factors[:, None] for j, n in self.tokens.items()},
        )

    def regrouped(
        self, level_map: Ints, offsets: Ints, layout: Layout | None = None
    ) -> "Counts":
        """Renumber or pool the levels. Pairs follow, given a ``layout`` for them.

        That layout may only table the levels that `still_tabled` allows. The levels of
        a whole feature may be dropped, by mapping them to -1.
        """
        singles = _add_at(self.singles, level_map + 1, offsets[-1] + 1)[:, 1:].copy()
        if layout is None or self.layout is None or self.cells is None:
            return Counts(offsets, self.classes, singles, tokens=self.tokens)
        old = self.layout
        slot_map = np.full(old.n_slots + 1, -1)
        slot_map[old.slot_of[:-1]] = layout.slot_of[level_map]
        if (
            old.n_slots == layout.n_slots
            and (np.diff(slot_map[:-1], prepend=-1) == 1).all()
        ):
            return Counts(
                offsets, self.classes, singles, layout, self.cells, self.tokens
            )
        cells = np.zeros((len(self.classes), layout.n_cells))
        for chunk in slices(old.n_cells, 2**20):
            a, b = (slot_map[s] for s in old.slots_of(np.r_[chunk]))
            kept = (a >= 0) & (b >= 0)
            targets = layout.row_start[a[kept]] + b[kept]
            for new, counts in zip(cells, self.cells[:, chunk], strict=True):
                np.add.at(new, targets, counts[kept])
        return Counts(offsets, self.classes, singles, layout, cells, self.tokens)

    def still_tabled(self, level_map: Ints, offsets: Ints) -> Bools:
        """Return which regrouped levels would have complete pair counts."""
        assert self.layout is not None
        paired = np.diff(self.offsets) == 0
        paired[self.layout.features] = True
        tabled = np.repeat(paired, np.diff(offsets))
        tabled[level_map[~self.layout.tabled & (level_map >= 0)]] = False
        return tabled

    def export(self) -> State:
        state: State = {"classes": self.classes, "singles": self.singles}
        if self.layout is not None and self.cells is not None:
            state |= {"tabled": self.layout.tabled, "cells": self.cells}
        if self.tokens:
            state["tokens"] = [list(entry) for entry in self.tokens.items()]
        return state

    @classmethod
    def restore(cls, state: State, offsets: Ints) -> "Counts":
        layout = Layout(offsets, state["tabled"]) if "tabled" in state else None
        cells, tokens = state.get("cells"), dict(state.get("tokens", []))
        return cls(offsets, state["classes"], state["singles"], layout, cells, tokens)


def _add_at(counts: Floats, index: Ints, size: int) -> Floats:
    """Sum the columns of (classes, old) ``counts`` by ``index``, as (classes, size)."""
    return np.array([np.bincount(index, row, size) for row in counts], dtype=float)
