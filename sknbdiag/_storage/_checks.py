"""Whether a stored model's tables fit one another.

The kernels index without checking, so this runs on the plain state, before any is
built from it. It does not ask whether the numbers are those that a fit would give.
"""

from typing import Any

import numpy as np

from .._columns._bins import ROLES
from .._columns._date_parts import PARTS
from .._columns._formats import UNITS
from .._columns._readers import READERS, TIMES
from .._columns._tokens import KIND_NAMES
from .._columns._value_counts import ORDERED_KINDS
from .._counts._layout import pair_index_counts
from .._utils._typing import Ints, State


def check_state(fitted: State) -> None:
    """Raise ``ValueError``, naming the first part that does not fit the others."""
    classes = _array(fitted["classes"], "classes", "biufOUSMm", None)
    n_classes = len(classes)
    _require(0 < n_classes == len(set(classes.tolist())), "classes")
    sizes, n_tokens = _check_encoder(fitted["encoder"])
    if numbers := fitted["column_numbers"]:
        _require(len(numbers) == len(fitted["encoder"]["reader_of"]), "column_numbers")
    if "counts" in fitted:
        _check_counts(fitted["counts"], n_classes, sizes, n_tokens)
        _require(type(fitted["n_rows"]) is int and fitted["n_rows"] >= 0, "n_rows")
        # Only a pickle holds these.
        _require(fitted["sketches"] == [] and fitted["row_keys"] is None, "sketches")
        if unpooled := fitted["unpooled"]:
            encoder = unpooled["encoder"]
            own_sizes, own_tokens = _check_encoder(encoder)
            _check_counts(unpooled["counts"], n_classes, own_sizes, own_tokens)
            _require(len(own_sizes) == len(sizes), "unpooled")
    if "dependency_means" in fitted:
        means = fitted["dependency_means"]
        _array(means, "dependency_means", "f", len(sizes), n_classes)
    if "model" in fitted:
        _check_model(fitted["model"], n_classes, sizes, n_tokens)


def _require(holds: Any, name: str) -> None:
    if not holds:
        raise ValueError(f"{name} does not fit the rest of the model")


def _array(array: Any, name: str, kinds: str, *shape: int | None) -> Any:
    """Return an array of one of those dtype kinds. None in its shape is any length."""
    _require(isinstance(array, np.ndarray) and array.dtype.kind in kinds, name)
    _require(array.ndim == len(shape) and array.dtype.isnative, name)
    _require(all(n in (None, m) for n, m in zip(shape, array.shape, strict=True)), name)
    return array


def _finite(array: Any, name: str, *shape: int | None, least: float = -np.inf) -> Any:
    _array(array, name, "iuf", *shape)
    _require(array.dtype != np.float16 and array.itemsize <= 8, name)
    _require((np.abs(array) < np.inf).all() and (array >= least).all(), name)
    return array


def _indices(array: Any, name: str, least: int, stop: int, *shape: int | None) -> Any:
    _array(array, name, "i", *shape)
    _require(((array >= least) & (array < stop)).all(), name)
    return array


def _positions(values: Any, name: str, stop: int) -> list[int]:
    """Return distinct whole numbers from 0 up to ``stop``."""
    values = list(values)
    _require(all(type(j) is int and 0 <= j < stop for j in values), name)
    _require(len(set(values)) == len(values), name)
    return list(values)


def _check_encoder(state: State) -> tuple[Ints, dict[int, int]]:
    """Return each feature's number of levels, and each text feature's of tokens."""
    readers, names = state["readers"], state["names"]
    by_reader = list(map(_check_reader, readers))
    reader_of = _indices(state["reader_of"], "reader_of", 0, len(readers), None)
    _require(len(reader_of), "reader_of")
    if names is not None:
        _require(isinstance(names, list) and len(names) == len(reader_of), "names")
        _require(all(isinstance(name, str) for name in names), "names")
    sizes, n_tokens = list[int](), {}
    for i in reader_of.tolist():
        if readers[i]["read_as"] == "text":
            n_tokens[len(sizes)] = _check_vocabulary(
                readers[i]["feature"]["vocabulary"]
            )
        sizes += by_reader[i]
    return np.array(sizes, int), n_tokens


def _check_reader(state: State) -> list[int]:
    """Return the number of levels in each of the reader's features."""
    read_as, feature, parts = state["read_as"], state["feature"], dict(state["parts"])
    _require(parts.keys() <= (PARTS.keys() if read_as == "date" else set()), "parts")
    _require(read_as in READERS and isinstance(state["reason"], str), "reason")
    _require(state.get("has_zone") in (True, False, None), "has_zone")
    if (written := state["written"]) is not None:
        _check_flags(written, "has_zone", "has_strays")
        _require(written["kind"] == read_as, "written")
        _require(written["unit"] in ("", *UNITS), "written.unit")
        _require(written["decimal"] in (".", ","), "written.decimal")
    _require((read_as == "date") == (feature["kind"] in TIMES), "kind")
    has_bins = "edges" in feature and read_as in ("number", "date")
    first = (_check_bins if has_bins else _check_categories)(feature)
    for name, part in parts.items():
        places = range(PARTS[name].length)
        _require(part["kind"] == name and {*part["values"]} <= {*places}, "parts")
    _require(feature["kind"] not in PARTS, "kind")
    return [first, *map(_check_categories, parts.values())]


