"""How many terms a fit may have, and so how many rows fit ``max_memory``.

The bounds keep a fit about as cheap as LightGBM's. Raising one costs time in
proportion, and matters only on a table that reaches it.
"""

import math

from ..._utils._messages import advice
from ..._utils._parameters import LimitError
from ._tuning import WeightedParameters

#: The features with weights of their own. Any others share one.
MOST_FEATURES = 256
#: The counted pairs, and the residual terms for each order that is searched.
MOST_PAIRS, MOST_RESIDUAL_TERMS = 600, 200
#: The commonest classes get a fitted intercept, and the others keep their prior.
MOST_INTERCEPTS = 64
#: No sample is smaller, however low ``max_memory`` is.
FEWEST_ROWS = 256
#: Room for the terms that span all the features: shared, multinomial and linear.
_MOST_SPANNING_TERMS = 8


def most_terms(n_features: int, max_order: int) -> int:
    """Bound the weights besides the intercepts, whose array is allocated once."""
    n_pairs = min(math.comb(n_features, 2), MOST_PAIRS) if max_order > 1 else 0
    n_singles = 2 * n_features  # each one's own estimate, and its trend
    return _MOST_SPANNING_TERMS + n_singles + n_pairs + MOST_RESIDUAL_TERMS * max_order


def row_bytes(n_features: int, n_classes: int, max_order: int) -> int:
    """Return what each row that the weights are fitted on may cost."""
    n_terms = most_terms(n_features, max_order) + min(n_classes, MOST_INTERCEPTS)
    # A float32 for each term and other class, the codes, and the solver's vectors.
    return 4 * (n_classes - 1) * n_terms + 40 * n_features + 160 * n_classes


def most_rows(parameters: WeightedParameters, n_features: int, n_classes: int) -> int:
    """Return the size of the sample whose terms fit their share of the memory."""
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
