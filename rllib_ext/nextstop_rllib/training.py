"""From check-ins to a run folder."""

import contextlib
import errno
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from nextstop.checkins.findings import list_any_rejected
from nextstop.checkins.stream import Checkins
from nextstop.cluster.capacity import Demand, session_for
from nextstop.cluster.watchdog import RayLostError
from nextstop.config import Config
from nextstop.errors import NextstopError
from nextstop.evaluation import Metrics, StreamProtocol, first_held_out
from nextstop.evaluation.predictions import join_predictions
from nextstop.evaluation.report.pages import write_results
from nextstop.feedback import GivenList
from nextstop.files.result_folders import checkpoints_in
from nextstop.graph import snapshot
from nextstop.numerics.determinism import one_thread
from nextstop.policy import read_word_vectors
from nextstop.storage import open_checkpoints, staged_run
from nextstop_rllib.build import algorithm_for

_CANNOT_WRITE = errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EFBIG
_NO_ROUTE = errno.ENETDOWN, errno.ENETUNREACH, errno.EHOSTUNREACH


def train(
    checkins: Checkins,
    out: str | Path,
    config: Config | None = None,
    *,
    word_vectors: str | Path | None = None,
    feedback: Sequence[GivenList] = (),
    address: str | None = None,
    resume: bool = False,
    force: bool = False,
    progress: Callable[[int], object] = lambda position: None,
) -> Metrics:
    """Learn from all the check-ins, scoring the held-out part first, and write the run folder `out`.

    `word_vectors` is a GloVe file. `address` is a Ray cluster to join; without one, a local Ray runs for the length
    of the call. `resume` goes on from the last checkpoint in `out`. `progress` is told how many check-ins are done.
    `feedback` are a live state's lists, which the feedback head learns from.
    """
    config, out = (config or Config()).with_room_for(checkins.place_count), Path(out)
    if not len(checkins):
        raise NextstopError("There are no check-ins to train on.")
    if checkins.findings.stand_in_calendar:  # the order of its days is unknown, so there is no "next" to score
        config = config.model_copy(update={"holdout": 0.0})
    words = read_word_vectors(word_vectors, checkins.categories) if word_vectors else {}
    scored_from, name = first_held_out(len(checkins), config.holdout), out.resolve().name
    with _explained(out), open_checkpoints(out, checkins.digest(), config.checkpoint_s, resume, force) as checkpoints:
        if start := checkpoints.latest(config, words):
            config = config.model_copy(update={"policy": start.model.config.policy})
        with (
            one_thread(),
            StreamProtocol(checkins, scored_from, config.preset, words) as scores,
            session_for(Demand.of_training(config), address, out / "ray.log"),
            algorithm_for(checkins, config, words) as algorithm,
        ):
            if start:
                algorithm.resume(start)
                scores.restore(start.position, start.scores)
            del start
            scores.write_predictions_to(checkpoints.predictions_from(algorithm.position))
            for block, experience in algorithm.blocks():
                scores.add(block, experience)
                if checkpoints.is_due and algorithm.position < len(checkins):
                    scores.write_predictions_to(None)
                    checkpoints.save(lambda: algorithm.checkpoint(name)._replace(scores=scores.state()))
                    scores.write_predictions_to(checkpoints.predictions_from(algorithm.position))
                progress(algorithm.position)
            algorithm.env_runner_group.stop()  # their graphs' memory is better spent on the last fit of discovery
            model = algorithm.to_model(name)
            graph = snapshot.restore(model.snapshot.graph, config.graph, config.privacy)
            if feedback:
                from nextstop_rllib.feedback import with_feedback  # it imports RLlib, which is slow

                model = with_feedback(model, graph, feedback)
        with staged_run(model, out, force=True) as stage:
            join_predictions(checkpoints.predictions, stage / "predictions.parquet")
            list_any_rejected(checkins.findings, stage)
            return write_results(stage, name, scores, graph)


@contextlib.contextmanager
def _explained(out: Path) -> Iterator[None]:
    """What can befall a long run, and the way on."""
    from ray.exceptions import ObjectLostError, OutOfMemoryError, RayActorError

    try:
        yield
    except (OSError, RayLostError, RayActorError, ObjectLostError, OutOfMemoryError) as error:
        way_on = " To go on from the last checkpoint, repeat the command with --resume." * bool(checkpoints_in(out))
        raise NextstopError(_cause(error, out) + way_on) from error


def _cause(error: Exception, out: Path) -> str:
    from ray.exceptions import RayTaskError

    see = f"See {out / 'ray.log'}."
    if isinstance(error, RayLostError):
        return str(error)
    if isinstance(error, RayTaskError):  # it has the type of its cause too, but that befell another process
        return f"One of the run's processes failed with {type(error.cause).__name__}: {error.cause}. {see}"
    if not isinstance(error, OSError):
        return f"One of the run's processes died, perhaps for lack of memory. {see}"
    reason = str(error.strerror or error).rstrip(".") or type(error).__name__
    if isinstance(error, ConnectionError | TimeoutError) or error.errno in _NO_ROUTE:
        return f"A connection to Ray was lost or timed out: {reason}. {see}"
    if error.errno in _CANNOT_WRITE:
        return f"Cannot write to {error.filename or out}: {reason}."
    return f"Cannot use {error.filename}: {reason}." if error.filename else f"The run failed: {reason}."
