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
