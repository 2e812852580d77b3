"""Counts, arranged as the models and the diagnostics read them.

This is the step between the raw counts and a count-based classifier's tables. It works
out which levels were seen, and the smoothing. `_pair_statistics` goes on to the pairs.
"""

import copy
from functools import cached_property
from typing import Any

import numpy as np

from .._columns._blocks import Block
from .._columns._encoder import Encoder
from .._columns._reading import Reason
from .._counts._training_set import EncodedCounts
from .._utils._arrays import sums_by
from .._utils._measures import class_information_terms, ratio
from .._utils._typing import Floats, Ints, Values
from ._parameters import ModelParameters, PairParameters
from ._prior import ClassPrior
from ._smoothing import Smoothing
from ._thin_bins import thin_levels, uninformative

#: Information is compared to this many decimals, so that ties are ties.
DECIMALS = 12


class CountStatistics:
    """Fitted counts, with the small tables that a model keeps for its whole life.

    A table by level has one more entry at its end, which level -1 reads. So an
    unknown value needs no test: it looks up a neutral value.
    """

    def __init__(
        self, counted: EncodedCounts, classes: Values, parameters: ModelParameters
    ) -> None:
        encoder, counts = counted
        self.counts, self.classes, self.parameters = counts, classes, parameters
        self.n_classes, self.feature_of = len(counts.classes), encoder.feature_of
        self.smoothing = Smoothing.of(parameters, counts)
        self.encoder = encoder
        #: (levels + 1,): each level's weight over all classes.
        self.totals = np.append(counts.marginals.sum(axis=0), 0)
        seen = self.totals[:-1] > 0
        #: (features,): the levels that training showed, and at least 1.
        self.k = np.maximum(self.by_feature(seen[None])[0], 1)
        #: (classes, features): the weight of the rows with a level in the feature.
        self.observed = self.by_feature(counts.marginals)
        #: The dates and keys whose bins say nothing of the class.
        self.flat = uninformative(encoder, self.rows)
        # A serial number of that kind counts as a constant, which is in no pair either.
        self.k[[j for j in self.flat.tolist() if _is_serial(encoder, j)]] = 1

        #: The tables of `naive_model`, which most of a fold's models have in common.
        #: The copies that `under` makes share them.
        self.naive_models: dict[Any, Any] = {}
        self._find_sources()

    def _find_sources(self) -> None:
        """Decide which level's counts score each level."""
        encoder, counts, seen = self.encoder, self.counts, self.totals[:-1] > 0
        source = encoder.stand_ins(seen)
        scored = seen[source] & (self.k > 1)[self.feature_of]
        scored[encoder.future_levels] = False  # No counts stand for these.
        # A pool that the user asked for counts as it is.
        pools, units = encoder.pool_levels, self.smoothing.units
        if len(pools) and self.smoothing.shared and not self.parameters.min_frequency:
            thin = thin_levels(encoder, pools, self.rows, counts.classes / units)
            scored[thin] = False
        #: (levels + 1,): the level whose counts score it, or -1 for none.
        self.source = np.append(np.where(scored, source, -1), -1).astype(np.int32)
        if counts.layout is not None and counts.cells is not None:
            self.layout, self.cell_counts = counts.layout, counts.cells
            is_paired = np.append(self.layout.is_paired, False)[self.source]
            #: (levels + 1,): the pair index whose counts score it, or -1 for none.
            self.pair_index_of = np.where(
                is_paired, self.layout.pair_index_of[self.source], -1
            )
            #: (pair indices,): whether a row can hold it.
            self.usable = np.isin(
                np.arange(self.layout.n_pair_indices), self.pair_index_of
            )
            #: (paired features,): `k` by position.
            self.paired_k = self.k[self.layout.features]

    @property
    def rows(self) -> Floats:
        """The (classes, levels) counts, with any class weights taken out."""
        units = self.smoothing.units[:, None] if self.smoothing.shared else 1
        return self.counts.marginals / units

    def under(self, parameters: ModelParameters) -> "CountStatistics":
        """Return the same tables, for a model with other parameters."""
        other = copy.copy(self)
        other.parameters = parameters
        other.smoothing = Smoothing.of(parameters, self.counts, self.smoothing)
        if other.smoothing.shared != self.smoothing.shared:
            other._find_sources()
        return other

    @property
    def prior(self) -> ClassPrior:
        return ClassPrior.of(self.parameters, self.classes)

    @property
    def pair_parameters(self) -> PairParameters:
        """The parameters, in an estimator that tests value pairs."""
        assert isinstance(self.parameters, PairParameters)
        return self.parameters

    def by_feature(self, values: Values) -> Floats:
        """Sum (n, levels) values over each feature's levels, as (n, features)."""
        return sums_by(self.feature_of, values, len(self.counts.offsets) - 1)

    def pair_indices(self, block: Block) -> Ints:
        """Return the (rows, paired features) pair indices; -1 is in no pair."""
        return self.pair_index_of.take(block.dense(self.layout.features))

    @cached_property
    def class_information(self) -> Floats:
        """I(X_i;C), by feature."""
        observed = self.observed[:, self.feature_of]
        prior = ratio(observed, observed.sum(axis=0))
        terms = class_information_terms(ratio(self.counts.marginals, observed), prior)
        return np.abs(self.by_feature(terms[None])[0].round(DECIMALS))


def _is_serial(encoder: Encoder, j: int) -> bool:
    is_serial = encoder.reader(encoder.column_of[j]).reason == Reason.SERIAL
    return is_serial and not encoder.has_missing[j]
