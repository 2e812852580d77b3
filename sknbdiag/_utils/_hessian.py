"""An estimate of the log loss's Hessian, which the solver keeps for several steps.

An *entry* is a row and one of its other classes. The covariance of two such classes is
left out, which the solver's line search makes up for.
"""

from functools import reduce
from operator import iadd
from typing import NamedTuple

import numpy as np

from ._compile import kernel
from ._importance_sampling import draw_by_importance
from ._parallel import in_parts
from ._typing import Floats32, Ints

#: It comes from this many entries, or as many as these passes over them would cost.
_ENTRIES, _PASSES = 600, 30
#: It is kept until the loss has moved by this share, if it took so many values. A
#: smaller one costs less than the steps that a fresh one saves.
_STALE, _LEAST_KEPT = 0.1, 2**16


class SampledHessian(NamedTuple):
    """The Hessian from the ``drawn`` entries, which add most to it at some ``loss``.

    It covers the terms at ``positions``, in the order in which they were asked for.
    ``values`` is those terms at the entries times their ``scales``, and ``matrix`` is
    its product with itself.
    """

    loss: float
    drawn: Ints
    scales: Floats32
    positions: Ints
    values: Floats32
    matrix: Floats32

    @classmethod
    def drawn_at(
        cls, loss: float, variances: Floats32, n_terms: int
    ) -> "SampledHessian":
        """Draw entries by their weighted p(1 - p), for about so many terms to come."""
        size = max(_ENTRIES, len(variances) * _PASSES / n_terms)
        drawn, chances = draw_by_importance(variances, size, 1e-3)
        scales = np.sqrt(variances[drawn] / chances).astype(np.float32)
        values, matrix = (np.zeros((0, n), np.float32) for n in (len(drawn), 0))
        return cls(loss, drawn, scales, np.zeros(0, int), values, matrix)

    def serves_at(self, loss: float) -> bool:
        return (
            self.values.size >= _LEAST_KEPT and abs(loss - self.loss) <= _STALE * loss
        )

    def including(self, terms: Floats32, positions: Ints) -> "SampledHessian":
        """Cover these of the (terms, entries) too. Only the new ones cost anything."""
        is_new = np.ones(len(terms), bool)
        is_new[self.positions] = False
        if not len(new := positions[is_new[positions]]):
            return self
        n_old = len(self.positions)
        values = np.empty((n_old + len(new), len(self.drawn)), np.float32)
        values[:n_old] = self.values

        def product(run: slice) -> Floats32:
            part = values[n_old:, run]
            gather(
                terms, new, self.drawn[run], self.scales[run], values[n_old:], run.start
            )
            return part @ values[:, run].T

        matrix = rim = reduce(iadd, in_parts(product, len(self.drawn), 2 * len(new)))
        if n_old:
            matrix = np.vstack([np.hstack([self.matrix, rim[:, :n_old].T]), rim])
        positions = np.append(self.positions, new)
        return self._replace(positions=positions, values=values, matrix=matrix)

    def over(self, positions: Ints) -> Floats32:
        """Return a copy of the Hessian of some terms that it covers."""
        place_of = np.empty(self.positions.max() + 1, int)
        place_of[self.positions] = np.arange(len(self.positions))
        return square_of(self.matrix, place_of[positions])


def square_of(matrix: Floats32, places: Ints) -> Floats32:
    """Return ``matrix[np.ix_(places, places)]``, several times as fast."""
    out = np.empty((len(places), len(places)), np.float32)
    gather(matrix, places, places, np.ones(len(places), np.float32), out, 0)
    return out


@kernel
def gather(
    matrix: Floats32,
    rows: Ints,
    columns: Ints,
    scales: Floats32,
    out: Floats32,
    first: int,
) -> None:
    """Write ``matrix[rows][:, columns] * scales``, from ``out``'s column ``first``."""
    for r in range(len(rows)):
        for c in range(len(columns)):
            value = matrix[np.uintp(rows[r]), np.uintp(columns[c])]
            out[r, np.uintp(first + c)] = value * scales[c]
