"""A text column as it is shown: the words of each class, and one document shaded."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ..._additive._importances import importances
from ..._additive._shown import ClassWords, against_the_rest, class_words
from ..._additive._text_term import TextTerm
from ..._classifiers._base import model_of
from ..._columns._encoder import Encoder
from ..._columns._tokens import WORD, original_spans, with_source_words
from ..._columns._vocabulary import Vocabulary, token_keys
from ..._counts._sampling import Sample
from ..._utils._typing import Floats

#: The characters of a training document that are shown, and the rows that it is from.
_SHOWN, _MOST_TRIED = 320, 200
#: The report's text columns, the classes of each, and the words of each class.
_MOST_COLUMNS, _MOST_CLASSES, _MOST_WORDS = 3, 8, 12
#: Stands for a word that only one training text holds.
HIDDEN = "…"


class Words(NamedTuple):
    """What a ``model`` reads in a ``column``, and a document's parts for ``label``."""

    model: str
    column: str
    by_class: list[ClassWords]
    n_classes: int
    label: Any
    document: list[tuple[str, float]]


def words_of(
    model: Any, documents: dict[int, str], class_counts: Floats
) -> list[Words]:
    """Return what the report shows of a model's leading text features."""
    fitted = model_of(model)
    sizes, encoder = importances(fitted).features, fitted.encoder
    largest = np.sort(np.argsort(-class_counts, kind="stable")[:_MOST_CLASSES])
    terms, classes, found = fitted.texts, model.classes_, []
    features = [j for j in documents if j in terms and terms[j].values.any()]
    for j in sorted(features, key=lambda j: -sizes[j])[:_MOST_COLUMNS]:
        spoken_for = terms[j].phrases(documents[j])[1].sum(axis=0).argmax()
        c = 1 if len(classes) == 2 else int(spoken_for)
        found.append(
            Words(
                type(model).__name__,
                encoder.names[j],
                class_words(terms[j], classes, largest, _MOST_WORDS),
                len(classes),
                classes[c],
                shaded(terms[j], documents[j], c),
            )
        )
    return found


def shaded(term: TextTerm, text: str, c: int) -> list[tuple[str, float]]:
    """Cut a text into pieces, each with its part of the score for class ``c``.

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


def specimens(encoder: Encoder, rows: Sample) -> dict[int, str]:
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
    """Hide the words that the vocabulary lacks, and any last one that was cut short."""
    tokens, _ = with_source_words(text, phrases=False)
    is_word = (tokens.spans[:, 2] == WORD) & (tokens.spans[:, 1] > tokens.spans[:, 0])
    spans = original_spans(text, tokens.spans[is_word, :2])
    is_hidden = vocabulary.numbers(token_keys(tokens))[is_word] < 0
    is_hidden |= spans[:, 1] > _SHOWN
    # Of characters that overlap, as two in a row do in Chinese, one is enough to hide.
    hidden = np.zeros(len(text), bool)
    for start, stop in spans[is_hidden].tolist():
        hidden[start:stop] = True
    follows = np.append(False, hidden)[:-1]
    marks = zip(text, hidden.tolist(), follows.tolist(), strict=True)
    return "".join(HIDDEN * (not after) if hide else c for c, hide, after in marks)
