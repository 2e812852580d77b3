"""The report's main part: the ladder, the groups, the interactions and what to run."""

from xml.etree.ElementTree import Element

import numpy as np

from ..._diagnostics._findings._causes import CAUSES
from ..._diagnostics._findings._explanation import interactions_that_matter, subject_of
from ..._diagnostics._findings._leading_terms import LeadingTerm
from ..._diagnostics._findings._records import Findings
from ..._diagnostics._findings._verdict import Verdict, metric_of
from ..._diagnostics._validation._metrics import LOG_LOSS
from ..._utils._messages import heading, listing
from .._markup import headings, name_cell, note, table, tag
from .._svg import ladder_bar, reliability
from ._next_steps import next_steps

_MOST_LINES, _MOST_CLASSES = 5, 12


def sections(
    findings: Findings, verdict: Verdict, terms: list[LeadingTerm], words: list[Element]
) -> list[Element]:
    parts = []
    if len(findings.causes.steps["cause"]):
        parts += _ladder(findings, verdict) + _groups(findings)
    parts += (
        _classes(findings, verdict)
        + _interactions(findings)
        + _terms(terms, findings, verdict)
    )
    parts += words + _reliability(findings, verdict)
    if lines := next_steps(findings, verdict):
        parts += [tag("h2", "What to run next"), tag("pre", tag("code", lines))]
    return parts


def _ladder(findings: Findings, verdict: Verdict) -> list[Element]:
    steps, metric = findings.causes.steps, metric_of(verdict)
    examined = next(iter(verdict.scores))
    scores = np.append(verdict.scores[examined], steps["score"])
    log_losses = np.append(verdict.log_losses[examined], steps["log_loss"])
    if not np.isfinite([steps["low"], steps["high"]]).all():
        return []
    # A bar is the distance from a perfect score. The lines are a step's interval.
    left = np.maximum(findings.perfect_score - scores, 0)
    bounds = np.maximum(left[:-1] - np.array([steps["high"], steps["low"]]), 0)
    longest = max(left.max(), bounds.max(), 1e-9)

    def line(i: int) -> Element:
        name: list[Element | str] = [
            heading(subject_of(examined)),
            tag("small", "as it is"),
        ]
        gain: list[Element | str] = []
        if i:
            cause, interval = (
                steps["cause"][i - 1],
                (steps["low"][i - 1], steps["high"][i - 1]),
            )
            name = [
                CAUSES[cause].repair,
                tag("small", f"{cause}: {CAUSES[cause].meaning}"),
            ]
            size = metric.write_difference(steps["gain"][i - 1])
            gain = [
                tag("b", size) if interval[0] > 0 else size,
                tag("small", metric.write_interval(interval)),
            ]
        span = bounds[:, i - 1] / longest if i else None
        bar = ladder_bar(left[max(i - 1, 0)] / longest, left[i] / longest, span)
        return tag(
            "tr",
            name_cell(*name),
            tag("td", bar, class_="nb-bar"),
            tag("td", metric.write(scores[i])),
            tag("td", *gain),
            *[tag("td", f"{log_losses[i]:.3f}")] * (metric is not LOG_LOSS),
        )

    titles = [
        "step",
        " ",
        metric.label,
        "gain",
        *["log loss"] * (metric is not LOG_LOSS),
    ]
    moved = " The first step also moves the decisions, as every repair does."
    return [
        tag("h2", "What each repair gains"),
        table(headings(*titles), map(line, range(len(scores))), "nb-ladder"),
        note(
            "Each step builds on the one above, and is scored on rows that it has not "
            "seen. Green is what it gains, red what it loses, and grey what is left. "
            "The thin line is the gain's 95% interval."
            + moved
            * (bool(findings.costs) and examined not in findings.costs)
        ),
    ]


