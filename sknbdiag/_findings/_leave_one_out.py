"""One leave-one-out pass over the sample, for every model and every pair."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from .._compile import kernel
from .._counts._layout import Layout
from .._counts._sampling import Sample
from .._encoding._encoder import Encoder
from .._models._gnb import GNBScorer
from .._models._kernels import softmax
from .._models._left_out import LeftOutRows, left_out_parts
from .._models._scorer import Scorer
from .._models._statistics import PairStatistics
from .._parallel import thread_map
from .._typing import Floats, Ints
from ._candidates import NAIVE
from ._row_errors import RowErrors, compared_classes

#: Leaving a row out visits all its feature pairs. Past this many visits the sample
#: shrinks, as far as `_LEAST_ROWS`, and after that fewer features are paired.
_VISITS = 2**28
_LEAST_ROWS = 2000
#: No one pair lifts a class this improbable into notice.
_HOPELESS = 1e-14


def most_paired_features(subsample: int | None, n_rows: int) -> float:
    """Return how many features can be paired within the visits."""
    if subsample is None:
        return np.inf
    return float(np.sqrt(2 * _VISITS / min(subsample, n_rows, _LEAST_ROWS)))


def sample_size(subsample: int | None, layout: Layout) -> float:
    """Return how many rows can be left out within the visits."""
    if subsample is None:
        return np.inf
    return min(subsample, max(_VISITS // max(len(layout.pairs[0]), 1), _LEAST_ROWS))


class LeftOutResults(NamedTuple):
    """What the sampled rows give, each left out in turn."""

    #: By model: the (rows, classes) log scores.
    log_scores: dict[str, Floats]
    #: (rows, paired features).
    slots: Ints
    #: (rows, 3): S_NB, ΔS_total and |ΔS_total|.
    row_scores: Floats
    #: (feature pairs,): the mean log loss that joining the pair recovers.
    gain: Floats
    #: (2, feature pairs): the means of abs(δ_s(C|ξ)), and of the sum of its two terms'
    #: sizes. Filled only with over two classes, where C and C̄ depend on the row.
    score_errors: Floats


def leave_one_out(
    scorers: Mapping[str, Scorer],
    gnb: GNBScorer,
    pairs: PairStatistics,
    encoder: Encoder,
    sample: Sample,
    removed: Floats,
    n_jobs: int | None,
) -> LeftOutResults:
    """Score the sample under each model; ``scorers`` includes NaiveBayes.

    ``removed`` is (rows,): the weight that each row takes from the counts.
    """
    statistics = pairs.statistics
    # Rows of one class read the same parts of the tables, which then stay in the cache.
    order = np.argsort(sample.target.index, kind="stable")
    sample, removed = sample.take(order), removed[order]
    encode, target = encoder.bind(sample.table), sample.target
    shares = sample.expanded_weights() / sample.expanded_weights().sum()
    by_cell = np.ascontiguousarray(pairs.measures[1].T)
    log_ratios = np.log(pairs.measures[1]) if statistics.n_classes > 2 else None

    def visit(rows: LeftOutRows, share: Floats) -> LeftOutResults:
        joined = RowErrors.of_left_out(gnb, rows)
        scores = {
            name: joined.corrected() if scorer is gnb else scorer.left_out_scores(rows)
            for name, scorer in scorers.items()
        }
        (cells, _), naive = rows.cells, scores[NAIVE]
        gain = _gains(cells, rows.measures[1], by_cell, softmax(naive), rows.y, share)
        errors = np.zeros((2, len(gain)))
        if log_ratios is not None:
            first, second = map(np.ascontiguousarray, compared_classes(naive))
            _add_score_errors(cells, log_ratios, first, second, share, errors)
        return LeftOutResults(
            scores, rows.slots, np.column_stack(joined.totals()), gain, errors
        )

    def visit_run(run: slice) -> LeftOutResults:
        parts = left_out_parts(pairs, encode(run), target.labels(run), removed[run])
        return _join(visit(rows, shares[run][part]) for part, rows in parts)

    found = _join(thread_map(visit_run, sample.table.blocks(len(statistics.k)), n_jobs))
    back = np.argsort(order)
    return found._replace(
        log_scores={name: scores[back] for name, scores in found.log_scores.items()},
        slots=found.slots[back],
        row_scores=found.row_scores[back],
    )


def _join(parts: Iterator[LeftOutResults]) -> LeftOutResults:
    """Stack what is by row. Add up what is by pair as it comes, since it is large."""
    first = next(parts)
    scores, slots, rows = [first.log_scores], [first.slots], [first.row_scores]
    gain, errors = first.gain, first.score_errors
    for part in parts:
        scores.append(part.log_scores)
        slots.append(part.slots)
        rows.append(part.row_scores)
        gain += part.gain
        errors += part.score_errors
    stacked = {name: np.concatenate([s[name] for s in scores]) for name in scores[0]}
    return LeftOutResults(stacked, np.vstack(slots), np.vstack(rows), gain, errors)


@kernel
def _gains(
    cells: Ints, own: Floats, ratios: Floats, posterior: Floats, y: Ints, share: Floats
) -> Floats:
    """Return the log loss that each pair recovers when it alone is joined.

    ``cells`` and the own class's left-out ratios, ``own``, are (rows, pairs).
    ``ratios`` is (cells + 1, classes), and the naive ``posterior`` (rows, classes).
    ``share`` is each row's part of the mean.
    """
    gain = np.empty(cells.shape[1])
    for p in range(len(gain)):
        gain[p] = 0.0
    others = np.empty(posterior.shape[1], np.uintp)
    for r in range(len(cells)):
        found = 0
        for c in range(len(others)):
            others[found] = c
            found += c != y[r] and posterior[r, c] > _HOPELESS
        for p in range(cells.shape[1] if found else 0):
            if cells[r, p] >= 0:
                cell, rest = np.uintp(cells[r, p]), 0.0
                for i in range(found):
                    rest += posterior[r, others[i]] * ratios[cell, others[i]]
                factor = posterior[r, y[r]] + rest / own[r, p]
                # A confident row's factors are all near 1, where two terms of the
                # logarithm's series are exact, and much cheaper.
                near = (factor - 1) * (3 - factor) / 2
                gain[p] -= share[r] * (
                    near if abs(factor - 1) < 1e-5 else np.log(factor)
                )
    return gain


@kernel
def _add_score_errors(
    cells: Ints,
    log_ratios: Floats,
    first: Ints,
    second: Ints,
    share: Floats,
    out: Floats,
) -> None:
    """Add each row's ``share`` to `LeftOutResults.score_errors`, which is ``out``.

    ``log_ratios`` is (classes, cells + 1). ``first`` and ``second`` are C and C̄.
    """
    for r in range(len(cells)):
        for p in range(cells.shape[1]):
            ours = log_ratios[first[r], cells[r, p]]
            theirs = log_ratios[second[r], cells[r, p]]
            out[0, p] += share[r] * abs(ours - theirs)
            out[1, p] += share[r] * (abs(ours) + abs(theirs))
