"""Every use of what Numba does not document, each with its reason. Numba is pinned, and a test fails if one changes."""

import contextlib
from collections.abc import Callable
from typing import Any

import numba

# Reference counting would cost more than the work of most kernels, and a C wrapper only time to compile.
NO_REFERENCE_COUNTS = {"_nrt": False}
NO_C_WRAPPER = {"no_cfunc_wrapper": True}


def entry_point(dispatcher: Any, arguments: tuple[object, ...]) -> Callable[..., object]:
    """Return the code for these arguments' types. Working the types out takes longer than most kernels take to run."""
    return dispatcher.compile(tuple(map(numba.typeof, arguments)))


def widen_integers(dispatcher: Any) -> None:
    """Compile a kernel once. Numba would make a copy for each width of integer, and each constant, that is passed."""

    def widened(type_: numba.types.Type) -> numba.types.Type:
        return numba.int64 if isinstance(type_, numba.types.Integer) else type_

    resolve = dispatcher.get_call_template
    dispatcher.get_call_template = lambda types, keywords: resolve(tuple(map(widened, types)), keywords)


def cache_in(folder: str, dispatcher: Any) -> None:
    """Cache a kernel in that folder or nowhere. In the folders that Numba would fall back on, it could go stale."""
    config = numba.config
    usual = config.CACHE_DIR, config.CACHE_LOCATOR_CLASSES
    config.CACHE_DIR, config.CACHE_LOCATOR_CLASSES = folder, "UserProvidedCacheLocator"
    try:
        with contextlib.suppress(RuntimeError):
            dispatcher.enable_caching()
    finally:
        config.CACHE_DIR, config.CACHE_LOCATOR_CLASSES = usual
