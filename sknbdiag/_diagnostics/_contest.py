"""The one pass over the folds, which scores every contestant."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from .._base._parameters import LimitError
from .._base._typing import Floats
from .._findings._choice import choose
from .._findings._pair_gains import left_out, pair_gains
from .._models._naive import NaiveScorer
from .._validation._comparison import Comparison
from .._validation._contestants import ByOrder, Contestant
from .._validation._decisions import Decisions
from .._validation._evidence import Evidence
from .._validation._folds import Fold, Folds
from .._validation._metrics import LOG_LOSS
from .._validation._responses import Responses, joined
from .._validation._row_errors import RowErrors
from .._validation._smoothing import Lighter
from .._validation._studied import Studied
from ._parameters import DiagnosticsParameters


@dataclass
class Contest:
    """What the folds give, over all their lines."""

    #: By contestant, each variant's responses; none if it missed a fold.
    variants: dict[str, list[Responses]] = field(default_factory=dict)
    #: By contestant, why it could not be fitted.
    refusals: dict[str, str] = field(default_factory=dict)
    #: The examined model's, fold by fold.
    evidence: list[Evidence] = field(default_factory=list)
    lighter: list[Lighter | None] = field(default_factory=list)
    #: Each fold's (lines, 3) `RowErrors.totals`.
    row_scores: list[Floats] = field(default_factory=list)
    #: Each fold's (lines, classes) weight of the classes in training.
    class_counts: list[Floats] = field(default_factory=list)
    #: The sums of `pair_gains`, unless the folds are the default ones.
    gains: Floats | None = None


def run_folds(
    parameters: DiagnosticsParameters,
    folds: Folds,
    contestants: Sequence[Contestant],
    studied: Studied | None,
) -> Contest:
    """Take all that is needed from each fold, so that it is counted only once."""
    contest = Contest()
    by_fold: dict[str, list[list[Responses]]] = {c.name: [] for c in contestants}
    for fold in folds:
        for contestant in (c for c in contestants if c.name not in contest.refusals):
            try:
                by_fold[contestant.name].append(contestant.responses(fold))
            except LimitError as error:
                contest.refusals[contestant.name] = str(error)
        if studied is not None:
            (own,) = by_fold[contestants[0].name][-1]
            contest.evidence.append(Evidence.of(contestants[0], fold, studied, own))
            contest.lighter.append(Lighter.of(contestants[0], fold))
        gnb = parameters.gnb_scorer(fold.pairs)
        contest.row_scores.append(RowErrors.totals_of(gnb, fold))
        in_training = fold.counted.counts.classes
        contest.class_counts.append(np.tile(in_training, (len(fold.positions), 1)))
        if not folds.are_dealt:
            earlier = 0 if contest.gains is None else contest.gains
            contest.gains = earlier + _gains_in(fold)
    for name, found in by_fold.items():
        # The shortest list ends the zip, so missing one fold leaves no variant.
        contest.variants[name] = list(map(joined, zip(*found, strict=False)))
    return contest


def choose_order(
    contestant: ByOrder, variants: list[Responses], folds: Folds, decisions: Decisions
) -> int:
    """Return the lowest of the ``variants`` that is as good as the highest order."""
    decided = (decisions.of_repair(variant).responses for variant in variants)
    by_number = {str(number): variant for number, variant in enumerate(decided)}
    metric = decisions.metric
    main, loss = (Comparison(m, by_number, folds.scored) for m in (metric, LOG_LOSS))
    *_, highest = by_number
    chosen = choose(main, loss, list(by_number), highest)
    if folds.cv is not None:
        # The variants' scores are only near those of whole fits. On the user's splits
        # they are to be those of cross_val_score.
        alone = contestant.at_order(int(chosen) + 1)
        variants[int(chosen)] = joined([alone.responses(f)[0] for f in folds])
    return int(chosen)


def _gains_in(fold: Fold) -> Floats:
    """Return `pair_gains` on a fold's rows, by the pairs of all the training rows."""
    rows = fold.folds.sample(fold.positions, fold.weights)
    pairs, none = fold.pairs, np.zeros(len(fold.positions))
    naive = NaiveScorer(pairs.statistics, pairs)
    found = pair_gains(
        pairs, *left_out(naive, fold.counted.encoder, rows, none), rows, none
    )
    # With its own bins, a fold may have paired other features.
    whole = fold.folds.counted.counts.layout
    assert whole is not None
    keys = [
        layout.features[layout.pairs[0]] * len(layout.offsets)
        + layout.features[layout.pairs[1]]
        for layout in (whole, pairs.statistics.layout)
    ]
    _, in_whole, in_fold = np.intersect1d(keys[0], keys[1], True, return_indices=True)
    gains = np.zeros((3, len(keys[0])))
    gains[:, in_whole] = found[:, in_fold]
    return gains
