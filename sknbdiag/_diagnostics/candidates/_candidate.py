"""The interface of a candidate, and one class for each way to score a fold.

`_resolving` builds the candidates at the start of a fit. Cross-validation asks each for
its `predictions` on every fold, and then for its `finished` form, which the fitted
diagnostics keep for ``evaluate`` and ``recommend``. Code elsewhere never tests a
candidate's class: whatever differs between them is an attribute or a method here.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import Pipeline

from ..._additive._importances import importances
from ..._additive._model import AdditiveModel
from ..._classifiers._base import BaseClassifier, model_of
from ..._classifiers._pair_statistics import PairStatistics
from ..._classifiers._parameters import ModelParameters
from ..._classifiers._registry import DESCRIPTIONS
from ..._classifiers._text_rows import text_row_bytes
from ..._classifiers._weighted._bounds import MOST_FEATURES, row_bytes
from ..._classifiers._weighted._orders import scores_by_order
from ..._columns._blocks import Block, assemble_rows
from ..._columns._encoder import Encoder
from ..._columns._input import Input
from ..._counts._training_set import EncodedCounts, Progress
from ..._utils._parameters import without_repeated_warnings
from ..._utils._typing import Ints, Values
from ..cross_validation._folds import Fold, Folds
from ..cross_validation._splits import Data
from ..metrics._predictions import Predictions
from ._code import model_code, threshold_code
from ._costs import with_costs
from ._naive_models import NAIVE_TYPES, NaiveModel
from ._pipelines import final_model, steps_before
from ._refits import (
    predictions_of,
    predictions_on,
    prepared_in,
    refit,
    sampling_factors,
    weights_to_fit,
)

#: The parameters that `PairStatistics` reads.
_OF_PAIRS = ("alpha", "smoothing", "significance_test")
#: A fit of `WeightedGNB` holds about ten float32 tables by token and class.
_TOKEN_BYTES = 40


@dataclass(frozen=True)
class Candidate(ABC):
    """A classifier, under the name that it has in the verdict."""

    #: Names the class in a pickle.
    kind: ClassVar[str]
    #: Whether it is built from a fold's counts, which all such candidates share.
    reads_counts: ClassVar[bool] = False
    #: Whether several of its folds may run at once. Other packages' models may not be
    #: safe on threads, and they have an ``n_jobs`` of their own.
    is_thread_safe: ClassVar[bool] = False
    #: Whether it is listed for comparison alone. It then cannot make the baseline
    #: inadequate, and is never recommended.
    is_only_shown: ClassVar[bool] = False
    #: Whether it is the model to recommend where the rows cannot tell models apart.
    is_default_choice: ClassVar[bool] = False

    name: str
    estimator: Any

    @abstractmethod
    def predictions(self, fold: Fold) -> list[Predictions]:
        """Return each variant's predictions on the fold's test rows, simplest first.

        `WeightedGNB` has a variant for each ``max_order``. Any other model has one, or
        none if it cannot be fitted on this table.
        """

    @abstractmethod
    def finished(self, variant: int, data: Data) -> Self:
        """Return the candidate at one variant, and ready for `new_predictions`."""

    @abstractmethod
    def new_predictions(
        self, encoder: Encoder, pairs: PairStatistics, data: Data, positions: Ints
    ) -> list[Predictions]:
        """Predict held-out rows, given the counts of all the training rows."""

    @abstractmethod
    def naive_model(self, fold: Fold) -> NaiveModel:
        """Return the fold's fit, taken apart by feature. Only the baseline is asked."""

    @abstractmethod
    def additive_model(
        self, counted: EncodedCounts, classes: Values
    ) -> AdditiveModel | None:
        """Return a `finished` candidate's model, or None if another package made it."""

    def fit_in(self, fold: Fold) -> Any:
        """Return the estimator as fitted in a fold, or None if it needs no such fit."""
        return None

    def fold_bytes(self, folds: Folds) -> float:
        """Return the memory that its fit in one fold takes, where that is known."""
        return 0

    @property
    def interactions(self) -> dict[tuple[str, ...], float]:
        """The importance of each interaction that it learned, by feature names."""
        return {}

    @property
    def description(self) -> str:
        """What the model is, in a sentence for the report."""
        return DESCRIPTIONS[type(self.estimator)]

    @property
    def own_costs(self) -> Any:
        """The ``costs`` that the user built the model with, or None."""
        last = final_model(self.estimator)
        return last.costs if isinstance(last, BaseClassifier) else None

    @property
    def keeps_its_decisions(self) -> bool:
        """Whether the diagnostics' ``costs`` must leave its predictions as they are."""
        wrappers = FixedThresholdClassifier, TunedThresholdClassifierCV
        has_threshold = isinstance(final_model(self.estimator), wrappers)
        return self.is_only_shown or has_threshold or self.own_costs is not None

    def can_take_costs(self, n_classes: int) -> bool:
        """Whether `with_costs` can serve it. Thresholds exist only for two classes."""
        return n_classes == 2 or isinstance(final_model(self.estimator), BaseClassifier)

    def code(self, costs: Any, classes: Values) -> str:
        """Write the call that builds it with any costs; "" if that is not known."""
        if isinstance(self.estimator, BaseClassifier):
            return self._call(with_costs(self.estimator, costs, classes))
        return threshold_code(self._call(self.estimator), costs, classes)

    def _call(self, model: Any) -> str:
        return model_code(model)


