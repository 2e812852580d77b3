"""A text feature's term: a sum over the tokens that a row holds.

Learners build it, and `AdditiveModel` adds it to the scores. It can also take one
text's score apart by word, for explanations and plots.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from .._columns._tokens import (
    CHAR_NGRAM,
    N_KINDS,
    WORD,
    Tokens,
    original_spans,
    with_source_words,
)
from .._columns._vocabulary import Bag, Texts, Vocabulary, token_keys
from .._utils._compile import kernel
from .._utils._typing import Floats, Floats32, Ints, Strings
from ._meaning_term import MeaningTerm


class TextTerm(NamedTuple):
    """The (tokens, classes) ``values`` of a vocabulary's tokens.

    A token adds its value once, however often a text repeats it. If the term
    ``is_normalized``, each value is divided by the root of the text's number of known
    tokens of the same kind, so that a long text does not outweigh the other columns.
    The ``skipped`` texts add nothing, because they are also categories, with main
    effects that already speak for them.

    ``counts`` is (tokens,), the training weight of the rows that hold each token.
    Counts do not say which tokens came together, so the learner also gives the term's
    ``importance``, and its (classes,) ``mean`` over the training rows.

    ``held_out`` is (classes,): the `own_margins` that the term has on rows that it has
    not seen. It is None unless a `WeightedGNB` of 0.4.0 or later learned the term.

    A ``text_encoder`` adds a ``meaning``. That is part of `scores` and of ``held_out``,
    and has an importance of its own. It is centred, so it adds nothing to ``mean``.
    """

    vocabulary: Vocabulary
    values: Floats
    counts: Floats
    is_normalized: bool
    importance: float
    mean: Floats
    skipped: frozenset[str] = frozenset()
    held_out: Floats | None = None
    meaning: MeaningTerm | None = None

    @property
    def whole_importance(self) -> float:
        """The importance of the tokens and of any meaning together."""
        return self.importance + (self.meaning.importance if self.meaning else 0)

    def token_values(self, bag: Bag) -> sparse.csr_array:
        """Return the (rows, tokens) matrix that multiplies ``values``."""
        return normalized(bag, self.vocabulary.kinds) if self.is_normalized else bag

    def scores(self, texts: Texts) -> Floats:
        """Return the term, as (rows, classes)."""
        scores = np.asarray(self.token_values(self.bag(texts)) @ self.values)
        return scores if self.meaning is None else scores + self.meaning.scores(texts)

    def bag(self, texts: Texts) -> Bag:
        """Return the tokens that count, which a ``skipped`` text has none of."""
        if not self.skipped:
            return texts.bag
        distinct, positions = texts.distinct
        is_read = np.array([text not in self.skipped for text in distinct])[positions]
        sizes = np.diff(texts.bag.indptr)
        tokens = texts.bag.indices[is_read.repeat(sizes)]
        indptr = np.append(0, np.cumsum(sizes * is_read))
        return Bag((np.ones(len(tokens), bool), tokens, indptr), texts.bag.shape)

    def with_char_ngrams(self) -> Floats:
        """Return the values, with each word's character n-grams added to its own.

        That is what a word says in all, on the scale of its own value in a usual text.
        """
        vocabulary, values = self.vocabulary, self.values.copy()
        words, is_ngram = vocabulary.kinds == WORD, vocabulary.kinds == CHAR_NGRAM
        if self.counts[is_ngram].any():
            scale = np.sqrt(self.counts[words].sum() / self.counts[is_ngram].sum())
            ngrams = scale * is_ngram[:, None] * self.values
            values[words] += vocabulary.bag(vocabulary.strings[words].tolist()) @ ngrams
        return values

    def ranking(self) -> Ints:
        """Return the tokens, by how far each moves a score times its count's root.

        The root is a middle way: the value alone ranks first the tokens of a few rows,
        and the count alone the words that every text has.
        """
        merit = np.ptp(self.with_char_ngrams(), axis=1) * np.sqrt(self.counts)
        return np.argsort(-merit.astype(np.float32), kind="stable")

    def phrases(self, text: str) -> tuple[Strings, Floats]:
        """Return a text's words and phrases, and their (phrases, classes) parts."""
        sources, credits = self._credits(text)
        _, first, index = np.unique(
            token_keys(sources), return_index=True, return_inverse=True
        )
        order = np.argsort(first)
        return sources.strings(first[order]), self._summed(credits, index)[order]

    def spans(self, text: str) -> tuple[Ints, Floats]:
        """Return where a text's words and phrases are, and their parts of its term.

        The first is (spans, 2) starts and stops, in order; a phrase overlaps its
        words. The second is (spans, classes). A repeated token's uses share its part.
        """
        sources, credits = self._credits(text)
        spans, index = np.unique(sources.spans[:, :2], axis=0, return_inverse=True)
        return original_spans(text, spans), self._summed(credits, index.ravel())

    def _credits(self, text: str) -> tuple[Tokens, sparse.csr_array]:
        """Return the source word of each known token in a text, and what each adds.

        The second is (occurrences, tokens), and multiplies the values.
        """
        tokens, sources = with_source_words(text, self.vocabulary.phrases)
        numbers = self.vocabulary.numbers(token_keys(tokens))
        places = np.flatnonzero((numbers >= 0) & (text not in self.skipped))
        numbers, width = numbers[places], len(self.values)
        known, index, uses = np.unique(numbers, return_inverse=True, return_counts=True)
        bag = Bag((np.ones(len(known), bool), known, [0, len(known)]), (1, width))
        shares = (self.token_values(bag).data / uses)[index]
        entries = shares, numbers, np.arange(len(places) + 1)
        credits = sparse.csr_array(entries, (len(places), width))
        return sources._replace(spans=sources.spans[places]), credits

    def _summed(self, credits: sparse.csr_array, index: Ints) -> Floats:
        """Add up the occurrences' parts by their ``index``."""
        shape = index.max(initial=-1) + 1, len(self.values)
        by_index = sparse.csr_array((credits.data, (index, credits.indices)), shape)
        return np.asarray(by_index @ self.values)


