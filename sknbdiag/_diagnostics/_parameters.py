"""The parameters of `DependencyDiagnostics`, checked."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any, Self

import numpy as np
from sklearn.utils import check_random_state

from .._base._parameters import (
    NONE,
    SEED,
    Rule,
    checked_by,
    defaults_of,
    integer,
    is_sequence,
    options,
)
from .._counts._budget import Budget
from .._findings._pair_gains import most_paired_features, sample_size
from .._fitting._training import EncodedCounts
from .._models._gnb import AsymmetricScorer, GNBScorer, SymmetricGNB, SymmetricScorer
from .._models._parameters import PairParameters
from .._models._registry import COUNT_BASED
from .._models._statistics import PairStatistics
from .._validation._candidates import normalized_candidates
from .._validation._folds import Folds
from .._validation._metrics import METRICS
from .._validation._naive_models import NAIVE_TYPES
from .._validation._splits import Data

#: Bytes a cell for each class, and besides, with the whole's tables and a fold's.
_PAIR_BYTES = (128, 96)


@dataclass(frozen=True, eq=False)
class DiagnosticsParameters(PairParameters):
    """``candidates`` is as `normalized_candidates` returns it."""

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
            lambda v: callable(v) and hasattr(v, "set_score_request"),
            "a scorer from make_scorer",
        ),
    )
    candidates: list[Any] = checked_by(
        NONE, options("all"), Rule(is_sequence, "a list of classifiers or their names")
    )
    estimator: Any = checked_by(
        NONE,
        Rule(
            lambda v: type(v) in NAIVE_TYPES,
            f"an instance of {', '.join(kind.__name__ for kind in NAIVE_TYPES)} (put "
            "any other model in candidates, and any preprocessing before this step)",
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
        return replace(
            parameters, candidates=normalized_candidates(parameters.candidates)
        )

    @cached_property
    def passed_on(self) -> dict[str, Any]:
        """The values that reach the candidates: those that are not the defaults.

        Every model but `WeightedGNB` has the diagnostics' defaults.
        """
        defaults = defaults_of(SymmetricGNB) | {"random_state": 0}
        return {
            name: value
            for name, value in self.export().items()
            # Every default is a scalar, and == on an array would not give one answer.
            if name in defaults
            and not (isinstance(value, str | Real | None) and value == defaults[name])
        }

    def pair_budget(self, n_classes: int, n_rows: int) -> Budget:
        most = most_paired_features(self.subsample, n_rows)
        return Budget(self.max_memory, n_classes, *_PAIR_BYTES, most)

    def gnb_scorer(self, pairs: PairStatistics) -> GNBScorer:
        """Return the model whose pairs give the per-row figures."""
        kind = SymmetricScorer if self.symmetric else AsymmetricScorer
        return kind(pairs.statistics, pairs)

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
        counted = [kind.__name__ for kind in COUNT_BASED]
        for entry in self.candidates:
            if entry not in counted:
                return f"The candidate {entry if isinstance(entry, str) else entry[0]}"
        return None
