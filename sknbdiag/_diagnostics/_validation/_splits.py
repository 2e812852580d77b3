"""Which rows each fold tests, and which it trains on."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.model_selection import check_cv

from ..._counts._duplicates import Duplicates
from ..._counts._groups import group_folds
from ..._counts._sampling import Sample
from ..._counts._training_set import Passed
from ..._utils._parameters import is_integer
from ..._utils._typing import Floats, Ints

N_FOLDS = 5
#: A small table is dealt again until this many observations have been scored, or this
#: many times. One dealing of a few hundred rows moves a lead by about half its standard
#: error, so the verdict would turn on the seed.
_ENOUGH_SCORED, _MOST_REPEATS = 2000, 5
#: Building the pair tables is most of a wide table's time, however few its rows. So
#: repeats also end when they come to this many counts a fold.
_REPEATED_COUNTS = 2**20
#: Observations are dealt one by one up to this many in all, and past it in lots.
_MOST_LOTS = 2**22


@dataclass(frozen=True)
class Data:
    """Labelled rows, with what ties some of them together.

    ``groups`` is each row's group, as a number from 0. ``passed`` is the arguments as
    the user passed them, for the estimators, splitters and scorers of other packages.
    """

    rows: Sample
    duplicates: Duplicates
    groups: Ints | None
    passed: Passed

    @classmethod
    def of(
        cls, rows: Sample, groups: Ints | None, passed: Passed, scale: float = 1.0
    ) -> Self:
        """Find the rows' copies, once their weights are multiplied by ``scale``."""
        if scale != 1:
            target = replace(rows.target, weights=rows.target.weight() * scale)
            rows = replace(rows, target=target)
        return cls(rows, rows.duplicates, groups, passed)

    @cached_property
    def by_content(self) -> Ints:
        """The rows that have weight, in an order that the table's cannot change.

        Equal rows are neighbours.
        """
        weights = self.rows.target.weight()
        groups = [] if self.groups is None else [self.groups]
        order = np.lexsort([weights, *groups, self.duplicates.group])
        return order[weights[order] > 0]


class Split(NamedTuple):
    """The positions of the rows to ``train`` on, and of those to ``test``.

    A row that stands for many observations can be in both. Its ``test_weights`` is then
    the part of its weight that is tested, and only the rest trains.
    """

    train: Ints
    test: Ints
    test_weights: Floats

    def training_weights(self, weights: Floats) -> Floats:
        """Return the weight in training of each row, given its whole weight."""
        kept = np.bincount(self.train, minlength=len(weights)) * weights
        rest = kept[self.test] - self.test_weights
        kept[self.test] = np.where(rest > 1e-11 * kept[self.test], rest, 0)
        return kept


