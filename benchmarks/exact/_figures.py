"""Draw Figures 1 to 7."""

from collections.abc import Iterable, Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sknbdiag._utils._typing import Bools, Floats

from . import _studies

MARKERS = "os^"
MEAN_SCORE_ERROR = r"Mean abs($\Delta S_{total}$)"


def _panels(count: int, ylabel: str, width: float = 6.4) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(width, 4), layout="constrained")
    axes = list(figure.subplots(1, count, sharey=True, squeeze=False)[0])
    axes[0].set_ylabel(ylabel)
    return figure, axes


def _scatter(ax: Axes, x: Floats, y: Floats, groups: dict[str, Bools]) -> None:
    for marker, (name, members) in zip(MARKERS, groups.items(), strict=True):
        ax.scatter(x[members], y[members], marker=marker, label=name, alpha=0.75)


def _label(ax: Axes, names: Iterable[object], x: Floats, y: Floats) -> None:
    for name, *point in zip(names, x, y, strict=True):
        ax.annotate(
            str(name), (point[0], point[1]), (5, -3), textcoords="offset points", size=8
        )


def _two_features(ylabel: str, y: str, columns: dict[str, str]) -> Figure:
    study = _studies.two_feature_study()
    groups = {
        name: np.isin(study["number"], numbers)
        for name, numbers in _studies.GROUPS.items()
    }
    figure, axes = _panels(len(columns), ylabel, width=10)
    for ax, (x, xlabel) in zip(axes, columns.items(), strict=True):
        _scatter(ax, study[x], study[y], groups)
        r = _studies.correlation(study[x], study[y])
        ax.set(xlabel=xlabel, title=f"r = {r:.2f}")
    entries = axes[0].get_legend_handles_labels()
    figure.legend(*entries, title="Distributions", loc="outside right center")
    return figure


def _three_features() -> Figure:
    study = _studies.three_feature_study()
    figure, (ax,) = _panels(1, "Mean distance over Table 1's factorizations")
    signed, absolute, distance = study["signed"], study["absolute"], study["distance"]
    ax.hlines(distance, signed, absolute, color="0.8", zorder=0)
    ax.scatter(signed, distance, label=r"abs($\Delta_C - \Delta_{\bar C}$)")
    both = r"abs($\Delta_C$) + abs($\Delta_{\bar C}$)"
    ax.scatter(absolute, distance, 90, "none", marker="s", edgecolors="C1", label=both)
    _label(ax, ("  " + name for name in study["name"]), absolute, distance)
    ax.set(xlabel="Mean error of the dependent pair", xmargin=0.1)
    ax.legend()
    return figure


def _by_size() -> dict[str, Bools]:
    features = _studies.concatenation_study()["features"]
    return {f"{n} features": features == n for n in np.unique(features)}


def _cancellation() -> Figure:
    study = _studies.concatenation_study()
    figure, (ax,) = _panels(1, "Share of the absolute error that cancels", width=8)
    for name, members in _by_size().items():
        ax.bar(study["name"][members], study["cancellation"][members], label=name)
    ax.tick_params("x", rotation=90)
    ax.set_ylim(0, 1)
    ax.legend(ncols=3)
    return figure


def _performance(x: str, xlabel: str, y: str, ylabel: str, log: bool = False) -> Figure:
    study = _studies.concatenation_study()
    figure, (ax,) = _panels(1, ylabel)
    _scatter(ax, study[x], study[y], _by_size())
    r = _studies.correlation(np.log(study[x]) if log else study[x], study[y])
    ax.set(xlabel=xlabel, xscale="log" if log else "linear", title=f"R² = {r**2:.2f}")
    ax.legend()
    return figure


def figures() -> Iterator[Figure]:
    """Yield the figures in the paper's order."""
    yield _two_features(
        "% error of P(C|x)",
        "percent",
        {"Δ": r"$\Delta$", "Δ_C": r"$\Delta_C$", "Δ_C̄": r"$\Delta_{\bar C}$"},
    )
    yield _two_features(
        "Mean absolute % error of the posterior",
        "mean percent",
        {
            "mean Δ": r"Mean abs($\Delta$) = $D_2$/4",
            "mean Δ_C": r"Mean abs($\Delta_C$)",
        },
    )
    yield _three_features()
    yield _cancellation()
    yield _performance("ΔS_total", MEAN_SCORE_ERROR, "error", "Classification error")
    yield _performance("ΔS_total", MEAN_SCORE_ERROR, "per cell", "Distance per cell")
    yield _performance(
        "percent",
        "Mean absolute % error of the score",
        "false positives",
        "False positive rate",
        log=True,
    )
