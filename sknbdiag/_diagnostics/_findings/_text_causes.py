"""Three causes that are particular to text, each tested on out-of-fold scores.

The ladder says which repair helps. These say what it is in the documents that calls for
it: their length, their small counts, or their pairs of words.
"""

from typing import NamedTuple

import numpy as np
from scipy import optimize

from ..._additive._text_term import normalized
from ..._columns._tokens import BIGRAM, WORD
from ..._columns._vocabulary import Bag, Texts, Vocabulary
from ..._counts._counting import count_tokens
from ..._utils._measures import Z
from ..._utils._softmax import log_softmax
from ..._utils._typing import Floats, Floats32, Ints
from .._validation._comparison import Comparison, ScoredRows
from .._validation._evidence import Evidence
from .._validation._folds import Folds
from .._validation._metrics import LOG_LOSS, Metric
from .._validation._responses import Responses
from .._validation._smoothing import Lighter
from .._validation._studied import Studied

#: A finding must be so many standard errors, and recover this share of the log loss.
_LEAST_Z, _LEAST_SHARE = 3.0, 0.02
#: Scores that must be scaled by under this are far too extreme.
_FAR = 0.6
#: The characters from which a document is long, even among others as long.
_LONG = 400
#: Pseudo-counts swamp the counts from this share of a class's total.
_SWAMPING = 1 / 3
_MOST_TOKENS, _MOST_NAMED = 2**18, 3


class Length(NamedTuple):
    """How many times too extreme the scores of documents of about some length are.

    ``in_short`` is that of the shortest third, if those fare clearly better.
    """

    characters: int
    in_long: float
    in_short: float | None


class Swamping(NamedTuple):
    """The pseudo-counts' ``share``, and a ``comparison`` with a lighter ``alpha``."""

    share: float
    are_fractions: bool
    alpha: float
    comparison: Comparison


class TextCauses(NamedTuple):
    """What was found. ``pairs`` is the most telling word pairs, if pairs matter."""

    length: Length | None = None
    swamping: Swamping | None = None
    pairs: tuple[str, ...] = ()


def find_text_causes(
    folds: Folds,
    metric: Metric,
    examined: Responses,
    evidence: Evidence,
    studied: Studied,
    lighter: Lighter | None,
) -> TextCauses:
    """Study the examined model's responses and evidence, on all the folds' lines."""
    rows, encoder = folds.scored, folds.counted.encoder
    swamping = lighter and _swamping(lighter, examined, metric, rows)
    columns = [encoder.texts_in(rows.sample.table, j) for j in encoder.texts]
    if not columns:
        return TextCauses(swamping=swamping)
    lengths = [texts.lengths() for texts in columns]
    longest = columns[int(np.argmax([each.sum() for each in lengths]))]
    return TextCauses(
        _length(np.sum(lengths, axis=0), evidence, rows),
        swamping,
        () if _reads_pairs(studied) else _telling_pairs(longest, evidence, folds),
    )


def _swamping(
    lighter: Lighter, examined: Responses, metric: Metric, rows: ScoredRows
) -> Swamping | None:
    both = {"given": examined, "lighter": lighter.responses}
    for comparison in (Comparison(m, both, rows) for m in (metric, LOG_LOSS)):
        lead = comparison.cross_validated("lighter", "given")
        if lighter.share >= _SWAMPING and comparison.is_clear(lead, Z):
            return Swamping(
                lighter.share, lighter.are_fractions, lighter.alpha, comparison
            )
    return None


def _length(lengths: Ints, evidence: Evidence, rows: ScoredRows) -> Length | None:
    """Give the shortest, the middle and the longest third each a scale of its own."""
    third = np.quantile(lengths, [1 / 3, 2 / 3]).searchsorted(lengths)
    parts = evidence.total * (third == np.arange(3)[:, None])[:, None]
    (scale,), together = _fit(evidence.total[None], evidence.log_prior, rows)
    (short, _, long), apart = _fit(parts, evidence.log_prior, rows)
    # Evidence that is worth nothing at any length is not the length's fault.
    if not _is_better(together, log_softmax(evidence.log_prior.T), rows):
        return None
    if 0 < long < _FAR * min(short, 1) and _is_better(apart, together, rows):
        return Length(int(np.median(lengths[third == 2])), 1 / long, 1 / short)
    if scale < _FAR**2 and np.median(lengths) >= _LONG:
        return Length(int(np.median(lengths)), 1 / scale, None)
    return None


def _reads_pairs(studied: Studied) -> bool:
    """Whether a pipeline's leading outputs include several phrases, as n-grams do."""
    tokens = (
        name.rpartition("__")[2] for name in studied.encoder.names[studied.features]
    )
    return studied.is_prepared and sum(" " in token for token in tokens) > 2


