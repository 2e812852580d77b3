"""The naive Bayes models that can be the baseline, with their scores split by feature.

A model's log score is its log prior plus each feature's *evidence*, ln P(x_j|c). The
first two repairs put weights on that evidence, so cross-validation records it in every
fold. scikit-learn's five models are read through their public attributes.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse
from sklearn import naive_bayes

from ..._additive._model import AdditiveModel
from ..._classifiers._base import model_of
from ..._classifiers._naive_bayes import NaiveBayes
from ..._columns._encoder import Encoder
from ..._columns._input import Input
from ..._columns._target import class_positions
from ..._utils._messages import advice
from ..._utils._typing import Floats, Ints, Values
from .._features import find_features

#: A probability of 0, which ``alpha=0`` allows, is taken as this.
_LOG_TINY = np.log(1e-300)


class NaiveModel(NamedTuple):
    """A fitted naive Bayes, with a (classes,) ``log_prior``.

    ``evidence`` takes a table and a few rising features, and returns their
    (rows, features, classes) evidence. ``encoder`` is None for scikit-learn's models,
    whose features are simply the table's columns.
    """

    log_prior: Floats
    evidence: Callable[[Input, Ints], Floats]
    encoder: Encoder | None = None

    def features(self, columns: Ints, parts: list[str]) -> Ints:
        """Return its features for these parts of columns, as `find_features` does."""
        if self.encoder is None:
            return np.where(np.array(parts, object) == "", columns, -1)
        return find_features(self.encoder, columns, parts)

    @classmethod
    def of_counts(cls, model: AdditiveModel) -> Self:
        def evidence(table: Input, features: Ints) -> Floats:
            block = model.encoder.bind(table)(slice(0, table.shape[0]))
            values = model.main_effects.values[block.dense(features)]
            for at in np.flatnonzero(np.isin(features, list(model.texts))):
                j = int(features[at])
                values[:, at] += model.texts[j].scores(block.texts[j])
            return values

        return cls(model.intercept, evidence, model.encoder)

    @classmethod
    def of_fitted(cls, fitted: Any, classes: Values) -> Self:
        """Read one of `NAIVE_TYPES`, whose training rows may have lacked a class."""
        if type(fitted) is NaiveBayes:
            return cls.of_counts(model_of(fitted))
        columns = class_positions(np.asarray(fitted.classes_), classes)
        # A dummy stands in for the model where a fold had only one class to learn.
        log_prior, is_fit = np.zeros(len(classes)), type(fitted) in _FORMULAS

        def evidence(table: Input, features: Ints) -> Floats:
            values = np.zeros((table.shape[0], len(features), len(classes)))
            if is_fit:
                X = as_matrix(table, type(fitted).__name__)
                known = _evidence(fitted, X, features)
                # No feature speaks for a class that the model never saw.
                values[:] = known.min(axis=2, keepdims=True)
                values[..., columns] = known
            return values

        if type(fitted) is naive_bayes.GaussianNB:
            log_prior[columns] = np.log(np.maximum(fitted.class_prior_, 1e-300))
        elif is_fit and type(fitted) is not naive_bayes.ComplementNB:
            log_prior[columns] = np.maximum(fitted.class_log_prior_, _LOG_TINY)
        return cls(log_prior, evidence)


def categorical_log_scores(fitted: Any, X: Any) -> Floats:
    """Return a ``CategoricalNB``'s (rows, its classes) joint log scores."""
    by_feature = (_evidence(fitted, X, np.array([j])) for j in range(X.shape[1]))
    return sum(values[:, 0] for values in by_feature) + fitted.class_log_prior_


def _evidence(fitted: Any, X: Any, features: Ints) -> Floats:
    x = X[:, features].toarray() if sparse.issparse(X) else X[:, features]
    return _FORMULAS[type(fitted)](fitted, x[..., None], features)


# Each formula takes the model, (rows, features, 1) values and those features' columns.
# The values keep their type, as 0.1 in single precision is over a threshold of 0.1 in
# double.


def _gaussian(model: Any, x: Floats, j: Ints) -> Floats:
    variance = np.maximum(model.var_.T[j].astype(float), 1e-100)
    return (
        -(
            np.log(2 * np.pi * variance)
            + (x - model.theta_.T[j].astype(float)) ** 2 / variance
        )
        / 2
    )


def _multinomial(model: Any, x: Floats, j: Ints) -> Floats:
    """ComplementNB's weights stand under the same name, and add in the same way."""
    return x * model.feature_log_prob_.T[j].clip(_LOG_TINY, -_LOG_TINY)


def _bernoulli(model: Any, x: Floats, j: Ints) -> Floats:
    present = x if model.binarize is None else x > model.binarize
    yes = np.maximum(model.feature_log_prob_.T[j], _LOG_TINY)
    no = np.log(np.maximum(-np.expm1(yes), 1e-300))
    return no + present * (yes - no)


def _categorical(model: Any, x: Floats, j: Ints) -> Floats:
    columns = []
    for codes, feature in zip(x[..., 0].T.astype(int), j, strict=True):
        # A code above those that the model saw has a count of 0.
        alpha, k = max(model.alpha, 1e-300), model.n_categories_[feature]
        unseen = np.log(alpha) - np.log(model.class_count_ + alpha * k)
        table = np.vstack([model.feature_log_prob_[feature].T, unseen])
        columns.append(np.maximum(table, _LOG_TINY)[np.minimum(codes, k)])
    return np.stack(columns, axis=1)


_FORMULAS: dict[type, Callable[[Any, Floats, Ints], Floats]] = {
    naive_bayes.GaussianNB: _gaussian,
    naive_bayes.MultinomialNB: _multinomial,
    naive_bayes.ComplementNB: _multinomial,
    naive_bayes.BernoulliNB: _bernoulli,
    naive_bayes.CategoricalNB: _categorical,
}
#: The classes that the baseline may have. A subclass might score in another way.
NAIVE_TYPES = (NaiveBayes, *_FORMULAS)


def as_matrix(table: Input, owner: str) -> Any:
    """Return a table of numbers as an array or CSR array, or say why it is not."""
    if table.columns is None:
        return table.matrix
    for name, column in zip(table.names, table.columns, strict=True):
        texts = (
            [v for v in column.values if isinstance(v, str)]
            if column.index is not None
            else []
        )
        if column.kind not in ("number", "label") or texts:
            raise ValueError(
                f"{owner} takes only numbers, but column {name!r} holds {column.kind} "
                "values. "
                + advice(
                    "Pass the table as that model gets it, after your encoding, or "
                    "use this package's NaiveBayes, which takes any column."
                )
            )
    return np.column_stack([column.as_numbers() for column in table.columns])
