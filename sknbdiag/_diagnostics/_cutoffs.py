"""What each cut-off on a model's probabilities would give, from its out-of-fold scores.

These are ``thresholds_`` and ``abstention_``. A scored row counts for the training rows
that it stands for, and not by ``class_weight``, so the shares are those of new rows.
"""

import numpy as np

from .._utils._typing import Floats, Table
from .metrics._comparison import ScoredRows

_TAIL = np.r_[np.arange(1, 10) / 10_000, np.arange(1, 10) / 1000]
#: Whole percents, and finer steps at both ends for a rare class or a sure model.
_CUTOFFS = np.r_[0, _TAIL, np.arange(1, 100) / 100, (1 - _TAIL[::-1]).round(4)]
#: The table ends where fewer observations reach a cut-off, as their share says little.
_LEAST_ROWS = 10


def thresholds_table(
    proba: Floats, rows: ScoredRows, positive: int, costs: Floats | None
) -> Table:
    """Return ``thresholds_``. ``proba`` is (rows, 2), and ``costs`` a matrix."""
    is_positive = rows.sample.target.labels() == positive
    cutoffs, flagged, found = _reaching(proba[:, positive], is_positive, rows)
    table = {
        "threshold": cutoffs,
        "flagged": flagged,
        "precision": found / flagged,
        "recall": found / (found[0] or np.nan),
    }
    if costs is not None:
        alarms, order = flagged - found, [1 - positive, positive]
        outcomes = [[alarms[0] - alarms, alarms], [found[0] - found, found]]
        table["cost"] = np.tensordot(costs[np.ix_(order, order)], outcomes, 2)
    return table


def abstention_table(proba: Floats, rows: ScoredRows) -> Table:
    """Return ``abstention_``, given the (rows, classes) ``proba``."""
    is_right = proba.argmax(axis=1) == rows.sample.target.labels()
    cutoffs, covered, right = _reaching(proba.max(axis=1), is_right, rows)
    # No top probability is under an even share, so lower cut-offs would all be alike.
    kept = (cutoffs == 0) | (cutoffs >= 1 / proba.shape[1])
    return {
        "confidence": cutoffs[kept],
        "coverage": covered[kept],
        "accuracy": (right / covered)[kept],
    }


def _reaching(values: Floats, is_hit: Floats, rows: ScoredRows) -> Floats:
    """Return (3, cut-offs): each, and the shares that reach it, and are hits too."""
    weights = rows.sample.population_weights()
    step = _CUTOFFS.searchsorted(values, "right") - 1
    reach, hits, observations = (
        np.bincount(step, own, len(_CUTOFFS))[::-1].cumsum()[::-1]
        for own in (weights, weights * is_hit, rows.observations)
    )
    size = max(np.count_nonzero(observations > _LEAST_ROWS - 0.5), 1)
    return np.array([_CUTOFFS, reach / reach[0], hits / reach[0]])[:, :size]