def _groups(findings: Findings) -> list[Element]:
    groups, lines = findings.causes.redundancies, findings.costly_groups
    if not len(lines):
        return []
    rows = (
        tag(
            "tr",
            name_cell(
                listing(findings.causes.members[g], 12),
                tag("small", f"Mostly through {groups['values'][g]}"),
            ),
            tag("td", f"{groups['copies'][g]:.1f}×"),
            tag("td", f"{groups['gain'][g]:.3f}"),
        )
        for g in lines[:_MOST_LINES]
    )
    more = f" These are the costliest {_MOST_LINES} of {len(lines)}." * (
        len(lines) > _MOST_LINES
    )
    return [
        tag("h2", "Features that repeat one another"),
        note(
            "Each group says much the same thing, which is then counted several "
            f"times.{more}"
        ),
        table(headings("group", "copies", "gain in log loss"), rows, "nb-groups"),
    ]


def _classes(findings: Findings, verdict: Verdict) -> list[Element]:
    if (results := findings.class_results) is None:
        return []
    examined, classes = next(iter(verdict.scores)), findings.classes
    models = [subject_of(examined)]
    models += [verdict.recommended] * (verdict.recommended != examined)
    lines, summary = np.arange(len(classes)), ""
    if len(lines) > _MOST_CLASSES:
        summary = f" These are the {_MOST_CLASSES} of {len(lines):,} that "
        summary += f"{subject_of(examined)} finds least often."
        lines = np.argsort(results["recall"][:, 0], kind="stable")[:_MOST_CLASSES]

    def cell(c: int, model: int) -> Element:
        recall, share = results["recall"][c, model], results["share"][c, model]
        if np.isnan(recall):
            return tag("td", "–")
        other = classes[results["mistaken_for"][c, model]]
        mistake = [tag("small", f"{share:.1%} taken for {other}")] * bool(share)
        return tag("td", f"{recall:.1%}", *mistake)

    rows = (
        tag(
            "tr",
            name_cell(str(classes[c])),
            tag("td", f"{results['count'][c]:,.0f}"),
            *(cell(c, model) for model in range(len(models))),
        )
        for c in lines.tolist()
    )
    return [
        tag("h2", "How each class fares"),
        note(
            "A class's recall is the share of its rows that get it. Under that is the "
            "class that they get most often instead." + summary
        ),
        table(
            headings("class", "rows", *(f"recall, {m}" for m in models)),
            rows,
            "nb-classes",
        ),
    ]


def _interactions(findings: Findings) -> list[Element]:
    if not (found := interactions_that_matter(findings)[:_MOST_LINES]):
        return []
    items = (tag("li", " × ".join(features)) for features in found)
    return [
        tag("h2", "Features that act together"),
        note("The effect of one depends on the others. The strongest come first."),
        tag("ol", *items, class_="nb-interactions"),
    ]


def _terms(
    terms: list[LeadingTerm], findings: Findings, verdict: Verdict
) -> list[Element]:
    if len(terms) < 2 and not any(term.extremes for term in terms):
        return []

    def line(term: LeadingTerm) -> Element:
        name: list[Element | str] = [" × ".join(term.features)]
        if term.extremes:
            words = "{} is likeliest at {}, and least at {}"
            name.append(tag("small", words.format(findings.classes[1], *term.extremes)))
        share = term.importance / terms[0].importance
        bar = tag("td", ladder_bar(share, share, None), class_="nb-bar")
        return tag("tr", name_cell(*name), bar, tag("td", f"{term.importance:.2f}"))

    return [
        tag("h2", f"What {verdict.recommended} relies on"),
        note(
            "Its leading terms, by how far each moves the log-odds of an average row."
        ),
        table(
            headings("term", " ", "importance"), map(line, terms), "nb-ladder nb-terms"
        ),
    ]


def _reliability(findings: Findings, verdict: Verdict) -> list[Element]:
    if not (curves := findings.causes.reliability):
        return []
    classes = findings.classes
    what = f"class {classes[1]}" if len(classes) == 2 else "the predicted class"
    return [
        tag("h2", "Can the probabilities be trusted?"),
        tag(
            "figure",
            reliability(
                curves[0],
                curves[1],
                (f"Predicted probability of {what}", "How often it was so"),
            ),
            tag(
                "figcaption",
                note(
                    "A dot is about a tenth of the rows. On the diagonal, a "
                    "probability means what it says. Red is "
                    f"{subject_of(next(iter(verdict.scores)))}, and blue is the repair "
                    "of lowest log loss."
                ),
            ),
            class_="nb-reliability",
        ),
    ]
