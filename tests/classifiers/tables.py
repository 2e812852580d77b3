"""Tables whose columns and features do not simply go by one name each."""

import numpy as np
import pandas as pd
from scipy import special


def comma_table(larger=0):
    """Return two interacting pairs, both of which read "a, b, c".

    The pair whose first column is ``larger``, 0 or 2, has twice the other's effect.
    """
    rng = np.random.default_rng(0)
    signs = rng.choice([-1, 1], (4000, 4))
    pairs = [signs[:, j] * signs[:, j + 1] for j in (larger, 2 - larger)]
    y = rng.random(4000) < special.expit(2 * pairs[0] + pairs[1])
    return pd.DataFrame(signs, columns=["a, b", "c", "a", "b, c"]), y


def read_twice(cls, n_classes=2):
    """Fit a model that reads the column "code" both as a number and as categories.

    Return it with its rows, and then its twin and the twin's rows, in which the second
    reading is a column of its own.
    """
    rng = np.random.default_rng(0)
    code, size, flag = (rng.integers(k, size=3000) for k in (12, 5, 2))
    signal = (code % 2 == flag).astype(int) + (code > 7) + (size > 2)
    y = (signal + (rng.random(3000) < 0.1)) % n_classes
    doubled = pd.DataFrame({"size": size, "code": code, "again": code, "flag": flag})
    twin = cls(n_bins=3, categorical_features=["again"]).fit(doubled, y)
    X, state, model = doubled.drop(columns="again"), twin.__getstate__(), cls()
    state["fitted"]["encoder"] |= {
        "names": list(X),
        "column_of": np.array([0, 1, 1, 2]),
    }
    model.__setstate__(state)
    return model, X, twin, doubled
