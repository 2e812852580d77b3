"""The report's main part: the repairs, the features to blame, and what to run."""

from xml.etree.ElementTree import Element

import numpy as np

from ..._diagnostics._next_steps import next_steps
from ..._diagnostics._records import Findings
from ..._diagnostics._shown import Details, LeadingTerm, shown_steps, whose_scores
from ..._diagnostics._verdict import Verdict, metric_of, subject_of
from ..._diagnostics.causes._explanation import interactions_that_matter
from ..._diagnostics.metrics._metrics import LOG_LOSS
from ..._utils._messages import heading, listing
from .._markup import headings, name_cell, note, table, tag
from .._svg import reliability, step_bar
from . import _deciding

_MOST_ROWS, _MOST_CLASSES = 5, 12


def sections(
    findings: Findings, verdict: Verdict, details: Details, words: list[Element]
) -> list[Element]:
    parts = []
    if len(findings.causes.steps["cause"]):
        parts += _steps(findings, verdict) + _groups(findings)
    parts += (
        _classes(findings, verdict)
        + _interactions(findings)
        + _terms(details.terms, findings.classes[details.positive], verdict)
    )
    parts += words + _reliability(findings, verdict, details.positive)
    parts += _deciding.sections(findings, details.positive)
    if code := next_steps(findings, verdict):
        parts += [tag("h2", "What to run next"), tag("pre", tag("code", code))]
    return parts


def _steps(findings: Findings, verdict: Verdict) -> list[Element]:
    steps, metric = shown_steps(findings), metric_of(verdict)
    baseline = next(iter(verdict.scores))
    scores = np.array([verdict.scores[baseline], *(step.score for step in steps)])
    log_losses = [verdict.log_losses[baseline], *(step.log_loss for step in steps)]
    low, high = np.array([step.interval for step in steps]).T
    if not np.isfinite([low, high]).all():
        return []
    # A bar is the distance from a perfect score, and a thin line is a step's interval.
    left = np.maximum(findings.perfect_score - scores, 0)
    bounds = np.maximum(left[:-1] - np.array([high, low]), 0)
    longest = max(left.max(), bounds.max(), 1e-9)
    adds_loss = metric is not LOG_LOSS

    def row(i: int) -> Element:
        """Return the row of the baseline, which is 0, or of the i-th repair."""
        name, remark = heading(subject_of(baseline)), "as it is"
        gain: list[Element | str] = []
        if i:
            step = steps[i - 1]
            name, remark = step.repair, f"{step.cause}: {step.meaning}"
            size = metric.write_difference(step.gain)
            gain = [
                tag("b", size) if step.interval[0] > 0 else size,
                tag("small", metric.write_interval(step.interval)),
            ]
        span = bounds[:, i - 1] / longest if i else None
        bar = step_bar(left[max(i - 1, 0)] / longest, left[i] / longest, span)
        return tag(
            "tr",
            name_cell(name, tag("small", remark)),
            tag("td", bar, class_="nb-bar"),
            tag("td", metric.write(scores[i])),
            tag("td", *gain),
            *[tag("td", f"{log_losses[i]:.3f}")] * adds_loss,
        )

    titles = ["step", " ", metric.label, "gain", *["log loss"] * adds_loss]
    moved = " The first step also moves the decisions, as every repair does."
    return [
        tag("h2", "What each repair gains"),
        table(headings(*titles), map(row, range(len(scores))), "nb-steps"),
        note(
            "Each step builds on the one above, and is scored on rows that it has not "
            "seen. Green is what it gains, red what it loses, and grey what is left. "
            f"The thin line is the gain's 95% interval. {whose_scores(steps)}"
            + moved
            * (bool(findings.costs) and baseline not in findings.costs)
        ),
    ]


def _groups(findings: Findings) -> list[Element]:
    groups, shown = findings.causes.redundancies, findings.costly_groups
    if not len(shown):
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
        for g in shown[:_MOST_ROWS]
    )
    more = f" These are the costliest {_MOST_ROWS} of {len(shown)}." * (
        len(shown) > _MOST_ROWS
    )
    return [
        tag("h2", "Features that repeat one another"),
        note(
            "Each group says much the same thing, which is then counted several "
            f"times.{more}"
        ),
        table(
            headings("group", "times counted", "gain in log loss"), rows, "nb-groups"
        ),
    ]


def _classes(findings: Findings, verdict: Verdict) -> list[Element]:
    if (results := findings.class_results) is None:
        return []
    baseline, classes = next(iter(verdict.scores)), findings.classes
    models = [subject_of(baseline)]
    models += [verdict.recommended] * (verdict.recommended != baseline)
    shown, summary = np.arange(len(classes)), ""
    if len(shown) > _MOST_CLASSES:
        summary = f" These are the {_MOST_CLASSES} of {len(shown):,} that "
        summary += f"{subject_of(baseline)} finds least often."
        shown = np.argsort(results["recall"][:, 0], kind="stable")[:_MOST_CLASSES]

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
        for c in shown.tolist()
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
    if not (found := interactions_that_matter(findings)[:_MOST_ROWS]):
        return []
    items = (tag("li", " × ".join(features)) for features in found)
    return [
        tag("h2", "Features that act together"),
        note("The effect of one depends on the others. The strongest come first."),
        tag("ol", *items, class_="nb-interactions"),
    ]


def _terms(
    terms: list[LeadingTerm], positive: object, verdict: Verdict
) -> list[Element]:
    if len(terms) < 2 and not any(term.extremes for term in terms):
        return []

    def row(term: LeadingTerm) -> Element:
        name: list[Element | str] = [" × ".join(term.features)]
        if term.extremes:
            words = "{} is likeliest at {}, and least at {}"
            name.append(tag("small", words.format(positive, *term.extremes)))
        share = term.importance / terms[0].importance
        bar = tag("td", step_bar(share, share, None), class_="nb-bar")
        return tag("tr", name_cell(*name), bar, tag("td", f"{term.importance:.2f}"))

    return [
        tag("h2", f"What {verdict.recommended} relies on"),
        note(
            "Its leading terms, by how far each moves the log-odds of an average row."
        ),
        table(
            headings("term", " ", "importance"), map(row, terms), "nb-steps nb-terms"
        ),
    ]


def _reliability(findings: Findings, verdict: Verdict, positive: int) -> list[Element]:
    if not (curves := findings.causes.reliability):
        return []
    classes = findings.classes
    what = f"class {classes[positive]}" if len(classes) == 2 else "the predicted class"
    if len(classes) == 2 and not positive:  # The curves are those of the second class.
        curves = [1 - curve[:, ::-1] for curve in curves]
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
