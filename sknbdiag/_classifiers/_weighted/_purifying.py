"""Move whatever a lower-order term can hold out of each interaction, and into that.

A table is *pure* when its weighted mean along every axis is 0, at every place on the
other axes (Lengerich et al., 2020). The sum of the terms does not change.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from ..._additive._summing import summed
from ..._additive._terms import Term
from ..._utils._compile import kernel
from ..._utils._typing import Floats, Ints
from ._cell_tables import TermLayout

#: Sweeps that leave a final triple pure to about the last digit that is shown.
_SWEEPS = 20


def with_empty_cells(weights: Floats, n_cells: Ints | int, total: float) -> Floats:
    """Give each empty cell up to half a row, of ``total`` rows in ``n_cells`` cells.

    With no weight there, the lower-order terms of a sparse table could fit its few
    filled cells exactly, and be wild everywhere else.
    """
    return np.where(weights > 0, weights, np.minimum(total / n_cells, 1) / 2)


def sweep(
    layout: TermLayout, weights: Floats, table: Floats, n_sweeps: int
) -> tuple[TermLayout, Floats]:
    """Purify a (lines, classes) table of pairs or of triples, in place.

    ``weights`` is (lines,). Return what was taken out: for each term, and each of its
    axes in turn, a term without that axis.
    """
    order = layout.order
    lower = np.full((len(layout), order, 3), -1)
    for axis in range(order):
        lower[:, axis, : order - 1] = np.delete(layout.terms[:, :order], axis, axis=1)
    margins = TermLayout(layout.sizes, lower.reshape(-1, 3))
    taken = margins.zeros(table.shape[1])
    starts = margins.starts[:-1].reshape(-1, order)
    _sweep(layout.shapes, layout.starts, weights, table, starts, taken, n_sweeps)
    return margins, taken


@kernel
def _sweep(
    shapes: Ints,
    starts: Ints,
    weights: Floats,
    table: Floats,
    taken_starts: Ints,
    taken: Floats,
    n_sweeps: int,
) -> None:
    """Subtract the mean along each axis in turn, and add it to ``taken``."""
    for t in range(len(shapes)):
        for turn in range(n_sweeps * taken_starts.shape[1]):
            axis, step = turn % taken_starts.shape[1], 1
            for later in range(axis + 1, 3):
                step *= shapes[t, later]
            size = shapes[t, axis]
            for place in range((starts[t + 1] - starts[t] - 1) // size):
                first = starts[t] + 1 + place // step * step * size + place % step
                for c in range(table.shape[1]):
                    mean, total = 0.0, 1e-300
                    for i in range(size):
                        line = np.uintp(first + i * step)
                        mean += weights[line] * table[line, c]
                        total += weights[line]
                    mean /= total
                    for i in range(size):
                        table[np.uintp(first + i * step), c] -= mean
                    taken[taken_starts[t, axis] + 1 + place, c] += mean


def additive_part(values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Return the (a, classes) and (b, classes) parts whose sum is nearest a pair.

    ``values`` is (a, b, classes). This is least squares under the (a, b) ``weights``,
    with the first part eliminated. The ridge settles what the rows leave open.
    """
    weighted = values * weights[..., None]
    by_first = np.maximum(weights.sum(axis=1), 1e-300)[:, None]
    shares, means = weights / by_first, weighted.sum(axis=1) / by_first
    by_second = np.diag(weights.sum(axis=0) * (1 + 1e-10) + 1e-200)
    second = np.linalg.solve(
        by_second - weights.T @ shares, weighted.sum(axis=0) - weights.T @ means
    )
    return means - shares @ second, second


def purified_triples(
    pairs: Sequence[Term],
    triples: Sequence[Term],
    weights: Sequence[Floats],
    singles: Floats,
    offsets: Ints,
) -> list[Term]:
    """Move the triples' means to the model's pairs, and add the rest to ``singles``.

    ``weights`` is by triple. What would belong to a pair that the model does not have
    stays in the triple. Return the pairs, and then the triples.
    """
    parts, pure = {term.features: [term] for term in pairs}, []
    for term, weight in zip(triples, weights, strict=True):
        layout = TermLayout(np.array(term.shape), np.array([[0, 1, 2]]))
        table = layout.zeros(term.values.shape[-1])
        table[1:] = term.values.reshape(weight.size, -1)
        margins, taken = sweep(layout, np.append(0.0, weight), table, _SWEEPS)
        values = table[1:].reshape(term.values.shape)
        for kept, axis in zip(combinations(range(3), 2), (2, 1, 0), strict=True):
            part = taken[margins.starts[axis] + 1 : margins.starts[axis + 1]]
            pair = Term(
                tuple(term.features[i] for i in kept),
                tuple(term.coarse_bins[i] for i in kept),
                part.reshape(*margins.shapes[axis, :2], -1),
            )
            if pair.features in parts:
                parts[pair.features].append(pair)
            else:
                pair = purified_pair(pair, weight.sum(axis=axis), singles, offsets)
                values += np.expand_dims(pair.values, axis)
        pure.append(term._replace(values=values))
    return [*map(summed, parts.values()), *pure]


def purified_pair(term: Term, weights: Floats, singles: Floats, offsets: Ints) -> Term:
    """Purify a pair, and add what it loses to the (levels, classes) ``singles``."""
    parts = additive_part(term.values, weights)
    for j, codes, part in zip(term.features, term.coarse_bins, parts, strict=True):
        singles[offsets[j] : offsets[j + 1]] += part[codes]
    return term._replace(values=term.values - parts[0][:, None] - parts[1])
