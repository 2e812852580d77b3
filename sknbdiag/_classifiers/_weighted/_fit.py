"""The steps of a fit, in the order in which the package's docstring tells them."""

from dataclasses import replace

from ..._additive._model import AdditiveModel
from ..._counts._training_set import TrainingSet
from ._boosting import boost, linear_learners
from ._counting import TrainingData, count_training_data
from ._final_model import final_model
from ._parameters import WeightedParameters
from ._pruning import PrunedModel, prune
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
    return _fit(count_training_data(parameters, training, TUNING))


def _fit(data: TrainingData) -> AdditiveModel:
    if not data.can_learn:
        prior = PrunedModel.without_interactions(UnprunedModel.prior_only(data))
        return final_model(prior, data, None)

    rows, precomputed = sample_rows(data)
    stack = stack_count_tables(data, rows, precomputed)
    stack = boost(
        data, rows, stack, linear_learners(data, rows), data.constraints.max_order
    )
    weights = shrunken_weights(stack.solution, data.tuning)

    problem = stack.solution.problem
    margins = problem.offsets + problem.combine(weights)
    scored = problem.evaluate(margins)
    fitted = FittedRows(rows, scored.probabilities, scored.loss, margins)
    pruned = prune(stack.unpruned_model(data, weights), problem.design, fitted, data)
    del stack, problem  # This frees the design matrix, the largest array of the fit.
    useless = find_useless(pruned, fitted, data)
    if len(useless.costly_keys) and not data.left_out:
        # The other terms were fitted beside that noise, and are the worse for it.
        return _fit(replace(data, left_out=tuple(useless.costly_keys.tolist())))
    pruned = without(useless.features, pruned, data)
    return final_model(simplify(pruned, fitted, data), data, fitted)
