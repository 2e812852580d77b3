"""The decorators that compile hot loops, and that keep their cache up to date."""

import gc
import hashlib
import linecache
from collections.abc import Callable
from contextlib import suppress
from numbers import Number
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import event
from numba.extending import intrinsic, overload, register_jitable

from .._version import __version__

Function = TypeVar("Function", bound=Callable[..., Any])

#: For each kernel and formula, a digest of all that its compiled code depends on.
_FINGERPRINTS: dict[Callable[..., Any], str] = {}


class _ForgivingCache:
    """numba's cache of one kernel, in which any failure costs only a recompile.

    numba lets a full disk or a damaged file stop the call, and has no public way to
    change that. Unpickling a damaged file can raise nearly any exception.
    """

    def __init__(self, cache: Any) -> None:
        self._cache = cache

    def __getattr__(self, name: str) -> Any:
        return getattr(self._cache, name)

    def load_overload(self, *arguments: Any) -> Any:
        return self._attempt(self._cache.load_overload, arguments)

    def save_overload(self, *arguments: Any) -> None:
        self._attempt(self._cache.save_overload, arguments)

    def _attempt(self, method: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        try:
            return method(*arguments)
        except Exception:
            # Empty the index. A damaged one would fail again, and one whose code could
            # not be written may name an older file, of another signature.
            with suppress(OSError):
                self._cache.flush()
            return None


class _WithoutCollecting(event.Listener):
    """Pauses the garbage collector while one of our kernels compiles.

    Compiling makes so many objects that the collector would search the whole heap
    again and again. That makes a user's first fit about a tenth longer: by 11% for
    `SymmetricGNB` and `WeightedGNB`, and by 9% for the verdict. numba compiles under
    one lock, so only one kernel pauses it at a time.
    """

    _paused_for: Any = None

    def on_start(self, started: Any) -> None:
        if gc.isenabled() and started.data["dispatcher"] in _FINGERPRINTS:
            self._paused_for = started.data["dispatcher"]
            gc.disable()

    def on_end(self, ended: Any) -> None:
        if ended.data["dispatcher"] is self._paused_for:
            self._paused_for = None
            gc.enable()


event.register("numba:compile", _WithoutCollecting())


def kernel(function: Function, **options: Any) -> Function:
    """Compile on first call, without the GIL, and cache where a folder allows it.

    Every new type of ``np.full``, ``np.zeros`` or slice assignment in a kernel is
    compiled too, at the cost of a user's first call. ``np.empty`` and a loop are not.
    """
    fingerprint = _fingerprint(function)
    # numba checks a cached kernel against its own file alone, so it would go on
    # running the old copy of a formula from another file. It finds the cache by the
    # function's name, so a name that holds the fingerprint never finds stale code.
    function.__qualname__ += f"_{fingerprint}"
    options |= {"nogil": True, "error_model": "numpy"}
    # No kernel is called from C, or has an expression of arrays to rewrite.
    options |= {"no_cfunc_wrapper": True, "no_rewrites": True}
    try:
        compiled: Any = numba.njit(cache=True, **options)(function)
    except RuntimeError:  # numba found no writable cache folder
        compiled = numba.njit(**options)(function)
    if hasattr(compiled, "_cache"):  # which it lacks under NUMBA_DISABLE_JIT=1
        compiled._cache = _ForgivingCache(compiled._cache)
    _FINGERPRINTS[compiled] = fingerprint
    return cast(Function, compiled)


def reordering_kernel(function: Function) -> Function:
    """Compile a `kernel` whose sums may be reordered to use vector instructions."""
    return kernel(function, fastmath={"reassoc", "contract"})


def formula(function: Function) -> Function:
    """Let kernels call on scalars a function that numpy callers use on arrays."""
    register_jitable(error_model="numpy")(function)
    _FINGERPRINTS[function] = _fingerprint(function)
    return function


def _fingerprint(function: Callable[..., Any]) -> str:
    """Digest the function's file, this one, and all that the former has imported.

    That is the formulas, kernels and constants, which must be imported by name:
    ``from ._measures import epsilon``, not ``_measures.epsilon``.
    """
    digest = hashlib.sha256(__version__.encode())
    for module in globals(), function.__globals__:
        digest.update("".join(linecache.getlines(module["__file__"], module)).encode())
    for value in function.__globals__.values():
        if callable(value):
            digest.update(_FINGERPRINTS.get(value, "").encode())
        elif isinstance(value, np.ndarray):
            # An array of objects holds addresses, which differ in every process.
            digest.update(b"" if value.dtype == object else value.tobytes())
        else:
            parts = value if isinstance(value, tuple) else [value]
            digest.update(repr([p for p in parts if isinstance(p, Number)]).encode())
    return digest.hexdigest()[:12]


def add_four(sums: Any, place: Any, values: Any, source: Any) -> None:
    """Add ``values[source]`` to ``sums[place]``; both are contiguous (n, 4) float32.

    In a kernel this is one vector instruction, which `_add_vectors` writes in LLVM,
    because numba does not vectorize so short a loop. With a plain loop, `WeightedGNB`
    takes a fifth longer to fit on tables of 40 to 50 columns, such as connect-4. The
    Python here serves ``NUMBA_DISABLE_JIT=1``.
    """
    sums[place] += values[source]


def _add_vectors(_: Any, sums: Any, place: Any, values: Any, source: Any) -> Any:
    types = sums, place, values, source

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def address(array: int, index: int) -> Any:
            held = context.make_array(types[array])(context, builder, arguments[array])
            rows = builder.bitcast(held.data, _FOUR_FLOATS.as_pointer())
            row = context.cast(builder, arguments[index], types[index], numba.intp)
            return builder.gep(rows, [row])

        target, source = address(0, 1), address(2, 3)
        loaded = (builder.load(pointer, align=4) for pointer in (target, source))
        builder.store(builder.fadd(*loaded), target, align=4)

    return numba.void(*types), generate


_FOUR_FLOATS = ir.VectorType(ir.FloatType(), 4)
_addition: Any = intrinsic(_add_vectors)
overload(add_four, strict=False)(
    lambda a, i, b, j: lambda a, i, b, j: _addition(a, i, b, j)
)
