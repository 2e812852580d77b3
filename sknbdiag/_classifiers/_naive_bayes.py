"""The `NaiveBayes` estimator. Its model comes from `_naive_model`, unchanged."""

from .._additive._model import AdditiveModel
from . import _methods
from ._count_based import CountingClassifier
from ._naive_model import naive_model
from ._pair_statistics import PairStatistics
from ._statistics import CountStatistics


class NaiveBayes(CountingClassifier):
    """Naive Bayes on a table of any column types.

    The score of class c is ln P(c) + Σ ln P(x_i|c), with P(a|c) = (N_ca + α) /
    (N_c + α k_i). On category codes, and with a number for ``alpha``, it is
    scikit-learn's ``CategoricalNB``.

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
        Bytes that `explain` may use. This model has no pair tables.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    class_count_, class_log_prior_ : ndarray of shape (n_classes,)
        The weight of each class, and the logarithm of its prior.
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
    DependencyDiagnostics : Says whether this model is good enough, and why not.
    WeightedGNB : Stacks and boosts count tables; usually the most accurate.

    Examples
    --------
    >>> from sknbdiag import NaiveBayes
    >>> X = [[21, "rent"], [25, "rent"], [48, "own"], [53, None], [60, "own"]]
    >>> model = NaiveBayes(n_bins=2).fit(X, ["no", "no", "yes", "yes", "yes"])
    >>> model.predict([[57, "own"], [19, "boat"]]).tolist()
    ['yes', 'no']
    """

    contributions, drift = _methods.contributions, _methods.drift
    term_table, to_html = _methods.term_table, _methods.to_html

    def _model_of(
        self, statistics: CountStatistics, pairs: PairStatistics
    ) -> AdditiveModel:
        return naive_model(statistics)