def _check_flags(state: State, *keys: str) -> None:
    for key in keys:
        _require(isinstance(state[key], bool), key)


def _check_bins(state: State) -> int:
    _check_flags(state, "has_missing", "is_whole")
    _require(state["kind"] in ORDERED_KINDS, "kind")
    edges = _array(state["edges"], "edges", "f", None)
    _require((edges[:-1] <= edges[1:]).all() and not np.isnan(edges).any(), "edges")
    if state["values"] is not None:
        _array(state["values"], "values", "iuf", len(edges) + 1)
    if "shown" in state:
        _array(state["shown"], "shown", "f", len(edges))
    _require(np.array(state.get("span", [0, 0]), float).shape == (2,), "span")
    _require(state.get("role", "plain") in ROLES, "role")
    is_timeline = state.get("role") == "timeline" and state["values"] is None
    _require(len(edges) or not is_timeline, "role")
    _require(type(state.get("origin", 0)) is int, "origin")
    return int(len(edges) + 1 + state["has_missing"])


def _check_categories(state: State) -> int:
    _check_flags(state, "has_missing", "has_pool", "ignores_values")
    _require(state["kind"] in (*ORDERED_KINDS, *PARTS, "text", "label"), "kind")
    _require("edges" not in state, "edges")
    values = state["values"] + state["pooled_values"]
    _require(isinstance(values, list) and len(set(values)) == len(values), "values")
    _require(all(v is not None and v == v for v in values), "values")
    _require(state["has_pool"] or not state["pooled_values"], "pooled_values")
    _positions(state.get("rare_levels", []), "rare_levels", len(state["values"]))
    _require(isinstance(state.get("order", []), list | None), "order")
    n_levels = int(len(state["values"]) + state["has_pool"] + state["has_missing"])
    _require(not (state["ignores_values"] and n_levels), "ignores_values")
    return n_levels


def _check_vocabulary(state: State) -> int:
    """Return the number of tokens."""
    share = state["unknown_share"]
    _require(isinstance(share, float) and not (share < 0 or share > 1), "unknown_share")
    tokens = state["tokens"]
    _require(isinstance(tokens, list), "tokens")
    _require(all(isinstance(token, str) for token in tokens), "tokens")
    _check_flags(state, "phrases")
    kinds = _indices(state["kinds"], "kinds", 0, len(KIND_NAMES), n := len(tokens))
    _require(len(set(zip(tokens, kinds.tolist(), strict=True))) == n, "tokens")
    _finite(state["n_texts"], "n_texts", n, least=0)
    if "only_text" in state:
        _array(state["only_text"], "only_text", "u", n)
    return n


def _by_text(entries: Any, name: str, n_tokens: dict[int, int]) -> dict[int, Any]:
    listed = _positions((j for j, _ in entries), name, max(n_tokens, default=0) + 1)
    _require(set(listed) == n_tokens.keys(), name)
    return dict(entries)


def _check_counts(
    state: State, n_classes: int, sizes: Ints, n_tokens: dict[int, int]
) -> None:
    def check(counts: Any, name: str, *shape: int) -> None:
        _finite(counts, f"counts.{name}", n_classes, *shape, least=0)
        _require(counts.dtype == float, f"counts.{name}")

    check(state["classes"], "classes")
    check(state["marginals"], "marginals", sizes.sum())
    total = state["classes"].sum()
    _require(total > 0, "counts.classes")
    _require(
        state["marginals"].max(initial=0) <= total * (1 + 1e-6), "counts.marginals"
    )
    if "is_paired" in state or "cells" in state:
        is_paired = _array(state["is_paired"], "counts.is_paired", "b", sizes.sum())
        feature_of = np.arange(len(sizes)).repeat(sizes)
        pair_indices = pair_index_counts(
            np.bincount(feature_of[is_paired], None, len(sizes)), sizes
        )
        check(
            state["cells"],
            "cells",
            (pair_indices.sum() ** 2 - pair_indices @ pair_indices) // 2,
        )
    for j, counts in _by_text(state["tokens"], "tokens", n_tokens).items():
        check(counts, "tokens", n_tokens[j])


def _check_unknown(state: State, n_classes: int, sizes: Ints) -> None:
    features = _positions(state["features"], "unknown.features", len(sizes))
    _require(features and features == sorted(features), "unknown.features")
    _finite(state["scales"], "unknown.scales", len(features), least=0)
    _finite(state["prior"], "unknown.prior", n_classes)
    _positions(state["levels"], "unknown.levels", sizes.sum())
    name = "unknown.surrogates"
    for own in state["surrogates"]:
        lacking, j = _positions([own["unknown"], own["feature"]], name, len(sizes))
        _require(lacking in features and sizes[j], name)
        values = _finite(own["values"], name, None, n_classes)
        _indices(own["coarse_bins"], name, 0, len(values), sizes[j])


