"""The tables that a fitted model's score is the sum of.

A *term* is a table over the levels of one to three features, with a value for each
class in each cell. The terms of one feature are the *main effects*, and the others are
the *interactions*. Learners build these records, and `AdditiveModel` holds them.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from .._utils._compile import kernel
from .._utils._measures import Z
from .._utils._typing import Bools, Floats, Ints


class Term(NamedTuple):
    """A table of ``values``, with an axis for each feature and then the classes.

    ``features`` is in rising order. An axis may be coarser than its feature: if
    ``coarse_bins[0]`` is ``[0, 0, 1]``, the first feature's levels 0 and 1 share the
    first cell of the axis. A level whose entry is -1 adds nothing to the score.

    ``counts`` is the training weight in each cell, which a learner adds last.
    ``margins`` is (*axes, 2, scores): how far each 95% interval reaches below and above
    `shown_values`. It is None if the term has no intervals.

    ``weight`` is the learner's own measure of the term: its stacking weight in
    `WeightedGNB`, and its conditional mutual information in `TAN`. ``parent`` is the
    feature that the other one is conditioned on, as in `TAN`, or else -1.
    """

    features: tuple[int, ...]
    coarse_bins: tuple[Ints, ...]
    values: Floats
    counts: Floats = np.zeros(0)
    margins: Floats | None = None
    weight: float = 0.0
    parent: int = -1

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape[:-1]

    def intervals(self) -> tuple[Floats, Floats]:
        """Return the low and the high ends for `shown_values`, or NaN with none."""
        values = shown_values(self.values)
        if self.margins is None:
            return values * np.nan, values * np.nan
        return values - self.margins[..., 0, :], values + self.margins[..., 1, :]

    def levels_along(self, axis: int) -> list[Ints]:
        """Return the levels that each cell of an axis holds."""
        cells = self.coarse_bins[axis]
        order = np.argsort(cells, kind="stable")
        starts = np.searchsorted(cells[order], range(self.shape[axis]))
        return [*np.split(order, starts)[1:]]


class MainEffects(NamedTuple):
    """The terms of all the single features, in arrays with an entry for each level.

    A table can have thousands of features, so they are not held as a `Term` each.
    ``values`` is (levels + 1, classes), and ``is_scored`` marks the levels that have a
    term. The last entry of both is neutral, and is what the unknown level, -1, reads.
    ``coarse_bins`` is (levels,), ``margins`` is (levels, 2, scores) and ``weights`` is
    (features,); they mean what they do in `Term`.

    ``fallbacks`` is (features, classes), or None for zeros. A row whose value of a
    feature is unknown gets that feature's fallback added to its intercept.
    """

    values: Floats
    is_scored: Bools
    coarse_bins: Ints
    margins: Floats | None
    weights: Floats
    fallbacks: Floats | None = None

    def term(self, j: int, offsets: Ints) -> Term:
        """Return feature ``j``'s term, without counts. ``offsets`` is the encoder's."""
        levels = slice(offsets[j], offsets[j + 1])
        coarse_bins = self.coarse_bins[levels]
        # The levels of one coarse bin all hold the same, so its first stands for it.
        first = np.unique(coarse_bins, return_index=True)[1]
        margins = None if self.margins is None else self.margins[levels][first]
        values, weight = self.values[levels][first], float(self.weights[j])
        return Term((j,), (coarse_bins,), values, margins=margins, weight=weight)


def shown_values(values: Floats) -> Floats:
    """Return (..., classes) values as users see them: two classes as one log-odds."""
    return values[..., 1:] - values[..., :1] if values.shape[-1] == 2 else values


def normal_margins(variances: Floats) -> Floats:
    """Return `Term.margins`, given the (..., classes) variances of the values."""
    if variances.shape[-1] == 2:  # the two classes' counts are independent
        variances = variances[..., :1] + variances[..., 1:]
    return (Z * np.sqrt(np.maximum(variances, 0)))[..., None, :].repeat(2, axis=-2)


class StackedInteractions(NamedTuple):
    """All the interactions in one table, so that one kernel can look them all up.

    ``table`` is (cells + 1, classes): each term's cells in turn, and a last row of
    zeros. ``cell_features`` is (cells + 1, 3), each cell's features padded with -1.

    A row's cell in a term is a sum with one entry of ``steps`` for each axis, as in
    ``np.ravel_multi_index``. ``axes`` is (terms, 3, 2). For each axis it holds the
    feature's position in ``features``, or -1, and what to add to a level to find its
    entry in ``steps``.
    """

    features: Ints
    axes: Ints
    steps: Ints
    table: Floats
    cell_features: Ints

    @classmethod
    def of(cls, terms: Sequence[Term], offsets: Ints, n_classes: int) -> Self:
        tables = [term.values.reshape(-1, n_classes) for term in terms]
        sizes = np.array([len(table) for table in tables], int)
        padded = np.array([(*t.features, -1, -1)[:3] for t in terms] + [(-1, -1, -1)])
        shapes = np.array([(*t.shape, 1, 1)[:3] for t in terms], int).reshape(-1, 3)

        # From here on, arrays have an entry for each axis that a term has.
        term_of, axis = np.nonzero(padded >= 0)
        features, positions = np.unique(padded[term_of, axis], return_inverse=True)
        coarse_bins = [own for term in terms for own in term.coarse_bins]
        lengths = np.array([len(own) for own in coarse_bins], int)
        strides = (sizes[:, None] // shapes.cumprod(axis=1))[term_of, axis]
        # The steps of a term's first axis also carry where its cells begin.
        first_cells = (sizes.cumsum() - sizes)[term_of] * (axis == 0)
        joined = np.concatenate([np.zeros(0, np.int64), *coarse_bins])
        steps = joined * strides.repeat(lengths) + first_cells.repeat(lengths)
        steps[joined < 0] = _NO_CELL
        axes = np.full((len(terms), 3, 2), -1)
        axes[term_of, axis, 0] = positions
        starts = lengths.cumsum() - lengths
        axes[term_of, axis, 1] = starts - offsets[features[positions]]

        # An explanation reads "child given parent", so a parent is listed last.
        for own, term in zip(padded, terms, strict=False):
            if own[0] == term.parent:
                own[:2] = own[1], own[0]
        table = np.concatenate([*tables, np.zeros((1, n_classes))])
        by_cell = padded.astype(np.int32).repeat(np.append(sizes, 1), axis=0)
        return cls(features, axes, steps, table, by_cell)

    def cells(self, levels: Ints) -> Ints:
        """Return the (rows, terms) cells, or -1, of the (rows, ``features``) levels."""
        return _find_cells(levels, self.axes, self.steps)


#: A step that makes any sum of steps negative.
_NO_CELL = -(2**40)


@kernel
def _find_cells(levels: Ints, axes: Ints, steps: Ints) -> Ints:
    """Return `StackedInteractions.cells`."""
    cells = np.empty((len(levels), len(axes)), np.int32)
    for r in range(len(levels)):
        for t in range(len(axes)):
            cell = 0
            for axis in range(2 if axes[t, 2, 0] < 0 else 3):
                level = levels[r, np.uintp(axes[t, axis, 0])]
                cell += (
                    _NO_CELL if level < 0 else steps[np.uintp(level + axes[t, axis, 1])]
                )
            cells[r, t] = max(cell, -1)
    return cells
