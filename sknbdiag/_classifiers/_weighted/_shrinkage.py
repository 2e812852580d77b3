"""Step 5 of a fit: shrink the stacking weights for their optimism.

Leave-one-out scores keep the *tables* from overfitting, but the *weights* were still
fitted to the training labels. So the training loss is lower than new rows' will be, by
an amount that is called the optimism. It is a few nats for each effective parameter,
which matters on a small or noisy table and fades on a long one.
"""

from functools import partial

import numpy as np

from ..._utils._solver import (
    GroupPrior,
    Problem,
    Solution,
    intercepts_only,
    solve,
    started_from,
    with_group,
)
from ..._utils._typing import Floats
from ._tuning import Tuning

#: If a model keeps over this share of its weights, naive Bayes is not mixed in.
_NEARLY_ALL = 0.99
#: The number of points at which a scale's posterior is evaluated.
_SCALE_STEPS = 24


def shrunken_weights(solution: Solution, tuning: Tuning) -> Floats:
    """Return the weights, with each penalty group scaled to do best on new rows.

    By Stein's lemma, a group's optimism is in proportion to its scale and to its
    effective number of parameters. So the loss on new rows is the training loss plus an
    L1 penalty on the groups' scales, and the solver can minimize that.
    """
    problem, prior, noise = solution.problem, solution.prior, solution.noise
    groups, n_intercepts = prior.groups, prior.n_intercepts
    clean, noisy = tuning.clean_optimism, tuning.noisy_optimism
    rate = clean + (noisy - clean) * noise
    # A group's parameters are its weights' deviations, and their common mean.
    optimism = rate * (solution.degrees_of_freedom + 1)
    l1_penalty = np.append(np.zeros(n_intercepts), optimism)

    # The scales are the weights of a small stack, with one input for each group's sum.
    intercepts = problem.design[:n_intercepts]
    scales = intercepts_only(
        problem.offsets, intercepts, problem.row_weights, len(groups)
    )
    # A group of one weight has no deviations, so any large ridge serves it.
    near_one = GroupPrior(1.0, 1e3)
    for group in groups:
        total = problem.combine(solution.weights[group.span], group.span.start)
        scales = with_group(scales, 1, near_one, partial(np.copyto, src=total))
    start = np.append(solution.weights[:n_intercepts], np.ones(len(groups)))
    scales = solve(started_from(scales, start), l1_penalty=l1_penalty)

    # A model that barely beats the prior on noisy labels is shrunk toward the prior.
    gain = scales.prior_loss - scales.scored.loss - float(l1_penalty @ scales.weights)
    kept = 1 / (1 + (tuning.weak_gain * noise / (max(gain, 0) + 0.1)) ** 2)
    factors = scales.weights[n_intercepts:].repeat([group.size for group in groups])
    scaled = solution.weights[n_intercepts:] * factors
    weights = kept * np.append(scales.weights[:n_intercepts], scaled)
    if kept > _NEARLY_ALL:
        return weights
    # But not to the prior itself, which would lose the ranking of a signal that few
    # rows cannot prove. The share that was taken away goes to a tempered naive Bayes.
    naive = (prior.means == 1).astype(float)  # Only the main effects have that mean.
    return weights + (1 - kept) * _mean_scale(problem, naive) * naive


def _mean_scale(problem: Problem, weights: Floats) -> float:
    """Return the posterior mean of a factor on the weights, whose prior is U(0, 1).

    The best factor is often 0, but the mean never is. On noise the mean falls as the
    root of the number of rows, so it costs about one nat over the whole table.
    """
    # The points are cubes, since a long table's posterior lies close to 0.
    roots = (np.arange(_SCALE_STEPS) + 0.5) / _SCALE_STEPS
    total, factors = problem.combine(weights), (roots**3).astype(np.float32)
    losses = np.array(
        [problem.evaluate(problem.offsets + f * total).loss for f in factors]
    )
    return float(np.average(factors, weights=np.exp(losses.min() - losses) * roots**2))
