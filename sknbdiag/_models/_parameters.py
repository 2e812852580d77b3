"""The parameters that classifiers share, as checked records."""

from dataclasses import dataclass
from typing import Any

from .._base._parameters import (
    NONE,
    POSITIVE,
    EncodingParameters,
    Rule,
    TextSettings,
    checked_by,
    is_number,
    is_sequence,
    options,
)
from .._numerics._measures import SMOOTHINGS
from ._costs import BY_CLASS, COSTS


@dataclass(frozen=True, eq=False)
class ModelParameters(EncodingParameters):
    """The parameters of every classifier."""

    text_features: Any = checked_by(
        options("auto"), NONE, Rule(is_sequence, "column names, indices or a mask")
    )
    alpha: Any = checked_by(options("auto"), POSITIVE)
    class_prior: Any = checked_by(
        NONE, options("uniform"), Rule(is_sequence, "a value per class")
    )
    class_weight: Any = checked_by(NONE, options("balanced"), BY_CLASS)
    costs: Any = checked_by(COSTS)
    max_memory: float = checked_by(Rule(POSITIVE.test, "a positive number of bytes"))

    def text_settings(self) -> TextSettings:
        return TextSettings(self.text_features, False, self.max_memory)


@dataclass(frozen=True, eq=False)
class PairParameters(ModelParameters):
    """The parameters of whatever tests value pairs: the GNBs and the diagnostics."""

    min_epsilon: float = checked_by(
        Rule(lambda v: is_number(v) and v >= 0, "a number of at least 0")
    )
    smoothing: str = checked_by(options(*SMOOTHINGS))
    significance_test: str = checked_by(options("normal", "exact"))
