"""The base of the classifiers that are functions of counts.

A fit counts the rows, and passes the counts to the classifier's `_model_of`. The counts
are kept, so `partial_fit` adds a batch to them and builds the model anew. A pickle
holds them, and not the model, which follows from them.
"""

from abc import abstractmethod
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from .._additive._costs import read_costs
from .._additive._model import AdditiveModel
from .._additive._row_counts import dependency_means
from .._base import fit_estimator
from .._columns._bin_edges import Strategy
from .._columns._input import read_input
from .._columns._target import are_too_light, read_labels
from .._counts._batches import NextBatch
from .._counts._budget import Budget
from .._counts._counting import Batch
from .._counts._layout import Layout
from .._counts._sampling import Sample, draw_sample, mixed_quotas
from .._counts._training_set import Progress, TrainingSet
from .._storage._schema import progress_from, progress_state
from .._utils._parameters import GIB, warn_user
from .._utils._typing import Floats, State, Values
from ._base import BaseClassifier
from ._pair_coverage import pair_coverage, refuse_past_budget, warn_of_coverage
from ._pair_statistics import PairStatistics
from ._parameters import ModelParameters
from ._statistics import CountStatistics

#: Parameters that decide what was counted, so that later batches cannot change them.
_COUNTED_BY = (
    "categorical_features",
    "text_features",
    "n_bins",
    "binning",
    "missing",
    "min_frequency",
)
#: Dependencies are measured on all the rows of a table with up to this many cells. A
#: larger table would make the fit slow, so it gives a sample of the second many.
_ALL_CELLS, _SAMPLED_CELLS = 2**20, 2**17


class PairCost(NamedTuple):
    """What a cell of the pair tables costs a classifier at the peak of its fit.

    It takes ``bytes_per_count`` for each class, and ``bytes_per_cell`` besides. A
    classifier ``needs_all`` the pairs if it is undefined with only some of them.
    """

    bytes_per_count: int
    bytes_per_cell: int
    needs_all: bool


