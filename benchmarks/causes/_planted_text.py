"""Corpora on which the usual pipeline fails for one known cause, and a sound one."""

from collections.abc import Callable
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

from sknbdiag import DependencyDiagnostics
from sknbdiag._utils._typing import Ints

_SYLLABLES = [c + v for c, v in product("bdfgklmprstvz", "aeiou")]
WORDS = np.random.default_rng(0).permutation(
    [a + b for a, b in product(_SYLLABLES, repeat=2)]
)
#: The words by which a verdict names each cause.
PHRASES = {
    "length": "Long documents",
    "smoothing": "smoothing swamps",
    "pairs": "Word pairs such as",
}
Corpus = tuple[list[str], Ints]


def _documents(
    rng: np.random.Generator, topics: Ints, lengths: Ints, n_words: int, tilt: float
) -> list[str]:
    """Draw independent words. Two topics each favour every other word by ``tilt``."""
    sign = np.resize([1, -1], n_words)
    shares = np.exp(np.outer([tilt, -tilt], sign)) / np.sqrt(np.arange(n_words) + 10)
    shares /= shares.sum(axis=1, keepdims=True)
    return [
        " ".join(rng.choice(WORDS[:n_words], length, p=shares[topic]))
        for topic, length in zip(topics, lengths, strict=True)
    ]


def sound(rng: np.random.Generator, n_rows: int) -> Corpus:
    y = rng.integers(2, size=n_rows)
    return _documents(rng, y, rng.integers(5, 20, n_rows), 60, 0.3), y


def long_documents(rng: np.random.Generator, n_rows: int) -> Corpus:
    """More words make a topic ever surer, but a fifth of the labels differ from it."""
    topics = rng.integers(2, size=n_rows)
    lengths = np.exp(rng.uniform(np.log(5), np.log(200), n_rows)).astype(int)
    y = topics ^ (rng.random(n_rows) < 0.2)
    return _documents(rng, topics, lengths, 60, 0.3), y


def many_words(rng: np.random.Generator, n_rows: int) -> Corpus:
    """Each word is rare, and so is one class."""
    y = (rng.random(n_rows) < 0.25).astype(int)
    return _documents(rng, y, rng.integers(20, 40, n_rows), n_rows, 0.5), y


def negations(rng: np.random.Generator, n_rows: int) -> Corpus:
    """Every text has a "not", which in a third of them reverses the telling word."""
    texts, y = [], rng.integers(2, size=n_rows)
    for label, is_negated in zip(y, rng.random(n_rows) < 1 / 3, strict=True):
        telling = ["bad", "good"][label ^ is_negated ^ (rng.random() < 0.05)]
        words = rng.choice(WORDS[:60], rng.integers(5, 12)).tolist()
        words[0] = f"not {words[0]}" if not is_negated else words[0]
        words.append(f"not {telling}" if is_negated else telling)
        texts.append(" ".join(rng.permutation(words)))
    return texts, y


class PlantedText(NamedTuple):
    """A corpus, the cause that should be named, and the pipeline's vectorizer."""

    draw: Callable[[np.random.Generator, int], Corpus]
    cause: str | None
    vectorizer: Any = CountVectorizer

    def diagnose(self, seed: int, n_rows: int) -> Any:
        pipeline = make_pipeline(self.vectorizer(), MultinomialNB())
        corpus = self.draw(np.random.default_rng([seed, n_rows]), n_rows)
        return DependencyDiagnostics(
            estimator=pipeline, candidates=["WeightedGNB"]
        ).fit(*corpus)

    def named(self, diagnostics: Any) -> tuple[bool, bool]:
        """Return whether the verdict names the right cause, and whether another."""
        found = {
            c for c, words in PHRASES.items() if words in str(diagnostics.verdict_)
        }
        return self.cause in found, bool(found - {self.cause})


PLANTED_TEXT = {
    "Long documents, and noisy labels": PlantedText(long_documents, "length"),
    "Rare words and a rare class, under TF-IDF": PlantedText(
        many_words, "smoothing", TfidfVectorizer
    ),
    '"not good" and "not bad"': PlantedText(negations, "pairs"),
    "Independent words, counted": PlantedText(sound, None),
}
