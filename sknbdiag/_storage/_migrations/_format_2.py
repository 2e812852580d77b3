"""From format 2, the pickles and JSON files of release 0.2.0, to format 3."""

from collections import defaultdict

import numpy as np

from ..._utils._typing import State


def migrate(owner: type, state: State) -> State:
    """Store terms and groups by their features' positions, and candidates by kind."""
    fitted = state["fitted"]
    if fitted is not None and "max_order" in state["attributes"]:
        fitted = fitted | {"terms": _terms(fitted)}
    if fitted is not None and "findings" in fitted:
        fitted = fitted | _diagnostics(fitted)
    if "candidates" in state["attributes"] and "output" in state["attributes"]:
        state = state | {"attributes": {"pos_label": None} | state["attributes"]}
    return state | {"fitted": fitted}


def _terms(fitted: State) -> State:
    """Find the features of each line of ``terms``, which held only their joined names.

    A name may hold a comma, so the words are not split. They are compared with those
    of the terms that the model has.
    """
    terms, names = fitted["terms"], feature_names(fitted["encoder"])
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


def _diagnostics(fitted: State) -> State:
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
        groups, names = causes["redundancies"], feature_names(fitted["encoder"])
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


def feature_names(encoder: State) -> list[str]:
    return encoder["names"] or [f"x{j}" for j in range(len(encoder["columns"]))]
