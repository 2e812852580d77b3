"""The stages of a fit: count, sample, weigh, add up, and tidy."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from .._base._parallel import thread_each
from .._base._typing import Floats, Floats32
from .._counts._sampling import draw_sample, equal_quotas
from .._fitting._training import TrainingSet
from .._models._additive import AdditiveModel
from .._models._prior import ClassPrior
from .._numerics._measures import leading_features
from ._bounds import MOST_FEATURES, most_rows
from ._cell_tables import recode
from ._codes import Selection, even_codes
from ._counted import Counted, count_levels
from ._discounting import discounted_weights
from ._estimates import SharedSingles, TermSet, WeightedSingles, WeightedText
from ._multinomial import MultinomialTerms, find_words
from ._pruning import prune
from ._text import TextEstimates, most_documents
from ._tidying import Draft, TermWeights, finish, tidy
from ._training_rows import FittedRows, TrainingRows, distinct_rows
from ._tuning import TUNING, WeightedParameters
from ._weighing import Weighed, intercept_classes, up_to_order, weigh_terms


def fit_terms(
    parameters: WeightedParameters, training: TrainingSet
) -> tuple[AdditiveModel, TermWeights, Floats]:
    """Return the model, its terms' weights, and each class's independent rows."""
    counted = count_levels(parameters, training, TUNING)
    return *next(_fits(counted)), counted.class_counts


def fits_by_order(
    parameters: WeightedParameters, training: TrainingSet
) -> Iterator[tuple[AdditiveModel, TermWeights]]:
    """Yield the fit at ``max_order``, and then one for each lower order, falling.

    All share the counts and the sample. Order 2 is the fit's other estimates, weighed
    again without the triples. Order 1 is searched anew, which is cheap: the pairs took
    up much of what single features must now say alone.
    """
    return _fits(count_levels(parameters, training, TUNING))


def _fits(counted: Counted) -> Iterator[tuple[AdditiveModel, TermWeights]]:
    parameters, training = counted.parameters, counted.training
    class_prior = ClassPrior.of(parameters, training.classes)
    levels, most = counted.levels, counted.constraints.max_order
    log_prior = np.log(class_prior.probabilities(counted.class_counts))
    empty = Draft(log_prior, np.zeros(levels.counts.shape), [], {})
    has_tokens = any(map(len, training.encoder.vocabularies.values()))
    if (
        not (len(levels.varied) or has_tokens)
        or np.count_nonzero(counted.class_counts) < 2
    ):
        model = finish(empty, levels, None, log_prior, counted.scale)
        yield from [(model, empty.weights)] * parameters.max_order
        return
    rows, wide = sample_rows(counted)
    weighed = weigh_terms(counted, rows, wide, most)
    for order in range(parameters.max_order, 0, -1):
        if order == 2 < most:
            weighed = up_to_order(weighed, order)
        elif order == 1 < most:
            del weighed  # which frees the largest array
            weighed = weigh_terms(counted, rows, wide, order)
        draft, fitted = add_up(counted, rows, weighed, empty)
        if len(levels.varied):
            draft = tidy(draft, fitted, counted.constraints.signs, counted.tuning)
        yield finish(draft, levels, fitted, log_prior, counted.scale), draft.weights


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
    if encoder.vocabularies:  # texts are learned from more rows than the weights are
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
        sample.expansion[labels],
        counted.unit[drawn],
        counted.view[drawn].astype(np.intp),
        n_views,
    )
    wide: list[TermSet] = []
    values: list[Floats32] = []
    if shared is not None:
        wide, values = [shared], [shared.read_left_out(encoder, table, rows)]
    for j, vocabulary in encoder.vocabularies.items():
        if len(vocabulary):
            weights = rows.expanded_weights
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
    counted: Counted, rows: TrainingRows, weighed: Weighed, empty: Draft
) -> tuple[Draft, FittedRows]:
    """Discount the weights, prune, and add the estimates up into one table a term."""
    problem = weighed.solution.problem
    weights = discounted_weights(weighed.solution, counted.tuning)
    scored = problem.evaluate(problem.offsets + problem.combine(weights))
    fitted = FittedRows(rows, scored.probabilities, scored.loss)

    intercept, singles = empty.intercept.copy(), empty.singles.copy()
    start = weighed.solution.prior.n_intercepts
    intercept[intercept_classes(counted.class_counts)] += weights[:start]
    by_feature, estimates = np.zeros(len(counted.levels.sizes)), []
    texts = []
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
    pruned = prune(estimates, problem.terms, fitted, counted.parameters, counted.tuning)
    singles += pruned.singles
    # An empty bin at either end reads the nearest that training filled.
    singles = singles[counted.training.encoder.stand_ins(counted.levels.totals > 0)]
    by_term: TermWeights = {(j,): w for j, w in enumerate(by_feature.tolist())}
    by_term |= pruned.weights
    return Draft(intercept, singles, pruned.interactions, by_term, texts), fitted
