"""Hidden naive Bayes.

A fit builds naive Bayes's tables and the conditional ones in `_factors`. A prediction
replaces each value's naive factor by a mixture of its conditional ones.
"""

from dataclasses import replace

import numpy as np

from .._additive._model import AdditiveModel
from .._additive._row_terms import RowTerms
from .._columns._blocks import Block
from .._utils._measures import smoothed
from .._utils._typing import Bools, Floats
from . import _methods
from ._count_based import CountingClassifier, PairCost
from ._factors import Factors
from ._naive_model import PairDependencies, naive_model
from ._pair_statistics import PairStatistics
from ._statistics import CountStatistics


class HiddenParents(PairDependencies):
    """Each value's factor is a mixture of P(b|a,c) over the row's other values."""

    def __init__(self, statistics: CountStatistics, pairs: PairStatistics) -> None:
        super().__init__(statistics, pairs)
        k, information = statistics.paired_k, pairs.conditional_information
        self.factors = Factors(statistics, pairs, 1 / k, information)
        #: (paired features, paired features): I(X_i;X_j|C), with a diagonal of 0.
        self.weights = np.zeros((len(k), len(k)))
        self.weights[statistics.layout.pairs] = information
        self.weights += self.weights.T

    @property
    def width(self) -> int:
        return self.statistics.n_classes * max(len(self.weights), 1)

    def _mixed(self, block: Block) -> tuple[Floats, Bools]:
        """Return ln of each mixture, and a mask of the children that have a parent.

        They are (rows, classes, paired features) and (rows, paired features).
        """
        pair_indices = self.statistics.pair_indices(block)
        totals = self.factors.totals(pair_indices)
        # Parents' weights are normalized over those that the row has. Most rows have
        # them all, so only the rows with unknown values need a product.
        weight = np.tile(self.weights.sum(axis=0), (len(pair_indices), 1))
        partial = np.flatnonzero((pair_indices < 0).any(axis=1))
        held = pair_indices[partial] >= 0
        weight[partial] = np.einsum("ri,ij->rj", held, self.weights) * held
        has_parent = weight > 0
        totals /= np.where(has_parent, weight, 1)[:, None]
        rows, orphans = np.divmod(
            np.flatnonzero(~has_parent), pair_indices.shape[1] or 1
        )
        totals[rows, :, orphans] = 1
        return np.log(totals, out=totals), has_parent

    def log_scores(self, model: AdditiveModel, block: Block) -> Floats:
        mixed, has_parent = self._mixed(block)
        # A child with no parent takes its naive factor.
        levels = block.dense(self.statistics.layout.features)
        orphans = Block.from_dense(np.where(has_parent, np.int32(-1), levels))
        return mixed.sum(axis=2) + model.table_scores(
            replace(orphans, texts=block.texts)
        )

    def terms(self, model: AdditiveModel, block: Block) -> list[RowTerms]:
        """Return, as each child's own term, its mixture less its naive factor."""
        mixed, has_parent = self._mixed(block)
        features = self.statistics.layout.features
        values = model.main_effects.values.take(block.dense(features), axis=0)
        np.subtract(mixed.swapaxes(1, 2), values, out=values)
        terms = RowTerms.computed(
            "interaction", values, features[:, None], "{} given the others"
        )
        terms.cells[~has_parent] = -1
        return [terms]


def _likelihood(n_c: Floats, n_a: Floats, k: Floats, alpha: Floats) -> Floats:
    """Return (N_ca + α / k) / (N_c + α), for a value that has no parent."""
    return smoothed(n_a, n_c, alpha / k, alpha)


def _log_prior(statistics: CountStatistics) -> Floats:
    # Pseudo-counts in the classes' own shares would leave an empty class no prior.
    n_c, alpha = statistics.counts.classes, statistics.smoothing.each or 1.0
    prior = smoothed(n_c, n_c.sum(), alpha / statistics.n_classes, alpha)
    return np.log(prior) + statistics.prior.log_shift(n_c)


class HNB(CountingClassifier):
    """Hidden naive Bayes (Jiang, Zhang and Cai, 2009).

    Each feature has a hidden parent: its factor is the mean over the other features
    i of (N_cab + α / k_j) / (N_ca + α), weighted by I(X_i;X_j|C).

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
    AODE : Averages whole models, in place of each feature's parents.
    DependencyDiagnostics : Says which of the classifiers a table needs.

    Examples
    --------
    Neither feature says anything alone, but the pair decides the class.

    >>> from sknbdiag import HNB
    >>> X = [["a", "a"], ["a", "b"], ["b", "a"], ["b", "b"]] * 20
    >>> y = ["same", "other", "other", "same"] * 20
    >>> HNB().fit(X, y).predict([["b", "b"], ["a", "b"]]).tolist()
    ['same', 'other']
    """

    _pair_cost = PairCost(32, 0, needs_all=True)
    _measures_dependencies = True
    contributions, drift = _methods.contributions, _methods.drift

    def _model_of(
        self, statistics: CountStatistics, pairs: PairStatistics
    ) -> AdditiveModel:
        return replace(
            naive_model(statistics, _likelihood),
            intercept=_log_prior(statistics),
            dependencies=HiddenParents(statistics, pairs),
        )
