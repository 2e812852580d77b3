"""Step 7 of a fit: make the pruned model's terms easy to read.

Neighbouring bins of nearly equal value are merged, ``monotonic_cst`` is enforced, and
the interactions are purified. Purifying only moves values between terms, so it changes
no prediction for values that training saw. Each of the three has its own module, and
this one runs them in an order in which none undoes another.
"""

from functools import reduce

import numpy as np

from ..._additive._terms import Term
from ..._utils._typing import Floats, Ints
from ._counting import TrainingData
from ._merging import main_effect_cells, merge_interactions, merge_main_effects
from ._monotone import make_monotone
from ._pruning import PrunedModel
from ._purifying import purified_pair, purified_triples, with_empty_cells
from ._residuals import FittedRows

#: Each cell of a constrained feature adds this to the last, so that rounding can never
#: turn a flat stretch the wrong way.
_LEAST_STEP = 1e-7


def simplify(
    pruned: PrunedModel, fitted: FittedRows, data: TrainingData
) -> PrunedModel:
    """Merge bins, enforce the monotonic constraints, and purify."""
    # A feature that has lost its terms must not get one back from the constraints.
    levels, has_term = data.levels, pruned.has_term(data.levels)
    features = fitted.selection.features[has_term[fitted.selection.features]]
    signs = data.constraints.signs * has_term
    if not len(features):  # The table is all text, or no feature shows anything.
        return pruned
    budget = data.tuning.merging_share * fitted.loss
    curvature, terms = fitted.curvature, pruned.interactions
    # A little curvature in every cell gives the empty ones a mean when they merge.
    least = curvature.sum() / fitted.rows.population_weights.sum() / 100
    by_cell = [sums + least for sums in fitted.curvature_by_cell(terms)]
    n_bins = levels.n_bins.copy()
    n_bins[levels.unmerged] = 0
    terms = merge_interactions(terms, by_cell, n_bins, budget)
    by_level = fitted.curvature_by_level + least / 100

    effects = pruned.main_effects.copy()
    if signs.any():
        # Constrained features merge first, since nothing may move them afterwards.
        constrained = np.flatnonzero(signs)
        effects = merge_main_effects(effects, by_level, levels, constrained, budget)
        effects, terms = _constrained(effects, terms, features, fitted, signs)
    # The other main effects merge last, when purifying has finished adding to them.
    terms = _purified(terms, effects, fitted, signs)
    free = features[signs[features] == 0]
    effects = merge_main_effects(effects, by_level, levels, free, budget)
    if signs.any():
        cell = main_effect_cells(effects, levels, terms)
        rank = (cell - cell[levels.offsets[levels.feature_of]]) * levels.is_bin
        effects[:, 1] += _LEAST_STEP * rank * signs[levels.feature_of]
    return pruned._replace(main_effects=effects, interactions=terms)


def _constrained(
    main_effects: Floats,
    terms: list[Term],
    features: Ints,
    fitted: FittedRows,
    signs: Ints,
) -> tuple[Floats, list[Term]]:
    """Make the model monotone. This modifies ``main_effects`` in place."""
    levels, alone = fitted.selection.all_levels, []
    constrained = [term for term in terms if signs[[*term.features]].any()]
    free = [term for term in terms if not signs[[*term.features]].any()]
    # A main effect needs every bin edge of the interactions that it trades values with.
    cell = main_effect_cells(main_effects, levels, constrained)
    for j in features.tolist():
        span = slice(*levels.offsets[j : j + 2])
        _, first, own = np.unique(cell[span], return_index=True, return_inverse=True)
        alone.append(Term((j,), (own,), main_effects[span][first]))
    monotone = make_monotone([*alone, *constrained], signs, fitted)
    for (j,), (coarse_bins,), values, *_ in monotone[: len(alone)]:
        main_effects[levels.offsets[j] : levels.offsets[j + 1]] = values[coarse_bins]
    return main_effects, free + monotone[len(alone) :]


def _purified(
    terms: list[Term], main_effects: Floats, fitted: FittedRows, signs: Ints
) -> list[Term]:
    """Return the pure interactions, and add what they lose to ``main_effects``."""
    levels, by_row = fitted.selection.all_levels, fitted.rows.population_weights

    def weights(terms: list[Term]) -> list[Floats]:
        found = [sums[..., 0] for sums in fitted.cell_sums(terms, by_row[:, None])]
        for t, term in enumerate(terms):
            if signs[[*term.features]].any():
                # These weights treat the features as independent. A mean of monotone
                # slices is then monotone, so the main effect stays so, and a row with
                # an unknown value obeys the constraint too.
                marginals = (
                    np.bincount(
                        coarse_bins, levels.totals[slice(*levels.offsets[j : j + 2])]
                    )
                    for j, coarse_bins in zip(
                        term.features, term.coarse_bins, strict=True
                    )
                )
                found[t] = reduce(np.multiply.outer, marginals).astype(float) + 1e-100
            elif len(term.features) == 3:
                found[t] = with_empty_cells(found[t], found[t].size, by_row.sum())
        return found

    if triples := [term for term in terms if len(term.features) == 3]:
        pairs = [term for term in terms if len(term.features) == 2]
        terms = purified_triples(
            pairs, triples, weights(triples), main_effects, levels.offsets
        )
    pairs = [term for term in terms if len(term.features) == 2]
    pure = [
        purified_pair(term, weight, main_effects, levels.offsets)
        for term, weight in zip(pairs, weights(pairs), strict=True)
    ]
    # Merging may have left one cell on an axis, and then purifying leaves nothing.
    return [
        term
        for term in (*pure, *(term for term in terms if len(term.features) == 3))
        if np.abs(term.values).max() > 1e-6 or signs[[*term.features]].any()
    ]
