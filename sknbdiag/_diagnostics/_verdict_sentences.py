"""The verdict in plain words.

This is the last step of a fit, and of ``evaluate``. It decides nothing: every sentence
reports a fact of the `Judgement`, a caution or a cause.
"""

from collections.abc import Sequence
from typing import NamedTuple

from .._additive._costs import threshold_of
from .._columns._reading import UNUSED, Reason
from .._utils._messages import advice, heading, listing
from ._records import Findings
from ._verdict import GUESS, subject_of
from ._verdict_rules import Judgement
from .candidates._resolving import WITH_ENCODER
from .causes._cause import RepairSequence
from .causes._explanation import cause_sentences
from .metrics._metrics import LOG_LOSS, Metric


class Scope(NamedTuple):
    """What a verdict compared the baseline with, and on which rows."""

    tried: list[str]
    #: The candidates that need every pair, where only some could be counted.
    skipped: list[str]
    #: Why any others could not be fitted.
    refusals: Sequence[str]
    #: Whether all the package's classifiers were candidates, and whether the most
    #: accurate one was.
    is_complete: bool
    has_default_choice: bool
    #: Whether the user gave ``costs``, and ``class_weight``.
    has_costs: bool
    weighs_classes: bool
    #: The rows on which the recommended model does clearly worse, such as "later rows".
    worse_on: Sequence[str] = ()


def verdict_sentences(
    judgement: Judgement,
    findings: Findings,
    scope: Scope,
    sequence: RepairSequence | None,
) -> list[str]:
    """Return the conclusion, the cautions, the figures, the causes and the scope."""
    baseline = next(iter(judgement.verdict.scores))
    subject = subject_of(baseline)
    conclusion = _conclusion(judgement, baseline, subject, scope)
    sentences = [conclusion, *findings.cautions.values()]
    if not judgement.enough_rows:
        size = round(judgement.second_class_size, 1)
        sentences.append(f"The second largest class has only {size:g} rows.")
        return sentences + _unused(findings)
    sentences += _figures(judgement, baseline, subject)
    sentences += _decisions(judgement, findings, subject, scope)
    # Beside a leak, any other cause is noise.
    if sequence is not None and "leak" not in findings.cautions:
        sentences += cause_sentences(judgement, findings, sequence, subject)
    return sentences + _encoder(judgement) + _unused(findings) + _scope(findings, scope)


def _conclusion(judgement: Judgement, baseline: str, subject: str, scope: Scope) -> str:
    verdict, name = judgement.verdict, heading(subject)
    recommended, is_whole = verdict.recommended, scope.is_complete and not scope.skipped
    if recommended == GUESS and GUESS not in scope.tried:
        guessed = judgement.metric.guess if scope.has_costs else "the class shares"
        return (
            f"No model that was tried, {subject} included, does better than guessing "
            f"{guessed}."
        )
    keeps = recommended == baseline
    use = (
        f"use {recommended}"
        if scope.is_complete
        else f"of the models tried, use {recommended}"
    )
    if verdict.adequate is False and recommended == judgement.thresholded:
        repair = "deciding by the costs" if scope.has_costs else "a threshold"
        if judgement.threshold_suffices:
            but = f"but {repair} alone repairs it"
            return f"{name} is not good enough as it is, {but}: {use}."
    if verdict.adequate is False:
        return f"{name} is not good enough here" + ("." if keeps else f": {use}.")
    # In a metric of the probabilities themselves, they have been judged already.
    aspect = judgement.metric.judges
    is_poor = judgement.has_poor_probabilities and aspect != "probabilities"
    is_same = recommended in (baseline, judgement.thresholded)
    but = ", but its probabilities are poor" + ("." if is_same else f": {use}.")
    if verdict.adequate and scope.worse_on:
        return (
            f"On rows like these, {subject}'s {aspect} are as good as the others', but "
            f"that may not hold on {listing(scope.worse_on)}"
            + ("." if keeps else f"; {recommended} is the better guess.")
        )
    if verdict.adequate:
        tried = listing(scope.tried) if len(scope.tried) < 3 else "the models tried"
        verb = "is" if keeps and not is_poor else "are"
        good = f"{verb} good enough here" if is_whole else f"{verb} as good as {tried}"
        if not is_whole and verb == "are":
            good = f"are as good as those of {tried}"
        if is_poor:
            return f"{name}'s {aspect} {good}{but}"
        if keeps:
            return f"{name} {good}."
        return f"{name}'s {aspect} {good}, but {recommended} is likely to do better."
    guess = "." if keeps else f"; {recommended} is the better guess."
    if judgement.enough_rows:
        if judgement.repairable:
            repair = "weighting its features"
            return f"No candidate clearly beats {subject}, but {repair} does."
        if is_poor:
            whether = f"whether {subject}'s {aspect} are good enough"
            return f"These rows cannot tell {whether}{but}"
        if not judgement.beats_guess:
            return f"These rows cannot tell whether {subject} is good enough{guess}"
        if verdict.intervals[judgement.rival][0] > 0:
            return (
                f"{judgement.rival} is ahead of {subject}, but by too little to rely on"
                + guess
            )
    return f"There is too little data to tell whether {subject} is good enough{guess}"


