"""The stages of a fit: count, sample, weigh, correct what is left, and add up.

Each stage is a function from frozen records to a new one, and `fit_model` is their
order.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import compress
from typing import NamedTuple

import numpy as np

from .._base._parallel import slices, thread_each, thread_map
from .._base._typing import Floats, Floats32, Ints, Table
from .._counts._counting import Batch, count_singles
from .._counts._counts import Counts
from .._counts._groups import design_effect
from .._counts._sampling import Sample, draw_sample, equal_quotas
from .._fitting._training import TrainingSet
from .._models._additive import AdditiveModel
from .._models._prior import ClassPrior, estimated_prior
from .._numerics._measures import best, excess_information, leading_features
from .._numerics._solver import (
    FamilyPrior,
    Solution,
    intercepts_only,
    solve,
    started_from,
    with_family,
    with_only,
)
from ._cell_tables import TermLayout, recode
from ._codes import (
    LevelCounts,
    Resolution,
    Selection,
    class_codes,
    class_cut_steps,
    even_codes,
)
from ._constraints import Constraints
from ._discounting import discounted_weights
from ._estimates import (
    CountedPairs,
    CountedSingles,
    Residuals,
    ResidualTerms,
    SharedSingles,
    TermSet,
    WeightedSingles,
)
from ._leaving_out import Discounted, by_view, complete_views, discount
from ._linear import Design, LinearTerms
from ._model import Draft, finish, terms_table, tidy
from ._multinomial import MultinomialTerms, find_words
from ._pruning import Estimates, prune
from ._search import (
    Search,
    candidate_triples,
    dependent_pairs,
    screen,
    subsets,
)
from ._training_rows import FittedRows, TrainingRows, distinct_rows
from ._tuning import TUNING, MostCodes, Round, Tuning, WeightedParameters

#: Each term's weight, by the positions of its features.
TermWeights = dict[tuple[int, ...], float]


def fit_model(
    parameters: WeightedParameters, training: TrainingSet, tuning: Tuning
) -> tuple[AdditiveModel, Table]:
    """Return the model, and the table of its terms."""
    model, weights = next(fits_by_order(parameters, training, tuning))
    return model, terms_table(model, weights, training.encoder.names)


def fit_terms(
    parameters: WeightedParameters, training: TrainingSet
) -> tuple[AdditiveModel, TermWeights]:
    """Return the model, and the weights of its terms."""
    return next(fits_by_order(parameters, training, TUNING))


def fits_by_order(
    parameters: WeightedParameters, training: TrainingSet, tuning: Tuning
) -> Iterator[tuple[AdditiveModel, TermWeights]]:
    """Yield the fit at ``max_order``, and then one for each lower order, falling.

    All share the counts and the sample. Order 2 is the fit's other estimates, weighed
    again without the triples. Order 1 is searched anew, which is cheap: the pairs took
    up much of what single features must now say alone.
    """
    class_prior = ClassPrior.of(parameters, training.classes)
    counted = count_levels(parameters, training, tuning)
    levels, scale = counted.levels, counted.discounted.scale
    log_prior = np.log(class_prior.probabilities(counted.class_counts))
    empty = Draft(log_prior, np.zeros(levels.counts.shape), [])
    if not len(levels.varied) or np.count_nonzero(counted.class_counts) < 2:
        model = finish(empty, levels, None, log_prior, scale, tuning)
        yield from [(model, {})] * parameters.max_order
        return
    sampled = sample_rows(counted, *select_features(counted))
    most = counted.constraints.max_order
    weighed = weigh_terms(sampled, most)
    for order in range(parameters.max_order, 0, -1):
        if order == 2 < most:
            weighed = up_to_order(weighed, order)
        elif order == 1 < most:
            del weighed  # which frees the largest array
            weighed = weigh_terms(sampled, order)
        draft, fitted, weights = add_up(sampled, weighed, empty)
        draft = tidy(draft, fitted, counted.constraints.signs, tuning)
        yield finish(draft, levels, fitted, log_prior, scale, tuning), weights


@dataclass(frozen=True)
class Counted:
    """The inputs of a fit, and their counts.

    ``levels`` counts all the rows. ``view_counts`` is (levels, views × classes), and
    ``view_totals`` is (views, classes). ``in_memory`` is all the rows or, if those are
    held elsewhere, a sample; ``discounted`` is by row of it.
    """

    parameters: WeightedParameters
    tuning: Tuning
    constraints: Constraints
    training: TrainingSet
    in_memory: Sample
    discounted: Discounted
    levels: LevelCounts
    view_counts: Floats
    view_totals: Floats

    @property
    def class_counts(self) -> Floats:
        return self.view_totals[0]

    @property
    def log_prior(self) -> Floats:
        return np.log(estimated_prior(self.class_counts))

    @property
    def pseudo_count(self) -> float:
        alpha = np.clip(self.parameters.alpha, *self.tuning.alpha_range)
        return self.tuning.pseudo_count * float(alpha)

    @property
    def intercept_classes(self) -> Ints:
        """The classes with a fitted intercept. Of two, one is enough."""
        most = 1 if len(self.class_counts) == 2 else self.tuning.most_intercepts
        return best(self.class_counts, most)


def count_levels(
    parameters: WeightedParameters, training: TrainingSet, tuning: Tuning
) -> Counted:
    """Count every level on all the rows, each at what it is worth as evidence."""
    encoder, groups, n_classes = (
        training.encoder,
        training.groups,
        len(training.classes),
    )
    constraints = Constraints.of(parameters, encoder, n_classes)
    n_features = min(len(encoder.features), tuning.most_features)
    most = tuning.most_rows(parameters, n_features, n_classes)
    held = training.sample(most, equal_quotas, parameters.random_state)
    if (total := held.expanded_weights().sum()) > tuning.most_total_weight:
        raise ValueError(
            f"sample_weight sums to {total:.3g}, and WeightedGNB takes at most "
            f"{tuning.most_total_weight:g}. Scale the weights to average 1."
        )
    rows = discount(held, groups, tuning)
    counts = training.add_up(partial(_count_singles, rows.views, encoder.offsets))
    singles = complete_views(counts.singles.T, rows.n_views)
    totals = complete_views(counts.classes[None], rows.n_views).reshape(-1, n_classes)
    levels = LevelCounts.of(encoder, singles[:, :n_classes])
    effect = design_effect(encoder, held, groups)
    # A group's rows are together worth what one row was, so `unit` stays as it is.
    rows = rows._replace(scale=rows.scale * effect)
    singles, totals = singles / rows.scale, totals / rows.scale
    levels = replace(levels, counts=singles[:, :n_classes])
    return Counted(
        parameters, tuning, constraints, training, held, rows, levels, singles, totals
    )


def _count_singles(views: Ints | None, offsets: Ints, batch: Batch) -> Counts:
    return count_singles(by_view(batch, views), offsets)


def _count_cells(
    views: Ints | None, features: Ints, code_of: Ints, layout: TermLayout, batch: Batch
) -> Floats:
    """Return the (lines, views × classes) counts; ``code_of`` is by encoder level."""
    batch = by_view(batch, views)
    counts = layout.zeros(len(batch.target.classes))
    blocks = batch.table.blocks(len(features))

    def codes_of(rows: slice) -> Ints:
        return recode(code_of, batch.encode(rows).dense(features).T)

    # Several blocks at a time, so that a term's table is fetched less often.
    for some in (blocks[run] for run in slices(len(blocks), 8)):
        codes = np.hstack(list(thread_map(codes_of, some, batch.n_jobs)))
        part = slice(some[0].start, some[-1].stop)
        layout.add(codes, batch.target.labels(part), batch.target.weight(part), counts)
    return counts


def select_features(counted: Counted) -> tuple[Selection, SharedSingles | None]:
    """Choose the features with weights of their own. Any others share one."""
    levels, tuning, varied = counted.levels, counted.tuning, counted.levels.varied
    if len(varied) <= tuning.most_features:
        return Selection(levels, varied), None
    most = tuning.single_codes._replace(bins=tuning.residual_single_codes.bins)
    code_of = even_codes(levels, most)
    merged = levels.merged(code_of)
    leading = leading_features(
        merged.counts, merged.offsets, varied, tuning.most_features
    )
    leading = np.union1d(
        leading, np.intersect1d(varied, counted.constraints.signs.nonzero())
    )
    rest = np.setdiff1d(varied, leading)
    of_views = replace(levels, counts=counted.view_counts)
    totals = counted.view_totals, counted.pseudo_count
    return Selection(levels, leading), SharedSingles.of(
        rest, of_views, code_of, *totals
    )


@dataclass(frozen=True)
class Sampled:
    """The rows that the weights are fitted on, which can be seen at any resolution."""

    counted: Counted
    selection: Selection
    shared: SharedSingles | None
    multinomial: MultinomialTerms | None
    rows: TrainingRows
    #: Features with few levels get the same codes at every resolution. Equal
    #: resolutions are then one object, and their terms one table of the model.
    _resolutions: dict[bytes, Resolution] = field(default_factory=dict)

    def cut_evenly(self, most: MostCodes) -> Resolution:
        return self._resolution(even_codes(self.selection.levels, most))

    def cut_by_class(self, most: MostCodes) -> Resolution:
        levels = self.selection.levels
        return self._resolution(class_codes(levels, self._cut_steps, most))

    @cached_property
    def joinable(self) -> Ints:
        """The features that can be in interactions, the most informative first."""
        tuning = self.counted.tuning
        alone = self.cut_by_class(tuning.residual_single_codes).merged
        joined = self.cut_by_class(tuning.residual_join_codes).merged
        ranked = best(
            excess_information(alone.counts, alone.offsets), tuning.most_features
        )
        return ranked[joined.sizes[ranked] > 1]

    def allowed(self, terms: Ints) -> Ints:
        """Keep the (terms, order) features that ``interaction_cst`` allows."""
        return self.counted.constraints.allowed(terms, self.selection.features)

    @property
    def graded(self) -> Ints:
        """The features with over two ordered bins, which can have a trend or a step."""
        return np.flatnonzero(self.selection.levels.n_bins > 2)

    @cached_property
    def _cut_steps(self) -> Floats:
        n_steps = self.counted.tuning.residual_single_codes.bins - 1
        return class_cut_steps(self.selection.levels, n_steps)

    def _resolution(self, code_of: Ints) -> Resolution:
        if (key := code_of.tobytes()) not in self._resolutions:
            made = Resolution.of(self.selection, code_of, self.rows.levels)
            self._resolutions[key] = made
        return self._resolutions[key]


def sample_rows(
    counted: Counted, selection: Selection, shared: SharedSingles | None
) -> Sampled:
    """Draw as many rows as the memory allows, encode them, and merge equal ones."""
    parameters, training = counted.parameters, counted.training
    discounted = counted.discounted
    features, n_classes = selection.features, len(counted.class_counts)
    most = counted.tuning.most_rows(parameters, len(features), n_classes)
    whole, seed = counted.in_memory, parameters.random_state
    sample, drawn = draw_sample(whole, most, equal_quotas, seed)
    table, labels = sample.table, sample.target.labels()

    encode = training.encoder.bind(table)
    selected = selection.by_encoder_level(np.arange(len(selection.encoder_levels)))
    levels = np.empty((len(features), len(labels)), np.int32)

    def fill(rows: slice) -> None:
        levels[:, rows] = recode(selected, encode(rows).dense(features).T)

    thread_each(fill, table.blocks(len(features)), parameters.n_jobs)
    sampled = TrainingRows(
        levels,
        np.empty((0, n_classes - 1, len(labels)), np.float32),
        labels,
        sample.target.weight(),
        sample.expansion[labels],
        discounted.unit[drawn],
        discounted.view[drawn].astype(np.intp),
        n_classes,
        discounted.n_views,
    )
    encoder, multinomial, tuning = training.encoder, None, counted.tuning
    if shared is not None:
        wide = [shared.read_left_out(encoder, table, sampled)]
        if len(words := find_words(encoder, counted.levels, tuning)):
            counts = counted.view_counts, counted.view_totals
            multinomial = MultinomialTerms.of(encoder, words, *counts, tuning)
            wide += list(multinomial.read_left_out(encoder, table, sampled))
        sampled = replace(sampled, wide_terms=np.array(wide))
    merged = distinct_rows(sampled, selection.levels)
    scaled = replace(merged, weights=merged.weights / discounted.scale)
    return Sampled(counted, selection, shared, multinomial, scaled)


class Weighed(NamedTuple):
    """The terms so far, in the order of their weights after the intercepts."""

    term_sets: tuple[TermSet, ...]
    solution: Solution
    #: By family: whether its terms were picked, or made, after seeing the residuals.
    searched: tuple[bool, ...] = ()


def weigh_terms(sampled: Sampled, max_order: int) -> Weighed:
    counted = weigh_counted_terms(sampled, max_order)
    return add_residual_terms(sampled, counted, max_order)


def weigh_counted_terms(sampled: Sampled, max_order: int) -> Weighed:
    """Propose the terms that come from counts, and fit their weights."""
    counted, tuning = sampled.counted, sampled.counted.tuning
    n_features = len(sampled.selection.features)
    resolution = sampled.cut_evenly(tuning.single_codes)

    def singles(features: Ints, blur_weights: Floats, scale: float) -> CountedSingles:
        layout, blurred = _blurred_singles(sampled, resolution, features, blur_weights)
        totals = counted.view_totals.astype(np.float32), counted.pseudo_count
        return CountedSingles(resolution, layout, blurred, *totals, scale)

    narrow = resolution.blur_weights(tuning.single_blur, 1)
    wide = resolution.blur_weights(tuning.trend_blur, 2)
    pair_prior = tuning.pair_prior._replace(mean=tuning.pair_prior.mean / n_features)
    families: list[tuple[TermSet | None, FamilyPrior]] = [
        (sampled.shared, tuning.shared_prior),
        (sampled.multinomial, tuning.multinomial_prior),
        (singles(np.arange(n_features), narrow, 1), tuning.single_prior),
        (singles(sampled.graded, wide, tuning.trend_scale), tuning.trend_prior),
        (_counted_pairs(sampled) if max_order > 1 else None, pair_prior),
    ]
    room = tuning.most_terms(n_features, max_order)
    weighed = Weighed((), _intercepts(sampled, room))
    for terms, prior in families:
        if terms:
            weighed = _with_family(sampled, weighed, [terms], prior)
    means = weighed.solution.prior.means
    start = started_from(weighed.solution, means, tuning.start_scales)
    return weighed._replace(solution=solve(start, tuning.first_tunings))


def _linear_terms(sampled: Sampled) -> LinearTerms | None:
    selection, rows, tuning = sampled.selection, sampled.rows, sampled.counted.tuning
    ranges = sampled.counted.training.encoder.bin_ranges[:, selection.encoder_levels]
    if not len(design := Design.of(selection, rows, ranges, tuning)):
        return None
    residuals = Residuals.of(rows, _intercepts(sampled, 0).scored.probabilities)
    return LinearTerms.of(design, residuals, tuning.linear_ridges)


def _blurred_singles(
    sampled: Sampled, resolution: Resolution, features: Ints, blur_weights: Floats
) -> tuple[TermLayout, Floats32]:
    counts = sampled.counted.view_counts[sampled.selection.encoder_levels]
    layout, counts = resolution.singles(features, counts)
    return layout, layout.blurred(counts, resolution.merged.n_bins, blur_weights)


def _intercepts(sampled: Sampled, room: int) -> Solution:
    """Return the model of no terms, with room for that many."""
    counted, rows = sampled.counted, sampled.rows
    own, others = rows.classes[0], rows.classes[1:]
    offsets = (counted.log_prior[others] - counted.log_prior[own]).astype(np.float32)
    fitted = counted.intercept_classes[:, None, None]
    intercepts = (others == fitted).astype(np.int8) - (own == fitted)
    return intercepts_only(offsets, intercepts, rows.expanded_weights, room)


def _with_family(
    sampled: Sampled, weighed: Weighed, parts: Sequence[TermSet], prior: FamilyPrior
) -> Weighed:
    """Add sets of terms whose weights share one prior."""
    sizes = [len(terms) for terms in parts]

    def fill(out: Floats32) -> None:
        for terms, part in zip(
            parts, np.split(out, np.cumsum(sizes)[:-1]), strict=True
        ):
            terms.left_out(sampled.rows, part, sampled.counted.parameters.n_jobs)

    solution = with_family(weighed.solution, sum(sizes), prior, fill)
    searched = isinstance(parts[0], ResidualTerms | LinearTerms)
    return Weighed(
        (*weighed.term_sets, *parts), solution, (*weighed.searched, searched)
    )


def up_to_order(weighed: Weighed, order: int) -> Weighed:
    """Weigh again without the terms of more features. This spoils ``weighed``."""
    sets, prior = weighed.term_sets, weighed.solution.prior
    stays = [terms.order <= order for terms in sets]
    if all(stays):
        return weighed
    kept = np.repeat([True, *stays], [prior.n_intercepts, *map(len, sets)])
    searched = compress(weighed.searched, [kept[f.span].any() for f in prior.families])
    solution = solve(with_only(weighed.solution, kept), 1)
    return Weighed(tuple(compress(sets, stays)), solution, tuple(searched))


def _counted_pairs(sampled: Sampled) -> CountedPairs | None:
    """Count, on all the rows, the most dependent pairs of the informative features."""
    counted, tuning, rows = sampled.counted, sampled.counted.tuning, sampled.rows
    resolution = sampled.cut_evenly(tuning.pair_codes)
    coarse = sampled.cut_by_class(tuning.residual_join_codes)
    paired = sampled.joinable[: tuning.most_paired_features]
    pairs = sampled.allowed(subsets(paired, 2))
    layout = resolution.layout(dependent_pairs(coarse, pairs, rows, tuning))
    most_lines = tuning.most_pair_lines(counted.parameters, counted.view_totals.size)
    if not len(layout := layout[layout.starts[1:] <= most_lines]):
        return None
    if (rows.expansion == 1).all():  # the sample is the whole table
        counts = layout.zeros(counted.view_totals.size)
        layout.add(resolution.codes, rows.columns[0], rows.weights, counts)
    else:
        features, discounted = sampled.selection.features, counted.discounted
        code_of = sampled.selection.by_encoder_level(resolution.code_of)
        count = partial(_count_cells, discounted.views, features, code_of, layout)
        counts = counted.training.add_up(count) / discounted.scale
    counts = complete_views(counts, rows.n_views)
    blur_weights = resolution.blur_weights(tuning.pair_blur, 2)
    every = np.arange(len(rows.levels))
    return CountedPairs(
        resolution,
        layout,
        layout.blurred(counts, resolution.merged.n_bins, blur_weights),
        counted.view_totals.astype(np.float32),
        counted.pseudo_count,
        scale=1.0,
        margins=_blurred_singles(sampled, resolution, every, blur_weights),
        margin_pseudo_count=tuning.margin_pseudo_count,
    )


def add_residual_terms(sampled: Sampled, weighed: Weighed, max_order: int) -> Weighed:
    """In each round, add the terms that the residuals ask for, and weigh all again."""
    tuning = sampled.counted.tuning
    searches: dict[int, Search] = {}
    room = tuning.most_residual_terms * max_order
    for number, plan in enumerate(tuning.rounds):
        # A pair or a triple may have two estimates.
        most = min(tuning.terms_per_round, room // (2 * max_order - 1))
        solution, found = weighed.solution, list[TermSet]()
        residuals = Residuals.of(sampled.rows, solution.scored.probabilities)
        ranking = np.empty((0, 2), int)
        for order in range(1, max_order + 1):
            search = searches.get(order) or _first_search(sampled, order, ranking)
            resolution = _resolution_of_round(sampled, plan, order)
            ranking, n_taken, searches[order] = screen(
                search, resolution, residuals, solution, most, tuning
            )
            if n_taken:
                taken = ranking[:n_taken]
                found += _residual_terms(sampled, resolution, taken, residuals, plan)
        room -= sum(map(len, found))
        if found:
            weighed = _with_family(sampled, weighed, found, tuning.residual_prior)
        # The linear terms join only after the first search. A line can mimic a rule
        # on nearly all rows, and would leave too few errors to find the rule by.
        if not number and (linear := _linear_terms(sampled)):
            weighed = _with_family(sampled, weighed, [linear], tuning.linear_prior)
        if weighed.solution is not solution:
            solved = solve(weighed.solution, tuning.later_tunings)
            weighed = weighed._replace(solution=solved)
        gain = 1 - weighed.solution.scored.loss / max(solution.scored.loss, 1e-9)
        if number + 1 >= tuning.least_rounds and gain < tuning.least_round_gain:
            break
    return weighed


def _resolution_of_round(sampled: Sampled, plan: Round, order: int) -> Resolution:
    if order > 1:
        return sampled.cut_by_class(plan.joined)
    few = sampled.counted.tuning.residual_single_codes
    if plan.single_bins <= few.bins:
        return sampled.cut_by_class(few)
    return sampled.cut_evenly(few._replace(bins=plan.single_bins))


def _first_search(sampled: Sampled, order: int, lower_ranking: Ints) -> Search:
    """Return the candidates of an order, given the best of the order below."""
    tuning, joinable = sampled.counted.tuning, sampled.joinable
    if order == 1:
        nats = math.log(1 + len(sampled.graded)) + tuning.single_search_nats
        return Search(subsets(sampled.graded, 1), nats)
    # Triples that the labels helped to pick must pass as if all had been screened.
    nats = math.log(1 + math.comb(len(joinable), order))
    if order == 2:
        return Search(sampled.allowed(subsets(joinable, 2)), nats)
    triples = candidate_triples(joinable, lower_ranking, tuning.most_triples)
    return Search(sampled.allowed(triples), nats)


def _residual_terms(
    sampled: Sampled,
    resolution: Resolution,
    terms: Ints,
    residuals: Residuals,
    plan: Round,
) -> list[TermSet]:
    """Estimate terms where they were found, and joined numbers also more finely."""
    tuning = sampled.counted.tuning
    pseudo_count = sampled.counted.pseudo_count * tuning.residual_pseudo_ratio
    found: list[TermSet] = [
        ResidualTerms.of(resolution, terms, residuals, pseudo_count)
    ]
    coarse, n_bins = plan.joined, sampled.selection.levels.n_bins
    terms = terms[(n_bins[terms] > coarse.bins).any(axis=1)]
    if (order := terms.shape[1]) > 1 and len(terms):
        fine = tuning.fine_pair if order == 2 else tuning.fine_triple
        n_cells = sampled.rows.weights.sum() / tuning.fine_rows_per_cell
        n_runs = int(np.clip(n_cells ** (1 / order), fine.fewest, fine.most))
        resolution = sampled.cut_evenly(coarse._replace(bins=n_runs))
        blur = plan.blur * max(tuning.fine_blur_bins / n_runs, fine.least_blur)
        found.append(ResidualTerms.of(resolution, terms, residuals, pseudo_count, blur))
    return found


def add_up(
    sampled: Sampled, last: Weighed, empty: Draft
) -> tuple[Draft, FittedRows, TermWeights]:
    """Discount the weights, prune, and add the estimates up into one table a term."""
    counted, problem = sampled.counted, last.solution.problem
    searched = np.array(last.searched)
    weights = discounted_weights(last.solution, searched, counted.tuning)
    scored = problem.evaluate(problem.offsets + problem.combine(weights))
    fitted = FittedRows(
        sampled.rows, sampled.selection, scored.probabilities, scored.loss
    )

    intercept, singles = empty.intercept.copy(), empty.singles.copy()
    start = len(counted.intercept_classes)
    intercept[counted.intercept_classes] += weights[:start]
    by_feature, estimates = np.zeros(len(counted.levels.sizes)), []
    for terms in last.term_sets:
        own = weights[start : start + len(terms)]
        if (own > 0).any():
            part = terms.weighted(own)
            if isinstance(part, WeightedSingles):
                singles += part.values
                by_feature[part.features] += part.weights
            else:
                estimates.append(Estimates(part, start + np.flatnonzero(own > 0)))
        start += len(terms)
    pruned = prune(estimates, problem.terms, fitted, counted.parameters, counted.tuning)
    singles[sampled.selection.encoder_levels] += pruned.singles
    # An empty bin at either end reads the nearest that training filled.
    singles = singles[counted.training.encoder.stand_ins(counted.levels.totals > 0)]
    by_term = {(j,): weight for j, weight in enumerate(by_feature.tolist())}
    return Draft(intercept, singles, pruned.terms), fitted, by_term | pruned.weights
