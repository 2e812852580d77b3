"""Averaged one-dependence estimators.

A fit builds naive Bayes's tables and the conditional ones in `_factors`. A prediction
averages, over the row's values, the model in which that value is the parent of all.
"""

from dataclasses import replace

import numpy as np

from .._additive._model import AdditiveModel
from .._additive._sums import sum_levels
from .._columns._blocks import Block
from .._utils._compile import formula, reordering_kernel
from .._utils._measures import smoothed
from .._utils._typing import Floats, Ints
from ._count_based import CountingClassifier, PairCost
from ._factors import Factors
from ._naive_model import PairDependencies, naive_model
from ._pair_statistics import PairStatistics
from ._statistics import CountStatistics

#: Each parent needs its table with every child.
_PAIR_COST = PairCost(32, 0, needs_all=True)


class ParentMixture(PairDependencies):
    """AODE's score: a mixture over parents of P(c, a) Π P(b|a,c)."""

    remainder = "all dependencies, averaged over parents"

    def __init__(self, statistics: CountStatistics, pairs: PairStatistics) -> None:
        super().__init__(statistics, pairs)
        layout = statistics.layout
        s, parent_s = self.pseudo_counts(statistics.paired_k)
        self.factors = Factors(statistics, pairs, s)
        self.weights = self.parent_weights()
        self.shift = statistics.prior.log_shift(statistics.counts.classes)
        joint = self._joint(parent_s[layout.position_of])
        #: (classes, pair indices + 1): ln P(c, a), and 0 for the index -1.
        self.parents = np.hstack([np.log(joint), np.zeros((len(joint), 1))])

    def _joint(self, s: Floats) -> Floats:
        """Return P(c, a) by class and pair index, with α times each one's ``s``."""
        statistics, layout = self.statistics, self.statistics.layout
        features = layout.features[layout.position_of]
        n_c, alpha = statistics.smoothing.among(statistics.observed[:, features])
        n_a, k = statistics.counts.marginals[:, layout.level_of], statistics.k[features]
        if not statistics.smoothing.shared:
            # It is among the rows that have a level in the parent's feature.
            return smoothed(n_a, n_c.sum(axis=0), alpha * s, alpha.sum(axis=0) * s * k)
        # P(c) is from all the rows, or any level would count for a class with few
        # missing values.
        classes, _ = statistics.smoothing.among(statistics.counts.classes[:, None])
        return classes / classes.sum() * smoothed(n_a, n_c, alpha * s, alpha * s * k)

    def pseudo_counts(self, k: Floats) -> tuple[Floats, Floats]:
        """Return each feature's, as a child and as a parent, in multiples of α."""
        return np.ones(len(k)), np.ones(len(k))

    def parent_weights(self) -> Floats:
        """Return each paired feature's weight in the mixture."""
        return np.ones(len(self.statistics.paired_k))

    @property
    def width(self) -> int:
        return self.statistics.n_classes * max(len(self.weights), 1)

    def log_scores(self, model: AdditiveModel, block: Block) -> Floats:
        pair_indices = self.statistics.pair_indices(block)
        scores = _mix(
            self.factors.totals(pair_indices), self.parents, pair_indices, self.weights
        )
        scores += self.shift
        # A row with no parent has only its texts to go by.
        scores = np.where(np.isfinite(scores), scores, model.intercept)
        if len(future := model.encoder.future_levels):
            # A date past the training range has no pairs, so it keeps its naive factor.
            naive = np.zeros(model.main_effects.values.shape)
            naive[future] = model.main_effects.values[future]
            scores += sum_levels(block, naive)
        return scores + model.text_scores(block) if model.texts else scores


class WeightedParentMixture(ParentMixture):
    """The same mixture, with informative parents weighted more, and less smoothing."""

    def pseudo_counts(self, k: Floats) -> tuple[Floats, Floats]:
        return 1 / k, 1 / k / self.statistics.n_classes

    def parent_weights(self) -> Floats:
        return self.statistics.class_information[self.statistics.layout.features]


