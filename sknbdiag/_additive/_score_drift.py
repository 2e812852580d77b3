"""How a model's predictions on new rows differ from those on its training rows.

Many columns can each move a little, too little for `_drift` to flag, and together move
the score a lot. So this module watches the score itself: how sure the model is, and
which classes it predicts. A model is surer of rows that it was fitted on, so the
`ReferenceScores` are out of sample.
"""

import numpy as np
from scipy import special

from .._columns._column import objects
from .._columns._input import Input
from .._utils._typing import Floats, Table
from ._costs import cost_offset
from ._drift import FALSE_ALARMS, LEAST_DRIFT, compare_shares
from ._model import AdditiveModel, ReferenceScores

#: The levels of the stored quantiles.
_LEVELS = (np.arange(500) + 0.5) / 500
#: Log-odds are smoothed by a Gaussian kernel this wide before they are bucketed. A
#: small model has few distinct scores, and each would else jump whole across a bucket's
#: edge.
_BANDWIDTH = 0.2
#: All log-odds past this, a probability of 0.999, count as equally sure.
_SURE = 7.0


def reference_scores(scores: Floats, weights: Floats, n_rows: float) -> ReferenceScores:
    """Summarize the (rows, classes) log scores of rows that are worth ``n_rows``."""
    log_odds, likeliest = _summary(scores).T
    shares = _shares(likeliest, weights, scores.shape[1])
    return ReferenceScores(_quantiles(log_odds, weights), shares, n_rows)


def after_edit(
    stored: ReferenceScores, old: Floats, new: Floats, weights: Floats, n_rows: float
) -> ReferenceScores:
    """Return an edited model's reference, given some rows' scores before and after.

    These may be the training rows, of which the old model is too sure. Comparing its
    log-odds with the stored ones, rank by rank, shows by how much. The new scores are
    corrected by that, as far as they still follow the old ones.
    """
    a, b = (own - own.mean(axis=0) for own in (old, new))
    a, b = (own - own.mean(axis=1, keepdims=True) for own in (a, b))
    kept = np.clip((a * b).sum() / ((a * a).sum() + 1e-12), 0, 1)

    (before, likeliest_before), (after, likeliest) = _summary(old).T, _summary(new).T
    order = np.argsort(before)
    before, after = before[order], after[order]
    levels = (weights[order].cumsum() - weights[order] / 2) / weights.sum()
    # Past `_SURE` a difference of log-odds is large and means nothing.
    usual, before, bounded = np.clip(
        [np.interp(levels, _LEVELS, stored.log_odds), before, after], -_SURE, _SURE
    )
    moved = np.where(usual == before, after, bounded + kept * (usual - before))
    shares_before, shares = (
        _shares(own, weights, old.shape[1]) for own in (likeliest_before, likeliest)
    )
    shares = np.maximum(shares + kept * (stored.shares - shares_before), 0)
    return ReferenceScores(
        _quantiles(moved, weights[order]),
        shares / shares.sum(),
        min(stored.n_rows, n_rows),
    )


def _shares(likeliest: Floats, weights: Floats | None, n_classes: int) -> Floats:
    """Return the (classes,) shares of the rows, given each one's likeliest class."""
    sums = np.bincount(likeliest.astype(int), weights, n_classes)
    return np.asarray(sums / sums.sum())


def _quantiles(values: Floats, weights: Floats) -> Floats:
    order = np.argsort(values)
    ranks = (weights[order].cumsum() / weights.sum()).searchsorted(_LEVELS)
    return values[order[ranks]].round(3)


def _summary(scores: Floats) -> Floats:
    """Return (rows, 2): the log-odds of `ReferenceScores`, and the likeliest class."""
    likeliest, rows = scores.argmax(axis=1), np.arange(len(scores))
    if scores.shape[1] == 2:
        return np.column_stack([scores[:, 1] - scores[:, 0], likeliest])
    odds = np.exp(scores - scores[rows, likeliest][:, None])
    odds[rows, likeliest] = 0
    return np.column_stack([-np.log(np.maximum(odds.sum(axis=1), 1e-300)), likeliest])


def score_drift_table(
    model: AdditiveModel, table: Input, costs: Floats | None, n_jobs: int | None
) -> Table:
    """Return the table that `WeightedGNB.score_drift` describes."""
    if (stored := model.reference_scores) is None:
        raise ValueError(
            "The model was edited without rows, so its usual scores are not known. "
            "Pass X and y to edit."
            if model.edits
            else "This WeightedGNB was fitted before sknbdiag 0.4.0, and kept no "
            "scores of its training rows. Refit it to use score_drift."
        )
    log_odds, likeliest = model.predict(table, _summary, n_jobs).T
    both, n_classes = [stored.log_odds, log_odds], len(model.classes)
    if n_classes == 2:  # The log-odds give the decisions under any costs.
        second = np.array([np.mean(own + cost_offset(costs) > 0) for own in both])
        shares, both = np.column_stack([1 - second, second]), list(map(np.abs, both))
    else:
        shares = np.array([stored.shares, _shares(likeliest, None, n_classes)])

    def compare(shares: Floats) -> tuple[Floats, Floats]:
        return compare_shares(shares[0], shares[1], stored.n_rows, len(log_odds))

    buckets = _bucket_shares(*both)
    tests = [compare(own[:, None]) for own in (buckets, shares)]
    stability, chance = np.array(tests)[..., 0].T
    drifted = (stability >= LEAST_DRIFT) & (chance < FALSE_ALARMS)
    # Where the mix has drifted, mark the classes whose own shares have clearly moved.
    against_rest = np.stack([shares, 1 - shares], axis=-1).clip(0)
    own_chance = compare(against_rest)[1]
    has_moved = own_chance <= max(0.05 / n_classes, own_chance.min())
    top = [special.expit(own).mean() for own in both]
    return {
        "measure": objects(
            ["top probability", *(f"predicted {c}" for c in model.classes.tolist())]
        ),
        "stability": stability.repeat([1, n_classes]),
        "before": np.append(top[0], shares[0]),
        "now": np.append(top[1], shares[1]),
        "drifted": np.append(drifted[0], drifted[1] & has_moved),
    }


def _bucket_shares(before: Floats, now: Floats) -> Floats:
    """Return (2, 10): both sets of log-odds' shares in the deciles of the first."""
    before, now = np.minimum(before, _SURE), np.minimum(now, _SURE)
    noise = _BANDWIDTH * special.ndtri((np.arange(20) + 0.5) / 20)
    edges = np.quantile(before[:, None] + noise, np.arange(1, 10) / 10)
    below = [
        [special.ndtr((edge - own) / _BANDWIDTH).mean() for edge in edges]
        for own in (before, now)
    ]
    return np.diff(below, prepend=0, append=1)


def score_drift_in_words(drift: Table, most: int = 5) -> list[str]:
    """Return a heading and a line for each measure that has drifted, if any has."""
    found = np.flatnonzero(drift["drifted"])
    moves = np.abs(drift["now"] - drift["before"])[found].round(9)
    lines = [
        f"  {drift['measure'][i]}: {drift['now'][i]:.1%} "
        f"{'of the rows' if i else 'on average'}, against {drift['before'][i]:.1%} "
        f"(stability {drift['stability'][i]:.2f})."
        for i in found[np.lexsort((-moves, found > 0))][:most].tolist()
    ]
    lines += [f"  and {len(found) - most:,} more."] * (len(found) > most)
    return ["The predictions have drifted since training:", *lines] if lines else []
