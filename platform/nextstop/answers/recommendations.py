"""Answering requests for recommendations."""

import itertools
import math
import time
from collections.abc import Sequence
from datetime import datetime
from numbers import Integral, Real
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import NDArray
from typing_extensions import TypedDict  # the one that pydantic can describe, before Python 3.12

from nextstop.answers.reasons import reasons
from nextstop.candidates.filters import Query
from nextstop.checkins.records import category_key
from nextstop.checkins.times.local_time import parse_moment
from nextstop.checkins.validation.values import make_id, make_position
from nextstop.errors import NextstopError
from nextstop.graph import geometry, places, schema
from nextstop.graph.graph import Graph
from nextstop.graph.schema import NONE
from nextstop.learning import GraphReplica
from nextstop.policy import Policy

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


class Question(NamedTuple):
    """A request that has been checked and looked up. It holds only until the graph next changes."""

    user_id: str
    k: int
    query: Query


def model_version(name: str, revision: int) -> str:
    return f"{name}+{revision}"


def ask(replica: GraphReplica, request: Request) -> Question:
    """Check a request, and return it in the graph's terms. Raise `NextstopError` if it is a bad one."""
    user_id = make_id("user_id", request.user_id)
    query = _query(replica.graph, user_id, request)
    if request.new_only:
        query = replica.for_new_places(query, says_where=request.near is not None)
    k = 0 if request.category is not None and query.category == NONE else int(request.k)  # no place has that category
    return Question(user_id, k, query)


def answer(replica: GraphReplica, policy: Policy, version: str, questions: Sequence[Question]) -> list[Recommendations]:
    """Answer several questions at once, which costs far less than one by one. `version` is the model's."""
    answers: list[Recommendations] = []
    for width, group in itertools.groupby(questions, key=lambda each: max(each.k, replica.config.candidates.total)):
        buffer = replica.new_buffer(len(alike := list(group)), width)
        for question in alike:
            replica.observe(question.query, buffer)
        logits = policy.score(observations := buffer.finish())
        answers += (
            {
                "user_id": question.user_id,
                "known_user": question.query.user != NONE,
                "model_version": version,
                "recommendations": _best(replica.graph, question, candidates, row),
            }
            for question, candidates, row in zip(alike, observations.candidates, logits, strict=True)
        )
    return answers


def _query(graph: Graph, user_id: str, request: Request) -> Query:
    if not (isinstance(request.k, Integral) and 1 <= request.k <= MAX_K):
        raise NextstopError(f"k must be a whole number from 1 to {MAX_K}, not {request.k!r}.")
    window = graph.window(user := graph.users.find(user_id))
    where = places.position(graph.descriptions[int(window["place"][-1])]) if len(window) else None
    if request.near is not None:
        where = _position(request.near)
    time_s, utc_offset_s = parse_moment(time.time() if request.at is None else request.at, *(where or _busiest(graph)))
    origin = geometry.point(*where) if where else (0.0, 0.0, 0.0)
    query = Query(user, float(time_s), float(time_s + utc_offset_s), where is not None, origin)
    if request.category is not None:
        query = query._replace(category=graph.categories.find(category_key(str(request.category))))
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
    listed = schema.ranked(graph.arrays, schema.ANYWHERE, 0)
    return places.position(graph.descriptions[int(listed["member"][0])]) if len(listed) else (None, None)


def _best(graph: Graph, question: Question, candidates: NDArray, logits: NDArray[np.float32]) -> list[Recommendation]:
    _, k, query = question
    chosen = np.argsort(-logits, kind="stable")[: min(k, np.count_nonzero(candidates != NONE))]
    if not len(chosen):
        return []
    weights = np.exp(logits - logits[chosen[0]], dtype=np.float64)
    scores = (weights[chosen] / weights.sum()).round(6).tolist()
    rows = candidates[chosen]
    distances_km = [
        round(geometry.distance_km(query.origin, point), 3) if query.located else None
        for point in graph.arrays.places["point"][rows].tolist()
    ]
    visited, why = reasons(graph, query, rows, distances_km)
    return [
        {
            "poi_id": place.poi_id,
            "name": place.name,
            "category": place.category,
            "latitude": cast(float, place.latitude),
            "longitude": cast(float, place.longitude),
            "score": scores[i],
            "distance_km": distances_km[i],
            "visited": visited[i],
            "reasons": why[i],
        }
        for i, place in enumerate(graph.descriptions[row] for row in rows.tolist())
    ]
