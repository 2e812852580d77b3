"""The stages of a fit: count, sample, weigh, add up, and tidy."""

from dataclasses import replace
from functools import partial

import numpy as np

from ..._additive._model import AdditiveModel
from ..._additive._row_counts import count_rows, recounted
from ..._counts._sampling import draw_sample, equal_quotas
from ..._counts._training_set import TrainingSet
from ..._utils._measures import leading_features
from ..._utils._parallel import thread_each
from ..._utils._typing import Floats, Floats32
from .._prior import ClassPrior
from ._bounds import MOST_FEATURES, most_rows
from ._cell_tables import recode
from ._codes import Selection, even_codes
from ._counted import Counted, count_levels
from ._discounting import discounted_weights
from ._estimates import SharedSingles, TermSet, WeightedSingles, WeightedText
from ._multinomial import MultinomialTerms, find_words
from ._pruning import Placed, prune
from ._text import TextEstimates, most_documents
from ._tidying import Draft, TermWeights, finish, tidy
from ._training_rows import FittedRows, TrainingRows, distinct_rows
from ._tuning import TUNING, WeightedParameters
from ._weighing import Weighed, intercept_classes, weigh_terms


def fit_terms(parameters: WeightedParameters, training: TrainingSet) -> AdditiveModel:
    """Fit `WeightedGNB`, and return its model."""
    counted = count_levels(parameters, training, TUNING)
    draft, fitted = prior_only(counted), None
    log_prior = draft.intercept
    if counted.can_learn:
        rows, wide = sample_rows(counted)
        weighed = weigh_terms(counted, rows, wide)
        draft, fitted = pruned_sum(counted, rows, weighed)
        del weighed  # which frees the largest array
        if len(counted.levels.varied):
            draft = tidy(draft, fitted, counted.constraints.signs, counted.tuning)
    model = finish(draft, counted, fitted, log_prior)
    if fitted is None or model.texts or (fitted.rows.sampling_weights != 1).any():
        # The terms' counts are those of a sample so far, so all the rows are read again.
        model = recounted(model, training.add_up(partial(count_rows, model)))
    # Duplicates and groups make a table worth fewer rows than its weights say.
    n_rows = min(model.reference.n_rows, float(counted.class_counts.sum()))
    return replace(model, reference=model.reference._replace(n_rows=n_rows))


def prior_only(counted: Counted) -> Draft:
    """Return the model of no terms."""
    prior = ClassPrior.of(counted.parameters, counted.training.classes)
    log_prior = np.log(prior.probabilities(counted.class_counts))
    return Draft(log_prior, np.zeros(counted.levels.counts.shape), [], {})


def select_features(counted: Counted) -> tuple[Selection, SharedSingles | None]:
    """Choose the features with weights of their own. Any others share one."""
    levels, varied = counted.levels, counted.levels.varied
    if len(varied) <= MOST_FEATURES:
        return Selection(levels, varied), None
    # These tables are not blurred, so a number gets only a few bins.
    code_of = even_codes(levels, counted.tuning.ranking_codes.bins)
    merged = levels.merged(code_of)
    leading = leading_features(merged.counts, merged.offsets, varied, MOST_FEATURES)
    # Only a term with a table of its own can be made monotone.
    constrained = np.intersect1d(varied, counted.constraints.signs.nonzero())
    leading = np.union1d(leading, constrained)
    shared = SharedSingles.of(np.setdiff1d(varied, leading), code_of, counted)
    return Selection(levels, leading), shared


