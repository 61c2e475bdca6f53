"""Learning from the live check-ins, off the request path, through the library's own steps."""

import copy
import time
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from nextstop.checkins.records import Checkin, Place
from nextstop.discovery.atlas import Atlas
from nextstop.feedback import GivenList
from nextstop.graph.entities import Entity
from nextstop.graph.events import Erasure, NewPlace, Removal
from nextstop.learning import Agent, Model
from nextstop.learning.counting_baselines import MOST_VISITED, BaselineCounter
from nextstop.policy import Experience, Weights
from nextstop.representation.embeddings import EmbeddingRows, EmbeddingUpdate
from nextstop_serve.online.messages import NOTHING_SCORED, EmbeddingRound, Lesson, LiveEvent, in_blocks
from nextstop_serve.online.promotion import Challenge, Seniority
from nextstop_serve.online.scoreboard import Scoreboard

USER_SHARE = 1 / 16  # the most that one user gives to a round of learning
NEWCOMER_SHARE = 1 / 2  # and all who are not established, together


class OnlineLearner:
    """Runs the library's loop over the event log. The served weights act, and a copy of them learns."""

    def __init__(self, model: Model, learn: bool, lists: Sequence[GivenList] = ()) -> None:
        """`lists` are the latest with feedback. A feedback head that has learned nothing yet learns from them."""
        self._agent, self._learn, self._block = Agent.of(model), learn, model.config.block
        self._rollouts, self.loop, self._graph = self._agent.environment.rollouts, self._agent.loop, self._agent.graph
        self._rollouts.actor, self._rollouts.asks_for_new = model.policy(), False
        self._count_anew()
        self._seniority, self._scoreboard = Seniority(self._graph), Scoreboard()
        self._challenge: Challenge | None = None
        self._round: Counter[int] = Counter()  # by user: rows put in the replay buffer since the last updates
        self._newcomers, self._embedded_to = 0, self._graph.position  # of those rows; the position of the last round
        self._graph.on_exit.append(self._forget)
        self._scored: list[tuple[NDArray[np.int64], NDArray[np.float64]]] = []  # users and ranks, for the next lesson
        self.feedback_loop = self._agent.feedback.loop
        self._backlog = [each for each in lists if not each.is_erased(self._agent.tombstones)]
        if self._agent.replica.reranker.weights:
            for given in self._backlog:
                self.feedback_loop.recall(given, self._is_established(given.user_id))
            self._backlog = []

    def take(self, events: Sequence[LiveEvent]) -> Lesson:
        """Return what it makes of the next events. It passes over embeddings and weights, which are its own."""
        lesson = Lesson([], None, None, [], NOTHING_SCORED)
        events, self._backlog = [*self._backlog, *events], []
        for event in in_blocks(events):
            lesson = self._take_checkins(event, lesson) if isinstance(event, list) else self._take(event, lesson)
        self._predict()
        users, ranks = map(np.concatenate, zip((lesson.users, lesson.ranks), *self._scored, strict=True))
        verdicts, self.feedback_loop.verdicts, self._scored = self.feedback_loop.verdicts, [], []
        return lesson._replace(scores=self._scoreboard.scores(), feedback_verdicts=verdicts, users=users, ranks=ranks)

    def _take_checkins(self, checkins: list[Checkin], lesson: Lesson) -> Lesson:
        while checkins:
            room = self._block - (self._graph.position - self._embedded_to) if self._learn else len(checkins)
            self._rollouts.add_all(checkins[:room], scored=0)
            checkins = checkins[room:]
            if self._learn and self._graph.position - self._embedded_to >= self._block:
                self._predict()
                lesson = self._learn_round(lesson)
        return lesson

    def _take(self, event: LiveEvent, lesson: Lesson) -> Lesson:
        replica = self._agent.replica
        if isinstance(event, Place | NewPlace | Erasure | Removal):
            self._predict()  # while the places that were observed are all still there
            if replica.apply(event) and isinstance(event, Erasure | Removal):
                self._count_anew()
            self.feedback_loop.replay.erase(event.user_ids if isinstance(event, Erasure) else ())
        elif isinstance(event, GivenList) and self._learn:
            weights = self.feedback_loop.take(event, self._is_established(event.user_id), time.time())
            return lesson._replace(feedback_weights=weights or lesson.feedback_weights)
        elif isinstance(event, Atlas) and event.position >= replica.atlas.position:
            replica.apply(event)  # counted again after an erasure
        return lesson

    def _count_anew(self) -> None:
        """Begin `most-visited` from the graph, so that it forgets whom the graph has forgotten."""
        self._rollouts.counter = BaselineCounter.of(self._graph, MOST_VISITED + 1)

    def _is_established(self, user_id: str) -> bool:
        return user_id in self._graph.users and bool(self._seniority.of(np.array([self._graph.users.find(user_id)]))[0])

    def _predict(self) -> None:
        if (experience := self.loop.predict(self._admit)) and experience.scored:
            self._scoreboard.add(ranks := experience.scored.ranks[:, [0, 1 + MOST_VISITED]])
            self._scored.append((experience.user, ranks[:, 0]))

    def _admit(self, experience: Experience, kept: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Let established users vote on the new weights, and keep only as many rows as each user's share allows."""
        established, kept = self._seniority.of(experience.user), kept & self._learn
        if self._challenge:
            self._challenge.add(experience, established)
        for row in np.flatnonzero(kept):
            user, has_room = int(experience.user[row]), self._newcomers < NEWCOMER_SHARE * self._block
            kept[row] = self._round[user] < USER_SHARE * self._block and (established[row] or has_room)
            self._round[user] += int(kept[row])
            self._newcomers += bool(kept[row] and not established[row])
        return kept

    def _learn_round(self, lesson: Lesson) -> Lesson:
        """Embeddings learn from every block, and the policy once a round has enough rows: late check-ins give none."""
        self._embedded_to, rows = self._graph.position, self._round.total()
        is_complete, representation = rows >= 0.9 * self._block, self._agent.replica.representation
        for event in self.loop.learn(rows * is_complete):
            if isinstance(event, EmbeddingUpdate):
                tables = representation.own.by_kind
                own = {kind: EmbeddingRows(each.rows, tables[kind][each.rows]) for kind, each in event.entities.items()}
                lesson.embeddings.append(EmbeddingRound(event, own, representation.shared_state()))
            elif isinstance(event, Atlas):
                lesson = lesson._replace(atlas=event)
        if is_complete:
            self._round, self._newcomers = Counter(), 0
            lesson = lesson._replace(weights=self._settle_challenge(lesson.verdicts) or lesson.weights)
        return lesson

    def _settle_challenge(self, verdicts: list[bool]) -> Weights | None:
        """Return the challenger's weights if they have won. Once there is a verdict, the newest weights challenge."""
        last = self._challenge
        if (verdict := last.verdict() if last else False) is None:
            return None
        verdicts += [verdict] if last else []
        self._challenge = Challenge(copy.deepcopy(self._agent.policy))
        self._rollouts.rival = self._challenge.challenger
        if not (last and verdict):
            return None
        self._rollouts.actor = last.challenger
        return last.challenger.weights()

    def _forget(self, kind: Entity, row: int) -> None:
        if kind == Entity.USER:
            self._round.pop(row, None)
            self._seniority.forget(row)
            if self._challenge:
                self._challenge.forget(row)
