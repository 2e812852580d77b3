"""The parameters of `DependencyDiagnostics`, checked."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any, Self

import numpy as np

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
from .._models._gnb import SymmetricGNB
from .._models._parameters import PairParameters
from ._candidates import BY_NAME, normalized_candidates
from ._leave_one_out import most_paired_features
from ._metrics import METRICS
from ._naive_models import NAIVE_TYPES

#: Bytes a cell for each class, and besides, with every candidate's tables at once.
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

    def need_all_rows(self) -> str | None:
        """Name what cannot work from counts and a sample, if anything."""
        for name in "estimator", "cv":
            if getattr(self, name) is not None:
                return name
        counted = [name for name, candidate in BY_NAME.items() if candidate.is_counted]
        for entry in self.candidates:
            name = entry if isinstance(entry, str) else entry[0]
            if entry not in counted:
                return f"The candidate {name}"
        return None
