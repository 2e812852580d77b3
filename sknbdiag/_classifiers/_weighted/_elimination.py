"""Choose the ``max_features`` columns, by backward elimination from a fitted model.

Ranking columns by importance goes wrong with near duplicates. Two copies of a price
each get half of its effect, so both are kept, or both are lost. Here a column's cost is
what the loss would rise by without its terms, *once the other terms are rescaled* to
make up for them. The first copy then goes for nothing, and the second is worth the
whole effect.

The loss is taken to be quadratic in the terms' scales, so a step needs no refit. `_fit`
refits on the columns that are left, and may come back to drop more.
"""

import heapq
from collections.abc import Iterator, Mapping

import numpy as np
from scipy import linalg

from ..._additive._terms import Term
from ..._columns._blocks import Block
from ..._utils._importance_sampling import draw_by_importance
from ..._utils._solver import class_covariance
from ..._utils._typing import Floats, Ints
from ._binning import LevelCounts
from ._bounds import FEWEST_ROWS, MOST_FEATURES
from ._counting import TrainingData
from ._pruning import PrunedModel
from ._residuals import FittedRows
from ._selecting import term_sizes

#: The most margins (rows times other classes) on which the costs are measured.
_MOST_MARGINS = 5000
#: A table of over twice ``max_features`` columns is first cut to this many times that.
#: The costs are surer once the model has been refitted without most of the columns.
_FIRST_STAGE = 1.5
#: The classes' shares get this weight in the probabilities that set the curvature. A
#: model that is sure of every row would otherwise see no cost in any change.
_PRIOR_WEIGHT = 0.1
#: This share of the Hessian's diagonal is added to it, as copies make it singular.
_RIDGE = 1e-3
#: One feature may stand in for another from this correlation on.
_LEAST_CORRELATION = 0.9


def features_to_leave_out(
    model: PrunedModel, fitted: FittedRows, data: TrainingData
) -> Ints:
    """Return the features that the next fit must leave out, or none to keep this."""
    most, column_of = data.parameters.max_features, data.training.encoder.column_of
    if most is None:
        return np.zeros(0, int)
    has_term = model.has_term(data.levels)
    sizes = np.add(*term_sizes(model, fitted))
    sizes[[text.feature for text in model.texts]] = np.inf
    columns: Ints = np.unique(column_of[has_term | np.isinf(sizes)])
    if len(columns) <= most:
        return np.zeros(0, int)
    if len(columns) > 2 * most and not data.left_out:
        most = round(_FIRST_STAGE * most)
    # Of a wide table, only the columns with the largest terms are weighed one by one.
    order = np.argsort(
        -np.float32(np.bincount(column_of, sizes)[columns]), kind="stable"
    )
    columns = columns[order[: max(most, MOST_FEATURES)]]
    if len(columns) > most:
        features = np.flatnonzero(has_term & np.isin(column_of, columns))
        hessian, scales, held = _quadratic_loss(model, fitted, data, features)
        groups = {
            c: np.flatnonzero((column_of[held] == c).any(axis=1))
            for c in columns.tolist()
        }
        columns = backward_elimination(hessian, scales, groups, most)
    return np.flatnonzero(~np.isin(column_of, columns))


def _quadratic_loss(
    model: PrunedModel, fitted: FittedRows, data: TrainingData, features: Ints
) -> tuple[Floats, Floats, Ints]:
    """Return the loss's Hessian in a scale on each term of some features or a text.

    Also return the (terms,) scales now, and the (terms, 3) features that each term
    reads, padded by repeating them.
    """
    rows = fitted.rows
    n_rows = max(_MOST_MARGINS / (rows.n_classes - 1), FEWEST_ROWS)
    drawn, chances = draw_by_importance(fitted.scaled_curvature, n_rows)
    table = data.in_memory.table.take(rows.positions[drawn])
    block = data.training.encoder.bind(table)(slice(0, len(drawn)))
    classes, held, scales, margins = rows.classes[:, drawn], [], [], []
    for reads, scale, scores in _term_scores(model, data.levels, features, block):
        by_class = scores[np.arange(len(drawn)), classes]
        held.append((reads * 3)[:3])
        scales.append(scale)
        margins.append((by_class[1:] - by_class[:1]).astype(np.float32))
    shares = (data.class_counts / data.class_counts.sum())[classes[1:]]
    proba = (1 - _PRIOR_WEIGHT) * fitted.probabilities[
        :, drawn
    ] + _PRIOR_WEIGHT * shares
    weights = rows.population_weights[drawn] / chances
    hessian = class_covariance(
        np.array(margins), proba.astype(np.float32), np.sqrt(weights).astype(np.float32)
    ).astype(float)
    hessian += np.diag(_RIDGE * hessian.diagonal() + 1e-6)
    return hessian, np.array(scales), np.array(held)


