"""A model whose score is a sum of fixed tables, each over one to three features.

`NaiveBayes`, `TAN` and `WeightedGNB` all have this form. It is what a reviewer reads,
what the plots draw, and what is written as SQL.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from .._base._compile import kernel
from .._base._persistence import State
from .._base._typing import Bools, Floats, Ints
from .._encoding._blocks import Block
from .._numerics._measures import Z
from ._kernels import sum_dense, sum_levels
from ._terms import Lookups, ScoreTerms, dense_terms, row_terms


class Term(NamedTuple):
    """A table with an axis for each of some rising ``features``, and then the classes.

    ``codes`` takes each feature's own levels to places on its axis, or to -1 where
    the term adds nothing. ``counts`` is the training weight in each cell. ``margins``
    is (*axes, 2, m): how far the 95% interval reaches below and above `shown_values`.
    """

    features: tuple[int, ...]
    codes: tuple[Ints, ...]
    values: Floats
    counts: Floats | None = None
    margins: Floats | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape[:-1]

    @property
    def importance(self) -> float:
        """The mean, over the training rows, of the most that it moves any log-odds."""
        assert self.counts is not None
        moves = np.ptp(self.values, axis=-1)
        return float((moves * self.counts).sum() / max(self.counts.sum(), 1e-300))


def shown_values(values: Floats) -> Floats:
    """Return (..., classes) values as they are shown: of two, the log-odds."""
    return values[..., 1:] - values[..., :1] if values.shape[-1] == 2 else values


def normal_margins(variances: Floats) -> Floats:
    """Return `Term.margins` from the independent (..., classes) values' variances."""
    if variances.shape[-1] == 2:
        variances = variances.sum(axis=-1, keepdims=True)
    return np.stack([Z * np.sqrt(np.maximum(variances, 0))] * 2, axis=-2)


def summed(terms: Sequence[Term]) -> Term:
    """Add up terms of the same features, on the coarsest cells that tell them apart."""
    if len(terms) == 1:
        return terms[0]
    codes, firsts = [], []
    for axis in range(len(terms[0].features)):
        keys = np.zeros(len(terms[0].codes[axis]), np.int64)
        for term in terms:  # numbered anew each time, so that the keys stay small
            keys = keys * term.shape[axis] + term.codes[axis]
            keys = (np.cumsum(np.bincount(keys) > 0) - 1)[keys]
        first = np.empty(keys.max() + 1, int)
        first[keys] = np.arange(len(keys))
        codes.append(keys)
        firsts.append(first)
    values: Floats | float = 0.0
    for term in terms:
        part = term.values
        for axis, first in enumerate(firsts):
            part = part.take(term.codes[axis][first], axis=axis)
        values = values + part
    return Term(terms[0].features, tuple(codes), np.asarray(values))


def by_features(terms: Iterable[Term]) -> dict[tuple[int, ...], Term]:
    """Return one term for each set of features."""
    alike: dict[tuple[int, ...], list[Term]] = {}
    for term in terms:
        alike.setdefault(term.features, []).append(term)
    return {features: summed(parts) for features, parts in alike.items()}


class SingleCells(NamedTuple):
    """The `Term` fields of all single features, each repeated for every level.

    ``codes`` and ``counts`` are (levels,), and ``margins`` is (levels, 2, m).
    """

    codes: Ints
    counts: Floats
    margins: Floats


