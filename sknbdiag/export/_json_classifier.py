"""One classifier's part of a JSON file: its parameters, its state and any threshold.

The state and its version are those of a pickle, so one migration serves both.
"""

from typing import Any

from .._additive._costs import cost_offset
from .._classifiers._base import cost_matrix
from .._classifiers._registry import CLASSIFIERS
from .._storage._checks import check_state
from .._storage._migrations._format_4 import upgrade_threshold
from .._storage._pickling import pack, unpack
from .._utils._messages import advice
from .._utils._typing import State
from ._thresholds import Threshold, unwrapped


class NoEncoderError(ValueError):
    """A sound file needs a text encoder, and none was passed."""


def classifier_state(model: Any) -> State:
    """Return one classifier's part of a file."""
    model, threshold = unwrapped(model)
    name = type(model).__name__
    if CLASSIFIERS.get(name) is not type(model):
        raise TypeError(
            f"save takes one of sknbdiag's classifiers: {', '.join(CLASSIFIERS)}. Got "
            f"{name}. Of a pipeline, save the last step, or pickle the whole."
        )
    cost_matrix(model)  # to refuse what `load` would
    fitted = model.__getstate__()["fitted"]
    # What a stream keeps for its later batches would name the values of single rows.
    if "sketches" in fitted:
        fitted |= {"unpooled": None, "sketches": [], "row_keys": None}
    state = {
        "model": name,
        "parameters": model.get_params(deep=False),
        "fitted": fitted,
    }
    if "text_encoder" in state["parameters"]:
        state = _with_encoder(state, None)
    if any(meaning["fingerprint"] is None for meaning in _meanings(fitted)):
        raise ValueError(
            "The text encoder failed on a few sentences that were not in the training "
            "rows, so load could not tell it from another. Fit with an encoder that "
            "takes any text, or pickle the model."
        )
    return state | ({} if threshold is None else {"threshold": threshold._asdict()})


def classifier_from(state: State, version: int, text_encoder: Any) -> Any:
    """Undo `classifier_state`, for a file of that format version."""
    model = CLASSIFIERS[state["model"]]()
    stored = {
        "format_version": version,
        "attributes": state["parameters"],
        "fitted": state["fitted"],
    }
    parameters, fitted = unpack(type(model), stored)
    if unknown := parameters.keys() - model.get_params().keys():
        raise ValueError(f"{type(model).__name__} has no parameter {unknown.pop()!r}")
    if fitted is None:
        raise ValueError("it is not fitted")
    check_state(fitted)
    if text_encoder is None and (meanings := _meanings(fitted)):
        raise NoEncoderError(
            f"The model was fitted with the text encoder "
            f"{meanings[0]['fingerprint']['name']!r}, which its file does not hold. "
            + advice("Pass that encoder to load, as text_encoder.")
        )
    own = {"parameters": parameters, "fitted": fitted}
    if "text_encoder" in model.get_params():
        own = _with_encoder(own, text_encoder if _meanings(fitted) else None)
    model.__setstate__(pack(own["parameters"], own["fitted"]))
    shift = cost_offset(cost_matrix(model))
    if "threshold" not in state:
        return model
    threshold = upgrade_threshold(state["threshold"], version, shift)
    return Threshold.restore(threshold, len(model.classes_)).around(model)


def _with_encoder(state: State, text_encoder: Any) -> State:
    """Set a `WeightedGNB`'s encoder. A file holds none, and its own is never used."""
    own, fitted = {"text_encoder": text_encoder}, state["fitted"]
    return state | {
        "parameters": state["parameters"] | own,
        "fitted": fitted | {"settings": fitted["settings"] | own},
    }


def _meanings(fitted: State) -> list[State]:
    """Return the stored terms that need a text encoder."""
    texts = fitted["model"]["texts"] if "model" in fitted else []
    return [text["meaning"] for _, text in texts if text["meaning"] is not None]
