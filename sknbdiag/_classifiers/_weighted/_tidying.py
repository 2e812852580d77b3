"""From weighted estimates to the model that a reviewer reads.

The steps are: merge cells, obey ``monotonic_cst``, purify, centre, and count. Only the
first two change a prediction for values that training saw.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

import numpy as np

from ..._additive._importances import importances
from ..._additive._model import AdditiveModel, Reference, training_reference
from ..._additive._terms import MainEffects, Term
from ..._utils._measures import Z
from ..._utils._typing import Floats, Ints
from ._bounds import MOST_FEATURES
from ._codes import LevelCounts
from ._constraints import make_monotone
from ._counted import Counted
from ._estimates import WeightedText
from ._merging import cells_of_singles, merge_interactions, merge_singles
from ._purifying import purified_pair, purified_triples, with_empty_cells
from ._training_rows import FittedRows
from ._tuning import Tuning

#: What each bin of a constrained feature adds to the last, so that rounding can never
#: turn a level stretch the wrong way.
_LEAST_STEP = 1e-7
#: Added to a cell's curvature in its interval, which keeps an empty one finite. Set by
#: the coverage that ``python -m benchmarks terms`` simulates.
_INTERVAL_PSEUDO_COUNT = 0.25

#: Each term's weight, by the positions of its features.
TermWeights = dict[tuple[int, ...], float]


class Draft(NamedTuple):
    """A (classes,) intercept, (levels, classes) single features, and other terms."""

    intercept: Floats
    singles: Floats
    interactions: list[Term]
    weights: TermWeights
    texts: Sequence[WeightedText] = ()


def tidy(draft: Draft, fitted: FittedRows, signs: Ints, tuning: Tuning) -> Draft:
    """Merge, constrain and purify. ``signs`` is `Constraints.signs`."""
    levels, features = fitted.selection.whole, fitted.selection.features
    budget = tuning.merging_share * fitted.loss
    curvature, terms = fitted.curvature[:, None], draft.interactions
    # A little curvature in every cell gives the empty ones a mean when they merge.
    least = curvature.sum() / fitted.rows.population_weights.sum() / 100
    by_cell = [sums[..., 0] + least for sums in fitted.cell_sums(terms, curvature)]
    terms = merge_interactions(terms, by_cell, levels.n_bins, budget)
    by_level = fitted.level_sums(curvature)[:, 0] + least / 100

    singles = draft.singles.copy()
    if signs.any():
        # Constrained features merge first, since nothing may move them afterwards.
        singles = merge_singles(
            singles, by_level, levels, np.flatnonzero(signs), budget
        )
        singles, terms = _constrained(singles, terms, fitted, signs)
    terms = _purified(terms, singles, fitted, signs)
    singles = merge_singles(
        singles, by_level, levels, features[signs[features] == 0], budget
    )
    if signs.any():
        cell = cells_of_singles(singles, levels, terms)
        rank = (cell - cell[levels.offsets[levels.feature_of]]) * levels.is_bin
        singles[:, 1] += _LEAST_STEP * rank * signs[levels.feature_of]
    return draft._replace(singles=singles, interactions=terms)


def _constrained(
    singles: Floats, terms: list[Term], fitted: FittedRows, signs: Ints
) -> tuple[Floats, list[Term]]:
    levels, alone = fitted.selection.whole, []
    # A constrained feature's own term needs every cut that its interactions have.
    cell = cells_of_singles(
        singles, levels, [t for t in terms if signs[[*t.features]].any()]
    )
    for j in fitted.selection.features.tolist():
        span = slice(*levels.offsets[j : j + 2])
        _, first, own = np.unique(cell[span], return_index=True, return_inverse=True)
        alone.append(Term((j,), (own,), singles[span][first]))
    bound = [term for term in terms if signs[[*term.features]].any()]
    free = [term for term in terms if not signs[[*term.features]].any()]
    made = make_monotone([*alone, *bound], signs, fitted)
    for (j,), (codes,), values, *_ in made[: len(alone)]:
        singles[levels.offsets[j] : levels.offsets[j + 1]] = values[codes]
    return singles, free + made[len(alone) :]


def _purified(
    terms: list[Term], singles: Floats, fitted: FittedRows, signs: Ints
) -> list[Term]:
    """Purify the interactions, and add what they lose to ``singles``."""
    levels, by_row = fitted.selection.whole, fitted.rows.population_weights

    def weights(terms: list[Term]) -> list[Floats]:
        found = [sums[..., 0] for sums in fitted.cell_sums(terms, by_row[:, None])]
        for t, term in enumerate(terms):
            if signs[[*term.features]].any():
                # As if the features were independent. A mean of monotone slices is
                # then monotone, so a row with an unseen value obeys the constraint too.
                margins = (
                    np.bincount(codes, levels.totals[slice(*levels.offsets[j : j + 2])])
                    for j, codes in zip(term.features, term.coarse_bins, strict=True)
                )
                found[t] = reduce(np.multiply.outer, margins).astype(float) + 1e-100
            elif len(term.features) == 3:
                found[t] = with_empty_cells(found[t], found[t].size, by_row.sum())
        return found

    if triples := [term for term in terms if len(term.features) == 3]:
        pairs = [term for term in terms if len(term.features) == 2]
        terms = purified_triples(
            pairs, triples, weights(triples), singles, levels.offsets
        )
    pairs = [term for term in terms if len(term.features) == 2]
    pure = [
        purified_pair(term, weight, singles, levels.offsets)
        for term, weight in zip(pairs, weights(pairs), strict=True)
    ]
    # Merging may have left one place on an axis, and purifying then nothing.
    return [
        term
        for term in (*pure, *(term for term in terms if len(term.features) == 3))
        if np.abs(term.values).max() > 1e-6 or signs[[*term.features]].any()
    ]


def finish(
    draft: Draft, counted: Counted, fitted: FittedRows | None, log_prior: Floats
) -> AdditiveModel:
    """Centre each term on the training rows, and give its cells counts and intervals.

    ``fitted`` is None if there was nothing to learn.
    """
    levels, training = counted.levels, counted.training
    n_classes, feature_of = len(log_prior), levels.feature_of
    shares = (
        levels.totals / np.maximum(levels.by_feature(levels.totals), 1e-300)[feature_of]
    )
    means = np.array([levels.by_feature(shares * v) for v in draft.singles.T]).T
    singles = np.vstack([draft.singles - means[feature_of], np.zeros(n_classes)])
    singles[np.abs(singles) < 1e-14] = 0  # as in a feature whose bins are all merged
    intercept, terms = draft.intercept + means.sum(axis=0), []

    # An interval needs a cell's sums of weight, of m errors and of their m variances.
    m = 1 if n_classes == 2 else n_classes
    by_level = np.zeros((len(levels.totals), 1 + 2 * m))
    if fitted is not None:
        columns = np.ones(len(fitted.rows)), fitted.errors, fitted.variances
        by_row = np.column_stack(columns) * fitted.rows.population_weights[:, None]
        # Features that share one weight are not in the rows: they get the mean.
        by_level[:, 1 + m :] = np.outer(levels.totals, by_row[:, 1 + m :].sum(axis=0))
        by_level /= by_row[:, 0].sum()
        selected = fitted.selection.encoder_levels
        by_level[selected] = fitted.level_sums(by_row)[selected]
        for term, sums in zip(
            draft.interactions,
            fitted.cell_sums(draft.interactions, by_row),
            strict=True,
        ):
            counts = sums[..., 0]
            mean = np.tensordot(counts, term.values, counts.ndim) / max(
                counts.sum(), 1e-300
            )
            intercept = intercept + mean
            margins = _interaction_margins(sums)
            weight = draft.weights.get(term.features, 0.0)
            counts = counts * counted.scale  # in the user's weights
            terms.append(Term(*term[:2], term.values - mean, counts, margins, weight))
    by_level[:, 0] = levels.totals
    weights = [draft.weights.get((j,), 0.0) for j in range(len(levels.sizes))]
    effects = MainEffects(
        singles,
        np.append(levels.mask(levels.varied), False),
        *_single_cells(singles[:-1], by_level, levels),
        np.array(weights),
    )
    model = AdditiveModel(
        training.encoder,
        training.classes,
        intercept,
        effects,
        _reference(counted),
        tuple(terms),
        {text.feature: text.term for text in draft.texts},
    )
    # A sum over tokens cannot be centred, so the intercept takes a text's mean away,
    # and gets it back where the text is no evidence.
    fallbacks = _fallbacks(model, log_prior)
    for text in draft.texts:
        intercept = intercept - text.mean
        fallbacks[text.feature] += text.mean
    effects = effects._replace(fallbacks=fallbacks)
    return replace(model, intercept=intercept, main_effects=effects)


def _reference(counted: Counted) -> Reference:
    """Return the reference distribution, in the user's weights."""
    parameters, weights = counted.parameters, counted.in_memory.population_weights()
    total = float(weights.sum())
    reference = training_reference(
        counted.training.encoder,
        counted.class_counts,
        total,
        counted.levels.totals * counted.scale,
        parameters.min_frequency,
        parameters.missing,
    )
    # This is Kish's effective sample size.
    return reference._replace(n_rows=float(1 / np.square(weights / total).sum()))


