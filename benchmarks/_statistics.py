"""The tests and the meta-prediction of Stephens et al., section 9."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from sknbdiag._utils._typing import Floats


def _settled(gains: ArrayLike) -> Floats:
    """Round, so that equal gains tie whatever sums they came from."""
    return np.round(np.asarray(gains, float), 10)


def auc(positive: ArrayLike, score: ArrayLike) -> float:
    """Return the area under the ROC curve, from the positive rows' ranks.

    `roc_auc_score` spends longer on checking its input than these models on fitting.

    Parameters
    ----------
    positive : array-like of shape (n_samples,)
        Whether each row is of the positive class.
    score : array-like of shape (n_samples,)
        Higher for rows that look positive.

    Returns
    -------
    float
        NaN if there is only one class.
    """
    ranks = stats.rankdata(score)[np.asarray(positive, bool)]
    pairs = len(ranks) * (np.size(score) - len(ranks))
    return (
        (ranks.sum() - len(ranks) * (len(ranks) + 1) / 2) / pairs if pairs else np.nan
    )


def significance_mark(gains: ArrayLike) -> str:
    """Mark a model by a two-sided binomial test, at 5%, of the splits that it wins.

    Parameters
    ----------
    gains : array-like of shape (n_splits,)
        By how much it beats the baseline on each split. Ties are left out.

    Returns
    -------
    str
        ``"+"`` if it is better, ``"*"`` if it is worse, and otherwise ``""``.
    """
    gains = _settled(gains)
    wins, losses = int((gains > 0).sum()), int((gains < 0).sum())
    if wins == losses or stats.binomtest(wins, wins + losses).pvalue >= 0.05:
        return ""
    return "+" if wins > losses else "*"


def wilcoxon_z(gains: ArrayLike) -> tuple[float, str]:
    """Return the signed-rank statistic of equation 9.2, and its mark.

    Parameters
    ----------
    gains : array-like of shape (n_datasets,)
        By how much a model beats the baseline on each data set. The ranks of zeros
        are split between the two sides. The equation has no correction for ties.

    Returns
    -------
    z : float
        Never positive, whichever side is better.
    mark : str
        Under -1.96, ``"+"`` if the model is better and ``"*"`` if it is worse.
    """
    gains = _settled(gains)
    n = len(gains)
    # This is R+ less its mean, N(N + 1) / 4, and T is as far from it on the low side.
    excess = np.sign(gains) @ stats.rankdata(np.abs(gains)) / 2
    z = float(-abs(excess) / np.sqrt(n * (n + 1) * (2 * n + 1) / 24))
    return z, "" if z >= -1.96 else "+" if excess > 0 else "*"


def leave_one_out_line(x: ArrayLike, y: ArrayLike) -> Floats:
    """Predict each ``y`` from a least-squares line through all the other points.

    Parameters
    ----------
    x, y : array-like of shape (n_datasets,)
        The predictor and the outcome.

    Returns
    -------
    ndarray of shape (n_datasets,)
        The predictions.
    """
    x, y = np.asarray(x, float), np.asarray(y, float)
    lines = [stats.linregress(np.delete(x, i), np.delete(y, i)) for i in range(len(x))]
    return np.array([line.intercept for line in lines]) + x * [
        line.slope for line in lines
    ]
