"""Whether naive Bayes is good enough, and what to use if not."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from .._counts._sampling import Sample
from .._persistence import PickledByName, State
from .._typing import Floats
from ._candidates import NAIVE
from ._metrics import ACCURACY, LOG_LOSS, Metric

#: The model that ignores the features and predicts the class shares.
_BASELINE = "baseline"
#: Standard errors in a 95% interval.
_Z = 1.96
#: Standard errors of a lead that convicts naive Bayes. The leader is the best of up
#: to seven others, so this is about a one-sided 5% shared among them.
_Z_OF_BEST = 2.4
#: The same where no pair is significantly dependent, so that a lead has no cause in
#: sight. It covers the optimism that HNB's fixed weights leave, about one error.
_Z_UNEXPLAINED = 3.5
#: A lead under this share of naive Bayes's loss is not worth another model.
_NEGLIGIBLE = 0.01
#: A verdict needs two classes of at least this many rows.
_LEAST_WEIGHT = 10


@dataclass(frozen=True, repr=False)
class Verdict(metaclass=PickledByName):
    """The answer of `DependencyDiagnostics`. ``str(verdict)`` is its plain words.

    Attributes
    ----------
    adequate : bool or None
        Whether naive Bayes is good enough; None when the data cannot tell.
    recommended : str
        The simplest candidate that is not clearly worse than the best.
    scoring : str
        The metric, higher being better.
    scores, errors, log_losses : dict
        Each candidate's metric, error rate and log loss, by class name.
    intervals : dict
        The paired 95% interval of each candidate's score less naive Bayes's.
    baseline : float
        The score of predicting the class shares for every row.
    n_rows : int
        The number of rows scored.
    sentences : list of str
        The plain words, the conclusion first.
    """

    adequate: bool | None
    recommended: str
    scoring: str
    scores: dict[str, float]
    errors: dict[str, float]
    log_losses: dict[str, float]
    intervals: dict[str, tuple[float, float]]
    baseline: float
    n_rows: int
    sentences: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        return " ".join(self.sentences)

    def __repr__(self) -> str:
        return (
            f"Verdict(adequate={self.adequate}, recommended={self.recommended!r}, "
            f"scoring={self.scoring!r})"
        )

    def export(self) -> State:
        return {
            "adequate": self.adequate,
            "recommended": self.recommended,
            "scoring": self.scoring,
            "scores": self.scores,
            "errors": self.errors,
            "log_losses": self.log_losses,
            "intervals": self.intervals,
            "baseline": self.baseline,
            "n_rows": self.n_rows,
            "sentences": self.sentences,
        }

    @classmethod
    def restore(cls, state: State) -> Self:
        """Undo `export`, whose keys are the public names of the fields."""
        return cls(**state)


def standard_scores(verdict: Verdict) -> dict[Metric, dict[str, float]]:
    """Return the models' scores in the two metrics that every verdict has."""
    return {
        metric: {name: metric.perfect - loss for name, loss in losses.items()}
        for metric, losses in [
            (ACCURACY, verdict.errors),
            (LOG_LOSS, verdict.log_losses),
        ]
    }


class Judgement(NamedTuple):
    """A verdict with no sentences yet, and the facts that those need.

    ``better_probabilities`` names a model whose log loss is clearly the lower, where
    the metric itself does not convict naive Bayes.
    """

    verdict: Verdict
    best: str
    enough_rows: bool
    second_class_weight: float
    beats_baseline: bool
    better_probabilities: str | None


class Lead(NamedTuple):
    """How far one model's score is above another's, with its standard error."""

    size: float
    error: float

    def bounds(self, z: float) -> tuple[float, float]:
        return self.size - z * self.error, self.size + z * self.error


