"""The naive Bayes that people run, with each training row subtracted from its fit.

scikit-learn's five are read through their public attributes. A model's log score is its
log prior plus each feature's *evidence*, ln P(x_j|c), so one formula for each model
gives both its left-out scores and the parts that the causes are made of.
"""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import naive_bayes

from .._base._advice import advice
from .._base._typing import Floats, Ints
from .._encoding._encoder import Encoder
from .._encoding._input import Input
from .._models._naive import NaiveBayes
from .._models._scorer import Scorer

_TINY = 1e-300


class NaiveModel(ABC):
    """A fitted naive Bayes.

    In every method, ``less`` is (rows, classes): the weight that each row takes from
    the counts of its own class, and 0 elsewhere. It is all 0 for new rows.
    """

    @abstractmethod
    def log_prior(self, less: Floats) -> Floats:
        """Return the (rows, classes) log prior, up to a constant for each row."""

    @abstractmethod
    def evidence(self, table: Input, less: Floats, features: Ints) -> Floats:
        """Return the (rows, features, classes) evidence of a few rising features."""

    def log_scores(self, table: Input, less: Floats) -> Floats:
        """Return the (rows, classes) joint log scores."""
        scores, every = self.log_prior(less).copy(), np.arange(table.shape[1])
        for rows in table.blocks(table.shape[1] * less.shape[1]):
            part = table.take(np.r_[rows])
            scores[rows] += self.evidence(part, less[rows], every).sum(axis=1)
        return scores


class Binned(NaiveModel):
    """This package's `NaiveBayes`."""

    def __init__(self, encoder: Encoder, scorer: Scorer) -> None:
        self.encoder, self.scorer = encoder, scorer

    def log_prior(self, less: Floats) -> Floats:
        class_counts = self.scorer.statistics.counts.classes
        return self.scorer.prior(np.maximum(class_counts - less, 0))

    def log_scores(self, table: Input, less: Floats) -> Floats:
        if less.any():
            return super().log_scores(table, less)
        encode = self.encoder.bind(table)
        return np.vstack([self.scorer.naive_scores(encode(r)) for r in table.blocks()])

    def evidence(self, table: Input, less: Floats, features: Ints) -> Floats:
        statistics, encode = self.scorer.statistics, self.encoder.bind(table)
        levels = np.vstack([encode(rows).dense(features) for rows in table.blocks()])
        levels = statistics.source[levels]
        own, removed = less.argmax(axis=1)[:, None], less.max(axis=1)[:, None]
        # A level that only this row has is no evidence once the row is gone.
        levels[statistics.totals[levels] <= removed * (1 + 1e-12)] = -1
        evidence = self.scorer.singles[levels]
        if statistics.counts.singles.size:
            n_a = np.maximum(statistics.counts.singles[own, levels] - removed, 0)
            n_c = np.maximum(statistics.observed[own, features] - removed, 0)
            single = self.scorer.single(n_c, n_a, statistics.k[features])
            evidence[np.arange(len(own)), :, own[:, 0]] = np.log(single) * (levels >= 0)
        return evidence


class _Foreign(NaiveModel):
    """One of scikit-learn's, whose evidence is a formula of one value at a time."""

    def __init__(self, model: Any) -> None:
        self.model = model

    @abstractmethod
    def _formula(self, x: Floats, j: Ints, less: Floats, total: Floats) -> Floats:
        """Return the evidence of values ``x`` of features ``j``, classes last.

        ``total`` is the sum of the value's row. It and ``x`` end in an axis of 1.
        """

    def log_prior(self, less: Floats) -> Floats:
        if self.model.class_prior is not None or not self.model.fit_prior:
            return self.model.class_log_prior_ + np.zeros(less.shape)
        return np.log(np.maximum(self.model.class_count_ - less, _TINY))

    def evidence(self, table: Input, less: Floats, features: Ints) -> Floats:
        X = self._numbers(table)
        x, total = X[:, features], np.ravel(X.sum(axis=1))[:, None, None]
        x = x.toarray() if sparse.issparse(x) else x
        return self._formula(x[..., None], features, less[:, None], total)

    def _numbers(self, table: Input) -> Any:
        return as_matrix(table, type(self.model).__name__).astype(float, copy=False)

    def _alpha(self) -> Floats:
        """Return each feature's pseudo-count."""
        least = 0 if self.model.force_alpha else 1e-10
        return np.maximum(self.model.alpha, np.full(self.model.n_features_in_, least))


class Gaussian(_Foreign):
    def log_prior(self, less: Floats) -> Floats:
        prior = self.model.class_count_ - less
        if self.model.priors is not None:
            prior = self.model.class_prior_ * (prior > 0)
        return np.log(np.maximum(prior, _TINY))

    def _formula(self, x: Floats, j: Ints, less: Floats, total: Floats) -> Floats:
        model, before = self.model, self.model.class_count_
        # A class's last row leaves its prior at nothing, and its moments as they were.
        less = less * (before - less > 1e-9 * before)
        # Welford's update, run backwards.
        gap, growth = x - model.theta_.T[j], before / (before - less)
        spread = (
            model.var_.T[j] - model.epsilon_ - less / (before - less) * gap**2
        ) * growth
        variance = np.maximum(spread, 0) + max(model.epsilon_, _TINY)
        return -(np.log(2 * np.pi * variance) + (gap * growth) ** 2 / variance) / 2


class Categorical(_Foreign):
    def _formula(self, x: Floats, j: Ints, less: Floats, total: Floats) -> Floats:
        model, alpha, k = self.model, self._alpha()[j, None], self.model.n_categories_
        # Where scikit-learn would fail on a code above those it saw, the count is 0.
        counts = np.vstack(
            [*(c.T for c in model.category_count_), 0 * model.class_count_]
        )
        codes = x[..., 0].astype(int)
        n_a = counts[np.where(codes < k[j], (np.cumsum(k) - k)[j] + codes, -1)] - less
        n_c = model.class_count_ - less + alpha * k[j, None]
        return _log(np.maximum(n_a, 0) + alpha) - _log(n_c)


