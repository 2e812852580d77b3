"""The cause ``triples``: three features act together.

Its repair, ``WeightedGNB(max_order=3)``, is the richest model without an encoder.
"""

from .._records import Findings
from ..metrics._predictions import Predictions
from ._cause import Cause, RepairSequence


class Triples(Cause):
    position = 5
    repair = "Join triples"
    doing = "joining triples"
    meaning = "three features act together"
    max_order = 3
    refines = "pairs"
    is_refit = is_interaction = True

    def predictions(self) -> Predictions | None:
        return self.scores.of_order(self.max_order)

    def sentence(
        self, sequence: RepairSequence, findings: Findings, subject: str
    ) -> str:
        return ""  # That of `Pairs` names the leading interactions of any order.
