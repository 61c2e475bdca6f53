"""Geo-ALM and the variants of its section 3.4, which switch parts of it off."""

from collections.abc import Mapping, Sequence
from typing import Self

from nextstop.baselines.unvisited.discoverer import Discoverer, Fit, by_factors
from nextstop.config import Config
from nextstop.discovery.geo_alm.config import GeoALMConfig
from nextstop.discovery.geo_alm.game import fit_geo_alm


class GeoALM(Discoverer):
    off: Mapping[str, object] = {}  # settings that make the variant what it is, whatever the user set

    def __init__(self, seed: int = 0, config: GeoALMConfig | None = None, device: str = "cpu") -> None:
        super().__init__(seed)
        self.device = device
        self.config = (config or GeoALMConfig()).model_copy(update=self.off)

    @classmethod
    def from_config(cls, config: Config) -> Self:
        return cls(config.seed, config.geo_alm)

    def fits(self) -> Sequence[Fit]:
        return [lambda pairs: by_factors(fit_geo_alm(pairs, self.config, self.seed, self.device))]


class NearestPlacesALM(GeoALM):
    off: Mapping[str, object] = {"regions": False}


class NearestRegionsALM(GeoALM):
    off: Mapping[str, object] = {"place_context": 0.0}


class ALM(GeoALM):
    off: Mapping[str, object] = {"regions": False, "place_context": 0.0}


class BPR(GeoALM):
    """Uniform negatives are seldom false, and it does better with none skipped."""

    off: Mapping[str, object] = {**ALM.off, "adversary": False, "skip_margin": None}
