"""What every plot shares: Axes, colours, and labels that are short and literal."""

import textwrap
from collections import Counter
from collections.abc import Iterable
from typing import Any

from matplotlib.axes import Axes

from .._diagnostics._verdict import printable

BLUE, RED, GREEN, GREY = "#2b7bba", "#d6512b", "#2ea05a", "#8c8c8c"
#: Text properties that keep ``$x$`` and ``a_b`` from being typeset.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}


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


def one_line(value: Any) -> str:
    return printable(str(value))


def shorten(values: Iterable[Any], width: int) -> list[str]:
    """Cut each text to about ``width``, keeping what tells it from the rest."""
    texts = [one_line(value) for value in values]
    distinct = sorted(set(texts))
    short = {}
    for i, text in enumerate(distinct):
        neighbours = distinct[max(i - 1, 0) : i] + distinct[i + 1 : i + 2]
        shared = max((_shared(text, other) for other in neighbours), default=0)
        short[text] = _cut(text, width, shared)
    uses, seen = Counter(short.values()), Counter[str]()
    for text, label in short.items():
        if uses[label] > 1:
            seen[label] += 1
            short[text] = f"{label} ({seen[label]})"
    return [short[text] for text in texts]


def _shared(first: str, second: str) -> int:
    """Return how many characters the two start with alike."""
    same = [a == b for a, b in zip(first, second, strict=False)]
    return [*same, False].index(False)


def _cut(text: str, width: int, telling: int) -> str:
    """Cut ``text`` so that the character at ``telling`` stays."""
    if len(text) <= width:
        return text
    if telling < width - 4:
        return text[: width - 1] + "…"
    head = width // 3
    room = width - head - 1
    if telling + 4 >= len(text):
        return f"{text[:head]}…{text[-room:]}"
    return f"{text[:head]}…{text[telling + 4 - room : telling + 3]}…"


def wrap(text: str, width: int, lines: int = 2) -> str:
    return textwrap.fill(
        one_line(text), width, max_lines=lines, placeholder="…", break_on_hyphens=False
    )
