"""Tokens, vocabularies, and the rule that finds free text."""

import uuid
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sknbdiag._columns import _tokens
from sknbdiag._columns._tokens import fold, original_spans, tokenize, with_source_words
from sknbdiag._columns._vocabulary import Vocabulary

from .corpora import FILLERS, reviews, slow_tokens, titles

TEXTS = st.text("aBé1ßﬁ'.! \n\0\u0301好吃のอร่नम्ते🙂", max_size=20)


def cut(texts, phrases):
    found = []
    for tokens in tokenize(texts, phrases):
        strings = tokens.strings(np.arange(len(tokens.spans)))
        pairs = list(zip(tokens.spans[:, 2].tolist(), strings, strict=True))
        ends = tokens.indptr.tolist()
        found += [pairs[a:b] for a, b in pairwise(ends)]
    return found


@settings(max_examples=300, deadline=None)
@given(st.lists(TEXTS, max_size=4), st.booleans())
def test_tokens_are_the_references(texts, phrases):
    expected = [slow_tokens(text, phrases) for text in texts]
    assert list(map(sorted, cut(texts, phrases))) == expected


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Don’t STRAßE ｆｕｌｌ", ["don't", "strasse", "full"]),
        ("cafe\u0301 İyi hy\xadphen", ["café", "iyi", "hyphen"]),
        ("नमस्ते दुनिया", ["नमस्ते", "दुनिया"]),
        ("می\u200cروم", ["می\u200cروم"]),
        ("很好吃", ["很", "好", "很好", "吃", "好吃"]),
        ("ok👍🏽👨\u200d👧🇫🇷🇩🇪", ["ok", "👍🏽", "👨\u200d👧", "🇫🇷", "🇩🇪"]),
        ("a\ud800b", ["a", "b"]),
        (" \t", [""]),
        ("x" * 100, ["x" * 48, "x" * 48, "xxxx"]),
    ],
    ids=ascii,
)
def test_words_in_any_script(text, words):
    assert [word for _, word in cut([text], False)[0]] == words


@settings(max_examples=200, deadline=None)
@given(
    st.lists(
        st.sampled_from(
            ["Straße", "ﬁn", "E\u0301té", "好", "İ", "ｶﾞ", "\u1112\u1161\u11ab", "!"]
        ),
        min_size=1,
    )
)
def test_spans_lead_back_to_the_text(words):
    text = "  ".join(words)
    tokens, sources = with_source_words(text, phrases=False)
    spans = original_spans(text, sources.spans[:, :2])
    assert [text[a:b] for a, b in spans] == words
    assert list(tokens.strings(np.arange(len(words)))) == list(map(fold, words))


@pytest.mark.parametrize("chunk", [50, 2**19])
def test_a_vocabulary_and_its_bags_are_the_references(chunk, monkeypatch):
    monkeypatch.setattr(_tokens, "_CHUNK", chunk)
    texts = reviews(40)[0]
    held = [set(slow_tokens(text, True)) for text in texts]
    uses = Counter(token for tokens in held for token in tokens)
    copies = [text.upper() for text in texts[:5]]
    vocabulary = Vocabulary.of(texts + copies, True, 10**6).shared(10**6)
    tokens = list(zip(vocabulary.kinds.tolist(), vocabulary.strings, strict=True))
    assert sorted(tokens) == sorted(token for token, n in uses.items() if n > 1)
    expected = [[token in own for token in tokens] for own in held]
    np.testing.assert_array_equal(vocabulary.bag(texts).toarray(), expected)


def test_a_full_vocabulary_keeps_the_commonest():
    texts = [f"all {'even' * (i % 2)} pair{i // 2}" for i in range(40)]
    assert set(Vocabulary.of(texts, False, 99).shared(2).strings) == {"all", "even"}


def columns():
    rng = np.random.default_rng(0)

    def drawn(pieces, sizes, between):
        return [
            between.join(rng.choice(list(pieces), rng.choice(sizes)))
            for _ in range(400)
        ]

    names = [word.title() for word in FILLERS]
    han, thai = map(chr, range(0x4E00, 0x4F00)), map(chr, range(0x0E01, 0x0E2E))
    han, thai = list(han), list(thai)
    yield "sentences", reviews()[0], "text"
    yield "copied sentences", reviews()[0] * 5, "text"
    yield "fewer, copied", reviews(40)[0] * 9, "text"
    yield "few sentences", reviews(6)[0], "text"
    yield "coded words", drawn([f"w{i}" for i in range(99)], [9], " "), "text"
    yield "queries", drawn(FILLERS, [2, 3, 4], " "), "text"
    yield "headlines", drawn(names, [4, 6, 8], " "), "text"
    yield "Chinese", drawn(han, [6, 12, 20], ""), "text"
    yield "Thai", drawn(thai, [20, 40], ""), "text"
    yield "titles", titles()[0]["title"].tolist(), "both"
    yield "names", drawn(names, [2, 2, 3, 4], " "), None
    yield "small names", drawn(FILLERS, [2], " "), None
    yield "Chinese names", drawn(han, [2, 3], ""), None
    yield "e-mail", [f"{name}@example.org" for name in drawn(FILLERS, [2], ".")], None
    yield "UUIDs", [str(uuid.UUID(bytes=rng.bytes(16))) for _ in range(400)], None
    yield "phones", [f"+44 (0) 20 {i} {i * 7}" for i in range(400)], None
    yield "times", [f"Mon 3 Jan 2022 10:{i // 60}:{i % 60}" for i in range(400)], None
    yield "answers", ["i agree with this a lot", "i do not agree at all"] * 200, None


@pytest.mark.parametrize(
    ("column", "expected"), [pytest.param(c, e, id=name) for name, c, e in columns()]
)
def test_text_is_told_from_identifiers_and_categories(column, expected):
    values, rows = np.unique(column, return_counts=True)
    found = None
    if is_free_text(values.tolist(), rows):
        found = "both" if are_also_categories(values.tolist(), rows) else "text"
    assert found == expected
