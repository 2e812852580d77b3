"""The generalized naive Bayes classifiers of Stephens et al."""

from typing import Any

import numpy as np

from .._parameters import GIB
from .._typing import Table
from ._counting_base import CountingClassifier
from ._gnb_scorer import AsymmetricScorer, GNBScorer, SymmetricScorer
from ._terms import by_row_and_class


class BaseGNB(CountingClassifier):
    """Adds the choice of pairs to the counting classifier's parameters."""

    _scorer: GNBScorer

    def __init__(
        self,
        *,
        categorical_features: Any = "from_dtype",
        n_bins: int = 10,
        binning: Any = "quantile",
        missing: str = "category",
        alpha: float = 1.0,
        min_frequency: float | None = None,
        class_prior: Any = None,
        n_jobs: int | None = None,
        max_memory: float = GIB,
        min_epsilon: float = 2.0,
        smoothing: str = "shrink",
        significance_test: str = "normal",
    ) -> None:
        super().__init__(
            categorical_features=categorical_features,
            n_bins=n_bins,
            binning=binning,
            missing=missing,
            alpha=alpha,
            min_frequency=min_frequency,
            class_prior=class_prior,
            n_jobs=n_jobs,
            max_memory=max_memory,
        )
        self.min_epsilon = min_epsilon
        self.smoothing = smoothing
        self.significance_test = significance_test

    def factorization(self, X: Any) -> Table:
        """Return the value pairs that each row's score joins.

        Parameters
        ----------
        X : table of shape (n_samples, n_features)
            Rows with the columns seen in ``fit``.

        Returns
        -------
        dict of ndarray
            A line per row, class and pair, in the order taken: ``row`` (the position
            in ``X``), ``class``, ``feature_a``, ``value_a``, ``feature_b``,
            ``value_b``, ``epsilon`` (ε) and ``score_error`` (δ_s).
        """
        table = self._read_fitted(X)
        encoder, evidence = self._encoder, self._scorer.evidence
        block = self._whole_block(table, len(evidence.layout.features) // 2 + 1)
        parts = []
        for choice in self._scorer.choices(block):
            part = {"row": choice.rows, "class": choice.classes}
            part |= encoder.pair_columns(*choice.levels.T)
            significance, _ = evidence.measure(evidence.cells(*choice.slots))
            part["epsilon"] = significance[choice.classes, np.arange(len(choice.rows))]
            parts.append(part | {"score_error": choice.corrections})
        return by_row_and_class(parts, self.classes_)


class SymmetricGNB(BaseGNB):
    """Generalized (not Gaussian) naive Bayes, with the same pairs for all classes.

    Each row's value pairs are taken by falling abs(ε), the largest over the classes,
    skipping any that shares a feature with one already taken. Each pair adds its
    δ_s(ξ|c), equation 3.12, to every class's naive score.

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
        Bytes for pair tables. Levels that do not fit stay naive, with a warning.
    min_epsilon : float, default=2.0
        A value pair qualifies when abs(ε), equation 9.1, exceeds this.
    smoothing : {"shrink", "laplace", "paper"}, default="shrink"
        "shrink" pulls each pair toward independence, and "laplace" toward uniform.
        "paper" adds a half to every count, whatever ``alpha`` is.
    significance_test : {"normal", "exact"}, default="normal"
        ε itself, or the binomial p-value as a z, which suits small samples.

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

    References
    ----------
    Stephens, Flores Huerta and Ruíz Linares, "When is the Naive Bayes approximation
    not so naive?", Machine Learning, 2017, section 9.

    Examples
    --------
    Neither feature says anything alone, but the pair decides the class.

    >>> from sknbdiag import SymmetricGNB
    >>> X = [["a", "a"], ["a", "b"], ["b", "a"], ["b", "b"]] * 20
    >>> y = ["same", "other", "other", "same"] * 20
    >>> SymmetricGNB().fit(X, y).predict([["b", "b"], ["a", "b"]]).tolist()
    ['same', 'other']
    """

    _scorer_type = SymmetricScorer


class AsymmetricGNB(BaseGNB):
    """Generalized (not Gaussian) naive Bayes, with each class's own pairs.

    For each class, a row's value pairs are taken by that class's falling abs(ε),
    skipping any that shares a feature with one already taken. Each pair adds its
    δ_s(ξ|c), equation 3.12, to that class's naive score.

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
        Bytes for pair tables. Levels that do not fit stay naive, with a warning.
    min_epsilon : float, default=2.0
        A value pair qualifies when abs(ε), equation 9.1, exceeds this.
    smoothing : {"shrink", "laplace", "paper"}, default="shrink"
        "shrink" pulls each pair toward independence, and "laplace" toward uniform.
        "paper" adds a half to every count, whatever ``alpha`` is.
    significance_test : {"normal", "exact"}, default="normal"
        ε itself, or the binomial p-value as a z, which suits small samples.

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

    >>> from sknbdiag import AsymmetricGNB
    >>> X = [["a", "a"], ["a", "b"], ["b", "a"], ["b", "b"]] * 20
    >>> y = ["same", "other", "other", "same"] * 20
    >>> AsymmetricGNB().fit(X, y).predict([["b", "b"], ["a", "b"]]).tolist()
    ['same', 'other']
    """

    _scorer_type = AsymmetricScorer
