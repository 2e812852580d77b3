"""From per-split results to the figures that the page states."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from ._models import OURS

#: Added to both log losses of a ratio, so that a set with almost none cannot decide it.
CUSHION = 0.01


class Duel(NamedTuple):
    """WeightedGNB against another model, over the sets and splits that both have.

    ``log_loss`` is the geometric mean of our change from theirs, and ``median`` its
    median. ``error`` is our mean points more. The times are theirs over ours, as
    geometric means. A win is a lower log loss.
    """

    n_sets: int
    log_loss: float
    median: float
    wins: int
    error: float
    fit: float
    predict: float


def paired(results: pd.DataFrame, model: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return WeightedGNB's and a model's means by set, over their shared splits."""
    scored = results.dropna(subset="error").set_index(["dataset", "split"])
    ours, theirs = (
        scored[scored["model"] == name].drop(columns="model") for name in (OURS, model)
    )
    shared = ours.index.intersection(theirs.index)
    ours, theirs = (
        t.loc[shared].groupby("dataset", sort=False).mean() for t in (ours, theirs)
    )
    return ours, theirs


def changes(ours: pd.DataFrame, theirs: pd.DataFrame) -> pd.Series:
    """Return, by set, the ratio of the log losses less 1."""
    return (ours["log_loss"] + CUSHION) / (theirs["log_loss"] + CUSHION) - 1


def duel(results: pd.DataFrame, model: str, names: Sequence[str]) -> Duel | None:
    ours, theirs = paired(results[results["dataset"].isin(names)], model)
    if ours.empty:
        return None
    change = changes(ours, theirs)
    fit, predict = (
        float(np.exp(np.log(theirs[t] / ours[t]).mean())) for t in ("fit", "predict")
    )
    return Duel(
        len(change),
        float(np.expm1(np.log1p(change).mean())),
        float(change.median()),
        int((change < 0).sum()),
        float((ours["error"] - theirs["error"]).mean()),
        fit,
        predict,
    )
