"""The examined model's own features, which the ladder's first steps weigh one by one.

They are the columns of ``X``, or what the steps of a pipeline make of those. A fold's
steps have a vocabulary or categories of their own, so there a feature goes by its name.
"""

import dataclasses
from dataclasses import dataclass, replace
from typing import Any, Self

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
from ..._utils._typing import Ints
from ._comparison import ScoredRows
from ._contestants import Contestant, Refitted
from ._folds import Fold, Folds
from ._pipelines import output_names, prepared, steps_before
from ._refits import table_for
from ._splits import Data

#: The most features that are studied one by one, and the most values that they may
#: take over all rows and classes. The others' evidence is kept as one sum.
_MOST_FEATURES, _MOST_VALUES = 256, 2**23
#: A pipeline's are chosen among so many of its fullest columns.
_MOST_OUTPUTS = 4096


@dataclass(frozen=True)
class Studied:
    """The rising ``features`` of a ``table`` of all the rows, and that table's encoder.

    ``has_rest`` says that the model has other features too. ``is_prepared`` says that
    the table is a pipeline's output.
    """

    table: Input
    encoder: Encoder
    features: Ints
    has_rest: bool
    is_prepared: bool = False

    @classmethod
    def of(cls, examined: Contestant, folds: Folds) -> Self:
        """Choose the features. ``examined`` has been fitted on all the rows."""
        table, target, n_lines = (
            folds.data.rows.table,
            folds.data.rows.target,
            len(folds.positions),
        )
        if not steps_before(examined.estimator):
            encoder, counts = folds.counted
            features = _leading(counts, n_lines)
            return cls(table, encoder, features, len(features) < len(encoder.column_of))
        outputs = _outputs(examined.estimator, folds.data, np.arange(table.shape[0]))
        columns = outputs.fullest_features(folds.positions, _MOST_OUTPUTS)
        names = [outputs.names[j] for j in columns]
        table = replace(outputs.select(columns), given_names=names)
        # These bins only choose the features, and word what is found about them.
        parameters = NaiveBayes(n_bins=10, text_features=None)._checked_parameters()
        with without_repeated_warnings():
            training = InMemory.read(table, target, parameters, quantile_edges)
        encoder, counts = training.count(None)
        features = _leading(counts, n_lines)
        return cls(table, encoder, features, len(features) < outputs.shape[1], True)

    def rows(self, scored: ScoredRows) -> ScoredRows:
        """Return the scored rows, with this table's values."""
        if not self.is_prepared:
            return scored
        sample = dataclasses.replace(
            scored.sample, table=self.table.take(scored.positions)
        )
        return replace(scored, sample=sample)

    def in_fold(self, examined: Contestant, fold: Fold) -> tuple[Input, Ints]:
        """Return a fold's rows as its model gets them, and each feature's column.

        That is -1 for a feature that the fold's steps do not make.
        """
        if not self.is_prepared:
            return fold.table, self.features
        assert isinstance(examined, Refitted)
        if isinstance(fitted := examined.fit_in(fold), DummyClassifier):
            return fold.table, np.full(len(self.features), -1)
        table = _outputs(fitted, fold.folds.data, fold.positions)
        place = {name: j for j, name in enumerate(table.names)}
        columns = [place.get(name, -1) for name in self.encoder.names[self.features]]
        return table, np.array(columns, int)


def _outputs(fitted: Any, data: Data, positions: Ints) -> Input:
    """Return some rows as a fitted pipeline's steps give them, under their names."""
    table = read_input(prepared(fitted, table_for(fitted, data, positions)))
    few = table_for(fitted, data, positions[:2])
    return replace(table, given_names=output_names(fitted, few, data.rows.table.names))


def _leading(counts: Counts, n_rows: int) -> Ints:
    """Return, in order, all the features or the most informative of too many."""
    room = _MOST_VALUES // (n_rows * len(counts.classes))
    most = int(np.clip(room, 2, _MOST_FEATURES))
    every = np.arange(len(counts.offsets) - 1)
    if len(every) <= most:
        return every
    return leading_features(counts.marginals.T, counts.offsets, every, most)
