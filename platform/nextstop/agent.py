"""Predict, then learn, in one process. RLlib spreads these same steps over several."""

import math
from collections.abc import Collection, Iterator

from nextstop.acting import act, feedback_of, new_replay
from nextstop.checkins.records import Checkin, Place
from nextstop.checkins.stream import Checkins
from nextstop.config import Config
from nextstop.feed.events import Erasure, NewPlace
from nextstop.feed.follower import Sighting
from nextstop.feed.tombstones import Tombstone, TombstoneMatcher, Tombstones, tombstones_for
from nextstop.feed.writer import Writer
from nextstop.graph.entities import Entity
from nextstop.graph.erasure import footprint
from nextstop.model import Model, new_policy
from nextstop.policy.experience import Experience
from nextstop.policy.policy import Policy
from nextstop.policy.similarity import CategorySimilarity, WordVectors
from nextstop.policy.trainer import Trainer


class Agent:
    """Every check-in changes the graph at once. Embeddings and policy learn whenever a block of them is complete."""

    def __init__(self, writer: Writer, policy: Policy, word_vectors: WordVectors, name: str, revision: int) -> None:
        self.writer, self.policy, self.name, self.revision = writer, policy, name, revision
        self.config = config = writer.config
        self.similarity = CategorySimilarity(word_vectors)
        self.replay, self.tombstones = new_replay(config), Tombstones()
        self._trainer = Trainer(policy)
        self._sightings: list[Sighting] = []
        self._learned_to, self._has_erased = writer.graph.position, False
        writer.graph.on_exit.append(self._forget)

    @classmethod
    def untrained(cls, config: Config, word_vectors: WordVectors | None = None) -> "Agent":
        return cls(Writer(config), new_policy(config), word_vectors or {}, config.preset, 0)

    @classmethod
    def of(cls, model: Model) -> "Agent":
        writer = Writer(model.config, model.snapshot, model.representation)
        agent = cls(writer, model.policy(), model.word_vectors, model.name, model.revision)
        agent.tombstones.extend(model.tombstones)
        return agent

    def to_model(self) -> Model:
        self._relink()
        return Model(
            name=self.name,
            revision=self.revision,
            config=self.config,
            snapshot=self.writer.snapshot(),
            weights=self.policy.weights(),
            representation=self.writer.representation.state(),
            word_vectors=self.similarity.word_vectors,
            tombstones=tuple(self.tombstones),
        )

    def run(self, checkins: Checkins, scored_from: float = math.inf) -> Iterator[tuple[Checkins, Experience | None]]:
        """Go through a stream, giving each block's check-ins and what was predicted for them."""
        for place in checkins.catalogue:
            self.apply(place)
        for number, block in enumerate(checkins.blocks(self.config.block)):
            for position, checkin in enumerate(block, number * self.config.block):
                self.observe(checkin, position >= scored_from)
            yield block, self.learn()

    def observe(self, checkin: Checkin, is_scored: bool = False) -> bool:
        """Note what could have been recommended, then apply the check-in. Return whether it was news."""
        position = self.writer.graph.position
        if sighting := self.writer.observe_and_apply(checkin, is_scored):
            self._sightings.append(sighting)
        return self.writer.graph.position > position

    def apply(self, event: Checkin | Place | NewPlace | Erasure) -> bool:
        if isinstance(event, Erasure):
            self._act()  # while the places that the sightings name are all still there
            self._has_erased = True
        return self.writer.apply(event)

    def erase(self, user_ids: Collection[str]) -> int:
        """Erase users as of now, and return how many of them were known."""
        graph = self.writer.graph
        known = sum(user_id in graph.users for user_id in set(user_ids))
        erasure = Erasure(tuple(user_ids), tuple(footprint(graph, user_ids).private))
        self.tombstones.extend(tombstones_for(graph, erasure, self.tombstones.salt))
        self.apply(erasure)
        return known

    def adopt(self, stones: Collection[Tombstone]) -> int:
        """Carry out erasures that were made elsewhere, and return how many of their users were known."""
        graph, known = self.writer.graph, 0
        for event in TombstoneMatcher(graph).events([stone for stone in stones if stone not in self.tombstones]):
            known += sum(user_id in graph.users for user_id in event.user_ids) if isinstance(event, Erasure) else 0
            self.apply(event)
        self.tombstones.extend(stones)
        return known

    @property
    def is_due(self) -> bool:
        return self.writer.graph.position - self._learned_to >= self.config.block

    def learn(self) -> Experience | None:
        """Predict the check-ins observed so far with the weights from before them, then learn from them."""
        experience = self._act()
        self.writer.learn()
        self._relink()
        self.writer.refit()
        self.replay.train(self._learned_to, self.writer.graph.position, self._trainer.update)
        self._learned_to = self.writer.graph.position
        self.revision += 1
        return experience

    def _act(self) -> Experience | None:
        sightings, self._sightings = self._sightings, []
        if experience := act(self.policy, self.writer, sightings, self.similarity):
            rewards = self.replay.add(experience)
            if feedback := feedback_of(self.config, self.policy, experience, rewards):
                self.writer.feed_back(feedback)
        return experience

    def _relink(self) -> None:
        """Once for many erasures, and always before the atlas is stored."""
        if self._has_erased and (atlas := self.writer.relinked()):
            self.writer.apply(atlas)
        self._has_erased = False

    def _forget(self, kind: Entity, row: int) -> None:
        if kind == Entity.USER:
            self.replay.forget(row)
