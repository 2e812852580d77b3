import math

import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.metrics import mutual_info_score
from sklearn.naive_bayes import CategoricalNB

from sknbdiag._utils import _measures as m

INF = math.inf


def pair_counts(n_c):
    """Every possible n_a, n_b and n_ab in a class of n_c rows, as floats."""
    n_a, n_b, n_ab = np.indices((n_c + 1,) * 3, dtype=float).reshape(3, -1)
    possible = (n_ab <= np.minimum(n_a, n_b)) & (n_a + n_b - n_ab <= n_c)
    return n_a[possible], n_b[possible], n_ab[possible]


def test_ratio_and_difference_at_their_limits():
    assert_array_equal(m.ratio([1, 0, 1, -1], [4, 0, 0, 0], 7), [0.25, 7, INF, -INF])
    assert_array_equal(
        m.difference([3, INF, -INF, INF], [1, INF, -INF, -INF]), [2, 0, 0, INF]
    )


def test_errors_of_a_schema():
    # The first is section 9's example: marginals of 0.4 and a joint of 0.3.
    joint, naive = [0.3, 0, 0], [0.16, 0.25, 0]
    assert_allclose(m.likelihood_error(joint, naive), [0.14, -0.25, 0])
    assert_allclose(m.relative_error(joint, naive), [0.875, -1, 0])
    assert_allclose(m.score_error(joint, naive), [math.log(1.875), -INF, 0])


def test_relative_score_error():
    found = m.relative_score_error([1, 0, 2, -INF, INF], [-4, 0, 0, 2, -INF])
    assert_array_equal(found, [-0.25, 0, INF, -INF, 0])


def test_cancellation():
    found = m.cancellation([-1, 0, 2, 0, -INF, 0], [4, 3, 2, 0, INF, INF])
    assert_array_equal(found, [0.75, 1, 0, 0, 0, 1])


def test_rank_distance_uses_mean_ranks():
    first, second = np.random.default_rng(0).choice([-INF, 0, 1, 2, INF], (2, 40))
    expected = math.dist(*(stats.rankdata(s.clip(-9, 9)) for s in (first, second)))
    assert m.rank_distance(first, second) == pytest.approx(expected)


def test_rank_distance_ties_within_the_tolerance():
    first, second = [0.1 + 0.2, 0.3], [0.3, 0.1 + 0.2]
    assert m.rank_distance(first, second) == math.sqrt(2)
    assert m.rank_distance(first, second, 1e-10) == 0


def test_epsilon_is_the_binomial_z_score():
    n_a, n_b, n_ab = pair_counts(12)
    p = n_a * n_b / 144
    varies = (p > 0) & (p < 1)
    null = stats.binom(12, p[varies])
    found = m.epsilon(12.0, n_a, n_b, n_ab)
    assert_allclose(
        found[varies], (n_ab[varies] - null.mean()) / null.std(), atol=1e-12
    )
    assert_array_equal(found[~varies], 0)
    assert m.epsilon(0.0, 0.0, 0.0, 0.0) == 0


def test_exact_epsilon_is_twice_the_binomial_tail():
    n_a, n_b, n_ab = pair_counts(12)
    p = n_a * n_b / 144
    side = np.sign(12 * n_ab - n_a * n_b)
    tail = np.where(
        side > 0, stats.binom.sf(n_ab - 1, 12, p), stats.binom.cdf(n_ab, 12, p)
    )
    expected = side * stats.norm.isf(np.minimum(tail, 0.5))
    assert_allclose(m.exact_epsilon(12.0, n_a, n_b, n_ab), expected, atol=1e-9)


def test_exact_epsilon_keeps_rising_where_the_tail_underflows():
    n_ab = np.arange(2600.0, 5001.0)
    z = m.exact_epsilon(10_000.0, 5000.0, 5000.0, n_ab)
    assert np.isfinite(z).all()
    assert z[-1] > 50
    assert (np.diff(z) > 0).all()


@pytest.mark.parametrize("test", [m.epsilon, m.exact_epsilon])
def test_integer_counts_do_not_overflow(test):
    counts = np.array([[1_000_000], [400_000], [500_000], [201_000]], np.int32)
    # 1,000 above the expected 200,000, whose standard deviation is 400.
    assert_allclose(test(*counts), 2.5, atol=0.01)


def test_exact_epsilon_lies_between_whole_counts():
    z = m.exact_epsilon(50.0, 20.0, 20.0, np.array([14, 14.5, 15]))
    assert 0 < z[0] < z[1] < z[2]


@pytest.mark.parametrize("smoothing", ["shrink", "laplace"])
def test_single_probability_equals_categorical_nb(smoothing):
    X = np.repeat([0, 1, 2], [5, 1, 3])[:, None]
    peer = CategoricalNB(alpha=0.7).fit(X, np.zeros(9))
    code = m.SMOOTHINGS.index(smoothing)
    found = m.single_probability(9, np.array([5, 1, 3]), 3, 0.7, code)
    assert_allclose(np.log(found), peer.feature_log_prob_[0][0])


@pytest.mark.parametrize(
    ("smoothing", "expected"),
    [
        ("shrink", (3 + 2) / (10 * (6 / 14) * (7 / 16) + 2)),
        ("laplace", (5 / 22) / ((6 / 14) * (7 / 16))),
        ("paper", (3.5 / 11) / ((4.5 / 11) * (5.5 / 11))),
    ],
)
def test_pair_ratio(smoothing, expected):
    found = m.pair_ratio(10, 4, 5, 3, 2, 3, 2.0, m.SMOOTHINGS.index(smoothing))
    assert found == pytest.approx(expected)


def test_formulas_compile():
    @numba.njit
    def compiled(n_c, n_a, n_b, n_ab):
        return m.pair_ratio(n_c, n_a, n_b, n_ab, 2, 2, 1.0, 1)

    expected = (31 / 104) / (51 / 102 * 41 / 102)
    assert compiled(100.0, 50.0, 40.0, 30.0) == pytest.approx(expected)
    assert compiled(0.0, 0.0, 0.0, 0.0) == 1


def test_information_equals_scipy_and_scikit_learn():
    counts = np.array([[5, 0, 2, 0], [1, 7, 3, 0]])
    joint = counts / counts.sum()
    prior = joint.sum(axis=1, keepdims=True)
    expected = pytest.approx(mutual_info_score(None, None, contingency=counts))
    assert m.entropy_terms(joint).sum() == pytest.approx(stats.entropy(joint.ravel()))
    assert m.information_terms(joint, prior * joint.sum(axis=0)).sum() == expected
    assert m.class_information_terms(joint / prior, prior).sum() == expected


def test_parity_loses_its_whole_bit():
    parity = np.array([[0.5, 0, 0, 0.5], [0, 0.5, 0.5, 0]])
    terms = m.information_loss_terms(
        parity, np.full((2, 4), 0.25), np.full((2, 1), 0.5)
    )
    assert terms.sum() == pytest.approx(math.log(2))
