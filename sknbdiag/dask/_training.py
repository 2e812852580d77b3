"""A training set whose partitions are counted apart, and their counts added.

It is built after the first pass, in `_summary`, and handed to the estimator in place of
the rows. So no estimator needs to know of Dask.
"""

import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial, reduce
from typing import Any, Self

import dask
import numpy as np
from dask.delayed import Delayed
from scipy import sparse
from sklearn.utils import check_random_state

from .._columns._bin_edges import Strategy
from .._columns._choosing import ReaderChooser
from .._columns._distinct_rows import DistinctRows
from .._columns._encoder import Encoder
from .._columns._hashing import row_hashes
from .._columns._input import read_input, whole_numbers
from .._columns._reading import Reading
from .._columns._row_keys import HashedRows, row_keys
from .._columns._target import Target, check_total_weight, read_target, read_weights
from .._columns._whole_numbers import MOST_ROWS, suspects
from .._counts._budget import Budget, choose_levels
from .._counts._counting import Batch, count_marginals, count_pairs
from .._counts._counts import Counts
from .._counts._layout import Layout
from .._counts._reading_rows import whole_number_readings
from .._counts._sampling import (
    QuotaRule,
    Sample,
    class_members,
    class_quotas,
    draw_members,
    mixed_quotas,
)
from .._counts._training_set import EncodedCounts, Summand, TrainingSet
from .._diagnostics._parameters import DiagnosticsParameters
from .._utils._parameters import EncodingParameters
from .._utils._typing import Floats, Ints, Values
from ._partitions import labelled_partitions, shared, tree_reduce
from ._summary import Summary, merge_summaries, summarize


@dataclass(frozen=True)
class _Parts:
    """Rows in delayed (X, y, weights) ``parts``, none of them empty.

    ``sizes`` is (parts, classes): the rows that have any weight.
    """

    parts: list[tuple[Any, Any, Any]]
    sizes: Ints
    classes: Values

    def sample_beside(
        self, tasks: list[Delayed], size: float, rule: QuotaRule, random_state: Any
    ) -> tuple[list[Any], Sample]:
        """Draw a sample in the same pass as some tasks, whose results come first."""
        totals = self.sizes.sum(axis=0)
        quotas = class_quotas(totals, size, rule)
        results, drawn = dask.compute(tasks, self._drawing(quotas, random_state))
        return results, _join_sample(
            drawn, self.classes, totals / np.maximum(quotas, 1)
        )

    def _drawing(self, quotas: Ints, random_state: Any) -> list[Delayed]:
        """Return tasks that together draw ``quotas[c]`` rows of each class.

        A draw from all of a class's rows settles how many each partition gives.
        """
        state, shares = check_random_state(random_state), np.zeros_like(self.sizes)
        rng = np.random.default_rng(state.randint(2**31))
        for c, quota in enumerate(quotas):
            ends = self.sizes[:, c].cumsum()
            chosen = rng.choice(ends[-1], quota, replace=False)
            owners = np.searchsorted(ends, chosen, side="right")
            shares[:, c] = np.bincount(owners, minlength=len(ends))
        return [
            dask.delayed(_take)(self.classes, share, state.randint(2**31), *part)
            for share, part in zip(shares, self.parts, strict=True)
            if share.any()
        ]


@dataclass(frozen=True)
class Partitioned(TrainingSet):
    """The rows of a Dask collection, after the first pass."""

    rows: _Parts
    numbers: list[int] | None

    @property
    def class_sizes(self) -> Ints:
        return self.rows.sizes.sum(axis=0)

    @property
    def column_numbers(self) -> list[int] | None:
        return self.numbers

    @classmethod
    def read(
        cls,
        X: Any,
        y: Any,
        sample_weight: Any,
        parameters: EncodingParameters,
        quantile: Strategy,
    ) -> Self:
        """Make the first pass, which agrees on the bins, categories and classes."""
        if isinstance(parameters, DiagnosticsParameters) and (
            what := parameters.need_all_rows()
        ):
            raise ValueError(
                f"{what} needs the rows in memory: leave it out, or fit on a sample."
            )
        parts = labelled_partitions(X, y, sample_weight)
        # Dask has its own workers, so a task starts no threads.
        # Only the sample's texts are encoded, so the workers need no encoder.
        unsent: dict[str, Any] = dict.fromkeys(
            {"text_encoder"} & vars(parameters).keys()
        )
        common = shared((replace(parameters, n_jobs=1, **unsent), quantile))
        summaries = [
            dask.delayed(summarize)(common, i, *part) for i, part in enumerate(parts)
        ]
        summary = tree_reduce(merge_summaries, summaries).compute()
        if summary is None:
            raise ValueError(
                "Found X with 0 sample(s) while a minimum of 1 is required."
            )
        sizes = np.array(list(summary.sizes.values()))
        n_rows = int(sizes.sum())
        check_total_weight(summary.weight)
        rows = _Parts([parts[i] for i in summary.sizes], sizes, summary.classes)
        numbers = whole_numbers(getattr(X, "columns", []))
        return cls(_encoder(summary, rows), summary.classes, n_rows, rows, numbers)

    def count(self, budget: Budget | None) -> EncodedCounts:
        layout = None if budget is None else self._layout(budget)
        return EncodedCounts(self.encoder, self._counting(layout).compute())

    def count_and_sample(
        self, budget: Budget, size: Callable[[Layout], float], random_state: Any
    ) -> tuple[EncodedCounts, Sample]:
        layout = self._layout(budget)
        (counts,), sample = self.rows.sample_beside(
            [self._counting(layout)], size(layout), mixed_quotas, random_state
        )
        return EncodedCounts(self.encoder, counts), sample

    def sample(self, size: int, rule: QuotaRule, random_state: Any) -> Sample:
        return self.rows.sample_beside([], size, rule, random_state)[1]

    def add_up(self, count: Callable[[Batch], Summand]) -> Summand:
        return self._summing(count).compute()

    def _layout(self, budget: Budget) -> Layout:
        """Table every level or, at the cost of a pass, the best that fit."""
        offsets = self.encoder.offsets
        if budget.allows(np.diff(offsets)):
            return Layout(offsets, np.ones(offsets[-1], dtype=bool))
        marginals = self._counting(None).compute().marginals
        return Layout(offsets, choose_levels(marginals, offsets, budget))

    def _counting(self, layout: Layout | None) -> Delayed:
        return self._summing(partial(_count, self.encoder.offsets, layout))

    def _summing(self, count: Callable[[Batch], Any]) -> Delayed:
        common = shared((self.encoder, self.classes, count))
        return tree_reduce(
            _add, [dask.delayed(_visit)(common, *p) for p in self.rows.parts]
        )


