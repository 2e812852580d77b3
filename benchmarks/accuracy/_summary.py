"""From per-split results to the figures that the page states."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from .._statistics import wilcoxon_z
from ._models import FOREST, LIGHTGBM, MODELS, OURS

METRICS = ["error", "log_loss", "auc", "average_precision", "calibration"]
TIMES = ["fit", "predict"]
LOG_LOSS_MARGIN = 0.12


class Target(NamedTuple):
    """WeightedGNB's figure, the peer's that it is held to, and the outcome."""

    metric: str
    ours: float
    peer: str
    theirs: float
    met: bool


def by_dataset(results: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """Return means as data sets by (metric, model), over WeightedGNB's splits.

    A model that lacks a result on any of those splits has no column.
    """
    chosen = results[results["dataset"].isin(names)].dropna(subset="error")
    chosen = chosen.set_index(["dataset", "split", "model"])[METRICS + TIMES].unstack()
    if ("error", OURS) not in chosen:
        return pd.DataFrame()
    chosen = chosen[chosen["error", OURS].notna()]
    complete = chosen["error"].notna().all()
    models = [m for m in dict.fromkeys([*MODELS, *complete.index]) if complete.get(m)]
    means = chosen.groupby("dataset").mean()
    columns = pd.MultiIndex.from_product([METRICS + TIMES, models])
    return means.loc[[name for name in names if name in means.index], columns]


def targets(means: pd.DataFrame) -> list[Target]:
    """Hold WeightedGNB to the better forest or LightGBM, and to LightGBM's times."""
    if means.empty or not {FOREST, LIGHTGBM} <= set(means["error"]):
        return []
    found = []
    for metric, factor in ("error", 1), ("log_loss", 1 - LOG_LOSS_MARGIN):
        mean = means[metric].mean()
        ours, peer = mean[OURS], mean[[FOREST, LIGHTGBM]].idxmin()
        found.append(
            Target(metric, ours, peer, mean[peer], ours <= factor * mean[peer])
        )
    for metric in TIMES:
        ours, theirs = means[metric].sum()[[OURS, LIGHTGBM]]
        found.append(Target(metric, ours, LIGHTGBM, theirs, ours <= theirs))
    return found


def duel(by_model: pd.DataFrame, model: str) -> tuple[str, str]:
    """Return WeightedGNB's wins, ties and losses on a loss, and Wilcoxon's z."""
    gains = np.round(by_model[model] - by_model[OURS], 10)
    z, mark = wilcoxon_z(gains)
    record = f"{(gains > 0).sum()}–{(gains == 0).sum()}–{(gains < 0).sum()}"
    return record, f"{z:.2f}" + {"+": " better", "*": " **worse**", "": ""}[mark]
