"""The ladder in plain words, the main cause first. Every figure is one of its own."""

from collections.abc import Mapping

from ..._classifiers._naive_bayes import NaiveBayes
from ..._classifiers._registry import COUNT_BASED
from ..._utils._messages import heading, listing
from .._validation._comparison import Comparison
from ._causes import CAUSES, START, Ladder, gain
from ._records import Findings
from ._text_causes import TextCauses
from ._verdict import Judgement

#: The explanation that each step calls for. Overconfidence is mostly a symptom of
#: double counting, so those two share one.
_KINDS = {
    "calibration": "weights",
    "redundancy": "weights",
    "shape": "shape",
    "pairs": "interactions",
    "triples": "interactions",
}
#: What each of scikit-learn's models assumes of one feature.
_FORMS = {
    "GaussianNB": "One bell curve for each class misses",
    "MultinomialNB": "Evidence in proportion to the count misses",
    "ComplementNB": "Evidence in proportion to the count misses",
    "BernoulliNB": "A cut into present and absent misses",
}
#: A share of the gap that is "almost nothing", and one that is worth explaining.
_LITTLE, _NOTABLE = 0.05, 0.15
#: Scores that must be scaled by under this are overconfident.
_OVERCONFIDENT = 0.8
_JOINING = [kind.__name__ for kind in COUNT_BASED if kind is not NaiveBayes]


def subject_of(examined: str) -> str:
    """Name the examined model, as a sentence would."""
    return "naive Bayes" if examined == "NaiveBayes" else examined


def cause_sentences(
    judgement: Judgement, findings: Findings, ladder: Ladder, subject: str
) -> list[str]:
    """Explain the gap in the chosen metric if there is one, or else in log loss."""
    verdict = judgement.verdict
    in_metric = ladder.in_metric, verdict.scores
    in_loss = ladder.in_loss, {name: -v for name, v in verdict.log_losses.items()}
    gaps = [in_loss] * judgement.has_poor_probabilities
    if verdict.adequate is False or judgement.repairable:
        gaps = gaps if judgement.twin_suffices else [in_metric, in_loss]
    for comparison, candidates in gaps:
        scores = dict(comparison.scores)
        if judgement.twin is not None:  # what a threshold mends has been told
            scores[START] = max(scores[START], candidates[judgement.twin])
        if shares := _shares(scores, candidates):
            return _explain(shares, scores, comparison, findings, ladder, subject)
    return []


def _shares(
    steps: Mapping[str, float], candidates: Mapping[str, float]
) -> dict[str, float]:
    """Return each step's share of the gap: what it adds to the best score so far.

    A short ladder has no step for pairs. What the candidates that join them add, to it
    and to this package's naive Bayes, then stands in for one.
    """
    reached, gains = steps[START], {}
    for step in list(steps)[1:]:
        gains[step], reached = max(steps[step] - reached, 0), max(reached, steps[step])
    if "pairs" not in steps:
        reached = max(reached, candidates[NaiveBayes.__name__])
        joined = max(candidates.get(name, reached) for name in _JOINING)
        gains["pairs"] = max(joined - reached, 0)
    total = sum(gains.values())
    return {step: size / total for step, size in gains.items()} if total > 0 else {}


def _of_interactions(shares: Mapping[str, float]) -> float:
    return sum(s for step, s in shares.items() if _KINDS[step] == "interactions")


def _explain(
    shares: dict[str, float],
    scores: Mapping[str, float],
    comparison: Comparison,
    findings: Findings,
    ladder: Ladder,
    subject: str,
) -> list[str]:
    notable = [step for step in shares if shares[step] >= _NOTABLE]
    # What is found in the documents themselves says more than the ladder's own words.
    of_scale, of_pairs = (
        _of_scale(ladder.text, subject),
        _of_pairs(ladder.text, subject),
    )
    reasons = {
        "weights": "" if of_scale else _weights(ladder, findings, subject),
        "shape": "" if of_pairs else _shape(ladder, findings),
        "interactions": _interactions(findings),
    }
    kinds = dict.fromkeys(_KINDS[s] for s in sorted(notable, key=lambda s: -shares[s]))
    found = [of_pairs, of_scale] if [*kinds][:1] == ["shape"] else [of_scale, of_pairs]
    sentences = list(filter(None, [*found, *map(reasons.get, kinds)]))

    metric, steps, parts = comparison.metric, list(scores), list[str]()
    for step in (step for step in notable if step in steps):
        # From the best score so far, as its share is: a step that harmed is skipped.
        before = max(steps[: steps.index(step)], key=scores.__getitem__)
        start, end = (metric.write(scores[s]) for s in (before, step))
        verb = "" if parts else f" takes its {metric.label}"
        is_reading = step == "shape" and _is_all_text(findings)
        doing = "reading the text more finely" if is_reading else CAUSES[step].doing
        parts.append(f"{doing}{verb} from {start} to {end}")
    if parts:
        # It may be a small share of a large gap, and still a real gain.
        no_use = (
            "pairs" in steps
            and not (of_pairs or _is_all_text(findings))
            and _of_interactions(shares) < _LITTLE
            and not any(
                gain(in_one, step, before).bounds()[0] > 0
                for in_one in (comparison, ladder.in_loss)
                for before, step in [("shape", "pairs"), ("pairs", "triples")]
            )
        )
        rest = "; joining features adds almost nothing" * no_use
        sentences.append(f"{heading(listing(parts))}{rest}.")
    return sentences


