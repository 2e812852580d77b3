"""How the terms of one row add up to its score."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from matplotlib.axes import Axes

from .._additive._shown import chosen_classes
from .._utils._messages import number_of
from .._utils._parameters import check_parameter, integer
from .._utils._typing import Floats, Ints, Table, Values
from ._drawing import BLUE, GREY, LITERAL, RED, axes, shorten, wrap

_NAME_WIDTH, _LINE_WIDTH = 28, 60


def waterfall(
    classifier: Any,
    row: Any,
    *,
    classes: Sequence[Any] | None = None,
    top: int = 10,
    ax: Axes | None = None,
) -> Axes:
    """Plot how one row's terms add up to the log-odds of one class against another.

    Each bar is a term of ``explain`` for the first class, less the same term for the
    second. The prior comes first, and then the terms by falling size.

    Parameters
    ----------
    classifier : classifier of this package
        Fitted, on at least two classes.
    row : table of shape (1, n_features), or one row's values
        Such as ``X[:1]``, ``X.iloc[0]``, a list, a dict by column name, or one text.
    classes : two labels, default=None
        The classes to compare. Of two classes, None is the second against the first,
        as in ``decision_function``, so that a colour means the same for every row. Of
        more, it is the predicted class and the runner-up.
    top : int, default=10
        How many terms besides the prior get a bar of their own. The rest share one.
    ax : matplotlib Axes, default=None
        Where to draw. None makes a new figure.

    Returns
    -------
    matplotlib Axes

    See Also
    --------
    importances : The terms that matter over all rows.

    Examples
    --------
    >>> import matplotlib.pyplot as plt
    >>> from sklearn.datasets import load_iris
    >>> from sknbdiag import SymmetricGNB, plot
    >>> X, y = load_iris(return_X_y=True)
    >>> ax = plot.waterfall(SymmetricGNB().fit(X, y), X[70])
    >>> plt.close(ax.figure)
    """
    if not hasattr(classifier, "explain"):
        raise TypeError(
            "Expected a classifier of sknbdiag, which has explain. Got "
            f"{type(classifier).__name__}. Of a pipeline, pass the last step and the "
            "transformed row."
        )
    check_parameter("waterfall", "top", top, integer(0))
    row = as_table(row)
    scores = classifier.predict_joint_log_proba(row)
    if len(scores) != 1:
        raise ValueError(f"row must be one row, such as X[:1]. Got {len(scores)} rows.")
    compared = _compared(classifier.classes_, scores[0], classes)
    terms, values = _steps(classifier.explain(row), classifier.classes_[compared], top)
    labels = _term_labels(terms, getattr(classifier, "feature_names_in_", []))
    ends = np.cumsum(values)

    lines = max(label.count("\n") for label in labels) + 1
    ax = axes(ax, 8, 1.3 + (0.14 + 0.13 * lines) * (len(values) + 1))
    widths, places = np.append(values, ends[-1]), np.arange(len(values) + 1)
    bars = ax.barh(
        places,
        widths,
        left=np.append(ends - values, 0),
        height=0.7,
        color=[*(RED if value > 0 else BLUE for value in values), GREY],
    )
    ax.vlines(ends, places[:-1] - 0.35, places[1:] + 0.35, color=GREY, linewidth=0.6)
    ax.axvline(0, color=GREY, linewidth=0.8, zorder=0)
    ax.bar_label(bars, [f"{w:+.2f}" for w in widths], padding=3, fontsize="small")
    ax.use_sticky_edges = False
    ax.margins(x=0.18)
    ax.set_ylim(len(values) + 0.6, -0.6)
    ax.set_yticks(places, [*labels, "total"], fontsize="small", **LITERAL)
    first, second = shorten(classifier.classes_[compared], 22)
    ax.set_xlabel(f"Log-odds of {first} against {second}", **LITERAL)
    probability = classifier.predict_proba(row)[0, compared[0]]
    shown = np.clip(probability, 0.001, 0.999)
    relation = "=" if shown == probability else ">" if probability > shown else "<"
    ax.set_title(f"P({first}) {relation} {shown:.3f}", **LITERAL)
    return ax


def as_table(row: Any) -> Any:
    """Make a table of one row's values, and leave a table as it is."""
    if isinstance(row, str):
        return [row]
    if nw.dependencies.is_pandas_series(row):
        named = any(isinstance(name, str) for name in row.index)
        row = row.to_dict() if named else row.tolist()
    if isinstance(row, Mapping):
        return {name: v if np.ndim(v) else [v] for name, v in row.items()}
    if isinstance(row, list | tuple):
        return row if any(np.ndim(value) for value in row) else [row]
    if getattr(row, "ndim", 2) == 1:
        return row.reshape(1, -1)
    return row


def _compared(known: Values, scores: Floats, classes: Sequence[Any] | None) -> Ints:
    """Return the positions of the two classes."""
    if len(known) < 2:
        raise ValueError("A waterfall compares two classes, but fit saw only one.")
    compared: Ints = np.argsort(-scores, kind="stable")[:2]
    if len(known) == 2:
        compared = np.array([1, 0])
    if classes is not None:
        compared = chosen_classes(known, classes)
        if len(compared) != 2 or compared[0] == compared[1]:
            raise ValueError(f"classes must be two different labels. Got {classes!r}.")
    return compared


def _steps(table: Table, classes: Values, top: int) -> tuple[list[str], Floats]:
    """Return the words and the values of the bars, the prior first."""
    net: dict[tuple[str, str], float] = defaultdict(float)
    for label, sign in zip(classes, (1, -1), strict=True):
        for line in np.flatnonzero(table["class"] == label):
            net[table["kind"][line], table["term"][line]] += sign * table["value"][line]
    priors = [key for key in net if key[0] == "prior"]
    ranked = sorted(
        (key for key in net if key[0] != "prior"), key=lambda key: -abs(net[key])
    )
    shown, rest = priors + ranked[:top], ranked[top:]
    terms, values = [term for _, term in shown], [net[key] for key in shown]
    if rest:
        terms.append(number_of(len(rest), "other term"))
        values.append(sum(net[key] for key in rest))
    return terms, np.array(values)


def _term_labels(terms: list[str], names: Sequence[str]) -> list[str]:
    """Shorten the column names in the terms, so that the values keep their room."""
    short = dict(zip(names, shorten(names, _NAME_WIDTH), strict=True))
    long = sorted((n for n in short if len(n) > _NAME_WIDTH), key=len, reverse=True)
    if long:
        pattern = re.compile("|".join(map(re.escape, long)))
        terms = [pattern.sub(lambda name: short[name[0]], term) for term in terms]
    return [_broken(term) for term in terms]


def _broken(term: str) -> str:
    """Give each feature of a long term its own line."""
    parts = re.split(r" (?=(?:and|given) )", term)
    if len(term) <= _LINE_WIDTH or not 1 < len(parts) <= 3:
        return wrap(term, _LINE_WIDTH, 3)
    return "\n".join(shorten(parts, _LINE_WIDTH))
