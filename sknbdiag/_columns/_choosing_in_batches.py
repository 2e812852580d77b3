"""The part of `_choosing` for ``partial_fit``, which chooses again after each batch.

A category that is rare so far may not stay so, and a column may prove to be text only
later. So a stream has two encoders. Its rows are counted with one that has a level for
every value and keeps every token. The model's own is chosen from those counts.
"""

from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

import numpy as np

from .._utils._typing import Floats
from ._categories import Categories, Text
from ._choosing import ReaderChooser
from ._choosing_text import TextColumns
from ._encoder import Encoder
from ._identifiers import warn_of_suspects
from ._input import Input
from ._readers import Reader, TextReader, without_values
from ._target import Target
from ._vocabulary import Texts

#: A column is unused for good once it is an identifier with so many values.
_SURE_IDENTIFIER = 2000


class StreamChooser(NamedTuple):
    """Chooses readers for the ``n_rows`` rows so far, which weigh ``total``.

    ``unused`` is the columns that the last model did not read, of which the user has
    been warned already. It is None for the first batch.
    """

    chooser: ReaderChooser
    n_rows: int
    total: float
    n_classes: int
    unused: Collection[int] | None

    def for_counting(
        self,
        encoder: Encoder,
        table: Input,
        target: Target,
        count: Callable[[Encoder], Floats],
    ) -> Encoder:
        """Return the encoder to count a batch with, given one that has all its levels.

        ``count`` returns an encoder's (classes, levels) counts of all the rows so far.
        It costs a pass, so it is called only if some column is in doubt.
        """
        encoder = self._with_tokens(encoder, table, target, count)
        features = encoder.category_columns
        if all(len(f.values) < _SURE_IDENTIFIER for f in features.values()):
            return encoder
        # These must go before their pairs are counted, which memory would not allow.
        found = self._identifiers(encoder, _by_column(encoder, count(encoder)))
        sure = [c for c in found if len(features[c].values) >= _SURE_IDENTIFIER]
        self._warn({c: features[c] for c in sure}, sure)
        return encoder.with_readers(
            {c: without_values(encoder.readers[c]) for c in sure}
        )

    def for_model(self, encoder: Encoder, marginals: Floats) -> Encoder:
        """Return the model's encoder, given the other's (classes, levels) counts."""
        features, weights = encoder.category_columns, _by_column(encoder, marginals)
        unused, texts = (
            self._identifiers(encoder, weights),
            self._texts(encoder, weights),
        )
        suspects = features if self.unused is None else unused
        self._warn(
            {c: features[c] for c in suspects if c not in texts.vocabularies}, unused
        )
        return self.chooser.reduced(encoder, weights, self.total, unused, texts)

    def _with_tokens(
        self,
        encoder: Encoder,
        table: Input,
        target: Target,
        count: Callable[[Encoder], Floats],
    ) -> Encoder:
        """Give each column that is text, or ever seemed so, all its tokens so far.

        Its categories are kept too, until there are enough to show that it has none.
        """
        rules, features = self.chooser.texts, encoder.category_columns
        in_doubt = {
            c
            for c, f in features.items()
            if not f.ignores_values
            and (isinstance(f, Text) or rules.may_be_text(c, f.kind, f.values))
        }
        rows = (
            self._rows(encoder, _by_column(encoder, count(encoder))) if in_doubt else {}
        )
        used, changed = np.flatnonzero(target.weight()), dict[int, Reader]()
        for c, feature in features.items():
            values, n_classes = feature.values, self.n_classes
            is_text = c in in_doubt and rules.is_text(c, feature.kind, values, rows[c])
            if isinstance(feature, Text):
                known = feature.vocabulary
                texts = Texts(known, table.column(c).take(used)).distinct[0]
                vocabulary = rules.candidates(texts, False, n_classes, known)
            elif is_text:
                vocabulary = rules.candidates(values, feature.has_missing, n_classes)
            else:
                continue
            changed[c] = TextReader.of(feature, vocabulary)
            if is_text and rules.is_only_text(c, values, rows[c]):
                changed[c] = without_values(changed[c])
        return encoder.with_readers(changed)

    def _texts(self, encoder: Encoder, weights: Mapping[int, Floats]) -> TextColumns:
        """Read as text those columns that the rows so far show to be."""
        if not encoder.texts:
            return TextColumns({}, {})
        rules, features = self.chooser.texts, encoder.category_columns
        rows = self._rows(encoder, weights)
        candidates = {
            c: feature.vocabulary
            for c, feature in features.items()
            if isinstance(feature, Text)
            # Without all its values a column can no longer be judged, so it stays text.
            and (
                feature.ignores_values
                or feature.has_pool
                or rules.is_text(c, feature.kind, feature.values, rows[c])
            )
        }
        values = {c: feature.values for c, feature in features.items()}
        return rules.settled(candidates, values, rows, self.n_classes)

    def _rows(
        self, encoder: Encoder, weights: Mapping[int, Floats]
    ) -> dict[int, Floats]:
        """Return about how many rows hold each value of each column of categories."""
        return {
            c: weights[c][: len(feature.values)].sum(axis=1)
            * (self.n_rows / self.total)
            for c, feature in encoder.category_columns.items()
        }

    def _identifiers(
        self, encoder: Encoder, weights: Mapping[int, Floats]
    ) -> list[int]:
        return self.chooser.identifiers(encoder, weights, self.n_rows / self.total)

    def _warn(self, features: Mapping[int, Categories], unused: list[int]) -> None:
        new = {c: f for c, f in features.items() if c not in (self.unused or ())}
        warn_of_suspects(new, unused, self.chooser.settings, self.n_rows)


def _by_column(encoder: Encoder, marginals: Floats) -> dict[int, Floats]:
    """Return the (levels but missing, classes) counts of each column of categories."""
    stops = encoder.offsets[1:] - encoder.has_missing
    firsts = ((c, encoder.first_feature[c]) for c in encoder.category_columns)
    return {c: marginals.T[encoder.offsets[j] : stops[j]] for c, j in firsts}
