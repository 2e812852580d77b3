"""One leave-one-out pass over the sample, for every model and every pair."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from .._compile import kernel
from .._encoding._encoder import Encoder
from .._models._kernels import softmax
from .._models._left_out import LeftOut, left_out_parts
from .._models._scorer import Scorer
from .._parallel import thread_map
from .._typing import Array
from ._row_errors import contenders
from ._sample import Rows


class Survey(NamedTuple):
    """Left-out log scores by model, and by pair the means over the rows.

    ``score_errors`` is abs(δ_s(C|ξ)) and the sum of its two terms' absolute values.
    It is filled only with over two classes, where C and C̄ depend on the row.
    """

    scores: dict[str, Array]
    slots: Array
    gain: Array
    score_errors: Array


def survey(
    scorers: Mapping[str, Scorer], encoder: Encoder, sample: Rows, n_jobs: int | None
) -> Survey:
    """Score the sample under each model; ``scorers`` includes NaiveBayes."""
    evidence = scorers["NaiveBayes"].evidence
    encode, target = encoder.bind(sample.table), sample.target
    shares = sample.weight() / sample.weight().sum()
    by_cell = np.ascontiguousarray(evidence.measures[1].T)
    log_ratios = np.log(evidence.measures[1]) if evidence.n_classes > 2 else None

    def visit(rows: LeftOut, share: Array) -> Survey:
        scores = {name: s.left_out_scores(rows) for name, s in scorers.items()}
        (cells, _), naive = rows.pairs, scores["NaiveBayes"]
        gain = _gains(cells, rows.measures[1], by_cell, softmax(naive), rows.y, share)
        errors = np.zeros((2, len(gain)))
        if log_ratios is not None:
            first, second = map(np.ascontiguousarray, contenders(naive))
            _add_score_errors(cells, log_ratios, first, second, share, errors)
        return Survey(scores, rows.slots, gain, errors)

    def visit_run(run: slice) -> Survey:
        parts = left_out_parts(evidence, encode(run), target, run)
        return _join(visit(rows, shares[run][part]) for part, rows in parts)

    return _join(thread_map(visit_run, sample.table.blocks(len(evidence.k)), n_jobs))


def _join(parts: Iterator[Survey]) -> Survey:
    first = next(parts)
    scores, slots = [first.scores], [first.slots]
    gain, errors = first.gain, first.score_errors
    for part in parts:
        scores.append(part.scores)
        slots.append(part.slots)
        gain += part.gain
        errors += part.score_errors
    stacked = {name: np.concatenate([s[name] for s in scores]) for name in first.scores}
    return Survey(stacked, np.concatenate(slots), gain, errors)


@kernel
def _gains(
    cells: Array, own: Array, ratios: Array, posterior: Array, y: Array, share: Array
) -> Array:
    """Return the log loss that each pair recovers when it alone is joined."""
    gain = np.zeros(cells.shape[1])
    for r in range(len(cells)):
        others = posterior[r].copy()
        others[y[r]] = 0
        for p in range(cells.shape[1]):
            if cells[r, p] >= 0:
                cell, rest = np.uintp(cells[r, p]), 0.0
                for c in range(len(others)):
                    rest += others[c] * ratios[cell, c]
                gain[p] -= share[r] * np.log(posterior[r, y[r]] + rest / own[r, p])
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
