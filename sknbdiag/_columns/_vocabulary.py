"""The tokens that a text column's model knows, and each text's bag of them.

A *bag* is a sparse matrix that says which tokens each text holds. `_choosing_text`
learns a `Vocabulary`, a `Text` feature keeps it, and a block's `Texts` apply it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
from scipy import sparse

from .._utils._compile import kernel
from .._utils._typing import Bits, Bools, Ints, State, Strings
from ._column import Column, objects
from ._labels import MISSING, in_words
from ._tokens import BIGRAM, CHAR_NGRAM, WORD, Tokens, tokenize

#: (texts, tokens) presence flags. A row's tokens are in the order of its text.
Bag: TypeAlias = sparse.csr_array
#: A factor of the SplitMix64 generator, whose bits are well spread.
_ODD = np.uint64(0xBF58476D1CE4E5B9)
_BY_TOKEN = "strings", "kinds", "keys", "n_texts", "only_text"


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """Tokens, by their (tokens,) ``strings``, ``kinds`` and hashed ``keys``.

    It has words alone, or with ``phrases`` also bigrams and character n-grams.
    ``n_texts`` is how many different texts held each token. Where that is one,
    ``only_text`` is that text's hash, so that a duplicate of it in a later batch is not
    taken for a second text. Elsewhere it is 0.

    ``unknown_share`` is the share of a new text's words that are expected to have no
    token here. It is NaN until `shared` has dropped the rare ones.
    """

    phrases: bool
    strings: Strings
    kinds: Ints
    keys: Bits
    n_texts: Ints
    only_text: Bits
    unknown_share: float = np.nan

    @classmethod
    def of(cls, texts: Sequence[str], phrases: bool, most: int) -> "Vocabulary":
        """Return every token of the texts, or about the ``most`` commonest."""
        parts = [cls._of_tokens(Tokens.listed(objects([]), np.zeros(0, int)), phrases)]
        for tokens in tokenize(texts, phrases):
            parts.append(cls._of_tokens(tokens, phrases))
            # Merging only when the size has doubled keeps the time linear.
            if sum(map(len, parts[1:])) > len(parts[0]):
                parts = [cls.merged(parts, most)]
        return cls.merged(parts, most)

    @classmethod
    def _of_tokens(cls, tokens: Tokens, phrases: bool) -> Self:
        keys = token_keys(tokens)
        # Most tokens repeat, so a table that is too small is tried first.
        for size in len(keys) // 4 + 1, len(keys):
            table = _Table.empty(size)
            if (found := table.bag(keys, tokens.indptr, size)) is not None:
                break
        assert found is not None
        indptr, numbers, firsts = found
        # A text is known by the sum of its tokens' hashes.
        sums = np.append(np.uint64(0), keys.cumsum())[tokens.indptr]
        texts = np.diff(sums) | np.uint64(1)
        only_text = texts[tokens.indptr.searchsorted(firsts, "right") - 1]
        is_first = np.zeros(len(texts), bool)
        is_first[np.unique(texts, return_index=True)[1]] = True
        n_texts = np.bincount(
            numbers[is_first.repeat(np.diff(indptr))], None, len(firsts)
        )
        only_text[n_texts > 1] = 0
        kinds = tokens.spans[firsts, 2].astype(np.int8)
        return cls(
            phrases, tokens.strings(firsts), kinds, keys[firsts], n_texts, only_text
        )

    @staticmethod
    def merged(parts: Sequence["Vocabulary"], most: int) -> "Vocabulary":
        """Return the tokens of several batches, in an order that is their own."""
        strings, kinds, keys, n_texts, only_text = (
            np.concatenate([getattr(part, name) for part in parts])
            for name in _BY_TOKEN
        )
        _, first, index = np.unique(keys, return_index=True, return_inverse=True)
        differs = (
            np.bincount(index, only_text != only_text[first][index], len(first)) > 0
        )
        only_text = np.where(differs, np.uint64(0), only_text[first])
        totals = np.bincount(index, n_texts, len(first)).astype(int)
        totals[only_text > 0] = 1
        whole = Vocabulary(
            parts[0].phrases,
            strings[first],
            kinds[first],
            keys[first],
            totals,
            only_text,
            float(np.fmax.reduce([part.unknown_share for part in parts])),
        )
        return whole._commonest(np.ones(len(whole), bool), most)

    def shared(self, most: int, recurring: Sequence[str] = ()) -> "Vocabulary":
        """Drop the tokens of only one text, and all but the ``most`` commonest.

        The ``recurring`` texts are those of several rows, so their tokens stay. No
        label is read, so rows that are later held out gain nothing from the choice.
        """
        allowed = (self.only_text == 0) & (self.strings != "")
        if recurring:
            allowed[self.bag(recurring).indices] = True
        kept = self._commonest(allowed, most)
        # Had a training text been new, its word would be known only if two other texts
        # held it (Good 1953). A stream that was saved no longer has its rarest words,
        # so its earlier share stands if that is greater.
        of_all, of_known = (
            own.n_texts[(own.kinds == WORD) & (own.strings != "")]
            for own in (self, kept)
        )
        share = 1 - of_known[of_known > 2].sum() / max(of_all.sum(), 1)
        return replace(
            kept,
            only_text=np.zeros_like(kept.only_text),
            unknown_share=float(np.fmax(share, self.unknown_share)),
        )

    def _commonest(self, allowed: Bools, most: int) -> "Vocabulary":
        kept = np.flatnonzero(allowed)
        if len(kept) > most:
            # An n-gram recurs in many words, and says less than a word that is as
            # common.
            merit = self.n_texts[kept] / np.where(self.kinds[kept] == CHAR_NGRAM, 4, 1)
            kept = np.sort(kept[np.argsort(-merit, kind="stable")[:most]])
        return replace(self, **{name: getattr(self, name)[kept] for name in _BY_TOKEN})

    def __len__(self) -> int:
        return len(self.strings)

    @cached_property
    def _table(self) -> "_Table":
        table = _Table.empty(len(self))
        table.bag(self.keys, np.array([0, len(self)]), len(self))
        return table

    @cached_property
    def labels(self) -> Strings:
        """Each token as it is shown. A dash stands for the rest of an n-gram's word."""
        labels = []
        for text, kind in zip(self.strings, self.kinds.tolist(), strict=True):
            if kind == CHAR_NGRAM:
                text = "-" * (text[0] != " ") + text + "-" * (text[-1] != " ")
            elif kind == BIGRAM and text[0] == " ":
                text = f"(start){text}"
            labels.append(text.strip() or MISSING)
        return objects(labels)

    def bag(self, texts: Sequence[str]) -> Bag:
        """Return which of these tokens each text holds."""
        sizes: list[Ints] = [np.zeros(1, int)]
        numbers: list[Ints] = [np.zeros(0, np.int32)]
        for tokens in tokenize(texts, self.phrases):
            indptr, found = self._known(token_keys(tokens), tokens.indptr)
            sizes.append(np.diff(indptr))
            numbers.append(found)
        indices, indptr = np.concatenate(numbers), np.concatenate(sizes).cumsum()
        indptr = indptr.astype(np.int32 if len(indices) < 2**31 else np.int64)
        flags = np.ones(len(indices), bool)
        return Bag((flags, indices, indptr), (len(texts), len(self)))

    def numbers(self, keys: Bits) -> Ints:
        """Return the number of the token that has each key, or -1."""
        indptr, found = self._known(keys, np.arange(len(keys) + 1))
        numbers = np.full(len(keys), -1)
        numbers[np.diff(indptr) > 0] = found
        return numbers

    def _known(self, keys: Bits, indptr: Ints) -> tuple[Ints, Ints]:
        found = self._table.bag(keys, indptr, 0)
        assert found is not None
        return found[0], found[1].copy()

    def describe(self) -> State:
        return {
            "phrases": self.phrases,
            "tokens": self.strings.tolist(),
            "kinds": self.kinds,
            "n_texts": self.n_texts,
            "unknown_share": self.unknown_share,
        } | ({"only_text": self.only_text} if self.only_text.any() else {})

    @classmethod
    def from_description(cls, state: State) -> Self:
        strings = objects(state["tokens"])
        only_text = state.get("only_text", np.zeros(len(strings), np.uint64))
        kinds = state["kinds"]
        keys = token_keys(Tokens.listed(strings, kinds))
        by_token = strings, kinds, keys, state["n_texts"], only_text
        return cls(state["phrases"], *by_token, state["unknown_share"])


