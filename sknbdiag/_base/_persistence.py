"""The pickle format: public names, and plain values under a version number.

A pickle holds an estimator's parameters, and under ``"fitted"`` whatever its
``_export`` returns. Every key of that is written out in an ``export`` method, so
renaming a private field changes nothing stored. Tables that follow from the stored
values are rebuilt on loading.

To change the format, raise `FORMAT_VERSION`, add a migration from the last one, and
add a fixture under tests/fixtures.
"""

import copyreg
from abc import ABCMeta
from collections.abc import Callable
from importlib import import_module
from itertools import accumulate, takewhile
from typing import Any

from .._version import __version__

State = dict[str, Any]

FORMAT_VERSION = 2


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


#: For each old version, a function from a class and its state to the next's state.
MIGRATIONS: dict[int, Callable[[type, State], State]] = {1: _from_version_1}


def pack(attributes: State, fitted: State | None) -> State:
    return {
        "format_version": FORMAT_VERSION,
        "sknbdiag_version": __version__,
        "attributes": attributes,
        "fitted": fitted,
    }


def unpack(owner: type, state: State) -> tuple[State, State | None]:
    """Return the attributes and fitted state, in the current format."""
    version = state["format_version"]
    if version > FORMAT_VERSION:
        raise ValueError(
            f"This {owner.__name__} was pickled by sknbdiag "
            f"{state.get('sknbdiag_version')} in format version {version}. sknbdiag "
            f"{__version__} reads up to version {FORMAT_VERSION}: upgrade it."
        )
    for old in range(version, FORMAT_VERSION):
        state = MIGRATIONS[old](owner, state)
    return state["attributes"], state["fitted"]


#: Our classes of the metaclass below, by the names that pickles give them.
_CLASSES: dict[str, type] = {}


class PickledByName(ABCMeta):
    """The metaclass of classes that pickles name without their private module.

    A module can then move. Overwriting ``__module__`` would do the same, but it hides
    the class's source from ``inspect`` and from editors.
    """

    def __init__(cls, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        if cls.__module__.startswith("sknbdiag."):
            _CLASSES[_public_name(cls)] = cls


def _public_name(cls: type) -> str:
    """Return a name such as ``sknbdiag.theory.JointDistribution``."""
    public = takewhile(lambda part: part[0] != "_", cls.__module__.split("."))
    return ".".join([*public, cls.__name__])


def _pickled_class(name: str) -> type:
    """Return the class of that name. Pickles call ``sknbdiag._pickled_class``."""
    import_module(name.rpartition(".")[0])
    if name not in _CLASSES:
        raise ValueError(
            f"This pickle holds a {name}, which sknbdiag {__version__} does not have: "
            "upgrade it."
        )
    return _CLASSES[name]


def _reduce_class(cls: type) -> Any:
    if _CLASSES.get(name := _public_name(cls)) is cls:
        return _pickled_class, (name,)
    return cls.__qualname__  # a user's subclass, found in their module as usual


_pickled_class.__module__ = "sknbdiag"
copyreg.pickle(PickledByName, _reduce_class)
