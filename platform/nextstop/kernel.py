"""The decorator for Numba kernels."""

import functools
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np

_Function = TypeVar("_Function", bound=Callable[..., object])
single = cast(Callable[[float], float], np.float32)  # a float that keeps a kernel's sums in single precision
_PACKAGE = Path(__file__).parent


def _cache_folder() -> str:
    """A folder named after the source of all kernels.

    Numba recompiles a kernel when its own file changes, but not when a kernel or constant that it uses does.
    """
    sources = (path.read_bytes() for path in sorted(_PACKAGE.rglob("*.py")))
    digest = hashlib.sha256(b"".join(source for source in sources if b"@kernel" in source)).hexdigest()
    return str(Path(numba.config.CACHE_DIR or _PACKAGE / "__pycache__") / f"kernels-{digest[:12]}")


_CACHE_FOLDER = _cache_folder()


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
    usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, _CACHE_FOLDER
    try:
        compiled = numba.njit(cache=True, error_model="numpy", no_cfunc_wrapper=True, **options)(function)
    finally:
        numba.config.CACHE_DIR = usual
    # Left alone, Numba compiles a copy for each width of integer, and each constant, that another kernel passes.
    resolve = compiled.get_call_template
    compiled.get_call_template = lambda types, keywords: resolve(tuple(map(_widened, types)), keywords)
    return compiled


def _widened(type_: numba.types.Type) -> numba.types.Type:
    return numba.int64 if isinstance(type_, numba.types.Integer) else type_
