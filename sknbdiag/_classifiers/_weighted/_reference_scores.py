"""The last step of a fit: score some training rows as if the model had not seen them.

``score_drift`` compares new rows with these. Leave-one-out scores are known only for
the unpruned model, which ``max_interactions`` and ``monotonic_cst`` may since have
changed a lot. So each row gets the final model's score, less the *optimism* that the
unpruned model had for it: its plain score less its leave-one-out score.
"""

from dataclasses import replace

import numpy as np

from ..._additive._model import AdditiveModel
from ..._additive._score_drift import reference_scores
from ..._additive._text_term import own_margins
from ..._columns._blocks import assemble_rows
from ..._utils._importance_sampling import draw_by_importance
from ..._utils._typing import Floats, Ints
from .._prior import ClassPrior
from ._counting import TrainingData
from ._residuals import FittedRows
from ._unpruned import UnprunedModel

#: With so many rows, chance adds about 0.005 to a stability index, and 0.1 is drift.
_MOST_ROWS = 2000


def with_reference_scores(
    model: AdditiveModel,
    unpruned: UnprunedModel,
    data: TrainingData,
    fitted: FittedRows | None,
) -> AdditiveModel:
    """Add the `ReferenceScores`. ``fitted`` is None if there was nothing to learn."""
    scores, weights, n_rows = model.intercept[None], np.ones(1), model.reference.n_rows
    if fitted is not None:
        rows, n_rows = fitted.rows, min(n_rows, _MOST_ROWS)
        drawn, chances = draw_by_importance(rows.population_weights, _MOST_ROWS)
        weights = rows.population_weights[drawn] / chances
        table = data.in_memory.table.take(rows.positions[drawn])
        encode, simple = model.encoder.bind(table), replace(unpruned, interactions=[])

        def of_each(some: slice) -> Floats:
            block = encode(some)
            plain = simple.log_scores(block)
            joined = sum(part.scores(block) for part in unpruned.interactions)
            texts = (term.scores(block.texts[j]) for j, term in model.texts.items())
            return np.stack([model.log_scores(block), plain, plain + joined, *texts], 1)

        each = assemble_rows(of_each, table.blocks(model.block_width), None)
        final, of_simple, of_all, *of_texts = each.swapaxes(0, 1)
        # Pruning took its share of the interactions' optimism away with them.
        stacked = sum(part.weights.sum() for part in unpruned.interactions)
        kept = min(sum(term.weight for term in model.interactions) / (stacked or 1), 1)
        alone = replace(fitted, margins=fitted.simple_margins)
        optimism = of_simple - alone.scores(drawn).T
        scores = final - kept * (of_all - fitted.scores(drawn).T)
        scores -= (1 - kept) * optimism
        # The leave-one-out scores lack what the user's prior adds.
        prior = ClassPrior.of(data.parameters, model.classes)
        scores += prior.log_shift(data.class_counts)
        model = _with_held_out(model, of_texts, optimism, rows.labels[drawn], weights)
    return replace(model, reference_scores=reference_scores(scores, weights, n_rows))


def _with_held_out(
    model: AdditiveModel,
    of_texts: list[Floats],
    optimism: Floats,
    labels: Ints,
    weights: Floats,
) -> AdditiveModel:
    """Set each `TextTerm.held_out`, given its (rows, classes) scores on training rows.

    Beside a text, the main effects have almost none of the ``optimism``. So the texts
    share it out, by their importance.
    """
    total = sum(term.whole_importance for term in model.texts.values()) or 1
    texts = {
        j: term._replace(
            held_out=own_margins(
                own - optimism * term.whole_importance / total, labels, weights
            )
        )
        for (j, term), own in zip(model.texts.items(), of_texts, strict=True)
    }
    return replace(model, texts=texts)
