"""How many rows' texts `WeightedGNB` can learn from, and encoding those ahead of a fit.

The diagnostics encode ahead too, so that all their folds share the vectors.
"""

from heapq import nsmallest

import numpy as np

from .._columns._embeddings import Embedder, encode_ahead
from .._columns._encoder import Encoder
from .._columns._input import Input
from .._counts._training_set import InMemory, TrainingSet
from .._utils._messages import advice
from .._utils._parameters import warn_user

#: A text has one or two distinct tokens a character, each with a number and a value.
_BYTES_PER_CHARACTER = 16


def most_documents(
    encoder: Encoder,
    table: Input,
    n_classes: int,
    embedder: Embedder | None,
    max_memory: float,
) -> int:
    """Return how many rows' tokens and vectors fit half the memory."""
    return int(max_memory / 2 / text_row_bytes(encoder, table, n_classes, embedder))


def text_row_bytes(
    encoder: Encoder, table: Input, n_classes: int, embedder: Embedder | None
) -> float:
    """Return the mean memory of a row's tokens and vectors.

    The tokens of one text feature are held at a time, so the longest decides.
    """
    columns = [encoder.texts_in(table, j) for j in encoder.texts]
    length = max(own.lengths().clip(0, len(own.vocabulary)).mean() for own in columns)
    bytes_per_row = _BYTES_PER_CHARACTER * length + 8 * n_classes
    if embedder is not None:
        # A few texts show the vectors' size. The vectors of all the columns are
        # remembered, and one column's are copied.
        few = [text for own in columns for text in nsmallest(2, own.filled[0])]
        size = embedder.vectors(few)[0].nbytes if few else 0
        bytes_per_row += size * (len(columns) + 2)
    return float(bytes_per_row)


def encode_texts(
    embedder: Embedder | None, training: TrainingSet, max_memory: float
) -> None:
    """Start a fit with any ``text_encoder``, within `remembering_vectors`.

    The encoder then runs on as many threads as it likes, and fails before other work is
    done. If the rows are too many, the fit encodes only those that it draws.
    """
    if embedder is None:
        return
    if not (encoder := training.encoder).texts:
        warn_user(
            "The text encoder was not used, as no column is read as text. If one is, "
            + advice("name it in text_features.")
        )
    elif isinstance(training, InMemory):
        table = training.table.take(np.flatnonzero(training.target.weight()))
        most = most_documents(
            encoder, table, len(training.classes), embedder, max_memory
        )
        if table.shape[0] <= most:
            encode_ahead(embedder, (encoder.texts_in(table, j) for j in encoder.texts))
