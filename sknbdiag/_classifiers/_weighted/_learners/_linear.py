"""Ridge regressions on all the selected features, which `_boosting` adds to the stack.

A count table sees its feature alone. That fails where correlated measurements matter
through their differences, as a weight does beside a height. A regression fits all its
slopes together, and gives each class its own. It is still a sum over single features,
so it ends up in the main effects.

Each regression is one Newton step of logistic regression from the prior. That is a
least-squares fit, so a row can be left out exactly, by its leverage.
"""

from dataclasses import dataclass
from itertools import pairwise, starmap
from typing import Self

import numpy as np
from scipy import linalg

from ...._columns._number_counts import starts_of
from ...._utils._parallel import in_parts
from ...._utils._typing import Bools, Floats, Floats32, Ints
from .._binning import LevelCounts, SelectedFeatures
from .._residuals import FittedRows
from .._training_rows import TrainingRows
from .._unpruned import WeightedMainEffects
from ._base import BaseLearners

#: Only the commonest categories of all the features get an indicator, since solving
#: costs the cube of their number.
_MOST_INDICATORS = 200
#: A number is clipped at this z-score, so that no outlier decides its slope.
_MOST_Z = 3.0

#: By selected feature, its regressors' (regressors, levels) values, if it has any.
Regressors = dict[int, Floats]


@dataclass(frozen=True)
class LinearLearners(BaseLearners):
    """A ridge regression of the residuals, for each of several penalties.

    ``slopes`` is (penalties, regressors + 1, m), with the intercept last and m as in
    `FittedRows.residuals`. ``steps`` is (penalties, rows, m), each row's leave-one-out
    prediction.
    """

    selection: SelectedFeatures
    regressors: Regressors
    slopes: Floats
    steps: Floats32

    @classmethod
    def of(
        cls, fitted: FittedRows, ranges: Floats, ridges: tuple[float, ...]
    ) -> Self | None:
        """Fit the regressions, or return None if no feature gives a regressor."""
        rows = fitted.rows
        if not (regressors := make_regressors(rows.selection.levels, ranges)):
            return None
        X = regressor_matrix(regressors, rows)
        # One curvature for all classes lets them share the factorization.
        curvature = fitted.variances.mean(axis=1)
        weights = rows.population_weights
        roots = np.sqrt(weights * curvature).astype(np.float32)
        residuals = (fitted.residuals * weights[:, None]).astype(np.float32)

        def moments(part: Ints | slice) -> Floats:
            """Return X'WX beside X'r, for some rows."""
            scaled = X[:, part] * roots[part]
            return np.hstack(
                [scaled @ scaled.T, X[:, part] @ residuals[part]], dtype=float
            )

        def solved(moments: Floats) -> tuple[Floats, Floats, Floats]:
            """Solve for all the ridges with one eigendecomposition."""
            eigenvalues, eigenvectors = linalg.eigh(
                moments[:, : len(X)], check_finite=False, driver="evd"
            )
            eigenvalues = eigenvalues.clip(0) + 1e-6 * eigenvalues[-1]
            inverses = 1 / (eigenvalues + np.array(ridges)[:, None])
            projections = eigenvectors.T @ moments[:, len(X) :]
            slopes = eigenvectors @ (inverses[..., None] * projections)
            return eigenvectors, inverses, slopes

        total = np.sum(in_parts(moments, len(rows), 2 * len(X)), axis=0)
        eigenvectors, inverses, slopes = solved(total)
        steps = X.T @ slopes.astype(np.float32)
        if rows.n_folds > 1:  # With groups, each fold is scored by a refit without it.
            for fold in range(1, rows.n_folds):
                own = np.flatnonzero(rows.fold == fold)
                without = solved(total - moments(own))[2]
                steps[:, own] = X[:, own].T @ without.astype(np.float32)
            return cls(rows.selection, regressors, slopes, steps)

        # By the Sherman-Morrison formula, a row of leverage h and fitted value f has
        # the leave-one-out value (f - h y) / (1 - h).
        def leverages(chunk: slice) -> Floats32:
            rotated = eigenvectors.T.astype(np.float32) @ X[:, chunk]
            return inverses.astype(np.float32) @ np.square(rotated, out=rotated)

        influence = np.hstack(in_parts(leverages, len(rows), 2 * len(X)))
        influence *= rows.removed * rows.sampling_weights
        kept = np.maximum(1 - influence * curvature, 1e-3)[..., None]
        steps = (steps - influence[..., None] * fitted.residuals) / kept
        return cls(rows.selection, regressors, slopes, steps.astype(np.float32))

    def __len__(self) -> int:
        return len(self.slopes)

    def leave_one_out(self, rows: TrainingRows, out: Floats32) -> None:
        if rows.n_classes == 2:
            out[:, 0] = self.steps[..., 0] * (1 - 2 * rows.labels)
            return
        out[:] = rows.margins(self.steps)

    def weighted(self, weights: Floats) -> WeightedMainEffects:
        selection, slopes = self.selection, np.tensordot(weights, self.slopes, 1)
        table = np.zeros((len(selection.encoder_levels), slopes.shape[1]))
        offsets, start = selection.levels.offsets, 0
        for j, by_level in self.regressors.items():
            own = slopes[start : start + len(by_level)]
            table[offsets[j] : offsets[j + 1]] = by_level.T @ own
            start += len(by_level)
        # The constant goes to the first feature, from which centring takes it again.
        table[: selection.levels.sizes[0]] += slopes[-1]
        table = np.hstack([-table, table]) / 2 if table.shape[1] == 1 else table
        values = np.zeros((len(selection.all_levels.counts), table.shape[1]))
        values[selection.encoder_levels] = table - table.mean(axis=1, keepdims=True)
        return WeightedMainEffects(
            selection.features, np.zeros(len(selection.features)), values
        )


