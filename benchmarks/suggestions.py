"""Score suggestions, similar places and travellers' lists, which no protocol covers.

Usage: python benchmarks/suggestions.py DATA [validation | held-out]. A model learns all that comes before that part.
Its weights then stay as they are, and its graph follows the check-ins.
"""

import sys
from collections import defaultdict

import numpy as np

import nextstop
from nextstop import answers
from nextstop.candidates.config import SuggestConfig
from nextstop.candidates.filters import is_quiet, passes
from nextstop.checkins.records import Checkin
from nextstop.evaluation import first_held_out
from nextstop.graph import schema
from nextstop.learning import Agent
from nextstop.numerics.determinism import one_thread


def similar_places(agent: Agent, later: list[Checkin]) -> dict[str, float]:
    """Of the later first visits of a place's visitors, the share that are among its ten similar places."""
    graph, found = agent.graph, defaultdict[int, set[str]](set)
    for checkin in later:
        user, place = graph.users.find(checkin.user_id), graph.places.find(checkin.place.poi_id)
        if not schema.has_visited(graph.arrays, user, place):
            found[user].add(checkin.place.poi_id)
    hits, wanted, agreements, kms = 0, 0, [], []
    for row in schema.ranked(graph.arrays, schema.ANYWHERE, 0)["member"][::3].tolist():
        places = answers.similar(agent.replica, (place := graph.descriptions[row]).poi_id)["places"]
        for user in schema.ranked(graph.arrays, schema.VISITED_BY, row)["member"].tolist():
            hits, wanted = hits + sum(each["poi_id"] in found[user] for each in places), wanted + len(found[user])
        agreements += [each["category"] == place.category for each in places if place.category]
        kms += [each["distance_km"] for each in places]
    return {"found later": hits / wanted, "same category": np.mean(agreements or np.nan), "median km": np.median(kms)}


def suggestions(agent: Agent, later: list[Checkin]) -> dict[str, float]:
    """acc@10 on the check-ins that a suggestion may offer, with the limit on a category and without."""
    replica, graph, hits, quiet = agent.replica, agent.graph, defaultdict[str, list[bool]](list), []
    configs = {"acc@10": agent.config}
    configs["without the limit"] = agent.config.model_copy(update={"suggest": SuggestConfig(per_category=10)})
    for checkin in later:
        question = answers.ask(replica, answers.Request(checkin.user_id, at=checkin.local_time, suggest=True))
        place, filters = graph.places.find(checkin.place.poi_id), question.search.filters
        if place != schema.NONE and passes(graph.arrays, question.query, filters, place):
            for name, replica.config in configs.items():
                hits[name].append(place in answers.best_places(replica, agent.policy, [question])[0][0])
        if place != schema.NONE:
            quiet.append(is_quiet(graph.arrays, question.query, filters, place))
        replica.apply(checkin)
    shares = {"may be offered": len(hits["acc@10"]) / len(later), "taken to be closed": np.mean(quiet)}
    return {name: np.mean(values) for name, values in hits.items()} | shares


def travellers(agent: Agent) -> dict[str, float]:
    """Copy the city 2,000 km to the south with other people, and send a hundred users there."""
    model, graph, now_s = nextstop.Recommender(agent), agent.graph, agent.graph.time_s
    users = [user_id for user_id in graph.users.rows if len(graph.checkins_of(user_id)) >= 20]
    for checkin in sorted(
        (each for user_id in users[100:500] for each in graph.checkins_of(user_id)), key=lambda c: c[2]
    ):
        place = checkin.place._replace(poi_id=f"far {checkin.place.poi_id}", latitude=checkin.place.latitude - 18)
        agent.apply(checkin._replace(user_id=f"far {checkin.user_id}", place=place))
    public = (graph.descriptions[row] for row in schema.ranked(graph.arrays, schema.ANYWHERE, 0)["member"].tolist())
    there, shares = [place for place in public if place.poi_id.startswith("far ")], defaultdict[str, list[bool]](list)
    for user_id, place in zip(users[:100], there[::3], strict=False):
        near = model.recommend(user_id, at=now_s, near=(place.latitude, place.longitude))
        agent.apply(Checkin(user_id, place, now_s, 0))
        for name, answer in ("given near", near), ("two hours after", model.recommend(user_id, at=now_s + 7200)):
            shares[name] += [each["distance_km"] < 50 for each in answer["recommendations"]]
    return {f"within 50 km, {name}": np.mean(values) for name, values in shares.items()}


def main(data: str, part: str = "held-out") -> None:
    checkins = nextstop.read_checkins(data)
    if part == "validation":
        checkins = checkins[: first_held_out(len(checkins), 0.2)]
    agent, first = Agent.untrained(nextstop.Config()), first_held_out(len(checkins), 0.2)
    with one_thread():
        for _ in agent.run(checkins[:first]):
            pass
        agent.replica.refit(now=True)
        later = list(checkins[first:])
        for name, value in (similar_places(agent, later) | suggestions(agent, later) | travellers(agent)).items():
            print(f"{name}: {value:.3f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
