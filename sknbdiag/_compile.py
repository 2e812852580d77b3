"""The decorators that compile hot loops."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.extending import intrinsic, register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function, **options: Any) -> Function:
    """Compile on first call, without the GIL, and cache where a folder allows it.

    Every new type of ``np.full``, ``np.zeros`` or slice assignment in a kernel is
    compiled too, at the cost of a user's first call. ``np.empty`` and a loop are not.
    """
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # numba found no writable cache folder
        return cast(Function, numba.njit(**options)(function))


def reordering_kernel(function: Function) -> Function:
    """Compile a `kernel` whose sums may be reordered to use vector instructions."""
    return kernel(function, fastmath={"reassoc", "contract"})


def formula(function: Function) -> Function:
    """Let kernels call on scalars a function that numpy callers use on arrays."""
    register_jitable(error_model="numpy")(function)
    return function


def _lowest_bit(_: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(numba.boolean, True))

    return numba.int64(numba.uint64), generate


#: In a kernel, the position of a non-zero uint64's lowest set bit.
lowest_bit: Any = intrinsic(_lowest_bit)
