"""A table with a column of every kind, and names and values that must stay text."""

import numpy as np
import pandas as pd

NASTY = 'it\'s "x"; DROP TABLE t; --'
WORDS = ["O'Hara", 'say "hi"', "back\\slash", "%s ?", "Ünï", "yes", "Yes", "", " pad "]


def table(n_rows=1500, n_classes=2, seed=0):
    rng = np.random.default_rng(seed)
    word, code = rng.integers(len(WORDS), size=n_rows), rng.integers(5, size=n_rows)
    size, days = rng.normal(size=n_rows).round(1), rng.integers(900, size=n_rows)
    flag = rng.random(n_rows) < 0.5
    X = pd.DataFrame(
        {
            NASTY: np.array(WORDS, object)[word],
            "size": size,
            "select": code * 10,
            "day": np.datetime64("2020-01-01T06:30", "us") + days.astype("m8[D]"),
            "flag": flag,
            "count": rng.poisson(2, n_rows),
        }
    )
    score = ((size > 0) ^ flag ^ (code > 2)) + (word % 2 == (days > 400)) + (size > 1)
    y = np.where(rng.random(n_rows) < 0.9, score, rng.integers(4, size=n_rows))
    for name in NASTY, "size", "day":
        X.loc[rng.random(n_rows) < 0.05, name] = None
    return X, np.array(["no", "it's", 'a "b"'])[y % n_classes]


def new_rows():
    """Return rows with unseen categories, and blanks where training had none."""
    X = table(300, seed=1)[0].astype({"count": float})
    X.loc[::7, NASTY], X.loc[::5, "select"], X.loc[::9, "count"] = "new", 77, np.nan
    X.loc[:1, "size"] = np.inf, -1e300
    return X
