"""WeightedGNB's parameters, its constants, and the memory that they allow."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from .._base._advice import advice
from .._base._parameters import (
    NONE,
    SEED,
    Rule,
    checked_by,
    integer,
    is_integer,
    is_sequence,
    options,
)
from .._models._parameters import ModelParameters
from .._numerics._solver import FamilyPrior


@dataclass(frozen=True, eq=False)
class WeightedParameters(ModelParameters):
    """The parameters of `WeightedGNB`."""

    max_order: int = checked_by(
        Rule(lambda v: is_integer(v) and 1 <= v <= 3, "1, 2 or 3")
    )
    max_interactions: Any = checked_by(options("auto"), integer(0), NONE)
    monotonic_cst: Any = checked_by(
        NONE,
        Rule(
            lambda v: isinstance(v, Mapping) or is_sequence(v),
            "-1, 0 or 1 for each column, as a list or a dict",
        ),
    )
    interaction_cst: Any = checked_by(
        NONE,
        options("pairwise", "no_interactions"),
        Rule(is_sequence, "a list of lists of columns"),
    )
    subsample: int | None = checked_by(NONE, integer(1))
    random_state: Any = checked_by(SEED)


class MostCodes(NamedTuple):
    """The most codes that a feature gets: runs of bins, or categories."""

    bins: int
    categories: int


class FineJoin(NamedTuple):
    """The fewest and most runs of bins in a fine residual term, and its least blur."""

    fewest: int
    most: int
    least_blur: float


class Round(NamedTuple):
    """A round of residual terms.

    A single feature gets ``single_bins`` runs of bins. Pairs and triples are found at
    the ``joined`` resolution, and their fine estimates get this share of their
    ``blur``.
    """

    single_bins: int
    joined: MostCodes
    blur: float


@dataclass(frozen=True)
class Tuning:
    """Every constant of a fit, under a heading that says how it was chosen.

    A blur's width is a share of the feature's bins. After changing a constant, run
    ``python -m benchmarks accuracy``, and judge by its confirmation sets.
    """

    # For accuracy: chosen together, by held-out log loss and error on the accuracy
    # benchmark's tuning sets and on simulated tables. None is known to be the best
    # value on its own.

    #: The resolution of single features, which keep every category.
    single_codes: MostCodes = MostCodes(48, 2**62)
    #: Of counted pairs.
    pair_codes: MostCodes = MostCodes(12, 48)
    #: Of one feature, and of two or three, where features are ranked. Both are cut by
    #: class.
    residual_single_codes: MostCodes = MostCodes(8, 64)
    residual_join_codes: MostCodes = MostCodes(4, 8)
    #: Of the second, finer estimate of a residual pair or triple of numbers.
    fine_pair: FineJoin = FineJoin(12, 96, 0.0)
    fine_triple: FineJoin = FineJoin(8, 20, 0.06)
    #: Within those bounds, it has this many rows a cell and is blurred by these bins.
    fine_rows_per_cell: float = 2
    fine_blur_bins: float = 0.8
    #: The blur of a single feature, of its trend, and of a counted pair.
    single_blur: float = 0.04
    trend_blur: float = 0.5
    pair_blur: float = 0.11
    #: So wide a blur flattens a trend by about this factor, which is then undone.
    trend_scale: float = 5.0
    #: Every cell's pseudo-count at ``alpha=1``.
    pseudo_count: float = 0.7
    #: The pseudo-counts that pull P(a|c) toward P(a), in what a pair expects.
    margin_pseudo_count: float = 5.0
    #: The priors of the families. That of pairs has its mean divided by the features.
    single_prior: FamilyPrior = FamilyPrior(0.7, 10.0)
    trend_prior: FamilyPrior = FamilyPrior(0.0, 25.0)
    pair_prior: FamilyPrior = FamilyPrior(1.0, 7.0)
    residual_prior: FamilyPrior = FamilyPrior(0.0, 10.0)
    linear_prior: FamilyPrior = FamilyPrior(0.0, 1.0)
    multinomial_prior: FamilyPrior = FamilyPrior(0.0, 10.0)
    #: A family of one weight has no deviations, so any large ridge serves it.
    shared_prior: FamilyPrior = FamilyPrior(0.35, 1e3)
    #: How often the ridges are tuned, in the first solve and in each later one.
    first_tunings: int = 2
    later_tunings: int = 1
    #: The rounds of residual terms. They differ, so that a term can return in more
    #: detail, and only a table with little noise gets past the first few.
    rounds: tuple[Round, ...] = (
        Round(8, MostCodes(4, 8), 1.0),
        Round(256, MostCodes(8, 24), 1.0),
        Round(64, MostCodes(6, 16), 0.5),
        Round(256, MostCodes(8, 32), 0.5),
        Round(8, MostCodes(4, 8), 0.5),
        Round(256, MostCodes(8, 16), 0.3),
        Round(64, MostCodes(6, 16), 0.3),
        Round(256, MostCodes(8, 16), 0.3),
    )
    #: After this many, they end with one that gains under this share of the loss.
    least_rounds: int = 2
    least_round_gain: float = 0.004
    #: The most terms of each order in a round.
    terms_per_round: int = 15
    #: A residual cell's pseudo-count, over a counted cell's.
    residual_pseudo_ratio: float = 2.0
    #: The ridges of the linear terms, of which there is one term for each.
    linear_ridges: tuple[float, ...] = (0.3, 3.0, 30.0)
    #: In those, a number is clipped at this z-score, and a category's flag has this
    #: scale.
    most_z: float = 3.0
    flag_scale: float = 1.5
    #: The multinomial terms of a wide table: each raises the values to a power, and
    #: adds to every count this many times a mean non-zero value.
    multinomials: tuple[tuple[float, float], ...] = (
        (1, 1),
        (1, 0.15),
        (0.4, 1),
        (0.4, 0.15),
    )

    # Against overfitting: the same, but held to doing no worse than the prior on
    # shuffled labels, which the tests check.

    #: A residual term needs a z-score of least_z + z_per_nat ln(candidates) × noise.
    least_z: float = 2.0
    z_per_nat: float = 0.5
    #: A single's cuts were chosen on the labels, as if from e² times the candidates.
    single_search_nats: float = 2.0
    #: The nats of optimism for each effective parameter, on clean labels and on noise.
    #: On noise it is about twice Akaike's: two rows that agree vouch for each other.
    clean_optimism: float = 0.4
    noisy_optimism: float = 2.2
    #: How many times as optimistic a family is when its terms were searched for.
    search_optimism: float = 1.5
    #: A model that gains only these nats over the prior, on noisy labels, is halved.
    doubtful_gain: float = 3.0

    # For a model that can be read: about the largest values at which, together, they
    # cost under 0.3% of held-out log loss on the tuning sets.

    #: Interactions are kept until those left are worth this share of the loss.
    pruning_share: float = 0.0008
    #: The share of an interaction's curvature that no other can stand in for: this,
    #: plus the second times the interactions for each row that the model is unsure of.
    pruning_ridge: float = 0.02
    sparse_ridge: float = 1.0
    #: The share of the loss that merging may cost in single features, and again in
    #: interactions; and the most nats of any one merge.
    merging_share: float = 0.0003
    dearest_merge: float = 2.0
    #: Added to a cell's curvature in its interval, which keeps an empty one finite.
    #: Set by the simulated coverage.
    interval_pseudo_count: float = 0.25

    #: With groups, a row's terms leave out one of this many folds of whole groups.
    #: Each fold costs a copy of the tables. It is the usual number, and not tuned.
    n_folds: int = 10

    # For time: bounds that keep a fit about as cheap as LightGBM's. Raising one costs
    # time in proportion, and matters only on a table that reaches it.

    #: The features with weights of their own, those that are paired, and their pairs.
    most_features: int = 256
    most_paired_features: int = 64
    most_pairs: int = 600
    #: The commonest categories, of all features, that the linear terms see.
    most_flags: int = 200
    #: The rows on which pairs are ranked, when there are more pairs than that.
    pair_ranking_rows: int = 2000
    #: The most triples that are screened: all of them, for up to 32 features.
    most_triples: int = 5000
    #: The most residual terms, for each order that is searched.
    most_residual_terms: int = 200
    #: The commonest classes get a fitted intercept, and the others keep their prior.
    most_intercepts: int = 64
    #: The fewest rows that a candidate is screened on.
    least_screening_rows: int = 1000
    #: One in this many candidates is screened again in the next round.
    rescreened_one_in: int = 5
    #: The multiples of the prior's means that are tried as the solver's start.
    start_scales: tuple[float, ...] = (1.0, 0.6, 0.35, 0.2, 0.1, 0.03, 0.0)
    #: The rows times other classes on which interactions are chosen.
    pruning_entries: int = 8000
    #: The rows on which a model is made monotone, and the turns that each term gets.
    monotone_rows: int = 20_000
    monotone_sweeps: int = 25

    # For memory: from the sizes of the arrays, which a test holds to ``max_memory``.

    #: The shares of ``max_memory`` for the sampled rows' terms, for pair tables, and
    #: for choosing the interactions.
    row_memory: float = 0.6
    pair_memory: float = 0.25
    pruning_memory: float = 0.1
    #: What a cell of a pair table costs in each class, at the peak of a fit.
    bytes_per_count: int = 48
    #: A fit on the fewest rows may take this much, however low ``max_memory`` is.
    fewest_rows: int = 256
    memory_allowance: int = 2**27

    # For precision: what float32 can work with, well inside its range.

    alpha_range: tuple[float, float] = (1e-3, 1e9)
    most_total_weight: float = 1e15

    def most_terms(self, n_features: int, max_order: int) -> int:
        """Bound the weights: a few shared, two a feature, pairs and residuals."""
        n_pairs = min(math.comb(n_features, 2), self.most_pairs) if max_order > 1 else 0
        n_shared = 1 + len(self.linear_ridges) + len(self.multinomials)
        return (
            n_shared + 2 * n_features + n_pairs + self.most_residual_terms * max_order
        )

    def most_rows(
        self, parameters: WeightedParameters, n_features: int, n_classes: int
    ) -> int:
        """Return the size of the sample whose terms fit their share of the memory."""
        n_terms = self.most_terms(n_features, parameters.max_order)
        n_terms += min(n_classes, self.most_intercepts)
        # A float32 for each term and other class, the codes, and the solver's vectors.
        row_bytes = 4 * (n_classes - 1) * n_terms + 40 * n_features + 160 * n_classes
        fewest = max(self.fewest_rows, n_classes)
        if fewest * row_bytes > max(parameters.max_memory, self.memory_allowance):
            raise ValueError(
                f"WeightedGNB needs {fewest * row_bytes / 2**20:,.0f} MiB for the "
                f"{n_classes} classes of "
                + advice(
                    "y, which is past max_memory. Merge rare classes, lower max_order, "
                    "raise max_memory, or use NaiveBayes."
                )
            )
        most = max(int(self.row_memory * parameters.max_memory / row_bytes), fewest)
        return min(most, parameters.subsample or most)

    def most_pair_lines(self, parameters: WeightedParameters, n_classes: int) -> float:
        """Return how many lines of pair tables fit their share of the memory."""
        line_bytes = n_classes * self.bytes_per_count
        return float(self.pair_memory * parameters.max_memory / line_bytes)


TUNING = Tuning()