class Counted(Candidate):
    """A count-based model that bins as the diagnostics do, and reads their counts."""

    kind = "counted"
    reads_counts = is_thread_safe = True

    def predictions(self, fold: Fold) -> list[Predictions]:
        return self._predictions(fold.pairs, fold.table, fold.encode)

    def finished(self, variant: int, data: Data) -> Self:
        return self

    def new_predictions(
        self, encoder: Encoder, pairs: PairStatistics, data: Data, positions: Ints
    ) -> list[Predictions]:
        table = data.rows.table.take(positions)
        return self._predictions(pairs, table, encoder.bind(table))

    def naive_model(self, fold: Fold) -> NaiveModel:
        scorer = self._scorer(fold.pairs)
        assert scorer is not None
        return NaiveModel.of_counts(scorer)

    def additive_model(self, counted: EncodedCounts, classes: Values) -> AdditiveModel:
        progress = Progress(counted, None, round(counted.counts.classes.sum()))
        return self.estimator._model_of_progress(self._parameters, classes, progress)

    @cached_property
    def _parameters(self) -> ModelParameters:
        return self.estimator._checked_parameters()

    def _scorer(self, pairs: PairStatistics) -> AdditiveModel | None:
        shared, own = pairs.statistics, self._parameters
        cost = self.estimator._pair_cost
        if cost and cost.needs_all and not shared.layout.is_paired.all():
            return None
        statistics = shared.under(own)
        ours, theirs = vars(own), vars(shared.parameters)
        if any(ours.get(name, theirs[name]) != theirs[name] for name in _OF_PAIRS):
            pairs = PairStatistics(statistics)
        return self.estimator._model_of(statistics, pairs)

    def _predictions(
        self, pairs: PairStatistics, table: Input, encode: Callable[[slice], Block]
    ) -> list[Predictions]:
        if (scorer := self._scorer(pairs)) is None:
            return []
        n_jobs = pairs.statistics.parameters.n_jobs
        blocks = table.blocks(scorer.block_width)
        scores = assemble_rows(lambda r: scorer.log_scores(encode(r)), blocks, n_jobs)
        return [Predictions(scores)]


