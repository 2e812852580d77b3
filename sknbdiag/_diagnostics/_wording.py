"""The sentences of a verdict."""

from collections.abc import Mapping, Sequence

import numpy as np

from .._typing import Array, Table

METRIC_NAMES = {
    "accuracy": "error",
    "neg_log_loss": "log loss",
    "roc_auc": "ROC AUC",
    "average_precision": "average precision",
}


def score(scoring: str, value: float) -> str:
    """Write a score as people say it: an error rate for accuracy, a positive loss."""
    return f"{1 - value:.1%}" if scoring == "accuracy" else f"{abs(value):.3f}"


def span(scoring: str, bounds: tuple[float, float]) -> str:
    """Write the interval of a difference between two scores."""
    if scoring == "accuracy":
        return f"{100 * bounds[0]:.1f} to {100 * bounds[1]:.1f} points"
    return f"{bounds[0]:.3f} to {bounds[1]:.3f}"


def conclusion(adequate: bool | None, recommended: str, no_signal: bool) -> str:
    if adequate:
        return "Naive Bayes is good enough here."
    if adequate is False:
        return f"Naive Bayes is not good enough here: use {recommended}."
    if no_signal:
        return "These rows cannot tell whether naive Bayes is good enough."
    guess = (
        "" if recommended == "NaiveBayes" else f"; {recommended} is the better guess"
    )
    return (
        f"There is too little data to tell whether naive Bayes is good enough{guess}."
    )


def comparison(
    scoring: str, values: Mapping[str, float], best: str, bounds: tuple[float, float]
) -> str:
    naive = score(scoring, values["NaiveBayes"])
    start = f"Naive Bayes's {METRIC_NAMES[scoring]} is {naive}"
    if best == "NaiveBayes":
        return f"{start}, and no other candidate does better."
    return (
        f"{start}, against {score(scoring, values[best])} for the best candidate, "
        f"{best} (better by {span(scoring, bounds)}, at 95% confidence)."
    )


def too_few(weight: float) -> str:
    return f"The second largest class has only {weight:g} rows."


def simpler(scoring: str, name: str, value: float) -> str:
    return f"{name}, at {score(scoring, value)}, is simpler and not clearly worse."


def no_signal(scoring: str, value: float) -> str:
    return (
        "No model clearly beats the majority class, which ignores the features "
        f"({METRIC_NAMES[scoring]} {score(scoring, value)})."
    )


def below_baseline(scoring: str, value: float) -> str:
    guess = "the majority class" if scoring == "accuracy" else "the class shares"
    return f"Naive Bayes does worse than guessing {guess} ({score(scoring, value)})."


def poor_probabilities(
    values: Mapping[str, float], best: str, adequate: bool | None
) -> str:
    start = "Naive Bayes classifies well, but its" if adequate else "Naive Bayes's"
    return (
        f"{start} probabilities are poor: its log loss is {-values['NaiveBayes']:.3f}, "
        f"against {-values[best]:.3f} for {best}."
    )


def harmful(pairs: Table) -> Array:
    """Return the lines of the pairs whose harm is worth a mention, worst first."""
    return np.flatnonzero((pairs["gain"] >= 5e-4) & (pairs["q_value"] < 0.05))


def causes(pairs: Table, cancelled: float) -> list[str]:
    if not len(worst := harmful(pairs)[:3]):
        return ["No pair of features does measurable harm."]
    named = [f"{pairs['feature_a'][p]} with {pairs['feature_b'][p]}" for p in worst]
    others = f"; then {', and '.join(named[1:])}" if named[1:] else ""
    return [
        f"The most harmful pair is {named[0]}, which costs "
        f"{pairs['gain'][worst[0]]:.3f} in log loss{others}.",
        f"Of the pairs' errors, {cancelled:.0%} cancels out and the other "
        f"{1 - cancelled:.0%} shifts the scores.",
    ]


def caveats(identifiers: Sequence[str], left_out: Sequence[str]) -> list[str]:
    sentences = []
    if identifiers:
        sentences.append(
            f"Drop {_listing(identifiers[:5])} and run again: identifiers say nothing "
            "of new rows, and mislead TAN, WAODE and HNB."
        )
    if left_out:
        sentences.append(
            f"Not weighed, as only some levels could be paired: {_listing(left_out)}."
        )
    return sentences


def _listing(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))
