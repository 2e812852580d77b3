"""The data sets of the accuracy benchmark, and the part that each one plays."""

from functools import lru_cache

import numpy as np
import pandas as pd

from sknbdiag._typing import Ints

from .. import _datasets

THINNED = "bank-thinned"
THINNED_SHARE = 0.005
COLLECTIONS = {
    "uci": _datasets.UCI,
    "more": _datasets.MORE,
    "large": (*_datasets.LARGE, THINNED),
}
NAMES = tuple(name for names in COLLECTIONS.values() for name in names)

#: The half of "uci" and of "more" on which WeightedGNB's defaults were chosen.
TUNING = (
    *("Pendigits", "Vehicle", "Chess (kr-kp)", "House-votes", "Ionosphere"),
    *("Hepatitis", "Statlog (heart)", "Wine", "Hypothyroid", "Liver (bupa)"),
    *("car", "optdigits", "spambase", "credit.g", "sonar"),
    *("page.blocks", "dermatology", "cmc", "balance.scale", "heart.c"),
)

#: Sets of over `SMALL_ROWS` rows get at most `FEW_SPLITS` splits.
SPLITS, SMALL_ROWS, FEW_SPLITS = 10, 10_000, 3
#: The Explainable Boosting Machine runs on sets of fewer rows than this.
EBM_ROWS = 350


@lru_cache(maxsize=1)
def load(name: str) -> tuple[pd.DataFrame, Ints]:
    """Return a set in the one form that every model takes: numbers and categories."""
    X, y = _datasets.load("bank" if name == THINNED else name)
    if name == THINNED:
        kept = thin(y, THINNED_SHARE)
        X, y = X.iloc[kept], y[kept]
    # LightGBM refuses names with punctuation.
    columns = {
        f"x{j}": column.astype(float if column.dtype.kind in "fiub" else "category")
        for j, (_, column) in enumerate(X.items())
    }
    return pd.DataFrame(columns), y


def thin(y: Ints, share: float) -> Ints:
    """Return the positions of all negatives, and of enough positives for ``share``."""
    negatives, positives = np.flatnonzero(y == 0), np.flatnonzero(y == 1)
    size = round(len(negatives) * share / (1 - share))
    drawn = np.random.default_rng(0).choice(positives, size, replace=False)
    return np.sort(np.concatenate([negatives, drawn]))


def warm_up_table() -> tuple[pd.DataFrame, Ints]:
    """Return a small table with numbers, categories and a three-way interaction."""
    numbers = np.random.default_rng(0).normal(size=(600, 4))
    X = pd.DataFrame(numbers).add_prefix("x")
    X["x0"] = pd.Categorical(np.where(X["x0"] > 0, "high", "low"))
    return X, (numbers[:, :3].prod(axis=1) > 0).astype(int)
