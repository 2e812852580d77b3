"""The folds that every model is scored on: their test rows, and their counts.

`Folds` draws the sample of rows to score, and gives one `Fold` for each split. A fold's
training counts are usually the whole table's counts less those of its test rows, which
is far quicker than counting four fifths of the table again.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Any

import numpy as np

from ..._classifiers._pair_statistics import PairStatistics
from ..._classifiers._parameters import ModelParameters
from ..._classifiers._prior import ClassPrior
from ..._classifiers._statistics import CountStatistics
from ..._columns._bin_edges import quantile_edges
from ..._columns._blocks import Block
from ..._columns._input import Input
from ..._columns._target import Target
from ..._counts._budget import Budget
from ..._counts._counting import Batch, count_marginals, count_pairs
from ..._counts._sampling import Sample, class_quotas, draw_members, mixed_quotas
from ..._counts._training_set import EncodedCounts, InMemory
from ..._utils._parallel import n_threads
from ..._utils._parameters import is_integer, without_repeated_warnings
from ..._utils._typing import Floats, Ints
from ..metrics._comparison import ScoredRows
from ._splits import N_FOLDS, Data, Split, default_splits, given_splits

#: Rows in time order are alike in stretches, of which an interval assumes this many.
TIME_BLOCKS = 25
#: Under this many rows times squared features, a fold's time goes to Python calls, and
#: threads would only wait for each other.
_LEAST_SHARED_WORK = 2**20


@dataclass(frozen=True)
class Folds:
    """The splits of some data, by ``cv`` or by default. Iterating gives each `Fold`.

    ``counted`` holds all the training rows, under ``parameters`` and within ``budget``,
    which is None to count no pairs. At most ``size`` rows are scored.

    The *scored rows* are listed fold after fold, so that the folds' results can be
    joined end to end. A row of the table is listed once for each repeat that tests it.
    """

    data: Data
    counted: EncodedCounts
    parameters: ModelParameters
    budget: Budget | None
    cv: Any
    size: float
    seed: int
    #: Any limit on the repeats of a small table, besides those of `default_splits`.
    most_repeats: int | None = None
    #: The splits, if `within` took them from outer folds, each with its `Fold.fits`.
    borrowed: list[tuple[Split, dict[str, Any]]] | None = None

    @property
    def are_default(self) -> bool:
        """Whether these are the default folds, for rows that are independent."""
        return self.cv is None and self.data.groups is None

    @cached_property
    def splits(self) -> list[Split]:
        if self.borrowed is not None:
            return [split for split, _ in self.borrowed]
        if self.are_default:
            cells = self.counted.counts.cells
            n_counts = 0 if cells is None else cells.size
            return default_splits(self.data, self.seed, n_counts, self.most_repeats)
        return given_splits(self.data, self.cv)

    @property
    def n_repeats(self) -> int:
        """How many times the default five folds are repeated."""
        return len(self.splits) // N_FOLDS if self.are_default else 1

    def count_bytes(self) -> float:
        """Return the most memory that the counts take, with a fold's and its models."""
        layout = self.counted.counts.layout
        assert self.budget is not None
        assert layout is not None
        return self.budget.cost(np.diff(layout.index_offsets))

    def n_workers(self, fold_bytes: Callable[["Folds"], float]) -> int:
        """Return how many folds to work on at once, within the memory.

        With 1, the threads share each fold's work. ``fold_bytes`` gives the memory of
        one fold. It may read every text, so it is called only if the answer matters.
        """
        (n_rows, n_columns), parameters = self.data.rows.table.shape, self.parameters
        n_wanted = min(n_threads(parameters.n_jobs), 2 * len(self.numbers))
        is_small = n_rows * n_columns**2 < _LEAST_SHARED_WORK
        if n_wanted == 1 or (is_small and not self.counted.encoder.texts):
            return 1
        return n_wanted if n_wanted * fold_bytes(self) <= parameters.max_memory else 1

    @cached_property
    def in_time_order(self) -> bool:
        """Whether ``cv`` always tests on rows that come after those it trains on."""
        return self.cv is not None and all(
            train.max() < test.min() for train, test, _ in self.splits if len(test)
        )

    @property
    def splits_groups(self) -> bool:
        """Whether ``cv`` puts a group on both sides, and not for the sake of time."""
        groups = self.data.groups
        if groups is None or self.in_time_order:
            return False
        return any(np.isin(groups[s.test], groups[s.train]).any() for s in self.splits)

    @property
    def scheme(self) -> str:
        """How the rows were split, in words."""
        n_splits = len(self.splits)
        if self.are_default:
            times = f", repeated {self.n_repeats} times" * (self.n_repeats > 1)
            return f"{N_FOLDS} folds{times}"
        if self.data.groups is not None and (self.cv is None or is_integer(self.cv)):
            return f"{n_splits} folds of whole groups"
        noun = "split" + "s" * (n_splits > 1)
        return f"{n_splits} {noun}" + " in time order" * self.in_time_order

    @cached_property
    def drawn(self) -> tuple[Ints, Floats]:
        """The positions of the rows to score, and their (classes,) sampling weights."""
        rows = self.data.rows
        is_tested = np.zeros(len(rows.target.index), bool)
        for split in self.splits:
            is_tested[split.test] = True
        order = self.data.by_content
        order = order[is_tested[order]]
        labels = rows.target.labels(order)
        # Places in that order are drawn, so that the table's own cannot matter.
        members: list[Ints] = [
            np.flatnonzero(labels == c) for c in range(len(rows.sampling_weights))
        ]
        sizes = np.bincount(labels, minlength=len(members))
        quotas = class_quotas(sizes, self.size, mixed_quotas)
        sampling_weights = (
            rows.sampling_weights * np.maximum(sizes, 1) / np.maximum(quotas, 1)
        )
        return order[draw_members(members, quotas, self.seed)], sampling_weights

    @cached_property
    def _scored_by_split(self) -> list[tuple[Ints, Floats]]:
        """For each split, the positions and weights of its rows that are scored."""
        is_drawn = np.zeros(len(self.data.rows.target.index), bool)
        is_drawn[self.drawn[0]] = True
        return [
            (test[is_drawn[test]], weights[is_drawn[test]])
            for _, test, weights in self.splits
        ]

    @cached_property
    def positions(self) -> Ints:
        """Each scored row's position in ``data``."""
        return np.concatenate([positions for positions, _ in self._scored_by_split])

    @cached_property
    def fold_of(self) -> Ints:
        """The number of the split that tests each scored row."""
        sizes = [len(positions) for positions, _ in self._scored_by_split]
        return np.repeat(np.arange(len(sizes)), sizes)

    @cached_property
    def scored(self) -> ScoredRows:
        """The scored rows of all the folds, with what the intervals need to know."""
        positions = self.positions
        weights = np.concatenate([weights for _, weights in self._scored_by_split])
        sample = self.sample(positions, weights)
        unit = self.data.duplicates.unit[positions]
        # Scores of different fits do not rank against each other, so each fold is
        # scored apart, if it has two observations of every class for that.
        sizes = np.zeros((len(self.splits), len(sample.sampling_weights)))
        np.add.at(sizes, (self.fold_of, sample.target.index), weights / unit)
        are_whole = (sizes[:, sizes.any(axis=0)] > 1.5).all()
        ends = np.bincount(self.fold_of).cumsum().tolist()
        spans = [slice(*span) for span in pairwise([0, *ends])]
        # The mean of single rows' F1, as under LeaveOneOut, is no F1 at all.
        follows_cv = self.cv is not None and np.diff([0, *ends]).min() > 1
        # A row that is tested three times is still one observation.
        whole = self.data.rows.target.weight(positions)
        times = np.bincount(positions, weights)[positions] / whole
        # A rare class is sampled most densely, and sways a fit the most.
        overlap = float(1 / sample.sampling_weights[sample.target.index].min())
        prior = ClassPrior.of(self.parameters, sample.target.classes)
        return ScoredRows(
            sample,
            positions,
            unit * times,
            self.clusters(positions),
            spans if are_whole else [slice(None)],
            spans if follows_cv else [],
            overlap,
            float(np.average(times, weights=weights)),
            prior.row_weights(self.counted.counts.classes),
        )

    def clusters(self, positions: Ints) -> Ints | None:
        """Return these rows' groups or stretches of time, or None if they have none."""
        if self.data.groups is not None:
            return self.data.groups[positions]
        if not self.in_time_order:
            return None
        since = positions - positions.min()
        return since * TIME_BLOCKS // (since.max() + 1)

    def sample(self, positions: Ints, weights: Floats) -> Sample:
        """Return some of the drawn rows, with these weights."""
        table, target = self.data.rows.table, self.data.rows.target
        labelled = Target(target.classes, target.index[positions], weights)
        return Sample(table.take(positions), labelled, self.drawn[1])

    def drawn_rows(self) -> tuple[Sample, Floats]:
        """Return each drawn row once, and the (rows,) weight of one observation.

        These are for leave-one-out estimates, which need no folds.
        """
        positions, data = self.drawn[0], self.data
        rows = self.sample(positions, data.rows.target.weight(positions))
        return rows, data.duplicates.unit[positions]

    @cached_property
    def numbers(self) -> list[int]:
        """The numbers of the splits that have any row to score."""
        return [
            n
            for n, (positions, _) in enumerate(self._scored_by_split)
            if len(positions)
        ]

    def fold(self, number: int) -> "Fold":
        """Return a new `Fold`, whose counts are freed with it."""
        fits = {} if self.borrowed is None else self.borrowed[number][1]
        return Fold(self, number, *self._scored_by_split[number], fits)

    def __iter__(self) -> Iterator["Fold"]:
        return map(self.fold, self.numbers)

    def counts_for(self, split: Split) -> EncodedCounts:
        """Return the counts of a split's training rows."""
        rows = self.data.rows
        table, target, sampling_weights = rows.table, rows.target, rows.sampling_weights
        (encoder, whole) = self.counted
        # Quantiles read no labels, and that a column holds codes is plain in any fold.
        # So the default folds can share the encoder. Bins that were placed by class
        # would show each fold its answers; only Dask, which holds just a sample of very
        # many rows, has to keep them.
        reads_labels = isinstance(b := self.parameters.binning, str) and b == "mdl"
        is_sample = (sampling_weights > 1).any()
        if not self.are_default or (reads_labels and not is_sample):
            return self.recounted(split.training_weights(target.weight()))
        tested = table.take(split.test)
        labelled = Target(target.classes, target.index[split.test], split.test_weights)
        batch = Batch(tested, labelled, encoder.bind(tested), self.parameters.n_jobs)
        part = count_marginals(batch, encoder.offsets)
        if self.budget is not None and whole.layout is not None:
            part = count_pairs(batch, part, whole.layout)
        rest = whole.without(part)
        if is_sample:
            # A rare class, which is sampled whole, has lost a fifth of its rows, and a
            # common one far fewer. Left so, the prior would be off.
            in_proportion = np.maximum(
                whole.classes - part.classes * sampling_weights, 0
            )
            rest = rest.scaled(in_proportion / np.maximum(rest.classes, 1e-300))
        return EncodedCounts(encoder, rest)

    def recounted(self, weights: Floats) -> EncodedCounts:
        """Return the counts of the rows at these weights, in bins of their own."""
        table, target = self.data.rows.table, self.data.rows.target
        kept = replace(target, weights=weights)
        with without_repeated_warnings():
            training = InMemory.read(
                table, kept, self.parameters, quantile_edges, self.data.groups
            )
        return training.count(self.budget)

    def within(self, number: int, fits: dict[Any, Any]) -> "Folds":
        """Return folds of one split's training rows, for a naive Bayes.

        Within a default fold they are the other four folds of its repeat. Then fold 2
        within fold 1 trains on the same rows as fold 1 within fold 2, which halves the
        fits. Pass the same dict as ``fits`` in every call, to keep them in between.
        """
        split, rows = self.splits[number], self.data.rows
        weights = split.training_weights(rows.target.weight())
        rows = replace(rows, target=replace(rows.target, weights=weights))
        groups = self.data.groups
        if groups is not None and len(np.unique(groups[weights > 0])) < 2:
            groups = None
        outer = replace(self, budget=None, most_repeats=1)
        data = replace(self.data, rows=rows, groups=groups)
        inner = replace(outer, data=data, counted=outer.counts_for(split), cv=None)
        if not self.are_default:
            return inner
        first = number - number % N_FOLDS
        borrowed = []
        for other in range(first, first + N_FOLDS):
            if other != number:
                # A fit's first user leaves it in `fits`, and its second removes it.
                both = frozenset([number, other])
                own = fits.pop(both) if both in fits else fits.setdefault(both, {})
                borrowed.append((self.splits[other], own))
        return replace(inner, borrowed=borrowed)