class _OfCounts(_Foreign):
    """A model of word counts, for which a row costs its stored entries."""

    def log_scores(self, table: Input, less: Floats) -> Floats:
        X, scores = sparse.csr_array(self._numbers(table)), self.log_prior(less).copy()
        for rows in table.blocks():
            scores[rows] += self._sum_entries(X[rows], less[rows])
        return scores

    def _sum_entries(self, X: Any, less: Floats) -> Floats:
        """Return the (rows, classes) sum of all the features' evidence."""
        return _sum_by_row(X, self._formula(*_entries(X, less)))


class Multinomial(_OfCounts):
    def _formula(self, x: Floats, j: Ints, less: Floats, total: Floats) -> Floats:
        counts = self.model.feature_count_ + self._alpha()
        kept = np.maximum(counts.T[j] - less * x, self._alpha()[j, None])
        return x * (_log(kept) - _log(counts.sum(axis=1) - less * total))


class Complement(_OfCounts):
    """A class is scored by how badly a row fits the counts of all the others."""

    def log_prior(self, less: Floats) -> Floats:
        return np.zeros(less.shape)

    def evidence(self, table: Input, less: Floats, features: Ints) -> Floats:
        scale = self._scale(sparse.csr_array(self._numbers(table)), less)
        return super().evidence(table, less, features) * scale[:, None]

    def _sum_entries(self, X: Any, less: Floats) -> Floats:
        return super()._sum_entries(X, less) * self._scale(X, less)

    def _counts(self) -> Floats:
        return self.model.feature_all_ + self._alpha() - self.model.feature_count_

    def _formula(self, x: Floats, j: Ints, less: Floats, total: Floats) -> Floats:
        counts, less = self._counts(), less.sum(axis=-1, keepdims=True) - less
        kept = np.maximum(counts.T[j] - less * x, self._alpha()[j, None])
        return -x * (_log(kept) - _log(counts.sum(axis=1) - less * total))

    def _scale(self, X: Any, less: Floats) -> Floats:
        """Under ``norm=True``, each class's weights are divided by their sum."""
        if not self.model.norm:
            return np.ones(less.shape)
        counts, less = self._counts(), less.sum(axis=-1, keepdims=True) - less
        x, j, of_entry, _ = _entries(X, less)
        lost = _sum_by_row(X, _log(counts.T[j]) - _log(counts.T[j] - of_entry * x))
        sums = counts.sum(axis=1) - less * np.ravel(X.sum(axis=1))[:, None]
        return 1 / (X.shape[1] * _log(sums) - _log(counts).sum(axis=1) + lost)


class Bernoulli(_OfCounts):
    def _numbers(self, table: Input) -> Any:
        X, threshold = super()._numbers(table), self.model.binarize
        return X if threshold is None else (X > threshold).astype(float)  # noqa: SIM300

    def _formula(self, x: Floats, j: Ints, less: Floats, total: Floats) -> Floats:
        alpha, n_c = self._alpha()[j, None], self.model.class_count_ - less
        present = self.model.feature_count_.T[j] - less * x
        yes, no = (_log(np.maximum(n, 0) + alpha) for n in (present, n_c - present))
        return x * yes + (1 - x) * no - _log(n_c + 2 * alpha)

    def _sum_entries(self, X: Any, less: Floats) -> Floats:
        """An absent word is evidence too, which is summed once for each ``less``."""
        x, j, of_entry, total = _entries(X, less)
        change = self._formula(x, j, of_entry, total) - self._formula(
            0 * x, j, of_entry, total
        )
        kinds, kind = np.unique(less, axis=0, return_inverse=True)
        every, zero = np.arange(X.shape[1]), np.zeros(1)
        absent = [self._formula(zero, every, one, zero).sum(axis=0) for one in kinds]
        return _sum_by_row(X, change) + np.array(absent)[kind.ravel()]


def _log(values: Floats) -> Floats:
    return np.log(np.maximum(values, _TINY))


def _entries(X: Any, less: Floats) -> tuple[Floats, Ints, Floats, Floats]:
    """Return the arguments of `_Foreign._formula` for a CSR array's stored entries."""
    row = np.repeat(np.arange(X.shape[0]), np.diff(X.indptr))
    return X.data[:, None], X.indices, less[row], np.ravel(X.sum(axis=1))[row, None]


def _sum_by_row(X: Any, values: Floats) -> Floats:
    """Sum the (entries, classes) values of a CSR array's entries, row by row."""
    row = np.repeat(np.arange(X.shape[0]), np.diff(X.indptr))
    return np.array([np.bincount(row, v, X.shape[0]) for v in values.T], float).T


_READERS: dict[type, type[_Foreign]] = {
    naive_bayes.GaussianNB: Gaussian,
    naive_bayes.MultinomialNB: Multinomial,
    naive_bayes.ComplementNB: Complement,
    naive_bayes.BernoulliNB: Bernoulli,
    naive_bayes.CategoricalNB: Categorical,
}
#: What can be examined. A subclass may score in some other way, so it is not among
#: them.
NAIVE_TYPES = (NaiveBayes, *_READERS)


def read_naive_model(fitted: Any) -> NaiveModel:
    if type(fitted) is NaiveBayes:
        return Binned(fitted._encoder, fitted._scorer)
    return _READERS[type(fitted)](fitted)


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
                    "examine this package's NaiveBayes, which takes any column."
                )
            )
    return np.column_stack([column.as_numbers() for column in table.columns])
