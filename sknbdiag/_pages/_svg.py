"""Small charts. Positions are percentages, so charts stretch but text does not."""

from itertools import pairwise
from typing import NamedTuple
from xml.etree.ElementTree import Element

import numpy as np

from .._utils._messages import listing
from .._utils._typing import Bools, Floats
from ._markup import tag

#: The characters that fit along the foot of a chart on a phone.
_AXIS_CHARACTERS = 44


class Scale(NamedTuple):
    """A range of values that holds zero."""

    low: float
    high: float

    @classmethod
    def around(cls, values: Floats) -> "Scale":
        """Return the range of some values, of which any may be NaN."""
        low, high = np.nanmin(values, initial=0), np.nanmax(values, initial=0)
        margin = 0.04 * (high - low) if high - low > 1e-9 else 1
        return cls(low - margin, high + margin)

    def share(self, value: float) -> float:
        return 100 * (value - self.low) / (self.high - self.low)

    def across(self, value: float) -> str:
        return f"{self.share(value):.1f}%"

    def up(self, value: float) -> str:
        return f"{100 - self.share(value):.1f}%"

    def ticks(self) -> list[float]:
        least = (self.high - self.low) / 5
        steps = 10 ** np.floor(np.log10(least)) * np.array([1, 2, 5, 10])
        step = steps[steps >= least][0]
        first, last = int(np.ceil(self.low / step)), int(np.floor(self.high / step))
        return [step * k for k in range(first, last + 1)]

    def labelled(self) -> list[tuple[str, str]]:
        return [(self.across(tick), f"{tick:g}") for tick in self.ticks()]


def interval(scale: Scale, low: float, middle: float, high: float) -> Element:
    """Draw an estimate and any interval, against a line at zero."""
    low, high = (middle, middle) if np.isnan(low) else (low, high)
    zero, ends = scale.across(0), {"x1": scale.across(low), "x2": scale.across(high)}
    return tag(
        "svg",
        tag("line", x1=zero, x2=zero, y1=-2, y2=16),
        tag("line", **ends, y1=7, y2=7, class_="nb-span"),
        tag("circle", cx=scale.across(middle), cy=7, r=3.5),
        class_="nb-interval",
        aria_hidden="true",
    )


def step_bar(before: float, after: float, span: Floats | None) -> Element:
    """Draw what is left after a step, and its change. All are shares of the width."""

    def at(share: float) -> str:
        return f"{100 * share:.1f}%"

    kept, kind = min(before, after), "nb-better" if after < before else "nb-worse"
    parts = [
        tag("rect", width=at(kept), height=20, class_="nb-left"),
        tag("rect", x=at(kept), width=at(abs(before - after)), height=20, class_=kind),
    ]
    if span is not None:
        parts.append(tag("line", x1=at(span[0]), x2=at(span[1]), y1=10, y2=10))
    return tag("svg", *parts, aria_hidden="true")


def reliability(
    before: Floats | None, after: Floats, labels: tuple[str, str]
) -> Element:
    """Draw one or two (2, points) curves of observed against predicted shares."""
    before = np.empty((2, 0)) if before is None else before
    scale = Scale.around(np.hstack([before, after]))
    parts = [
        tag("line", x1=0, y1="100%", x2="100%", y2=0),
        *_grid(scale.labelled(), scale),
    ]
    for curve, kind in (before, "nb-before"), (after, "nb-after"):
        places = [(scale.across(x), scale.up(y)) for x, y in curve.T]
        lines = (
            tag("line", x1=a[0], y1=a[1], x2=b[0], y2=b[1]) for a, b in pairwise(places)
        )
        dots = (tag("circle", cx=cx, cy=cy, r=3.5) for cx, cy in places)
        parts.append(tag("g", *lines, *dots, class_=kind))
    return _chart(parts, labels)


def curves(x: Floats, shares: dict[str, Floats], label: str) -> Element:
    """Draw up to three named curves of shares, against rising probabilities."""
    across, up = Scale.around(x), Scale(0, 1.02)
    paths, key = [], []
    for number, (name, values) in enumerate(shares.items()):
        points = zip(map(across.share, x), map(up.share, values), strict=True)
        d = "M" + "L".join(f"{3 * left:.1f} {100 - top:.1f}" for left, top in points)
        paths.append(tag("path", d=d, class_=f"nb-curve nb-curve-{number}"))
        key.append(tag("span", name, class_=f"nb-key nb-curve-{number}"))
    shapes = tag("svg", *paths, viewBox="0 0 300 100", preserveAspectRatio="none")
    grid = _grid(across.labelled(), up, as_percent=True)
    chart = _chart([*grid, shapes], (label, listing(list(shares))))
    chart[0] = tag("p", *key, class_="nb-axis")
    return chart


