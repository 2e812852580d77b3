"""What an estimator learns from: rows that can be counted, wherever they are held.

`fit_estimator` reads a `TrainingSet`, which chooses the columns' readers, and hands it
to the estimator. `InMemory` serves ``fit``. `_batches` and `sknbdiag.dask` have the
other two kinds.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np

from .._columns._bin_edges import Strategy
from .._columns._choosing import ReaderChooser
from .._columns._counting import CountedColumns
from .._columns._encoder import Encoder
from .._columns._input import Input
from .._columns._number_counts import NumberCounts
from .._columns._readers import without_values
from .._columns._target import Target, unlabelled
from .._columns._value_counts import count_column
from .._columns._vocabulary import Vocabulary
from .._utils._parameters import EncodingParameters
from .._utils._typing import Floats, Ints, Values
from ._budget import Budget, choose_levels
from ._counting import Batch, count_marginals, count_pairs
from ._counts import Counts
from ._layout import Layout
from ._recurring import find_codes, find_duplicated_identifiers
from ._sampling import QuotaRule, Sample

Summand = TypeVar("Summand")


class Passed(NamedTuple):
    """The arguments of ``fit`` as the user passed them, or None on Dask."""

    X: Any = None
    y: Any = None
    groups: Any = None


class EncodedCounts(NamedTuple):
    """Counts, with the encoder that numbers their levels."""

    encoder: Encoder
    counts: Counts

    def regrouped(
        self, encoder: Encoder, budget: Budget | None, more: Floats | float = 0.0
    ) -> "EncodedCounts":
        """Move the counts to an encoder that extends or pools this one.

        ``more`` is (classes, levels) counts still to come, which weigh in the choice
        of the levels to pair.
        """
        moves = self.encoder.level_map(encoder), encoder.offsets
        counts = self.counts.regrouped(*moves)
        if budget is not None:
            marginals, eligible = (
                counts.marginals + more,
                self.counts.still_paired(*moves),
            )
            is_paired = choose_levels(marginals, encoder.offsets, budget, eligible)
            counts = self.counts.regrouped(*moves, Layout(encoder.offsets, is_paired))
        tokens = {j: self._tokens_in(j, f.vocabulary) for j, f in encoder.texts.items()}
        return EncodedCounts(encoder, replace(counts, tokens=tokens))

    def _tokens_in(self, j: int, vocabulary: Vocabulary) -> Floats:
        """Return a feature's (classes, tokens) counts, in another vocabulary."""
        encoder, counts = self
        if j in counts.tokens:
            numbers = vocabulary.numbers(encoder.texts[j].vocabulary.keys)
            moved = np.zeros((len(counts.classes), len(vocabulary)))
            moved[:, numbers[numbers >= 0]] = counts.tokens[j][:, numbers >= 0]
            return moved
        # It was not yet known to be text, so each text was counted as a category.
        own = counts.marginals[:, encoder.offsets[j] : encoder.offsets[j + 1]]
        texts, own = encoder.categories[j].as_texts(own)
        return np.ascontiguousarray(own @ vocabulary.bag(texts))

    def leaving_out(self, features: list[int]) -> "EncodedCounts":
        """Drop all the levels of some categorical features."""
        if not features:
            return self
        old, layout = self.encoder, self.counts.layout
        columns = old.column_of[features].tolist()
        encoder = old.with_readers({c: without_values(old.readers[c]) for c in columns})
        level_map = old.level_map(encoder)
        if layout is not None:
            layout = Layout(encoder.offsets, layout.is_paired[level_map >= 0])
        counts = self.counts.regrouped(level_map, encoder.offsets, layout)
        return EncodedCounts(encoder, counts)


class Progress(NamedTuple):
    """A model's counts, and what a later batch needs besides.

    A category that is rare so far may not stay so, and nor may a column that has had a
    new value in every row. So ``unpooled`` keeps the counts of all the categories, if
    they differ from the model's, and of the tokens that only one row has held.
    ``n_rows`` is the rows so far.
    """

    counted: EncodedCounts
    unpooled: EncodedCounts | None
    n_rows: int


@dataclass(frozen=True)
class TrainingSet(ABC):
    """Labelled rows after a first pass, which found their encoder and ``classes``."""

    encoder: Encoder
    classes: Values
    n_rows: int
    #: Each row's group, as a number from 0.
    groups: Ints | None = field(default=None, kw_only=True)
    passed: Passed = field(default=Passed(), kw_only=True)

    @property
    @abstractmethod
    def class_sizes(self) -> Ints:
        """The (classes,) rows that have any weight."""

    @property
    @abstractmethod
    def column_numbers(self) -> list[int] | None:
        """`Input.column_numbers`."""

    @abstractmethod
    def count(self, budget: Budget | None) -> EncodedCounts:
        """Count the levels, and the pairs that fit the budget if there is one."""

    @abstractmethod
    def count_and_sample(
        self, budget: Budget, size: Callable[[Layout], float], random_state: Any
    ) -> tuple[EncodedCounts, Sample]:
        """Return the counts, and rows in memory: at least ``size(layout)`` of them.

        It is one call so that rows which are costly to read are read once for both.
        """

    @abstractmethod
    def sample(self, size: int, rule: QuotaRule, random_state: Any) -> Sample:
        """Return rows in memory: all of them, or at least ``size`` drawn by a rule."""

    @abstractmethod
    def add_up(self, count: Callable[[Batch], Summand]) -> Summand:
        """Return the sum of what ``count`` gives for batches that hold all the rows."""

    def settled(self, counted: EncodedCounts, budget: Budget | None) -> "Progress":
        """Return the counts that a model predicts with, given those of `count`."""
        return Progress(counted, None, self.n_rows)


