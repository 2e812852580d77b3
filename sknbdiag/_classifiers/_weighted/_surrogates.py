"""The end of a fit: learn what to do without each of the leading features.

A refit without a feature would give its work to the others, and be less sure. This
module gets near that at a small part of the cost. It regresses the feature's part of
the score on a few other features, and then fits one scale and one shift to what is
left. The target of that fit is the model's own leave-one-out probabilities, and not the
labels. They are less noisy, so a few thousand rows are enough.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse, special

from ..._additive._importances import importances
from ..._additive._model import AdditiveModel
from ..._additive._sums import sum_dense
from ..._additive._terms import Term
from ..._additive._unknown import Surrogate, UnknownValues
from ..._utils._typing import Bools, Floats, Floats32, Ints
from ._binning import CoarseBinning
from ._counting import TrainingData
from ._residuals import FittedRows

#: The features that get a scale, and the most surrogates of each.
_MOST_FEATURES, _MOST_SURROGATES = 12, 3
#: The rows that are read: as many as give this many scores, within these bounds.
_MOST_SCORES, _ROWS = 2**12, (500, 2000)
#: The coarse bins of a number, and of a column of categories, in a surrogate.
_BINS = 16, 64
#: A surrogate must explain this share of its feature's part of the score.
_LEAST_SHARE = 0.02
#: A shift is stored over its scale, which must therefore stay above 0.
_LEAST_SCALE = 0.01
#: Newton's method takes at most so many steps, with this ridge, and ends when a step
#: would gain under about this many nats a row.
_NEWTON_STEPS, _RIDGE, _TOLERANCE = 12, 1e-4, 1e-3


def with_unknown_values(
    model: AdditiveModel, fitted: FittedRows, data: TrainingData, thin: Ints
) -> AdditiveModel:
    """Return the model with its `UnknownValues`, and with better fallbacks.

    ``thin`` is the levels that count as unknown.
    """
    fallbacks, selected = model.main_effects.fallbacks, fitted.selection.features
    assert fallbacks is not None
    shares = importances(model).shares()
    is_used = np.isin(selected, model.used_features)
    leading = np.flatnonzero(is_used & ~np.isin(selected, [*model.texts]))
    order = np.argsort(-np.float32(shares[selected[leading]]), kind="stable")
    leading = np.sort(leading[order[:_MOST_FEATURES]])
    if not len(leading) or (len(model.used_features) < 2 and not len(thin)):
        return model

    # The rows are in the order of their hashes, so the first ones are a random sample.
    rows = fitted.rows
    some = slice(int(np.clip(_MOST_SCORES // rows.n_classes, *_ROWS)))
    # A row that lacks the feature already shows nothing of what is lost with it.
    is_known = rows.levels[leading, some] >= 0
    weights = (rows.population_weights[some] * is_known).astype(np.float32)
    binning = rows.equal_frequency_binning(*_BINS)
    tables, lost = _regress(
        _lost_parts(model, fitted, selected[leading], some),
        weights,
        binning,
        _allowed(data, selected, leading) & is_used,
    )
    log_shares = np.log(np.maximum(data.class_counts / data.class_counts.sum(), 1e-30))
    scores = fitted.scores(some)
    proba = special.softmax(scores, axis=0)
    constant = (fallbacks[selected[leading]] - log_shares).T[..., None]
    left = scores[:, None] - lost + constant.astype(np.float32)
    scales, shifts = _rescale(left - left.mean(axis=0), proba, weights, log_shares)

    fallbacks = fallbacks.copy()
    fallbacks[selected[leading]] += shifts / scales[:, None]
    features = np.union1d(np.flatnonzero(fallbacks.any(axis=1)), selected[leading])
    all_scales, offsets = np.ones(len(features)), fitted.selection.levels.offsets
    all_scales[features.searchsorted(selected[leading])] = scales
    surrogates = tuple(
        Surrogate(
            int(selected[leading[i]]),
            Term(
                (int(selected[k]),),
                (binning.coarse_bin_of[offsets[k] : offsets[k + 1]],),
                values,
            ),
        )
        for (i, k), values in sorted(tables.items())
    )
    return replace(
        model,
        main_effects=model.main_effects._replace(fallbacks=fallbacks),
        unknown=UnknownValues(features, all_scales, data.log_prior, surrogates, thin),
    )


def _allowed(data: TrainingData, selected: Ints, leading: Ints) -> Bools:
    """Mark which (leading, selected) features may be a surrogate for which."""
    signs, groups, _ = data.constraints
    # A surrogate's table is not monotone, and it joins two features.
    allowed = (selected != selected[leading, None]) & (signs[selected] == 0)
    if groups is not None:
        allowed &= groups[:, selected[leading]].T @ groups[:, selected]
    return np.asarray(allowed)


def _lost_parts(
    model: AdditiveModel, fitted: FittedRows, features: Ints, some: slice
) -> Floats32:
    """Return the (classes, features, rows) sum of all the terms that hold each."""
    selected, stacked = fitted.selection.features, model.stacked
    levels = fitted.encoder_levels[some]
    own = levels.take(selected.searchsorted(features), axis=1).T
    lost = model.main_effects.values.take(own, axis=0)
    if model.interactions:
        cells = stacked.cells(levels.take(selected.searchsorted(stacked.features), 1))
        for part, j in zip(lost, features.tolist(), strict=True):
            holds = [j in term.features for term in model.interactions]
            if any(holds):
                part += sum_dense(cells.compress(holds, axis=1), stacked.table)
    # The classes go first, as numpy is slow along a short last axis. What moves them
    # all alike moves no prediction, and must not be regressed.
    by_class = np.ascontiguousarray(lost.transpose(2, 0, 1), np.float32)
    return np.asarray(by_class - by_class.mean(axis=0))


def _regress(
    lost: Floats32, weights: Floats32, binning: CoarseBinning, allowed: Bools
) -> tuple[dict[tuple[int, int], Floats], Floats32]:
    """Estimate each lost part from a few other features, by forward selection.

    ``weights`` is (leading, rows). Return the (coarse bins, classes) tables by their
    leading and their selected feature, and the part of ``lost`` that they leave.
    """
    n_classes, n_leading, n_rows = lost.shape
    offsets, coarse_bins = binning.merged.offsets, binning.coarse_bins[:, :n_rows]
    one_hot = sparse.csc_array(
        (
            (coarse_bins >= 0).T.ravel().astype(np.float32),
            (coarse_bins.clip(0) + offsets[:-1, None]).T.ravel(),
            np.arange(n_rows + 1) * len(coarse_bins),
        ),
        (offsets[-1], n_rows),
    )
    # One more row of 0 in each bin keeps a rare bin's mean small.
    sizes = one_hot @ weights.T + 1
    # By chance, each bin explains as much as one row holds, and adds as much again.
    noise = 2 * (np.diff(offsets) - 1)[:, None] / np.maximum(weights.sum(axis=1), 1)
    tables: dict[tuple[int, int], Floats] = {}
    residuals, least = lost.copy(), None
    for _ in range(_MOST_SURROGATES):
        weighted = residuals * weights
        left = np.einsum("clr,clr->l", weighted, residuals)
        least = _LEAST_SHARE * left if least is None else least
        sums = one_hot @ weighted.reshape(-1, n_rows).T
        sums = sums.reshape(-1, n_classes, n_leading)
        gains = np.add.reduceat(np.square(sums).sum(axis=1) / sizes, offsets[:-1])
        gains = (gains - noise * left) * allowed.T
        if not len(gaining := np.flatnonzero(gains.max(axis=0) > least)):
            break
        for i, k in zip(
            gaining.tolist(), gains.argmax(0)[gaining].tolist(), strict=True
        ):
            own = slice(offsets[k], offsets[k + 1])
            means = sums[own, :, i] / sizes[own, i, None]
            tables[i, k] = tables.get((i, k), 0) + means.astype(float)
            residuals[:, i] -= means.T.take(coarse_bins[k], 1) * (coarse_bins[k] >= 0)
    return tables, residuals


def _rescale(
    left: Floats32, targets: Floats32, weights: Floats32, log_shares: Floats
) -> tuple[Floats, Floats]:
    """Fit softmax(``log_shares`` + scale × ``left`` + shift) to the ``targets``.

    ``left`` is (classes, leading, rows) and ``targets`` is (classes, rows). Return the
    (leading,) scales and the (leading, classes) shifts. All are fitted at once, by
    Newton's method. A step that raises the loss is halved.
    """
    n_classes, n_leading, _ = left.shape
    weights = weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-30)
    wanted = weights * targets[:, None]
    wanted = np.c_[np.einsum("clr,clr->l", wanted, left), wanted.sum(axis=2).T]
    # A row of these is a scale, and then the shifts with the log shares added.
    best = np.tile(np.append(0.5, log_shares), (n_leading, 1))
    step, lowest = np.zeros(best.shape), np.full(n_leading, np.inf)
    for _ in range(_NEWTON_STEPS):
        tried = best + step
        narrow = tried.astype(np.float32)
        scores = narrow[:, 1:].T[..., None] + narrow[:, :1] * left
        top = scores.max(axis=0)
        odds = np.exp(np.maximum(scores - top, -30))
        total = odds.sum(axis=0)
        loss = (weights * (top + np.log(total))).sum(1) - (wanted * tried).sum(1)
        proba = odds / total
        weighted, mean = weights * proba, np.einsum("clr,clr->lr", proba, left)
        centred, shares = left - mean, weighted.sum(axis=2).T
        gradient = wanted - np.c_[(weights * mean).sum(axis=1), shares]
        hessian = np.empty((n_leading, n_classes + 1, n_classes + 1))
        mixed = weighted * centred
        hessian[:, 0, 0] = np.einsum("clr,clr->l", mixed, centred)
        hessian[:, 0, 1:] = hessian[:, 1:, 0] = mixed.sum(axis=2).T
        hessian[:, 1:, 1:] = shares[:, None] * np.eye(n_classes)
        hessian[:, 1:, 1:] -= weighted.swapaxes(0, 1) @ proba.transpose(1, 2, 0)
        hessian += _RIDGE * np.eye(n_classes + 1)
        newton = np.linalg.solve(hessian, gradient[..., None])[..., 0]
        is_better = loss < lowest + 1e-5
        best[is_better], lowest[is_better] = tried[is_better], loss[is_better]
        step = np.where(is_better[:, None], newton, step / 2)
        if np.abs((step * gradient).sum(axis=1)).max() < _TOLERANCE:
            break
    return best[:, 0].clip(_LEAST_SCALE, 1), best[:, 1:] - log_shares
