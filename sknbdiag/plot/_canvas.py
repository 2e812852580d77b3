"""The Axes and the colours that every plot uses."""

from typing import Any

from matplotlib.axes import Axes

BLUE, RED, GREY = "#2b7bba", "#d6512b", "#8c8c8c"


def axes(ax: Any, width: float, height: float) -> Axes:
    """Return the user's Axes, or those of a new figure of this size in inches."""
    if ax is None:
        import matplotlib.pyplot as plt

        return plt.subplots(figsize=(width, height), layout="constrained")[1]
    if not isinstance(ax, Axes):
        raise TypeError(
            f"ax must be one matplotlib Axes, or None. Got {type(ax).__name__}."
        )
    return ax


def remark(ax: Axes, text: str) -> None:
    """Say why a picture is empty or flat."""
    ax.text(0.5, 0.75, text, transform=ax.transAxes, ha="center", color=GREY)
