"""The features whose own effect a model misses, found from its errors."""

import numpy as np

from ..._columns._encoder import Encoder
from ..._utils._softmax import softmax
from ..._utils._typing import Floats, Ints
from .._validation._comparison import ScoredRows

#: The bins in which a feature's missed effect is sought, and the z-score that names it.
_N_BINS, _LEAST_Z = 24, 5.0


def misshapen_features(
    log_scores: Floats, rows: ScoredRows, encoder: Encoder, features: Ints
) -> tuple[list[str], list[str]]:
    """Name the features along which these scores' errors run alike, worst first.

    The second list is those of them in which most of that lies within the encoder's
    bins, so that the bins are to blame.
    """
    sample, proba = rows.sample, softmax(log_scores)
    weights = sample.population_weights()[:, None]
    weights *= rows.observations.sum() / weights.sum()
    errors = (np.eye(proba.shape[1])[sample.target.index] - proba) * weights
    variances = proba * (1 - proba) * weights**2 / rows.observations[:, None]
    if proba.shape[1] == 2:  # one class's errors are the other's, negated
        errors, variances = errors[:, 1:], variances[:, 1:]

    def z_score(cells: Ints, errors: Floats) -> float:
        """Square each cell's sum, less what a row adds by agreeing with itself."""
        own = errors**2 / rows.observations[:, None]
        total, own, variance = (_sums(cells, v) for v in (errors, own, variances))
        freedom = np.square(variance / (variance + 1)).sum()
        return float(
            ((total**2 - own) / (variance + 1)).sum() / np.sqrt(2 * freedom + 1)
        )

    cells = [_fine_bins(column) for column in sample.table.numbers(features)]
    z_scores = np.array([z_score(bins, errors) for bins in cells])
    order = np.argsort(-z_scores, kind="stable")
    order = order[z_scores[order] > max(_LEAST_Z, z_scores.max() / 3)]
    block, too_coarse = encoder.bind(sample.table)(slice(0, len(errors))), []
    for at in order[encoder.n_bins[features[order]] > 0]:
        levels = np.unique(block.dense(features[[at]])[:, 0], return_inverse=True)[1]
        means = _sums(levels, errors) / _sums(levels, weights)
        if z_score(cells[at], errors - means[levels] * weights) > z_scores[at] / 2:
            too_coarse.append(encoder.names[features[at]])
    return encoder.names[features[order]].tolist(), too_coarse


def _fine_bins(column: Floats) -> Ints:
    """Bin finely toward both ends, where a bell curve and deciles miss the most."""
    cuts = np.unique(column)
    if len(cuts) > _N_BINS:
        shares = (1 - np.cos(np.linspace(0, np.pi, _N_BINS + 1)[1:])) / 2
        cuts = np.nanquantile(column.astype(float), shares, method="lower")
    return np.searchsorted(cuts, column)


def _sums(cells: Ints, values: Floats) -> Floats:
    """Sum (rows, m) values by the rows' cells, as (cells, m)."""
    return np.column_stack([np.bincount(cells, column) for column in values.T])
