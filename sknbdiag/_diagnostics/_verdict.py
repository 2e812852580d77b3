"""Whether naive Bayes is good enough, and what to use if not."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from .._typing import Array, Table
from . import _wording as wording
from ._comparison import BASELINE, Comparison
from ._sample import Rows

NAIVE = "NaiveBayes"
#: Standard errors in a 95% interval.
_Z = 1.96
#: Standard errors of a lead that convicts naive Bayes. The leader is the best of up
#: to seven rivals, so this is about a one-sided 5% shared among them.
_Z_OF_BEST = 2.4
#: The same where no pair is significantly dependent, so that a lead has no cause in
#: sight. It covers the optimism that HNB's fixed weights leave, about one error.
_Z_UNEXPLAINED = 3.5
#: A lead under this share of naive Bayes's loss is not worth another model.
_NEGLIGIBLE = 0.01
#: Naive Bayes is adequate only if the rows rule out a lead of this size, or of a
#: tenth of its loss if that is more.
_TOLERATED = {
    "accuracy": 0.03,
    "neg_log_loss": 0.05,
    "roc_auc": 0.03,
    "average_precision": 0.05,
}
#: A verdict needs two classes of at least this many rows.
_LEAST_WEIGHT = 10


@dataclass(frozen=True, repr=False)
class Verdict:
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


def default_scoring(class_counts: Array) -> str:
    lopsided = class_counts.max() > 0.9 * class_counts.sum()
    return "neg_log_loss" if lopsided else "accuracy"


def judge(
    log_scores: Mapping[str, Array],
    rows: Rows,
    scoring: str,
    class_counts: Array,
    pairs: Table,
    cancelled: float,
    caveats: list[str],
) -> Verdict:
    """Weigh the candidates' out-of-sample ``log_scores``, which come simplest first.

    ``pairs`` and the ``cancelled`` share of the errors explain the result, and
    the ``caveats`` end it.
    """
    shares = np.log((class_counts + 0.5) / (class_counts + 0.5).sum())
    log_scores = {**log_scores, BASELINE: np.tile(shares, (rows.table.shape[0], 1))}
    by_metric = {
        metric: Comparison(metric, log_scores, rows)
        for metric in {scoring, "accuracy", "neg_log_loss"}
    }
    main, losses = by_metric[scoring], by_metric["neg_log_loss"]
    weights = np.sort(np.bincount(rows.target.labels(), rows.target.weight(), 2))
    enough = weights[-2] >= _LEAST_WEIGHT
    beats_baseline = _leads(main, BASELINE, _Z)
    z = _Z_OF_BEST if (pairs["q_value"] < 0.05).any() else _Z_UNEXPLAINED
    adequate = _adequacy(main, scoring, z, weights.sum()) if enough else None
    if adequate and not beats_baseline and not _leads(losses, BASELINE, _Z):
        adequate = None
    recommended = NAIVE if adequate or not enough else _simplest(main)

    interval = main.lead(main.best, NAIVE).bounds(_Z)
    no_signal = enough and not beats_baseline
    sentences = [
        wording.conclusion(adequate, recommended, no_signal),
        wording.comparison(scoring, main.values, main.best, interval),
    ]
    if not enough:
        sentences[1] = wording.too_few(weights[-2])
    if recommended not in (NAIVE, main.best):
        sentences.append(
            wording.simpler(scoring, recommended, main.values[recommended])
        )
    if no_signal:
        sentences.append(wording.no_signal(scoring, main.values[BASELINE]))
    elif enough and main.values[NAIVE] < main.values[BASELINE]:
        sentences.append(wording.below_baseline(scoring, main.values[BASELINE]))
    poor = losses.values[losses.best] > 0.9 * losses.values[NAIVE]
    if enough and adequate is not False and poor and _leads(losses, NAIVE, z):
        sentences.append(
            wording.poor_probabilities(losses.values, losses.best, adequate)
        )
    if enough:
        sentences += wording.causes(pairs, cancelled)
    return Verdict(
        adequate=adequate,
        recommended=recommended,
        scoring=scoring,
        scores=main.of_models(),
        errors={m: 1 - v for m, v in by_metric["accuracy"].of_models().items()},
        log_losses={m: abs(v) for m, v in losses.of_models().items()},
        intervals={m: main.lead(m, NAIVE).bounds(_Z) for m in main.models},
        baseline=main.values[BASELINE],
        n_rows=rows.table.shape[0],
        sentences=sentences + caveats,
    )


def _loss(score: float) -> float:
    """Return how far a score is from perfect: 0 for a negated loss, otherwise 1."""
    return -score if score < 0 else 1 - score


def _leads(comparison: Comparison, over: str, z: float) -> bool:
    """Whether the best model's lead is ``z`` standard errors, and worth having."""
    lead = comparison.lead(comparison.best, over)
    worth = max(_NEGLIGIBLE * _loss(comparison.values[NAIVE]), 1e-4)
    return lead.bounds(z)[0] > 0 and lead.size > worth


def _adequacy(main: Comparison, scoring: str, z: float, n: float) -> bool | None:
    if _leads(main, NAIVE, z):
        return False
    reach = max(main.lead(model, NAIVE).bounds(_Z)[1] for model in main.models)
    # Models that agree on all n rows may still differ on 3 / n of new ones.
    reach = max(reach, 3 / n) if len(main.models) > 1 else np.inf
    tolerated = max(_TOLERATED[scoring], _loss(main.values[NAIVE]) / 10)
    return True if reach <= tolerated else None


def _simplest(main: Comparison) -> str:
    """Return the first model within a standard error of the best."""
    return next(model for model in main.models if not _leads(main, model, 1))
