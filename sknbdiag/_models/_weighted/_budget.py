"""How many terms and rows a fit may hold."""

import math

from ..._base import Settings

#: The features with weights of their own, those that are paired, and their pairs.
MAX_FEATURES, MAX_PAIRED, MAX_PAIRS = 256, 64, 600
#: The most estimates from residuals, for each order that is searched.
MAX_STEPS_PER_ORDER = 80
#: The commonest classes get a fitted intercept, and the others keep their prior.
MAX_INTERCEPTS = 64

_FEWEST_ROWS = 256
#: A fit on the fewest rows may take this much, however low ``max_memory`` is.
_ALLOWANCE = 2**27
#: What a cell of a pair table costs in each class, at the peak of a fit.
_BYTES_PER_COUNT = 48


def most_terms(n_features: int, max_order: int) -> int:
    """Bound the weighted estimates: a pool, two of each feature, pairs and steps."""
    n_pairs = min(math.comb(n_features, 2), MAX_PAIRS) if max_order > 1 else 0
    return 1 + 2 * n_features + n_pairs + MAX_STEPS_PER_ORDER * max_order


def most_rows(settings: Settings, n_features: int, n_classes: int) -> int:
    """Return the size of the sample, whose terms get over half of the budget."""
    n_terms = most_terms(n_features, settings["max_order"])
    row_bytes = 4 * (n_classes - 1) * (n_terms + min(n_classes, MAX_INTERCEPTS))
    row_bytes += 40 * n_features + 160 * n_classes
    fewest = max(_FEWEST_ROWS, n_classes)
    if fewest * row_bytes > max(settings["max_memory"], _ALLOWANCE):
        raise ValueError(
            f"WeightedGNB needs {fewest * row_bytes / 2**20:,.0f} MiB for the "
            f"{n_classes} classes of y, which is past max_memory. Merge rare classes, "
            "lower max_order, raise max_memory, or use NaiveBayes."
        )
    most = max(int(0.6 * settings["max_memory"] / row_bytes), fewest)
    return min(most, settings["subsample"] or most)


def most_lines(settings: Settings, n_classes: int) -> float:
    """Return the cells of the pair tables, which get a quarter of the budget."""
    return float(settings["max_memory"] / 4 / (n_classes * _BYTES_PER_COUNT))
