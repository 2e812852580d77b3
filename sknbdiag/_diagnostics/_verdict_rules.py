"""The rules that decide whether the baseline is good enough, and what to use if not.

`judge` compares out-of-sample predictions, from the cross-validation or from
``evaluate``. The baseline is inadequate if some candidate is clearly better, and
adequate if the rows rule out that any is much better. Otherwise the rows cannot tell.
The section "The verdict" of docs/method.md states every rule, with its reason.
"""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import numpy as np

from .._utils._measures import Z
from .._utils._typing import Floats
from ._recommendation import Z_UNEXPLAINED, choose
from ._verdict import GUESS, Verdict
from .causes._cause import RepairSequence
from .cross_validation._decisions import by_costs, thresholded_name
from .metrics._comparison import Comparison, Difference, ScoredRows
from .metrics._metrics import ACCURACY, LOG_LOSS, Metric
from .metrics._predictions import Predictions

#: The key of the guess that predicts the class shares. No candidate has an empty name.
_SHARES = ""
#: Standard errors that bound a difference from above alone, at 95% confidence.
_Z_ONE_SIDED = 1.645
#: The share of new rows on which models may differ unseen, in an adequate verdict.
_LARGEST_UNSEEN_SHARE = 0.03
#: A verdict needs two classes of at least this many observations.
_LEAST_OBSERVATIONS = 10
#: In an adequate verdict no difference is estimated at over this share of the metric's
#: tolerance, which is one point of error.
_LIKELY_SHARE = 1 / 3
#: With poor probabilities, no interval may reach this share of it, which is two points.
_OPEN_SHARE = 2 / 3
#: Probabilities are poor if another model's log loss is lower by this share, and by
#: these nats. Ten bins cost up to about that on features that are truly independent.
_POOR_SHARE, _POOR_NATS = 0.05, 0.005


class Judgement(NamedTuple):
    """A verdict with no sentences yet, and the facts that those need."""

    verdict: Verdict
    metric: Metric
    #: The candidate to set against the baseline; itself, if none scores higher.
    rival: str
    enough_rows: bool
    second_class_size: float
    beats_guess: bool
    #: Whether weighting the features, which is no candidate, is clearly far better.
    repairable: bool
    #: Whether a candidate, or one of the repairs, has a clearly lower log loss.
    has_poor_probabilities: bool
    #: The recommended model or else the rival, if its log loss is above the shares'.
    misleading: str | None
    #: The best of the models that are only shown, if it beats all the others or clearly
    #: beats the baseline.
    better_peer: str | None
    #: The baseline with other decisions, if that is a candidate; and whether it
    #: clearly beats the baseline, while nothing is notably ahead of it.
    thresholded: str | None
    threshold_suffices: bool


def judge(
    predictions: Mapping[str, Predictions],
    rows: ScoredRows,
    metric: Metric,
    class_counts: Floats,
    sequence: RepairSequence | None,
    *,
    peers: Collection[str],
    default_choice: str | None,
    dependent: bool,
    shifts_prior: bool,
    guess_costs: Any = None,
) -> Judgement:
    """Judge out-of-sample ``predictions``: the baseline's, then the simplest first.

    ``class_counts`` is what a guess may know: (classes,), or (rows, classes) by fold.

    The ``peers`` are only shown, and the ``default_choice`` is as for `choose`.
    ``dependent`` says whether any pair of features is significantly dependent.
    ``shifts_prior`` says that the models were told to depart from the class shares, so
    that losing to those is no fault. A guess decides by any ``guess_costs``.
    """
    names, target = list(predictions), rows.sample.target
    baseline, competing = names[0], [name for name in names if name not in peers]
    guess = by_costs(rows.guess(class_counts), guess_costs, target.classes)
    by_metric = {
        m: Comparison(m, {**predictions, _SHARES: guess}, rows)
        for m in {metric, ACCURACY, LOG_LOSS}
    }
    main, loss = by_metric[metric], by_metric[LOG_LOSS]
    sizes = np.sort(np.bincount(target.labels(), rows.observations, 2)).round(6)
    enough = bool(sizes[-2] >= _LEAST_OBSERVATIONS)
    best, lowest_loss = main.best_of(competing), loss.best_of(competing)
    beats_guess = main.clearly_beats(best, _SHARES, Z)
    repairable = sequence is not None and sequence.weighting_gains_much

    # First, is the baseline good enough?
    z = Z if dependent else Z_UNEXPLAINED
    differences = {name: main.cross_validated(name, baseline) for name in names}
    winners = [name for name in competing if main.is_clear(differences[name], z)]
    # A tie does not make the baseline adequate if no model beats a guess.
    learned = beats_guess or loss.clearly_beats(lowest_loss, _SHARES, Z)
    is_poor = _has_clearly_lower_loss(loss, lowest_loss, z)
    if sequence is not None:
        step = sequence.in_loss.best_of(sequence.steps)
        is_poor |= _has_clearly_lower_loss(sequence.in_loss, step, z)
    adequate = None
    if enough and winners:
        adequate = False
    elif enough and learned and not repairable:
        is_suspect = sequence is not None and sequence.later_steps_gain_much
        rivals = [differences[name] for name in competing[1:]]
        # Poor probabilities show a fault, which a small table may hide in the metric.
        is_open = is_poor and any(
            rival.bounds()[1] >= _OPEN_SHARE * metric.tolerance for rival in rivals
        )
        adequate = (_rules_out(main, rivals, is_suspect) and not is_open) or None

    # Second, which model should be used?
    losers = [] if shifts_prior else _lose_to_the_shares(main, loss, competing, enough)
    eligible = [name for name in competing if name not in losers]
    if not eligible:  # a model that ranks or decides well is still worth more
        eligible = [name for name in competing if main.clearly_beats(name, _SHARES, Z)]
    others = [name for name in eligible if name != baseline]
    recommended = choose(main, loss, others, default_choice) if others else _SHARES
    if baseline in eligible and (
        not others or not enough or _stays(loss, recommended, adequate)
    ):
        recommended = baseline
    with_threshold = thresholded_name(baseline, target.classes)
    thresholded = with_threshold if with_threshold in names else None
    threshold_suffices = (
        enough
        and with_threshold in winners
        and _is_unbeaten(main, with_threshold, competing, z)
    )
    # It stays on the same terms as an adequate baseline, whose log loss it has.
    if (
        threshold_suffices
        and thresholded in eligible
        and _stays(loss, recommended, True)
    ):
        recommended = with_threshold
    # Costs were given to be followed: it takes evidence to recommend ignoring them.
    if thresholded and recommended == baseline and metric.has_units:
        recommended = (
            baseline if main.clearly_beats(baseline, thresholded, 1) else thresholded
        )

    # Last come the figures, and the facts that the sentences report.
    shown = {name: name for name in names}
    if recommended == _SHARES:
        shown[GUESS], differences[_SHARES] = _SHARES, main.difference(_SHARES, baseline)
    verdict = Verdict(
        adequate=adequate,
        recommended=recommended or GUESS,
        scoring=metric.name,
        scores={name: main.scores[key] for name, key in shown.items()},
        errors={
            n: ACCURACY.loss(by_metric[ACCURACY].scores[k]) for n, k in shown.items()
        },
        log_losses={n: LOG_LOSS.loss(loss.scores[k]) for n, k in shown.items()},
        intervals={name: differences[key].bounds() for name, key in shown.items()},
        baseline=main.scores[_SHARES],
        n_rows=rows.n_rows,
        pos_label=metric.pos_label,
    )
    better = [
        p
        for p in peers
        if main.is_clear(differences[p], Z) or main.scores[p] > main.scores[best]
    ]
    rival = (
        recommended if recommended in winners else main.best_of(winners or competing)
    )
    misleading = [
        name
        for name in [recommended, *[rival] * (rival in winners)]
        if name in losers and loss.scores[name] < loss.scores[_SHARES]
    ]
    return Judgement(
        verdict,
        metric,
        rival,
        enough,
        float(sizes[-2]),
        beats_guess,
        repairable,
        is_poor,
        misleading[0] if misleading else None,
        main.best_of(better) if better else None,
        thresholded,
        threshold_suffices,
    )


