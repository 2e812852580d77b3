"""Terms from counts: the logarithm of what a cell holds over what was expected."""

from functools import cached_property

import numpy as np

from ..._measures import smoothed
from ..._parallel import slices, thread_each
from ..._typing import Array
from ._grid import Grid
from ._kernels import left_out_lifts
from ._rows import Rows
from ._tables import Cells

#: The pseudo-counts that pull P(a|c) toward P(a), in what a pair expects.
MARGIN_PSEUDO = 5.0


def lift(observed: Array, naive: Array, pseudo: float) -> Array:
    """Return (N_c,cell + α) / (N_cell q_c + α), with classes on the last axis but one.

    q is ``naive``, normalized over the classes. An empty cell gives 1.
    """
    total = naive.sum(axis=-2, keepdims=True) + np.float32(1e-30)
    expected = naive * (observed.sum(axis=-2, keepdims=True) / total)
    return smoothed(observed, expected, pseudo, pseudo)


class Counted:
    """Terms of one feature each, which expect the classes' shares in every cell.

    ``counts`` is (lines, classes). It is blurred by ``taps``, and the logarithm of
    its `lift` is multiplied by ``scale``.
    """

    def __init__(
        self,
        grid: Grid,
        cells: Cells,
        counts: Array,
        class_counts: Array,
        taps: Array,
        pseudo: float,
        scale: float = 1.0,
    ) -> None:
        self.grid, self.cells = grid, cells
        self._classes = class_counts.astype(np.float32)
        self._taps, self._pseudo, self._scale = taps, pseudo, scale
        self._blurred = cells.blurred(counts, grid.merged.n_bins, taps)

    def table(self, used: Array) -> Array:
        """Return the (classes, lines) values of the ``used`` terms, at weight 1."""
        observed = self._blurred.T.compress(used.repeat(self.cells.lengths), axis=1)
        naive = self._naive_by_line(self.cells[used])
        return self._scale * np.log(lift(observed, naive, self._pseudo))

    def left_out(self, rows: Rows, out: Array, n_jobs: int | None) -> None:
        """Write the (terms, rivals, rows) values, each row left out of the counts."""
        pseudo = np.float32(self._pseudo)

        def fill(part: slice) -> None:
            codes, order, units = self.grid.codes, rows.classes, rows.units[part]
            codes, order = (np.ascontiguousarray(a[:, part]) for a in (codes, order))
            classes = _less(self._classes[order], units)
            factors = self._factors_by_row(codes, order, units, classes)
            counts = order, units, self._blurred, factors
            left_out_lifts(codes, *self.cells.layout, *counts, pseudo, out, part.start)

        thread_each(fill, slices(len(rows), max(2**12 // rows.n_classes, 256)), n_jobs)
        np.log(out, out=out)
        if self._scale != 1:
            out *= self._scale

    def _naive_by_line(self, cells: Cells) -> Array:
        return self._classes[:, None]

    def _factors_by_row(
        self, codes: Array, order: Array, units: Array, classes: Array
    ) -> Array:
        return classes[None]


class CountedPairs(Counted):
    """Terms of two features, which expect the shares that naive Bayes gives a cell.

    This is δ_s of equation 3.12, less the part that is the same in every class.
    """

    @cached_property
    def _margins(self) -> tuple[Cells, Array]:
        cells, counts = self.grid.singles(np.arange(len(self.cells.sizes)))
        return cells, cells.blurred(counts, self.grid.merged.n_bins, self._taps)

    def _naive_by_line(self, cells: Cells) -> Array:
        singles, counts = self._margins
        classes = self._classes[:, None]
        likelihoods = _likelihoods(counts.T, classes)
        term = np.repeat(np.arange(len(cells)), cells.lengths)
        cell = np.maximum(np.arange(len(term)) - cells.starts[term] - 1, 0)
        first, second = np.divmod(cell, cells.shapes[:, 1][term])
        first += (singles.starts[cells.terms[:, 0]] + 1)[term]
        second += (singles.starts[cells.terms[:, 1]] + 1)[term]
        return (classes * likelihoods).take(first, 1) * likelihoods.take(second, 1)

    def _factors_by_row(
        self, codes: Array, order: Array, units: Array, classes: Array
    ) -> Array:
        singles, counts = self._margins
        observed = _less(singles.read(codes, counts, order), units)
        return np.concatenate([_likelihoods(observed, classes), classes[None]])


def _less(counts: Array, units: Array) -> Array:
    """Take each row out of its own class, which comes first."""
    own = counts[..., 0, :]
    own -= units
    np.maximum(own, 0, out=own)
    return counts


def _likelihoods(observed: Array, classes: Array) -> Array:
    """Return P(a|c), shrunk toward P(a)."""
    pooled = smoothed(observed.sum(axis=-2, keepdims=True), classes.sum(axis=0), 1, 1)
    return smoothed(observed, classes, MARGIN_PSEUDO * pooled, MARGIN_PSEUDO)
