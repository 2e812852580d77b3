"""What users may pass, and how they are told when it will not do.

An estimator's parameters are checked into a frozen record when ``fit`` starts, and
everything below reads that record. So ``set_params`` cannot change a fitted model.
"""

import copy
import inspect
import math
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, fields
from functools import cache
from numbers import Integral, Real
from typing import Any, NamedTuple, Self

import numpy as np

GIB = 2**30


class Rule(NamedTuple):
    """A test of a value, and the words for what passes it."""

    test: Callable[[Any], bool]
    words: str


class LimitError(ValueError):
    """Sound input that is past what one model can take, though others may."""


def check_parameter(owner: str, name: str, value: Any, rule: Rule) -> None:
    """Raise ``ValueError`` unless the argument ``name`` of ``owner`` obeys a rule."""
    if not rule.test(value):
        raise ValueError(
            f"The {name!r} parameter of {owner} must be {rule.words}. "
            f"Got {value!r} instead."
        )


# Unlike the filters of `warnings`, this is each thread's own.
_HELD_BACK: ContextVar[list[str] | None] = ContextVar("held_back", default=None)


@contextmanager
def without_repeated_warnings() -> Iterator[list[str]]:
    """Silence `warn_user`, as for a fit on rows of which it has spoken already.

    The list gets the messages that were held back.
    """
    messages: list[str] = []
    token = _HELD_BACK.set(messages)
    try:
        yield messages
    finally:
        _HELD_BACK.reset(token)


def warn_user(message: str) -> None:
    """Give a ``UserWarning`` that points at the caller's line, not at ours."""
    if (held_back := _HELD_BACK.get()) is not None:
        held_back.append(message)
        return
    frame, depth = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith("sknbdiag."):
        frame, depth = frame.f_back, depth + 1
    warnings.warn(message, UserWarning, stacklevel=depth)


def is_integer(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def is_sequence(value: Any) -> bool:
    return hasattr(value, "__len__") and not isinstance(value, str | bytes | Mapping)


def options(*names: str) -> Rule:
    words = " or ".join(map(repr, names))
    return Rule(lambda v: isinstance(v, str) and v in names, words)


def integer(least: int) -> Rule:
    words = f"an integer of at least {least}"
    return Rule(lambda v: is_integer(v) and v >= least, words)


def either(*rules: Rule) -> Rule:
    words = ", or ".join(rule.words for rule in rules)
    return Rule(lambda v: any(rule.test(v) for rule in rules), words)


NONE = Rule(lambda v: v is None, "None")
POSITIVE = Rule(lambda v: is_number(v) and 0 < v < math.inf, "a positive number")
SEED = either(
    NONE,
    integer(0),
    Rule(lambda v: isinstance(v, np.random.RandomState), "a RandomState"),
)


def checked_by(*rules: Rule) -> Any:
    """Declare a field of a parameter record, which must obey one of the rules."""
    return field(metadata={"rule": either(*rules)})


class TextSettings(NamedTuple):
    """``text_features``; whether tokens include pairs and runs; and ``max_memory``."""

    columns: Any = None
    phrases: bool = False
    max_memory: float = GIB


@dataclass(frozen=True, eq=False)
class EncodingParameters:
    """The parameters of every estimator. Fields are named as in the constructor."""

    categorical_features: Any = checked_by(
        options("from_dtype", "all"),
        Rule(is_sequence, "column names, indices or a mask"),
    )
    n_bins: Any = checked_by(options("auto"), integer(2))
    binning: Any = checked_by(
        options("quantile", "uniform", "mdl"),
        Rule(lambda v: isinstance(v, Mapping) or is_sequence(v), "edges by column"),
    )
    missing: str = checked_by(options("category", "ignore"))
    min_frequency: float | None = checked_by(
        NONE,
        integer(1),
        Rule(lambda v: is_number(v) and 0 < v < 1, "a share in (0, 1)"),
    )
    n_jobs: int | None = checked_by(
        NONE, Rule(lambda v: is_integer(v) and v != 0, "a non-zero integer")
    )

    @classmethod
    def of(cls, estimator: Any, **instead: Any) -> Self:
        """Check and copy an estimator's parameters, or those given ``instead``."""
        values = {}
        for entry in fields(cls):
            name, rule = entry.name, entry.metadata["rule"]
            values[name] = instead.get(name, getattr(estimator, name))
            check_parameter(type(estimator).__name__, name, values[name], rule)
        # A text encoder is never changed, and may be large or hold a connection.
        shared = values.get("text_encoder")
        return cls(**copy.deepcopy(values, {id(shared): shared}))

    @classmethod
    def restore(cls, values: Mapping[str, Any]) -> Self:
        """Undo `export`. A user's subclass may have stored parameters of its own."""
        return cls(**{entry.name: values[entry.name] for entry in fields(cls)})

    @property
    def predicts(self) -> bool:
        """Whether the estimator predicts classes, and does not only encode columns."""
        return self.text_settings() is not None

    def ordered_columns(self) -> list[Any]:
        """Return the names or indices of the columns that must keep their order."""
        return []

    def text_settings(self) -> TextSettings | None:
        """Return how free text is read, or None in an estimator that never reads it."""
        return None

    def export(self) -> dict[str, Any]:
        """Return the values by their public names, which no release changes."""
        return {entry.name: getattr(self, entry.name) for entry in fields(self)}


@cache
def defaults_of(kind: type) -> dict[str, Any]:
    """Return an estimator class's default parameters. Do not change the result."""
    return dict(kind().get_params(deep=False))
