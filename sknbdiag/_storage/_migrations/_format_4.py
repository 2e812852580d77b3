"""From format 4, the pickles and JSON files of release 0.3.0, to format 5."""

from typing import Any

import numpy as np

from ..._additive._summing import by_features
from ..._additive._terms import Term
from ..._utils._typing import Floats, Ints, State
from ._tokens import with_tokens_folded

_NEW_KEYS = {
    "singles": "marginals",
    "tabled": "is_paired",
    "cuts": "edges",
    "whole": "is_whole",
    "rare": "pooled_values",
    "is_left_out": "ignores_values",
    "holders": "only_text",
}
#: The diagnostics' tables that need the rows, and so stay empty.
_NEW_TABLES: dict[str, dict[str, type]] = {
    "robustness": {
        "check": object,
        "column": object,
        "score": float,
        "baseline": float,
    },
    "thresholds": dict.fromkeys(["threshold", "flagged", "precision", "recall"], float),
    "abstention": dict.fromkeys(["confidence", "coverage", "accuracy"], float),
    "label_issues": {
        "row": int,
        "label": object,
        "predicted": object,
        "probability": float,
    },
}
#: How that release read any numbers that came as text.
_NUMERALS = {
    "kind": "number",
    "unit": "",
    "decimal": ".",
    "has_zone": False,
    "has_strays": False,
}


def migrate(owner: type, state: State) -> State:
    """Store the fitted model's own schema, and describe each column's reader."""
    added: State = {}
    if "max_order" in state["attributes"]:  # which only `WeightedGNB` has
        added = {"max_features": None, "text_encoder": None}
    elif "candidates" in state["attributes"]:  # and this only the diagnostics
        added = {"text_encoder": None}
    state = state | {"attributes": added | state["attributes"]}
    if (fitted := state["fitted"]) is None or "encoder" not in fitted:
        return state
    fitted = (
        {"column_numbers": None} | fitted | {"settings": added | fitted["settings"]}
    )
    if "model" in fitted:
        fitted["model"] = _model(fitted)
        del fitted["terms"], fitted["training"], fitted["class_sizes"]
    if "joint_means" in fitted:
        # Formats 1 to 3 lacked them, so the shifts in such a model's drift are NaN.
        shape = len(fitted["encoder"]["columns"]), len(fitted["classes"])
        means = fitted.pop("joint_means")
        fitted["dependency_means"] = np.full(shape, np.nan) if means is None else means
    if "findings" in fitted:
        findings = fitted["findings"] = dict(fitted["findings"])
        findings["example_texts"] = findings.pop("specimens")
        for name, types in _NEW_TABLES.items():
            findings[name] = {key: np.empty(0, kind) for key, kind in types.items()}
    if "unpooled" in fitted:
        fitted |= {"sketches": [], "row_keys": None}
    if fitted.get("unpooled"):
        fitted["unpooled"] = with_tokens_folded(_counted(fitted["unpooled"]))
    return state | {"fitted": with_tokens_folded(_counted(fitted))}


def _counted(state: State) -> State:
    """Convert an encoder, and the counts beside it if there are any."""
    state = state | {"encoder": _encoder(state["encoder"])}
    if "counts" not in state:
        return state
    return state | {"counts": {"tokens": []} | _renamed(state["counts"])}


def _encoder(encoder: State) -> State:
    """Gather each column's feature, zone and vocabulary into one reader."""
    zones, texts = dict(encoder["zones"]), dict(encoder.get("texts", []))
    if not {*zones, *texts, *encoder["numerals"]} <= {*range(len(encoder["columns"]))}:
        raise ValueError("the encoder names a column that it does not have")
    readers, reader_of, position_of = list[State](), [], dict[Any, int]()
    for c, at in enumerate(encoder["columns"].tolist()):
        from_text = c in encoder["numerals"]
        key = at, zones.get(c), from_text, c in texts and str(c)
        if key not in position_of:
            position_of[key], old = len(readers), encoder["features"][at]
            readers.append(_reader(old, zones.get(c), from_text, texts.get(c)))
        reader_of.append(position_of[key])
    return {
        "names": encoder["names"],
        "readers": readers,
        "reader_of": np.array(reader_of),
    }


def _reader(
    old: State, has_zone: bool | None, from_text: bool, vocabulary: State | None
) -> State:
    feature = _renamed(old)
    if "cuts" not in old:
        feature = {"ignores_values": False} | feature
    reader: State = {"feature": feature, "parts": [], "reason": "", "written": None}
    if vocabulary is not None:
        feature["vocabulary"] = _renamed(vocabulary) | {"unknown_share": np.nan}
        return reader | {"read_as": "text"}
    if old["kind"] in ("date", "duration"):
        return reader | {"read_as": "date", "has_zone": has_zone}
    if "cuts" in old or from_text:
        return reader | {
            "read_as": "number",
            "written": _NUMERALS if from_text else None,
        }
    return reader | {"read_as": "unused" if feature["ignores_values"] else "category"}


def _renamed(state: State) -> State:
    return {_NEW_KEYS.get(key, key): value for key, value in state.items()}


