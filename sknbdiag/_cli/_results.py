"""The command's results, as text and as JSON."""

import json
import math
import textwrap
from collections.abc import Sequence
from typing import Any

from .._findings._records import Findings
from .._findings._scorers import metric_named
from .._findings._verdict import Verdict, standard_scores
from .._typing import Table

_WIDTH, _NAME_WIDTH, _PAIRS_SHOWN = 88, 26, 8


def as_text(heading: str, findings: Findings) -> str:
    verdict = findings.verdict
    assert verdict is not None
    method = f"Cross-validated on {verdict.n_rows:,} rows"
    method += f" ({findings.scheme}):"
    conclusion, *rest = verdict.sentences
    cautions = [f"Caution: {caution}" for caution in verdict.cautions.values()]
    grounds = " ".join(rest[len(cautions) :])
    parts = [
        _wrap(heading),
        *map(_wrap, [conclusion, *cautions, grounds]),
        f"{_wrap(method)}\n{_models(verdict)}",
        _pairs(findings),
    ]
    return "\n\n".join(filter(None, parts))


def as_json(findings: Findings, target: str) -> str:
    verdict = findings.verdict
    assert verdict is not None
    fields = verdict.export()
    del fields["sentences"]
    results = {
        "target": target,
        "classes": findings.classes.tolist(),
        "verdict": fields | {"text": str(verdict)},
        "mean_score_error": findings.mean_score_error,
        "pairs": _records(findings.pairs),
        "features": _records(findings.features),
    }
    return json.dumps(_finite(results), indent=2, default=str)


def _records(table: Table) -> list[dict[str, Any]]:
    lines = zip(*(column.tolist() for column in table.values()), strict=True)
    return [dict(zip(table, line, strict=True)) for line in lines]


def _finite(value: Any) -> Any:
    """Replace NaN and infinities, which JSON lacks, by None."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _models(verdict: Verdict) -> str:
    metric = metric_named(verdict.scoring)
    columns = standard_scores(verdict) | {metric: verdict.scores}
    rows = [["model", *(shown.label for shown in columns), "better by (95%)", ""]]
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


def _pairs(findings: Findings) -> str:
    pairs = findings.pairs
    rows = [["feature", "with", "gain", "dependence", "cancels"]] + [
        [
            _shorten(pairs["feature_a"][p]),
            _shorten(pairs["feature_b"][p]),
            f"{pairs['gain'][p]:.4f}",
            f"{pairs['cmi'][p]:.3f}",
            f"{pairs['cancellation'][p]:.0%}",
        ]
        for p in findings.harmful_pairs[:_PAIRS_SHOWN]
    ]
    key = (
        "gain: log loss recovered by joining the pair. dependence: mutual information "
        "given the class, in nats. cancels: the share of the pair's error that is the "
        "same in the rival classes, and so harmless."
    )
    return f"Most harmful pairs:\n{_columns(rows, 2)}\n{_wrap(key)}" * (len(rows) > 1)


def _columns(rows: Sequence[Sequence[str]], n_left: int) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]

    def line(row: Sequence[str]) -> str:
        cells = enumerate(zip(row, widths, strict=True))
        padded = (c.ljust(w) if i < n_left else c.rjust(w) for i, (c, w) in cells)
        return ("  " + "  ".join(padded)).rstrip()

    return "\n".join(map(line, rows))


def printable(text: str) -> str:
    """Put text on one line, without the control characters that a file may hold."""
    return "".join(c if c.isprintable() else " " for c in text)


def _shorten(name: str) -> str:
    half = _NAME_WIDTH // 2 - 1
    short = name if len(name) <= _NAME_WIDTH else f"{name[:half]}..{name[-half:]}"
    return printable(short)


def _wrap(text: str) -> str:
    return textwrap.fill(printable(text), _WIDTH, break_on_hyphens=False)
