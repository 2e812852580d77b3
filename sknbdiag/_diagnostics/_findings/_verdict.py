"""Whether naive Bayes is good enough, and what to use if not."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np

from ..._storage._pickling import PickledByName
from ..._utils._measures import Z
from ..._utils._typing import Floats, State
from .._validation._comparison import Comparison, Lead, ScoredRows
from .._validation._decisions import by_costs, twin_name
from .._validation._metrics import ACCURACY, LOG_LOSS, Metric
from .._validation._responses import Responses
from .._validation._scorers import metric_named
from ._causes import Ladder
from ._choice import choose

#: The model that ignores the features and predicts the class shares. No candidate can
#: have an empty name. A verdict that has to recommend it shows it as scikit-learn's.
_BASELINE, GUESS = "", "DummyClassifier"
#: Standard errors of a lead that convicts naive Bayes where no pair is significantly
#: dependent, so that the lead has no cause in sight. Otherwise it is a 95% interval's.
_Z_UNEXPLAINED = 2.4
#: Standard errors that bound a lead from above alone, at 95% confidence.
_Z_ONE_SIDED = 1.645
#: The share of new rows on which models may differ unseen, in an adequate verdict.
_LARGEST_UNSEEN_SHARE = 0.03
#: A verdict needs two classes of at least this many observations.
_LEAST_OBSERVATIONS = 10
#: In an adequate verdict no lead is estimated at over this share of the metric's
#: tolerance, which is one point of error.
_LIKELY_SHARE = 1 / 3
#: Probabilities are poor if another model's log loss is lower by this share, and by
#: these nats. Ten bins cost up to about that on features that are truly independent.
_POOR_SHARE, _POOR_NATS = 0.05, 0.005


@dataclass(frozen=True, repr=False)
class Verdict(metaclass=PickledByName):
    """The answer of `DependencyDiagnostics`. ``str(verdict)`` is its plain words.

    Attributes
    ----------
    adequate : bool or None
        Whether the examined naive Bayes is good enough in the metric, beside the
        candidates that were tried. None when the data cannot tell.
    recommended : str
        The simplest candidate that is as good as any, in the metric and in log loss. If
        all do worse than the class shares, it is "DummyClassifier".
    scoring : str
        The metric, higher being better. Under ``costs`` the default is "neg_mean_cost".
    scores, errors, log_losses : dict
        Each candidate's metric, error rate (a fraction) and log loss, by name. The
        examined model is the first. If only the others decide by costs or at a best
        threshold, it comes again next, as in "NaiveBayes with a threshold".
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
        vars(self).update(
            {"cautions": {}, "pos_label": None} | state
        )  # new since 0.1.0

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


def are_poor(log_loss: float, repaired: float) -> bool:
    """Whether probabilities are poor, given their log loss before and after repair."""
    return log_loss - repaired > max(_POOR_SHARE * log_loss, _POOR_NATS)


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
    """A verdict with no sentences yet, and the facts that those need."""

    verdict: Verdict
    metric: Metric
    #: The candidate to set against the examined model; itself, if none scores higher.
    rival: str
    enough_rows: bool
    second_class_size: float
    beats_baseline: bool
    #: Whether weighting the features, which is no candidate, is clearly far better.
    repairable: bool
    #: Whether a candidate, or a step of the ladder, has a clearly lower log loss.
    has_poor_probabilities: bool
    #: The recommended model or else the rival, if its log loss is above the shares'.
    misleading: str | None
    #: The best of the models that are only shown, if it beats all the others or clearly
    #: beats the examined one.
    better_peer: str | None
    #: The examined model with other decisions, if that is a candidate; and whether it
    #: clearly beats the examined model, while nothing is notably ahead of it.
    twin: str | None
    twin_suffices: bool


