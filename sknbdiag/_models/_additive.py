"""The one form in which every classifier's score is taken apart.

A score is an intercept, a table for each feature, and the terms that join features. In
`NaiveBayes`, `TAN` and `WeightedGNB` those are fixed tables too, which a reviewer can
read and SQL can hold. The other models choose or mix them row by row.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from .._base._compile import kernel
from .._base._typing import Bools, Floats, Ints
from .._encoding._blocks import Block
from .._numerics._measures import Z
from ._kernels import sum_dense, sum_levels
from ._terms import Importances, RowTerms
from ._text_terms import TextTerm

#: About how many tokens a text has, for cutting rows into blocks.
_TOKENS_PER_TEXT = 2000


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
        # Classes first, as numpy is slow along a short last axis.
        by_class = self.values.reshape(self.counts.size, -1).T.copy()
        moves = (by_class.max(axis=0) - by_class.min(axis=0)) * self.counts.ravel()
        return float(moves.sum() / max(self.counts.sum(), 1e-300))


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


@dataclass(eq=False)
class AdditiveModel:
    """A (classes,) intercept, the terms of single features, and the interactions.

    ``offsets`` is the encoder's. ``singles`` is (levels + 1, classes), and ``scored``
    marks the levels that have a term; the last entry of both serves level -1.
    ``fallbacks`` is (features, classes), or None for zeros: what the intercept gains
    where a feature is no evidence. ``cells`` is None in a model of release 0.1.0.
    ``texts`` is by feature. A text is no evidence where it holds no known token.

    It is never changed once built, so threads share it. A subclass whose terms are not
    all fixed tables overrides `log_scores` and `joint_terms`.
    """

    offsets: Ints
    intercept: Floats
    singles: Floats
    scored: Bools
    interactions: list[Term]
    fallbacks: Floats | None = None
    cells: SingleCells | None = None
    texts: dict[int, TextTerm] = field(default_factory=dict)

    @cached_property
    def feature_of(self) -> Ints:
        return np.repeat(np.arange(len(self.offsets) - 1), np.diff(self.offsets))

    @cached_property
    def stacked(self) -> "Interactions | None":
        """The interactions as prediction reads them, if there are any."""
        if not self.interactions:
            return None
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

    def joint_importances(self) -> dict[tuple[int, ...], float]:
        """Return each interaction's `Term.importance`, by its features."""
        return {term.features: term.importance for term in self.interactions}

    def importances(self) -> Importances:
        singles = self.single_importances()
        singles[list(self.texts)] += [term.importance for term in self.texts.values()]
        return Importances(singles, self.joint_importances())

    def block_width(self) -> int:
        """Return how many values `log_scores` holds for each row."""
        n_tokens = _TOKENS_PER_TEXT * len(self.texts)
        return max(len(self.intercept), len(self.interactions), n_tokens)

    def terms_per_row(self) -> int:
        """Return a bound on the terms of one row and class, with the intercept."""
        return len(self.offsets) + len(self.interactions)

    def base(self, block: Block) -> Floats:
        """Return the (rows, classes) intercept, or one row of it that serves all."""
        if self.fallbacks is None:
            return self.intercept[None]
        zeros = block.levels if block.zeros is None else block.zeros
        if min(block.levels.min(initial=0), zeros.min()) >= 0 and not self.texts:
            return self.intercept[None]
        features = np.flatnonzero(self.fallbacks.any(axis=1))
        is_silent = block.dense(features) < 0
        for j in self.texts.keys() & features.tolist():
            is_silent[:, features.searchsorted(j)] = (
                np.diff(block.texts[j].bag.indptr) == 0
            )
        return self.intercept + is_silent @ self.fallbacks[features]

    def text_scores(self, block: Block) -> Floats | int:
        """Return the (rows, classes) sum of the text terms, or 0 with none."""
        return sum(term.scores(block.texts[j]) for j, term in self.texts.items())

    def log_scores(self, block: Block) -> Floats:
        """Return the (rows, classes) joint log scores."""
        scores = sum_levels(block, self.singles) + self.base(block)
        if self.texts:
            scores += self.text_scores(block)
        if (stacked := self.stacked) is not None:
            lines = stacked.lines(block.dense(stacked.features))
            scores += sum_dense(lines, stacked.table)
        return scores

    def terms(self, block: Block) -> list[RowTerms]:
        """Return the terms that `log_scores` adds to `base`."""
        # A feature's line in `singles` is just its level.
        levels, listed = block.dense(), self.scored[:, None]
        singles = RowTerms("feature", levels, self.singles, self._owners, listed=listed)
        texts = [
            RowTerms.computed(
                "text", term.scores(block.texts[j])[:, None], np.array([[j]]), ""
            )
            for j, term in self.texts.items()
        ]
        return [singles, *texts, *self.joint_terms(block)]

    def joint_terms(self, block: Block) -> list[RowTerms]:
        """Return what the score holds besides `base` and the single features."""
        if (stacked := self.stacked) is None:
            return []
        lines = stacked.lines(block.dense(stacked.features))
        return [RowTerms("interaction", lines, stacked.table, stacked.owners)]


class Interactions(NamedTuple):
    """All interactions as one (lines + 1, classes) ``table``, whose last line is 0.

    ``owners`` is each line's features, filled out with -1. ``axes`` is (terms, 3, 2):
    for each axis its place among the rising ``features``, or -1, and what to add to
    a level to find its entry in ``steps``. A row's line is the sum of those entries.
    """

    features: Ints
    axes: Ints
    steps: Ints
    table: Floats
    owners: Ints

    @classmethod
    def of(cls, terms: Sequence[Term], offsets: Ints, n_classes: int) -> Self:
        tables = [term.values.reshape(-1, n_classes) for term in terms]
        sizes = np.array([len(table) for table in tables], int)
        owners = np.array([(*t.features, -1, -1)[:3] for t in terms] + [(-1, -1, -1)])
        shapes = np.array([(*t.shape, 1, 1)[:3] for t in terms], int).reshape(-1, 3)
        # From here on, arrays have an entry for each axis that a term has.
        term_of, axis = np.nonzero(owners >= 0)
        features, places = np.unique(owners[term_of, axis], return_inverse=True)
        codes = [own for term in terms for own in term.codes]
        lengths = np.array([len(own) for own in codes], int)
        strides = (sizes[:, None] // shapes.cumprod(axis=1))[term_of, axis]
        # A term's first axis also carries where its lines begin.
        first_lines = (sizes.cumsum() - sizes)[term_of] * (axis == 0)
        joined = np.concatenate([np.zeros(0, np.int64), *codes])
        steps = joined * strides.repeat(lengths) + first_lines.repeat(lengths)
        steps[joined < 0] = _VOID
        axes = np.full((len(terms), 3, 2), -1)
        axes[term_of, axis, 0] = places
        axes[term_of, axis, 1] = lengths.cumsum() - lengths - offsets[features[places]]
        table = np.concatenate([*tables, np.zeros((1, n_classes))])
        by_line = owners.astype(np.int32).repeat(np.append(sizes, 1), axis=0)
        return cls(features, axes, steps, table, by_line)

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
