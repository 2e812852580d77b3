"""The generalized naive Bayes classifiers of Stephens et al.

A fit ranks the value pairs that are significantly dependent. A prediction matches the
row's values along that ranking, and corrects the naive score by the pairs that it took.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .._additive._explanations import by_row_and_class, whole_block
from .._additive._model import AdditiveModel
from .._additive._row_terms import RowTerms
from .._additive._sums import sum_dense
from .._columns._blocks import Block
from .._utils._measures import PAPER, single_probability
from .._utils._parameters import GIB, checked_by, options
from .._utils._typing import Bools, Floats, Ints, Table
from . import _methods
from ._count_based import CountingClassifier, PairCost
from ._matching import best_first, match_ranked, qualifies
from ._naive_model import PairDependencies, laplace_likelihood, naive_model
from ._pair_statistics import PairStatistics
from ._parameters import PairParameters
from ._statistics import CountStatistics


class Ranking(NamedTuple):
    """The value pairs that qualify for some ``classes``, best first.

    ``first`` and ``second`` are their (ranks,) pair indices. ``corrections`` is δ_s as
    (ranks + 1, those classes), with a last row of 0 for rank -1.
    """

    classes: slice
    first: Ints
    second: Ints
    corrections: Floats


def _papers_likelihood(n_c: Floats, n_a: Floats, k: Floats, alpha: Floats) -> Floats:
    """Return (N_ca + ½) / (N_c + 1)."""
    return np.asarray(single_probability(n_c, n_a, k, alpha, PAPER))


class PairCorrections(PairDependencies):
    """The δ_s of the pairs that each row's values choose, added to the naive score.

    If they are ``symmetric``, one choice of pairs serves all the classes.
    """

    #: Whether a pair corrects only the classes in which it qualifies.
    _only_where_significant = False

    def __init__(
        self, statistics: CountStatistics, pairs: PairStatistics, symmetric: bool
    ) -> None:
        super().__init__(statistics, pairs)
        self.threshold = statistics.pair_parameters.min_epsilon
        groups = [slice(c, c + 1) for c in range(statistics.n_classes)]
        if symmetric:
            groups = [slice(0, statistics.n_classes)]
        if (key := (type(self), symmetric, self.threshold)) not in pairs.rankings:
            pairs.rankings[key] = [self._rank(pairs, classes) for classes in groups]
        self.rankings: list[Ranking] = pairs.rankings[key]

    @cached_property
    def naive(self) -> AdditiveModel:
        """The naive Bayes that these correct, which is smoothed as they are."""
        is_papers = self.statistics.pair_parameters.smoothing == "paper"
        return naive_model(
            self.statistics, _papers_likelihood if is_papers else laplace_likelihood
        )

    def model(self) -> AdditiveModel:
        """Return the generalized naive Bayes that has these corrections."""
        return replace(self.naive, dependencies=self)

    def _rank(self, pairs: PairStatistics, classes: slice) -> Ranking:
        strength, ratios = pairs.measures[0][classes], pairs.measures[1][classes]
        strongest = strength.max(axis=0)
        found = np.flatnonzero(qualifies(strongest, self.threshold))
        ratios = ratios.take(found, axis=1)
        order = best_first(strongest[found], ratios)
        cells = found if pairs.needed is None else pairs.needed[found]
        first, second = (
            s[order].astype("i4") for s in self.statistics.layout.pair_indices_of(cells)
        )
        corrections = np.zeros((len(cells) + 1, len(ratios)))
        np.log(ratios.T[order], out=corrections[:-1])
        if self._only_where_significant:
            corrections[:-1] *= qualifies(strength.T[found[order]], self.threshold)
        return Ranking(classes, first, second, corrections)

    def _matches(self, pair_indices: Ints) -> Iterator[tuple[Ranking, Ints]]:
        """Yield each ranking, with the (rows, pairs taken) ranks taken from it."""
        n_pair_indices = self.statistics.layout.n_pair_indices
        for ranking in self.rankings:
            yield (
                ranking,
                match_ranked(
                    pair_indices, ranking.first, ranking.second, n_pair_indices
                ),
            )

    def corrections(self, block: Block) -> Floats:
        """Return the (rows, classes) sums of δ_s."""
        matches = self._matches(self.statistics.pair_indices(block))
        return np.hstack([sum_dense(taken, r.corrections) for r, taken in matches])

    def correction_terms(self, block: Block) -> Floats:
        """Return δ_s as (rows, pairs taken, classes), padded with 0."""
        matches = self._matches(self.statistics.pair_indices(block))
        return np.dstack([r.corrections.take(taken, axis=0) for r, taken in matches])

    def log_scores(self, model: AdditiveModel, block: Block) -> Floats:
        return model.table_scores(block) + self.corrections(block)

    @cached_property
    def _pair_features(self) -> list[Ints]:
        """For each ranking, the (ranks, 2) features."""
        layout = self.statistics.layout
        feature_of = layout.features[layout.position_of].astype(np.int32)
        return [feature_of[np.column_stack([r.first, r.second])] for r in self.rankings]

    def terms(self, model: AdditiveModel, block: Block) -> list[RowTerms]:
        """Return the pairs that each row takes: a pair's rank is its cell."""
        matches = self._matches(self.statistics.pair_indices(block))
        return [
            RowTerms(
                "interaction", taken, ranking.corrections, features, ranking.classes
            )
            for (ranking, taken), features in zip(
                matches, self._pair_features, strict=True
            )
        ]


