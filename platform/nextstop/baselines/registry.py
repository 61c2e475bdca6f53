"""Baselines by name."""

import importlib.metadata
import pkgutil
import shlex
from collections.abc import Mapping
from typing import Any

from nextstop.baselines.base import Baseline
from nextstop.errors import NextstopError

# Imported only when chosen: some need the `baselines` extra.
BASELINES = {
    "popular": "nextstop.baselines.next_place.counting:Popular",
    "most-visited": "nextstop.baselines.next_place.counting:MostVisited",
    "markov": "nextstop.baselines.next_place.counting:Markov",
    "usual-at-this-hour": "nextstop.baselines.next_place.usual_hour:UsualAtThisHour",
    "lightgbm": "nextstop.baselines.next_place.light_gbm:LightGBM",
    "pmf": "nextstop.baselines.next_place.pmf:PMF",
    "lightfm": "nextstop.baselines.next_place.light_fm:LightFM",
    "poolnet": "nextstop.baselines.next_place.sequential:PoolNet",
    "wavenet": "nextstop.baselines.next_place.sequential:WaveNet",
    "lstmnet": "nextstop.baselines.next_place.sequential:LSTMNet",
    "apoir": "nextstop.baselines.next_place.apoir:APOIR",
    "sasrec": "nextstop.baselines.next_place.sequential:SASRec",
}

LOCATORS = {"nearest": "nextstop.baselines.next_place.nearest:Nearest"}  # for the `position` protocol

# For the `feedback` protocol alone. They order the next-place policy's candidates, and are no `Baseline`.
RERANKERS = {
    "no-feedback": "nextstop.baselines.feedback.counting:NoFeedback",
    "times-shown": "nextstop.baselines.feedback.counting:TimesShown",
    "vowpal-wabbit": "nextstop.baselines.feedback.vowpal_wabbit:VowpalWabbit",
}

# For the `unvisited` protocol alone. There a name here takes the place of a baseline's or a preset's.
DISCOVERERS = {
    "nextstop": "nextstop.baselines.unvisited.own_discovery:OwnDiscovery",
    "geo-alm": "nextstop.baselines.unvisited.geo_alm:GeoALM",
    "np-alm": "nextstop.baselines.unvisited.geo_alm:NearestPlacesALM",
    "nr-alm": "nextstop.baselines.unvisited.geo_alm:NearestRegionsALM",
    "alm": "nextstop.baselines.unvisited.geo_alm:ALM",
    "bpr": "nextstop.baselines.unvisited.geo_alm:BPR",
    "rank-geofm": "nextstop.baselines.unvisited.rank_geofm:RankGeoFM",
    "irenmf": "nextstop.baselines.unvisited.irenmf:IRenMF",
    "pace": "nextstop.baselines.unvisited.pace:PACE",
    "geoie": "nextstop.baselines.unvisited.geoie:GeoIE",
    "ease": "nextstop.baselines.unvisited.ease:EASE",
    "als": "nextstop.baselines.unvisited.als:ALS",
    "popular": "nextstop.baselines.unvisited.discoverer:MostVisitors",
}


def find_baseline(name: str, ours: Mapping[str, str] = BASELINES) -> type[Baseline]:
    """Return a bundled baseline by its name, or yours by `my.module:Class`."""
    found = load_method(name, ours)
    if not (isinstance(found, type) and issubclass(found, Baseline)):
        raise NextstopError(f"{name} must be a subclass of nextstop.Baseline.")
    if missing := sorted(found.__abstractmethods__):
        raise NextstopError(f"{name} must define {' and '.join(missing)}.")
    return found


def load_method(name: str, ours: Mapping[str, str]) -> Any:
    try:
        return pkgutil.resolve_name(ours.get(name, name))
    except (ImportError, AttributeError, ValueError) as error:
        remedy = _how_to_install("baselines") if name in ours else "Write my.module:Class."
        raise NextstopError(f"Cannot load the method {name!r}: {error}. {remedy}") from None


def _how_to_install(extra: str) -> str:
    """By the packages' own names: an index may hold a stranger's under the name `nextstop`."""
    declared = (each.partition(";") for each in importlib.metadata.requires("nextstop") or [])
    needed = [requirement.strip() for requirement, _, marker in declared if f'"{extra}"' in marker]
    return f"It needs an extra. In a checkout, run `pip install '.[{extra}]'`; else `pip install {shlex.join(needed)}`."
