"""Terms that are a linear model of all the features: a Newton step from the prior.

A counted term gives each feature one weight for all classes, and sees it alone. These
give each class its own slopes, fitted together. They are still sums over features.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from scipy import linalg

from ..._utils._parallel import in_parts
from ..._utils._typing import Bools, Floats, Floats32, Ints
from ._codes import LevelCounts, Selection
from ._estimates import WeightedSingles, WeightedTerms
from ._training_rows import FittedRows, TrainingRows

#: The commonest categories, of all features, get a flag: solving costs their cube.
_MOST_FLAGS = 200
#: A number is clipped at this z-score, so that no outlier decides its slope.
_MOST_Z = 3.0

#: The regression's columns: a feature's span of levels, and the value at each level.
Columns = list[tuple[slice, Floats]]


def design_columns(levels: LevelCounts, ranges: Floats) -> Columns:
    """Give a number its rank and its value, and each common category a flag.

    ``ranges`` is `Encoder.bin_ranges`, for these levels. The rank serves a skewed
    number, and the value a difference between two measurements.
    """
    shares = levels.totals / levels.by_feature(levels.totals)[levels.feature_of]
    # Each feature's shares add up to 1, so the running sum starts it at its number.
    ranks = _standardized(np.cumsum(shares) - shares / 2 - levels.feature_of, levels)
    middles = _standardized(_middles(ranges, levels), levels)
    flagged = np.flatnonzero(_flagged_levels(levels))
    # Ordered by their counts, so that their names cannot change the rounding.
    flagged = flagged[np.lexsort(levels.counts[flagged].T)]
    spans = [slice(*span) for span in pairwise(levels.offsets.tolist())]
    columns = [(spans[j], ranks[spans[j]]) for j in np.flatnonzero(levels.n_bins > 1)]
    columns += [(spans[j], middles[spans[j]]) for j in levels.graded]
    for level, j in zip(flagged, levels.feature_of[flagged], strict=True):
        flag = np.full(levels.sizes[j], -shares[level])
        flag[levels.position[level]] += 1
        columns.append((spans[j], flag))
    return sorted(columns, key=lambda column: column[0].start)


def design_matrix(columns: Columns, rows: TrainingRows) -> Floats32:
    """Return (columns + 1, rows), with 0 for no evidence. The last line is all ones."""
    matrix = np.empty((len(columns) + 1, len(rows)), np.float32)
    matrix[-1], feature_of = 1, rows.selection.levels.feature_of

    def fill(run: slice) -> None:
        by_level = np.zeros(len(feature_of) + 1, np.float32)
        for line, (span, values) in zip(matrix[run], columns[run], strict=True):
            by_level[span] = values
            by_level.take(rows.levels[feature_of[span.start]], out=line, mode="wrap")

    in_parts(fill, len(columns), len(rows))
    return matrix


def _middles(ranges: Floats, levels: LevelCounts) -> Floats:
    """Return the middle of each bin, where infinity counts as the nearest number."""
    finite = np.where(np.isfinite(ranges) & levels.is_bin, ranges, np.nan)
    least, greatest = (
        extreme.reduceat(extreme(*finite), levels.offsets[:-1])[levels.feature_of]
        for extreme in (np.fmin, np.fmax)
    )
    return np.nan_to_num((ranges.clip(least, greatest) / 2).sum(axis=0))


def _flagged_levels(levels: LevelCounts) -> Bools:
    """Return which levels are categories common enough for a column."""
    totals = (levels.totals * ~levels.is_bin).astype(np.float32)
    # Those that tie stay together, whatever they are called.
    padded = np.append(totals, np.zeros(_MOST_FLAGS + 1))
    least = np.sort(padded)[-_MOST_FLAGS - 1]
    return totals > max(least, 2)


def _standardized(scale: Floats, levels: LevelCounts) -> Floats:
    """Return, by level, the bins' ``scale`` as z-scores, and 0 for the others."""
    feature_of, weights = levels.feature_of, levels.totals * levels.is_bin
    weights = weights / np.maximum(levels.by_feature(weights), 1e-300)[feature_of]
    scale = scale * levels.is_bin
    largest = np.maximum.reduceat(np.abs(scale), levels.offsets[:-1])
    scale = scale / np.where(largest, largest, 1)[feature_of]
    for _ in range(2):  # an outlier must not set the spread
        scale = scale - levels.by_feature(weights * scale)[feature_of]
        spread = np.sqrt(levels.by_feature(weights * scale**2))
        scale = (scale / np.where(spread, spread, 1)[feature_of]).clip(
            -_MOST_Z, _MOST_Z
        )
    return (scale * levels.is_bin).round(6)


@dataclass(frozen=True)
class LinearTerms:
    """A ridge regression of the residuals for each of several ridges.

    ``slopes`` is (ridges, columns + 1, m), for the m columns of `FittedRows.errors`.
    ``steps`` is (ridges, rows, m): each row's value as a fit without it gives.
    """

    selection: Selection
    columns: Columns
    slopes: Floats
    steps: Floats32
    order = 1

    @classmethod
    def of(
        cls, fitted: FittedRows, ranges: Floats, ridges: tuple[float, ...]
    ) -> Self | None:
        """Return None if no feature gives a column; see `design_columns`."""
        rows = fitted.rows
        if not (columns := design_columns(rows.selection.levels, ranges)):
            return None
        X = design_matrix(columns, rows)
        # One curvature for all classes lets them share the factorization.
        curvature = fitted.variances.mean(axis=1)
        weights = rows.population_weights
        roots = np.sqrt(weights * curvature).astype(np.float32)
        errors = (fitted.errors * weights[:, None]).astype(np.float32)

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
            return cls(rows.selection, columns, slopes, steps)

        # Taking a row out of a least-squares fit follows from its leverage.
        def leverages(run: slice) -> Floats32:
            turned = axes.T.astype(np.float32) @ X[:, run]
            return inverses.astype(np.float32) @ np.square(turned, out=turned)

        reach = np.hstack(in_parts(leverages, len(rows), 2 * len(X)))
        reach *= rows.removed * rows.sampling_weights
        kept = np.maximum(1 - reach * curvature, 1e-3)[..., None]
        steps = (steps - reach[..., None] * fitted.errors) / kept
        return cls(rows.selection, columns, slopes, steps.astype(np.float32))

    def __len__(self) -> int:
        return len(self.slopes)

    def left_out(self, rows: TrainingRows, out: Floats32) -> None:
        if rows.n_classes == 2:
            out[:, 0] = self.steps[..., 0] * (1 - 2 * rows.labels)
            return
        by_class = self.steps[:, np.arange(len(rows)), rows.classes]
        out[:] = by_class[:, 1:] - by_class[:, :1]

    def weighted(self, weights: Floats) -> WeightedTerms:
        selection, slopes = self.selection, np.tensordot(weights, self.slopes, 1)
        table = np.zeros((len(selection.encoder_levels), slopes.shape[1]))
        for (span, by_level), slope in zip(self.columns, slopes[:-1], strict=True):
            table[span] += by_level[:, None] * slope
        # The constant goes to the first feature, from which centring takes it again.
        table[: selection.levels.sizes[0]] += slopes[-1]
        table = np.hstack([-table, table]) / 2 if table.shape[1] == 1 else table
        values = np.zeros((len(selection.whole.counts), table.shape[1]))
        values[selection.encoder_levels] = table - table.mean(axis=1, keepdims=True)
        return WeightedSingles(
            selection.features, np.zeros(len(selection.features)), values
        )
