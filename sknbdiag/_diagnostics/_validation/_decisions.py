"""How the models of a verdict decide: as they are, by costs, or at a best threshold.

A threshold is held as the costs that put it there, so that there is one rule.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.isotonic import isotonic_regression
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV

from ..._additive._costs import decide, read_costs, threshold_of
from ..._classifiers._base import BaseClassifier
from ..._utils._typing import Floats, Ints, Values
from ._contestants import Contestant, Peer
from ._folds import Folds
from ._metrics import ACCURACY, Metric
from ._pipelines import final_model
from ._responses import OwnResponses, Responses
from ._splits import N_FOLDS

#: The furthest log-odds at which a threshold may lie. Costs are their exponential, and
#: another package's threshold is a probability, which rounds to 1 far sooner.
_FURTHEST, _FURTHEST_AS_PROBABILITY = 600.0, 15.0


class Decided(NamedTuple):
    """A model's out-of-sample responses, and the ``costs`` to give it, if any."""

    responses: Responses
    costs: Any


class Decisions:
    """Has the repairs decide by the user's ``costs``, or at their best thresholds.

    ``examined`` is the examined model's responses, on the lines of the ``folds``.
    """

    def __init__(self, folds: Folds, metric: Metric, examined: Responses) -> None:
        self.costs, self.metric = folds.parameters.costs, metric
        self._folds, self._rows = folds, folds.scored
        self._y = self._rows.sample.target.labels()
        self._classes = self._rows.sample.target.classes
        self._decided: dict[Responses, Decided] = {}
        self.are_tuned = self.costs is None and self._has_best_threshold(examined)

    def of_repair(self, responses: Responses) -> Decided:
        """Decide on every line, at a threshold that its own label had no part in."""
        if not self.are_tuned:
            return Decided(by_costs(responses, self.costs, self._classes), self.costs)
        if responses not in self._decided:
            parts, predicted = self._parts(), responses.predicted.copy()
            for part in np.unique(parts):
                own = parts == part
                costs = self._best_costs(responses, np.flatnonzero(~own))
                matrix = read_costs(costs, self._classes)
                predicted[own] = decide(responses.proba[own], matrix)
            costs = self._best_costs(responses, np.arange(len(parts)))
            self._decided[responses] = Decided(responses.deciding(predicted), costs)
        return self._decided[responses]

    def of_guess(self, class_counts: Floats) -> Any:
        """Return the costs that make a guess the best constant decision."""
        if not self.are_tuned:
            return self.costs
        guess = self._rows.guess(class_counts)
        return self._best_costs(guess, np.arange(len(self._y)))

    def reach(self, contestant: Contestant, by_name: Collection[str]) -> bool:
        """Whether a candidate is a repair, or else is judged as it is.

        One that the user built keeps its own threshold, and takes costs if it has none.
        """
        if contestant.name in by_name:
            return True
        model = final_model(contestant.estimator)
        has_its_own = own_costs(model) is not None or isinstance(
            model, FixedThresholdClassifier | TunedThresholdClassifierCV
        )
        is_open = not (has_its_own or isinstance(contestant, Peer))
        return self.costs is not None and is_open and self._can_carry(model)

    def twin_of(self, examined: Contestant) -> Contestant | None:
        """Return the examined model as a repair, which differs only in deciding."""
        is_moved = self.are_tuned or (
            self.costs is not None and self.metric.judges in ("decisions", "scores")
        )
        if not (is_moved and self._can_carry(examined.estimator)):
            return None
        return replace(examined, name=twin_name(examined.name, self._classes))

    def _can_carry(self, model: Any) -> bool:
        return len(self._classes) == 2 or isinstance(final_model(model), BaseClassifier)

    def _score(self, responses: Responses, predicted: Ints, lines: Ints) -> float:
        """Score some lines, whose responses these are, as if so predicted."""
        return self._rows.score(self.metric, responses.deciding(predicted), lines)[0]

    def _has_best_threshold(self, responses: Responses) -> bool:
        """Whether the metric is not accuracy, and suffers from both kinds of mistake.

        A scorer does not say what it reads, so it is tried. One of probabilities minds
        neither kind. Recall and precision mind one, and are best at a useless extreme.
        """
        y, lines = self._y, np.arange(len(self._y))
        if self.metric is ACCURACY or self.metric.judges not in ("decisions", "scores"):
            return False
        if len(self._classes) != 2 or np.bincount(y, minlength=2).min() < 2:
            return False
        scores, accuracies = [], []
        for c in range(2):
            predicted = y.copy()
            predicted[np.flatnonzero(y == c)[::2]] = 1 - c
            scores.append(self._score(responses, predicted, lines))
            accuracies.append(np.average(predicted == y, weights=self._rows.weights))
        suffers = max(scores) < self._score(responses, y, lines)
        return bool(suffers and not np.allclose(scores, accuracies, 1e-9, 0))

    def _parts(self) -> Ints:
        """Share the lines among five parts, with all of a row's lines in one."""
        rows = self._rows
        _, first, row_of = np.unique(rows.positions, True, True)
        # The folds keep groups and copies together.
        parts = self._folds.fold_of[first][row_of]
        if not np.ptp(parts):
            parts = row_of if rows.clusters is None else rows.clusters
        return np.unique(parts, return_inverse=True)[1] % N_FOLDS

    def _best_costs(self, responses: Responses, lines: Ints) -> dict[Any, float]:
        """Return the costs that score best on some lines; of several, the most even."""
        y, responses, shifts = self._y[lines], responses[lines], [0.0]
        labels = self._classes.tolist()
        if len(np.unique(y)) < 2:
            return dict.fromkeys(labels, 1.0)
        is_ours = not isinstance(responses, OwnResponses)
        furthest = _FURTHEST if is_ours else _FURTHEST_AS_PROBABILITY
        log_odds = np.diff(responses.log_scores)[:, 0].clip(-furthest, furthest)
        shifts += sorted(_hull_cuts(log_odds, y, self._rows.weights[lines]), key=abs)
        options = [
            dict(zip(labels, (_round(np.exp(max(s, 0))) for s in (t, -t)), strict=True))
            for t in shifts
        ]
        scores = [
            self._score(responses, decide(responses.proba, matrix), lines)
            for matrix in (read_costs(costs, self._classes) for costs in options)
        ]
        return options[np.nan_to_num(scores, nan=-np.inf).astype(np.float32).argmax()]


