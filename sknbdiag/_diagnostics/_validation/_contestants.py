"""The ways in which a model turns a fold into responses: one class for each."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import clone

from ..._additive._model import AdditiveModel
from ..._classifiers._parameters import ModelParameters
from ..._classifiers._statistics import PairStatistics
from ..._classifiers._weighted._orders import scores_by_order
from ..._columns._blocks import Block, assemble_rows
from ..._columns._encoder import Encoder
from ..._columns._input import Input
from ..._counts._training_set import EncodedCounts, Progress
from ..._utils._parameters import without_repeated_warnings
from ..._utils._typing import Ints
from ._code import model_code
from ._folds import Fold
from ._naive_models import NAIVE_TYPES, NaiveModel
from ._pipelines import final_model
from ._refits import refit, responses_of, weights_to_fit
from ._responses import Responses
from ._splits import Data

#: The parameters that `PairStatistics` reads.
_OF_PAIRS = ("alpha", "smoothing", "significance_test")


@dataclass(frozen=True)
class Contestant(ABC):
    """A classifier under its name in the verdict, and what it is in plain words."""

    #: Names the class in a pickle.
    kind: ClassVar[str]

    name: str
    estimator: Any
    description: str

    @abstractmethod
    def responses(self, fold: Fold) -> list[Responses]:
        """Return each variant's responses on the fold's rows, the simplest first.

        Most models have one variant, and one that cannot be fitted here has none.
        """

    @abstractmethod
    def finished(self, variant: int, data: Data) -> Self:
        """Return the contestant at one variant, and ready for `new_responses`."""

    @abstractmethod
    def new_responses(
        self, encoder: Encoder, pairs: PairStatistics, data: Data, positions: Ints
    ) -> list[Responses]:
        """Respond on rows that are new, given the counts of all the training rows."""

    @abstractmethod
    def naive_model(self, fold: Fold) -> NaiveModel:
        """Return the fold's fit, taken apart. Only a naive Bayes is asked for it."""

    @abstractmethod
    def fitted(self, counted: EncodedCounts, classes: Any) -> Any:
        """Return a `finished` contestant's classifier, fitted on all the rows."""

    @property
    def code(self) -> str:
        """The call that builds it, or "" for a model that might not be importable."""
        return model_code(self.estimator)


class Counted(Contestant):
    """A count-based model that bins as the diagnostics do, and reads their counts."""

    kind = "counted"

    def responses(self, fold: Fold) -> list[Responses]:
        return self._responses(fold.pairs, fold.table, fold.encode)

    def finished(self, variant: int, data: Data) -> Self:
        return self

    def new_responses(
        self, encoder: Encoder, pairs: PairStatistics, data: Data, positions: Ints
    ) -> list[Responses]:
        table = data.rows.table.take(positions)
        return self._responses(pairs, table, encoder.bind(table))

    def naive_model(self, fold: Fold) -> NaiveModel:
        scorer = self._scorer(fold.pairs)
        assert scorer is not None
        return NaiveModel.of_counts(scorer)

    def fitted(self, counted: EncodedCounts, classes: Any) -> Any:
        model, n_rows = clone(self.estimator), round(counted.counts.classes.sum())
        progress = Progress(counted, None, n_rows)
        fitted = model._model_of_progress(self._parameters, classes, progress)
        model._set_counts(self._parameters, progress, fitted)
        return model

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

    def _responses(
        self, pairs: PairStatistics, table: Input, encode: Callable[[slice], Block]
    ) -> list[Responses]:
        if (scorer := self._scorer(pairs)) is None:
            return []
        n_jobs = pairs.statistics.parameters.n_jobs
        blocks = table.blocks(scorer.block_width)
        scores = assemble_rows(lambda r: scorer.log_scores(encode(r)), blocks, n_jobs)
        return [Responses(scores)]


class Refitted(Contestant):
    """Any classifier, fitted anew on each fold's training rows."""

    kind = "refitted"

    def responses(self, fold: Fold) -> list[Responses]:
        return [responses_of(self.fit_in(fold), fold.folds.data, fold.positions)]

    def finished(self, variant: int, data: Data) -> Self:
        return replace(self, estimator=refit(self.name, self.estimator, data))

    def new_responses(
        self, encoder: Encoder, pairs: PairStatistics, data: Data, positions: Ints
    ) -> list[Responses]:
        return [responses_of(self.estimator, data, positions)]

    def naive_model(self, fold: Fold) -> NaiveModel:
        classes = fold.folds.data.rows.target.classes
        return NaiveModel.of_fitted(final_model(self.fit_in(fold)), classes)

    def fitted(self, counted: EncodedCounts, classes: Any) -> Any:
        return self.estimator

    @property
    def code(self) -> str:
        return super().code if type(self.estimator) in NAIVE_TYPES else ""

    def fit_in(self, fold: Fold) -> Any:
        """Return the fold's fit. That of a naive Bayes is kept, to be taken apart."""
        if (fitted := fold.fits.get(self.name)) is None:
            fitted = refit(self.name, self.estimator, fold.folds.data, fold.split)
        if type(final_model(fitted)) in NAIVE_TYPES:
            fold.fits[self.name] = fitted
        return fitted


class Peer(Refitted):
    """A naive Bayes of scikit-learn's that is shown for comparison alone.

    It can neither convict the examined model nor be recommended.
    """

    kind = "peer"


class ByOrder(Refitted):
    """`WeightedGNB`, whose variants are its three orders, from one fit a fold."""

    kind = "by_order"

    def responses(self, fold: Fold) -> list[Responses]:
        data, model = fold.folds.data, self.estimator
        table, target = data.rows.table, data.rows.target
        training = replace(target, weights=weights_to_fit(data, fold.split))
        if not training.total_weight:  # the table has one observation
            return [Responses(np.zeros((len(fold.weights), len(target.classes))))] * 3
        with without_repeated_warnings():
            scores = scores_by_order(model, table, training, data.groups, fold.table)
        return list(map(Responses, scores))

    def at_order(self, max_order: int) -> Refitted:
        """Return the model at one order, to be fitted at that order and no higher."""
        model = clone(self.estimator).set_params(max_order=max_order)
        return Refitted(self.name, model, self.description)

    def finished(self, variant: int, data: Data) -> Self:
        fitted = self.at_order(variant + 1).finished(0, data)
        return replace(self, estimator=fitted.estimator)

    @property
    def code(self) -> str:
        return model_code(self.estimator, max_order=self.estimator.max_order)
