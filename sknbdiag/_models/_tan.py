"""Tree-augmented naive Bayes."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._base._compile import formula, kernel
from .._base._typing import Bools, Floats, Ints, Table
from .._counts._layout import pair_index
from .._encoding._blocks import Block
from ._additive import AdditiveModel, Term, normal_margins
from ._counting_classifier import CountingClassifier
from ._kernels import sum_dense
from ._left_out import LeftOutRows
from ._parameters import ModelParameters
from ._readable import WithTermTables
from ._scorer import Scorer
from ._statistics import DECIMALS, CountStatistics, PairStatistics
from ._terms import Lookups, ScoreTerms, dense_terms

# What a count of 0, 1, 2, ... adds to N ln N when it grows by one.
_STEPS = np.diff(np.arange(2**14) * np.log(np.arange(2**14).clip(1)))


class TANScorer(Scorer):
    """The naive score, with P(b|a,c) in place of P(b|c) along the edges of a tree.

    ``children`` and ``parents`` are (edges,) positions, and ``low`` and ``high`` the
    same two in column order. ``table`` is (entries + 1, classes): what an edge adds to
    the naive score, at entry ``base + low slot * stride + high slot``.
    """

    pair_bytes = (24, 16)
    needs_all_pairs = True
    # One row can change the tree. Chosen by the verdict benchmark's simulations.
    instability = 2.5

    def __init__(self, statistics: CountStatistics, pairs: PairStatistics) -> None:
        super().__init__(statistics, pairs)
        layout = statistics.layout
        self.members = statistics.paired_k > 1
        information = statistics.class_information[layout.features]
        self.root = int(
            np.argmax(np.append(np.where(self.members, information, -1), -1))
        )
        weights = pairs.conditional_information[None]
        parents = spanning_trees(weights, self.members, self.root)[0]
        self.children = np.flatnonzero(parents >= 0)
        self.parents = parents[self.children]
        self.low = np.minimum(self.parents, self.children)
        self.high = np.maximum(self.parents, self.children)
        self.information = weights[0, layout.pair_of(self.low, self.high)]
        # The edges' tables stand end to end, each by its low and then its high slot.
        sizes, starts = np.diff(layout.slot_offsets), layout.slot_offsets
        areas, self.stride = sizes[self.low] * sizes[self.high], sizes[self.high]
        edge = np.repeat(np.arange(len(areas)), areas)
        first = np.cumsum(areas) - areas
        self.base = first - starts[self.low] * self.stride - starts[self.high]
        a, b = np.divmod(np.arange(len(edge)) - first[edge], self.stride[edge])
        a, b = a + starts[self.low[edge]], b + starts[self.high[edge]]
        cells, upward = pairs.cells(a, b), (self.parents < self.children)[edge]
        n_parent = np.where(upward, cells.n_a, cells.n_b)
        factor = self.single(
            n_parent, cells.n_ab, np.where(upward, cells.k_b, cells.k_a)
        )
        self.table = np.zeros((len(edge) + 1, statistics.n_classes))
        naive = self.singles[layout.level_of[np.where(upward, b, a)]]
        self.table[:-1] = np.log(factor).T - naive

    def _entries(self, slots: Ints) -> Ints:
        """Return each row's entry of the table for each edge, or -1."""
        a, b = slots.take(self.low, axis=1), slots.take(self.high, axis=1)
        entries = self.base + a * self.stride + b
        return np.where((a < 0) | (b < 0), -1, entries).astype(np.int32)

    @cached_property
    def _edge_owners(self) -> Ints:
        layout = self.statistics.layout
        areas = np.diff(layout.slot_offsets)[self.low] * self.stride
        ends = layout.features[np.column_stack([self.low, self.high])]
        return np.vstack([ends.repeat(areas, axis=0), [-1, -1]]).astype(np.int32)

    def lookups(self, block: Block) -> Iterator[Lookups]:
        yield from super().lookups(block)
        entries = self._entries(self.statistics.slots(block))
        yield Lookups(entries, self.table, self._edge_owners)

    def strongest_pairs(self) -> dict[tuple[int, ...], float]:
        return {term.features: term.importance for term in self.edges()}

    def edges(self) -> list[Term]:
        """Return each edge's table, with intervals by the delta method."""
        statistics, layout, terms = self.statistics, self.statistics.layout, []
        pairs, offsets = PairStatistics(statistics), statistics.counts.offsets
        for low, high, base, stride in zip(
            self.low, self.high, self.base, self.stride, strict=True
        ):
            a, b = np.meshgrid(
                *(np.arange(*layout.slot_offsets[i : i + 2]) for i in (low, high)),
                indexing="ij",
            )
            cells, features = pairs.cells(a, b), layout.features[[low, high]].tolist()
            n_c, n_a, n_b, n_ab = (n + statistics.alpha for n in cells[:4])
            variances = 1 / n_ab - 1 / n_a - 1 / n_b - 1 / n_c + 2 * n_ab / n_a / n_b
            sources = [statistics.source[offsets[j] : offsets[j + 1]] for j in features]
            codes = tuple(
                np.where(source < 0, -1, source - offsets[j])
                for source, j in zip(sources, features, strict=True)
            )
            margins = normal_margins(np.moveaxis(variances, 0, -1))
            values, counts = self.table[base + a * stride + b], cells.n_ab.sum(axis=0)
            terms.append(Term(tuple(features), codes, values, counts, margins))
        return terms

    def log_scores(self, block: Block) -> Floats:
        entries = self._entries(self.statistics.slots(block))
        return self.naive_scores(block) + sum_dense(entries, self.table)

    def left_out_scores(self, rows: LeftOutRows) -> Floats:
        """Each row gets its own tree: one chosen with the row would flatter TAN."""
        statistics, slots = self.statistics, rows.slots
        parents = spanning_trees(left_out_information(rows), self.members, self.root)
        parent = np.take_along_axis(slots, parents, axis=1).astype(int)
        layout, (by_slot, _) = statistics.layout, rows.pairs.margins
        used = (parents >= 0) & (parent >= 0) & (slots >= 0)
        if not used.any():
            return self.left_out_naive_scores(rows)
        # Counts are (classes, rows, features). An unused edge reads any cell.
        cell = layout.row_start[np.minimum(parent, slots)] + np.maximum(parent, slots)
        n_ab = statistics.cell_counts.take(cell * used, axis=1)
        margin = parent * slots.shape[1] + np.arange(slots.shape[1])
        n_parent = by_slot.reshape(len(by_slot), -1).take(margin, axis=1)
        for counts in n_parent, n_ab:
            own = counts[rows.own[::-1]] - rows.removed[:, None]
            counts[rows.own[::-1]] = np.maximum(own, 0)
        factors = np.log(self.single(n_parent, n_ab, statistics.paired_k))
        # Each of those replaces its child's naive factor.
        naive = sum_dense(
            np.where(used, rows.levels[:, layout.features], -1), self.singles
        )
        naive[rows.own] = (self.own_singles(rows)[:, layout.features] * used).sum(
            axis=1
        )
        corrections = np.einsum("crf,rf->rc", factors, used.astype(float)) - naive
        return self.left_out_naive_scores(rows) + corrections

    def terms(self, block: Block) -> Iterator[ScoreTerms]:
        yield from self.naive_terms(block)
        levels = self.scored_levels(block, self.statistics.layout.features)
        ends = np.dstack([levels[:, self.children], levels[:, self.parents]])
        values = self.table[self._entries(self.statistics.slots(block))]
        yield dense_terms("interaction", ends, values, "{} given {}")


