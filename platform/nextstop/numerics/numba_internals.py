"""Every use of what Numba does not document, each with its reason. Numba is pinned, and a test fails if one changes."""

import contextlib
from collections.abc import Callable
from typing import Any

import numba
from numba.core import codegen, compiler

# Reference counting would cost more than the work of most kernels, and a C wrapper only time to compile.
NO_REFERENCE_COUNTS = {"_nrt": False}
NO_C_WRAPPER = {"no_cfunc_wrapper": True}


class _LinkOnlyLibrary(codegen.JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True


class _LinkOnlyCompiler(compiler.Compiler):
    def __init__(
        self, typing: Any, target: Any, library: Any, args: Any, result: Any, flags: Any, locals_: Any
    ) -> None:
        flags.no_compile = flags.no_cpython_wrapper = True
        super().__init__(typing, target, _LinkOnlyLibrary(target.codegen(), "inner"), args, result, flags, locals_)

    def compile_extra(self, function: Any) -> Any:
        compiled, key = super().compile_extra(function), list[None]().clear  # a key must be some built-in function
        compiled.target_context.insert_user_function(key, compiled.fndesc, [compiled.library])
        if not self.state.flags.forceinline:
            compiled.library.get_function(compiled.fndesc.mangled_name).add_function_attribute("noinline")
        return compiled._replace(entry_point=key)


# For a function that only kernels call. Numba would optimise it, with all that it calls, and make machine code that
# never runs, and do that again at each level of calls.
LINK_ONLY = {"pipeline_class": _LinkOnlyCompiler}


def entry_point(dispatcher: Any, arguments: tuple[object, ...]) -> Callable[..., object]:
    """Return the code for these arguments' types. Working the types out takes longer than most kernels take to run."""
    return dispatcher.compile(tuple(map(numba.typeof, arguments)))


def stand_for(function: Any, dispatcher: Any) -> None:
    """Let kernels call a Python function, and get the dispatcher's code. An overload would hide its name."""
    function._numba_type_, function.for_kernels = numba.typeof(dispatcher), dispatcher  # the type's reference is weak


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