def sample_rows(counted: Counted) -> tuple[TrainingRows, list[TermSet]]:
    """Draw as many rows as the memory allows, encode them, and merge equal ones.

    The rows keep only the selected features. So the terms that read the others, which
    only a wide table has, are read here and returned too, as are those of any texts.
    """
    parameters, encoder = counted.parameters, counted.training.encoder
    selection, shared = select_features(counted)
    features, (n_views, n_classes) = selection.features, counted.view_totals.shape
    most, seed = (
        most_rows(parameters, len(features), n_classes),
        parameters.random_state,
    )
    if encoder.texts:  # texts are learned from more rows than the weights are
        size = most_documents(counted)
        learned = draw_sample(counted.in_memory, size, equal_quotas, seed)
        sample, among = draw_sample(learned[0], most, equal_quotas, seed)
        drawn = learned[1][among]
    else:
        sample, drawn = draw_sample(counted.in_memory, most, equal_quotas, seed)
    table, labels = sample.table, sample.target.labels()

    encode = encoder.bind(table)
    selected = selection.by_encoder_level(np.arange(len(selection.encoder_levels)))
    levels = np.empty((len(features), len(labels)), np.int32)

    def fill(run: slice) -> None:
        levels[:, run] = recode(selected, encode(run).dense(features).T)

    thread_each(fill, table.blocks(len(features)), parameters.n_jobs)
    rows = TrainingRows(
        selection,
        levels,
        np.empty((0, n_classes - 1, len(labels)), np.float32),
        labels,
        sample.target.weight(),
        sample.sampling_weights[labels],
        counted.unit[drawn],
        counted.view[drawn].astype(np.intp),
        n_views,
    )
    wide: list[TermSet] = []
    values: list[Floats32] = []
    if shared is not None:
        wide, values = [shared], [shared.read_left_out(encoder, table, rows)]
    for j, feature in encoder.texts.items():
        if len(feature.vocabulary):
            weights = rows.population_weights
            text = TextEstimates.of(counted, j, learned, among, weights, len(values))
            wide.append(text)
            values.extend(text.read_left_out(rows))
    if shared is not None and len(words := find_words(encoder, counted.levels)):
        counts = counted.view_counts, counted.view_totals
        counted_words = MultinomialTerms.of(encoder, words, *counts, counted.tuning)
        wide.append(counted_words)
        values.extend(counted_words.read_left_out(encoder, table, rows))
    if values:
        rows = replace(rows, wide_terms=np.array(values))
    # Scaled only after merging, since whole weights add exactly in any order.
    rows = distinct_rows(rows)
    return replace(rows, weights=rows.weights / counted.scale), wide


def add_up(
    counted: Counted, weighed: Weighed, weights: Floats
) -> tuple[Draft, list[Placed]]:
    """Return the sum of all but the interactions at some weights, and those apart."""
    draft = prior_only(counted)
    intercept, singles = draft.intercept, draft.singles
    start = weighed.solution.prior.n_intercepts
    intercept[intercept_classes(counted.class_counts)] += weights[:start]
    by_feature, texts = np.zeros(len(counted.levels.sizes)), []
    estimates: list[Placed] = []
    for terms in weighed.term_sets:
        own = weights[start : start + len(terms)]
        # A text of no weight still has its tokens to show.
        if (own > 0).any() or isinstance(terms, TextEstimates):
            part = terms.weighted(own)
            if isinstance(part, WeightedText):
                texts.append(part)
                by_feature[part.feature] += part.weight
            elif isinstance(part, WeightedSingles):
                singles += part.values
                by_feature[part.features] += part.weights
            else:
                estimates.append((part, start + np.flatnonzero(own > 0)))
        start += len(terms)
    by_term: TermWeights = {(j,): w for j, w in enumerate(by_feature.tolist())}
    singles = singles[counted.stand_ins]
    return Draft(intercept, singles, [], by_term, texts), estimates


def pruned_sum(
    counted: Counted, rows: TrainingRows, weighed: Weighed
) -> tuple[Draft, FittedRows]:
    """Discount the weights, prune, and add the estimates up into one table a term."""
    problem = weighed.solution.problem
    weights = discounted_weights(weighed.solution, counted.tuning)
    scored = problem.evaluate(problem.offsets + problem.combine(weights))
    fitted = FittedRows(rows, scored.probabilities, scored.loss)
    draft, estimates = add_up(counted, weighed, weights)
    pruned = prune(estimates, problem.terms, fitted, counted.parameters, counted.tuning)
    return draft._replace(
        singles=draft.singles + pruned.singles[counted.stand_ins],
        interactions=pruned.interactions,
        weights=draft.weights | pruned.weights,
    ), fitted
