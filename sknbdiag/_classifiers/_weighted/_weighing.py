"""Propose terms and fit their weights: first from the counts, then from the residuals.

Terms that are proposed together are a *family*, whose weights share a prior.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import compress
from typing import NamedTuple

import numpy as np

from ..._utils._measures import best, excess_information
from ..._utils._solver import (
    FamilyPrior,
    Solution,
    intercepts_only,
    solve,
    started_from,
    with_family,
    with_only,
)
from ..._utils._typing import Floats, Floats32, Ints
from .._prior import estimated_prior
from ._bounds import MOST_INTERCEPTS, MOST_PAIRS, MOST_RESIDUAL_TERMS, most_terms
from ._codes import Resolution
from ._counted import Counted, complete_views
from ._estimates import CountedPairs, CountedSingles, ResidualTerms, TermSet
from ._linear import LinearTerms
from ._search import Screening, candidate_triples, dependent_pairs, subsets
from ._training_rows import FittedRows, TrainingRows
from ._tuning import Round, Tuning

#: Naive Bayes is too sure by a factor that may be anything. So the solver starts from
#: the best of these multiples of its weights, which spares it several steps.
_START_SCALES = (1.0, 0.5, 0.25, 0.12, 0.06, 0.03, 0.0)
#: Pairs are counted among this many features, as ranking them costs its square.
_MOST_PAIRED_FEATURES = 64
#: The fewest runs of bins, and the most cells, of a fine estimate. It has no use if
#: it is coarser than the search was, and its table must stay small enough to store.
_FEWEST_FINE_RUNS, _MOST_FINE_CELLS = 8, 96**2


class Weighed(NamedTuple):
    """The terms so far, in the order of their weights after the intercepts."""

    term_sets: tuple[TermSet, ...]
    solution: Solution


def weigh_terms(
    counted: Counted, rows: TrainingRows, wide: Sequence[TermSet]
) -> Weighed:
    """Return all the terms, with their weights.

    ``wide`` is the terms that were read with the rows, if the table has any.
    """
    tuning, n_features = counted.tuning, len(rows.levels)
    max_order = counted.constraints.max_order
    # Each family's terms, and the prior mean of their weights.
    families = [(terms, 0.0) for terms in wide]
    if n_features:  # or else the table is all text
        joinable, every = _joinable(rows, tuning), np.arange(n_features)
        # This blur has a point, not a bell, so that a step stays within a few bins.
        singles = _counted_singles(counted, rows, every, tuning.single_blur, power=1)
        families.append((singles, 1.0))  # a weight of 1 on each feature is naive Bayes
        if max_order > 1 and (pairs := _counted_pairs(counted, rows, joinable)):
            # A feature is in about that many pairs, which repeat one another.
            families.append((pairs, 1 / n_features))

    # The largest array comes only now, when the counting has freed its own.
    room = most_terms(n_features, max_order) + sum(map(len, wide))
    weighed = Weighed((), _intercepts(counted, rows, room))
    for terms, mean in families:
        weighed = _with_family(weighed, rows, [terms], FamilyPrior(mean, tuning.ridge))
    if not n_features:
        return weighed._replace(solution=solve(weighed.solution, 2))
    if len(graded := rows.selection.levels.graded):
        trends = _counted_singles(counted, rows, graded, tuning.trend_blur, power=2)
        weighed = _with_family(weighed, rows, [trends], tuning.loose_prior)
    weighed, linear = _first_solve(weighed), _linear_terms(counted, rows)
    return _add_residual_terms(counted, rows, weighed, joinable, max_order, linear)


def without_triples(weighed: Weighed) -> Weighed:
    """Weigh the other terms again. This spoils ``weighed``, if it has any triples."""
    stays = [terms.order < 3 for terms in weighed.term_sets]
    if all(stays):
        return weighed
    # The triples are few, so the other terms' ridges need no more tuning.
    weighed = _with_only(weighed, stays)
    return weighed._replace(solution=solve(weighed.solution))


def singles_only(counted: Counted, rows: TrainingRows, weighed: Weighed) -> Weighed:
    """Do as `weigh_terms` at order 1, with the terms of ``weighed``, which it spoils.

    The residuals are searched anew: the pairs took up much of what single features must
    now say alone.
    """
    sets = weighed.term_sets
    if all(terms.order == 1 for terms in sets):
        return weighed
    linear = next((terms for terms in sets if isinstance(terms, LinearTerms)), None)
    stays = [
        t.order == 1 and not isinstance(t, ResidualTerms | LinearTerms) for t in sets
    ]
    weighed = _with_only(weighed, stays)
    solution = replace(weighed.solution, prior=weighed.solution.prior.untuned())
    weighed = _first_solve(weighed._replace(solution=solution))
    return _add_residual_terms(counted, rows, weighed, np.zeros(0, int), 1, linear)


def _with_only(weighed: Weighed, stays: list[bool]) -> Weighed:
    sets, n_intercepts = weighed.term_sets, weighed.solution.prior.n_intercepts
    kept = np.repeat([True, *stays], [n_intercepts, *map(len, sets)])
    return Weighed(tuple(compress(sets, stays)), with_only(weighed.solution, kept))


def _first_solve(weighed: Weighed) -> Weighed:
    start = started_from(weighed.solution, weighed.solution.prior.means, _START_SCALES)
    # The ridges start from a guess, so they are tuned twice here, and once a round.
    return weighed._replace(solution=solve(start, 2))


def intercept_classes(class_counts: Floats) -> Ints:
    """Return the classes with a fitted intercept. Of two, one is enough."""
    return best(class_counts, 1 if len(class_counts) == 2 else MOST_INTERCEPTS)


def _intercepts(counted: Counted, rows: TrainingRows, room: int) -> Solution:
    """Return the model of no terms, with room for that many."""
    log_prior = np.log(estimated_prior(counted.class_counts))
    own, others = rows.classes[0], rows.classes[1:]
    offsets = (log_prior[others] - log_prior[own]).astype(np.float32)
    fitted = intercept_classes(counted.class_counts)[:, None, None]
    intercepts = (others == fitted).astype(np.int8) - (own == fitted)
    return intercepts_only(offsets, intercepts, rows.population_weights, room)


def _with_family(
    weighed: Weighed, rows: TrainingRows, sets: Sequence[TermSet], prior: FamilyPrior
) -> Weighed:
    """Add sets of terms whose weights share one prior, and start at 0."""
    ends = np.cumsum([len(terms) for terms in sets])

    def fill(out: Floats32) -> None:
        for terms, part in zip(sets, np.split(out, ends[:-1]), strict=True):
            terms.left_out(rows, part)

    solution = with_family(weighed.solution, int(ends[-1]), prior, fill)
    return Weighed((*weighed.term_sets, *sets), solution)


def _joinable(rows: TrainingRows, tuning: Tuning) -> Ints:
    """Return the features that can be in interactions, the most informative first."""
    alone = rows.cut_by_class(*tuning.ranking_codes).merged
    ranked = best(excess_information(alone.counts, alone.offsets), len(alone.sizes))
    # An identifier's categories are all as rare, and so share one code.
    joined = rows.cut_by_class(*tuning.rounds[0].joined).merged
    return ranked[joined.sizes[ranked] > 1]


def _counted_singles(
    counted: Counted, rows: TrainingRows, features: Ints, blur: float, power: int
) -> CountedSingles:
    resolution = rows.cut_evenly(counted.tuning.single_bins)
    blurred = resolution.singles(features, counted.view_counts, blur, power)
    totals = counted.view_totals.astype(np.float32)
    return CountedSingles(resolution, *blurred, totals, counted.pseudo_count)


def _counted_pairs(
    counted: Counted, rows: TrainingRows, joinable: Ints
) -> CountedPairs | None:
    """Count, on all the rows, the most dependent pairs of the informative features."""
    tuning, selection = counted.tuning, rows.selection
    pairs = subsets(joinable[:_MOST_PAIRED_FEATURES], 2)
    pairs = counted.constraints.allowed(pairs, selection.features)
    coarse = rows.cut_by_class(*tuning.rounds[0].joined)
    resolution = rows.cut_evenly(*tuning.pair_codes)
    layout = resolution.layout(dependent_pairs(coarse, pairs, rows, MOST_PAIRS))
    # The tables get a quarter of the memory, at 48 bytes a count at a fit's peak.
    most_lines = counted.parameters.max_memory / 4 / (48 * counted.view_totals.size)
    if not len(layout := layout[layout.starts[1:] <= most_lines]):
        return None
    if (rows.sampling_weights == 1).all():  # the sample is the whole table
        counts = layout.zeros(counted.view_totals.size)
        layout.add(resolution.codes, rows.columns[0], rows.weights, counts)
    else:
        code_of = selection.by_encoder_level(resolution.code_of)
        counts = counted.count_cells(selection.features, code_of, layout)
    counts = complete_views(counts, rows.n_views)
    return CountedPairs(
        resolution,
        layout,
        resolution.blurred(layout, counts, tuning.pair_blur),
        counted.view_totals.astype(np.float32),
        counted.pseudo_count,
        resolution.singles(
            np.arange(len(rows.levels)), counted.view_counts, tuning.pair_blur
        ),
        tuning.margin_pseudo_count,
    )


def _add_residual_terms(
    counted: Counted,
    rows: TrainingRows,
    weighed: Weighed,
    joinable: Ints,
    max_order: int,
    linear: LinearTerms | None,
) -> Weighed:
    """In each round, add the terms that the residuals ask for, and weigh all again."""
    tuning, room = counted.tuning, MOST_RESIDUAL_TERMS * max_order
    graded = rows.selection.levels.graded
    n_possible = [len(graded), *(math.comb(len(joinable), k) for k in (2, 3))]
    allowed = partial(counted.constraints.allowed, features=rows.selection.features)
    candidates = {1: subsets(graded, 1), 2: allowed(subsets(joinable, 2))}

    for number, plan in enumerate(tuning.rounds):
        # A pair or a triple may have two estimates.
        most = min(tuning.terms_per_round, room // (2 * max_order - 1))
        solution, found = weighed.solution, list[TermSet]()
        fitted = FittedRows(rows, solution.scored.probabilities, solution.scored.loss)
        screening = Screening(fitted, len(solution.weights))
        alone = tuning.ranking_codes._replace(bins=plan.single_bins)
        for order in range(1, max_order + 1):
            if order not in candidates:  # triples may grow from the ranked pairs
                candidates[order] = allowed(candidate_triples(joinable, candidates[2]))
            terms = candidates[order]
            resolution = rows.cut_by_class(*(alone if order == 1 else plan.joined))
            ranking, z = screening.rank(terms, resolution, most)
            # Triples that the labels helped to pick must pass as if all were screened.
            nats = math.log(1 + n_possible[order - 1]) * solution.noise
            if n_taken := int((z > tuning.least_z + tuning.z_per_nat * nats).sum()):
                taken = ranking[:n_taken]
                found += _residual_terms(counted, fitted, resolution, taken, plan)
            # The best fifth go on. Those taken do too, as they may return more finely.
            candidates[order] = ranking[: max(len(ranking) // 5, 10 * most)]
        room -= sum(map(len, found))
        if found:
            weighed = _with_family(weighed, rows, found, FamilyPrior(0, tuning.ridge))
        # The linear terms join only after the first search. A line can mimic a rule
        # on nearly all rows, and would leave too few errors to find the rule by.
        if not number and linear:
            weighed = _with_family(weighed, rows, [linear], tuning.loose_prior)
        if weighed.solution is not solution:
            weighed = weighed._replace(solution=solve(weighed.solution, 1))
        gain = 1 - weighed.solution.scored.loss / max(solution.scored.loss, 1e-9)
        # The second round looks more finely, so the first one's gain says little of it.
        if number and gain < tuning.least_round_gain:
            break
    return weighed


def _residual_terms(
    counted: Counted,
    fitted: FittedRows,
    resolution: Resolution,
    terms: Ints,
    plan: Round,
) -> list[TermSet]:
    """Estimate terms where they were found, and joined numbers also more finely.

    A search needs few cells to see anything, but a curved boundary needs many.
    """
    tuning, rows, pseudo_count = counted.tuning, fitted.rows, counted.pseudo_count
    found: list[TermSet] = [ResidualTerms.of(resolution, terms, fitted, pseudo_count)]
    terms = terms[(rows.selection.levels.n_bins[terms] > plan.joined.bins).any(axis=1)]
    if (order := terms.shape[1]) > 1 and len(terms):
        n_cells = min(rows.weights.sum() / tuning.fine_rows_per_cell, _MOST_FINE_CELLS)
        n_runs = max(int(n_cells ** (1 / order)), _FEWEST_FINE_RUNS)
        fine = rows.cut_evenly(n_runs, plan.joined.categories)
        blur = plan.blur * tuning.fine_blur_bins / n_runs
        found.append(ResidualTerms.of(fine, terms, fitted, pseudo_count, blur))
    return found


def _linear_terms(counted: Counted, rows: TrainingRows) -> LinearTerms | None:
    """Regress what the prior alone gets wrong, so that the terms stand alone."""
    ranges = counted.training.encoder.bin_ranges[:, rows.selection.encoder_levels]
    _, probabilities, loss = _intercepts(counted, rows, 0).scored
    fitted = FittedRows(rows, probabilities, loss)
    return LinearTerms.of(fitted, ranges, counted.tuning.linear_ridges)
