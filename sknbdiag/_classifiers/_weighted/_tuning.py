"""The constants of a fit that were chosen by benchmark.

They are not parameters. `_fit` passes `TUNING` to each step, so a benchmark or a test
can try other values by replacing that one record.
"""

from dataclasses import dataclass
from typing import NamedTuple

from ..._utils._solver import GroupPrior


class MaxBins(NamedTuple):
    """The most coarse bins that a number gets, and that a categorical feature gets."""

    bins: int
    categories: int


class Round(NamedTuple):
    """The binning of one round of boosting.

    A number gets ``main_effect_bins`` coarse bins when it stands alone. Pairs and
    triples are screened with ``interaction_bins``. The bandwidth of their finer tables
    is `Tuning.fine_bandwidth_in_bins` times ``bandwidth_factor``.
    """

    main_effect_bins: int
    interaction_bins: MaxBins
    bandwidth_factor: float


class Evidence(NamedTuple):
    """A test's significance ``level``, or else an interaction of so many ``nats``."""

    level: float
    nats: float


@dataclass(frozen=True)
class Tuning:
    """The constants that decide a fit's accuracy, grouped by how they were chosen.

    A bandwidth is a share of the feature's coarse bins, unless its name says otherwise.
    After changing a constant, run ``python -m benchmarks accuracy``, and judge by the
    sets that were not tuned on. Limits on time and memory are in `_bounds`, or beside
    the one function that uses them.
    """

    # For accuracy. These were chosen together, by held-out log loss and error on the
    # accuracy benchmark's tuning sets and on simulated tables. None is known to be the
    # best value on its own.

    #: Every cell's pseudo-count at ``alpha=1``.
    pseudo_count: float = 0.7
    #: The coarse bins and the bandwidth of a number's own count table. A categorical
    #: feature's table keeps every category.
    main_effect_bins: int = 48
    main_effect_bandwidth: float = 0.04
    #: The coarse bins and the bandwidth of a pair's count table.
    pair_bins: MaxBins = MaxBins(12, 24)
    pair_bandwidth: float = 0.11
    #: The pseudo-counts that pull P(a|c) toward P(a), in a pair's expected counts.
    marginal_pseudo_count: float = 5.0
    #: The coarse bins with which features are ranked by their information.
    ranking_bins: MaxBins = MaxBins(8, 24)
    #: The rounds of boosting. The first has few bins, so that a simple step is learned
    #: as a simple table. The others differ, so that the same features can return in
    #: more detail. Only a long table with little noise gets past the second round.
    rounds: tuple[Round, ...] = (
        Round(8, MaxBins(4, 8), 1.0),
        Round(256, MaxBins(8, 24), 1.0),
        Round(64, MaxBins(6, 16), 0.5),
        Round(256, MaxBins(8, 32), 0.5),
        Round(8, MaxBins(4, 8), 0.5),
        Round(256, MaxBins(8, 16), 0.3),
        Round(64, MaxBins(6, 16), 0.3),
        Round(256, MaxBins(8, 16), 0.3),
    )
    #: An interaction of numbers gets a second, finer residual table. It has about this
    #: many rows in a cell, and is smoothed over this many of its bins.
    fine_rows_per_cell: float = 2
    fine_bandwidth_in_bins: float = 0.8
    #: The most features that a round takes, and likewise the most pairs and triples.
    terms_per_round: int = 15
    #: Boosting stops after a round that gains under this share of the loss.
    least_round_gain: float = 0.004
    #: How tightly a penalty group's weights are held to their common mean at first.
    #: The solver then tunes it for each group.
    ridge: float = 10.0
    #: The prior of the ridge regressions' weights. They are alternatives to one
    #: another, so a weak ridge lets the best of them take all the weight.
    linear_prior: GroupPrior = GroupPrior(0.0, 1.0)
    #: The penalties of those regressions, each of which gives one base learner.
    linear_ridges: tuple[float, ...] = (0.3, 3.0, 30.0)
    #: The multinomial learners of a wide table, as (power, pseudo-count). Each raises
    #: the values to its power. Its pseudo-count is in units of a mean non-zero value.
    multinomials: tuple[tuple[float, float], ...] = (
        (1, 1),
        (1, 0.15),
        (0.4, 1),
        (0.4, 0.15),
    )

    # For text. These were chosen by held-out log loss on the text benchmark's tuning
    # sets, which is flat around these values.

    #: A token's mean pseudo-count, in each multinomial learner.
    text_pseudo_counts: tuple[float, ...] = (0.1, 1.0)
    #: The linear SVM's ridge, and its passes over the rows.
    text_ridge: float = 1.3
    text_passes: int = 3
    #: The ridge of the logistic regression on a text encoder's vectors, and the steps
    #: of its solver that each give a base learner.
    meaning_ridge: float = 1 / 16
    meaning_steps: tuple[int, ...] = (2, 10)

    # Against overfitting. These were chosen as the first ones were, but the model also
    # had to do no worse than the prior on shuffled labels, which the tests check.

    #: To get a residual table, a candidate needs a z-score of
    #: least_z + z_per_nat × ln(1 + candidates) × `Solution.noise`.
    least_z: float = 2.0
    z_per_nat: float = 0.5
    #: The nats of optimism for each effective parameter, on clean labels and on noise.
    #: On noise it is about twice Akaike's, because two rows that agree by chance each
    #: make the other's leave-one-out score look right.
    clean_optimism: float = 0.4
    noisy_optimism: float = 2.2
    #: A model that gains only these nats over the prior, on noisy labels, is halved.
    weak_gain: float = 3.0

    # For a model that can be read. These are about the largest values that together
    # cost under 0.3% of held-out log loss on the tuning sets.

    #: Interactions are kept until those left are worth this share of the loss.
    pruning_share: float = 0.0008
    #: The share of the loss that merging bins may cost in the main effects, and again
    #: in the interactions.
    merging_share: float = 0.0003

    # For a model with no term of noise. These drop most columns of noise from a table
    # of 700 rows, and cost about 0.1% of held-out log loss on the tuning sets.
    #: What a feature must show to keep its terms; and what a date or a key must.
    feature_test: Evidence = Evidence(level=0.01, nats=1.0)
    key_test: Evidence = Evidence(level=0.002, nats=12.0)
    #: The dropped terms may be worth this share of the loss past the second number.
    dropping_share: float = 0.02
    undroppable_loss: float = 100.0
    #: If dropped dates and keys were worth this share of the loss, the fit is repeated.
    refitting_share: float = 0.02


TUNING = Tuning()
