"""The data sets of the accuracy benchmark, and the part that each one plays."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np
import pandas as pd

from sknbdiag._utils._typing import Ints

from .. import _datasets

THINNED = "bank-thinned"
THINNED_SHARE = 0.005
#: By the name that ``--datasets`` takes.
COLLECTIONS = {
    "modern": _datasets.MODERN,
    "uci": (*_datasets.UCI, *_datasets.MORE),
    "large": (*_datasets.LARGE, THINNED),
}
NAMES = tuple(name for names in COLLECTIONS.values() for name in names)

#: The sets on which WeightedGNB's defaults were chosen: every other modern one, 23
#: of the UCI ones, and the large ones.
TUNING = (
    *_datasets.MODERN[::2],
    *("Pendigits", "Vehicle", "Chess (kr-kp)", "House-votes", "Ionosphere"),
    *("Hepatitis", "Statlog (heart)", "Wine", "Hypothyroid", "Liver (bupa)"),
    *("car", "optdigits", "spambase", "credit.g", "sonar"),
    *("page.blocks", "dermatology", "cmc", "balance.scale", "heart.c"),
    *("Tic-tac-toe", "Letter recognition", "Segment"),
    *COLLECTIONS["large"],
)

#: The smaller modern sets, on whose first split the slow peers run. t-boost would take
#: many minutes on two of them.
FOR_SLOW_PEERS = (
    *("churn", "coil2000", "first_order_theorem", "hpc_jobs", "in_vehicle_coupon"),
    *("jm1", "jungle_chess", "lending_club", "maternal_health", "online_shoppers"),
    *("qsar_biodeg", "students_dropout", "website_phishing", "wilt"),
)
TOO_SLOW = (("t-boost", "first_order_theorem"), ("t-boost", "jungle_chess"))

#: Sets of over `SMALL_ROWS` rows get at most `FEW_SPLITS` splits.
SPLITS, SMALL_ROWS, FEW_SPLITS = 5, 2500, 2
#: The most rows of a training part, and of a test part.
MOST_ROWS = 30_000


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


def warm_up_tables() -> Iterator[tuple[pd.DataFrame, Ints]]:
    """Yield tables with a three-way interaction, which load the benchmark's kernels.

    The first has categories. A large table of numbers has kernels of its own, which
    are compiled apart for one block of rows and for several.
    """
    for shape in (600, 4), (1000, 100), (2000, 100):
        numbers = np.random.default_rng(0).normal(size=shape)
        columns = {f"x{j}": (own + 5).round() for j, own in enumerate(numbers.T)}
        X = pd.DataFrame(columns)
        if shape[1] == 4:
            X["x0"] = pd.Categorical(np.where(numbers[:, 0] > 0, "high", "low"))
            X["x1"] = numbers[:, 1]
            X["x3"] = pd.Categorical([f"{size:.1f} or more" for size in numbers[:, 3]])
        yield X, (numbers[:, :3].prod(axis=1) > 0).astype(int)
