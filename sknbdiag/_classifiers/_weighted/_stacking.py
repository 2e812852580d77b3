"""Step 3 of a fit: build the count tables, and fit a weight for each.

The *stack* is a logistic regression whose inputs are the base learners' leave-one-out
margins, and whose weights cannot be negative. Base learners that are proposed together
form a *penalty group*: a ridge pulls their weights toward a common mean, which is
learned too. So with few rows all the features get about the same weight, as in a
calibrated naive Bayes, and with many rows each gets its own.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from ..._utils._measures import best
from ..._utils._solver import (
    GroupPrior,
    Solution,
    intercepts_only,
    solve,
    started_from,
    with_group,
    with_only,
)
from ..._utils._typing import Floats, Floats32, Ints
from .._prior import estimated_prior
from ._bounds import MOST_INTERCEPTS, MOST_PAIRS, most_learners
from ._counting import TrainingData, out_of_fold_sums
from ._learners._base import BaseLearners
from ._learners._count_tables import MainEffectTables, PairTables
from ._screening import dependent_pairs, interaction_features, subsets
from ._training_rows import TrainingRows
from ._unpruned import UnprunedModel

#: Naive Bayes is too sure, by a factor that may be anything. So the solver starts from
#: the best of these multiples of its weights, which spares it several steps.
_START_SCALES = (1.0, 0.5, 0.25, 0.12, 0.06, 0.03, 0.0)
#: Only this many features get pair tables, since ranking pairs costs their square.
_MOST_PAIRED_FEATURES = 64


class Stack(NamedTuple):
    """The base learners so far, and the solver's ``solution`` for their weights.

    The solution's weights are the intercepts, and then those of the ``learners`` in
    order. All the stacks of a fit share one design matrix, so only the newest is valid.
    """

    learners: tuple[BaseLearners, ...]
    solution: Solution

    def with_group(
        self, rows: TrainingRows, group: Sequence[BaseLearners], prior: GroupPrior
    ) -> "Stack":
        """Add base learners as one penalty group, with weights that start at 0."""
        ends = np.cumsum([len(learners) for learners in group])

        def fill(out: Floats32) -> None:
            for learners, part in zip(group, np.split(out, ends[:-1]), strict=True):
                learners.leave_one_out(rows, part)

        solution = with_group(self.solution, int(ends[-1]), prior, fill)
        return Stack((*self.learners, *group), solution)

    def with_only(self, is_kept: Sequence[bool]) -> "Stack":
        """Drop some of the ``learners``. This modifies the design matrix in place."""
        sizes = [self.solution.prior.n_intercepts, *map(len, self.learners)]
        solution = with_only(self.solution, np.repeat([True, *is_kept], sizes))
        return Stack(tuple(compress(self.learners, is_kept)), solution)

    def solved(self, n_tunings: int = 0) -> "Stack":
        """Refit the weights from where they are, tuning the ridges so many times."""
        return Stack(self.learners, solve(self.solution, n_tunings))

    def solved_from_naive_bayes(self) -> "Stack":
        """Fit the weights and the ridges afresh, starting from the prior's means."""
        solution = replace(self.solution, prior=self.solution.prior.untuned())
        start = started_from(solution, solution.prior.means, _START_SCALES)
        # The ridges start from a guess, so they are tuned twice here. Each round of
        # boosting tunes them once more.
        return Stack(self.learners, start).solved(2)

    def unpruned_model(self, data: TrainingData, weights: Floats) -> UnprunedModel:
        """Add up the base learners at some ``weights``, ordered as the solution's."""
        model, start = UnprunedModel.prior_only(data), self.solution.prior.n_intercepts
        model.intercept[_intercept_classes(data.class_counts)] += weights[:start]
        for learners in self.learners:
            own = weights[start : start + len(learners)]
            if (own > 0).any() or learners.is_always_kept:
                learners.weighted(own).add_to(model, start + np.flatnonzero(own > 0))
            start += len(learners)
        model.main_effects = model.main_effects[data.stand_ins]
        return model


