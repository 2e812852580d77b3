"""Python source that builds a model, for the user to paste.

It is shown as the ``fix`` of each cause, and under "What to run next" in the report.
"""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..._additive._costs import threshold_of
from ..._utils._parameters import defaults_of
from ..._utils._typing import Values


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
    written = {name: repr(value) for name, value in values.items()}
    if not isinstance(values.get("text_encoder", ""), str):
        written["text_encoder"] = "text_encoder"  # A function has no source to write.
    arguments = ", ".join(f"{name}={value}" for name, value in written.items())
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


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {_plain(key): _plain(item) for key, item in value.items()}
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, np.random.RandomState):
        return None
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "Mm":
        return [*value.flat] if value.ndim else value  # tolist may give integers
    return value.tolist() if hasattr(value, "tolist") else value
