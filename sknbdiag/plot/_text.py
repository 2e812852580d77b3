"""What a model reads in a text column: each class's words, and one document's."""

import re
import unicodedata
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.offsetbox import AnchoredOffsetbox, HPacker, TextArea, VPacker

from .._additive._shown import (
    against_the_rest,
    chosen_classes,
    class_words,
    most_moved_classes,
)
from .._additive._text_term import TextTerm
from .._classifiers._base import model_of
from .._columns._input import read_input
from .._columns._settings import column_position
from .._diagnostics._text import shaded
from .._utils._parameters import check_parameter, integer
from ._drawing import BLUE, LITERAL, RED, axes, one_line, shorten
from ._waterfall import as_table

#: The bars of all the classes together, and the classes that are drawn by default.
_MOST_BARS, _MOST_CLASSES = 30, 6
#: The letters on a line of a document.
_LINE = 76


def draw_words(term: TextTerm, name: str, labels: Any, classes: Any, ax: Any) -> Axes:
    """Draw `term`'s picture of a text column."""
    chosen = most_moved_classes(term, _MOST_CLASSES)
    if classes is not None:
        chosen = chosen_classes(labels, classes)
    found = class_words(term, labels, chosen, max(_MOST_BARS // len(chosen), 1))
    words = [word for own in found for word in own.words]
    ax, top = axes(ax, 6.5, 1.1 + 0.21 * len(words)), 0
    for own, c, label in zip(found, chosen, shorten(labels[chosen], 24), strict=True):
        colour = (BLUE, RED)[c] if len(labels) == 2 else f"C{len(ax.containers)}"
        ax.barh(
            top + np.arange(len(own.words)), own.values, 0.7, color=colour, label=label
        )
        top += len(own.words)
    ax.set_yticks(range(top), shorten(words, 28), fontsize="small", **LITERAL)
    ax.set_ylim(top - 0.4, -0.6)
    legend = ax.legend(
        ax.containers,
        shorten(labels[chosen], 24),
        loc="upper left",
        bbox_to_anchor=(1, 1),
    )
    for text in legend.get_texts():
        text.set(fontsize="small", **LITERAL)
    ax.set_xlabel("Value for the class, against the others")
    ax.set_title(f"The words of {shorten([name], 40)[0]}", fontsize="medium", **LITERAL)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def document(
    classifier: Any,
    row: Any,
    *,
    column: str | int | None = None,
    label: Any = None,
    max_lines: int = 20,
    ax: Axes | None = None,
) -> Axes:
    """Plot one row's text, with each word shaded by its part of a class's score.

    Red speaks for the class, and blue against it. A bigram's part is shared between its
    words, and a word has those of its character n-grams.

    Parameters
    ----------
    classifier : classifier of this package
        Fitted, with a text column.
    row : str, table of shape (1, n_features), or one row's values
        As for `waterfall`.
    column : str, int or None, default=None
        The text column, by name or position. None is the one with the longest text.
    label : label or None, default=None
        The class. None is the second of two, as in ``decision_function``, and otherwise
        the predicted one.
    max_lines : int, default=20
        A longer text is cut short.
    ax : matplotlib Axes, default=None
        Where to draw. None makes a new figure.

    Returns
    -------
    matplotlib Axes

    See Also
    --------
    term : The words that speak for each class.
    waterfall : The same parts as bars, beside the other columns'.

    Examples
    --------
    >>> import matplotlib.pyplot as plt
    >>> from sknbdiag import NaiveBayes, plot
    >>> texts = ["a fine film", "fine acting", "a dull film", "dull acting"]
    >>> model = NaiveBayes().fit(texts, ["good", "good", "bad", "bad"])
    >>> ax = plot.document(model, "A fine cast in a dull plot")
    >>> plt.close(ax.figure)
    """
    model, row = model_of(classifier), as_table(row)
    encoder = model.encoder
    check_parameter("document", "max_lines", max_lines, integer(1))
    proba = classifier.predict_proba(row)
    if len(proba) != 1:
        raise ValueError(f"row must be one row, such as X[:1]. Got {len(proba)} rows.")
    table, labels = read_input(row, encoder.given_names), classifier.classes_
    texts = {j: encoder.texts_in(table, j).distinct[0][0] for j in model.texts}
    if column is not None:
        at = column_position(column, encoder.n_columns, encoder.given_names, "column")
        texts = {j: text for j, text in texts.items() if encoder.column_of[j] == at}
    if not texts:
        what = "no column" if column is None else f"no column {column!r}"
        raise ValueError(f"This {type(classifier).__name__} reads {what} as text.")
    c = 1 if len(labels) == 2 else int(proba.argmax())
    c = c if label is None else int(chosen_classes(labels, [label])[0])
    j = max(texts, key=lambda j: len(texts[j]))
    pieces = shaded(model.texts[j], texts[j], c)
    strongest = max((abs(part) for _, part in pieces), default=0) or 1

    def box(text: str, part: float) -> TextArea:
        shade = to_rgba(RED if part > 0 else BLUE, 0.6 * abs(part) / strongest)
        patch = {"facecolor": shade, "linewidth": 0, "pad": 1.5}
        return TextArea(text, textprops={"bbox": patch, "fontsize": 10, **LITERAL})

    lines = _lines(pieces, max_lines)
    ax = axes(ax, 7, 0.6 + 0.24 * len(lines))
    packed = [
        HPacker(0, 0, children=[box(*piece) for piece in line], align="baseline")
        for line in lines
    ]
    page = VPacker(0, 6, children=[*packed], align="left")
    ax.add_artist(AnchoredOffsetbox("upper left", child=page, frameon=False, pad=0))
    ax.set_axis_off()
    name, total = shorten([labels[c]], 24)[0], sum(part for _, part in pieces)
    title = f"P({name}) = {proba[0, c]:.3f}. The words add {total:+.2f}"
    if (meaning := model.texts[j].meaning) is not None:
        (part,) = against_the_rest(meaning.scores(encoder.texts_in(table, j)), c)
        title += f", and the meaning {part:+.2f}"
    ax.set_title(title, fontsize="medium", loc="left", **LITERAL)
    return ax


def _lines(pieces: list[tuple[str, float]], most: int) -> list[list[tuple[str, float]]]:
    """Break the pieces into lines. A wide letter, as in Chinese, takes two places."""
    lines: list[list[tuple[str, float]]] = [[("", 0.0)]]
    used = 0
    for text, part in pieces:
        # Words that the model does not know may lie in one long piece.
        for word in re.findall(r"\s+|\S{1,30}", text):
            word = " " if word.isspace() else one_line(word)
            width = sum(1 + (unicodedata.east_asian_width(c) == "W") for c in word)
            if used + width > _LINE and word != " ":
                if len(lines) == most:
                    return [*lines[:-1], [*lines[-1], ("…", 0.0)]]
                lines, used = [*lines, []], 0
            lines[-1].append((word, part))
            used += width
    return lines