@dataclass(frozen=True)
class InMemory(TrainingSet):
    """The rows passed to ``fit``."""

    rows: Sample
    chooser: ReaderChooser
    #: The name of ``y``, if it is a series that has one.
    target_name: str | None = field(default=None, kw_only=True)
    #: Whether the columns' names came apart from the table, as ``feature_names``.
    names_were_passed: bool = field(default=False, kw_only=True)
    #: `CountedColumns.by_class`.
    by_class: NumberCounts | None = field(default=None, kw_only=True)

    @classmethod
    def read(
        cls,
        table: Input,
        target: Target,
        parameters: EncodingParameters,
        quantile: Strategy,
        groups: Ints | None = None,
    ) -> Self:
        """Choose each column's reader, and learn it."""
        rows, chooser = (
            Sample.whole(table, target),
            ReaderChooser(parameters, table, quantile),
        )
        encoder, counted = first_readers(chooser, rows, groups)
        counts = {j: counted.counts[j] for j in encoder.category_columns}

        def rows_of(j: int) -> Floats:
            """Count each value's rows, whatever they weigh."""
            if target.weights is None:
                return counts[j].weights.sum(axis=1)
            flags = unlabelled(table.shape[0], (target.weights > 0).astype(float))
            return count_column(table.column(j), flags, True).weights[:, 0]

        texts = chooser.texts.read(counts, rows_of, len(target.classes), {})
        may_go = {
            j: own
            for j, own in counts.items()
            if chooser.settings.may_leave_out(j, own.kind)
            and j not in texts.vocabularies
        }
        duplicated = find_duplicated_identifiers(rows, may_go)
        sizes = target.n_rows, target.total_weight
        encoder = chooser.finish(encoder, counts, *sizes, texts, duplicated)
        learned = encoder, target.classes, table.shape[0]
        return cls(*learned, rows, chooser, groups=groups, by_class=counted.by_class)

    @property
    def table(self) -> Input:
        return self.rows.table

    @property
    def target(self) -> Target:
        return self.rows.target

    @property
    def class_sizes(self) -> Ints:
        used = self.target.index[self.target.weight() > 0]
        return np.bincount(used, minlength=len(self.classes))

    @property
    def column_numbers(self) -> list[int] | None:
        return self.table.column_numbers

    def batch(self) -> Batch:
        encode = self.encoder.bind(self.table)
        return Batch(self.table, self.target, encode, self.chooser.n_jobs)

    def count(self, budget: Budget | None) -> EncodedCounts:
        batch, offsets = self.batch(), self.encoder.offsets
        if self.by_class is None:
            counts = count_marginals(batch, offsets)
        else:
            marginals = self.encoder.marginals_of(self.by_class)
            counts = Counts(offsets, self.target.class_weights(), marginals)
        if budget is not None:
            is_paired = choose_levels(counts.marginals, offsets, budget)
            counts = count_pairs(batch, counts, Layout(offsets, is_paired))
        return EncodedCounts(self.encoder, counts)

    def count_and_sample(
        self, budget: Budget, size: Callable[[Layout], float], random_state: Any
    ) -> tuple[EncodedCounts, Sample]:
        return self.count(budget), self.rows

    def sample(self, size: int, rule: QuotaRule, random_state: Any) -> Sample:
        return self.rows

    def add_up(self, count: Callable[[Batch], Summand]) -> Summand:
        return count(self.batch())


def first_readers(
    chooser: ReaderChooser, rows: Sample, groups: Ints | None
) -> tuple[Encoder, CountedColumns]:
    """Read each column by its type, and as categories if it proves to hold codes."""
    table, target = rows.table, rows.target
    counted = chooser.count(table, target)
    encoder = chooser.by_type(counted, target.n_rows, target.total_weight)
    if not (codes := find_codes(rows, groups, chooser.whole_numbers(encoder))):
        return encoder, counted
    each = zip(codes, table.select(np.array(codes)).each_column(), strict=True)
    counts = {
        j: count_column(column, target.without_classes(), True) for j, column in each
    }
    counted = counted._replace(counts=counted.counts | counts)
    return chooser.with_codes(encoder, counts), counted
