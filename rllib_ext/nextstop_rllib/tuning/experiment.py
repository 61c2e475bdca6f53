"""One run of Ray Tune, over the trials that a journal lacks."""

import contextlib
import logging
import pickle
import shutil
import signal
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from ray import tune
from ray.exceptions import RayActorError

from nextstop.cluster.capacity import possible_nodes
from nextstop.cluster.overrides import environment
from nextstop.tuning.journal import Journal
from nextstop.tuning.trials import Trial
from nextstop_rllib.curves import CurveWriter
from nextstop_rllib.tuning.searching import StudySearcher
from nextstop_rllib.tuning.stopping import JournalASHA
from nextstop_rllib.tuning.trainable import GeoALMWorker, TrialInputs, TrialWorker

CURVES_FOLDER = "tensorboard"


def run_trials(inputs: TrialInputs, journal: Journal, out: Path, on_trial: Callable[[Trial], object]) -> None:
    """Ray must be running. Tune insists on files of its own, which go when it ends. Each trial's curves stay."""
    study, scratch = inputs.study, out / ".tune"
    if not journal.trials:
        shutil.rmtree(out / CURVES_FOLDER, ignore_errors=True)
    (out / CURVES_FOLDER).mkdir(mode=0o700, exist_ok=True)
    worker = GeoALMWorker if study.file.protocol == "unvisited" else TrialWorker
    with _contained(scratch):
        # Not a `Tuner`, which would pickle `on_trial` to disk, with whatever check-ins it refers to.
        tune.run(
            tune.with_parameters(worker, inputs=inputs),
            resources_per_trial=inputs.resources,
            name="study",
            num_samples=len(journal.missing),
            search_alg=StudySearcher(study, journal),
            scheduler=JournalASHA(study, journal) if study.stops_early else None,
            callbacks=[_Recorder(journal, on_trial), _Curves(out / CURVES_FOLDER)],
            reuse_actors=True,
            raise_on_failed_trial=False,
            storage_path=str(scratch.resolve()),
            trial_dirname_creator=lambda trial: trial.trial_id,
            verbose=0,
        )
    if journal.missing:  # Tune takes Ctrl-C as a request to wind down, and returns as usual
        raise KeyboardInterrupt


@contextlib.contextmanager
def _contained(scratch: Path) -> Iterator[None]:
    """Keep Tune from printing, and from leaving anything behind."""
    cpus = sum(node.cpus for node in possible_nodes())
    settings = {
        "RAY_AIR_NEW_OUTPUT": "0",  # the new one prints a banner even at verbosity 0
        "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
        "TUNE_MAX_PENDING_TRIALS_PG": str(max(1, int(cpus))),  # so that workers, and the nodes for them, start together
    }
    with environment(**settings), contextlib.ExitStack() as stack:
        stack.callback(shutil.rmtree, scratch, ignore_errors=True)
        scratch.mkdir(mode=0o700, exist_ok=True)
        analysis = logging.getLogger("ray.tune.analysis")  # warns of each file that those loggers did not write
        stack.callback(analysis.setLevel, analysis.level)
        analysis.setLevel(logging.ERROR)
        if threading.current_thread() is threading.main_thread():  # Tune never gives Ctrl-C back
            stack.callback(signal.signal, signal.SIGINT, signal.getsignal(signal.SIGINT))
        yield


class _Recorder(tune.Callback):
    def __init__(self, journal: Journal, on_trial: Callable[[Trial], object]) -> None:
        self._journal, self._on_trial = journal, on_trial
        self._ended: list[Trial] = []

    def on_step_end(self, iteration: int, trials: list[Any], **info: Any) -> None:
        """Here an error ends the study. In `on_trial_complete`, Tune would blame the trial for it."""
        while self._ended:
            self._journal.add(trial := self._ended.pop(0))
            self._on_trial(trial)

    def on_trial_complete(self, iteration: int, trials: list[Any], trial: Any, **info: Any) -> None:
        scores = trial.last_result.get("scores")
        self._record(trial, status="finished" if scores else "stopped", scores=scores)

    def on_trial_error(self, iteration: int, trials: list[Any], trial: Any, **info: Any) -> None:
        self._record(trial, status="failed", cause=_cause(trial))

    def _record(self, trial: Any, **ending: Any) -> None:
        seconds, early = trial.last_result.get("seconds", 0.0), trial.last_result.get("early", ())
        self._ended.append(Trial(**dict(trial.config["assignment"]), seconds=seconds, early=early, **ending))


class _Curves(tune.Callback):
    def __init__(self, folder: Path) -> None:
        self._folder, self._curves = folder, dict[int, CurveWriter]()

    def on_trial_result(self, iteration: int, trials: list[Any], trial: Any, result: Any, **info: Any) -> None:
        number = trial.config["assignment"].number
        if number not in self._curves:  # an interrupted study runs an unfinished trial again
            shutil.rmtree(self._folder / f"trial-{number}", ignore_errors=True)
            self._curves[number] = CurveWriter(self._folder / f"trial-{number}")
        for position, figures in result["curve"]:
            self._curves[number].add(position, figures)

    def on_trial_complete(self, iteration: int, trials: list[Any], trial: Any, **info: Any) -> None:
        if writer := self._curves.pop(trial.config["assignment"].number, None):
            writer.close()

    on_trial_error = on_trial_complete


def _cause(trial: Any) -> str:
    """One line. The traceback is in ray.log."""
    # Not `get_pickled_error`, which looks where Tune has yet to copy this file.
    error = pickle.loads(Path(trial.pickled_error_file).read_bytes()) if trial.pickled_error_file else None
    while cause := getattr(error, "cause", None):  # Ray wraps an error once for each process that it crosses
        error = cause
    if error is None or isinstance(error, RayActorError):
        return "One of its processes died, perhaps for lack of memory."
    return f"{type(error).__name__}: {error}".splitlines()[0][:300]
