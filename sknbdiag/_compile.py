"""The decorators that compile hot loops."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first call, without the GIL, and cache where a folder allows it."""
    options = {"nogil": True, "error_model": "numpy"}
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # numba found no writable cache folder
        return cast(Function, numba.njit(**options)(function))


def formula(function: Function) -> Function:
    """Let kernels call on scalars a function that numpy callers use on arrays."""
    return cast(Function, register_jitable(error_model="numpy")(function))