def left_out_information(rows: LeftOutRows) -> Floats:
    """Return I(X_i;X_j|C) by row and pair, without that row; up to a factor a row."""
    information, (_, counts) = rows.pairs.conditional_information, rows.cells
    n = rows.statistics.counts.classes.sum()
    return _without_rows(information, n, rows.removed, *counts[:4], _STEPS)


@formula
def _step(count: float, removed: float, steps: Floats) -> float:
    """Return what N ln N gains from ``count`` to ``count + removed``."""
    if removed == 1 and count < len(steps) and int(count) == count:
        return steps[int(count)]
    whole = count + removed
    return whole * np.log(max(whole, 1e-300)) - count * np.log(max(count, 1e-300))


@kernel
def _without_rows(
    information: Floats,
    n: float,
    removed: Floats,
    n_c: Floats,
    n_a: Floats,
    n_b: Floats,
    n_ab: Floats,
    steps: Floats,
) -> Floats:
    """Return (rows, pairs) information without each row, as whole numbers that tie.

    ``information`` is (pairs,), and the counts are (rows, pairs) and left out already.
    """
    # n I(X_i;X_j|C) sums N ln N over cells and classes, less that over both margins.
    out = np.empty((len(n_c), n_c.shape[1]))
    for r in range(len(out)):
        unit = removed[r]
        for p in range(out.shape[1]):
            lost = _step(n_ab[r, p], unit, steps) + _step(n_c[r, p], unit, steps)
            lost -= _step(n_a[r, p], unit, steps) + _step(n_b[r, p], unit, steps)
            out[r, p] = np.rint((information[p] - lost / n) * 10.0**DECIMALS)
    return out


