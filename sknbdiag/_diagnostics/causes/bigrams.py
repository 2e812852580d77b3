"""A cause of text: pairs of words matter, as "not good" does.

The test is whether the bigrams' out-of-fold evidence lowers the log loss, beyond both
the baseline's evidence and that of the single words.
"""

import numpy as np

from ..._additive._text_term import normalized
from ..._columns._categories import LEAST_NAMED_ROWS
from ..._columns._tokens import BIGRAM, WORD
from ..._columns._vocabulary import Bag, Texts, Vocabulary
from ..._counts._counting import count_tokens
from ..._utils._messages import listing
from ..._utils._typing import Floats32
from .._records import Findings
from ..cross_validation._evidence import BaselineInputs, Evidence
from ..cross_validation._folds import Folds
from ._cause import Cause, RepairSequence
from ._reweighting import fit_few_weights, is_clearly_better

#: The most tokens that are counted, and the most bigrams that are named.
_MOST_TOKENS, _MOST_NAMED = 2**18, 3


class Bigrams(Cause):
    position = 8
    refines = "shape"
    is_interaction = True

    def sentence(
        self, sequence: RepairSequence, findings: Findings, subject: str
    ) -> str:
        folds, table = self.scores.folds, self.scores.rows.sample.table
        encoder = folds.counted.encoder
        if not encoder.texts or _reads_bigrams(self.inputs):
            return ""
        texts = (encoder.texts_in(table, j) for j in encoder.texts)
        longest = max(texts, key=lambda column: column.lengths().sum())
        if not (bigrams := _leading_bigrams(longest, self.evidence, folds)):
            return ""
        named = listing([f'"{bigram}"' for bigram in bigrams])
        return (
            f"Word pairs such as {named} matter, and {subject} reads each word apart."
        )


def _reads_bigrams(inputs: BaselineInputs) -> bool:
    """Whether a pipeline's leading outputs include several phrases, as n-grams do."""
    tokens = (
        name.rpartition("__")[2] for name in inputs.encoder.names[inputs.features]
    )
    return inputs.is_prepared and sum(" " in token for token in tokens) > 2


def _leading_bigrams(texts: Texts, evidence: Evidence, folds: Folds) -> tuple[str, ...]:
    """Return the leading bigrams, if they add to the baseline and to the words."""
    distinct, positions = texts.distinct
    vocabulary = Vocabulary.of(distinct, True, _MOST_TOKENS).shared(_MOST_TOKENS)
    bag, rows = vocabulary.bag(distinct)[positions], folds.scored
    is_bigram = vocabulary.kinds == BIGRAM
    words, bigrams = bag[:, vocabulary.kinds == WORD], bag[:, is_bigram]
    if not bigrams.nnz:
        return ()
    parts = np.stack([evidence.total, _scores(words, folds), _scores(bigrams, folds)])
    before, after = (
        fit_few_weights(parts[:n], evidence.log_prior, rows)[1] for n in (2, 3)
    )
    if not is_clearly_better(after, before, rows):
        return ()
    # Name those whose rows the words misjudge, all in one direction.
    proba, weights = np.exp(before), rows.observations[:, None]
    errors = np.eye(proba.shape[1])[rows.sample.target.index] - proba
    variances = bigrams.T @ (proba * (1 - proba) * weights) + 1
    z = ((bigrams.T @ (errors * weights)) / np.sqrt(variances)).max(axis=1)
    z[vocabulary.n_texts[is_bigram] < LEAST_NAMED_ROWS] = -np.inf
    best = np.argsort(-z, kind="stable")[:100]
    ranked = vocabulary.strings[is_bigram][best[np.isfinite(z[best])]]
    plain = [p for p in ranked if all(word[:1].isalpha() for word in p.split(" "))]
    return tuple(plain[:_MOST_NAMED])


def _scores(bag: Bag, folds: Folds) -> Floats32:
    """Return the (classes, rows) naive Bayes evidence of some tokens, out of fold.

    Only the scored rows are counted, so a split that trains on none of them gives no
    evidence.
    """
    target, table = folds.scored.sample.target, folds.data.rows.target
    scores = np.zeros((len(target.classes), bag.shape[0]), np.float32)
    once = np.unique(folds.positions, return_index=True)[1]
    known, token_values = bag[once], normalized(bag, np.zeros(bag.shape[1], np.int8))
    for number in np.unique(folds.fold_of):
        weights = folds.splits[number].training_weights(table.weight())
        weights = (weights / folds.data.duplicates.unit)[folds.positions[once]]
        counts = count_tokens(known, target.labels(once), weights, len(scores))
        # Each token's classes are drawn toward those of all the tokens.
        shares = (counts.sum(axis=1, keepdims=True) + 1) / (counts.sum() + len(counts))
        values = np.log(counts / shares + len(counts))
        tested = np.flatnonzero(folds.fold_of == number)
        scores[:, tested] = (token_values[tested] @ values.T).T
    return scores - scores.max(axis=0)
