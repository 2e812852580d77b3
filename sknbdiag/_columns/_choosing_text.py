"""The part of `_choosing` that picks a text column's tokens, within ``max_memory``."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from .._utils._parameters import TextSettings
from ._categories import Text
from ._vocabulary import Vocabulary, as_texts

#: What a token costs at the peak of a fit: bytes for each class, and bytes besides.
_BYTES_PER_COUNT, _BYTES_PER_TOKEN = 56, 400
#: Until the rarest are dropped, this many times as many tokens are held, and no fewer
#: than the second number.
_CANDIDATES, _FEWEST_CANDIDATES = 4, 2**16


class TokenChooser(NamedTuple):
    """Gathers all of a column's tokens, and later keeps those that a model reads."""

    settings: TextSettings
    keeps_missing: bool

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

    def shared(self, text: Text, n_classes: int, n_texts: int) -> Text:
        """Keep the tokens that several rows hold, in one of ``n_texts`` columns."""
        # A value that is a category is stored anyway. The empty word gives nothing
        # away either, though all empty texts are one text.
        stored = as_texts(text.values) + [""] * self.keeps_missing
        most = self._most_tokens(n_classes) // n_texts
        return Text.of(text, text.vocabulary.shared(most, stored))

    def _most_tokens(self, n_classes: int) -> int:
        per_token = _BYTES_PER_TOKEN + _BYTES_PER_COUNT * n_classes
        return int(min(self.settings.max_memory / per_token, 2**28))
