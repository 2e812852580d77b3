"""Keep the fewest interactions that predict nearly as all of them do.

The estimates are purified first, so a dropped interaction leaves its main effects
behind. The rest are then chosen to reproduce the *full model's* left-out scores, not
the labels (Piironen and Vehtari, 2017). So choosing cannot overfit them.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import linalg

from ..._additive._summing import by_features
from ..._additive._terms import Term
from ..._utils._hessian import gather
from ..._utils._importance_sampling import draw_by_importance
from ..._utils._solver import class_covariance
from ..._utils._typing import Floats, Floats32, Ints
from ._bounds import FEWEST_ROWS
from ._cell_tables import TermLayout
from ._codes import Resolution
from ._estimates import WeightedInteractions
from ._purifying import sweep, with_empty_cells
from ._tidying import Draft, TermWeights
from ._training_rows import FittedRows
from ._tuning import Tuning, WeightedParameters

#: The rows times other classes on which interactions are chosen. It costs that times
#: their square, and a choice that is a little off costs little.
_MOST_ENTRIES = 3000

#: Weighted interactions, and their positions among the solver's terms. The pairs that
#: purifying a triple gives have none.
Placed = tuple[WeightedInteractions, Ints | None]


def prune(
    estimates: Sequence[Placed],
    left_out: Floats32,
    fitted: FittedRows,
    parameters: WeightedParameters,
    tuning: Tuning,
) -> Draft:
    """Obey ``max_interactions``. ``left_out`` is the solver's terms.

    The result's single features are the main effects of all the interactions.
    """
    rows, most = fitted.rows, parameters.max_interactions
    intercept = np.zeros(rows.n_classes)
    singles = np.zeros(fitted.selection.whole.counts.shape)
    if not estimates:
        return Draft(intercept, singles, [], {})
    estimates, tables = _purify(estimates, fitted, singles)
    # Estimates of the same features are kept or dropped together, so number the sets.
    layouts = [part.layout for part, _ in estimates]
    joined = np.vstack([layout.terms for layout in layouts])
    keys = np.ravel_multi_index(tuple(joined.T + 1), (len(rows.levels) + 1,) * 3)
    set_of = np.unique(keys, return_inverse=True)[1]
    sets_of = np.split(set_of, np.cumsum([len(layout) for layout in layouts])[:-1])
    factors = np.ones(set_of.max() + 1)
    if most is not None:
        # A tenth of the memory, at 16 bytes for an estimate's value on an entry.
        entries = min(_MOST_ENTRIES, parameters.max_memory / 10 / (16 * len(keys)))
        size = max(entries / (rows.n_classes - 1), FEWEST_ROWS)
        covariance = _covariance(estimates, tables, sets_of, left_out, fitted, size)
        factors = choose(covariance, most, fitted.loss, tuning)

    terms, weights = [], TermWeights()
    for (part, _), table, sets in zip(estimates, tables, sets_of, strict=True):
        for t in np.flatnonzero(factors[sets]).tolist():
            term = _term(part.resolution, part.layout, t, table, factors[sets[t]])
            weight = part.weights[t] * factors[sets[t]]
            weights[term.features] = weights.get(term.features, 0) + weight
            terms.append(term)
    return Draft(intercept, singles, list(by_features(terms).values()), weights)


def _purify(
    estimates: Sequence[Placed], fitted: FittedRows, singles: Floats
) -> tuple[list[Placed], list[Floats]]:
    """Return the estimates and their pure tables, and add the rest to ``singles``."""
    rows, waiting, tables = fitted.rows, list(estimates), []
    for (resolution, layout, _, table), _ in waiting:  # grows by the triples' pairs
        # Dropping a pair costs least if it is pure where the model is unsure. Kept
        # pairs are purified again under the counts; triples cannot wholly be.
        by_row = fitted.doubt if layout.order == 2 else rows.population_weights
        weights = layout.zeros(1)
        layout.add(resolution.codes, np.zeros(len(rows), int), by_row, weights)
        n_cells = (layout.lengths - 1).repeat(layout.lengths)
        weights = with_empty_cells(weights[:, 0], n_cells, by_row.sum())
        tables.append(table.astype(float))
        lower, taken = sweep(layout, weights, tables[-1], 3)
        if layout.order == 2:
            singles[rows.selection.encoder_levels] += _by_level(
                resolution, lower, taken
            )
        else:
            pairs = resolution, lower, np.zeros(len(lower)), taken.astype(np.float32)
            waiting.append((WeightedInteractions(*pairs), None))
    return waiting, tables


def _by_level(resolution: Resolution, layout: TermLayout, table: Floats) -> Floats:
    """Add up terms of single features, as (selected levels, classes)."""
    offsets = resolution.merged.offsets
    first = offsets[layout.terms[:, 0]] - layout.starts[:-1] - 1
    # A term's void line holds 0, so it may fall on any code.
    codes = (first.repeat(layout.lengths) + np.arange(len(table))).clip(0)
    sums = np.array([np.bincount(codes, column, offsets[-1]) for column in table.T]).T
    return sums[offsets[resolution.selection.levels.feature_of] + resolution.code_of]


def _covariance(
    estimates: Sequence[Placed],
    tables: Sequence[Floats],
    sets_of: Sequence[Ints],
    left_out: Floats32,
    fitted: FittedRows,
    size: float,
) -> Floats:
    """Return the loss's Hessian in each set of features' factor, from ``size`` rows.

    ``tables`` is the estimates' pure tables, and ``sets_of`` their sets of features.
    """
    rows, n_sets = fitted.rows, max(sets.max() for sets in sets_of) + 1
    drawn, chances = draw_by_importance(fitted.doubt, size)
    classes = np.ascontiguousarray(rows.classes[:, drawn])
    values = np.zeros((n_sets, (rows.n_classes - 1) * len(drawn)), np.float32)
    by_entry = left_out.reshape(len(left_out), -1)
    entries = (np.arange(rows.n_classes - 1)[:, None] * len(rows) + drawn).ravel()
    for ((resolution, layout, weights, table), positions), own, sets in zip(
        estimates, tables, sets_of, strict=True
    ):
        # Left out, a pure estimate is the whole one left out, less what it gave up.
        change = own if positions is None else own - table
        codes = resolution.codes.take(drawn, axis=1)
        read = layout.read(codes, change.astype(np.float32), classes)
        part = (read[:, 1:] - read[:, :1]).reshape(len(sets), -1)
        if positions is not None:
            whole = np.empty_like(part)
            gather(by_entry, positions, entries, np.ones_like(part[0]), whole, 0)
            whole *= weights.astype(np.float32)[:, None]
            part += whole
        for own_set, line in zip(sets.tolist(), part, strict=True):
            values[own_set] += line  # one by one, as two triples may share a pair
    roots = np.sqrt(rows.population_weights[drawn] / chances).astype(np.float32)
    probabilities, held = fitted.probabilities[:, drawn], rows.weights[drawn]
    values = values.reshape(n_sets, -1, len(drawn))
    hessian = class_covariance(values, probabilities, roots).astype(float)
    # A few unsure rows can be matched by a few terms, by luck. So the terms are taken
    # to differ the more, the fewer such rows there are.
    unsure = (probabilities * (1 - probabilities)).sum(axis=0, dtype=float) * roots**2
    n_unsure = unsure.sum() ** 2 / (unsure**2 / np.maximum(held, 1)).sum()
    ridge = n_sets / n_unsure
    return hessian + np.diag(ridge * hessian.diagonal() + 1e-9)


def choose(hessian: Floats, most: Any, loss: float, tuning: Tuning) -> Floats:
    """Return a factor for each term: 0 to drop it, or else about 1.

    Factors f cost (1 - f)ᵀ ``hessian`` (1 - f) / 2 nats. Terms are taken one at a
    time, each the one that lowers this most once all the taken are scaled anew. That
    is a Cholesky factorization whose pivots are chosen as it goes.
    """
    slope, curve = hessian.sum(axis=1), hessian.diagonal().copy()
    left, room = (
        hessian.sum() / 2,
        len(slope) if most == "auto" else min(most, len(slope)),
    )
    enough = tuning.pruning_share * loss if most == "auto" else 1e-6
    root, steps, taken = np.zeros((room, len(slope))), [], list[int]()
    for k in range(room):
        if left <= enough:
            break
        gains = np.where(slope > 0, slope**2 / curve / 2, 0)
        gains[taken] = -1
        best = int(gains.astype(np.float32).argmax())
        pivot = np.sqrt(curve[best])
        root[k] = (hessian[best] - root[:k, best] @ root[:k]) / pivot
        steps.append(slope[best] / pivot)
        slope = slope - steps[-1] * root[k]
        curve = np.maximum(curve - root[k] ** 2, 1e-12)
        left -= steps[-1] ** 2 / 2
        taken.append(best)
    factors = np.zeros(len(slope))
    if taken:
        factors[taken] = linalg.solve_triangular(root[: len(taken), taken], steps)
    return factors.clip(0)


def _term(
    resolution: Resolution, layout: TermLayout, t: int, table: Floats, factor: float
) -> Term:
    """Cut one estimate out of a table, over the encoder's features."""
    selection, own = resolution.selection, layout.terms[t][layout.terms[t] >= 0]
    offsets = selection.levels.offsets
    values = factor * table[layout.starts[t] + 1 : layout.starts[t + 1]]
    return Term(
        tuple(selection.features[own].tolist()),
        tuple(resolution.code_of[offsets[j] : offsets[j + 1]] for j in own),
        values.reshape(*layout.shapes[t, : len(own)], -1),
    )
