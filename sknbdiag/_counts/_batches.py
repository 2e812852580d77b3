"""The rows of ``partial_fit``, whose counts are added to those of the earlier batches.

A batch may bring new categories, bins and tokens. So the earlier counts are first moved
to the extended levels, and the model's own are then made from the sum.
"""

from dataclasses import dataclass, replace
from typing import Self

from .._columns._bin_edges import Strategy
from .._columns._choosing import ReaderChooser
from .._columns._choosing_in_batches import StreamChooser
from .._columns._encoder import Encoder
from .._columns._input import Input
from .._columns._target import Target
from .._utils._parameters import EncodingParameters
from .._utils._typing import Floats
from ._budget import Budget
from ._counting import count_marginals, count_pairs
from ._sampling import Sample
from ._training_set import EncodedCounts, InMemory, Progress, first_readers


@dataclass(frozen=True)
class NextBatch(InMemory):
    """The rows passed to ``partial_fit``, on top of the ``earlier`` batches."""

    earlier: Progress | None = None

    @classmethod
    def after(
        cls,
        earlier: Progress | None,
        table: Input,
        target: Target,
        parameters: EncodingParameters,
        quantile: Strategy,
    ) -> Self:
        """Extend the earlier encoder, if there is one, with this batch's levels."""
        if earlier is not None:
            table = replace(table, given_names=earlier.counted.encoder.given_names)
        chooser = ReaderChooser(parameters, table, quantile, is_batch=True)
        rows = Sample.whole(table, target)
        if earlier is None:
            encoder, _ = first_readers(chooser, rows, None)
            chooser.warn_of_few_rows(encoder, target.n_rows)
        else:
            old, counts = earlier.unpooled or earlier.counted
            old.bind(table)  # refuses a column whose type changed
            encoder = chooser.extended(old, counts.marginals.sum(axis=0), table, target)
        batch = cls(encoder, target.classes, table.shape[0], rows, chooser, earlier)

        def count(encoder: Encoder) -> Floats:
            return replace(batch, encoder=encoder).count(None).counts.marginals

        encoder = batch._stream.for_counting(encoder, table, target, count)
        return replace(batch, encoder=encoder)

    @property
    def _stream(self) -> StreamChooser:
        n_rows, total, unused = self.target.n_rows, self.target.total_weight, None
        if self.earlier is not None:
            encoder, counts = self.earlier.counted
            n_rows, total = n_rows + self.earlier.n_rows, total + counts.classes.sum()
            unused = encoder.unused
        return StreamChooser(self.chooser, n_rows, total, len(self.classes), unused)

    def count(self, budget: Budget | None) -> EncodedCounts:
        if self.earlier is None:
            return super().count(budget)
        batch, before = self.batch(), self.earlier.unpooled or self.earlier.counted
        counts = count_marginals(batch, self.encoder.offsets)
        past = before.regrouped(self.encoder, budget, counts.marginals).counts
        if past.layout is not None:
            counts = count_pairs(batch, counts, past.layout)
        return EncodedCounts(self.encoder, past + counts)

    def settled(self, counted: EncodedCounts, budget: Budget | None) -> Progress:
        """Drop identifiers and pool rare categories, in a copy of the counts."""
        stream = self._stream
        encoder = stream.for_model(self.encoder, counted.counts.marginals)
        if encoder is self.encoder:
            return Progress(counted, None, stream.n_rows)
        return Progress(counted.regrouped(encoder, budget), counted, stream.n_rows)
