"""The first pass: what the partitions must agree on before they count."""

from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from .._base import Settings, check_names
from .._diagnostics._sample import class_members
from .._encoding._census import SKETCH_POINTS, Census, merge_census, thinned
from .._encoding._input import read_input
from .._encoding._plan import Plan
from .._encoding._target import class_positions, read_target, read_weights
from .._typing import Array


@dataclass
class Summary:
    """The columns and classes of some partitions."""

    plan: Plan
    censuses: list[Census]
    classes: Array
    #: By partition number: its rows of each class that have any weight.
    sizes: dict[int, Array]
    weight: float


def summarize(
    settings: Settings, number: int, X: Any, y: Any, w: Any
) -> Summary | None:
    if not X.shape[0] and not len(y):
        return None
    table = read_input(X)
    target = read_target(y, table.shape[0], read_weights(w, table.shape[0]))
    plan = Plan(settings, table.shape[1], table.given_names)
    censuses = list(map(thinned, plan.census(table, target, 1), plan.categorical))
    sizes = np.array([len(rows) for rows in class_members(target)])
    return Summary(
        plan, censuses, target.classes, {number: sizes}, target.weight().sum()
    )


def merge_summaries(*summaries: Summary | None) -> Summary | None:
    filled = [summary for summary in summaries if summary is not None]
    return reduce(_merge, filled) if filled else None


def _merge(first: Summary, second: Summary) -> Summary:
    plan = first.plan
    check_names("The first partition", plan.given_names, second.plan.given_names)
    classes = np.union1d(first.classes, second.classes)
    first, second = (_with_classes(summary, classes) for summary in (first, second))
    censuses = []
    for j, pair in enumerate(zip(first.censuses, second.censuses, strict=True)):
        _check_kinds(plan.name(j), pair)
        censuses.append(merge_census(*pair, plan.categorical[j]))
    sizes = first.sizes | second.sizes
    return Summary(plan, censuses, classes, sizes, first.weight + second.weight)


def _with_classes(summary: Summary, classes: Array) -> Summary:
    """Widen everything that is by class to all the ``classes``."""
    spread = np.eye(len(classes), dtype=int)[class_positions(summary.classes, classes)]
    censuses = summary.censuses
    if summary.plan.needs_classes:
        censuses = [c._replace(weights=c.weights @ spread) for c in censuses]
    sizes = {number: size @ spread for number, size in summary.sizes.items()}
    return Summary(summary.plan, censuses, classes, sizes, summary.weight)


def _check_kinds(name: str, censuses: tuple[Census, Census]) -> None:
    """Numbers may turn out to be some of a column's labels, unless already thinned."""
    kinds = {census.kind for census in censuses if len(census.values)}
    thin = any(
        c.kind == "number" and len(c.values) > SKETCH_POINTS / 2 for c in censuses
    )
    if len(kinds) > 1 and (thin or kinds & {"date", "duration"}):
        one, other = sorted(kinds)
        raise ValueError(
            f"Column {name!r} holds {one} values in one partition and {other} values "
            "in another. Give it one type."
        )
