"""The public `Verdict` record, and the helpers that read one.

`_verdict_rules` fills in its figures, and `_verdict_sentences` its words. The class
must stay in this module, where the earliest pickles of a bare verdict look for it.
"""

from dataclasses import dataclass, field
from typing import Any, Self

from .._storage._migrations._completing import completed_verdict
from .._storage._pickling import PickledByName
from .._utils._typing import State
from .metrics._metrics import ACCURACY, LOG_LOSS, Metric
from .metrics._scorers import metric_named

#: The name under which a verdict recommends ignoring the features.
GUESS = "DummyClassifier"


@dataclass(frozen=True, repr=False)
class Verdict(metaclass=PickledByName):
    """The answer of `DependencyDiagnostics`. ``str(verdict)`` is its plain words.

    Attributes
    ----------
    adequate : bool or None
        Whether the baseline, which is the naive Bayes in question, is good enough in
        the metric, beside the candidates that were tried. None when the data cannot
        tell, or if the recommended model does clearly worse in ``robustness_``.
    recommended : str
        The simplest candidate that is as good as any, in the metric and in log loss. If
        all do worse than the class shares, it is "DummyClassifier".
    scoring : str
        The metric, higher being better. Under ``costs`` the default is "neg_mean_cost".
    scores, errors, log_losses : dict
        Each candidate's metric, error rate (a fraction) and log loss, by name. The
        baseline is the first. If only the others decide by costs or at a best
        threshold, it comes again next, as in "NaiveBayes with a threshold".
    intervals : dict
        The paired 95% interval of each candidate's score less the baseline's.
    baseline : float
        The score of a guess, which predicts the class shares for every row. The
        baseline model's own score is the first of ``scores``.
    n_rows : int
        The number of rows scored.
    sentences : list of str
        The plain words, the conclusion first and then the cautions. Their wording may
        change between releases.
    cautions : dict
        Reasons to doubt the verdict, each a sentence with the columns and the remedy,
        by kind: "leak", "dropped", "identifier", "text", "repeats", "order" or
        "unpaired"; and from ``evaluate``, "seen".
    pos_label : label or None
        The class that the metric scores, if it is a metric of one class.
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
    cautions: dict[str, str] = field(default_factory=dict)
    pos_label: Any = None

    def __str__(self) -> str:
        return printable(" ".join(self.sentences))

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
            "cautions": self.cautions,
            "pos_label": self.pos_label,
        }

    def __setstate__(self, state: State) -> None:
        vars(self).update(completed_verdict(state))

    @classmethod
    def restore(cls, state: State) -> Self:
        """Undo `export`, whose keys are the public names of the fields."""
        return cls(**state)


def printable(text: str) -> str:
    """Put text on one line, without the control characters that a name may hold."""
    return "".join(c if c.isprintable() else " " for c in text)


def metric_of(verdict: Verdict) -> Metric:
    """Return the record that words a verdict's scores."""
    return metric_named(verdict.scoring, verdict.pos_label)


def standard_scores(verdict: Verdict) -> dict[Metric, dict[str, float]]:
    """Return the models' scores in the two metrics that every verdict has."""
    return {
        metric: {name: metric.perfect - loss for name, loss in losses.items()}
        for metric, losses in [
            (ACCURACY, verdict.errors),
            (LOG_LOSS, verdict.log_losses),
        ]
    }


def subject_of(baseline: str) -> str:
    """Name the baseline, as a sentence would."""
    return "naive Bayes" if baseline == "NaiveBayes" else baseline
