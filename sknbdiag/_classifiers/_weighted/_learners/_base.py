"""What the stack needs from a kind of base learner.

It needs two things. To fit the weights, it needs each base learner's margins on the
sampled rows, with each row left out. To predict, it needs their tables from all the
rows, multiplied by those weights.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from ...._columns._encoder import Encoder
from ...._columns._input import Input
from ...._utils._typing import Bools, Floats, Floats32, Values
from .._binning import CoarseBinning
from .._histograms import TableLayout
from .._training_rows import TrainingRows
from .._unpruned import WeightedInteractions, WeightedLearners, WeightedMainEffects

#: The number of values that a loop works on at once, to stay in the processor's cache.
CHUNK = 2**15


class BaseLearners(ABC):
    """Several base learners of one kind, each of which gets a weight in the stack.

    One object holds many, such as the tables of all the pairs, so that one compiled
    loop can serve them all.
    """

    #: Whether these belong in the model even if all their weights are 0.
    is_always_kept: ClassVar[bool] = False

    @property
    def order(self) -> int:
        """The number of features in each table that `weighted` returns."""
        return 1

    @abstractmethod
    def __len__(self) -> int:
        """Return the number of base learners."""

    @abstractmethod
    def leave_one_out(self, rows: TrainingRows, out: Floats32) -> None:
        """Write each row's margins, as base learners fitted without it would give them.

        ``out`` is (base learners, classes - 1, rows), a part of the design matrix. A
        margin is another class's score less that of the row's own class, in the order
        of `TrainingRows.classes`.
        """

    @abstractmethod
    def weighted(self, weights: Floats) -> WeightedLearners:
        """Return the tables that predict, times the (base learners,) ``weights``."""


@dataclass(frozen=True)
class TableLearners(BaseLearners):
    """Base learners that are each one table of a ``layout``, in a ``binning``."""

    binning: CoarseBinning
    layout: TableLayout

    @property
    def order(self) -> int:
        return self.layout.order

    def __len__(self) -> int:
        return len(self.layout)

    @abstractmethod
    def cell_scores(self, used: Bools) -> Values:
        """Return the (classes, cells) scores of the tables in ``layout[used]``."""

    def weighted(self, weights: Floats) -> WeightedLearners:
        used = weights > 0  # Most weights are 0, and their tables are never computed.
        layout, weights, scores = (
            self.layout[used],
            weights[used],
            self.cell_scores(used),
        )
        values = (scores - scores.mean(axis=0)) * weights.repeat(layout.lengths)
        values = np.ascontiguousarray(values.T, np.float32)
        if layout.order > 1:
            return WeightedInteractions(self.binning, layout, weights, values)
        # Tables of one feature are spread over the encoder's levels, where they can be
        # added up. A feature with no table reads cell 0, which holds zeros.
        selection = self.binning.selection
        features = selection.features[layout.features[:, 0]]
        starts = np.full(len(selection.all_levels.sizes), -1)
        starts[features] = layout.starts[:-1]
        start = starts[selection.all_levels.feature_of]
        cells = start + 1 + selection.by_encoder_level(self.binning.coarse_bin_of)
        return WeightedMainEffects(
            features, weights, values[np.where(start < 0, 0, cells)]
        )


@dataclass(frozen=True)
class PrecomputedLearners(BaseLearners):
    """Base learners that read more of a row than its selected features, such as a text.

    `_sampling` scores them before it merges equal rows, since two rows are equal only
    if these margins are too. It stores the margins in `TrainingRows.precomputed`, from
    ``start`` on.
    """

    start: int = field(default=0, kw_only=True)

    @abstractmethod
    def precompute(
        self, encoder: Encoder, table: Input, rows: TrainingRows
    ) -> Floats32:
        """Return what `leave_one_out` must write, after passing it through `rounded`.

        ``table`` has all the columns of the ``rows``, which are not yet merged.
        """

    def leave_one_out(self, rows: TrainingRows, out: Floats32) -> None:
        out[:] = rows.precomputed[self.start : self.start + len(self)]


def rounded(margins: Values) -> Values:
    """Round margins, and turn -0 into 0, so that equal rows get equal hashes.

    Otherwise the order of a sum could tell a sparse row from the same row held dense.
    """
    return np.round(margins, 4) + 0.0
