"""Findings in plain words."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from ..._additive._costs import threshold_of
from ..._utils._messages import advice, heading, listing
from .._validation._metrics import LOG_LOSS, Metric
from ._causes import Ladder
from ._explanation import cause_sentences, subject_of
from ._records import Findings
from ._verdict import GUESS, Judgement


class Scope(NamedTuple):
    """What a verdict compared the examined model with, and on which rows."""

    tried: list[str]
    #: The candidates that need every pair, where only some could be counted.
    skipped: list[str]
    #: Why any others could not be fitted.
    refusals: Sequence[str]
    #: Whether all the package's classifiers were candidates, and whether the most
    #: accurate one was.
    is_complete: bool
    has_favourite: bool
    #: Whether the user gave ``costs``, and ``class_weight``.
    has_costs: bool
    weighs_classes: bool


def verdict_sentences(
    judgement: Judgement, findings: Findings, scope: Scope, ladder: Ladder | None
) -> list[str]:
    """Return the conclusion, the cautions, the grounds, the causes and the scope."""
    examined = next(iter(judgement.verdict.scores))
    subject = subject_of(examined)
    conclusion = _conclusion(judgement, examined, subject, scope)
    sentences = [conclusion, *findings.cautions.values()]
    if not judgement.enough_rows:
        size = round(judgement.second_class_size, 1)
        return [*sentences, f"The second largest class has only {size:g} rows."]
    sentences += _grounds(judgement, examined, subject)
    sentences += _decisions(judgement, findings, subject, scope)
    # Beside a leak, any other cause is noise.
    if ladder is not None and "leak" not in findings.cautions:
        sentences += cause_sentences(judgement, findings, ladder, subject)
    return sentences + _scope(findings, scope)


def _conclusion(judgement: Judgement, examined: str, subject: str, scope: Scope) -> str:
    verdict, name = judgement.verdict, heading(subject)
    recommended, is_whole = verdict.recommended, scope.is_complete and not scope.skipped
    if recommended == GUESS and GUESS not in scope.tried:
        guessed = judgement.metric.guess if scope.has_costs else "the class shares"
        return (
            f"No model that was tried, {subject} included, does better than guessing "
            f"{guessed}."
        )
    keeps = recommended == examined
    use = (
        f"use {recommended}"
        if scope.is_complete
        else f"of the models tried, use {recommended}"
    )
    if verdict.adequate is False and recommended == judgement.twin:
        repair = "deciding by the costs" if scope.has_costs else "a threshold"
        if judgement.twin_suffices:
            but = f"but {repair} alone repairs it"
            return f"{name} is not good enough as it is, {but}: {use}."
    if verdict.adequate is False:
        return f"{name} is not good enough here" + ("." if keeps else f": {use}.")
    # In a metric of the probabilities themselves, they have been judged already.
    aspect = judgement.metric.judges
    is_poor = judgement.has_poor_probabilities and aspect != "probabilities"
    is_same = recommended in (examined, judgement.twin)
    but = ", but its probabilities are poor" + ("." if is_same else f": {use}.")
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
        if not judgement.beats_baseline:
            return f"These rows cannot tell whether {subject} is good enough{guess}"
        if verdict.intervals[judgement.rival][0] > 0:
            return (
                f"{judgement.rival} is ahead of {subject}, but by too little to rely on"
                + guess
            )
    return f"There is too little data to tell whether {subject} is good enough{guess}"


def _grounds(judgement: Judgement, examined: str, subject: str) -> list[str]:
    verdict, metric, rival = judgement.verdict, judgement.metric, judgement.rival
    score = {name: metric.write(value) for name, value in verdict.scores.items()}
    baseline, recommended = metric.write(verdict.baseline), verdict.recommended
    start = f"{heading(subject)}'s {metric.label} is {score[examined]}"
    if rival != examined:
        lead = _lead(metric, verdict.intervals[rival])
        start += f", against {score[rival]} for {rival} ({lead}, at 95% confidence)"
    elif judgement.better_peer is None and recommended != GUESS and len(score) > 1:
        start += ", and no other candidate does better"
    sentences = [f"{start}."]
    if recommended not in (examined, rival, GUESS):
        sentences.append(f"{recommended} has {score[recommended]}.")
    tells_loss = verdict.adequate is not False or recommended != rival
    is_other = recommended not in (examined, judgement.twin)
    if is_other and tells_loss and metric is not LOG_LOSS:
        losses = verdict.log_losses
        sentences.append(
            f"In log loss, {recommended} has {losses[recommended]:.3f} and {subject} "
            f"{losses[examined]:.3f}."
        )
    if (peer := judgement.better_peer) is not None:
        sentences.append(
            f"scikit-learn's {peer} has {score[peer]}. If that is the naive Bayes that "
            "you run, judge it with " + advice("estimator={}().").format(peer)
        )
    if not judgement.beats_baseline:
        sentences.append(
            f"No candidate clearly beats guessing {metric.guess}, which ignores the "
            f"features ({metric.label} {baseline})."
        )
    elif verdict.scores[examined] < verdict.baseline:
        sentences.append(
            f"{heading(subject)} does worse than guessing {metric.guess} ({baseline})."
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
    verdict, metric, twin = judgement.verdict, judgement.metric, judgement.twin
    sentences = ["In every figure, a row counts by its class's weight."]
    sentences *= scope.weighs_classes
    if not findings.costs:
        return sentences
    examined, classes = next(iter(verdict.scores)), findings.classes
    as_built = [subject] * (examined not in findings.costs)
    as_built += [name for name in scope.tried if name not in findings.costs]
    how = "by the costs" if scope.has_costs else "at their best thresholds"
    if as_built:
        judged = (
            "is judged as it is" if len(as_built) == 1 else "are judged as they are"
        )
        sentences.append(
            f"{heading(listing(as_built))} {judged}, and the repairs decide {how}."
        )
    if twin is not None and verdict.intervals[twin][0] > 0:
        alone = "A threshold" if len(classes) == 2 else "Deciding by the costs"
        sentences.append(
            f"{alone} alone takes {subject}'s {metric.label} to "
            f"{metric.write(verdict.scores[twin])}"
            + ", and no candidate does notably better" * judgement.twin_suffices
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


def _lead(metric: Metric, bounds: tuple[float, float]) -> str:
    if bounds[0] >= 0:
        return f"better by {metric.write_interval(bounds)}"
    worse, better = (metric.write_difference(abs(bound)) for bound in bounds)
    return f"anywhere from {worse} worse to {better} better"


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
    if not scope.has_favourite and not scope.refusals:
        sentences.append(
            "WeightedGNB, which is the best on most tables, was not tried: the "
            'default, candidates="all", adds it.'
        )
    return sentences


def what_was_analysed(findings: Findings) -> str:
    subject, n_features = findings.subject, len(findings.features["feature"])
    target = f"target {subject.target} with " if subject.target else ""
    features = f"{n_features:,} feature" + "s" * (n_features != 1)
    return (
        f"{subject.file + ': ' if subject.file else ''}{subject.n_rows:,} rows, "
        f"{features}, {target}{len(findings.classes):,} classes."
    )


def contrast(classes: Sequence[Any]) -> str:
    """Say which two classes a row's score compares."""
    if len(classes) == 2:
        return f"{classes[1]} against {classes[0]}"
    return "naive Bayes's first class against its second"
