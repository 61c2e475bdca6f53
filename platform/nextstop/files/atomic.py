"""Writing files whole or not at all, and for the owner's eyes only."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

from nextstop.errors import NextstopError

STAGE = ".unfinished-"
_EARLIER = "earlier-"


class CannotWriteError(NextstopError):
    """A folder cannot be made or written to."""


def open_private(path: Path) -> BinaryIO:
    """Open a new file that only its owner can read."""
    return open(path, "wb", opener=lambda name, flags: os.open(name, flags, 0o600))


def write_private(path: Path, content: bytes) -> None:
    """Write a file that only its owner can read. Do it within `staged`, which puts it on disk."""
    with open_private(path) as file:
        file.write(content)


@contextlib.contextmanager
def staged(out: Path, names: Sequence[str]) -> Iterator[Path]:
    """Give a scratch folder whose content replaces the named files and folders in `out` if all goes well.

    A name that is not written is removed from `out`, and all else there stays. The result outlasts a power cut.
    """
    is_new = not out.exists()
    with _explained(out):
        out.mkdir(mode=0o700, parents=True, exist_ok=True)
        stage = Path(tempfile.mkdtemp(prefix=STAGE, dir=out))
    try:
        yield stage
        flush(
            *(path for name in names if (stage / name).exists() for path in (*(stage / name).rglob("*"), stage / name))
        )
    except BaseException:
        shutil.rmtree(stage)
        if is_new and not any(out.iterdir()):
            out.rmdir()
        raise
    for name in names:
        if (out / name).exists() and not (stage / name).is_file():  # only a file can replace another in one step
            (out / name).rename(stage / f"{_EARLIER}{name}")
        if (stage / name).exists():
            (stage / name).rename(out / name)
    flush(out)
    shutil.rmtree(stage)


def recover(out: Path) -> None:
    """Clear away what a killed `staged` left. If that has the only copy of an earlier result, put it back."""
    for stage in out.glob(f"{STAGE}*"):
        for earlier in stage.glob(f"{_EARLIER}*"):
            if not (place := out / earlier.name.removeprefix(_EARLIER)).exists():
                earlier.rename(place)
        shutil.rmtree(stage)


@contextlib.contextmanager
def locked(out: Path, busy: str) -> Iterator[None]:
    """Make a folder if need be, and hold it against other commands. `busy` says what such a one would be doing."""
    from filelock import FileLock, Timeout

    lock, is_new = FileLock(out / ".lock", blocking=False, mode=0o600), not out.exists()
    with _explained(out):
        out.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            lock.acquire()
        except Timeout:
            raise NextstopError(f"{busy} in {out}. Wait for it, or name another folder.") from None
    try:
        recover(out)
        yield
    finally:
        (out / ".lock").unlink(missing_ok=True)
        lock.release()
        if is_new and not any(out.iterdir()):
            out.rmdir()


def flush(*paths: Path) -> None:
    """Wait until files' content, and the names in folders, would outlast a power cut."""
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextlib.contextmanager
def _explained(out: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise CannotWriteError(f"Cannot write to {out}: {error.strerror}. Name another folder.") from None
