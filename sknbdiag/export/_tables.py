"""What SQL, ONNX and the scorecard all take from a classifier: its fixed tables."""

from typing import Any

import numpy as np

from .._additive._model import AdditiveModel
from .._classifiers._base import tables_of
from .._utils._messages import advice, listing
from ._multilabel import WRAPPERS


def tables_to_export(classifier: Any, caller: str) -> AdditiveModel:
    """Return a classifier's fitted model, if ``caller`` can write it."""
    if isinstance(classifier, WRAPPERS):
        raise TypeError(
            f"{caller} takes one classifier. Pass each of the "
            f"{type(classifier).__name__}'s estimators_ in turn."
        )
    model = tables_of(classifier, caller)
    if texts := [repr(model.encoder.names[j]) for j in model.encoder.texts]:
        raise ValueError(
            f"The model reads {listing(texts)} as free text, and only sknbdiag itself "
            "can cut a text into the same tokens. "
            + advice(
                "Refit with text_features=None, or write the model with export.save "
                "and predict in Python."
            )
        )
    return model


def scored_features(model: AdditiveModel) -> list[int]:
    """Return the rising features whose value, or lack of one, can change a score."""
    effects, unknown = model.main_effects, model.unknown
    features = model.encoder.feature_of[effects.values[:-1].any(axis=1)].tolist()
    features += [j for term in model.interactions for j in term.features]
    if effects.fallbacks is not None:
        features += np.flatnonzero(effects.fallbacks.any(axis=1)).tolist()
    if unknown is not None:
        features += unknown.features.tolist()
        features += [term.features[0] for _, term in unknown.surrogates]
    return sorted(set(features))
