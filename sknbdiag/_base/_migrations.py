"""How the stored state of each old format becomes that of the next.

A migration reads and returns plain values, and imports nothing of the models. So it
stays true to the old format however they change.
"""

from collections import defaultdict
from collections.abc import Callable
from itertools import accumulate
from typing import Any

import numpy as np

State = dict[str, Any]


def _from_version_1(owner: type, state: State) -> State:
    """Add the parameters that version 1 lacked, and list the candidates."""
    attributes, fitted = state["attributes"], state["fitted"]
    # The owner may be a user's subclass, so its parameters say what it is.
    is_diagnostics = "candidates" in attributes and "output" in attributes
    added = ["class_weight"] * ("class_prior" in attributes)
    added += ["estimator", "cv"] * is_diagnostics
    is_weighted = "max_order" in attributes
    added += ["max_interactions", "monotonic_cst", "interaction_cst"] * is_weighted
    defaults: State = {"max_interactions": "auto"} if is_weighted else {}
    if "class_prior" in attributes and not is_diagnostics:
        defaults["handle_unknown"] = "ignore"
    matching = {}
    if "AsymmetricGNB" in [base.__name__ for base in owner.__mro__]:
        matching = {"matching": "per_class"}
    attributes = dict.fromkeys(added) | defaults | matching | attributes
    if fitted is not None and is_weighted:
        fitted = fitted | {"model": _weighted_model_from_version_1(fitted)}
    if fitted is not None:
        fitted = fitted | {
            "settings": dict.fromkeys(added) | matching | fitted["settings"]
        }
    if fitted is not None and is_diagnostics:
        findings, names = dict(fitted["findings"]), fitted["settings"]["candidates"]
        weighted = findings.pop("weighted")
        del findings["identifiers"]  # the stored sentences still name them
        findings["scheme"] = "leave-one-out" + "; WeightedGNB in five folds" * bool(
            weighted
        )
        findings |= {
            "n_rows": round(float(fitted["counts"]["classes"].sum())),
            "target": None,
            "has_groups": False,
            "features": None,  # they follow from the counts
            "causes": None,
        }
        candidates = [
            {
                "name": name,
                "estimator": weighted if name == "WeightedGNB" else None,
                "is_given": False,
                "only_shown": False,
            }
            for name in names
        ]
        fitted |= {
            "findings": findings,
            "candidates": candidates,
            "names_were_passed": False,
        }
    return state | {"attributes": attributes, "fitted": fitted}


def _weighted_model_from_version_1(fitted: State) -> State:
    """Cut each layer, which held many terms end to end, into its terms."""
    model, encoder, terms = dict(fitted["model"]), fitted["encoder"], []
    n_levels = [
        f["has_missing"]
        + (len(f["cuts"]) + 1 if "cuts" in f else len(f["values"]) + bool(f["rare"]))
        for f in encoder["features"]
    ]
    offsets = list(accumulate((n_levels[i] for i in encoder["columns"]), initial=0))
    for layer in model.pop("layers"):
        stop = 0
        for term in layer["terms"]:
            features, shape = (layer[k][term[term >= 0]] for k in ("features", "sizes"))
            start, stop = stop + 1, stop + 1 + shape.prod()  # after a line of zeros
            terms.append(
                {
                    "features": features.tolist(),
                    "codes": [
                        layer["groups"][offsets[j] : offsets[j + 1]] for j in features
                    ],
                    "values": layer["table"][start:stop]
                    .reshape(*shape, -1)
                    .astype(float),
                    "counts": None,
                    "margins": None,
                }
            )
    return model | {"interactions": terms, "fallbacks": None, "cells": None}


def _from_version_2(owner: type, state: State) -> State:
    """Store terms and groups by their features' positions, and candidates by kind."""
    fitted = state["fitted"]
    if fitted is not None and "max_order" in state["attributes"]:
        fitted = fitted | {"terms": _terms_from_version_2(fitted)}
    if fitted is not None and "findings" in fitted:
        fitted = fitted | _diagnostics_from_version_2(fitted)
    if "candidates" in state["attributes"] and "output" in state["attributes"]:
        state = state | {"attributes": {"pos_label": None} | state["attributes"]}
    return state | {"fitted": fitted}


