"""How well approximate likelihoods stand in for the exact ones (section 2.4)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._utils import _measures
from .._utils._typing import Floats, Ints
from ._tables import TOLERANCE, NaiveModel, cell_sum


@dataclass(frozen=True, eq=False)
class Performance:
    """The exact classifier, worked out once for any number of comparisons.

    Attributes
    ----------
    exact : ndarray of shape (classes, k1, ..., kd)
        P(x|c). Each ``approximation`` is an estimate of it, of the same shape.
    naive : NaiveModel
        Holds the prior, and settles the cells that an approximation rules out.
    """

    exact: Floats
    naive: NaiveModel

    @cached_property
    def _decision(self) -> Ints:
        """The position of the exact classifier's class, (k1, ..., kd)."""
        return self.naive.decision(self.exact)

    @cached_property
    def _score(self) -> Floats:
        """The exact log odds, (k1, ..., kd)."""
        return self.naive.score(self.exact)

    def error(self, approximation: Floats) -> float:
        """Return the probability of choosing the wrong class."""
        classes = np.arange(len(self.exact)).reshape(self.naive.prior.shape)
        wrong = classes != self.naive.decision(approximation)
        return float((self.naive.prior * self.exact).sum(where=wrong))

    def sensitivity(self, approximation: Floats) -> float:
        """Return the share of cells that get the exact classifier's class."""
        return float(np.mean(self.naive.decision(approximation) == self._decision))

    def rank_distance(self, approximation: Floats) -> float:
        """Return the distance of equation 2.15 from the exact ranking."""
        score = self.naive.score(approximation)
        return _measures.rank_distance(self._score, score, TOLERANCE)

    def class_divergence(self, approximation: Floats) -> Floats:
        """Return the Kullback-Leibler divergence from the approximation, (classes,)."""
        terms = _measures.information_terms(self.exact, approximation)
        # The terms have both signs, so rounding can take a sum of 0 below it.
        return np.maximum(cell_sum(terms), 0)

    def divergence(self, approximation: Floats) -> float:
        """Return the divergence averaged over classes."""
        return float(self.naive.prior.ravel() @ self.class_divergence(approximation))
