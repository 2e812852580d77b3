"""From format 1, the pickles of release 0.1.0, to format 2."""

from itertools import accumulate

from ..._utils._typing import State


def migrate(owner: type, state: State) -> State:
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
        fitted = fitted | {"model": _weighted_model(fitted)}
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


def _weighted_model(fitted: State) -> State:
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
