"""A table whose harmful pairs are known by construction."""

import numpy as np
import pandas as pd

#: Worst first.
HARMFUL = [("c", "d"), ("a", "b")]


def planted_table():
    """Return five binary features, with every combination in exact proportion.

    The class is c xor d in 9 rows of 10, a xor b in 4 of 5, and e in 3 of 4. Given the
    class, every pair but those two is exactly independent.
    """
    y, a, c, tenth, fifth, quarter = np.indices((2, 2, 2, 10, 5, 4)).reshape(6, -1)
    b, d, e = a ^ y ^ (fifth == 0), c ^ y ^ (tenth == 0), y ^ (quarter == 0)
    X = pd.DataFrame({"a": a, "b": b, "c": c, "d": d, "e": e})
    return X, np.array(["no", "yes"])[y]


def harmful_rows(pairs):
    """Return where ``pairs_`` has the planted pairs."""
    names = list(zip(pairs["feature_a"], pairs["feature_b"], strict=True))
    return [names.index(pair) for pair in HARMFUL]
