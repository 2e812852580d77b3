"""Scores of predictions, with each row's influence on them for paired intervals.

A metric takes (rows, classes) log scores, class positions and weights. It returns its
value, higher being better, and its derivative by each row's weight.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from .._models._kernels import log_softmax
from .._typing import Array

Scored = tuple[float, Array]


def _mean(values: Array, weights: Array) -> Scored:
    mean = float(np.average(values, weights=weights))
    return mean, (values - mean) / weights.sum()


def accuracy(scores: Array, y: Array, weights: Array) -> Scored:
    return _mean(scores.argmax(axis=1) == y, weights)


def neg_log_loss(scores: Array, y: Array, weights: Array) -> Scored:
    """Clipped at machine precision, as scikit-learn's ``log_loss`` is."""
    own = log_softmax(scores)[np.arange(len(y)), y]
    return _mean(np.maximum(own, np.log(np.finfo(float).eps)), weights)


def _roc_auc(hits: Array, misses: Array) -> tuple[float, Array, Array]:
    beaten = (np.cumsum(misses) - misses / 2) / misses.sum()
    beaten_by = 1 - (np.cumsum(hits) - hits / 2) / hits.sum()
    value = float(np.average(beaten, weights=hits))
    return value, (beaten - value) / hits.sum(), (beaten_by - value) / misses.sum()


def _average_precision(hits: Array, misses: Array) -> tuple[float, Array, Array]:
    found, flagged = (np.cumsum(w[::-1])[::-1] for w in (hits, hits + misses))
    precision = found / flagged
    value = float(np.average(precision, weights=hits))
    of_miss = -np.cumsum(hits * precision / flagged)
    of_hit = precision - value + np.cumsum(hits / flagged) + of_miss
    return value, of_hit / hits.sum(), of_miss / hits.sum()


def _ranking(
    measure: Callable[[Array, Array], tuple[float, Array, Array]],
    scores: Array,
    y: Array,
    weights: Array,
) -> Scored:
    """Rank the second of two classes; with more, average each against the rest.

    ``measure`` takes the weights of hits and of misses at each rising score, and
    returns its value and the influence of a hit and of a miss at each.
    """
    present = np.unique(y)
    if len(present) < 2:
        return np.nan, np.zeros(len(y))
    values, influence = [], np.zeros(len(y))
    for c in present[1:] if scores.shape[1] == 2 else present:
        odds = scores[:, c] - np.logaddexp.reduce(np.delete(scores, c, axis=1), axis=1)
        _, rank = np.unique(odds.round(10), return_inverse=True)
        hit = y == c
        hits, misses = (
            np.bincount(rank, weights * hit),
            np.bincount(rank, weights * ~hit),
        )
        value, of_hit, of_miss = measure(hits, misses)
        values.append(value)
        influence += np.where(hit, of_hit[rank], of_miss[rank])
    return float(np.mean(values)), influence / len(values)


METRICS: dict[str, Callable[[Array, Array, Array], Scored]] = {
    "accuracy": accuracy,
    "neg_log_loss": neg_log_loss,
    "roc_auc": partial(_ranking, _roc_auc),
    "average_precision": partial(_ranking, _average_precision),
}
