"""One leave-one-out pass over the sample, for every model and every pair."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from .._compile import kernel
from .._encoding._encoder import Encoder
from .._models._gnb_scorer import GNBScorer
from .._models._kernels import softmax
from .._models._left_out import LeftOut, left_out_parts
from .._models._scorer import Scorer
from .._parallel import thread_map
from .._typing import Array
from ._row_errors import RowErrors, contenders
from ._sample import Rows

#: No one pair lifts a class this improbable into notice.
_HOPELESS = 1e-14


class Survey(NamedTuple):
    """Left-out log scores by model, and by pair the means over the rows.

    ``score_errors`` is abs(δ_s(C|ξ)) and the sum of its two terms' absolute values.
    It is filled only with over two classes, where C and C̄ depend on the row.
    """

    scores: dict[str, Array]
    slots: Array
    #: S_NB, ΔS_total and |ΔS_total|, by row.
    row_scores: Array
    gain: Array
    score_errors: Array


def survey(
    scorers: Mapping[str, Scorer],
    gnb: GNBScorer,
    encoder: Encoder,
    sample: Rows,
    n_jobs: int | None,
) -> Survey:
    """Score the sample under each model; ``scorers`` includes NaiveBayes."""
    evidence = scorers["NaiveBayes"].evidence
    # Rows of one class read the same parts of the tables, which then stay in the cache.
    order = np.argsort(sample.target.index, kind="stable")
    sample = Rows(sample.table.take(order), sample.target.take(order), sample.expansion)
    encode, target = encoder.bind(sample.table), sample.target
    shares = sample.weight() / sample.weight().sum()
    by_cell = np.ascontiguousarray(evidence.measures[1].T)
    log_ratios = np.log(evidence.measures[1]) if evidence.n_classes > 2 else None

    def visit(rows: LeftOut, share: Array) -> Survey:
        joined = RowErrors.of_left_out(gnb, rows)
        scores = {
            name: joined.corrected() if scorer is gnb else scorer.left_out_scores(rows)
            for name, scorer in scorers.items()
        }
        (cells, _), naive = rows.pairs, scores["NaiveBayes"]
        gain = _gains(cells, rows.measures[1], by_cell, softmax(naive), rows.y, share)
        errors = np.zeros((2, len(gain)))
        if log_ratios is not None:
            first, second = map(np.ascontiguousarray, contenders(naive))
            _add_score_errors(cells, log_ratios, first, second, share, errors)
        return Survey(
            scores, rows.slots, np.column_stack(joined.totals()), gain, errors
        )

    def visit_run(run: slice) -> Survey:
        parts = left_out_parts(evidence, encode(run), target, run)
        return _join(visit(rows, shares[run][part]) for part, rows in parts)

    found = _join(thread_map(visit_run, sample.table.blocks(len(evidence.k)), n_jobs))
    back = np.argsort(order)
    return found._replace(
        scores={name: scores[back] for name, scores in found.scores.items()},
        slots=found.slots[back],
        row_scores=found.row_scores[back],
    )


def _join(parts: Iterator[Survey]) -> Survey:
    first = next(parts)
    scores, slots, rows = [first.scores], [first.slots], [first.row_scores]
    gain, errors = first.gain, first.score_errors
    for part in parts:
        scores.append(part.scores)
        slots.append(part.slots)
        rows.append(part.row_scores)
        gain += part.gain
        errors += part.score_errors
    stacked = {name: np.concatenate([s[name] for s in scores]) for name in first.scores}
    return Survey(stacked, np.concatenate(slots), np.concatenate(rows), gain, errors)


@kernel
def _gains(
    cells: Array, own: Array, ratios: Array, posterior: Array, y: Array, share: Array
) -> Array:
    """Return the log loss that each pair recovers when it alone is joined."""
    gain = np.empty(cells.shape[1])
    for p in range(len(gain)):
        gain[p] = 0.0
    rivals = np.empty(posterior.shape[1], np.uintp)
    for r in range(len(cells)):
        found = 0
        for c in range(len(rivals)):
            rivals[found] = c
            found += c != y[r] and posterior[r, c] > _HOPELESS
        for p in range(cells.shape[1] if found else 0):
            if cells[r, p] >= 0:
                cell, rest = np.uintp(cells[r, p]), 0.0
                for i in range(found):
                    rest += posterior[r, rivals[i]] * ratios[cell, rivals[i]]
                factor = posterior[r, y[r]] + rest / own[r, p]
                # A confident row's factors are all near 1, where two terms are exact.
                near = (factor - 1) * (3 - factor) / 2
                gain[p] -= share[r] * (
                    near if abs(factor - 1) < 1e-5 else np.log(factor)
                )
    return gain


@kernel
def _add_score_errors(
    cells: Array,
    log_ratios: Array,
    first: Array,
    second: Array,
    share: Array,
    out: Array,
) -> None:
    for r in range(len(cells)):
        for p in range(cells.shape[1]):
            ours = log_ratios[first[r], cells[r, p]]
            theirs = log_ratios[second[r], cells[r, p]]
            out[0, p] += share[r] * abs(ours - theirs)
            out[1, p] += share[r] * (abs(ours) + abs(theirs))
