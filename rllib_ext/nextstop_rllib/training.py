"""From check-ins to a run folder."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from nextstop.checkins.findings import write_rejected
from nextstop.checkins.stream import Checkins
from nextstop.cluster.session import ray_session
from nextstop.config import Config
from nextstop.errors import NextstopError
from nextstop.evaluation.comparison import OnBlock
from nextstop.evaluation.metrics import Metrics
from nextstop.evaluation.protocols import first_held_out
from nextstop.evaluation.results import write_results
from nextstop.evaluation.stream import StreamProtocol
from nextstop.folders import RUN_FILES, staged, write_private
from nextstop.graph.graph import Graph
from nextstop.model import Model
from nextstop.policy.experience import Experience
from nextstop.policy.policy import one_thread
from nextstop.policy.similarity import WordVectors, read_word_vectors


def train(
    checkins: Checkins,
    out: str | Path,
    config: Config | None = None,
    *,
    word_vectors: str | Path | None = None,
    address: str | None = None,
    force: bool = False,
    progress: Callable[[int], object] = lambda position: None,
) -> Metrics:
    """Learn from all the check-ins, scoring the held-out part first, and write the run folder `out`.

    `word_vectors` is a GloVe file. `address` is a Ray cluster to join; without one, a local Ray runs for the length
    of the call. `progress` is told how many check-ins are done.
    """
    config, out = config or Config(), Path(out)
    if not len(checkins):
        raise NextstopError("There are no check-ins to train on.")
    if checkins.findings.stand_in_calendar:  # the order of its days is unknown, so there is no "next" to score
        config = config.model_copy(update={"holdout": 0.0})
    words = read_word_vectors(word_vectors, checkins.categories) if word_vectors else {}
    with staged(out, RUN_FILES, force) as stage, one_thread():
        graph, scored_from = Graph(config.graph, config.privacy), first_held_out(len(checkins), config.holdout)
        with StreamProtocol(
            checkins, scored_from, config.preset, graph, words, stage / "predictions.parquet"
        ) as scores:

            def on_block(block: Checkins, experience: Experience | None) -> None:
                scores.add(block, experience)
                progress(scores.history.position)

            with ray_session(address, cpus=config.runners + 1, log=out / "ray.log"):
                model = replace(learn(checkins, config, words, on_block), name=out.resolve().name)
        model.write(stage / "model")
        write_private(stage / "config.yaml", model.config.to_yaml().encode())
        if len(checkins.findings.rejected) or len(checkins.findings.rejected_places):
            write_rejected(checkins.findings, stage / "rejected.csv")
        return write_results(stage, model.name, scores)


def learn(
    checkins: Checkins, config: Config, word_vectors: WordVectors, on_block: OnBlock, graph_actor: str | None = None
) -> Model:
    """Run the RLlib algorithm over a whole stream, on a Ray that is running. Name a graph actor to borrow it."""
    from nextstop_rllib.algorithm import NextstopConfig  # slow to import, so only once the input has passed
    from nextstop_rllib.compact import build_compact

    if graph_actor:
        algorithm = build_compact(checkins, config, word_vectors, graph_actor)
    else:
        algorithm = NextstopConfig().for_stream(checkins, config, word_vectors).build_algo()
    try:
        while (start := algorithm.position) < len(checkins):
            algorithm.step()  # `train` would add a deep copy of the config for every block
            on_block(checkins[start : algorithm.position], algorithm.experience)
        return algorithm.to_model(config.preset)
    finally:
        algorithm.stop()
