"""The weights' discount for optimism."""

from functools import partial

import numpy as np

from ..._utils._solver import (
    FamilyPrior,
    Problem,
    Solution,
    intercepts_only,
    solve,
    started_from,
    with_family,
)
from ..._utils._typing import Floats
from ._tuning import Tuning

#: Past this belief in a model, what is doubted is too little to replace.
_SURE = 0.99
#: The points at which a scale's posterior is taken.
_SCALE_STEPS = 24


def discounted_weights(solution: Solution, tuning: Tuning) -> Floats:
    """Return the weights, with each family scaled to do best on new rows.

    By Stein's lemma, new rows lose more than the training rows by an amount in
    proportion to each family's scale and effective number of parameters. That is an L1
    penalty on the scales.
    """
    problem, prior, noise = solution.problem, solution.prior, solution.noise
    families, n_intercepts = prior.families, prior.n_intercepts
    clean, noisy = tuning.clean_optimism, tuning.noisy_optimism
    rate = clean + (noisy - clean) * noise
    optimism = rate * (solution.freedom + 1)  # the deviations, and their common mean
    l1_penalty = np.append(np.zeros(n_intercepts), optimism)

    # A small problem of the same kind, whose terms are the families' totals.
    intercepts = problem.terms[:n_intercepts]
    scales = intercepts_only(
        problem.offsets, intercepts, problem.row_weights, len(families)
    )
    # A family of one weight has no deviations, so any large ridge serves it.
    near_one = FamilyPrior(1.0, 1e3)
    for family in families:
        total = problem.combine(solution.weights[family.span], family.span.start)
        scales = with_family(scales, 1, near_one, partial(np.copyto, src=total))
    start = np.append(solution.weights[:n_intercepts], np.ones(len(families)))
    scales = solve(started_from(scales, start), l1_penalty=l1_penalty)

    # A model that barely beats the prior on noisy labels is shrunk toward the prior.
    gain = scales.prior_loss - scales.scored.loss - float(l1_penalty @ scales.weights)
    belief = 1 / (1 + (tuning.doubtful_gain * noise / (max(gain, 0) + 0.1)) ** 2)
    factors = scales.weights[n_intercepts:].repeat([family.size for family in families])
    scaled = solution.weights[n_intercepts:] * factors
    weights = belief * np.append(scales.weights[:n_intercepts], scaled)
    if belief > _SURE:
        return weights
    # But not to the prior itself, which would lose the ranking of a signal that few
    # rows cannot prove. What is doubted gives way to a faint naive Bayes.
    naive = (prior.means == 1).astype(float)
    return weights + (1 - belief) * _mean_scale(problem, naive) * naive


def _mean_scale(problem: Problem, weights: Floats) -> float:
    """Return the posterior mean of a factor on the weights, uniform from 0 to 1.

    The best factor is often 0, and the mean never is. On noise it falls as the root of
    the rows, so that it costs about a nat over the whole table.
    """
    # Steps of a cube, since a long table's posterior lies close to 0.
    roots = (np.arange(_SCALE_STEPS) + 0.5) / _SCALE_STEPS
    total, factors = problem.combine(weights), (roots**3).astype(np.float32)
    losses = np.array(
        [problem.evaluate(problem.offsets + f * total).loss for f in factors]
    )
    return float(np.average(factors, weights=np.exp(losses.min() - losses) * roots**2))
