"""Findings in plain words."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from .._base._advice import advice
from .._findings._causes import Ladder
from .._findings._records import Findings
from .._findings._verdict import Judgement
from .._validation._metrics import Metric
from ._explanation import cause_sentences, subject_of
from ._markup import heading, listing


class Scope(NamedTuple):
    """What a verdict compared the examined model with, and on which rows."""

    tried: list[str]
    #: The candidates that need every pair, where only some could be counted.
    skipped: list[str]
    #: Whether no model that was tried joins over two features.
    only_pairs: bool
    #: Whether the package's most accurate model was among them.
    complete: bool


def verdict_sentences(
    judgement: Judgement, findings: Findings, scope: Scope, ladder: Ladder | None
) -> list[str]:
    """Return the conclusion, the cautions, the causes, the grounds and the scope."""
    examined = next(iter(judgement.verdict.scores))
    subject = subject_of(examined)
    sentences = [_conclusion(judgement, subject, scope), *findings.cautions.values()]
    if not judgement.enough_rows:
        size = round(judgement.second_class_size, 1)
        return [*sentences, f"The second largest class has only {size:g} rows."]
    grounds, causes = _grounds(judgement, examined, subject), []
    # Beside a leak, any other cause is noise.
    if ladder is not None and "leak" not in findings.cautions:
        causes = cause_sentences(judgement, findings, ladder, subject)
    if not causes and (better := judgement.better_probabilities) is not None:
        losses = judgement.verdict.log_losses
        causes = [
            f"Its probabilities could be better: its log loss is "
            f"{losses[examined]:.3f}, against {losses[better]:.3f} for {better}."
        ]
    fails = judgement.verdict.adequate is False
    sentences += causes + grounds if fails else grounds + causes
    return sentences + _scope(judgement, scope)


def _conclusion(judgement: Judgement, subject: str, scope: Scope) -> str:
    adequate, recommended = judgement.verdict.adequate, judgement.verdict.recommended
    if adequate:
        among = ", as far as pairs of features can show" * scope.only_pairs
        return f"{heading(subject)} is good enough here{among}."
    if adequate is False:
        return f"{heading(subject)} is not good enough here: use {recommended}."
    if judgement.enough_rows and judgement.repairable:
        return f"No candidate clearly beats {subject}, but weighting its features does."
    if judgement.enough_rows and not judgement.all_paired:
        return (
            f"Nothing that was tried clearly beats {subject}, but not every pair of "
            "features could be tried."
        )
    if judgement.enough_rows and not judgement.beats_baseline:
        return f"These rows cannot tell whether {subject} is good enough."
    if judgement.enough_rows and judgement.verdict.intervals[judgement.best][0] > 0:
        return (
            f"{judgement.best} is ahead of {subject}, but by too little to rely on: it "
            "is the best of several, and may have been lucky."
        )
    guess = f"; {recommended} is the better guess"
    guess *= recommended != next(iter(judgement.verdict.scores))
    return f"There is too little data to tell whether {subject} is good enough{guess}."


def _grounds(judgement: Judgement, examined: str, subject: str) -> list[str]:
    verdict, metric, best = judgement.verdict, judgement.metric, judgement.best
    score = {name: metric.write(value) for name, value in verdict.scores.items()}
    baseline, recommended = metric.write(verdict.baseline), verdict.recommended
    start = f"{heading(subject)}'s {metric.label} is {score[examined]}"
    sentences = [
        f"{start}, and no other candidate does better."
        if best == examined
        else f"{start}, against {score[best]} for the best candidate, {best} "
        f"({_lead(metric, verdict.intervals[best])}, at 95% confidence)."
    ]
    if recommended not in (examined, best):
        sentences.append(
            f"{recommended}, at {score[recommended]}, is simpler and not clearly worse."
        )
    if (peer := judgement.better_naive) is not None:
        sentences.append(
            f"scikit-learn's {peer} does better, at {score[peer]}. If that is the "
            "naive Bayes that you run, judge it with "
            + advice("estimator={}().").format(peer)
        )
    if not judgement.beats_baseline:
        sentences.append(
            "No model clearly beats the majority class, which ignores the features "
            f"({metric.label} {baseline})."
        )
    elif verdict.scores[examined] < verdict.baseline:
        sentences.append(
            f"{heading(subject)} does worse than guessing {metric.guess} ({baseline})."
        )
    return sentences


def _lead(metric: Metric, bounds: tuple[float, float]) -> str:
    if bounds[0] >= 0:
        return f"better by {metric.write_interval(bounds)}"
    worse, better = (metric.write_difference(abs(bound)) for bound in bounds)
    return f"anywhere from {worse} worse to {better} better"


def _scope(judgement: Judgement, scope: Scope) -> list[str]:
    sentences = []
    if scope.skipped:
        sentences.append(
            f"{listing(scope.skipped)} need every pair, so they were not tried."
        )
    if not scope.complete:
        tried = (
            listing(scope.tried) + (" was" if len(scope.tried) == 1 else " were")
            if scope.tried
            else ""
        )
        if scope.only_pairs and len(scope.tried) > 2:
            tried = "models that join pairs of features were"
        sentences.append(
            f"{f'Only {tried}' if tried else 'No other model was'} tried; "
            'candidates="all" adds WeightedGNB, which also weighs features and joins '
            "three."
        )
    return sentences


def what_was_analysed(findings: Findings) -> str:
    subject, n_features = findings.subject, len(findings.features["feature"])
    target = f"target {subject.target} with " if subject.target else ""
    return (
        f"{subject.file + ': ' if subject.file else ''}{subject.n_rows:,} rows, "
        f"{n_features:,} features, {target}{len(findings.classes):,} classes."
    )


def contrast(classes: Sequence[Any]) -> str:
    """Say which two classes a row's score compares."""
    if len(classes) == 2:
        return f"{classes[1]} against {classes[0]}"
    return "naive Bayes's first class against its second"
