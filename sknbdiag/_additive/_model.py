"""The fitted model, which every classifier's fit returns.

A class's score is an intercept, plus a main effect for each feature, plus the values of
a text's tokens, plus the terms that join features. In `NaiveBayes`, `TAN` and
`WeightedGNB` those last are fixed tables too, which a reviewer can read and SQL can
hold. The other classifiers choose or mix them row by row, through `Dependencies`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from .._columns._blocks import Block, assemble_rows
from .._columns._encoder import Encoder
from .._columns._input import Input
from .._utils._typing import Bools, Floats, Ints, Values
from ._row_terms import RowTerms
from ._sums import sum_dense, sum_levels
from ._terms import MainEffects, StackedInteractions, Term
from ._text_term import TextTerm
from ._unknown import UnknownValues

#: About how many tokens a text has, which sets how many rows are scored at once.
_TOKENS_PER_TEXT = 2000


class Reference(NamedTuple):
    """The reference distribution: what the training rows held.

    Importances are means over these rows, and drift compares new rows with them. The
    counts of an interaction's cells, and of a text's tokens, are in those terms.
    """

    #: (classes,): each class's size, in any unit.
    class_sizes: Floats
    #: The rows' total weight, and their effective sample size.
    total: float
    n_rows: float
    #: (levels,): the weight of the rows at each level.
    levels: Floats
    #: (levels,): the level under which each level's rows are counted, usually itself.
    counted_at: Ints
    #: (features,): the weight of the rows whose value of each feature is unknown.
    unknown: Floats
    #: (features, classes): each feature's mean part of the terms that are not tables.
    dependency_means: Floats
    #: A category that weighed less than this was pooled.
    least_category: float
    #: Whether missing values were ignored, so that no level or token counts them.
    ignores_missing: bool
    #: (levels, classes): ``levels`` by class. A `WeightedGNB` counts all of a coarse
    #: bin's rows at its first level, and has None if it is from before 0.4.0.
    by_class: Floats | None = None


class ReferenceScores(NamedTuple):
    """What a model says of training rows that it has not seen, for `_score_drift`."""

    #: Evenly spaced quantiles of the log-odds. Of two classes, those are the second's.
    #: Of more, they are those of each row's most probable class against the rest.
    log_odds: Floats
    #: (classes,): the share of the rows in which each is the most probable.
    shares: Floats
    #: The number of independent rows that these were measured on.
    n_rows: float


class Edit(NamedTuple):
    """A change to a fitted model. The fields are the columns of ``edits_``."""

    features: str
    action: str
    cells: int
    largest_change: float


class Dependencies(ABC):
    """The part of a score that joins features in a way that depends on the row.

    For example, `SymmetricGNB` chooses for each row which pairs of its values to join.
    """

    #: How `explain` words the part of a score that `terms` does not take apart.
    remainder: ClassVar[str] = "the rest of the score"

    @property
    @abstractmethod
    def width(self) -> int:
        """The number of values that `log_scores` holds in memory for each row."""

    @abstractmethod
    def log_scores(self, model: "AdditiveModel", block: Block) -> Floats:
        """Return the model's whole (rows, classes) scores, with these dependencies."""

    @abstractmethod
    def importances(self) -> dict[tuple[int, ...], float]:
        """Return the importance of the leading pairs, by their features."""

    def terms(self, model: "AdditiveModel", block: Block) -> list[RowTerms]:
        """Return what these add to the model's tables; by default, as one remainder."""
        rest = self.log_scores(model, block) - model.table_scores(block)
        return [RowTerms.of_no_feature("remainder", rest, self.remainder)]