class SharedCorrections(PairCorrections):
    """The symmetric matching, in which a pair corrects only where it is significant."""

    _only_where_significant = True

    @cached_property
    def _corrects(self) -> Bools:
        """(ranks + 1, classes): whether the pair has a term in the class."""
        return self.rankings[0].corrections != 0

    def terms(self, model: AdditiveModel, block: Block) -> list[RowTerms]:
        (terms,) = super().terms(model, block)
        return [terms._replace(is_listed=self._corrects)]


@dataclass(frozen=True, eq=False)
class AsymmetricParameters(PairParameters):
    """The parameters of `AsymmetricGNB`."""

    matching: str = checked_by(options("per_class", "shared"))


#: The two classifiers pair whichever levels fit, and leave the others naive.
_PAIR_COST = PairCost(48, 48, needs_all=False)


def factorization(self: CountingClassifier, X: Any) -> Table:
    """Return the value pairs that each row's score joins.

    Parameters
    ----------
    X : table of shape (n_samples, n_features)
        Rows with the columns seen in ``fit``.

    Returns
    -------
    dict of ndarray
        An entry per row, class and pair, in the order taken: ``row`` (the position
        in ``X``), ``class``, ``feature_a``, ``value_a``, ``feature_b``,
        ``value_b``, ``epsilon`` (ε) and ``score_error`` (δ_s).
    """
    table, model = self._read_new(X), self._model
    assert isinstance(model.dependencies, PairCorrections)
    statistics = model.dependencies.statistics
    n_terms = len(statistics.layout.features) // 2 + 1
    block = whole_block(model, table, n_terms, self.max_memory)
    parts, pairs = [], PairStatistics(statistics)
    for terms in model.dependencies.terms(model, block):
        rows, classes, levels, corrections = terms.entries(block.dense())
        cells = pairs.cells(*statistics.pair_index_of[levels.T])
        parts.append(
            {
                "row": rows,
                "class": classes,
                **model.encoder.pair_columns(*levels.T),
                "epsilon": pairs.measure(cells)[0][classes, np.arange(len(rows))],
                "score_error": corrections,
            }
        )
    return by_row_and_class(parts, model.classes)


