"""From a task and some methods to a folder of results."""

import contextlib
import functools
from collections.abc import Callable, Sequence
from pathlib import Path

from nextstop.checkins.findings import list_any_rejected
from nextstop.cluster.capacity import Demand, session_for
from nextstop.evaluation import Metrics, Task, comparison
from nextstop.evaluation.comparison import Method, Train
from nextstop.evaluation.protocols.tasks import PAPER_CHECKINS
from nextstop.evaluation.report.pages import write_comparison
from nextstop.files.atomic import staged
from nextstop.files.result_folders import COMPARISON_FILES, check_free
from nextstop.numerics.determinism import one_thread
from nextstop.policy import read_word_vectors
from nextstop_rllib.build import learn


def compare(
    task: Task,
    methods: Sequence[Method],
    out: str | Path,
    *,
    seeds: int | None = None,
    word_vectors: str | Path | None = None,
    address: str | None = None,
    force: bool = False,
    announce: Callable[[str], object] = lambda run: None,
) -> Metrics:
    """Presets train on RLlib, and Ray starts only if there is one. Baselines run in this process, on one thread."""
    words = read_word_vectors(word_vectors, task.stream.categories) if word_vectors else {}
    seeds = seeds or task.default_seeds
    check_free(Path(out), COMPARISON_FILES, force)
    with staged(Path(out), COMPARISON_FILES) as stage, one_thread(), contextlib.ExitStack() as stack:
        train: Train = learn
        if demands := [Demand.of_training(method.config) for method in methods if method.baseline is None]:
            demand = max(demands, key=lambda each: (sum(each.gpus), len(each.gpus)))
            stack.enter_context(session_for(demand, address, Path(out) / "ray.log"))
            if demand.gpus == [0, 0] and len(task.stream) <= PAPER_CHECKINS:
                train = functools.partial(learn, in_process=True)
        (stage / "predictions").mkdir(mode=0o700)
        metrics = comparison.compare(task, methods, seeds, train, words, stage / "predictions", announce)
        list_any_rejected(task.stream.findings, stage)
        write_comparison(stage, task, metrics)
    return metrics
