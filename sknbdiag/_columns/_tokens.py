"""Texts in any script, cut into tokens.

The fit and every prediction tokenize texts here, for `_vocabulary`. A text is
case-folded, and then written again with one space round each word: "Hi, you" becomes "
hi , you ". Every token is a span of that *spaced* text, so one hash serves to find it
and one slice to name it.

A word is a run of letters and digits, with their combining marks and inner apostrophes.
A punctuation mark or an emoji is a word too. Scripts such as Chinese and Thai do not
show where a word ends, so there each character is a word, and so are any two in a row.
"""

import html
import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from .._utils._compile import kernel
from .._utils._typing import Ints, Strings
from ._column import objects

#: The kinds of token: a word, a bigram of words, and a character n-gram.
N_KINDS = 3
WORD, BIGRAM, CHAR_NGRAM = range(N_KINDS)
KIND_NAMES = objects(["word", "pair", "characters"])
#: The characters in an n-gram, counting the spaces round its word.
SHORTEST_NGRAM, LONGEST_NGRAM = 2, 4
#: Longer words are broken, so that no token is a whole pasted file.
LONGEST_WORD = 48
#: The characters that are cut at once. Each takes up to 100 bytes meanwhile.
_CHUNK = 2**19

#: What a character does in a text.
_UNKNOWN, SPACE, LETTER, MARK, SYMBOL, UNSPACED, FLAG = range(7)
_BLANK, _APOSTROPHE, _JOINER = 0x20, 0x27, 0x200D
#: How Unicode's names begin, for the letters of the scripts that use no spaces.
_UNSPACED_SCRIPTS = (
    *("CJK", "IDEOGRAPHIC", "HIRAGANA", "KATAKANA", "BOPOMOFO", "YI "),
    *("THAI", "LAO", "KHMER", "MYANMAR", "TAI ", "NEW TAI", "JAVANESE", "BALINESE"),
)
#: An HTML entity. It must end in a semicolon, or "&copy=1" in a URL would be one.
_ENTITY = re.compile(r"&(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[a-zA-Z][a-zA-Z0-9]+);")
_IGNORED = re.compile(
    "[\xad\u034f\u180e\u200b\u200c\u2060-\u2064\ufeff"  # characters of no width
    "\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069"  # marks of the text's direction
    "\ufe00-\ufe0f\U000e0100-\U000e01ef"  # variation selectors
    "\U0001f3fb-\U0001f3ff\u0640]"  # skin tones, and the tatweel that stretches Arabic
)
#: The zero-width joiner shows only between two emoji, which it makes into another.
_EMOJI = "[\u2190-\u2bff\U0001f000-\U0001faff]"
_JOINER_IN_A_WORD = re.compile(f"(?<!{_EMOJI})\u200d|\u200d(?!{_EMOJI})")
#: Apostrophes; and the Turkish i, whose capitals fold to other letters than its own.
_VARIANTS = [("’", "'"), ("‘", "'"), ("ʼ", "'"), ("i\u0307", "i"), ("ı", "i")]
#: By code point. Looking up all of Unicode takes a second, so it fills as they are met.
_ROLES = np.zeros(0x110000, np.uint8)


class Tokens(NamedTuple):
    """The tokens of some texts, in order and with their repeats.

    Text ``r`` has those from ``indptr[r]`` up to ``indptr[r + 1]``. ``spans`` is
    (tokens, 3): each one's start and stop in the code points of ``spaced``, and its
    kind. A text with no word has one token, the empty word.
    """

    spaced: Ints
    indptr: Ints
    spans: Ints

    @classmethod
    def listed(cls, strings: Strings, kinds: Ints) -> "Tokens":
        """Return tokens that are already cut, each as a text of its own."""
        lengths = np.fromiter(map(len, strings), int, len(strings))
        stops = lengths.cumsum()
        spans = np.column_stack([stops - lengths, stops, kinds]).astype(np.int32)
        return cls(code_points("".join(strings)), np.arange(len(stops) + 1), spans)

    def strings(self, positions: Ints) -> Strings:
        """Return the tokens at these positions."""
        text = self.spaced.tobytes().decode("utf-32-le")
        starts, stops, _ = self.spans[positions].T.tolist()
        return objects([text[a:b] for a, b in zip(starts, stops, strict=True)])


