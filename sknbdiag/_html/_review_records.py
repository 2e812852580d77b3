"""What the review page shows of a fitted model, as plain values."""

from typing import NamedTuple

from .._base._typing import Floats, Table


class Axis(NamedTuple):
    """A term's places along one feature: the ``labels`` of those shown, of ``size``.

    A number has ``edges``, which lie between its first ``len(edges) + 1`` places.
    """

    name: str
    labels: list[str]
    size: int
    edges: list[str] | None


class Cells(NamedTuple):
    """A table: ``counts`` is (*axes), and the three others are (*axes, ``scores``).

    ``scores`` names what the values add to, such as "log-odds of yes".
    """

    axes: list[Axis]
    scores: list[str]
    counts: Floats
    values: Floats
    low: Floats
    high: Floats


class ShownTerm(NamedTuple):
    """A term's ``cells``, if it has any, and of a text each class's ``words``."""

    names: list[str]
    importance: float
    cells: Cells | None
    words: dict[str, list[tuple[str, float]]]


class Performance(NamedTuple):
    """Results on labelled rows.

    ``overall`` is by the metric's name. ``by_class`` has ``class``, ``rows``,
    ``predicted``, ``right`` and ``expected``, the sum of its probabilities.
    ``calibration`` is (2, points): mean probabilities of ``event``, and its shares.
    """

    overall: dict[str, float]
    by_class: Table
    event: str
    calibration: Floats


class Review(NamedTuple):
    """A model, its leading ``terms`` of ``n_terms``, and how it fares on some rows.

    ``rules`` is sentences by their subject. ``costs`` is (true, predicted) or None.
    ``drift`` is the table of that name for ``n_rows`` new rows, if any were given.
    """

    model: str
    n_columns: int
    classes: list[str]
    rules: dict[str, str]
    costs: Floats | None
    terms: list[ShownTerm]
    n_terms: int
    n_rows: int
    drift: Table | None
    performance: Performance | None