@reordering_kernel
def _mix(
    totals: Floats, parents: Floats, pair_indices: Ints, weights: Floats
) -> Floats:
    """Return the log of the parents' weighted mean probability; not finite with none.

    ``totals`` is (rows, classes, paired features), ``parents`` (classes, pair indices +
    1), ``pair_indices`` (rows, paired features) and the result (rows, classes). Parents
    that all have weight 0 are weighted equally.
    """
    n_rows, n_classes, width = totals.shape
    out, log_weights = np.empty((n_rows, n_classes)), np.empty(width)
    # Padded to whole vectors, with values that add nothing.
    shares, logs = np.empty(width), np.empty(-(-width // 16) * 16)
    for j in range(len(logs)):
        logs[j] = -np.inf
    for j in range(width):
        log_weights[j] = np.log(weights[j])
    for r in range(n_rows):
        whole = count = 0.0
        for j in range(width):
            whole += weights[j] * (pair_indices[r, j] >= 0)
            count += pair_indices[r, j] >= 0
        for j in range(width):
            shares[j] = (
                -np.inf if pair_indices[r, j] < 0 else log_weights[j] if whole else 0.0
            )
        for c in range(n_classes):
            best, total = -np.inf, 0.0
            for j in range(width):
                logs[j] = totals[r, c, j] + parents[c, pair_indices[r, j]] + shares[j]
                best = logs[j] if logs[j] > best else best
            for j in range(len(logs)):
                total += _exp(logs[j] - best)
            out[r, c] = best + np.log(total / (whole if whole else count))
    return out


@formula
def _exp(x: float) -> float:
    """Return exp(x) for x <= 0, within 1e-13, in arithmetic that vectorizes."""
    # Nine terms of the series for exp(x / 128), then squared seven times.
    x = (x if x > -40 else -40.0) * (1 / 128)
    result = 1.0
    for n in range(9, 0, -1):
        result = 1 + result * (x * (1 / n))
    for _ in range(7):
        result *= result
    return result


class AODE(CountingClassifier):
    """Averaged one-dependence estimators (Webb, Boughton and Wang, 2005).

    Each of a row's values in turn is the parent of all the others, and the score is
    the mean of these models: (N_ca + α) / (n + α K k_i) Π (N_cab + α) / (N_ca + α k_j).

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
    WAODE : Gives informative parents more weight.
    TAN : Gives each feature one parent.
    DependencyDiagnostics : Says which of the classifiers a table needs.

    Examples
    --------
    Neither feature says anything alone, but the pair decides the class.

    >>> from sknbdiag import AODE
    >>> X = [["a", "a"], ["a", "b"], ["b", "a"], ["b", "b"]] * 20
    >>> y = ["same", "other", "other", "same"] * 20
    >>> AODE().fit(X, y).predict([["b", "b"], ["a", "b"]]).tolist()
    ['same', 'other']
    """

    _pair_cost = _PAIR_COST

    def _model_of(
        self, statistics: CountStatistics, pairs: PairStatistics
    ) -> AdditiveModel:
        mixture = ParentMixture(statistics, pairs)
        return replace(naive_model(statistics), dependencies=mixture)


class WAODE(CountingClassifier):
    """`AODE` with parents weighted by their information about the class.

    Parent i has weight I(X_i;C), and the model (N_ca + α / (K k_i)) / (n + α)
    Π (N_cab + α / k_j) / (N_ca + α) (Jiang and Zhang, 2006).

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
    AODE : Gives all parents the same weight.
    DependencyDiagnostics : Says which of the classifiers a table needs.

    Examples
    --------
    Neither feature says anything alone, but the pair decides the class.

    >>> from sknbdiag import WAODE
    >>> X = [["a", "a"], ["a", "b"], ["b", "a"], ["b", "b"]] * 20
    >>> y = ["same", "other", "other", "same"] * 20
    >>> WAODE().fit(X, y).predict([["b", "b"], ["a", "b"]]).tolist()
    ['same', 'other']
    """

    _pair_cost = _PAIR_COST

    def _model_of(
        self, statistics: CountStatistics, pairs: PairStatistics
    ) -> AdditiveModel:
        mixture = WeightedParentMixture(statistics, pairs)
        return replace(naive_model(statistics), dependencies=mixture)
