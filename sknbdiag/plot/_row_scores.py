"""What the dependent pairs do to the scores of the training rows."""

from matplotlib.axes import Axes

from .._diagnostics._estimator import DependencyDiagnostics, findings_of
from .._diagnostics._records import RowScores
from .._diagnostics._shown import contrast
from ._drawing import BLUE, GREY, LITERAL, RED, axes, remark, shorten

_NO_CORRECTION = "No pair of values corrects these rows"


def cancellation(diagnostics: DependencyDiagnostics, *, ax: Axes | None = None) -> Axes:
    """Plot the error that is left in each row's score against that of its terms.

    The axes are ``|ΔS_total|`` and abs(ΔS_total) of equation 3.14, for up to 2,000
    training rows. The further a row is below the diagonal, the more of its errors
    cancel, between pairs or between classes.

    Parameters
    ----------
    diagnostics : DependencyDiagnostics
        Fitted, on at least two classes.
    ax : matplotlib Axes, default=None
        Where to draw. None makes a new figure.

    Returns
    -------
    matplotlib Axes

    See Also
    --------
    corrected_scores : The rows whose decision the errors change.

    Examples
    --------
    >>> import matplotlib.pyplot as plt
    >>> from sklearn.datasets import load_iris
    >>> from sknbdiag import DependencyDiagnostics, plot
    >>> diagnostics = DependencyDiagnostics().fit(*load_iris(return_X_y=True))
    >>> ax = plot.cancellation(diagnostics)
    >>> plt.close(ax.figure)
    """
    rows = _row_scores(diagnostics)
    ax = axes(ax, 5.6, 4.4)
    ax.scatter(rows.absolute, abs(rows.signed), s=12, c=BLUE, alpha=0.4, linewidths=0)
    end = 1.04 * rows.absolute.max() or 1.0
    ax.plot([0, end], [0, end], color=GREY, linewidth=1, label="Nothing cancels")
    if rows.absolute.any():
        label = f"{rows.cancelled:.0%} cancels, over all rows"
        ax.plot([0, end], [0, end * (1 - rows.cancelled)], "--", c=RED, label=label)
    else:
        remark(ax, _NO_CORRECTION)
    ax.set_xlim(-0.02 * end, end)
    ax.set_ylim(-0.02 * end, end)
    ax.set_xlabel("Sum of the errors' sizes (log-odds)")
    ax.set_ylabel("Error left in the score (log-odds)")
    ax.set_title(f"Cancellation in {len(rows.naive):,} training rows")
    ax.legend(loc="upper left", fontsize="small")
    return ax


def corrected_scores(
    diagnostics: DependencyDiagnostics, *, ax: Axes | None = None
) -> Axes:
    """Plot each row's score, corrected for its dependent pairs, against the naive one.

    The axes are S_NB and S_NB + ΔS_total, for up to 2,000 training rows. They are
    the log-odds of ``classes_[1]`` or, with more classes, of the row's best class
    against its second under naive Bayes. Rows whose score changes sign are red.
    Each row's fold is left out of the counts that score it.

    Parameters
    ----------
    diagnostics : DependencyDiagnostics
        Fitted, on at least two classes.
    ax : matplotlib Axes, default=None
        Where to draw. None makes a new figure.

    Returns
    -------
    matplotlib Axes

    See Also
    --------
    cancellation : How much of each row's error cancels.

    Examples
    --------
    >>> import matplotlib.pyplot as plt
    >>> from sklearn.datasets import load_iris
    >>> from sknbdiag import DependencyDiagnostics, plot
    >>> diagnostics = DependencyDiagnostics().fit(*load_iris(return_X_y=True))
    >>> ax = plot.corrected_scores(diagnostics)
    >>> plt.close(ax.figure)
    """
    rows = _row_scores(diagnostics)
    ax = axes(ax, 5.6, 4.4)
    ax.axhline(0, color=GREY, linewidth=0.5)
    ax.axvline(0, color=GREY, linewidth=0.5)
    ax.axline((0, 0), slope=1, color=GREY, linewidth=1)
    for chosen, color, words in (
        (~rows.flipped, BLUE, "Same side"),
        (rows.flipped, RED, "Changes side"),
    ):
        ax.scatter(
            rows.naive[chosen],
            rows.corrected[chosen],
            s=12,
            c=color,
            alpha=0.5,
            linewidths=0,
            label=f"{words}: {chosen.sum():,} of {len(chosen):,} rows",
        )
    if not rows.absolute.any():
        remark(ax, _NO_CORRECTION)
    ax.set_xlabel("Naive score")
    ax.set_ylabel("Corrected score")
    title = f"Log-odds of {contrast(shorten(diagnostics.classes_, 18))}"
    ax.set_title(title, fontsize="medium", **LITERAL)
    ax.legend(loc="upper left", fontsize="small", markerscale=1.5)
    return ax


def _row_scores(diagnostics: DependencyDiagnostics) -> RowScores:
    rows = findings_of(diagnostics).row_scores
    if len(diagnostics.classes_) < 2:
        raise ValueError("A score compares two classes, but fit saw only one.")
    if not len(rows.naive):
        raise ValueError(
            "There are no rows to plot: all that fit sampled have weight 0."
        )
    return rows