def own_margins(scores: Floats, labels: Ints, weights: Floats) -> Floats:
    """Return how far each class's rows' own score is above their others, on average.

    ``scores`` is (rows, classes), and the result (classes,). A class with no rows gets
    0.
    """
    n_classes = scores.shape[1]
    above = scores[np.arange(len(labels)), labels] - scores.mean(axis=1)
    sums, sizes = (
        np.bincount(labels, own, n_classes) for own in (above * weights, weights)
    )
    return sums / np.maximum(sizes, 1e-300) * n_classes / max(n_classes - 1, 1)


def normalized(bag: Bag, kinds: Ints) -> sparse.csr_array:
    """Scale each row's tokens of each kind to a length of 1, as float32."""
    token_values = np.empty(bag.nnz, np.float32)
    indices = bag.indices.astype(np.int32, copy=False)
    _normalize(bag.indptr.astype(np.int64), indices, kinds, token_values)
    return sparse.csr_array((token_values, bag.indices, bag.indptr), bag.shape)


@kernel
def _normalize(indptr: Ints, tokens: Ints, kinds: Ints, out: Floats32) -> None:
    sizes = np.empty(N_KINDS, np.int64)
    token_values = np.empty(N_KINDS, np.float32)
    for r in range(len(indptr) - 1):
        first, end = np.uintp(indptr[r]), np.uintp(indptr[r + 1])
        for kind in range(N_KINDS):
            sizes[kind] = 0
        for e in range(first, end):
            sizes[np.uintp(kinds[np.uintp(tokens[e])])] += 1
        for kind in range(N_KINDS):
            token_values[kind] = 1 / np.sqrt(sizes[kind])
        for e in range(first, end):
            out[e] = token_values[np.uintp(kinds[np.uintp(tokens[e])])]
