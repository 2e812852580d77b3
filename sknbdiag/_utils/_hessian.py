"""A subsampled Hessian of the log loss, which `_solver` keeps for several steps.

The exact Hessian costs the rows times the square of the inputs, far more than the
gradient. But a Newton step needs only a rough one: the gradient is exact, so the solver
still reaches the same minimum.

An *entry* is a row and one of its other classes. The covariance between two entries of
a row is ignored, and the solver's line search makes up for that.
"""

from functools import reduce
from operator import iadd
from typing import NamedTuple

import numpy as np

from ._compile import kernel
from ._importance_sampling import draw_by_importance
from ._parallel import in_parts
from ._typing import Floats32, Ints

#: The sample has at least this many entries. It has more if the Hessian then costs no
#: more than this many passes over the design matrix.
_ENTRIES, _PASSES = 600, 30
#: A Hessian is kept until the loss has moved by this share.
_STALE = 0.1


class SampledHessian(NamedTuple):
    """The Hessian from a sample of the entries, which was ``drawn`` at some ``loss``.

    It covers the inputs at ``positions``, in the order in which they were asked for.
    ``values`` is (those inputs, drawn entries), multiplied by the entries' ``scales``.
    ``matrix`` is ``values @ values.T``.
    """

    loss: float
    drawn: Ints
    scales: Floats32
    positions: Ints
    values: Floats32
    matrix: Floats32

    @classmethod
    def drawn_at(
        cls, loss: float, variances: Floats32, n_inputs: int
    ) -> "SampledHessian":
        """Draw entries by their weighted p(1 - p), for about ``n_inputs`` to come."""
        size = max(_ENTRIES, len(variances) * _PASSES / n_inputs)
        drawn, chances = draw_by_importance(variances, size, 1e-3)
        scales = np.sqrt(variances[drawn] / chances).astype(np.float32)
        values, matrix = (np.zeros((0, n), np.float32) for n in (len(drawn), 0))
        return cls(loss, drawn, scales, np.zeros(0, int), values, matrix)

    def is_valid_at(self, loss: float) -> bool:
        """Return whether this is worth using again, now that the loss is ``loss``."""
        return abs(loss - self.loss) <= _STALE * loss

    def including(self, design: Floats32, positions: Ints) -> "SampledHessian":
        """Extend to some of the (inputs, entries) ``design``. Only new inputs cost."""
        is_new = np.ones(len(design), bool)
        is_new[self.positions] = False
        if not len(new := positions[is_new[positions]]):
            return self
        n_old = len(self.positions)
        values = np.empty((n_old + len(new), len(self.drawn)), np.float32)
        values[:n_old] = self.values

        def product(chunk: slice) -> Floats32:
            part = values[n_old:, chunk]
            gather(
                design,
                new,
                self.drawn[chunk],
                self.scales[chunk],
                values[n_old:],
                chunk.start,
            )
            return part @ values[:, chunk].T

        matrix = new_rows = reduce(
            iadd, in_parts(product, len(self.drawn), 2 * len(new))
        )
        if n_old:
            matrix = np.vstack(
                [np.hstack([self.matrix, new_rows[:, :n_old].T]), new_rows]
            )
        positions = np.append(self.positions, new)
        return self._replace(positions=positions, values=values, matrix=matrix)

    def over(self, positions: Ints) -> Floats32:
        """Return a copy of the Hessian of some inputs that it covers."""
        index_of = np.empty(self.positions.max() + 1, int)
        index_of[self.positions] = np.arange(len(self.positions))
        return square_of(self.matrix, index_of[positions])


def square_of(matrix: Floats32, indices: Ints) -> Floats32:
    """Return ``matrix[np.ix_(indices, indices)]``, several times as fast."""
    out = np.empty((len(indices), len(indices)), np.float32)
    gather(matrix, indices, indices, np.ones(len(indices), np.float32), out, 0)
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
