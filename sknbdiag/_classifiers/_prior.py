"""Class priors: estimated, given, and weighted.

A prior becomes a model's intercept. It never changes the counts.
"""

from typing import Any, NamedTuple, Self

import numpy as np

from .._additive._costs import by_class
from .._utils._measures import smoothed
from .._utils._typing import Floats, Values
from ._parameters import ModelParameters


class ClassPrior(NamedTuple):
    """``class_prior`` and a dict of ``class_weight``, as (classes,) arrays or None."""

    given: Floats | None
    weights: Floats | None
    balanced: bool

    @classmethod
    def of(cls, parameters: ModelParameters, classes: Values) -> Self:
        given = _given_prior(parameters.class_prior, len(classes))
        weight = parameters.class_weight
        if weight is None or isinstance(weight, str):
            return cls(given, None, weight is not None)
        return cls(given, by_class("class_weight", weight, classes), False)

    def probabilities(self, class_counts: Floats) -> Floats:
        """Return P(c), shaped like the counts, whose last axis is the classes."""
        prior = estimated = estimated_prior(class_counts)
        if self.given is not None:
            prior = np.broadcast_to(self.given, class_counts.shape)
        if self.weights is None and not self.balanced:
            return prior
        prior = prior / estimated if self.weights is None else prior * self.weights
        return prior / prior.sum(axis=-1, keepdims=True)

    def log_shift(self, class_counts: Floats) -> Floats:
        """Return the logarithm of the prior over the one that the counts give."""
        given = self.probabilities(class_counts)
        return np.log(given) - np.log(estimated_prior(class_counts))

    def row_weights(self, class_counts: Floats) -> Floats | None:
        """Return ``class_weight`` as (classes,) factors of mean 1 by row, or None."""
        weights = self.weights
        if self.balanced:
            weights = 1 / np.where(class_counts > 0, class_counts, class_counts.sum())
        if weights is None:
            return None
        return weights / np.average(weights, weights=class_counts)


def estimated_prior(class_counts: Floats) -> Floats:
    """Return Laplace's (N_c + 1) / (n + K), with classes on the last axis."""
    total = class_counts.sum(axis=-1, keepdims=True)
    return smoothed(class_counts, total, 1.0, class_counts.shape[-1])


def _given_prior(class_prior: Any, n_classes: int) -> Floats | None:
    """Return the ``class_prior`` parameter as probabilities, or None to estimate it."""
    if class_prior is None:
        return None
    if isinstance(class_prior, str):
        return np.full(n_classes, 1 / n_classes)
    try:
        prior = np.asarray(class_prior, dtype=float)
    except (TypeError, ValueError):
        prior = np.empty(0)
    if (
        prior.shape != (n_classes,)
        or not prior.min() > 0
        or abs(prior.sum() - 1) > 1e-5
    ):
        raise ValueError(
            f"class_prior must be {n_classes} positive numbers, one for each class in "
            f"sorted order, that sum to 1. Got {class_prior!r}."
        )
    return prior / prior.sum()
