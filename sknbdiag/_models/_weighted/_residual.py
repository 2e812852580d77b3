"""Terms from residuals: a Newton step in each cell, where the model still errs."""

import numpy as np

from ..._parallel import slices, thread_each
from ..._typing import Array
from ._grid import Grid
from ._rows import Rows, thinned
from ._tables import CHUNK


class Residuals:
    """Each row's label less its left-out probabilities, as (rows, classes).

    Two classes mirror each other, so only the second has a column.
    """

    def __init__(self, rows: Rows, rivals: Array) -> None:
        self.rows = rows
        self._wrong = rivals.sum(axis=0)
        errors = np.empty((len(rows), rows.n_classes))
        errors[np.arange(len(rows)), rows.classes] = np.vstack([self._wrong, -rivals])
        self.errors = errors[:, 1:] if rows.n_classes == 2 else errors
        size = np.abs(self.errors)
        self.variances = size * np.maximum(1 - size, 0)

    def scores(self, grid: Grid, terms: Array, n_rows: float) -> Array:
        """Return each term's z-score, from about ``n_rows`` of the hardest rows."""
        rows = self.rows
        drawn, chances = thinned(rows.mass * self._wrong, n_rows, 0.01)
        errors, mass = self.errors[drawn], rows.mass[drawn] / chances
        # A row that was sure to be drawn is as many rows as its weight; another, one.
        units = np.where(chances < 1, mass, rows.units[drawn] * rows.inflation[drawn])
        values = np.hstack([errors, errors**2, self.variances[drawn]]) * mass[:, None]
        values[:, errors.shape[1] :] *= units[:, None]
        return grid.cells(terms).screen(grid.codes.take(drawn, axis=1), values)


class Stepped:
    """Terms that are Σr / (Σh + α) in each cell: residuals over their variances.

    Given a ``width``, both sums are blurred.
    """

    def __init__(
        self,
        grid: Grid,
        terms: Array,
        residuals: Residuals,
        pseudo: float,
        width: float = 0.0,
    ) -> None:
        self.grid, self.cells = grid, grid.cells(terms)
        mass, self._pseudo = residuals.rows.mass, pseudo
        self._values = np.hstack([residuals.errors, residuals.variances])
        sums = self.cells.sums(grid.codes, self._values * mass[:, None])
        if width:
            sums = self.cells.blurred(sums, grid.merged.n_bins, grid.taps(width, 2))
        self._sums = sums.astype(np.float32)

    def table(self, used: Array) -> Array:
        """Return the (classes, lines) values of the ``used`` terms, at weight 1."""
        sums = self._sums.T.compress(used.repeat(self.cells.lengths), axis=1)
        errors, variances = np.split(sums, 2)
        steps = errors / (variances + self._pseudo)
        return np.vstack([-steps, steps]) if len(steps) == 1 else steps

    def left_out(self, rows: Rows, out: Array, n_jobs: int | None) -> None:
        """Write the (terms, rivals, rows) values, each row left out of the sums."""
        codes, width = self.grid.codes, self._values.shape[1] // 2
        order = rows.classes if width > 1 else np.zeros((1, len(rows)), np.uint32)
        columns = np.vstack([order, order + np.uint32(width)])
        own = self._values[np.arange(len(rows)), columns] * rows.units * rows.inflation
        own, toward_rival = own.astype("f4"), (2 - 4 * rows.labels).astype("f4")

        def fill(run: slice) -> None:
            sums = self.cells.read(codes, self._sums, columns, run)
            # Only a row with no evidence finds its cell empty.
            rest = (sums - own) * (sums[:, width:].sum(axis=1, keepdims=True) > 0)
            steps = rest[:, :width] / (np.maximum(rest[:, width:], 0) + self._pseudo)
            out[run] = (
                steps[:, 1:] - steps[:, :1] if width > 1 else steps * toward_rival
            )

        thread_each(fill, slices(len(self.cells), CHUNK // own.size), n_jobs)
