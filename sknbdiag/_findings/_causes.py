"""Why the examined model fails: a ladder of ever richer repairs, on the same rows.

Each step is scored out of sample, so the steps' gains add up to the whole gap. A cause
is one record of `CAUSES`, and the log scores that `climb` gives under its name.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from .._base._persistence import State
from .._base._typing import Floats, Ints, Table
from .._models._scorer import Scorer
from .._numerics._softmax import softmax
from .._weighted._cell_tables import TermLayout
from .._weighted._codes import tail_cuts
from ._candidates import BY_NAME, Candidate
from ._cautions import Inspection
from ._code import calibration_code, model_code
from ._comparison import Comparison, Lead
from ._evidence import out_of_sample_evidence, studied_features
from ._metrics import LOG_LOSS, Metric
from ._redundancies import Redundancy, find_redundancies, redundancies_table
from ._reweighting import reweigh
from ._validation import ScoredRows


class Cause(NamedTuple):
    """A step's words, and the ``max_order`` of its `WeightedGNB`, or 0 for none."""

    #: The step, as an order.
    repair: str
    #: What a gain at this step means.
    meaning: str
    max_order: int


#: By name, in the ladder's order.
CAUSES = {
    "calibration": Cause(
        "Rescale the scores", "the scores are too extreme, or off-centre", 0
    ),
    "redundancy": Cause(
        "Weight each feature", "some evidence counts several times, or too little", 1
    ),
    "shape": Cause(
        "Refit each feature's effect", "the model misses a feature's own effect", 1
    ),
    "pairs": Cause("Join pairs of features", "two features act together", 2),
    "triples": Cause("Join triples", "three features act together", 3),
}
#: The examined model, before the first step.
START = ""
#: The runs of rows, equal in weight, that a reliability curve has a point for.
_CURVE_POINTS = 10
#: The bins in which a feature's missed effect is sought, and the z-score that names it.
_SHAPE_BINS, _SHAPE_Z = 24, 5.0


class Ladder(NamedTuple):
    """The steps as compared in the chosen metric and in log loss, from `START` on.

    ``scale`` is the calibration step's weight on the evidence. ``misshapen`` is the
    features whose own effect is still missed once each has a weight.
    """

    in_metric: Comparison
    in_loss: Comparison
    redundancies: list[Redundancy]
    scale: float
    misshapen: list[str]

    @property
    def steps(self) -> list[str]:
        return list(self.in_loss.scores)[1:]

    @property
    def goes_far(self) -> bool:
        """Whether reweighting is clearly better, by more than is tolerated."""
        lead = gain(self.in_metric, "redundancy")
        return lead.bounds()[0] > 0 and lead.size > self.in_metric.tolerated()


def gain(comparison: Comparison, step: str, over: str = START) -> Lead:
    """Return a step's lead over an earlier one, with its cross-validated error."""
    return comparison.cross_validated(step, over, Scorer.instability)


def _no_steps() -> Table:
    texts = "cause", "fix"
    names = "cause", "score", "gain", "low", "high", "log_loss", "fix"
    return {name: np.empty(0, object if name in texts else float) for name in names}


