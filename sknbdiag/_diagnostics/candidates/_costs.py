"""Unfitted models that decide by given costs, as ``recommend`` returns them.

`Decisions` chooses the costs during the cross-validation. This package's classifiers
take them as a parameter, and any other is wrapped with the matching threshold.
"""

from typing import Any

from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import FixedThresholdClassifier

from ..._additive._costs import decide, read_costs, threshold_of
from ..._classifiers._base import BaseClassifier
from ..._utils._typing import Floats, Values
from ._pipelines import final_model


def with_costs(model: Any, costs: Any, classes: Values) -> Any:
    """Return an unfitted copy of a model that decides by these costs, if any."""
    model = clone(model)
    if costs is None:
        return model
    if isinstance(last := final_model(model), BaseClassifier):
        last.set_params(costs=costs)
        return clone(model)  # which duplicates the costs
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
