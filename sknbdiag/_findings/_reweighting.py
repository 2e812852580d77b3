"""The ladder's first two steps: one weight on all the evidence, then one on each part.

Both minimize the log loss with `WeightedGNB`'s solver, whose weights are never
negative and whose ridge, toward the features' common weight, tunes itself.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from .._base._typing import Floats, Floats32, Ints
from .._numerics._solver import (
    Solution,
    intercepts_only,
    solve,
    started_from,
    weights_without_folds,
    with_family,
    with_row_weights,
)
from .._weighted._search import best
from .._weighted._tuning import TUNING
from ._evidence import Evidence, FoldEvidence
from ._validation import Validation


class Reweighted(NamedTuple):
    """A repair, out of sample: the (rows, classes) ``log_scores`` of the scored rows.

    ``weights`` is (parts, rows), since a row is scored by its own fold's weights.
    """

    log_scores: Floats
    weights: Floats


def reweigh(
    evidence: FoldEvidence, validation: Validation, class_counts: Floats
) -> tuple[Reweighted, Reweighted]:
    """Return the scores after the calibration step, and after the redundancy step."""
    scored, fold = evidence.scored, validation.fold
    log_shares = np.log(class_counts + 1)
    fitted = best(class_counts, min(len(class_counts) - 1, TUNING.most_intercepts))
    # On this scale the weights sum to the number of independent rows.
    unit = np.average(validation.scored.unit, weights=scored.rows.target.weight())
    fit = partial(_fit_both, log_shares=log_shares, fitted=fitted, unit=unit)
    whole = fit(scored)
    if validation.leaves_one_out:
        by_step = [weights_without_folds(step, fold) for step in whole]
    else:
        by_step = [np.zeros((fold.max() + 1, len(step.weights))) for step in whole]
    for f, training in evidence.training.items():
        if isinstance(training, Evidence):
            solutions = fit(training)
        else:
            row_weights = np.zeros(len(fold), np.float32)
            row_weights[training] = whole[0].problem.row_weights[training]
            solutions = [with_row_weights(step, row_weights) for step in whole]
        for weights, solution in zip(by_step, solutions, strict=True):
            weights[f] = solution.weights

    def apply(parts: Floats32, by_fold: Floats) -> Reweighted:
        intercepts, weights = np.split(by_fold[fold].T, [len(fitted)])
        scores = np.einsum("pcr,pr->cr", parts, weights) + log_shares[:, None]
        scores[fitted] += intercepts
        return Reweighted(np.ascontiguousarray(scores.T), weights)

    return apply(scored.total[None], by_step[0]), apply(scored.parts, by_step[1])


def _fit_both(
    evidence: Evidence, log_shares: Floats, fitted: Ints, unit: float
) -> list[Solution]:
    """Fit both steps. The classes in ``fitted`` get an intercept."""
    labels, n_classes = evidence.rows.target.labels(), len(log_shares)
    others = (labels + np.arange(1, n_classes)[:, None]) % n_classes
    offsets = (log_shares[others] - log_shares[labels]).astype(np.float32)
    intercepts = (others == fitted[:, None, None]).astype(np.int8)
    intercepts -= labels == fitted[:, None, None]
    row_weights = evidence.rows.expanded_weights()
    row_weights = row_weights * (
        evidence.rows.target.total_weight / unit / row_weights.sum()
    )
    each = np.arange(len(labels))

    def start(parts: Floats32, mean: float) -> Solution:
        def fill(out: Floats32) -> None:
            flat = parts.reshape(len(parts), -1)
            flat.take(others * len(each) + each, axis=1, out=out, mode="clip")
            out -= flat.take(labels * len(each) + each, axis=1)[:, None]

        empty = intercepts_only(offsets, intercepts, row_weights, len(parts))
        return with_family(
            empty, len(parts), TUNING.single_prior._replace(mean=mean), fill
        )

    one = start(evidence.total[None], 1.0)
    one = solve(started_from(one, one.prior.means, TUNING.start_scales))
    *of_classes, scale = one.weights
    many = start(evidence.parts, scale)
    weights = np.append(of_classes, np.full(len(evidence.parts), scale))
    return [one, solve(started_from(many, weights), TUNING.first_tunings)]