def steps(
    scale: Scale,
    ends: Floats,
    edges: list[str],
    labels: tuple[str, str],
    as_percent: bool = False,
) -> Element:
    """Draw (3, bins) low ends, values and high ends. ``edges`` lie between bins.

    Ends of NaN give no band, and a value of NaN leaves a gap.
    """
    n, is_gap = ends.shape[1], np.isnan(ends[1])
    width = -(-200 // n)  # as a browser blurs a drawing that it stretches far one way

    def path(heights: Floats, step: int) -> str:
        move = f"h{step * width}"
        return "".join(f"V{100 - scale.share(v):.1f}{move}" for v in heights[::step])

    def start(first: int) -> str:
        return f"M{first * width} {100 - scale.share(middle[first]):.1f}"

    low, middle, high = ends
    runs = np.flatnonzero(np.diff(is_gap, prepend=True, append=True)).reshape(-1, 2)
    line = "".join(start(first) + path(middle[first:stop], 1) for first, stop in runs)
    band = f"{start(0)}{path(high, 1)}{path(low, -1)}z"
    shapes = tag(
        "svg",
        *[tag("path", d=band, class_="nb-band")] * bool(np.isfinite(ends).all()),
        tag("path", d=line, class_="nb-curve"),
        viewBox=f"0 0 {n * width} 100",
        preserveAspectRatio="none",
    )
    # As many edges as a narrow page has room for, evenly spaced.
    room = max(_AXIS_CHARACTERS // (max(map(len, edges)) + 2), 1)
    every = -(-n // room)
    ticks = [
        (f"{100 * k / n:.1f}%", edges[k - 1]) for k in range(every // 2 or 1, n, every)
    ]
    return _chart([*_grid(ticks, scale, as_percent), shapes], labels)


def scatter(
    x: Floats,
    y: Floats,
    marked: Bools,
    labels: tuple[str, str],
    *,
    diagonal: bool = False,
) -> Element:
    """Draw points, the ``marked`` ones in red. A ``diagonal`` equates the scales."""
    across, up = Scale.around(x), Scale.around(y)
    parts = []
    if diagonal:
        across = up = Scale.around(np.append(x, y))
        parts.append(tag("line", x1=0, y1="100%", x2="100%", y2=0))
    parts += _grid(across.labelled(), up)
    for chosen, kind in (~marked, "nb-plain"), (marked, "nb-marked"):
        # Points that coincide are drawn once, which bounds the page's size.
        places = zip(map(across.across, x[chosen]), map(up.up, y[chosen]), strict=True)
        dots = (tag("circle", cx=cx, cy=cy, r=2.5) for cx, cy in dict.fromkeys(places))
        parts.append(tag("g", *dots, class_=kind))
    return _chart(parts, labels)


def _grid(
    ticks: list[tuple[str, str]], up: Scale, as_percent: bool = False
) -> list[Element]:
    """Rule a chart. ``ticks`` is the places and labels along its foot."""
    parts = []
    for at, label in ticks:
        kind = "nb-zero" if label == "0" else "nb-faint"
        parts += [
            tag("line", x1=at, x2=at, y1=0, y2="100%", class_=kind),
            tag("text", label, x=at, y="100%", dy=15, text_anchor="middle"),
        ]
    for tick in up.ticks():
        at, kind = up.up(tick), "nb-faint" if tick else "nb-zero"
        label = f"{100 * tick:g}%" if as_percent else f"{tick:g}"
        parts += [
            tag("line", x1=0, x2="100%", y1=at, y2=at, class_=kind),
            tag("text", label, x=-5, y=at, dy=4, text_anchor="end"),
        ]
    return parts


def _chart(parts: list[Element], labels: tuple[str, str]) -> Element:
    chart = tag("svg", *parts, role="img", aria_label=f"{labels[1]} by {labels[0]}")
    return tag(
        "div",
        tag("p", f"↑ {labels[1]}", class_="nb-axis"),
        tag("div", chart, class_="nb-plot"),
        tag("p", f"{labels[0]} →", class_="nb-axis nb-across"),
    )
