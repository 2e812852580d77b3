"""Whether a column's whole values, its words or its bins predict the class.

The first two tests ask whether rows that share something agree on the class more than
any two rows do. That is Pearson's chi-square, summed over the values or the words, less
what each row adds by agreeing with itself. So a value of only one row has no say.

In "Nova blue book X753", hundreds of model numbers would drown the eight products that
do predict the class. So the commonest few are also tested on their own.
"""

from typing import Any

import numpy as np
from scipy import sparse, special

from .._utils._measures import information_terms
from .._utils._typing import Floats, Ints
from ._distinct_rows import DistinctRows
from ._vocabulary import Vocabulary, as_texts

#: The chance that a column which says nothing passes one test. Near this line, reading
#: a column and leaving it out predict about equally well.
LEVEL = 1e-3
#: So many of the commonest values or words are also tested on their own.
_COMMONEST = 25
#: Words are tested on about this many values, and on this much of each.
_MOST_VALUES, _MOST_CHARACTERS = 20_000, 200
#: A word that this share of the values hold, such as "@", tells none from another.
_NEARLY_ALL = 0.95
#: The correlation between the labels of one value's rows that the weights assume.
_OWN_EFFECT = 0.1
#: The distinct labels from which the skewness is found.
_MOST_LABELS = 500


def values_predict(rows: DistinctRows, counts_missing: bool) -> bool:
    """Test the whole values. With ``counts_missing``, missing is one of them."""
    observations = rows.observations * ((rows.index >= 0) | counts_missing)
    labels, n_classes = rows.target.index, len(rows.target.classes)
    # A dense table is made only of the values that recur, as the others may be many.
    recurs = np.bincount(rows.index + 1, observations) > 1
    cells = (recurs.cumsum() * recurs)[rows.index + 1] * n_classes + labels
    counts = np.bincount(cells, observations, (recurs.sum() + 1) * n_classes)
    counts = counts.reshape(-1, n_classes)[1:].astype(float)
    class_sizes = np.bincount(labels, observations, n_classes).astype(float)
    chosen = _tested_together(counts.sum(axis=1))
    return any(
        _p_value(counts[some], np.eye(n_classes), class_sizes) < LEVEL / len(chosen)
        for some in chosen
    )


def words_predict(rows: DistinctRows) -> bool:
    """Test the words that two different values hold.

    Each value is one unit, with its rows' class shares for a label. So a word passes
    only if it carries over from one value to another. A value that merely recurs is for
    `values_predict`.
    """
    chosen, n_classes = _some_values(rows), len(rows.target.classes)
    texts = [text[:_MOST_CHARACTERS] for text in as_texts(rows.values[chosen].tolist())]
    vocabulary = Vocabulary.of(texts, False, 2**24).shared(2**24)
    bag = vocabulary.bag(texts).astype(float)
    bag = bag[:, np.flatnonzero(bag.sum(axis=0) < _NEARLY_ALL * len(texts))]
    if not bag.nnz:
        return False
    cells = rows.index + 1, rows.target.index
    shape = len(rows.values) + 1, n_classes
    counts = sparse.csr_array((rows.observations, cells), shape)[chosen + 1].toarray()
    sizes = counts.sum(axis=1, keepdims=True)
    shares = counts / sizes
    # More rows make the shares surer, up to a limit that the value's own effect sets.
    weights = np.sqrt(sizes / (1 + _OWN_EFFECT * (sizes - 1)))
    labels = weights * (shares - (weights * shares).sum(axis=0) / weights.sum())
    bags = [bag[:, some] for some in _tested_together(bag.sum(axis=0))]
    return any(
        _p_value(own.T, labels, np.ones(len(labels)), _inflation(own))
        < LEVEL / len(bags)
        for own in bags
    )


def _tested_together(sizes: Floats) -> list[Ints]:
    """Return all the groups of these sizes, and the commonest if there are many."""
    found: list[Ints] = [np.arange(len(sizes))]
    if len(sizes) > 2 * _COMMONEST:
        # Groups of one size are left out together, so that their order does not matter.
        common = np.flatnonzero(sizes > np.sort(sizes)[-_COMMONEST - 1])
        found += [common] * bool(len(common))
    return found


