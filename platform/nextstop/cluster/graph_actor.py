"""The graph actor: the one writer of a training run."""

from collections.abc import Sequence
from typing import NamedTuple

import ray

from nextstop.checkins.records import Place
from nextstop.checkins.stream import NO_CHECKINS, Checkins
from nextstop.config import Config
from nextstop.feed.events import Event
from nextstop.feed.follower import Snapshot
from nextstop.representation.feedback import Feedback
from nextstop.tensors import Tensors


class Bulletin(NamedTuple):
    """All that followers need for one block. Ray keeps one copy on each node, however many read it."""

    start: int  # the block's position in the stream
    learned: list[Event]  # from the block before
    block: Checkins


class Learned(NamedTuple):
    snapshot: Snapshot
    representation: Tensors
    moments: Tensors  # of the representation's optimisers


class GraphActor:
    """Publishes a block of check-ins, and applies it only once the runners are done with it.

    So its own graph is always the one from just before the current block, which is where a restarted runner must
    begin, and it learns the embeddings while the learner is busy with the policy.
    """

    def begin(self, config: Config, catalogue: Sequence[Place], start: Learned | None) -> None:
        """Start on a stream, or go on with one. Nothing of an earlier one remains."""
        from nextstop.feed.writer import Writer  # with torch-geometric, which only this process needs

        device = "cuda" if config.graph_gpus else "cpu"
        self._behind = self._block = NO_CHECKINS
        if start:
            self._writer = Writer(config, start.snapshot, start.representation, device)
            self._writer.representation.restore_moments(start.moments)
        else:
            self._writer = Writer(config, device=device)
            for place in catalogue:
                self._writer.apply(place)

    def publish(self, block: Checkins, feedback: Feedback | None) -> Bulletin:
        """Pass a block on, with what there is to learn from the one before. Only for that must the runners wait."""
        self.catch_up()
        writer, self._behind, self._block = self._writer, self._block, block
        start = writer.graph.position + len(self._behind)
        if not writer.learns_at(start):
            return Bulletin(start, [], block)
        self.catch_up()
        if feedback:
            writer.feed_back(feedback)
        return Bulletin(start, [each for each in (writer.learn(), writer.refit()) if each], block)

    def catch_up(self) -> None:
        """Apply the block before the current one, unless that is done."""
        for checkin in self._behind:
            self._writer.apply(checkin)
        self._behind = NO_CHECKINS

    def snapshot(self) -> Snapshot:
        self.catch_up()
        return self._writer.snapshot()

    def learned(self, is_final: bool) -> Learned:
        """At the end of the stream, discovery is fitted to all of it."""
        self.catch_up()
        if is_final:
            self._writer.refit(now=True)
        representation = self._writer.representation
        return Learned(self.snapshot(), representation.state(), representation.moments())


def start_graph_actor(name: str, cpus: float, gpus: float = 0) -> ray.actor.ActorHandle:
    return ray.remote(GraphActor).options(name=name, num_cpus=cpus, num_gpus=gpus).remote()