def stack_count_tables(
    data: TrainingData, rows: TrainingRows, precomputed: Sequence[BaseLearners]
) -> Stack:
    """Stack the ``precomputed`` learners and the count tables, and fit the weights."""
    n_features, max_order = len(rows.levels), data.constraints.max_order
    # Each penalty group's base learners, and the prior mean of their weights.
    groups = [(learners, 0.0) for learners in precomputed]
    if n_features:  # There are none if the table is all text.
        # A weight of 1 on each feature is naive Bayes.
        groups.append((_main_effect_tables(data, rows), 1.0))
        if max_order > 1 and (pairs := _pair_tables(data, rows)):
            # A feature is in about that many pairs, which repeat one another.
            groups.append((pairs, 1 / n_features))

    # The design matrix is allocated only now, when the counting has freed its memory.
    room = most_learners(n_features, max_order) + sum(map(len, precomputed))
    stack = Stack((), prior_solution(data, rows, room))
    for learners, mean in groups:
        stack = stack.with_group(rows, [learners], GroupPrior(mean, data.tuning.ridge))
    return stack.solved_from_naive_bayes()


def prior_solution(data: TrainingData, rows: TrainingRows, room: int = 0) -> Solution:
    """Return the solution with no base learners, and ``room`` for that many."""
    log_prior = np.log(estimated_prior(data.class_counts))
    own, others = rows.classes[0], rows.classes[1:]
    offsets = (log_prior[others] - log_prior[own]).astype(np.float32)
    classes = _intercept_classes(data.class_counts)[:, None, None]
    intercepts = (others == classes).astype(np.int8) - (own == classes)
    return intercepts_only(offsets, intercepts, rows.population_weights, room)


def _intercept_classes(class_counts: Floats) -> Ints:
    """Return the classes that get a fitted intercept. Of two classes, one is enough."""
    return best(class_counts, 1 if len(class_counts) == 2 else MOST_INTERCEPTS)


def _main_effect_tables(data: TrainingData, rows: TrainingRows) -> MainEffectTables:
    """Return a count table for each selected feature."""
    binning = rows.equal_frequency_binning(data.tuning.main_effect_bins)
    features, bandwidth = np.arange(len(rows.levels)), data.tuning.main_effect_bandwidth
    # An exponential kernel has a sharp peak, so a step stays within a few bins.
    layout, counts = binning.marginal_counts(
        features, data.out_of_fold_counts, bandwidth, power=1
    )
    totals = data.out_of_fold_totals.astype(np.float32)
    return MainEffectTables(binning, layout, counts, totals, data.pseudo_count)


def _pair_tables(data: TrainingData, rows: TrainingRows) -> PairTables | None:
    """Count the most dependent pairs of the most informative features, if any."""
    tuning, totals = data.tuning, data.out_of_fold_totals
    pairs = subsets(interaction_features(rows, tuning)[:_MOST_PAIRED_FEATURES], 2)
    pairs = data.constraints.allowed(pairs, rows.selection.features)
    coarse = rows.supervised_binning(*tuning.rounds[0].interaction_bins)
    binning = rows.equal_frequency_binning(*tuning.pair_bins)
    layout = binning.layout(dependent_pairs(coarse, pairs, rows, MOST_PAIRS))
    # The tables get a quarter of the memory, and a count takes 48 bytes at the peak.
    most_cells = data.parameters.max_memory / 4 / (48 * totals.size)
    if not len(layout := layout[layout.starts[1:] <= most_cells]):
        return None
    if (rows.sampling_weights == 1).all():  # The sample is the whole table.
        counts = layout.zeros(totals.size)
        layout.add(binning.coarse_bins, rows.count_columns[0], rows.weights, counts)
    else:
        counts = data.count_cells(binning, layout)
    counts, bandwidth = out_of_fold_sums(counts, rows.n_folds), tuning.pair_bandwidth
    features = np.arange(len(rows.levels))
    return PairTables(
        binning,
        layout,
        binning.kernel_smoothed(layout, counts, bandwidth),
        totals.astype(np.float32),
        data.pseudo_count,
        binning.marginal_counts(features, data.out_of_fold_counts, bandwidth),
        tuning.marginal_pseudo_count,
    )
