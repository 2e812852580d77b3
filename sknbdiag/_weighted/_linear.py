"""Terms that are a linear model of all the features: a Newton step from the prior.

A counted term gives each feature one weight for all classes, and sees it alone. These
give each class its own slopes, fitted together. They are still sums over features.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import linalg, sparse

from .._base._parallel import in_parts
from .._base._typing import Bools, Floats, Floats32, Ints
from ._codes import Selection
from ._estimates import Residuals, WeightedSingles, WeightedTerms
from ._training_rows import TrainingRows
from ._tuning import Tuning


@dataclass(frozen=True)
class Design:
    """The columns of the regression.

    Column ``k`` belongs to selected feature ``owners[k]``, and has the value
    ``values[starts[k] + level]`` at each of that feature's selected levels.
    """

    selection: Selection
    rows: TrainingRows
    owners: Ints
    starts: Ints
    values: Floats

    @classmethod
    def of(
        cls, selection: Selection, rows: TrainingRows, ranges: Floats, tuning: Tuning
    ) -> Self:
        """Give a number its rank and its value, and each common category a flag.

        ``ranges`` is `Encoder.bin_ranges`, for the selected levels.
        """
        levels, columns = selection.levels, []
        flags = _flagged_levels(selection, tuning)
        for j, n_bins in enumerate(levels.n_bins.tolist()):
            span = slice(*levels.offsets[j : j + 2])
            shares = levels.totals[span] / levels.totals[span].sum()
            if n_bins > 1:
                ranks = np.cumsum(shares) - shares / 2
                columns.append((j, _standardized(ranks[:n_bins], shares, tuning)))
            if n_bins > 2:
                middles = _middles(ranges[:, span][:, :n_bins])
                columns.append((j, _standardized(middles, shares, tuning)))
            # Ordered by their counts, so that their names cannot change the rounding.
            flagged = np.flatnonzero(flags[span])
            for flag in flagged[np.lexsort(levels.counts[span][flagged].T)].tolist():
                centred = np.eye(1, len(shares), flag)[0] - shares[flag]
                columns.append((j, tuning.flag_scale * centred))
        owners = np.array([j for j, _ in columns], int)
        sizes = levels.sizes[owners]
        starts = np.cumsum(sizes) - sizes - levels.offsets[owners]
        values = np.concatenate([[], *(by_level for _, by_level in columns)])
        return cls(selection, rows, owners, starts, values)

    def __len__(self) -> int:
        return len(self.owners)

    @cached_property
    def matrix(self) -> Floats32:
        """(columns + 1, rows), with 0 for no evidence. The last line is all ones."""
        matrix = np.empty((len(self) + 1, len(self.rows)), np.float32)
        matrix[-1], levels = 1, self.selection.levels

        def fill(run: slice) -> None:
            by_level = np.zeros(len(levels.counts) + 1, np.float32)
            for line, j, start in zip(
                matrix[run], self.owners[run], self.starts[run], strict=True
            ):
                low, high = levels.offsets[j : j + 2]
                by_level[low:high] = self.values[start + low : start + high]
                by_level.take(self.rows.levels[j], out=line, mode="wrap")

        in_parts(fill, len(self), len(self.rows))
        return matrix

    def by_level(self, slopes: Floats) -> Floats:
        """Return the (selected levels, m) values of (columns + 1, m) slopes."""
        sizes = self.selection.levels.sizes[self.owners]
        column = np.repeat(np.arange(len(self)), sizes)
        level = np.arange(len(column)) - self.starts[column]
        shape = len(self.selection.encoder_levels), len(self)
        table = sparse.csr_array((self.values, (level, column)), shape) @ slopes[:-1]
        # The constant goes to the first feature, from which centring takes it again.
        table[: self.selection.levels.sizes[0]] += slopes[-1]
        return table


def _middles(ranges: Floats) -> Floats:
    """Return the middle of each of a feature's bins; infinity counts as the nearest."""
    finite = ranges[np.isfinite(ranges)]
    return (ranges.clip(finite.min(), finite.max()) / 2).sum(axis=0)


def _flagged_levels(selection: Selection, tuning: Tuning) -> Bools:
    """Return which selected levels are categories common enough for a column."""
    levels = selection.levels
    totals = (levels.totals * ~levels.is_bin).astype(np.float32)
    # Those that tie stay together, whatever they are called.
    padded = np.append(totals, np.zeros(tuning.most_flags + 1))
    least = np.sort(padded)[-tuning.most_flags - 1]
    return totals > max(least, 2)


