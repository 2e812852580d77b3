"""Residual tables, which are the base learners that boosting adds.

A cell's score is one Newton step on the log loss of its rows, as a leaf's value is in
gradient-boosted trees: Σ residuals / (Σ variances + α). Both are sums over rows, so a
row is left out by subtracting its own residual and variance.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ...._utils._parallel import slices, thread_each
from ...._utils._typing import Bools, Floats, Floats32, Ints, Values
from .._binning import CoarseBinning
from .._counting import out_of_fold_sums
from .._residuals import FittedRows
from .._training_rows import TrainingRows
from ._base import CHUNK, TableLearners


@dataclass(frozen=True)
class ResidualTables(TableLearners):
    """A table of Newton steps for each of some features, pairs or triples.

    ``row_values`` is (rows, 2 m): each row's m residuals, and then their m variances.
    ``sums`` is their out-of-fold sums, as (cells, folds × 2 m).
    """

    row_values: Floats
    sums: Floats32
    pseudo_count: float

    @classmethod
    def of(
        cls,
        binning: CoarseBinning,
        features: Ints,
        fitted: FittedRows,
        pseudo_count: float,
        bandwidth: float = 0.0,
    ) -> Self:
        """Sum the residuals in the cells of the (tables, order) ``features``."""
        layout, rows = binning.layout(features), fitted.rows
        values = np.hstack([fitted.residuals, fitted.variances])
        weighted = values * rows.population_weights[:, None]
        sums: Values = layout.zeros(rows.n_folds * values.shape[1])
        layout.add(binning.coarse_bins, rows.fold * values.shape[1], weighted, sums)
        sums = out_of_fold_sums(sums, rows.n_folds)
        if bandwidth:
            sums = binning.kernel_smoothed(layout, sums, bandwidth)
        return cls(binning, layout, values, sums.astype(np.float32), pseudo_count)

    def cell_scores(self, used: Bools) -> Values:
        of_all_rows = self.sums.T[: self.row_values.shape[1]]
        sums = of_all_rows.compress(used.repeat(self.layout.lengths), axis=1)
        residuals, variances = np.split(sums, 2)
        steps = residuals / (variances + self.pseudo_count)
        # Of two classes only the second has residuals, and the first mirrors it.
        return np.vstack([-steps, steps]) if len(steps) == 1 else steps

    def leave_one_out(self, rows: TrainingRows, out: Floats32) -> None:
        m = self.row_values.shape[1] // 2
        classes = rows.classes if m > 1 else np.zeros((1, len(rows)), np.uint32)
        # A row reads its residuals and then its variances, its own class first in both.
        columns = np.vstack([classes, classes + np.uint32(m)])
        own = self.row_values.take(columns + np.arange(len(rows)) * 2 * m)
        own = (own * (rows.removed * rows.sampling_weights)).astype(np.float32)
        columns += (2 * m * rows.fold).astype(np.uint32)
        # With two classes, a step is added to the second and taken from the first.
        margin_per_step = (2 - 4 * rows.labels).astype(np.float32)

        def fill(chunk: slice) -> None:
            sums = self.layout.read(self.binning.coarse_bins, self.sums, columns, chunk)
            # A row with an unknown value finds its cell empty, and must get 0.
            is_known = sums[:, m:].any(axis=1, keepdims=True) if rows.has_unknown else 1
            sums -= own
            steps, variances = sums[:, :m], sums[:, m:]
            np.abs(variances, out=variances)  # Rounding may have left one below 0.
            variances += np.float32(self.pseudo_count)
            steps /= variances
            if m > 1:
                np.subtract(steps[:, 1:], steps[:, :1], out=out[chunk])
            else:
                np.multiply(steps, margin_per_step, out=out[chunk])
            if rows.has_unknown:
                out[chunk] *= is_known

        thread_each(fill, slices(len(self), CHUNK // own.size), None)
