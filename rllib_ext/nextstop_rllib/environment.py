"""The environment of one runner: the stream as its share of the users lives it."""

import zlib

import gymnasium as gym
import numpy as np
import ray

from nextstop.cluster.graph_actor import Bulletin
from nextstop.config import Config
from nextstop.feed.follower import Follower, Sighting
from nextstop.observation.observer import widths


def spaces(config: Config) -> tuple[gym.Space, gym.Space]:
    """Of one observation, and of the action: which candidate to recommend.

    Where every place is a candidate their number grows with the stream, and these give only the other sizes.
    """
    width, (state, features) = config.candidates.total, widths(config.policy.inputs, config.representation.dimensions)
    observation: dict[str, gym.Space] = {
        "state": gym.spaces.Box(-np.inf, np.inf, (state,), np.float32),
        "candidate_ids": gym.spaces.Box(-1, np.iinfo(np.int32).max, (width,), np.int32),
        "features": gym.spaces.Box(-np.inf, np.inf, (width, features), np.float16),
        "mask": gym.spaces.MultiBinary(width),
    }
    return gym.spaces.Dict(observation), gym.spaces.Discrete(width)


class ShardEnvironment:
    """Follows the graph actor, applying everyone's check-ins and observing its own users' just before they apply.

    A logged stream goes on whatever the action, so a whole block can be observed before any of it is acted on.
    """

    def __init__(self, config: Config, graph_actor: str, shard: int, scored_from: int) -> None:
        self._actor, self._shard, self._scored_from = ray.get_actor(graph_actor), shard, scored_from
        self.follower = Follower(config)
        self._observed: int | None = None  # the start of the latest block
        self._sightings: list[Sighting] = []

    def observe(self, bulletin: Bulletin) -> list[Sighting]:
        """The shard's sightings in the block that the actor published last. Asking twice gives the same."""
        if bulletin.start != self._observed:
            self._catch_up(bulletin)
            self._observed, self._sightings = None, []  # until the block is done, so that a failure starts afresh
            follower = self.follower
            for position, checkin in enumerate(bulletin.block, bulletin.start):
                if not self._is_mine(checkin.user_id):
                    follower.apply(checkin)
                elif sighting := follower.observe_and_apply(checkin, position >= self._scored_from):
                    self._sightings.append(sighting)
            self._observed = bulletin.start
        return self._sightings

    def _catch_up(self, bulletin: Bulletin) -> None:
        if self._observed is None or self.follower.graph.position != bulletin.start:
            self.follower = Follower(self.follower.config, ray.get(self._actor.snapshot.remote()))
        else:
            for event in bulletin.learned:
                self.follower.apply(event)

    def _is_mine(self, user_id: str) -> bool:
        return zlib.crc32(user_id.encode()) % self.follower.config.runners == self._shard
