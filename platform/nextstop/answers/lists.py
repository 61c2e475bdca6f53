"""Answering requests for recommendations."""

import secrets
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NotRequired

import numpy as np
from numpy.typing import NDArray
from typing_extensions import TypedDict  # the one that pydantic can describe, before Python 3.12

from nextstop.answers.choosing import Choice, Scored, category_keys, choose
from nextstop.answers.reasons import explained
from nextstop.answers.requests import Question, Request, ask
from nextstop.answers.similarity import similar
from nextstop.candidates.choice import Layout
from nextstop.feedback import GivenList
from nextstop.graph import schema
from nextstop.graph.block import load_kernels
from nextstop.graph.graph import Graph
from nextstop.graph.schema import NONE
from nextstop.learning import GraphReplica
from nextstop.policy import Policy

_MOST_FURTHER = 6400  # candidates, in search of places that are open and of other categories
_AT_ONCE = 3200  # candidates, over the requests that are scored together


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
    tap_chance: NotRequired[float]  # of a suggestion, once there is feedback


class Recommendations(TypedDict):
    user_id: str
    known_user: bool
    model_version: str
    recommendations: list[Recommendation]
    list_id: NotRequired[str]  # of suggestions: what feedback refers to


def model_version(name: str, revision: int) -> str:
    return f"{name}+{revision}"


def answer(
    replica: GraphReplica,
    policy: Policy,
    version: str,
    questions: Sequence[Question],
    keep: Callable[[GivenList], object] = lambda given: None,
) -> list[Recommendations]:
    """Answer several questions at once, which costs far less than one by one. `version` is the model's.

    `keep` is given each list of suggestions, for the feedback that may follow.
    """
    answers: list[Recommendations] = []
    for question, choice in zip(questions, best_places(replica, policy, questions), strict=True):
        answers.append(
            {
                "user_id": question.user_id,
                "known_user": question.query.user != NONE,
                "model_version": version,
                "recommendations": _described(replica.graph, question, choice),
            }
        )
        if question.search.filters.suggest:
            keep(given := given_list(replica, version, question, choice))
            answers[-1]["list_id"] = given.list_id
    return answers


def given_list(replica: GraphReplica, version: str, question: Question, choice: Choice) -> GivenList:
    """Return the record of a list of suggestions, under a new id."""
    graph, now_s = replica.graph, replica.reranker.clock()
    return GivenList(
        list_id=secrets.token_hex(12),
        user_id=question.user_id,
        model_version=version,
        at_s=question.query.time_s,
        given_s=now_s,
        expires_s=now_s + 3600 * replica.config.feedback.report_hours,
        places=tuple(graph.descriptions[row].poi_id for row in choice.rows.tolist()),
        categories=tuple(category_keys(graph, choice.rows)),
        propensities=choice.propensities,
        outcomes=bytes(len(choice.rows)),
        inputs=choice.inputs,
    )


def warm_up(replica: GraphReplica, policy: Policy) -> None:
    """Answer a request of each kind, so that no caller waits for a kernel to load."""
    load_kernels()
    user_id = next(iter(replica.graph.users.rows), "anyone")
    soon_s = max(replica.graph.last_s(user_id), 1e9)
    requests = Request(user_id, at=soon_s), Request(user_id, near=(1.0, 1.0), suggest=True)
    answer(replica, policy, "", [ask(replica, request) for request in requests])
    for row in schema.ranked(replica.graph.arrays, schema.ANYWHERE, 0)["member"][:1].tolist():
        similar(replica, replica.graph.descriptions[row].poi_id)


def best_places(replica: GraphReplica, policy: Policy, questions: Sequence[Question]) -> list[Choice]:
    """Return each question's places."""
    found: dict[int, Choice] = {}
    for number, scored in score(replica, policy, questions):
        found[number] = choose(replica, question := questions[number], scored)
        if len(found[number].rows) < question.k and (wider := _wider(replica, question, scored.candidates)):
            (found[number],) = best_places(replica, policy, [wider])
    return [found[number] for number in range(len(questions))]


def score(replica: GraphReplica, policy: Policy, questions: Sequence[Question]) -> Iterator[tuple[int, Scored]]:
    """Yield each question's number with its scored candidates, in any order."""
    world = replica.world
    alike: defaultdict[Layout, list[int]] = defaultdict(list)
    for number, question in enumerate(questions):
        alike[question.search.layout(replica.quotas)].append(number)
    for layout, numbers in alike.items():
        for start in range(0, len(numbers), step := 1 + _AT_ONCE // sum(layout)):
            buffer = replica.new_buffer(len(batch := numbers[start : start + step]), layout)
            for number in batch:
                buffer.add(world, questions[number].query, questions[number].search)
            logits = policy.score(seen := buffer.finish())
            logs = policy.log_chances(seen, logits, layout)
            yield from ((number, Scored(seen, row, logits[row], logs[row])) for row, number in enumerate(batch))


def _wider(replica: GraphReplica, question: Question, candidates: NDArray[np.int32]) -> Question | None:
    """Opening hours and the limit on a category apply after the choice of candidates, and may leave too few."""
    search, config = question.search, replica.config.candidates
    is_complete = search.is_among or config.choice == "all" or (search.further and candidates[-1] == NONE)
    if is_complete or search.further >= _MOST_FURTHER or not question.open_only:
        return None
    return question._replace(search=search._replace(further=max(4 * search.further, 100)))


def _described(graph: Graph, question: Question, choice: Choice) -> list[Recommendation]:
    query, rows, scores = question.search.centred(question.query), choice.rows, choice.chances.round(6).tolist()
    facts = explained(graph, query, rows, says_where=bool(question.search.vicinity))
    places: list[Any] = [
        {
            "poi_id": place.poi_id,
            "name": place.name,
            "category": place.category,
            "latitude": place.latitude,
            "longitude": place.longitude,
            "score": score,
            "distance_km": distance_km,
            "visited": visited,
            "reasons": reasons,
        }
        for place, score, distance_km, visited, reasons in zip(
            map(graph.descriptions.__getitem__, rows.tolist()), scores, *facts, strict=True
        )
    ]
    if choice.tap_chances is not None:
        for described, tap_chance in zip(places, choice.tap_chances.round(6).tolist(), strict=True):
            described["tap_chance"] = tap_chance
    return places
