"""What a fitted model learned: its terms by importance, and one term's values."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm
from matplotlib.dates import ConciseDateFormatter

from .._additive._importances import ranked_terms
from .._additive._shown import Axis, Cells, Limits, shown_cells
from .._additive._term_tables import find_term, term_to_read
from .._classifiers._base import model_of, tables_of
from .._utils._parameters import check_parameter, integer
from ._drawing import BLUE, GREY, LITERAL, RED, axes, shorten
from ._text import draw_words

#: The panels in a row of a triple's picture.
_MOST_PANELS = 4
#: By the number of features in a term. A triple has up to three rows of panels.
_LIMITS = {
    1: Limits(6, [24], [np.inf]),
    2: Limits(1, [24, 24], [np.inf, np.inf]),
    3: Limits(1, [24, 24, 3 * _MOST_PANELS], [np.inf, np.inf, 3 * _MOST_PANELS]),
}


def importances(classifier: Any, *, top: int = 15, ax: Axes | None = None) -> Axes:
    """Plot a model's terms, by how far each moves the score on the training rows.

    Parameters
    ----------
    classifier : classifier of this package
        Fitted. Of the models that choose or mix pairs row by row, each feature's
        strongest pair is shown.
    top : int, default=15
        How many terms to show.
    ax : matplotlib Axes, default=None
        Where to draw. None makes a new figure.

    Returns
    -------
    matplotlib Axes

    See Also
    --------
    term : Draw one of the terms.

    Examples
    --------
    >>> import matplotlib.pyplot as plt
    >>> from sklearn.datasets import load_iris
    >>> from sknbdiag import WeightedGNB, plot
    >>> ax = plot.importances(WeightedGNB().fit(*load_iris(return_X_y=True)))
    >>> plt.close(ax.figure)
    """
    model = model_of(classifier)
    check_parameter("importances", "top", top, integer(1))
    ranked = ranked_terms(model)
    terms, sizes = (
        [term for term, _ in ranked[:top]],
        [size for _, size in ranked[:top]],
    )
    used = sorted({j for term in terms for j in term})
    names = dict(zip(used, shorten(model.encoder.names[used], 24), strict=True))
    ax = axes(ax, 7.5, 1.1 + 0.27 * len(terms))
    colours = [BLUE if len(term) == 1 else RED for term in terms]
    ax.barh(range(len(terms)), sizes, height=0.7, color=colours)
    labels = [" × ".join(names[j] for j in term) for term in terms]
    ax.set_yticks(range(len(terms)), labels, fontsize="small", **LITERAL)
    ax.set_ylim(len(terms) - 0.4, -0.6)
    ax.set_xlabel("Mean move of the log-odds")
    ax.set_title(
        f"The leading {len(terms)} of {len(ranked):,} terms", fontsize="medium"
    )
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def term(
    classifier: Any, *features: str | int, classes: Any = None, ax: Axes | None = None
) -> Axes:
    """Plot what a model holds for one feature or one interaction; see ``term_table``.

    A number is a curve with its 95% band, and a category is bars. A pair is a map, and
    a triple a map for each level of its last feature. Missing has a place of its own.
    Of many categories, the commonest are shown. A text is the words that speak most
    for each class.

    Parameters
    ----------
    classifier : NaiveBayes, TAN or WeightedGNB
        Fitted.
    *features : str or int
        One to three columns, by name or position.
    classes : list of labels, default=None
        With over two classes, those to show: by default the six that a single feature
        moves most, or the one that an interaction does.
    ax : matplotlib Axes, default=None
        Where to draw. None makes a new figure.

    Returns
    -------
    matplotlib Axes

    See Also
    --------
    importances : Which terms to look at.

    Examples
    --------
    >>> import matplotlib.pyplot as plt
    >>> from sklearn.datasets import load_iris
    >>> from sknbdiag import WeightedGNB, plot
    >>> ax = plot.term(WeightedGNB().fit(*load_iris(return_X_y=True)), 2)
    >>> plt.close(ax.figure)
    """
    model = tables_of(classifier, "plot.term")
    held = term_to_read(model, find_term(model, features))
    if not held.values.size:  # a text with no categories, or an unused column
        name = model.encoder.names[j := held.features[0]]
        if j not in model.texts:
            raise ValueError(f"The model does not read {name!r}.")
        return draw_words(model.texts[j], name, model.classes, classes, ax)
    cells = shown_cells(model, held, _LIMITS[len(held.features)], classes)
    names = shorten(cells.classes, 24)
    unit = f"Log-odds of {names[0]}" if cells.are_odds else "Log score"

    if len(cells.axes) > 1:
        if len(names) > 1:
            raise ValueError("A map shows one class: pass classes=[label].")
        return _map(cells, unit if cells.are_odds else f"{unit} of {names[0]}", ax)
    ax = (_curve if cells.axes[0].bins else _bars)(cells, unit, ax)
    if not cells.are_odds:
        legend = ax.legend(ax.containers or ax.lines[: len(names)], names)
        for text in legend.get_texts():
            text.set(fontsize="small", **LITERAL)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def _colours(n: int) -> list[str]:
    return [BLUE] if n == 1 else [f"C{i}" for i in range(n)]


def _curve(cells: Cells, unit: str, ax: Any) -> Axes:
    (axis,), ax = cells.axes, axes(ax, 6.5, 3.8)
    assert axis.bins is not None
    kind, origin, borders, _ = axis.bins

    def placed(x: Any) -> Any:
        if kind == "date":
            return np.asarray(x).astype(np.int64).astype("datetime64[us]")
        return np.asarray(x) / (1e6 if kind == "duration" else 1)

    n, colours = len(borders) - 1, _colours(len(cells.classes))
    x = placed(borders.repeat(2)[1:-1])
    for c, colour in enumerate(colours):
        ax.plot(x, cells.values[:n, c].repeat(2), color=colour)
        band = cells.low[:n, c].repeat(2), cells.high[:n, c].repeat(2)
        ax.fill_between(x, *band, color=colour, alpha=0.18, linewidth=0)
    if axis.has_missing:
        at = placed([borders[-1] + 0.075 * np.ptp(borders)] * len(colours))
        ax.scatter(at, cells.values[n], c=colours, zorder=3)
        ax.vlines(at, cells.low[n], cells.high[n], colours)
        where = ax.get_xaxis_transform()
        ax.annotate("missing", (at[0], 1), xycoords=where, ha="center", va="bottom")
    if kind == "date":
        ax.xaxis.set_major_formatter(ConciseDateFormatter(ax.xaxis.get_major_locator()))
    ax.axhline(0, color=GREY, linewidth=0.8, zorder=0)
    name = shorten([axis.name], 60)[0] + f" less {origin}" * bool(origin)
    ax.set_xlabel(name + " (seconds)" * (kind == "duration"), **LITERAL)
    ax.set_ylabel(unit, **LITERAL)
    return ax


def _title(axis: Axis) -> str:
    rest = f" (the commonest {len(axis.labels)} of {axis.size:,})"
    return shorten([axis.name], 40)[0] + rest * (len(axis.labels) < axis.size)


def _bars(cells: Cells, unit: str, ax: Any) -> Axes:
    (axis,), n_classes = cells.axes, len(cells.classes)
    ax = axes(ax, 6.5, 1.3 + (0.2 + 0.1 * n_classes) * len(axis.labels))
    height, rows = 0.75 / n_classes, np.arange(len(axis.labels))
    for c, colour in enumerate(_colours(n_classes)):
        at = rows + (c - (n_classes - 1) / 2) * height
        ax.barh(at, cells.values[:, c], height, color=colour)
        ax.hlines(at, cells.low[:, c], cells.high[:, c], color="black", linewidth=0.9)
    ax.set_yticks(rows, shorten(axis.labels, 30), fontsize="small", **LITERAL)
    ax.set_ylim(len(rows) - 0.5, -0.5)
    ax.axvline(0, color=GREY, linewidth=0.8)
    ax.set_xlabel(unit, **LITERAL)
    ax.set_title(_title(axis), fontsize="medium", **LITERAL)
    return ax


def _map(shown: Cells, unit: str, ax: Any) -> Axes:
    """Draw the first feature down, the second across, and a panel for each third."""
    titles = [_title(axis) for axis in shown.axes]
    labels = [shorten(axis.labels, 22) for axis in shown.axes]
    cells = np.where(shown.counts == 0, np.nan, shown.values[..., 0])
    cells = cells.reshape(len(labels[0]), len(labels[1]), -1)
    height, width, n_panels = cells.shape
    across = min(n_panels, _MOST_PANELS)
    down = -(-n_panels // across)
    ax = axes(ax, 3.6 + max(3.4, 1.9 * across), 2 + max(2.8, 2 * down))
    # The panels share the Axes, with gaps between them.
    lefts = np.arange(across) * 1.1 * width
    tops = np.arange(down) * 1.25 * height
    norm = CenteredNorm(halfrange=np.abs(np.nan_to_num(cells)).max() or 1)
    style: dict[str, Any] = {
        "fontsize": "x-small" if n_panels > 1 else "small",
        **LITERAL,
    }
    for k in range(n_panels):
        x, y = lefts[k % across] - 0.5, tops[k // across] - 0.5
        corners = x + np.arange(width + 1), y + np.arange(height + 1)
        ax.fill_between(
            corners[0][[0, -1]], y, y + height, color=GREY, alpha=0.45, lw=0
        )
        mesh = ax.pcolormesh(
            *corners, cells[..., k], cmap="RdBu_r", norm=norm, zorder=2
        )
        if len(labels) == 3:
            ax.text(x + width / 2, y, labels[2][k], ha="center", va="bottom", **style)
    for set_ticks, starts, words, turn, room in (
        (ax.set_yticks, tops, labels[0], 0, 18 // down + 2),
        (ax.set_xticks, lefts, labels[1], 90, 18 // across + 4),
    ):
        at = np.unique(np.linspace(0, len(words) - 1, room).round().astype(int))
        ticks = np.add.outer(starts, at).ravel()
        set_ticks(ticks, [words[i] for i in at] * len(starts), rotation=turn, **style)
    ax.set_xlim(-0.5, lefts[-1] + width - 0.5)
    ax.set_ylim(tops[-1] + height - 0.5, -0.5 - 0.12 * height * (n_panels > 1))
    ax.spines[:].set_visible(False)
    ax.figure.colorbar(mesh, ax=ax, pad=0.02).set_label(unit, **LITERAL)
    ax.set_ylabel(titles[0], **LITERAL)
    ax.set_xlabel(titles[1], **LITERAL)
    notes = [f"A panel for each {title}." for title in titles[2:]]
    notes += ["No training row is in a grey cell."] * bool(np.isnan(cells).any())
    ax.set_title(" ".join(notes), fontsize="small", **LITERAL)
    return ax
