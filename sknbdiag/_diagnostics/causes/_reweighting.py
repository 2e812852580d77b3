"""Fitting weights to the baseline's out-of-fold evidence, by logistic regression.

`reweight` gives the first two repairs: one weight on all the evidence, and then one on
each feature's. The weights are never negative, and a ridge that tunes itself pulls them
toward their common value. A fold's rows are scored by weights fitted without them.

`fit_few_weights` and `is_clearly_better` are a lighter test, for the causes of text.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import optimize

from ..._classifiers._prior import ClassPrior, estimated_prior
from ..._utils._softmax import log_softmax
from ..._utils._solver import (
    GroupPrior,
    Solution,
    intercepts_only,
    solve,
    started_from,
    with_group,
    with_row_weights,
)
from ..._utils._typing import Floats, Floats32, Ints
from ..candidates._candidate import Candidate
from ..cross_validation._evidence import BaselineInputs, Evidence
from ..cross_validation._folds import Folds
from ..cross_validation._splits import N_FOLDS
from ..metrics._comparison import Comparison, ScoredRows
from ..metrics._metrics import LOG_LOSS
from ..metrics._predictions import Predictions

#: The precision of the weights around their common value, before it is tuned twice.
_RIDGE, _TUNINGS = 10.0, 2
#: The common weights from which the solver may start. Naive Bayes's own, 1, can be so
#: overconfident that the loss has no curvature there to step by.
_STARTS = (1.0, 0.5, 0.2, 0.1, 0.03, 0.0)
#: The other folds' evidence was counted with a fold's own labels, so weights that are
#: fitted on it know a little of those. With fewer independent rows than this for each
#: weight, that shows as a gain on noise, and a fold's training rows are split again.
_ROWS_PER_WEIGHT = 20
#: The commonest classes get an intercept, and the others keep their share.
_MOST_INTERCEPTS = 64


class Reweighted(NamedTuple):
    """A repair, out of sample: the (rows, classes) ``log_scores`` of the scored rows.

    ``weights`` is (parts, rows), since a row is scored by its own fold's weights.
    """

    log_scores: Floats
    weights: Floats


def reweight(
    evidence: Evidence, folds: Folds, baseline: Candidate, inputs: BaselineInputs
) -> tuple[Reweighted, Reweighted]:
    """Return the scores after the calibration step, and after the redundancy step."""
    class_counts, fold_of = folds.counted.counts.classes, folds.fold_of
    log_shares = np.log(estimated_prior(class_counts))
    n_intercepts = min(len(class_counts) - 1, _MOST_INTERCEPTS)
    fitted = np.argsort(-class_counts.astype(np.float32), kind="stable")[:n_intercepts]
    # A fit on all the scored rows tunes the ridge, and starts each fold's solver.
    whole = _fit_both(evidence, folds.scored, log_shares, fitted)
    by_step = [np.zeros((len(folds.splits), len(step.weights))) for step in whole]
    n_rows = whole[0].problem.row_weights.sum()
    are_many = n_rows >= _ROWS_PER_WEIGHT * len(evidence.parts)
    fits: dict[Any, Any] = {}
    for number in np.unique(fold_of).tolist():
        if (
            are_many
            and (counts_for_fold := _rows_to_learn_from(folds, number)) is not None
        ):
            row_weights = (whole[0].problem.row_weights * counts_for_fold).astype(
                np.float32
            )
            solutions = [with_row_weights(step, row_weights) for step in whole]
        else:
            inner = folds.within(number, fits)
            pieces = [
                Evidence.of(baseline, fold, inputs, baseline.predictions(fold)[0])
                for fold in inner
            ]
            own = Evidence.joined(pieces)
            solutions = _fit_both(own, inner.scored, log_shares, fitted)
        for weights, solution in zip(by_step, solutions, strict=True):
            weights[number] = solution.weights

    # Like every candidate, a repair keeps the prior that the user asked for.
    prior = ClassPrior.of(folds.parameters, folds.data.rows.target.classes)
    log_prior = np.log(prior.probabilities(class_counts))

    def apply(parts: Floats32, by_fold: Floats) -> Reweighted:
        intercepts, weights = np.split(by_fold[fold_of].T, [n_intercepts])
        scores = np.einsum("pcr,pr->cr", parts, weights) + log_prior[:, None]
        scores[fitted] += intercepts
        return Reweighted(np.ascontiguousarray(scores.T), weights)

    return apply(evidence.total[None], by_step[0]), apply(evidence.parts, by_step[1])


def _rows_to_learn_from(folds: Folds, number: int) -> Floats | None:
    """Return how much each row counts in one fold's repair; None if too few do.

    The rows that other folds scored are out of sample already. A single split has
    none, and in time order they come from other stretches of time, so there a fold's
    training rows must be split again.
    """
    if folds.are_default:
        same_repeat = folds.fold_of // N_FOLDS == number // N_FOLDS
        return (same_repeat & (folds.fold_of != number)) * float(folds.n_repeats)
    is_training = np.isin(folds.positions, folds.splits[number].train)
    if folds.in_time_order or is_training.mean() < 1 / 3:
        return None
    return is_training.astype(float)


def _fit_both(
    evidence: Evidence, rows: ScoredRows, log_shares: Floats, fitted: Ints
) -> list[Solution]:
    """Fit both steps. The classes in ``fitted`` get an intercept."""
    labels, n_classes = rows.sample.target.labels(), len(log_shares)
    # The solver takes each term as (other classes, rows), less its own class's value.
    others = (labels + np.arange(1, n_classes)[:, None]) % n_classes
    offsets = (log_shares[others] - log_shares[labels]).astype(np.float32)
    intercepts = (others == fitted[:, None, None]).astype(np.int8)
    intercepts -= labels == fitted[:, None, None]
    # The weights sum to Kish's number of independent rows, which the ridge is set by.
    own, row_weights = rows.sample.target.weight(), rows.sample.population_weights()
    n_independent = own.sum() / np.average(rows.unit, weights=own)
    row_weights *= n_independent / row_weights.sum()
    each = np.arange(len(labels))

    def start(parts: Floats32, mean: float) -> Solution:
        def fill(out: Floats32) -> None:
            flat = parts.reshape(len(parts), -1)
            flat.take(others * len(each) + each, axis=1, out=out, mode="clip")
            out -= flat.take(labels * len(each) + each, axis=1)[:, None]

        empty = intercepts_only(offsets, intercepts, row_weights, len(parts))
        return with_group(empty, len(parts), GroupPrior(mean, _RIDGE), fill)

    one = start(evidence.total[None], 1.0)
    one = solve(started_from(one, one.prior.means, _STARTS))
    *of_classes, scale = one.weights
    many = start(evidence.parts, scale)
    weights = np.append(of_classes, np.full(len(evidence.parts), scale))
    return [one, solve(started_from(many, weights), _TUNINGS)]


#: A cause of text must gain so many standard errors, and this share of the log loss.
_LEAST_Z, _LEAST_SHARE = 3.0, 0.02


def fit_few_weights(
    parts: Floats32, log_prior: Floats, rows: ScoredRows
) -> tuple[Floats, Floats]:
    """Fit a weight to each of a few (parts, classes, rows) scores, and intercepts.

    Returns the (parts,) weights, and the (rows, classes) log probabilities. So few
    numbers cannot overfit, and the rows need no further split.
    """
    labels, weights = rows.sample.target.index, rows.sample.population_weights()
    weights, own = weights / weights.sum(), (np.arange(len(labels)), labels)
    sizes = np.maximum(parts.std(axis=(1, 2)), 1e-6)  # the solver likes steps of 1
    scaled = np.ascontiguousarray((parts / sizes[:, None, None]).transpose(2, 1, 0))
    n_parts, n_classes = len(parts), len(log_prior)

    def log_proba(x: Floats) -> Floats:
        return log_softmax(scaled @ x[:n_parts] + x[n_parts:] + log_prior.T)

    def loss(x: Floats) -> tuple[float, Floats]:
        logs = log_proba(x)
        errors = np.exp(logs)
        errors[own] -= 1
        errors *= weights[:, None]
        slopes = np.append(np.tensordot(errors, scaled), errors.sum(axis=0))
        return -weights @ logs[own], slopes

    bounds = [(0, None)] * n_parts + [(None, None)] * n_classes
    start = np.append(np.ones(n_parts) / n_parts, np.zeros(n_classes))
    x = optimize.minimize(loss, start, jac=True, bounds=bounds, tol=1e-6).x
    return x[:n_parts] / sizes, log_proba(x)


def is_clearly_better(after: Floats, before: Floats, rows: ScoredRows) -> bool:
    """Whether (rows, classes) log probabilities have a clearly lower log loss."""
    loss = Comparison(
        LOG_LOSS, {"before": Predictions(before), "after": Predictions(after)}, rows
    )
    difference = loss.difference("after", "before")
    return (
        difference.bounds(_LEAST_Z)[0] > 0
        and difference.size > -_LEAST_SHARE * loss.scores["before"]
    )
