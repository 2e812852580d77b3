"""The pseudo-counts of the count-based models, fixed or automatic.

`CountStatistics` holds one `Smoothing`, which every table of a model then uses.
"""

from typing import NamedTuple, Self

import numpy as np

from .._counts._counts import Counts
from .._counts._duplicates import class_units
from .._utils._measures import class_smoothing, smoothed
from .._utils._typing import Floats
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
    def of(
        cls, parameters: ModelParameters, counts: Counts, other: Self | None = None
    ) -> Self:
        """``other`` is another model's on the same counts, whose units may serve."""
        alpha, n_classes = parameters.alpha, len(counts.classes)
        if isinstance(parameters, PairParameters) and parameters.smoothing != "shrink":
            alpha = 1 if alpha == "auto" else alpha  # as the paper has it
        if alpha == "auto":
            units = other.units if other and other.shared else class_units(counts)
            return cls(0.0, float(n_classes), units)
        return cls(float(alpha), 0.0, np.full(n_classes, float(alpha)))

    def units_of(self, counts: Floats) -> Floats:
        """Return ``units`` in the shape that broadcasts against (classes, ...)."""
        return self.units.reshape((-1,) + (1,) * (counts.ndim - 1))

    def rows(self, counts: Floats) -> Floats:
        """Return the rows of all the classes, from (classes, ...) weights."""
        return (counts / self.units_of(counts)).sum(axis=0)

    def rate(self, n_c: Floats) -> Floats:
        """Return a class's shared pseudo-count over its weight, from (classes, ...)."""
        n = self.rows(n_c)
        return self.shared / np.where(n > 0, n, 1)

    def among(self, n_c: Floats) -> tuple[Floats, Floats]:
        """Return `class_smoothing` of the (classes, ...) rows that a table counts."""
        return class_smoothing(n_c, self.each, self.rate(n_c))

    def under_parent(
        self, n_c: Floats, n_b: Floats, k: Floats, s: Floats
    ) -> tuple[Floats, Floats]:
        """Return α s and α s k, the pseudo-counts of `conditional`, or amended ones.

        The counts are (classes, ...), and the child has k levels.
        """
        if not self.shared:
            return self.each * s, self.each * s * k
        # A parent divides a small class's few rows further. So its α is made up to one
        # row a level, which are spread as in the whole table. No class's is more.
        (_, alpha), units = self.among(n_c), self.units_of(n_c)
        even = np.minimum(alpha, units) * s * k
        total = even + np.maximum(units - alpha, 0) * k
        overall = smoothed(self.rows(n_b), self.rows(n_c), self.shared, self.shared * k)
        # All spread theirs as the smallest does, or a parent of many levels would give
        # every common child to the class whose pseudo-counts fit it best.
        even_share = (even / total).min(axis=0)
        return total * (even_share / k + (1 - even_share) * overall), total

    def conditional(
        self, n_a: Floats, n_b: Floats, n_ab: Floats, pseudo: Floats, total: Floats
    ) -> Floats:
        """Return P(b|a,c) = (N_cab + α s) / (N_ca + α s k), given `under_parent`."""
        factors = smoothed(n_ab, n_a, pseudo, total)
        if self.shared and not (n_a.all() and n_b.all()):
            # Where a class lacks either value, its factor is all pseudo-counts, and
            # often far above what the other classes' rows give. So it gets the least of
            # all.
            return np.where((n_a > 0) & (n_b > 0), factors, factors.min(axis=0))
        return factors