def dealt_splits(
    data: Data, seed: int, n_counts: int = 0, may_repeat: bool = True
) -> list[Split]:
    """Return `N_FOLDS` stratified splits, or that many for each repeat.

    What is dealt is observations, not rows. So the copies of one stay together, a row
    of a table of counts is shared among the folds, and a whole weight is dealt as that
    many equal rows would be. ``n_counts`` is the size of a fold's pair tables.
    """
    order, target = data.by_content, data.rows.target
    weights = target.weight(order)
    # A *run* is a set of equal rows, which `order` puts side by side.
    is_first = np.diff(data.duplicates.group[order], prepend=-1) != 0
    run, labels = np.cumsum(is_first) - 1, target.labels(order[is_first])
    n_observations = np.bincount(run, weights / data.duplicates.unit[order])
    in_class = np.bincount(labels, n_observations)
    lot = np.maximum(in_class * np.count_nonzero(in_class) / _MOST_LOTS, 1)
    n_lots = np.maximum(np.round(n_observations / lot[labels]), 1).astype(int)

    # Each run is a line of whole lengths, which is cut where its lots change fold.
    lengths = weights
    if (weights != np.floor(weights)).any() or weights.sum() >= 2**53:
        # Such a weight is no number of rows. Only a run's single row can be cut.
        lengths = np.where(np.bincount(run) == 1, n_lots, 1.0)[run]
    run_lengths = np.bincount(run, lengths)

    affordable = max(_REPEATED_COUNTS // max(n_counts, 1), 1) if may_repeat else 1
    n_repeats = min(-(-_ENOUGH_SCORED // n_lots.sum()), _MOST_REPEATS, affordable)
    # Two streams, as how many rows hold a run's weight must not change its lots' folds.
    of_lots, of_rows = (np.random.default_rng([seed, stream]) for stream in (0, 1))
    splits = []
    for _ in range(n_repeats):
        # Each run's rows in a random order: the fraction sorts them within it.
        along = np.argsort(run + of_rows.random(len(run)) / 2, kind="stable")
        ends = np.cumsum(lengths[along])
        starts = ends - lengths[along]
        low = run_starts = starts[is_first]
        for dealt in _deal(n_lots, labels, of_lots):
            high = run_starts + np.round(run_lengths * (dealt / n_lots))
            overlap = np.minimum(ends, high[run]) - np.maximum(starts, low[run])
            tested = along[overlap > 0]
            per_length = weights[tested] / lengths[tested]
            splits.append(
                Split(order, order[tested], overlap[overlap > 0] * per_length)
            )
            low = high
    return splits


def _deal(n_lots: Ints, labels: Ints, rng: np.random.Generator) -> Iterator[Ints]:
    """Yield, fold by fold, how many of each run's lots are in the folds so far.

    Lots are shuffled, sorted by class and dealt like cards. A class goes on from the
    fold where the last one stopped, so that the classes with few rows are spread out.
    """
    runs = rng.permutation(np.repeat(np.arange(len(n_lots)), n_lots))
    runs = runs[np.argsort(labels[runs], kind="stable")]
    dealt = np.zeros(len(n_lots), int)
    for fold in range(N_FOLDS):
        dealt = dealt + np.bincount(runs[fold::N_FOLDS], minlength=len(n_lots))
        yield dealt


def given_splits(data: Data, cv: Any) -> list[Split]:
    """Return the splits of ``cv`` or, if that is None or a number, of whole groups."""
    weights, observations = data.rows.target.weight(), data.duplicates
    if data.groups is not None and (cv is None or is_integer(cv)):
        pairs = _split_groups(data, cv or N_FOLDS)
    else:
        pairs = _ask_splitter(data, cv)
    splits = []
    for number, (train, test) in enumerate(pairs):
        if observations.has_duplicates:  # a copy of a test row would give its answer
            distinct = observations.group
            is_tested = np.isin(distinct[train], distinct[test])
            train = train[~(is_tested & observations.is_single[train])]
        test = test[weights[test] > 0]
        if len(test) and not weights[train].any():
            raise ValueError(
                f"Split {number} of cv leaves no row with weight to train on."
            )
        splits.append(Split(train, test, weights[test]))
    if not any(len(split.test) for split in splits):
        raise ValueError("cv gave no row with any weight to test on.")
    return splits


def _split_groups(data: Data, n_folds: int) -> list[tuple[Ints, Ints]]:
    assert data.groups is not None
    target, order = data.rows.target, data.by_content
    fold = group_folds(data.groups, target.labels(), target.weight(), n_folds)[order]
    if len(folds := np.unique(fold)) < 2:
        raise ValueError("Only one group has any weight, so none can be left out.")
    return [(order[fold != f], order[fold == f]) for f in folds]


def _ask_splitter(data: Data, cv: Any) -> list[tuple[Ints, Ints]]:
    (X, y, groups), labels = data.passed, data.rows.target.labels()
    rows, splitter = np.arange(len(labels)), check_cv(cv, labels, classifier=True)
    if isinstance(X, Mapping):  # whose length is that of its columns
        X = rows[:, None]
    # Groups also serve the intervals, so a splitter that has no use for them is no
    # slip. scikit-learn's would warn of it.
    is_sklearns = type(splitter).split.__module__.startswith("sklearn.")
    if is_sklearns and not splitter.get_metadata_routing().consumes(
        "split", ["groups"]
    ):
        groups = None
    given = list(splitter.split(X, y, groups))
    try:
        pairs = [(rows[np.asarray(a)], rows[np.asarray(b)]) for a, b in given]
    except IndexError as error:
        raise ValueError(f"cv must give positions of rows of X: {error}") from None
    if not pairs or not all(len(train) and len(test) for train, test in pairs):
        raise ValueError("cv must give splits, each with rows to train and to test on.")
    if any(np.isin(test, train).any() for train, test in pairs):
        raise ValueError("cv gives a split that tests on some of its training rows.")
    return pairs
