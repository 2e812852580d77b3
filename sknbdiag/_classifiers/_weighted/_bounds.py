"""How many base learners a fit may have, and so how many rows fit ``max_memory``.

The largest array of a fit is the design matrix of the stack, which holds every base
learner's score on every sampled row. It is allocated once, so its size is bounded here
before any row is drawn. The bounds also keep a fit about as cheap as LightGBM's.
Raising one costs time in proportion, and matters only on a table that reaches it.
"""

import math

from ..._utils._messages import advice
from ..._utils._parameters import LimitError
from ._parameters import WeightedParameters

#: The most features that have weights of their own. Any others share one weight.
MOST_FEATURES = 256
#: The most count tables of pairs.
MOST_PAIRS = 600
#: The most residual tables of a fit are this many times ``max_order``.
MOST_RESIDUAL_TABLES = 200
#: This many of the commonest classes get a fitted intercept. The rest keep their prior.
MOST_INTERCEPTS = 64
#: No sample is smaller, however low ``max_memory`` is.
FEWEST_ROWS = 256
#: Room for the base learners that read many features: pooled, multinomial and linear.
_MOST_OTHER_LEARNERS = 8


def most_learners(n_features: int, max_order: int) -> int:
    """Return the most base learners that a fit can stack, apart from those of texts."""
    n_pairs = min(math.comb(n_features, 2), MOST_PAIRS) if max_order > 1 else 0
    n_residual = MOST_RESIDUAL_TABLES * max_order
    return _MOST_OTHER_LEARNERS + n_features + n_pairs + n_residual


def row_bytes(n_features: int, n_classes: int, max_order: int) -> int:
    """Return the most memory that one sampled row can take."""
    n_weights = most_learners(n_features, max_order) + min(n_classes, MOST_INTERCEPTS)
    # The design matrix has a float32 for each weight and each class but the row's own.
    # The rest is the row's coarse bins in several binnings, and the solver's vectors.
    return 4 * (n_classes - 1) * n_weights + 40 * n_features + 160 * n_classes


def most_rows(parameters: WeightedParameters, n_features: int, n_classes: int) -> int:
    """Return the size of the largest sample whose design matrix fits the memory."""
    each = row_bytes(n_features, n_classes, parameters.max_order)
    fewest = max(FEWEST_ROWS, n_classes)
    # A fit on the fewest rows may always take 128 MiB.
    if fewest * each > max(parameters.max_memory, 2**27):
        raise LimitError(
            f"WeightedGNB needs {fewest * each / 2**20:,.0f} MiB for the "
            f"{n_classes} classes of "
            + advice(
                "y, which is past max_memory. Merge rare classes, lower max_order, "
                "raise max_memory, or use NaiveBayes."
            )
        )
    # The rest of the memory is for the pairs' tables, and for pruning.
    most = max(int(0.6 * parameters.max_memory / each), fewest)
    return min(most, parameters.subsample or most)
