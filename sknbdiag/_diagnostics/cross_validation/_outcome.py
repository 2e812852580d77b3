"""What the scored folds say of the candidates, before there is a verdict.

`cross_validate` asks after each repeat of a small table whether more could change the
verdict. After the last, each candidate gets its variant, its way to decide, and its fit
on all the rows.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._parameters import DiagnosticsParameters
from .._recommendation import choose, is_sure_choice
from .._verdict import GUESS
from ..candidates._candidate import Candidate
from ..candidates._resolving import AFTER_STEPS, WITH_ENCODER
from ..metrics._comparison import Comparison
from ..metrics._metrics import LOG_LOSS
from ..metrics._predictions import Predictions
from ._decisions import Decided, Decisions, by_costs
from ._folds import Folds

#: The luck of one repeat moves a difference by about this many of its standard errors.
_LUCK = 0.5
#: The repeats that are left out must have under a 1% chance to change a comparison.
_Z_SETTLED = 2.33


class Outcome(NamedTuple):
    """The ``variants`` of the ``baseline`` and the ``others``, as in `OutOfFold`."""

    parameters: DiagnosticsParameters
    folds: Folds
    decisions: Decisions
    variants: Mapping[str, list[Predictions]]
    baseline: Candidate
    others: Sequence[Candidate]

    def is_settled(self, n_planned: int) -> bool:
        """Whether the verdict would be the same after ``n_planned`` repeats in all.

        That is so if one model wins by more than the further repeats could take back.
        A close call, and any verdict for the baseline, gets them all.
        """
        # This is how far a mean of the repeats so far may lie from the mean of all.
        margin = _Z_SETTLED * _LUCK * np.sqrt(1 / self.folds.n_repeats - 1 / n_planned)
        competing = [
            c for c in self.others if self.variants[c.name] and not c.is_only_shown
        ]
        predictions = {c.name: d.predictions for c, d in self._of_baseline()}
        predictions |= {c.name: self._decided(c, -1).predictions for c in competing}
        predictions[GUESS] = self.folds.scored.guess(self.folds.counted.counts.classes)
        default_choice = next((c.name for c in competing if c.is_default_choice), None)
        return is_sure_choice(*self._compared(predictions), default_choice, margin)

    def finish(self) -> tuple[list[Candidate], dict[str, Predictions], dict[str, Any]]:
        """Return the ``candidates``, ``predictions`` and ``costs`` of `OutOfFold`."""
        of_baseline = self._of_baseline()
        finished = [candidate for candidate, _ in of_baseline]
        decided = {candidate.name: found for candidate, found in of_baseline}
        for candidate in self.others:
            chosen, found = 0, self.variants[candidate.name]
            if len(found) > 1:
                chosen = self._choose_variant(found)
            if found:
                decided[candidate.name] = self._decided(candidate, chosen)
            finished.append(candidate.finished(chosen, self.folds.data))
        costs = {name: found.costs for name, found in decided.items()}
        costs[GUESS] = self.decisions.of_guess(self.folds.counted.counts.classes)
        predictions = {name: found.predictions for name, found in decided.items()}
        return finished, predictions, {k: v for k, v in costs.items() if v is not None}

    def _of_baseline(self) -> list[tuple[Candidate, Decided]]:
        """Return the baseline with its decisions, and perhaps again with a repair's."""
        baseline, decisions, parameters = self.baseline, self.decisions, self.parameters
        own = self.variants[baseline.name][0]
        # The default baseline has the diagnostics' parameters, costs among them. Any
        # other is judged as it is, and is listed again with the decisions of a repair.
        has_costs = parameters.estimator is None and parameters.costs is not None
        if not has_costs and (again := decisions.thresholded(baseline)) is not None:
            as_built = self._as_built(baseline, own)
            return [(baseline, as_built), (again, decisions.of_repair(own))]
        # If the metric reads no decisions, the model may as well be given the costs.
        if has_costs or decisions.apply_to(baseline, ()):
            return [(baseline, decisions.of_repair(own))]
        return [(baseline, self._as_built(baseline, own))]

    def _decided(self, candidate: Candidate, variant: int) -> Decided:
        """Return how a variant of one of the ``others`` decides."""
        named = (c for c in self.parameters.candidates if isinstance(c, str))
        found = self.variants[candidate.name][variant]
        if self.decisions.apply_to(candidate, {AFTER_STEPS, WITH_ENCODER, *named}):
            return self.decisions.of_repair(found)
        return self._as_built(candidate, found)

    def _as_built(self, candidate: Candidate, found: Predictions) -> Decided:
        classes = self.folds.data.rows.target.classes
        return Decided(by_costs(found, candidate.own_costs, classes), None)

    def _choose_variant(self, variants: list[Predictions]) -> int:
        """Return the position of the simplest variant that is as good as the last."""
        decided = {
            str(n): self.decisions.of_repair(found).predictions
            for n, found in enumerate(variants)
        }
        names = list(decided)
        return int(choose(*self._compared(decided), names, default_choice=names[-1]))

    def _compared(
        self, predictions: Mapping[str, Predictions]
    ) -> tuple[Comparison, Comparison]:
        """Compare some models in the user's metric, and in log loss."""
        rows, metric = self.folds.scored, self.decisions.metric
        return Comparison(metric, predictions, rows), Comparison(
            LOG_LOSS, predictions, rows
        )
