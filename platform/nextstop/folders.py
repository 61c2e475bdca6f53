"""Writing results: whole or not at all, never over earlier ones unasked, and for the owner's eyes only."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

from nextstop.errors import NextstopError

REJECTED = "rejected.csv"
RUN_FILES = ("model", "config.yaml", "metrics.json", "predictions.parquet", "report.html", REJECTED)
COMPARISON_FILES = ("metrics.json", "predictions", "report.html", REJECTED)
STUDY_RESULTS = ("best.yaml", "metrics.json", "report.html")  # the report comes last, and so marks a study as over
JOURNAL = "journal.json"
CHECKPOINTS = ".checkpoints"
STAGE = ".unfinished-"
_EARLIER = "earlier-"


def open_private(path: Path) -> BinaryIO:
    return open(path, "wb", opener=lambda name, flags: os.open(name, flags, 0o600))


def write_private(path: Path, content: bytes) -> None:
    with open_private(path) as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def flush(*paths: Path) -> None:
    """So that files' content, and the names in folders, outlast a power cut."""
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def replace_private(path: Path, content: bytes) -> None:
    """Whenever the process dies, the file has its old content or its new."""
    write_private(draft := path.with_name(f".{path.name}"), content)
    draft.replace(path)


def check_free(out: Path, names: Sequence[str], force: bool) -> None:
    """Refuse a folder that holds one of the named results, unless forced."""
    if out.exists() and not out.is_dir():
        raise NextstopError(f"{out} is a file. Name a folder for the results.")
    if not force and any((out / name).exists() for name in names):
        raise NextstopError(f"{out} holds an earlier result. Name another folder, or add --force to replace it.")


def checkpoints_in(out: Path) -> list[Path]:
    """The whole ones, oldest first."""
    return sorted((out / CHECKPOINTS).glob("at-*"))


def check_run_folder(out: Path, resume: bool, force: bool) -> None:
    """As `check_free`, but a run that was begun there may be resumed."""
    was_begun = bool(checkpoints_in(out))
    if was_begun and not (resume or force):
        raise NextstopError(f"{out} holds an unfinished run. Add --resume to go on with it, or --force to replace it.")
    if resume and not (was_begun or force) and (out / "model").exists():
        raise NextstopError(f"The run in {out} is finished, so there is nothing to resume. Add --force to train anew.")
    check_free(out, RUN_FILES, force or was_begun)


def check_study_folder(out: Path, resume: bool, force: bool) -> None:
    """As `check_free`, but a study that was begun there may be resumed."""
    was_begun = (out / JOURNAL).is_file()
    if was_begun and not (resume or force or (out / "report.html").exists()):
        raise NextstopError(
            f"{out} holds an unfinished study. Add --resume to go on with it, or --force to replace it."
        )
    check_free(out, (JOURNAL, "trials.csv", REJECTED, *STUDY_RESULTS), force or (resume and was_begun))


@contextlib.contextmanager
def locked(out: Path, busy: str) -> Iterator[None]:
    """Make the folder if need be, and hold it against other commands. What a killed one left half written goes."""
    from filelock import FileLock, Timeout

    lock, is_new = FileLock(out / ".lock", blocking=False, mode=0o600), not out.exists()
    try:
        out.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise NextstopError(f"{busy} in {out}. Wait for it, or name another folder.") from None
    except OSError as error:
        raise NextstopError(f"Cannot write to {out}: {error.strerror}. Name another folder.") from None
    try:
        _put_back_earlier(out)
        yield
        for stage in out.glob(f"{STAGE}*"):
            shutil.rmtree(stage)
    finally:
        (out / ".lock").unlink(missing_ok=True)
        lock.release()
        if is_new and not any(out.iterdir()):
            out.rmdir()


def _put_back_earlier(out: Path) -> None:
    """A command that died between the two renames of `staged` left the only copy of a result in its stage."""
    for earlier in out.glob(f"{STAGE}*/{_EARLIER}*"):
        if not (place := out / earlier.name.removeprefix(_EARLIER)).exists():
            earlier.rename(place)


@contextlib.contextmanager
def staged(out: Path, names: Sequence[str], force: bool) -> Iterator[Path]:
    """A scratch folder whose content replaces the named results in `out` if all goes well. Other files there stay."""
    check_free(out, names, force)
    is_new = not out.exists()
    try:
        out.mkdir(mode=0o700, parents=True, exist_ok=True)
        stage = Path(tempfile.mkdtemp(prefix=STAGE, dir=out))
    except OSError as error:
        raise NextstopError(f"Cannot write to {out}: {error.strerror}. Name another folder.") from None
    try:
        yield stage
        flush(*stage.rglob("*"))
    except BaseException:
        shutil.rmtree(stage)
        if is_new and not any(out.iterdir()):
            out.rmdir()
        raise
    for name in names:
        if (out / name).exists():
            (out / name).rename(stage / f"{_EARLIER}{name}")
        if (stage / name).exists():
            (stage / name).rename(out / name)
    flush(out)
    shutil.rmtree(stage)
