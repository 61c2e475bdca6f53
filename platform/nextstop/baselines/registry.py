"""Baselines by name."""

import pkgutil
from collections.abc import Mapping

from nextstop.baselines.base import Baseline
from nextstop.errors import NextstopError

# Imported only when chosen: some need the `baselines` extra.
BASELINES = {
    "popular": "nextstop.baselines.counting:Popular",
    "most-visited": "nextstop.baselines.counting:MostVisited",
    "markov": "nextstop.baselines.counting:Markov",
    "pmf": "nextstop.baselines.pmf:PMF",
    "lightfm": "nextstop.baselines.light_fm:LightFM",
    "poolnet": "nextstop.baselines.sequential:PoolNet",
    "wavenet": "nextstop.baselines.sequential:WaveNet",
    "lstmnet": "nextstop.baselines.sequential:LSTMNet",
    "apoir": "nextstop.baselines.apoir:APOIR",
    "sasrec": "nextstop.baselines.sequential:SASRec",
}
COUNTING = "popular", "most-visited", "markov"

# For the `unvisited` protocol alone. There a name here takes the place of a baseline's or a preset's.
DISCOVERERS = {
    "nextstop": "nextstop.baselines.own_discovery:OwnDiscovery",
    "geo-alm": "nextstop.baselines.geo_alm:GeoALM",
    "np-alm": "nextstop.baselines.geo_alm:NearestPlacesALM",
    "nr-alm": "nextstop.baselines.geo_alm:NearestRegionsALM",
    "alm": "nextstop.baselines.geo_alm:ALM",
    "bpr": "nextstop.baselines.geo_alm:BPR",
    "rank-geofm": "nextstop.baselines.rank_geofm:RankGeoFM",
    "ease": "nextstop.baselines.ease:EASE",
    "als": "nextstop.baselines.als:ALS",
    "popular": "nextstop.baselines.discoverer:MostVisitors",
}


def find_baseline(name: str, ours: Mapping[str, str] = BASELINES) -> type[Baseline]:
    """One of ours, or yours as `my.module:Class`."""
    try:
        found = pkgutil.resolve_name(ours.get(name, name))
    except (ImportError, AttributeError, ValueError) as error:
        remedy = "In the checkout, run: pip install '.[baselines]'" if name in ours else "Write my.module:Class."
        raise NextstopError(f"Cannot load the method {name!r}: {error}. {remedy}") from None
    if not (isinstance(found, type) and issubclass(found, Baseline)):
        raise NextstopError(f"{name} must be a subclass of nextstop.Baseline.")
    if missing := sorted(found.__abstractmethods__):
        raise NextstopError(f"{name} must define {' and '.join(missing)}.")
    return found
