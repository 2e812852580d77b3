"""The parameters of `DependencyDiagnostics`, checked, and what follows from them.

They are checked before any data is read. A fit then asks them for its metric, its folds
and its memory budget.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from inspect import isfunction
from numbers import Real
from typing import Any, Self

import numpy as np
from sklearn.metrics import get_scorer_names
from sklearn.utils import check_random_state

from .._additive._costs import read_costs
from .._classifiers._gnb import PairCorrections, SymmetricGNB
from .._classifiers._pair_statistics import PairStatistics
from .._classifiers._parameters import PairParameters
from .._classifiers._prior import ClassPrior
from .._columns._embeddings import TEXT_ENCODER
from .._counts._budget import Budget
from .._counts._layout import Layout
from .._counts._training_set import EncodedCounts
from .._utils._parameters import (
    NONE,
    SEED,
    Rule,
    checked_by,
    defaults_of,
    integer,
    is_sequence,
    options,
)
from .._utils._typing import Floats, Values
from .candidates._naive_models import NAIVE_TYPES
from .candidates._pipelines import final_model
from .candidates._refits import rows_of_x
from .candidates._resolving import normalized_candidates
from .cross_validation._folds import Folds
from .cross_validation._splits import Data
from .metrics._metrics import METRICS, Metric
from .metrics._scorers import choose_metric, cost_metric
from .pairs._gains import most_paired_features, sample_size

#: Bytes a cell for each class, and besides, with the whole's tables and a fold's.
_PAIR_BYTES = (128, 96)
#: The most rows that `WeightedGNB` is fitted on, of a table that is not in memory.
_ROWS_TO_REFIT = 100_000


def _is_scorer(value: Any) -> bool:
    """Whether it is called with a model, unlike a bare metric such as ``f1_score``."""
    module = getattr(value, "__module__", "") or ""
    is_metric = module.startswith("sklearn.metrics") and isfunction(value)
    return callable(value) and not is_metric


@dataclass(frozen=True, eq=False)
class DiagnosticsParameters(PairParameters):
    """``candidates`` is as `normalized_candidates` returns it."""

    text_encoder: Any = checked_by(TEXT_ENCODER)
    subsample: int | None = checked_by(NONE, integer(1))
    random_state: Any = checked_by(SEED)
    symmetric: bool = checked_by(
        Rule(lambda v: isinstance(v, bool | np.bool_), "True or False")
    )
    output: str = checked_by(options("errors", "merged"))
    scoring: Any = checked_by(
        NONE,
        options(*METRICS),
        Rule(
            lambda v: v in get_scorer_names() if isinstance(v, str) else _is_scorer(v),
            "any other scorer or name of one that cross_val_score takes",
        ),
    )
    pos_label: Any = checked_by(NONE, Rule(np.isscalar, "a class label"))
    candidates: list[Any] = checked_by(
        NONE, options("all"), Rule(is_sequence, "a list of classifiers or their names")
    )
    estimator: Any = checked_by(
        NONE,
        Rule(
            lambda v: type(final_model(v)) in NAIVE_TYPES,
            f"an instance of {', '.join(kind.__name__ for kind in NAIVE_TYPES)}, or "
            "a Pipeline that ends in one (put any other model in candidates)",
        ),
    )
    cv: Any = checked_by(
        NONE,
        integer(2),
        Rule(lambda v: hasattr(v, "split") and not isinstance(v, str), "a splitter"),
        Rule(is_sequence, "(train, test) pairs"),
    )

    @classmethod
    def of(cls, estimator: Any, **instead: Any) -> Self:
        if isinstance(estimator.cv, Iterator):  # which can be read only once
            instead["cv"] = list(estimator.cv)
        parameters = super().of(estimator, **instead)
        # An encoder's gain is measured against the same model without it.
        needed = ["WeightedGNB"] * (parameters.text_encoder is not None)
        candidates = normalized_candidates(parameters.candidates, needed)
        return replace(parameters, candidates=candidates)

    @cached_property
    def passed_on(self) -> dict[str, Any]:
        """The values that reach the candidates: those that are not the defaults.

        Every model but `WeightedGNB` has the diagnostics' defaults. ``costs`` touch no
        fit, and `Decisions` applies them.
        """
        defaults = defaults_of(SymmetricGNB) | {"random_state": 0}
        del defaults["costs"]
        return {
            name: value
            for name, value in self.export().items()
            # Every default is a scalar, and == on an array would not give one answer.
            if name in defaults
            and not (isinstance(value, str | Real | None) and value == defaults[name])
        }

    @property
    def shifts_prior(self) -> bool:
        """Whether the models are told to depart from the classes' shares."""
        return self.class_prior is not None or self.class_weight is not None

    def pair_budget(self, n_classes: int, n_rows: int) -> Budget:
        most = most_paired_features(self.subsample, n_rows)
        return Budget(self.max_memory, n_classes, *_PAIR_BYTES, most)

    def rows_to_hold(self, layout: Layout) -> float:
        """Return how many rows are needed in memory: to be scored, or for refits."""
        to_score = sample_size(self.subsample, layout)
        if "WeightedGNB" not in self.candidates:
            return to_score
        room = self.max_memory // (16 * len(layout.offsets))
        return max(to_score, min(_ROWS_TO_REFIT, room))

    def metric(
        self, class_counts: Floats, classes: Values, data: Data | None
    ) -> Metric:
        """Return the metric, for scoring rows of ``data`` if there is any."""
        reader = None if data is None else partial(rows_of_x, data)
        if self.scoring is None:
            weights = ClassPrior.of(self, classes).row_weights(class_counts)
            class_counts = class_counts if weights is None else class_counts * weights
        metric = choose_metric(
            self.scoring, self.pos_label, classes, class_counts, reader
        )
        matrix = read_costs(self.costs, classes)
        if matrix is None or self.scoring is not None:
            return metric
        return cost_metric(matrix, class_counts)

    def gnb_scorer(self, pairs: PairStatistics) -> PairCorrections:
        """Return the model whose pairs give the per-row figures."""
        return PairCorrections(pairs.statistics, pairs, self.symmetric)

    def folds(self, data: Data, counted: EncodedCounts, n_rows: int) -> Folds:
        """Return the folds of some rows, given the counts of all ``n_rows``."""
        assert counted.counts.layout is not None
        return Folds(
            data,
            counted,
            self,
            self.pair_budget(len(counted.counts.classes), n_rows),
            self.cv,
            sample_size(self.subsample, counted.counts.layout),
            check_random_state(self.random_state).randint(2**31),
        )

    def need_all_rows(self) -> str | None:
        """Name what cannot work from counts and a sample, if anything."""
        for name in "estimator", "cv":
            if getattr(self, name) is not None:
                return name
        if callable(self.scoring) and not hasattr(self.scoring, "set_score_request"):
            return "A scorer that is not from make_scorer"
        for entry in self.candidates:
            if not isinstance(entry, str):
                return f"The candidate {entry[0] or type(entry[1]).__name__}"
        return None
