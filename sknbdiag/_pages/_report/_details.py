"""The report's tables: the candidates, the harmful pairs and the features."""

from xml.etree.ElementTree import Element

import numpy as np

from ..._diagnostics._records import Findings
from ..._diagnostics._verdict import Verdict, metric_of, standard_scores
from ..._diagnostics.metrics._metrics import Metric
from ..._utils._typing import Table
from .._markup import headings, name_cell, note, table, tag
from .._svg import Scale, interval

_MOST_ROWS = 10


def candidates(verdict: Verdict, scheme: str) -> list[Element]:
    metric, (baseline, naive) = (
        metric_of(verdict),
        next(iter(verdict.scores.items())),
    )
    others = {m: s for m, s in standard_scores(verdict).items() if m is not metric}
    bounds = np.array(list(verdict.intervals.values()))
    scale = Scale.around(bounds[np.isfinite(bounds)])

    def written(metric: Metric, value: float) -> Element:
        return tag("td", metric.write(value) if np.isfinite(value) else "–")

    def row(name: str) -> Element:
        score, (low, high) = verdict.scores[name], verdict.intervals[name]
        difference: list[Element | str] = ["–"]
        if name != baseline and np.isfinite([low, high]).all():
            span = tag("small", metric.write_interval((low, high)))
            chart = interval(scale, low, score - naive, high)
            difference = [tag("div", chart, span, class_="nb-difference")]
        chosen = name == verdict.recommended
        label = [tag("b", name), tag("small", "recommended")] if chosen else [name]
        return tag(
            "tr",
            name_cell(*label),
            written(metric, score),
            tag("td", *difference),
            *(written(other, values[name]) for other, values in others.items()),
            class_="nb-chosen" if chosen else "nb-other",
        )

    titles = [metric.label, "difference", *(other.label for other in others)]
    summary = (
        f"Simplest first. Rows scored: {verdict.n_rows:,}, each as if the model had "
        f"not seen it ({scheme}). A model is clearly better than the first where the "
        "95% interval of its difference is above zero."
    )
    if np.isfinite(verdict.baseline):
        of_guess = metric.write(verdict.baseline)
        summary += (
            f" For a guess without the features, the {metric.label} is {of_guess}."
        )
    rows = map(row, verdict.scores)
    return [
        tag("h2", "Candidates"),
        note(summary),
        table(headings("model", *titles), rows, "nb-candidates"),
    ]


def harmful_pairs(findings: Findings) -> list[Element]:
    title = tag("h2", "Harmful pairs")
    pairs, shown = findings.pairs, findings.harmful_pairs
    if not (n_pairs := len(pairs["gain"])):
        return [title, note("There are none: fewer than two features are paired.")]
    summary = f"Pairs that do measurable harm: {len(shown):,} of {n_pairs:,}."
    if not len(shown):
        return [title, note(summary)]
    if len(shown) > _MOST_ROWS:
        summary += f" These are the worst {_MOST_ROWS}."
    rows = (
        tag(
            "tr",
            name_cell(pairs["feature_a"][p], tag("b", " × "), pairs["feature_b"][p]),
            tag("td", f"{pairs['gain'][p]:.3f}"),
            tag("td", f"{pairs['cmi'][p]:.3f}"),
            tag("td", f"{pairs['cancellation'][p]:.0%}"),
            tag("td", f"{q:.3f}" if (q := pairs["q_value"][p]) >= 0.001 else "< 0.001"),
        )
        for p in shown[:_MOST_ROWS]
    )
    titles = headings("pair", "gain in log loss", "dependence", "cancels", "q-value")
    return [title, note(summary), table(titles, rows, "nb-pairs")]


def features(measures: Table, coverage: Table) -> list[Element]:
    order = np.argsort(-measures["adjusted_information"], kind="stable")
    levels = dict(zip(coverage["feature"], coverage["levels"], strict=True))
    rows = (
        tag(
            "tr",
            name_cell(name := measures["feature"][j]),
            tag("td", f"{max(measures['adjusted_information'][j], 0):.3f}"),
            tag("td", f"{levels[name]:,}" if levels[name] else "–"),
        )
        for j in order[:_MOST_ROWS]
    )
    summary = "The most informative first."
    if len(order) > _MOST_ROWS:
        summary = f"The {_MOST_ROWS} most informative of {len(order):,}."
    titles = headings("feature", "adjusted information", "levels")
    return [tag("h2", "Features"), note(summary), table(titles, rows, "nb-features")]