def _weights(ladder: Ladder, findings: Findings, subject: str) -> str:
    loss, name = ladder.in_loss, heading(subject)
    recovered = loss.scores["redundancy"] - loss.scores[START]
    costly = [g for g in ladder.redundancies if g.gain > 0]
    overconfident = ladder.scale < _OVERCONFIDENT
    if costly and sum(g.gain for g in costly) > _NOTABLE * recovered:
        group, more = costly[0], sum(g.gain > costly[0].gain / 4 for g in costly[1:])
        times = f"{group.copies:.0f}" if group.copies >= 3 else f"{group.copies:.1f}"
        value = f", mostly as {group.shared_value!r}" * (group.shared_value is not None)
        others = "Other groups repeat" if more > 1 else "Another group repeats"
        return (
            f"{name} counts the same evidence about {times.removesuffix('.0')} times, "
            f"through {listing(group.features, 3, 'columns')}{value}."
            + " That makes it overconfident." * overconfident
            + f" {others} evidence too." * (more > 0)
        )
    calibrated = loss.scores["calibration"] - loss.scores[START]
    if calibrated < recovered / 2:
        return (
            f"{name} gives every feature the same say, but some deserve more, and "
            "others less."
        )
    if overconfident:
        how = f"about {1 / ladder.scale:.1f} times" if ladder.scale > 0.02 else "far"
        return (
            f"{name} is overconfident: its scores are {how} too extreme, though no one "
            "group of features is to blame."
        )
    if ladder.scale > 1 / _OVERCONFIDENT:
        return (
            f"{name} is underconfident: its evidence deserves {ladder.scale:.1f} times "
            "the weight."
        )
    return f"{name}'s scores are off-centre: they favour some classes too much."


def _is_all_text(findings: Findings) -> bool:
    return len(findings.specimens) == len(findings.features["feature"])


def _of_scale(text: TextCauses, subject: str) -> str:
    """Say what in the documents makes the scores too flat, or too extreme."""
    sentences = []
    if (swamping := text.swamping) is not None:
        values = "TF-IDF's small values" if swamping.are_fractions else "the counts"
        metric = swamping.comparison.metric
        before, after = map(metric.write, swamping.comparison.scores.values())
        sentences.append(
            f"The smoothing swamps {values}: pseudo-counts are {swamping.share:.0%} of "
            f"a class's total, and alpha={swamping.alpha:g} alone takes the "
            f"{metric.label} from {before} to {after}."
        )
    if (length := text.length) is not None:
        short = ""
        if length.in_short is not None:
            short = "; in the shortest they are " + (
                f"{length.in_short:.1f} times"
                if length.in_short > 1 / _OVERCONFIDENT
                else "not"
            )
        sentences.append(
            f"Long documents make {subject} overconfident, as their words repeat one "
            f"another's evidence: at about {length.characters:,} characters, its "
            f"scores are {length.in_long:.1f} times too extreme{short}."
        )
    return " ".join(sentences)


def _of_pairs(text: TextCauses, subject: str) -> str:
    if not text.pairs:
        return ""
    pairs = listing([f'"{pair}"' for pair in text.pairs])
    return f"Word pairs such as {pairs} matter, and {subject} reads each word apart."


def _shape(ladder: Ladder, findings: Findings) -> str:
    examined, features = next(iter(findings.descriptions)), ladder.misshapen
    if _is_all_text(findings) or (findings.specimens and not features):
        return (
            "Counting each word apart misjudges the text: WeightedGNB weighs words, "
            "phrases and parts of words together."
        )
    # Counts can go wrong without any bins: by chance in rare values, or because a
    # feature's effect is another once the other features are allowed for.
    form = _FORMS.get(examined, "Plain counts misjudge")
    if examined == "NaiveBayes" and ladder.too_coarse:
        form, features = "Its bins miss", ladder.too_coarse
    where = listing(features, 4, "columns") if features else ""
    return f"{form} the effect of {where or 'single features'}."


def _interactions(findings: Findings) -> str:
    joined = _joined_features(findings)[:3]
    named = "; ".join(f"{first} with {listing(rest)}" for first, *rest in joined)
    return "Features act together" + f", most of all {named}" * bool(named) + "."


def interactions_that_matter(findings: Findings) -> list[list[str]]:
    """Return the leading sets of features, if joining features has a real gain."""
    verdict, steps = findings.verdict, findings.causes.steps
    if verdict is None or verdict.adequate is not False or "leak" in verdict.cautions:
        return []
    scores = dict(zip(steps["cause"], steps["score"], strict=True))
    scores = {START: next(iter(verdict.scores.values()))} | scores
    matter = _of_interactions(_shares(scores, verdict.scores)) >= _LITTLE
    return _joined_features(findings) if matter else []


def _joined_features(findings: Findings) -> list[list[str]]:
    """Return `WeightedGNB`'s leading interactions, or else the most harmful pairs."""
    if terms := findings.interactions:
        ranked = sorted(terms, key=lambda features: -terms[features])
        return [findings.names(t) for t in ranked if terms[t] > terms[ranked[0]] / 2]
    # Two features of one group are repeats, which weights have mended.
    groups = [set(group) for group in findings.causes.members]
    pairs = findings.pairs
    found = (
        [pairs["feature_a"][p], pairs["feature_b"][p]]
        for p in findings.harmful_pairs[:50]
    )
    return [pair for pair in found if not any({*pair} <= group for group in groups)]
