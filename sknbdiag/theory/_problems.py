"""The distributions that the two papers study."""

from numbers import Real

import numpy as np
from sklearn.utils import check_random_state

from .._utils._parameters import Rule, check_parameter, integer
from .._utils._typing import Ints
from ._checks import check_n_features, check_size, integer_between
from ._distribution import JointDistribution, Seed

_PROBABILITY = Rule(
    lambda v: isinstance(v, Real) and 0 <= float(v) <= 1, "a number from 0 to 1"
)

# Table 9 of Stephens et al.: P(x|C), then P(x|C̄), each for x = 11, 10, 01, 00.
_TABLE_9 = (
    ((0.01, 0.456, 0.49, 0.044), (0.45, 0.05, 0.1, 0.4)),
    ((0.01, 0.456, 0.49, 0.044), (0.1, 0.4, 0.45, 0.05)),
    ((0.01, 0.456, 0.49, 0.044), (0.4, 0.1, 0.05, 0.45)),
    ((0.2, 0.015, 0.69, 0.095), (0.03, 0.3, 0.08, 0.59)),
    ((0.53, 0.24, 0.1, 0.13), (0.1, 0.6, 0.14, 0.16)),
    ((0.15, 0.5, 0.2, 0.15), (0.5, 0.15, 0.15, 0.2)),
    ((0.08, 0.3, 0.59, 0.03), (0.1, 0.4, 0.45, 0.05)),
    ((0.1, 0.4, 0.45, 0.05), (0.59, 0.3, 0.03, 0.08)),
    ((0.1, 0.4, 0.45, 0.05), (0.03, 0.59, 0.3, 0.08)),
    ((0.1, 0.4, 0.45, 0.05), (0.3, 0.03, 0.08, 0.59)),
    ((0.02, 0.48, 0.49, 0.01), (0.51, 0.03, 0.01, 0.45)),
    ((0.5, 0.02, 0.03, 0.45), (0.456, 0.044, 0.01, 0.49)),
)


def make_stephens(number: int) -> JointDistribution:
    """Return a distribution of two binary features from Table 9 of Stephens et al.

    Parameters
    ----------
    number : int
        From 1 to 12, or 0 for parity. Errors reinforce in 1 (the paper's S), cancel
        in 2 (W′) and are weak in 4 (W).

    Returns
    -------
    JointDistribution
        Class 1 is the paper's C. Its prior is 0.6, or 0.5 for parity.

    Examples
    --------
    >>> make_stephens(1).likelihoods[1]
    array([[0.044, 0.49 ],
           [0.456, 0.01 ]])
    """
    check_parameter(
        "make_stephens", "number", number, integer_between(0, len(_TABLE_9))
    )
    if number == 0:
        return make_parity()
    # The paper lists C before C̄ and 11 before 00: both the reverse of our order.
    likelihoods = np.flip(_TABLE_9[number - 1]).reshape(2, 2, 2)
    return JointDistribution(likelihoods, [0.4, 0.6])


def make_parity(n_features: int = 2) -> JointDistribution:
    """Return uniform binary features whose class is 1 when their sum is odd.

    Parameters
    ----------
    n_features : int, default=2
        The number of features.

    Returns
    -------
    JointDistribution
        No proper subset of the features says anything about the class.

    Examples
    --------
    >>> make_parity().score()
    array([[-inf,  inf],
           [ inf, -inf]])
    """
    shape = _cell_shape("make_parity", n_features, 2)
    return _concept(sum(np.indices(shape, sparse=True), np.array(0)) % 2)


def make_zero_bayes_risk(
    n_cells: int,
    *,
    n_features: int = 2,
    n_levels: int = 10,
    random_state: Seed = None,
) -> JointDistribution:
    """Draw a problem from Rish's ZeroBayesRisk: x is uniform and fixes the class.

    Parameters
    ----------
    n_cells : int
        The number l of random cells that are class 0. The others, at least one, are
        class 1. Naive Bayes is optimal at l = 1 (Rish's Theorem 1).
    n_features : int, default=2
        The number of features.
    n_levels : int, default=10
        The number k of levels of each feature.
    random_state : int, RandomState or None, default=None
        Pass an int for the same problem on every call.

    Returns
    -------
    JointDistribution
        Its Bayes error is 0.

    Examples
    --------
    >>> make_zero_bayes_risk(1, random_state=0).naive_bayes_error()
    0.0
    """
    owner = "make_zero_bayes_risk"
    labels = np.ones(_cell_shape(owner, n_features, n_levels), dtype=int)
    check_parameter(owner, "n_cells", n_cells, integer_between(1, labels.size - 1))
    random = check_random_state(random_state)
    labels.flat[random.choice(labels.size, n_cells, replace=False)] = 0
    return _concept(labels)


