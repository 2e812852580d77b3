"""The fitted model: weighted terms added up into tables, and the scores they give."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._counts._sampling import draw_by_importance
from .._encoding._blocks import Block
from .._encoding._encoder import Encoder
from .._models._kernels import sum_levels
from .._models._terms import ScoreTerms, dense_terms, row_terms
from .._persistence import State
from .._typing import Bools, Floats, Floats32, Ints, Strings, Table, Values
from ._binning import LevelCounts, Resolution
from ._rows import TrainingRows
from ._tables import TermLayout, recode
from ._terms import WeightedInteractions, WeightedSingles, WeightedTerms
from ._tuning import Tuning


@dataclass(frozen=True)
class InteractionTable:
    """The interactions at one resolution, as a (lines, classes) ``table``.

    ``code_of`` takes each of the encoder's levels to its code. ``sizes`` and ``terms``
    are those of a `TermLayout`, over a rising selection of the encoder's ``features``.
    """

    features: Ints
    code_of: Ints
    sizes: Ints
    terms: Ints
    table: Floats32

    @cached_property
    def layout(self) -> TermLayout:
        return TermLayout(self.sizes, self.terms)

    def codes(self, block: Block) -> Ints:
        """Return the (features, rows) codes of a block."""
        return recode(self.code_of, block.dense(self.features).T)


@dataclass(frozen=True)
class Model:
    """A (classes,) intercept, the terms of single features, and the interactions.

    ``singles`` is (levels + 1, classes), and ``scored`` marks the levels that have a
    term. The last entry of both serves level -1.
    """

    intercept: Floats
    singles: Floats
    scored: Bools
    interactions: list[InteractionTable]

    def log_scores(self, block: Block) -> Floats:
        scores = sum_levels(block, self.singles) + self.intercept
        for part in self.interactions:
            part.layout.add_scores(part.codes(block), part.table, scores)
        return scores

    def terms(self, block: Block) -> Iterator[ScoreTerms]:
        """Yield terms that sum to `log_scores`, one for each set of features."""
        yield row_terms("prior", np.tile(self.intercept, (len(block), 1)), "prior")
        levels = block.dense()
        scored = np.where(self.scored[levels], levels, -1)
        yield dense_terms("feature", scored[..., None], self.singles[scored])
        sums: dict[tuple[int, ...], Values] = {}
        for part in self.interactions:
            values = _read_classes(part.layout, part.codes(block), part.table)
            for term, value in zip(part.terms, values, strict=True):
                features = tuple(part.features[term[term >= 0]].tolist())
                sums[features] = sums.get(features, 0) + value.T.astype(float)
        for order in 2, 3:
            if joined := [features for features in sums if len(features) == order]:
                values = np.stack([sums[features] for features in joined], axis=1)
                yield dense_terms("interaction", levels[:, joined], values)

    def export(self) -> State:
        return {
            "intercept": self.intercept,
            "singles": self.singles,
            "scored": self.scored,
            "layers": [
                {
                    "features": part.features,
                    "groups": part.code_of,
                    "sizes": part.sizes,
                    "terms": part.terms,
                    "table": part.table,
                }
                for part in self.interactions
            ],
        }

    @classmethod
    def restore(cls, state: State) -> "Model":
        keys = "features", "groups", "sizes", "terms", "table"
        parts = [InteractionTable(*map(part.get, keys)) for part in state["layers"]]
        return cls(state["intercept"], state["singles"], state["scored"], parts)


def add_up(
    encoder: Encoder,
    levels: LevelCounts,
    intercept: Floats,
    weighted: Sequence[WeightedTerms],
    rows: TrainingRows | None,
    tuning: Tuning,
) -> tuple[Model, Table]:
    """Return the model of the weighted terms, and ``terms_``.

    ``rows`` measure the interactions' importance, and may be None without any.
    """
    singles = np.zeros((len(levels.counts) + 1, len(intercept)))
    weights = np.zeros(len(levels.sizes))
    by_resolution: dict[Resolution, list[WeightedInteractions]] = defaultdict(list)
    for part in weighted:
        if isinstance(part, WeightedSingles):
            singles[:-1] += part.values
            weights[part.features] += part.weights
        else:
            by_resolution[part.resolution].append(part)
    source = encoder.stand_ins(levels.totals > 0)
    model = Model(
        intercept,
        singles[np.append(source, -1)],
        np.append(levels.mask(levels.varied), False),
        [_one_table(parts, source) for parts in by_resolution.values()],
    )

    moves = levels.by_feature(np.ptp(singles[:-1], axis=1) * levels.totals)
    total = levels.by_feature(levels.totals)[levels.varied].max(initial=0)
    lines: _Lines = {
        (j,): (weights[j], moves[j] / total) for j in levels.varied.tolist()
    }
    joined = [part for part in weighted if isinstance(part, WeightedInteractions)]
    if joined and rows is not None:
        lines |= _measure_interactions(joined, rows, tuning)
    return model, _terms_table(lines, encoder.names)


def _one_table(parts: list[WeightedInteractions], source: Ints) -> InteractionTable:
    """Join the terms of one resolution, over only the features that they use."""
    resolution, selection = parts[0].resolution, parts[0].resolution.selection
    terms = np.vstack([part.layout.terms for part in parts])
    used = np.unique(terms[terms >= 0])
    return InteractionTable(
        selection.features[used],
        selection.by_encoder_level(resolution.code_of)[source],
        resolution.merged.sizes[used],
        np.where(terms < 0, -1, np.searchsorted(used, terms)),
        np.vstack([part.table for part in parts]),
    )


#: By a term's features: its weight and its importance.
_Lines = dict[tuple[int, ...], tuple[float, float]]


def _measure_interactions(
    parts: list[WeightedInteractions], rows: TrainingRows, tuning: Tuning
) -> _Lines:
    """Sum each interaction's estimates on a few rows, as they may cancel."""
    size = max(tuning.importance_entries // rows.n_classes, 64)
    drawn, chances = draw_by_importance(rows.expanded_weights, size)
    shares = rows.expanded_weights[drawn] / chances
    weights: dict[tuple[int, ...], float] = defaultdict(float)
    sums: dict[tuple[int, ...], Floats32] = {}
    for resolution, layout, part_weights, table in parts:
        values = _read_classes(layout, resolution.codes.take(drawn, axis=1), table)
        terms = recode(resolution.selection.features, layout.terms).tolist()
        for term, weight, value in zip(terms, part_weights, values, strict=True):
            key = tuple(j for j in term if j >= 0)
            weights[key] += weight
            sums[key] = sums[key] + value if key in sums else value
    moves = np.ptp(np.stack(list(sums.values())), axis=1)
    importance = np.einsum("ti,i", moves, shares / shares.sum())
    return {key: (weights[key], importance[t]) for t, key in enumerate(weights)}


def _read_classes(layout: TermLayout, codes: Ints, table: Floats32) -> Floats32:
    """Return the (terms, classes, rows) values of a (lines, classes) table."""
    classes = np.indices((table.shape[1], codes.shape[1]), np.uint32)[0]
    return layout.read(codes, table, classes)


def _terms_table(lines: _Lines, names: Strings) -> Table:
    """Return a line for each term, the most important first."""
    weights, importance = np.array(list(lines.values())).reshape(-1, 2).T
    table = {
        "features": np.array([", ".join(names[j] for j in t) for t in lines], object),
        "order": np.array(list(map(len, lines)), int),
        "weight": weights,
        "importance": importance,
    }
    order = np.argsort(-importance.astype(np.float32), kind="stable")
    return {key: column[order] for key, column in table.items()}
