"""What the folders of runs, comparisons and studies hold, and when a command may write to one."""

from collections.abc import Sequence
from pathlib import Path

from nextstop.errors import NextstopError

REJECTED = "rejected.csv"
RUN_FILES = ("model", "config.yaml", "metrics.json", "predictions.parquet", "report.html", REJECTED)
COMPARISON_FILES = ("metrics.json", "predictions", "report.html", REJECTED)
STUDY_RESULTS = ("best.yaml", "metrics.json", "report.html")  # the report comes last, and so marks a study as over
JOURNAL = "journal.json"
CHECKPOINTS = ".checkpoints"


def check_free(out: Path, names: Sequence[str], force: bool) -> None:
    """Refuse a folder that holds one of the named results, unless forced."""
    if out.exists() and not out.is_dir():
        raise NextstopError(f"{out} is a file. Name a folder for the results.")
    if not force and any((out / name).exists() for name in names):
        raise NextstopError(f"{out} holds an earlier result. Name another folder, or add --force to replace it.")


def checkpoints_in(out: Path) -> list[Path]:
    """Return the whole checkpoints of a run, oldest first."""
    return sorted((out / CHECKPOINTS).glob("at-*"))


def check_run_folder(out: Path, resume: bool, force: bool) -> None:
    """Refuse a folder that holds a run, unless that is to be resumed or replaced."""
    was_begun = bool(checkpoints_in(out))
    if was_begun and not (resume or force):
        raise NextstopError(f"{out} holds an unfinished run. Add --resume to go on with it, or --force to replace it.")
    if resume and not (was_begun or force) and (out / "model").exists():
        raise NextstopError(f"The run in {out} is finished, so there is nothing to resume. Add --force to train anew.")
    check_free(out, RUN_FILES, force or was_begun)


def check_study_folder(out: Path, resume: bool, force: bool) -> None:
    """Refuse a folder that holds a study, unless that is to be resumed or replaced."""
    was_begun = (out / JOURNAL).is_file()
    if was_begun and not (resume or force or (out / "report.html").exists()):
        raise NextstopError(
            f"{out} holds an unfinished study. Add --resume to go on with it, or --force to replace it."
        )
    check_free(out, (JOURNAL, "trials.csv", REJECTED, *STUDY_RESULTS), force or (resume and was_begun))
