"""Hidden naive Bayes."""

from dataclasses import replace

import numpy as np

from .._base._typing import Bools, Floats
from .._encoding._blocks import Block
from .._numerics._measures import smoothed
from ._counted_profiles import ProfiledByRows
from ._factors import Factors
from ._scorer import Scorer
from ._statistics import CountStatistics, PairStatistics
from ._terms import RowTerms


class HNBScorer(Scorer):
    """Each value's factor is a mixture of P(b|a,c) over the row's other values."""

    pair_bytes = (32, 0)
    needs_all_pairs = True

    def __init__(self, statistics: CountStatistics, pairs: PairStatistics) -> None:
        super().__init__(statistics, pairs)
        k, information = statistics.paired_k, pairs.conditional_information
        self.factors = Factors(statistics, pairs, 1 / k, information)
        #: (paired features, paired features): I(X_i;X_j|C), with a diagonal of 0.
        self.weights = np.zeros((len(k), len(k)))
        self.weights[statistics.layout.pairs] = information
        self.weights += self.weights.T

    def prior(self, class_counts: Floats) -> Floats:
        # Pseudo-counts in the classes' own shares would leave an empty class no prior.
        alpha, n = self.statistics.smoothing.each or 1.0, class_counts.sum()
        prior = smoothed(class_counts, n, alpha / self.statistics.n_classes, alpha)
        return np.log(prior) + self.prior_shift(class_counts)

    def likelihood(self, n_c: Floats, n_a: Floats, k: Floats, alpha: Floats) -> Floats:
        return smoothed(n_a, n_c, alpha / k, alpha)

    def block_width(self) -> int:
        return self.statistics.n_classes * max(len(self.weights), 1)

    def _mixed(self, block: Block) -> tuple[Floats, Bools]:
        """Return ln of each mixture, and a mask of the children that have a parent.

        They are (rows, classes, paired features) and (rows, paired features).
        """
        slots = self.statistics.slots(block)
        totals = self.factors.totals(slots)
        # Parents' weights are normalized over those that the row has. Most rows have
        # them all, so only the rows with gaps need a product.
        weight = np.tile(self.weights.sum(axis=0), (len(slots), 1))
        gaps = np.flatnonzero((slots < 0).any(axis=1))
        held = slots[gaps] >= 0
        weight[gaps] = np.einsum("ri,ij->rj", held, self.weights) * held
        has_parent = weight > 0
        totals /= np.where(has_parent, weight, 1)[:, None]
        rows, orphans = np.divmod(np.flatnonzero(~has_parent), slots.shape[1] or 1)
        totals[rows, :, orphans] = 1
        return np.log(totals, out=totals), has_parent

    def log_scores(self, block: Block) -> Floats:
        mixed, has_parent = self._mixed(block)
        # A child with no parent takes its naive factor.
        levels = block.dense(self.statistics.layout.features)
        orphans = Block.from_dense(np.where(has_parent, np.int32(-1), levels))
        return mixed.sum(axis=2) + self.naive_scores(
            replace(orphans, texts=block.texts)
        )

    def joint_terms(self, block: Block) -> list[RowTerms]:
        """Return, as each child's own term, its mixture less its naive factor."""
        mixed, has_parent = self._mixed(block)
        features = self.statistics.layout.features
        values = self.singles.take(block.dense(features), axis=0)
        np.subtract(mixed.swapaxes(1, 2), values, out=values)
        terms = RowTerms.computed(
            "interaction", values, features[:, None], "{} given the others"
        )
        terms.lines[~has_parent] = -1
        return [terms]


class HNB(ProfiledByRows):
    """Hidden naive Bayes (Jiang, Zhang and Cai, 2009).

    Each feature has a hidden parent: its factor is the mean over the other features
    i of (N_cab + α / k_j) / (N_ca + α), weighed by I(X_i;X_j|C).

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

    _scorer_type = HNBScorer
