"""Arithmetic on probability tables of shape (classes, k1, ..., kd).

Feature i has ki levels, and a *cell* is one level of each feature. A ``table`` or
``likelihoods`` has that whole shape, and a value for each cell has (k1, ..., kd).

A cell that the classes in question all rule out has no posterior or score of its
own. It takes naive Bayes's, which is the limit of (1 - t) P + t P_NB as t falls to
0, and the prior's where naive Bayes rules it out too.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._utils import _measures
from .._utils._typing import Floats, Ints

#: Scores closer than this are equal. Symmetric tables are full of exact ties, and
#: rounding would otherwise decide their signs and ranks.
TOLERANCE = 1e-10


def snap(values: Floats) -> Floats:
    """Return ``values``, of any shape, with rounding noise around 0 removed."""
    return np.where(np.abs(values) > TOLERANCE, values, 0.0)


def log_ratio(top: Floats, bottom: Floats) -> Floats:
    """Return ln(top / bottom) of probabilities that broadcast, with 0 for 0/0."""
    return snap(_measures.score_error(top, bottom))


def marginalize(table: Floats, features: Sequence[int]) -> Floats:
    """Sum over all other features, whose axes keep length 1 so as to broadcast."""
    others = tuple(axis for axis in range(1, table.ndim) if axis - 1 not in features)
    return table.sum(axis=others, keepdims=True)


def product_of_marginals(table: Floats, schemata: Iterable[Sequence[int]]) -> Floats:
    """Return the likelihoods of equation 2.5, in the shape of ``table``."""
    product = math.prod(marginalize(table, schema) for schema in schemata)
    # Underflow must not rule out a cell that is possible.
    return np.maximum(product, (table > 0) * np.finfo(float).tiny)


def cell_sum(table: Floats) -> Floats:
    """Sum over cells, leaving shape (classes,)."""
    return table.reshape(len(table), -1).sum(axis=1)


def best_class(weights: Floats) -> Ints:
    """Return the position of each cell's heaviest class, the first of those that tie.

    ``weights`` is (classes, k1, ..., kd), and the result (k1, ..., kd).
    """
    return np.argmax(weights >= weights.max(axis=0) * (1 - TOLERANCE), axis=0)


def take_class(table: Floats, classes: Ints) -> Floats:
    """Return each cell's entry for the class whose position ``classes`` holds there.

    ``classes`` and the result are (k1, ..., kd).
    """
    return np.take_along_axis(table, classes[np.newaxis], axis=0)[0]


@dataclass(frozen=True, eq=False)
class NaiveModel:
    """Naive Bayes, as the reference that any likelihoods with its marginals share.

    Attributes
    ----------
    likelihoods : ndarray of shape (classes, k1, ..., kd)
        P_NB(x|c). The tables that the methods take have this shape too.
    prior : ndarray of shape (classes, 1, ..., 1)
        P(c), shaped to broadcast against them.
    """

    likelihoods: Floats
    prior: Floats

    @cached_property
    def compared_classes(self) -> tuple[Ints, Ints]:
        """The positions of C and of C̄ in each cell, both (k1, ..., kd).

        They are classes 1 and 0 of two, or else naive Bayes's best two. Every
        factorization shares them, so that its scores compare with the others'.
        """
        if len(self.prior) == 2:
            second = np.zeros(self.likelihoods.shape[1:], dtype=np.intp)
            return second + 1, second
        weights = self.posterior(self.likelihoods)
        first = best_class(weights)
        # Below any probability, so the best class cannot come second too.
        np.put_along_axis(weights, first[np.newaxis], -1.0, axis=0)
        return first, best_class(weights)

    def of_compared(self, table: Floats) -> tuple[Floats, Floats]:
        """Return the entries of C and of C̄ in each cell, both (k1, ..., kd)."""
        return take_class(table, self.compared_classes[0]), take_class(
            table, self.compared_classes[1]
        )

    def contrast(self, table: Floats) -> Floats:
        """Return C's entry minus C̄'s in each cell, (k1, ..., kd)."""
        return snap(_measures.difference(*self.of_compared(table)))

    def posterior(self, likelihoods: Floats) -> Floats:
        """Return P(c|x) under ``likelihoods``, (classes, k1, ..., kd)."""
        weights = self.prior * likelihoods
        for fallback in (self.prior * self.likelihoods, self.prior):
            weights = np.where(weights.any(axis=0), weights, fallback)
        return weights / weights.sum(axis=0)

    def decision(self, likelihoods: Floats) -> Ints:
        """Return the position of the class that ``likelihoods`` pick, (k1, ..., kd)."""
        return best_class(self.posterior(likelihoods))

    def score(self, likelihoods: Floats, with_prior: bool = True) -> Floats:
        """Return the log odds of C against C̄ under ``likelihoods``, (k1, ..., kd)."""
        possible = np.logical_or(*self.of_compared(likelihoods))
        table = np.where(possible, likelihoods, self.likelihoods)
        score = log_ratio(*self.of_compared(table))
        if with_prior:
            score = snap(score + log_ratio(*self.of_compared(self.prior)))
        return score
