"""The rows of ``partial_fit``, whose counts are added to those of the earlier batches.

A batch may bring new categories, bins and tokens. So the earlier counts are first moved
to the extended levels, and the model's own are then made from the sum.
"""

from dataclasses import dataclass, replace
from typing import Self

from .._columns._bin_edges import Strategy
from .._columns._choosing import ReaderChooser
from .._columns._choosing_in_batches import Stream, StreamChooser
from .._columns._input import Input
from .._columns._reading import Reading
from .._columns._row_keys import LEAST_KEYS, HashedRows
from .._columns._spellings import naming
from .._columns._target import Target
from .._utils._parameters import EncodingParameters
from ._budget import Budget
from ._counting import count_marginals, count_pairs
from ._reading_rows import whole_number_readings
from ._regrouping import regrouped
from ._sampling import Sample
from ._training_set import EncodedCounts, InMemory, Progress


@dataclass(frozen=True)
class NextBatch(InMemory):
    """The rows passed to ``partial_fit``, on top of the ``earlier`` batches."""

    stream: Stream
    earlier: Progress | None
    keys: list[int] | None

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
        n_rows, total = target.n_rows, target.total_weight
        if earlier is not None:
            table = replace(table, given_names=earlier.counted.encoder.given_names)
            n_rows += earlier.n_rows
            total += earlier.counted.counts.classes.sum()
        chooser = ReaderChooser(parameters, table, quantile, is_batch=True)
        choosing = StreamChooser(chooser, n_rows, total, target.classes)
        rows = Sample.whole(table, target)
        if earlier is None:
            stream, keys = _first(choosing, rows)
            chooser.warn_of(stream.readings)
        else:
            old, counts = earlier.unpooled or earlier.counted
            known = choosing.resumed(old, counts.marginals, earlier.sketches)
            earlier = earlier._replace(sketches=known)
            stream, keys = _next(choosing, earlier, rows)
            last = earlier.counted.encoder
            chooser.warn_of(
                {
                    c: reading
                    for c, reading in stream.readings.items()
                    if reading.read_as != last.reader(c).reading.read_as
                }
            )
        learned = stream.encoder, target.classes, table.shape[0]
        return cls(*learned, rows, chooser, stream, earlier, keys)

    def count(self, budget: Budget | None) -> EncodedCounts:
        if self.earlier is None:
            return super().count(budget)
        batch, before = self.batch(), self.earlier.unpooled or self.earlier.counted
        counts = count_marginals(batch, self.encoder.offsets)
        sketches = self.earlier.sketches
        past = regrouped(before, self.encoder, budget, sketches, counts.marginals)
        if past.layout is not None:
            counts = count_pairs(batch, counts, past.layout)
        return EncodedCounts(self.encoder, past + counts)

    def settled(self, counted: EncodedCounts, budget: Budget | None) -> Progress:
        """Drop the unused columns and pool rare categories, in a copy of the counts."""
        (whole, readings, sketches), counts = self.stream, counted.counts
        totals, weights = counts.marginals.sum(axis=0), {}
        for c, feature in whole.category_columns.items():
            start = whole.offsets[whole.first_feature[c]]
            weights[c] = totals[start : start + len(feature.values)]
        encoder = self.chooser.reduced(
            whole, readings, sketches, weights, counts.classes.sum(), len(self.classes)
        )
        n_rows = self.target.n_rows + (self.earlier.n_rows if self.earlier else 0)
        if encoder is whole:
            return Progress(counted, None, n_rows, sketches, self.keys)
        reduced = EncodedCounts(encoder, regrouped(counted, encoder, budget, {}))
        return Progress(reduced, counted, n_rows, sketches, self.keys)


def _first(choosing: StreamChooser, rows: Sample) -> tuple[Stream, list[int] | None]:
    """Return a stream after its first batch, and `Progress.keys`."""
    chooser, table, target = choosing.chooser, rows.table, rows.target
    counted = chooser.count(table, target)
    encoder = chooser.by_type(counted, target.n_rows, target.total_weight)
    choosing.warn_of_few_rows(encoder)
    settled: dict[int, Reading] = {}
    hashed = HashedRows(encoder, table, target)
    if (numbers := choosing.numbers_to_follow(encoder)) is None:
        settled = whole_number_readings(chooser, hashed, None)[0]
    columns = [*choosing.others_to_follow(encoder), *(numbers or settled)]
    keys = _keys(hashed) if columns else None
    sketches = chooser.sketch(hashed, columns)
    return choosing.after(encoder, sketches, settled, table, target), keys


def _next(
    choosing: StreamChooser, earlier: Progress, rows: Sample
) -> tuple[Stream, list[int] | None]:
    """Return a stream after one more batch, and `Progress.keys`."""
    chooser, table, target = choosing.chooser, rows.table, rows.target
    old, counts = earlier.unpooled or earlier.counted
    old.bind(table)  # refuses a column whose type changed
    encoder = choosing.extended(old, counts.marginals.sum(axis=0), table, target)
    hashed = HashedRows(encoder, table, target, earlier.keys)
    if (keys := earlier.keys) is None and earlier.sketches:
        keys = _keys(hashed)
    sketches = chooser.sketch(hashed, earlier.sketches)
    for c, known in earlier.sketches.items():
        with naming(chooser.settings.name(c)):
            sketches[c] = known + sketches[c]
    return choosing.after(encoder, sketches, {}, table, target), keys


def _keys(rows: HashedRows) -> list[int] | None:
    return rows.hashes_and_keys[1] if rows.target.n_rows >= LEAST_KEYS else None
