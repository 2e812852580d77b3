"""Tree-augmented naive Bayes."""

from functools import cached_property
from math import prod

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._base._compile import formula, kernel
from .._base._typing import Bools, Floats, Ints, Table
from .._counts._layout import pair_index
from .._encoding._blocks import Block
from ._additive import AdditiveModel, Interactions, Term, normal_margins
from ._counting_classifier import CountingClassifier
from ._kernels import sum_dense
from ._left_out import LeftOutRows
from ._parameters import ModelParameters
from ._readable import WithTermTables
from ._scorer import Scorer
from ._statistics import DECIMALS, CellCounts, CountStatistics, PairStatistics
from ._terms import RowTerms

# What a count of 0, 1, 2, ... adds to N ln N when it grows by one.
_STEPS = np.diff(np.arange(2**14) * np.log(np.arange(2**14).clip(1)))


class TANScorer(Scorer):
    """The naive score, with P(b|a,c) in place of P(b|c) along the edges of a tree.

    An edge is a fixed table, ln P(b|a,c) - ln P(b|c), so the additive form scores it.
    ``parents``, ``children`` and their ``information`` are (edges,).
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
        children = np.flatnonzero(parents >= 0)
        ends = np.stack([parents[children], children])
        self.information = weights[0, layout.pair_of(*np.sort(ends, axis=0))]
        self.parents, self.children = layout.features[ends]
        self._edges = [
            self._edge(pairs, parent, child)
            for parent, child in layout.features[ends].T.tolist()
        ]
        self.stacked = Interactions.of(self._edges, self.offsets, statistics.n_classes)

    def _levels(self, feature: int) -> slice:
        return slice(self.offsets[feature], self.offsets[feature + 1])

    def _counts(self, pairs: PairStatistics, features: tuple[int, ...]) -> CellCounts:
        """Return two rising features' counts, as (classes, levels, levels)."""
        a, b = (self.statistics.layout.slot_of[self._levels(j)] for j in features)
        return pairs.cells(a[:, None], b[None])

    def _edge(self, pairs: PairStatistics, parent: int, child: int) -> Term:
        features = min(parent, child), max(parent, child)
        cells = self._counts(pairs, features)
        n_parent = cells.n_a if parent < child else cells.n_b
        factors = self.likelihood(n_parent, cells.n_ab, self.statistics.k[child])
        naive = self.singles[self._levels(child)]
        values = np.log(factors).transpose(1, 2, 0) - (
            naive if parent < child else naive[:, None]
        )
        # A level reads the cells of the level that stands for it.
        sources = (self.statistics.source[self._levels(j)] for j in features)
        codes = tuple(
            np.maximum(source - self.offsets[j], -1)
            for source, j in zip(sources, features, strict=True)
        )
        return Term(features, codes, values)

    @cached_property
    def interactions(self) -> list[Term]:  # type: ignore[override]
        """The edges, with their counts, and their intervals by the delta method."""
        pairs, terms = PairStatistics(self.statistics), []
        for edge in self._edges:
            cells = self._counts(pairs, edge.features)
            n_c, n_a, n_b, n_ab = (n + self.statistics.alpha for n in cells[:4])
            variances = 1 / n_ab - 1 / n_a - 1 / n_b - 1 / n_c + 2 * n_ab / n_a / n_b
            margins = normal_margins(variances.transpose(1, 2, 0))
            terms.append(edge._replace(counts=cells.n_ab.sum(axis=0), margins=margins))
        return terms

    def strongest_pairs(self) -> dict[tuple[int, ...], float]:
        return {term.features: term.importance for term in self.interactions}

    @cached_property
    def _child_and_parent(self) -> Ints:
        """`Interactions.owners`, in the order in which an edge is worded."""
        ends = np.column_stack([self.children, self.parents]).astype(np.int32)
        return ends.repeat([prod(edge.shape) for edge in self._edges], axis=0)

    def joint_terms(self, block: Block) -> list[RowTerms]:
        # The score is all fixed tables, so the scorer's remainder is passed over.
        (edges,) = AdditiveModel.joint_terms(self, block)
        return [edges._replace(owners=self._child_and_parent, wording="{} given {}")]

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
        factors = np.log(self.likelihood(n_parent, n_ab, statistics.paired_k))
        # Each of those replaces its child's naive factor.
        naive = sum_dense(
            np.where(used, rows.levels[:, layout.features], -1), self.singles
        )
        naive[rows.own] = (self.own_singles(rows)[:, layout.features] * used).sum(
            axis=1
        )
        corrections = np.einsum("crf,rf->rc", factors, used.astype(float)) - naive
        return self.left_out_naive_scores(rows) + corrections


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
        scorer, names = self._scorer, self._encoder.names
        return {
            "parent": names[scorer.parents],
            "child": names[scorer.children],
            "cmi": scorer.information.copy(),
        }
