"""The decorator for Numba kernels."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np

from nextstop.numerics import numba_internals
from nextstop.numerics.kernel_cache import cache_folder

_Function = TypeVar("_Function", bound=Callable[..., object])
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}
single = cast(Callable[[float], float], np.float32)  # a float that keeps a kernel's sums in single precision


def kernel(function: _Function) -> _Function:
    """Compile a function that allocates nothing, and so needs no reference counts: its caller hands it every array."""
    return _compiled(function, forceinline=True, fastmath=_FAST_MATH, **numba_internals.NO_REFERENCE_COUNTS)


def direct(function: _Function) -> _Function:
    """Make a kernel that Python calls for every query go straight to the code that its first call compiled.

    Every call must have the types of the first, array layouts included, as tests/numerics/test_kernels.py checks.
    """
    if numba.config.DISABLE_JIT:
        return function
    entry = None

    def call(*arguments: object) -> object:
        nonlocal entry
        entry = entry or numba_internals.entry_point(function, arguments)
        return entry(*arguments)

    return cast(_Function, functools.update_wrapper(call, function, updated=()))


def inlined(function: _Function) -> _Function:
    """Compile a function that returns a view of an array, which a kernel may not, into each kernel that calls it."""
    return _compiled(function, inline="always")


def _compiled(function: _Function, **options: object) -> _Function:
    if numba.config.DISABLE_JIT:
        return _interpreted(function)
    compiled = numba.njit(error_model="numpy", **numba_internals.NO_C_WRAPPER, **options)(function)
    if folder := cache_folder(function.__module__):
        numba_internals.cache_in(str(folder), compiled)
    numba_internals.widen_integers(compiled)
    return compiled


def _interpreted(function: _Function) -> _Function:
    """Under NUMBA_DISABLE_JIT, count as compiled code does: with wide integers, and with no warning of overflow."""

    def plain(value: Any) -> Any:
        if type(value) is tuple:
            return tuple(map(plain, value))
        return value.item() if isinstance(value, np.integer | np.bool_) else value

    @functools.wraps(function)
    def call(*arguments: object, **keywords: object) -> object:
        with np.errstate(all="ignore"):
            return plain(function(*plain(arguments), **keywords))

    return cast(_Function, call)
