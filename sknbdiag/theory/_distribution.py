"""The exact distribution of a class and a few discrete features."""

import itertools
import re
from collections.abc import Iterable
from functools import cached_property
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state

from .._discretizer import Discretizer
from .._storage._pickling import PickledByName
from .._utils import _measures
from .._utils._parameters import NONE, check_parameter, either, integer, options
from .._utils._typing import Floats, Ints, Table, Values
from . import _checks, _factorizations
from ._empirical import estimate
from ._errors import ErrorDecomposition, SchemaErrors, decompose, schema_errors
from ._factorizations import Factorization, Partition
from ._performance import Performance
from ._tables import NaiveModel, cell_sum, marginalize, product_of_marginals

Seed: TypeAlias = int | np.random.RandomState | None


class JointDistribution(metaclass=PickledByName):
    """A class and a few discrete features, with every probability known.

    A *cell* is one value for each feature. A *factorization* lists the groups of
    features to join, by position or name, as in ``[(0, 1), (2, 3)]``; a feature that
    it leaves out stands alone, so ``[]`` is naive Bayes. A dict from class label to
    such a list gives each class its own. Methods never change the distribution.

    Parameters
    ----------
    likelihoods : array-like of shape (classes, k1, ..., kd)
        P(x|c). Each class sums to 1, to within 1e-6. At most 2**22 entries and 30
        features.
    prior : array-like of shape (classes,), default=None
        P(c), positive and summing to 1. None is uniform.
    classes : list, default=None
        Class labels. None is 0, 1, ...
    feature_names : list of str, default=None
        None is "x0", "x1", ...
    levels : list of lists, default=None
        The labels of each feature's levels. None is 0, 1, ...

    Attributes
    ----------
    likelihoods : ndarray of shape (classes, k1, ..., kd)
        P(x|c): a read-only copy, rescaled so that each class sums to 1.
    prior : ndarray of shape (classes,)
        P(c): a read-only copy, rescaled to sum to 1.
    classes, feature_names, levels : tuple
        The labels along each axis.

    See Also
    --------
    make_stephens : The distributions that Stephens et al. study.
    sknbdiag.DependencyDiagnostics : Estimates the same errors from a table.

    Examples
    --------
    >>> agree, differ = [[0.4, 0.1], [0.1, 0.4]], [[0.1, 0.4], [0.4, 0.1]]
    >>> noisy_parity = JointDistribution([agree, differ], prior=[0.5, 0.5])
    >>> round(noisy_parity.bayes_error(), 3), round(noisy_parity.naive_bayes_error(), 3)
    (0.2, 0.5)
    """

    def __init__(
        self,
        likelihoods: ArrayLike,
        prior: ArrayLike | None = None,
        *,
        classes: Iterable[Any] | None = None,
        feature_names: Iterable[str] | None = None,
        levels: Iterable[Iterable[Any]] | None = None,
    ) -> None:
        self.likelihoods = _checks.check_likelihoods(likelihoods)
        n_classes, *shape = self.likelihoods.shape
        self.prior = _checks.check_prior(prior, n_classes)
        self.classes = _checks.check_labels(classes, n_classes, "classes")
        self.feature_names = _checks.check_feature_names(feature_names, len(shape))
        self.levels = _checks.check_levels(levels, shape)

    def __repr__(self) -> str:
        sizes = dict(zip(self.feature_names, self.likelihoods.shape[1:], strict=True))
        return f"<JointDistribution of classes {list(self.classes)}, levels {sizes}>"

    def __getstate__(self) -> dict[str, Any]:
        # Not the cached helpers, whose private classes a pickle would have to name.
        arguments = ("likelihoods", "prior", "classes", "feature_names", "levels")
        return {name: getattr(self, name) for name in arguments}

    def __setstate__(self, state: dict[str, Any]) -> None:
        JointDistribution.__init__(self, **state)

    @classmethod
    def from_data(
        cls,
        X: Any,
        y: Any,
        *,
        sample_weight: Any = None,
        alpha: float = 0.0,
        discretizer: Discretizer | None = None,
    ) -> Self:
        """Return the empirical distribution of a few columns of a table.

        It is taken as exact, so sampling noise counts as dependence. Keep the cells
        far fewer than the rows.

        Parameters
        ----------
        X : table of shape (n_samples, n_features)
            Anything that the estimators take.
        y : array-like of shape (n_samples,)
            Class labels. The prior is their frequencies, and a class with no weight
            is left out.
        sample_weight : array-like of shape (n_samples,), default=None
            Frequencies of the rows.
        alpha : float, default=0.0
            A count to add to every cell of every class. At 0, an empty cell makes
            scores infinite.
        discretizer : Discretizer, default=None
            A clone of it is fitted to turn columns into levels. None is
            ``Discretizer()``. A row with a value that it ignores is left out.

        Returns
        -------
        JointDistribution
            Labelled with the table's column names and values.
        """
        return cls(**estimate(X, y, sample_weight, alpha, discretizer))

    # Making one distribution from another

    def marginal(self, features: Iterable[int | str]) -> Self:
        """Return the distribution of some features, whose cells are the schemata ξ.

        Parameters
        ----------
        features : list of int or str
            Positions or names, in the order that the result takes.

        Returns
        -------
        JointDistribution
            P(ξ|c), with the same prior.
        """
        kept = _checks.feature_indices(
            _checks.check_collection(features, "features"), self.feature_names
        )
        if not kept:
            raise ValueError("features must list at least one feature; got none.")
        summed = marginalize(self.likelihoods, kept)
        table = np.moveaxis(summed, [i + 1 for i in kept], range(1, len(kept) + 1))
        return self._replace(
            table.reshape(table.shape[: len(kept) + 1]),
            feature_names=[self.feature_names[i] for i in kept],
            levels=[self.levels[i] for i in kept],
        )

    def naive(self) -> Self:
        """Return the naive Bayes approximation, equation 2.2.

        Returns
        -------
        JointDistribution
            P_NB(x|c), the product of the features' marginals, with the same prior.
        """
        return self._replace(self._naive.likelihoods)

    def factorize(self, factorization: Factorization) -> Self:
        """Return a generalized Bayes approximation, equations 2.5 to 2.9.

        Parameters
        ----------
        factorization : list of tuples, or dict of them by class
            The features to join.

        Returns
        -------
        JointDistribution
            P_GB(x|c), with the same prior. Its `errors` are the differences from
            naive Bayes of equations 2.10 to 2.14.
        """
        return self._replace(self._factorized(factorization))

    def concatenate(
        self, *others: "JointDistribution", prior: ArrayLike | None = None
    ) -> Self:
        """Append features that are independent of these given the class, equation 8.1.

        Parameters
        ----------
        *others : JointDistribution
            Distributions of the same classes.
        prior : array-like of shape (classes,), default=None
            The result's prior. It is needed when the parts' priors differ.

        Returns
        -------
        JointDistribution
            If any feature name occurs twice, all are renamed "x0", "x1", ...
        """
        for other in others:
            if not isinstance(other, JointDistribution):
                raise TypeError(f"Expected a JointDistribution; got {other!r}.")
            if other.classes != self.classes:
                raise ValueError(
                    f"The classes differ: {self.classes} and {other.classes}."
                )
            if prior is None and not np.allclose(other.prior, self.prior, atol=0):
                raise ValueError(
                    f"The priors differ: {self.prior} and {other.prior}. Choose one "
                    "with the argument prior."
                )
        parts: list[JointDistribution] = [self, *others]
        names = [name for part in parts for name in part.feature_names]
        levels = [labels for part in parts for labels in part.levels]
        shape = (len(self.classes), *map(len, levels))
        _checks.check_size(shape)
        # An outer product within each class, with each side's cells laid flat.
        table = self.likelihoods
        for other in others:
            left = table.reshape(shape[0], -1, 1)
            table = left * other.likelihoods.reshape(shape[0], 1, -1)
        return self._replace(
            table.reshape(shape),
            prior=self.prior if prior is None else prior,
            feature_names=names if len(set(names)) == len(names) else None,
            levels=levels,
        )

    def swap_classes(self, pair: Iterable[Any] | None = None) -> Self:
        """Exchange two classes' likelihoods, as section 8.1 makes S′ from S.

        Parameters
        ----------
        pair : two class labels, default=None
            Needed when there are more than two classes.

        Returns
        -------
        JointDistribution
            The labels and the prior stay in place, so that the result can be
            concatenated with the original.
        """
        if pair is None and len(self.classes) == 2:
            pair = self.classes
        elif pair is None:
            raise ValueError(f"Name the pair of classes to swap, of {self.classes}.")
        first, second = (
            _checks.class_index(label, self.classes)
            for label in _checks.check_labels(pair, 2, "pair")
        )
        table = self.likelihoods.copy()
        table[[first, second]] = table[[second, first]]
        return self._replace(table)

    def sample(
        self, n_samples: int, *, random_state: Seed = None
    ) -> tuple[Ints, Values]:
        """Draw independent rows.

        Parameters
        ----------
        n_samples : int
            The number of rows.
        random_state : int, RandomState or None, default=None
            Pass an int for the same rows on every call.

        Returns
        -------
        X : ndarray of shape (n_samples, d)
            Positions in `levels`.
        y : ndarray of shape (n_samples,)
            Class labels.
        """
        check_parameter("sample", "n_samples", n_samples, integer(1))
        joint = self._naive.prior * self.likelihoods
        random = check_random_state(random_state)
        drawn = random.choice(joint.size, n_samples, p=joint.ravel())
        y, *columns = np.unravel_index(drawn, joint.shape)
        return np.column_stack(columns), np.asarray(self.classes)[y]

    # Cell by cell

    def posterior(self) -> Floats:
        """Return P(c|x), equation 2.1.

        Returns
        -------
        ndarray of shape (classes, k1, ..., kd)
            A cell of probability 0 takes the naive posterior, or failing that the
            prior.
        """
        return self._naive.posterior(self.likelihoods)

    def score(self, *, with_prior: bool = True) -> Floats:
        """Return S(x), the log odds of class C against class C̄, equation 3.5.

        With two classes C is the second. With more, C and C̄ are the cell's best and
        second-best class under naive Bayes, for every factorization alike.

        Parameters
        ----------
        with_prior : bool, default=True
            False leaves out ln(P(C) / P(C̄)), as Tables 4 and 5 do.

        Returns
        -------
        ndarray of shape (k1, ..., kd)
            Infinite where one of the two is ruled out, and naive where both are.
        """
        return self._naive.score(self.likelihoods, with_prior)

    def errors(self) -> SchemaErrors:
        """Return the errors of naive Bayes in each cell, sections 3 and 5.

        Returns
        -------
        SchemaErrors
            Arrays indexed like `likelihoods`. For the schemata of some of the
            features, call this on their `marginal`.
        """
        return schema_errors(self.likelihoods, self._naive)

    def schemata(self) -> Table:
        """Return the errors of each class in each cell, as a labelled table.

        Returns
        -------
        dict of ndarray
            ``schema`` (such as "x0 = 1, x1 = 0"), ``class``, ``likelihood``,
            ``naive_likelihood`` and ``posterior``, and every attribute of
            `SchemaErrors` that is an array. Rows follow ``likelihoods.ravel()``.
        """
        conditions = [
            [_condition(name, label) for label in labels]
            for name, labels in zip(self.feature_names, self.levels, strict=True)
        ]
        cells = np.array(list(map(", ".join, itertools.product(*conditions))), object)
        columns = {
            "schema": cells.reshape(self.likelihoods.shape[1:]),
            "class": np.reshape(self.classes, self._naive.prior.shape),
            "likelihood": self.likelihoods,
            "naive_likelihood": self._naive.likelihoods,
            "posterior": self.posterior(),
            **vars(self.errors()),
        }
        return {
            name: np.broadcast_to(column, self.likelihoods.shape).flatten()
            for name, column in columns.items()
            if np.ndim(column)
        }

    def decompose(self, factorization: Factorization) -> ErrorDecomposition:
        """Split a factorization's change to the naive score into local errors.

        Parameters
        ----------
        factorization : list of tuples, or dict of them by class
            The features to join.

        Returns
        -------
        ErrorDecomposition
            The terms of equation 3.14 and their sums of section 8.1.
        """
        partitions = self._partitions(factorization)
        return decompose(self.likelihoods, self._naive, partitions, self.feature_names)

    # Performance

    def bayes_error(self) -> float:
        """Return the error rate of the best possible classifier."""
        return self._performance.error(self.likelihoods)

    def naive_bayes_error(self) -> float:
        """Return the error rate of naive Bayes. Ties go to the first class."""
        return self._performance.error(self._naive.likelihoods)

    def generalized_bayes_error(self, factorization: Factorization) -> float:
        """Return the error rate of a factorization. Ties go to the first class.

        Parameters
        ----------
        factorization : list of tuples, or dict of them by class
            The features to join.

        Returns
        -------
        float
            The probability of choosing the wrong class.
        """
        return self._performance.error(self._factorized(factorization))

    def sensitivity(self, factorization: Factorization = ()) -> float:
        """Return the sensitivity S of section 2.4, which is not a recall.

        Parameters
        ----------
        factorization : list of tuples, or dict of them by class, default=()
            The features to join. The default is naive Bayes.

        Returns
        -------
        float
            The share of cells, however probable, that get the exact classifier's
            class.
        """
        return self._performance.sensitivity(self._factorized(factorization))

    def rank_distance(self, factorization: Factorization = ()) -> float:
        """Return the distance D from the exact ranking of the cells, equation 2.15.

        Parameters
        ----------
        factorization : list of tuples, or dict of them by class, default=()
            The features to join. The default is naive Bayes.

        Returns
        -------
        float
            Cells are ranked by `score`, and those that tie share their mean rank.
        """
        return self._performance.rank_distance(self._factorized(factorization))

    def rank_factorizations(
        self, *, by: str = "error", max_order: int | None = 2, symmetric: bool = True
    ) -> Table:
        """Measure every factorization and list them, best first (section 6).

        At most 100,000 candidates are compared, and at most 10**8 candidates times
        entries of `likelihoods`.

        Parameters
        ----------
        by : {"error", "divergence", "rank_distance", "sensitivity"}, default="error"
            What makes one better. Ties go to the fewer parameters. The divergence is
            Kullback-Leibler's of P(x|c) from P_GB(x|c), averaged over classes.
        max_order : int or None, default=2
            The most features in one schema. None sets no limit.
        symmetric : bool, default=True
            False lets each class have a factorization of its own.

        Returns
        -------
        dict of ndarray
            ``factorization``, as the other methods take it, the four measures, and
            ``n_parameters``, the number of free likelihoods.
        """
        owner = "rank_factorizations"
        check_parameter(owner, "max_order", max_order, either(NONE, integer(1)))
        check_parameter(owner, "by", by, options(*_factorizations.METRICS))
        return _factorizations.rank_factorizations(
            self._performance,
            self.classes,
            self.feature_names,
            by=by,
            max_order=len(self.levels) if max_order is None else int(max_order),
            symmetric=symmetric,
        )

    # Information

    def entropy(self, *, base: float | None = None) -> float:
        """Return H(X), the joint entropy of the features.

        Parameters
        ----------
        base : float, default=None
            None gives nats, and 2 gives bits.

        Returns
        -------
        float
        """
        evidence = (self._naive.prior * self.likelihoods).sum(axis=0)
        return _in_base("entropy", _measures.entropy_terms(evidence), base)

    def conditional_entropy(
        self, *, label: Any = None, base: float | None = None
    ) -> float:
        """Return H(X|C), the joint entropy of the features given the class.

        Parameters
        ----------
        label : class label, default=None
            Give one for H(X|C=label). None averages over the classes.
        base : float, default=None
            None gives nats, and 2 gives bits.

        Returns
        -------
        float
        """
        by_class = cell_sum(_measures.entropy_terms(self.likelihoods))
        return _in_base("conditional_entropy", self._given(by_class, label), base)

    def mutual_information(self, *, base: float | None = None) -> float:
        """Return I(C;X), what the features together say about the class.

        Parameters
        ----------
        base : float, default=None
            None gives nats, and 2 gives bits.

        Returns
        -------
        float
        """
        terms = _measures.class_information_terms(self.likelihoods, self._naive.prior)
        return max(_in_base("mutual_information", terms, base), 0.0)

    def conditional_mutual_information(
        self, *, label: Any = None, base: float | None = None
    ) -> float:
        """Return I(X₁;X₂|C), the strength of the features' dependence given the class.

        With more than two features this is their total correlation,
        Σ H(X_i|C) - H(X|C). For one pair of them, call this on its `marginal`.

        Parameters
        ----------
        label : class label, default=None
            Give one for I(X₁;X₂|C=label). None averages over the classes.
        base : float, default=None
            None gives nats, and 2 gives bits.

        Returns
        -------
        float
        """
        by_class = self._performance.class_divergence(self._naive.likelihoods)
        given = self._given(by_class, label)
        return _in_base("conditional_mutual_information", given, base)

    def information_loss(self, *, base: float | None = None) -> float:
        """Return Rish's I(C;X) - I_NB(C;X), the second computed under `naive`.

        Parameters
        ----------
        base : float, default=None
            None gives nats, and 2 gives bits.

        Returns
        -------
        float
            Negative where naive Bayes counts evidence twice.
        """
        terms = _measures.information_loss_terms(
            self.likelihoods, self._naive.likelihoods, self._naive.prior
        )
        return _in_base("information_loss", terms, base)

    @cached_property
    def _naive(self) -> NaiveModel:
        singles = [(i,) for i in range(len(self.levels))]
        return NaiveModel(
            product_of_marginals(self.likelihoods, singles),
            self.prior.reshape(-1, *[1] * len(singles)),
        )

    @cached_property
    def _performance(self) -> Performance:
        return Performance(self.likelihoods, self._naive)

    def _partitions(self, factorization: Factorization) -> list[Partition]:
        return _factorizations.read_factorization(
            factorization, self.classes, self.feature_names
        )

    def _factorized(self, factorization: Factorization) -> Floats:
        """Return P_GB(x|c), (classes, k1, ..., kd)."""
        partitions = self._partitions(factorization)
        return _factorizations.factorize(self.likelihoods, partitions)

    def _given(self, by_class: Floats, label: Any) -> Floats:
        """Return one entry of ``by_class``, (classes,), or with None their mean."""
        if label is None:
            return self.prior @ by_class
        return by_class[_checks.class_index(label, self.classes)]

    def _replace(self, likelihoods: Floats, **changes: Any) -> Self:
        """Return a copy with another P(x|c), (classes, k1, ..., kd)."""
        arguments = self.__getstate__() | changes | {"likelihoods": likelihoods}
        return type(self)(**arguments)


def _condition(name: str, label: Any) -> str:
    is_interval = re.fullmatch(r"\(.+, .+[\])]", str(label))
    return f"{name} {'in' if is_interval else '='} {label}"


def _in_base(owner: str, terms: Floats, base: float | None) -> float:
    """Sum terms in nats, of any shape, and convert to the method ``owner``'s base."""
    return float(terms.sum()) / _checks.nats_per_unit(owner, base)
