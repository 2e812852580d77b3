"""The words of a text column that speak most for each class."""

from typing import Any, NamedTuple

import numpy as np

from .._base._typing import Floats, Ints
from .._encoding._tokens import RUN
from ._text_terms import TextTerm


class ClassWords(NamedTuple):
    """The ``words`` that speak most for one class, and their (words,) ``values``."""

    label: Any
    words: list[str]
    values: Floats


def class_words(
    term: TextTerm, classes: Any, chosen: Ints, top: int
) -> list[ClassWords]:
    """Return each ``chosen`` class's words and word pairs, by falling value.

    A value is against the mean of the other classes. Words are chosen by that times the
    root of their count, or those of two rows would lead.
    """
    values, vocabulary = term.with_runs(), term.vocabulary
    found = []
    for c in chosen.tolist():
        own = np.where(vocabulary.kinds == RUN, 0, against_the_rest(values, c))
        leading = np.argsort(-own * np.sqrt(term.counts), kind="stable")[:top]
        leading = leading[own[leading] * term.counts[leading] > 0]
        leading = leading[np.argsort(-own[leading], kind="stable")]
        found.append(
            ClassWords(classes[c], vocabulary.labels[leading].tolist(), own[leading])
        )
    return found


def against_the_rest(values: Floats, c: int) -> Floats:
    """Return one class's of some (n, classes) values, less the mean of the others'."""
    others = (values.sum(axis=1) - values[:, c]) / max(values.shape[1] - 1, 1)
    return values[:, c] - others
