"""The counts of all the rows, and what a row's terms must leave out of them.

Without groups, a row's observation is subtracted from the tables. With groups, tables
get more *views*: blocks of columns, one column for each class. View 0 holds all the
rows, and view f all but the groups of fold f. A row then reads its fold's view.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from ..._columns._target import Target
from ..._counts._counting import Batch, count_marginals
from ..._counts._counts import Counts
from ..._counts._groups import design_effect, group_folds
from ..._counts._sampling import Sample, equal_quotas
from ..._counts._training_set import TrainingSet
from ..._utils._parallel import slices, thread_map
from ..._utils._parameters import LimitError
from ..._utils._typing import Floats, Floats32, Ints
from ._bounds import MOST_FEATURES, most_rows
from ._cell_tables import TermLayout, recode
from ._codes import LevelCounts
from ._constraints import Constraints
from ._tuning import Tuning, WeightedParameters

#: The folds of whole groups. Each costs a copy of the tables, and this is the usual
#: number.
_N_FOLDS = 10
#: The tables are float32, and these keep their ratios well inside its range.
_ALPHA_RANGE, _MOST_TOTAL_WEIGHT = (1e-3, 1e9), 1e15


@dataclass(frozen=True)
class Counted:
    """The inputs of a fit, and their counts.

    ``in_memory`` is all the rows or, if those are held elsewhere, a sample. By row of
    it, ``unit`` is the weight of the row's observation, and ``view`` is the view that
    it reads. ``view_counts`` is (levels, views × classes), ``view_totals`` is (views,
    classes), and ``levels`` holds view 0. All weights are the user's over ``scale``,
    so that they sum to the number of independent rows that the table is worth.
    """

    parameters: WeightedParameters
    tuning: Tuning
    constraints: Constraints
    training: TrainingSet
    in_memory: Sample
    unit: Floats32
    view: Ints
    scale: float
    levels: LevelCounts
    view_counts: Floats
    view_totals: Floats

    @property
    def class_counts(self) -> Floats:
        return self.view_totals[0]

    @property
    def can_learn(self) -> bool:
        """Whether there are two classes, and anything that might tell them apart."""
        has_tokens = any(
            len(f.vocabulary) for f in self.training.encoder.texts.values()
        )
        has_evidence = has_tokens or len(self.levels.varied) > 0
        return has_evidence and int(np.count_nonzero(self.class_counts)) > 1

    @cached_property
    def stand_ins(self) -> Ints:
        """By level: itself, or for an empty outer bin the nearest that has any rows."""
        return self.training.encoder.stand_ins(self.levels.totals > 0)

    @property
    def pseudo_count(self) -> float:
        alpha = self.parameters.alpha
        alpha = 1.0 if alpha == "auto" else np.clip(alpha, *_ALPHA_RANGE)
        return self.tuning.pseudo_count * float(alpha)

    def count_cells(self, features: Ints, code_of: Ints, layout: TermLayout) -> Floats:
        """Return the (lines, folds × classes) counts of terms, over all the rows.

        The layout numbers ``features`` from 0. ``code_of`` is by the encoder's level.
        """
        count = partial(_count_cells, self.view, features, code_of, layout)
        return self.training.add_up(count) / self.scale


def count_levels(
    parameters: WeightedParameters, training: TrainingSet, tuning: Tuning
) -> Counted:
    """Count every level on all the rows, each at what it is worth as evidence."""
    encoder, groups = training.encoder, training.groups
    n_classes = len(training.classes)
    constraints = Constraints.of(parameters, encoder, n_classes)
    size = most_rows(parameters, min(len(encoder.column_of), MOST_FEATURES), n_classes)
    if encoder.texts:  # which are learned from more rows than the weights are
        size = parameters.subsample or training.n_rows
    rows = training.sample(size, equal_quotas, parameters.random_state)
    if (total := rows.population_weights().sum()) > _MOST_TOTAL_WEIGHT:
        raise LimitError(
            f"sample_weight sums to {total:.3g}, and WeightedGNB takes at most "
            f"{_MOST_TOTAL_WEIGHT:g}. Scale the weights to average 1."
        )
    observations = rows.duplicates
    mean_unit = observations.mean_unit(rows.population_weights())
    unit = (observations.unit / mean_unit).astype(np.float32)
    # A group's rows are together worth what one row was, so `unit` stays as it is.
    scale = mean_unit * design_effect(encoder, rows, groups)

    view = np.zeros(len(unit), np.int8)
    if groups is not None:
        labels, weights = rows.target.labels(), rows.target.weight()
        view[:] = 1 + group_folds(groups, labels, weights, _N_FOLDS)
    n_views = int(view.max()) + 1
    # Scaled only after counting, since whole weights add exactly in any order.
    counts = training.add_up(partial(_count_marginals, view, encoder.offsets))
    singles = complete_views(counts.marginals.T, n_views) / scale
    totals = complete_views(counts.classes[None], n_views).reshape(n_views, -1) / scale
    levels = LevelCounts(encoder.offsets, encoder.n_bins, singles[:, :n_classes])
    inputs = parameters, tuning, constraints, training, rows
    return Counted(*inputs, unit, view, scale, levels, singles, totals)


def complete_views(sums: Floats, n_views: int) -> Floats:
    """Turn (lines, views × m) sums of each fold's own rows into those of the views."""
    if n_views == 1:
        return sums
    # No row is in fold 0, so its view comes out as the whole.
    by_view = sums.reshape(len(sums), n_views, sums.shape[1] // n_views)
    return (by_view.sum(axis=1, keepdims=True) - by_view).reshape(sums.shape)


def _by_fold(batch: Batch, view: Ints) -> Batch:
    """Return rows to count, whose "classes" are the columns of all the views."""
    # Only a table in memory has groups, so then the batch is the rows of `view`.
    if not view.any():
        return batch
    target, n_classes = batch.target, len(batch.target.classes)
    columns = view.astype(np.intp) * n_classes + target.index
    every = np.arange((int(view.max()) + 1) * n_classes)
    return replace(batch, target=Target(every, columns, target.weights))


def _count_marginals(view: Ints, offsets: Ints, batch: Batch) -> Counts:
    return count_marginals(_by_fold(batch, view), offsets, with_tokens=False)


def _count_cells(
    view: Ints, features: Ints, code_of: Ints, layout: TermLayout, batch: Batch
) -> Floats:
    batch = _by_fold(batch, view)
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