def _term_scores(
    model: PrunedModel, levels: LevelCounts, features: Ints, block: Block
) -> Iterator[tuple[tuple[int, ...], float, Floats]]:
    """Yield each term's features, its scale, and its centred (rows, classes) scores.

    An interaction may have taken one copy of a column where the other would do as well.
    So each term also comes with a near duplicate in the place of a feature, at scale 0.
    """
    dense = block.dense(features).T
    local = np.where(dense < 0, -1, dense - levels.offsets[features, None])
    level_of = dict(zip(features.tolist(), local, strict=True))
    terms = [term for term in model.interactions if level_of.keys() >= {*term.features}]
    for j in level_of:
        values = model.main_effects[levels.offsets[j] : levels.offsets[j + 1]]
        terms.append(Term((j,), (np.arange(len(values)),), values))
    imputed = {}
    for i, k in _near_duplicates(dense, levels):
        # Each row borrows the value of the next row in the order of the other feature.
        order, borrowed = np.argsort(dense[k], kind="stable"), local[i].copy()
        borrowed[order[:-1]] = local[i, order[1:]]
        imputed[int(features[i])] = int(features[k]), borrowed

    def scores(term: Term, level_of: Mapping[int, Ints]) -> Floats:
        own = np.array([level_of[j] for j in term.features])
        cells = tuple(map(np.take, term.coarse_bins, own))
        values = term.values[cells] * (own.min(axis=0) >= 0)[:, None]
        return np.asarray(values - values.mean(axis=0))

    for term in terms:
        yield term.features, 1.0, scores(term, level_of)
        for j in imputed.keys() & term.features:
            k, borrowed = imputed[j]
            reads = tuple(k if own == j else own for own in term.features)
            yield reads, 0.0, scores(term, level_of | {j: borrowed})
    for text in model.texts:
        yield (text.feature,), 1.0, text.scores(block)


def _near_duplicates(dense: Ints, levels: LevelCounts) -> list[tuple[int, int]]:
    """Pair some of the (features, rows) levels' features with their most correlated.

    A category is read as its share of a class, which is the same under any other name.
    """
    if len(dense) < 2:
        return []
    shares = levels.counts[:, levels.counts.sum(axis=0).argmax()] / (levels.totals + 1)
    values = np.append(np.where(levels.is_bin, levels.position, shares), 0)[dense]
    values -= values.mean(axis=1, keepdims=True)
    values /= np.linalg.norm(values, axis=1, keepdims=True) + 1e-12
    correlations = np.abs(values @ values.T) - 2 * np.eye(len(values))
    found = np.flatnonzero(correlations.max(axis=1) > _LEAST_CORRELATION)
    return list(
        zip(found.tolist(), correlations[found].argmax(1).tolist(), strict=True)
    )


def backward_elimination(
    hessian: Floats, scales: Floats, groups: Mapping[int, Ints], most: int
) -> Ints:
    """Drop the cheapest group of terms until ``most`` are left, and return their keys.

    Scales s cost (s - ``scales``)ᵀ ``hessian`` (s - ``scales``) / 2. Dropping a group
    holds its scales at 0 and frees the rest, which is one update of the inverse Hessian
    (Hassibi and Stork, 1993). Groups may overlap, as an interaction is in several.
    """
    inverse, scales = linalg.inv(hessian), scales.copy()
    is_left = np.ones(len(scales), bool)

    def solved(key: int, right: Floats) -> tuple[Ints, Floats]:
        own = groups[key][is_left[groups[key]]]
        return own, np.linalg.solve(inverse[np.ix_(own, own)], right[own])

    def cost(key: int) -> float:
        own, step = solved(key, scales)
        return float(np.float32(scales[own] @ step))

    queue = sorted((cost(key), key) for key in groups)
    while len(queue) > most:
        # Costs mostly rise as others go. So while many groups are to go, it is enough
        # to work out again the cost of the one that seems cheapest.
        if len(queue) < most + 30:
            queue = sorted((cost(key), key) for _, key in queue)
        _, key = heapq.heappop(queue)
        if (now := cost(key)) > queue[0][0]:
            heapq.heappush(queue, (now, key))
            continue
        own, shift = solved(key, inverse)
        scales -= scales[own] @ shift
        inverse -= inverse[:, own] @ shift
        is_left[own] = False
    return np.array([key for _, key in queue])
