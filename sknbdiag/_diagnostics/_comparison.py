"""Models compared on the same rows."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from .._typing import Array
from ._metrics import METRICS
from ._sample import Rows

#: The model that ignores the features and predicts the class shares.
BASELINE = "baseline"


class Lead(NamedTuple):
    """How far one model's score is above another's, with its standard error."""

    size: float
    error: float

    def bounds(self, z: float) -> tuple[float, float]:
        return self.size - z * self.error, self.size + z * self.error


class Comparison:
    """One metric of each model, and the paired differences between them."""

    def __init__(
        self, scoring: str, log_scores: Mapping[str, Array], rows: Rows
    ) -> None:
        y, weights = rows.target.labels(), rows.weight()
        scored = {
            name: METRICS[scoring](scores, y, weights)
            for name, scores in log_scores.items()
        }
        self.values = {name: value for name, (value, _) in scored.items()}
        # A weight counts as that many observations, and an expansion as none.
        scale = np.sqrt(rows.target.weight()) * rows.expansion[y]
        self._spread = {
            name: influence * scale for name, (_, influence) in scored.items()
        }
        self.models = [name for name in scored if name != BASELINE]
        self.best = max(self.models, key=lambda name: round(self.values[name], 12))

    def lead(self, name: str, over: str) -> Lead:
        error = np.sqrt(np.square(self._spread[name] - self._spread[over]).sum())
        return Lead(self.values[name] - self.values[over], float(error))

    def of_models(self) -> dict[str, float]:
        return {name: self.values[name] for name in self.models}
