"""The shrinkage for optimism, against a general optimizer and against theory."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize

from sknbdiag._classifiers._weighted._shrinkage import shrunken_weights
from sknbdiag._classifiers._weighted._tuning import TUNING
from sknbdiag._utils import _solver
from sknbdiag._utils._solver import GroupPrior


def solved(seed, n_rows, strengths):
    """Fit a group of 20 inputs for each strength, by which they tell the class."""
    rng = np.random.default_rng(seed)
    intercept = rng.choice([-1, 1], (1, 1, n_rows))
    offsets, room = np.zeros((1, n_rows), np.float32), 20 * len(strengths)
    solution = _solver.intercepts_only(offsets, intercept, np.ones(n_rows), room)
    for strength in strengths:
        fill = partial(np.copyto, src=rng.normal(-strength, size=(20, 1, n_rows)))
        solution = _solver.with_group(solution, 20, GroupPrior(0.0, 10.0), fill)
    return _solver.solve(solution)


@pytest.mark.parametrize("seed", range(3))
def test_scales_minimize_the_loss_plus_the_optimism(seed, monkeypatch):
    monkeypatch.setattr(_solver, "_TOLERANCE", 1e-5)
    monkeypatch.setattr(_solver, "_RELATIVE_TOLERANCE", 0)
    solution = solved(seed, 400, [0.15, 0.05])
    weights, terms = solution.weights, solution.problem.design[:, 0].astype(float)
    totals = [terms[0], weights[1:21] @ terms[1:21], weights[21:] @ terms[21:]]
    optimism = 1.5 * (solution.degrees_of_freedom + 1)

    def objective(point):
        intercept, scales = point[0], point[1:]
        penalty = (0.1 * intercept**2 + ((scales - 1) ** 2).sum()) / 2
        return np.logaddexp(0, point @ totals).sum() + optimism @ scales + penalty

    bounds = [(None, None), (0, None), (0, None)]
    intercept, *scales = optimize.minimize(objective, [0, 1, 1], bounds=bounds).x
    assert 0 <= scales[1] < scales[0] < 1
    tuning = replace(TUNING, clean_optimism=1.5, noisy_optimism=1.5, weak_gain=0)
    expected = np.append(intercept, weights[1:] * np.repeat(scales, 20))
    assert_allclose(shrunken_weights(solution, tuning), expected, atol=2e-3)


def test_the_shrinkage_fades_as_the_rows_grow():
    """The optimism is a fixed number of nats, so its share falls as 1 / rows."""
    shrinkage = []
    for n_rows in 2000, 20_000:
        solution = solved(0, n_rows, [0.1])
        kept = shrunken_weights(solution, TUNING)[1:].sum()
        shrinkage.append(1 - kept / solution.weights[1:].sum())
    assert 0 < shrinkage[1] < 0.02
    assert shrinkage[0] == pytest.approx(10 * shrinkage[1], 0.3)


@pytest.mark.parametrize("seed", range(5))
def test_inputs_of_pure_noise_lose_their_weight(seed):
    solution = solved(seed, 400, [0, 0])
    assert solution.weights[1:].sum() > 0.5
    assert not shrunken_weights(solution, TUNING)[1:].any()


@pytest.mark.parametrize("strength", [0, 0.05])
def test_a_weak_model_gives_way_to_the_posterior_mean_of_naive_bayes(strength):
    rng = np.random.default_rng(0)
    terms = rng.normal(-strength, 0.5, size=(5, 1, 100))
    intercept, offsets = rng.choice([-1, 1], (1, 1, 100)), np.zeros((1, 100), "f4")
    solution = _solver.intercepts_only(offsets, intercept, np.ones(100), 5)
    fill = partial(np.copyto, src=terms)
    solution = _solver.solve(
        _solver.with_group(solution, 5, GroupPrior(1.0, 10.0), fill)
    )
    scales = np.linspace(0, 1, 5001)
    losses = np.logaddexp(0, np.outer(scales, terms.sum(axis=0))).sum(axis=1)
    expected = np.average(scales, weights=np.exp(-losses))
    weights = shrunken_weights(solution, replace(TUNING, weak_gain=1e6))
    assert_allclose(weights[1:], expected, rtol=0.01)
