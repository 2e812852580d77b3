"""A model's tables as ONNX: from the features' levels to probabilities and a label.

The rows are on the second axis of each tensor, so that a sum over the terms adds long
runs of memory.
"""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
from onnx import ModelProto

from .._additive._costs import savings
from .._additive._model import AdditiveModel
from .._additive._terms import Term
from .._classifiers._base import cost_matrix
from .._columns._number_counts import starts_of
from .._utils._typing import Bools, Floats, Values
from ._onnx_graph import Graph, Tensor
from ._onnx_readers import OUTPUTS, read_levels
from ._tables import scored_features
from ._thresholds import ROUNDING, Threshold

#: A protobuf message holds 2 GiB. The rest of that is left for the edges and the names.
_MOST_VALUES = 200_000_000
#: A step that makes a sum of three steps negative, and still fits 32 bits.
_NO_CELL = -(2**29)


def onnx_model(
    classifier: Any, model: AdditiveModel, threshold: Threshold | None
) -> ModelProto:
    """Return the graph of a classifier, whose fitted ``model`` has no text."""
    n_values = sum(t.values.size for t in model.interactions)
    if (n_values := n_values + model.main_effects.values.size) > _MOST_VALUES:
        raise ValueError(
            f"The model holds {n_values:,} values, and an ONNX file can hold about "
            f"{_MOST_VALUES:,}. Pool rare categories with min_frequency, and refit."
        )
    graph, labels = Graph(model.encoder.column_names), _labels(model.classes)
    # Even a model that gives every row the prior needs an input, to count the rows.
    features, levels = read_levels(graph, model.encoder, scored_features(model) or [0])
    scores = _scores(model, features, levels)
    proba = graph.apply("Softmax", scores, axis=1)
    if threshold is None:
        predicted = _cheapest(proba, cost_matrix(classifier))
    else:
        positive, least = threshold.positive, threshold.log_odds(classifier)
        own, other = (
            graph.apply("Gather", scores, c, axis=1) for c in (positive, 1 - positive)
        )
        reaches = graph.apply("GreaterOrEqual", own - other, least)
        predicted = graph.apply("Where", reaches, positive, 1 - positive)
    graph.output(
        OUTPUTS[0], graph.take(labels, predicted), labels.dtype, [], "The class."
    )
    words = "Each class's probability, in the order of the metadata's classes."
    graph.output(OUTPUTS[1], proba, float, [len(labels)], words)
    metadata = {"classes": json.dumps(labels.tolist())}
    return graph.model(type(classifier).__name__, metadata)


def _labels(classes: Values) -> Values:
    """Return the classes as booleans, int64, doubles or else strings."""
    labels = classes.tolist()
    if classes.dtype.kind in "bf":
        return np.array(labels)
    if all(isinstance(label, int) and -(2**63) <= label < 2**63 for label in labels):
        return np.array(labels, np.int64)
    texts = [v.decode() if isinstance(v, bytes) else str(v) for v in labels]
    return np.array(texts, object)


def _scores(model: AdditiveModel, features: list[int], levels: Tensor) -> Tensor:
    """Return the (rows, classes) scores, as `AdditiveModel.log_scores` does."""
    graph, offsets, unknown = levels.graph, model.encoder.offsets, model.unknown
    # By feature: the encoder's number of each of its levels, and last -1 for unknown.
    own = {j: np.append(np.arange(offsets[j], offsets[j + 1]), -1) for j in features}
    is_known = {j: model.is_known[own[j]] for j in features}
    starts = starts_of([*map(len, own.values())]).astype(np.int32)
    places = levels + starts[:-1, None]

    def summed(by_feature: Sequence[Floats]) -> Tensor:
        """Add up each feature's entry in its (levels + 1, width) table."""
        return graph.take(np.concatenate(by_feature), places).sum()

    effects, tables = model.main_effects, []
    for j in features:
        fallback = 0 if effects.fallbacks is None else effects.fallbacks[j]
        tables.append(effects.values[own[j]] + fallback * ~is_known[j][:, None])
    scores = summed(tables) + model.intercept
    terms = _joint_terms(model, is_known)
    for order in sorted({len(term.features) for term in terms}):
        alike = [term for term in terms if len(term.features) == order]
        scores = scores + _looked_up(alike, features, levels)
    if unknown is None:
        return scores

    # A row's scale is a product, which is taken here as a sum of logarithms. The
    # second column counts the known features, since with none the scale is 0.
    logs = np.log(np.maximum(unknown.scales, 1e-300))
    log_of = dict(zip(unknown.features.tolist(), logs.tolist(), strict=True))
    tables = [
        np.where(is_known[j][:, None], [0, j in log_of], [log_of.get(j, 0.0), 0])
        for j in features
    ]
    sums = summed(tables)
    log_scale, n_known = (graph.apply("Gather", sums, [k], axis=1) for k in (0, 1))
    scale = graph.apply("Exp", log_scale) * graph.apply("Min", n_known, 1.0)
    return (scores - unknown.prior) * scale + unknown.prior


def _joint_terms(model: AdditiveModel, is_known: dict[int, Bools]) -> list[Term]:
    """Return the terms of several features, with the unknown level on each axis."""
    terms = [
        term._replace(coarse_bins=tuple(np.append(own, -1) for own in term.coarse_bins))
        for term in model.interactions
    ]
    # A surrogate is a pair whose first feature has one cell, for its unknown values.
    for j, term in model.unknown.surrogates if model.unknown else ():
        axes = np.where(is_known[j], -1, 0), np.append(term.coarse_bins[0], -1)
        terms.append(Term((j, *term.features), axes, term.values[None]))
    return terms


def _looked_up(terms: list[Term], features: list[int], levels: Tensor) -> Tensor:
    """Return the (rows, classes) sum of terms that have the same number of features.

    All their cells are in one table. As in `StackedInteractions`, a row's cell is a sum
    with one *step* for each axis, and a negative sum reads a last row of zeros.
    """
    graph, row_of = levels.graph, {j: row for row, j in enumerate(features)}
    tables = [term.values.reshape(-1, term.values.shape[-1]) for term in terms]
    first_cells = starts_of([*map(len, tables)])
    by_axis = []
    for axis in range(len(terms[0].features)):
        steps = []
        for term, first in zip(terms, first_cells, strict=False):
            cells, stride = term.coarse_bins[axis], np.prod(term.shape[axis + 1 :])
            step = cells.astype(int) * stride + first * (axis == 0)
            steps.append(np.where(cells < 0, _NO_CELL, step).astype(np.int32))
        starts = starts_of([*map(len, steps)]).astype(np.int32)[:-1, None]
        own = graph.take(levels, [row_of[term.features[axis]] for term in terms])
        by_axis.append(graph.take(np.concatenate(steps), own + starts))
    cell = graph.apply("Max", sum(by_axis[1:], by_axis[0]), np.int32(-1))
    zeros = np.zeros((1, tables[0].shape[1]))
    return graph.take(np.concatenate([*tables, zeros]), cell).sum()


def _cheapest(proba: Tensor, costs: Floats | None) -> Tensor:
    """Return each row's class, as `decide` does. The first of near ties wins."""
    graph = proba.graph
    merits = proba if costs is None else graph.apply("MatMul", proba, savings(costs))
    least = graph.apply("ReduceMax", merits, axes=[1]) * (1 - ROUNDING)
    is_best = graph.apply("GreaterOrEqual", merits, least).astype(np.int32)
    return graph.apply("ArgMax", is_best, axis=1, keepdims=0)
