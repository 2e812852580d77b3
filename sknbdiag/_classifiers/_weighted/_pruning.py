"""Step 6 of a fit: keep the fewest interactions that predict nearly as all of them do.

The stack may give weight to hundreds of pairs, which nobody could read. Their tables
are purified first, so that a dropped interaction leaves its main effects behind. The
interactions are then chosen one at a time, to reproduce the *unpruned model's*
leave-one-out scores and not the labels (Piironen and Vehtari, 2017). So the choice
cannot overfit the labels.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import linalg

from ..._additive._summing import by_features
from ..._additive._terms import Term
from ..._utils._hessian import gather
from ..._utils._importance_sampling import draw_by_importance
from ..._utils._solver import class_covariance
from ..._utils._typing import Bools, Floats, Floats32, Ints
from ._binning import CoarseBinning, LevelCounts
from ._bounds import FEWEST_ROWS
from ._counting import TrainingData
from ._histograms import TableLayout
from ._purifying import sweep, with_empty_cells
from ._residuals import FittedRows
from ._tuning import Tuning
from ._unpruned import TermWeights, UnprunedModel, WeightedInteractions, WeightedText

#: The most margins (rows times other classes) on which interactions are chosen. The
#: cost is that times the square of their number, and a slightly worse choice is cheap.
_MOST_MARGINS = 3000


class PrunedModel(NamedTuple):
    """A model with one table for each term, which `_simplifying` goes on to change.

    ``intercept`` is (classes,), and ``main_effects`` is (levels, classes).
    """

    intercept: Floats
    main_effects: Floats
    interactions: list[Term]
    weights: TermWeights
    texts: Sequence[WeightedText]

    @classmethod
    def without_interactions(cls, model: UnprunedModel) -> Self:
        weights: TermWeights = {
            (j,): w for j, w in enumerate(model.feature_weights.tolist())
        }
        return cls(model.intercept, model.main_effects, [], weights, model.texts)

    def has_term(self, levels: LevelCounts) -> Bools:
        """Mark the (features,) that have a main effect, or are in an interaction."""
        found = levels.by_feature(np.abs(self.main_effects).sum(axis=1)) > 0
        found[[j for term in self.interactions for j in term.features]] = True
        return found


def prune(
    model: UnprunedModel, design: Floats32, fitted: FittedRows, data: TrainingData
) -> PrunedModel:
    """Choose interactions by ``max_interactions``. ``design`` is the stack's matrix."""
    pruned = PrunedModel.without_interactions(model)
    if not model.interactions:
        return pruned
    rows, most = fitted.rows, data.parameters.max_interactions
    moved = np.zeros(model.main_effects.shape)
    parts, pure = _purify(model.interactions, fitted, moved)
    # The tables of the same features make one term, and are kept or dropped together.
    # For each of the parts, `terms_of` has the number of each table's term.
    layouts = [part.layout for part in parts]
    features = np.vstack([layout.features for layout in layouts])
    keys = np.ravel_multi_index(tuple(features.T + 1), (len(rows.levels) + 1,) * 3)
    term_of = np.unique(keys, return_inverse=True)[1]
    terms_of = np.split(term_of, np.cumsum([len(layout) for layout in layouts])[:-1])
    factors = np.ones(term_of.max() + 1)
    if most is not None:
        # This may take a tenth of the memory, at 16 bytes for a table's one margin.
        n_margins = min(
            _MOST_MARGINS, data.parameters.max_memory / 10 / (16 * len(keys))
        )
        n_rows = max(n_margins / (rows.n_classes - 1), FEWEST_ROWS)
        hessian = _hessian(parts, pure, terms_of, design, fitted, n_rows)
        factors = forward_selection(hessian, most, fitted.loss, data.tuning)

    kept, weights = [], dict(pruned.weights)
    for part, values, features in zip(parts, pure, terms_of, strict=True):
        for t in np.flatnonzero(factors[features]).tolist():
            term = _as_term(part.binning, part.layout, t, values, factors[features[t]])
            weight = part.weights[t] * factors[features[t]]
            weights[term.features] = weights.get(term.features, 0) + weight
            kept.append(term)
    return pruned._replace(
        main_effects=model.main_effects + moved[data.stand_ins],
        interactions=list(by_features(kept).values()),
        weights=weights,
    )


def _purify(
    interactions: Sequence[WeightedInteractions],
    fitted: FittedRows,
    main_effects: Floats,
) -> tuple[list[WeightedInteractions], list[Floats]]:
    """Purify the interactions' tables, and add their main effects to ``main_effects``.

    Return the interactions, followed by the pairs that were taken out of the triples,
    and the pure (cells, classes) values of each.
    """
    rows, parts, pure = fitted.rows, list(interactions), []
    for binning, layout, _, values, _ in parts:  # The list grows as this loop runs.
        # Dropping a pair costs least if it is pure on the rows that the model is unsure
        # of. A kept pair is later purified again under the counts. A triple cannot
        # wholly be, so it uses the counts now.
        by_row = (
            fitted.scaled_curvature if layout.order == 2 else rows.population_weights
        )
        weights = layout.zeros(1)
        layout.add(binning.coarse_bins, np.zeros(len(rows), int), by_row, weights)
        n_cells = (layout.lengths - 1).repeat(layout.lengths)
        weights = with_empty_cells(weights[:, 0], n_cells, by_row.sum())
        pure.append(values.astype(float))
        lower, taken = sweep(layout, weights, pure[-1], 3)
        if layout.order == 2:
            main_effects[rows.selection.encoder_levels] += _by_level(
                binning, lower, taken
            )
        else:
            pairs = binning, lower, np.zeros(len(lower)), taken.astype(np.float32)
            parts.append(WeightedInteractions(*pairs))
    return parts, pure


