"""Training rows, each taken out of its own class's counts."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from .._base._compile import kernel
from .._base._parallel import slices
from .._base._typing import Floats, Floats32, Ints
from .._encoding._blocks import Block
from ._matching import tie_breaks
from ._statistics import CellCounts, PairStatistics

#: Rows times feature pairs that are held at once.
_ENTRIES = 2**18


class LeftOutRows:
    """A block of training rows, as each would look to a model fitted without it.

    Only a row's own class's counts change, and a level that no other row has becomes
    no evidence. So a model scores the other classes from its usual tables, and the
    own class from the counts here. Every candidate shares what is cached.

    ``levels`` is (rows, features). ``y`` (the classes) and ``removed``, the weight
    that is taken from the counts, are (rows,). Rows that the counts never held remove
    0.
    """

    def __init__(
        self, pairs: PairStatistics, levels: Ints, y: Ints, removed: Floats
    ) -> None:
        self.pairs, self.statistics, self.y = pairs, pairs.statistics, y
        self.removed = removed
        #: Indexes each row's own class in a (rows, classes) array.
        self.own = (np.arange(len(y)), y)
        levels = self.statistics.source.take(levels)
        totals = self.statistics.totals.take(levels)
        alone = totals <= self.removed[:, None] * (1 + 1e-12)
        self.levels = np.where(alone, np.int32(-1), levels)
        self.block = Block.from_dense(self.levels)
        #: `Scorer.own_singles` by smoothing, since most models share theirs.
        self.log_singles: dict[str, Floats] = {}
        #: `Scorer.left_out_naive_scores` likewise, by smoothing and prior.
        self.naive_scores: dict[tuple[str, object], Floats] = {}
        #: More rows and where these lie in them, for work that is faster on many.
        self.within: tuple[LeftOutRows, slice] | None = None
        #: `Factors.totals`, by the factors.
        self.factor_totals: dict[object, Floats] = {}

    @cached_property
    def class_counts(self) -> Floats:
        """N_c without each row, as (rows, classes)."""
        counts = np.tile(self.statistics.counts.classes, (len(self.y), 1))
        counts[self.own] -= self.removed
        return counts

    @cached_property
    def singles(self) -> tuple[Floats, Floats]:
        """The own class's N_c and N_ca, as (rows, features)."""
        singles, removed = self.statistics.counts.singles, self.removed[:, None]
        n_a = np.zeros(self.levels.shape)
        if singles.size:
            n_a = singles.take(
                self.y[:, None].astype(int) * singles.shape[1] + self.levels
            )
        n_c = self.statistics.observed[self.y]
        return np.maximum(n_c - removed, 0), np.maximum(n_a - removed, 0)

    @cached_property
    def slots(self) -> Ints:
        """The (rows, paired features) slots; -1 is in no pair."""
        return self.statistics.slots(self.block)

    @cached_property
    def cells(self) -> tuple[Ints, CellCounts]:
        """The cell, or -1, and the own class's counts, as (rows, feature pairs)."""
        statistics, layout = self.statistics, self.statistics.layout
        cells, (n_c, n_a, n_b, n_ab) = _own_cells(
            self.slots,
            self.y,
            self.removed,
            layout.row_start,
            statistics.cell_counts,
            *self.pairs.margins,
        )
        k_a, k_b = (statistics.paired_k[position] for position in layout.pairs)
        return cells, CellCounts(n_c, n_a, n_b, n_ab, k_a, k_b)

    @cached_property
    def measures(self) -> tuple[Floats32, Floats]:
        """The own class's abs(ε) and ratio, as (rows, feature pairs)."""
        cells, counts = self.cells
        significance, ratios = self.pairs.measure(counts)
        ratios[cells < 0] = 1
        return np.abs(significance, dtype=np.float32), ratios

    @cached_property
    def ties(self) -> Floats32:
        """The own class's tie-break, as (rows, feature pairs)."""
        return tie_breaks(self.measures[1])


def left_out_parts(
    pairs: PairStatistics, block: Block, y: Ints, removed: Floats
) -> Iterator[tuple[slice, LeftOutRows]]:
    """Cut a block into parts that hold a bounded number of pairs."""
    levels, statistics = block.dense(), pairs.statistics
    n_pairs, n_features = len(statistics.layout.pairs[0]), len(statistics.k)
    size = max(_ENTRIES // max(n_pairs, n_features, statistics.n_classes), 4)
    n_parts = max(_ENTRIES // (n_features * statistics.n_classes) // size, 1)
    for run in slices(len(y), size * n_parts):
        whole = LeftOutRows(pairs, levels[run], y[run], removed[run])
        if len(whole.y) <= size:
            yield run, whole
            continue
        for span in slices(len(whole.y), size):
            part = slice(run.start + span.start, run.start + span.stop)
            rows = LeftOutRows(pairs, levels[part], y[part], removed[part])
            rows.within = whole, span
            yield part, rows


class Removal:
    """The tables that rows of one class read, if each removes the same weight.

    A row reads only counts that it added to. So taking that weight from *every* count
    of the class leaves out all such rows at once, and they can be scored as new rows
    are. That pays where rows far outnumber the cells of a pair.

    ``measures`` is as in `PairStatistics`. ``statistics`` has the whole counts, but
    takes the levels of a single row as no evidence.
    """

    def __init__(self, pairs: PairStatistics, label: int, removed: float) -> None:
        whole, self.label, self.removed = pairs.statistics, label, removed
        self.statistics = whole.ignoring(whole.totals <= removed * (1 + 1e-12))
        strength, ratios = pairs.measures[0].copy(), pairs.measures[1].copy()
        self.measures = strength, ratios
        for run, a, b, cells in pairs.chunks():
            own = [self.less(n[label : label + 1]) for n in cells[:4]]
            significance, ratios[label, run] = pairs.measure(
                CellCounts._make([*own, *cells[4:]])
            )
            strength[label, run] = np.abs(significance) * (
                whole.usable[a] & whole.usable[b]
            )

    def less(self, counts: Floats) -> Floats:
        """Return some counts of the class, without the weight."""
        return np.maximum(counts - self.removed, 0)


@kernel
def _own_cells(
    slots: Ints,
    y: Ints,
    removed: Floats,
    row_start: Ints,
    cell_counts: Floats,
    by_slot: Floats,
    by_feature: Floats,
) -> tuple[Ints, Floats]:
    """Return `LeftOutRows.cells`, with the counts as one (4, rows, pairs) array.

    ``by_slot`` and ``by_feature`` are `PairStatistics.margins`.
    """
    n_rows, width = slots.shape
    cells = np.empty((n_rows, width * (width - 1) // 2), np.int64)
    counts = np.empty((4, n_rows, cells.shape[1]))
    for r in range(n_rows):
        c, unit, p = np.uintp(y[r]), removed[r], np.uintp(0)
        for i in range(width):
            for j in range(np.uintp(i + 1), np.uintp(width)):
                if slots[r, i] < 0 or slots[r, j] < 0:
                    cells[r, p] = -1
                    for part in range(4):
                        counts[part, r, p] = 0
                else:
                    a, b = np.uintp(slots[r, i]), np.uintp(slots[r, j])
                    cell = row_start[a] + slots[r, j]
                    cells[r, p] = cell
                    counts[0, r, p] = max(by_feature[c, i, j] - unit, 0)
                    counts[1, r, p] = max(by_slot[c, a, j] - unit, 0)
                    counts[2, r, p] = max(by_slot[c, b, i] - unit, 0)
                    counts[3, r, p] = max(cell_counts[c, np.uintp(cell)] - unit, 0)
                p += np.uintp(1)
    return cells, counts
