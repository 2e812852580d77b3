"""The columns of ``output="errors"``, for new rows and for the training rows.

New rows are scored with the counts of all the training rows. A training row's own label
is in those counts, and a model downstream could read it back. So ``fit_transform``
scores each training row with a fit that did not see it, as target encoding does.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..._classifiers._gnb import PairCorrections
from ..._classifiers._pair_statistics import PairStatistics
from ..._classifiers._statistics import CountStatistics
from ..._columns._blocks import assemble_rows
from ..._columns._encoder import Encoder
from ..._columns._input import Input
from ..._counts._groups import group_folds
from ..._utils._typing import Bools, Floats, Ints, Strings, Values
from .._parameters import DiagnosticsParameters
from ..cross_validation._folds import Folds
from ..cross_validation._splits import (
    N_FOLDS,
    Data,
    Split,
    default_splits,
    given_splits,
)
from ..pairs._row_errors import SUMMARIES, RowErrors

#: More folds than this are joined. A fold's values are the whole's less its own labels,
#: so with few rows in it a tree reads those labels back: all of them under LeaveOneOut.
_MOST_FOLDS = 10


def error_columns(
    gnb: PairCorrections, encoder: Encoder, table: Input, n_jobs: int | None
) -> Floats:
    """Return `RowErrors.columns` for all of a table."""
    encode, width = (
        encoder.bind(table),
        max(gnb.width, gnb.statistics.n_classes) * gnb.statistics.n_classes,
    )
    return assemble_rows(
        lambda rows: RowErrors.of(gnb, encode(rows)).columns(),
        table.blocks(width),
        n_jobs,
    )


def cross_fitted_columns(
    parameters: DiagnosticsParameters, folds: Folds, whole: PairCorrections
) -> Floats:
    """Return each training row's columns, from a fit that did not see its label.

    Each fit is made anew, since the bins and the choice of levels to pair can read the
    labels too. A row of no weight, which no fit has seen, takes the ``whole`` model.
    """
    table, target = folds.data.rows.table, folds.data.rows.target
    found: list[tuple[Ints, Floats]] = []

    def add(positions: Ints, gnb: PairCorrections, encoder: Encoder) -> None:
        rows = table.take(positions)
        found.append((positions, error_columns(gnb, encoder, rows, parameters.n_jobs)))

    if len(unweighted := np.flatnonzero(target.weight() == 0)):
        add(unweighted, whole, folds.counted.encoder)
    for positions, weights in _held_out(folds):
        counted = folds.recounted(weights)
        pairs = PairStatistics(CountStatistics(counted, target.classes, parameters))
        add(positions, parameters.gnb_scorer(pairs), counted.encoder)
    out = np.empty((table.shape[0], found[0][1].shape[1]))
    for positions, columns in found:
        out[positions] = columns
    return out


def _held_out(folds: Folds) -> Iterator[tuple[Ints, Floats]]:
    """Yield sets that hold each weighted row once, with (rows,) weights to fit on."""
    data, weights = folds.data, folds.data.rows.target.weight()
    is_open = weights > 0
    if folds.cv is not None:
        splits = _few_splits(folds)
        for split in splits:
            if len(positions := split.test[is_open[split.test]]):
                yield positions, split.training_weights(weights)
                is_open[positions] = False
        if not is_open.any():
            return
        # The rows that cv never tests are cross-validated among those that it first
        # trains on, so that they learn nothing from the future, or from a validation
        # set.
        is_known = is_open | (splits[0].training_weights(weights) > 0)
        subjects = np.arange(len(weights)) if data.groups is None else data.groups
        if len(np.unique(subjects[is_known])) > 1:
            weights = weights * is_known
    # A row of counts is shared among the folds, and takes the values of one of them, as
    # one of its observations would. To take the first would mark the heavy rows.
    share, order = np.zeros(len(weights)), data.by_content
    share[order] = np.random.default_rng(folds.seed).uniform(0, 0.999, len(order))
    to_pass = weights * share
    for split in _one_repeat(data, weights, folds.seed):
        to_pass[split.test] -= split.test_weights
        if len(positions := np.flatnonzero(is_open & (to_pass < 0))):
            yield positions, split.training_weights(weights)
            is_open[positions] = False


def _one_repeat(data: Data, weights: Floats, seed: int) -> list[Split]:
    """Return one repeat of the default folds, for the rows at these weights."""

    def with_weights(weights: Floats) -> Data:
        if np.array_equal(weights, data.rows.target.weight()):
            return data
        rows = replace(data.rows, target=replace(data.rows.target, weights=weights))
        return Data.of(rows, data.encoder, data.groups, data.passed)

    if data.groups is not None:
        return given_splits(with_weights(weights), None)
    # Whole weights are split as counts, which shares a row among the folds. But a table
    # of counts has no row twice. In any other a weight is one row's importance, and
    # what stayed of it in training would tell that row's label.
    has_repeats = np.bincount(data.duplicates.group[weights > 0]).max() > 1
    if not has_repeats or (weights != np.floor(weights)).any():
        return default_splits(with_weights(weights), seed)[:N_FOLDS]
    splits = default_splits(with_weights(np.sign(weights)), seed)[:N_FOLDS]
    return [split._replace(test_weights=weights[split.test]) for split in splits]


def _few_splits(folds: Folds) -> list[Split]:
    """Return the splits of ``cv``, joined into `N_FOLDS` if they are too many."""
    target, splits = folds.data.rows.target, folds.splits
    n_rows = len(target.index)
    first = np.full(n_rows, -1)  # by row: the first split that tests it
    for number, split in reversed(list(enumerate(splits))):
        first[split.test] = number
    tested = np.flatnonzero(first >= 0)
    # In time order, no fold's values are the whole's less its own.
    if len(np.unique(first[tested])) <= _MOST_FOLDS or folds.in_time_order:
        return splits
    fold = group_folds(
        first[tested], target.labels(tested), target.weight(tested), N_FOLDS
    )
    joined = []
    for test in (tested[fold == f] for f in range(N_FOLDS)):
        may_train: Bools = np.ones(n_rows, bool)
        for number in np.unique(first[test]):
            # What a split neither trains nor tests on, such as TimeSeriesSplit's
            # ``gap``, stays out.
            used = np.concatenate(splits[number][:2])
            may_train &= np.bincount(used, minlength=n_rows) > 0
        may_train[test] = False
        joined.append((np.flatnonzero(may_train), test))
    if not all(target.weight(train).any() for train, _ in joined):
        return splits  # which then train on few rows, and not on the whole less a fold
    return given_splits(folds.data, joined)


def error_names(classes: Values) -> Strings:
    """Return the names of `error_columns`."""
    kinds = "log_posterior", "correction"
    by_class = [f"{kind}_{label}" for kind in kinds for label in classes]
    return np.array([*by_class, *SUMMARIES], dtype=object)