class CountingClassifier(BaseClassifier[ModelParameters]):
    """Adds counting and ``partial_fit``. A subclass defines `_model_of`."""

    #: None for a classifier that needs no pair counts.
    _pair_cost: ClassVar[PairCost | None] = None
    #: Whether the fit measures `Reference.dependency_means`, which ``drift`` needs.
    _measures_dependencies: ClassVar[bool] = False
    _parameters_type = ModelParameters
    _rebuilt = (
        *BaseClassifier._rebuilt,
        "_progress",
        "class_count_",
        "class_log_prior_",
        "pair_coverage_",
    )

    def __init__(
        self,
        *,
        categorical_features: Any = "from_dtype",
        text_features: Any = "auto",
        n_bins: int | str = "auto",
        binning: Any = "quantile",
        missing: str = "category",
        alpha: float | str = "auto",
        min_frequency: float | None = None,
        class_prior: Any = None,
        class_weight: Any = None,
        costs: Any = None,
        handle_unknown: str = "ignore",
        n_jobs: int | None = None,
        max_memory: float = GIB,
    ) -> None:
        self.categorical_features = categorical_features
        self.text_features = text_features
        self.n_bins = n_bins
        self.binning = binning
        self.missing = missing
        self.alpha = alpha
        self.min_frequency = min_frequency
        self.class_prior = class_prior
        self.class_weight = class_weight
        self.costs = costs
        self.handle_unknown = handle_unknown
        self.n_jobs = n_jobs
        self.max_memory = max_memory

    @abstractmethod
    def _model_of(
        self, statistics: CountStatistics, pairs: PairStatistics
    ) -> AdditiveModel:
        """Return the model of some counts, under ``statistics.parameters``."""

    def _learn(self, parameters: ModelParameters, training: TrainingSet) -> None:
        read_costs(parameters.costs, training.classes)  # to refuse them at once
        owner, budget, rows = type(self).__name__, None, None
        if (cost := self._pair_cost) is not None:
            budget = Budget(parameters.max_memory, len(training.classes), *cost[:2])
            if cost.needs_all:
                refuse_past_budget(owner, training.encoder, budget)
        if budget is not None and self._measures_dependencies:
            size = partial(_rows_to_measure, training)
            counted, rows = training.count_and_sample(budget, size, 0)
        else:
            counted = training.count(budget)

        progress = training.settled(counted, budget)
        warn_of_coverage(owner, progress.counted, budget)
        _warn_of_light_weights(parameters, progress)
        model = self._model_of_progress(parameters, training.classes, progress)
        if rows is not None:
            means = self._dependency_means(model, rows, progress, training)
            model = _with_dependency_means(model, means)
        self._set_counts(parameters, progress, model)

    def _dependency_means(
        self,
        model: AdditiveModel,
        rows: Sample,
        progress: Progress,
        training: TrainingSet,
    ) -> Floats:
        """Measure the terms whose training mean no counts give, on a sample of rows.

        In ``partial_fit`` the earlier rows are gone, so each batch is measured by the
        model of its time, and the means are averaged by the batches' weights.
        """
        counts = progress.counted.counts
        assert counts.layout is not None
        size = _rows_to_measure(training, counts.layout)
        rows = draw_sample(rows, size, mixed_quotas, 0)[0]
        target = replace(rows.target, weights=rows.population_weights())
        batch = Batch(rows.table, target, model.encoder.bind(rows.table), self.n_jobs)
        means = dependency_means(model, batch)
        if not (isinstance(training, NextBatch) and training.earlier):
            return means
        kept = self.class_count_.sum() / counts.classes.sum()
        # A feature that this batch is the first to read has only this batch's mean.
        features = self._model.encoder.feature_map(model.encoder)
        before = means.copy()
        before[features[features >= 0]] = self._model.reference.dependency_means[
            features >= 0
        ]
        return np.asarray(kept * before + (1 - kept) * means)

    def partial_fit(
        self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None
    ) -> Self:
        """Add a batch of rows to the counts.

        On categorical columns, any batching gives the model that `fit` gives, and
        later batches may bring new categories. With the default ``n_bins`` and
        ``binning``, values past the range so far open new bins, and light neighbours
        merge. Otherwise the edges are the first batch's, or those in ``binning``. Each
        batch reads the columns anew, so ``columns_`` may change. A call that fails
        changes nothing.

        Parameters
        ----------
        X : table of shape (n_samples, n_features)
            The batch.
        y : array-like of shape (n_samples,)
            Its class labels.
        classes : array-like, default=None
            Every label that will occur. Required in the first call.
        sample_weight : array-like of shape (n_samples,), default=None
            Frequencies of the rows.

        Returns
        -------
        self
        """
        parameters, earlier = self._checked_parameters(), None
        if self.__sklearn_is_fitted__():
            first = self._fitted_parameters
            kept = {name: getattr(first, name) for name in _COUNTED_BY}
            parameters = replace(parameters, **kept)
            earlier = self._progress

        def read(parameters: ModelParameters, quantile: Strategy) -> NextBatch:
            table = self._read_fitted(X) if earlier else read_input(X)
            target = self._read_target(table, y, sample_weight, self._declared(classes))
            return NextBatch.after(earlier, table, target, parameters, quantile)

        fit_estimator(self, read, parameters)
        return self

    def _declared(self, classes: Any) -> Values:
        known = getattr(self, "classes_", None)
        if classes is None:
            if known is None:
                raise ValueError(
                    "classes must be passed on the first call to partial_fit."
                )
            return known
        declared = read_labels(classes, "classes")[0]
        if known is not None and declared.tolist() != known.tolist():
            raise ValueError(
                f"classes={declared.tolist()} is not the same as on the last call, "
                f"{known.tolist()}."
            )
        return declared if known is None else known

    def _model_of_progress(
        self, parameters: ModelParameters, classes: Values, progress: Progress
    ) -> AdditiveModel:
        """Return the model of all the rows so far."""
        counted, n_rows = progress.counted, float(progress.n_rows)
        if not are_too_light(total := counted.counts.classes.sum(), progress.n_rows):
            n_rows = min(float(total), n_rows)
        elif parameters.alpha == "auto":
            # Weights that sum to 1, say, would leave everything to the smoothing.
            scale = np.full(len(classes), n_rows / total)
            counted = counted._replace(counts=counted.counts.scaled(scale))
        statistics = CountStatistics(counted, classes, parameters)
        model = self._model_of(statistics, PairStatistics(statistics))
        return replace(model, reference=model.reference._replace(n_rows=n_rows))

    def _set_counts(
        self, parameters: ModelParameters, progress: Progress, model: AdditiveModel
    ) -> None:
        self._set_model(parameters, model)
        self._progress, self.class_log_prior_ = progress, model.intercept.copy()
        self.class_count_ = progress.counted.counts.classes.copy()
        if progress.counted.counts.layout is not None:
            self.pair_coverage_ = pair_coverage(progress.counted)

    def _export(self) -> State:
        state = progress_state(self._progress)
        if self._measures_dependencies:
            state["dependency_means"] = self._model.reference.dependency_means
        return state | {"classes": self.classes_}

    def _restore(self, parameters: ModelParameters, state: State) -> None:
        progress = progress_from(state)
        model = self._model_of_progress(parameters, state["classes"], progress)
        if self._measures_dependencies:
            model = _with_dependency_means(model, state["dependency_means"])
        self._set_counts(parameters, progress, model)


def _with_dependency_means(model: AdditiveModel, means: Floats) -> AdditiveModel:
    return replace(model, reference=model.reference._replace(dependency_means=means))


def _rows_to_measure(training: TrainingSet, layout: Layout) -> int:
    width = max(len(layout.features), 1)
    if training.n_rows * width <= _ALL_CELLS:
        return training.n_rows
    return max(_SAMPLED_CELLS // width, 2 * len(training.classes))


def _warn_of_light_weights(parameters: ModelParameters, progress: Progress) -> None:
    total, n_rows = progress.counted.counts.classes.sum(), progress.n_rows
    if parameters.alpha != "auto" and are_too_light(total, n_rows):
        warn_user(
            f"sample_weight averages {total / n_rows:.2g}. Weights are "
            f"frequencies, so these {n_rows} rows count as {total:.3g}: smoothing "
            "swamps them, and no significance test can pass. Scale the weights to "
            "average 1, or leave alpha at 'auto'."
        )
