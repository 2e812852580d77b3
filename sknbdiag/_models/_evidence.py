"""Counts, arranged as the models and the diagnostics read them."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._base import Settings
from .._compile import kernel
from .._counts._counts import Counts
from .._encoding._block import Block
from .._encoding._encoder import Encoder
from .._measures import (
    SMOOTHINGS,
    class_information_terms,
    epsilon,
    exact_epsilon,
    information_terms,
    pair_ratio,
    ratio,
)
from .._parallel import slices
from .._typing import Array

#: Information is compared to this many decimals, so that ties are ties.
DECIMALS = 12


class Cells(NamedTuple):
    """Counts of value pairs, as the measures take them; the first axis is free.

    All four count only the rows that have a level in both features, which have
    ``k_a`` and ``k_b`` levels.
    """

    n_c: Array
    n_a: Array
    n_b: Array
    n_ab: Array
    k_a: Array
    k_b: Array


class Evidence:
    """Fitted counts with their settings. Pair statistics are computed on first use."""

    def __init__(self, counts: Counts, encoder: Encoder, settings: Settings) -> None:
        self.counts, self.settings = counts, settings
        self.n_classes, self.feature_of = len(counts.classes), encoder.feature_of
        self.alpha = float(settings["alpha"])
        #: By level, and 0 for -1: its weight over all classes.
        self.totals = np.append(counts.singles.sum(axis=0), 0)
        seen = self.totals[:-1] > 0
        #: By feature: the levels that training showed, and at least 1.
        self.k = np.maximum(self.by_feature(seen[None])[0], 1)
        #: By class and feature: the weight of the rows with a level in it.
        self.observed = self.by_feature(counts.singles)
        source = encoder.stand_ins(seen)
        scored = seen[source] & (self.k > 1)[self.feature_of]
        #: By level, and for -1: the level whose counts score it, or -1 for none.
        self.source = np.append(np.where(scored, source, -1), -1).astype(np.int32)
        if counts.layout is not None and counts.cells is not None:
            self.layout, self.cell_counts = counts.layout, counts.cells
            tabled = np.append(self.layout.tabled, False)[self.source]
            self._slot_of = np.where(tabled, self.layout.slot_of[self.source], -1)
            #: By slot: whether a row can hold it.
            self.usable = np.isin(np.arange(self.layout.n_slots), self._slot_of)
            self.paired_k = self.k[self.layout.features]

    def by_feature(self, values: Array) -> Array:
        """Sum (n, levels) values over each feature's levels."""
        size = len(self.counts.offsets) - 1
        return np.array([np.bincount(self.feature_of, v, size) for v in values], float)

    def level_table(self, values: Array) -> Array:
        """Turn (classes, levels) values into a table for `sum_levels`."""
        table = np.vstack([values.T, np.zeros(len(values))])
        return table.take(self.source, axis=0)

    def slots(self, block: Block) -> Array:
        """Return the (rows, paired features) slots; -1 is in no pair."""
        return self._slot_of.take(block.dense(self.layout.features))

    @cached_property
    def class_information(self) -> Array:
        """I(X_i;C) by feature."""
        observed = self.observed[:, self.feature_of]
        prior = ratio(observed, observed.sum(axis=0))
        terms = class_information_terms(ratio(self.counts.singles, observed), prior)
        return np.abs(self.by_feature(terms[None])[0].round(DECIMALS))

    @cached_property
    def margins(self) -> tuple[Array, Array]:
        """Weights of the rows with a level in another feature, which is the last axis.

        By class and slot, and by class and position.
        """
        layout = self.layout
        by_slot = np.zeros((self.n_classes, layout.n_slots, len(layout.features)))
        for i, slots, band, starts in layout.bands(self.cell_counts):
            by_slot[:, slots, i + 1 :] = np.add.reduceat(band, starts, axis=2)
            by_slot[:, slots.stop :, i] = band.sum(axis=1)
        return by_slot, np.add.reduceat(by_slot, layout.slot_offsets[:-1], axis=1)

    def cells(self, a: Array, b: Array) -> Cells:
        """Return the (classes, len(a)) counts of slots ``a < b``."""
        layout, width = self.layout, len(self.layout.features)
        i, j = layout.position_of[a], layout.position_of[b]
        by_slot, by_feature = (m.reshape(self.n_classes, -1) for m in self.margins)
        return Cells(
            by_feature.take(i * width + j, axis=1),
            by_slot.take(a * width + j, axis=1),
            by_slot.take(b * width + i, axis=1),
            self.cell_counts.take(layout.row_start[a] + b, axis=1),
            self.paired_k[i],
            self.paired_k[j],
        )

    def chunks(self) -> Iterator[tuple[slice, Array, Array, Cells]]:
        """Yield every cell, in runs that fit the cache: the run, slots and counts."""
        for run in slices(self.layout.n_cells, 2**15 // self.n_classes):
            a, b = self.layout.slots_of(np.arange(run.start, run.stop))
            yield run, a, b, self.cells(a, b)

    @cached_property
    def conditional_information(self) -> Array:
        """I(X_i;X_j|C) by pair."""
        sums = np.zeros(len(self.layout.pairs[0]))
        for _, a, b, cells in self.chunks():
            expected = cells.n_a * cells.n_b / np.maximum(cells.n_c, 1e-300)
            terms = information_terms(cells.n_ab, expected).sum(axis=0)
            terms = ratio(terms, cells.n_c.sum(axis=0))
            np.add.at(sums, self.layout.pair_at(a, b), terms)
        return np.abs(sums.round(DECIMALS))

    def measure(self, cells: Cells) -> tuple[Array, Array]:
        """Return ε, and the ratio whose logarithm is δ_s, under the settings."""
        code = SMOOTHINGS.index(self.settings["smoothing"])
        significance, ratios = _measure(*cells, self.alpha, code)
        if self.settings["significance_test"] == "exact":
            significance = exact_epsilon(*cells[:4])
        return significance, ratios

    @cached_property
    def measures(self) -> tuple[Array, Array]:
        """abs(ε) and the ratio, by class and cell. A last, neutral cell serves -1."""
        shape = (self.n_classes, self.layout.n_cells + 1)
        strength, ratios = np.zeros(shape, np.float32), np.ones(shape)
        for run, a, b, cells in self.chunks():
            significance, ratios[:, run] = self.measure(cells)
            strength[:, run] = np.abs(significance) * (self.usable[a] & self.usable[b])
        return strength, ratios

    def release(self) -> None:
        """Free the pair statistics, once a model has made its tables from them."""
        for name in ("margins", "measures"):
            vars(self).pop(name, None)


@kernel
def _measure(
    n_c: Array,
    n_a: Array,
    n_b: Array,
    n_ab: Array,
    k_a: Array,
    k_b: Array,
    alpha: float,
    code: int,
) -> tuple[Array, Array]:
    significance, ratios = np.empty(n_c.shape), np.empty(n_c.shape)
    for r in range(n_c.shape[0]):
        for e in range(n_c.shape[1]):
            counts = n_c[r, e], n_a[r, e], n_b[r, e], n_ab[r, e]
            significance[r, e] = epsilon(*counts)
            ratios[r, e] = pair_ratio(*counts, k_a[e], k_b[e], alpha, code)
    return significance, ratios