def _by_level(binning: CoarseBinning, layout: TableLayout, values: Floats) -> Floats:
    """Add up tables of single features, as (selected levels, classes)."""
    offsets = binning.merged.offsets
    first = offsets[layout.features[:, 0]] - layout.starts[:-1] - 1
    # A table's unknown cell holds 0, so it may be added to any coarse bin.
    bins = (first.repeat(layout.lengths) + np.arange(len(values))).clip(0)
    sums = np.array([np.bincount(bins, column, offsets[-1]) for column in values.T]).T
    return sums[offsets[binning.selection.levels.feature_of] + binning.coarse_bin_of]


def _hessian(
    parts: Sequence[WeightedInteractions],
    pure: Sequence[Floats],
    terms_of: Sequence[Ints],
    design: Floats32,
    fitted: FittedRows,
    n_rows: float,
) -> Floats:
    """Return the (terms, terms) Hessian of the loss in a factor on each pure term.

    It is estimated from about ``n_rows`` rows. The other arguments are as in `prune`.
    """
    rows, n_terms = fitted.rows, max(features.max() for features in terms_of) + 1
    drawn, chances = draw_by_importance(fitted.scaled_curvature, n_rows)
    classes = np.ascontiguousarray(rows.classes[:, drawn])
    margins = np.zeros((n_terms, (rows.n_classes - 1) * len(drawn)), np.float32)
    flat_design = design.reshape(len(design), -1)
    entries = (np.arange(rows.n_classes - 1)[:, None] * len(rows) + drawn).ravel()
    for part, values, features in zip(parts, pure, terms_of, strict=True):
        # A pure table's leave-one-out margins are those of the stacked table, plus the
        # change that purifying made to it.
        change = values if part.positions is None else values - part.values
        coarse_bins = part.binning.coarse_bins.take(drawn, axis=1)
        scores = part.layout.read(coarse_bins, change.astype(np.float32), classes)
        by_table = (scores[:, 1:] - scores[:, :1]).reshape(len(features), -1)
        if part.positions is not None:
            stacked = np.empty_like(by_table)
            gather(
                flat_design,
                part.positions,
                entries,
                np.ones_like(by_table[0]),
                stacked,
                0,
            )
            stacked *= part.weights.astype(np.float32)[:, None]
            by_table += stacked
        # They are added one by one, since two triples may have given the same pair.
        for term, own in zip(features.tolist(), by_table, strict=True):
            margins[term] += own
    roots = np.sqrt(rows.population_weights[drawn] / chances).astype(np.float32)
    probabilities, weights = fitted.probabilities[:, drawn], rows.weights[drawn]
    margins = margins.reshape(n_terms, -1, len(drawn))
    hessian = class_covariance(margins, probabilities, roots).astype(float)
    # If the model is unsure of only a few rows, a few terms can match the rest on them
    # by luck. So the diagonal gets a ridge, which grows as those rows become fewer.
    unsure = (probabilities * (1 - probabilities)).sum(axis=0, dtype=float) * roots**2
    n_unsure = unsure.sum() ** 2 / (unsure**2 / np.maximum(weights, 1)).sum()
    ridge = n_terms / n_unsure
    return hessian + np.diag(ridge * hessian.diagonal() + 1e-9)


def forward_selection(
    hessian: Floats, most: Any, loss: float, tuning: Tuning
) -> Floats:
    """Return a factor for each term, which is 0 to drop it and otherwise near 1.

    Factors f cost (1 - f)ᵀ ``hessian`` (1 - f) / 2 nats. Terms are taken one at a time,
    each being the one that lowers this cost most once all the taken are scaled anew.
    That is a Cholesky factorization whose pivots are chosen as it goes. ``most`` is
    ``max_interactions``, and "auto" stops when the cost is a small share of ``loss``.
    """
    gradient, curvature = hessian.sum(axis=1), hessian.diagonal().copy()
    left = hessian.sum() / 2  # This is the cost of dropping every term.
    room = len(gradient) if most == "auto" else min(most, len(gradient))
    enough = tuning.pruning_share * loss if most == "auto" else 1e-6
    root, steps, taken = np.zeros((room, len(gradient))), [], list[int]()
    for k in range(room):
        if left <= enough:
            break
        gains = np.where(gradient > 0, gradient**2 / curvature / 2, 0)
        gains[taken] = -1
        chosen = int(gains.astype(np.float32).argmax())
        pivot = np.sqrt(curvature[chosen])
        root[k] = (hessian[chosen] - root[:k, chosen] @ root[:k]) / pivot
        steps.append(gradient[chosen] / pivot)
        gradient = gradient - steps[-1] * root[k]
        curvature = np.maximum(curvature - root[k] ** 2, 1e-12)
        left -= steps[-1] ** 2 / 2
        taken.append(chosen)
    factors = np.zeros(len(gradient))
    if taken:
        factors[taken] = linalg.solve_triangular(root[: len(taken), taken], steps)
    return factors.clip(0)


def _as_term(
    binning: CoarseBinning,
    layout: TableLayout,
    t: int,
    cell_values: Floats,
    factor: float,
) -> Term:
    """Return table ``t`` of a layout, times a factor, over the encoder's features."""
    selection, own = binning.selection, layout.features[t][layout.features[t] >= 0]
    offsets = selection.levels.offsets
    values = factor * cell_values[layout.starts[t] + 1 : layout.starts[t + 1]]
    return Term(
        tuple(selection.features[own].tolist()),
        tuple(binning.coarse_bin_of[offsets[j] : offsets[j + 1]] for j in own),
        values.reshape(*layout.shapes[t, : len(own)], -1),
    )
