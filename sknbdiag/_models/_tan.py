"""Tree-augmented naive Bayes."""

from collections.abc import Iterator

import numpy as np

from .._encoding._block import Block
from .._typing import Array
from ._counting_base import CountingClassifier
from ._evidence import Evidence
from ._kernels import sum_dense
from ._left_out import LeftOut
from ._scorer import Scorer
from ._terms import Terms, dense_terms
from ._trees import left_out_information, spanning_trees


class TANScorer(Scorer):
    """The naive score, with P(b|a,c) in place of P(b|c) along the edges of a tree."""

    pair_bytes = (24, 16)
    degrades = False

    def __init__(self, evidence: Evidence) -> None:
        super().__init__(evidence)
        layout = evidence.layout
        self.members = evidence.paired_k > 1
        information = evidence.class_information[layout.features]
        self.root = int(
            np.argmax(np.append(np.where(self.members, information, -1), -1))
        )
        weights = evidence.conditional_information[None]
        parents = spanning_trees(weights, self.members, self.root)[0]
        self.children = np.flatnonzero(parents >= 0)
        self.parents = parents[self.children]
        self.low = np.minimum(self.parents, self.children)
        self.high = np.maximum(self.parents, self.children)
        # The edges' tables stand end to end, each by its low and then its high slot.
        sizes, starts = np.diff(layout.slot_offsets), layout.slot_offsets
        areas, self.stride = sizes[self.low] * sizes[self.high], sizes[self.high]
        edge = np.repeat(np.arange(len(areas)), areas)
        first = np.cumsum(areas) - areas
        self.base = first - starts[self.low] * self.stride - starts[self.high]
        a, b = np.divmod(np.arange(len(edge)) - first[edge], self.stride[edge])
        a, b = a + starts[self.low[edge]], b + starts[self.high[edge]]
        cells, upward = evidence.cells(a, b), (self.parents < self.children)[edge]
        n_parent = np.where(upward, cells.n_a, cells.n_b)
        factor = self.single(
            n_parent, cells.n_ab, np.where(upward, cells.k_b, cells.k_a)
        )
        self.table = np.zeros((len(edge) + 1, evidence.n_classes))
        naive = self.singles[layout.level_of[np.where(upward, b, a)]]
        self.table[:-1] = np.log(factor).T - naive

    def _entries(self, slots: Array) -> Array:
        """Return each row's entry of the table for each edge, or -1."""
        a, b = slots.take(self.low, axis=1), slots.take(self.high, axis=1)
        entries = self.base + a * self.stride + b
        return np.where((a < 0) | (b < 0), -1, entries).astype(np.int32)

    def log_scores(self, block: Block) -> Array:
        entries = self._entries(self.evidence.slots(block))
        return self.naive_scores(block) + sum_dense(entries, self.table)

    def left_out_scores(self, rows: LeftOut) -> Array:
        """Each row gets its own tree: one chosen with the row would flatter TAN."""
        evidence, slots = self.evidence, rows.slots
        parents = spanning_trees(left_out_information(rows), self.members, self.root)
        parent = np.take_along_axis(slots, parents, axis=1).astype(int)
        r, j = np.nonzero((parents >= 0) & (parent >= 0) & (slots >= 0))
        parent, child, own = parent[r, j], slots[r, j], (rows.y[r], np.arange(len(r)))
        cells = evidence.cells(np.minimum(parent, child), np.maximum(parent, child))
        n_parent, n_ab = np.where(parent < child, cells.n_a, cells.n_b), cells.n_ab
        for counts in n_parent, n_ab:
            counts[own] = np.maximum(counts[own] - rows.removed[r], 0)
        naive = self.singles.T.take(evidence.layout.level_of[child], axis=1)
        naive[own] = self.own_singles(rows)[r, evidence.layout.features[j]]
        terms = np.log(self.single(n_parent, n_ab, evidence.paired_k[j])) - naive
        corrections = [np.bincount(r, values, len(slots)) for values in terms]
        return self.left_out_naive_scores(rows) + np.transpose(corrections)

    def terms(self, block: Block) -> Iterator[Terms]:
        yield from super().terms(block)
        levels = self.scored_levels(block, self.evidence.layout.features)
        ends = np.dstack([levels[:, self.children], levels[:, self.parents]])
        values = self.table[self._entries(self.evidence.slots(block))]
        yield dense_terms("interaction", ends, values, "{} given {}")


class TAN(CountingClassifier):
    """Tree-augmented naive Bayes (Friedman, Geiger and Goldszmidt, 1997).

    The features form the maximum spanning tree on I(X_i;X_j|C), rooted at the one
    with the most I(X_i;C). A child's factor is (N_cab + α) / (N_ca + α k_j).

    Parameters
    ----------
    categorical_features : "from_dtype", "all" or array-like, default="from_dtype"
        Strings, categoricals and booleans are always categories. Names, indices or
        a mask add numeric columns to them. Other columns are binned.
    n_bins : int, default=10
        The most bins of a column.
    binning : {"quantile", "uniform", "mdl"}, dict or list, default="quantile"
        How to place the bins, or their edges by column; see `Discretizer`.
    missing : {"category", "ignore"}, default="category"
        Whether missing is a level of its own, or no evidence.
    alpha : float, default=1.0
        Additive smoothing: it multiplies every pseudo-count of the likelihoods.
    min_frequency : int, float or None, default=None
        Categories under this count, or this share of the rows, are pooled.
    class_prior : "uniform", array-like or None, default=None
        Probabilities in the order of ``classes_``. None is Laplace's estimate.
    n_jobs : int or None, default=None
        Number of threads, by joblib's convention. Results do not depend on it.
    max_memory : int, default=2**30
        Bytes for pair tables. ``fit`` refuses a table that needs more.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    class_count_, class_log_prior_ : ndarray of shape (n_classes,)
        The weight of each class, and the logarithm of its prior.
    pair_coverage_ : dict of ndarray
        For each ``feature``, its ``levels`` and how many are ``paired_levels``.
    n_features_in_ : int
        Number of columns seen in ``fit``.
    feature_names_in_ : ndarray of str
        Their names, when ``X`` has any.

    Examples
    --------
    Neither feature says anything alone, but the pair decides the class.

    >>> from sknbdiag import TAN
    >>> X = [["a", "a"], ["a", "b"], ["b", "a"], ["b", "b"]] * 20
    >>> y = ["same", "other", "other", "same"] * 20
    >>> TAN().fit(X, y).predict([["b", "b"], ["a", "b"]]).tolist()
    ['same', 'other']
    """

    _scorer_type = TANScorer