def as_texts(values: Sequence[Any]) -> list[str]:
    """Return values as strings. A reader of files may have made numbers of some."""

    def written(value: Any) -> str:
        if isinstance(value, bytes):
            return value.decode(errors="replace")
        return in_words(value, "number") if value == value else ""

    return [value if isinstance(value, str) else written(value) for value in values]


@dataclass(frozen=True, eq=False)
class Texts:
    """Some rows of a text column. Only a pass that reads their `bag` tokenizes them."""

    vocabulary: Vocabulary
    column: Column

    @cached_property
    def distinct(self) -> tuple[list[str], Ints]:
        """The different texts, a missing one as empty, and each row's position."""
        values, index = self.column.values, self.column.index
        if index is None:
            return as_texts(values.tolist()), np.arange(len(values))
        used, positions = np.unique(index, return_inverse=True)
        texts = as_texts(values[used[used >= 0]].tolist())
        return [""] * (len(used) - len(texts)) + texts, positions

    @cached_property
    def filled(self) -> tuple[list[str], Ints]:
        """As `distinct`, without the blank texts, whose rows have the position -1."""
        texts, positions = self.distinct
        is_filled = np.array([bool(text.strip()) for text in texts], bool)
        numbers = np.where(is_filled, is_filled.cumsum() - 1, -1)
        return list(compress(texts, is_filled)), numbers[positions]

    @cached_property
    def bag(self) -> Bag:
        texts, positions = self.distinct
        return self.vocabulary.bag(texts)[positions]

    @property
    def is_unknown(self) -> Bools:
        """Marks the rows that hold no token of the vocabulary."""
        return np.asarray(np.diff(self.bag.indptr) == 0)

    def lengths(self) -> Ints:
        """Return each row's number of characters."""
        texts, positions = self.distinct
        return np.fromiter(map(len, texts), int, len(texts))[positions]


