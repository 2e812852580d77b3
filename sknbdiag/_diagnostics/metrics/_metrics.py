"""The metrics that a verdict can be given in. Each is one record of `METRICS`.

A formula returns its score together with each row's *influence*: how fast the score
changes with that row's weight. `Comparison` gets a standard error from the influences
in one pass over the rows, where a bootstrap would take hundreds.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ..._utils._measures import ratio
from ..._utils._typing import Floats, Ints, Values
from ._predictions import Predictions

#: A score, and its (rows,) derivative by each row's weight: that row's *influence*.
#: Without an influence, intervals come from resampling the rows.
Scored = tuple[float, Floats | None]


@dataclass(frozen=True)
class Metric:
    """A metric's formula, direction, tolerance and words.

    As in scikit-learn, a higher *score* is always better, so a loss is negated.
    """

    #: What ``scoring`` takes.
    name: str
    #: From a model's `Predictions`, and (rows,) class positions and weights.
    formula: Callable[..., Scored]
    #: The score of a perfect model.
    perfect: float
    #: Whether people read it as the distance from perfect, so that lower is better.
    shown_as_loss: bool
    #: Naive Bayes is adequate only if the rows rule out a difference of this size.
    tolerance: float
    #: Its name in a sentence, and what it means to a newcomer.
    label: str
    meaning: str
    in_percent: bool = False
    #: What it judges of a model: its "decisions", "rankings" or "probabilities".
    judges: str = "decisions"
    #: What a model that ignores the features amounts to, in this metric.
    guess: str = "the class shares"
    #: Whether the formula takes ``positive``: the position of the class to find, or
    #: None for the mean over the classes. ``pos_label`` is that class, once it is
    #: known.
    has_positive_class: bool = False
    pos_label: Any = None
    #: Whether the formula also takes the rows' positions in the user's table.
    reads_rows: bool = False
    #: Whether it is in the user's units, such as money, and how large those run.
    has_units: bool = False
    scale: float = 1.0
    #: What is written for a perfect score, if it is shown as a loss.
    least_loss: float = 0.0

    def loss(self, score: float) -> float:
        """Return how far a score is from perfect."""
        return self.perfect - score

    def write(self, score: float) -> str:
        """Write a score as people say it."""
        value = self.loss(score) + self.least_loss if self.shown_as_loss else score
        if self.has_units:
            return _significant(value, 3)
        return f"{value:.1%}" if self.in_percent else f"{value:.3f}"

    def write_interval(self, bounds: tuple[float, float]) -> str:
        """Write the interval of a difference between two scores."""
        low, high = (self.write_difference(bound) for bound in bounds)
        return f"{low.removesuffix(' points')} to {high}"

    def write_difference(self, difference: float) -> str:
        if self.has_units:
            return _significant(difference, 2)
        if self.in_percent:
            return f"{round(100 * difference, 1) + 0.0:.1f} points"  # never -0.0
        return f"{round(difference, 3) + 0.0:.3f}"


def _significant(value: float, digits: int) -> str:
    if not 1e-12 < abs(value) < np.inf:
        return f"{round(value, 0) + 0.0:.0f}"
    return f"{value:,.{max(digits - 1 - int(np.floor(np.log10(abs(value)))), 0)}f}"


def _mean(values: Values, weights: Floats) -> Scored:
    total = weights.sum()
    mean = float((values * weights).sum() / total)
    return mean, (values - mean) / total


def _accuracy(predictions: Predictions, y: Ints, weights: Floats) -> Scored:
    return _mean(predictions.predicted == y, weights)


def _neg_mean_cost(
    predictions: Predictions, y: Ints, weights: Floats, matrix: Floats
) -> Scored:
    return _mean(-matrix[y, predictions.predicted], weights)


def _neg_log_loss(predictions: Predictions, y: Ints, weights: Floats) -> Scored:
    """As scikit-learn's scorer has it, which shows in single precision.

    That reads only the second of two classes, and clips at the type's own precision.
    """
    proba, least = predictions.proba, np.finfo(predictions.proba.dtype).eps
    own = proba[np.arange(len(y)), y]
    if proba.shape[1] == 2:
        own = np.where(y, own, 1 - proba[:, 1])
    return _mean(np.log(np.maximum(own, least), dtype=float), weights)


def _neg_brier_score(predictions: Predictions, y: Ints, weights: Floats) -> Scored:
    """Summed over the classes, and halved for two, as in scikit-learn."""
    errors = predictions.proba.astype(float)
    errors[np.arange(len(y)), y] -= 1
    squares = np.square(errors).sum(axis=1)
    return _mean(-squares / 2 if errors.shape[1] == 2 else -squares, weights)


def _confusion(
    predictions: Predictions, y: Ints, weights: Floats
) -> tuple[Ints, Floats]:
    """Return the predictions, and the (3, classes) true, predicted and right weight."""
    predicted, n_classes = predictions.predicted, predictions.n_classes
    counted = (y, weights), (predicted, weights), (y, weights * (predicted == y))
    return predicted, np.array(
        [np.bincount(c, w, n_classes) for c, w in counted], float
    )


def _balanced_accuracy(predictions: Predictions, y: Ints, weights: Floats) -> Scored:
    predicted, (true, _, right) = _confusion(predictions, y, weights)
    recall, n_classes = ratio(right, true), np.count_nonzero(true)
    influence = ((predicted == y) - recall[y]) / true[y] / n_classes
    return float(recall.sum() / n_classes), influence


def _f1(
    predictions: Predictions, y: Ints, weights: Floats, positive: int | None = None
) -> Scored:
    """Of the positive class or, with none, the mean over the classes that occur."""
    predicted, (true, called, right) = _confusion(predictions, y, weights)
    shares = (true + called > 0) / np.count_nonzero(true + called)
    if positive is not None:
        shares = np.eye(len(true))[positive]
    f1, slope = (
        ratio(2 * right, true + called),
        ratio(shares, np.maximum(true + called, 1e-300)),
    )
    influence = slope[y] * (2 * (predicted == y) - f1[y]) - (slope * f1)[predicted]
    return float(shares @ f1), influence


def _matthews(predictions: Predictions, y: Ints, weights: Floats) -> Scored:
    """The correlation of one-hot labels and predictions; 0 if either is constant."""
    total = weights.sum()
    predicted, (true, called, right) = _confusion(predictions, y, weights / total)
    of_true, of_called = 1 - true @ true, 1 - called @ called
    if min(of_true, of_called) < 1e-14:
        return 0.0, np.zeros(len(y))
    root = np.sqrt(of_true * of_called)
    value = (right.sum() - true @ called) / root
    slope = ((predicted == y) + right.sum() - called[y] - true[predicted]) / root
    slope -= value * ((1 - true[y]) / of_true + (1 - called[predicted]) / of_called)
    return float(value), slope / total


def _roc_auc(hits: Floats, misses: Floats) -> tuple[float, Floats, Floats]:
    beaten = (np.cumsum(misses) - misses / 2) / misses.sum()
    beaten_by = 1 - (np.cumsum(hits) - hits / 2) / hits.sum()
    value = float(np.average(beaten, weights=hits))
    return value, (beaten - value) / hits.sum(), (beaten_by - value) / misses.sum()


def _average_precision(hits: Floats, misses: Floats) -> tuple[float, Floats, Floats]:
    found, flagged = (np.cumsum(w[::-1])[::-1] for w in (hits, hits + misses))
    precision = found / flagged
    value = float(np.average(precision, weights=hits))
    of_miss = -np.cumsum(hits * precision / flagged)
    of_hit = precision - value + np.cumsum(hits / flagged) + of_miss
    return value, of_hit / hits.sum(), of_miss / hits.sum()


def _ranking(
    measure: Callable[[Floats, Floats], tuple[float, Floats, Floats]],
    predictions: Predictions,
    y: Ints,
    weights: Floats,
    positive: int | None = None,
) -> Scored:
    """Rank a class against the rest: the positive, the second of two, or each.

    ``measure`` takes the weights of hits and of misses at each rising score, and
    returns its value and the influence of a hit and of a miss at each.
    """
    present = np.unique(y).tolist()
    if len(present) < 2 or positive not in (None, *present):
        return np.nan, np.zeros(len(y))
    ranked = present[1:] if predictions.n_classes == 2 else present
    values, influence = [], np.zeros(len(y))
    for c in ranked if positive is None else [positive]:
        _, rank = np.unique(predictions.ranking(c), return_inverse=True)
        hit = y == c
        hits, misses = (
            np.bincount(rank, weights * hit).astype(float),
            np.bincount(rank, weights * ~hit).astype(float),
        )
        value, of_hit, of_miss = measure(hits, misses)
        values.append(value)
        influence += np.where(hit, of_hit[rank], of_miss[rank])
    return float(np.mean(values)), influence / len(values)


ACCURACY = Metric(
    "accuracy",
    _accuracy,
    perfect=1.0,
    shown_as_loss=True,
    tolerance=0.03,
    label="error",
    meaning="The share of rows that get the wrong class. Lower is better.",
    in_percent=True,
    guess="the majority class",
)
LOG_LOSS = Metric(
    "neg_log_loss",
    _neg_log_loss,
    perfect=0.0,
    shown_as_loss=True,
    tolerance=0.05,
    label="log loss",
    meaning="How poor the predicted probabilities are. Being sure and wrong costs the "
    "most. Lower is better, and 0 is perfect.",
    judges="probabilities",
)
#: The default under ``costs``, which `cost_metric` completes. It is no ``scoring``.
MEAN_COST = Metric(
    "neg_mean_cost",
    _neg_mean_cost,
    perfect=0.0,
    shown_as_loss=True,
    tolerance=0.0,
    label="mean cost",
    meaning="What a row's prediction costs on average, in the units of `costs`. Lower "
    "is better.",
    guess="the cheapest class",
    has_units=True,
)
METRICS = {
    metric.name: metric
    for metric in (
        ACCURACY,
        LOG_LOSS,
        Metric(
            "roc_auc",
            partial(_ranking, _roc_auc),
            perfect=1.0,
            shown_as_loss=False,
            tolerance=0.03,
            label="ROC AUC",
            meaning="How often a row of a class is ranked above a row from outside it. "
            "0.5 is guessing, and 1 is perfect.",
            judges="rankings",
        ),
        Metric(
            "average_precision",
            partial(_ranking, _average_precision),
            perfect=1.0,
            shown_as_loss=False,
            tolerance=0.05,
            label="average precision",
            meaning="How many of the rows ranked highest for a class do belong to it. "
            "Guessing gives the class's share, and 1 is perfect.",
            judges="rankings",
            has_positive_class=True,
        ),
        Metric(
            "balanced_accuracy",
            _balanced_accuracy,
            perfect=1.0,
            shown_as_loss=False,
            tolerance=0.03,
            label="balanced accuracy",
            meaning="The share of a class's rows that get that class, averaged over "
            "the classes, so that a rare one counts as much as a common one.",
            in_percent=True,
            guess="the majority class",
        ),
        Metric(
            "f1",
            _f1,
            perfect=1.0,
            shown_as_loss=False,
            tolerance=0.05,
            label="F1",
            meaning="High only if most rows of the positive class are found, and most "
            "that are found do belong to it. Past two classes, their mean. 1 is "
            "perfect.",
            guess="the majority class",
            has_positive_class=True,
        ),
        Metric(
            "matthews_corrcoef",
            _matthews,
            perfect=1.0,
            shown_as_loss=False,
            tolerance=0.06,
            label="Matthews correlation",
            meaning="The correlation of predicted and true classes. 0 is guessing, and "
            "1 is perfect.",
            guess="the majority class",
        ),
        Metric(
            "neg_brier_score",
            _neg_brier_score,
            perfect=0.0,
            shown_as_loss=True,
            tolerance=0.02,
            label="Brier score",
            meaning="The mean squared error of the predicted probabilities. Lower is "
            "better, and 0 is perfect.",
            judges="probabilities",
        ),
    )
}