class Comparison:
    """One metric of each model on the same rows, and the paired differences."""

    def __init__(
        self, metric: Metric, log_scores: Mapping[str, Floats], rows: Sample
    ) -> None:
        y, weights = rows.target.labels(), rows.expanded_weights()
        scored = {n: metric.formula(s, y, weights) for n, s in log_scores.items()}
        self.metric = metric
        self.scores = {name: score for name, (score, _) in scored.items()}
        # A weight counts as that many observations, and an expansion as none.
        scale = np.sqrt(rows.target.weight()) * rows.expansion[y]
        #: By model: (rows,) values whose sum of squares is the score's variance.
        self._deviations = {name: pull * scale for name, (_, pull) in scored.items()}
        self.models = [name for name in scored if name != _BASELINE]
        self.best = max(self.models, key=lambda name: round(self.scores[name], 12))

    def lead(self, name: str, over: str) -> Lead:
        variance = np.square(self._deviations[name] - self._deviations[over]).sum()
        return Lead(self.scores[name] - self.scores[over], float(np.sqrt(variance)))

    def best_leads(self, over: str, z: float) -> bool:
        """Whether the best model's lead is ``z`` standard errors, and worth having."""
        lead = self.lead(self.best, over)
        worth = max(_NEGLIGIBLE * self.metric.loss(self.scores[NAIVE]), 1e-4)
        return lead.bounds(z)[0] > 0 and lead.size > worth

    def losses(self) -> dict[str, float]:
        return {name: self.metric.loss(self.scores[name]) for name in self.models}


def judge(
    log_scores: Mapping[str, Floats],
    rows: Sample,
    metric: Metric,
    class_counts: Floats,
    dependent: bool,
) -> Judgement:
    """Weigh the candidates' out-of-sample ``log_scores``, which come simplest first.

    Each is (rows, classes). ``dependent`` says whether any pair of features is.
    """
    shares = np.log((class_counts + 0.5) / (class_counts + 0.5).sum())
    log_scores = {**log_scores, _BASELINE: np.tile(shares, (rows.table.shape[0], 1))}
    by_metric = {
        m: Comparison(m, log_scores, rows) for m in {metric, ACCURACY, LOG_LOSS}
    }
    main, by_loss = by_metric[metric], by_metric[LOG_LOSS]
    weights = np.sort(np.bincount(rows.target.labels(), rows.target.weight(), 2))
    enough = bool(weights[-2] >= _LEAST_WEIGHT)
    beats_baseline = main.best_leads(_BASELINE, _Z)
    z = _Z_OF_BEST if dependent else _Z_UNEXPLAINED
    adequate = _adequacy(main, z, weights.sum()) if enough else None
    if adequate and not beats_baseline and not by_loss.best_leads(_BASELINE, _Z):
        adequate = None  # nothing has learned anything, which is no praise
    simplest = next(model for model in main.models if not main.best_leads(model, 1))
    verdict = Verdict(
        adequate=adequate,
        recommended=NAIVE if adequate or not enough else simplest,
        scoring=metric.name,
        scores={model: main.scores[model] for model in main.models},
        errors=by_metric[ACCURACY].losses(),
        log_losses=by_loss.losses(),
        intervals={m: main.lead(m, NAIVE).bounds(_Z) for m in main.models},
        baseline=main.scores[_BASELINE],
        n_rows=rows.table.shape[0],
    )
    poor = verdict.log_losses[by_loss.best] < 0.9 * verdict.log_losses[NAIVE]
    poor = poor and adequate is not False and by_loss.best_leads(NAIVE, z)
    better = by_loss.best if poor else None
    return Judgement(verdict, main.best, enough, weights[-2], beats_baseline, better)


def _adequacy(main: Comparison, z: float, n: float) -> bool | None:
    """Say whether a real lead over naive Bayes is shown, ruled out, or neither."""
    if main.best_leads(NAIVE, z):
        return False
    largest = max(main.lead(model, NAIVE).bounds(_Z)[1] for model in main.models)
    # Two models that agree on all n rows may still differ on 3/n of new ones, so no
    # smaller lead can be ruled out.
    largest = max(largest, 3 / n) if len(main.models) > 1 else np.inf
    tolerated = max(main.metric.tolerance, main.metric.loss(main.scores[NAIVE]) / 10)
    return True if largest <= tolerated else None
