"""WeightedGNB's parameters, and the constants that were chosen by benchmark."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from ..._utils._parameters import (
    NONE,
    SEED,
    Rule,
    TextSettings,
    checked_by,
    integer,
    is_integer,
    is_number,
    is_sequence,
    options,
)
from ..._utils._solver import FamilyPrior
from .._parameters import ModelParameters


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

    @property
    def signs(self) -> Mapping[Any, Any] | Sequence[Any]:
        """``monotonic_cst`` as a dict by column, or a list with an entry for each."""
        given: Any = {} if self.monotonic_cst is None else self.monotonic_cst
        is_by_name = hasattr(given, "to_dict") and not all(map(is_number, given.keys()))
        return given.to_dict() if is_by_name else given

    def text_settings(self) -> TextSettings:
        return super().text_settings()._replace(phrases=True)

    def ordered_columns(self) -> list[Any]:
        signs = self.signs
        pairs = signs.items() if isinstance(signs, Mapping) else enumerate(signs)
        return [column for column, sign in pairs if is_number(sign) and sign]


class MostCodes(NamedTuple):
    """The most codes that a feature gets: runs of bins, or categories."""

    bins: int
    categories: int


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
    """The constants that decide a fit's accuracy, under how they were chosen.

    A blur's width is a share of the feature's bins. After changing a constant, run
    ``python -m benchmarks accuracy``, and judge by its confirmation sets. Bounds on
    time and memory stand in `_bounds`, or beside the one function that uses them.
    """

    # For accuracy: chosen together, by held-out log loss and error on the accuracy
    # benchmark's tuning sets and on simulated tables. None is known to be the best
    # value on its own.

    #: Every cell's pseudo-count at ``alpha=1``.
    pseudo_count: float = 0.7
    #: A counted feature's runs of bins, and their blur. It keeps every category.
    single_bins: int = 48
    single_blur: float = 0.04
    #: The blur of a number's trend, which few rows are enough to show.
    trend_blur: float = 0.5
    #: The resolution and the blur of a counted pair.
    pair_codes: MostCodes = MostCodes(12, 24)
    pair_blur: float = 0.11
    #: The pseudo-counts that pull P(a|c) toward P(a), in what a pair expects.
    margin_pseudo_count: float = 5.0
    #: The resolution at which a feature is judged alone, without a blur.
    ranking_codes: MostCodes = MostCodes(8, 24)
    #: The rounds of residual terms. The first looks at few cells, so that a plain step
    #: stays a plain term. The others differ, so that a term can return in more detail,
    #: and only a long table with little noise gets past the second.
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
    #: A fine estimate of joined numbers has this many rows a cell, and is blurred by
    #: these bins.
    fine_rows_per_cell: float = 2
    fine_blur_bins: float = 0.8
    #: The most terms of each order in a round.
    terms_per_round: int = 15
    #: The rounds end with one that gains under this share of the loss.
    least_round_gain: float = 0.004
    #: How tightly a family's weights are held together, before the evidence tunes it.
    ridge: float = 10.0
    #: The prior of the weights that must be free to grow: a trend's, which so wide a
    #: blur has flattened, and the linear terms', which are rivals.
    loose_prior: FamilyPrior = FamilyPrior(0.0, 1.0)
    #: The ridges of the regression, each of which gives a linear term.
    linear_ridges: tuple[float, ...] = (0.3, 3.0, 30.0)
    #: The multinomial terms of a wide table: each raises the values to a power, and
    #: adds to every count this many times a mean non-zero value.
    multinomials: tuple[tuple[float, float], ...] = (
        (1, 1),
        (1, 0.15),
        (0.4, 1),
        (0.4, 0.15),
    )

    # For text: chosen by held-out log loss on the text benchmark's tuning sets. It is
    # flat around these values.

    #: A token's mean pseudo-count, in each multinomial estimate.
    text_pseudo_counts: tuple[float, ...] = (0.1, 1.0)
    #: The linear machine's ridge, and its passes over the rows.
    text_ridge: float = 1.3
    text_passes: int = 3

    # Against overfitting: the same, but held to doing no worse than the prior on
    # shuffled labels, which the tests check.

    #: A residual term needs a z-score of least_z + z_per_nat ln(candidates) × noise.
    least_z: float = 2.0
    z_per_nat: float = 0.5
    #: The nats of optimism for each effective parameter, on clean labels and on noise.
    #: On noise it is about twice Akaike's: two rows that agree vouch for each other.
    clean_optimism: float = 0.4
    noisy_optimism: float = 2.2
    #: A model that gains only these nats over the prior, on noisy labels, is halved.
    doubtful_gain: float = 3.0

    # For a model that can be read: about the largest values at which, together, they
    # cost under 0.3% of held-out log loss on the tuning sets.

    #: Interactions are kept until those left are worth this share of the loss.
    pruning_share: float = 0.0008
    #: The share of the loss that merging may cost in single features, and again in
    #: interactions.
    merging_share: float = 0.0003


TUNING = Tuning()
