"""Class priors."""

from typing import Any

import numpy as np

from .._measures import smoothed
from .._typing import Array


def estimated_prior(class_counts: Array) -> Array:
    """Return Laplace's (N_c + 1) / (n + K), with classes on the last axis."""
    total = class_counts.sum(axis=-1, keepdims=True)
    return smoothed(class_counts, total, 1.0, class_counts.shape[-1])


def given_prior(class_prior: Any, n_classes: int) -> Array | None:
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
