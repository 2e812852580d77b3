"""Findings in plain words."""

from collections.abc import Sequence
from typing import Any

from .._findings._candidates import NAIVE
from .._findings._metrics import METRICS
from .._findings._records import Findings
from .._findings._verdict import Judgement


def verdict_sentences(
    judgement: Judgement, findings: Findings, skipped: Sequence[str]
) -> list[str]:
    """Return the conclusion, its grounds, the harmful pairs, and the caveats.

    ``skipped`` names the candidates that could not be scored.
    """
    sentences = [_conclusion(judgement)]
    if judgement.enough_rows:
        sentences += _grounds(judgement) + _pairs(findings)
    else:
        weight = judgement.second_class_weight
        sentences.append(f"The second largest class has only {weight:g} rows.")
    if findings.identifiers:
        sentences.append(
            f"Drop {listing(findings.identifiers[:5])} and run again: identifiers say "
            "nothing of new rows, and mislead TAN, WAODE and HNB."
        )
    if skipped:
        sentences.append(
            f"Not weighed, as only some levels could be paired: {listing(skipped)}."
        )
    return sentences


def _conclusion(judgement: Judgement) -> str:
    adequate, recommended = judgement.verdict.adequate, judgement.verdict.recommended
    if adequate:
        return "Naive Bayes is good enough here."
    if adequate is False:
        return f"Naive Bayes is not good enough here: use {recommended}."
    if judgement.enough_rows and not judgement.beats_baseline:
        return "These rows cannot tell whether naive Bayes is good enough."
    guess = "" if recommended == NAIVE else f"; {recommended} is the better guess"
    return (
        f"There is too little data to tell whether naive Bayes is good enough{guess}."
    )


def _grounds(judgement: Judgement) -> list[str]:
    verdict, best = judgement.verdict, judgement.best
    metric, recommended = METRICS[verdict.scoring], verdict.recommended
    score = {name: metric.write(value) for name, value in verdict.scores.items()}
    baseline = metric.write(verdict.baseline)
    start = f"Naive Bayes's {metric.label} is {score[NAIVE]}"
    sentences = [
        f"{start}, and no other candidate does better."
        if best == NAIVE
        else f"{start}, against {score[best]} for the best candidate, {best} (better "
        f"by {metric.write_interval(verdict.intervals[best])}, at 95% confidence)."
    ]
    if recommended not in (NAIVE, best):
        sentences.append(
            f"{recommended}, at {score[recommended]}, is simpler and not clearly worse."
        )
    if not judgement.beats_baseline:
        sentences.append(
            "No model clearly beats the majority class, which ignores the features "
            f"({metric.label} {baseline})."
        )
    elif verdict.scores[NAIVE] < verdict.baseline:
        sentences.append(
            f"Naive Bayes does worse than guessing {metric.guess} ({baseline})."
        )
    if (better := judgement.better_probabilities) is not None:
        losses = verdict.log_losses
        start = "Naive Bayes's"
        if verdict.adequate:
            start = "Naive Bayes classifies well, but its"
        sentences.append(
            f"{start} probabilities are poor: its log "
            f"loss is {losses[NAIVE]:.3f}, against {losses[better]:.3f} for {better}."
        )
    return sentences


def _pairs(findings: Findings) -> list[str]:
    pairs, cancelled = findings.pairs, findings.row_scores.cancelled
    if not len(worst := findings.harmful_pairs[:3]):
        return ["No pair of features does measurable harm."]
    named = [f"{pairs['feature_a'][p]} with {pairs['feature_b'][p]}" for p in worst]
    others = f"; then {', and '.join(named[1:])}" if named[1:] else ""
    return [
        f"The most harmful pair is {named[0]}, which costs "
        f"{pairs['gain'][worst[0]]:.3f} in log loss{others}.",
        f"Of the pairs' errors, {cancelled:.0%} cancels out and the other "
        f"{1 - cancelled:.0%} shifts the scores.",
    ]


def listing(items: Sequence[str]) -> str:
    """Write "a, b and c"."""
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def contrast(classes: Sequence[Any]) -> str:
    """Say which two classes a row's score compares."""
    if len(classes) == 2:
        return f"{classes[1]} against {classes[0]}"
    return "naive Bayes's first class against its second"