@dataclass(frozen=True)
class Causes:
    """``causes_`` and ``redundancies_``, which are empty where there is no ladder.

    ``reliability`` holds two (2, points) arrays of predicted and observed shares: of
    the examined model, and of the step of lowest log loss.
    """

    steps: Table = field(default_factory=_no_steps)
    redundancies: Table = field(default_factory=lambda: redundancies_table([]))
    reliability: list[Floats] = field(default_factory=list)

    @classmethod
    def of(
        cls, ladder: Ladder, log_scores: Mapping[str, Floats], fixes: Mapping[str, str]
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
        curves = [_reliability(log_scores[name], main.rows) for name in (START, surest)]
        return cls(steps, redundancies_table(ladder.redundancies), curves)

    def export(self) -> State:
        return {
            "steps": self.steps,
            "redundancies": self.redundancies,
            "reliability": self.reliability,
        }

    @classmethod
    def restore(cls, state: State | None) -> Self:
        if state is None:
            return cls()
        return cls(state["steps"], state["redundancies"], state["reliability"])


def climb(
    table: Inspection,
    candidates: Sequence[Candidate],
    naive: Scorer,
    log_scores: Mapping[str, Floats],
    by_order: Mapping[int, Floats],
    metric: Metric,
) -> tuple[Ladder, Causes]:
    """Score every step. The first candidate is the examined model.

    ``log_scores`` is by candidate, and ``by_order`` is `WeightedGNB`'s if it is one.
    ``naive`` is this package's naive Bayes, on all the rows.
    """
    examined, validation, encoder = candidates[0], table.validation, table.encoder
    rows, class_counts = validation.scored, table.statistics.counts.classes
    features = studied_features(encoder, table.statistics, len(rows.unit))
    evidence = out_of_sample_evidence(
        table, examined, naive, features, log_scores[examined.name]
    )
    # Like every candidate, a repair keeps the prior that the user asked for.
    shift = naive.prior_shift(class_counts)
    calibrated, reweighted = reweigh(evidence, validation, class_counts)
    scores = {
        START: log_scores[examined.name],
        "calibration": calibrated.log_scores + shift,
        "redundancy": reweighted.log_scores + shift,
    }
    scores |= {
        name: by_order[cause.max_order]
        for name, cause in CAUSES.items()
        if name not in scores and cause.max_order in by_order
    }
    in_loss = Comparison(LOG_LOSS, scores, rows)
    misshapen = np.empty(0, int)
    if "shape" in scores and gain(in_loss, "shape", "redundancy").bounds()[0] > 0:
        misshapen = _misshapen_features(reweighted.log_scores, rows, features)
    ladder = Ladder(
        in_loss if metric is LOG_LOSS else Comparison(metric, scores, rows),
        in_loss,
        find_redundancies(evidence.scored, reweighted, rows, encoder, features),
        float(calibrated.weights.mean()),
        encoder.names[misshapen].tolist(),
    )
    fixes = {"calibration": calibration_code(examined.estimator, len(class_counts))}
    weighted = BY_NAME["WeightedGNB"].configured(table.parameters.passed_on).estimator
    fixes |= {
        name: model_code(weighted, max_order=cause.max_order)
        for name, cause in CAUSES.items()
        if cause.max_order
    }
    return ladder, Causes.of(ladder, scores, fixes)


def _reliability(log_scores: Floats, rows: ScoredRows) -> Floats:
    """Of the second of two classes; with more, of each row's likeliest class."""
    proba, weights = (
        softmax(np.ascontiguousarray(log_scores)),
        rows.sample.expanded_weights(),
    )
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


def _misshapen_features(log_scores: Floats, rows: ScoredRows, features: Ints) -> Ints:
    """Return the features along which these scores' errors run alike, worst first."""
    sample, proba = rows.sample, softmax(log_scores)
    weights = sample.expanded_weights()[:, None] / sample.expanded_weights().mean()
    errors = (np.eye(proba.shape[1])[sample.target.index] - proba) * weights
    values = np.hstack([errors, errors**2, proba * (1 - proba) * weights**2])
    scores = []
    for column in sample.table.numbers(features):
        distinct, index, counts = np.unique(
            column, return_inverse=True, return_counts=True
        )
        if len(distinct) > _SHAPE_BINS:
            ranks = np.arange(len(distinct), dtype=float)
            index = np.searchsorted(
                tail_cuts(ranks, counts[:, None].astype(float), _SHAPE_BINS), index
            )
        layout = TermLayout(np.array([_SHAPE_BINS]), np.array([[0, -1, -1]]))
        scores.append(layout.z_scores(index[None].astype(np.int32), values)[0])
    order = np.argsort(scores)[::-1]
    return features[order[np.array(scores)[order] > max(_SHAPE_Z, max(scores) / 3)]]
