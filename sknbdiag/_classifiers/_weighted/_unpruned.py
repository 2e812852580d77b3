"""The unpruned model, which is the weighted sum of all the base learners.

Once the weights are known, each set of base learners returns one of the four records
here, with the weights multiplied into its tables. The record then adds itself to an
`UnprunedModel`. A fit goes on to prune that model, but `_orders` predicts with it.
"""

from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from ..._additive._meaning_term import MeaningTerm
from ..._additive._sums import sum_levels
from ..._additive._text_term import TextTerm
from ..._columns._blocks import Block
from ..._utils._typing import Floats, Floats32, Ints
from ._binning import CoarseBinning
from ._counting import TrainingData
from ._histograms import TableLayout, remap

#: Each term's total stacking weight, by the encoder's positions of its features.
TermWeights = dict[tuple[int, ...], float]


class WeightedMainEffects(NamedTuple):
    """The sum of base learners that need no more than a table for each feature.

    ``values`` is (the encoder's levels, classes), with the weights multiplied in.
    ``weights`` is what ``terms_`` will report for each of the encoder's ``features``.
    """

    features: Ints
    weights: Floats
    values: Floats | Floats32

    def add_to(self, model: "UnprunedModel", positions: Ints) -> None:
        model.main_effects += self.values
        model.feature_weights[self.features] += self.weights


class WeightedInteractions(NamedTuple):
    """Tables of pairs or of triples, as (cells, classes) ``values`` in a ``layout``.

    The (tables,) ``weights`` are already multiplied in. ``positions`` says where the
    design matrix has the tables' leave-one-out margins, which pruning needs. It is None
    for tables that were never stacked.
    """

    binning: CoarseBinning
    layout: TableLayout
    weights: Floats
    values: Floats32
    positions: Ints | None = None

    def add_to(self, model: "UnprunedModel", positions: Ints) -> None:
        model.interactions.append(self._replace(positions=positions))

    def scores(self, block: Block) -> Floats:
        """Return the (rows, classes) sum of the tables on new rows."""
        selection = self.binning.selection
        coarse_bin_of = selection.by_encoder_level(self.binning.coarse_bin_of)
        coarse_bins = remap(coarse_bin_of, block.dense(selection.features).T)
        classes = np.indices((self.values.shape[1], len(block)), np.uint32)[0]
        return (
            self.layout.read(coarse_bins, self.values, classes)
            .sum(axis=0, dtype=float)
            .T
        )


class WeightedText(NamedTuple):
    """A text ``feature``'s ``term``, and the sum of its base learners' weights.

    The stack saw the term centred: less ``term.mean`` in each row with a known token.
    """

    feature: int
    term: TextTerm
    weight: float

    def add_to(self, model: "UnprunedModel", positions: Ints) -> None:
        model.texts.append(self)
        model.feature_weights[self.feature] += self.weight

    def scores(self, block: Block) -> Floats:
        """Return the centred term on new rows, as (rows, classes)."""
        texts = block.texts[self.feature]
        has_token = np.diff(texts.bag.indptr) > 0
        return self.term.scores(texts) - np.outer(has_token, self.term.mean)


class WeightedMeaning(NamedTuple):
    """A text ``feature``'s ``term`` of its vectors, which joins that of its tokens."""

    feature: int
    term: MeaningTerm

    def add_to(self, model: "UnprunedModel", positions: Ints) -> None:
        at = [text.feature for text in model.texts].index(self.feature)
        text = model.texts[at]
        model.texts[at] = text._replace(term=text.term._replace(meaning=self.term))


WeightedLearners = (
    WeightedMainEffects | WeightedInteractions | WeightedText | WeightedMeaning
)


@dataclass
class UnprunedModel:
    """A (classes,) ``intercept``, (levels, classes) ``main_effects``, and the rest.

    Several of the ``interactions`` may cover the same features, in different binnings.
    ``feature_weights`` is (features,), the total weight on each feature's own tables.
    """

    intercept: Floats
    main_effects: Floats
    feature_weights: Floats
    interactions: list[WeightedInteractions] = field(default_factory=list)
    texts: list[WeightedText] = field(default_factory=list)

    @classmethod
    def prior_only(cls, data: TrainingData) -> Self:
        """Return the model that gives every row the prior."""
        levels = data.levels
        return cls(
            data.log_prior, np.zeros(levels.counts.shape), np.zeros(len(levels.sizes))
        )

    @property
    def block_width(self) -> int:
        """The number of values that `log_scores` holds in memory for each row."""
        n_tables = sum(len(tables.layout) for tables in self.interactions)
        return max(n_tables, 1) * len(self.intercept)

    def log_scores(self, block: Block) -> Floats:
        """Return the (rows, classes) joint log scores of new rows."""
        # An unknown value has the level -1, and so reads this last row of zeros.
        main_effects = np.vstack([self.main_effects, np.zeros(len(self.intercept))])
        scores = sum_levels(block, main_effects) + self.intercept
        for part in self.texts + self.interactions:
            scores += part.scores(block)
        return scores
