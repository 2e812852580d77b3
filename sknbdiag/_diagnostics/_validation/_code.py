"""Python source that builds a model, for a user to paste."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import sklearn

from ..._additive._costs import threshold_of
from ..._classifiers._naive_bayes import NaiveBayes
from ..._utils._parameters import defaults_of
from ..._utils._typing import Values
from ._folds import Folds
from ._pipelines import final_model, steps_before
from ._splits import N_FOLDS

_ROWS_FOR_ISOTONIC = 1000
_HAS_TEMPERATURE = tuple(map(int, sklearn.__version__.split(".")[:2])) >= (1, 8)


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


def threshold_code(code: str, costs: Any, classes: Values) -> str:
    """Wrap the call of another package's model, so that it decides by any costs."""
    if costs is None or not code:
        return code
    threshold = threshold_of(costs, classes)
    # Six digits of the smaller of the two probabilities.
    rounded = round(
        threshold, 5 - int(np.log10(max(min(threshold, 1 - threshold), 1e-20)))
    )
    arguments = f"threshold={rounded}, response_method='predict_proba'"
    return f"FixedThresholdClassifier({code}, {arguments})"


def calibration_code(model: Any, folds: Folds, moves_decisions: bool) -> str:
    """Write the call that calibrates a naive Bayes, on splits like these folds'.

    The ladder's own step scales the log scores and shifts them. Of scikit-learn's
    methods, a sigmoid is just that only on the log-odds of two classes, which its own
    naive Bayes models do not give. A temperature scales but cannot shift, so it serves
    unless the step ``moves_decisions``. Isotonic regression needs many rows.
    """
    code = (
        "diagnostics.estimator"
        if steps_before(model)
        else model_code(final_model(model))
    )
    arguments, groups = [code], folds.data.groups
    is_ours, counts = (
        type(final_model(model)) is NaiveBayes,
        folds.counted.counts.classes,
    )
    if not is_ours and folds.scored.observations.sum() >= _ROWS_FOR_ISOTONIC:
        arguments.append("method='isotonic'")
    elif (
        not (is_ours and len(counts) == 2) and _HAS_TEMPERATURE and not moves_decisions
    ):
        arguments.append("method='temperature'")
    if folds.in_time_order:
        arguments.append("cv=TimeSeriesSplit()")
    elif groups is not None:
        # Calibrated on subjects that it knows, a model would be as sure of new ones.
        n_folds = min(int(groups.max()) + 1, N_FOLDS)
        arguments.append(
            f"cv=list(StratifiedGroupKFold({n_folds}).split(X, y, groups))"
        )
    return f"CalibratedClassifierCV({', '.join(arguments)})"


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
