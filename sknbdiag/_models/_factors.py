"""Sums over every pair of a row's values, for the models with one parent per factor.

All their factors are P(b|a,c) = (N_cab + s) / (N_ca + t), for parent value ``a`` and
child value ``b``, with pseudo-counts ``s`` and ``t`` that depend on the child.
"""

import numpy as np

from .._compile import kernel
from .._measures import smoothed
from .._typing import Array
from ._evidence import Evidence
from ._left_out import LeftOut


class Factors:
    """Each feature's total over the factors that it has with the row's other values.

    With no ``weights``, that is the sum of ln P(b|a,c) over its children. With
    ``weights`` by pair, it is the weighted sum of P(b|a,c) over its parents.
    """

    def __init__(
        self, evidence: Evidence, s: Array, t: Array, weights: Array | None = None
    ) -> None:
        self.evidence, self.s, self.t, self.weights = evidence, s, t, weights
        layout = evidence.layout
        #: By class and cell: what it adds to its first feature, and to its second.
        self.table = np.empty((evidence.n_classes, layout.n_cells, 2))
        for run, a, b, cells in evidence.chunks():
            i, j = layout.position_of[a], layout.position_of[b]
            forward = smoothed(cells.n_ab, cells.n_a, s[j], t[j])
            backward = smoothed(cells.n_ab, cells.n_b, s[i], t[i])
            if weights is None:
                first, second = np.log(forward), np.log(backward)
            else:
                weight = weights[layout.pair_of(i, j)]
                first, second = weight * backward, weight * forward
            self.table[:, run, 0], self.table[:, run, 1] = first, second

    def totals(self, slots: Array) -> Array:
        """Return the totals by class, row and paired feature; 0 for slot -1."""
        return _pair_sums(slots, self.evidence.layout.row_start, self.table)

    def left_out_totals(self, rows: LeftOut) -> Array:
        totals = self.totals(rows.slots)
        cells, counts = rows.pairs
        weights = np.empty(0) if self.weights is None else self.weights
        totals[rows.y, rows.own[0]] = _own_totals(
            cells, counts.n_a, counts.n_b, counts.n_ab, self.s, self.t, weights
        )
        return totals


@kernel
def _pair_sums(slots: Array, row_start: Array, table: Array) -> Array:
    n_rows, width = slots.shape
    out = np.zeros((len(table), n_rows, width))
    held, positions = np.empty(width, np.int64), np.empty(width, np.uintp)
    sums = np.empty(width)
    for c in range(len(table)):
        cells = table[c].reshape(-1)
        for r in range(n_rows):
            found = 0
            for j in range(width):
                held[found], positions[found], sums[j] = 2 * slots[r, j], j, 0.0
                found += slots[r, j] >= 0
            for i in range(found):
                start, total = 2 * row_start[held[i] >> 1], sums[i]
                for j in range(np.uintp(i + 1), np.uintp(found)):
                    at = np.uintp(start + held[j])
                    total += cells[at]
                    sums[j] += cells[at + np.uintp(1)]
                out[c, r, positions[i]] = total
    return out


@kernel
def _own_totals(
    cells: Array,
    n_a: Array,
    n_b: Array,
    n_ab: Array,
    s: Array,
    t: Array,
    weights: Array,
) -> Array:
    width = len(s)
    out = np.zeros((len(cells), width))
    # Factors are multiplied, and a logarithm is taken only before they underflow.
    products = np.empty(width)
    for r in range(len(cells)):
        products[:] = 1.0
        p = np.uintp(0)
        for i in range(width):
            for j in range(np.uintp(i + 1), np.uintp(width)):
                if cells[r, p] >= 0:
                    forward = smoothed(n_ab[r, p], n_a[r, p], s[j], t[j])
                    backward = smoothed(n_ab[r, p], n_b[r, p], s[i], t[i])
                    if len(weights):
                        out[r, i] += weights[p] * backward
                        out[r, j] += weights[p] * forward
                    else:
                        products[i] *= forward
                        products[j] *= backward
                        if min(products[i], products[j]) < 1e-150:
                            out[r, i] += np.log(products[i])
                            out[r, j] += np.log(products[j])
                            products[i] = products[j] = 1.0
                p += np.uintp(1)
            out[r, i] += np.log(products[i])
    return out