def _telling_pairs(texts: Texts, evidence: Evidence, folds: Folds) -> tuple[str, ...]:
    """Return the leading pairs, if pairs add to both the model and the words alone."""
    distinct, positions = texts.distinct
    vocabulary = Vocabulary.of(distinct, True, _MOST_TOKENS).shared(_MOST_TOKENS)
    bag, rows = vocabulary.bag(distinct)[positions], folds.scored
    is_pair = vocabulary.kinds == BIGRAM
    words, pairs = bag[:, vocabulary.kinds == WORD], bag[:, is_pair]
    if not pairs.nnz:
        return ()
    parts = np.stack([evidence.total, _scores(words, folds), _scores(pairs, folds)])
    before, after = (_fit(parts[:n], evidence.log_prior, rows)[1] for n in (2, 3))
    if not _is_better(after, before, rows):
        return ()
    # Name those whose rows the words misjudge, all in one direction.
    proba, weights = np.exp(before), rows.observations[:, None]
    errors = np.eye(proba.shape[1])[rows.sample.target.index] - proba
    variances = pairs.T @ (proba * (1 - proba) * weights) + 1
    z = ((pairs.T @ (errors * weights)) / np.sqrt(variances)).max(axis=1)
    ranked = vocabulary.strings[is_pair][np.argsort(-z, kind="stable")[:100]]
    plain = [p for p in ranked if all(word[:1].isalpha() for word in p.split(" "))]
    return tuple(plain[:_MOST_NAMED])


def _scores(bag: Bag, folds: Folds) -> Floats32:
    """Return the (classes, lines) naive Bayes evidence of some tokens, out of fold.

    Only the scored rows teach, so a split that trains on none of them gives no
    evidence.
    """
    target, table = folds.scored.sample.target, folds.data.rows.target
    scores = np.zeros((len(target.classes), bag.shape[0]), np.float32)
    once = np.unique(folds.positions, return_index=True)[1]
    known, amounts = bag[once], normalized(bag, np.zeros(bag.shape[1], np.int8))
    for number in np.unique(folds.fold_of):
        weights = folds.splits[number].training_weights(table.weight())
        weights = (weights / folds.data.duplicates.unit)[folds.positions[once]]
        counts = count_tokens(known, target.labels(once), weights, len(scores))
        # Each token's classes are drawn toward those of all the tokens.
        shares = (counts.sum(axis=1, keepdims=True) + 1) / (counts.sum() + len(counts))
        values = np.log(counts / shares + len(counts))
        lines = np.flatnonzero(folds.fold_of == number)
        scores[:, lines] = (amounts[lines] @ values.T).T
    return scores - scores.max(axis=0)


def _fit(parts: Floats32, log_prior: Floats, rows: ScoredRows) -> tuple[Floats, Floats]:
    """Weigh a few (parts, classes, lines) scores, and shift each class, for log loss.

    Returns the (parts,) weights, and the (lines, classes) log probabilities. So few
    numbers cannot overfit, and the lines need no further split.
    """
    labels, weights = rows.sample.target.index, rows.sample.population_weights()
    weights, own = weights / weights.sum(), (np.arange(len(labels)), labels)
    sizes = np.maximum(parts.std(axis=(1, 2)), 1e-6)  # the solver likes steps of 1
    scaled = np.ascontiguousarray((parts / sizes[:, None, None]).transpose(2, 1, 0))
    n_parts, n_classes = len(parts), len(log_prior)

    def log_proba(x: Floats) -> Floats:
        return log_softmax(scaled @ x[:n_parts] + x[n_parts:] + log_prior.T)

    def loss(x: Floats) -> tuple[float, Floats]:
        logs = log_proba(x)
        errors = np.exp(logs)
        errors[own] -= 1
        errors *= weights[:, None]
        slopes = np.append(np.tensordot(errors, scaled), errors.sum(axis=0))
        return -weights @ logs[own], slopes

    bounds = [(0, None)] * n_parts + [(None, None)] * n_classes
    start = np.append(np.ones(n_parts) / n_parts, np.zeros(n_classes))
    x = optimize.minimize(loss, start, jac=True, bounds=bounds, tol=1e-6).x
    return x[:n_parts] / sizes, log_proba(x)


def _is_better(after: Floats, before: Floats, rows: ScoredRows) -> bool:
    """Whether (lines, classes) log probabilities have a clearly lower log loss."""
    loss = Comparison(
        LOG_LOSS, {"before": Responses(before), "after": Responses(after)}, rows
    )
    lead = loss.lead("after", "before")
    return (
        lead.bounds(_LEAST_Z)[0] > 0
        and lead.size > -_LEAST_SHARE * loss.scores["before"]
    )
