"""The base of the classifiers that are functions of counts."""

from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np

from .._base._parameters import GIB, warn_user
from .._base._persistence import State
from .._base._typing import Floats, Values
from .._counts._budget import Budget
from .._encoding._binning import Strategy
from .._encoding._encoder import Encoder
from .._encoding._input import read_input
from .._encoding._target import are_too_light, read_labels
from .._fitting._batches import NextBatch
from .._fitting._table_estimator import fit_estimator
from .._fitting._training import EncodedCounts, Progress, TrainingSet
from ._classifier import BaseClassifier
from ._costs import read_costs
from ._parameters import ModelParameters
from ._scorer import Scorer
from ._statistics import CountStatistics, PairStatistics

#: Parameters that decide what was counted, so that later batches cannot change them.
_COUNTED_BY = (
    "categorical_features",
    "text_features",
    "n_bins",
    "binning",
    "missing",
    "min_frequency",
)


class CountingClassifier(BaseClassifier[ModelParameters]):
    """Adds counting and ``partial_fit``. A model names its `Scorer`."""

    _scorer_type: ClassVar[type[Scorer]]
    _parameters_type = ModelParameters
    _rebuilt = (
        *BaseClassifier._rebuilt,
        "_scorer",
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

    def _learn(self, parameters: ModelParameters, training: TrainingSet) -> None:
        budget = self._budget(parameters, training)
        self._learn_counts(parameters, training, training.count(budget), budget)

    def _budget(
        self, parameters: ModelParameters, training: TrainingSet
    ) -> Budget | None:
        """Return what the pair tables may cost, or raise if the fit cannot succeed."""
        read_costs(parameters.costs, training.classes)  # to refuse them at once
        owner, kind, budget = type(self).__name__, self._scorer_type, None
        if kind.pair_bytes is not None:
            n_classes = len(training.classes)
            budget = Budget(parameters.max_memory, n_classes, *kind.pair_bytes)
            if kind.needs_all_pairs:
                _refuse_past_budget(owner, training.encoder, budget)
        return budget

    def _learn_counts(
        self,
        parameters: ModelParameters,
        training: TrainingSet,
        counted: EncodedCounts,
        budget: Budget | None,
    ) -> None:
        progress = training.settled(counted, budget)
        progress.counted.warn_of_coverage(type(self).__name__, budget)
        total, n_rows = progress.counted.counts.classes.sum(), progress.n_rows
        if parameters.alpha != "auto" and are_too_light(total, n_rows):
            warn_user(
                f"sample_weight averages {total / n_rows:.2g}. Weights are "
                f"frequencies, so these {n_rows} rows count as {total:.3g}: smoothing "
                "swamps them, and no significance test can pass. Scale the weights to "
                "average 1, or leave alpha at 'auto'."
            )
        self._set_counts(parameters, training.classes, progress)

    def partial_fit(
        self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None
    ) -> Self:
        """Add a batch of rows to the counts.

        On categorical columns, any batching gives the model that `fit` gives, and
        later batches may bring new categories. With the default ``n_bins`` and
        ``binning``, values past the range so far open new bins, and light neighbours
        merge. Otherwise the edges are the first batch's, or those in ``binning``. A
        call that fails changes nothing.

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

    def _set_counts(
        self,
        parameters: ModelParameters,
        classes: Values,
        progress: Progress,
    ) -> None:
        """Become the model of these counts."""
        counted, total = progress.counted, progress.counted.counts.classes.sum()
        if parameters.alpha == "auto" and are_too_light(total, progress.n_rows):
            # As weights that sum to 1 are, which would leave all to the smoothing.
            scale = np.full(len(classes), progress.n_rows / total)
            counted = counted._replace(counts=counted.counts.scaled(scale))
        statistics = CountStatistics(counted, classes, parameters)
        self._scorer = self._scorer_for(parameters)(
            statistics, PairStatistics(statistics)
        )
        self._progress, self.classes_ = progress, classes
        self._set_encoder(parameters, counted.encoder)
        self.class_count_ = progress.counted.counts.classes.copy()
        self.class_log_prior_ = self._scorer.log_prior.copy()
        if counted.counts.layout is not None:
            self.pair_coverage_ = counted.pair_coverage()

    def _scorer_for(self, parameters: ModelParameters) -> type[Scorer]:
        return self._scorer_type

    def _class_sizes(self) -> Floats:
        return self.class_count_

    def _additive(self) -> Scorer:
        return self._scorer

    def _export(self) -> State:
        return super()._export() | self._progress.export()

    def _restore(self, parameters: ModelParameters, state: State) -> None:
        self._set_counts(parameters, state["classes"], Progress.restore(state))


def _refuse_past_budget(owner: str, encoder: Encoder, budget: Budget) -> None:
    """Raise unless every pair of levels fits, naming the columns at fault."""
    sizes = np.diff(encoder.offsets)
    if budget.allows(sizes):
        return
    order, rest = np.argsort(-sizes, kind="stable"), sizes.copy()
    fault = (
        f"X has {len(sizes)} columns, with {sizes.sum()} levels in all; the largest is"
    )
    shown = order[:1]
    for n_dropped, j in enumerate(order[:10], 1):
        rest[j] = 0
        if budget.allows(rest):
            fault, shown = "The columns at fault are", order[:n_dropped]
            break
    columns = ", ".join(f"{encoder.names[j]!r} ({sizes[j]} levels)" for j in shown)
    raise ValueError(
        f"{owner} needs {_size(budget.cost(sizes))} for its pair tables, but "
        f"max_memory is {_size(budget.memory)}. {fault} {columns}. Drop columns, pool "
        "rare categories with min_frequency, lower n_bins, raise max_memory, or use "
        "SymmetricGNB, which pairs what fits."
    )


def _size(n_bytes: float) -> str:
    for unit, size in ("GiB", 2**30), ("MiB", 2**20), ("KiB", 2**10):
        if n_bytes >= size:
            return f"{n_bytes / size:,.1f} {unit}"
    return f"{n_bytes:.0f} bytes"