@dataclass(frozen=True)
class Fold:
    """Split ``number`` of some folds, with the ``positions`` of the rows to score."""

    folds: Folds
    number: int
    positions: Ints
    weights: Floats
    #: By name, the models that were fitted on its training rows and are still needed.
    fits: dict[str, Any]
    #: By the same names, the test rows as those models' last steps get them.
    prepared: dict[str, Any] = field(default_factory=dict)

    @property
    def split(self) -> Split:
        return self.folds.splits[self.number]

    @cached_property
    def table(self) -> Input:
        """The rows to score."""
        return self.folds.data.rows.table.take(self.positions)

    @cached_property
    def counted(self) -> EncodedCounts:
        """The counts of the training rows."""
        return self.folds.counts_for(self.split)

    @cached_property
    def encode(self) -> Callable[[slice], Block]:
        """A function from a slice of the test rows to their levels in this fold."""
        encode = self.counted.encoder.bind(self.table)
        # Most folds are one block, which every model then asks for in turn.
        last = lru_cache(1)(lambda start, stop: encode(slice(start, stop)))
        return lambda rows: last(rows.start, rows.stop)

    @cached_property
    def pairs(self) -> PairStatistics:
        """What the count-based models share, as far as the test rows need it."""
        classes = self.folds.data.rows.target.classes
        statistics = CountStatistics(self.counted, classes, self.folds.parameters)
        if self.folds.budget is None:  # No pairs were counted.
            return PairStatistics(statistics)
        blocks = self.table.blocks(len(statistics.layout.features))
        rows = [statistics.pair_indices(self.encode(block)) for block in blocks]
        return PairStatistics(statistics, np.vstack(rows))
