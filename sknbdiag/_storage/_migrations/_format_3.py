"""From format 3 to format 4."""

import numpy as np

from ..._utils._typing import State
from ._format_2 import feature_names


def migrate(owner: type, state: State) -> State:
    """Add no text and no costs, count rows, name groups' members, update encoders."""
    if "class_prior" in state["attributes"]:  # all but the Discretizer
        added, fitted = {"text_features": None, "costs": None}, state["fitted"]
        fitted = fitted and fitted | {"settings": added | fitted["settings"]}
        state = state | {"attributes": added | state["attributes"], "fitted": fitted}
    if (fitted := state["fitted"]) is None or "encoder" not in fitted:
        return state
    fitted = fitted | {"encoder": _encoder(fitted["encoder"])}
    if "findings" in fitted:
        fitted["findings"] = fitted["findings"] | {"specimens": [], "costs": {}}
    if causes := fitted.get("findings", {}).get("causes"):
        names = feature_names(fitted["encoder"])
        members = [[names[j] for j in group] for group in causes["members"]]
        causes = causes | {"members": members}
        fitted["findings"] = fitted["findings"] | {"causes": causes}
    if {"SymmetricGNB", "AsymmetricGNB", "HNB"} & {
        base.__name__ for base in owner.__mro__
    }:
        fitted["joint_means"] = None
    if "model" in fitted:  # WeightedGNB's, whose intercept must stand for the sizes
        fitted["training"] = None
        fitted["class_sizes"] = np.exp(fitted["model"]["intercept"])
    if "unpooled" in fitted:
        fitted["n_rows"] = round(float(fitted["counts"]["classes"].sum()))
    if unpooled := fitted.get("unpooled"):
        encoder = _encoder(unpooled["encoder"])
        fitted["unpooled"] = unpooled | {"encoder": encoder}
    return state | {"fitted": fitted}


def _encoder(encoder: State) -> State:
    """Replace the training values beside each cut by the edge that they gave its label.

    Whether times had a zone was not recorded, so either kind is taken.
    """
    features = [dict(feature) for feature in encoder["features"]]
    for feature in features:
        if "rare" in feature:
            feature["has_pool"] = bool(feature["rare"])
        elif (neighbours := feature.pop("neighbours", None)) is not None:
            edges = zip(feature["cuts"].tolist(), *neighbours.tolist(), strict=True)
            feature["shown"] = np.array([_shown(*edge) for edge in edges], float)
    return encoder | {"features": features, "zones": [], "numerals": []}


def _shown(cut: float, low: float, high: float) -> float:
    rounded = (float(f"{cut:.{digits}g}") for digits in range(6, 18))
    return next(edge for edge in rounded if low <= edge < high or edge == cut)
