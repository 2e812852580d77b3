"""The cause ``meaning``: texts say the same thing in different words.

A model that has seen "superb" learns nothing of "splendid", unless a pretrained encoder
tells it that they are alike. The repair is `WeightedGNB` with the user's
``text_encoder``. It is tried only if there is one, and is then the last of the
sequence.
"""

from collections.abc import Mapping
from typing import Any

from .._records import Findings
from ..candidates._resolving import WITH_ENCODER
from ..metrics._predictions import Predictions
from ._cause import Cause, RepairSequence


class Meaning(Cause):
    position = 5.5
    repair = "Add the text encoder"
    doing = "adding the text encoder"
    meaning = "texts say the same thing in different words"
    max_order = 3
    is_refit = True

    def predictions(self) -> Predictions | None:
        variants = self.scores.variants.get(WITH_ENCODER)
        return variants[self.max_order - 1] if variants else None

    def sentence(
        self, sequence: RepairSequence, findings: Findings, subject: str
    ) -> str:
        return (
            "Texts say the same thing in different words, which the text encoder knows "
            "and word counts do not."
        )

    @property
    def parameters(self) -> Mapping[str, Any]:
        encoder = self.scores.parameters.text_encoder
        return {**super().parameters, "text_encoder": encoder}
