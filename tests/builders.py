"""Small inputs for tests."""

import math
import uuid
from pathlib import Path

import numpy as np
from hypothesis import strategies as st

from nextstop import Recommender
from nextstop.candidates.choice import Quotas, Search
from nextstop.candidates.config import CandidatesConfig
from nextstop.candidates.filters import Filters
from nextstop.candidates.query import Timing
from nextstop.checkins.places.privacy import PrivacyConfig
from nextstop.checkins.records import Checkin, Place
from nextstop.config import load_config
from nextstop.features.assemble import FeatureBuffer
from nextstop.features.observations import World
from nextstop.feedback import GivenList
from nextstop.graph.config import GraphConfig
from nextstop.graph.events import Erasure
from nextstop.graph.graph import Graph
from nextstop.learning import Agent
from nextstop.policy import merge
from nextstop.representation.embeddings import Embeddings

MONDAY_S = 1_704_067_200.0  # 2024-01-01 00:00 UTC
FORMATS = Path(__file__).with_name("formats")
KM = 180 / math.pi / 6371.0088  # in degrees of latitude


def place(poi_id, north_km=0.0, **columns):
    """A place that far north of 40°N 74°W."""
    return Place(poi_id, 40 + north_km * KM, -74.0, **columns)


def checkin(user, where, hour, offset_hours=0):
    """A check-in that many hours into a Monday."""
    return Checkin(
        user, where if isinstance(where, Place) else place(where), MONDAY_S + hour * 3600, offset_hours * 3600
    )


def graph_of(checkins, min_visitors=3, **settings):
    graph = Graph(GraphConfig(**settings), PrivacyConfig(min_visitors=min_visitors))
    for each in checkins:
        graph.add(each)
    return graph


def quick_config(base="nextstop", /, **settings):
    """A preset, with fewer and smaller updates. Write `graph__window` for `graph.window`."""
    quick = {
        "block": 128,
        "replay.batch_size": 32,
        "replay.early_updates": 1.0,
        "discovery.first_fit": 512,
        "discovery.epochs": 1,
    }
    return load_config(base, settings=quick | {key.replace("__", "."): value for key, value in settings.items()})


def experience_of(agent, checkins, **options):
    return merge([experience for _, experience in agent.run(checkins, **options)])


def observed(graph_or_replica, query, candidates=None, **filters):
    """One query's row."""
    is_bare = isinstance(graph_or_replica, Graph)
    world = World(graph_or_replica, Embeddings(2)) if is_bare else graph_or_replica.world
    candidates = candidates or CandidatesConfig()
    search = Search(Filters(**filters), further=candidates.total * bool(filters))
    width = sum(search.layout(candidates))
    (buffer := FeatureBuffer(Quotas.of(candidates), Timing(), 1, width)).add(world, query, search)
    return buffer.finish()


def in_plain_units(features, values):
    """Records of a `FeatureSet`, from the logs in the first columns of what the policy sees."""
    plain = np.expm1(values[..., : len(features.names)].astype(float)) * features.units
    return plain.astype(np.float32).view(features.dtype)[..., 0]


PLACES = [
    place("cafe", 0.0, category="Cafe"),
    place("bakery", 0.2, category="Cafe"),
    place("bar", 0.7, category="Bar", private=False),
    place("gym", 2.5, category="Gym", zone="north"),
    place("flat", 3.0, category="Home", zone="north"),
    place("pier", 9.0),
    place("clinic", 40.0, private=True),
]
_USERS = st.sampled_from("aaabbcdef")
_CHECKINS = st.builds(
    checkin, _USERS, st.sampled_from(PLACES), st.integers(0, 280).map(lambda n: n / 4), st.sampled_from([0, -5])
)
_CLOSURES = st.sampled_from([Place(each.poi_id, closed=closed) for each in PLACES for closed in (True, False)])
# Mostly check-ins, in any order of time, within three days.
EVENTS = st.lists(
    st.integers(0, 14).flatmap(lambda n: [st.tuples(_USERS).map(Erasure), _CLOSURES, _CHECKINS][min(14 - n, 2)]),
    min_size=30,
    max_size=90,
)


def town(checkins=(), places=()):
    """A recommender that has learned nothing, with these places listed and these check-ins counted."""
    agent = Agent.untrained(quick_config())
    for event in (*places, *checkins):
        agent.apply(event)
    return Recommender(agent)


def ids(answer):
    return [each["poi_id"] for each in answer["recommendations"]]


def given_list(user, places, outcomes, list_id=None, **fields):
    """A list whose places are all of one category, and which never expires."""
    of_places = tuple(places), ("cafe",) * len(places), (1.0,) * len(places), bytes(map(int, outcomes))
    return GivenList(list_id or uuid.uuid4().hex, user, "", 0.0, 0.0, math.inf, *of_places)._replace(**fields)
