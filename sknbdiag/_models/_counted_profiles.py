"""The training rows' profile, for the classifiers that are functions of counts."""

from dataclasses import replace
from functools import partial

import numpy as np

from .._base._persistence import State
from .._base._typing import Floats
from .._counts._counting import Batch
from .._counts._layout import Layout
from .._counts._sampling import Sample, draw_sample, mixed_quotas
from .._encoding._target import are_too_light
from .._fitting._batches import NextBatch
from .._fitting._training import TrainingSet
from ._counting_classifier import CountingClassifier
from ._parameters import ModelParameters
from ._profile import Profile, joint_sums
from ._readable import WithContributions, refit_for

#: The joint terms are measured on all rows of a table with up to this many cells. A
#: larger one would make the fit slow, so it gives a sample of the second many.
_ALL_CELLS, _SAMPLED_CELLS = 2**20, 2**17


class ProfiledByCounts(CountingClassifier, WithContributions[ModelParameters]):
    """For a model of fixed tables, whose counts give their means exactly."""

    def _profile(self) -> Profile:
        statistics = self._scorer.statistics
        total = float(statistics.counts.classes.sum())
        n_rows: float = self._progress.n_rows
        if not are_too_light(total, self._progress.n_rows):
            n_rows = min(total, n_rows)
        levels = statistics.totals[:-1]
        return Profile.of_counts(self._scorer, self._encoder, total, n_rows, levels)


class ProfiledByRows(ProfiledByCounts):
    """For a model that chooses or mixes its pairs row by row.

    No counts give those terms' means, so the fit measures them. In a stream, each batch
    is measured by the model of its time.
    """

    _rebuilt = (*CountingClassifier._rebuilt, "_joint_means")
    #: (features, classes), or None in a model that was stored without them.
    _joint_means: Floats | None = None

    def _learn(self, parameters: ModelParameters, training: TrainingSet) -> None:
        is_later = isinstance(training, NextBatch) and training.earlier is not None
        earlier = self.class_count_.sum() if is_later else 0.0
        budget = self._budget(parameters, training)
        assert budget is not None
        size = partial(_rows_to_measure, training)
        counted, rows = training.count_and_sample(budget, size, 0)
        self._learn_counts(parameters, training, counted, budget)
        layout = self._scorer.statistics.layout
        means = self._measured(draw_sample(rows, size(layout), mixed_quotas, 0)[0])
        if not is_later:
            self._joint_means = means
        elif self._joint_means is not None:
            kept = earlier / self.class_count_.sum()
            self._joint_means = kept * self._joint_means + (1 - kept) * means

    def _measured(self, rows: Sample) -> Floats:
        """Return the (features, classes) mean joint terms of these rows."""
        weights = rows.expanded_weights()
        target = replace(rows.target, weights=weights)
        batch = Batch(rows.table, target, self._encoder.bind(rows.table), self.n_jobs)
        return np.asarray(joint_sums(self._scorer, batch) / weights.sum())

    def _profile(self) -> Profile:
        if self._joint_means is None:
            raise refit_for(self, "drift", "the means of its pairs' terms")
        profile = super()._profile()
        joint = self._joint_means * profile.total
        return profile._replace(others=profile.others + joint)

    def _export(self) -> State:
        return super()._export() | {"joint_means": self._joint_means}

    def _restore(self, parameters: ModelParameters, state: State) -> None:
        super()._restore(parameters, state)
        self._joint_means = state["joint_means"]


def _rows_to_measure(training: TrainingSet, layout: Layout) -> int:
    width = max(len(layout.features), 1)
    if training.n_rows * width <= _ALL_CELLS:
        return training.n_rows
    return max(_SAMPLED_CELLS // width, 2 * len(training.classes))