def _hull_cuts(log_odds: Floats, y: Ints, weights: Floats) -> list[float]:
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


def twin_name(examined: str, classes: Values) -> str:
    return f"{examined} with {'a threshold' if len(classes) == 2 else 'costs'}"


def own_costs(model: Any) -> Any:
    """Return the costs that a model or a pipeline was built with, if it is ours."""
    last = final_model(model)
    return last.costs if isinstance(last, BaseClassifier) else None


def by_costs(responses: Responses, costs: Any, classes: Values) -> Responses:
    """Return the responses with the classes of lowest expected cost, if any."""
    if costs is None:
        return responses
    return responses.deciding(decide(responses.proba, read_costs(costs, classes)))


def on_new_rows(
    contestants: Sequence[Contestant],
    responses: Mapping[str, Responses],
    costs: Mapping[str, Any],
    classes: Values,
) -> dict[str, Responses]:
    """Have each model decide by the ``costs`` that a verdict gave it, or by its own."""
    return {
        c.name: by_costs(
            responses[c.name], costs.get(c.name, own_costs(c.estimator)), classes
        )
        for c in contestants
        if c.name in responses
    }


def with_costs(model: Any, costs: Any, classes: Values) -> Any:
    """Return an unfitted copy of a model that decides by these costs, if any."""
    model = clone(model)
    if costs is None:
        return model
    if isinstance(last := final_model(model), BaseClassifier):
        last.set_params(costs=costs)
        return clone(model)  # which copies the costs
    threshold = threshold_of(costs, classes)
    return FixedThresholdClassifier(
        model, threshold=threshold, response_method="predict_proba"
    )


def guessed_class(costs: Any, classes: Values, class_counts: Floats) -> int:
    """Return the position of the class that is cheapest to predict for every row."""
    return int(decide(class_counts[None] + 0.5, read_costs(costs, classes))[0])


def guessing_model(costs: Any, classes: Values, class_counts: Floats) -> Any:
    """Return the classifier that ignores the features."""
    if (c := guessed_class(costs, classes, class_counts)) == class_counts.argmax():
        return DummyClassifier()
    return DummyClassifier(strategy="constant", constant=[classes.tolist()[c]])