def _check_model(
    state: State, n_classes: int, sizes: Ints, n_tokens: dict[int, int]
) -> None:
    n_levels, n_features, effects = sizes.sum(), len(sizes), state["main_effects"]

    def check_margins(term: State, name: str, *shape: int) -> None:
        if term["margins"] is not None:
            n_scores = 1 if n_classes == 2 else n_classes
            _array(term["margins"], f"{name}.margins", "f", *shape, 2, n_scores)

    _finite(state["intercept"], "intercept", n_classes)
    values = _finite(effects["values"], "main_effects.values", n_levels + 1, n_classes)
    _require(not values[-1].any(), "main_effects.values")
    _array(effects["is_scored"], "main_effects.is_scored", "b", n_levels + 1)
    _finite(effects["weights"], "main_effects.weights", n_features)
    if effects["fallbacks"] is not None:
        _finite(effects["fallbacks"], "main_effects.fallbacks", n_features, n_classes)
    name = "main_effects.coarse_bins"
    coarse_bins = _indices(effects["coarse_bins"], name, 0, n_levels, n_levels)
    for own in np.split(coarse_bins, sizes.cumsum()[:-1]):
        _require(np.bincount(own).all(), name)  # no coarse bin is without a level
    check_margins(effects, "main_effects", n_levels)

    for term in state["interactions"]:
        features = _positions(term["features"], "interactions.features", n_features)
        is_valid = 2 <= len(features) <= 3 and features == sorted(features)
        _require(is_valid, "interactions.features")
        any_lengths = [None] * len(features)
        values = _finite(term["values"], "interactions.values", *any_lengths, n_classes)
        shape, axes = values.shape[:-1], term["coarse_bins"]
        _require(values.size and len(axes) == len(shape), "interactions")
        for j, own, n_cells in zip(features, axes, shape, strict=True):
            _indices(own, "interactions.coarse_bins", -1, n_cells, sizes[j])
        _array(term["counts"], "interactions.counts", "f", *shape)
        check_margins(term, "interactions", *shape)
        _require(isinstance(term["weight"], int | float), "interactions.weight")
    sets = [tuple(term["features"]) for term in state["interactions"]]
    _require(len(set(sets)) == len(sets), "interactions.features")

    if state["unknown"] is not None:
        _check_unknown(state["unknown"], n_classes, sizes)
    if (scores := state["reference_scores"]) is not None:
        name = "reference_scores"
        _require(
            len(_finite(scores["log_odds"], name, None)) and scores["n_rows"] > 0, name
        )
        _finite(scores["shares"], name, n_classes, least=0)
    for edit in state["edits"]:
        keys = "features", "action", "cells", "largest_change"
        _require([type(edit[key]) for key in keys] == [str, str, int, float], "edits")
    for j, text in _by_text(state["texts"], "texts", n_tokens).items():
        _finite(text["values"], "texts.values", n_tokens[j], n_classes)
        _finite(text["counts"], "texts.counts", n_tokens[j], least=0)
        _finite(text["mean"], "texts.mean", n_classes)
        if text["held_out"] is not None:
            _finite(text["held_out"], "texts.held_out", n_classes)
        _require(isinstance(text["importance"], int | float), "texts.importance")
        if text["meaning"] is not None:
            _check_meaning(text["meaning"], n_classes)
    if (stored := state.get("importances")) is not None:  # in the place of counts
        _finite(stored["features"], "importances", n_features)
        _finite(stored["interactions"], "importances", len(sets))
    else:
        _check_reference(state["reference"], n_classes, sizes)
        for term in state["interactions"]:
            _require(np.isfinite(term["counts"]).all(), "interactions.counts")
    _finite(state["reference"]["class_sizes"], "reference.class_sizes", n_classes)
    _array(state["reference"]["levels"], "reference.levels", "f", n_levels)


def _check_meaning(state: State, n_classes: int) -> None:
    slopes = _finite(state["slopes"], "meaning.slopes", None, n_classes)
    for key in "offset", "held_out":
        _finite(state[key], f"meaning.{key}", n_classes)
    for key in "weight", "importance":
        _require(isinstance(state[key], int | float), f"meaning.{key}")
    name, found = "meaning.fingerprint", state["fingerprint"]
    _require(isinstance(found["texts"], list) and found["texts"], name)
    _require(
        all(isinstance(own, str) for own in [found["name"], *found["texts"]]), name
    )
    _finite(found["vectors"], name, len(found["texts"]), len(slopes))


def _check_reference(state: State, n_classes: int, sizes: Ints) -> None:
    n_levels, means = sizes.sum(), state["dependency_means"]
    _require(0 < state["total"] < np.inf and state["n_rows"] > 0, "reference")
    _require(0 <= state["least_category"] < np.inf, "reference.least_category")
    _finite(state["levels"], "reference.levels", n_levels)
    _indices(state["counted_at"], "reference.counted_at", 0, n_levels, n_levels)
    _finite(state["unknown"], "reference.unknown", len(sizes))
    _finite(means, "reference.dependency_means", len(sizes), n_classes)
    if state["by_class"] is not None:
        _finite(state["by_class"], "reference.by_class", n_levels, n_classes)