def bins_differ(counts: Floats) -> bool:
    """Test the (classes, bins) counts of an ordered column, such as a date."""
    counts = counts[np.ix_(counts.any(axis=1), counts.any(axis=0))]
    if min(counts.shape) < 2:
        return False
    sizes, n_classes = counts.sum(axis=0), len(counts)
    expected = np.outer(counts.sum(axis=1), sizes) / sizes.sum()
    g = 2 * information_terms(counts, expected).sum()
    # A steady trend is the likeliest effect, and a test of its own finds it sooner.
    ranks = sizes.cumsum() - sizes / 2 - sizes.sum() / 2
    trend = ((counts @ ranks) ** 2 / (expected @ ranks**2)).sum()
    freedom = np.array([len(sizes) - 1, 1]) * (n_classes - 1)
    return bool(special.chdtrc(freedom, [max(g, 0), trend]).min() < LEVEL)


def _some_values(rows: DistinctRows) -> Ints:
    """Choose the values to test. A rare class keeps all, and a common one some."""
    last = rows.index.searchsorted(np.arange(len(rows.values)), "right") - 1
    labels, n_classes = rows.target.index[last], len(rows.target.classes)
    members = (np.flatnonzero(labels == c) for c in np.unique(labels))
    return np.concatenate(
        [own[:: -(-len(own) * n_classes // _MOST_VALUES)] for own in members]
    )


def _inflation(bag: sparse.csr_array) -> float:
    """Return how far words that come together, as "co" and "uk" do, raise the variance.

    ``bag`` is (values, words). Two words' terms covary by the pairs of values that
    hold both.
    """
    pairs, weights = sparse.csr_array(bag.T @ bag), 1 / bag.sum(axis=0)
    pairs.data *= pairs.data - 1
    return float(weights @ (pairs @ weights) / (pairs.diagonal() @ weights**2))


def _p_value(
    groups: Any, labels: Floats, n_units: Floats, inflation: float = 1.0
) -> float:
    """Return the chance of so much agreement within groups of units, by mere luck.

    There are ``n_units[k]`` units with the label ``labels[k]``, a (classes,) vector.
    ``groups`` counts them as (groups, labels), dense or sparse, and each group has over
    one. With a rare class or few groups the statistic is far from normal. So its tail
    is that of a chi-square with the same variance and skewness (Pearson 1959).
    """
    total, sizes = n_units.sum(), groups.sum(axis=1)
    if total <= 1 or not len(sizes):
        return 1.0
    # Two units agree by the dot product of their labels, each less the mean label.
    shares = n_units / total
    labels = labels - shares @ labels
    with_itself = np.square(labels).sum(axis=1)
    by_group = np.square(groups @ labels).sum(axis=1) - groups @ with_itself
    # The mean comes from these same units, which makes any two disagree a little.
    pairs = sizes * (sizes - 1)
    by_group += pairs * (shares @ with_itself) / (total - 1)

    covariance = labels.T @ (labels * shares[:, None])
    squared = covariance @ covariance
    variance = 2 * (pairs / sizes**2).sum() * squared.trace() * inflation
    if variance <= 1e-20:
        return 1.0
    triples = pairs * np.maximum(sizes - 2, 0)
    third = 4 * (pairs / sizes**3).sum() * _mean_cubed_agreement(labels, shares)
    third += 8 * (triples / sizes**3).sum() * (squared * covariance).sum()
    freedom = 8 * variance**3 / max((third * inflation**2) ** 2, 1e-8 * variance**3)
    z = (by_group / sizes).sum() / np.sqrt(variance)
    return float(special.chdtrc(freedom, max(freedom + z * np.sqrt(2 * freedom), 0)))


def _mean_cubed_agreement(labels: Floats, shares: Floats) -> float:
    """Return that mean for two random units, given each label's share of them."""
    distinct, index = np.unique(labels, axis=0, return_inverse=True)
    shares = np.bincount(index.ravel(), shares).astype(float)
    # The cost grows with the square of their number, so the least weighty are left out.
    most = np.argsort(-shares * np.square(distinct).sum(axis=1) ** 1.5)[:_MOST_LABELS]
    distinct, shares = distinct[most], shares[most]
    return float(shares @ (distinct @ distinct.T) ** 3 @ shares)
