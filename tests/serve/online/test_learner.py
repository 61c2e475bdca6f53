import asyncio
import time
from types import SimpleNamespace

import numpy as np
import pytest

from builders import checkin, experience_of, graph_of, quick_config
from nextstop import Recommender
from nextstop.graph.entities import Entity
from nextstop.learning import Agent
from nextstop.representation.embeddings import EmbeddingUpdate
from nextstop_serve.online.learner import OnlineLearner
from nextstop_serve.online.live_graph import LiveGraph
from nextstop_serve.online.promotion import Challenge, Seniority
from service import row, rows_of, service

CUT = 1024


@pytest.fixture(scope="module")
def untrained_run(city, tmp_path_factory):
    """The graph of the first check-ins, with weights that have learned nothing."""
    agent, folder = Agent.untrained(quick_config()), tmp_path_factory.mktemp("runs") / "untrained"
    for each in city[:CUT]:
        agent.replica.apply(each)
    Recommender(agent).save(folder)
    return folder


@pytest.fixture(scope="module")
def early(city):
    agent = Agent.untrained(quick_config())
    experience_of(agent, city[:CUT])
    return agent.to_model()


def test_live_accuracy_is_that_of_the_answers_given_just_before(early, city, state, tmp_path):
    Recommender(Agent.of(early)).save(tmp_path / "run")
    with service(tmp_path / "run", state, learn=False) as client:
        hits = []
        for each in rows_of(city[CUT : CUT + 150]):
            hits.append(client.recommended(each["user_id"], k=1, at=each["timestamp"]) == [each["poi_id"]])
            client.check_in(each)
        status = client.settled()
    assert (status["live_accuracy"]["scored"], status["live_accuracy"]["acc@1"]) == (150, np.mean(hits))
    assert status["model_version"] == f"{early.name}+{early.revision}"


def test_the_service_learns_and_serves_what_it_learned_after_a_restart_too(untrained_run, city, state):
    def asked(client):
        return client.get("/v1/recommendations?user_id=user-1&at=2025-01-28T08:00").json()

    with service(untrained_run, state, crash=True) as client:
        client.check_in(*rows_of(city[CUT:-300]))
        so_far = client.settled()["live_accuracy"]
        client.check_in(*rows_of(city[-300:]))
        status = client.settled()
        client.delete("/v1/users/nobody")  # the last snapshot is this erasure's
        answer = asked(client)
    lately = (
        status["live_accuracy"]["acc@1"] * status["live_accuracy"]["scored"] - so_far["acc@1"] * so_far["scored"]
    ) / 300
    assert lately > 0.3  # untrained weights get under 0.1
    assert answer["model_version"] == status["model_version"] != "nextstop+0"
    with service(untrained_run, state) as client:
        assert asked(client) == answer


def test_weights_that_do_worse_are_never_served(early, city):
    learner = OnlineLearner(early, learn=True)
    learner._agent.policy.averaged.layers[-1].weight.data *= -50  # a disaster in training
    assert learner.take(list(city[CUT : CUT + 512])).weights is None
    np.testing.assert_equal(learner._rollouts.actor.weights(), early.weights)


def test_a_bot_has_one_vote_however_much_it_checks_in(early, city):
    experience = experience_of(Agent.of(early), city[CUT : CUT + 128])
    trial = Challenge(early.policy())
    missed, hit = (np.broadcast_to(each, (128, 20)) for each in (-1, experience.place[:, None]))
    experience = experience._replace(rival_ranking=experience.ranking)
    first = np.flatnonzero(experience.ranking[:, 0] == experience.place)[0]
    trial.add(experience._replace(ranking=missed).take(np.full(1000, first)), np.full(1000, True))  # they suit the bot
    assert trial.verdict() is None
    trial.add(experience._replace(ranking=hit), np.full(128, True))  # the served weights were always right
    assert trial.verdict() is False


def test_new_accounts_with_backdated_histories_have_no_vote_and_a_bounded_share(early):
    learner = OnlineLearner(early, learn=True)
    lesson = learner.take([checkin(f"sock-{n % 40}", str(n % 7), n) for n in range(1200)])
    assert (lesson.weights, len(learner.loop.replay)) == (None, 128 / 2)


def test_a_new_user_is_established_after_a_day_and_five_check_ins(monkeypatch):
    graph, users = graph_of([]), np.arange(2)
    standing = Seniority(graph)
    for hour, user in enumerate("a" * 6 + "b" * 2):
        graph.add(checkin(user, "p", hour))
    assert standing.of(users).tolist() == [False, False]
    monkeypatch.setattr("nextstop_serve.online.promotion.time", SimpleNamespace(time=lambda: time.time() + 86_400))
    assert standing.of(users).tolist() == [True, False]


def test_a_flood_from_one_bot_neither_fills_the_replay_memory_nor_moves_the_weights(client):
    before = client.status()["model_version"]
    client.check_in(*(row("bot", f"spam-{n % 50}", 60 * n, latitude=45.1, longitude=9.4) for n in range(2000)))
    assert client.settled()["model_version"] == before
    assert len(next(iter(client.learner_loop.learners.values())).loop.replay) == 128 / 16


def test_embeddings_learned_before_an_erasure_do_not_bring_the_user_back(saved_run, state, city):
    async def race():
        graph, rows = LiveGraph(saved_run, state), rows_of(city[:128])
        (first,) = (await graph.changes("learner", [])).arms
        await graph.check_in([each | {"timestamp": each["timestamp"] + 30 * 86_400} for each in rows])
        (changes,) = (await graph.changes("learner", [first.cursor])).arms
        user = graph._model.graph.users.find(rows[0]["user_id"])
        lesson = OnlineLearner(first.start_from, learn=True).take(changes.events)
        erasing = asyncio.create_task(graph.erase(rows[0]["user_id"]))
        while rows[0]["user_id"] in graph._model.graph.users:
            await asyncio.sleep(0.01)
        await graph.learn(first.cursor.number, changes.cursor, lesson)
        events = (await graph.changes("learner", [changes.cursor])).arms[0].events
        (update,) = (each for each in events if isinstance(each, EmbeddingUpdate))
        await erasing
        await graph.close()
        assert user in lesson.embeddings[0].update.entities[Entity.USER].rows
        assert user not in update.entities[Entity.USER].rows
        assert not graph._model.to_model().representation["user"][user].any()

    asyncio.run(race())
