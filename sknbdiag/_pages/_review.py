"""The page on which a fitted model is reviewed."""

from collections.abc import Sized
from os import PathLike
from xml.etree.ElementTree import Element

import numpy as np

from .._additive._raw_rates import LEAST_RATED_ROWS
from .._additive._review import Performance, Review
from .._columns._reading import UNUSED
from .._utils._messages import listing, number_of
from .._utils._typing import Table
from .._version import __version__
from . import _readings, _review_terms
from ._markup import headings, name_cell, note, table, tag
from ._style import ROOT, as_page
from ._svg import reliability, step_bar

#: The lines of the tables of classes, of drift and of importances.
_MOST_LINES = 30
#: The predicted classes whose drift is listed: those that moved most.
_MOST_PREDICTED = 10
#: The classes of a cost matrix that is written out.
_MOST_COSTS = 12


def review_page(
    review: Review, path: str | PathLike[str] | None, source: str | None = None
) -> str:
    """Return the page, and write it to any ``path``. ``source`` names the new rows."""
    subject = (
        f"{number_of(len(review.columns['column']), 'column')} and "
        f"{number_of(review.n_terms, 'term')}. "
        f"The classes are {listing(review.classes, 8)}."
    )
    if len(review.classes) == 2:
        subject += f" The positive class is {review.classes[review.positive]}."
    if source is not None:
        subject += f" The new rows are those of {source}."
    content = tag(
        "div",
        tag("h1", f"Review of a {review.model}"),
        tag("p", subject, class_="nb-subject"),
        *([] if review.drift is None else [_alarm(review.drift, review)]),
        *_reversals(review),
        *_rules(review),
        *_edits(review),
        *_readings.section(review.columns),
        *([] if review.performance is None else _performance(review.performance)),
        *([] if review.drift is None else _drift(review.drift, review)),
        *_terms(review),
        note(f"Made by sknbdiag {__version__}."),
        class_="nb-review",
    )
    return as_page(
        f"Review of a {review.model}", tag("div", content, class_=ROOT), path
    )


def _alarm(drift: Table, review: Review) -> Element:
    drifted = drift["feature"][drift["drifted"]].tolist()
    if review.score_drift is not None and review.score_drift["drifted"].any():
        drifted.insert(0, "the predictions")
    rows = number_of(review.n_rows, "new row")
    words = f"No column is seen to have drifted in {rows}."
    if drifted:
        words = f"Drifted in {rows}: {listing(drifted, 8)}."
    tone = "nb-inadequate" if drifted else "nb-adequate"
    return tag("div", tag("b", words), class_=f"nb-verdict {tone}")


def _reversals(review: Review) -> list[Element]:
    links: list[Element | str] = []
    for t, term in enumerate(review.terms):
        if term.reversal is not None:
            links += [", ", tag("a", _review_terms.title(term), href=f"#term-{t}")]
    words = "These terms run against their raw class rates, and cannot be read alone: "
    return [tag("p", words, *links[1:], ".", class_="nb-caution")] if links else []


def _edits(review: Review) -> list[Element]:
    rows = [
        tag(
            "tr",
            name_cell(edit.features),
            tag("td", edit.action),
            tag("td", f"{edit.cells:,}"),
            tag("td", f"{edit.largest_change:.2f}"),
        )
        for edit in review.edits
    ]
    titles = headings("term", "edit", "cells changed", "largest change")
    words = (
        "These changes were made after the fit, in this order. A change is in "
        "log-odds. A column's interactions stay unless they are listed too."
    )
    return [tag("h2", "Edits"), note(words), table(titles, rows, "nb-edits")] * bool(
        rows
    )


