"""What goes on a fitted model's review page, as plain records that `_pages` draws."""

from typing import NamedTuple

import numpy as np
from sklearn.metrics import roc_auc_score

from .._columns._input import Input
from .._columns._target import Target
from .._utils._softmax import log_softmax
from .._utils._typing import Bools, Floats, Table, Values
from ._costs import decide
from ._drift import drift_table, shifts_toward
from ._importances import ranked_terms
from ._model import AdditiveModel, Edit
from ._raw_rates import Reversal, reversal
from ._score_drift import score_drift_table
from ._shown import (
    Cells,
    ClassWords,
    Limits,
    class_words,
    most_moved_classes,
    nameable_levels,
    shown_cells,
    without_rare_words,
)
from ._term_tables import term_to_read

#: The terms of a page, and about how many values they may hold: a megabyte's worth.
_MOST_TERMS, _MOST_VALUES = 200, 12_000
#: By the number of features in a term. A number's main effect is shown whole.
_LIMITS = {
    1: Limits(3, [24], [np.inf]),
    2: Limits(1, [24, 12], [24, 12]),
    3: Limits(1, [12, 12, 6], [12, 12, 6]),
}
#: The classes whose words are shown, and the words of each.
_MOST_TEXT_CLASSES, _MOST_WORDS = 12, 15


class ShownTerm(NamedTuple):
    """A term's ``cells``, if it has any, and for a text each class's ``words``."""

    names: list[str]
    importance: float
    cells: Cells | None
    words: list[ClassWords]
    reversal: Reversal | None
    is_edited: bool


class Performance(NamedTuple):
    """Results on labelled rows.

    ``overall`` is by the metric's name. ``by_class`` has ``class``, ``rows``,
    ``predicted``, ``right`` and ``expected``, the sum of its probabilities.
    ``calibration`` is (2, points): mean probabilities of ``event``, and its shares.
    """

    overall: dict[str, float]
    by_class: Table
    event: str
    calibration: Floats


class Review(NamedTuple):
    """A model, its leading ``terms`` of ``n_terms``, and how it fares on some rows.

    ``rules`` is sentences by their subject. ``costs`` is (true, predicted) or None.
    ``drift`` is the table of that name for ``n_rows`` new rows, if any were given.
    So is ``score_drift``, if the model has `ReferenceScores` too.
    Of two classes, every figure speaks of the one at the position ``positive``.
    """

    model: str
    columns: Table
    classes: list[str]
    positive: int
    rules: dict[str, str]
    costs: Floats | None
    edits: tuple[Edit, ...]
    terms: list[ShownTerm]
    n_terms: int
    n_rows: int
    drift: Table | None
    score_drift: Table | None
    performance: Performance | None


def review(
    model: AdditiveModel,
    name: str,
    positive: int,
    rules: dict[str, str],
    costs: Floats | None,
    table: Input | None,
    target: Target | None,
    n_jobs: int | None,
) -> Review:
    """Review the model of that name, on any new rows in ``table`` and their labels."""
    drift = score_drift = performance = None
    if table is not None:
        drift = shifts_toward(
            drift_table(model, table, n_jobs), model.classes, positive
        )
    if table is not None and model.reference_scores is not None:
        score_drift = score_drift_table(model, table, costs, n_jobs)
    if table is not None and target is not None:
        log_proba = model.predict(table, log_softmax, n_jobs)
        performance = _performance(log_proba, target, costs, positive)
    return Review(
        name,
        model.encoder.columns_table(),
        list(map(str, model.classes)),
        positive,
        rules,
        costs,
        model.edits,
        *_leading_terms(model, positive),
        table.shape[0] if table else 0,
        drift,
        score_drift,
        performance,
    )


def _leading_terms(model: AdditiveModel, positive: int) -> tuple[list[ShownTerm], int]:
    """Return as many of the most important terms as fit, and how many there are."""
    ranked, terms, room = ranked_terms(model), [], _MOST_VALUES
    may_name, edited = nameable_levels(model), {edit.features for edit in model.edits}
    for features, importance in ranked[:_MOST_TERMS]:
        cells, words = (
            _cells(model, features, may_name, positive),
            _words(model, features),
        )
        names = model.encoder.names[list(features)].tolist()
        against = reversal(model, model.term(features))
        is_edited = model.encoder.joined_names(features) in edited
        terms.append(ShownTerm(names, importance, cells, words, against, is_edited))
        room -= (cells.values.size if cells else 0) + sum(len(w.words) for w in words)
        if room < 0:
            break
    return terms, len(ranked)


def _cells(
    model: AdditiveModel, features: tuple[int, ...], may_name: Bools, positive: int
) -> Cells | None:
    # The longest axis runs down the page, and the shortest makes the panels.
    order = np.argsort(np.negative(model.term(features).shape), kind="stable")
    term = term_to_read(model, tuple(features[axis] for axis in order))
    if not term.values.size:
        return None
    cells = shown_cells(model, term, _LIMITS[len(features)], None, may_name, positive)
    return cells if cells.values.size else None


def _words(model: AdditiveModel, features: tuple[int, ...]) -> list[ClassWords]:
    if len(features) > 1 or (text := model.texts.get(features[0])) is None:
        return []
    text = without_rare_words(text)
    chosen = most_moved_classes(text, _MOST_TEXT_CLASSES)
    return class_words(text, model.classes, chosen, _MOST_WORDS)


def _performance(
    log_proba: Floats, target: Target, costs: Floats | None, positive: int
) -> Performance:
    """Return the results of the (rows, classes) ``log_proba`` on these labels."""
    classes: Values = target.classes
    y, proba, n = target.labels(), np.exp(log_proba), len(classes)
    rows, predicted = np.arange(len(y)), decide(proba, costs)
    overall = {"error": np.mean(predicted != y), "log loss": -log_proba[rows, y].mean()}
    if costs is not None:
        overall["mean cost"] = costs[y, predicted].mean()
    if n == 2 and y.min() < y.max():
        overall["ROC AUC"] = roc_auc_score(y, log_proba[:, 1] - log_proba[:, 0])
    by_class = {
        "class": classes,
        "rows": np.bincount(y, None, n),
        "predicted": np.bincount(predicted, None, n),
        "right": np.bincount(y[predicted == y], None, n),
        "expected": proba.sum(axis=0),
    }
    asked = np.full(len(y), positive) if n == 2 else proba.argmax(axis=1)
    said = proba[rows, asked]
    # Equal probabilities stay together, so the rows' order cannot matter.
    tenth = np.quantile(said, np.arange(1, 10) / 10).searchsorted(said)
    sizes = np.bincount(tenth)
    sums = np.array([np.bincount(tenth, said), np.bincount(tenth, y == asked)])
    event = f"class {classes[positive]}" if n == 2 else "the likeliest class"
    return Performance(overall, by_class, event, sums[:, sizes > 0] / sizes[sizes > 0])
