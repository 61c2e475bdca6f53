"""The graph actor: the one writer of a training run."""

import numpy as np
import ray
from numpy.typing import NDArray

from nextstop.checkins.stream import Checkins
from nextstop.config import Config
from nextstop.feed.events import Event, Feed
from nextstop.feed.follower import Snapshot
from nextstop.representation.feedback import Feedback


class GraphActor:
    """Publishes a block of check-ins, and applies it only once the runners are done with it.

    So its own graph is always the one from just before the current block, which is where a restarted runner must
    begin, and it learns the embeddings while the learner is busy with the policy.
    """

    def begin(self, config: Config, stream: Checkins) -> None:
        """Start on a stream with an empty graph. Nothing of an earlier one remains."""
        from nextstop.feed.writer import Writer  # with torch-geometric, which only this process needs

        self._writer, self._stream, self._feed = Writer(config), stream, Feed[Event]()
        self._applied = 0  # the number of the first event that the writer has not applied
        for place in stream.catalogue:
            self._writer.apply(place)

    def publish(self, start: int, stop: int, feedback: Feedback | None) -> None:
        """Learn from the block before and its feedback, then put the new embeddings and these check-ins on the feed."""
        for event in self._feed.since(self._applied) or []:
            self._writer.apply(event)
        self._feed.drop_before(self._feed.end)
        if feedback:
            self._writer.feed_back(feedback)
        self._feed.extend(update for update in (self._writer.learn(), self._writer.refit()) if update)
        self._applied = self._feed.end
        self._feed.extend(self._stream[start:stop])

    def since(self, number: int | None) -> tuple[Snapshot | None, list[Event], int]:
        """The events from that number on, after a snapshot if the caller needs one, and the number to ask for next."""
        if number is not None and (events := self._feed.since(number)) is not None:
            return None, events, self._feed.end
        return self._writer.snapshot(), self._feed.since(self._applied) or [], self._feed.end

    def learned(self) -> tuple[Snapshot, dict[str, NDArray[np.float32]]]:
        """At the end of the stream, with discovery fitted to all of it."""
        self._writer.refit(now=True)
        return self._writer.snapshot(), self._writer.representation.state()


def start_graph_actor(name: str, cpus: float) -> ray.actor.ActorHandle:
    return ray.remote(GraphActor).options(name=name, num_cpus=cpus).remote()