def _terms_from_version_2(fitted: State) -> State:
    """Find the features of each line of ``terms``, which held only their joined names.

    A name may hold a comma, so the words are not split. They are compared with those
    of the terms that the model has.
    """
    terms, names = fitted["terms"], _names(fitted["encoder"])
    sizes: dict[tuple[int, ...], float] = {(j,): 0.0 for j in range(len(names))}
    for term in fitted["model"]["interactions"]:
        # Its importance, or without the counts that version 1 lacked, nearly that.
        moves, counts = np.ptp(term["values"], axis=-1), term["counts"]
        size = np.average(moves, weights=None if counts is None else counts + 1e-300)
        features = tuple(term["features"])
        sizes[features] = sizes.get(features, 0.0) + size
    # Two terms can have the same words. The lines fall in importance, so the first
    # line with those words is the larger term's.
    worded = defaultdict(list)
    for features in sorted(sizes, key=lambda features: -sizes[features]):
        worded[", ".join(names[j] for j in features), len(features)].append(features)
    positions = np.full((len(terms["order"]), 3), -1)
    lines = zip(terms["features"], terms["order"].tolist(), strict=True)
    for line, (words, order) in enumerate(lines):
        positions[line, :order] = worded[words, order].pop(0)
    return {
        "features": positions,
        "weight": terms["weight"],
        "importance": terms["importance"],
    }


def _diagnostics_from_version_2(fitted: State) -> State:
    """Turn the candidates' flags into kinds, and find the groups' members."""
    candidates = []
    for old in fitted["candidates"]:
        kind = "counted" if old["estimator"] is None else "by_order"
        if old["is_given"]:
            kind = "peer" if old["only_shown"] else "refitted"
        candidates.append(
            {"name": old["name"], "kind": kind, "estimator": old["estimator"]}
        )
    if (causes := fitted["findings"]["causes"]) is not None:
        groups, names = causes["redundancies"], _names(fitted["encoder"])
        lines = zip(groups["features"], groups["size"].tolist(), strict=True)
        causes = causes | {"members": [_members(*line, names) for line in lines]}
    findings = fitted["findings"] | {"causes": causes}
    findings |= dict.fromkeys(["perfect_score", "class_results"])
    if findings["verdict"] is not None:
        findings["verdict"] = findings["verdict"] | {"pos_label": None}
    settings = fitted["settings"] | {"pos_label": None}
    return {"candidates": candidates, "findings": findings, "settings": settings}


def _members(words: str, size: int, names: list[str]) -> list[int]:
    """Return the ``size`` rising positions whose names, joined by commas, are these."""
    words += ", "
    # Each way to read the words so far: by its length and number of names, those names.
    readings: dict[tuple[int, int], list[int]] = {(0, 0): []}
    for j, name in enumerate(names):
        if f"{name}, " in words:
            for (read, _), members in list(readings.items()):
                if words.startswith(f"{name}, ", read):
                    key = read + len(name) + 2, len(members) + 1
                    readings.setdefault(key, [*members, j])
    return readings[len(words), size]


def _names(encoder: State) -> list[str]:
    return encoder["names"] or [f"x{j}" for j in range(len(encoder["columns"]))]


def _from_version_3(owner: type, state: State) -> State:
    """Add no text and no costs, count rows, name groups' members, update encoders."""
    if "class_prior" in state["attributes"]:  # all but the Discretizer
        added, fitted = {"text_features": None, "costs": None}, state["fitted"]
        fitted = fitted and fitted | {"settings": added | fitted["settings"]}
        state = state | {"attributes": added | state["attributes"], "fitted": fitted}
    if (fitted := state["fitted"]) is None or "encoder" not in fitted:
        return state
    fitted = fitted | {"encoder": _encoder_from_version_3(fitted["encoder"])}
    if "findings" in fitted:
        fitted["findings"] = fitted["findings"] | {"specimens": [], "costs": {}}
    if causes := fitted.get("findings", {}).get("causes"):
        names = _names(fitted["encoder"])
        members = [[names[j] for j in group] for group in causes["members"]]
        causes = causes | {"members": members}
        fitted["findings"] = fitted["findings"] | {"causes": causes}
    if {"BaseGNB", "HNB"} & {base.__name__ for base in owner.__mro__}:
        fitted["joint_means"] = None
    if "model" in fitted:  # WeightedGNB's, whose intercept must stand for the sizes
        fitted["training"] = None
        fitted["class_sizes"] = np.exp(fitted["model"]["intercept"])
    if "unpooled" in fitted:
        fitted["n_rows"] = round(float(fitted["counts"]["classes"].sum()))
    if unpooled := fitted.get("unpooled"):
        encoder = _encoder_from_version_3(unpooled["encoder"])
        fitted["unpooled"] = unpooled | {"encoder": encoder}
    return state | {"fitted": fitted}


def _encoder_from_version_3(encoder: State) -> State:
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


#: For each old version, a function from a class and its state to the next's state.
MIGRATIONS: dict[int, Callable[[type, State], State]] = {
    1: _from_version_1,
    2: _from_version_2,
    3: _from_version_3,
}
