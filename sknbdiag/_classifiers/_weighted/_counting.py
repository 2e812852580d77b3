"""Step 1 of a fit: count all the rows, and decide what is left out with each row.

Without groups, a row is left out by subtracting its weight from the counts when it
reads them. Its duplicates are subtracted with it, since they are one observation.

With groups, the whole group must be left out. The groups are split into folds 1 to 10,
and every table holds *out-of-fold counts*: for each fold, a block with a column for
each class, which counts the rows of all the other folds. A row reads its own fold's
block. Fold 0 is empty, so block 0 counts all the rows, and the final model reads that.

The two cases share their code: without groups, there is only block 0, and every row
reads it.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from ..._columns._target import Target
from ..._counts._counting import Batch, count_marginals
from ..._counts._counts import Counts
from ..._counts._duplicates import Duplicates, find_duplicates
from ..._counts._groups import design_effect, group_folds
from ..._counts._sampling import Sample, equal_quotas
from ..._counts._training_set import TrainingSet
from ..._utils._parallel import slices, thread_map
from ..._utils._parameters import LimitError
from ..._utils._typing import Floats, Floats32, Ints
from .._prior import ClassPrior
from ._binning import CoarseBinning, LevelCounts
from ._bounds import MOST_FEATURES, most_rows
from ._constraints import Constraints, in_declared_order, ordered_bins
from ._histograms import TableLayout, remap
from ._parameters import WeightedParameters
from ._tuning import Tuning

#: The number of folds of whole groups. Each costs one more block in every table.
_N_FOLDS = 10
#: The tables are float32, and these keep their ratios well inside its range.
_ALPHA_RANGE, _MOST_TOTAL_WEIGHT = (1e-3, 1e9), 1e15


@dataclass(frozen=True)
class TrainingData:
    """The inputs of a fit and their marginal counts, which every later step reads."""

    parameters: WeightedParameters
    tuning: Tuning
    constraints: Constraints
    training: TrainingSet
    #: All the rows or, if they are held elsewhere as on Dask, a sample of them.
    in_memory: Sample
    #: (rows in memory,): a number that equal rows share, as in `Duplicates`.
    equal_rows: Ints
    #: (rows in memory,): the weight that is subtracted to leave each row out.
    observation_weights: Floats32
    #: (rows in memory,): each row's fold, which is 0 if there are no groups.
    fold: Ints
    #: The user's weights are divided by this, so that they sum to the number of
    #: independent rows that the table is worth. Pseudo-counts and ridges assume that.
    scale: float
    #: The counts of every level on all the rows.
    levels: LevelCounts
    #: (levels, folds × classes), and the (folds, classes) weight of each class.
    out_of_fold_counts: Floats
    out_of_fold_totals: Floats
    #: The features that an earlier attempt at this fit found useless, or did not
    #: choose.
    left_out: tuple[int, ...] = ()

    @property
    def varied(self) -> Ints:
        """The features that may get terms: those with two levels or more."""
        return np.setdiff1d(self.levels.varied, np.array(self.left_out, int))

    @property
    def class_counts(self) -> Floats:
        return self.out_of_fold_totals[0]

    @property
    def log_prior(self) -> Floats:
        """(classes,): the log of the prior that the user asked for."""
        prior = ClassPrior.of(self.parameters, self.training.classes)
        return np.log(prior.probabilities(self.class_counts))

    @property
    def text_features(self) -> list[int]:
        """The text features that have any tokens to learn from."""
        texts = self.training.encoder.texts.items()
        return [
            j for j, text in texts if len(text.vocabulary) and j not in self.left_out
        ]

    @property
    def can_learn(self) -> bool:
        """Whether there are two classes, and anything that might tell them apart."""
        has_features = len(self.text_features) + len(self.varied) > 0
        return has_features and int(np.count_nonzero(self.class_counts)) > 1

    @cached_property
    def stand_ins(self) -> Ints:
        """(levels,): each level, or for an empty outer bin the nearest with rows."""
        return self.training.encoder.stand_ins(self.levels.totals > 0)

    @property
    def pseudo_count(self) -> float:
        alpha = self.parameters.alpha
        alpha = 1.0 if alpha == "auto" else np.clip(alpha, *_ALPHA_RANGE)
        return self.tuning.pseudo_count * float(alpha)

    def count_cells(self, binning: CoarseBinning, layout: TableLayout) -> Floats:
        """Read all the rows again, and count each fold's: (cells, folds × classes)."""
        selection = binning.selection
        coarse_bin_of = selection.by_encoder_level(binning.coarse_bin_of)
        count = partial(
            _count_cells, self.fold, selection.features, coarse_bin_of, layout
        )
        return self.training.add_up(count) / self.scale


