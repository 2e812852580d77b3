"""The Gaussian prior of the terms' weights."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from ..._typing import Array

INTERCEPT_RIDGE = 0.1
#: How many parameters' worth of trust a family's first ridge gets.
TRUST = 1.0


@dataclass
class Family:
    """Weights that are a common mean plus deviations of precision ``ridge``.

    The common mean has a unit-precision prior at ``mean``.
    """

    span: slice
    mean: float
    ridge: float

    def __post_init__(self) -> None:
        self.first_ridge, self.size = self.ridge, self.span.stop - self.span.start

    @property
    def coupling(self) -> float:
        """The precision is ``ridge`` on the diagonal, less this everywhere."""
        return self.ridge**2 / (self.ridge * self.size + 1)

    def within(self, positions: Array) -> slice:
        """Return where the family lies in rising positions."""
        return slice(*positions.searchsorted([self.span.start, self.span.stop]))


class Prior:
    """Over ``n_free`` intercepts, and then the weights of each family."""

    def __init__(self, n_free: int) -> None:
        self.n_free, self.means = n_free, np.zeros(n_free)
        self.families: list[Family] = []

    def extend(self, size: int, mean: float, ridge: float) -> slice:
        span = slice(len(self.means), len(self.means) + size)
        self.families.append(Family(span, mean, ridge))
        self.means = np.append(self.means, np.full(size, mean))
        return span

    def pull(self, deviations: Array) -> Array:
        """Multiply by the precision."""
        pull = INTERCEPT_RIDGE * deviations
        for family in self.families:
            part = deviations[family.span]
            pull[family.span] = family.ridge * part - family.coupling * part.sum()
        return pull

    def add_precision(self, hessian: Array, positions: Array) -> None:
        """Add to a Hessian over rising positions, which begin with the intercepts."""
        diagonal = hessian.ravel()[:: len(positions) + 1]
        diagonal *= 1 + 1e-5  # more than rounding can take away
        diagonal[: self.n_free] += INTERCEPT_RIDGE
        for family in self.families:
            part = family.within(positions)
            hessian[part, part] -= family.coupling
            diagonal[part] += family.ridge

    def freedom(self, hessian: Array, positions: Array) -> Array:
        """Return the effective number of each family's deviations.

        ``hessian`` is that of the penalized loss over the weights in use.
        """
        factor, failed = lapack.spotrf(hessian.T, lower=True)
        root = np.zeros_like(factor)
        if not failed:
            root = lapack.strtri(factor, lower=True, overwrite_c=True)[0]
        freedom = []
        for family in self.families:
            part = root[:, family.within(positions)]
            of_mean = np.square(part.sum(axis=1)).sum() / family.size
            variance = np.einsum("ij,ij", part, part) - of_mean
            freedom.append(part.shape[1] - 1 - family.ridge * variance)
        return np.maximum(freedom, 0.0)

    def tune(self, weights: Array, freedom: Array) -> None:
        """Move each ridge toward that of most evidence, by MacKay's (1992) update."""
        for family, effective in zip(self.families, freedom, strict=True):
            spread = family.size * weights[family.span].var()
            spread += TRUST / family.first_ridge
            family.ridge = float((effective + TRUST) / spread)
