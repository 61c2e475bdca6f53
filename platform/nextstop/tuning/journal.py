"""The record of a study's trials in its folder. All that resuming needs follows from it."""

import contextlib
import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from nextstop.checkins.stream import Checkins
from nextstop.errors import NextstopError
from nextstop.files.atomic import locked, staged, write_private
from nextstop.files.result_folders import JOURNAL, STUDY_RESULTS, check_study_folder
from nextstop.policy import WordVectors
from nextstop.storage import settings_text
from nextstop.tuning.study import Study
from nextstop.tuning.trials import Trial, trials_csv


class _Record(BaseModel):
    format_version: Literal[1] = 1
    digests: dict[str, str]  # of what must be the same to resume
    trials: list[Trial]


class Journal:
    """Whole after every trial. Ray Tune's own snapshots are periodic and pickled, and leave out the scheduler."""

    def __init__(self, out: Path, study: Study, digests: dict[str, str], trials: list[Trial]) -> None:
        self._out, self._study, self._digests = out, study, digests
        self.trials = {trial.number: trial for trial in trials}

    @property
    def missing(self) -> list[int]:
        """The numbers of the trials that have yet to end."""
        return [number for number in range(1, self._study.trial_count + 1) if number not in self.trials]

    def begin(self) -> None:
        """Take the folder over: results that are there will not match the trials to come."""
        for name in STUDY_RESULTS:
            (self._out / name).unlink(missing_ok=True)
        self._write()

    def add(self, trial: Trial) -> None:
        self.trials[trial.number] = trial
        self._write()

    def _write(self) -> None:
        trials = [self.trials[number] for number in sorted(self.trials)]
        with staged(self._out, [JOURNAL, "trials.csv"]) as stage:
            write_private(stage / JOURNAL, _Record(digests=self._digests, trials=trials).model_dump_json().encode())
            write_private(stage / "trials.csv", trials_csv(trials, self._study.keys, self._study.file.metrics))


@contextlib.contextmanager
def open_journal(
    out: Path, study: Study, checkins: Checkins, word_vectors: WordVectors, resume: bool, force: bool
) -> Iterator[Journal]:
    """Hold the folder against other commands. Nothing in it changes before the journal's `begin`."""
    check_study_folder(out, resume, force)
    with locked(out, "A study is running"):
        digests = _digests(study, checkins, word_vectors)
        journal = Journal(out, study, digests, _read(out, digests) if resume and (out / JOURNAL).exists() else [])
        if journal.missing and (out / "report.html").exists() and not force:
            raise NextstopError(f"The study in {out} is over. Add --force to replace its result with a longer one's.")
        yield journal


def _read(out: Path, digests: dict[str, str]) -> list[Trial]:
    remedy = "or start afresh with --force in place of --resume"
    try:
        record = _Record.model_validate_json((out / JOURNAL).read_bytes())
    except (OSError, ValidationError):
        raise NextstopError(f"{out / JOURNAL} cannot be read. Restore it, {remedy}.") from None
    for what, digest in digests.items():
        if record.digests.get(what) != digest:
            raise NextstopError(f"The trials in {out} had {what}. Repeat the command that began them, {remedy}.")
    return record.trials


def _digests(study: Study, checkins: Checkins, word_vectors: WordVectors) -> dict[str, str]:
    """By what to call a mismatch. `samples` is left out, so that a study can be made longer."""
    design = study.file.model_dump(mode="json", exclude={"description", "preset", "settings", "samples", "parallel"})
    contents = {
        "another study": json.dumps([design, study.keys, study.parallel if study.file.search else None]).encode(),
        "other settings": "".join(settings_text(config) for config in (study.base, *study.presets.values())).encode(),
        "other check-ins": checkins.digest().encode(),
        "other word vectors": b"".join(word.encode() + word_vectors[word].tobytes() for word in sorted(word_vectors)),
    }
    return {what: hashlib.sha256(content).hexdigest() for what, content in contents.items()}
