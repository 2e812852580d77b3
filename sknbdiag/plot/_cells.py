"""The plot of one pair's cells, class by class, as the report has them too."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from .._diagnostics._estimator import DependencyDiagnostics, analysis_of, findings_of
from .._diagnostics._shown import shown_pair
from .._diagnostics.pairs._cells import PairCells
from .._utils._parameters import check_parameter, integer
from ._drawing import GREY, LITERAL, axes, shorten, wrap


def pair_cells(
    diagnostics: DependencyDiagnostics,
    pair: Any = None,
    *,
    classes: Sequence[Any] | None = None,
    max_levels: int = 12,
    ax: Axes | None = None,
) -> Axes:
    """Plot how far each pair of values is from independence, in each class.

    The colour is δ_s, the ``score_error`` of ``schemata``: red where two values come
    together more often than naive Bayes expects, and blue where less often. A dot
    marks abs(ε) above ``min_epsilon``. Errors that are alike in all classes cancel.

    Parameters
    ----------
    diagnostics : DependencyDiagnostics
        Fitted.
    pair : two feature names, or column indices, default=None
        The features of the rows and of the columns. None is the first of ``pairs_``.
    classes : list of labels, default=None
        The classes to show, side by side. None is all or, of more than four, the
        four that hold most of the pair's dependence.
    max_levels : int, default=12
        A feature with more levels shows its commonest.
    ax : matplotlib Axes, default=None
        Where to draw. None makes a new figure.

    Returns
    -------
    matplotlib Axes

    See Also
    --------
    harm_map : All the pairs at once.

    Examples
    --------
    >>> import matplotlib.pyplot as plt
    >>> from sklearn.datasets import load_iris
    >>> from sknbdiag import DependencyDiagnostics, plot
    >>> diagnostics = DependencyDiagnostics().fit(*load_iris(return_X_y=True))
    >>> ax = plot.pair_cells(diagnostics, (0, 1), classes=[0, 2])
    >>> plt.close(ax.figure)
    """
    pairs = findings_of(diagnostics).pairs
    check_parameter("pair_cells", "max_levels", max_levels, integer(1))
    if pair is None:
        if not len(pairs["gain"]):
            raise ValueError("There is no pair to plot: pairs_ is empty.")
        pair = pairs["feature_a"][0], pairs["feature_b"][0]
    cells = shown_pair(analysis_of(diagnostics), pair, classes, max_levels)
    n_classes, height, width = cells.score_error.shape
    rows, columns = (shorten(levels, 24) for levels in cells.levels)
    panel = max(0.18 * (width + 1), 4.4 / n_classes, 1.6)
    ax = axes(
        ax,
        1.9 + 0.07 * max(map(len, rows)) + n_classes * panel,
        1.5 + 0.07 * max(map(len, columns)) + max(0.22 * height, 2),
    )

    # The classes' panels share the Axes, with a space between them.
    starts = np.arange(n_classes) * (width + max(0.08 * width, 0.25))
    for start, errors, marked in zip(
        starts, cells.score_error, cells.significant, strict=True
    ):
        mesh = ax.pcolormesh(
            start + np.arange(width + 1) - 0.5,
            np.arange(height + 1) - 0.5,
            errors,
            cmap="RdBu_r",
            vmin=-cells.limit,
            vmax=cells.limit,
            edgecolors=(GREY, 0.25),
            linewidth=0.3,
        )
        y, x = np.nonzero(marked)
        ax.scatter(start + x, y, s=14, c="black", edgecolors="white", linewidths=0.6)
    ax.set_xlim(-0.5, starts[-1] + width - 0.5)
    ax.set_ylim(height - 0.5, -0.5)
    ax.grid(False)
    ax.spines[:].set_visible(False)
    ax.figure.colorbar(mesh, ax=ax, pad=0.02, label="ln(observed / expected), smoothed")

    style = {"fontsize": "small", **LITERAL}
    upright = 0.08 * max(map(len, columns)) * (width + 1) < panel
    ticks = np.add.outer(starts, np.arange(width)).ravel()
    ax.set_xticks(ticks, columns * n_classes, rotation=0 if upright else 90, **style)
    ax.set_yticks(range(height), rows, **style)
    headings = shorten(cells.classes, int(11 * panel))
    top = ax.secondary_xaxis("top")
    top.set_xticks(starts + (width - 1) / 2, headings, weight="bold", **style)
    top.tick_params(length=0)
    top.spines[:].set_visible(False)
    first, second = shorten(cells.features, 30)
    ax.set_ylabel(first, **LITERAL)
    ax.set_xlabel(second, **LITERAL)
    ax.set_title(_title(cells, first, second, int(14 * n_classes * panel)), **style)
    return ax


def _title(cells: PairCells, first: str, second: str, width: int) -> str:
    title = "A panel for each class. Dots mark significant cells."
    if not cells.omitted:
        return title
    shown = ", ".join(cells.omitted)
    for name, short in zip(cells.features, (first, second), strict=True):
        shown = shown.replace(name, short)
    return wrap(f"{title} Shown: {shown}.", width, 5)
