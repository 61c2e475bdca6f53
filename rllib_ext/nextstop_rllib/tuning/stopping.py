"""Which trials of a search end early."""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

from ray.tune.schedulers import ASHAScheduler, FIFOScheduler

from nextstop.tuning.journal import Journal
from nextstop.tuning.study import Study
from nextstop.tuning.validation import EARLY_QUARTERS


class JournalASHA(FIFOScheduler):
    """ASHA with its rungs filled from the journal, since Tune's own forgets them when a study is interrupted."""

    def __init__(self, study: Study, journal: Journal) -> None:
        super().__init__()
        self._study, self._journal = study, journal

    def on_trial_result(self, tune_controller: Any, trial: Any, result: dict[str, Any]) -> str:
        forerunners = self._study.forerunners(trial.config["assignment"].number)
        rivals = [self._journal.trials[number].early for number in forerunners]
        return self.STOP if lags(self._study, result["early"], rivals) else self.CONTINUE


def lags(study: Study, early: Sequence[float | None], rivals: Sequence[Sequence[float | None]]) -> bool:
    """Return whether a trial's latest early score is in the worse half of those that got as far."""
    asha, decision = ASHAScheduler("quarters", "merit", "max", max_t=4, reduction_factor=2), None
    for index, scores in enumerate([*rivals, early]):
        trial, decision = SimpleNamespace(trial_id=index), None
        asha.on_trial_add(None, trial)
        for quarters, score in zip(EARLY_QUARTERS, scores, strict=False):
            if score is not None:
                decision = asha.on_trial_result(None, trial, {"quarters": quarters, "merit": study.merit(score)})
    return decision == asha.STOP
