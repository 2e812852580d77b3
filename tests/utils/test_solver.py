"""The solver of the weights, against scipy and ridge regression."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, special

from sknbdiag._utils import _solver
from sknbdiag._utils._hessian import SampledHessian
from sknbdiag._utils._solver import GroupPrior


def test_descend_equals_nonnegative_least_squares():
    rng = np.random.default_rng(4)
    design, goal = rng.normal(size=(2, 60, 8)).astype(np.float32)
    step = np.zeros(8)
    _solver.descend(design.T @ design, -design.T @ goal[:, 0], np.zeros(8), step)
    assert_allclose(step, optimize.nnls(design, goal[:, 0])[0], atol=2e-3)
    assert 0 < np.count_nonzero(step) < 8


def test_a_hessian_that_grows_equals_its_formula():
    rng = np.random.default_rng(0)
    terms, variances = rng.random((9, 200), np.float32), rng.uniform(0.1, 1, 200)
    sampled = SampledHessian.drawn_at(1.0, variances, 9)
    for asked in [1, 4, 5], [0, 4, 8], [1, 8], [0, 1, 2, 3, 5]:
        sampled = sampled.including(terms, np.array(asked))
        expected = terms[asked] * variances @ terms[asked].T
        assert_allclose(sampled.over(np.array(asked)), expected, rtol=1e-5)


@pytest.mark.parametrize("stale", [0, 0.1])
@pytest.mark.parametrize("n_others", [1, 3])
def test_solver_finds_scipys_minimum(n_others, stale, monkeypatch):
    monkeypatch.setattr("sknbdiag._utils._hessian._STALE", stale)
    monkeypatch.setattr(_solver, "_TOLERANCE", 1e-4)
    monkeypatch.setattr(_solver, "_RELATIVE_TOLERANCE", 0)
    rng = np.random.default_rng(5)
    terms = (
        rng.normal(size=(7, n_others, 300)) - np.linspace(0.6, -0.3, 7)[:, None, None]
    )
    offsets, row_weights = (
        np.zeros((n_others, 300), np.float32),
        rng.uniform(0.5, 2, 300),
    )
    start = _solver.intercepts_only(offsets, terms[:1], row_weights, 6)
    start = _solver.with_group(
        start, 6, GroupPrior(0.5, 4.0), lambda out: np.copyto(out, terms[1:])
    )
    solution = _solver.solve(start)
    assert not start.weights.any()

    def objective(point):
        weights, mean = point[:-1], point[-1]
        margins = np.vstack([np.zeros(300), np.tensordot(weights, terms, 1)])
        penalty = 4 * ((weights[1:] - mean) ** 2).sum() + (mean - 0.5) ** 2
        penalty += 0.1 * weights[0] ** 2
        return row_weights @ special.logsumexp(margins, axis=0) + penalty / 2

    bounds = [(None, None), *[(0, None)] * 6, (None, None)]
    expected = optimize.minimize(objective, np.zeros(8), bounds=bounds).x[:-1]
    assert_allclose(solution.weights, expected, atol=3e-3)
    assert solution.weights[-1] == 0


def test_degrees_of_freedom_are_those_of_ridge_regression():
    """With orthogonal terms of curvature h, each deviation counts h / (h + ridge)."""
    prior = _solver.Prior(1).extended(10, GroupPrior(0.0, 4.0), 4.0)
    positions = np.arange(11)
    hessian = 12 * np.eye(11, dtype=np.float32)
    prior.add_precision(hessian, positions)
    assert_allclose(
        prior.degrees_of_freedom(hessian, positions), [9 * 12 / (12 + 4)], 1e-4
    )


def test_dropping_terms_leaves_the_problem_that_never_had_them():
    terms = np.random.default_rng(6).normal(-0.3, size=(7, 1, 300))

    def solved(*groups):
        offsets = np.zeros((1, 300), np.float32)
        start = _solver.intercepts_only(offsets, terms[:1], np.ones(300), 6)
        for group in groups:
            fill = partial(np.copyto, src=terms[group])
            start = _solver.with_group(start, len(group), GroupPrior(0.5, 4.0), fill)
        return _solver.solve(start)

    kept = np.isin(np.arange(7), [0, 3, 5, 6])
    fewer = _solver.solve(_solver.with_only(solved([1, 2], [3, 4, 5], [6]), kept))
    expected = solved([3, 5], [6])
    assert fewer.prior == expected.prior
    assert_allclose(fewer.weights, expected.weights, atol=0.02)


@pytest.mark.parametrize("n_used", range(7))
def test_combining_inputs_is_a_matrix_product(n_used):
    rng = np.random.default_rng(n_used)
    design, weights = rng.normal(size=(6, 2, 50)), rng.normal(size=6)
    weights[rng.permutation(6)[n_used:]] = 0
    problem = _solver.intercepts_only(
        np.zeros((2, 50), np.float32), design, np.ones(50), 0
    ).problem
    assert_allclose(
        problem.combine(weights), np.tensordot(weights, design, 1), atol=1e-5
    )


@pytest.mark.parametrize("size", [1, 30, 3000])
def test_margins_of_any_size_get_scipys_probabilities_and_loss(size):
    margins = np.random.default_rng(0).uniform(-size, size, (2, 50)).astype(np.float32)
    problem = _solver.Problem(margins, np.ones(50, np.float32), margins[None])
    scored, scores = problem.evaluate(margins), np.vstack([np.zeros(50), margins])
    assert_allclose(scored.probabilities, special.softmax(scores, 0)[1:], atol=1e-6)
    assert scored.loss == pytest.approx(special.logsumexp(scores, 0).sum(), 1e-6)
