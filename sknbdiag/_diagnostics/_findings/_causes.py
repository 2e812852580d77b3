"""Why the examined model fails: a ladder of ever richer repairs, on the same rows.

Each step is scored out of sample, so the steps' gains add up to the whole gap. A cause
is one record of `CAUSES`, and the log scores that `climb` gets under its name.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from ..._utils._typing import Floats, State, Table
from .._validation._comparison import Comparison, Lead, ScoredRows
from .._validation._evidence import Evidence
from .._validation._metrics import LOG_LOSS, Metric
from .._validation._responses import Responses
from .._validation._reweighting import Reweighted
from .._validation._studied import Studied
from ._redundancies import Redundancy, find_redundancies, redundancies_table
from ._shapes import misshapen_features
from ._text_causes import TextCauses


class Cause(NamedTuple):
    """A step's words, and the ``max_order`` of the nearest `WeightedGNB`."""

    #: The step, as an order and as the subject of a sentence.
    repair: str
    doing: str
    #: What a gain at this step means.
    meaning: str
    max_order: int


#: By name, in the ladder's order.
CAUSES = {
    "calibration": Cause(
        "Rescale the scores",
        "rescaling the scores",
        "the scores are too extreme, or off-centre",
        1,
    ),
    "redundancy": Cause(
        "Weight each feature",
        "weighting each feature",
        "some evidence counts several times, or too little",
        1,
    ),
    "shape": Cause(
        "Refit each feature's effect",
        "refitting each feature's effect",
        "the model misses a feature's own effect",
        1,
    ),
    "pairs": Cause(
        "Join pairs of features",
        "joining pairs of features",
        "two features act together",
        2,
    ),
    "triples": Cause(
        "Join triples", "joining triples", "three features act together", 3
    ),
}
#: The examined model, before the first step.
START = ""
#: The runs of rows, equal in weight, that a reliability curve has a point for.
_CURVE_POINTS = 10


class Ladder(NamedTuple):
    """The steps as compared in the chosen metric and in log loss, from `START` on.

    ``scale`` is the calibration step's weight on the evidence. ``misshapen`` is the
    features whose own effect is still missed once each has a weight, and
    ``too_coarse`` is those of them in which it is missed within the bins.
    """

    in_metric: Comparison
    in_loss: Comparison
    redundancies: list[Redundancy]
    scale: float
    misshapen: list[str]
    too_coarse: list[str]
    text: TextCauses = TextCauses()

    @property
    def steps(self) -> list[str]:
        return list(self.in_loss.scores)[1:]

    @property
    def goes_far(self) -> bool:
        """Whether reweighting is clearly better, by more than is tolerated."""
        lead = gain(self.in_metric, "redundancy")
        return lead.bounds()[0] > 0 and lead.size > self.in_metric.tolerated()

    @property
    def misses_much(self) -> bool:
        """Whether a later step clearly removes a quarter of the reweighted log loss."""
        loss = self.in_loss
        lead = gain(loss, loss.best_of(self.steps), "redundancy")
        return lead.bounds()[0] > 0 and lead.size > -loss.scores["redundancy"] / 4


def gain(comparison: Comparison, step: str, over: str = START) -> Lead:
    """Return a step's lead over an earlier one, with its cross-validated error."""
    return comparison.cross_validated(step, over)


def _no_steps() -> Table:
    texts = "cause", "fix"
    names = "cause", "score", "gain", "low", "high", "log_loss", "fix"
    return {name: np.empty(0, object if name in texts else float) for name in names}


@dataclass(frozen=True)
class Causes:
    """``causes_`` and ``redundancies_``, which are empty where there is no ladder.

    ``members`` is the names of each group's features. ``reliability`` holds two
    (2, points) arrays of predicted and observed shares: of the examined model, and of
    the step of lowest log loss.
    """

    steps: Table = field(default_factory=_no_steps)
    redundancies: Table = field(default_factory=lambda: redundancies_table([]))
    members: list[list[str]] = field(default_factory=list)
    reliability: list[Floats] = field(default_factory=list)

    @classmethod
    def of(
        cls,
        ladder: Ladder,
        responses: Mapping[str, Responses],
        fixes: Mapping[str, str],
    ) -> Self:
        main, names = ladder.in_metric, ladder.steps
        gains = [gain(main, step, over) for over, step in pairwise([START, *names])]
        low, high = np.array([lead.bounds() for lead in gains]).T
        steps = {
            "cause": np.array(names, object),
            "score": np.array([main.scores[name] for name in names]),
            "gain": np.array([lead.size for lead in gains]),
            "low": low,
            "high": high,
            "log_loss": -np.array([ladder.in_loss.scores[name] for name in names]),
            "fix": np.array([fixes[name] for name in names], object),
        }
        surest = names[steps["log_loss"].argmin()]
        curves = [
            _reliability(responses[name].proba, main.rows) for name in (START, surest)
        ]
        groups = redundancies_table(ladder.redundancies)
        return cls(steps, groups, [g.features for g in ladder.redundancies], curves)

    def export(self) -> State:
        return {
            "steps": self.steps,
            "redundancies": self.redundancies,
            "members": self.members,
            "reliability": self.reliability,
        }

    @classmethod
    def restore(cls, state: State) -> Self:
        return cls(
            state["steps"],
            state["redundancies"],
            state["members"],
            state["reliability"],
        )


def climb(
    responses: Mapping[str, Responses],
    metric: Metric,
    rows: ScoredRows,
    studied: Studied,
    evidence: Evidence,
    calibrated: Reweighted,
    reweighted: Reweighted,
) -> Ladder:
    """Compare the steps' ``responses``, and find what is behind them.

    ``evidence`` is of the ``studied`` features, and the last two are the first steps.
    """
    in_loss = Comparison(LOG_LOSS, responses, rows)
    encoder, features, own_rows = studied.encoder, studied.features, studied.rows(rows)
    misshapen, too_coarse = list[str](), list[str]()
    if "shape" in responses and gain(in_loss, "shape", "redundancy").bounds()[0] > 0:
        misshapen, too_coarse = misshapen_features(
            reweighted.log_scores, own_rows, encoder, features
        )
    return Ladder(
        in_loss if metric is LOG_LOSS else Comparison(metric, responses, rows),
        in_loss,
        find_redundancies(evidence, reweighted, own_rows, encoder, features),
        float(calibrated.weights.mean()),
        misshapen,
        too_coarse,
    )


def _reliability(proba: Floats, rows: ScoredRows) -> Floats:
    """Of the second of two classes; with more, of each row's likeliest class."""
    weights = rows.weights
    called = proba.argmax(axis=1) if proba.shape[1] > 2 else np.ones(len(proba), int)
    predicted, right = (
        proba[np.arange(len(proba)), called],
        called == rows.sample.target.index,
    )
    order = np.argsort(predicted)
    # Cuts at values, so that rows of one probability stay together.
    at = np.searchsorted(
        np.cumsum(weights[order]),
        np.linspace(0, weights.sum(), _CURVE_POINTS + 1)[1:-1],
    )
    run = np.searchsorted(predicted[order[at]], predicted)
    total, *sums = (np.bincount(run, weights * v) for v in (1, predicted, right))
    return np.array(sums)[:, total > 0] / total[total > 0]
