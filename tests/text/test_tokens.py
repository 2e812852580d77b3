"""Tokens and vocabularies."""

from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sknbdiag._columns import _tokens
from sknbdiag._columns._tokens import fold, original_spans, tokenize, with_source_words
from sknbdiag._columns._vocabulary import Vocabulary

from .corpora import reviews, slow_tokens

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
        ("می\u200cروم", ["میروم"]),
        ("很好吃", ["很", "好", "很好", "吃", "好吃"]),
        ("ok👍🏽👨\u200d👧🇫🇷🇩🇪", ["ok", "👍", "👨\u200d👧", "🇫🇷", "🇩🇪"]),
        ("a\ud800b", ["a", "b"]),
        (" \t", [""]),
        ("x" * 100, ["x" * 48, "x" * 48, "xxxx"]),
    ],
    ids=ascii,
)
def test_words_in_any_script(text, words):
    assert [word for _, word in cut([text], False)[0]] == words


@pytest.mark.parametrize(
    ("written", "plain"),
    [
        ("gr\u200beat ba\u2060d \ufeffok", "great bad ok"),
        ("\u2764\ufe0f \u2764\ufe0e 👍🏿", "\u2764 \u2764 👍"),
        ("جمي\u0640\u0640ل", "جميل"),
        ("caf&eacute; &amp; don&#39;t &lt;3", "café & don't <3"),
        ("don’t isn‘t canʼt", "don't isn't can't"),
        ("İYİ KIŞ ılık", "iyi kış ILIK"),
    ],
    ids=ascii,
)
def test_tokens_ignore_what_a_reader_ignores(written, plain):
    assert cut([written], True) == cut([plain], True)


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
