"""The base of every classifier, which holds the fitted model and forwards to it."""

import difflib
from collections.abc import Callable
from typing import Any, Self

from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from .._additive._costs import COSTS, cost_offset, decide, positive_class, read_costs
from .._additive._explanations import explanation
from .._additive._importances import column_importances
from .._additive._model import AdditiveModel
from .._base import Parameters, TableEstimator
from .._columns._encoder import Encoder
from .._columns._input import Input
from .._utils._messages import advice
from .._utils._parameters import check_parameter, options, warn_user
from .._utils._softmax import log_softmax, softmax
from .._utils._typing import Floats, Table, Values
from ._parameters import ModelParameters


class BaseClassifier(ClassifierMixin, TableEstimator[Parameters]):
    """Checks the input, and has ``fit`` and every prediction method.

    A subclass's `_learn` ends by passing an `AdditiveModel` to `_set_model`.
    """

    _rebuilt = (*TableEstimator._rebuilt, "_model", "classes_")
    max_memory: float
    costs: Any = None
    handle_unknown: str = "ignore"

    def _set_model(self, parameters: Parameters, model: AdditiveModel) -> None:
        self._set_encoder(parameters, model.encoder)
        self._model, self.classes_ = model, model.classes

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of how far the terms move the score; they sum to 1."""
        return column_importances(model_of(self))

    def _rules(self, positive: int) -> dict[str, str]:
        """Return what the fit was told to obey, as sentences by their subject.

        Any that speak of a class take the one at the position ``positive``.
        """
        assert isinstance(self._fitted_parameters, ModelParameters)
        return self._fitted_parameters.in_words()

    def _checked_parameters(self) -> Parameters:
        self._unknown_policy()
        return super()._checked_parameters()

    def _unknown_policy(self) -> str:
        """Return ``handle_unknown``, which like ``n_jobs`` may be set after a fit."""
        policy, rule = self.handle_unknown, options("ignore", "warn", "error")
        check_parameter(type(self).__name__, "handle_unknown", policy, rule)
        return policy

    def _read_new(self, X: Any) -> Input:
        """Read rows to score, and tell of their unseen categories if asked to."""
        table, encoder = self._read_fitted(X), self._encoder
        if self._unknown_policy() == "ignore":
            return table
        encoder.bind(table)  # a column of another type is the graver fault
        if unknown := encoder.unknown_values(table):
            message = _unknown_in_words(unknown, encoder)
            if self.handle_unknown == "error":
                raise ValueError(
                    message + advice(" Mend X, or set handle_unknown='ignore'.")
                )
            warn_user(f"{message} They add nothing to a score.")
        return table

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : table of shape (n_samples, n_features)
            An array, list, sparse matrix, data frame or dict of columns, with
            numbers, strings, dates and missing values as they are. Or a list, flat
            array or series of texts.
        y : array-like of shape (n_samples,)
            Class labels.
        sample_weight : array-like of shape (n_samples,), default=None
            Frequencies: a weight of 3 counts as three rows.

        Returns
        -------
        self
        """
        self._fit_in_memory(X, y, sample_weight)
        return self

    def _predict(self, X: Any, finish: Callable[[Floats], Values]) -> Values:
        """Apply ``finish`` to the log scores, a block of rows at a time."""
        if self.__sklearn_is_fitted__() and (block := self._encoder.encode_few(X)):
            self._unknown_policy()
            return finish(self._model.log_scores(block))
        table = self._read_new(X)
        return self._model.predict(table, finish, self.n_jobs)

    def predict(self, X: Any) -> Values:
        """Return each row's most probable class, or with ``costs`` the cheapest.

        Parameters
        ----------
        X : table of shape (n_samples, n_features)
            Rows with the columns seen in ``fit``.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        if self.costs is None:
            return self._predict(X, lambda s: self.classes_[s.argmax(axis=1)])
        matrix = cost_matrix(self)
        return self._predict(X, lambda s: self.classes_[decide(softmax(s), matrix)])

    def predict_proba(self, X: Any) -> Floats:
        """Return P(class | row), as (n_samples, n_classes) in ``classes_`` order."""
        return self._predict(X, softmax)

    def predict_log_proba(self, X: Any) -> Floats:
        """Return ln P(class | row), of shape (n_samples, n_classes)."""
        return self._predict(X, log_softmax)

    def predict_joint_log_proba(self, X: Any) -> Floats:
        """Return each class's log score before normalizing: what `explain` sums to."""
        return self._predict(X, lambda scores: scores)

    def decision_function(self, X: Any) -> Floats:
        """Return ``classes_[1]``'s log-odds, or with more classes log probabilities.

        With two classes, ``costs`` shift the log-odds so that `predict` gives
        ``classes_[1]`` where the result is above 0, as scikit-learn expects.
        """
        shift = 0.0 if self.costs is None else cost_offset(cost_matrix(self))
        return self._predict(
            X,
            lambda s: s[:, 1] - s[:, 0] + shift if s.shape[1] == 2 else log_softmax(s),
        )

    def explain(self, X: Any) -> Table:
        """Return the terms that make up each row's score for each class.

        Parameters
        ----------
        X : table of shape (n_samples, n_features)
            Rows with the columns seen in ``fit``.

        Returns
        -------
        dict of ndarray
            An entry for each row, class and term: ``row`` (the position in ``X``),
            ``class``, ``kind`` ("prior", "feature", "interaction" or "remainder"),
            ``features``, ``term`` and ``value``. The values of a row and class sum
            to `predict_joint_log_proba`. A value that is unknown has no term, but in
            `WeightedGNB` it scales the others, and some may stand in for it. A text has
            an entry for each of its words and phrases that the model knows, and a
            character n-gram is credited to the word that it came from. Under
            ``text_encoder`` it has one more, such as "meaning of review".
        """
        table = self._read_new(X)
        return explanation(self._model, table, self.max_memory)


