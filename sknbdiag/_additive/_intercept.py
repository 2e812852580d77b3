"""Refit an edited model's intercept to some labelled rows, for `WeightedGNB.edit`."""

from dataclasses import replace

import numpy as np
from scipy import optimize

from .._columns._input import Input
from .._columns._target import Target
from .._utils._softmax import log_softmax
from .._utils._typing import Floats, Ints
from ._model import AdditiveModel, Edit
from ._score_drift import after_edit, reference_scores
from ._text_term import own_margins

#: Rows count as seen in training if a text does better on them than on held-out rows by
#: so many standard errors.
_LEAST_Z = 3.0


def with_refitted_intercept(
    model: AdditiveModel,
    before: AdditiveModel,
    table: Input,
    target: Target,
    log_shift: Floats,
    n_jobs: int | None,
) -> AdditiveModel:
    """Fit the intercept by maximum likelihood, and renew the `ReferenceScores`.

    ``before`` is the model without this edit. ``log_shift`` is (classes,): what the
    user's prior adds to the scores, which stays on top of the refit.
    """
    labels, weights = target.labels(), target.weight() / target.weight().sum()
    if absent := np.delete(model.classes, np.unique(labels[weights > 0])).tolist():
        raise ValueError(
            f"The intercept cannot be refitted, as y has no row of class {absent[0]!r}."
        )
    scores, raised, old = (
        own.predict(table, np.asarray, n_jobs)
        for own in (model, replace(model, intercept=model.intercept + 1), before)
    )
    # A row that lacks a leading feature takes only a part of the intercept.
    parts, is_own = (
        (raised - scores)[:, :1],
        labels[:, None] == range(len(model.classes)),
    )
    as_new = scores - is_own * _learned_by_heart(model, table, labels, weights)

    def loss_and_gradient(step: Floats) -> tuple[float, Floats]:
        log_proba = log_softmax(as_new - log_shift + parts * step)
        errors = np.exp(log_proba) - is_own
        return -weights @ log_proba[is_own], weights @ (parts * errors)

    start, options = np.zeros(len(model.classes)), {"ftol": 0, "gtol": 1e-9}
    step = optimize.minimize(
        loss_and_gradient, start, (), "L-BFGS-B", True, options=options
    ).x
    stored, n_rows = before.reference_scores, float(1 / (weights @ weights))
    if stored is None:
        reference = reference_scores(as_new + parts * step, weights, n_rows)
    else:
        reference = after_edit(stored, old, scores + parts * step, weights, n_rows)
    return replace(
        model,
        intercept=model.intercept + step,
        reference_scores=reference,
        edits=(*model.edits, Edit("(intercept)", "refitted", 1, float(np.ptp(step)))),
    )


def _learned_by_heart(
    model: AdditiveModel, table: Input, labels: Ints, weights: Floats
) -> Floats:
    """Return the (classes,) amounts by which the texts flatter each class's own rows.

    A text's tokens remember the training rows, and those of a rare class most. An
    intercept that was fitted to such scores would miss that class in new rows. Other
    terms have too few cells for this to matter. For rows that are new, the result is 0.
    """
    excess, variance = np.zeros(len(model.classes)), 0.0
    for j, term in model.texts.items():
        if term.held_out is None:
            continue
        blocks = table.blocks(model.block_width)
        texts = model.encoder.texts_in(table, j)
        scores = np.vstack(
            [term.scores(replace(texts, column=texts.column.take(b))) for b in blocks]
        )
        excess += own_margins(scores, labels, weights) - term.held_out
        variance += np.ptp(scores, axis=1).var()
    sizes = np.bincount(labels, weights)
    # The stored margins have an error too, as they come from a sample.
    n_rows = min(float(1 / (weights @ weights)), 1000)
    return excess * (sizes @ excess > _LEAST_Z * np.sqrt(variance / n_rows))
