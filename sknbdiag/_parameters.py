"""What each constructor parameter may be. A name means the same on every estimator."""

import math
from collections.abc import Callable, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np

from ._measures import SMOOTHINGS

#: A test, and the words for what passes it.
Rule = tuple[Callable[[Any], bool], str]

GIB = 2**30
SCORINGS = ("accuracy", "neg_log_loss", "roc_auc", "average_precision")


def is_integer(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def is_sequence(value: Any) -> bool:
    return hasattr(value, "__len__") and not isinstance(value, str | bytes | Mapping)


def options(*names: str) -> Rule:
    return lambda v: isinstance(v, str) and v in names, " or ".join(map(repr, names))


def integer(least: int) -> Rule:
    return lambda v: is_integer(v) and v >= least, f"an integer of at least {least}"


def either(*rules: Rule) -> Rule:
    return lambda v: any(test(v) for test, _ in rules), ", or ".join(
        words for _, words in rules
    )


NONE: Rule = (lambda v: v is None, "None")
POSITIVE: Rule = (lambda v: is_number(v) and 0 < v < math.inf, "a positive number")

RULES: dict[str, Rule] = {
    "categorical_features": either(
        options("from_dtype", "all"), (is_sequence, "column names, indices or a mask")
    ),
    "n_bins": integer(2),
    "binning": either(
        options("quantile", "uniform", "mdl"),
        (lambda v: isinstance(v, Mapping) or is_sequence(v), "edges by column"),
    ),
    "missing": options("category", "ignore"),
    "min_frequency": either(
        NONE, integer(1), (lambda v: is_number(v) and 0 < v < 1, "a share in (0, 1)")
    ),
    "alpha": POSITIVE,
    "class_prior": either(NONE, options("uniform"), (is_sequence, "a value per class")),
    "n_jobs": either(NONE, (lambda v: is_integer(v) and v != 0, "a non-zero integer")),
    "max_memory": (POSITIVE[0], "a positive number of bytes"),
    "subsample": either(NONE, integer(1)),
    "random_state": either(
        NONE,
        integer(0),
        (lambda v: isinstance(v, np.random.RandomState), "a RandomState"),
    ),
    "min_epsilon": (lambda v: is_number(v) and v >= 0, "a number of at least 0"),
    "smoothing": options(*SMOOTHINGS),
    "significance_test": options("normal", "exact"),
    "symmetric": (lambda v: isinstance(v, bool | np.bool_), "True or False"),
    "output": options("errors", "merged"),
    "scoring": either(NONE, options(*SCORINGS)),
    "candidates": either(NONE, (is_sequence, "a list of classifiers' names")),
}


def check_parameters(
    owner: str, parameters: Mapping[str, Any], rules: Mapping[str, Rule]
) -> None:
    """Raise ``ValueError`` for the first parameter that breaks its rule."""
    for name, value in parameters.items():
        if name in rules and not rules[name][0](value):
            raise ValueError(
                f"The {name!r} parameter of {owner} must be {rules[name][1]}. "
                f"Got {value!r} instead."
            )


def check_parameter(owner: str, name: str, value: Any, rule: Rule) -> None:
    """Raise ``ValueError`` unless the argument ``name`` of ``owner`` obeys a rule."""
    check_parameters(owner, {name: value}, {name: rule})
