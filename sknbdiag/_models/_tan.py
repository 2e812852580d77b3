"""Tree-augmented naive Bayes."""

from functools import cached_property
from math import prod

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._base._typing import Bools, Floats, Ints, Table
from .._encoding._blocks import Block
from ._additive import AdditiveModel, Interactions, Term, normal_margins
from ._counted_profiles import ProfiledByCounts
from ._parameters import ModelParameters
from ._reviewed import WithReview
from ._scorer import Scorer
from ._statistics import CellCounts, CountStatistics, PairStatistics
from ._terms import RowTerms


class TANScorer(Scorer):
    """The naive score, with P(b|a,c) in place of P(b|c) along the edges of a tree.

    An edge is a fixed table, ln P(b|a,c) - ln P(b|c), so the additive form scores it.
    ``parents``, ``children`` and their ``information`` are (edges,).
    """

    pair_bytes = (24, 16)
    needs_all_pairs = True

    def __init__(self, statistics: CountStatistics, pairs: PairStatistics) -> None:
        super().__init__(statistics, pairs)
        layout, weights = statistics.layout, pairs.conditional_information
        # A feature of one level is no evidence, so it can be no parent.
        members = statistics.paired_k > 1
        information = statistics.class_information[layout.features]
        parent_of = spanning_tree(weights, members, information)
        children = np.flatnonzero(parent_of >= 0)
        ends = np.stack([parent_of[children], children])
        self.information = weights[layout.pair_of(*np.sort(ends, axis=0))]
        self.parents, self.children = layout.features[ends]
        self._edges = [
            self._edge(pairs, parent, child)
            for parent, child in layout.features[ends].T.tolist()
        ]
        # From the bare edges, so that predicting never works out `interactions`.
        self.stacked = Interactions.of(self._edges, self.offsets, statistics.n_classes)

    def _levels(self, feature: int) -> slice:
        return slice(self.offsets[feature], self.offsets[feature + 1])

    def _counts(self, pairs: PairStatistics, features: tuple[int, ...]) -> CellCounts:
        """Return two rising features' counts, as (classes, levels, levels)."""
        a, b = (self.statistics.layout.slot_of[self._levels(j)] for j in features)
        return pairs.cells(a[:, None], b[None])

    def _edge(self, pairs: PairStatistics, parent: int, child: int) -> Term:
        features = min(parent, child), max(parent, child)
        n_c, n_a, n_b, n_ab = self._counts(pairs, features)[:4]
        ends = (n_a, n_b) if parent < child else (n_b, n_a)
        k, smoothing = self.statistics.k[child], self.statistics.smoothing
        pseudo = smoothing.under_parent(n_c[:, :1, :1], ends[1], k, np.ones(1))
        factors = smoothing.conditional(*ends, n_ab, *pseudo)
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
            _, alpha = self.statistics.smoothing.among(cells.n_c)
            n_c, n_a, n_b, n_ab = (n + alpha for n in cells[:4])
            variances = 1 / n_ab - 1 / n_a - 1 / n_b - 1 / n_c + 2 * n_ab / n_a / n_b
            margins = normal_margins(variances.transpose(1, 2, 0))
            terms.append(edge._replace(counts=cells.n_ab.sum(axis=0), margins=margins))
        return terms

    def joint_importances(self) -> dict[tuple[int, ...], float]:
        # The edges are fixed tables, so no other pairs need stand for them.
        return AdditiveModel.joint_importances(self)

    @cached_property
    def _child_and_parent(self) -> Ints:
        """`Interactions.owners`, in the order in which an edge is worded."""
        ends = np.column_stack([self.children, self.parents]).astype(np.int32)
        return ends.repeat([prod(edge.shape) for edge in self._edges], axis=0)

    def joint_terms(self, block: Block) -> list[RowTerms]:
        # The score is all fixed tables, so the scorer's remainder is passed over.
        (edges,) = AdditiveModel.joint_terms(self, block)
        return [edges._replace(owners=self._child_and_parent, wording="{} given {}")]


def spanning_tree(weights: Floats, members: Bools, merits: Floats) -> Ints:
    """Return each feature's parent, or -1, in the maximum spanning tree of ``members``.

    ``weights`` is by feature pair, and the other arrays by feature. The root is the
    member of most merit. This is Prim's algorithm.
    """
    width = len(members)
    parents = np.full(width, -1)
    if not members.any():
        return parents
    # Ranks never tie: of equal weights the earlier pair wins. So the tree is unique.
    ranks = np.empty(len(weights))
    ranks[np.argsort(-weights, kind="stable")] = np.arange(len(weights))
    costs = np.zeros((width, width))
    costs[np.triu_indices(width, 1)] = ranks
    costs += costs.T
    outside, cheapest = members.copy(), np.full(width, np.inf)
    newest = np.where(members, merits, -np.inf).argmax()
    for _ in range(members.sum() - 1):
        outside[newest], cheapest[newest] = False, np.inf
        closer = outside & (costs[newest] < cheapest)
        cheapest[closer], parents[closer] = costs[newest, closer], newest
        newest = cheapest.argmin()
    return parents


class TAN(ProfiledByCounts, WithReview[ModelParameters]):
    """Tree-augmented naive Bayes (Friedman, Geiger and Goldszmidt, 1997).

    The features form the maximum spanning tree on I(X_i;X_j|C), rooted at the one
    with the most I(X_i;C). A child's factor is (N_cab + α) / (N_ca + α k_j).

    Parameters
    ----------
    categorical_features : "from_dtype", "all" or array-like, default="from_dtype"
        Categoricals, booleans and strings other than text are categories. Names,
        indices or a mask add numeric columns to them. Other columns are binned.
    text_features : "auto", array-like or None, default="auto"
        The columns whose words are read: those that hold free text, or those given by
        names, indices or a mask. ``X`` may also be one sequence of strings.
    n_bins : "auto" or int, default="auto"
        The most bins of a column. "auto" is deciles with finer cuts in the tails, and
        a level for each value where the labels show whole numbers to be codes.
    binning : {"quantile", "uniform", "mdl"}, dict or list, default="quantile"
        How to place the bins, or their edges by column; see `Discretizer`.
    missing : {"category", "ignore"}, default="category"
        Whether missing is a level of its own, or no evidence.
    alpha : "auto" or float, default="auto"
        Additive smoothing. "auto" shares a cell's pseudo-counts among the classes as
        the rows are shared. A number is Laplace's, the same for every class.
    min_frequency : int, float or None, default=None
        Categories under this count, or this share of the rows, are pooled.
    class_prior : "uniform", array-like or None, default=None
        Probabilities in the order of ``classes_``. None is Laplace's estimate.
    class_weight : "balanced", dict or None, default=None
        Multiplies each class's prior, and never its counts. "balanced" divides by the
        classes' shares. A class that a dict leaves out has weight 1.
    costs : dict, array-like or None, default=None
        By class, the cost of missing one of its rows (1 if left out); or a (true,
        predicted) matrix in the order of ``classes_``. `predict` takes the lowest
        expected cost. The probabilities do not change, so it may be set after ``fit``.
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