def fold(text: str) -> str:
    """Remove the differences that a reader ignores, such as those of case and width."""
    if "&" in text:
        text = _ENTITY.sub(lambda found: html.unescape(found[0]), text)
    if text.isascii():
        return text.lower()
    # The acute accent that stands for an apostrophe would become a combining mark.
    text = unicodedata.normalize("NFKC", text.replace("´", "'")).casefold()
    text = _IGNORED.sub("", text)
    if chr(_JOINER) in text:
        text = _JOINER_IN_A_WORD.sub("", text)
    for variant, plain in _VARIANTS:
        text = text.replace(variant, plain)
    # Case folding can undo a composition, and a compatibility form can be a capital.
    return unicodedata.normalize("NFKC", text)


def code_points(text: str) -> Ints:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.int32).copy()


def role(character: str) -> int:
    """Return what a character does in a text."""
    category, name = unicodedata.category(character), unicodedata.name(character, "")
    if category[0] == "M" or name.startswith("TAG ") or ord(character) == _JOINER:
        return MARK
    if category[0] == "L":
        return UNSPACED if name.startswith(_UNSPACED_SCRIPTS) else LETTER
    if category[0] == "N":
        return LETTER
    if name.startswith("REGIONAL INDICATOR"):
        return FLAG
    # An unassigned character is most likely an emoji that is newer than Python.
    return SYMBOL if category[0] in "PS" or category == "Cn" else SPACE


def roles(points: Ints) -> Ints:
    """Return the `role` of each code point."""
    found = _ROLES.take(points)
    if found.all():
        return found
    new = np.flatnonzero(np.bincount(points[found == _UNKNOWN]))
    _ROLES[new] = [role(chr(point)) for point in new.tolist()]
    return _ROLES.take(points)


def tokenize(texts: Sequence[str], phrases: bool) -> Iterator[Tokens]:
    """Yield the tokens of a few texts at a time: words, or with ``phrases`` all."""
    chunk_of = np.cumsum([len(text) + 1 for text in texts]) // _CHUNK
    starts = np.flatnonzero(np.diff(chunk_of, prepend=-1)).tolist()
    for start, stop in zip(starts, [*starts[1:], len(texts)], strict=False):
        yield _tokens(list(map(fold, texts[start:stop])), phrases)[0]


def with_source_words(text: str, phrases: bool) -> tuple[Tokens, Tokens]:
    """Return one text's tokens, and for each the word or phrase that it came from.

    An n-gram's source is its word. One that spans several, as in Chinese, is its own.
    """
    tokens, words = _tokens([fold(text)], phrases)
    if not len(words):
        return tokens, tokens
    starts, stops, _ = tokens.spans.T
    starts = starts + (tokens.spaced[starts] == _BLANK)
    stops = stops - (tokens.spaced[stops - 1] == _BLANK)
    first, last = (
        words[:, 0].searchsorted(at, "right") - 1 for at in (starts, stops - 1)
    )
    spans = np.column_stack(
        [words[first, 0], words[last, 1], np.full_like(stops, WORD)]
    )
    return tokens, tokens._replace(spans=spans)


def original_spans(text: str, spans: Ints) -> Ints:
    """Take (n, 2) spans of whole words from the spaced text back to ``text``."""
    folded = fold(text)
    words = _tokens([folded], phrases=False)[1]
    if not len(words):
        return np.zeros_like(spans)
    starts, stops = _origins(text, folded)
    first, last = (
        words[:, 0].searchsorted(spans[:, 0]),
        words[:, 1].searchsorted(spans[:, 1]),
    )
    ends = words[:, 2] + words[:, 1] - words[:, 0]
    return np.column_stack([starts[words[first, 2]], stops[ends[last] - 1]])


def _origins(text: str, folded: str) -> Ints:
    """Return (2, folded characters): the span of ``text`` that each one came from."""
    if text.isascii() and len(text) == len(folded):
        return np.arange(len(text)) + np.arange(2)[:, None]
    origins, start, at = np.full((2, len(folded)), len(text)), 0, 0
    entities = (range(m.start() + 1, m.end()) for m in _ENTITY.finditer(text))
    for stop in sorted({*range(1, len(text) + 1)}.difference(*entities)):
        # A letter that is composed with what follows matches only together with that.
        piece = fold(text[start:stop])
        if text[stop - 1] == "\u0307" and not folded.startswith(piece, at):
            piece = piece.removeprefix("\u0307")  # `fold` drops it after an i
        if folded.startswith(piece, at) or stop - start >= LONGEST_WORD:
            origins[:, at : at + len(piece)] = [[start], [stop]]
            start, at = stop, at + len(piece)
    return origins