def _standardized(scale: Floats, shares: Floats, tuning: Tuning) -> Floats:
    """Return, by level, the bins' ``scale`` as z-scores, and 0 for the others."""
    weights = shares[: len(scale)] / max(shares[: len(scale)].sum(), 1e-300)
    scale = scale / (np.abs(scale).max() or 1)
    for _ in range(2):  # an outlier must not set the spread
        scale = scale - weights @ scale
        scale = (scale / (np.sqrt(weights @ scale**2) or 1)).clip(
            -tuning.most_z, tuning.most_z
        )
    return np.append(scale, np.zeros(len(shares) - len(scale))).round(6)


@dataclass(frozen=True)
class LinearTerms:
    """A ridge regression of the residuals for each of several ridges.

    ``slopes`` is (ridges, columns + 1, m), for the m columns of `Residuals.errors`.
    ``steps`` is (ridges, rows, m): each row's value as a fit without it gives.
    """

    design: Design
    slopes: Floats
    steps: Floats32
    order = 1

    @classmethod
    def of(
        cls, design: Design, residuals: Residuals, ridges: tuple[float, ...]
    ) -> Self:
        rows, X = design.rows, design.matrix
        # One curvature for all classes lets them share the factorization.
        curvature = residuals.variances.mean(axis=1)
        weights = rows.expanded_weights
        roots = np.sqrt(weights * curvature).astype(np.float32)
        errors = (residuals.errors * weights[:, None]).astype(np.float32)

        def moments(part: Ints | slice) -> Floats:
            """Return X'WX beside X'r, for some rows."""
            scaled = X[:, part] * roots[part]
            return np.hstack(
                [scaled @ scaled.T, X[:, part] @ errors[part]], dtype=float
            )

        def solved(moments: Floats) -> tuple[Floats, Floats, Floats]:
            """Solve for all the ridges with one eigendecomposition."""
            spectrum, axes = linalg.eigh(
                moments[:, : len(X)], check_finite=False, driver="evd"
            )
            spectrum = spectrum.clip(0) + 1e-6 * spectrum[-1]
            inverses = 1 / (spectrum + np.array(ridges)[:, None])
            pulls = axes.T @ moments[:, len(X) :]
            return axes, inverses, axes @ (inverses[..., None] * pulls)

        whole = np.sum(in_parts(moments, len(rows), 2 * len(X)), axis=0)
        axes, inverses, slopes = solved(whole)
        steps = X.T @ slopes.astype(np.float32)
        if rows.n_views > 1:
            for view in range(1, rows.n_views):
                fold = np.flatnonzero(rows.view == view)
                without = solved(whole - moments(fold))[2]
                steps[:, fold] = X[:, fold].T @ without.astype(np.float32)
            return cls(design, slopes, steps)

        # Taking a row out of a least-squares fit follows from its leverage.
        def leverages(run: slice) -> Floats32:
            turned = axes.T.astype(np.float32) @ X[:, run]
            return inverses.astype(np.float32) @ np.square(turned, out=turned)

        reach = np.hstack(in_parts(leverages, len(rows), 2 * len(X)))
        reach *= rows.removed * rows.expansion
        kept = np.maximum(1 - reach * curvature, 1e-3)[..., None]
        steps = (steps - reach[..., None] * residuals.errors) / kept
        return cls(design, slopes, steps.astype(np.float32))

    def __len__(self) -> int:
        return len(self.slopes)

    def left_out(self, rows: TrainingRows, out: Floats32, n_jobs: int | None) -> None:
        if rows.n_classes == 2:
            out[:, 0] = self.steps[..., 0] * (1 - 2 * rows.labels)
            return
        by_class = self.steps[:, np.arange(len(rows)), rows.classes]
        out[:] = by_class[:, 1:] - by_class[:, :1]

    def weighted(self, weights: Floats) -> WeightedTerms:
        selection = self.design.selection
        table = self.design.by_level(np.tensordot(weights, self.slopes, 1))
        table = np.hstack([-table, table]) / 2 if table.shape[1] == 1 else table
        values = np.zeros((len(selection.whole.counts), table.shape[1]))
        values[selection.encoder_levels] = table - table.mean(axis=1, keepdims=True)
        return WeightedSingles(
            selection.features, np.zeros(len(selection.features)), values
        )