class _Table(NamedTuple):
    """A hash table with open addressing: (slots, 2), a key and its number plus 1."""

    slots: Bits
    size: int

    @classmethod
    def empty(cls, size: int) -> Self:
        return cls(
            np.zeros((1 << (3 * size // 2 + 1).bit_length(), 2), np.uint64), size
        )

    def bag(
        self, keys: Bits, indptr: Ints, room: int
    ) -> tuple[Ints, Ints, Ints] | None:
        """Return the index pointer and the numbers of each text's different keys.

        With any ``room``, unknown keys are numbered as they come, and the third array
        is the position at which each first came. None says that they did not fit.
        """
        out, numbers = np.zeros(len(indptr), int), np.empty(len(keys), np.int32)
        firsts, last_text = np.empty(room, int), np.zeros(self.size, np.int32)
        n_new = _look_up(self.slots, keys, indptr, last_text, out, numbers, firsts)
        return None if n_new < 0 else (out, numbers[: out[-1]], firsts[:n_new])


def token_keys(tokens: Tokens) -> Bits:
    """Hash each token to 64 bits. Of a million, two collide once in 40 million fits."""
    keys = np.empty(len(tokens.spans), np.uint64)
    _hash_spans(tokens.spaced, tokens.spans, keys)
    return keys


@kernel
def _hash_spans(spaced: Ints, spans: Ints, keys: Bits) -> None:
    for t in range(len(spans)):
        key = np.uint64(spans[t, 2] + 1) * _ODD
        for i in range(np.uintp(spans[t, 0]), np.uintp(spans[t, 1])):
            key = (key ^ np.uint64(spaced[i])) * _ODD
            key ^= key >> np.uint64(32)  # a product carries each bit only upward
        keys[t] = key


@kernel
def _look_up(
    slots: Bits,
    keys: Bits,
    indptr: Ints,
    last_text: Ints,
    out: Ints,
    numbers: Ints,
    firsts: Ints,
) -> int:
    """Fill the arrays of `_Table.bag`; return how many keys were new, or -1.

    ``last_text`` is by number: one more than the last text that held it.
    """
    mask, one, n, n_new = np.uint64(len(slots) - 1), np.uint64(1), 0, 0
    for r in range(len(indptr) - 1):
        for t in range(indptr[r], indptr[r + 1]):
            at = keys[t] & mask
            while slots[at, 1] and slots[at, 0] != keys[t]:
                at = (at + one) & mask
            if not slots[at, 1]:
                if not len(firsts):
                    continue
                if n_new == len(firsts):
                    return -1
                firsts[n_new] = t
                n_new += 1
                slots[at, 0], slots[at, 1] = keys[t], n_new
            number = slots[at, 1] - one
            numbers[n] = number  # kept only if new: no branch to mispredict
            n += last_text[number] != r + 1
            last_text[number] = r + 1
        out[r + 1] = n
    return n_new