def _rules(review: Review) -> list[Element]:
    rules = review.rules | {"Decisions": _decisions(review)}
    entries = (tag("div", tag("dt", k), tag("dd", v)) for k, v in rules.items())
    parts = [tag("h2", "Constraints and costs"), tag("dl", *entries)]
    if review.costs is not None:
        shown = review.classes[:_MOST_COSTS]
        rows = (
            tag(
                "tr",
                name_cell(label),
                *(tag("td", f"{v:g}") for v in own[: len(shown)]),
            )
            for label, own in zip(shown, review.costs, strict=False)
        )
        titles = headings("true class", *(f"cost of predicting {c}" for c in shown))
        parts += [table(titles, rows, "nb-costs"), *_rest(shown, review.classes)]
    return parts


def _decisions(review: Review) -> str:
    costs, classes, yes = review.costs, review.classes, review.positive
    if costs is None:
        return "The most probable class is predicted: all mistakes cost the same."
    words = "The class of lowest expected cost is predicted."
    if len(classes) == 2:
        no = 1 - yes
        alarm, miss = costs[no, yes] - costs[no, no], costs[yes, no] - costs[yes, yes]
        words += (
            f" That is {classes[yes]} where its probability is above "
            f"{alarm / (alarm + miss):.3g}."
        )
    return words


def _rest(shown: Sized, every: Sized) -> list[Element]:
    """Say so, if a table of the ``shown`` leaves some of ``every`` out."""
    n, total = len(shown), len(every)
    return [note(f"These are {n:,} of {total:,}.")] * (n < total)


def _share(part: float, whole: float = 1) -> Element:
    return tag("td", f"{part / whole:.1%}" if whole and part == part else "–")


def _performance(found: Performance) -> list[Element]:
    lines = found.by_class
    shown, rest = np.arange(len(lines["rows"])), []
    if len(shown) > _MOST_LINES:
        rest = [
            note(
                f"These are the {_MOST_LINES} of {len(shown):,} with the lowest recall."
            )
        ]
        # A class with no rows here has no recall, and comes last.
        recall = np.where(lines["rows"], lines["right"] / lines["rows"].clip(1), np.inf)
        shown = np.argsort(recall, kind="stable")[:_MOST_LINES]
    rows = (
        tag(
            "tr",
            name_cell(str(lines["class"][c])),
            *(
                tag("td", f"{lines[k][c]:,.0f}")
                for k in ("rows", "expected", "predicted")
            ),
            _share(lines["right"][c], lines["rows"][c]),
            _share(lines["right"][c], lines["predicted"][c]),
        )
        for c in shown
    )
    titles = headings("class", "rows", "expected", "predicted", "recall", "precision")
    overall = listing([f"{name} {value:.3f}" for name, value in found.overall.items()])
    labels = f"Predicted probability of {found.event}", "How often it was so"
    caption = (
        "A dot is about a tenth of the rows. On the diagonal, a probability means what "
        "it says."
    )
    return [
        tag("h2", "Performance"),
        tag("p", f"On these rows: {overall}."),
        table(titles, rows, "nb-classes"),
        *rest,
        note(
            "Expected is the sum of a class's probabilities. Rows that the model was "
            "trained on would flatter it."
        ),
        tag("h2", "Calibration"),
        tag(
            "figure",
            reliability(None, found.calibration, labels),
            tag("figcaption", note(caption)),
            class_="nb-reliability",
        ),
    ]


def _drift_row(name: str, stability: float, drifted: bool, *cells: Element) -> Element:
    return tag(
        "tr",
        name_cell(name, *[tag("small", "drifted")] * drifted),
        tag("td", f"{stability:.3f}"),
        *cells,
        class_="nb-drifted" * drifted,
    )