class Refitted(Candidate):
    """Any classifier, fitted anew on each fold's training rows."""

    kind = "refitted"

    def predictions(self, fold: Fold) -> list[Predictions]:
        fitted, classes = self.fit_in(fold), fold.folds.data.rows.target.classes
        rows = prepared_in(fold, self.name, fitted)
        return [predictions_on(final_model(fitted), rows, classes)]

    def finished(self, variant: int, data: Data) -> Self:
        return replace(self, estimator=refit(self.name, self.estimator, data))

    def new_predictions(
        self, encoder: Encoder, pairs: PairStatistics, data: Data, positions: Ints
    ) -> list[Predictions]:
        return [predictions_of(self.estimator, data, positions)]

    def naive_model(self, fold: Fold) -> NaiveModel:
        classes = fold.folds.data.rows.target.classes
        return NaiveModel.of_fitted(final_model(self.fit_in(fold)), classes)

    def additive_model(
        self, counted: EncodedCounts, classes: Values
    ) -> AdditiveModel | None:
        is_ours = isinstance(self.estimator, BaseClassifier)
        return model_of(self.estimator) if is_ours else None

    @property
    def description(self) -> str:
        model, kind = self.estimator, type(self.estimator)
        if kind in NAIVE_TYPES[1:]:
            return f"scikit-learn's {kind.__name__}, a naive Bayes."
        if isinstance(model, Pipeline):
            steps = [*(step for _, step in steps_before(model)), final_model(model)]
            return f"A pipeline: {', then '.join(type(s).__name__ for s in steps)}."
        return f"Your own {kind.__name__}."

    def _call(self, model: Any) -> str:
        # The report could not say where to import any other class from.
        is_known = type(model) in NAIVE_TYPES or type(model) in DESCRIPTIONS
        return model_code(model) if is_known else ""

    def fit_in(self, fold: Fold) -> Any:
        """Return the fold's fit. A naive Bayes's is cached for the causes to read."""
        if (fitted := fold.fits.get(self.name)) is None:
            fitted = refit(self.name, self.estimator, fold.folds.data, fold.split)
        if type(final_model(fitted)) in NAIVE_TYPES:
            fold.fits[self.name] = fitted
        return fitted


class Peer(Refitted):
    """One of scikit-learn's naive Bayes models, which is shown for comparison alone."""

    kind = "peer"
    is_only_shown = True


class ByOrder(Refitted):
    """`WeightedGNB`, which is scored at all three orders in each fold."""

    kind = "by_order"
    is_thread_safe = is_default_choice = True

    def predictions(self, fold: Fold) -> list[Predictions]:
        data, model = fold.folds.data, self.estimator
        table, target = data.rows.table, data.rows.target
        training = replace(target, weights=weights_to_fit(data, fold.split))
        if not training.total_weight:  # the table has one observation
            return [Predictions(np.zeros((len(fold.weights), len(target.classes))))] * 3
        # The user's splits must match cross_val_score, so each is fitted as there.
        duplicates = None
        if are_default := fold.folds.are_default:
            unit = data.duplicates.unit * sampling_factors(data)
            duplicates = data.duplicates._replace(unit=unit)
        with without_repeated_warnings():
            scores = scores_by_order(
                model,
                table,
                training,
                fold.table,
                groups=data.groups,
                duplicates=duplicates,
                whole_fits=not are_default,
            )
        return list(map(Predictions, scores))

    def finished(self, variant: int, data: Data) -> Self:
        model = clone(self.estimator).set_params(max_order=variant + 1)
        return replace(self, estimator=refit(self.name, model, data))

    def fold_bytes(self, folds: Folds) -> float:
        if self.estimator.text_encoder is not None:
            return np.inf  # An encoder need not be safe on threads.
        (encoder, counts), table = folds.counted, folds.data.rows.table
        n_features = min(len(encoder.column_of), MOST_FEATURES)
        n_classes = len(counts.classes)
        each = float(row_bytes(n_features, n_classes, 3))
        if encoder.texts:  # Learning from the tokens takes as much again as they do.
            each += 2 * text_row_bytes(encoder, table, n_classes, None)
        n_tokens = sum(len(text.vocabulary) for text in encoder.texts.values())
        return table.shape[0] * each + n_tokens * n_classes * _TOKEN_BYTES

    @property
    def interactions(self) -> dict[tuple[str, ...], float]:
        model = model_of(self.estimator)
        names, sizes = model.encoder.names, importances(model).interactions
        return {tuple(names[list(features)]): size for features, size in sizes.items()}

    @property
    def description(self) -> str:
        if self.estimator.text_encoder is not None:
            return (
                "The same, with a linear model on the vectors of a pretrained encoder."
            )
        return DESCRIPTIONS[type(self.estimator)]

    def _call(self, model: Any) -> str:
        return model_code(model, max_order=model.max_order)


#: The classes, by the ``kind`` that a pickle names them with.
KINDS: dict[str, type[Candidate]] = {
    cls.kind: cls for cls in (Counted, Refitted, Peer, ByOrder)
}
