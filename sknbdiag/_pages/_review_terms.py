"""One term on the review page: a curve, a table with bars, a map, or words."""

from xml.etree.ElementTree import Element

import numpy as np

from .._additive._review import ShownTerm
from .._additive._shown import Axis, Cells
from .._utils._messages import heading
from ._markup import headings, name_cell, note, table, tag
from ._style import BLUE, RED
from ._svg import Scale, interval, steps

_MOST_CHARACTERS = 70


def title(term: ShownTerm) -> str:
    return " × ".join(term.names)


def is_wide(term: ShownTerm) -> bool:
    """Whether the term needs the page's whole width."""
    cells = term.cells
    return bool(term.words or (cells and (cells.axes[1:] or cells.scores[1:])))


def figure(term: ShownTerm) -> list[Element]:
    caption = "A word's value is against the other classes, and has no interval."
    parts = [_words(term), note(caption)] if term.words else []
    if term.reversal is not None:
        parts.insert(0, tag("p", _against_the_trend(term), class_="nb-caution"))
    if term.is_edited:
        parts.insert(0, note("This term was edited, so it has no intervals."))
    if (cells := term.cells) is None:
        return parts
    if len(cells.axes) > 1:
        parts += _maps(cells)
    elif _has_curve(cells.axes[0]):
        numbers = tag("details", tag("summary", "As a table"), _lines(cells))
        parts += [*_curves(cells), numbers]
    else:
        parts.append(_lines(cells))
    return parts + [
        note(f"Of {axis.name}, {len(axis.labels):,} of {axis.size:,} values are shown.")
        for axis in cells.axes
        if len(axis.labels) < axis.size
    ]


def _against_the_trend(term: ShownTerm) -> str:
    assert term.reversal is not None
    (name,), (partner, sign) = term.names, term.reversal
    cause = (
        f"It makes up for {partner or 'another column'}, which it is correlated with, "
        "so it cannot be read alone. To mend that, drop one of the two"
    )
    remedy = f", or refit with monotonic_cst={ {name: sign}!r}" if sign else ""
    return "This term runs against its raw class rate." + (
        "" if term.is_edited else f" {cause}{remedy}."
    )


def _has_curve(axis: Axis) -> bool:
    return bool(axis.bins and axis.bins.edges)


def _label(axis: Axis, i: int) -> str:
    label = axis.labels[i]
    return label[:_MOST_CHARACTERS] + "…" * (len(label) > _MOST_CHARACTERS)


def _signed(value: float) -> str:
    return f"{round(value, 2) + 0.0:+.2f}"


def _range(low: float, high: float) -> str:
    return "" if np.isnan(low) else f"{_signed(low)} to {_signed(high)}"


def _rate(rate: float) -> str:
    return "–" if np.isnan(rate) else f"{rate:.1%}"


def _words(term: ShownTerm) -> Element:
    rows = (
        tag(
            "tr",
            name_cell(str(label)),
            tag(
                "td",
                *(
                    tag("span", tag("bdi", w), f" {_signed(v)}")
                    for w, v in zip(words, values.tolist(), strict=True)
                ),
            ),
        )
        for label, words, values in term.words
    )
    return table(
        headings("class", "the words that speak most for it"), rows, "nb-words"
    )


def _curves(cells: Cells) -> list[Element]:
    (axis,) = cells.axes
    assert axis.bins is not None
    n, ends = len(axis.bins.edges) + 1, np.stack([cells.low, cells.values, cells.high])
    scale = Scale.around(ends[:, :n])
    charts, edges = [], axis.bins.edges
    for c, (score, label) in enumerate(zip(cells.scores, cells.classes, strict=True)):
        own = [steps(scale, ends[:, :n, c], edges, (axis.name, heading(score)))]
        if cells.rates is not None and np.isfinite(rates := cells.rates[:n, c]).any():
            labels = axis.name, f"Raw rate of {label}"
            alone = np.stack([rates * np.nan, rates, rates * np.nan])
            chart = steps(Scale.around(rates), alone, edges, labels, as_percent=True)
            own.append(tag("div", chart, class_="nb-rates"))
        charts.append(tag("div", *own))
    parts = [tag("div", *charts, class_="nb-figures")] if charts[1:] else charts
    if n < len(axis.labels):
        values = (
            f"{_signed(value)} ({_range(low, high) or 'edited'})"
            for low, value, high in ends[:, n].T.tolist()
        )
        parts.append(note(f"A missing value adds {'; '.join(values)}."))
    return parts


def _lines(cells: Cells) -> Element:
    (axis,) = cells.axes
    ends = np.stack([cells.low, cells.values, cells.high], axis=-1)
    scale = Scale.around(ends)
    # A curve has drawn a number's intervals already.
    has_bars = len(cells.scores) == 1 and not _has_curve(axis)

    rates = np.empty((len(ends), 0)) if cells.rates is None else cells.rates

    def line(i: int) -> Element:
        own = ends[i].tolist()
        return tag(
            "tr",
            name_cell(_label(axis, i)),
            tag("td", f"{cells.counts[i]:,.0f}"),
            *(tag("td", _rate(rate)) for rate in rates[i].tolist()),
            *(
                tag("td", _signed(v), tag("small", _range(low, high)))
                for low, v, high in own
            ),
            *[tag("td", interval(scale, *own[0]), class_="nb-bar")] * has_bars,
        )

    rated = [f"raw rate of {label}" for label in cells.classes[: rates.shape[1]]]
    titles = headings("value", "rows", *rated, *cells.scores) + [tag("td")] * has_bars
    return table(titles, map(line, range(len(axis.labels))), "nb-levels")


def _maps(cells: Cells) -> list[Element]:
    """Draw the first feature down, the second across, and a panel for each third."""
    down, across, *third = cells.axes
    shape = len(down.labels), len(across.labels), -1
    counts, low, values, high = (
        array.reshape(shape)
        for array in (cells.counts, cells.low, cells.values, cells.high)
    )
    strongest = np.abs(values[counts > 0]).max(initial=1e-9)

    def cell(*at: int) -> Element:
        if not counts[at] > 0:
            return tag("td", _signed(values[at]), tag("small", "no rows"))
        colour = RED if values[at] > 0 else BLUE
        shade = f"background:rgba({colour},{0.6 * abs(values[at]) / strongest:.2f})"
        span = tag("small", _range(low[at], high[at]))
        return tag("td", _signed(values[at]), span, style=shade)

    parts = [
        note(f"{heading(cells.scores[0])}. Down: {down.name}. Across: {across.name}.")
    ]
    for k in range(counts.shape[2]):
        parts += [
            tag("p", f"{axis.name}: ", tag("b", _label(axis, k))) for axis in third
        ]
        titles = [
            tag("td"),
            *(tag("th", _label(across, j), scope="col") for j in range(shape[1])),
        ]
        rows = (
            tag(
                "tr",
                name_cell(_label(down, i)),
                *(cell(i, j, k) for j in range(shape[1])),
            )
            for i in range(shape[0])
        )
        parts.append(table(titles, rows, "nb-cells"))
    return parts
