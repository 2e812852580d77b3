import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sknbdiag.theory import (
    make_extreme,
    make_func1,
    make_parity,
    make_stephens,
    make_zero_bayes_risk,
)


@pytest.mark.parametrize(
    ("make", "setting"),
    [(make_zero_bayes_risk, 9), (make_extreme, 0.3), (make_func1, 0.3)],
)
def test_generators_are_seeded(make, setting):
    first, again, other = (make(setting, random_state=s).likelihoods for s in (0, 0, 1))
    assert_array_equal(first, again)
    assert not np.array_equal(first, other)


def test_zero_bayes_risk():
    problem = make_zero_bayes_risk(5, n_features=3, n_levels=4, random_state=0)
    assert np.count_nonzero(problem.likelihoods[0]) == 5
    assert_allclose(np.tensordot(problem.prior, problem.likelihoods, 1), 1 / 64)
    assert problem.bayes_error() == 0


@pytest.mark.parametrize("seed", range(5))
def test_extreme_gives_each_class_its_own_peak(seed):
    table = make_extreme(0.1, n_features=1, n_levels=2, random_state=seed).likelihoods
    assert_allclose(np.sort(table, axis=0), [[0.1, 0.1], [0.9, 0.9]])


def test_func1_shares_one_noisy_permutation():
    table = make_func1(0.3, n_levels=4, random_state=0).likelihoods
    channel = table / table.sum(axis=2, keepdims=True)
    assert_allclose(channel[0], channel[1])
    for axis in (0, 1):
        ordered = np.moveaxis(np.sort(channel[0], axis=axis), axis, 1)
        assert_allclose(ordered, [[0.1, 0.1, 0.1, 0.7]] * 4)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: make_stephens(13), "'number' .* of make_stephens .* from 0 to 12"),
        (lambda: make_parity(0), "n_features"),
        (lambda: make_parity(10**12), "at most 30 features"),
        (lambda: make_zero_bayes_risk(100), "'n_cells' .* from 1 to 99"),
        (lambda: make_zero_bayes_risk(1, n_features=15), "entries"),
        (lambda: make_extreme(float("nan")), "delta"),
        (lambda: make_extreme(0.1, n_features=15), "entries"),
        (lambda: make_func1(1.1), "delta"),
        (lambda: make_func1(0.1, n_levels=1), "n_levels"),
        (lambda: make_func1(0.1, n_levels=10**7), "entries"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ValueError, match=message):
        call()
