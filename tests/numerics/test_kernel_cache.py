"""Compiled kernels across edits, in a copy of the package with a few small modules added."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import nextstop
from nextstop.numerics.kernel_cache import KEPT_FOLDERS

KERNEL = """
from nextstop.numerics.kernels import direct, kernel
from nextstop.toy import WIDTH

@direct
@kernel
def width():
    return WIDTH
"""


@pytest.fixture
def package(tmp_path):
    """Its kernel returns a constant that is two imports away, in a file without a kernel."""
    folder = tmp_path / "nextstop"
    shutil.copytree(Path(nextstop.__file__).parent, folder, ignore=shutil.ignore_patterns("__pycache__"))
    (folder / "toy").mkdir()
    (folder / "toy" / "__init__.py").write_text("from .constants import WIDTH")
    (folder / "toy" / "constants.py").write_text("WIDTH = 1")
    (folder / "measure.py").write_text(KERNEL)
    return folder


def width(package, user_cache="cache"):
    """What the kernel returns in a new process, and whether that had to compile it."""
    code = "from nextstop.measure import width; print(width(), len(width.for_python.stats.cache_misses))"
    environment = os.environ | {"XDG_CACHE_HOME": str(package.parent / user_cache), "NUMBA_CACHE_DIR": ""}
    output = subprocess.check_output([sys.executable, "-B", "-c", code], cwd=package.parent, env=environment)
    value, misses = map(int, output.split())
    return value, "compiled" if misses else "cached"


@pytest.mark.parametrize("is_read_only", [False, True])
def test_only_an_edit_to_what_a_kernel_imports_compiles_it_again(package, is_read_only):
    if is_read_only:
        (package / "__pycache__").touch()  # a file in the way stops even root
    assert width(package) == (1, "compiled")
    (package / "evaluation" / "new.py").write_text("from nextstop.measure import width")
    assert width(package) == (1, "cached")
    (package / "toy" / "constants.py").write_text("WIDTH = 2")
    assert width(package) == (2, "compiled")


def test_kernels_work_with_nowhere_to_keep_them(package):
    (package / "__pycache__").touch()
    assert width(package, user_cache="nextstop/measure.py") == (1, "compiled")


def test_the_least_used_folders_go_and_nothing_else_does(package):
    old = [package / "__pycache__" / f"kernels-{number:012x}" for number in range(KEPT_FOLDERS)]
    for time_s, folder in enumerate([other := package / "__pycache__" / "kernels-of-others", *old]):
        (folder / "content").mkdir(parents=True)
        os.utime(folder, (time_s, time_s))
    width(package)
    assert [folder for folder in (other, *old) if not folder.exists()] == old[:1]
