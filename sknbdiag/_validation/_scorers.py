"""A scorer from scikit-learn's ``make_scorer``, as a `Metric`."""

import re
import warnings
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import UndefinedMetricWarning

from .._base._typing import Floats, Ints, Values
from .._numerics._softmax import log_softmax, softmax
from ._metrics import ACCURACY, LOG_LOSS, METRICS, Metric, Scored

#: The tolerated lead, as a share of the way from guessing to perfect. On two equal
#: classes it gives accuracy's own.
_TOLERATED_SHARE = 0.06


def choose_metric(scoring: Any, classes: Values, class_counts: Floats) -> Metric:
    """Return the user's metric. The default is accuracy, unless one class dominates."""
    if scoring is None:
        return LOG_LOSS if class_counts.max() > 0.9 * class_counts.sum() else ACCURACY
    if isinstance(scoring, str):
        return METRICS[scoring].for_classes(classes)

    def formula(scores: Floats, y: Ints, weights: Floats) -> Scored:
        return _apply(scoring, classes, scores, y, weights), None

    # Rows in the classes' shares, scored by a perfect model and by a guess.
    shares = (class_counts + 0.5) / (class_counts + 0.5).sum()
    y = np.arange(len(classes)).repeat(np.ceil(200 * shares).astype(int))
    perfect, guess = (
        formula(np.ascontiguousarray(scores), y, np.ones(len(y)))[0]
        for scores in (
            40 * np.eye(len(classes))[y],
            np.tile(np.log(shares), (len(y), 1)),
        )
    )
    tolerance = _TOLERATED_SHARE * abs(perfect - guess)
    words = metric_named(_name(scoring))
    return replace(words, formula=formula, perfect=perfect, tolerance=tolerance)


def metric_named(name: str) -> Metric:
    """Return the record that words a verdict's ``scoring``."""
    if name in METRICS:
        return METRICS[name]
    function = re.match(r"make_scorer\((\w+)", name)
    label = function[1] if function else name
    return replace(
        LOG_LOSS,
        name=name,
        shown_as_loss=False,
        label=f"negated {label}" if "greater_is_better=False" in name else label,
        meaning=f"Your own metric, {name}. Higher is better.",
    )


def _name(scorer: Any) -> str:
    name = getattr(scorer, "__name__", None) or repr(scorer)
    return f"{name}()" if name in METRICS else name


class _Scores(ClassifierMixin, BaseEstimator):
    """A classifier whose input is its log scores, for a scorer to call."""

    classes_: Values

    def predict(self, X: Floats) -> Values:
        return self.classes_[X.argmax(axis=1)]

    def predict_proba(self, X: Floats) -> Floats:
        return softmax(np.ascontiguousarray(X))

    def predict_log_proba(self, X: Floats) -> Floats:
        return log_softmax(X)

    def decision_function(self, X: Floats) -> Floats:
        return X[:, 1] - X[:, 0] if X.shape[1] == 2 else log_softmax(X)


def _apply(
    scorer: Any, classes: Values, scores: Floats, y: Ints, weights: Floats
) -> float:
    model = _Scores()
    model.classes_ = classes
    with warnings.catch_warnings():
        # The guess predicts one class, on which precision, for one, is undefined.
        warnings.simplefilter("ignore", UndefinedMetricWarning)
        if np.ptp(weights):
            try:
                return float(scorer(model, scores, classes[y], sample_weight=weights))
            except TypeError:
                # The metric takes no weights, so each row is repeated to its weight.
                step = max(weights.min(), weights.mean() / 4)
                times = np.diff(np.round(np.cumsum(weights) / step), prepend=0).astype(
                    int
                )
                scores, y = scores.repeat(times, axis=0), y.repeat(times)
        return float(scorer(model, scores, classes[y]))
