"""The plot of ``causes_``: a bar for the baseline, and one for each repair."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from .._diagnostics._estimator import DependencyDiagnostics, findings_of
from .._diagnostics._shown import shown_steps
from .._diagnostics._verdict import metric_of
from .._utils._messages import heading
from ._drawing import GREEN, GREY, LITERAL, RED, axes


def causes(diagnostics: DependencyDiagnostics, *, ax: Axes | None = None) -> Axes:
    """Plot ``causes_``: what each repair gains, from the baseline down.

    A grey bar is the distance that is left from a perfect score. Green is what a step
    gains and red what it loses, with a line for the 95% interval.

    Parameters
    ----------
    diagnostics : DependencyDiagnostics
        Fitted, with candidates. The last three steps need `WeightedGNB` among them.
    ax : matplotlib Axes, default=None
        Where to draw. None makes a new figure.

    Returns
    -------
    matplotlib Axes

    See Also
    --------
    sknbdiag.DependencyDiagnostics : Its ``causes_`` has the numbers.
    harm_map : The same question, pair by pair.

    Examples
    --------
    >>> import matplotlib.pyplot as plt
    >>> from sklearn.datasets import load_iris
    >>> from sknbdiag import DependencyDiagnostics, plot
    >>> ax = plot.causes(DependencyDiagnostics().fit(*load_iris(return_X_y=True)))
    >>> plt.close(ax.figure)
    """
    findings = findings_of(diagnostics)
    steps, verdict = shown_steps(findings), findings.verdict
    if verdict is None or not steps:
        raise ValueError(
            "causes_ is empty. Fit again, with candidates and two classes."
        )
    metric, baseline = metric_of(verdict), next(iter(verdict.scores))
    scores = np.array([verdict.scores[baseline], *(step.score for step in steps)])
    gains = [step.gain for step in steps]
    low, high = np.array([step.interval for step in steps]).T
    left, places = findings.perfect_score - scores, np.arange(len(scores))

    ax = axes(ax, 7.5, 1.1 + 0.5 * len(places))
    kept = np.append(left[0], np.minimum(left[:-1], left[1:]))
    ax.barh(places, kept, height=0.6, color=GREY, alpha=0.35)
    colours = [GREEN if gain > 0 else RED for gain in gains]
    ax.barh(places[1:], gains, 0.6, left[1:], color=colours)
    near, far = left[:-1] - high, left[:-1] - low
    ax.hlines(places[1:], near, far, color="black", linewidth=0.9)
    ends = np.append(left[0], np.maximum(far, left[:-1]))
    for place, end, score in zip(places, ends, scores, strict=True):
        ax.annotate(
            metric.write(score),
            (end, place),
            (5, 0),
            textcoords="offset points",
            va="center",
        )
    labels = [f"{step.repair}\n({step.cause})" for step in steps]
    ax.set_yticks(places, [baseline, *labels], fontsize="small", **LITERAL)
    ax.set(xlim=(0, 1.15 * np.nanmax(ends) or 1), ylim=(len(places) - 0.5, -0.5))
    label = (
        metric.label
        if metric.shown_as_loss and findings.perfect_score == metric.perfect
        else f"Distance from perfect {metric.label}"
    )
    ax.set_xlabel(f"{heading(label)}, out of sample", **LITERAL)
    if metric.in_percent:
        ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.spines[["top", "right"]].set_visible(False)
    return ax
