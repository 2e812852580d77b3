"""The scores of `WeightedGNB` at every ``max_order``, for less than three fits.

The diagnostics compare the three orders on every fold. They get all three from one set
of counts and sampled rows, and stop after step 5 of the fit. The later steps only make
the model readable. They take a quarter of a fit's time, and change its loss little.

That is least true on new groups and on later rows. So the user's own splits get a whole
fit at each order, and those share only the reading and the counting of the table.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from joblib import parallel_config

from ..._additive._model import AdditiveModel
from ..._columns._blocks import assemble_rows
from ..._columns._input import Input
from ..._columns._target import Target
from ..._counts._duplicates import Duplicates
from ..._counts._training_set import InMemory
from ..._utils._parallel import n_threads, one_blas_thread
from ..._utils._typing import Floats, Ints
from ._binning import tail_edges
from ._boosting import boost, linear_learners
from ._counting import TrainingData, count_training_data
from ._estimator import WeightedGNB
from ._fit import fit_counted
from ._parameters import WeightedParameters
from ._sampling import sample_rows
from ._shrinkage import shrunken_weights
from ._stacking import Stack, stack_count_tables
from ._tuning import TUNING
from ._unpruned import UnprunedModel


def scores_by_order(
    model: WeightedGNB,
    table: Input,
    target: Target,
    test: Input,
    *,
    groups: Ints | None = None,
    duplicates: Duplicates | None = None,
    whole_fits: bool = False,
) -> list[Floats]:
    """Return the (test rows, classes) joint log scores at orders 1 to ``max_order``.

    ``model`` gives only its parameters, and is not changed. The fit is on the rows of
    ``table`` that have any weight, whose ``groups`` are numbers from 0, and whose
    ``duplicates`` may be known already. Without ``whole_fits``, each order's scores are
    only near those of a fit at that order, and ``monotonic_cst`` and a number for
    ``max_interactions`` are not enforced.
    """
    parameters = WeightedParameters.of(model)
    training = InMemory.read(table, target, parameters, tail_edges, groups)
    with one_blas_thread(), parallel_config(n_jobs=n_threads(parameters.n_jobs)):
        data = count_training_data(parameters, training, TUNING, duplicates)
        models: Sequence[AdditiveModel | UnprunedModel] = (
            _whole_fits(data) if whole_fits else _models_by_order(data)
        )
    encode = data.training.encoder.bind(test)

    def scores(rows: slice) -> Floats:
        block = encode(rows)
        return np.stack([fitted.log_scores(block) for fitted in models], axis=1)

    blocks = test.blocks(max(fitted.block_width for fitted in models))
    by_order = assemble_rows(scores, blocks, parameters.n_jobs)
    return list(np.ascontiguousarray(by_order.swapaxes(0, 1)))


def _whole_fits(data: TrainingData) -> list[AdditiveModel]:
    """Return what ``fit`` gives at each order."""
    models: list[AdditiveModel] = []
    for order in range(1, data.parameters.max_order + 1):
        if order > max(len(data.varied), 1):  # One text, say, has nothing to pair with.
            models.append(models[-1])
            continue
        parameters = replace(data.parameters, max_order=order)
        lowered = min(order, data.constraints.max_order)
        constraints = data.constraints._replace(max_order=lowered)
        models.append(
            fit_counted(replace(data, parameters=parameters, constraints=constraints))
        )
    return models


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
