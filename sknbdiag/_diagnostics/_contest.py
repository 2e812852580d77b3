"""The one pass over the folds, which scores every contestant."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np

from .._classifiers._weighted._bounds import MOST_FEATURES, row_bytes
from .._utils._parallel import n_threads, side_by_side
from .._utils._parameters import LimitError
from .._utils._typing import Floats
from ._findings._choice import choose
from ._findings._pair_gains import left_out, pair_gains
from ._parameters import DiagnosticsParameters
from ._validation._comparison import Comparison
from ._validation._contestants import ByOrder, Contestant, Counted
from ._validation._decisions import Decisions
from ._validation._evidence import Evidence
from ._validation._folds import Fold, Folds
from ._validation._metrics import LOG_LOSS
from ._validation._responses import Responses, joined
from ._validation._row_errors import RowErrors
from ._validation._smoothing import Lighter
from ._validation._studied import Studied

#: Under this many rows times squared features, a fold's time goes to Python calls, and
#: threads would only wait for each other.
_LEAST_SHARED_WORK = 2**20


@dataclass
class Contest:
    """What some folds give, fold after fold."""

    #: By contestant and by fold, each variant's responses.
    by_fold: dict[str, list[list[Responses]]] = field(default_factory=dict)
    #: By contestant, why it could not be fitted.
    refusals: dict[str, str] = field(default_factory=dict)
    #: The examined model's.
    evidence: list[Evidence] = field(default_factory=list)
    lighter: list[Lighter | None] = field(default_factory=list)
    #: The (lines, 3) `RowErrors.totals`.
    row_scores: list[Floats] = field(default_factory=list)
    #: The (classes,) weight in training.
    class_counts: list[Floats] = field(default_factory=list)
    #: The sums of `pair_gains`, unless the folds are the default ones.
    gains: Floats | None = None

    def extend(self, later: "Contest") -> None:
        for name, found in later.by_fold.items():
            self.by_fold.setdefault(name, []).extend(found)
        self.refusals = later.refusals | self.refusals
        self.evidence += later.evidence
        self.lighter += later.lighter
        self.row_scores += later.row_scores
        self.class_counts += later.class_counts
        if later.gains is not None:
            self.gains = later.gains + (0 if self.gains is None else self.gains)

    @cached_property
    def variants(self) -> dict[str, list[Responses]]:
        """By contestant, each variant's responses; none if it missed a fold."""
        # The shortest list ends the zip.
        return {
            name: list(map(joined, zip(*found, strict=False)))
            for name, found in self.by_fold.items()
        }


Task = Callable[[], Contest]


def run_folds(
    parameters: DiagnosticsParameters,
    folds: Folds,
    contestants: Sequence[Contestant],
    studied: Studied | None,
) -> Contest:
    """Score every contestant on every fold."""
    by_order = [c for c in contestants if isinstance(c, ByOrder)]
    counted = [c for c in contestants if isinstance(c, Counted)]
    others = [c for c in contestants if not isinstance(c, ByOrder | Counted)]

    def tasks(visit: Callable[..., Contest], group: Sequence[Contestant]) -> list[Task]:
        has_examined = any(c is contestants[0] for c in group)
        own = studied if has_examined else None
        # Each task has its own `Fold`, whose counts are freed when it ends.
        return [partial(visit, folds, n, group, own) for n in folds.numbers]

    # The longest go first, so that the workers finish together.
    ours = tasks(_respond, by_order) + tasks(partial(_count, parameters), counted)
    contest = Contest()
    for part in side_by_side(ours, _n_workers(parameters, folds, by_order)):
        contest.extend(part)
    # Other packages' models may not be safe on threads, and have an n_jobs of their
    # own.
    for task in tasks(_respond, others):
        contest.extend(task())
    return contest


def _n_workers(
    parameters: DiagnosticsParameters, folds: Folds, by_order: Sequence[ByOrder]
) -> int:
    """Return how many folds to work on at once.

    Together they must fit ``max_memory``, of which one fold's texts may take all. Or
    else the threads share each fold's work.
    """
    table, (encoder, counts) = folds.data.rows.table, folds.counted
    n_wanted = min(n_threads(parameters.n_jobs), 2 * len(folds.numbers))
    is_light = table.shape[0] * table.shape[1] ** 2 < _LEAST_SHARED_WORK
    if n_wanted == 1 or is_light or encoder.texts:
        return 1
    assert folds.budget is not None
    assert counts.layout is not None
    each = folds.budget.cost(np.diff(counts.layout.index_offsets))
    if by_order:
        n_features = min(len(encoder.column_of), MOST_FEATURES)
        each = max(each, table.shape[0] * row_bytes(n_features, len(counts.classes), 3))
    return n_wanted if n_wanted * each <= parameters.max_memory else 1


def _respond(
    folds: Folds, number: int, group: Sequence[Contestant], studied: Studied | None
) -> Contest:
    return _responses(folds.fold(number), group, studied)


def _responses(
    fold: Fold, group: Sequence[Contestant], studied: Studied | None
) -> Contest:
    """Score some contestants. Given what is ``studied``, the first is the examined."""
    contest = Contest()
    for contestant in group:
        try:
            contest.by_fold[contestant.name] = [contestant.responses(fold)]
        except LimitError as error:
            contest.refusals[contestant.name] = str(error)
    if studied is not None:
        ((own,),) = contest.by_fold[group[0].name]
        contest.evidence.append(Evidence.of(group[0], fold, studied, own))
        contest.lighter.append(Lighter.of(group[0], fold))
    return contest


def _count(
    parameters: DiagnosticsParameters,
    folds: Folds,
    number: int,
    group: Sequence[Contestant],
    studied: Studied | None,
) -> Contest:
    """Take all that is needed from a fold's counts, so that it is counted only once."""
    fold = folds.fold(number)
    contest = _responses(fold, group, studied)
    gnb = parameters.gnb_scorer(fold.pairs)
    contest.row_scores.append(RowErrors.totals_of(gnb, fold))
    contest.class_counts.append(fold.counted.counts.classes)
    contest.gains = None if folds.are_dealt else _gains_in(fold)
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
    if not folds.are_dealt:
        # The variants' scores are only near those of whole fits, and least so where
        # many rows bring new categories, as new groups and later rows do. On the user's
        # splits they are also to be those of cross_val_score.
        alone = contestant.at_order(int(chosen) + 1)
        variants[int(chosen)] = joined([alone.responses(f)[0] for f in folds])
    return int(chosen)


def _gains_in(fold: Fold) -> Floats:
    """Return `pair_gains` on a fold's rows, by the pairs of all the training rows."""
    rows = fold.folds.sample(fold.positions, fold.weights)
    pairs, none = fold.pairs, np.zeros(len(fold.positions))
    found = pair_gains(pairs, *left_out(pairs.statistics, rows, none), rows, none)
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
