"""The pseudo-counts of the count-based models, fixed or automatic."""

from typing import NamedTuple, Self

import numpy as np

from .._base._typing import Floats
from .._counts._copies import class_units
from .._counts._counts import Counts
from .._numerics._measures import class_smoothing, smoothed
from ._parameters import ModelParameters, PairParameters


class Smoothing(NamedTuple):
    """A cell's pseudo-counts: ``each`` for every class, or ``shared`` among them all.

    One of the two is 0. Shared as the rows are, they give a level the same probability
    in all the classes that lack it, and a greater one in any class that has it.

    ``units`` is (classes,): the weight of one pseudo-row. That is ``each``, or else the
    weight of one of the class's rows, so that class weights cancel.
    """

    each: float
    shared: float
    units: Floats

    @classmethod
    def of(cls, parameters: ModelParameters, counts: Counts) -> Self:
        alpha, n_classes = parameters.alpha, len(counts.classes)
        if isinstance(parameters, PairParameters) and parameters.smoothing != "shrink":
            alpha = 1 if alpha == "auto" else alpha  # as the paper has it
        if alpha == "auto":
            return cls(0.0, float(n_classes), class_units(counts))
        return cls(float(alpha), 0.0, np.full(n_classes, float(alpha)))

    def rows(self, counts: Floats) -> Floats:
        """Return the rows of all the classes, from (classes, ...) weights."""
        return (counts.T / self.units).T.sum(axis=0)

    def rate(self, n_c: Floats) -> Floats:
        """Return a class's shared pseudo-count over its weight, from (classes, ...)."""
        n = self.rows(n_c)
        return self.shared / np.where(n > 0, n, 1)

    def among(self, n_c: Floats) -> tuple[Floats, Floats]:
        """Return `class_smoothing` of the (classes, ...) rows that a table counts."""
        return class_smoothing(n_c, self.each, self.rate(n_c))

    def conditional(
        self, n_c: Floats, n_a: Floats, n_b: Floats, n_ab: Floats, k: Floats, s: Floats
    ) -> Floats:
        """Return P(b|a,c) = (N_cab + α s) / (N_ca + α s k), for a child of k levels.

        The counts are (classes, ...). Shared pseudo-counts need two amendments here.
        """
        if not self.shared:
            return smoothed(n_ab, n_a, self.each * s, self.each * s * k)
        # A parent divides a small class's few rows further. So its α is made up to one
        # row a level, which are spread as in the whole table. No class's is more.
        _, alpha = self.among(n_c)
        even = np.minimum(alpha.T, self.units).T * s * k
        total = even + np.maximum(self.units - alpha.T, 0).T * k
        overall = smoothed(self.rows(n_b), self.rows(n_c), self.shared, self.shared * k)
        # All spread theirs as the smallest does, or a parent of many levels would give
        # every common child to the class whose pseudo-counts fit it best.
        even_share = (even / total).min(axis=0)
        spread = even_share / k + (1 - even_share) * overall
        factors = smoothed(n_ab, n_a, total * spread, total)
        # Where a class lacks either value, its factor is all pseudo-counts, and often
        # far above what the other classes' rows give. So it gets the least of all.
        return np.where((n_a > 0) & (n_b > 0), factors, factors.min(axis=0))
