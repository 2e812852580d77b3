"""Whether naive Bayes is good enough, and what to use if not."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from .._base._persistence import PickledByName, State
from .._base._typing import Floats
from .._numerics._measures import Z
from .._validation._comparison import Comparison, Lead, ScoredRows
from .._validation._metrics import ACCURACY, LOG_LOSS, Metric

#: The model that ignores the features and predicts the class shares. No candidate can
#: have an empty name.
_BASELINE = ""
#: Standard errors of a lead that convicts naive Bayes where no pair is significantly
#: dependent, so that the lead has no cause in sight. Otherwise it is a 95% interval's.
_Z_UNEXPLAINED = 2.4
#: Standard errors that bound a lead from above alone, at 95% confidence.
_Z_ONE_SIDED = 1.645
#: The share of new rows on which models may differ unseen, in an adequate verdict.
_LARGEST_UNSEEN_SHARE = 0.03
#: A verdict needs two classes of at least this many observations.
_LEAST_OBSERVATIONS = 10


@dataclass(frozen=True, repr=False)
class Verdict(metaclass=PickledByName):
    """The answer of `DependencyDiagnostics`. ``str(verdict)`` is its plain words.

    Attributes
    ----------
    adequate : bool or None
        Whether the examined naive Bayes is good enough. None when the data cannot
        tell, or when only some of the features could be paired.
    recommended : str
        The simplest candidate that is not clearly worse than the best.
    scoring : str
        The metric, higher being better.
    scores, errors, log_losses : dict
        Each candidate's metric, error rate (a fraction) and log loss, by name. The
        examined model is the first.
    intervals : dict
        The paired 95% interval of each candidate's score less the examined model's.
    baseline : float
        The score of predicting the class shares for every row.
    n_rows : int
        The number of rows scored.
    sentences : list of str
        The plain words, the conclusion first and then the cautions. Their wording may
        change between releases.
    cautions : dict
        Reasons to doubt the verdict, each a sentence with the columns and the remedy,
        by kind: "leak", "identifier", "text", "repeats", "order" or "unpaired".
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
        }

    def __setstate__(self, state: State) -> None:
        vars(self).update({"cautions": {}} | state)  # release 0.1.0 had none

    @classmethod
    def restore(cls, state: State) -> Self:
        """Undo `export`, whose keys are the public names of the fields."""
        return cls(**state)


def printable(text: str) -> str:
    """Put text on one line, without the control characters that a name may hold."""
    return "".join(c if c.isprintable() else " " for c in text)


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
    the metric itself does not convict naive Bayes. ``better_naive`` names one that is
    only shown, and clearly beats the examined model.
    """

    verdict: Verdict
    metric: Metric
    best: str
    enough_rows: bool
    second_class_size: float
    beats_baseline: bool
    all_paired: bool
    repairable: bool
    better_probabilities: str | None
    better_naive: str | None


def judge(
    log_scores: Mapping[str, Floats],
    rows: ScoredRows,
    metric: Metric,
    class_counts: Floats,
    only_shown: Collection[str],
    dependent: bool,
    all_paired: bool,
    repairable: bool,
) -> Judgement:
    """Weigh out-of-sample ``log_scores``: the examined model's, then simplest first.

    Each is (rows, classes). ``dependent`` says whether any pair of features is.
    ``repairable`` says that a step of the ladder, which need not be a candidate, is
    clearly far better than the examined model.
    """
    names, target = list(log_scores), rows.sample.target
    examined, weighed = names[0], [name for name in names if name not in only_shown]
    shares = np.log((class_counts + 0.5) / (class_counts + 0.5).sum())
    log_scores = {**log_scores, _BASELINE: np.tile(shares, (len(rows.unit), 1))}
    by_metric = {
        m: Comparison(m, log_scores, rows) for m in {metric, ACCURACY, LOG_LOSS}
    }
    main, by_loss = by_metric[metric], by_metric[LOG_LOSS]
    best, surest = main.best_of(weighed), by_loss.best_of(weighed)
    sizes = np.sort(np.bincount(target.labels(), rows.observations, 2)).round(6)
    enough = bool(sizes[-2] >= _LEAST_OBSERVATIONS)
    beats_baseline = main.clearly_leads(best, _BASELINE, Z)
    z = Z if dependent else _Z_UNEXPLAINED
    leads = {n: main.cross_validated(n, examined) for n in names}
    ahead = [name for name in weighed if main.is_clear(leads[name], z)]

    adequate = None
    if enough and ahead:
        adequate, best = False, main.best_of(ahead)
    elif enough and _rules_out(main, [leads[n] for n in weighed[1:]], sizes.sum()):
        adequate = True
    keeps_examined = adequate or not enough or (adequate is None and not all_paired)
    # That nothing has learned anything is no praise. Nor is winning a partial contest.
    learned = beats_baseline or by_loss.clearly_leads(surest, _BASELINE, Z)
    if adequate and (repairable or not (learned and all_paired)):
        adequate, keeps_examined = None, learned or not all_paired
    verdict = Verdict(
        adequate=adequate,
        recommended=examined if keeps_examined else main.simplest_of(ahead or weighed),
        scoring=metric.name,
        scores={name: main.scores[name] for name in names},
        errors={
            name: ACCURACY.loss(by_metric[ACCURACY].scores[name]) for name in names
        },
        log_losses={name: LOG_LOSS.loss(by_loss.scores[name]) for name in names},
        intervals={name: lead.bounds() for name, lead in leads.items()},
        baseline=main.scores[_BASELINE],
        n_rows=rows.n_rows,
    )
    poor = verdict.log_losses[surest] < 0.9 * verdict.log_losses[examined]
    in_loss = by_loss.cross_validated(surest, examined)
    poor = poor and adequate is not False and by_loss.is_clear(in_loss, z)
    shown = [name for name in only_shown if main.is_clear(leads[name], Z)]
    return Judgement(
        verdict,
        metric,
        best,
        enough,
        float(sizes[-2]),
        beats_baseline,
        all_paired,
        repairable,
        surest if poor else None,
        main.best_of(shown) if shown else None,
    )


def _rules_out(main: Comparison, leads: list[Lead], n: float) -> bool:
    """Whether ``n`` observations rule out that any of the leads is large."""
    # Two models that agree on all n rows may still differ on 3/n of new ones, so no
    # smaller lead can be ruled out.
    if not leads or 3 / n > _LARGEST_UNSEEN_SHARE:
        return False
    return all(lead.bounds(_Z_ONE_SIDED)[1] <= main.tolerated() for lead in leads)
