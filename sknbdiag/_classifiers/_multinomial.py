"""A count-based model's term for a text: multinomial naive Bayes on its words.

`naive_model` calls this for each text feature. No count-based model pairs a token with
anything.
"""

from collections.abc import Mapping
from itertools import compress

import numpy as np

from .._additive._text_term import TextTerm
from .._columns._blocks import Block
from .._utils._measures import smoothed
from .._utils._typing import Floats, Ints
from ._statistics import CountStatistics

#: A token's automatic pseudo-count, over a level's. Most tokens are far rarer than
#: most levels. It was chosen by error on the text benchmark's tuning sets.
_TOKEN_SMOOTHING = 0.5


def multinomial_term(statistics: CountStatistics, j: int) -> TextTerm:
    """Return ln P(token|c) for feature ``j``, where a text holds each token once."""
    encoder, counts = statistics.encoder, statistics.counts
    n_ct = counts.tokens[j]
    values = np.log(smoothed(n_ct, *_smoothing(statistics, n_ct)))
    values = np.ascontiguousarray((values * n_ct.any(axis=0)).T)

    # A phrase's words would only repeat its category. So they count where that is new.
    totals = statistics.totals[encoder.offsets[j] : encoder.offsets[j + 1]]
    named, totals = encoder.texts[j].as_texts(totals)
    skipped = frozenset(compress(named, totals > 0))
    vocabulary, n = encoder.texts[j].vocabulary, counts.classes.sum()
    # Counts do not say which tokens came together. They do give the term's mean in
    # each class, and the spread of those means stands for the spread of the rows.
    by_class = n_ct @ values
    importance = np.ptp(by_class, axis=1).sum() / n * max(1 - totals.sum() / n, 0)
    sums = by_class.sum(axis=0)
    if skipped:  # their tokens were counted, but add nothing
        sums -= totals @ vocabulary.bag(named) @ values
    tokens = n_ct.sum(axis=0)
    return TextTerm(vocabulary, values, tokens, False, importance, sums / n, skipped)


def _smoothing(statistics: CountStatistics, n_ct: Floats) -> list[Floats]:
    """Return, each as (classes, 1): the tokens, the pseudo-count, and their total."""
    smoothing = statistics.smoothing
    n_c, alpha = smoothing.among(n_ct.sum(axis=1, keepdims=True))
    alpha = np.broadcast_to(alpha, n_c.shape) * (
        _TOKEN_SMOOTHING if smoothing.shared else 1
    )
    return [n_c, alpha, alpha * (int(n_ct.any(axis=0).sum()) or 1)]


def text_change(
    statistics: CountStatistics,
    terms: Mapping[int, TextTerm],
    block: Block,
    y: Ints,
    removed: Floats,
) -> Floats:
    """Return how the terms' (rows, classes) sum changes under leave-one-out.

    A row of class ``y`` takes the weight ``removed`` from its tokens' counts. The
    pseudo-counts stay as they are, and a token of no other row adds nothing.
    """
    change, rows = np.zeros((len(y), statistics.n_classes)), np.arange(len(y))
    for j, term in terms.items():
        bag, n_ct = term.bag(block.texts[j]), statistics.counts.tokens[j]
        n_c, alpha, total = (part[y, 0] for part in _smoothing(statistics, n_ct))
        sizes = np.diff(bag.indptr)
        row, tokens = rows.repeat(sizes), bag.indices
        rest = np.maximum(n_ct[y[row], tokens] - removed[row], 0)
        n_c = np.maximum(n_c - removed * sizes, 0)
        own = np.log(smoothed(rest, n_c[row], alpha[row], total[row]))
        is_alone = term.counts[tokens] <= removed[row] * (1 + 1e-12)
        moves = (own - term.values[tokens, y[row]]) * ~is_alone
        change[rows, y] += np.bincount(row, moves, len(y))
        np.subtract.at(change, row[is_alone], term.values[tokens[is_alone]])
    return change
