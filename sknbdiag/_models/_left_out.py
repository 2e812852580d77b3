"""Training rows, each taken out of its own class's counts."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from .._compile import kernel
from .._encoding._block import Block
from .._encoding._target import Target
from .._parallel import slices
from .._typing import Array
from ._evidence import Cells, Evidence
from ._matching import tie_sizes

#: Rows times feature pairs that are held at once.
_ENTRIES = 2**18


class LeftOut:
    """A block of training rows, as each would look to a model fitted without it.

    One unit of a row's weight is removed, or all of a smaller weight. Only its own
    class's counts change, and a level that no other row has becomes no evidence.
    """

    def __init__(
        self, evidence: Evidence, levels: Array, y: Array, weights: Array
    ) -> None:
        self.evidence, self.y = evidence, y
        self.removed = np.minimum(weights, 1.0)
        #: Indexes each row's own class in a (rows, classes) array.
        self.own = (np.arange(len(y)), y)
        levels = evidence.source.take(levels)
        totals = evidence.totals.take(levels)
        alone = totals <= self.removed[:, None] * (1 + 1e-12)
        self.levels = np.where(alone, np.int32(-1), levels)
        self.block = Block.from_dense(self.levels)
        #: `Scorer.own_singles` by smoothing, since most models share theirs.
        self.log_singles: dict[str, Array] = {}

    @cached_property
    def class_counts(self) -> Array:
        counts = np.tile(self.evidence.counts.classes, (len(self.y), 1))
        counts[self.own] -= self.removed
        return counts

    @cached_property
    def singles(self) -> tuple[Array, Array]:
        """The own class's N_c and N_ca, by row and feature."""
        singles, removed = self.evidence.counts.singles, self.removed[:, None]
        n_a = np.zeros(self.levels.shape)
        if singles.size:
            n_a = singles.take(
                self.y[:, None].astype(int) * singles.shape[1] + self.levels
            )
        n_c = self.evidence.observed[self.y]
        return np.maximum(n_c - removed, 0), np.maximum(n_a - removed, 0)

    @cached_property
    def slots(self) -> Array:
        return self.evidence.slots(self.block)

    @cached_property
    def pairs(self) -> tuple[Array, Cells]:
        """By row and feature pair: the cell, or -1, and the own class's counts."""
        evidence, layout = self.evidence, self.evidence.layout
        cells, counts = _own_pairs(
            self.slots,
            self.y,
            self.removed,
            layout.row_start,
            evidence.cell_counts,
            *evidence.margins,
        )
        k_a, k_b = (evidence.paired_k[position] for position in layout.pairs)
        return cells, Cells(counts[0], counts[1], counts[2], counts[3], k_a, k_b)

    @cached_property
    def measures(self) -> tuple[Array, Array]:
        """The own class's abs(ε) and ratio, by row and feature pair."""
        cells, counts = self.pairs
        significance, ratios = self.evidence.measure(counts)
        ratios[cells < 0] = 1
        return np.abs(significance, dtype=np.float32), ratios

    @cached_property
    def sizes(self) -> Array:
        """The own class's tie-break, by row and feature pair."""
        return tie_sizes(self.measures[1])


def left_out_parts(
    evidence: Evidence, block: Block, target: Target, rows: slice
) -> Iterator[tuple[slice, LeftOut]]:
    """Cut the encoded ``rows`` into parts that hold a bounded number of pairs."""
    levels, y, weights = block.dense(), target.labels(rows), target.weight(rows)
    width = max(len(evidence.layout.pairs[0]), len(evidence.k), evidence.n_classes)
    for part in slices(len(y), max(_ENTRIES // width, 4)):
        yield part, LeftOut(evidence, levels[part], y[part], weights[part])


@kernel
def _own_pairs(
    slots: Array,
    y: Array,
    removed: Array,
    row_start: Array,
    cell_counts: Array,
    by_slot: Array,
    by_feature: Array,
) -> tuple[Array, Array]:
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
