"""The base of every classifier."""

import difflib
from abc import abstractmethod
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from .._base._advice import advice
from .._base._parameters import check_parameter, options, warn_user
from .._base._persistence import State
from .._base._typing import Floats, Table, Values
from .._encoding._blocks import Block, assemble_rows
from .._encoding._encoder import Encoder
from .._encoding._input import Input
from .._fitting._table_estimator import Parameters, TableEstimator
from .._numerics._softmax import log_softmax, softmax
from ._additive import AdditiveModel
from ._costs import COSTS, decide, positive_class, read_costs
from ._terms import Importances, RowTerms, explanation
from ._text_terms import TextTerm

#: Bytes that a line of a per-row table takes while it is built.
_BYTES_PER_LINE = 200


class BaseClassifier(ClassifierMixin, TableEstimator[Parameters]):
    """Owns validation, ``fit`` and every prediction method.

    A model supplies `_learn` and `_additive`, and extends ``_export``, ``_restore`` and
    ``_rebuilt`` with its own state.
    """

    _rebuilt = (*TableEstimator._rebuilt, "classes_")

    classes_: Values
    max_memory: float
    costs: Any = None
    handle_unknown: str = "ignore"

    @abstractmethod
    def _additive(self) -> AdditiveModel:
        """Return the fitted model, which every prediction and explanation reads."""

    @abstractmethod
    def _class_sizes(self) -> Floats:
        """Return the classes' sizes in training, in any unit."""

    def _importances(self) -> Importances:
        """Return how far each term moves the score, on the training rows."""
        return self._additive().importances()

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of how far the terms move the score; they sum to 1."""
        check_is_fitted(self)
        shares = np.zeros(self._encoder.n_columns)
        np.add.at(shares, self._encoder.column_of, self._importances().by_feature())
        return shares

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
            warn_user(f"{message} They count as no evidence.")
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
            return finish(self._additive().log_scores(block))
        table = self._read_new(X)
        encode, model = self._encoder.bind(table), self._additive()
        return assemble_rows(
            lambda rows: finish(model.log_scores(encode(rows))),
            table.blocks(model.block_width()),
            self.n_jobs,
        )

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

        They do not depend on ``costs``, which move the threshold away from 0.
        """
        return self._predict(
            X, lambda s: s[:, 1] - s[:, 0] if s.shape[1] == 2 else log_softmax(s)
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
            A line per row, class and term: ``row`` (the position in ``X``),
            ``class``, ``kind`` ("prior", "feature", "interaction" or "remainder"),
            ``features``, ``term`` and ``value``. The values of a row and class sum
            to `predict_joint_log_proba`. A value that is no evidence has no term. A
            text has a line for each of its words and phrases that the model knows, and
            a run of characters is credited to the word that holds it.
        """
        table, model = self._read_new(X), self._additive()
        block = self._whole_block(table, model.terms_per_row())
        if table.shape[0] > 1 and block.texts:  # a word or pair for three characters
            length = sum(texts.lengths().mean() for texts in block.texts.values())
            self._refuse_past_memory(table, model.terms_per_row() + length / 3)
        base = np.broadcast_to(model.base(block), (len(block), len(self.classes_)))
        terms = [RowTerms.unowned("prior", base, "prior"), *model.terms(block)]
        return explanation(terms, model.texts, block, self._encoder, self.classes_)

    def _whole_block(self, table: Input, lines: int) -> Block:
        """Encode all rows, for a table of ``lines`` for each row and class."""
        self._refuse_past_memory(table, lines)
        return self._encoder.bind(table)(slice(0, table.shape[0]))

    def _refuse_past_memory(self, table: Input, lines: float) -> None:
        row_bytes = _BYTES_PER_LINE * lines * len(self.classes_)
        most = int(max(self.max_memory, 2**27) // row_bytes) + 1
        if table.shape[0] > most:
            raise ValueError(
                f"The table for {table.shape[0]} rows would pass max_memory. Pass at "
                f"most {most} rows at a time, or raise max_memory. For reason codes on "
                "any number of rows, use contributions."
            )

    def _export(self) -> State:
        return super()._export() | {"classes": self.classes_}

    def _restore(self, parameters: Parameters, state: State) -> None:
        super()._restore(parameters, state)
        self.classes_ = state["classes"]


def _unknown_in_words(unknown: dict[int, list[Any]], encoder: Encoder) -> str:
    parts = []
    for j, values in list(unknown.items())[:5]:
        words = ", ".join(map(repr, values[:3]))
        words += f" and {len(values) - 3:,} more" * (len(values) > 3)
        known = {
            label.casefold(): label for label in encoder.features[j].labels()[:999]
        }
        if isinstance(values[0], str):
            for nearest in difflib.get_close_matches(
                values[0].casefold(), known, 1, 0.8
            ):
                words += f" (fit saw {known[nearest]!r})"
        parts.append(f"column {encoder.names[j]!r} has {words}")
    parts += [f"and so do {len(unknown) - 5:,} more columns"] * (len(unknown) > 5)
    source = advice("X")
    return f"{source} holds categories that fit did not see: {'; '.join(parts)}."


def encoder_of(model: Any) -> Encoder:
    """Return a fitted classifier's encoder, for the plots and the command."""
    if not isinstance(model, BaseClassifier):
        raise TypeError(
            f"Expected a classifier of sknbdiag. Got {type(model).__name__}."
        )
    check_is_fitted(model)
    return model._encoder


def cost_matrix(model: Any) -> Floats | None:
    """Return a fitted classifier's (true, predicted) costs, or None if it has none.

    They are those of its ``costs`` now, as no part of a fit depends on them.
    """
    encoder_of(model)
    check_parameter(type(model).__name__, "costs", model.costs, COSTS)
    return read_costs(model.costs, model.classes_)


def positive_of(model: Any, pos_label: Any = None) -> int | None:
    """Return where a fitted classifier's positive class is, as `positive_class`."""
    return positive_class(pos_label, model.classes_, model._class_sizes())


def importances_of(model: Any) -> tuple[Importances, Encoder]:
    """Return how far a fitted classifier's terms move its score, and its encoder."""
    encoder = encoder_of(model)
    return model._importances(), encoder


def text_terms(model: Any) -> dict[int, TextTerm]:
    """Return a fitted classifier's terms of text, by feature."""
    encoder_of(model)
    return dict(model._additive().texts)
