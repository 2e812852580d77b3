"""The report's figures to decide by: cut-offs, and the labels that may be wrong."""

from xml.etree.ElementTree import Element

import numpy as np

from ..._diagnostics._records import Findings
from ..._diagnostics._shown import label_issues_in_words
from ..._utils._typing import Table
from .._markup import headings, name_cell, note, table, tag
from .._svg import curves

#: The lines under the curves: by confidence, and near these recalls.
_CONFIDENCES, _RECALLS = (0, 0.7, 0.9, 0.95, 0.99), (0.95, 0.9, 0.75, 0.5, 0.25)


def sections(findings: Findings, positive: int) -> list[Element]:
    if findings.verdict is None or not len(findings.abstention["coverage"]):
        return []
    figures = []
    if len(findings.thresholds["recall"]) > 1 and findings.thresholds["recall"][0] > 0:
        figures.append(
            _thresholds(findings.thresholds, str(findings.classes[positive]))
        )
    if np.ptp(findings.abstention["coverage"]):
        figures.append(_abstention(findings.abstention))
    cutoffs = [
        tag("h2", "Choosing a cut-off"),
        note(
            f"These are the results of {findings.verdict.recommended}, on rows that it "
            "had not seen."
        ),
        tag("div", *figures, class_="nb-figures nb-halves"),
    ]
    return [
        *(cutoffs if figures else []),
        tag("h2", "Labels to check"),
        tag("p", label_issues_in_words(findings) or "No row is listed as doubtful."),
    ]


def _thresholds(found: Table, label: str) -> Element:
    # Of thresholds with equal recall, the highest is the most precise.
    nearest = [np.abs(found["recall"] - recall)[::-1].argmin() for recall in _RECALLS]
    shown = [len(found["recall"]) - 1 - int(i) for i in nearest]
    caption = (
        f"A row is flagged where its probability of {label} reaches the threshold."
    )
    if "cost" in found:
        shown.append(int(found["cost"].argmin()))
        caption += f" The mean cost is lowest at {found['threshold'][shown[-1]]:g}."
    lines = {name: found[name] for name in ("precision", "recall", "flagged")}
    return tag(
        "figure",
        tag("h3", f"Flagging class {label}"),
        curves(found["threshold"], lines, "Threshold"),
        _table(found, sorted(set(shown))),
        tag("figcaption", note(f"{caption} In Python: thresholds_.")),
    )


def _abstention(found: Table) -> Element:
    shown = np.flatnonzero(np.isin(found["confidence"], _CONFIDENCES)).tolist()
    lines = {name: found[name] for name in ("accuracy", "coverage")}
    caption = (
        "A row is decided where its top probability reaches the confidence, and is "
        "otherwise left to a person. In Python: abstention_."
    )
    return tag(
        "figure",
        tag("h3", "Deciding only the sure rows"),
        curves(found["confidence"], lines, "Confidence"),
        _table(found, shown),
        tag("figcaption", note(caption)),
    )


def _table(found: Table, shown: list[int]) -> Element:
    cutoff, *others = found
    rows = (
        tag(
            "tr",
            name_cell(f"{found[cutoff][i]:g}"),
            *(
                tag("td", format(found[name][i], ".3g" if name == "cost" else ".1%"))
                for name in others
            ),
        )
        for i in shown
    )
    return table(headings(*found), rows, "nb-cutoffs")
