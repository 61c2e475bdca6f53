"""The product's own discovery, behind the baselines' interface."""

from collections.abc import Iterable
from typing import Self

from nextstop.baselines.base import Baseline
from nextstop.candidates.choice import Quotas
from nextstop.candidates.config import CandidatesConfig
from nextstop.candidates.query import Timing, query_at
from nextstop.checkins.records import Checkin
from nextstop.checkins.stream import Checkins
from nextstop.config import Config
from nextstop.features.assemble import FeatureBuffer
from nextstop.features.observations import Hint
from nextstop.graph.schema import NONE
from nextstop.learning import EmbeddingTrainer
from nextstop.policy import ranking

_SHARED = "graph", "privacy", "geo_alm"
_POOL = CandidatesConfig(own=0, also_visit=0, same_category=0, same_zone=0, discovery=100, nearby=0, trending=0)


class OwnDiscovery(Baseline):
    """What `new_only` answers when it goes by taste alone. That needs no policy, so none is trained."""

    uses_time = False

    def __init__(self, seed: int = 0, config: Config | None = None) -> None:
        super().__init__(seed)
        config = config or Config()
        discovery = config.discovery.model_copy(update={"enabled": True})
        self._replica = EmbeddingTrainer(
            Config(seed=seed, discovery=discovery, **{name: getattr(config, name) for name in _SHARED})
        )

    @classmethod
    def from_config(cls, config: Config) -> Self:
        return cls(config.seed, config)

    def fit(self, checkins: Checkins) -> None:
        for place in checkins.catalogue:
            self._replica.apply(place)
        for block in checkins.blocks(8192):
            self._replica.apply_all(block)
        self._replica.refit(now=True)

    def learn(self, checkin: Checkin) -> None:
        self._replica.apply(checkin)

    def rank(self, user_id: str, time_s: float) -> Iterable[str]:
        graph = self._replica.graph
        query, buffer = query_at(graph, user_id, time_s, 0), FeatureBuffer(Quotas.of(_POOL), Timing(), 1, _POOL.total)
        buffer.add(self._replica.world, query._replace(by_taste=True))
        seen = buffer.finish()
        (places,) = ranking(
            seen.candidates, seen.given if query.user == NONE else seen.hints[..., Hint.TASTE], _POOL.total
        )
        return [graph.descriptions[place].poi_id for place in places[places != NONE].tolist()]
