"""Answering one request for recommendations."""

import math
import time
from datetime import datetime
from numbers import Integral, Real
from typing import NamedTuple

import numpy as np
from typing_extensions import TypedDict  # the one that pydantic can describe, before Python 3.12

from nextstop.acting import best_first
from nextstop.checkins.local_time import parse_moment
from nextstop.checkins.single import make_id, make_position
from nextstop.errors import NextstopError
from nextstop.feed.follower import Follower
from nextstop.graph import geometry, layout, places
from nextstop.graph.graph import Graph
from nextstop.graph.layout import NONE
from nextstop.observation.observer import Facts, look, observations_of, query_at
from nextstop.observation.query import Query
from nextstop.observation.reasons import reasons
from nextstop.policy.policy import Policy

MAX_K = 1000


class Request(NamedTuple):
    user_id: str | int
    k: int = 10
    at: str | datetime | float | None = None
    near: str | tuple[float, float] | None = None
    radius_km: float | None = None
    category: str | None = None
    new_only: bool = False


class Recommendation(TypedDict):
    poi_id: str
    name: str | None
    category: str | None
    latitude: float
    longitude: float
    score: float  # the chance that it is next, if the next place is one of the candidates
    distance_km: float | None  # None when the user's position is unknown
    visited: bool
    reasons: list[str]


class Recommendations(TypedDict):
    user_id: str
    known_user: bool
    model_version: str
    recommendations: list[Recommendation]


def recommend(follower: Follower, policy: Policy, name: str, revision: int, request: Request) -> Recommendations:
    graph, user_id = follower.graph, make_id("user_id", request.user_id)
    query, found = _query(graph, user_id, request), []
    if request.category is None or query.category != NONE:
        facts = look(graph, follower.vectors, query, follower.config.candidates, at_least=int(request.k))
        logits = policy.score(observations_of([facts]))[0]
        if count := min(request.k, int(np.count_nonzero(facts.candidates != NONE))):
            chances = np.exp(logits - logits.max(), dtype=np.float64)
            chances /= chances.sum()
            found = [_entry(graph, query, facts, i, float(chances[i])) for i in best_first(logits)[:count].tolist()]
    version = f"{name}+{revision}"
    return {"user_id": user_id, "known_user": query.user != NONE, "model_version": version, "recommendations": found}


def _query(graph: Graph, user_id: str, request: Request) -> Query:
    if not (isinstance(request.k, Integral) and 1 <= request.k <= MAX_K):
        raise NextstopError(f"k must be a whole number from 1 to {MAX_K}, not {request.k!r}.")
    window = graph.window(graph.users.find(user_id))
    where = places.position(graph.descriptions[int(window["place"][-1])]) if len(window) else None
    if request.near is not None:
        where = _position(request.near)
    time_s, utc_offset_s = parse_moment(time.time() if request.at is None else request.at, *(where or _busiest(graph)))
    query = query_at(graph, user_id, time_s, utc_offset_s)._replace(new_only=bool(request.new_only))
    if where:
        query = query._replace(located=True, origin=geometry.point(*where))
    if request.category is not None:
        query = query._replace(category=graph.categories.find(places.category_key(request.category)))
    if request.radius_km is not None:
        if not (isinstance(request.radius_km, Real) and 0 < request.radius_km < math.inf):
            raise NextstopError(f"The radius must be a number of km above 0, not {request.radius_km!r}.")
        if not where:
            raise NextstopError(
                "This user has no check-in yet, so the radius has no centre. Say where they are with `near`."
            )
        query = query._replace(reach_km=geometry.chord_of(float(request.radius_km)))
    return query


def _position(near: str | tuple[float, float]) -> tuple[float, float]:
    try:
        latitude, longitude = map(float, near.split(",") if isinstance(near, str) else near)
    except (TypeError, ValueError):
        raise NextstopError("`near` must be a latitude and a longitude, such as 40.72,-74.00.") from None
    make_position(latitude, longitude)
    return latitude, longitude


def _busiest(graph: Graph) -> tuple[float, float] | tuple[None, None]:
    """Whose clock to read for a stranger who might be anywhere."""
    listed = layout.ranked(graph.arrays, layout.ANYWHERE, 0)
    return places.position(graph.descriptions[int(listed["member"][0])]) if len(listed) else (None, None)


def _entry(graph: Graph, query: Query, facts: Facts, candidate: int, score: float) -> Recommendation:
    place = graph.descriptions[int(facts.candidates[candidate])]
    latitude, longitude = places.position(place)
    km = geometry.distance_km(query.origin, geometry.point(latitude, longitude)) if query.located else None
    return {
        "poi_id": place.poi_id,
        "name": place.name,
        "category": place.category,
        "latitude": latitude,
        "longitude": longitude,
        "score": round(score, 6),
        "distance_km": None if km is None else round(km, 3),
        "visited": bool(facts.habits[candidate]["visits"] or facts.paths[candidate]["former_visits"]),
        "reasons": reasons(graph, query, facts, candidate, km),
    }
