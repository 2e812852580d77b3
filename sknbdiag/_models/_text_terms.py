"""A text column's term: a sum over the tokens that a row holds, and its parts."""

from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from .._base._compile import kernel
from .._base._persistence import State
from .._base._typing import Floats, Floats32, Ints, Strings
from .._encoding._tokens import N_KINDS, RUN, WORD, Tokens, original_spans, with_holders
from .._encoding._vocabulary import Bag, Texts, Vocabulary, token_keys


class TextTerm(NamedTuple):
    """The (tokens, classes) ``values`` of a vocabulary, and their (tokens,) ``counts``.

    A token adds its value once, however often a text repeats it. If the term
    ``is_damped``, that is divided by the root of the text's number of known tokens of
    the same kind. ``importance`` is as `Term.importance`. The ``skipped`` texts add
    nothing, as their categories speak for them.
    """

    vocabulary: Vocabulary
    values: Floats
    counts: Floats
    is_damped: bool
    importance: float
    skipped: frozenset[str] = frozenset()

    def amounts(self, bag: Bag) -> sparse.csr_array:
        """Return the (rows, tokens) factors of the values."""
        return damped(bag, self.vocabulary.kinds) if self.is_damped else bag

    def scores(self, texts: Texts) -> Floats:
        """Return the term, as (rows, classes)."""
        return np.asarray(self.amounts(self.bag(texts)) @ self.values)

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

    def with_runs(self) -> Floats:
        """Return the values, with each word's runs of characters credited to it too.

        That is what a word says in all, on the scale of its own value in a usual text.
        """
        vocabulary, values = self.vocabulary, self.values.copy()
        words, is_run = vocabulary.kinds == WORD, vocabulary.kinds == RUN
        if self.counts[is_run].any():
            scale = np.sqrt(self.counts[words].sum() / self.counts[is_run].sum())
            runs = scale * is_run[:, None] * self.values
            values[words] += vocabulary.bag(vocabulary.strings[words].tolist()) @ runs
        return values

    def ranking(self) -> Ints:
        """Return the tokens, by how far each moves a score times its count's root.

        The root is a middle way: the value alone ranks first the tokens of a few rows,
        and the count alone the words that every text has.
        """
        merit = np.ptp(self.with_runs(), axis=1) * np.sqrt(self.counts)
        return np.argsort(-merit.astype(np.float32), kind="stable")

    def phrases(self, text: str) -> tuple[Strings, Floats]:
        """Return a text's words and phrases, and their (phrases, classes) parts."""
        holders, credits = self._credits(text)
        _, first, index = np.unique(
            token_keys(holders), return_index=True, return_inverse=True
        )
        order = np.argsort(first)
        return holders.strings(first[order]), self._summed(credits, index)[order]

    def spans(self, text: str) -> tuple[Ints, Floats]:
        """Return where a text's words and phrases are, and their parts of its term.

        The first is (spans, 2) starts and stops, in order; a phrase overlaps its
        words. The second is (spans, classes). A repeated token's places share its part.
        """
        holders, credits = self._credits(text)
        spans, index = np.unique(holders.spans[:, :2], axis=0, return_inverse=True)
        return original_spans(text, spans), self._summed(credits, index.ravel())

    def _credits(self, text: str) -> tuple[Tokens, sparse.csr_array]:
        """Return the holder of each place of a known token, and what each place adds.

        The second is (places, tokens), and multiplies the values.
        """
        tokens, holders = with_holders(text, self.vocabulary.phrases)
        numbers = self.vocabulary.numbers(token_keys(tokens))
        places = np.flatnonzero((numbers >= 0) & (text not in self.skipped))
        numbers, width = numbers[places], len(self.values)
        known, index, uses = np.unique(numbers, return_inverse=True, return_counts=True)
        bag = Bag((np.ones(len(known), bool), known, [0, len(known)]), (1, width))
        shares = (self.amounts(bag).data / uses)[index]
        entries = shares, numbers, np.arange(len(places) + 1)
        credits = sparse.csr_array(entries, (len(places), width))
        return holders._replace(spans=holders.spans[places]), credits

    def _summed(self, credits: sparse.csr_array, index: Ints) -> Floats:
        """Add up the places' parts by their ``index``."""
        shape = index.max(initial=-1) + 1, len(self.values)
        by_index = sparse.csr_array((credits.data, (index, credits.indices)), shape)
        return np.asarray(by_index @ self.values)

    def export(self) -> State:
        return {
            "values": self.values.astype(np.float32),
            "counts": self.counts,
            "importance": self.importance,
        }

    @classmethod
    def restore(cls, state: State, vocabulary: Vocabulary) -> Self:
        """Undo `export`, which serves only damped terms: others follow from counts."""
        values = state["values"].astype(float)
        return cls(vocabulary, values, state["counts"], True, state["importance"])


def damped(bag: Bag, kinds: Ints) -> sparse.csr_array:
    """Scale each row's tokens of each kind to a length of 1, as float32."""
    amounts = np.empty(bag.nnz, np.float32)
    indices = bag.indices.astype(np.int32, copy=False)
    _damp(bag.indptr.astype(np.int64), indices, kinds, amounts)
    return sparse.csr_array((amounts, bag.indices, bag.indptr), bag.shape)


@kernel
def _damp(indptr: Ints, tokens: Ints, kinds: Ints, out: Floats32) -> None:
    sizes = np.empty(N_KINDS, np.int64)
    amounts = np.empty(N_KINDS, np.float32)
    for r in range(len(indptr) - 1):
        first, end = np.uintp(indptr[r]), np.uintp(indptr[r + 1])
        for kind in range(N_KINDS):
            sizes[kind] = 0
        for e in range(first, end):
            sizes[np.uintp(kinds[np.uintp(tokens[e])])] += 1
        for kind in range(N_KINDS):
            amounts[kind] = 1 / np.sqrt(sizes[kind])
        for e in range(first, end):
            out[e] = amounts[np.uintp(kinds[np.uintp(tokens[e])])]
