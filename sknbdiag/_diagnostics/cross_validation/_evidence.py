"""The baseline's out-of-fold scores, split into each feature's evidence.

The first two repairs put weights on that evidence, so it is recorded in each fold while
the baseline's fit is at hand. The features are those that the baseline itself reads:
the table's, or whatever the steps of its Pipeline make.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.dummy import DummyClassifier

from ..._classifiers._naive_bayes import NaiveBayes
from ..._columns._bin_edges import quantile_edges
from ..._columns._encoder import Encoder
from ..._columns._input import Input, read_input
from ..._counts._counts import Counts
from ..._counts._training_set import InMemory
from ..._utils._measures import leading_features
from ..._utils._parameters import without_repeated_warnings
from ..._utils._typing import Floats, Floats32, Ints
from .._features import parts_of
from ..candidates._candidate import Candidate
from ..candidates._pipelines import output_names, prepared, steps_before
from ..candidates._refits import prepared_in, table_for
from ..metrics._comparison import ScoredRows
from ..metrics._predictions import Predictions
from ._folds import Fold, Folds
from ._splits import Data

#: The most features whose evidence is kept apart, and the most values that they may
#: take over all rows and classes. The others' evidence is kept as one sum.
_MOST_FEATURES, _MOST_VALUES = 256, 2**23
#: A Pipeline's features are chosen among this many outputs, those with fewest zeros.
_MOST_OUTPUTS = 4096

#: Evidence against a class grows only as its logarithm beyond these nats. A narrow
#: bell curve can give billions, and one such row would decide every weight.
_LINEAR_NATS = 50.0


@dataclass(frozen=True)
class BaselineInputs:
    """The baseline's features whose evidence is kept apart, as rising positions.

    ``table`` holds all the rows as the baseline gets them, and ``encoder`` numbers and
    names its ``features``. ``has_rest`` says that the model has other features too.
    ``is_prepared`` says that the table is a pipeline's output.
    """

    table: Input
    encoder: Encoder
    features: Ints
    has_rest: bool
    is_prepared: bool = False

    @classmethod
    def of(cls, baseline: Candidate, folds: Folds) -> Self:
        """Choose the features. ``baseline`` has been fitted on all the rows."""
        table, target = folds.data.rows.table, folds.data.rows.target
        n_scored = len(folds.positions)
        if not steps_before(baseline.estimator):
            encoder, counts = folds.counted
            features = _leading(counts, n_scored)
            return cls(table, encoder, features, len(features) < len(encoder.column_of))
        fitted, every = baseline.estimator, np.arange(table.shape[0])
        rows = prepared(fitted, table_for(fitted, folds.data, every))
        outputs = _named(rows, fitted, folds.data)
        columns = outputs.fullest_features(folds.positions, _MOST_OUTPUTS)
        names = [outputs.names[j] for j in columns]
        table = replace(outputs.select(columns), given_names=names)
        # These bins only choose the features, and word what is found about them.
        parameters = NaiveBayes(n_bins=10, text_features=None)._checked_parameters()
        with without_repeated_warnings():
            training = InMemory.read(table, target, parameters, quantile_edges)
        encoder, counts = training.count(None)
        features = _leading(counts, n_scored)
        has_rest = len(features) < len(encoder.column_of)
        has_rest |= len(columns) < outputs.shape[1]
        return cls(table, encoder, features, has_rest, True)

    def rows(self, scored: ScoredRows) -> ScoredRows:
        """Return the scored rows, with this table's values."""
        if not self.is_prepared:
            return scored
        sample = replace(scored.sample, table=self.table.take(scored.positions))
        return replace(scored, sample=sample)

    def in_fold(self, baseline: Candidate, fold: Fold) -> tuple[Input, Ints]:
        """Return a fold's test rows as its model gets them, and each feature's column.

        A Pipeline learns its vocabulary or categories anew in each fold, so its outputs
        are matched by name. One that this fold's steps do not make gets -1.
        """
        columns = self.encoder.column_of[self.features]
        if not self.is_prepared:
            return fold.table, columns
        if isinstance(fitted := baseline.fit_in(fold), DummyClassifier):
            return fold.table, np.full(len(columns), -1)
        table = _named(
            prepared_in(fold, baseline.name, fitted), fitted, fold.folds.data
        )
        place = {name: c for c, name in enumerate(table.names)}
        names = self.encoder.column_names
        return table, np.array([place.get(names[c], -1) for c in columns], int)