def make_regressors(levels: LevelCounts, ranges: Floats) -> Regressors:
    """Give each number its rank and its value, and each common category an indicator.

    The rank serves a skewed number, and the value serves a difference between two
    measurements. ``ranges`` is `Encoder.bin_ranges` for these levels.
    """
    shares = levels.totals / levels.by_feature(levels.totals)[levels.feature_of]
    # Each feature's shares add up to 1, so the running sum starts it at its number.
    ranks = _standardized(np.cumsum(shares) - shares / 2 - levels.feature_of, levels)
    middles = _standardized(_middles(ranges, levels), levels)
    common = np.flatnonzero(_common_categories(levels))
    # They are ordered by their counts, so that their names cannot change the rounding.
    common = common[np.lexsort(levels.counts[common].T)]
    regressors, owners = {}, levels.feature_of[common]
    for j, span in enumerate(starmap(slice, pairwise(levels.offsets.tolist()))):
        # Two bins need only the rank, which the value would repeat. One needs neither.
        found = [ranks[span], middles[span]][: max(levels.n_bins[j] - 1, 0)]
        if len(own := common[owners == j]):
            is_own = own[:, None] == np.arange(span.start, span.stop)
            found.append(is_own - shares[own, None])
        if found:
            regressors[j] = np.vstack(found)
    return regressors


def regressor_matrix(regressors: Regressors, rows: TrainingRows) -> Floats32:
    """Return the (regressors + 1, rows) values. Unknown is 0, and the last row is 1."""
    features, starts = list(regressors), starts_of([*map(len, regressors.values())])
    matrix = np.empty((starts[-1] + 1, len(rows)), np.float32)
    matrix[-1], offsets = 1, rows.selection.levels.offsets

    def fill(chunk: slice) -> None:
        for k, j in enumerate(features[chunk], chunk.start):
            # The first column holds the zeros that an unknown value reads.
            table = np.zeros(np.add(regressors[j].shape, (0, 1)), np.float32)
            table[:, 1:], out = regressors[j], matrix[starts[k] : starts[k + 1]]
            table.take(rows.levels[j] + (1 - offsets[j]), axis=1, out=out, mode="clip")

    in_parts(fill, len(features), matrix.size / len(features))
    return matrix


def _middles(ranges: Floats, levels: LevelCounts) -> Floats:
    """Return the middle of each bin, where infinity counts as the nearest number."""
    finite = np.where(np.isfinite(ranges) & levels.is_bin, ranges, np.nan)
    least, greatest = (
        extreme.reduceat(extreme(*finite), levels.offsets[:-1])[levels.feature_of]
        for extreme in (np.fmin, np.fmax)
    )
    return np.nan_to_num((ranges.clip(least, greatest) / 2).sum(axis=0))


def _common_categories(levels: LevelCounts) -> Bools:
    """Return which levels are categories that are common enough for an indicator."""
    totals = (levels.totals * ~levels.is_bin).astype(np.float32)
    # Categories of equal count are treated alike, whatever they are called.
    padded = np.append(totals, np.zeros(_MOST_INDICATORS + 1))
    least = np.sort(padded)[-_MOST_INDICATORS - 1]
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
