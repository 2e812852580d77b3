"""One leave-one-out pass over the sample, for every model and every pair."""

from collections.abc import Container, Iterator, Mapping
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from .._base._compile import kernel
from .._base._parallel import thread_map
from .._base._typing import Floats, Ints
from .._counts._layout import Layout
from .._counts._sampling import Sample
from .._encoding._blocks import Block
from .._encoding._encoder import Encoder
from .._models._gnb import GNBScorer
from .._models._left_out import LeftOutRows, Removal, left_out_parts
from .._models._scorer import Scorer
from .._models._statistics import PairStatistics
from .._numerics._softmax import softmax
from ._candidates import NAIVE
from ._row_errors import RowErrors, compared_classes

#: Leaving a row out visits all its feature pairs. Past this many visits the sample
#: shrinks, as far as `_LEAST_ROWS`, and after that fewer features are paired.
_VISITS = 2**28
_LEAST_ROWS = 2000
#: Fewer visits than this are not worth a `Removal`.
_SHORTCUT_VISITS = 2**20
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
    order = np.lexsort([removed, sample.target.index])
    sample, removed = sample.take(order), removed[order]
    encode, target = encoder.bind(sample.table), sample.target
    shares = sample.expanded_weights() / sample.expanded_weights().sum()
    by_cell = np.ascontiguousarray(pairs.measures[1].T)
    log_ratios = np.log(pairs.measures[1]) if statistics.n_classes > 2 else None
    n_pairs = len(statistics.layout.pairs[0])

    def visit(rows: LeftOutRows, share: Floats, done: Container[str]) -> LeftOutResults:
        """Find row by row what a `_Shortcut`, whose models are ``done``, has not."""
        joined = None if done else RowErrors.of_left_out(gnb, rows)
        scores = {
            name: joined.corrected()
            if joined and scorer is gnb
            else scorer.left_out_scores(rows)
            for name, scorer in scorers.items()
            if name not in done
        }
        naive, totals = scorers[NAIVE].left_out_naive_scores(rows), np.empty((0, 3))
        gain, errors = np.zeros(n_pairs), np.zeros((2, n_pairs))
        if joined:
            own, totals = rows.measures[1], np.column_stack(joined.totals())
            gain = _gains(rows.cells[0], own, by_cell, softmax(naive), rows.y, share)
        if log_ratios is not None:
            first, second = map(np.ascontiguousarray, compared_classes(naive))
            _add_score_errors(rows.cells[0], log_ratios, first, second, share, errors)
        return LeftOutResults(scores, rows.slots, totals, gain, errors)

    def visit_run(shortcut: _Shortcut | None, run: slice) -> LeftOutResults:
        block, share = encode(run), shares[run]
        done = shortcut.scorers if shortcut else {}
        quick = shortcut and shortcut.visit(block, share)
        if quick and len(done) == len(scorers) and log_ratios is None:
            return quick
        parts = left_out_parts(pairs, block, target.labels(run), removed[run])
        slow = _join(visit(rows, share[part], done) for part, rows in parts)
        if not quick:
            return slow
        scores = quick.log_scores | slow.log_scores
        return quick._replace(log_scores=scores, score_errors=slow.score_errors)

    def visit_all() -> Iterator[LeftOutResults]:
        size = sample.table.blocks(len(statistics.k))[0].stop
        for span, is_alike in _alike_runs(pairs, target.labels(), removed):
            shortcut, step = None, size
            if is_alike:
                label, weight = int(target.index[span.start]), removed[span.start]
                shortcut = _Shortcut.of(scorers, gnb, Removal(pairs, label, weight))
                if len(shortcut.scorers) == len(scorers) and log_ratios is None:
                    step = sample.table.blocks(gnb.block_width())[0].stop
            starts = range(span.start, span.stop, step)
            runs = [slice(start, min(start + step, span.stop)) for start in starts]
            yield from thread_map(partial(visit_run, shortcut), runs, n_jobs)

    found = _join(visit_all())
    back = np.argsort(order)
    return found._replace(
        log_scores={name: found.log_scores[name][back] for name in scorers},
        slots=found.slots[back],
        row_scores=found.row_scores[back],
    )


