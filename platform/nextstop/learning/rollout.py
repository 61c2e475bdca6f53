"""Going through check-ins with a policy: observe before each, then rank, choose, and see how close the choice came."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nextstop.candidates.choice import USUAL, Search
from nextstop.candidates.filters import Filters
from nextstop.candidates.query import Timing, query_at
from nextstop.checkins.records import Checkin
from nextstop.checkins.stream import Checkins
from nextstop.features.assemble import FeatureBuffer
from nextstop.graph.block import Block
from nextstop.graph.entities import Entity
from nextstop.graph.schema import NONE
from nextstop.learning import counting_baselines
from nextstop.learning.acting import Actor, act, new_places
from nextstop.learning.counting_baselines import BaselineCounter
from nextstop.learning.graph_replica import GraphReplica
from nextstop.learning.observing import NOTE, Chunk, Share, go_through
from nextstop.policy import RANKED, Experience, Reward, merge
from nextstop.policy.experience import GraphSize
from nextstop.policy.scored_rows import scored_rows

_CHUNK = 128  # rows that the policy acts on at once; their features stay in the processor's cache
_ALONE = Share()


class Rollout(NamedTuple):
    experience: Experience | None
    departures: dict[int, int]  # the users who expired or were erased, and the stream's position then


class RolloutBuffer:
    """Applies check-ins to a graph, and keeps what `actor` predicted just before each until it is collected.

    For those that are scored, the baselines of `counter` rank too; and with `asks_for_new`, all are also asked for new
    places before a first visit. Change `actor`, `rival` and `counter` only just after `collect`.
    """

    def __init__(self, replica: GraphReplica, reward: Reward, actor: Actor, share: Share = _ALONE) -> None:
        self.replica, self.actor, self._reward, self._share = replica, actor, reward, share
        self.counter = BaselineCounter(0)
        self.rival: Actor | None = None
        self.asks_for_new = True
        config = replica.config.candidates
        self._searches = USUAL, Search(Filters(new_only=True), further=config.total)
        self._layout = self._searches[1].layout(config)
        self._buffers = replica.new_buffer(_CHUNK), replica.new_buffer(_CHUNK, self._layout)
        # The kernel can write only features. For any other buffer it says which rows to add.
        self._compiled = [
            buffer if isinstance(buffer, FeatureBuffer) else FeatureBuffer(replica.quotas, Timing(), 0, 0)
            for buffer in self._buffers
        ]
        lists = np.full((_CHUNK, 1 + len(counting_baselines.NAMES), 2, RANKED), NONE, np.int32)
        usual, of_new_places = (buffer.columns for buffer in self._compiled)
        self._chunk = Chunk(np.zeros(2, np.int64), np.zeros(_CHUNK, NOTE), usual, of_new_places, lists)
        self._begin()
        replica.graph.on_exit.append(self._note_departure)

    def add_all(self, checkins: Checkins | Sequence[Checkin], scored: float | NDArray[np.bool_] = math.inf) -> int:
        """Apply check-ins, and return how many were news. `scored` marks some, or is the index of the first such."""
        graph, chunk, is_compiled = self.replica.graph, self._chunk, self._compiled[0] is self._buffers[0]
        block = Block(graph, checkins)
        is_scored = scored.copy() if isinstance(scored, np.ndarray) else np.arange(len(checkins)) >= scored
        block.rows["is_single"] |= not is_compiled

        def advance(start: int) -> int:
            if chunk.sizes[0] == _CHUNK:
                self._act()
            scene, counts = self._compiled[1].scene(self.replica.world, len(checkins)), self._counts()
            options = self.replica.config.observe_every, self._share, self.asks_for_new, self._searches
            return go_through(scene, counts, block.rows, is_scored, start, *options, chunk)

        for at, checkin in block.singles(advance):
            position = graph.position
            advance(at)
            for buffer, search, size in (
                () if is_compiled else zip(self._buffers, self._searches, chunk.sizes, strict=True)
            ):
                if len(buffer) < size:
                    query = query_at(graph, checkin.user_id, checkin.time_s, checkin.utc_offset_s)
                    buffer.add(self.replica.world, query, search)
            if block.add(at, checkin):
                user, place, _ = graph.rows_of(checkin)
                if chunk.sizes[0] and (note := chunk.notes[chunk.sizes[0] - 1])["position"] == position:
                    note["user"], note["place"] = user, place
                if self.counter.counts.methods:
                    counting_baselines.count(self._counts(), user, place)
        self._scored_users += [block.user_ids[at] for at in np.flatnonzero(is_scored).tolist()]
        self.replica.saw(visitors := block.visitors)
        return len(visitors)

    def collect(self) -> Rollout:
        """Return all that was observed since the last call. Call it before an erasure takes any of the places away."""
        self._act()
        rollout = Rollout(self._completed(experience) if (experience := merge(self._acted)) else None, self._departures)
        self._begin()
        return rollout

    def _act(self) -> None:
        sizes, notes, _, _, lists = self._chunk
        if not sizes[0]:
            return
        notes, (self._compiled[0].size, self._compiled[1].size) = notes[: sizes[0]], sizes.tolist()
        acted = act(self.replica.config, self.actor, self.rival, self._buffers[0].finish(), notes)
        if sizes[1]:
            acted.new_ranking[notes["is_first_visit"]] = new_places(self.actor, self._buffers[1].finish(), self._layout)
        self._acted.append(acted)
        if len(rows := np.flatnonzero(notes["is_scored"])):
            lists[rows, 0, 0], lists[rows, 0, 1] = acted.ranking[rows], acted.new_ranking[rows]
            self._scored.append((notes[rows], lists[rows, : 1 + self.counter.counts.methods]))
        sizes[:] = 0

    def _completed(self, experience: Experience) -> Experience:
        """Places are described as they are at the end, so it makes no difference where a chunk happened to end."""
        graph, candidates = self.replica.graph, experience.observations.candidates
        terms = self._reward.terms(graph, candidates[np.arange(len(candidates)), experience.action], experience.place)
        counted = (int(graph.arrays.places[name].sum()) for name in ("visits", "people"))
        experience = experience._replace(
            reward_terms=terms, graph_size=GraphSize(len(graph.users), len(graph.places), *counted)
        )
        if not self._scored:
            return experience
        notes, lists = map(np.concatenate, zip(*self._scored, strict=True))
        return experience._replace(scored=scored_rows(graph, notes, self._scored_users, lists))

    def _counts(self) -> counting_baselines.Counts:
        return self.counter.with_room(len(self.replica.graph.users.ids), len(self.replica.graph.places.ids))

    def _begin(self) -> None:
        self._acted: list[Experience] = []
        self._scored: list[tuple[NDArray[np.void], NDArray[np.int32]]] = []  # notes and lists
        self._scored_users: list[str] = []
        self._departures: dict[int, int] = {}

    def _note_departure(self, kind: Entity, row: int) -> None:
        if kind == Entity.USER:
            self._departures[row] = self.replica.graph.position
            self.counter.forget(row)
