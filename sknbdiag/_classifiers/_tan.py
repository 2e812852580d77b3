"""Tree-augmented naive Bayes.

A fit finds the tree from the pair counts, and adds one table for each of its edges to
naive Bayes's.
"""

from dataclasses import replace

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._additive._model import AdditiveModel
from .._additive._terms import Term, normal_margins
from .._utils._typing import Bools, Floats, Ints, Table
from . import _methods
from ._count_based import CountingClassifier, PairCost
from ._naive_model import naive_model
from ._pair_statistics import PairStatistics
from ._statistics import CountStatistics

#: From this many levels, it pays to leave out those that no row to be scored holds.
_MANY_LEVELS = 32


def _edge(
    naive: AdditiveModel,
    statistics: CountStatistics,
    pairs: PairStatistics,
    parent: int,
    child: int,
) -> Term:
    """Return the table ln P(b|a,c) - ln P(b|c), for parent value a and child value b.

    Added to the child's main effect, it replaces the naive factor by the conditional.
    """
    features, layout = (min(parent, child), max(parent, child)), statistics.layout
    (of_a, first), (of_b, second) = (_axis(statistics, pairs, j) for j in features)
    a, b = layout.pair_index_of[of_a], layout.pair_index_of[of_b]
    # Each of these broadcasts to (classes, first feature's levels, second's).
    n_c, n_a, n_b, n_ab = counts = pairs.cells(a[:, None], b[None])[:4]
    ends, smoothing = (n_a, n_b) if parent < child else (n_b, n_a), statistics.smoothing
    k = statistics.k[child]
    pseudo = smoothing.under_parent(n_c[:, :1, :1], ends[1], k, np.ones(1))
    values = np.log(smoothing.conditional(*ends, n_ab, *pseudo))
    main_effect = naive.main_effects.values[
        of_b[None] if parent < child else of_a[:, None]
    ]
    values = np.subtract(values.transpose(1, 2, 0), main_effect, order="C")
    edge = Term(features, (first, second), values, parent=parent)
    if pairs.rows is not None:
        return edge
    margins = _margins(smoothing.among(n_c)[1], *counts)
    return edge._replace(counts=n_ab.sum(axis=0), margins=margins)


def _axis(
    statistics: CountStatistics, pairs: PairStatistics, j: int
) -> tuple[Ints, Ints]:
    """Return the levels along feature ``j``'s axis of an edge, and its coarse bins."""
    layout, (start, stop) = statistics.layout, statistics.counts.offsets[j : j + 2]
    # A level reads the cells of the level whose counts stand for it.
    levels, sources = np.arange(start, stop), statistics.source[start:stop]
    if pairs.rows is None or len(levels) <= _MANY_LEVELS:
        return levels, np.maximum(sources - start, -1)
    # The first level is always kept, so that the table has a cell.
    held = pairs.rows[:, layout.features.searchsorted(j)]
    levels = np.union1d(layout.level_of[held[held >= 0]], start)
    return levels, np.where(np.isin(sources, levels), levels.searchsorted(sources), -1)


def _margins(alpha: Floats, *counts: Floats) -> Floats:
    """Return an edge's `Term.margins` by the delta method, from its four counts."""
    n_c, n_a, n_b, n_ab = (n + alpha for n in counts)
    variances = 1 / n_ab - 1 / n_a - 1 / n_b - 1 / n_c + 2 * n_ab / n_a / n_b
    return normal_margins(variances.transpose(1, 2, 0))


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


class TAN(CountingClassifier):
    """Tree-augmented naive Bayes (Friedman, Geiger and Goldszmidt, 1997).

    The features form the maximum spanning tree on I(X_i;X_j|C), rooted at the one
    with the most I(X_i;C). A child's factor is (N_cab + α) / (N_ca + α k_j).

    Parameters
    ----------
    categorical_features : "from_dtype", "all" or array-like, default="from_dtype"
        Columns that are categories whatever they hold, by names, indices or a mask.
        The others are read by their type and by what they tell; see ``columns_``.
    text_features : "auto", array-like or None, default="auto"
        The columns whose words are read, by names, indices or a mask. "auto" takes
        sentences, and other strings whose words predict the class. ``X`` may also be
        one sequence of strings.
    n_bins : "auto" or int, default="auto"
        The most bins of a column. "auto" is deciles with finer bins in the tails, and
        a level for each value where the labels show whole numbers to be codes.
    binning : {"quantile", "uniform", "mdl"}, dict or list, default="quantile"
        How to place the bins, or their edges by column; see `Discretizer`.
    missing : {"category", "ignore"}, default="category"
        Whether missing is a level of its own, or adds nothing to a score.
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
        What to do about a category that ``fit`` did not see. It adds nothing to a
        score.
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
        A row for each edge: ``parent``, ``child`` and ``cmi``, their I(X_i;X_j|C).
    pair_coverage_ : dict of ndarray
        For each ``feature``, its ``levels`` and how many are ``paired_levels``.
    feature_importances_ : ndarray of shape (n_features,)
        Each feature's share of how far the terms move the score.
    columns_ : dict of ndarray of shape (n_features,)
        Each ``column`` of ``X``, what it is ``read_as``, and the ``reason``.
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

    _pair_cost = PairCost(24, 16, needs_all=True)
    contributions, drift = _methods.contributions, _methods.drift
    term_table, to_html = _methods.term_table, _methods.to_html

    def _model_of(
        self, statistics: CountStatistics, pairs: PairStatistics
    ) -> AdditiveModel:
        layout, weights = statistics.layout, pairs.conditional_information
        # A feature of one level says nothing, so it can be no parent.
        members = statistics.paired_k > 1
        information = statistics.class_information[layout.features]
        parent_of = spanning_tree(weights, members, information)
        naive, edges = naive_model(statistics), []
        for child in np.flatnonzero(parent_of >= 0):
            ends = np.array([parent_of[child], child])
            edge = _edge(naive, statistics, pairs, *layout.features[ends].tolist())
            cmi = float(weights[layout.pair_of(*np.sort(ends))])
            edges.append(edge._replace(weight=cmi))
        return replace(naive, interactions=tuple(edges))

    @property
    def tree_(self) -> Table:
        """A row for each edge: ``parent``, ``child`` and their ``cmi``."""
        check_is_fitted(self)
        edges, names = self._model.interactions, self._encoder.names
        return {
            "parent": names[[edge.parent for edge in edges]],
            "child": names[[sum(edge.features) - edge.parent for edge in edges]],
            "cmi": np.array([edge.weight for edge in edges], float),
        }
