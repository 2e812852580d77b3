"""Step 4 of a fit: add tables of the stack's residuals, in rounds.

A round screens numbers, pairs and triples for cells whose residuals agree. The best
that pass a significance test each get a table of Newton steps, and those tables join
the stack as one penalty group. Then *all* the weights are fitted again. This is called
fully corrective boosting. It needs no learning rate, and only a few rounds.
"""

import math
from functools import partial

import numpy as np

from ..._utils._solver import GroupPrior
from ..._utils._typing import Ints
from ._binning import CoarseBinning
from ._bounds import MOST_RESIDUAL_TABLES
from ._counting import TrainingData
from ._learners._base import BaseLearners
from ._learners._linear import LinearLearners
from ._learners._residual_tables import ResidualTables
from ._residuals import FittedRows
from ._screening import Screening, candidate_triples, interaction_features, subsets
from ._stacking import Stack, prior_solution
from ._training_rows import TrainingRows
from ._tuning import Round

#: The fewest coarse bins on an axis of a fine table, and its most cells. It has no use
#: if it is coarser than the screening was, and it must stay small enough to store.
_FEWEST_FINE_BINS, _MOST_FINE_CELLS = 8, 96**2


def boost(
    data: TrainingData,
    rows: TrainingRows,
    stack: Stack,
    linear: LinearLearners | None,
    max_order: int,
) -> Stack:
    """Return the stack with residual tables and the ``linear`` learners added."""
    if not len(rows.levels):  # The table is all text.
        return stack
    tuning, room = data.tuning, MOST_RESIDUAL_TABLES * max_order
    # A categorical feature is no candidate alone, as its count table has every level.
    numbers = rows.selection.levels.with_many_bins
    eligible = interaction_features(rows, tuning) if max_order > 1 else np.zeros(0, int)
    n_possible = [len(numbers), *(math.comb(len(eligible), k) for k in (2, 3))]
    allowed = partial(data.constraints.allowed, features=rows.selection.features)
    # For each order, the (candidates, order) features that are still to be screened.
    candidates = {1: subsets(numbers, 1), 2: allowed(subsets(eligible, 2))}

    for number, this_round in enumerate(tuning.rounds):
        # A feature gets one table, and a pair or a triple may get two.
        most = min(tuning.terms_per_round, room // (2 * max_order - 1))
        before, found = stack.solution, list[BaseLearners]()
        fitted = FittedRows(rows, before.scored.probabilities, before.scored.loss)
        screening = Screening(fitted, len(before.weights))
        alone = tuning.ranking_bins._replace(bins=this_round.main_effect_bins)
        for order in range(1, max_order + 1):
            if order not in candidates:  # Triples may grow from the ranked pairs.
                candidates[order] = allowed(candidate_triples(eligible, candidates[2]))
            binning = rows.supervised_binning(
                *(alone if order == 1 else this_round.interaction_bins)
            )
            ranking, z = screening.rank(candidates[order], binning, most)
            # The threshold allows for multiple testing. It counts all the possible
            # candidates, because the labels helped to choose those that were screened.
            nats = math.log(1 + n_possible[order - 1]) * before.noise
            if n_taken := int((z > tuning.least_z + tuning.z_per_nat * nats).sum()):
                taken = ranking[:n_taken]
                found += _residual_tables(data, fitted, binning, taken, this_round)
            # The best fifth go on to the next round. That includes those just taken,
            # which may return with other bins.
            candidates[order] = ranking[: max(len(ranking) // 5, 10 * most)]
        room -= sum(map(len, found))
        if found:
            stack = stack.with_group(rows, found, GroupPrior(0, tuning.ridge))
        # The regressions join only after the first screening. A line can mimic a rule
        # on nearly all rows, and would leave too few errors to find the rule by.
        if number == 0 and linear:
            stack = stack.with_group(rows, [linear], tuning.linear_prior)
        if stack.solution is not before:
            stack = stack.solved(1)
        gain = 1 - stack.solution.scored.loss / max(before.scored.loss, 1e-9)
        # The second round has finer bins, so the first one's gain says little of it.
        if number > 0 and gain < tuning.least_round_gain:
            break
    return stack


def _residual_tables(
    data: TrainingData,
    fitted: FittedRows,
    binning: CoarseBinning,
    features: Ints,
    this_round: Round,
) -> list[BaseLearners]:
    """Return tables for the (tables, order) ``features`` that passed the screening.

    Each gets a table in the ``binning`` in which it was found. Screening needs few
    cells to see anything, but a curved boundary needs many. So an interaction that has
    a number also gets a fine table, with kernel smoothing.
    """
    tuning, rows, pseudo_count = data.tuning, fitted.rows, data.pseudo_count
    found: list[BaseLearners] = [
        ResidualTables.of(binning, features, fitted, pseudo_count)
    ]
    screened = this_round.interaction_bins
    features = features[
        (rows.selection.levels.n_bins[features] > screened.bins).any(axis=1)
    ]
    if (order := features.shape[1]) > 1 and len(features):
        n_cells = min(rows.weights.sum() / tuning.fine_rows_per_cell, _MOST_FINE_CELLS)
        n_bins = max(int(n_cells ** (1 / order)), _FEWEST_FINE_BINS)
        fine = rows.equal_frequency_binning(n_bins, screened.categories)
        bandwidth = this_round.bandwidth_factor * tuning.fine_bandwidth_in_bins / n_bins
        found.append(ResidualTables.of(fine, features, fitted, pseudo_count, bandwidth))
    return found


def linear_learners(data: TrainingData, rows: TrainingRows) -> LinearLearners | None:
    """Return the ridge regressions for `boost`, or None if there is no regressor.

    They fit the residuals of the prior and not of the stack, so each is a whole linear
    model, and the stack can choose between it and the tables.
    """
    if not len(rows.levels):
        return None
    ranges = data.training.encoder.bin_ranges[:, rows.selection.encoder_levels]
    _, probabilities, loss = prior_solution(data, rows).scored
    fitted = FittedRows(rows, probabilities, loss)
    return LinearLearners.of(fitted, ranges, data.tuning.linear_ridges)
