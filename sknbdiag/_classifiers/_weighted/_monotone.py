"""Enforce ``monotonic_cst`` on the fitted terms, for `_simplifying`.

If every term is monotone in a feature, so is their sum, whatever the other features'
values are. The model is fitted without the constraints. Each term is then projected
onto them by isotonic regression, while the others are refitted to make up for it.
"""

from collections.abc import Sequence

import numpy as np
from scipy import special

from ..._additive._terms import Term
from ..._utils._compile import kernel
from ..._utils._importance_sampling import draw_by_importance
from ..._utils._typing import Floats, Ints
from ._residuals import FittedRows

#: The rows on which the terms are refitted, and the passes over all the terms. Fewer
#: would cost only closeness to the free model, as the constraints hold after each pass.
_MONOTONE_ROWS, _MONOTONE_SWEEPS = 20_000, 25


def make_monotone(terms: Sequence[Term], signs: Ints, fitted: FittedRows) -> list[Term]:
    """Return terms that are each monotone, and whose sum predicts most like the old.

    ``terms`` has main effects and interactions, for two classes. This is backfitting:
    each term in turn makes a Newton step toward the old probabilities, and is then
    projected onto its constraints. So if an interaction needs more slope to be
    monotone, it takes that from the main effect.
    """
    selection, rows = fitted.selection, fitted.rows
    drawn, chances = draw_by_importance(fitted.scaled_curvature, _MONOTONE_ROWS)
    weights = rows.population_weights[drawn] / chances
    target = (rows.labels[drawn] - fitted.residuals[drawn, 0]).clip(1e-6, 1 - 1e-6)
    odds, n_bins = special.logit(target), selection.all_levels.n_bins
    own = rows.levels[:, drawn]
    own = np.where(own < 0, -1, own - selection.levels.offsets[:-1, None])

    def cells_of(term: Term) -> Ints:
        """Return each row's cell, or one past the last if a value is unknown."""
        levels = own[np.searchsorted(selection.features, term.features)]
        coarse_bins = [
            c.take(row) for c, row in zip(term.coarse_bins, levels, strict=True)
        ]
        cells = np.ravel_multi_index(coarse_bins, term.shape)
        return np.where((levels < 0).any(axis=0), term.values[..., 0].size, cells)

    cells = [cells_of(term) for term in terms]
    tables = [term.values[..., 1] - term.values[..., 0] for term in terms]
    # For each term, its constrained axes, with their number of ordered cells and sign.
    axes = [
        {
            axis: (term.coarse_bins[axis][n_bins[j] - 1] + 1, signs[j])
            for axis, j in enumerate(term.features)
            if signs[j]
        }
        for term in terms
    ]
    for _ in range(_MONOTONE_SWEEPS):
        # Interactions go first, so that the main effects can give way to them.
        for t in sorted(range(len(terms)), key=lambda t: -tables[t].ndim):
            table, p = tables[t], special.expit(odds)
            # The larger variance keeps a step from a saturated score short.
            variance = np.maximum(p * (1 - p), target * (1 - target))
            gradient, curvature = (
                np.bincount(cells[t], weights * v, table.size + 1)[:-1].reshape(
                    table.shape
                )
                for v in (target - p, variance)
            )
            cell_weights = curvature.astype(float) + 0.1
            moved = table + (gradient / cell_weights).clip(-2, 2)
            for axis, (size, sign) in axes[t].items():
                moved = _isotonic_along(moved, cell_weights, axis, size, sign)
            for axis, (size, sign) in axes[t].items() if len(axes[t]) > 1 else ():
                _force_order(moved, axis, size, sign)
            odds += np.append(moved - table, 0).take(cells[t])
            tables[t] = moved
    return [
        term._replace(values=np.stack([-table / 2, table / 2], axis=-1))
        for term, table in zip(terms, tables, strict=True)
    ]


def _isotonic_along(
    table: Floats, weights: Floats, axis: int, size: int, sign: int
) -> Floats:
    """Return the nearest table whose first ``size`` cells on an axis are in order."""
    oriented = sign * np.moveaxis(table, axis, -1).copy()
    values = oriented.reshape(-1, oriented.shape[-1])
    weights = np.moveaxis(weights, axis, -1).reshape(values.shape).copy()
    pool_violators(values, weights, size)
    return sign * np.moveaxis(oriented, -1, axis)


def _force_order(table: Floats, axis: int, size: int, sign: int) -> None:
    """Restore an axis's order in place, after another axis's projection has upset it.

    The result is the mean of the running maximum and the running minimum from the far
    end. Unlike isotonic regression, that keeps every other axis in order.
    """
    ordered = np.moveaxis(table, axis, 0)[:size][::sign]
    falling = np.minimum.accumulate(ordered[::-1])[::-1]
    ordered[:] = (np.maximum.accumulate(ordered) + falling) / 2


@kernel
def pool_violators(values: Floats, weights: Floats, size: int) -> None:
    """Make the first ``size`` values of each row rise, in place.

    This is isotonic regression, by the pool-adjacent-violators algorithm.
    """
    means, totals, ends = np.empty(size), np.empty(size), np.empty(size, np.int64)
    for row in range(len(values)):
        n = 0  # the pools so far
        for i in range(size):
            mean, total = values[row, i], weights[row, i]
            while n and means[n - 1] > mean:
                n -= 1
                total += totals[n]
                mean += (means[n] - mean) * totals[n] / total
            means[n], totals[n], ends[n] = mean, total, i + 1
            n += 1
        for pool in range(n):
            for i in range(ends[pool - 1] if pool else 0, ends[pool]):
                values[row, i] = means[pool]