class SymmetricGNB(CountingClassifier):
    """Generalized (not Gaussian) naive Bayes, with the same pairs for all classes.

    Each row's value pairs are taken by falling abs(ε), the largest over the classes,
    skipping any that shares a feature with one already taken. Each pair adds its
    δ_s(ξ|c), equation 3.12, to every class's naive score.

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
    AsymmetricGNB : Chooses the pairs for each class.
    WeightedGNB : Stacks and boosts count tables; usually the most accurate.
    DependencyDiagnostics : Says which of the classifiers a table needs.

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

    _parameters_type = PairParameters
    _pair_cost, _measures_dependencies = _PAIR_COST, True
    contributions, drift = _methods.contributions, _methods.drift
    factorization = factorization

    def __init__(
        self,
        *,
        categorical_features: Any = "from_dtype",
        text_features: Any = "auto",
        n_bins: int | str = "auto",
        binning: Any = "quantile",
        missing: str = "category",
        alpha: float | str = "auto",
        min_frequency: float | None = None,
        class_prior: Any = None,
        class_weight: Any = None,
        costs: Any = None,
        handle_unknown: str = "ignore",
        n_jobs: int | None = None,
        max_memory: float = GIB,
        min_epsilon: float = 2.0,
        smoothing: str = "shrink",
        significance_test: str = "normal",
    ) -> None:
        super().__init__(
            categorical_features=categorical_features,
            text_features=text_features,
            n_bins=n_bins,
            binning=binning,
            missing=missing,
            alpha=alpha,
            min_frequency=min_frequency,
            class_prior=class_prior,
            class_weight=class_weight,
            costs=costs,
            handle_unknown=handle_unknown,
            n_jobs=n_jobs,
            max_memory=max_memory,
        )
        self.min_epsilon = min_epsilon
        self.smoothing = smoothing
        self.significance_test = significance_test

    def _model_of(
        self, statistics: CountStatistics, pairs: PairStatistics
    ) -> AdditiveModel:
        return PairCorrections(statistics, pairs, symmetric=True).model()


class AsymmetricGNB(CountingClassifier):
    """Generalized (not Gaussian) naive Bayes, with each class's own pairs.

    For each class, a row's value pairs are taken by that class's falling abs(ε),
    skipping any that shares a feature with one already taken. Each pair adds its
    δ_s(ξ|c), equation 3.12, to that class's naive score.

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
        Bytes for pair tables. Levels that do not fit stay naive, with a warning.
    min_epsilon : float, default=2.0
        A value pair qualifies when abs(ε), equation 9.1, exceeds this.
    smoothing : {"shrink", "laplace", "paper"}, default="shrink"
        "shrink" pulls each pair toward independence, and "laplace" toward uniform.
        "paper" adds a half to every count, whatever ``alpha`` is.
    significance_test : {"normal", "exact"}, default="normal"
        ε itself, or the binomial p-value as a z, which suits small samples.
    matching : {"per_class", "shared"}, default="per_class"
        "shared" takes the pairs that `SymmetricGNB` takes, and corrects a class's
        score only by those that are significant in that class.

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
    SymmetricGNB : Takes the same pairs for all classes.
    DependencyDiagnostics : Says which of the classifiers a table needs.

    Examples
    --------
    Neither feature says anything alone, but the pair decides the class.

    >>> from sknbdiag import AsymmetricGNB
    >>> X = [["a", "a"], ["a", "b"], ["b", "a"], ["b", "b"]] * 20
    >>> y = ["same", "other", "other", "same"] * 20
    >>> AsymmetricGNB().fit(X, y).predict([["b", "b"], ["a", "b"]]).tolist()
    ['same', 'other']
    """

    _parameters_type = AsymmetricParameters
    _pair_cost, _measures_dependencies = _PAIR_COST, True
    contributions, drift = _methods.contributions, _methods.drift
    factorization = factorization

    def __init__(
        self,
        *,
        categorical_features: Any = "from_dtype",
        text_features: Any = "auto",
        n_bins: int | str = "auto",
        binning: Any = "quantile",
        missing: str = "category",
        alpha: float | str = "auto",
        min_frequency: float | None = None,
        class_prior: Any = None,
        class_weight: Any = None,
        costs: Any = None,
        handle_unknown: str = "ignore",
        n_jobs: int | None = None,
        max_memory: float = GIB,
        min_epsilon: float = 2.0,
        smoothing: str = "shrink",
        significance_test: str = "normal",
        matching: str = "per_class",
    ) -> None:
        super().__init__(
            categorical_features=categorical_features,
            text_features=text_features,
            n_bins=n_bins,
            binning=binning,
            missing=missing,
            alpha=alpha,
            min_frequency=min_frequency,
            class_prior=class_prior,
            class_weight=class_weight,
            costs=costs,
            handle_unknown=handle_unknown,
            n_jobs=n_jobs,
            max_memory=max_memory,
        )
        self.min_epsilon = min_epsilon
        self.smoothing = smoothing
        self.significance_test = significance_test
        self.matching = matching

    def _model_of(
        self, statistics: CountStatistics, pairs: PairStatistics
    ) -> AdditiveModel:
        assert isinstance(statistics.parameters, AsymmetricParameters)
        if statistics.parameters.matching == "shared":
            return SharedCorrections(statistics, pairs, symmetric=True).model()
        return PairCorrections(statistics, pairs, symmetric=False).model()
