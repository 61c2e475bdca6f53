"""Learning from the live check-ins, off the request path, through the library's own steps."""

import copy
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from nextstop.acting import act, feedback_of, new_replay
from nextstop.checkins.records import Checkin, Place
from nextstop.discovery.atlas import Atlas
from nextstop.feed.events import Erasure, NewPlace
from nextstop.feed.follower import Sighting
from nextstop.feed.writer import Writer
from nextstop.graph.entities import Entity
from nextstop.model import Model
from nextstop.policy.experience import Experience
from nextstop.policy.policy import Weights
from nextstop.policy.similarity import CategorySimilarity
from nextstop.policy.trainer import Trainer
from nextstop.representation.vectors import Rows
from nextstop_serve.gate import Standing, Trial, reciprocal_ranks
from nextstop_serve.messages import Embeddings, Lesson, LiveEvent
from nextstop_serve.scoreboard import Scoreboard, by_most_visited

USER_SHARE = 1 / 16  # the most that one user gives to a round of learning
NEWCOMER_SHARE = 1 / 2  # and all who are not established, together


class Learner:
    """Follows the feed, scores each check-in with the served weights, and only then learns from it."""

    def __init__(self, model: Model, learn: bool) -> None:
        self._writer, self._learn = Writer(model.config, model.snapshot, model.representation), learn
        self._block, self._similarity = model.config.block, CategorySimilarity(model.word_vectors)
        self._served, self._student = model.policy(), model.policy()
        self.replay, self._trainer = new_replay(model.config), Trainer(self._student)
        self._standing = Standing(self._writer.graph)
        self._trial: Trial | None = None
        self._sightings: list[Sighting] = []
        self._round: Counter[int] = Counter()  # by user: rows put in the replay memory since the last updates
        self._newcomers = 0  # of those rows
        self._position = self._embedded_to = self._writer.graph.position
        self._scoreboard, self._counted = Scoreboard(), list[float]()  # how counting did on the sightings
        self._verdicts: list[bool] = []
        self._writer.graph.on_exit.append(self._forget)

    def take(self, events: Sequence[LiveEvent]) -> Lesson:
        """Embeddings and weights on the feed are this learner's own, so it passes over them."""
        embeddings, atlas, weights = [], None, None
        for event in events:
            if isinstance(event, Checkin):
                counted = by_most_visited(self._writer.graph, event)
                if sighting := self._writer.observe_and_apply(event):
                    self._sightings.append(sighting)
                    self._counted.append(counted)
            elif isinstance(event, Place | NewPlace | Erasure):
                self._score()  # while the places that the sightings name are all still there
                self._writer.apply(event)
            elif isinstance(event, Atlas) and event.position >= self._writer.atlas.position:
                self._writer.apply(event)  # counted again after an erasure
            if self._learn and self._writer.graph.position - self._embedded_to >= self._block:
                self._score()
                embeddings += self._embed()
                atlas = self._writer.refit() or atlas
                weights = self._train() or weights
        self._score()
        verdicts, self._verdicts = self._verdicts, []
        return Lesson(embeddings, atlas, weights, verdicts, self._scoreboard.scores())

    def _score(self) -> None:
        sightings, counted, self._sightings, self._counted = self._sightings, self._counted, [], []
        if experience := act(self._served, self._writer, sightings, self._similarity):
            served = reciprocal_ranks(self._served, experience)
            self._scoreboard.add(served, counted)
            established = self._standing.of(experience.user)
            if self._trial:
                self._trial.add(experience, served, established)
            if self._learn:
                self._remember(experience, established)

    def _remember(self, experience: Experience, established: NDArray[np.bool_]) -> None:
        kept = []
        for row, user in enumerate(experience.user.tolist()):
            if self._round[user] < USER_SHARE * self._block and (
                established[row] or self._newcomers < NEWCOMER_SHARE * self._block
            ):
                self._round[user] += 1
                self._newcomers += not established[row]
                kept.append(row)
        if kept:
            experience = experience.take(np.array(kept))
            if feedback := feedback_of(self._writer.config, self._student, experience, self.replay.add(experience)):
                self._writer.feed_back(feedback)

    def _embed(self) -> list[Embeddings]:
        self._embedded_to, representation = self._writer.graph.position, self._writer.representation
        if not (update := self._writer.learn()):
            return []
        own = {kind: Rows(rows, representation.own.by_kind[kind][rows]) for kind, (rows, _) in update.entities.items()}
        return [Embeddings(update, own, representation.shared_state())]

    def _train(self) -> Weights | None:
        """If a round is complete: settle the trial of the last weights, learn, and put the new ones on trial."""
        if (rows := self._round.total()) < 0.9 * self._block:  # late check-ins give no rows
            return None
        verdict = self._trial.verdict() if self._trial else False
        if self._trial and verdict is not None:
            self._verdicts.append(verdict)
            self._served = self._trial.challenger if verdict else self._served
        self.replay.train(self._position, self._position + rows, self._trainer.update)
        self._position += rows
        self._round, self._newcomers = Counter(), 0
        if verdict is not None:
            self._trial = Trial(copy.deepcopy(self._student))
        return self._served.weights() if verdict else None

    def _forget(self, kind: Entity, row: int) -> None:
        if kind == Entity.USER:
            self.replay.forget(row)
            self._round.pop(row, None)
            self._standing.forget(row)
            if self._trial:
                self._trial.forget(row)