def _figures(judgement: Judgement, baseline: str, subject: str) -> list[str]:
    verdict, metric, rival = judgement.verdict, judgement.metric, judgement.rival
    score = {name: metric.write(value) for name, value in verdict.scores.items()}
    of_guess, recommended = metric.write(verdict.baseline), verdict.recommended
    start = f"{heading(subject)}'s {metric.label} is {score[baseline]}"
    if rival != baseline:
        difference = _difference(metric, verdict.intervals[rival])
        start += (
            f", against {score[rival]} for {rival} ({difference}, at 95% confidence)"
        )
    elif judgement.better_peer is None and recommended != GUESS and len(score) > 1:
        start += ", and no other candidate does better"
    sentences = [f"{start}."]
    if recommended not in (baseline, rival, GUESS):
        sentences.append(f"{recommended} has {score[recommended]}.")
    tells_loss = verdict.adequate is not False or recommended != rival
    is_other = recommended not in (baseline, judgement.thresholded)
    if is_other and tells_loss and metric is not LOG_LOSS:
        losses = verdict.log_losses
        sentences.append(
            f"In log loss, {recommended} has {losses[recommended]:.3f} and {subject} "
            f"{losses[baseline]:.3f}."
        )
    if (peer := judgement.better_peer) is not None:
        sentences.append(
            f"scikit-learn's {peer} has {score[peer]}. If that is the naive Bayes that "
            "you run, judge it with " + advice("estimator={}().").format(peer)
        )
    if not judgement.beats_guess:
        sentences.append(
            f"No candidate clearly beats guessing {metric.guess}, which ignores the "
            f"features ({metric.label} {of_guess})."
        )
    elif verdict.scores[baseline] < verdict.baseline:
        sentences.append(
            f"{heading(subject)} does worse than guessing {metric.guess} ({of_guess})."
        )
    if (model := judgement.misleading) is not None:
        sentences.append(
            f"Do not rely on {model}'s probabilities: in log loss they are worse "
            "than the class shares."
        )
    return sentences


