"""The term that a ``text_encoder`` gives a text: a linear function of its vector.

It belongs to the text's `TextTerm`, and users see it as "meaning of review".
"""

from dataclasses import dataclass

import numpy as np

from .._columns._embeddings import Embedder, Fingerprint
from .._columns._vocabulary import Texts
from .._utils._typing import Floats


@dataclass(frozen=True, eq=False)
class MeaningTerm:
    """A vector times the (dimensions, classes) ``slopes``, plus an ``offset``.

    The term averages 0 over the training texts, and a blank text adds nothing. Its
    ``weight`` and ``importance`` are as in ``terms_``, and ``held_out`` is its part of
    `TextTerm.held_out`. Only a finished model has a ``fingerprint``.
    """

    embedder: Embedder
    slopes: Floats
    offset: Floats
    weight: float
    importance: float
    held_out: Floats
    fingerprint: Fingerprint | None = None

    def check_encoder(self) -> None:
        """Refuse an encoder other than the fit's, as a name may have come to mean."""
        if self.fingerprint is not None:
            self.embedder.check(self.fingerprint)

    def scores(self, texts: Texts) -> Floats:
        """Return the term, as (rows, classes)."""
        filled, positions = texts.filled
        scores = np.zeros((len(filled) + 1, len(self.offset)))
        if filled:
            self.check_encoder()
            scores[:-1] = self.embedder.vectors(filled) @ self.slopes + self.offset
        return scores[positions]
