"""The page, from the results."""

from pathlib import Path

import numpy as np

from .._pages import environment, markdown_table
from ._measure import OURS, PEERS, SCALE_CLASSES, SCALE_DOCUMENTS, Cost, Result, Saved
from ._sets import CORPORA, MOST_TRAINING_ROWS

#: By corpus, and then by model.
Results = dict[str, dict[str, Result]]
_MODELS = [*PEERS, *OURS]


def mean(results: Results, model: str, field: str) -> float:
    """Average over corpora: errors arithmetically, and the others geometrically."""
    values = [getattr(by_model[model], field) for by_model in results.values()]
    return float(np.mean(values) if field == "error" else np.exp(np.log(values).mean()))


def _halves(results: Results) -> dict[str, Results]:
    return {
        label: {n: r for n, r in results.items() if CORPORA[n].tuned_on == tuned_on}
        for label, tuned_on in (("Held out", False), ("Tuned on", True))
    }


def _targets(results: Results, costs: dict[str, list[Cost]]) -> str:
    halves, lines = _halves(results), []
    for ours, peer, field, most in (
        ("WeightedGNB", "Tuned SVM", "log_loss", 0.94),
        ("WeightedGNB", "Tuned SVM", "error", 0.0),
        ("WeightedGNB", "Tuned SVM", "seconds", 1 / 3),
        ("NaiveBayes", "Usual pipeline", "error", -3.0),
        ("NaiveBayes", "Usual pipeline", "seconds", 1.0),
    ):
        pairs = [(mean(h, ours, field), mean(h, peer, field)) for h in halves.values()]
        if field == "error":
            values, form, relation = [a - b for a, b in pairs], "{:+.2f} points", "less"
        else:
            values, form, relation = [a / b for a, b in pairs], "{:.2f}", "over"
        what = {"log_loss": "log loss", "seconds": "time"}.get(field, field)
        name = f"`{ours}`, {what} {relation} the {peer[0].lower()}{peer[1:]}'s"
        is_met = "yes" if values[0] <= most else "no"
        lines.append([name, *map(form.format, [most, *values]), is_met])
    for model, (small, large) in costs.items():
        for what, value, most in (
            (f"GiB at {SCALE_DOCUMENTS[1]:,} documents", large.gib, 2),
            ("time for ten times the documents", large.seconds / small.seconds, 12),
        ):
            is_met = "yes" if value <= most else "no"
            lines.append([f"`{model}`, {what}", most, f"{value:.2f}", "", is_met])
    return markdown_table(["", "At most", *halves, "Met"], lines)


def _each(results: Results, field: str, form: str) -> str:
    lines = []
    for label, half in _halves(results).items():
        for name, by_model in half.items():
            values = (getattr(by_model[model], field) for model in _MODELS)
            lines.append([name, *map(form.format, values)])
        means = (f"**{form.format(mean(half, model, field))}**" for model in _MODELS)
        lines.append([f"**{label}**", *means])
    return markdown_table(["", *_MODELS], lines)


def page(
    results: Results,
    costs: dict[str, list[Cost]],
    saved: dict[tuple[str, str], Saved],
    of_encoder: dict[str, str],
) -> str:
    files = [
        [name, f"`{model}`", *(f"{value:.2f}" for value in own)]
        for (name, model), own in saved.items()
    ]
    scale = [
        [f"`{model}`", f"{n:,}", f"{c.seconds:.1f}", f"{c.gib:.2f}", f"{c.error:.1f}"]
        for model, by_size in costs.items()
        for n, c in zip(SCALE_DOCUMENTS, by_size, strict=True)
    ]
    template = Path(__file__).with_name("page.md").read_text(encoding="utf-8")
    return template.format(
        environment=environment("scipy"),
        targets=_targets(results, costs),
        most_rows=MOST_TRAINING_ROWS,
        error=_each(results, "error", "{:.1f}"),
        log_loss=_each(results, "log_loss", "{:.3f}"),
        seconds=_each(results, "seconds", "{:.2f}"),
        n_classes=SCALE_CLASSES,
        scale=markdown_table(["", "Documents", "Seconds", "GiB", "Error, %"], scale),
        saved=markdown_table(
            ["", "Model", "JSON, MB", "With gzip", "Pickle", "Seconds to load"], files
        ),
        **of_encoder,
        sources="\n".join(f"- {name}: {c.credit}." for name, c in CORPORA.items()),
    )