def _drift(drift: Table, review: Review) -> list[Element]:
    order = np.lexsort((-drift["stability"], ~drift["drifted"]))
    used = order[review.columns["read_as"][order] != UNUSED]
    shown = used[:_MOST_LINES]
    rows = (
        _drift_row(
            drift["feature"][c],
            drift["stability"][c],
            bool(drift["drifted"][c]),
            tag("td", f"{round(drift['shift'][c], 3) + 0.0:+.3f}"),
            *(_share(drift[k][c]) for k in ("missing", "missing_before", "unseen")),
        )
        for c in shown
    )
    shift = "Shift is the most that a column has moved any mean log-odds."
    if len(review.classes) == 2:
        shift = (
            f"The mean log-odds of {review.classes[review.positive]} have moved by "
            f"{drift['shift'].sum():+.3f}, and the shifts are each column's part."
        )
    titles = "column", "stability", "shift", "missing", "missing before", "unseen"
    whole = [table(headings(*titles), rows, "nb-drift"), *_rest(shown, used)]
    return [
        tag("h2", "Drift"),
        note(
            "Stability is the population stability index against training. A column "
            f"has drifted where that is at least 0.1, and beyond chance. {shift}"
        ),
        tag(
            "details",
            tag("summary", "Column by column"),
            *whole,
            **({"open": ""} if drift["drifted"].any() else {}),
        ),
        *_score_drift(review),
    ]


def _score_drift(review: Review) -> list[Element]:
    if (drift := review.score_drift) is None:
        words = "The predictions were not checked, as an edit was made without X and y."
        return [note(words)] * bool(review.edits)
    moves = np.abs(drift["now"] - drift["before"]).round(9)
    by_class = 1 + np.lexsort((-moves[1:], ~drift["drifted"][1:]))
    shown = [0, *by_class[:_MOST_PREDICTED].tolist()]
    rows = (
        _drift_row(
            drift["measure"][i],
            drift["stability"][i],
            bool(drift["drifted"][i]),
            *(_share(drift[k][i]) for k in ("before", "now")),
        )
        for i in shown
    )
    return [
        tag("h3", "The predictions"),
        table(headings("measure", "stability", "before", "now"), rows, "nb-drift"),
        *_rest(shown[1:], by_class),
        note(
            "Before is on training rows that the model had not seen. The first line is "
            "a mean. The others are shares of the rows, with the stability of their "
            "whole mix."
        ),
    ]


def _terms(review: Review) -> list[Element]:
    terms = review.terms
    largest = max((term.importance for term in terms), default=0) or 1

    def line(t: int) -> Element:
        term, share = terms[t], terms[t].importance / largest
        return tag(
            "tr",
            name_cell(tag("a", _review_terms.title(term), href=f"#term-{t}")),
            tag("td", f"{term.importance:.3f}"),
            tag("td", step_bar(share, share, None), class_="nb-bar"),
        )

    rows = map(line, range(min(len(terms), _MOST_LINES)))
    figures = (
        tag(
            "figure",
            tag("h3", _review_terms.title(term), id=f"term-{t}"),
            *_review_terms.figure(term),
            class_="nb-wide" * _review_terms.is_wide(term),
        )
        # Single columns come first, so that their curves lie side by side.
        for t, term in sorted(enumerate(terms), key=lambda e: len(e[1].names) > 1)
    )
    words = (
        "A row's score is the sum of its terms. Bands and small numbers are 95% "
        "intervals. On a curve, bins are equally wide and hold their right edges. A "
        "raw rate is a class's plain share of the training rows with that value, where "
        f"there are {LEAST_RATED_ROWS} or more."
    )
    if len(review.classes) != 2:
        words += (
            " Each term is shown for the classes that it moves most, against the mean "
            "of all classes."
        )
    if len(terms) < review.n_terms:
        words += (
            f" These are the leading {len(terms):,} of {review.n_terms:,} terms; "
            "term_table gives any other."
        )
    return [
        tag("h2", "The leading terms"),
        note("Importance is a term's mean move of the log-odds on the training rows."),
        table([*headings("term", "importance"), tag("td")], rows, "nb-importances"),
        tag("h2", "Each term"),
        note(words),
        tag("div", *figures, class_="nb-figures"),
    ]
