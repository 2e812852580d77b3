"""The stack's leave-one-out predictions on the sampled rows, and their residuals.

Each round of boosting fits its tables to these residuals. After the last round, the
same record tells pruning, merging and the intervals how much each row matters.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy import sparse

from ..._additive._terms import StackedInteractions, Term
from ..._utils._parallel import slices, thread_map
from ..._utils._typing import Floats, Floats32, Ints
from ._binning import SelectedFeatures
from ._histograms import remap
from ._training_rows import TrainingRows


@dataclass(frozen=True)
class FittedRows:
    """The sampled rows, with the stack's leave-one-out probabilities for them.

    ``probabilities`` is (classes - 1, rows), in the order of the rows' margins.
    ``loss`` is the log loss in nats, summed over the whole table. The record of the
    last round also keeps those ``margins``, and as ``simple_margins`` the same without
    the interactions.
    """

    rows: TrainingRows
    probabilities: Floats32
    loss: float
    margins: Floats32 | None = None
    simple_margins: Floats32 | None = None
    _by_cell: dict[int, tuple[Term, Floats]] = field(default_factory=dict, init=False)

    @property
    def selection(self) -> SelectedFeatures:
        return self.rows.selection

    @cached_property
    def error_probability(self) -> Floats32:
        """(rows,): the probability of all the classes but the row's own."""
        return self.probabilities.sum(axis=0)

    @cached_property
    def residuals(self) -> Floats:
        """(rows, m): each row's one-hot label less its probabilities.

        There is a column for each class. But two classes mirror each other, so then
        only the second has one, and m is 1.
        """
        rows = self.rows
        if rows.n_classes == 2:
            return np.multiply(
                self.error_probability, 2.0 * rows.labels - 1, dtype=float
            )[:, None]
        residuals = np.empty((len(rows), rows.n_classes))
        in_rotation = np.vstack([self.error_probability, -self.probabilities])
        residuals[np.arange(len(rows)), rows.classes] = in_rotation
        return residuals

    @cached_property
    def variances(self) -> Floats:
        """(rows, m): p(1 - p). A residual's size is p or 1 - p, so it gives this."""
        size = np.abs(self.residuals)
        return size * np.maximum(1 - size, 0)

    @cached_property
    def curvature(self) -> Floats:
        """(rows,): how sharply the loss rises as each row's scores are changed.

        A change of length d costs about curvature × d² / 2 nats. A row that the model
        is sure of still gets a tenth of the mean, since for a large change the loss
        grows faster than its second derivative says.
        """
        weights, n_classes = self.rows.population_weights, self.rows.n_classes
        variance = self.variances.mean(axis=1) * n_classes / (n_classes - 1)
        return weights * (variance + 0.1 * np.average(variance, weights=weights) + 1e-9)

    @cached_property
    def scaled_curvature(self) -> Floats:
        """(rows,): `curvature`, scaled so that it sums to the rows' weight."""
        return self.curvature * (
            self.rows.population_weights.sum() / self.curvature.sum()
        )

    @cached_property
    def encoder_levels(self) -> Ints:
        """The encoder's levels, as (rows, selected features)."""
        return remap(self.selection.encoder_levels, self.rows.levels.T)

    def scores(self, some: Ints | slice) -> Floats32:
        """Return some rows' (classes, rows) leave-one-out log scores.

        They come from the margins, as the probabilities would lose the extreme ones.
        """
        assert self.margins is not None
        classes = self.rows.classes[:, some]
        scores = np.zeros(classes.shape, np.float32)
        scores[classes[1:], np.arange(classes.shape[1])] = self.margins[:, some]
        return scores

    def level_sums(self, values: Floats) -> Floats:
        """Sum (rows, m) values by the encoder's level."""
        n_levels = len(self.selection.all_levels.counts)
        return _cell_sums(self.encoder_levels, values, n_levels)

    @cached_property
    def curvature_by_level(self) -> Floats:
        """(levels,): the sums of `curvature`."""
        return self.level_sums(self.curvature[:, None])[:, 0]

    def curvature_by_cell(self, terms: Sequence[Term]) -> list[Floats]:
        """Sum `curvature` in each interaction's cells, once for all the steps."""
        new = [term for term in terms if id(term) not in self._by_cell]
        found = self.cell_sums(new, self.curvature[:, None])
        # The term is kept with its sums, so that no other can take its id.
        for term, sums in zip(new, found, strict=True):
            self._by_cell[id(term)] = term, sums[..., 0]
        return [self._by_cell[id(term)][1] for term in terms]

    def cell_sums(self, terms: Sequence[Term], values: Floats) -> list[Floats]:
        """Sum (rows, m) values in the cells of each interaction, as (*axes, m)."""
        if not terms:
            return []
        joined = StackedInteractions.of(
            terms, self.selection.all_levels.offsets, self.rows.n_classes
        )
        columns = np.searchsorted(self.selection.features, joined.features)

        def of_chunk(chunk: slice) -> Floats:
            cells = joined.cells(self.encoder_levels[chunk].take(columns, axis=1))
            return _cell_sums(cells, values[chunk], len(joined.table) - 1)

        chunks = slices(len(values), max(2**18 // len(terms), 2048))
        sums = sum(thread_map(of_chunk, chunks, None))
        parts = np.split(
            sums, np.cumsum([math.prod(term.shape) for term in terms])[:-1]
        )
        return [
            p.reshape(*term.shape, -1) for p, term in zip(parts, terms, strict=True)
        ]


def _cell_sums(cells: Ints, values: Floats, n_cells: int) -> Floats:
    """Add each row's (rows, m) ``values`` to its (rows, any) ``cells``, skipping -1."""
    # A sparse product is much faster than np.add.at. Its first row collects the -1s.
    starts = np.arange(len(cells) + 1, dtype=np.int32) * cells.shape[1]
    entries = np.ones(cells.size), cells.ravel() + 1, starts
    return (sparse.csc_array(entries, (n_cells + 1, len(cells))) @ values)[1:]
