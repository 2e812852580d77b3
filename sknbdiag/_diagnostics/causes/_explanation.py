"""Which causes the verdict names, and in what order.

Each repair gets a share of the whole gain over the baseline. The causes with a notable
share give their sentences, the largest first, and a last sentence gives the figures.
"""

from collections.abc import Collection, Mapping
from itertools import pairwise

from ..._utils._messages import heading, listing
from .._records import Findings
from .._verdict_rules import Judgement
from ..metrics._comparison import Comparison
from ..metrics._metrics import Metric
from ._cause import START, Cause, RepairSequence
from ._registry import CAUSES
from .pairs import joined_features

#: A share of the whole gain that is "little more", and one that is worth explaining.
_LITTLE, _NOTABLE = 0.05, 0.15


def cause_sentences(
    judgement: Judgement, findings: Findings, sequence: RepairSequence, subject: str
) -> list[str]:
    """Explain the shortfall in the user's metric if there is one, or in log loss."""
    verdict = judgement.verdict
    in_metric = sequence.in_metric, verdict.scores
    in_loss = sequence.in_loss, {name: -v for name, v in verdict.log_losses.items()}
    to_explain = [in_loss] * judgement.has_poor_probabilities
    if verdict.adequate is False or judgement.repairable:
        to_explain = (
            to_explain if judgement.threshold_suffices else [in_metric, in_loss]
        )
    for comparison, candidates in to_explain:
        scores = dict(comparison.scores)
        if judgement.thresholded is not None:  # What a threshold gains has been said.
            scores[START] = max(scores[START], candidates[judgement.thresholded])
        if shares := _shares(scores, candidates):
            reasons = _reasons(shares, sequence, findings, subject)
            figures = _figures(shares, scores, comparison.metric, sequence, findings)
            if figures and _joining_is_useless(
                shares, reasons, comparison, sequence, findings
            ):
                figures += "; joining features adds little more"
            return [*reasons.values(), *[f"{figures}."] * bool(figures)]
    return []


def interactions_that_matter(findings: Findings) -> list[list[str]]:
    """Return the leading sets of features, if joining features has a real gain."""
    verdict, steps = findings.verdict, findings.causes.steps
    if verdict is None or verdict.adequate is not False or "leak" in verdict.cautions:
        return []
    scores = dict(zip(steps["cause"], steps["score"], strict=True))
    scores = {START: next(iter(verdict.scores.values()))} | scores
    matter = _of_interactions(_shares(scores, verdict.scores)) >= _LITTLE
    return joined_features(findings) if matter else []


def _shares(
    steps: Mapping[str, float], candidates: Mapping[str, float]
) -> dict[str, float]:
    """Return each step's share of the whole gain, given the scores from `START` on.

    A step gains what it adds to the best score so far, so one that harms gains nothing.
    """
    best, gains = steps[START], {}
    for step in list(steps)[1:]:
        gains[step], best = max(steps[step] - best, 0), max(best, steps[step])
    for name, cause in CAUSES.items():
        if name not in steps and (gain := cause.untried_gain(best, candidates)):
            gains[name] = gain
    total = sum(gains.values())
    return {step: gain / total for step, gain in gains.items()} if total > 0 else {}


def _of_interactions(shares: Mapping[str, float]) -> float:
    return sum(share for step, share in shares.items() if CAUSES[step].is_interaction)


def _reasons(
    shares: Mapping[str, float],
    sequence: RepairSequence,
    findings: Findings,
    subject: str,
) -> dict[str, str]:
    """Return, by cause, the sentences that say what is wrong, the main one first."""

    def topic(cause: Cause) -> str:
        """Name the cause that stands for all those which share one sentence."""
        return cause.refines or cause.name

    causes = sequence.causes
    notable = [step for step, share in shares.items() if share >= _NOTABLE]
    topics = [topic(causes[s]) for s in sorted(notable, key=lambda s: -shares[s])]
    # What is found in the documents themselves says more than a repair's gain does. So
    # the causes without a repair come first, and replace the others of their topic.
    specific = [cause for cause in causes.values() if not cause.repair]
    specific.sort(key=lambda cause: topic(cause) not in topics[:1])
    found = {c.name: c.sentence(sequence, findings, subject) for c in specific}
    found = {name: sentence for name, sentence in found.items() if sentence}
    for wanted in topics:
        for cause in reversed(causes.values()):
            if wanted in (topic(causes[name]) for name in found):
                break
            is_asked = cause.repair and topic(cause) == wanted
            if is_asked and (sentence := cause.sentence(sequence, findings, subject)):
                found[cause.name] = sentence
    return found


def _figures(
    shares: Mapping[str, float],
    scores: Mapping[str, float],
    metric: Metric,
    sequence: RepairSequence,
    findings: Findings,
) -> str:
    """Say what each notable repair gains, as in "X takes its error from 9% to 5%"."""
    steps, parts = list(scores), list[str]()
    for step in steps[1:]:
        if shares[step] >= _NOTABLE:
            # It starts from the best score so far, as its share does.
            before = max(steps[: steps.index(step)], key=scores.__getitem__)
            start, end = (metric.write(scores[s]) for s in (before, step))
            verb = "" if parts else f" takes its {metric.label}"
            doing = sequence.causes[step].doing_for(findings)
            parts.append(f"{doing}{verb} from {start} to {end}")
    return heading(listing(parts)) if parts else ""


def _joining_is_useless(
    shares: Mapping[str, float],
    reasons: Collection[str],
    comparison: Comparison,
    sequence: RepairSequence,
    findings: Findings,
) -> bool:
    """Whether interactions were tried, and gained neither much nor clearly."""
    neighbours = pairwise([START, *sequence.steps])
    joining = [(a, b) for a, b in neighbours if CAUSES[b].is_interaction]
    is_named = any(CAUSES[name].is_interaction for name in reasons)
    if not joining or is_named or findings.is_all_text:
        return False
    # A small share of a large gain can still be a real gain.
    return _of_interactions(shares) < _LITTLE and not any(
        compared.cross_validated(step, before).bounds()[0] > 0
        for compared in (comparison, sequence.in_loss)
        for before, step in joining
    )