@dataclass(frozen=True)
class AdditiveModel:
    """A (classes,) intercept, the terms of single features, and the interactions.

    ``offsets`` is the encoder's. ``singles`` is (levels + 1, classes), and ``scored``
    marks the levels that have a term; the last entry of both serves level -1.
    ``fallbacks`` is (features, classes), or None for zeros: what the intercept gains
    where a feature is no evidence. ``cells`` is None in a model of release 0.1.0.
    """

    offsets: Ints
    intercept: Floats
    singles: Floats
    scored: Bools
    interactions: list[Term]
    fallbacks: Floats | None = None
    cells: SingleCells | None = None

    @cached_property
    def feature_of(self) -> Ints:
        return np.repeat(np.arange(len(self.offsets) - 1), np.diff(self.offsets))

    @cached_property
    def _joined(self) -> "Interactions":
        return Interactions.of(self.interactions, self.offsets, len(self.intercept))

    @cached_property
    def _owners(self) -> Ints:
        return np.append(self.feature_of, -1).astype(np.int32)[:, None]

    def single(self, j: int) -> Term:
        """Return one feature's term."""
        span = slice(*self.offsets[j : j + 2])
        if self.cells is None:
            return Term((j,), (np.arange(span.stop - span.start),), self.singles[span])
        cells = self.cells
        codes, counts, margins = (
            cells.codes[span],
            cells.counts[span],
            cells.margins[span],
        )
        used, first = np.unique(codes, return_index=True)
        first = first[used >= 0]
        values = self.singles[span][first]
        return Term((j,), (codes,), values, counts[first], margins[first])

    def single_importances(self) -> Floats:
        """Return each feature's `Term.importance`."""
        assert self.cells is not None
        codes, counts, _ = self.cells
        # A cell's count stands at each of its levels, so they share it.
        cell = np.where(codes < 0, len(codes), self.offsets[self.feature_of] + codes)
        counts = counts / np.bincount(cell)[cell] * (codes >= 0)
        moves = np.ptp(self.singles[:-1], axis=1) * counts
        n_features = len(self.offsets) - 1
        total, weight = (
            np.bincount(self.feature_of, v, n_features) for v in (moves, counts)
        )
        return total / np.maximum(weight, 1e-300)

    def lines(self, block: Block) -> Ints:
        """Return each row's line for each interaction, their cells being end to end."""
        return self._joined.lines(block.dense(self._joined.features))

    def base(self, block: Block) -> Floats:
        """Return the (rows, classes) intercept, or one row of it that serves all."""
        zeros = block.levels if block.zeros is None else block.zeros
        if self.fallbacks is None or min(block.levels.min(initial=0), zeros.min()) >= 0:
            return self.intercept[None]
        features = np.flatnonzero(self.fallbacks.any(axis=1))
        return self.intercept + (block.dense(features) < 0) @ self.fallbacks[features]

    def log_scores(self, block: Block) -> Floats:
        scores = sum_levels(block, self.singles) + self.base(block)
        if self.interactions:
            scores += sum_dense(self.lines(block), self._joined.table)
        return scores

    def lookups(self, block: Block) -> Iterator[Lookups]:
        """Yield what `log_scores` adds to `base`."""
        yield Lookups(block.dense(), self.singles, self._owners)
        if self.interactions:
            yield Lookups(self.lines(block), self._joined.table, self._joined.owners)

    def terms(self, block: Block) -> Iterator[ScoreTerms]:
        """Yield terms that sum to `log_scores`, one for each set of features."""
        base = np.broadcast_to(self.base(block), (len(block), len(self.intercept)))
        yield row_terms("prior", base, "prior")
        levels = block.dense()
        scored = np.where(self.scored[levels], levels, -1)
        yield dense_terms("feature", scored[..., None], self.singles[scored])
        for order in 2, 3:
            chosen = [len(term.features) == order for term in self.interactions]
            if any(chosen):
                joined = [
                    t.features for t in self.interactions if len(t.shape) == order
                ]
                values = self._joined.table[self.lines(block)[:, chosen]]
                yield dense_terms("interaction", levels[:, joined], values)

    def export(self) -> State:
        cells = self.cells
        return {
            "intercept": self.intercept,
            "singles": self.singles,
            "scored": self.scored,
            "fallbacks": self.fallbacks,
            "cells": cells
            and {
                "codes": cells.codes,
                "counts": cells.counts,
                "margins": cells.margins,
            },
            "interactions": [
                {
                    "features": list(term.features),
                    "codes": list(term.codes),
                    "values": term.values,
                    "counts": term.counts,
                    "margins": term.margins,
                }
                for term in self.interactions
            ],
        }

    @classmethod
    def restore(cls, state: State, offsets: Ints) -> Self:
        terms = (
            Term(
                tuple(term["features"]),
                tuple(term["codes"]),
                term["values"],
                term["counts"],
                term["margins"],
            )
            for term in state["interactions"]
        )
        model = cls(
            offsets,
            state["intercept"],
            state["singles"],
            state["scored"],
            list(by_features(terms).values()),
            state["fallbacks"],
        )
        if (cells := state["cells"]) is None:
            return model
        found = SingleCells(cells["codes"], cells["counts"], cells["margins"])
        return replace(model, cells=found)


class Interactions(NamedTuple):
    """All interactions as one (lines + 1, classes) ``table``, whose last line is 0.

    ``owners`` is each line's features, filled out with -1. ``axes`` is (terms, 3, 2):
    for each axis its column among the rising ``features``, or -1, and what to add to
    a level to find its entry in ``steps``. A row's line is the sum of those entries.
    """

    features: Ints
    axes: Ints
    steps: Ints
    table: Floats
    owners: Ints

    @classmethod
    def of(cls, terms: Sequence[Term], offsets: Ints, n_classes: int) -> Self:
        features = np.unique([j for term in terms for j in term.features]).astype(int)
        column_of = {j: column for column, j in enumerate(features.tolist())}
        axes, owners = np.full((len(terms), 3, 2), -1), np.full((len(terms) + 1, 3), -1)
        steps, n_steps, n_lines = [np.zeros(0, np.int64)], 0, 0
        tables = [term.values.reshape(-1, n_classes) for term in terms]
        for t, term in enumerate(terms):
            stride = len(tables[t])
            for axis, (j, codes) in enumerate(
                zip(term.features, term.codes, strict=True)
            ):
                stride //= term.shape[axis]
                step = codes.astype(np.int64) * stride + (0 if axis else n_lines)
                steps.append(np.where(codes < 0, _VOID, step))
                axes[t, axis], owners[t, axis] = (column_of[j], n_steps - offsets[j]), j
                n_steps += len(codes)
            n_lines += len(tables[t])
        tables.append(np.zeros((1, n_classes)))
        owners = owners.astype(np.int32).repeat([len(t) for t in tables], axis=0)
        return cls(features, axes, np.concatenate(steps), np.vstack(tables), owners)

    def lines(self, levels: Ints) -> Ints:
        """Return the (rows, terms) lines, or -1, of the (rows, ``features``) levels."""
        return _find_lines(levels, self.axes, self.steps)


#: A step that leaves any sum of steps negative.
_VOID = -(2**40)


@kernel
def _find_lines(levels: Ints, axes: Ints, steps: Ints) -> Ints:
    """Return `Interactions.lines`."""
    lines = np.empty((len(levels), len(axes)), np.int32)
    for r in range(len(levels)):
        for t in range(len(axes)):
            line = 0
            for axis in range(2 if axes[t, 2, 0] < 0 else 3):
                level = levels[r, np.uintp(axes[t, axis, 0])]
                line += (
                    _VOID if level < 0 else steps[np.uintp(level + axes[t, axis, 1])]
                )
            lines[r, t] = max(line, -1)
    return lines
