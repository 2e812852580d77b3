"""The part of `_choosing` that finds the text columns and chooses their tokens."""

from collections.abc import Callable, Mapping, Sequence
from itertools import compress
from typing import Any, NamedTuple

from .._utils._messages import advice
from .._utils._parameters import TextSettings
from .._utils._typing import Bools, Floats
from ._free_text import Wording, are_also_categories, is_free_text, recurring
from ._settings import ColumnSettings
from ._value_counts import ORDERED_KINDS, ValueCounts
from ._vocabulary import Vocabulary, as_texts

#: What a token costs at the peak of a fit: bytes for each class, and bytes besides.
_BYTES_PER_COUNT, _BYTES_PER_TOKEN = 56, 400
#: Until the rarest are dropped, this many times as many tokens are held, and no fewer
#: than the second number.
_CANDIDATES, _FEWEST_CANDIDATES = 4, 2**16
#: With this many values, a column that is read as text alone is so for good.
_SURE_TEXT = 500


class TextColumns(NamedTuple):
    """By column, the ``vocabularies`` that a model reads.

    ``recurring`` has the columns that are categories too, and marks the values that
    keep a level. The others are read as text alone.
    """

    vocabularies: dict[int, Vocabulary]
    recurring: dict[int, Bools]


class TextChooser(NamedTuple):
    """Finds a table's text columns, and chooses their tokens.

    In its methods, ``rows`` is by value: how many rows hold it.
    """

    settings: TextSettings
    columns: ColumnSettings
    keeps_missing: bool

    def may_be_text(self, j: int, kind: str, values: Sequence[Any]) -> bool:
        """Whether a column is text, given enough rows and few enough repeats."""
        if self.columns.text[j]:
            return True
        return self._is_open(j, kind, values) and Wording.of(values).has_phrases

    def is_text(self, j: int, kind: str, values: Sequence[Any], rows: Floats) -> bool:
        if not self.columns.text[j]:
            return self._is_open(j, kind, values) and is_free_text(values, rows)
        if kind in ORDERED_KINDS and len(values):
            raise ValueError(
                f"Column {self.columns.name(j)!r} holds {kind}s, not text. "
                + advice("Take it out of text_features, or convert it to strings.")
            )
        return True

    def _is_open(self, j: int, kind: str, values: Sequence[Any]) -> bool:
        """Whether the parameters leave it to a column's values to decide."""
        is_found = self.columns.finds_text and not self.columns.named[j]
        return is_found and kind == "text" and len(values) > 0

    def is_only_text(self, j: int, values: Sequence[Any], rows: Floats) -> bool:
        """Whether a text column has enough values to say that they need not be kept."""
        return len(values) >= _SURE_TEXT and not self._has_levels(j, values, rows)

    def _has_levels(self, j: int, values: Sequence[Any], rows: Floats) -> bool:
        return bool(self.columns.named[j]) or are_also_categories(values, rows)

    def candidates(
        self,
        values: Sequence[Any],
        has_missing: bool,
        n_classes: int,
        *earlier: Vocabulary,
    ) -> Vocabulary:
        """Return all the tokens of some values, with any ``earlier`` ones."""
        most = max(_CANDIDATES * self._most_tokens(n_classes), _FEWEST_CANDIDATES)
        texts = as_texts(values) + [""] * has_missing
        found = Vocabulary.of(texts, self.settings.phrases, most)
        return Vocabulary.merged([*earlier, found], most) if earlier else found

    def read(
        self,
        counts: Mapping[int, ValueCounts],
        rows_of: Callable[[int], Floats],
        n_classes: int,
        known: Mapping[int, Vocabulary],
    ) -> TextColumns:
        """Read a whole table's text columns. Some may have ``known`` `candidates`."""
        candidates, values, rows = dict(known), {}, {}
        for j, (kind, distinct, _, has_missing, *_) in counts.items():
            if j not in known and (self.columns.text[j] or kind == "text"):
                values[j], rows[j] = distinct.tolist(), rows_of(j)
                if self.is_text(j, kind, values[j], rows[j]):
                    candidates[j] = self.candidates(values[j], has_missing, n_classes)
        return self.settled(candidates, values, rows, n_classes)

    def settled(
        self,
        candidates: Mapping[int, Vocabulary],
        values: Mapping[int, Sequence[Any]],
        rows: Mapping[int, Floats],
        n_classes: int,
    ) -> TextColumns:
        """Keep the tokens, and the categories, that several rows hold."""
        most = self._most_tokens(n_classes) // max(len(candidates), 1)
        kept = {
            j: recurring(rows[j]) | self.columns.named[j]
            for j in candidates
            if values.get(j) and self._has_levels(j, values[j], rows[j])
        }
        vocabularies = {}
        for j in sorted(candidates):
            public = as_texts([*compress(values[j], kept[j])]) if j in kept else []
            # The empty word gives nothing away, though all empty texts are one text.
            public += [""] * self.keeps_missing
            vocabularies[j] = candidates[j].shared(most, public)
        return TextColumns(vocabularies, kept)

    def _most_tokens(self, n_classes: int) -> int:
        per_token = _BYTES_PER_TOKEN + _BYTES_PER_COUNT * n_classes
        return int(min(self.settings.max_memory / per_token, 2**28))
