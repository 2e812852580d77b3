"""From weighted estimates to a `Model`, and the table of its terms."""

from collections import defaultdict

import numpy as np

from ..._encoding._encoder import Encoder
from ..._typing import Array, Table
from ._counted import Counted
from ._grid import Grid
from ._levels import Levels
from ._model import Layer, Model
from ._pool import Pool
from ._residual import Stepped
from ._rows import Rows, thinned
from ._tables import recode

#: The rows times classes on which the interactions' importance is measured.
_MEASURED = 4096


class Assembly:
    """Collects the estimates, and adds up those of the same features."""

    def __init__(
        self, encoder: Encoder, levels: Levels, varied: Array, log_prior: Array
    ) -> None:
        self.intercept = log_prior.copy()
        self._encoder, self._levels, self._varied = encoder, levels, varied
        self._source = encoder.stand_ins(levels.totals > 0)
        self._singles = np.zeros((len(levels.counts) + 1, len(log_prior)))
        self._single_weights = np.zeros(len(levels.sizes))
        self._layers: dict[Grid, list[Layer]] = defaultdict(list)
        self._weights: dict[tuple[int, ...], float] = defaultdict(float)
        #: Each interaction's (classes, rows) values on a few rows, and their shares.
        self._values: dict[tuple[int, ...], Array] = {}
        self._measured, self._shares = np.zeros(0, int), np.zeros(0)

    def measure_on(self, rows: Rows) -> None:
        """Choose the rows on which the interactions' importance is measured."""
        size = max(_MEASURED // rows.n_classes, 64)
        self._measured, chances = thinned(rows.mass, size, 0)
        mass = rows.mass[self._measured] / chances
        self._shares = mass / mass.sum()

    def add_pool(self, pool: Pool, weight: float) -> None:
        self._singles += weight * pool.table()
        self._single_weights[pool.features] += weight

    def add(
        self, terms: Counted | Stepped, weights: Array, features: Array, levels: Array
    ) -> None:
        """Add terms over a selection of the encoder's ``features`` and ``levels``."""
        used = weights > 0
        if not used.any():
            return
        cells, weights, table = terms.cells[used], weights[used], terms.table(used)
        table = (table - table.mean(axis=0)) * weights.repeat(cells.lengths)
        table = np.ascontiguousarray(table.T, np.float32)
        groups = np.full(len(self._source), -1, np.int32)
        groups[levels] = terms.grid.groups
        if cells.terms[0, 1] < 0:
            starts = np.full(len(self._levels.sizes), -1)
            starts[features[cells.terms[:, 0]]] = cells.starts[:-1]
            start = starts[self._levels.feature_of]
            self._singles[:-1] += table[np.where(start < 0, 0, start + 1 + groups)]
            self._single_weights[features[cells.terms[:, 0]]] += weights
            return
        layer = Layer(features, groups[self._source], cells.sizes, cells.terms, table)
        self._layers[terms.grid].append(layer)
        values = layer.values(terms.grid.codes.take(self._measured, axis=1))
        joined = recode(features, cells.terms).tolist()
        for term, weight, value in zip(joined, weights, values, strict=True):
            key = tuple(j for j in term if j >= 0)
            self._weights[key] += weight
            self._values[key] = (
                self._values[key] + value if key in self._values else value
            )

    def model(self) -> Model:
        singles = self._singles[np.append(self._source, -1)]
        scored = np.append(self._levels.mask(self._varied), False)
        layers = list(map(_joined, self._layers.values()))
        return Model(self.intercept, singles, scored, layers)

    def terms(self) -> Table:
        """Return a line for each term, the most important first."""
        levels, varied, names = self._levels, self._varied, self._encoder.names
        moves = levels.by_feature(np.ptp(self._singles[:-1], axis=1) * levels.totals)
        importance = moves[varied] / levels.by_feature(levels.totals)[varied].max(
            initial=0
        )
        if self._values:
            moves = np.ptp(np.stack(list(self._values.values())), axis=1)
            importance = np.append(importance, np.einsum("ti,i", moves, self._shares))
        joined = [", ".join([names[j] for j in term]) for term in self._weights]
        table = {
            "features": np.concatenate([names[varied], np.array(joined, object)]),
            "order": np.array([1] * len(varied) + list(map(len, self._weights)), int),
            "weight": np.array(
                [*self._single_weights[varied], *self._weights.values()]
            ),
            "importance": importance,
        }
        order = np.argsort(-importance.astype(np.float32), kind="stable")
        return {key: column[order] for key, column in table.items()}


def _joined(layers: list[Layer]) -> Layer:
    """Make one of the layers of a grid, over only the features that they use."""
    first, terms = layers[0], np.vstack([layer.terms for layer in layers])
    used = np.unique(terms[terms >= 0])
    terms = np.where(terms < 0, -1, np.searchsorted(used, terms))
    table = np.vstack([layer.table for layer in layers])
    return Layer(first.features[used], first.groups, first.sizes[used], terms, table)
