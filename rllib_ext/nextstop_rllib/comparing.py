"""From a task and some methods to a folder of results."""

import contextlib
import functools
import uuid
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from nextstop.cluster.session import ray_session
from nextstop.evaluation import comparison
from nextstop.evaluation.comparison import Method, Train
from nextstop.evaluation.metrics import Metrics
from nextstop.evaluation.protocols import PAPER_CHECKINS, Task
from nextstop.evaluation.results import write_comparison
from nextstop.folders import COMPARISON_FILES, staged
from nextstop.policy.policy import one_thread
from nextstop.policy.similarity import read_word_vectors
from nextstop_rllib.training import learn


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
        if runners := max((method.config.runners for method in methods if method.baseline is None), default=0):
            stack.enter_context(ray_session(address, cpus=runners + 1, log=Path(out) / "ray.log"))
            if runners == 1 and len(task.stream) <= PAPER_CHECKINS:
                train = functools.partial(learn, graph_actor=stack.enter_context(_graph_actor()))
        (stage / "predictions").mkdir(mode=0o700)
        metrics = comparison.compare(task, methods, seeds, train, words, stage / "predictions", announce)
        write_comparison(stage, task, metrics)
    return metrics


@contextlib.contextmanager
def _graph_actor() -> Iterator[str]:
    """The name of one that short runs can take turns with. It ends with its handle."""
    from nextstop.cluster.graph_actor import start_graph_actor  # with Ray, which baselines alone do without

    actor = start_graph_actor(name := f"graph-{uuid.uuid4().hex}", cpus=1)
    yield name
    del actor
