"""The parameters of `WeightedGNB`, checked into a frozen record before a fit starts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ..._columns._embeddings import TEXT_ENCODER, Embedder
from ..._utils._parameters import (
    NONE,
    SEED,
    Rule,
    TextSettings,
    checked_by,
    integer,
    is_integer,
    is_number,
    is_sequence,
    options,
)
from .._parameters import ModelParameters


@dataclass(frozen=True, eq=False)
class WeightedParameters(ModelParameters):
    """The parameters of `WeightedGNB`."""

    max_order: int = checked_by(
        Rule(lambda v: is_integer(v) and 1 <= v <= 3, "1, 2 or 3")
    )
    max_features: int | None = checked_by(NONE, integer(1))
    max_interactions: Any = checked_by(options("auto"), integer(0), NONE)
    monotonic_cst: Any = checked_by(
        NONE,
        Rule(
            lambda v: isinstance(v, Mapping) or is_sequence(v),
            "-1, 0 or 1 for each column, as a list or a dict",
        ),
    )
    interaction_cst: Any = checked_by(
        NONE,
        options("pairwise", "no_interactions"),
        Rule(is_sequence, "a list of lists of columns"),
    )
    text_encoder: Any = checked_by(TEXT_ENCODER)
    subsample: int | None = checked_by(NONE, integer(1))
    random_state: Any = checked_by(SEED)

    @cached_property
    def embedder(self) -> Embedder | None:
        return None if self.text_encoder is None else Embedder(self.text_encoder)

    @property
    def signs(self) -> Mapping[Any, Any] | Sequence[Any]:
        """``monotonic_cst`` as a dict by column, or a list with an entry for each."""
        given: Any = {} if self.monotonic_cst is None else self.monotonic_cst
        is_by_name = hasattr(given, "to_dict") and not all(map(is_number, given.keys()))
        return given.to_dict() if is_by_name else given

    def text_settings(self) -> TextSettings:
        return super().text_settings()._replace(phrases=True)

    def ordered_columns(self) -> list[Any]:
        signs = self.signs
        pairs = signs.items() if isinstance(signs, Mapping) else enumerate(signs)
        return [column for column, sign in pairs if is_number(sign) and sign]