def _encoder(summary: Summary, rows: _Parts) -> Encoder:
    """Choose the readers, with one more pass if some column is in doubt."""
    chooser, n_rows, weight = summary.chooser, int(rows.sizes.sum()), summary.weight
    counted = chooser.of_parts(summary.columns, n_rows, weight)
    encoder, readings = chooser.by_type(counted, n_rows, weight), dict[int, Reading]()
    whole, known = chooser.whole_numbers(encoder).tolist(), summary.whole_numbers
    if not known.keys() >= {*whole} or suspects({j: known[j] for j in whole}):
        # Only whole rows show which are duplicates, so a sample of them decides.
        sample = rows.sample_beside([], MOST_ROWS, mixed_quotas, 0)[1]
        hashed = HashedRows(encoder, sample.table, sample.target)
        readings = whole_number_readings(chooser, hashed, None)[0]
    counts = counted.counts | {j: summary.columns[j] for j in readings}
    codes = [j for j, reading in readings.items() if reading.has_categories]
    sketches = {}
    if wanted := [*codes, *chooser.in_doubt(counted.counts)]:
        common = shared((chooser, encoder, rows.classes, wanted))
        largest = rows.parts[rows.sizes.sum(axis=1).argmax()]
        keys = dask.delayed(_row_keys)(common, *largest)
        parts = [dask.delayed(_sketch)(common, keys, *part) for part in rows.parts]
        sketches = tree_reduce(_merge_sketches, parts).compute()
    counts |= {j: sketches[j].value_counts() for j in codes}
    sizes = n_rows, weight, len(rows.classes)
    return chooser.finish(encoder, readings, sketches, counts, sizes, summary.texts)


#: What the tasks that sketch share: the last two are the classes and the columns.
_Sketching = tuple[ReaderChooser, Encoder, Values, list[int]]


def _row_keys(common: _Sketching, X: Any, y: Any, w: Any) -> list[int]:
    (_, encoder, classes, _), table = common, read_input(X)
    return row_keys(encoder, table, _target(classes, X, y, w), row_hashes(table))


def _sketch(
    common: _Sketching, keys: list[int], X: Any, y: Any, w: Any
) -> dict[int, DistinctRows]:
    chooser, encoder, classes, columns = common
    target = _target(classes, X, y, w)
    return chooser.sketch(HashedRows(encoder, read_input(X), target, keys), columns)


def _merge_sketches(*parts: dict[int, DistinctRows]) -> dict[int, DistinctRows]:
    return {j: reduce(operator.add, (part[j] for part in parts)) for j in parts[0]}


def _target(classes: Values, X: Any, y: Any, w: Any) -> Target:
    return read_target(y, X.shape[0], read_weights(w, X.shape[0]), classes)


def _visit(
    common: tuple[Encoder, Values, Callable[[Batch], Any]], X: Any, y: Any, w: Any
) -> Any:
    (encoder, classes, count), table = common, read_input(X)
    return count(Batch(table, _target(classes, X, y, w), encoder.bind(table), 1))


def _count(offsets: Ints, layout: Layout | None, batch: Batch) -> Counts:
    if layout is None:
        return count_marginals(batch, offsets)
    # A partition fits in memory, so both passes over it can share its codes.
    encode = cache(lambda start, stop, of=batch.encode: of(slice(start, stop)))
    batch = replace(batch, encode=lambda rows: encode(rows.start, rows.stop))
    return count_pairs(batch, count_marginals(batch, offsets), layout)


def _add(*counts: Summand) -> Summand:
    return reduce(operator.add, counts)


def _take(
    classes: Values, quotas: Ints, seed: int, X: Any, y: Any, w: Any
) -> tuple[Any, Ints, Floats]:
    target = _target(classes, X, y, w)
    rows = draw_members(class_members(target), quotas, seed)
    X = X.tocsr() if sparse.issparse(X) else X
    return getattr(X, "iloc", X)[rows], target.labels(rows), target.weight(rows)


def _join_sample(drawn: list[Any], classes: Values, sampling_weights: Floats) -> Sample:
    tables, labels, weights = zip(*drawn, strict=True)
    if hasattr(tables[0], "iloc"):
        import pandas as pd

        X = pd.concat(tables)
    else:
        X = (sparse.vstack if sparse.issparse(tables[0]) else np.concatenate)(tables)
    target = Target(classes, np.concatenate(labels), np.concatenate(weights))
    return Sample(read_input(X), target, sampling_weights)
