"""Purification: move out of each interaction whatever a lower-order term can hold.

The same predictions can be split among terms in many ways. For example, adding 1 to a
row of a pair's table and taking 1 from that level's main effect changes nothing. So a
main effect can be read only once the split is fixed. A table is *pure* if its weighted
mean along each axis is 0, at every position on the other axes (Lengerich et al., 2020).

`_pruning` purifies roughly before it chooses, and `_simplifying` finishes the job.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from ..._additive._summing import summed
from ..._additive._terms import Term
from ..._utils._compile import kernel
from ..._utils._typing import Floats, Ints
from ._histograms import TableLayout

#: This many sweeps leave a final triple pure to about the last digit that is shown.
_SWEEPS = 20


def with_empty_cells(weights: Floats, n_cells: Ints | int, total: float) -> Floats:
    """Give each empty cell a weight of up to half a row.

    A table has ``total`` rows in ``n_cells`` cells. If the empty cells had no weight,
    the lower-order terms of a sparse table could fit its few filled cells exactly, and
    be wild everywhere else.
    """
    return np.where(weights > 0, weights, np.minimum(total / n_cells, 1) / 2)


def sweep(
    layout: TableLayout, weights: Floats, table: Floats, n_sweeps: int
) -> tuple[TableLayout, Floats]:
    """Purify a (cells, classes) ``table`` of pairs or of triples, in place.

    A sweep subtracts the mean along each axis in turn, under the (cells,) ``weights``.
    That disturbs the other axes' means a little, so it takes several. Return the layout
    and the values of what was taken out. It has a table for each axis of each table,
    over the other features.
    """
    order = layout.order
    lower = np.full((len(layout), order, 3), -1)
    for axis in range(order):
        lower[:, axis, : order - 1] = np.delete(
            layout.features[:, :order], axis, axis=1
        )
    lower_layout = TableLayout(layout.sizes, lower.reshape(-1, 3))
    taken = lower_layout.zeros(table.shape[1])
    starts = lower_layout.starts[:-1].reshape(-1, order)
    _sweep(layout.shapes, layout.starts, weights, table, starts, taken, n_sweeps)
    return lower_layout, taken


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
            for index in range((starts[t + 1] - starts[t] - 1) // size):
                first = starts[t] + 1 + index // step * step * size + index % step
                for c in range(table.shape[1]):
                    mean, total = 0.0, 1e-300
                    for i in range(size):
                        cell = np.uintp(first + i * step)
                        mean += weights[cell] * table[cell, c]
                        total += weights[cell]
                    mean /= total
                    for i in range(size):
                        table[np.uintp(first + i * step), c] -= mean
                    taken[taken_starts[t, axis] + 1 + index, c] += mean


def _additive_part(values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Return the (a, classes) and (b, classes) main effects that best fit a pair.

    ``values`` is (a, b, classes). This is least squares under the (a, b) ``weights``,
    solved exactly by eliminating the first effect. A tiny ridge makes it unique.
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
    main_effects: Floats,
    offsets: Ints,
) -> list[Term]:
    """Move what they can hold from the triples to the pairs and the ``main_effects``.

    ``weights`` has each triple's cell weights. What would belong to a pair that the
    model does not have stays in the triple, so that no new term appears. Return the
    pairs, and then the triples.
    """
    parts, pure = {term.features: [term] for term in pairs}, []
    for term, weight in zip(triples, weights, strict=True):
        layout = TableLayout(np.array(term.shape), np.array([[0, 1, 2]]))
        table = layout.zeros(term.values.shape[-1])
        table[1:] = term.values.reshape(weight.size, -1)
        lower_layout, taken = sweep(layout, np.append(0.0, weight), table, _SWEEPS)
        values = table[1:].reshape(term.values.shape)
        for kept, axis in zip(combinations(range(3), 2), (2, 1, 0), strict=True):
            part = taken[lower_layout.starts[axis] + 1 : lower_layout.starts[axis + 1]]
            pair = Term(
                tuple(term.features[i] for i in kept),
                tuple(term.coarse_bins[i] for i in kept),
                part.reshape(*lower_layout.shapes[axis, :2], -1),
            )
            if pair.features in parts:
                parts[pair.features].append(pair)
            else:
                pair = purified_pair(pair, weight.sum(axis=axis), main_effects, offsets)
                values += np.expand_dims(pair.values, axis)
        pure.append(term._replace(values=values))
    return [*map(summed, parts.values()), *pure]


def purified_pair(
    term: Term, weights: Floats, main_effects: Floats, offsets: Ints
) -> Term:
    """Return a pure pair, and add what it loses to the ``main_effects``, in place."""
    parts = _additive_part(term.values, weights)
    for j, coarse_bins, part in zip(
        term.features, term.coarse_bins, parts, strict=True
    ):
        main_effects[offsets[j] : offsets[j + 1]] += part.take(coarse_bins, axis=0)
    return term._replace(values=term.values - parts[0][:, None] - parts[1])