def _steps_and_variances(sums: Floats) -> tuple[Floats, Floats]:
    """Return what an unsmoothed fit would add to each cell, and that fit's variance."""
    m = sums.shape[-1] // 2
    errors, curvature = sums[..., 1 : 1 + m], sums[..., 1 + m :]
    variances = 1 / (curvature + _INTERVAL_PSEUDO_COUNT)
    return errors * variances, variances


def _margins(steps: Floats, variances: Floats) -> Floats:
    """Return `Term.margins` that hold the interval of the value, and of the unsmoothed.

    The value is shrunk toward 0 and toward its neighbours, so an interval around it
    alone would miss a large or a sharp effect.
    """
    reach = Z * np.sqrt(np.maximum(variances, 0))
    return np.stack([reach - steps.clip(max=0), reach + steps.clip(0)], -2).astype("f4")


def _interaction_margins(sums: Floats) -> Floats:
    steps, variances = _steps_and_variances(sums)
    counts = sums[..., :1] + 1e-9
    for axis in range(sums.ndim - 1):  # purifying takes a mean off along each
        shares = counts / counts.sum(axis=axis, keepdims=True)
        steps = steps - (shares * steps).sum(axis=axis, keepdims=True)
        of_mean = (shares**2 * variances).sum(axis=axis, keepdims=True)
        variances = variances * (1 - 2 * shares) + of_mean
    return _margins(steps, variances)


