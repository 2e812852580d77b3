"""Whether a stored model's tables fit one another.

The kernels index without checking, so this runs on the plain state, before any is
built from it. It does not ask whether the numbers are those that a fit would give.
"""

from typing import Any

import numpy as np

from .._base._persistence import State
from .._base._typing import Ints
from .._counts._layout import slot_counts
from .._encoding._features import restore_feature
from .._encoding._tokens import KIND_NAMES
from .._encoding._value_counts import ORDERED_KINDS


def check_state(fitted: State) -> None:
    """Raise ``ValueError``, naming the first part that does not fit the others."""
    classes = _array(fitted["classes"], "classes", "biufOUSMm", None)
    n_classes = len(classes)
    _require(0 < n_classes == len(set(classes.tolist())), "classes")
    sizes, n_tokens = _check_encoder(fitted["encoder"])
    if numbers := fitted.get("column_numbers"):
        n_columns = fitted["encoder"].get("column_of", range(len(sizes)))[-1] + 1
        _require(len(numbers) == n_columns, "column_numbers")
    if "counts" in fitted:
        _check_counts(fitted["counts"], n_classes, sizes, n_tokens)
        _require(type(fitted["n_rows"]) is int and fitted["n_rows"] >= 0, "n_rows")
        if unpooled := fitted["unpooled"]:  # which files before format 4 may hold
            encoder = unpooled["encoder"]
            _check_counts(unpooled["counts"], n_classes, *_check_encoder(encoder))
            _require(len(encoder["columns"]) == len(sizes), "unpooled")
    if training := fitted.get("training"):  # what drift compares new rows with
        _require(training["total"] > 0 and training["n_rows"] > 0, "training")
        _finite(training["levels"], "training.levels", sizes.sum())
        _finite(training["silent"], "training.silent", len(sizes))
        _finite(training["others"], "training.others", len(sizes), n_classes)
    if (means := fitted.get("joint_means")) is not None:
        _finite(means, "joint_means", len(sizes), n_classes)
    if "model" in fitted:
        _check_model(fitted["model"], n_classes, sizes, n_tokens)
        _finite(fitted["class_sizes"], "class_sizes", n_classes)
        terms = fitted["terms"]
        features = _indices(terms["features"], "terms", -1, len(sizes), None, 3)
        _require((features[:, 0] >= 0).all(), "terms")
        for key in "weight", "importance":
            _finite(terms[key], f"terms.{key}", len(features))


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


def _check_feature(state: State) -> int:
    """Return the feature's number of levels."""
    for key in "has_missing", "has_pool", "whole", "is_left_out":
        _require(isinstance(state.get(key, False), bool), key)
    if "cuts" in state:
        _require(state["kind"] in ORDERED_KINDS, "kind")
        cuts = _array(state["cuts"], "cuts", "f", None)
        _require((cuts[:-1] <= cuts[1:]).all() and not np.isnan(cuts).any(), "cuts")
        if state["values"] is not None:
            _array(state["values"], "values", "iuf", len(cuts) + 1)
        if "shown" in state:
            _array(state["shown"], "shown", "f", len(cuts))
        _require(np.array(state.get("span", [0, 0]), float).shape == (2,), "span")
        _require(type(state.get("origin", 0)) is int, "origin")
    else:
        _require(state["kind"] in (*ORDERED_KINDS, "text", "label"), "kind")
        values = state["values"] + state["rare"]
        _require(isinstance(values, list) and len(set(values)) == len(values), "values")
        _require(all(v is not None and v == v for v in values), "values")
        _require(state["has_pool"] or not state["rare"], "rare")
        _require(isinstance(state.get("order", []), list | None), "order")
        has_levels = values or state["has_pool"] or state["has_missing"]
        _require(not (state.get("is_left_out") and has_levels), "is_left_out")
    return restore_feature(state).n_levels