def _unknown_in_words(unknown: dict[int, list[Any]], encoder: Encoder) -> str:
    parts = []
    for c, values in list(unknown.items())[:5]:
        words = ", ".join(map(repr, values[:3]))
        words += f" and {len(values) - 3:,} more" * (len(values) > 3)
        known = {
            label.casefold(): label
            for label in encoder.readers[c].feature.labels()[:999]
        }
        if isinstance(values[0], str):
            for nearest in difflib.get_close_matches(
                values[0].casefold(), known, 1, 0.8
            ):
                words += f" (fit saw {known[nearest]!r})"
        parts.append(f"column {encoder.column_names[c]!r} has {words}")
    parts += [f"and so do {len(unknown) - 5:,} more columns"] * (len(unknown) > 5)
    source = advice("X")
    return f"{source} holds categories that fit did not see: {'; '.join(parts)}."


def model_of(classifier: Any) -> AdditiveModel:
    """Return a fitted classifier's model, for the plots, exports and the command."""
    if not isinstance(classifier, BaseClassifier):
        raise TypeError(
            f"Expected a classifier of sknbdiag. Got {type(classifier).__name__}."
        )
    check_is_fitted(classifier)
    return classifier._model


def tables_of(classifier: Any, caller: str) -> AdditiveModel:
    """Return `model_of` a classifier, which ``caller`` needs to be fixed tables."""
    if not (
        isinstance(classifier, BaseClassifier) and hasattr(classifier, "term_table")
    ):
        raise TypeError(
            f"{caller} takes a NaiveBayes, TAN or WeightedGNB, whose score is a sum of "
            f"fixed tables. Got {type(classifier).__name__}."
        )
    return model_of(classifier)


def cost_matrix(classifier: Any) -> Floats | None:
    """Return a fitted classifier's (true, predicted) costs, or None if it has none.

    They are those of its ``costs`` now, as no part of a fit depends on them.
    """
    classes = model_of(classifier).classes
    check_parameter(type(classifier).__name__, "costs", classifier.costs, COSTS)
    return read_costs(classifier.costs, classes)


def positive_of(classifier: Any, pos_label: Any = None) -> int | None:
    """Return where a fitted classifier's positive class is, as `positive_class`."""
    model = model_of(classifier)
    return positive_class(pos_label, model.classes, model.reference.class_sizes)