def make_extreme(
    delta: float,
    *,
    n_features: int = 2,
    n_levels: int = 10,
    random_state: Seed = None,
) -> JointDistribution:
    """Draw a problem from Rish's EXTREME: each class has almost all of one cell.

    Parameters
    ----------
    delta : float
        δ, from 0 to 1. Each class puts 1 - δ on a random cell of its own, and
        spreads δ over the others in proportion to uniform random numbers.
    n_features : int, default=2
        The number of features.
    n_levels : int, default=10
        The number k of levels of each feature.
    random_state : int, RandomState or None, default=None
        Pass an int for the same problem on every call.

    Returns
    -------
    JointDistribution
        Two classes with equal priors.

    Examples
    --------
    >>> make_extreme(0.25, random_state=0).likelihoods.max(axis=(1, 2))
    array([0.75, 0.75])
    """
    check_parameter("make_extreme", "delta", delta, _PROBABILITY)
    random = check_random_state(random_state)
    shape = _cell_shape("make_extreme", n_features, n_levels)
    weights = random.uniform(size=(2, np.prod(shape)))
    peaks = ([0, 1], random.choice(weights.shape[1], 2, replace=False))
    weights[peaks] = 0
    weights *= delta / weights.sum(axis=1, keepdims=True)
    weights[peaks] = 1 - delta
    return JointDistribution(weights.reshape(2, *shape))


def make_func1(
    delta: float, *, n_levels: int = 10, random_state: Seed = None
) -> JointDistribution:
    """Draw a problem from Rish's FUNC1: one feature is almost a function of the other.

    Each class has its own P(x₁|c), proportional to uniform random numbers. Both share
    a random permutation f.

    Parameters
    ----------
    delta : float
        δ, from 0 to 1. x₂ is f(x₁) with probability 1 - δ, and otherwise uniform on
        the other levels. The features are independent at δ = 1 - 1/k.
    n_levels : int, default=10
        The number k of levels of each feature.
    random_state : int, RandomState or None, default=None
        Pass an int for the same problem on every call.

    Returns
    -------
    JointDistribution
        Two features, and two classes with equal priors.

    Examples
    --------
    >>> copies = make_func1(0.0, random_state=0)
    >>> copies.naive_bayes_error() == copies.bayes_error()
    True
    """
    check_parameter("make_func1", "delta", delta, _PROBABILITY)
    # P(x₂|x₁), with a row for each level of x₁.
    channel = np.full(_cell_shape("make_func1", 2, n_levels), delta / (n_levels - 1))
    random = check_random_state(random_state)
    channel[np.arange(n_levels), random.permutation(n_levels)] = 1 - delta
    first = random.uniform(size=(2, n_levels, 1))
    return JointDistribution(first / first.sum(axis=1, keepdims=True) * channel)


def _cell_shape(owner: str, n_features: int, n_levels: int) -> tuple[int, ...]:
    """Return the shape of one class's table, once two of them are known to fit."""
    check_parameter(owner, "n_features", n_features, integer(1))
    check_n_features(n_features)
    check_parameter(owner, "n_levels", n_levels, integer(2))
    shape = (int(n_levels),) * n_features
    check_size((2, *shape))
    return shape


def _concept(labels: Ints) -> JointDistribution:
    """Return uniform cells, each wholly of the class, 0 or 1, in ``labels``.

    ``labels`` is (k1, ..., kd).
    """
    sizes = np.bincount(labels.ravel())
    likelihoods = [(labels == c) / size for c, size in enumerate(sizes)]
    return JointDistribution(likelihoods, sizes / labels.size)
