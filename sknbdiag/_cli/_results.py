"""The command's results, as text and as JSON."""

import json
import math
import textwrap
from collections.abc import Sequence
from typing import Any

from .._columns._reading import grouped
from .._diagnostics._next_steps import next_steps
from .._diagnostics._records import Findings
from .._diagnostics._shown import (
    label_issues_in_words,
    shown_steps,
    what_was_analysed,
    whose_scores,
)
from .._diagnostics._verdict import Verdict, metric_of, printable, standard_scores
from .._diagnostics.causes._explanation import interactions_that_matter
from .._diagnostics.metrics._metrics import LOG_LOSS
from .._utils._messages import listing
from .._utils._typing import Table

_WIDTH, _MOST_ROWS, _MOST_NAMED = 88, 5, 30


def as_text(findings: Findings, is_brief: bool = False) -> str:
    """Write the results; ``is_brief`` leaves out the lists that the verdict sums up."""
    verdict = findings.verdict
    assert verdict is not None
    method = f"Cross-validated on {verdict.n_rows:,} rows"
    method += f" ({findings.scheme}):"
    conclusion, *rest = verdict.sentences
    cautions = [f"Caution: {caution}" for caution in verdict.cautions.values()]
    reasons = " ".join(rest[len(cautions) :])
    parts = [
        _wrap(what_was_analysed(findings)),
        *map(_wrap, [conclusion, *cautions, reasons]),
        _steps(findings, verdict),
        *([] if is_brief else [_groups(findings), _interactions(findings)]),
        "" if is_brief else _wrap(label_issues_in_words(findings)),
        "" if is_brief else _readings(findings),
        f"{_wrap(method)}\n{_models(verdict)}",
        _code(findings, verdict),
    ]
    return "\n\n".join(filter(None, parts))


def as_json(findings: Findings, target: str, positive: Any) -> str:
    """``positive`` is the label that the thresholds flag, or None."""
    verdict = findings.verdict
    assert verdict is not None
    fields = verdict.export()
    del fields["sentences"]
    results = {
        "target": target,
        "classes": findings.classes.tolist(),
        "positive": positive,
        "verdict": fields | {"text": str(verdict)},
        "mean_score_error": findings.mean_score_error,
        "causes": _records(findings.causes.steps),
        "redundancies": _records(findings.causes.redundancies),
        "robustness": _records(findings.robustness),
        "thresholds": _records(findings.thresholds),
        "abstention": _records(findings.abstention),
        "label_issues": _records(findings.label_issues),
        "pairs": _records(findings.pairs),
        "columns": _records(findings.columns),
        "features": _records(findings.features),
    }
    return json.dumps(_finite(results), indent=2, default=str)


def _records(table: Table) -> list[dict[str, Any]]:
    rows = zip(*(column.tolist() for column in table.values()), strict=True)
    return [dict(zip(table, row, strict=True)) for row in rows]


def _finite(value: Any) -> Any:
    """Replace NaN and infinities, which JSON lacks, by None."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _models(verdict: Verdict) -> str:
    metric = metric_of(verdict)
    columns = standard_scores(verdict) | {metric: verdict.scores}
    rows = [["model", *(shown.label for shown in columns), "gain (95%)", ""]]
    for name, interval in verdict.intervals.items():
        rows.append(
            [
                name,
                *(shown.write(scores[name]) for shown, scores in columns.items()),
                ""
                if name == next(iter(verdict.scores))
                else metric.write_interval(interval),
                "<- recommended" if name == verdict.recommended else "",
            ]
        )
    return _columns(rows, 1)


def _steps(findings: Findings, verdict: Verdict) -> str:
    metric, baseline = metric_of(verdict), next(iter(verdict.scores))
    if not (steps := shown_steps(findings)):
        return ""
    start = (
        metric.write(verdict.scores[baseline]),
        f"{verdict.log_losses[baseline]:.3f}",
    )
    rows = [
        ["cause", "repair", metric.label, "log loss", "gain (95%)"],
        ["", f"{baseline} as it is", *start, ""],
    ]
    rows += [
        [
            step.cause,
            step.repair.lower(),
            metric.write(step.score),
            f"{step.log_loss:.3f}",
            metric.write_interval(step.interval),
        ]
        for step in steps
    ]
    if metric is LOG_LOSS:
        rows = [row[:3] + row[4:] for row in rows]
    if findings.costs and baseline not in findings.costs:
        rows[2][1] = "rescale, move the decisions"
    lines = ["What each repair gains, on top of the one before:", _columns(rows, 2)]
    return "\n".join(lines + textwrap.wrap(whose_scores(steps), _WIDTH))


def _groups(findings: Findings) -> str:
    groups, members = findings.causes.redundancies, findings.causes.members
    lines = [
        f"{listing(members[g], 10)}: counted {groups['copies'][g]:.1f} "
        f"times, which costs {groups['gain'][g]:.3f} in log loss. Mostly through "
        f"{groups['values'][g]}."
        for g in findings.costly_groups
    ]
    return _items("Features that repeat one another:", lines)


def _interactions(findings: Findings) -> str:
    lines = [listing(features) for features in interactions_that_matter(findings)]
    return _items("Features that act together:", lines)


def _readings(findings: Findings) -> str:
    lines = [
        _wrap(f"{listing(names, _MOST_NAMED)}: {read_as}. {reason}", "  - ")
        for read_as, reason, names in grouped(findings.columns)
    ]
    return "\n".join(["How the columns are read:", *lines])


def _items(title: str, lines: list[str]) -> str:
    items = (_wrap(line, "  - ") for line in lines[:_MOST_ROWS])
    return "\n".join([title, *items]) if lines else ""


def _code(findings: Findings, verdict: Verdict) -> str:
    code = next_steps(findings, verdict)
    return code and f"To run next:\n{textwrap.indent(code, '  ')}"


def _columns(rows: Sequence[Sequence[str]], n_left: int) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]

    def line(row: Sequence[str]) -> str:
        cells = enumerate(zip(row, widths, strict=True))
        padded = (c.ljust(w) if i < n_left else c.rjust(w) for i, (c, w) in cells)
        return ("  " + "  ".join(padded)).rstrip()

    return "\n".join(map(line, rows))


def _wrap(text: str, bullet: str = "") -> str:
    return textwrap.fill(
        printable(text),
        _WIDTH,
        initial_indent=bullet,
        subsequent_indent=" " * len(bullet),
        break_on_hyphens=False,
    )
