"""The rows of ``partial_fit``, whose levels extend those of the earlier batches."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from .._columns._binning import Strategy
from .._columns._builder import EncoderBuilder
from .._columns._features import Categories
from .._columns._input import Input
from .._columns._suspects import warn_of_suspects
from .._columns._target import Target
from .._columns._text_reader import TextColumns
from .._columns._vocabulary import Texts
from .._utils._parameters import EncodingParameters
from .._utils._typing import Floats
from ._budget import Budget
from ._counting import count_marginals, count_pairs
from ._training_set import EncodedCounts, InMemory, Progress, count_columns

#: A stream's column is left out for good once it is an identifier with so many values.
_SURE_IDENTIFIER = 2000


@dataclass(frozen=True)
class NextBatch(InMemory):
    """The rows passed to ``partial_fit``, on top of the ``earlier`` batches."""

    earlier: Progress | None = None

    @classmethod
    def after(
        cls,
        earlier: Progress | None,
        table: Input,
        target: Target,
        parameters: EncodingParameters,
        quantile: Strategy,
    ) -> Self:
        """Extend the earlier encoder, if there is one, with this batch's levels."""
        n_rows, n_features = table.shape
        names = earlier.counted.encoder.given_names if earlier else table.given_names
        builder = EncoderBuilder(
            parameters, n_features, names, quantile, table.is_one_text, is_batch=True
        )
        if earlier is None:
            columns = count_columns(builder, table, target, None)
            features = builder.features(columns)
            encoder = builder.encoder(features, table.zones(), columns.numerals)
            builder.warn_of_few_rows(encoder, target.n_rows)
        else:
            old, counts = earlier.unpooled or earlier.counted
            old.bind(table)  # refuses a column whose type changed
            encoder = builder.extended(old, counts.marginals.sum(axis=0), table, target)
        batch = cls(encoder, target.classes, n_rows, table, target, builder, earlier)
        return batch._with_texts()._without_sure_identifiers()

    def _with_texts(self) -> Self:
        """Give each column that is text, or ever seemed so, all its tokens so far.

        Its categories are kept too, until there are enough to show that it has none.
        """
        reader, features = self.builder.texts, self.encoder.features
        before = self.earlier and (self.earlier.unpooled or self.earlier.counted)
        known = before.encoder.vocabularies if before else {}
        n_classes, used = len(self.classes), np.flatnonzero(self.target.weight())
        vocabularies, sure = {}, []
        for j, vocabulary in known.items():
            texts = Texts(vocabulary, self.table.column(j).take(used)).distinct[0]
            vocabularies[j] = reader.candidates(texts, False, n_classes, vocabulary)
        in_doubt = {
            j: feature
            for j, feature in features.categories.items()
            if not feature.is_left_out
            and (j in known or reader.may_be_text(j, feature.kind, feature.values))
        }
        rows = self._rows(self.count(None)) if in_doubt else {}
        for j, feature in in_doubt.items():
            values = feature.values
            if reader.is_text(j, feature.kind, values, rows[j]):
                if j not in known:
                    vocabularies[j] = reader.candidates(
                        values, feature.has_missing, n_classes
                    )
                sure += [j] * reader.is_only_text(j, values, rows[j])
        if not vocabularies:
            return self
        encoder = self.encoder.with_features(features.leaving_out(sure), vocabularies)
        return replace(self, encoder=encoder)

    def _rows(self, counted: EncodedCounts) -> dict[int, Floats]:
        """Return about how many rows hold each value of each categorical feature."""
        rows_per_weight = self._n_rows_so_far / counted.counts.classes.sum()
        features = self.encoder.features.categories
        return {
            j: weights[: len(features[j].values)].sum(axis=1) * rows_per_weight
            for j, weights in _category_weights(counted).items()
        }

    def _texts(self, counted: EncodedCounts) -> TextColumns:
        """Read as text those columns that the rows so far show to be."""
        if not self.encoder.vocabularies:
            return TextColumns({}, {})
        reader, features = self.builder.texts, self.encoder.features.categories
        rows, values = self._rows(counted), {j: f.values for j, f in features.items()}
        candidates = {
            j: vocabulary
            for j, vocabulary in self.encoder.vocabularies.items()
            if features[j].is_left_out
            or features[j].has_pool  # whose values can no longer be judged
            or reader.is_text(j, features[j].kind, values[j], rows[j])
        }
        return reader.settled(candidates, values, rows, len(self.classes))

    def _without_sure_identifiers(self) -> Self:
        """Leave them out before they are counted, which their pairs would not allow."""
        features = self.encoder.features
        if all(len(f.values) < _SURE_IDENTIFIER for f in features.categories.values()):
            return self
        found = self._identifiers(self.count(None))
        sure = [j for j in found if len(features[j].values) >= _SURE_IDENTIFIER]
        self._warn({j: features[j] for j in sure}, sure)
        encoder = self.encoder.with_features(features.leaving_out(sure))
        return replace(self, encoder=encoder)

    @property
    def _n_rows_so_far(self) -> int:
        return self.target.n_rows + (self.earlier.n_rows if self.earlier else 0)

    def count(self, budget: Budget | None) -> EncodedCounts:
        if self.earlier is None:
            return super().count(budget)
        batch, before = self.batch(), self.earlier.unpooled or self.earlier.counted
        counts = count_marginals(batch, self.encoder.offsets)
        past = before.regrouped(self.encoder, budget, counts.marginals).counts
        if past.layout is not None:
            counts = count_pairs(batch, counts, past.layout)
        return EncodedCounts(self.encoder, past + counts)

    def settled(self, counted: EncodedCounts, budget: Budget | None) -> Progress:
        """Leave out identifiers and pool rare categories, in a copy of the counts."""
        features, left_out = self.encoder.features, self._identifiers(counted)
        shown = left_out if self.earlier else features.categories
        texts = self._texts(counted)
        unread = {j: features[j] for j in shown if j not in texts.vocabularies}
        self._warn(unread, left_out)
        if not (left_out or self.builder.min_frequency or self.encoder.vocabularies):
            return Progress(counted, None, self._n_rows_so_far)
        weights, total = _category_weights(counted), counted.counts.classes.sum()
        reduced = self.builder.reduced(features, weights, total, left_out, texts)
        encoder = self.encoder.with_features(reduced, texts.vocabularies)
        model = counted.regrouped(encoder, budget)
        return Progress(model, counted, self._n_rows_so_far)

    def _identifiers(self, counted: EncodedCounts) -> list[int]:
        rows_per_weight = self._n_rows_so_far / counted.counts.classes.sum()
        weights = _category_weights(counted)
        return self.builder.identifiers(self.encoder.features, weights, rows_per_weight)

    def _warn(self, features: dict[int, Categories], left_out: list[int]) -> None:
        """Warn of some features, but not of those that were left out already."""
        told = self.earlier.counted.encoder.left_out if self.earlier else []
        new = {j: feature for j, feature in features.items() if j not in told}
        warn_of_suspects(new, left_out, self.builder.choices, self._n_rows_so_far)


def _category_weights(counted: EncodedCounts) -> dict[int, Floats]:
    """Return each categorical feature's (levels but missing, classes) counts."""
    encoder, by_level = counted.encoder, counted.counts.marginals.T
    stops = encoder.offsets[1:] - encoder.has_missing
    return {
        j: by_level[encoder.offsets[j] : stops[j]] for j in encoder.features.categories
    }
