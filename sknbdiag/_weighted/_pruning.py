"""Keep the fewest interactions that predict nearly as all of them do.

The estimates are purified first, so a dropped interaction leaves its main effects
behind. The rest are then chosen to reproduce the *full model's* left-out scores, not
the labels (Piironen and Vehtari, 2017). So choosing cannot overfit them.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg, sparse

from .._base._typing import Floats, Floats32, Ints
from .._models._additive import Term, by_features
from .._numerics._solver import class_covariance
from .._numerics._thinning import draw_by_importance
from ._cell_tables import TermLayout
from ._codes import Resolution
from ._estimates import WeightedInteractions
from ._purifying import sweep, with_empty_cells
from ._training_rows import FittedRows
from ._tuning import Tuning, WeightedParameters


class Estimates(NamedTuple):
    """Weighted interactions, with their ``positions`` among the solver's terms.

    The pairs that purifying a triple gives have no positions.
    """

    weighted: WeightedInteractions
    positions: Ints | None


class Pruned(NamedTuple):
    """The kept ``terms``, and their ``weights`` by features.

    ``singles`` is (selected levels, classes): the main effects of all interactions.
    """

    terms: list[Term]
    weights: dict[tuple[int, ...], float]
    singles: Floats


def prune(
    estimates: Sequence[Estimates],
    left_out: Floats32,
    fitted: FittedRows,
    parameters: WeightedParameters,
    tuning: Tuning,
) -> Pruned:
    """Obey ``max_interactions``. ``left_out`` is the solver's terms."""
    rows, most, memory = fitted.rows, parameters.max_interactions, parameters.max_memory
    singles = np.zeros((len(fitted.selection.encoder_levels), rows.n_classes))
    if not estimates:
        return Pruned([], {}, singles)
    pure = _purify(estimates, fitted, singles)
    joined = np.vstack([part.weighted.layout.terms for part, _ in pure])
    keys = np.ravel_multi_index(tuple(joined.T + 1), (len(rows.levels) + 1,) * 3)
    _, first, set_of = np.unique(keys, return_index=True, return_inverse=True)
    sets_of = np.split(
        set_of, np.cumsum([len(p.weighted.layout) for p, _ in pure])[:-1]
    )
    factors = np.ones(len(first))
    if most is not None:
        entries = min(
            tuning.pruning_entries, tuning.pruning_memory * memory / len(keys) / 16
        )
        size = max(entries / (rows.n_classes - 1), tuning.fewest_rows)
        covariance = _covariance(pure, sets_of, left_out, fitted, size, tuning)
        factors = choose(covariance, most, fitted.loss, tuning)

    terms, weights = [], dict[tuple[int, ...], float]()
    for (part, table), sets in zip(pure, sets_of, strict=True):
        resolution, layout, own_weights, _ = part.weighted
        for t in np.flatnonzero(factors[sets]).tolist():
            term = _term(resolution, layout, t, table, factors[sets[t]])
            weight = own_weights[t] * factors[sets[t]]
            weights[term.features] = weights.get(term.features, 0) + weight
            terms.append(term)
    return Pruned(list(by_features(terms).values()), weights, singles)


def _purify(
    estimates: Sequence[Estimates], fitted: FittedRows, singles: Floats
) -> list[tuple[Estimates, Floats]]:
    """Return the estimates with their pure tables, and add the rest to ``singles``."""
    rows, waiting, pure = fitted.rows, list(estimates), []
    for part in waiting:  # which grows by the triples' pairs
        resolution, layout, _, table = part.weighted
        are_pairs = layout.terms[0, 2] < 0
        # Dropping a pair costs least if it is pure where the model is unsure. Kept
        # pairs are purified again under the counts; triples cannot wholly be.
        by_row = fitted.doubt if are_pairs else rows.expanded_weights
        weights = layout.zeros(1)
        layout.add(resolution.codes, np.zeros(len(rows), int), by_row, weights)
        n_cells = (layout.lengths - 1).repeat(layout.lengths)
        weights = with_empty_cells(weights[:, 0], n_cells, by_row.sum())
        lower, taken = sweep(layout, weights, own := table.astype(float), 3)
        pure.append((part, own))
        if are_pairs:
            singles += _by_level(resolution, lower, taken)
        else:
            pairs = resolution, lower, np.zeros(len(lower)), taken.astype(np.float32)
            waiting.append(Estimates(WeightedInteractions(*pairs), None))
    return pure


def _by_level(resolution: Resolution, layout: TermLayout, table: Floats) -> Floats:
    """Add up terms of single features, as (selected levels, classes)."""
    offsets = resolution.merged.offsets
    first = offsets[layout.terms[:, 0]] - layout.starts[:-1] - 1
    # A term's void line holds 0, so it may fall on any code.
    codes = (first.repeat(layout.lengths) + np.arange(len(table))).clip(0)
    sums = np.array([np.bincount(codes, column, offsets[-1]) for column in table.T]).T
    return sums[offsets[resolution.selection.levels.feature_of] + resolution.code_of]


def _covariance(
    pure: Sequence[tuple[Estimates, Floats]],
    sets_of: Sequence[Ints],
    left_out: Floats32,
    fitted: FittedRows,
    size: float,
    tuning: Tuning,
) -> Floats:
    """Return the loss's Hessian in each set of features' factor, from ``size`` rows.

    ``sets_of`` numbers the estimates' sets of features, part by part.
    """
    rows, n_sets = fitted.rows, max(sets.max() for sets in sets_of) + 1
    drawn, chances = draw_by_importance(fitted.doubt, size)
    classes = np.ascontiguousarray(rows.classes[:, drawn])
    values = np.zeros((n_sets, (rows.n_classes - 1) * len(drawn)), np.float32)
    for (((resolution, layout, weights, table), positions), own), sets in zip(
        pure, sets_of, strict=True
    ):
        # Left out, a pure estimate is the whole one left out, less what it gave up.
        change = own if positions is None else own - table
        codes = resolution.codes.take(drawn, axis=1)
        read = layout.read(codes, change.astype(np.float32), classes)
        part = read[:, 1:] - read[:, :1]
        for t, position in enumerate([] if positions is None else positions):
            part[t] += np.float32(weights[t]) * left_out[position].take(drawn, axis=1)
        places = np.ones(len(sets), np.float32), (sets, np.arange(len(sets)))
        values += sparse.csr_array(places, (n_sets, len(sets))) @ part.reshape(
            len(sets), -1
        )
    roots = np.sqrt(rows.expanded_weights[drawn] / chances).astype(np.float32)
    probabilities, held = fitted.probabilities[:, drawn], rows.weights[drawn]
    values = values.reshape(n_sets, -1, len(drawn))
    hessian = class_covariance(values, probabilities, roots).astype(float)
    # A few unsure rows can be matched by a few terms, by luck. So the terms are taken
    # to differ the more, the fewer such rows there are.
    unsure = (probabilities * (1 - probabilities)).sum(axis=0, dtype=float) * roots**2
    n_unsure = unsure.sum() ** 2 / (unsure**2 / np.maximum(held, 1)).sum()
    ridge = tuning.pruning_ridge + tuning.sparse_ridge * n_sets / n_unsure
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
