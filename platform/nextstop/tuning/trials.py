"""What a trial is to run, what came of it, and `trials.csv`."""

import csv
import io
import json
from collections.abc import Iterable, Sequence
from typing import Any, Literal

from nextstop.evaluation.metrics import Scores
from nextstop.settings import Settings
from nextstop.tuning.designs import Variant


class Assignment(Settings):
    number: int
    variant: Variant
    seed: int
    subset: int


class Trial(Assignment):
    """One that has ended."""

    status: Literal["finished", "stopped", "failed"]
    seconds: float

    early: tuple[float | None, ...] = ()
    """The study's metric on the stretches before the validation slice, for ASHA."""

    scores: Scores | None = None
    """On the validation slice, if it finished."""

    cause: str = ""
    """Of its failure."""

    def score(self, metric: str) -> float | None:
        return self.scores[metric] if self.scores else None


def trials_csv(trials: Iterable[Trial], keys: Sequence[str], metrics: Sequence[str]) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(["trial", "status", *keys, "seed", "subset", *metrics, "seconds", "cause"])
    for trial in trials:
        settings, scores = map(trial.variant.get, keys), map(trial.score, metrics)
        cells = *settings, trial.seed, trial.subset, *scores, round(trial.seconds, 1), trial.cause
        writer.writerow([trial.number, trial.status, *map(_cell, cells)])
    return text.getvalue().encode(errors="replace")


def spelled(value: Any) -> str:
    """Return a setting's value, short enough for a label."""
    return value if isinstance(value, str) else f"{value:.3g}" if isinstance(value, float) else json.dumps(value)


def described(variant: Variant) -> str:
    return " ".join(f"{key}={spelled(value)}" for key, value in variant.items())


def _cell(value: Any) -> Any:
    if isinstance(value, str) and value and not value[0].isalnum():
        return f"'{value}"  # a spreadsheet might run it as a formula
    return json.dumps(value) if isinstance(value, list) else value
