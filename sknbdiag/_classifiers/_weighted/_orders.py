"""The scores of `WeightedGNB` at every ``max_order``, for the price of about one fit.

The diagnostics compare the three orders on every fold. They get all three from one set
of counts and sampled rows, and stop after step 5 of the fit. The later steps only make
the model readable. They take a quarter of a fit's time, and change its loss little.
"""

import numpy as np
from joblib import parallel_config

from ..._columns._blocks import assemble_rows
from ..._columns._input import Input
from ..._columns._target import Target
from ..._counts._training_set import InMemory
from ..._utils._parallel import n_threads, one_blas_thread
from ..._utils._typing import Floats, Ints
from ._binning import tail_edges
from ._boosting import boost, linear_learners
from ._counting import TrainingData, count_training_data
from ._estimator import WeightedGNB
from ._parameters import WeightedParameters
from ._sampling import sample_rows
from ._shrinkage import shrunken_weights
from ._stacking import Stack, stack_count_tables
from ._tuning import TUNING
from ._unpruned import UnprunedModel


def scores_by_order(
    model: WeightedGNB, table: Input, target: Target, groups: Ints | None, test: Input
) -> list[Floats]:
    """Return the (test rows, classes) joint log scores at orders 1 to ``max_order``.

    ``model`` gives only its parameters, and is not changed. The fit is on the rows of
    ``table`` that have any weight, whose ``groups`` are numbers from 0. Each order's
    scores are near those of a fit at that order, unless ``model`` has ``monotonic_cst``
    or a number for ``max_interactions``, which only the later steps enforce.
    """
    parameters = WeightedParameters.of(model)
    training = InMemory.read(table, target, parameters, tail_edges, groups)
    with one_blas_thread(), parallel_config(n_jobs=n_threads(parameters.n_jobs)):
        models = _models_by_order(count_training_data(parameters, training, TUNING))
    encode = training.encoder.bind(test)

    def scores(rows: slice) -> Floats:
        block = encode(rows)
        return np.stack([unpruned.log_scores(block) for unpruned in models], axis=1)

    n_tables = sum(len(tables.layout) for tables in models[-1].interactions)
    blocks = test.blocks(max(n_tables, 1) * len(target.classes))
    by_order = assemble_rows(scores, blocks, parameters.n_jobs)
    return list(np.ascontiguousarray(by_order.swapaxes(0, 1)))


def _models_by_order(data: TrainingData) -> list[UnprunedModel]:
    """Fit the highest order, and derive each lower one from the one above it."""
    max_order = data.parameters.max_order
    if not data.can_learn:
        return [UnprunedModel.prior_only(data)] * max_order

    def unpruned(stack: Stack) -> UnprunedModel:
        return stack.unpruned_model(data, shrunken_weights(stack.solution, data.tuning))

    rows, precomputed = sample_rows(data)
    stack = stack_count_tables(data, rows, precomputed)
    n_before_boosting, linear = len(stack.learners), linear_learners(data, rows)
    stack = boost(data, rows, stack, linear, data.constraints.max_order)
    models = [unpruned(stack)]
    for order in range(max_order - 1, 0, -1):
        is_kept = [learners.order <= order for learners in stack.learners]
        if all(is_kept):
            models.append(models[-1])
            continue
        if order == 2:
            # The triples are few, so the other groups' ridges need no more tuning.
            stack = stack.with_only(is_kept).solved()
        else:
            # The pairs took up much of what the main effects must now say alone, so
            # the boosting starts again.
            is_kept = [kept and i < n_before_boosting for i, kept in enumerate(is_kept)]
            stack = stack.with_only(is_kept).solved_from_naive_bayes()
            stack = boost(data, rows, stack, linear, 1)
        models.append(unpruned(stack))
    return models[::-1]
