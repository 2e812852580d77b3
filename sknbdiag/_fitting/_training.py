"""What an estimator learns from: rows that can be counted, wherever they are held."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np

from .._base._advice import advice
from .._base._parameters import EncodingParameters, warn_user
from .._base._persistence import State
from .._base._typing import Floats, Ints, Table, Values
from .._counts._budget import Budget, choose_levels
from .._counts._counting import Batch, count_pairs, count_singles
from .._counts._counts import Counts
from .._counts._layout import Layout
from .._counts._sampling import QuotaRule, Sample
from .._encoding._binning import Strategy
from .._encoding._builder import EncoderBuilder
from .._encoding._encoder import Encoder
from .._encoding._input import Input
from .._encoding._target import Target

Summand = TypeVar("Summand", Counts, Floats)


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
            singles, eligible = counts.singles + more, self.counts.still_tabled(*moves)
            tabled = choose_levels(singles, encoder.offsets, budget, eligible)
            counts = self.counts.regrouped(*moves, Layout(encoder.offsets, tabled))
        return EncodedCounts(encoder, counts)

    def pair_coverage(self) -> Table:
        """Return, for each feature, how many of its levels have pair tables."""
        encoder, layout = self.encoder, self.counts.layout
        assert layout is not None
        sizes = np.diff(encoder.offsets)
        paired = np.bincount(encoder.feature_of[layout.tabled], minlength=len(sizes))
        names = encoder.names.copy()
        return {"feature": names, "levels": sizes, "paired_levels": paired}

    def warn_of_coverage(self, owner: str, budget: Budget | None) -> None:
        """Say which features stay naive, in whole or in part."""
        layout = self.counts.layout
        if budget is None or layout is None or layout.tabled.all():
            return
        limit = advice("its budget (max_memory)")
        if budget.is_full(layout):
            limit = advice("its limit on time, which subsample=None lifts")
        coverage = self.pair_coverage()
        short = coverage["levels"] - coverage["paired_levels"]
        worst = np.argsort(-short, kind="stable")[: min(np.count_nonzero(short), 5)]
        names = ", ".join(map(repr, coverage["feature"][worst]))
        warn_user(
            f"{owner} cannot pair every level within {limit}: "
            f"{short.sum()} levels of {np.count_nonzero(short)} columns stay naive, "
            f"most in {names}." + advice(" See pair_coverage_.")
        )

    def export(self) -> State:
        return {"encoder": self.encoder.export(), "counts": self.counts.export()}

    @classmethod
    def restore(cls, state: State) -> Self:
        encoder = Encoder.restore(state["encoder"])
        return cls(encoder, Counts.restore(state["counts"], encoder.offsets))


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

    def to_pool(self) -> EncoderBuilder | None:
        """Return what can pool the rare categories, if that is still to be done."""
        return None


@dataclass(frozen=True)
class InMemory(TrainingSet):
    """The rows passed to ``fit``."""

    table: Input
    target: Target
    builder: EncoderBuilder
    #: The name of ``y``, if it is a series that has one.
    target_name: str | None = field(default=None, kw_only=True)
    #: Whether the columns' names came apart from the table, as ``feature_names``.
    names_were_passed: bool = field(default=False, kw_only=True)

    @classmethod
    def read(
        cls,
        table: Input,
        target: Target,
        parameters: EncodingParameters,
        quantile: Strategy,
        pool: bool = True,
    ) -> Self:
        """Learn the bins and categories, as `EncoderBuilder` does."""
        n_rows, n_features = table.shape
        builder = EncoderBuilder(parameters, n_features, table.given_names, quantile)
        encoder = builder.learn(table, target, pool)
        return cls(encoder, target.classes, n_rows, table, target, builder)

    @property
    def class_sizes(self) -> Ints:
        used = self.target.index[self.target.weight() > 0]
        return np.bincount(used, minlength=len(self.classes))

    @property
    def column_numbers(self) -> list[int] | None:
        return self.table.column_numbers

    def batch(self) -> Batch:
        encode = self.encoder.bind(self.table)
        return Batch(self.table, self.target, encode, self.builder.n_jobs)

    def count(self, budget: Budget | None) -> EncodedCounts:
        batch, offsets = self.batch(), self.encoder.offsets
        counts = count_singles(batch, offsets)
        if budget is not None:
            tabled = choose_levels(counts.singles, offsets, budget)
            counts = count_pairs(batch, counts, Layout(offsets, tabled))
        return EncodedCounts(self.encoder, counts)

    def count_and_sample(
        self, budget: Budget, size: Callable[[Layout], float], random_state: Any
    ) -> tuple[EncodedCounts, Sample]:
        return self.count(budget), Sample.whole(self.table, self.target)

    def sample(self, size: int, rule: QuotaRule, random_state: Any) -> Sample:
        return Sample.whole(self.table, self.target)

    def add_up(self, count: Callable[[Batch], Summand]) -> Summand:
        return count(self.batch())


@dataclass(frozen=True)
class NextBatch(InMemory):
    """The rows passed to ``partial_fit``, on top of the ``earlier`` batches' counts.

    A category that is rare so far may not stay so. Its counts are therefore kept
    apart, and the model pools a copy of them.
    """

    earlier: EncodedCounts | None = None

    @classmethod
    def after(
        cls,
        earlier: EncodedCounts | None,
        table: Input,
        target: Target,
        parameters: EncodingParameters,
        quantile: Strategy,
    ) -> Self:
        """Extend the earlier encoder with this batch's categories, if there is one."""
        if earlier is None:
            first = cls.read(table, target, parameters, quantile, pool=False)
            first.builder.warn_of_few_rows(first.encoder, target.n_rows)
            return first
        old, (n_rows, n_features) = earlier.encoder, table.shape
        old.bind(table)  # refuses a column whose type changed
        builder = EncoderBuilder(parameters, n_features, old.given_names, quantile)
        encoder = builder.extended(old, builder.count_values(table, target))
        return cls(encoder, target.classes, n_rows, table, target, builder, earlier)

    def count(self, budget: Budget | None) -> EncodedCounts:
        if self.earlier is None:
            return super().count(budget)
        batch = self.batch()
        counts = count_singles(batch, self.encoder.offsets)
        past = self.earlier.regrouped(self.encoder, budget, counts.singles).counts
        if past.layout is not None:
            counts = count_pairs(batch, counts, past.layout)
        return EncodedCounts(self.encoder, past + counts)

    def to_pool(self) -> EncoderBuilder | None:
        return None if self.builder.min_frequency is None else self.builder