def are_poor(log_loss: float, repaired: float) -> bool:
    """Whether probabilities are poor, given their log loss before and after repair."""
    return log_loss - repaired > max(_POOR_SHARE * log_loss, _POOR_NATS)


def _rules_out(
    main: Comparison, differences: list[Difference], is_suspect: bool
) -> bool:
    """Whether the rows rule out that any of the differences is large.

    ``is_suspect`` says that a richer model tells the classes apart far better. A tie in
    the metric is then likely to be luck, and must be shown more closely.
    """
    # Two models that agree on all n rows may still differ on 3/n of new ones, so no
    # smaller difference can be ruled out.
    if (
        not differences
        or 3 / main.rows.observations.sum().round(6) > _LARGEST_UNSEEN_SHARE
    ):
        return False
    likely = _LIKELY_SHARE * main.tolerated()
    most = likely if is_suspect else main.tolerated()
    return all(
        difference.size <= likely and difference.bounds(_Z_ONE_SIDED)[1] <= most
        for difference in differences
    )


def _is_unbeaten(main: Comparison, name: str, names: list[str], z: float) -> bool:
    """Whether no difference over a model is clear, or estimated to be notable."""
    likely = _LIKELY_SHARE * main.tolerated(name)
    differences = (main.cross_validated(other, name) for other in names)
    return all(
        difference.size <= likely and not main.is_clear(difference, z)
        for difference in differences
    )


def _lose_to_the_shares(
    main: Comparison, loss: Comparison, names: list[str], enough_rows: bool
) -> list[str]:
    """Return the models that do worse than a guess, in the metric or in log loss."""
    # The shares may be those of the scored rows themselves, which is worth about this.
    n_classes = len(loss.rows.sample.target.classes)
    advantage = (n_classes - 1) / loss.rows.observations.sum()
    # On a handful of rows, only a loss at 95% confidence counts.
    in_metric, in_loss = (1, 0) if enough_rows else (Z, Z)
    return [
        name
        for name in names
        if main.clearly_beats(_SHARES, name, in_metric)
        or loss.difference(_SHARES, name).bounds(in_loss)[0] > advantage
    ]


def _stays(loss: Comparison, challenger: str, adequate: bool | None) -> bool:
    """Whether the baseline stays, given the best of the others.

    Its probabilities must not be poor: by the estimate if it is good enough in the
    metric, and by a standard error more where the metric cannot tell.
    """
    if adequate is False:
        return False
    own, difference = (
        -loss.scores[loss.baseline],
        loss.difference(challenger, loss.baseline),
    )
    return not are_poor(own, own - difference.bounds(0 if adequate else 1)[1])


def _has_clearly_lower_loss(loss: Comparison, name: str, z: float) -> bool:
    """Whether a model shows the baseline's probabilities to be poor."""
    is_real = loss.cross_validated(name, loss.baseline).bounds(z)[0] > 0
    return is_real and are_poor(-loss.scores[loss.baseline], -loss.scores[name])
