"""The ladder in plain words, the main cause first."""

from .._findings._causes import START, Ladder, gain
from .._findings._records import Findings
from .._findings._verdict import Judgement
from .._numerics._measures import Z
from .._validation._comparison import Comparison
from ._markup import heading, listing

#: The ladder in three stretches, each by its last step. Overconfidence is mostly a
#: symptom of double counting, so those two are one.
_STRETCHES = {"weights": "redundancy", "shape": "shape", "interactions": "triples"}
_REPAIRS = {
    "weights": "weighting the features",
    "shape": "refitting each feature's effect",
    "interactions": "joining features",
}
#: What each model assumes of one feature.
_FORMS = {
    "NaiveBayes": "Its bins miss",
    "GaussianNB": "One bell curve for each class misses",
    "MultinomialNB": "Evidence in proportion to the count misses",
    "ComplementNB": "Evidence in proportion to the count misses",
    "BernoulliNB": "A cut into present and absent misses",
    "CategoricalNB": "Counting each value apart misses",
}
#: A share of the gap that is "almost nothing", and one that is worth explaining.
_LITTLE, _NOTABLE = 0.05, 0.2
#: Probabilities are poor if repairs remove this share of the log loss, and these nats.
_POOR_SHARE, _POOR_NATS = 0.1, 0.01
#: Scores that must be scaled by under this are overconfident.
_OVERCONFIDENT = 0.8


def subject_of(examined: str) -> str:
    """Name the examined model, as a sentence would."""
    return "naive Bayes" if examined == "NaiveBayes" else examined


def are_poor(log_loss: float, repaired: float) -> bool:
    """Whether probabilities are poor, given their log loss before and after repair."""
    return log_loss - repaired > max(_POOR_SHARE * log_loss, _POOR_NATS)


def cause_sentences(
    judgement: Judgement, findings: Findings, ladder: Ladder, subject: str
) -> list[str]:
    """Explain the gap in the chosen metric if there is one, or else in log loss."""
    verdict, loss = judgement.verdict, ladder.in_loss
    if verdict.adequate is False or judgement.repairable:
        for comparison in ladder.in_metric, loss:
            scores = verdict.scores
            if comparison is not ladder.in_metric:
                scores = {name: -value for name, value in verdict.log_losses.items()}
            if gains := _gains(comparison.scores, scores[judgement.best]):
                return _explain(gains, comparison, findings, ladder, subject)
        return []
    best = loss.best_of(ladder.steps)
    before, after = -loss.scores[START], -loss.scores[best]
    if not (are_poor(before, after) and loss.is_clear(gain(loss, best), Z)):
        return []
    return [
        f"{heading(subject)}'s probabilities are poor: repairs take its log loss from "
        f"{before:.3f} to {after:.3f}.",
        *_explain(_gains(loss.scores, -after), loss, findings, ladder, subject),
    ]


def _gains(scores: dict[str, float], best_candidate: float) -> dict[str, float]:
    """Return what each stretch adds to the best score so far, if any adds anything.

    A candidate that passes the top of a short ladder does so by joining features.
    """
    names, reached, gains = list(scores), scores[START], {}
    for stretch, last in _STRETCHES.items():
        if last in scores:
            top = max(scores[name] for name in names[: names.index(last) + 1])
            gains[stretch], reached = top - reached, top
    if best_candidate > reached:
        gains["interactions"] = gains.get("interactions", 0) + best_candidate - reached
    return gains if sum(gains.values()) > 0 else {}


def _explain(
    gains: dict[str, float],
    comparison: Comparison,
    findings: Findings,
    ladder: Ladder,
    subject: str,
) -> list[str]:
    total = sum(gains.values())
    shares = {k: gains[k] / total for k in sorted(gains, key=lambda k: -gains[k])}
    main, *others = shares
    reasons = {
        "weights": _weights(ladder, findings, subject),
        "shape": _shape(ladder, findings),
        "interactions": _interactions(findings),
    }
    label = comparison.metric.label
    if not others:  # a short ladder, whose top is the whole gap that is known
        start, end = (
            comparison.metric.write(comparison.scores[s])
            for s in (START, comparison.best_of(ladder.steps))
        )
        return [
            reasons[main],
            f"{heading(_REPAIRS[main])} takes its {label} from {start} to {end}.",
        ]
    share = "all" if shares[main] > 0.995 else f"{shares[main]:.0%}"
    parts = [f"{_REPAIRS[k]} {shares[k]:.0%}" for k in others if shares[k] >= _LITTLE]
    summary = listing(
        [f"{heading(_REPAIRS[main])} recovers {share} of the gap in {label}", *parts]
    )
    if shares.get("interactions", 1) < _LITTLE:
        summary += "; interactions add almost nothing"
    return [
        reasons[main],
        summary + ".",
        *(reasons[k] for k in others if shares[k] >= _NOTABLE),
    ]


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
            f"through {listing(findings.names(group.features), 3, 'columns')}{value}."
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


def _shape(ladder: Ladder, findings: Findings) -> str:
    examined = next(iter(findings.descriptions))
    where = (
        listing(findings.names(ladder.misshapen), 4, "columns")
        if ladder.misshapen
        else "single features"
    )
    return f"{_FORMS[examined]} the effect of {where}."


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
    gains = _gains(scores, verdict.scores[verdict.recommended])
    matter = gains.get("interactions", 0) > _LITTLE * sum(gains.values())
    return _joined_features(findings) if matter else []


def _joined_features(findings: Findings) -> list[list[str]]:
    """Return `WeightedGNB`'s leading interactions, or else the most harmful pairs."""
    if terms := findings.interactions:
        ranked = sorted(terms, key=lambda features: -terms[features])
        return [findings.names(t) for t in ranked if terms[t] > terms[ranked[0]] / 2]
    # Two features of one group are repeats, which weights have mended.
    groups = [set(findings.names(group)) for group in findings.causes.members]
    pairs = findings.pairs
    found = (
        [pairs["feature_a"][p], pairs["feature_b"][p]]
        for p in findings.harmful_pairs[:50]
    )
    return [pair for pair in found if not any({*pair} <= group for group in groups)]
