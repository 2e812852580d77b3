"""Whether a column's whole values, or its words, predict the class beyond chance.

Both tests ask whether rows that share something agree on the class more than any two
rows do. That is Pearson's chi-square, summed over the values or the words, less what
each row adds by agreeing with itself. So a value that only one row holds has no say.
"""

import numpy as np
from scipy import sparse, special

from .._utils._typing import Floats, Ints
from ._distinct_rows import DistinctRows
from ._vocabulary import Vocabulary, as_texts

#: The chance that a column which says nothing passes one test. Near this line, reading
#: a column and leaving it out predict about equally well.
LEVEL = 1e-3
#: Words are tested on about this many values, and on this much of each.
_MOST_VALUES, _MOST_CHARACTERS = 20_000, 200
#: A word that this share of the values hold, such as "@", tells none from another.
_NEARLY_ALL = 0.95


def values_predict(rows: DistinctRows, counts_missing: bool) -> bool:
    """Test the whole values. With ``counts_missing``, missing is one of them."""
    observations = rows.observations * ((rows.index >= 0) | counts_missing)
    labels, n_classes = rows.target.index, len(rows.target.classes)
    # A dense table is made only of the values that recur, as the others may be many.
    recurs = (np.bincount(rows.index + 1, observations) > 1)[rows.index + 1]
    value = np.unique(rows.index[recurs], return_inverse=True)[1]
    counts = np.zeros((value.max(initial=-1) + 1, n_classes))
    np.add.at(counts, (value, labels[recurs]), observations[recurs])
    return _p_value(counts, np.bincount(labels, observations, n_classes)) < LEVEL


def words_predict(rows: DistinctRows) -> bool:
    """Test the words that two different values hold.

    Each value counts as one row, so a word passes only if it carries over from one
    value to another. A value that merely recurs is for `values_predict`.
    """
    labels, n_classes = _one_label_each(rows), len(rows.target.classes)
    # A rare class keeps all its values, and a common one is thinned.
    members = (np.flatnonzero(labels == c) for c in np.unique(labels))
    chosen = np.concatenate(
        [own[:: -(-len(own) * n_classes // _MOST_VALUES)] for own in members]
    )
    texts = [text[:_MOST_CHARACTERS] for text in as_texts(rows.values[chosen].tolist())]
    vocabulary = Vocabulary.of(texts, False, 2**24).shared(2**24)
    bag = vocabulary.bag(texts).astype(float)
    bag = bag[:, np.flatnonzero(bag.sum(axis=0) < _NEARLY_ALL * len(texts))]
    if not bag.nnz:
        return False
    one_hot = np.eye(n_classes)[labels[chosen]]
    return _p_value(bag.T @ one_hot, one_hot.sum(axis=0), _inflation(bag)) < LEVEL


def _one_label_each(rows: DistinctRows) -> Ints:
    """Return, by value, the class of one of its rows, drawn alike in every fit."""
    running, sizes = np.cumsum(rows.observations), rows.by_value(rows.observations)
    last = rows.index.searchsorted(np.arange(len(sizes)), "right") - 1
    back = sizes * np.random.default_rng(0).uniform(0.001, 0.999, len(sizes))
    return rows.target.index[running.searchsorted(running[last] - back)]


def _inflation(bag: sparse.csr_array) -> float:
    """Return how far words that come together, as "co" and "uk" do, raise the variance.

    ``bag`` is (values, words). Two words' terms covary by the pairs of values that
    hold both.
    """
    pairs, weights = sparse.csr_array(bag.T @ bag), 1 / bag.sum(axis=0)
    pairs.data *= pairs.data - 1
    return float(weights @ (pairs @ weights) / (pairs.diagonal() @ weights**2))


def _p_value(counts: Floats, class_sizes: Floats, inflation: float = 1.0) -> float:
    """Return the chance of so much agreement within groups of rows, by mere luck.

    ``counts`` is (groups, classes), and each group has over one row. With a rare class
    or few groups the statistic is far from normal. So its tail is that of a chi-square
    with the same variance and skewness (Pearson 1959).
    """
    n_rows, sizes = class_sizes.sum(), counts.sum(axis=1)
    if np.count_nonzero(class_sizes) < 2 or not len(counts):
        return 1.0
    shares = class_sizes / n_rows
    # Two rows agree by the dot product of their one-hot labels, less the shares.
    agreement = np.eye(len(shares)) - shares - shares[:, None] + shares @ shares
    by_group = ((counts @ agreement) * counts).sum(axis=1)
    by_group -= counts @ agreement.diagonal()
    # The shares come from these same rows, which makes any two disagree a little.
    pairs = sizes * (sizes - 1)
    by_group += pairs * (1 - shares @ shares) / max(n_rows - 1, 1)

    weighted = agreement * shares
    variance = 2 * (pairs / sizes**2).sum() * (shares @ agreement**2 @ shares)
    third = 4 * (pairs / sizes**3).sum() * (shares @ agreement**3 @ shares)
    triangles = ((weighted @ weighted) * weighted.T).sum()
    third += 8 * (pairs * np.maximum(sizes - 2, 0) / sizes**3).sum() * triangles
    variance, third = variance * inflation, third * inflation**2
    if variance <= 0:
        return 1.0
    freedom = 8 * variance**3 / max(third**2, 1e-8 * variance**3)
    z = (by_group / sizes).sum() / np.sqrt(variance)
    return float(special.chdtrc(freedom, max(freedom + z * np.sqrt(2 * freedom), 0)))
