"""Where compiled kernels are kept.

Numba recompiles a kernel when its own file changes, but not when a kernel or a constant from another file does. So each
module's kernels have a folder that is named after the source of that module and of all that it imports.
"""

import ast
import contextlib
import functools
import hashlib
import importlib.util
import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

import numba

KEPT_FOLDERS = 100  # several versions of every module, for those who switch branches or share a cache
_PACKAGE = Path(sys.modules[__name__.partition(".")[0]].__path__[0])
# Read at one moment, so that an edit while the program runs cannot give old code a new name.
_SOURCES = {
    ".".join(path.relative_to(_PACKAGE.parent).with_suffix("").parts): path.read_bytes()
    for path in _PACKAGE.rglob("[!.]*.py")
}


@functools.cache
def cache_folder(module: str) -> Path | None:
    """Return a writable folder for the kernels of a module of this package, or None if there is none."""
    if not (files := sorted(_dependencies(module))):
        return None
    digest = hashlib.sha256(b"\0".join(file.encode() + b"\0" + _SOURCES[file] for file in files)).hexdigest()
    for root in _roots():
        with contextlib.suppress(OSError):
            (folder := root / f"kernels-{digest[:12]}").mkdir(parents=True, exist_ok=True)
            os.utime(folder)  # marks it as in use, and fails if it cannot be written
            _remove_least_used(root)
            return folder
    return None


def _roots() -> Iterator[Path]:
    if numba.config.CACHE_DIR:
        yield Path(numba.config.CACHE_DIR)
    yield _PACKAGE / "__pycache__"
    with contextlib.suppress(RuntimeError):  # the user has no home
        yield Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / _PACKAGE.name


def _remove_least_used(root: Path) -> None:
    with contextlib.suppress(OSError):  # another process is doing the same
        folders = sorted(root.glob("kernels-" + "[0-9a-f]" * 12), key=lambda folder: folder.stat().st_mtime_ns)
        for folder in folders[:-KEPT_FOLDERS]:
            shutil.rmtree(folder, ignore_errors=True)


def _dependencies(module: str) -> set[str]:
    """Return the files of this package that a module imports, directly or through others, and its own."""
    found, modules = set[str](), [module]
    while modules:
        name = modules.pop()
        for file in name, f"{name}.__init__":
            if file in _SOURCES and file not in found:
                found.add(file)
                modules += _imports(file)
    return found


@functools.cache
def _imports(file: str) -> list[str]:
    """Return every name that a file imports. Those that are not modules do no harm."""
    names, nodes = [], list[ast.AST]([ast.parse(_SOURCES[file])])
    for node in nodes:
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            source = importlib.util.resolve_name("." * node.level + (node.module or ""), file.rpartition(".")[0])
            names += [source, *(f"{source}.{alias.name}" for alias in node.names)]
        elif not isinstance(node, ast.expr):  # most nodes are within expressions, which import nothing
            nodes += ast.iter_child_nodes(node)
    return names
