"""Counts, arranged as the models and the diagnostics read them."""

import copy
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._base._compile import kernel
from .._base._parallel import slices
from .._base._typing import Floats, Floats32, Ints, Values
from .._encoding._blocks import Block
from .._fitting._training import EncodedCounts
from .._numerics._measures import (
    SMOOTHINGS,
    class_information_terms,
    class_smoothing,
    epsilon,
    exact_epsilon,
    information_terms,
    pair_ratio,
    ratio,
)
from ._parameters import ModelParameters, PairParameters
from ._smoothing import Smoothing

#: Information is compared to this many decimals, so that ties are ties.
DECIMALS = 12


class CountStatistics:
    """Fitted counts, with the small tables that a model keeps for its whole life.

    A table by level has one more entry at its end, which level -1 reads. So "no
    evidence" needs no test: it looks up a neutral value.
    """

    def __init__(
        self, counted: EncodedCounts, classes: Values, parameters: ModelParameters
    ) -> None:
        encoder, counts = counted
        self.counts, self.classes, self.parameters = counts, classes, parameters
        self.n_classes, self.feature_of = len(counts.classes), encoder.feature_of
        self.smoothing = Smoothing.of(parameters, counts)
        self.encoder = encoder
        #: (levels + 1,): each level's weight over all classes.
        self.totals = np.append(counts.singles.sum(axis=0), 0)
        seen = self.totals[:-1] > 0
        #: (features,): the levels that training showed, and at least 1.
        self.k = np.maximum(self.by_feature(seen[None])[0], 1)
        #: (classes, features): the weight of the rows with a level in the feature.
        self.observed = self.by_feature(counts.singles)
        source = encoder.stand_ins(seen)
        scored = seen[source] & (self.k > 1)[self.feature_of]
        #: (levels + 1,): the level whose counts score it, or -1 for none.
        self.source = np.append(np.where(scored, source, -1), -1).astype(np.int32)
        if counts.layout is not None and counts.cells is not None:
            self.layout, self.cell_counts = counts.layout, counts.cells
            tabled = np.append(self.layout.tabled, False)[self.source]
            #: (levels + 1,): the slot whose counts score it, or -1 for none.
            self.slot_of = np.where(tabled, self.layout.slot_of[self.source], -1)
            #: (slots,): whether a row can hold it.
            self.usable = np.isin(np.arange(self.layout.n_slots), self.slot_of)
            #: (paired features,): `k` by position.
            self.paired_k = self.k[self.layout.features]

    def under(self, parameters: ModelParameters) -> "CountStatistics":
        """Return the same tables, for a model with other parameters."""
        other = copy.copy(self)
        other.parameters = parameters
        other.smoothing = Smoothing.of(parameters, self.counts)
        return other

    @property
    def pair_parameters(self) -> PairParameters:
        """The parameters, in an estimator that tests value pairs."""
        assert isinstance(self.parameters, PairParameters)
        return self.parameters

    def by_feature(self, values: Values) -> Floats:
        """Sum (n, levels) values over each feature's levels, as (n, features)."""
        size = len(self.counts.offsets) - 1
        return np.array([np.bincount(self.feature_of, v, size) for v in values], float)

    def slots(self, block: Block) -> Ints:
        """Return the (rows, paired features) slots; -1 is in no pair."""
        return self.slot_of.take(block.dense(self.layout.features))

    @cached_property
    def class_information(self) -> Floats:
        """I(X_i;C), by feature."""
        observed = self.observed[:, self.feature_of]
        prior = ratio(observed, observed.sum(axis=0))
        terms = class_information_terms(ratio(self.counts.singles, observed), prior)
        return np.abs(self.by_feature(terms[None])[0].round(DECIMALS))


class CellCounts(NamedTuple):
    """Counts of value pairs, as the measures take them.

    The first four are (classes, value pairs), and count only the rows that
    have a level in both features. ``k_a`` and ``k_b`` are (value pairs,): the numbers
    of levels of those features.
    """

    n_c: Floats
    n_a: Floats
    n_b: Floats
    n_ab: Floats
    k_a: Floats
    k_b: Floats