def _named(rows: Any, fitted: Any, data: Data) -> Input:
    """Read the ``rows`` that a fitted pipeline's steps gave, under their names."""
    few = table_for(fitted, data, data.by_content[:2])
    names = output_names(fitted, few, data.rows.table.names)
    return replace(read_input(rows), given_names=names)


def _leading(counts: Counts, n_rows: int) -> Ints:
    """Return, in order, all the features or the most informative of too many."""
    room = _MOST_VALUES // (n_rows * len(counts.classes))
    most = int(np.clip(room, 2, _MOST_FEATURES))
    every = np.arange(len(counts.offsets) - 1)
    if len(every) <= most:
        return every
    return leading_features(counts.marginals.T, counts.offsets, every, most)


class Evidence(NamedTuple):
    """The baseline's scores of some rows, taken apart.

    ``parts`` is (parts, classes, rows): the evidence of each of the `BaselineInputs`
    and then, if there are others, their sum. ``total`` is (classes, rows), of all the
    features. Both are 0 in a row's likeliest class. ``log_prior`` is (classes, rows).
    """

    parts: Floats32
    total: Floats32
    log_prior: Floats

    @classmethod
    def of(
        cls,
        baseline: Candidate,
        fold: Fold,
        inputs: BaselineInputs,
        predictions: Predictions,
    ) -> Self:
        """Split the log scores that the baseline gave in a fold."""
        model = baseline.naive_model(fold)
        table, columns = inputs.in_fold(baseline, fold)
        features = model.features(columns, parts_of(inputs.encoder, inputs.features))
        # A feature that this fold's model lacks gives no evidence.
        made = np.argsort(features, kind="stable")[np.count_nonzero(features < 0) :]
        log_scores = predictions.log_scores
        n_rows, n_classes = log_scores.shape
        parts = np.zeros(
            (len(columns) + inputs.has_rest, n_classes, n_rows), np.float32
        )
        log_prior = np.repeat(model.log_prior[:, None], n_rows, axis=1)
        rest = log_scores.T - log_prior
        total = _bounded(rest)
        for chunk in table.blocks(len(made) * n_classes) if len(made) else []:
            values = model.evidence(table.take(np.r_[chunk]), features[made])
            values = np.ascontiguousarray(values.transpose(1, 2, 0))
            parts[made, :, chunk] = _bounded(values)
            rest[:, chunk] -= values.sum(axis=0)
        if inputs.has_rest:
            parts[-1] = _bounded(rest)
        elif len(made) < len(columns):
            # This fold's steps selected other features. Those that were selected on all
            # the rows suit its test rows too, so the others must weigh no less.
            parts += _bounded(rest) / len(parts)
        return cls(parts, total, log_prior)

    @classmethod
    def joined(cls, pieces: Sequence[Self]) -> Self:
        """Put the folds' rows end to end."""
        return cls(*(np.concatenate(a, axis=-1) for a in zip(*pieces, strict=True)))


def _bounded(evidence: Floats) -> Floats32:
    """Measure (..., classes, rows) evidence from the likeliest class, and bound it."""
    against = evidence - evidence.max(axis=-2, keepdims=True)
    far = against < -_LINEAR_NATS
    against[far] = -_LINEAR_NATS * (1 + np.log(against[far] / -_LINEAR_NATS))
    return against.astype(np.float32, order="C")
