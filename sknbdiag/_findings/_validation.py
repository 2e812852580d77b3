"""Which rows are scored, and what a model may have seen when it scores them."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.model_selection import check_cv
from sklearn.utils import check_random_state

from .._base._parameters import is_integer
from .._base._typing import Floats, Ints
from .._counts._copies import Observations
from .._counts._groups import group_folds
from .._counts._sampling import Sample, draw_sample, mixed_quotas
from .._encoding._target import Target

N_FOLDS = 5
#: Rows in time order are alike in stretches, of which an interval assumes this many.
_TIME_BLOCKS = 25


@dataclass(frozen=True)
class ScoredRows:
    """The rows that models are compared on. Arrays are by row of ``sample``.

    ``unit`` is the weight of one independent observation. Rows of one number in
    ``clusters`` may be alike, and an interval allows for that. If ``parts`` is set, a
    score is the mean over its parts, as in ``cross_val_score``. ``overlap`` is the
    share of the training rows that are scored: 0 for held-out rows.
    """

    sample: Sample
    unit: Floats
    n_rows: int
    clusters: Ints | None = None
    parts: Ints | None = None
    overlap: float = 0.0

    def variance(self, pulls: Floats) -> float:
        """Return the variance of a sum, from each row's share of its deviation.

        A row's weight is so many observations, and its expansion is none.
        """
        variance = (pulls**2 * self.unit / self.sample.target.weight()).sum()
        if self.clusters is not None:
            variance = max(variance, (np.bincount(self.clusters, pulls) ** 2).sum())
        return float(variance)


@dataclass(frozen=True)
class Validation:
    """Scored rows with their folds. A training row may be scored in several.

    ``positions`` is each scored row's place among the training rows, and ``fold`` its
    fold. ``training_weights(f)`` gives the training rows' weights in the fit of fold
    ``f``. If ``leaves_one_out``, models that can subtract a row do that, and only the
    others use the folds.
    """

    scored: ScoredRows
    positions: Ints
    fold: Ints
    training_weights: Callable[[int], Floats]
    leaves_one_out: bool
    #: How the rows were split, in words.
    scheme: str
    in_time_order: bool = False
    splits_groups: bool = False

    def folds(self) -> list[tuple[int, Ints]]:
        """Return each fold that has rows to score, and those rows."""
        return [(f, np.flatnonzero(self.fold == f)) for f in np.unique(self.fold)]


def one_out(
    rows: Sample, observations: Observations, size: float, seed: Any
) -> Validation:
    """Leave out one observation at a time, or for refits a fifth of them.

    Observations are laid end to end, class by class, and dealt into the folds. So the
    copies of one stay together, and a row that holds many is shared among the folds.
    """
    sample, drawn = draw_sample(rows, size, mixed_quotas, seed)
    distinct, unit, is_single, _ = observations
    weights, sampled = rows.target.weight(), np.zeros(len(unit), bool)
    sampled[drawn] = True
    # A sampled row takes its copies out of a fit with it, sampled or not.
    held = np.flatnonzero(sampled | (is_single & np.isin(distinct, distinct[drawn])))
    # Numbered anew, so that rows of no weight cannot change the folds.
    numbers = np.cumsum(np.bincount(distinct[held]) > 0)[distinct[held]] - 1
    shuffled = check_random_state(seed).permutation(numbers.max() + 1)
    held = held[np.lexsort((shuffled[numbers], rows.target.index[held]))]
    ends = np.round(np.append(0, np.cumsum(weights[held] / unit[held])), 7)[:, None]
    # (held rows + 1, folds): how much of the line up to each end is the fold's.
    dealt = ends // N_FOLDS + np.clip(ends % N_FOLDS - np.arange(N_FOLDS), 0, 1)
    shares = np.diff(dealt, axis=0).round(7)
    shares /= np.maximum(shares.sum(axis=1, keepdims=True), 1e-300)

    def training_weights(fold: int) -> Floats:
        rest = weights.copy()
        rest[held] *= 1 - shares[:, fold]
        return np.where(np.abs(rest - rest.round()) < 1e-9 * rest, rest.round(), rest)

    order = np.argsort(held)
    of_sample = shares[order[sampled[held[order]]]]
    line, fold = np.nonzero(of_sample)
    if len(line) != len(drawn) or (of_sample[line, fold] != 1).any():
        sample = sample.take(line)
        split = sample.target.weight() * of_sample[line, fold]
        target = Target(sample.target.classes, sample.target.index, split)
        sample = sample._replace(target=target)
    scored = ScoredRows(sample, unit[drawn[line]], len(drawn), overlap=_overlap(sample))
    return Validation(
        scored, drawn[line], fold, training_weights, True, "leave-one-out"
    )


def by_folds(
    rows: Sample,
    observations: Observations,
    cv: Any,
    groups: Ints | None,
    size: float,
    seed: Any,
) -> Validation:
    """Split the rows by ``cv``, or without one into folds of whole groups."""
    splits, scheme = _splits(rows.target, cv, groups)
    weights, (distinct, unit, is_single, _) = rows.target.weight(), observations
    tested = np.concatenate([test for _, test in splits])
    fold = np.repeat(np.arange(len(splits)), [len(test) for _, test in splits])
    if not weights[tested].any():
        raise ValueError("cv gave no row with any weight to test on.")
    sample, drawn = draw_sample(rows.take(tested), size, mixed_quotas, seed)
    positions, fold = tested[drawn], fold[drawn]
    in_time_order = all(train.max() < test.min() for train, test in splits)

    def training_weights(f: int) -> Floats:
        (train, test), kept = splits[f], np.zeros(len(weights))
        np.add.at(kept, train, weights[train])
        if observations.has_copies:
            kept[is_single & np.isin(distinct, distinct[test])] = 0
        if not kept.any():
            raise ValueError(f"Split {f} of cv leaves no row with weight to train on.")
        return kept

    clusters = None if groups is None else groups[positions]
    if in_time_order and clusters is None:
        clusters = (positions - tested.min()) * _TIME_BLOCKS // (np.ptp(tested) + 1)
    # Scores of different fits do not rank against each other, so each fold is scored
    # apart, if it has the rows for that.
    labels, n_classes = sample.target.labels(), len(rows.target.classes)
    sizes = np.zeros((len(splits), n_classes))
    np.add.at(sizes, (fold, labels), 1)
    parts = fold if (sizes[:, sizes.any(axis=0)] >= 2).all() else None
    # A row that is tested three times is still one observation.
    times = np.bincount(positions)[positions]
    n_rows = len(np.unique(positions))
    scored = ScoredRows(
        sample, unit[positions] * times, n_rows, clusters, parts, _overlap(sample)
    )
    splits_groups = groups is not None and not in_time_order
    splits_groups &= any(_share_groups(groups, *split) for split in splits)
    return Validation(
        scored,
        positions,
        fold,
        training_weights,
        False,
        scheme,
        in_time_order,
        splits_groups,
    )


def _overlap(sample: Sample) -> float:
    """Return the highest chance to be sampled: a rare class sways a fit the most."""
    return float(1 / sample.expansion[sample.target.index].min())


def _share_groups(groups: Ints | None, train: Ints, test: Ints) -> bool:
    return groups is not None and bool(np.isin(groups[test], groups[train]).any())


def _splits(
    target: Target, cv: Any, groups: Ints | None
) -> tuple[list[tuple[Ints, Ints]], str]:
    """Return the positions of each split's training and test rows, and their words."""
    labels, rows = target.labels(), np.arange(len(target.index))
    if groups is not None and (cv is None or is_integer(cv)):
        fold = group_folds(groups, labels, target.weight(), cv or N_FOLDS)
        if len(folds := np.unique(fold)) < 2:
            raise ValueError("Only one group has any weight, so none can be left out.")
        splits = [(rows[fold != f], rows[fold == f]) for f in folds]
        return splits, f"{len(splits)} folds of whole groups"
    splitter = check_cv(cv, labels, classifier=True)
    with warnings.catch_warnings():
        # Groups also serve the intervals, so a splitter that ignores them is no slip.
        warnings.filterwarnings("ignore", "The groups parameter is ignored")
        given = list(splitter.split(rows[:, None], labels, groups))
    try:
        splits = [
            (rows[np.asarray(train)], rows[np.asarray(test)]) for train, test in given
        ]
    except IndexError as error:
        raise ValueError(f"cv must give positions of rows of X: {error}") from None
    if not splits or not all(len(train) and len(test) for train, test in splits):
        raise ValueError("cv must give splits, each with rows to train and to test on.")
    if any(np.isin(test, train).any() for train, test in splits):
        raise ValueError("cv gives a split that tests on some of its training rows.")
    ordered = all(train.max() < test.min() for train, test in splits)
    noun = "split" + "s" * (len(splits) > 1)
    return splits, f"{len(splits)} {noun}" + " in time order" * ordered