def count_training_data(
    parameters: WeightedParameters,
    training: TrainingSet,
    tuning: Tuning,
    duplicates: Duplicates | None = None,
) -> TrainingData:
    """Find the folds and any ``duplicates`` not given, and count every level."""
    encoder, groups = training.encoder, training.groups
    n_classes = len(training.classes)
    size = most_rows(parameters, min(len(encoder.column_of), MOST_FEATURES), n_classes)
    if encoder.texts:  # Texts are learned from more rows than the weights are.
        size = parameters.subsample or training.n_rows
    rows = training.sample(size, equal_quotas, parameters.random_state)
    if (total := rows.population_weights().sum()) > _MOST_TOTAL_WEIGHT:
        raise LimitError(
            f"sample_weight sums to {total:.3g}, and WeightedGNB takes at most "
            f"{_MOST_TOTAL_WEIGHT:g}. Scale the weights to average 1."
        )
    encoder = in_declared_order(parameters, encoder, rows.table)
    training = replace(training, encoder=encoder)
    constraints = Constraints.of(parameters, encoder, n_classes)
    if duplicates is None:
        duplicates = find_duplicates(rows.table, rows.target, encoder)
    mean_weight = duplicates.mean_unit(rows.population_weights())
    observation_weights = (duplicates.unit / mean_weight).astype(np.float32)
    # Similar rows of one group are together worth about one independent row, so the
    # design effect scales the counts down and leaves an observation's weight as it is.
    scale = mean_weight * design_effect(encoder, rows, groups)

    fold = np.zeros(len(observation_weights), np.int8)
    if groups is not None:
        labels, weights = rows.target.labels(), rows.target.weight()
        fold[:] = 1 + group_folds(groups, labels, weights, _N_FOLDS)
    n_folds = int(fold.max()) + 1
    # The scaling comes after the counting, as whole weights add exactly in any order.
    by_fold = training.add_up(partial(_count_marginals, fold, encoder.offsets))
    counts = out_of_fold_sums(by_fold.marginals.T, n_folds) / scale
    totals = (
        out_of_fold_sums(by_fold.classes[None], n_folds).reshape(n_folds, -1) / scale
    )
    n_bins, unmerged = ordered_bins(parameters, encoder, constraints.signs)
    levels = LevelCounts(encoder.offsets, n_bins, counts[:, :n_classes], unmerged)
    inputs = parameters, tuning, constraints, training, rows, duplicates.group
    return TrainingData(
        *inputs, observation_weights, fold, scale, levels, counts, totals
    )


def out_of_fold_sums(sums: Floats, n_folds: int) -> Floats:
    """Turn each fold's own (cells, folds × m) sums into those of the other folds."""
    if n_folds == 1:
        return sums
    # No row is in fold 0, so its block comes out as the sums of all the rows.
    by_fold = sums.reshape(len(sums), n_folds, sums.shape[1] // n_folds)
    return (by_fold.sum(axis=1, keepdims=True) - by_fold).reshape(sums.shape)


def _by_fold(batch: Batch, fold: Ints) -> Batch:
    """Relabel the rows by fold and class, so that a count by label is by fold too."""
    # Only a table in memory has groups, so then the batch is the rows of `fold`.
    if not fold.any():
        return batch
    target, n_classes = batch.target, len(batch.target.classes)
    columns = fold.astype(np.intp) * n_classes + target.index
    every = np.arange((int(fold.max()) + 1) * n_classes)
    return replace(batch, target=Target(every, columns, target.weights))


def _count_marginals(fold: Ints, offsets: Ints, batch: Batch) -> Counts:
    return count_marginals(_by_fold(batch, fold), offsets, with_tokens=False)


def _count_cells(
    fold: Ints, features: Ints, coarse_bin_of: Ints, layout: TableLayout, batch: Batch
) -> Floats:
    batch = _by_fold(batch, fold)
    counts = layout.zeros(len(batch.target.classes))
    blocks = batch.table.blocks(len(features))

    def coarse_bins_of(rows: slice) -> Ints:
        return remap(coarse_bin_of, batch.encode(rows).dense(features).T)

    # Several blocks are added at a time, so that each table is fetched less often.
    for some in (blocks[chunk] for chunk in slices(len(blocks), 8)):
        coarse_bins = np.hstack(list(thread_map(coarse_bins_of, some, batch.n_jobs)))
        part = slice(some[0].start, some[-1].stop)
        layout.add(
            coarse_bins, batch.target.labels(part), batch.target.weight(part), counts
        )
    return counts