def _tokens(folded: list[str], phrases: bool) -> tuple[Tokens, Ints]:
    """Return the tokens of folded texts, and the ``words`` of `_write_words`."""
    points = code_points(" ".join([*folded, ""]))
    ends = np.cumsum([len(text) + 1 for text in folded])
    # Bounds that are seldom reached. Memory that is never written costs nothing.
    spaced = np.empty(2 * len(points), np.int32)
    words, first_word = (
        np.empty((len(points), 3), np.int32),
        np.zeros(len(ends) + 1, int),
    )
    length = _write_words(points, roles(points), ends, spaced, words, first_word)
    words = words[: first_word[-1]]
    n_ngrams = phrases * length * (LONGEST_NGRAM - SHORTEST_NGRAM + 1)
    spans = np.empty((2 * len(words) + 2 * len(ends) + n_ngrams, 3), np.int32)
    indptr = np.zeros(len(ends) + 1, int)
    _list_spans(spaced, words, first_word, phrases, spans, indptr)
    return Tokens(spaced[:length], indptr, spans[: indptr[-1]]), words


@kernel
def _write_words(
    points: Ints, roles: Ints, ends: Ints, spaced: Ints, words: Ints, first_word: Ints
) -> int:
    """Write the spaced text and its words, and return that text's length.

    Each text's code points end with a space, just before its entry of ``ends``. A row
    of ``words`` is its start and stop in ``spaced``, and its start in ``points``.
    ``first_word`` is (texts + 1,).
    """
    n, n_words, start = 0, 0, 0
    for r in range(len(ends)):
        spaced[n] = _BLANK
        n, last, size = n + 1, SPACE, 0  # the open word's role and length
        for i in range(start, ends[r]):
            now = roles[i]
            if now == MARK and last == SPACE:
                now = SPACE  # it has nothing to mark
            elif points[i] == _APOSTROPHE and last == LETTER == roles[i + 1]:
                now = LETTER
            goes_on = size < LONGEST_WORD and (
                now == MARK
                or now == LETTER == last
                or (now == FLAG == last and size == 1)
                or (now == SYMBOL == last and points[i - 1] == _JOINER)
            )
            if not goes_on:
                if last != SPACE:
                    words[n_words - 1, 1] = n
                    spaced[n] = _BLANK
                    n += not now == UNSPACED == last
                if now != SPACE:
                    words[n_words, 0], words[n_words, 2] = n, i
                    n_words += 1
                last, size = now, 0
            if now != SPACE:
                spaced[n] = points[i]
                n, size = n + 1, size + 1
        start, first_word[r + 1] = ends[r], n_words
    return n


@kernel
def _list_spans(
    spaced: Ints,
    words: Ints,
    first_word: Ints,
    phrases: bool,
    spans: Ints,
    indptr: Ints,
) -> None:
    """Write the ``spans`` and ``indptr`` of `Tokens`, from `_write_words`'s output."""
    n = 0
    for r in range(len(indptr) - 1):
        first, end = first_word[r], first_word[r + 1]
        if first == end:
            spans[n, 0], spans[n, 1], spans[n, 2] = 0, 0, WORD
            n += 1
        for w in range(first, end):
            start, stop = words[w, 0], words[w, 1]
            spans[n, 0], spans[n, 1], spans[n, 2] = start, stop, WORD
            n += 1
            touches = spaced[start - 1] != _BLANK
            if touches or phrases:
                # The first word's bigram is with the space before it: how a text opens.
                spans[n, 0] = words[w - 1, 0] if w > first else start - 1
                spans[n, 1], spans[n, 2] = stop, WORD if touches else BIGRAM
                n += 1
            if not phrases or spaced[start - 1] == _BLANK == spaced[start + 1]:
                continue  # the n-grams of a lone character would only repeat it
            for a in range(start - (not touches), stop):
                for b in range(a + SHORTEST_NGRAM, a + LONGEST_NGRAM + 1):
                    spans[n, 0], spans[n, 1], spans[n, 2] = a, b, CHAR_NGRAM
                    n += 1
                    if spaced[b - 1] == _BLANK:
                        break
        indptr[r + 1] = n