def judge(
    responses: Mapping[str, Responses],
    rows: ScoredRows,
    metric: Metric,
    class_counts: Floats,
    ladder: Ladder | None,
    *,
    peers: Collection[str],
    favourite: str | None,
    dependent: bool,
    shifts_prior: bool,
    guess_costs: Any = None,
) -> Judgement:
    """Weigh out-of-sample ``responses``: the examined model's, then simplest first.

    ``class_counts`` is what a guess may know: (classes,), or (rows, classes) by fold.

    The ``peers`` are only shown, and the ``favourite`` is as for `choose`.
    ``dependent`` says whether any pair of features is. ``shifts_prior`` says that the
    models were told to depart from the class shares, so that losing to those is no
    fault. A guess decides by any ``guess_costs``.
    """
    names, target = list(responses), rows.sample.target
    examined, weighed = names[0], [name for name in names if name not in peers]
    guess = by_costs(rows.guess(class_counts), guess_costs, target.classes)
    by_metric = {
        m: Comparison(m, {**responses, _BASELINE: guess}, rows)
        for m in {metric, ACCURACY, LOG_LOSS}
    }
    main, loss = by_metric[metric], by_metric[LOG_LOSS]
    sizes = np.sort(np.bincount(target.labels(), rows.observations, 2)).round(6)
    enough = bool(sizes[-2] >= _LEAST_OBSERVATIONS)
    best, surest = main.best_of(weighed), loss.best_of(weighed)
    beats_baseline = main.clearly_leads(best, _BASELINE, Z)
    repairable = ladder is not None and ladder.goes_far

    z = Z if dependent else _Z_UNEXPLAINED
    leads = {name: main.cross_validated(name, examined) for name in names}
    ahead = [name for name in weighed if main.is_clear(leads[name], z)]
    # That nothing has learned anything is no praise.
    learned = beats_baseline or loss.clearly_leads(surest, _BASELINE, Z)
    adequate = None
    if enough and ahead:
        adequate = False
    elif enough and learned and not repairable:
        is_suspect = ladder is not None and ladder.misses_much
        rivals = [leads[name] for name in weighed[1:]]
        adequate = _rules_out(main, rivals, is_suspect) or None

    losers = [] if shifts_prior else _lose_to_the_shares(main, loss, weighed, enough)
    eligible = [name for name in weighed if name not in losers]
    if not eligible:  # a model that ranks or decides well is still worth more
        eligible = [name for name in weighed if main.clearly_leads(name, _BASELINE, Z)]
    others = [name for name in eligible if name != examined]
    recommended = choose(main, loss, others, favourite) if others else _BASELINE
    if examined in eligible and (
        not others or not enough or _stays(loss, recommended, adequate)
    ):
        recommended = examined
    twin = name if (name := twin_name(examined, target.classes)) in names else None
    twin_suffices = enough and twin in ahead and _is_unbeaten(main, name, weighed, z)
    # It stays on the same terms as an adequate examined model, whose log loss it has.
    if twin_suffices and twin in eligible and _stays(loss, recommended, True):
        recommended = name
    # Costs were given to be followed: it takes evidence to recommend ignoring them.
    if twin and recommended == examined and metric.has_units:
        recommended = examined if main.clearly_leads(examined, twin, 1) else twin

    shown = {name: name for name in names}
    if recommended == _BASELINE:
        shown[GUESS], leads[_BASELINE] = _BASELINE, main.lead(_BASELINE, examined)
    verdict = Verdict(
        adequate=adequate,
        recommended=recommended or GUESS,
        scoring=metric.name,
        scores={name: main.scores[key] for name, key in shown.items()},
        errors={
            n: ACCURACY.loss(by_metric[ACCURACY].scores[k]) for n, k in shown.items()
        },
        log_losses={n: LOG_LOSS.loss(loss.scores[k]) for n, k in shown.items()},
        intervals={name: leads[key].bounds() for name, key in shown.items()},
        baseline=main.scores[_BASELINE],
        n_rows=rows.n_rows,
        pos_label=metric.pos_label,
    )
    is_poor = _is_clearly_surer(loss, surest, z)
    if ladder is not None:
        step = ladder.in_loss.best_of(ladder.steps)
        is_poor |= _is_clearly_surer(ladder.in_loss, step, z)
    better = [
        p
        for p in peers
        if main.is_clear(leads[p], Z) or main.scores[p] > main.scores[best]
    ]
    rival = recommended if recommended in ahead else main.best_of(ahead or weighed)
    misleading = [
        name
        for name in [recommended, *[rival] * (rival in ahead)]
        if name in losers and loss.scores[name] < loss.scores[_BASELINE]
    ]
    return Judgement(
        verdict,
        metric,
        rival,
        enough,
        float(sizes[-2]),
        beats_baseline,
        repairable,
        is_poor,
        misleading[0] if misleading else None,
        main.best_of(better) if better else None,
        twin,
        twin_suffices,
    )


def _rules_out(main: Comparison, leads: list[Lead], is_suspect: bool) -> bool:
    """Whether the rows rule out that any of the leads is large.

    ``is_suspect`` says that a richer model tells the classes apart far better. A tie in
    the metric is then likely to be luck, and must be shown more closely.
    """
    # Two models that agree on all n rows may still differ on 3/n of new ones, so no
    # smaller lead can be ruled out.
    if not leads or 3 / main.rows.observations.sum().round(6) > _LARGEST_UNSEEN_SHARE:
        return False
    likely = _LIKELY_SHARE * main.tolerated()
    most = likely if is_suspect else main.tolerated()
    return all(
        lead.size <= likely and lead.bounds(_Z_ONE_SIDED)[1] <= most for lead in leads
    )


def _is_unbeaten(main: Comparison, name: str, names: list[str], z: float) -> bool:
    """Whether no lead over a model is clear, or estimated to be notable."""
    likely = _LIKELY_SHARE * main.tolerated(name)
    leads = (main.cross_validated(other, name) for other in names)
    return all(lead.size <= likely and not main.is_clear(lead, z) for lead in leads)


def _lose_to_the_shares(
    main: Comparison, loss: Comparison, names: list[str], enough_rows: bool
) -> list[str]:
    """Return the models that do worse than a guess, in the metric or in log loss."""
    # The shares may be those of the scored rows themselves, which is worth about this.
    head_start = (
        len(loss.rows.sample.sampling_weights) - 1
    ) / loss.rows.observations.sum()
    # A handful of rows shows nothing short of a rout.
    in_metric, in_loss = (1, 0) if enough_rows else (Z, Z)
    return [
        name
        for name in names
        if main.clearly_leads(_BASELINE, name, in_metric)
        or loss.lead(_BASELINE, name).bounds(in_loss)[0] > head_start
    ]


def _stays(loss: Comparison, challenger: str, adequate: bool | None) -> bool:
    """Whether the examined model stays, given the best of the others.

    Its probabilities must not be poor: by the estimate if it is good enough in the
    metric, and by a standard error more where the metric cannot tell.
    """
    if adequate is False:
        return False
    own, lead = -loss.scores[loss.examined], loss.lead(challenger, loss.examined)
    return not are_poor(own, own - lead.bounds(0 if adequate else 1)[1])


def _is_clearly_surer(loss: Comparison, name: str, z: float) -> bool:
    """Whether a model shows the examined one's probabilities to be poor."""
    is_real = loss.cross_validated(name, loss.examined).bounds(z)[0] > 0
    return is_real and are_poor(-loss.scores[loss.examined], -loss.scores[name])
