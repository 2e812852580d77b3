"""Accuracy against time."""

from collections.abc import Mapping
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from ._models import COUNT_BASED, OURS
from ._summary import Duel


def plot(duels: Mapping[str, Duel], file: Path) -> None:
    """Draw each model's log loss and fit time, as ratios to WeightedGNB's."""
    figure = Figure(figsize=(9, 4.4), layout="constrained")
    ax = figure.subplots()
    points = {OURS: (1.0, 0.0)}
    points |= {name: (d.fit, 1 / (1 + d.log_loss) - 1) for name, d in duels.items()}
    for (name, point), marker in zip(
        points.items(), "*osD^vP<>Xhposd^vP", strict=False
    ):
        colour = (
            "C1" if name.startswith(OURS) else "C0" if name in COUNT_BASED else "0.3"
        )
        ax.scatter(
            *point, s=160 if name == OURS else 45, c=colour, marker=marker, label=name
        )
    ax.set(xscale="log", xlabel=f"Fit time, as a multiple of {OURS}'s")
    ax.set_ylabel(f"Log loss above {OURS}'s")
    ax.xaxis.set_major_formatter("{x:g}")
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.set_axisbelow(True)
    ax.grid(color="0.9")
    figure.legend(loc="outside right center", frameon=False, fontsize="small")
    file.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(file, dpi=100)