def _single_cells(
    singles: Floats, by_level: Floats, levels: LevelCounts
) -> tuple[Ints, Floats]:
    """Return the main effects' coarse bins and margins, as in `MainEffects`."""
    cell = cells_of_singles(singles, levels)
    first = np.flatnonzero(np.diff(cell, prepend=-1))
    sums, owner = np.add.reduceat(by_level, first), levels.feature_of[first]

    def by_feature(values: Floats) -> Floats:
        return np.array([np.bincount(owner, v)[owner] for v in values.T], float).T

    steps, variances = _steps_and_variances(sums)
    shares = sums[:, :1] / np.maximum(by_feature(sums[:, :1]), 1e-300)
    steps = steps - by_feature(shares * steps)
    variances = variances * (1 - 2 * shares) + by_feature(shares**2 * variances)
    codes = cell - cell[levels.offsets[levels.feature_of]]
    return codes, _margins(steps, variances)[cell]


def _fallbacks(model: AdditiveModel, log_prior: Floats) -> Floats:
    """Share the way from the intercept to the prior among the features.

    The intercept is the mean log-odds, which on unequal classes is further out than
    the prior's. So a row gets the prior exactly when no feature gives evidence.
    """
    shares = importances(model).shares()
    # Only the leading features, so that a sparse row need not be made dense to score.
    shares[np.argsort(-shares, kind="stable")[MOST_FEATURES:]] = 0
    return np.outer(shares / shares.sum(), log_prior - model.intercept)
