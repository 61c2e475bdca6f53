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
    return _compiled(function, forceinline=True)


def routine(function: _Function) -> _Function:
    """Compile a kernel that is too large to be copied into each of its callers."""
    return _compiled(function, forceinline=False)


def direct(function: _Function) -> _Function:
    """Make a kernel that Python calls for every query go straight to the code that its first call compiled.

    Every call must have the types of the first, array layouts included, as tests/numerics/test_kernels.py checks.
    """
    if numba.config.DISABLE_JIT:
        return function
    dispatcher, entry = vars(function)["for_python"], None

    def call(*arguments: object) -> object:
        nonlocal entry
        entry = entry or numba_internals.entry_point(dispatcher, arguments)
        return entry(*arguments)

    return cast(_Function, functools.update_wrapper(call, function))


def inlined(function: _Function) -> _Function:
    """Compile a function that returns a view of an array, which a kernel may not, into each kernel that calls it."""
    return _interpreted(function) if numba.config.DISABLE_JIT else _cached(function, inline="always")


def _compiled(function: _Function, **options: object) -> _Function:
    """Other kernels call a twin, which becomes machine code only as a part of the one that Python called."""
    if numba.config.DISABLE_JIT:
        return _interpreted(function)
    options |= {"fastmath": _FAST_MATH, **numba_internals.NO_REFERENCE_COUNTS}
    for_python = _cached(function, **options)

    @functools.wraps(function)
    def call(*arguments: object) -> object:
        return for_python(*arguments)

    vars(call)["for_python"] = for_python
    numba_internals.stand_for(call, _jitted(function, **options, **numba_internals.LINK_ONLY))
    return cast(_Function, call)


def _cached(function: _Function, **options: object) -> _Function:
    compiled = _jitted(function, **options)
    if folder := cache_folder(function.__module__):
        numba_internals.cache_in(str(folder), compiled)
    return compiled


def _jitted(function: _Function, **options: object) -> _Function:
    compiled = numba.njit(error_model="numpy", **numba_internals.NO_C_WRAPPER, **options)(function)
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
