"""Which rows each fold tests, and which it trains on.

This is the first step of the cross-validation. `default_splits` serves independent
rows, and `given_splits` the user's ``cv`` or ``groups``. Either way, the rows that
`find_duplicates` takes for one observation are never on both sides of a split.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.model_selection import check_cv

from ..._columns._encoder import Encoder
from ..._columns._target import are_too_light
from ..._counts._duplicates import Duplicates, find_duplicates
from ..._counts._groups import group_folds
from ..._counts._sampling import Sample
from ..._counts._training_set import Passed
from ..._utils._parameters import is_integer
from ..._utils._typing import Floats, Ints

N_FOLDS = 5
#: The cross-validation of a small table is repeated until this many observations have
#: been scored, or this many times. On a few hundred rows, the luck of one split moves a
#: difference by about half its standard error, so the verdict would depend on the seed.
_ENOUGH_SCORED, _MOST_REPEATS = 2000, 5
#: Building the pair tables is most of a wide table's time, however few its rows. So
#: repeats also end when they come to this many counts a fold.
_REPEATED_COUNTS = 2**20
#: Up to this many observations get their folds one by one, and more go in batches.
_MOST_BATCHES = 2**22


@dataclass(frozen=True)
class Data:
    """Labelled rows, with what ties some of them together.

    ``duplicates`` gives each row a ``group`` number, which the rows that ``encoder``
    reads alike share, and the weight of one independent observation, its ``unit``.
    ``groups`` is each row's subject, as a number from 0. ``passed`` is the arguments as
    the user passed them, for the estimators, splitters and scorers of other packages.
    """

    rows: Sample
    encoder: Encoder
    duplicates: Duplicates
    groups: Ints | None
    passed: Passed

    @classmethod
    def of(
        cls,
        rows: Sample,
        encoder: Encoder,
        groups: Ints | None,
        passed: Passed,
        scale: float = 1.0,
    ) -> Self:
        """Multiply the weights by ``scale``, and find the duplicates once for all."""
        if scale != 1:
            target = replace(rows.target, weights=rows.target.weight() * scale)
            rows = replace(rows, target=target)
        return cls(
            rows,
            encoder,
            find_duplicates(rows.table, rows.target, encoder),
            groups,
            passed,
        )

    @cached_property
    def by_content(self) -> Ints:
        """The rows that have weight, in an order that the table's cannot change.

        Equal rows are neighbours.
        """
        weights = self.rows.target.weight()
        groups = [] if self.groups is None else [self.groups]
        order = np.lexsort([weights, *groups, self.duplicates.group])
        return order[weights[order] > 0]

    @cached_property
    def distinct_rows(self) -> Ints:
        """One row of each set of equal rows, in that same order."""
        order = self.by_content
        return order[np.diff(self.duplicates.group[order], prepend=-1) != 0]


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


def default_splits(
    data: Data, seed: int, n_counts: int = 0, most_repeats: int | None = None
) -> list[Split]:
    """Return `N_FOLDS` stratified splits, or that many for each repeat.

    Folds are assigned to independent observations, and not to rows. Duplicate rows are
    one observation, so they go into the same fold. A row of an aggregated table with a
    count of 50 is 50 observations, so each fold tests about 10 of its weight. A whole
    weight therefore gives the same folds as that many equal rows would.

    ``n_counts`` is the size of a fold's pair tables, which limits the repeats. A lower
    ``most_repeats`` gives the first of the same splits.
    """
    order, target = data.by_content, data.rows.target
    weights = target.weight(order)
    # `order` puts equal rows side by side, and `distinct` numbers each such set.
    is_first = np.diff(data.duplicates.group[order], prepend=-1) != 0
    distinct, labels = np.cumsum(is_first) - 1, target.labels(order[is_first])
    n_observations = np.bincount(distinct, weights / data.duplicates.unit[order])
    in_class = np.bincount(labels, n_observations)
    batch = np.maximum(in_class * np.count_nonzero(in_class) / _MOST_BATCHES, 1)
    n_batches = np.maximum(np.round(n_observations / batch[labels]), 1).astype(int)

    # Picture a set's rows laid end to end, each as long as its weight. If two of its
    # five batches go to the first fold, that fold tests the first two fifths of it.
    lengths = weights
    if (weights != np.floor(weights)).any() or weights.sum() >= 2**53:
        # Such a weight is not a number of rows, so only a set of one row is divided.
        lengths = np.where(np.bincount(distinct) == 1, n_batches, 1.0)[distinct]
    totals = np.bincount(distinct, lengths)

    affordable = max(_REPEATED_COUNTS // max(n_counts, 1), 1)
    n_repeats = min(-(-_ENOUGH_SCORED // n_batches.sum()), _MOST_REPEATS, affordable)
    # There are two random streams, so that a set's folds are the same whether its
    # weight is held by one row or by many.
    of_batches, of_rows = (np.random.default_rng([seed, stream]) for stream in (0, 1))
    splits = []
    for _ in range(n_repeats)[:most_repeats]:
        # Adding a random fraction shuffles the rows within each set.
        along = np.argsort(distinct + of_rows.random(len(distinct)) / 2, kind="stable")
        ends = np.cumsum(lengths[along])
        starts = ends - lengths[along]
        low = first_starts = starts[is_first]
        for assigned in _assign_folds(n_batches, labels, of_batches):
            high = first_starts + np.round(totals * (assigned / n_batches))
            overlap = np.minimum(ends, high[distinct]) - np.maximum(
                starts, low[distinct]
            )
            tested = along[overlap > 0]
            per_length = weights[tested] / lengths[tested]
            splits.append(
                Split(order, order[tested], overlap[overlap > 0] * per_length)
            )
            low = high
    return splits


def _assign_folds(
    n_batches: Ints, labels: Ints, rng: np.random.Generator
) -> Iterator[Ints]:
    """Yield, fold by fold, how many of each set's batches are in the folds so far.

    The arguments are (sets of equal rows,). Batches are shuffled, sorted by class and
    given to the folds in turn. A class starts at the fold where the last one stopped,
    so that the classes with few rows are spread out.
    """
    owners = rng.permutation(np.repeat(np.arange(len(n_batches)), n_batches))
    owners = owners[np.argsort(labels[owners], kind="stable")]
    assigned = np.zeros(len(n_batches), int)
    for fold in range(N_FOLDS):
        assigned = assigned + np.bincount(
            owners[fold::N_FOLDS], minlength=len(n_batches)
        )
        yield assigned


def given_splits(data: Data, cv: Any) -> list[Split]:
    """Return the splits of ``cv`` or, if that is None or a number, of whole groups."""
    weights, duplicates = data.rows.target.weight(), data.duplicates
    if data.groups is not None and (cv is None or is_integer(cv)):
        pairs = _split_groups(data, cv or N_FOLDS)
    else:
        pairs = _ask_splitter(data, cv)
    splits = []
    for number, (train, test) in enumerate(pairs):
        if duplicates.has_duplicates:  # they would give the test rows' answers away
            distinct = duplicates.group
            is_tested = np.isin(distinct[train], distinct[test])
            train = train[~(is_tested & duplicates.is_single[train])]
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


def frequency_scale(rows: Sample, total: float) -> float:
    """Return what makes weights average 1 if they are far too small, and otherwise 1.

    Weights that sum to 1, for example, would be outweighed by the smoothing. ``total``
    is their sum over all the training rows.
    """
    n_rows = rows.sampling_weights[rows.target.index[rows.target.weight() > 0]].sum()
    return float(n_rows / total) if are_too_light(total, n_rows) else 1.0
