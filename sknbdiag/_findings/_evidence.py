"""Each feature's evidence on rows that the examined model has not seen."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._base._typing import Floats, Floats32, Ints
from .._counts._sampling import Sample, draw_sample, mixed_quotas
from .._encoding._encoder import Encoder
from .._models._scorer import Scorer
from .._models._statistics import CountStatistics
from .._weighted._codes import LevelCounts
from .._weighted._search import leading_features
from ._candidates import Candidate
from ._cautions import Inspection
from ._naive_models import Binned
from ._refits import NaiveReader, refit

#: The most features that are studied one by one, and the most values that they may
#: take over all rows and classes. The others' evidence is kept as one sum.
_MOST_FEATURES, _MOST_VALUES = 256, 2**23
#: Evidence against a class grows only as its logarithm beyond these nats. A narrow
#: bell curve can give billions, and one such row would decide every weight.
_LINEAR_NATS = 50.0


class Evidence(NamedTuple):
    """The examined model's scores of some rows, taken apart.

    ``parts`` is (parts, classes, rows): the evidence of each studied feature and then,
    if there are others, their sum. ``total`` is (classes, rows), of all the features.
    Both are 0 in a row's likeliest class. ``log_prior`` is (classes, rows).
    """

    parts: Floats32
    total: Floats32
    log_prior: Floats
    rows: Sample


def studied_features(
    encoder: Encoder, statistics: CountStatistics, n_rows: int
) -> Ints:
    """Return, in order, all the features or the most informative of too many."""
    most = int(
        np.clip(_MOST_VALUES // (n_rows * statistics.n_classes), 2, _MOST_FEATURES)
    )
    every, counts = np.arange(len(statistics.k)), statistics.counts
    if len(every) <= most:
        return every
    levels = LevelCounts.of(encoder, counts.singles.T)
    return leading_features(levels, counts.classes / counts.classes.sum(), every, most)


def _read_evidence(
    reader: NaiveReader,
    rows: Sample,
    removed: Floats,
    features: Ints,
    log_scores: Floats | None = None,
) -> Evidence:
    """Take apart the scores of rows that each lose ``removed`` of their weight.

    ``log_scores`` are those (rows, classes) scores, if they are known already.
    """
    table, (model, columns) = rows.table, reader
    n_rows, n_classes = table.shape[0], len(rows.target.classes)
    less = np.zeros((n_rows, n_classes))
    less[np.arange(n_rows), rows.target.index] = removed
    if log_scores is None:
        log_scores = reader.log_scores(table, less)
    has_rest = len(features) < table.shape[1]
    parts = np.zeros((len(features) + has_rest, n_classes, n_rows), np.float32)
    log_prior = np.zeros((n_classes, n_rows))
    log_prior[columns] = model.log_prior(less[:, columns]).T
    rest = np.ascontiguousarray(log_scores.T) - log_prior
    total = _tamed(rest)
    for run in (runs := table.blocks(len(features) * n_classes)):
        part = table if len(runs) == 1 else table.take(np.r_[run])
        values = model.evidence(part, less[run, columns], features)
        values = np.ascontiguousarray(values.transpose(1, 2, 0))
        parts[: len(features), columns, run] = _tamed(values)
        rest[columns, run] -= values.sum(axis=0)
    if has_rest:
        parts[-1] = _tamed(rest)
    return Evidence(parts, total, log_prior, rows)


def _tamed(evidence: Floats) -> Floats32:
    """Measure (..., classes, rows) evidence from the likeliest class, and bound it."""
    against = evidence - evidence.max(axis=-2, keepdims=True)
    far = against < -_LINEAR_NATS
    against[far] = -_LINEAR_NATS * (1 + np.log(against[far] / -_LINEAR_NATS))
    return against.astype(np.float32)


class FoldEvidence(NamedTuple):
    """The evidence on the scored rows, and what each fold's repair may learn from.

    An entry of ``training`` is positions of scored rows, or other rows' evidence. It
    is empty under leave-one-out, where a fold's repair learns from all other folds.
    """

    scored: Evidence
    training: dict[int, Evidence | Ints]


def out_of_sample_evidence(
    table: Inspection,
    examined: Candidate,
    naive: Scorer,
    features: Ints,
    log_scores: Floats,
) -> FoldEvidence:
    """Take apart the examined model's (scored rows, classes) ``log_scores``."""
    validation, classes = table.validation, table.data.rows.target.classes
    if not validation.leaves_one_out:
        return _fold_by_fold(table, examined, features, log_scores)
    reader = NaiveReader(Binned(table.encoder, naive), np.arange(len(classes)))
    if not examined.is_counted:
        reader = NaiveReader.of(examined.estimator, classes)
    rows = validation.scored
    return FoldEvidence(
        _read_evidence(reader, rows.sample, rows.unit, features, log_scores),
        {},
    )


def _fold_by_fold(
    table: Inspection, examined: Candidate, features: Ints, log_scores: Floats
) -> FoldEvidence:
    validation, data, unit = table.validation, table.data, table.observations.unit
    sample, pieces = validation.scored.sample, []
    training: dict[int, Evidence | Ints] = {}
    for fold, rows in validation.folds():
        weights = validation.training_weights(fold)
        fitted = refit(examined.name, examined.estimator, data, weights)
        reader, none = (
            NaiveReader.of(fitted, sample.target.classes),
            np.zeros(len(rows)),
        )
        pieces.append(
            _read_evidence(reader, sample.take(rows), none, features, log_scores[rows])
        )
        # Rows that other folds scored are the best to learn from, as their groups were
        # left out too. In time order, or on one split, there are too few of those.
        training[fold] = np.flatnonzero(weights[validation.positions])
        if validation.in_time_order or len(training[fold]) < len(validation.fold) / 3:
            kept = data.rows._replace(target=replace(data.rows.target, weights=weights))
            own, drawn = draw_sample(kept, len(validation.fold), mixed_quotas, 0)
            training[fold] = _read_evidence(reader, own, unit[drawn], features)
    back = np.argsort(np.concatenate([rows for _, rows in validation.folds()]))
    parts, total, log_prior = (
        np.concatenate([piece[i] for piece in pieces], axis=-1)[..., back]
        for i in range(3)
    )
    return FoldEvidence(Evidence(parts, total, log_prior, sample), training)