@kernel
def spanning_trees(weights: Floats, members: Bools, root: int) -> Ints:
    """Return each feature's parent, or -1, for each row of ``weights`` by pair.

    ``weights`` is (rows, feature pairs) and the result (rows, paired features). This
    is Prim's algorithm over the features that ``members`` flags. Of equal weights the
    earlier pair wins, which makes the tree unique.
    """
    width = len(members)
    parents = np.empty((len(weights), width), np.int64)
    outside, via = np.empty(width, np.int64), np.empty(width, np.int64)
    best = np.empty(width)
    for r in range(len(weights)):
        left, newest = 0, root
        for j in range(width):
            outside[left], best[j], via[j], parents[r, j] = j, -np.inf, 0, -1
            left += members[j] and j != root
        while left:
            at, top, top_via = 0, -np.inf, 0
            for o in range(left):
                j = outside[o]
                low, high = min(newest, j), max(newest, j)
                pair = pair_index(low, high, width)
                weight = weights[r, np.uintp(pair)]
                if weight > best[j] or (weight == best[j] and pair < via[j]):
                    best[j], via[j], parents[r, j] = weight, pair, newest
                if best[j] > top or (best[j] == top and via[j] < top_via):
                    at, top, top_via = o, best[j], via[j]
            newest, left = outside[at], left - 1
            outside[at] = outside[left]
    return parents


class TAN(CountingClassifier, WithTermTables[ModelParameters]):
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
    class_weight : "balanced", dict or None, default=None
        Multiplies each class's prior, and never its counts. "balanced" divides by the
        classes' shares. A class that a dict leaves out has weight 1.
    handle_unknown : {"ignore", "warn", "error"}, default="ignore"
        What a category that ``fit`` did not see brings. If ignored, it is no evidence.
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
    tree_ : dict of ndarray
        A line for each edge: ``parent``, ``child`` and ``cmi``, their I(X_i;X_j|C).
    pair_coverage_ : dict of ndarray
        For each ``feature``, its ``levels`` and how many are ``paired_levels``.
    feature_importances_ : ndarray of shape (n_features,)
        Each feature's share of how far the terms move the score.
    n_features_in_ : int
        Number of columns seen in ``fit``.
    feature_names_in_ : ndarray of str
        Their names, when ``X`` has any.

    See Also
    --------
    AODE : Averages over parents, in place of choosing a tree.
    DependencyDiagnostics : Says which of the classifiers a table needs.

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
    _scorer: TANScorer

    @property
    def tree_(self) -> Table:
        """A line for each edge: ``parent``, ``child`` and their ``cmi``."""
        check_is_fitted(self)
        scorer = self._scorer
        names = self._encoder.names[scorer.statistics.layout.features]
        return {
            "parent": names[scorer.parents],
            "child": names[scorer.children],
            "cmi": scorer.information.copy(),
        }

    def _additive(self) -> AdditiveModel:
        return replace(self._scorer.naive_form(), interactions=self._scorer.edges())
