"""The rows of ``partial_fit``, whose levels extend those of the earlier batches.

A category that is rare so far may not stay so, and a column may prove to be text only
later. So the batches are counted with a level for every value, and `NextBatch.settled`
makes the model's own counts from those after each batch.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from .._columns._bin_edges import Strategy
from .._columns._categories import Categories, Text
from .._columns._choosing import ReaderChooser
from .._columns._choosing_text import TextColumns
from .._columns._identifiers import warn_of_suspects
from .._columns._input import Input
from .._columns._readers import Reader, TextReader, without_values
from .._columns._target import Target
from .._columns._vocabulary import Texts
from .._utils._parameters import EncodingParameters
from .._utils._typing import Floats
from ._budget import Budget
from ._counting import count_marginals, count_pairs
from ._sampling import Sample
from ._training_set import EncodedCounts, InMemory, Progress, first_readers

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
        if earlier is not None:
            table = replace(table, given_names=earlier.counted.encoder.given_names)
        chooser = ReaderChooser(parameters, table, quantile, is_batch=True)
        rows = Sample.whole(table, target)
        if earlier is None:
            encoder, _ = first_readers(chooser, rows, None)
            chooser.warn_of_few_rows(encoder, target.n_rows)
        else:
            old, counts = earlier.unpooled or earlier.counted
            old.bind(table)  # refuses a column whose type changed
            encoder = chooser.extended(old, counts.marginals.sum(axis=0), table, target)
        batch = cls(encoder, target.classes, table.shape[0], rows, chooser, earlier)
        return batch._with_texts()._without_sure_identifiers()

    def _with_texts(self) -> Self:
        """Give each column that is text, or ever seemed so, all its tokens so far.

        Its categories are kept too, until there are enough to show that it has none.
        """
        chooser, features = self.chooser.texts, self.encoder.category_columns
        in_doubt = [
            j
            for j, f in features.items()
            if not f.ignores_values
            and (isinstance(f, Text) or chooser.may_be_text(j, f.kind, f.values))
        ]
        rows = self._rows(self.count(None)) if in_doubt else {}
        n_classes, used = len(self.classes), np.flatnonzero(self.target.weight())
        changed: dict[int, Reader] = {}
        for j, feature in features.items():
            values = feature.values
            is_text = j in in_doubt and chooser.is_text(
                j, feature.kind, values, rows[j]
            )
            if isinstance(feature, Text):
                known = feature.vocabulary
                texts = Texts(known, self.table.column(j).take(used)).distinct[0]
                vocabulary = chooser.candidates(texts, False, n_classes, known)
            elif is_text:
                vocabulary = chooser.candidates(values, feature.has_missing, n_classes)
            else:
                continue
            changed[j] = TextReader.of(feature, vocabulary)
            if is_text and chooser.is_only_text(j, values, rows[j]):
                changed[j] = without_values(changed[j])
        return replace(self, encoder=self.encoder.with_readers(changed))

    def _rows(self, counted: EncodedCounts) -> dict[int, Floats]:
        """Return about how many rows hold each value of each column of categories."""
        rows_per_weight = self._n_rows_so_far / counted.counts.classes.sum()
        features = self.encoder.category_columns
        return {
            j: weights[: len(features[j].values)].sum(axis=1) * rows_per_weight
            for j, weights in _category_weights(counted).items()
        }

    def _texts(self, counted: EncodedCounts) -> TextColumns:
        """Read as text those columns that the rows so far show to be."""
        if not self.encoder.texts:
            return TextColumns({}, {})
        chooser, features = self.chooser.texts, self.encoder.category_columns
        rows, values = self._rows(counted), {j: f.values for j, f in features.items()}
        candidates = {
            j: feature.vocabulary
            for j, feature in features.items()
            if isinstance(feature, Text)
            # Without all its values a column can no longer be judged, so it stays text.
            and (
                feature.ignores_values
                or feature.has_pool
                or chooser.is_text(j, feature.kind, values[j], rows[j])
            )
        }
        return chooser.settled(candidates, values, rows, len(self.classes))

    def _without_sure_identifiers(self) -> Self:
        """Leave them out before they are counted, which their pairs would not allow."""
        features = self.encoder.category_columns
        if all(len(f.values) < _SURE_IDENTIFIER for f in features.values()):
            return self
        found = self._identifiers(self.count(None))
        sure = [j for j in found if len(features[j].values) >= _SURE_IDENTIFIER]
        self._warn({j: features[j] for j in sure}, sure)
        changed = {j: without_values(self.encoder.readers[j]) for j in sure}
        return replace(self, encoder=self.encoder.with_readers(changed))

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
        features, left_out = self.encoder.category_columns, self._identifiers(counted)
        shown = left_out if self.earlier else features
        texts = self._texts(counted)
        unread = {j: features[j] for j in shown if j not in texts.vocabularies}
        self._warn(unread, left_out)
        if not (left_out or self.chooser.min_frequency or self.encoder.texts):
            return Progress(counted, None, self._n_rows_so_far)
        weights, total = _category_weights(counted), counted.counts.classes.sum()
        encoder = self.chooser.reduced(self.encoder, weights, total, left_out, texts)
        model = counted.regrouped(encoder, budget)
        return Progress(model, counted, self._n_rows_so_far)

    def _identifiers(self, counted: EncodedCounts) -> list[int]:
        rows_per_weight = self._n_rows_so_far / counted.counts.classes.sum()
        weights = _category_weights(counted)
        return self.chooser.identifiers(self.encoder, weights, rows_per_weight)

    def _warn(self, features: dict[int, Categories], left_out: list[int]) -> None:
        """Warn of some features, but not of those that were left out already."""
        told = self.earlier.counted.encoder.unused if self.earlier else []
        new = {j: feature for j, feature in features.items() if j not in told}
        warn_of_suspects(new, left_out, self.chooser.settings, self._n_rows_so_far)


def _category_weights(counted: EncodedCounts) -> dict[int, Floats]:
    """Return the (levels but missing, classes) counts of each column of categories."""
    encoder, by_level = counted.encoder, counted.counts.marginals.T
    stops = encoder.offsets[1:] - encoder.has_missing
    firsts = ((c, encoder.first_feature[c]) for c in encoder.category_columns)
    return {c: by_level[encoder.offsets[j] : stops[j]] for c, j in firsts}
