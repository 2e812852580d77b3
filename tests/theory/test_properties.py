"""The papers' identities and theorems, and the limits at zero probability."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from sknbdiag.theory import JointDistribution, make_parity, make_zero_bayes_risk

from .strategies import distributions, factorized, few

seeds = st.integers(0, 2**31)


@few
@given(factorized(zeros=True))
def test_errors_sum_to_zero(case):
    """Equations 2.11, 3.3 and 3.10."""
    exact, partitions = case
    for each in (exact, exact.marginal(partitions[0][0]), exact.factorize(partitions)):
        errors = each.errors()
        assert_allclose([row.sum() for row in errors.likelihood_error], 0, atol=1e-12)
        assert_allclose(errors.evidence_error.sum(), 0, atol=1e-12)


@few
@given(factorized(zeros=True))
def test_local_errors_add_up_to_the_global_one(case):
    """Equation 3.14, wherever naive Bayes has a finite score to correct."""
    exact, partitions = case
    allowed = exact.naive().likelihoods.all(axis=0)
    change = (
        exact.factorize(partitions).score()[allowed] - exact.naive().score()[allowed]
    )
    assert_allclose(exact.decompose(partitions).total[allowed], change, atol=1e-9)


@few
@given(st.integers(1, 4), st.integers(2, 6), seeds)
def test_theorem_1(n_features, n_levels, seed):
    problem = make_zero_bayes_risk(
        1, n_features=n_features, n_levels=n_levels, random_state=seed
    )
    assert problem.naive_bayes_error() == 0


def test_theorem_1_needs_uniform_x():
    # At 00, class 0 weighs 0.1 and class 1 weighs 0.9 * 0.45 * 0.45.
    skewed = JointDistribution([[[1, 0], [0, 0]], [[0, 0.45], [0.45, 0.1]]], [0.1, 0.9])
    assert skewed.bayes_error() == 0
    assert skewed.naive_bayes_error() == pytest.approx(0.1)


@few
@given(distributions(zeros=True))
def test_naive_bayes_is_optimal_under_independence(exact):
    first, *rest = (exact.marginal([name]) for name in exact.feature_names)
    independent = first.concatenate(*rest)
    assert independent.naive_bayes_error() == pytest.approx(independent.bayes_error())
    assert (independent.sensitivity(), independent.rank_distance()) == (1, 0)
    assert (independent.errors().d2, independent.errors().d2s) == (0, 0)


@few
@given(st.integers(2, 4), st.integers(2, 4), st.integers(2, 5), seeds)
def test_naive_bayes_is_optimal_under_one_to_one_dependence(n_classes, d, k, seed):
    random = np.random.default_rng(seed)
    table = np.zeros((n_classes, *[k] * d))
    images = [random.permutation(k) for _ in range(d)]
    table[:, *images] = random.dirichlet([1] * k, n_classes)
    copies = JointDistribution(table)
    assert copies.naive_bayes_error() == pytest.approx(copies.bayes_error())


def test_one_to_one_dependence_needs_equal_priors():
    # The likelihood ratio of 1.5 loses to prior odds of 2, but its square wins.
    copies = JointDistribution(
        [np.diag([0.6, 0.4]), np.diag([0.4, 0.6])], [2 / 3, 1 / 3]
    )
    assert copies.bayes_error() == pytest.approx(1 / 3)
    assert copies.naive_bayes_error() == pytest.approx(0.4)


@given(factorized(zeros=True))
def test_zero_probabilities_never_give_nan(case):
    exact, partitions = case
    values = [
        *vars(exact.errors()).values(),
        *(v for k, v in vars(exact.decompose(partitions)).items() if k != "schemata"),
        exact.score(),
        exact.factorize(partitions).score(),
        exact.rank_distance(partitions),
    ]
    assert not any(np.isnan(value).any() for value in values)
    assert_allclose(exact.posterior().sum(axis=0), 1)
    assert exact.bayes_error() <= exact.generalized_bayes_error(partitions) + 1e-12


@few
@given(distributions(zeros=True))
def test_impossible_cells_take_the_limit_of_mixing_with_naive_bayes(exact):
    naive = exact.naive().likelihoods
    mixed = JointDistribution(exact.likelihoods + 1e-13 * naive, exact.prior)
    assert_allclose(exact.posterior(), mixed.posterior(), atol=1e-8)
    assert_allclose(np.tanh(exact.score()), np.tanh(mixed.score()), atol=1e-8)


def test_parity():
    parity = make_parity()
    errors, sign = parity.errors(), np.array([[-1, 1], [1, -1]])
    for infinite in (
        parity.score(),
        errors.net_score_error,
        errors.net_relative_score_error,
    ):
        assert_array_equal(infinite, sign * np.inf)
    assert_array_equal(errors.net_relative_error, 2 * sign)
    assert_array_equal(parity.naive().score(), 0)
    assert_array_equal(parity.decompose([(0, 1)]).cancellation, 0)
    assert (parity.bayes_error(), parity.naive_bayes_error()) == (0, 0.5)


def test_opposite_infinite_errors_cancel():
    both = make_parity().concatenate(make_parity())
    parts = both.decompose([(0, 1), (2, 3)])
    assert_array_equal(parts.by_schema[:, 0, 0, 0, 1], [-np.inf, np.inf])
    assert (parts.total[0, 0, 0, 1], parts.cancellation[0, 0, 0, 1]) == (0, 1)


def test_underflow_leaves_information_finite():
    almost_constant = JointDistribution([np.diag([1, 1e-200]), np.diag([1, 1e-300])])
    assert almost_constant.conditional_mutual_information() == pytest.approx(0)
    assert np.isfinite(almost_constant.errors().score_error[:, 1, 1]).all()
