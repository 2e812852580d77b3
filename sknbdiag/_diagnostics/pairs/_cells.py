"""One pair's cells as arrays by class and level, in the order that people read them.

The report and `sknbdiag.plot.pair_cells` both draw this record, after the fit.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..._additive._shown import chosen_classes
from ..._columns._encoder import Encoder
from ..._utils._typing import Bools, Floats, Ints, Table, Values


class PairCells(NamedTuple):
    """A pair's cells, as (classes, levels of the first, levels of the second).

    ``omitted`` says which levels and classes were left out, if any.
    """

    features: tuple[str, str]
    levels: tuple[list[str], list[str]]
    classes: Values
    observed: Floats
    expected: Floats
    score_error: Floats
    significant: Bools
    omitted: list[str]

    @classmethod
    def of(
        cls,
        table: Table,
        encoder: Encoder,
        labels: Values,
        min_epsilon: float,
        classes: Sequence[Any] | None,
        max_levels: int,
        max_classes: int = 4,
    ) -> "PairCells":
        """Arrange all of one pair's rows of ``schemata``; ``labels`` is ``classes_``.

        This keeps the commonest levels and, by default, the most dependent classes.
        """
        a, b, omitted = table["feature_a"][0], table["feature_b"][0], []
        levels, positions = [], []
        for name, values in (a, table["value_a"]), (b, table["value_b"]):
            ordered = _ordered_levels(encoder, name, set(values))
            weights = np.bincount(_positions(ordered, values), table["count"])
            levels.append([ordered[i] for i in _largest(weights, max_levels)])
            positions.append(_positions(levels[-1], values))
            if len(ordered) > max_levels:
                omitted.append(
                    f"the {max_levels} commonest of {len(ordered)} levels of {name}"
                )
        of_class = _positions(labels.tolist(), table["class"].tolist())
        if classes is not None:
            chosen = chosen_classes(labels, classes)
        else:
            dependence = np.bincount(of_class, table["count"] * table["score_error"])
            chosen = _largest(dependence, max_classes)
            if len(labels) > max_classes:
                omitted.append(
                    f"the {max_classes} most dependent of {len(labels)} classes"
                )
        kept = (positions[0] >= 0) & (positions[1] >= 0)

        def grid(column: str) -> Floats:
            cells = np.zeros((len(labels), len(levels[0]), len(levels[1])))
            at = of_class[kept], positions[0][kept], positions[1][kept]
            cells[at] = table[column][kept]
            return cells[chosen]

        return cls(
            (a, b),
            (levels[0], levels[1]),
            labels[chosen],
            grid("count"),
            grid("expected"),
            grid("score_error"),
            np.abs(grid("epsilon")) > min_epsilon,
            omitted,
        )

    @property
    def limit(self) -> float:
        """The end of a colour scale, wide enough to leave mere noise pale."""
        return max(float(np.abs(self.score_error).max()), 1.0)


def _positions(items: Sequence[Any], values: Any) -> Ints:
    position = {item: i for i, item in enumerate(items)}
    return np.array([position.get(value, -1) for value in values])


def _largest(values: Values, most: int) -> Ints:
    return np.sort(np.argsort(-values, kind="stable")[:most])


def _ordered_levels(encoder: Encoder, name: str, present: set[str]) -> list[str]:
    feature = encoder.features[encoder.names.tolist().index(name)]
    labels = feature.labels()
    shown = dict.fromkeys(labels[level] for level in feature.shown_order())
    return [label for label in shown if label in present]
