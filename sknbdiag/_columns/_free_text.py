"""Which columns of strings are free text, and not categories or identifiers.

Identifiers, such as e-mail addresses, codes and phone numbers, have too few words.
Names have a few, and all begin with a capital. Categories recur. Many short phrases
that recur, such as job titles, are read both as categories and as text.
"""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._utils._typing import Bools, Floats
from ._tokens import UNSPACED, code_points, roles
from ._vocabulary import as_texts

#: The values that a column is judged on, and how much of each.
_MOST_JUDGED, _MOST_CHARACTERS = 300, 200
#: Under this many values, a column that repeats them is a list of categories, and under
#: the second number so is one of phrases too short to be sentences.
_FEW_VALUES, _FEW_PHRASES = 25, 100
#: The words of a phrase, at most; and of a sentence, at least.
_PHRASE, _SENTENCE = 6, 4
#: The letters of a script without spaces that make about one word: Han and kana, whose
#: code points are from U+2E80 on, and the alphabets such as Thai.
_HAN, _HAN_WORD, _THAI_WORD = 0x2E80, 1.7, 3.5
_LETTER = re.compile(r"[^\W\d_]")


class Wording(NamedTuple):
    """What some strings are like.

    ``usual`` and ``long`` are the median and the last decile of their numbers of words.
    ``lower`` is the share of words in lower case, and ``shared`` of those that recur.
    """

    usual: float
    long: float
    lower: float
    shared: float

    @classmethod
    def of(cls, values: Sequence[Any]) -> "Wording":
        step = -(-len(values) // _MOST_JUDGED)
        texts = [text[:_MOST_CHARACTERS] for text in as_texts(values[::step])]
        words = [[w for w in text.split() if _LETTER.search(w)] for text in texts]
        sizes = np.maximum([len(some) for some in words], _unspaced_words(texts))
        uses = Counter(word for some in words for word in set(some))
        total = max(uses.total(), 1)
        lower = sum(n for word, n in uses.items() if word[0].islower()) / total
        shared = sum(n for n in uses.values() if n > 1) / total
        is_unspaced = sizes.sum() > 2 * total  # whose words cannot be compared
        usual, long = np.quantile(sizes, [0.5, 0.9]).tolist()
        return cls(usual, long, lower, max(shared, is_unspaced))

    @property
    def has_phrases(self) -> bool:
        return self.is_prose or self.usual >= 2

    @property
    def is_prose(self) -> bool:
        if self.lower < 0.15:  # as in names, and in the scripts that have no case
            return self.long >= _PHRASE or self.usual > _SENTENCE
        return self.long >= _SENTENCE or self.usual >= _SENTENCE - 1


def _unspaced_words(texts: list[str]) -> Floats:
    """Estimate each text's words in the scripts that use no spaces."""
    points = code_points("".join(texts))
    shares = np.where(points >= _HAN, 1 / _HAN_WORD, 1 / _THAI_WORD)
    running = np.append(0, np.cumsum(shares * (roles(points) == UNSPACED)))
    return np.diff(running[np.cumsum([0, *map(len, texts)])])


def recurring(rows: Floats) -> Bools:
    """Mark the values that several rows hold, given how many hold each.

    If none of many values occurs only once, the rows were duplicated, up to a few
    times.
    """
    n_repeats = np.clip(rows.min(), 1, 3) if len(rows) >= _FEW_VALUES else 1
    return np.asarray(rows > 1.5 * n_repeats)


def _mostly_recur(rows: Floats) -> bool:
    return bool(3 * rows[recurring(rows)].sum() > 2 * rows.sum())


def is_free_text(values: Sequence[Any], rows: Floats) -> bool:
    """Whether a column's distinct values, held by so many rows each, are text."""
    recur = _mostly_recur(rows)
    if len(values) < _FEW_VALUES and (recur or len(values) < 2):
        return False
    wording = Wording.of(values)
    if len(values) < _FEW_VALUES:
        return wording.is_prose and wording.usual >= _SENTENCE
    if not recur:
        return wording.is_prose
    if len(values) < _FEW_PHRASES:
        return wording.usual >= _PHRASE
    return wording.is_prose or (wording.has_phrases and wording.shared > 0.3)


def are_also_categories(values: Sequence[Any], rows: Floats) -> bool:
    """Whether a text column's values are few, or short, and recur."""
    if not len(values) or not _mostly_recur(rows):
        return False
    if len(values) < _FEW_VALUES or Wording.of(values).usual <= _PHRASE:
        return True
    # Sentences that all recur equally often are duplicates, as from several epochs.
    return len(values) < _FEW_PHRASES and not np.allclose(rows, rows[0])
