"""Small simulated corpora, and slow references of the tokenizer."""

import unicodedata
import zlib

import numpy as np
import pandas as pd

FILLERS = [a + b for a in ("ka", "lo", "mi", "su", "te", "vo") for b in "bdfgkmnprs"]
GOOD, BAD = ["superb", "lovely", "tasty", "warm"], ["awful", "stale", "rude", "cold"]


def reviews(n=400, seed=0, n_classes=2, noise=0.1):
    """Return texts with two words of their class's, and a word of their own."""
    rng = np.random.default_rng(seed)
    y, texts = rng.integers(n_classes, size=n), []
    topics = [BAD, GOOD, ["plain", "fair", "usual", "okay"]]
    for i, label in enumerate(y):
        topic = topics[rng.integers(n_classes) if rng.random() < noise else label]
        words = [*rng.choice(FILLERS, rng.integers(5, 12)), *rng.choice(topic, 2)]
        texts.append(" ".join([*rng.permutation(words), f"secret{seed}q{i}z"]))
    return texts, y


def mixed(n=400, seed=0, n_classes=2):
    """Return a frame of a text with blanks, a number and a category, which all tell."""
    texts, y = reviews(n, seed, n_classes, noise=0.4)
    rng = np.random.default_rng(seed + 1000)
    shop = np.where(rng.random(n) < 0.3, y, rng.integers(3, size=n))
    X = {
        "price": y + rng.normal(size=n),
        "review": [None if rng.random() < 0.05 else text for text in texts],
        "shop": np.array(["north", "south", "web"])[shop],
    }
    return pd.DataFrame(X), y


def titles(n=3000, seed=0):
    """Return job titles that recur. The rank tells the class, but for one trade's."""
    rng = np.random.default_rng(seed)
    ranks = np.array(["Junior", "Trainee", "Senior", "Chief"])
    trades = np.array([word.title() for word in FILLERS])
    rank, trade = rng.integers(4, size=n), rng.integers(len(trades), size=n)
    names = [
        f"{r} {t} Officer" for r, t in zip(ranks[rank], trades[trade], strict=True)
    ]
    return pd.DataFrame({"title": names}), ((rank > 1) ^ (trade == 0)).astype(int)


def slow_words(text):
    """Return each word, and whether it touches the one before, by the docs' rules."""
    text = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())

    def kind(character):
        category = unicodedata.category(character)
        if category[0] == "M":
            return "mark"
        if "\u0e00" <= character <= "\u0e7f" or "\u3040" <= character <= "\u9fff":
            return "unspaced"
        return {"L": "letter", "N": "letter", "P": "sign", "S": "sign"}.get(category[0])

    words, last = [], None
    for i, character in enumerate(text):
        now, following = kind(character), kind((text + " ")[i + 1])
        if character == "'" and last == following == "letter":
            now = "letter"
        if (now == "mark" and last) or now == last == "letter":
            words[-1][0] += character
        elif now in (None, "mark"):
            last = None
        else:
            words.append([character, now == last == "unspaced"])
            last = now
    return words


def slow_tokens(text, phrases):
    """Return the sorted (kind, string) tokens, with their repeats."""
    words, tokens, stretches = slow_words(text), [], []
    for i, (word, touches) in enumerate(words):
        before = words[i - 1][0] if i else ""
        tokens.append((0, word))
        if touches:
            tokens.append((0, before + word))
            stretches[-1] += word
        else:
            tokens += [(1, f"{before} {word}")] * phrases
            stretches.append(word)
    for padded in (f" {s} " for s in stretches if phrases and len(s) > 1):
        tokens += [
            (2, padded[i : i + n])
            for n in (2, 3, 4)
            for i in range(len(padded) - n + 1)
        ]
    return sorted(tokens) or [(0, "")]


#: Words of which a training set holds few, and whose spelling tells nothing.
SYNONYMS = np.random.default_rng(0).choice(list("abcdefghijklmnop"), (3, 1500, 7))
SYNONYMS = np.array([["".join(word) for word in own] for own in SYNONYMS])
_SENSES = {word: c for c, own in enumerate(SYNONYMS.tolist()) for word in own}


def paraphrases(n=400, seed=0, n_classes=2):
    """Return `mixed`, with each review also telling its class by a rare synonym."""
    X, y = mixed(n, seed, n_classes)
    rng = np.random.default_rng(seed + 2000)
    sense = np.where(rng.random(n) < 0.9, y, rng.integers(n_classes, size=n))
    words = SYNONYMS[sense, rng.integers(SYNONYMS.shape[1], size=n)]
    return X.assign(review=X["review"] + " " + words), y


def encode(texts):
    """Encode texts as a model that knows those synonyms would, with five of noise."""
    vectors = np.zeros((len(texts), 8))
    for vector, text in zip(vectors, texts, strict=True):
        vector[3:] = np.random.default_rng(zlib.crc32(text.encode())).normal(0, 0.3, 5)
        vector[[_SENSES[word] for word in text.split() if word in _SENSES]] = 1
    return vectors
