"""Every pair's harm against the strength of its dependence."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.transforms import ScaledTranslation

from .._diagnostics._estimator import DependencyDiagnostics, findings_of
from .._utils._parameters import check_parameter, integer
from .._utils._typing import Floats
from ._drawing import GREY, LITERAL, RED, axes, remark, shorten

#: The room that a point's number takes, in typographic points.
_NUMBER_SIZE = 12
#: How many of the next most harmful points the numbers keep clear of.
_AVOIDED = 50


def harm_map(
    diagnostics: DependencyDiagnostics, *, top: int = 5, ax: Axes | None = None
) -> Axes:
    """Plot each feature pair's harm against the strength of its dependence.

    The axes are ``cmi`` and ``gain`` of ``pairs_``. A pair far to the right but near
    zero is strongly dependent, yet does naive Bayes no harm.

    Parameters
    ----------
    diagnostics : DependencyDiagnostics
        Fitted.
    top : int, default=5
        How many of the harmful pairs to number and name.
    ax : matplotlib Axes, default=None
        Where to draw. None makes a new figure. The legend goes below the Axes, or
        inside them if the figure has no layout engine to make room.

    Returns
    -------
    matplotlib Axes

    See Also
    --------
    pair_cells : One pair, value by value.
    causes : How much pairs matter at all.

    Examples
    --------
    >>> import matplotlib.pyplot as plt
    >>> from sklearn.datasets import load_iris
    >>> from sknbdiag import DependencyDiagnostics, plot
    >>> ax = plot.harm_map(DependencyDiagnostics().fit(*load_iris(return_X_y=True)))
    >>> plt.close(ax.figure)
    """
    findings = findings_of(diagnostics)
    check_parameter("harm_map", "top", top, integer(0))
    pairs, harmful = findings.pairs, findings.harmful_pairs
    points = np.column_stack([pairs["cmi"], pairs["gain"]])
    named, others = harmful[:top], np.delete(points, harmful, axis=0)

    ax = axes(ax, 6.4, 4.2 + 0.2 * len(named))
    ax.axhline(0, color=GREY, linewidth=0.8)
    ax.scatter(others[:, 0], others[:, 1], s=12, color=GREY, alpha=0.5, linewidths=0)
    ax.scatter(
        points[harmful, 0], points[harmful, 1], s=24, color=RED, alpha=0.8, linewidths=0
    )
    ax.margins(0.1)
    ax.set_xlabel("Dependence within classes (cmi, nats)")
    ax.set_ylabel("Gain in log loss if joined")
    if not len(points):
        remark(ax, "No pairs: fewer than two features are paired")
        return ax
    ax.set_title(f"Harmful pairs (red): {len(harmful):,} of {len(points):,}")
    if not len(named):
        return ax

    features = findings.features["feature"]
    short = dict(zip(features, shorten(features, 32), strict=True))
    entries = [
        f"{rank}. {short[pairs['feature_a'][p]]} × {short[pairs['feature_b'][p]]}"
        for rank, p in enumerate(named, 1)
    ]
    legend = ax.legend(
        [Line2D([], [], linestyle="") for _ in entries],
        entries,
        handlelength=0,
        handletextpad=0,
        fontsize="small",
    )
    if ax.figure.figure.get_layout_engine() is not None:
        below = ax.transAxes + ScaledTranslation(0, -0.5, ax.figure.dpi_scale_trans)
        legend.set_loc("upper center")
        legend.set_bbox_to_anchor((0.5, 0), below)
    for text in legend.get_texts():
        text.set(**LITERAL)
    _number(ax, points[harmful[: top + _AVOIDED]], len(named))
    return ax


def _number(ax: Axes, points: Floats, count: int) -> None:
    """Number the first points, each at the nearest place that is clear."""
    ax.autoscale_view()
    # Places are complex numbers, in typographic points: rings of 12 around each dot.
    spots = ax.transData.transform(points) * 72 / ax.figure.dpi
    turns = np.exp(2j * np.pi * (np.arange(12) + 1.5) / 12)
    rings = np.outer(_NUMBER_SIZE * np.arange(1, 9), turns).ravel()
    taken = list(centres := spots[:, 0] + 1j * spots[:, 1])
    for rank, centre in enumerate(centres[:count], 1):
        room = np.abs((centre + rings)[:, None] - taken).min(axis=1)
        offset = rings[np.argmax(room > 0.95 * _NUMBER_SIZE)]
        taken.append(centre + offset)
        ax.annotate(
            str(rank),
            tuple(points[rank - 1]),
            xytext=(offset.real, offset.imag),
            textcoords="offset points",
            ha="center",
            va="center",
            fontsize="small",
            bbox={"pad": 0, "visible": False},
            arrowprops={"arrowstyle": "-", "color": GREY, "lw": 0.5, "shrinkA": 1},
        )