def _check_encoder(state: State) -> tuple[Ints, dict[int, int]]:
    """Return each feature's number of levels, and each text feature's of tokens."""
    distinct = np.array(list(map(_check_feature, state["features"])), int)
    places = _indices(state["columns"], "columns", 0, len(distinct), None)
    n_features = len(places)
    column_of = state.get("column_of", np.arange(n_features))
    _indices(column_of, "column_of", 0, n_features, n_features)
    _require(n_features and column_of[0] == 0, "column_of")
    _require(np.isin(np.diff(column_of), (0, 1)).all(), "column_of")
    n_columns, names = int(column_of[-1]) + 1, state["names"]
    if names is not None:
        _require(isinstance(names, list) and len(names) == n_columns, "names")
        _require(all(isinstance(name, str) for name in names), "names")
    _positions(dict(state["zones"]), "zones", n_columns)
    _positions(state["numerals"], "numerals", n_columns)

    n_tokens, texts = {}, state.get("texts", [])
    _positions((j for j, _ in texts), "texts", n_features)
    for j, vocabulary in texts:
        _require("cuts" not in state["features"][places[j]], "texts")
        tokens = vocabulary["tokens"]
        _require(isinstance(tokens, list), "tokens")
        _require(all(isinstance(token, str) for token in tokens), "tokens")
        _require(isinstance(vocabulary["phrases"], bool), "phrases")
        n = n_tokens[j] = len(tokens)
        kinds = _indices(vocabulary["kinds"], "kinds", 0, len(KIND_NAMES), n)
        _require(len(set(zip(tokens, kinds.tolist(), strict=True))) == n, "tokens")
        _finite(vocabulary["n_texts"], "n_texts", n, least=0)
        if "holders" in vocabulary:
            _array(vocabulary["holders"], "holders", "u", n)
    return distinct[places], n_tokens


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
    check(state["singles"], "singles", sizes.sum())
    total = state["classes"].sum()
    _require(total > 0, "counts.classes")
    _require(state["singles"].max(initial=0) <= total * (1 + 1e-6), "counts.singles")
    if "tabled" in state or "cells" in state:
        tabled = _array(state["tabled"], "counts.tabled", "b", sizes.sum())
        feature_of = np.arange(len(sizes)).repeat(sizes)
        slots = slot_counts(np.bincount(feature_of[tabled], None, len(sizes)), sizes)
        check(state["cells"], "cells", (slots.sum() ** 2 - slots @ slots) // 2)
    for j, counts in _by_text(state.get("tokens", []), "tokens", n_tokens).items():
        check(counts, "tokens", n_tokens[j])


def _check_model(
    state: State, n_classes: int, sizes: Ints, n_tokens: dict[int, int]
) -> None:
    n_levels, n_shown = sizes.sum(), 1 if n_classes == 2 else n_classes
    _finite(state["intercept"], "intercept", n_classes)
    singles = _finite(state["singles"], "singles", n_levels + 1, n_classes)
    _require(not singles[-1].any(), "singles")
    _array(state["scored"], "scored", "b", n_levels + 1)
    if state["fallbacks"] is not None:
        _finite(state["fallbacks"], "fallbacks", len(sizes), n_classes)
    if (cells := state["cells"]) is not None:
        codes = _indices(cells["codes"], "cells.codes", -1, n_levels, n_levels)
        for own in np.split(codes, sizes.cumsum()[:-1]):  # no cell is without a level
            used = np.unique(own[own >= 0])
            _require((used == np.arange(len(used))).all(), "cells.codes")
        _finite(cells["counts"], "cells.counts", n_levels)
        _array(cells["margins"], "cells.margins", "f", n_levels, 2, n_shown)

    for term in state["interactions"]:
        features = _positions(term["features"], "interactions.features", len(sizes))
        _require(2 <= len(features) <= 3, "interactions.features")
        any_lengths = [None] * len(features)
        values = _finite(term["values"], "interactions.values", *any_lengths, n_classes)
        shape = values.shape[:-1]
        _require(values.size and len(term["codes"]) == len(shape), "interactions")
        for j, codes, n_places in zip(features, term["codes"], shape, strict=True):
            _indices(codes, "interactions.codes", -1, n_places, sizes[j])
        if cells is not None:
            _finite(term["counts"], "interactions.counts", *shape)
            _array(term["margins"], "interactions.margins", "f", *shape, 2, n_shown)
    if cells is not None:
        sets = [tuple(term["features"]) for term in state["interactions"]]
        _require(all(s == tuple(sorted(s)) for s in sets), "interactions.features")
        _require(len(set(sets)) == len(sets), "interactions.features")

    for j, text in _by_text(state.get("texts", []), "texts", n_tokens).items():
        _finite(text["values"], "texts.values", n_tokens[j], n_classes)
        _finite(text["counts"], "texts.counts", n_tokens[j], least=0)
        _require(isinstance(text["importance"], int | float), "texts.importance")
