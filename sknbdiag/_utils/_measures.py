"""Pure functions of probabilities and counts.

Equation numbers are those of Stephens, Flores Huerta and Ruíz Linares (2017).
Arguments broadcast, and information is in nats. ``joint`` is P(ξ|c) and ``naive``
is P_NB(ξ|c), the product of the schema's marginals. Counts are those of one class:
``n_c`` in all, ``n_a`` and ``n_b`` with each value of a pair, ``n_ab`` with both.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from ._compile import formula
from ._typing import Floats, Ints

#: Standard errors in a 95% interval.
Z = 1.96


def ratio(numerator: ArrayLike, denominator: ArrayLike, empty: float = 0.0) -> Floats:
    """Divide, with ``empty`` for 0/0 and a signed infinity for x/0."""
    top, bottom = np.asarray(numerator, float), np.asarray(denominator, float)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where((top == 0) & (bottom == 0), empty, top / bottom)


def difference(first: ArrayLike, second: ArrayLike) -> Floats:
    """Subtract, with 0 between equal infinities."""
    with np.errstate(invalid="ignore"):
        return np.where(np.equal(first, second), 0.0, np.subtract(first, second))


def likelihood_error(joint: ArrayLike, naive: ArrayLike) -> Floats:
    """Return δ(ξ|c), equation 3.8."""
    return np.subtract(joint, naive)


def relative_error(joint: ArrayLike, naive: ArrayLike) -> Floats:
    """Return Δ_c(ξ), equation 5.5; 0 for a schema that both rule out."""
    return ratio(likelihood_error(joint, naive), naive)


def score_error(joint: ArrayLike, naive: ArrayLike) -> Floats:
    """Return δ_s(ξ|c), equation 3.12; 0 for a schema that both rule out."""
    with np.errstate(divide="ignore"):
        return np.log(ratio(joint, naive, empty=1.0))


def cancellation(signed: ArrayLike, absolute: ArrayLike) -> Floats:
    """Return the share of ``absolute`` error that is gone from its ``signed`` sum.

    This is Figure 4's measure. It is 0 where there is no error, and where the signed
    sum is infinite.
    """
    left = np.where(np.isinf(signed), 1.0, ratio(np.abs(signed), absolute, empty=1.0))
    return np.clip(1 - left, 0, 1)


def relative_score_error(error: ArrayLike, naive_score: ArrayLike) -> Floats:
    """Return Δ_s, equations 5.2, 5.4 and 5.6; 0 where the naive score is infinite."""
    return np.where(np.isinf(naive_score), 0.0, ratio(error, naive_score))


def rank_distance(first: ArrayLike, second: ArrayLike, tolerance: float = 0.0) -> float:
    """Return the distance D between the rankings of two scores, equation 2.15.

    Neighbouring scores within ``tolerance`` are tied, and share their mean rank.
    """

    def ranks(score: ArrayLike) -> Floats:
        values, inverse = np.unique(np.ravel(score), return_inverse=True)
        group = np.cumsum(np.r_[False, np.diff(values) > tolerance])[inverse]
        sizes = np.bincount(group)
        return (np.cumsum(sizes) - (sizes - 1) / 2)[group]

    return float(np.linalg.norm(ranks(first) - ranks(second)))


def epsilon(n_c: Any, n_a: Any, n_b: Any, n_ab: Any) -> Any:
    """Return ε(ξ|c), equation 9.1, from unsmoothed counts; 0 where the root is 0."""
    # Multiplied through by n_c, so that whole counts give an exact numerator.
    # As floats, since the variance of some 100,000 rows overflows any integer.
    n, product = 1.0 * n_c, 1.0 * n_a * n_b
    variance = product * (n * n - product)
    spread = np.sqrt(np.where(variance > 0, variance, np.inf))
    return (n_ab * n - product) * np.sqrt(np.abs(n)) / spread


def exact_epsilon(n_c: Floats, n_a: Floats, n_b: Floats, n_ab: Floats) -> Floats:
    """Return the two-sided binomial p-value of ``n_ab`` as a signed z.

    The p-value is twice the tail on the observed side, at most 1. Where the tail
    underflows (z near 38), the signed root of the deviance continues the scale.
    """
    n_c, n_a, n_b, n_ab = np.broadcast_arrays(1.0 * n_c, 1.0 * n_a, n_b, n_ab)
    side = np.sign(epsilon(n_c, n_a, n_b, n_ab))
    z = np.zeros(side.shape)
    tested = side != 0
    side, n, hits = side[tested], n_c[tested], n_ab[tested]
    p = n_a[tested] * n_b[tested] / n**2
    # A low count of hits is a high count of misses.
    hits, p = np.where(side > 0, hits, n - hits), np.where(side > 0, p, 1 - p)
    misses = np.maximum(n - hits, 0)
    tail = special.betainc(hits, misses + 1, p)
    size = -special.ndtri(np.clip(tail, 1e-300, 0.5))
    deviance = special.rel_entr(hits, n * p) + special.rel_entr(misses, n * (1 - p))
    far = np.maximum(size, np.sqrt(2 * np.abs(deviance)))
    z[tested] = side * np.where(tail > 1e-300, size, far)
    return z


@formula
def smoothed(count: Any, total: Any, pseudo: Any, pseudo_total: Any) -> Any:
    """Return a probability estimate with pseudo-counts."""
    return (count + pseudo) / (total + pseudo_total)


@formula
def class_smoothing(n_c: Any, each: float, rate: Any) -> tuple[Any, Any]:
    """Return a class's weight, and its α: ``each``, plus ``rate`` times that weight.

    Under a rate, a class with no rows is taken to have one, which holds no level.
    """
    n_c = n_c + (n_c == 0) * (rate > 0)
    return n_c, each + rate * n_c


#: The smoothings, in the order of the codes that `pair_ratio` takes.
SMOOTHINGS = ("shrink", "laplace", "paper")
#: A kernel takes a smoothing as a number, since strings are slow to compile.
SHRINK, LAPLACE, PAPER = range(3)


@formula
def single_probability(n_c: Any, n_a: Any, k: Any, alpha: Any, code: int) -> Any:
    """Return the smoothed P(a|c) of a feature with ``k`` levels."""
    if code == PAPER:
        return smoothed(n_a, n_c, 0.5, 1.0)
    return smoothed(n_a, n_c, alpha, alpha * k)


@formula
def pair_ratio(
    n_c: Any,
    n_a: Any,
    n_b: Any,
    n_ab: Any,
    k_a: Any,
    k_b: Any,
    alpha: Any,
    code: int,
    pull: Any = None,
) -> Any:
    """Return the smoothed P(a,b|c) / (P(a|c) P(b|c)), whose logarithm is δ_s.

    ``pull`` is the pseudo-count that shrinks it toward 1, by default ``alpha``.
    """
    naive = single_probability(n_c, n_a, k_a, alpha, code) * single_probability(
        n_c, n_b, k_b, alpha, code
    )
    if code == SHRINK:
        pseudo = alpha if pull is None else pull
        return smoothed(n_ab, n_c * naive, pseudo, pseudo)
    return single_probability(n_c, n_ab, k_a * k_b, alpha, code) / naive


def entropy_terms(probability: ArrayLike) -> Floats:
    """Return -p ln p, which sums to an entropy."""
    return special.entr(probability)


def information_terms(joint: ArrayLike, independent: ArrayLike) -> Floats:
    """Return p ln(p/q), which sums to a (conditional) mutual information."""
    return special.rel_entr(joint, independent)


def class_information_terms(likelihoods: Floats, prior: Floats) -> Floats:
    """Return each cell's part of I(C;X), from P(x|c) with classes on axis 0.

    ``prior`` has as many axes as ``likelihoods``, and broadcasts against it.
    """
    joint = prior * likelihoods
    return information_terms(joint, prior * joint.sum(axis=0)).sum(axis=0)


def information_loss_terms(joint: Floats, naive: Floats, prior: Floats) -> Floats:
    """Return each cell's part of Rish's I(C;X) - I_NB(C;X); classes are on axis 0."""
    return class_information_terms(joint, prior) - class_information_terms(naive, prior)


def best(scores: Floats, most: int) -> Ints:
    """Return the positions of the highest scores. Near ties go to the earlier."""
    return np.argsort(-scores.astype(np.float32), kind="stable")[:most]


def excess_information(counts: Floats, offsets: Ints) -> Floats:
    """Return each feature's nats of information on the class, less chance's.

    ``counts`` is (levels, classes), and feature ``j`` has the levels from
    ``offsets[j]`` to ``offsets[j + 1]``. The nats are summed over the rows.
    """
    expected = np.outer(counts.sum(axis=1), ratio(counts.sum(axis=0), counts.sum()))
    nats = information_terms(counts, expected).sum(axis=1)
    # Chance gives half a nat a cell, or less where a cell expects under half a row.
    return _by_feature(nats - np.minimum(expected, 0.5).sum(axis=1), offsets)


def leading_features(counts: Floats, offsets: Ints, among: Ints, most: int) -> Ints:
    """Return, rising, ``most`` of the features ``among``: the best to study closely.

    Those that clearly inform on the class come first, and then the most varied. To
    choose by information that chance explains would leak the labels. ``counts`` and
    ``offsets`` are as for `excess_information`.
    """
    information = excess_information(counts, offsets)[among]
    freedom = np.maximum(np.diff(offsets)[among] - 1, 1) * (counts.shape[1] - 1)
    distinct, index = np.unique(freedom, return_inverse=True)
    # The information that about one feature in all would reach by chance.
    chance = (special.chdtri(distinct, 1 / len(among)) - distinct)[index] / 2
    totals = counts.sum(axis=1)
    entropy = _by_feature(entropy_terms(totals / totals.max()), offsets)[among]
    # The second kind of merit is negative, so that it ranks below all of the first.
    merit = np.where(information > chance, information, -1 / (1 + entropy))
    return np.sort(among[best(merit, most)])


def _by_feature(values: Floats, offsets: Ints) -> Floats:
    """Sum a value of each level over each feature, which may have no levels."""
    sizes = np.diff(offsets)
    feature_of = np.repeat(np.arange(len(sizes)), sizes)
    return np.bincount(feature_of, values, len(sizes)).astype(float)
