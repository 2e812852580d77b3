"""A text column's term: a sum over the tokens that a row holds, and its parts."""

from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from .._base._compile import kernel
from .._base._persistence import State
from .._base._typing import Floats, Floats32, Ints, Strings
from .._encoding._tokens import N_KINDS, Tokens, original_spans, with_holders
from .._encoding._vocabulary import Bag, Vocabulary, token_keys


class TextTerm(NamedTuple):
    """The (tokens, classes) ``values`` of a vocabulary, and their (tokens,) ``counts``.

    A token adds its value once, however often a text repeats it. If the term
    ``is_damped``, that is divided by the root of the text's number of known tokens of
    the same kind. ``importance`` is as `Term.importance`.
    """

    vocabulary: Vocabulary
    values: Floats
    counts: Floats
    is_damped: bool
    importance: float

    def amounts(self, bag: Bag) -> sparse.csr_array:
        """Return the (rows, tokens) factors of the values."""
        return damped(bag, self.vocabulary.kinds) if self.is_damped else bag

    def scores(self, bag: Bag) -> Floats:
        """Return the term, as (rows, classes)."""
        return np.asarray(self.amounts(bag) @ self.values)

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

    def _credits(self, text: str) -> tuple[Tokens, tuple[Ints, Floats]]:
        """Return, for each place of a known token: its holder, number and amount."""
        tokens, holders = with_holders(text, self.vocabulary.phrases)
        numbers = self.vocabulary.numbers(tokens)
        holders, numbers = (
            holders._replace(spans=holders.spans[numbers >= 0]),
            numbers[numbers >= 0],
        )
        known, index, uses = np.unique(numbers, return_inverse=True, return_counts=True)
        flags = np.ones(len(known), bool), known, [0, len(known)]
        amounts = self.amounts(Bag(flags, (1, len(self.values)))).data
        return holders, (numbers, (amounts / uses)[index])

    def _summed(self, credits: tuple[Ints, Floats], index: Ints) -> Floats:
        (numbers, amounts), shape = (
            credits,
            (index.max(initial=-1) + 1, len(self.values)),
        )
        return np.asarray(
            sparse.csr_array((amounts, (index, numbers)), shape) @ self.values
        )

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
