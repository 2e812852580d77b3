"""What the diagnostics measure and show differently for a text feature.

A text has tokens where other features have levels. So its row of ``features_`` is
estimated in another way, and the report shows its words and one shaded document. The
causes that only text can have are in `causes`, with the others.
"""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from .._additive._importances import importances
from .._additive._model import AdditiveModel
from .._additive._shown import (
    ClassWords,
    against_the_rest,
    class_words,
    without_rare_words,
)
from .._additive._text_term import TextTerm
from .._classifiers._multinomial import multinomial_term, text_change
from .._classifiers._pair_statistics import PairStatistics
from .._classifiers._prior import estimated_prior
from .._columns._categories import LEAST_NAMED_ROWS
from .._columns._encoder import Encoder
from .._columns._tokens import WORD, original_spans, with_source_words
from .._columns._vocabulary import Vocabulary, token_keys
from .._counts._sampling import Sample
from .._utils._softmax import log_softmax
from .._utils._typing import Floats, Table
from .cross_validation._folds import Folds

#: The characters of a training document that are shown, and the rows that it is from.
_SHOWN, _MOST_TRIED = 320, 200
#: The report's text columns, the classes of each, and the words of each class.
_MOST_COLUMNS, _MOST_CLASSES, _MOST_WORDS = 3, 8, 12
#: Stands for a word that few training texts hold.
HIDDEN = "…"


def with_texts(features: Table, pairs: PairStatistics, folds: Folds) -> Table:
    """Give each text column of `features_table` the information in its words.

    That is the leave-one-out log loss which they recover, with their evidence at its
    best scale. It is a lower bound that owes nothing to chance. A text has no entropy
    that could be estimated.
    """
    statistics, encoder = pairs.statistics, folds.counted.encoder
    if not encoder.texts:
        return features
    rows, removed = folds.drawn_rows()
    y = rows.target.labels()
    block = encoder.bind(rows.table)(slice(0, len(y)))
    log_prior = np.log(estimated_prior(statistics.counts.classes))
    for j in encoder.texts:
        # One that is also read as categories has their information, if that is more.
        term = multinomial_term(statistics, j)._replace(skipped=frozenset())
        evidence = term.scores(block.texts[j])
        evidence = evidence + text_change(statistics, {j: term}, block, y, removed)
        fits = [
            np.average(
                log_softmax(scale * evidence + log_prior)[np.arange(len(y)), y],
                weights=rows.population_weights(),
            )
            for scale in (0, *0.7 ** np.arange(12))
        ]
        for name in "information", "adjusted_information":
            features[name][j] = max(features[name][j], max(fits) - fits[0])
        if encoder.offsets[j] == encoder.offsets[j + 1]:
            features["entropy"][j] = np.nan
    return features


class Words(NamedTuple):
    """What a ``model`` reads in a ``column``, and a document's parts for ``label``."""

    model: str
    column: str
    by_class: list[ClassWords]
    n_classes: int
    label: Any
    document: list[tuple[str, float]]


def words_of(
    name: str, fitted: AdditiveModel, documents: dict[int, str], class_counts: Floats
) -> list[Words]:
    """Return what the report shows of a model's texts, given `example_texts`."""
    sizes, encoder = importances(fitted).features, fitted.encoder
    largest = np.sort(np.argsort(-class_counts, kind="stable")[:_MOST_CLASSES])
    terms, classes, found = fitted.texts, fitted.classes, []
    features = [j for j in documents if j in terms and terms[j].values.any()]
    for j in sorted(features, key=lambda j: -sizes[j])[:_MOST_COLUMNS]:
        spoken_for = terms[j].phrases(documents[j])[1].sum(axis=0).argmax()
        c = 1 if len(classes) == 2 else int(spoken_for)
        found.append(
            Words(
                name,
                encoder.names[j],
                class_words(
                    without_rare_words(terms[j]), classes, largest, _MOST_WORDS
                ),
                len(classes),
                classes[c],
                shaded(terms[j], documents[j], c),
            )
        )
    return found


def shaded(term: TextTerm, text: str, c: int) -> list[tuple[str, float]]:
    """Split a text into pieces, each with its part of the score for class ``c``.

    A phrase's part is shared equally among its words. The pieces join to the text.
    """
    spans, values = term.spans(text)
    scores = against_the_rest(values, c)
    borders = np.unique([0, *spans.ravel().tolist(), len(text)])
    pieces = [text[start:stop] for start, stop in pairwise(borders.tolist())]
    is_word = np.array([not piece.isspace() for piece in pieces])
    parts = np.zeros(len(pieces))
    for (first, end), score in zip(borders.searchsorted(spans), scores, strict=True):
        parts[first:end] += (
            score * is_word[first:end] / max(is_word[first:end].sum(), 1)
        )
    return list(zip(pieces, parts.tolist(), strict=True))


def example_texts(encoder: Encoder, rows: Sample) -> dict[int, str]:
    """Return, for each text feature, the start of a document that may be shown.

    It is a long one with few words of its own, and those are hidden: they may be
    somebody's name or number.
    """
    found = {}
    for j, feature in encoder.texts.items():
        texts, _ = encoder.texts_in(rows.table, j).distinct
        # In sorted order, so that the rows' own cannot matter.
        tried = sorted(text[: _SHOWN + 1] for text in texts)[
            :: -(-len(texts) // _MOST_TRIED)
        ]
        masked = [_masked(text, feature.vocabulary) for text in tried]
        found[j] = max(masked, key=lambda text: len(text) - 40 * text.count(HIDDEN))
    return found


def _masked(text: str, vocabulary: Vocabulary) -> str:
    """Hide the words that few texts hold, and any last one that was cut short."""
    tokens, _ = with_source_words(text, phrases=False)
    is_word = (tokens.spans[:, 2] == WORD) & (tokens.spans[:, 1] > tokens.spans[:, 0])
    spans = original_spans(text, tokens.spans[is_word, :2])
    n_texts = np.append(vocabulary.n_texts, 0)[vocabulary.numbers(token_keys(tokens))]
    is_hidden = n_texts[is_word] < LEAST_NAMED_ROWS
    is_hidden |= spans[:, 1] > _SHOWN
    # Of characters that overlap, as two in a row do in Chinese, one is enough to hide.
    hidden = np.zeros(len(text), bool)
    for start, stop in spans[is_hidden].tolist():
        hidden[start:stop] = True
    follows = np.append(False, hidden)[:-1]
    marks = zip(text, hidden.tolist(), follows.tolist(), strict=True)
    return "".join(HIDDEN * (not after) if hide else c for c, hide, after in marks)
