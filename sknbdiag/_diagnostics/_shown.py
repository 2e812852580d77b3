"""What people are shown of the findings, as plain records.

The report, the plots and the command all draw what these functions return, so they show
the same things. Nothing here runs during a fit, and nothing here is stored.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._additive._importances import ranked_terms
from .._additive._model import AdditiveModel
from .._additive._shown import nameable_levels
from .._additive._term_tables import axis_labels
from .._additive._terms import Term, shown_values
from .._utils._messages import listing, number_of
from ._analysis import Analysis
from ._features import same_features
from ._label_issues import MOST_LABEL_ISSUES
from ._records import Findings
from ._text import Words, words_of
from .causes._registry import CAUSES
from .pairs._cells import PairCells

_MOST_TERMS, _MOST_LEVELS = 8, 12
#: A cell is named only if it holds this share of the rows.
_LEAST_SHARE = 0.01


class Step(NamedTuple):
    """A row of ``causes_``, with its cause's words. ``interval`` is the gain's."""

    cause: str
    repair: str
    meaning: str
    score: float
    log_loss: float
    gain: float
    interval: tuple[float, float]


def shown_steps(findings: Findings) -> list[Step]:
    """Return the repairs that were tried, in order."""
    table = findings.causes.steps
    # A text joins no other feature. Its word pairs are part of its own effect.
    can_join = bool(findings.interactions) or not findings.is_all_text
    return [
        Step(
            cause,
            *CAUSES[cause].in_words(findings),
            table["score"][i],
            table["log_loss"][i],
            table["gain"][i],
            (table["low"][i], table["high"][i]),
        )
        for i, cause in enumerate(table["cause"])
        if can_join or not CAUSES[cause].is_interaction
    ]


def whose_scores(steps: Sequence[Step]) -> str:
    """Say which steps are `WeightedGNB`, so that no other is taken for it."""
    refits = [step.cause for step in steps if CAUSES[step.cause].is_refit]
    if not refits:
        return ""
    orders = listing(sorted({str(CAUSES[cause].max_order) for cause in refits}))
    return f"From {refits[0]} on, the scores are WeightedGNB's, at max_order {orders}."


class LeadingTerm(NamedTuple):
    """``extremes`` is the cells where the positive class is likeliest and least so."""

    features: list[str]
    importance: float
    extremes: tuple[str, str] | None


class Details(NamedTuple):
    """What only the report shows, and so is worked out only for it.

    Of two classes, all of the report speaks of the one at the position ``positive``.
    """

    worst_pair: PairCells | None
    terms: list[LeadingTerm]
    words: list[Words]
    positive: int


def report_details(analysis: Analysis) -> Details:
    """Return the worst pair's cells, and the recommended model's terms and words."""
    findings, counted, cells = analysis.findings, analysis.counted, None
    for row in findings.harmful_pairs[:1]:
        pair = findings.pairs["feature_a"][row], findings.pairs["feature_b"][row]
        cells = _pair_on_a_page(analysis, pair)
    positive = analysis.positive or 0
    by_name = {candidate.name: candidate for candidate in analysis.candidates}
    recommended = findings.verdict.recommended if findings.verdict else None

    # If another package's model is recommended, the words come from one of ours.
    terms, words = [], []
    for name in (
        recommended,
        *["WeightedGNB", "NaiveBayes"] * bool(findings.example_texts),
    ):
        if name not in by_name:
            continue
        if (model := by_name[name].additive_model(counted, findings.classes)) is None:
            continue
        if name == recommended:
            terms = _leading_terms(model, positive)
        if texts := findings.example_texts:
            own = same_features(counted.encoder, np.array([*texts]), model.encoder)
            documents = dict(zip(own.tolist(), texts.values(), strict=True))
            kind = type(by_name[name].estimator).__name__
            words = words_of(kind, model, documents, counted.counts.classes)
        break
    return Details(cells, terms, words, positive)


def shown_pair(
    analysis: Analysis,
    pair: Any,
    classes: Sequence[Any] | None = None,
    max_levels: int = _MOST_LEVELS,
) -> PairCells:
    """Return the cells of any pair, which `Findings` would be too large to hold."""
    table = analysis.schemata(None, pair)
    if not len(table["count"]):
        raise ValueError(
            f"The pair {pair!r} has no cells: a feature has only one level."
        )
    encoder, labels = analysis.counted.encoder, analysis.findings.classes
    least = analysis.parameters.min_epsilon
    return PairCells.of(table, encoder, labels, least, classes, max_levels)


def _pair_on_a_page(analysis: Analysis, pair: tuple[str, str]) -> PairCells | None:
    """Return a pair's cells, without the values that too few rows hold to be named."""
    table, (encoder, counts) = analysis.schemata(None, pair), analysis.counted
    is_hidden = ~encoder.may_name(counts.marginals.sum(axis=0))
    for side in "ab":
        is_own = encoder.names[encoder.feature_of] == table[f"feature_{side}"][0]
        hidden = set(encoder.labels[is_hidden & is_own])
        is_shown = np.array([value not in hidden for value in table[f"value_{side}"]])
        if not is_shown.any():
            return None
        table = {name: column[is_shown] for name, column in table.items()}
    classes, least = analysis.findings.classes, analysis.parameters.min_epsilon
    return PairCells.of(table, encoder, classes, least, None, _MOST_LEVELS)


