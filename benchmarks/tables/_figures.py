"""Figures 8 and 9."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from .. import _datasets

Y_LABEL = "error relative to naive Bayes (%)"
# Places for a point's name, nearest first: an offset in points, and the alignment.
_PLACES = [
    ((side * 5, rise), "left" if side > 0 else "right")
    for rise in (0, 3, -3, 10, -10, 16, -16, 22, -22, 30, -30)
    for side in (1, -1)
]


def scatter(panels: dict[str, tuple[pd.Series, pd.Series]], x_label: str) -> Figure:
    """Plot a point per data set, with lines fitted with Ionosphere and without."""
    figure = Figure(figsize=(12, 7), dpi=100, layout="constrained")
    FigureCanvasAgg(figure)
    axes = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
    tables = [pd.DataFrame({"x": x, "y": y}).dropna() for x, y in panels.values()]
    for ax, title, points in zip(axes, panels, tables, strict=True):
        _draw(ax, points)
        ax.set(title=title, xlabel=x_label)
    axes[0].set_ylabel(Y_LABEL)
    figure.legend(
        *axes[0].get_legend_handles_labels(),
        loc="outside lower center",
        ncols=4,
        frameon=False,
    )
    figure.draw_without_rendering()
    for ax, points in zip(axes, tables, strict=True):
        _name_points(ax, points)
    return figure


def _draw(ax: Axes, points: pd.DataFrame) -> None:
    is_uci = points.index.isin(_datasets.UCI)
    ax.axhline(0, color="0.8", linewidth=1)
    ax.plot("x", "y", "o", data=points[is_uci], markersize=5, label="UCI")
    ax.plot("x", "y", "s", data=points[~is_uci], markersize=5, label="text")
    for part, style, label in (
        (points[is_uci], "-", "fit to UCI"),
        (
            points[is_uci].drop("Ionosphere", errors="ignore"),
            "--",
            "without Ionosphere",
        ),
    ):
        if len(part) > 2:
            ends = np.array([part["x"].min(), part["x"].max()])
            line = np.polyval(np.polyfit(part["x"], part["y"], 1), ends)
            ax.plot(ends, line, style, color="0.6", linewidth=1, label=label, zorder=1)
    ax.margins(0.12, 0.06)


def _name_points(ax: Axes, points: pd.DataFrame) -> None:
    """Put each name in the nearest place that covers no point and no other name."""
    dots = ax.transData.transform(points.to_numpy())
    taken: list = []
    for name, x, y in points.itertuples():
        for offset, alignment in _PLACES:
            text = ax.annotate(
                name.split(" (")[0],
                (x, y),
                offset,
                textcoords="offset points",
                ha=alignment,
                va="center",
                fontsize=8,
                in_layout=False,
            )
            box = text.get_window_extent()
            clear = not (
                box.count_overlaps(taken) or box.padded(3).count_contains(dots)
            )
            if (clear and ax.bbox.x0 < box.x0 < box.x1 < ax.bbox.x1) or (
                offset,
                alignment,
            ) == _PLACES[-1]:
                break
            text.remove()
        taken.append(box)
        if abs(offset[1]) > 3:
            leader = {"arrowstyle": "-", "color": "0.6", "linewidth": 0.6, "shrinkA": 0}
            ax.annotate(
                "", (x, y), offset, textcoords="offset points", arrowprops=leader
            )
