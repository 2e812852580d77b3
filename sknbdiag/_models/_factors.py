"""Sums over every pair of a row's values, for the models with one parent per factor.

All their factors are P(b|a,c) = (N_cab + s) / (N_ca + t), for parent value ``a`` and
child value ``b``, with pseudo-counts ``s`` and ``t`` that depend on the child.
"""

import numpy as np

from .._compile import kernel, reordering_kernel
from .._measures import smoothed
from .._typing import Bools, Floats, Ints
from ._left_out import LeftOutRows
from ._statistics import PairStatistics

#: Rows are padded to a multiple of this, so that vector loops leave no remainder.
_LANES = 16


class Factors:
    """Each feature's total over the factors that it has with the row's other values.

    With no ``weights``, that is the sum of ln P(b|a,c) over its children. With
    ``weights`` by pair, it is the weighted sum of P(b|a,c) over its parents. ``s`` and
    ``t`` are (paired features,).

    Each feature has a *usual* slot, its commonest. What passes to and from the usual
    slots is kept in rows that add as vectors, so only the pairs of two unusual values
    are looked up one by one.
    """

    def __init__(
        self, pairs: PairStatistics, s: Floats, t: Floats, weights: Floats | None = None
    ) -> None:
        statistics = pairs.statistics
        self.statistics, self.s, self.t, self.weights = statistics, s, t, weights
        layout = statistics.layout
        #: (cells, classes, 2): what it adds to its first feature, and to its second.
        self.table = np.empty((layout.n_cells, statistics.n_classes, 2))
        #: (slots,): whether it is its feature's commonest.
        self.usual = np.zeros(layout.n_slots, dtype=bool)
        self.usual[layout.commonest(statistics.totals[layout.level_of])] = True
        #: Both (slots, classes, padded features): what the slot gives each feature's
        #: usual slot, and what it gets from it.
        padded = -(-len(layout.features) // _LANES) * _LANES
        shape = (2, layout.n_slots, statistics.n_classes, padded)
        self.gives, self.gets = np.zeros(shape)
        for run, a, b, cells in pairs.chunks():
            i, j = layout.position_of[a], layout.position_of[b]
            forward = smoothed(cells.n_ab, cells.n_a, s[j], t[j])
            backward = smoothed(cells.n_ab, cells.n_b, s[i], t[i])
            if weights is None:
                first, second = np.log(forward), np.log(backward)
            else:
                weight = weights[layout.pair_of(i, j)]
                first, second = weight * backward, weight * forward
            self.table[run, :, 0], self.table[run, :, 1] = first.T, second.T
            for slot, other, position, to_slot, to_other in (
                (a, b, j, first, second),
                (b, a, i, second, first),
            ):
                at = np.flatnonzero(self.usual[other])
                self.gives[slot[at], :, position[at]] = to_other[:, at].T
                self.gets[slot[at], :, position[at]] = to_slot[:, at].T

    def totals(self, slots: Ints) -> Floats:
        """Return the (rows, classes, paired features) totals; slot -1 adds nothing."""
        row_start = self.statistics.layout.row_start
        return _pair_sums(
            slots, row_start, self.table, self.usual, self.gives, self.gets
        )

    def left_out_totals(self, rows: LeftOutRows) -> Floats:
        """Return `totals`, with each row's own class counted without that row."""
        totals = self.totals(rows.slots)
        cells, counts = rows.cells
        weights = np.empty(0) if self.weights is None else self.weights
        totals[rows.own] = _own_totals(
            cells, counts.n_a, counts.n_b, counts.n_ab, self.s, self.t, weights
        )
        return totals


@reordering_kernel
def _pair_sums(
    slots: Ints,
    row_start: Ints,
    table: Floats,
    usual: Bools,
    gives: Floats,
    gets: Floats,
) -> Floats:
    """Return `Factors.totals` of (rows, paired features) ``slots``, from its tables.

    In a row, ``present`` lists every slot, and ``held`` the unusual ones, which belong
    to the features at ``positions``.
    """
    (n_rows, width), (n_slots, n_classes, padded) = slots.shape, gives.shape
    out = np.empty((n_rows, n_classes, width))
    given = gives.reshape(n_slots, n_classes * padded)
    sums, is_usual, own = (
        np.empty(n_classes * padded),
        np.empty(padded),
        np.empty(width),
    )
    present, held = np.empty(width, np.uintp), np.empty(width, np.int64)
    positions = np.empty(width, np.uintp)
    for j in range(padded):
        is_usual[j] = 0.0
    for r in range(n_rows):
        n_present = found = 0
        for j in range(width):
            slot = slots[r, j]
            present[np.uintp(n_present)] = slot
            held[np.uintp(found)], positions[np.uintp(found)] = slot, j
            is_usual[j] = (slot >= 0) & usual[slot]
            n_present += slot >= 0
            found += (slot >= 0) & ~usual[slot]
        # First as if every feature were at its usual slot.
        for e in range(len(sums)):
            sums[e] = 0.0
        for i in range(n_present % 3):
            for e in range(len(sums)):
                sums[e] += given[present[i], e]
        for i in range(n_present % 3, n_present, 3):  # three rows a store
            a, b, third = present[i], present[i + 1], present[i + 2]
            for e in range(len(sums)):
                sums[e] += given[a, e] + given[b, e] + given[third, e]
        for c in range(n_classes):
            for j in range(width):
                out[r, c, j] = sums[np.uintp(c * padded + j)]
            # Then the unusual ones anew: from the usual slots, and from each other.
            for i in range(found):
                total = 0.0
                for j in range(padded):
                    total += gets[np.uintp(held[i]), c, j] * is_usual[j]
                own[i] = total
            for i in range(found):
                start, total = row_start[np.uintp(held[i])], own[i]
                for k in range(np.uintp(i + 1), np.uintp(found)):
                    cell = np.uintp(start + held[k])
                    total += table[cell, c, 0]
                    own[k] += table[cell, c, 1]
                out[r, c, positions[i]] = total
    return out


@kernel
def _own_totals(
    cells: Ints,
    n_a: Floats,
    n_b: Floats,
    n_ab: Floats,
    s: Floats,
    t: Floats,
    weights: Floats,
) -> Floats:
    """Return the own class's (rows, paired features) totals, from left-out counts.

    ``cells`` and the counts are (rows, feature pairs). Empty ``weights`` mean none.
    """
    width = len(s)
    out = np.empty((len(cells), width))
    # Factors are multiplied, and a logarithm is taken only before they underflow.
    products = np.empty(width)
    for r in range(len(cells)):
        for i in range(width):
            products[i], out[r, i] = 1.0, 0.0
        p = np.uintp(0)
        for i in range(width):
            product, total = products[i], out[r, i]
            for j in range(np.uintp(i + 1), np.uintp(width)):
                if cells[r, p] >= 0:
                    forward = smoothed(n_ab[r, p], n_a[r, p], s[j], t[j])
                    backward = smoothed(n_ab[r, p], n_b[r, p], s[i], t[i])
                    if len(weights):
                        total += weights[p] * backward
                        out[r, j] += weights[p] * forward
                    else:
                        product *= forward
                        products[j] *= backward
                        if product < 1e-150 or products[j] < 1e-150:
                            total += np.log(product)
                            out[r, j] += np.log(products[j])
                            product = products[j] = 1.0
                p += np.uintp(1)
            out[r, i] = total if len(weights) else total + np.log(product)
    return out