def _leading_terms(model: AdditiveModel, positive: int) -> list[LeadingTerm]:
    """Return the terms that move a model's score the most, in the user's words."""
    found, encoder = [], model.encoder
    for features, importance in ranked_terms(model)[:_MOST_TERMS]:
        extremes = None
        if model.dependencies is None and len(model.classes) == 2:
            extremes = _extremes(model.term(features), model)
            extremes = extremes if positive or not extremes else extremes[::-1]
        if importance > 0:
            found.append(
                LeadingTerm(encoder.names[[*features]].tolist(), importance, extremes)
            )
    return found


def _extremes(term: Term, model: AdditiveModel) -> tuple[str, str] | None:
    common = term.counts >= _LEAST_SHARE * term.counts.sum()
    if not common.any():
        return None
    encoder, may_name = model.encoder, nameable_levels(model)
    for axis, j in enumerate(term.features):
        is_named = may_name[encoder.offsets[j] :]
        named = [is_named[levels].all() for levels in term.levels_along(axis)]
        np.moveaxis(common, axis, -1)[...] &= np.array(named, bool)
    if common.sum() < 2:
        return None
    values = np.where(common, shown_values(term.values)[..., 0], np.nan)
    labels = axis_labels(term, encoder)
    highest, lowest = (
        " with ".join(
            words[i]
            for words, i in zip(labels, np.unravel_index(cell, term.shape), strict=True)
        )
        for cell in (np.nanargmax(values), np.nanargmin(values))
    )
    return highest, lowest


def what_was_analysed(findings: Findings) -> str:
    dataset, classes = findings.dataset, number_of(len(findings.classes), "class", "es")
    file = f"{dataset.file}: " if dataset.file else ""
    target = f"target {dataset.target} with " if dataset.target else ""
    features = number_of(len(findings.columns["column"]), "feature")
    return f"{file}{number_of(dataset.n_rows, 'row')}, {features}, {target}{classes}."


def label_issues_in_words(findings: Findings) -> str:
    """Count the rows of ``label_issues_`` in a sentence, or return "" for none."""
    n_found, verdict = len(findings.label_issues["row"]), findings.verdict
    if verdict is None or not n_found:
        return ""
    rows = f"the {verdict.n_rows:,} rows"
    if verdict.n_rows < findings.dataset.n_rows:
        rows += f" that were scored, out of {findings.dataset.n_rows:,}"
    return (
        f"{verdict.recommended} confidently doubts the label of "
        f"{'at least ' * (n_found == MOST_LABEL_ISSUES)}{n_found:,} of {rows}. Such a "
        "row may be mislabelled, or only unusual. If a class is rare and hard to "
        "predict, many of its rows can be doubted though their labels are right. The "
        "doubted rows are listed in label_issues_, and in the command's JSON."
    )


def contrast(classes: Sequence[Any]) -> str:
    """Say which two classes a row's score compares."""
    if len(classes) == 2:
        return f"{classes[1]} against {classes[0]}"
    return "naive Bayes's first class against its second"