class PairStatistics:
    """What follows from the pair counts, computed on first use.

    These arrays are several times the size of the counts. So make this object for one
    job, such as building a model's tables, and never store it: its memory is freed
    when the job returns.
    """

    def __init__(self, statistics: CountStatistics) -> None:
        self.statistics = statistics
        # A small table is one chunk, which every model would otherwise gather anew.
        self._last_chunk: tuple[slice, Ints, Ints, CellCounts] | None = None

    @cached_property
    def margins(self) -> tuple[Floats, Floats]:
        """The weight of the rows that also have a level in another paired feature.

        The two are (classes, slots, other) and (classes, paired features, other).
        They differ from the single counts only where values are missing and ignored.
        """
        layout, n_classes = self.statistics.layout, self.statistics.n_classes
        by_slot = np.zeros((n_classes, layout.n_slots, len(layout.features)))
        for i, slots, band, starts in layout.bands(self.statistics.cell_counts):
            by_slot[:, slots, i + 1 :] = np.add.reduceat(band, starts, axis=2)
            by_slot[:, slots.stop :, i] = band.sum(axis=1)
        return by_slot, np.add.reduceat(by_slot, layout.slot_offsets[:-1], axis=1)

    def cells(self, a: Ints, b: Ints) -> CellCounts:
        """Return the (classes, ...) counts of slots ``a < b``, which broadcast."""
        statistics, layout = self.statistics, self.statistics.layout
        i, j, width = layout.position_of[a], layout.position_of[b], len(layout.features)
        by_slot, by_feature = (m.reshape(len(m), -1) for m in self.margins)
        return CellCounts(
            by_feature.take(i * width + j, axis=1),
            by_slot.take(a * width + j, axis=1),
            by_slot.take(b * width + i, axis=1),
            statistics.cell_counts.take(layout.row_start[a] + b, axis=1),
            statistics.paired_k[i],
            statistics.paired_k[j],
        )

    def chunks(self) -> Iterator[tuple[slice, Ints, Ints, CellCounts]]:
        """Yield every cell, in runs that fit the cache: the run, slots and counts."""
        layout = self.statistics.layout
        for run in slices(layout.n_cells, 2**15 // self.statistics.n_classes):
            if (chunk := self._last_chunk) is None or chunk[0] != run:
                a, b = layout.slots_of(np.arange(run.start, run.stop))
                chunk = self._last_chunk = run, a, b, self.cells(a, b)
            yield chunk

    @cached_property
    def conditional_information(self) -> Floats:
        """I(X_i;X_j|C), by feature pair."""
        layout = self.statistics.layout
        sums = np.zeros(len(layout.pairs[0]))
        for _, a, b, cells in self.chunks():
            expected = cells.n_a * cells.n_b / np.maximum(cells.n_c, 1e-300)
            terms = information_terms(cells.n_ab, expected).sum(axis=0)
            terms = ratio(terms, cells.n_c.sum(axis=0))
            np.add.at(sums, layout.pair_at(a, b), terms)
        return np.abs(sums.round(DECIMALS))

    def measure(self, cells: CellCounts) -> tuple[Floats, Floats]:
        """Return ε, and the ratio whose logarithm is δ_s, shaped like the counts."""
        parameters = self.statistics.pair_parameters
        code = SMOOTHINGS.index(parameters.smoothing)
        smoothing = self.statistics.smoothing
        rate = smoothing.rate(cells.n_c)
        significance, ratios = _measure(
            *cells, smoothing.each, rate, smoothing.units, code
        )
        if parameters.significance_test == "exact":
            significance = exact_epsilon(*cells[:4])
        return significance, ratios

    @cached_property
    def measures(self) -> tuple[Floats32, Floats]:
        """abs(ε) and the ratio, as (classes, cells + 1). The last cell is neutral."""
        statistics, usable = self.statistics, self.statistics.usable
        shape = (statistics.n_classes, statistics.layout.n_cells + 1)
        strength, ratios = np.zeros(shape, np.float32), np.ones(shape)
        for run, a, b, cells in self.chunks():
            significance, ratios[:, run] = self.measure(cells)
            strength[:, run] = np.abs(significance) * (usable[a] & usable[b])
        return strength, ratios


@kernel
def _measure(
    n_c: Floats,
    n_a: Floats,
    n_b: Floats,
    n_ab: Floats,
    k_a: Floats,
    k_b: Floats,
    each: float,
    rate: Floats,
    units: Floats,
    code: int,
) -> tuple[Floats, Floats]:
    """Apply `epsilon` and `pair_ratio` to `CellCounts`, with no temporary arrays."""
    significance, ratios = np.empty(n_c.shape), np.empty(n_c.shape)
    for r in range(n_c.shape[0]):
        for e in range(n_c.shape[1]):
            counts = n_a[r, e], n_b[r, e], n_ab[r, e]
            significance[r, e] = epsilon(n_c[r, e], *counts)
            total, alpha = class_smoothing(n_c[r, e], each, rate[e])
            ratios[r, e] = pair_ratio(
                total, *counts, k_a[e], k_b[e], alpha, code, units[r]
            )
    return significance, ratios
