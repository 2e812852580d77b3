"""What the plots and the HTML report both show, as plain arrays.

Those two do not import each other, and only this module reads the private state of
a fitted `DependencyDiagnostics` for them.
"""

import calendar
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils.validation import check_is_fitted

from ._diagnostics._estimator import DependencyDiagnostics
from ._encoding._features import INFREQUENT, MISSING, Bins
from ._parameters import is_sequence
from ._typing import Array

_CALENDAR_NAMES = [
    [name.casefold() for name in names]
    for names in (
        calendar.month_abbr,
        calendar.month_name,
        calendar.day_abbr,
        calendar.day_name,
    )
]
_NUMBER = re.compile(r"((?:^-)?\d+(?:\.\d+)?)")


def check_diagnostics(diagnostics: Any) -> None:
    if not isinstance(diagnostics, DependencyDiagnostics):
        raise TypeError(
            "Expected a fitted DependencyDiagnostics. Got "
            f"{type(diagnostics).__name__}."
        )
    check_is_fitted(diagnostics)


class RowScores(NamedTuple):
    """S_NB, ΔS_total and |ΔS_total| of some training rows.

    ``cancelled`` is the share of the error that cancels, over the whole sample.
    """

    naive: Array
    signed: Array
    absolute: Array
    cancelled: float

    @classmethod
    def of(cls, diagnostics: DependencyDiagnostics) -> "RowScores":
        check_diagnostics(diagnostics)
        naive, signed, absolute = diagnostics._findings.row_scores
        return cls(naive, signed, absolute, diagnostics._findings.cancelled)

    @property
    def corrected(self) -> Array:
        return self.naive + self.signed

    @property
    def flipped(self) -> Array:
        """Whether the correction takes a row's score across zero."""
        return self.naive * self.corrected < 0


def contrast(classes: Sequence[Any]) -> str:
    """Say which two classes a row's score compares."""
    if len(classes) == 2:
        return f"{classes[1]} against {classes[0]}"
    return "naive Bayes's first class against its second"


class PairGrid(NamedTuple):
    """A pair's cells, as arrays by class, level of the first and of the second.

    ``omitted`` says which levels and classes were left out, if any.
    """

    features: tuple[str, str]
    levels: tuple[list[str], list[str]]
    classes: Array
    observed: Array
    expected: Array
    score_error: Array
    significant: Array
    omitted: list[str]

    @classmethod
    def of(
        cls,
        diagnostics: DependencyDiagnostics,
        pair: Any,
        classes: Sequence[Any] | None,
        max_levels: int,
        max_classes: int = 4,
    ) -> "PairGrid":
        """Keep the commonest levels and, by default, the most dependent classes."""
        table = diagnostics.schemata(top=None, pair=pair)
        if not len(table["count"]):
            raise ValueError(
                f"The pair {pair!r} has no cells: a feature has only one level."
            )
        a, b = table["feature_a"][0], table["feature_b"][0]
        labels, omitted = diagnostics.classes_, []
        levels, positions = [], []
        for name, values in (a, table["value_a"]), (b, table["value_b"]):
            ordered = _ordered_levels(diagnostics, name, set(values))
            weights = np.bincount(_positions(ordered, values), table["count"])
            levels.append([ordered[i] for i in _largest(weights, max_levels)])
            positions.append(_positions(levels[-1], values))
            if len(ordered) > max_levels:
                omitted.append(
                    f"the {max_levels} commonest of {len(ordered)} levels of {name}"
                )
        of_class = _positions(labels.tolist(), table["class"].tolist())
        if classes is not None:
            chosen = class_positions(labels, classes)
        else:
            dependence = np.bincount(of_class, table["count"] * table["score_error"])
            chosen = _largest(dependence, max_classes)
            if len(labels) > max_classes:
                omitted.append(
                    f"the {max_classes} most dependent of {len(labels)} classes"
                )
        kept = (positions[0] >= 0) & (positions[1] >= 0)

        def grid(column: str) -> Array:
            cells = np.zeros((len(labels), len(levels[0]), len(levels[1])))
            at = of_class[kept], positions[0][kept], positions[1][kept]
            cells[at] = table[column][kept]
            return cells[chosen]

        return cls(
            (a, b),
            (levels[0], levels[1]),
            labels[chosen],
            grid("count"),
            grid("expected"),
            grid("score_error"),
            np.abs(grid("epsilon")) > diagnostics._settings["min_epsilon"],
            omitted,
        )

    @property
    def limit(self) -> float:
        """The end of a colour scale, wide enough to leave mere noise pale."""
        return max(float(np.abs(self.score_error).max()), 1.0)


def class_positions(known: Array, classes: Any) -> Array:
    """Return where the labels that the user chose are in ``classes_``."""
    labels = known.tolist()
    if not is_sequence(classes) or not len(classes):
        raise ValueError(f"classes must be a list of class labels. Got {classes!r}.")
    for label in classes:
        if label not in labels:
            raise ValueError(f"classes holds {label!r}; expected some of {labels}.")
    return np.array([labels.index(label) for label in classes])


def _positions(items: Sequence[Any], values: Any) -> Array:
    position = {item: i for i, item in enumerate(items)}
    return np.array([position.get(value, -1) for value in values])


def _largest(values: Array, most: int) -> Array:
    return np.sort(np.argsort(-values, kind="stable")[:most])


def _ordered_levels(
    diagnostics: DependencyDiagnostics, name: str, present: set[str]
) -> list[str]:
    """Order bins and numbers by value, months and days by date, and text as read."""
    encoder = diagnostics._encoder
    feature = encoder.features[encoder.names.tolist().index(name)]
    labels = [label for label in dict.fromkeys(feature.labels()) if label in present]
    if isinstance(feature, Bins) or not any(isinstance(v, str) for v in feature.values):
        return labels
    last = [label for label in labels if label in (INFREQUENT, MISSING)]
    words = [label for label in labels if label not in last]
    for names in _CALENDAR_NAMES:
        if all(word.casefold() in names for word in words):
            return sorted(words, key=lambda word: names.index(word.casefold())) + last
    return sorted(words, key=_reading_order) + last


def _reading_order(text: str) -> list[Any]:
    """Sort "5-9" before "10-14"."""
    parts = _NUMBER.split(text.casefold())
    return [float(part) if i % 2 else part for i, part in enumerate(parts)]
