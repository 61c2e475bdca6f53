"""Answering requests for recommendations."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import cast

import numpy as np
from numpy.typing import NDArray
from typing_extensions import TypedDict  # the one that pydantic can describe, before Python 3.12

from nextstop.answers import suggestions
from nextstop.answers.reasons import reasons
from nextstop.answers.requests import Question, Request, ask
from nextstop.answers.similarity import similar
from nextstop.candidates.choice import Layout
from nextstop.candidates.filters import mark_passing
from nextstop.checkins.places.opening_hours import is_closed
from nextstop.graph import geometry, schema
from nextstop.graph.graph import Graph
from nextstop.graph.schema import NONE
from nextstop.learning import GraphReplica
from nextstop.policy import Policy

_MOST_FURTHER = 6400  # candidates, in search of places that are open and of other categories
_AT_ONCE = 16_384  # candidates, over the requests that are scored together


class Recommendation(TypedDict):
    poi_id: str
    name: str | None
    category: str | None
    latitude: float
    longitude: float
    score: float  # the chance that it is the user's next check-in
    distance_km: float | None  # None when the user's position is unknown
    visited: bool
    reasons: list[str]


class Recommendations(TypedDict):
    user_id: str
    known_user: bool
    model_version: str
    recommendations: list[Recommendation]


def model_version(name: str, revision: int) -> str:
    return f"{name}+{revision}"


def answer(replica: GraphReplica, policy: Policy, version: str, questions: Sequence[Question]) -> list[Recommendations]:
    """Answer several questions at once, which costs far less than one by one. `version` is the model's."""
    return [
        {
            "user_id": question.user_id,
            "known_user": question.query.user != NONE,
            "model_version": version,
            "recommendations": _described(replica.graph, question, *best),
        }
        for question, best in zip(questions, best_places(replica, policy, questions), strict=True)
    ]


def warm_up(replica: GraphReplica, policy: Policy) -> None:
    """Answer a request of each kind, so that no caller waits for a kernel to load."""
    user_id = next(iter(replica.graph.users.rows), "anyone")
    soon_s = max(replica.graph.last_s(user_id), 1e9)
    requests = Request(user_id, at=soon_s), Request(user_id, near=(1.0, 1.0), suggest=True)
    answer(replica, policy, "", [ask(replica, request) for request in requests])
    for row in schema.ranked(replica.graph.arrays, schema.ANYWHERE, 0)["member"][:1].tolist():
        similar(replica, replica.graph.descriptions[row].poi_id)


def best_places(replica: GraphReplica, policy: Policy, questions: Sequence[Question]) -> list[tuple[NDArray, NDArray]]:
    """Return the rows of each question's places in their order, and their chances."""
    alike, found = defaultdict[Layout, list[int]](list), dict[int, tuple[NDArray, NDArray]]()
    for number, question in enumerate(questions):
        alike[question.search.layout(replica.config.candidates)].append(number)
    for layout, numbers in alike.items():
        for start in range(0, len(numbers), step := 1 + _AT_ONCE // sum(layout)):
            buffer = replica.new_buffer(len(batch := numbers[start : start + step]), layout)
            for number in batch:
                replica.observe(questions[number].query, buffer, questions[number].search)
            logs = policy.log_chances(seen := buffer.finish(), policy.score(seen), layout)
            for number, candidates, row in zip(batch, seen.candidates, logs, strict=True):
                chosen = _chosen(replica, question := questions[number], candidates, row)
                if len(chosen) < question.k and (wider := _wider(replica, question, candidates)):
                    (found[number],) = best_places(replica, policy, [wider])
                else:
                    found[number] = candidates[chosen], np.exp(row[chosen])
    return [found[number] for number in range(len(questions))]


def _chosen(replica: GraphReplica, question: Question, candidates: NDArray[np.int32], logs: NDArray) -> list[int]:
    """The columns of the places to give, best first."""
    graph, search, passing = replica.graph, question.search, np.empty(len(candidates), bool)
    mark_passing(graph.arrays, query := search.centred(question.query), search.filters, candidates, passing)
    if search.among is not None:
        passing &= np.isin(candidates, search.among)
    order = np.argsort(-logs, kind="stable")
    columns: Iterable[int] = order[passing[order]].tolist()
    if search.filters.suggest:
        columns = suggestions.with_fair_chances(graph, query, candidates, order[passing[order]])
    if question.open_only:
        columns = (each for each in columns if not is_closed(graph.descriptions[candidates[each]], query.time_s))
    if search.filters.suggest:
        categories = graph.arrays.places["category"][candidates].tolist()
        return suggestions.varied(columns, categories, logs, question.k, search.filters, replica.config.suggest)
    return list(itertools.islice(columns, question.k))


def _wider(replica: GraphReplica, question: Question, candidates: NDArray[np.int32]) -> Question | None:
    """Opening hours and the limit on a category apply after the choice of candidates, and may leave too few."""
    search, config = question.search, replica.config.candidates
    is_complete = search.among is not None or config.choice == "all" or (search.further and candidates[-1] == NONE)
    if is_complete or search.further >= _MOST_FURTHER or not question.open_only:
        return None
    return question._replace(search=search._replace(further=max(4 * search.further, 100)))


def _described(graph: Graph, question: Question, rows: NDArray[np.int32], chances: NDArray) -> list[Recommendation]:
    query, scores = question.search.centred(question.query), chances.round(6).tolist()
    distances_km = [
        round(geometry.distance_km(query.origin, point), 3) if query.located else None
        for point in graph.arrays.places["point"][rows].tolist()
    ]
    visited, why = reasons(graph, query, rows, distances_km, says_where=question.search.vicinity is not None)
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
