"""The product's own discovery, behind the baselines' interface."""

from collections.abc import Iterable
from typing import Self

from nextstop.acting import best_first
from nextstop.baselines.base import Baseline
from nextstop.checkins.records import Checkin
from nextstop.checkins.stream import Checkins
from nextstop.config import Config
from nextstop.feed.writer import Writer
from nextstop.graph.layout import NONE
from nextstop.observation.observer import observations_of, query_at

_SHARED = "graph", "privacy", "geo_alm"


class OwnDiscovery(Baseline):
    """What `new_only` answers when it goes by taste alone. That needs no policy, so none is trained."""

    uses_time = False

    def __init__(self, seed: int = 0, config: Config | None = None) -> None:
        super().__init__(seed)
        config = config or Config()
        discovery = config.discovery.model_copy(update={"enabled": True})
        self._writer = Writer(
            Config(seed=seed, discovery=discovery, **{name: getattr(config, name) for name in _SHARED})
        )

    @classmethod
    def from_config(cls, config: Config) -> Self:
        return cls(config.seed, config)

    def fit(self, checkins: Checkins) -> None:
        for place in checkins.catalogue:
            self._writer.apply(place)
        super().fit(checkins)
        self._writer.refit(now=True)

    def learn(self, checkin: Checkin) -> None:
        self._writer.apply(checkin)

    def rank(self, user_id: str, time_s: float) -> Iterable[str]:
        graph = self._writer.graph
        query = query_at(graph, user_id, time_s, 0)
        seen = observations_of([self._writer.look(query._replace(new_only=True, by_taste=query.user != NONE))])
        places = seen.candidate_ids[0, best_first(seen.given[0])]
        return [graph.descriptions[place].poi_id for place in places[places != NONE].tolist()]