def _n_levels(encoder: State) -> Ints:
    sizes = [
        f["has_missing"]
        + (len(f["cuts"]) + 1 if "cuts" in f else len(f["values"]) + f["has_pool"])
        for f in encoder["features"]
    ]
    return np.array(sizes, int)[encoder["columns"]]


def _model(fitted: State) -> State:
    """Convert a `WeightedGNB`, whose terms' weights were in a table of their own."""
    old, table, sizes = fitted["model"], fitted["terms"], _n_levels(fitted["encoder"])
    cells, offsets = old["cells"], np.append(0, sizes.cumsum())
    listed = [tuple(sorted(row[row >= 0].tolist())) for row in table["features"]]
    weights = dict(zip(listed, table["weight"].tolist(), strict=True))
    if cells is None:  # a model of format 1, in which each level has its own value
        own = np.arange(offsets[-1]) - offsets[:-1].repeat(sizes)
        cells = {"codes": own, "counts": own * np.nan, "margins": None}
    interactions = [
        {
            "features": list(term["features"]),
            "coarse_bins": list(term["codes"]),
            "values": term["values"],
            "counts": term["counts"],
            "margins": term["margins"],
            "weight": weights.get(tuple(term["features"]), 0.0),
        }
        for term in (old["interactions"] if old["cells"] else _summed(old))
    ]
    reference = _reference(fitted, cells, sizes, interactions)
    # A text's mean was stored together with that of its feature's interactions.
    texts, rest = [], reference["dependency_means"]
    for j, text in old.get("texts", []):
        texts.append(
            [j, text | {"mean": rest[j].copy(), "held_out": None, "meaning": None}]
        )
        rest[j] = 0
    model = {
        "intercept": old["intercept"],
        "main_effects": {
            "values": old["singles"],
            "is_scored": old["scored"],
            "coarse_bins": cells["codes"],
            "margins": cells["margins"],
            "weights": np.array([weights.get((j,), 0.0) for j in range(len(sizes))]),
            "fallbacks": old["fallbacks"],
        },
        "interactions": interactions,
        "texts": texts,
        "unknown": None,
        "reference": reference,
        "reference_scores": None,
        "edits": [],
    }
    if old["cells"] is None:
        found = dict(zip(listed, table["importance"].tolist(), strict=True))
        joined = [tuple(term["features"]) for term in interactions]
        model["importances"] = {
            "features": np.array([found.get((j,), 0.0) for j in range(len(sizes))]),
            "interactions": np.array([found.get(t, 0.0) for t in joined], float),
        }
    return model


def _summed(model: State) -> list[State]:
    """Format 1 held several tables of one set of features. Add them up."""
    terms = []
    for term in model["interactions"]:
        axes = np.argsort(term["features"]).tolist()
        features, codes = (
            tuple(term[k][a] for a in axes) for k in ("features", "codes")
        )
        terms.append(Term(features, codes, term["values"].transpose(*axes, -1)))
    return [
        {
            "features": term.features,
            "codes": term.coarse_bins,
            "values": term.values,
            "counts": np.full(term.shape, np.nan),
            "margins": None,
        }
        for term in sorted(by_features(terms).values(), key=lambda t: len(t.features))
    ]


def _reference(
    fitted: State, cells: State, sizes: Ints, interactions: list[State]
) -> State:
    feature_of, settings = np.arange(len(sizes)).repeat(sizes), fitted["settings"]
    counted_at = np.arange(sizes.sum())
    rest: Floats = np.zeros((len(sizes), len(fitted["classes"])))
    if training := fitted["training"]:
        total, n_rows = training["total"], training["n_rows"]
        levels, unknown = training["levels"], training["silent"]
        # The interactions' means now follow from their counts. Where those were a
        # sample's, the rest is what the sample missed.
        rest += training["others"] / total
        for term in interactions:
            order = len(term["features"])
            sums = np.tensordot(term["counts"], term["values"], order)
            rest[term["features"]] -= sums / order / total
    else:
        # Formats 2 and 3 have only each coarse bin's count, which its first level gets.
        cell = (sizes.cumsum() - sizes)[feature_of] + cells["codes"]
        _, first, index = np.unique(cell, return_index=True, return_inverse=True)
        levels, counted_at = (
            cells["counts"] * (first[index] == counted_at),
            first[index],
        )
        by_feature = np.bincount(feature_of, levels, len(sizes))
        total = n_rows = float(by_feature.max())
        unknown = np.where(total - by_feature > 1e-11 * total, total - by_feature, 0.0)
    least = settings["min_frequency"] or 0
    return {
        "class_sizes": fitted["class_sizes"],
        "total": total,
        "n_rows": n_rows,
        "levels": levels,
        "counted_at": counted_at,
        "unknown": unknown,
        "dependency_means": rest,
        "least_category": float(least * total if least < 1 else least),
        "ignores_missing": settings["missing"] == "ignore",
        "by_class": None,
    }


def upgrade_threshold(stored: State, version: int, shift: float) -> State:
    """Return a JSON file's threshold, given the ``shift`` of its model's costs.

    Up to format 4, ``decision_function`` did not have that shift.
    """
    if version > 4 or stored["response_method"] != "decision_function":
        return stored
    return stored | {
        "value": stored["value"] + (shift if stored["positive"] else -shift)
    }