def _alike_runs(
    pairs: PairStatistics, y: Ints, removed: Floats
) -> Iterator[tuple[slice, bool]]:
    """Cut sorted rows into runs, and say of each whether it is worth a `Removal`."""
    layout, n_classes = pairs.statistics.layout, pairs.statistics.n_classes
    changes = np.flatnonzero((np.diff(y) != 0) | (np.diff(removed) != 0)) + 1
    borders = np.concatenate([[0], changes, [len(y)]])
    cost = max(2 * n_classes * layout.n_cells, _SHORTCUT_VISITS)
    done = 0
    for run in np.flatnonzero(np.diff(borders) * len(layout.pairs[0]) > cost):
        start, stop = borders[run : run + 2].tolist()
        if done < start:
            yield slice(done, start), False
        yield slice(start, done := stop), True
    if done < len(y):
        yield slice(done, len(y)), False


class _Shortcut(NamedTuple):
    """The models that have a form for the rows of one `Removal`.

    ``odds`` is (cells + 1, classes): each class's ratio over that of the rows' own.
    """

    scorers: dict[str, Scorer]
    gnb: GNBScorer
    odds: Floats

    @classmethod
    def of(
        cls, scorers: Mapping[str, Scorer], gnb: GNBScorer, removal: Removal
    ) -> Self:
        new_gnb, ratios = gnb.after(removal), removal.measures[1]
        new = {n: new_gnb if s is gnb else s.after(removal) for n, s in scorers.items()}
        odds = np.ascontiguousarray((ratios / ratios[removal.label]).T)
        return cls(
            {name: scorer for name, scorer in new.items() if scorer}, new_gnb, odds
        )

    def visit(self, block: Block, share: Floats) -> LeftOutResults:
        """Return the rows' results, but for ``score_errors`` and the other models."""
        joined, statistics = RowErrors.of_new_rows(self.gnb, block), self.gnb.statistics
        scores = {
            name: joined.corrected() if scorer is self.gnb else scorer.log_scores(block)
            for name, scorer in self.scorers.items()
        }
        slots, gain = statistics.slots(block), np.zeros(len(statistics.layout.pairs[0]))
        posterior, row_start = softmax(scores[NAIVE]), statistics.layout.row_start
        _add_gains(slots, row_start, self.odds, posterior, share, gain)
        totals = np.column_stack(joined.totals())
        return LeftOutResults(scores, slots, totals, gain, np.zeros((2, len(gain))))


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
def _add_gains(
    slots: Ints,
    row_start: Ints,
    odds: Floats,
    posterior: Floats,
    share: Floats,
    gain: Floats,
) -> None:
    """Add to ``gain`` what `_gains` would give, from the ``odds`` of a `_Shortcut`.

    It takes one feature's pairs over all the rows, so that their cells stay in the
    cache. Rows of equal share multiply their factors, and share one logarithm.
    """
    (n_rows, width), first_pair = slots.shape, 0
    products = np.empty(width)
    for i in range(width):
        n_later, is_fresh = width - i - 1, True
        for r in range(n_rows):
            for j in range(n_later if is_fresh else 0):
                products[j] = 1.0
            later, start, is_extreme = slots[r, i + 1 :], row_start[slots[r, i]], False
            for j in range(n_later if slots[r, i] >= 0 else 0):
                if later[j] >= 0:
                    cell, factor = np.uintp(start + later[j]), 0.0
                    for c in range(odds.shape[1]):
                        factor += posterior[r, c] * odds[cell, c]
                    products[j] *= factor
                    is_extreme |= not 1e-20 < products[j] < 1e20
            is_fresh = is_extreme or r + 1 == n_rows or share[r + 1] != share[r]
            for j in range(n_later if is_fresh else 0):
                gain[first_pair + j] -= share[r] * np.log(products[j])
        first_pair += n_later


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