def _decisions(
    judgement: Judgement, findings: Findings, subject: str, scope: Scope
) -> list[str]:
    """Say how the models decide and the rows count, where that is not as usual."""
    verdict, metric, thresholded = (
        judgement.verdict,
        judgement.metric,
        judgement.thresholded,
    )
    sentences = ["In every figure, a row counts by its class's weight."]
    sentences *= scope.weighs_classes
    if not findings.costs:
        return sentences
    baseline, classes = next(iter(verdict.scores)), findings.classes
    as_built = [subject] * (baseline not in findings.costs)
    as_built += [name for name in scope.tried if name not in findings.costs]
    how = "by the costs" if scope.has_costs else "at their best thresholds"
    if as_built:
        judged = (
            "is judged as it is" if len(as_built) == 1 else "are judged as they are"
        )
        sentences.append(
            f"{heading(listing(as_built))} {judged}, and the repairs decide {how}."
        )
    if thresholded is not None and verdict.intervals[thresholded][0] > 0:
        alone = "A threshold" if len(classes) == 2 else "Deciding by the costs"
        sentences.append(
            f"{alone} alone takes {subject}'s {metric.label} to "
            f"{metric.write(verdict.scores[thresholded])}"
            + ", and no candidate does notably better" * judgement.threshold_suffices
            + "."
        )
    costs = findings.costs.get(verdict.recommended)
    if costs is not None and len(classes) == 2 and verdict.recommended != GUESS:
        # In terms of the class that is favoured, whose threshold is not near 1.
        threshold = threshold_of(costs, classes)
        label = classes.tolist()[threshold <= 0.5]
        sentences.append(
            f"The recommended model predicts {label!r} where its probability is over "
            f"{min(threshold, 1 - threshold):.3g}."
        )
    return sentences


def _difference(metric: Metric, bounds: tuple[float, float]) -> str:
    if bounds[0] >= 0:
        return f"better by {metric.write_interval(bounds)}"
    worse, better = (metric.write_difference(abs(bound)) for bound in bounds)
    return f"anywhere from {worse} worse to {better} better"


def _encoder(judgement: Judgement) -> list[str]:
    """Say what any text encoder gains, and whether that is enough to use it."""
    verdict, metric = judgement.verdict, judgement.metric
    names = "WeightedGNB", WITH_ENCODER
    if not {*names} <= verdict.scores.keys():
        return []
    without, with_it = (metric.write(verdict.scores[name]) for name in names)
    figures = f"WeightedGNB's {metric.label} is {with_it} with the text encoder, "
    figures += f"against {without} without"
    if metric is not LOG_LOSS:
        without, with_it = (f"{verdict.log_losses[name]:.3f}" for name in names)
        figures += f", and its log loss {with_it} against {without}"
    if verdict.recommended == WITH_ENCODER:
        return [f"{figures}, so the encoder is worth using."]
    return [f"{figures}. The recommended model does without the encoder."]


def _unused(findings: Findings) -> list[str]:
    """Name the columns that no model read, if there are any."""
    columns = findings.columns
    is_unused = (columns["read_as"] == UNUSED) & (columns["reason"] != Reason.BLANK)
    if not (unused := list(map(repr, columns["column"][is_unused]))):
        return []
    was, its = ("was", "its") if len(unused) == 1 else ("were", "their")
    return [
        f"{listing(unused, 10, 'columns')} {was} left unused, as {its} values do not "
        "predict the class beyond chance."
    ]


def _scope(findings: Findings, scope: Scope) -> list[str]:
    """Say what was not tried."""
    sentences, coverage = [], findings.pair_coverage
    varied = coverage["levels"] > 1
    levels, paired = coverage["levels"][varied], coverage["paired_levels"][varied]
    if (paired < levels).any():
        sentence = (
            f"The count-based models paired {paired.sum():,} of the {levels.sum():,} "
            f"values, in {(paired > 0).sum():,} of the {len(levels):,} features"
        )
        sentences.append(sentence + ", chosen for what they tell of the class.")
    if scope.skipped:
        needs = (
            "needs every pair, so it was"
            if len(scope.skipped) == 1
            else "need every pair, so they were"
        )
        sentences.append(f"{listing(scope.skipped)} {needs} not tried.")
    sentences += [f"One model was not tried. {refusal}" for refusal in scope.refusals]
    if not scope.has_default_choice and not scope.refusals:
        sentences.append(
            "WeightedGNB, which is the best on most tables, was not tried: the "
            'default, candidates="all", adds it.'
        )
    return sentences
