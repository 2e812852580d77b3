"""The report as a whole page, or as a fragment for a notebook."""

from os import PathLike
from pathlib import Path
from xml.etree.ElementTree import Element

from .._findings._pair_cells import PairCells
from .._findings._records import Findings
from .._findings._verdict import Verdict
from .._version import __version__
from . import _figures, _tables
from ._glossary import glossary
from ._markup import note, serialize, tag
from ._style import ROOT, STYLE

_TONES = {True: "nb-adequate", False: "nb-inadequate", None: "nb-undecided"}


def fragment(findings: Findings, worst_pair: PairCells | None) -> str:
    """Return HTML that can sit inside another page."""
    return serialize(tag("style", STYLE)) + serialize(_report(findings, worst_pair))


def page(
    findings: Findings, worst_pair: PairCells | None, path: str | PathLike[str] | None
) -> str:
    """Return a whole page, and write it to ``path`` if there is one."""
    if not isinstance(path, str | PathLike | None):
        raise TypeError(f"path must be a file's path, or None. Got {path!r}.")
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("meta", name="color-scheme", content="light dark"),
        tag("title", "Naive Bayes diagnostics"),
        tag("style", STYLE),
    )
    body = tag("body", _report(findings, worst_pair), style="margin:12px")
    html = f"<!DOCTYPE html>\n{serialize(tag('html', head, body, lang='en'))}\n"
    if path is not None:
        Path(path).expanduser().write_bytes(html.encode())
    return html


def _report(findings: Findings, worst_pair: PairCells | None) -> Element:
    verdict = findings.verdict
    models = {m: findings.descriptions[m] for m in (verdict.scores if verdict else [])}
    tables = [
        *(_tables.candidates(verdict, findings.scheme) if verdict else []),
        *_tables.harmful_pairs(findings),
        *_tables.features(findings.features, findings.pair_coverage),
    ]
    columns = {th.text for part in tables for th in part.iterfind(".//thead//th")}
    return tag(
        "div",
        _verdict(verdict),
        *tables,
        *glossary(columns, models),
        *_figures.overview(findings),
        *_figures.worst_pair(worst_pair),
        note(
            f"Features: {len(findings.features['feature']):,}. Classes: "
            f"{len(findings.classes):,}. Made by sknbdiag {__version__}."
        ),
        # The other two keep a notebook's MathJax, old and new, away from "$x$".
        class_=f"{ROOT} tex2jax_ignore mathjax_ignore",
    )


def _verdict(verdict: Verdict | None) -> Element:
    if verdict is None:
        reason = tag("p", "No models were compared, as candidates was empty in fit.")
        return tag("div", tag("h1", "No verdict"), reason, class_="nb-verdict")
    conclusion, *reasons = verdict.sentences
    return tag(
        "div",
        tag("h1", conclusion),
        *(
            tag("p", tag("b", "Caution. "), reason, class_="nb-caution")
            if reason in verdict.cautions.values()
            else tag("p", reason)
            for reason in reasons
        ),
        class_=f"nb-verdict {_TONES[verdict.adequate]}",
    )
