"""How the models of a verdict turn probabilities into classes.

A model decides as it was built to, or by the user's ``costs``, or at the threshold that
is best for a metric such as F1. This is settled after the pass over the folds, from the
out-of-fold probabilities. A threshold is stored as the costs that put it there: 0.2 is
a miss that costs four times a false alarm. One rule then serves both.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from sklearn.isotonic import isotonic_regression

from ..._additive._costs import decide, read_costs
from ..._utils._typing import Floats, Ints, Values
from ..candidates._candidate import Candidate
from ..metrics._metrics import ACCURACY, Metric
from ..metrics._predictions import ExplicitPredictions, Predictions
from ._folds import Folds
from ._splits import N_FOLDS

#: The furthest log-odds at which a threshold may lie. Costs are their exponential, and
#: another package's threshold is a probability, which rounds to 1 far sooner.
_FURTHEST, _FURTHEST_AS_PROBABILITY = 600.0, 15.0


class Decided(NamedTuple):
    """A model's out-of-sample predictions, and the ``costs`` to give it, if any."""

    predictions: Predictions
    costs: Any


class Decisions:
    """Makes the repairs decide by the user's ``costs``, or at their best thresholds.

    ``baseline`` is the baseline's out-of-fold predictions, or None with no candidates.
    """

    def __init__(
        self, folds: Folds, metric: Metric, baseline: Predictions | None
    ) -> None:
        self.costs, self.metric = folds.parameters.costs, metric
        self._folds, self._rows = folds, folds.scored
        self._y = self._rows.sample.target.labels()
        self._classes = self._rows.sample.target.classes
        self._decided: dict[Predictions, Decided] = {}
        self.are_tuned = (
            self.costs is None
            and baseline is not None
            and self._has_best_threshold(baseline)
        )

    def of_repair(self, predictions: Predictions) -> Decided:
        """Decide each row, at a threshold that was tuned without its own label."""
        if not self.are_tuned:
            return Decided(by_costs(predictions, self.costs, self._classes), self.costs)
        if predictions not in self._decided:
            parts, predicted = self._parts(), predictions.predicted.copy()
            for part in np.unique(parts):
                own = parts == part
                costs = self._best_costs(predictions, np.flatnonzero(~own))
                matrix = read_costs(costs, self._classes)
                predicted[own] = decide(predictions.proba[own], matrix)
            costs = self._best_costs(predictions, np.arange(len(parts)))
            self._decided[predictions] = Decided(predictions.deciding(predicted), costs)
        return self._decided[predictions]

    def of_guess(self, class_counts: Floats) -> Any:
        """Return the costs that make a guess the best constant decision."""
        if not self.are_tuned:
            return self.costs
        guess = self._rows.guess(class_counts)
        return self._best_costs(guess, np.arange(len(self._y)))

    def apply_to(self, candidate: Candidate, by_name: Collection[str]) -> bool:
        """Whether a candidate decides as `of_repair` does, and not as it was built to.

        Those that were given ``by_name`` always do. One that the user built keeps its
        own threshold, and takes the user's costs only if it has none.
        """
        if candidate.name in by_name:
            return True
        return (
            self.costs is not None
            and not candidate.keeps_its_decisions
            and candidate.can_take_costs(len(self._classes))
        )

    def thresholded(self, baseline: Candidate) -> Candidate | None:
        """Return the baseline again, to decide as the repairs do, if that differs."""
        is_moved = self.are_tuned or (
            self.costs is not None and self.metric.judges in ("decisions", "scores")
        )
        if not (is_moved and baseline.can_take_costs(len(self._classes))):
            return None
        return replace(baseline, name=thresholded_name(baseline.name, self._classes))

    def _score(self, predictions: Predictions, predicted: Ints, subset: Ints) -> float:
        """Score a subset of the rows, as if they got the ``predicted`` classes."""
        return self._rows.score(self.metric, predictions.deciding(predicted), subset)[0]

    def _has_best_threshold(self, predictions: Predictions) -> bool:
        """Whether the metric is not accuracy, and suffers from both kinds of mistake.

        A scorer does not say what it reads, so it is tried. One of probabilities minds
        neither kind. Recall and precision mind one, and are best at a useless extreme.
        """
        y, subset = self._y, np.arange(len(self._y))
        if self.metric is ACCURACY or self.metric.judges not in ("decisions", "scores"):
            return False
        if len(self._classes) != 2 or np.bincount(y, minlength=2).min() < 2:
            return False
        scores, accuracies = [], []
        for c in range(2):
            predicted = y.copy()
            predicted[np.flatnonzero(y == c)[::2]] = 1 - c
            scores.append(self._score(predictions, predicted, subset))
            accuracies.append(np.average(predicted == y, weights=self._rows.weights))
        suffers = max(scores) < self._score(predictions, y, subset)
        return bool(suffers and not np.allclose(scores, accuracies, 1e-9, 0))

    def _parts(self) -> Ints:
        """Split the scored rows into five parts, with all of a row's repeats in one."""
        rows = self._rows
        _, first, row_of = np.unique(rows.positions, True, True)
        # The folds keep groups and duplicates together.
        parts = self._folds.fold_of[first][row_of]
        if not np.ptp(parts):
            parts = row_of if rows.clusters is None else rows.clusters
        return np.unique(parts, return_inverse=True)[1] % N_FOLDS

    def _best_costs(self, predictions: Predictions, subset: Ints) -> dict[Any, float]:
        """Return the costs that score best on some rows; of several, the most even."""
        y, predictions, shifts = self._y[subset], predictions[subset], [0.0]
        labels = self._classes.tolist()
        if len(np.unique(y)) < 2:
            return dict.fromkeys(labels, 1.0)
        is_ours = not isinstance(predictions, ExplicitPredictions)
        furthest = _FURTHEST if is_ours else _FURTHEST_AS_PROBABILITY
        log_odds = np.diff(predictions.log_scores)[:, 0].clip(-furthest, furthest)
        shifts += sorted(
            _hull_thresholds(log_odds, y, self._rows.weights[subset]), key=abs
        )
        options = [
            dict(zip(labels, (_round(np.exp(max(s, 0))) for s in (t, -t)), strict=True))
            for t in shifts
        ]
        scores = [
            self._score(predictions, decide(predictions.proba, matrix), subset)
            for matrix in (read_costs(costs, self._classes) for costs in options)
        ]
        return options[np.nan_to_num(scores, nan=-np.inf).astype(np.float32).argmax()]


