"""Python source that builds a model, for a user to paste."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._base._parameters import defaults_of
from .._models._naive import NaiveBayes


def changed_parameters(model: Any) -> dict[str, Any]:
    """Return, as plain values, the parameters that bear on a fit and were changed."""
    return {
        name: value
        for name, default in defaults_of(model.__class__).items()
        if name != "n_jobs" and (value := _plain(getattr(model, name))) != default
    }


def model_code(model: Any, **shown: Any) -> str:
    """Write a model's call, with its changed parameters and any ``shown`` ones.

    Its ``repr`` would cut long values short, and write arrays as calls to numpy.
    """
    values = shown | changed_parameters(model) | shown
    arguments = ", ".join(f"{name}={value!r}" for name, value in values.items())
    return f"{type(model).__name__}({arguments})"


def calibration_code(model: Any, n_classes: int) -> str:
    """Write the call that calibrates a naive Bayes.

    The default, a sigmoid, is the ladder's own step only on the log-odds of two
    classes. scikit-learn's naive Bayes models would give it probabilities.
    """
    method = (
        "" if type(model) is NaiveBayes and n_classes == 2 else ", method='isotonic'"
    )
    return f"CalibratedClassifierCV({model_code(model)}{method})"


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {_plain(key): _plain(item) for key, item in value.items()}
    if isinstance(value, np.random.RandomState):
        return None
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "Mm":
        return [*value.flat] if value.ndim else value  # tolist may give integers
    return value.tolist() if hasattr(value, "tolist") else value
