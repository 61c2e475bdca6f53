"""The one copy of the graph that learns the embeddings."""

from collections import Counter

import numpy as np
from numpy.typing import NDArray

from nextstop.checkins.records import Checkin
from nextstop.config import Config
from nextstop.feed.events import Event
from nextstop.feed.follower import Follower, Snapshot
from nextstop.graph.entities import Entity
from nextstop.representation.translation import TranslationModel
from nextstop.representation.vectors import VectorUpdate


class Writer(Follower):
    def __init__(
        self, config: Config, start: Snapshot | None = None, learned: dict[str, NDArray[np.float32]] | None = None
    ) -> None:
        super().__init__(config, start)
        self.representation = TranslationModel(config.representation, config.seed)
        if learned:
            self.representation.restore(learned)
        self._unlearned: Counter[int] = Counter()  # by user: visits since the last `learn`
        self.graph.on_exit.append(self._forget)

    def apply(self, event: Event) -> bool:
        is_news = super().apply(event)
        if is_news and isinstance(event, Checkin):
            self._unlearned[self.graph.users.find(event.user_id)] += 1
        return is_news

    def learn(self) -> VectorUpdate | None:
        """Learn from the check-ins since the last call. The result is applied here, and is for the feed."""
        visits, self._unlearned = self._unlearned, Counter()
        if not (visits and self.config.representation.enabled):
            return None
        update = self.representation.learn(self.graph, visits)
        self.apply(update)
        return update

    def _forget(self, kind: Entity, row: int) -> None:
        self.representation.own.forget(kind, row)
        if kind == Entity.USER:
            self._unlearned.pop(row, None)
