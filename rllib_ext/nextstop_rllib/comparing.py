"""From a task and some methods to a folder of results."""

import contextlib
import functools
import uuid
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from nextstop.checkins.findings import list_any_rejected
from nextstop.cluster.capacity import Demand, session_for
from nextstop.evaluation import comparison
from nextstop.evaluation.comparison import Method, Train
from nextstop.evaluation.metrics import Metrics
from nextstop.evaluation.protocols import PAPER_CHECKINS, Task
from nextstop.evaluation.results import write_comparison
from nextstop.folders import COMPARISON_FILES, staged
from nextstop.policy.similarity import read_word_vectors
from nextstop.repeatable import one_thread
from nextstop_rllib.learning import learn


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
    with staged(Path(out), COMPARISON_FILES, force) as stage, one_thread(), contextlib.ExitStack() as stack:
        train: Train = learn
        if demands := [Demand.of_training(method.config) for method in methods if method.baseline is None]:
            demand = max(demands, key=lambda each: (sum(each.gpus), len(each.gpus)))
            stack.enter_context(session_for(demand, address, Path(out) / "ray.log"))
            if demand.gpus == [0, 0] and len(task.stream) <= PAPER_CHECKINS:
                train = functools.partial(learn, graph_actor=stack.enter_context(_graph_actor()))
        (stage / "predictions").mkdir(mode=0o700)
        metrics = comparison.compare(task, methods, seeds, train, words, stage / "predictions", announce)
        list_any_rejected(task.stream.findings, stage)
        write_comparison(stage, task, metrics)
    return metrics


@contextlib.contextmanager
def _graph_actor() -> Iterator[str]:
    """The name of one that short runs can take turns with. It ends with its handle."""
    from nextstop.cluster.graph_actor import start_graph_actor  # with Ray, which baselines alone do without

    actor = start_graph_actor(name := f"graph-{uuid.uuid4().hex}", cpus=1)
    yield name
    del actor