@dataclass(frozen=True, eq=False)
class AdditiveModel:
    """A fitted classifier. It is immutable, so threads can share it.

    ``encoder`` holds the column readers, ``classes`` is the sorted labels, and
    ``intercept`` is (classes,). ``texts`` has a term for each text feature, by the
    feature's position. ``unknown`` corrects the scores of rows with unknown values.

    To change a term, `_editing` makes a new model. Every summary is computed from these
    fields, so none can be left behind.
    """

    encoder: Encoder
    classes: Values
    intercept: Floats
    main_effects: MainEffects
    reference: Reference
    interactions: tuple[Term, ...] = ()
    texts: Mapping[int, TextTerm] = field(default_factory=dict)
    dependencies: Dependencies | None = None
    unknown: UnknownValues | None = None
    reference_scores: ReferenceScores | None = None
    edits: tuple[Edit, ...] = ()

    @cached_property
    def stacked(self) -> StackedInteractions:
        """The interactions, in the form that prediction reads."""
        offsets, n_classes = self.encoder.offsets, len(self.classes)
        return StackedInteractions.of(self.interactions, offsets, n_classes)

    @cached_property
    def used_features(self) -> list[int]:
        """The features that have a main effect or a text term."""
        scored = self.encoder.feature_of[self.main_effects.is_scored[:-1]]
        return sorted({*scored.tolist(), *self.texts})

    @property
    def features_with_terms(self) -> list[int]:
        """`used_features`, and any that an edit has left only in interactions."""
        joined = (j for term in self.interactions for j in term.features)
        return sorted({*self.used_features, *joined})

    @property
    def meanings(self) -> dict[str, int]:
        """The text features that have a `MeaningTerm`, by that term's name."""
        names, found = self.encoder.names, {}
        for j in (j for j, term in self.texts.items() if term.meaning is not None):
            name = f"meaning of {names[j]}"
            while name in names:
                name += "_"
            found[name] = j
        return found

    @cached_property
    def is_known(self) -> Bools:
        """(levels + 1,): False for the level -1, and for `UnknownValues.levels`."""
        is_known = np.append(np.ones(self.encoder.offsets[-1], bool), False)
        if self.unknown is not None:
            is_known[self.unknown.levels] = False
        return is_known

    def term(self, features: tuple[int, ...]) -> Term:
        """Return the term of some rising features, or raise ``KeyError``."""
        if len(features) > 1:
            return {term.features: term for term in self.interactions}[features]
        (j,), offsets = features, self.encoder.offsets
        term = self.main_effects.term(j, offsets)
        levels = self.reference.levels[offsets[j] : offsets[j + 1]]
        counts = np.bincount(term.coarse_bins[0], levels).astype(float)
        return term._replace(counts=counts)

    def terms_of(self, j: int) -> dict[tuple[int, ...], Term]:
        """Return a feature's main effect and its interactions, by their features."""
        terms = self.term((j,)), *self.interactions
        return {term.features: term for term in terms if j in term.features}

    @cached_property
    def block_width(self) -> int:
        """The number of values that `log_scores` holds in memory for each row."""
        joined = self.dependencies.width if self.dependencies else 0
        n_tokens = _TOKENS_PER_TEXT * len(self.texts)
        return max(len(self.classes), len(self.interactions), n_tokens, joined)

    def predict(
        self, table: Input, finish: Callable[[Floats], Values], n_jobs: int | None
    ) -> Values:
        """Apply ``finish``, such as softmax, to the scores, a block of rows at once."""
        encode = self.encoder.bind(table)
        return assemble_rows(
            lambda rows: finish(self.log_scores(encode(rows))),
            table.blocks(self.block_width),
            n_jobs,
        )

    def log_scores(self, block: Block) -> Floats:
        """Return the (rows, classes) joint log scores."""
        if self.dependencies is not None:
            return self.dependencies.log_scores(self, block)
        scores = self.table_scores(block)
        if self.unknown is None or block.is_all_known(self.is_known):
            return scores
        is_unknown = block.is_unknown(self.unknown.features, self.is_known)
        return self.unknown.adjusted(scores, block, is_unknown, self.encoder.offsets)

    def table_scores(self, block: Block) -> Floats:
        """Return the (rows, classes) scores, without `dependencies` or `unknown`."""
        scores = sum_levels(block, self.main_effects.values) + self.intercepts(block)
        if self.texts:
            scores += self.text_scores(block)
        if self.interactions:
            scores += sum_dense(self.interaction_cells(block), self.stacked.table)
        return scores

    def intercepts(self, block: Block) -> Floats:
        """Return the (rows, classes) intercept and fallbacks, or one row for all."""
        fallbacks = self.main_effects.fallbacks
        if fallbacks is None or block.is_all_known(self.is_known):
            return self.intercept[None]
        features = np.flatnonzero(fallbacks.any(axis=1))
        is_unknown = block.is_unknown(features, self.is_known)
        return self.intercept + is_unknown @ fallbacks[features]

    def text_scores(self, block: Block) -> Floats | int:
        """Return the (rows, classes) sum of the text terms, or 0 if there are none."""
        return sum(term.scores(block.texts[j]) for j, term in self.texts.items())

    def interaction_cells(self, block: Block) -> Ints:
        """Return the (rows, interactions) cells of ``stacked.table``, or -1."""
        return self.stacked.cells(block.dense(self.stacked.features))


def training_reference(
    encoder: Encoder,
    class_sizes: Floats,
    total: float,
    by_class: Floats,
    min_frequency: float | None,
    missing: str,
) -> Reference:
    """Return the reference of independent rows of weight 1, given the levels' counts.

    Those are (levels, classes). The last two arguments are the estimator's parameters
    of those names.
    """
    least, levels = min_frequency or 0, by_class.sum(axis=1)
    return Reference(
        class_sizes,
        total,
        n_rows=total,
        levels=levels,
        counted_at=np.arange(len(levels)),
        unknown=weight_of_unknown(encoder, total, levels),
        dependency_means=np.zeros((len(encoder.column_of), len(class_sizes))),
        least_category=float(least * total if least < 1 else least),
        ignores_missing=missing == "ignore",
        by_class=by_class,
    )


def weight_of_unknown(encoder: Encoder, total: float, levels: Floats) -> Floats:
    """Return the (features,) weight of the rows with no level, given each level's."""
    rest = total - np.bincount(encoder.feature_of, levels, len(encoder.column_of))
    return np.where(rest > 1e-11 * total, rest, 0.0)  # less is a trace of rounding