def _hull_thresholds(log_odds: Floats, y: Ints, weights: Floats) -> list[float]:
    """Return the thresholds at the corners of the ROC curve's convex hull.

    Any other is no better than a mix of two of these, and they are a few dozen. They
    lie where the isotonic regression of the labels steps up, and past both ends.
    """
    values, rank = np.unique(log_odds, return_inverse=True)
    totals = np.bincount(rank, weights)
    shares = np.bincount(rank, weights * y) / totals
    steps = np.diff(isotonic_regression(shares, sample_weight=totals)) > 1e-12
    return [values[0] - 1, *((values[:-1] + values[1:]) / 2)[steps], values[-1] + 1]


def _round(value: float) -> float:
    return float(f"{value:.4g}")


def thresholded_name(baseline: str, classes: Values) -> str:
    return f"{baseline} with {'a threshold' if len(classes) == 2 else 'costs'}"


def by_costs(predictions: Predictions, costs: Any, classes: Values) -> Predictions:
    """Return the predictions with the classes of lowest expected cost, if any."""
    if costs is None:
        return predictions
    return predictions.deciding(decide(predictions.proba, read_costs(costs, classes)))


def on_new_rows(
    candidates: Sequence[Candidate],
    predictions: Mapping[str, Predictions],
    costs: Mapping[str, Any],
    classes: Values,
) -> dict[str, Predictions]:
    """Have each model decide by the ``costs`` that a verdict gave it, or by its own."""
    return {
        c.name: by_costs(predictions[c.name], costs.get(c.name, c.own_costs), classes)
        for c in candidates
        if c.name in predictions
    }
