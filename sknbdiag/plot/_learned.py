"""What a fitted model learned: its terms by importance, and one term's values."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm
from matplotlib.dates import ConciseDateFormatter

from .._base._parameters import check_parameter, integer
from .._base._typing import Floats, Ints
from .._encoding._encoder import Encoder
from .._encoding._features import Bins
from .._findings._pair_cells import chosen_classes
from .._models._additive import Term, shown_values
from .._models._classifier import importances_of, text_terms
from .._models._readable import additive_form, axis_labels, axis_levels, term_of
from ._drawing import BLUE, GREY, LITERAL, RED, axes, shorten
from ._text import draw_words

#: The most categories on an axis, panels of a triple, and classes drawn by default.
_MOST_LEVELS, _MOST_PANELS, _MOST_CLASSES = 24, 4, 6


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
    found, encoder = importances_of(classifier)
    check_parameter("importances", "top", top, integer(1))
    terms, sizes = zip(*found.leading(top), strict=True)
    used = sorted({j for term in terms for j in term})
    names = dict(zip(used, shorten(encoder.names[used], 24), strict=True))
    ax = axes(ax, 7.5, 1.1 + 0.27 * len(terms))
    colours = [BLUE if len(term) == 1 else RED for term in terms]
    ax.barh(range(len(terms)), sizes, height=0.7, color=colours)
    labels = [" × ".join(names[j] for j in term) for term in terms]
    ax.set_yticks(range(len(terms)), labels, fontsize="small", **LITERAL)
    ax.set_ylim(len(terms) - 0.4, -0.6)
    ax.set_xlabel("Mean move of the log-odds")
    n_terms = len(found.singles) + len(found.interactions)
    ax.set_title(f"The leading {len(terms)} of {n_terms:,} terms", fontsize="medium")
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
    encoder = additive_form(classifier, "plot.term")[1]
    held, labels = term_of(classifier, features), classifier.classes_
    if len(held.features) == 1 and not held.values.size:  # a text with no categories
        (j,) = held.features
        if (words := text_terms(classifier).get(j)) is None:
            raise ValueError(f"The model does not read {encoder.names[j]!r}.")
        return draw_words(words, encoder.names[j], labels, classes, ax)
    assert held.counts is not None
    assert held.margins is not None
    values, is_single = shown_values(held.values), len(held.features) == 1
    if len(labels) == 2:
        chosen, names = np.zeros(1, int), shorten(labels[1:], 24)
    else:
        # What moves all classes alike moves no prediction.
        values = values - values.mean(axis=-1, keepdims=True)
        moves = np.tensordot(held.counts, np.abs(values), held.counts.ndim)
        chosen = np.sort(np.argsort(-moves)[: _MOST_CLASSES if is_single else 1])
        chosen = chosen if classes is None else chosen_classes(labels, classes)
        names = shorten(labels[chosen], 24)
    held = held._replace(values=values[..., chosen], margins=held.margins[..., chosen])
    unit = f"Log-odds of {names[0]}" if len(labels) == 2 else "Log score"
    if not is_single:
        if len(chosen) > 1:
            raise ValueError("A map shows one class: pass classes=[label].")
        return _map(held, encoder, unit + f" of {names[0]}" * (len(labels) != 2), ax)
    draw = _curve if isinstance(encoder.features[held.features[0]], Bins) else _bars
    ax = draw(held, encoder, names, unit, ax)
    if len(labels) != 2:
        for text in ax.legend(
            ax.containers or ax.lines[: len(names)], names
        ).get_texts():
            text.set(fontsize="small", **LITERAL)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def _colours(n: int) -> list[str]:
    return [BLUE] if n == 1 else [f"C{i}" for i in range(n)]


def _curve(held: Term, encoder: Encoder, names: list[str], unit: str, ax: Any) -> Axes:
    feature, ax = encoder.features[held.features[0]], axes(ax, 6.5, 3.8)
    assert isinstance(feature, Bins)
    assert held.margins is not None
    n = held.shape[0] - feature.has_missing
    last = [levels[-1] for levels in axis_levels(held, 0)[: n - 1]]
    # The end bins are open, so they are drawn a little past the outermost cuts.
    known = feature.cuts if feature.values is None else feature.values
    known = known[np.abs(known) < 1e300]
    low, high = (known.min(), known.max()) if len(known) else (0.0, 0.0)
    pad = 0.04 * (high - low) or 0.5
    edges = np.concatenate(
        [[low - pad], feature.cuts[last].clip(low, high), [high + pad]]
    )
    gap = high + 3 * pad

    def placed(x: Any) -> Any:
        if feature.kind == "date":
            return np.asarray(x).astype(np.int64).astype("datetime64[us]")
        return np.asarray(x) / (1e6 if feature.kind == "duration" else 1)

    x, colours = placed(edges.repeat(2)[1:-1]), _colours(len(names))
    for c, colour in enumerate(colours):
        value, (below, above) = held.values[:, c], held.margins[..., c].T
        ax.plot(x, value[:n].repeat(2), color=colour)
        band = (value - below)[:n].repeat(2), (value + above)[:n].repeat(2)
        ax.fill_between(x, *band, color=colour, alpha=0.18, linewidth=0)
    if feature.has_missing:
        at = placed([gap] * len(names))
        ax.scatter(at, held.values[n], c=colours, zorder=3)
        below, above = held.margins[n]
        ax.vlines(at, held.values[n] - below, held.values[n] + above, colours)
        where = ax.get_xaxis_transform()
        ax.annotate("missing", (at[0], 1), xycoords=where, ha="center", va="bottom")
    if feature.kind == "date":
        ax.xaxis.set_major_formatter(ConciseDateFormatter(ax.xaxis.get_major_locator()))
    ax.axhline(0, color=GREY, linewidth=0.8, zorder=0)
    name = shorten([encoder.names[held.features[0]]], 60)[0]
    name += f" less {feature.origin}" * bool(feature.origin)
    ax.set_xlabel(name + " (seconds)" * (feature.kind == "duration"), **LITERAL)
    ax.set_ylabel(unit, **LITERAL)
    return ax


def _shown(held: Term, encoder: Encoder, axis: int, most: int) -> tuple[Ints, str]:
    """Return the places to draw along an axis, and its title."""
    assert held.counts is not None
    j, size = held.features[axis], held.shape[axis]
    counts = np.moveaxis(held.counts, axis, 0).reshape(size, -1).sum(axis=1)
    if encoder.features[j].has_missing:
        counts[-1] = np.inf
    title = shorten([encoder.names[j]], 40)[0]
    if size <= most:
        return np.arange(size), title
    places = np.sort(np.argsort(-counts, kind="stable")[:most])
    return places, f"{title} (the commonest {most} of {size:,})"


def _bars(held: Term, encoder: Encoder, names: list[str], unit: str, ax: Any) -> Axes:
    assert held.margins is not None
    places, title = _shown(held, encoder, 0, _MOST_LEVELS)
    ax = axes(ax, 6.5, 1.3 + (0.2 + 0.1 * len(names)) * len(places))
    height, rows = 0.75 / len(names), np.arange(len(places))
    for c, colour in enumerate(_colours(len(names))):
        at, value = rows + (c - (len(names) - 1) / 2) * height, held.values[places, c]
        below, above = held.margins[places, :, c].T
        ax.barh(at, value, height, color=colour)
        ax.hlines(at, value - below, value + above, color="black", linewidth=0.9)
    labels = shorten(np.array(axis_labels(held, encoder)[0], object)[places], 30)
    ax.set_yticks(rows, labels, fontsize="small", **LITERAL)
    ax.set_ylim(len(places) - 0.5, -0.5)
    ax.axvline(0, color=GREY, linewidth=0.8)
    ax.set_xlabel(unit, **LITERAL)
    ax.set_title(title, fontsize="medium", **LITERAL)
    return ax


def _map(held: Term, encoder: Encoder, unit: str, ax: Any) -> Axes:
    """Draw the first feature down, the second across, and a panel for each third."""
    assert held.counts is not None
    most = [
        size if isinstance(encoder.features[j], Bins) else _MOST_LEVELS
        for j, size in zip(held.features, held.shape, strict=True)
    ]
    most[2:] = [min(size, 3 * _MOST_PANELS) for size in most[2:]]
    places, titles = zip(
        *(_shown(held, encoder, axis, n) for axis, n in enumerate(most)), strict=True
    )
    labels = [
        shorten(np.array(words, object)[at], 22)
        for words, at in zip(axis_labels(held, encoder), places, strict=True)
    ]
    cells: Floats = np.where(held.counts > 0, held.values[..., 0], np.nan)[
        np.ix_(*places)
    ]
    cells = cells.reshape(len(places[0]), len(places[1]), -1)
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
        if len(held.features) == 3:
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
