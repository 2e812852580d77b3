"""The fitted model: tables of weighted terms, and the scores that they give."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cached_property

import numpy as np

from ..._encoding._block import Block
from ..._persistence import State
from ..._typing import Array
from .._kernels import sum_levels
from .._terms import Terms, dense_terms, row_terms
from ._tables import Cells, recode


@dataclass(frozen=True)
class Layer:
    """Interactions at one resolution.

    ``groups`` takes each of the encoder's levels to its code. ``sizes`` and ``terms``
    are those of `Cells`, over a rising selection of ``features``.
    """

    features: Array
    groups: Array
    sizes: Array
    terms: Array
    table: Array

    @cached_property
    def cells(self) -> Cells:
        return Cells(self.sizes, self.terms)

    def codes(self, block: Block) -> Array:
        return recode(self.groups, block.dense(self.features).T)

    def values(self, codes: Array) -> Array:
        """Return the (terms, classes, rows) values."""
        classes = np.indices((self.table.shape[1], codes.shape[1]), np.uint32)[0]
        return self.cells.read(codes, self.table, classes)


@dataclass(frozen=True)
class Model:
    """``singles`` is (levels + 1, classes), and ``scored`` marks its levels in use."""

    intercept: Array
    singles: Array
    scored: Array
    layers: list[Layer]

    def log_scores(self, block: Block) -> Array:
        scores = sum_levels(block, self.singles) + self.intercept
        for layer in self.layers:
            layer.cells.add_scores(layer.codes(block), layer.table, scores)
        return scores

    def terms(self, block: Block) -> Iterator[Terms]:
        """Yield terms that sum to `log_scores`, one for each set of features."""
        yield row_terms("prior", np.tile(self.intercept, (len(block), 1)), "prior")
        levels = block.dense()
        scored = np.where(self.scored[levels], levels, -1)
        yield dense_terms("feature", scored[..., None], self.singles[scored])
        sums: dict[tuple[int, ...], Array] = {}
        for layer in self.layers:
            values = layer.values(layer.codes(block))
            for term, value in zip(layer.terms, values, strict=True):
                features = tuple(layer.features[term[term >= 0]].tolist())
                sums[features] = sums.get(features, 0) + value.T.astype(float)
        for order in 2, 3:
            if joined := [features for features in sums if len(features) == order]:
                values = np.stack([sums[features] for features in joined], axis=1)
                yield dense_terms("interaction", levels[:, joined], values)

    def export(self) -> State:
        return asdict(self)

    @classmethod
    def restore(cls, state: State) -> "Model":
        layers = [Layer(**layer) for layer in state["layers"]]
        return cls(state["intercept"], state["singles"], state["scored"], layers)
