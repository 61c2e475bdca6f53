"""The decorator for Numba kernels."""

import contextlib
import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np

from nextstop.kernel_cache import cache_folder

_Function = TypeVar("_Function", bound=Callable[..., object])
single = cast(Callable[[float], float], np.float32)  # a float that keeps a kernel's sums in single precision


def kernel(function: _Function) -> _Function:
    """Compile a function that allocates nothing: its caller hands it every array.

    That lets Numba leave out reference counting, which would cost more than the work of most kernels.
    """
    return _compiled(function, _nrt=False, forceinline=True, fastmath={"reassoc", "contract", "nsz", "arcp"})


def direct(function: _Function) -> _Function:
    """For a kernel that Python calls for every query: go straight to the code that its first call compiled.

    Numba takes longer to work out the types of a few named tuples than most kernels take to run. So every call must
    have the types of the first, array layouts included, as tests/test_kernel.py checks.
    """
    if numba.config.DISABLE_JIT:
        return function
    dispatcher, entry = cast(Any, function), None

    def call(*arguments: object) -> object:
        nonlocal entry
        entry = entry or dispatcher.compile(tuple(map(numba.typeof, arguments)))
        return entry(*arguments)

    return cast(_Function, functools.update_wrapper(call, function, updated=()))


def inlined(function: _Function) -> _Function:
    """Compile a function that returns a view of an array, which a kernel may not, into each kernel that calls it."""
    return _compiled(function, inline="always")


def _compiled(function: _Function, **options: object) -> _Function:
    if numba.config.DISABLE_JIT:
        return _interpreted(function)
    compiled = numba.njit(error_model="numpy", no_cfunc_wrapper=True, **options)(function)
    if folder := cache_folder(function.__module__):
        _keep_in(str(folder), compiled)
    # Left alone, Numba compiles a copy for each width of integer, and each constant, that another kernel passes.
    resolve = compiled.get_call_template
    compiled.get_call_template = lambda types, keywords: resolve(tuple(map(_widened, types)), keywords)
    return compiled


def _widened(type_: numba.types.Type) -> numba.types.Type:
    return numba.int64 if isinstance(type_, numba.types.Integer) else type_


def _keep_in(folder: str, compiled: Any) -> None:
    """Cache a kernel in that folder or nowhere. In the folders that Numba would fall back on, it could go stale."""
    config = numba.config
    usual = config.CACHE_DIR, config.CACHE_LOCATOR_CLASSES
    config.CACHE_DIR, config.CACHE_LOCATOR_CLASSES = folder, "UserProvidedCacheLocator"
    try:
        with contextlib.suppress(RuntimeError):
            compiled.enable_caching()
    finally:
        config.CACHE_DIR, config.CACHE_LOCATOR_CLASSES = usual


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
