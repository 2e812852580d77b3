"""The steps of a fit, in the order in which the package's docstring tells them."""

from dataclasses import replace

import numpy as np

from ..._additive._dropping import without_columns
from ..._additive._model import AdditiveModel
from ..._columns._reading import Reason
from ..._counts._training_set import TrainingSet
from ._boosting import boost, linear_learners
from ._counting import TrainingData, count_training_data
from ._elimination import features_to_leave_out
from ._final_model import final_model
from ._parameters import WeightedParameters
from ._pruning import PrunedModel, prune
from ._reference_scores import with_reference_scores
from ._residuals import FittedRows
from ._sampling import sample_rows
from ._selecting import find_useless, without
from ._shrinkage import shrunken_weights
from ._simplifying import simplify
from ._stacking import stack_count_tables
from ._tuning import TUNING
from ._unpruned import UnprunedModel


def fit_model(parameters: WeightedParameters, training: TrainingSet) -> AdditiveModel:
    """Fit `WeightedGNB` to a training set, and return the model that predicts."""
    model = fit_counted(count_training_data(parameters, training, TUNING))
    if parameters.max_features is None:
        return model
    column_of = model.encoder.column_of
    idle = np.setdiff1d(column_of, column_of[model.features_with_terms])
    return without_columns(model, idle, Reason.NOT_CHOSEN)


def fit_counted(data: TrainingData) -> AdditiveModel:
    """Run all the steps after the first."""
    if not data.can_learn:
        unpruned = UnprunedModel.prior_only(data)
        model = final_model(PrunedModel.without_interactions(unpruned), data, None)
        return with_reference_scores(model, unpruned, data, None)

    unpruned, pruned, fitted = _stack_and_prune(data)
    useless = find_useless(pruned, fitted, data)
    pruned = without(useless.features, pruned, data)
    if len(left_out := features_to_leave_out(pruned, fitted, data)):
        return fit_counted(replace(data, left_out=tuple(left_out.tolist())))
    if len(useless.costly_keys) and not data.left_out:
        # The other terms were fitted beside that noise, and are the worse for it.
        return fit_counted(replace(data, left_out=tuple(useless.costly_keys.tolist())))
    model = final_model(simplify(pruned, fitted, data), data, fitted)
    return with_reference_scores(model, unpruned, data, fitted)


def _stack_and_prune(
    data: TrainingData,
) -> tuple[UnprunedModel, PrunedModel, FittedRows]:
    """Run the steps that need the design matrix, the largest array of the fit."""
    rows, precomputed = sample_rows(data)
    stack = stack_count_tables(data, rows, precomputed)
    stack = boost(
        data, rows, stack, linear_learners(data, rows), data.constraints.max_order
    )
    weights = shrunken_weights(stack.solution, data.tuning)

    problem = stack.solution.problem
    margins = problem.offsets + problem.combine(weights)
    scored = problem.evaluate(margins)
    unpruned, simple = stack.unpruned_model(data, weights), weights.copy()
    for part in unpruned.interactions:
        simple[part.positions] = 0
    simple_margins = problem.offsets + problem.combine(simple)
    fitted = FittedRows(
        rows, scored.probabilities, scored.loss, margins, simple_margins
    )
    return unpruned, prune(unpruned, problem.design, fitted, data), fitted
