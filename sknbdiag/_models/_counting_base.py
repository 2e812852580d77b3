"""The base of the classifiers that are functions of counts."""

from collections.abc import Iterable
from typing import Any, ClassVar, Self

import numpy as np

from .._base import Settings
from .._counts._budget import Budget
from .._encoding._block import Block
from .._encoding._encoder import Encoder
from .._encoding._input import Input, read_input
from .._encoding._target import Target, read_labels
from .._parameters import GIB
from .._persistence import State
from .._typing import Array
from ._base import BaseClassifier
from ._evidence import Evidence
from ._scorer import Scorer
from ._tally import (
    Tally,
    pair_coverage,
    refuse_past_budget,
    regroup,
    tally_rows,
    warn_of_coverage,
)
from ._terms import Terms

#: Parameters that decide what was counted, so that later batches cannot change them.
_COUNTED_BY = ("categorical_features", "n_bins", "binning", "missing", "min_frequency")


class CountingClassifier(BaseClassifier):
    """Adds counting and ``partial_fit``. A model names its `Scorer`."""

    _scorer_type: ClassVar[type[Scorer]]
    _rebuilt = (
        *BaseClassifier._rebuilt,
        "_scorer",
        "_unpooled",
        "class_count_",
        "class_log_prior_",
        "pair_coverage_",
    )

    def __init__(
        self,
        *,
        categorical_features: Any = "from_dtype",
        n_bins: int = 10,
        binning: Any = "quantile",
        missing: str = "category",
        alpha: float = 1.0,
        min_frequency: float | None = None,
        class_prior: Any = None,
        n_jobs: int | None = None,
        max_memory: float = GIB,
    ) -> None:
        self.categorical_features = categorical_features
        self.n_bins = n_bins
        self.binning = binning
        self.missing = missing
        self.alpha = alpha
        self.min_frequency = min_frequency
        self.class_prior = class_prior
        self.n_jobs = n_jobs
        self.max_memory = max_memory

    def _budget(
        self, settings: Settings, encoder: Encoder, n_classes: int, n_rows: int
    ) -> Budget | None:
        """Return the budget for pairs; a model that needs them all may refuse."""
        if (pair_bytes := self._scorer_type.pair_bytes) is None:
            return None
        budget = Budget(settings["max_memory"], n_classes, *pair_bytes)
        if not self._scorer_type.degrades:
            refuse_past_budget(type(self).__name__, encoder, budget)
        return budget

    def _fit(
        self, settings: Settings, table: Input, target: Target, encoder: Encoder
    ) -> None:
        budget = self._budget(settings, encoder, len(target.classes), table.shape[0])
        tally = tally_rows(encoder, table, target, budget, self.n_jobs)
        warn_of_coverage(type(self).__name__, tally)
        self._adopt(settings, target.classes, tally)

    def partial_fit(
        self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None
    ) -> Self:
        """Add a batch of rows to the counts.

        On categorical columns, any batching gives the model that `fit` gives, and
        later batches may bring new categories. Bin edges come from the first batch
        unless ``binning`` gives them. A call that fails changes nothing.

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
        settings, fitted = dict(self._checked_settings()), self.__sklearn_is_fitted__()
        table = self._read_fitted(X) if fitted else read_input(X)
        target = self._read_target(table, y, sample_weight, self._declared(classes))
        earlier = None
        if fitted:
            settings |= {name: self._settings[name] for name in _COUNTED_BY}
            earlier = self._unpooled or Tally(
                self._encoder, self._scorer.evidence.counts
            )
            earlier.encoder.bind(table)  # refuses a column whose type changed
            plan = self._plan(settings, table.shape[1], earlier.encoder.given_names)
            encoder = plan.extended(
                earlier.encoder, plan.census(table, target, self.n_jobs)
            )
            if target.weights is not None:
                weights = target.weights
                self._check_weight(weights.sum(), int(np.count_nonzero(weights)))
        else:
            encoder = self._fit_encoder(settings, table, target, pool=False)
        budget = self._budget(settings, encoder, len(target.classes), table.shape[0])
        tally = tally_rows(encoder, table, target, budget, self.n_jobs, earlier)
        unpooled = None
        if settings["min_frequency"] is not None:
            # A category that is rare so far may not stay so: pool only a copy.
            unpooled, counts = tally, tally.counts
            plan = self._plan(settings, table.shape[1], encoder.given_names)
            pooled = plan.pooled(
                encoder, counts.singles.sum(axis=0), counts.classes.sum()
            )
            tally = regroup(tally, pooled, budget)
        warn_of_coverage(type(self).__name__, tally)
        self._adopt(settings, target.classes, tally, unpooled)
        return self

    def _declared(self, classes: Any) -> Array:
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

    def _adopt(
        self,
        settings: Settings,
        classes: Array,
        tally: Tally,
        unpooled: Tally | None = None,
    ) -> None:
        """Become the model of these counts."""
        evidence = Evidence(tally.counts, tally.encoder, settings)
        self._scorer, self._unpooled = self._scorer_type(evidence), unpooled
        evidence.release()
        self._set_encoder(settings, tally.encoder)
        self.classes_ = classes
        self.class_count_ = tally.counts.classes.copy()
        self.class_log_prior_ = self._scorer.log_prior.copy()
        if tally.counts.layout is not None:
            self.pair_coverage_ = pair_coverage(tally)

    def _log_scores(self, block: Block) -> Array:
        return self._scorer.log_scores(block)

    def _terms(self, block: Block) -> Iterable[Terms]:
        return self._scorer.terms(block)

    def _block_width(self) -> int:
        return self._scorer.block_width()

    def _export(self) -> State:
        return super()._export() | {
            "counts": self._scorer.evidence.counts.export(),
            "unpooled": self._unpooled and self._unpooled.export(),
        }

    def _restore(self, state: State) -> None:
        unpooled = state["unpooled"] and Tally.restore(state["unpooled"])
        self._adopt(state["settings"], state["classes"], Tally.restore(state), unpooled)
