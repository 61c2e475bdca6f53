import numpy as np
import pytest

from builders import experience_of, quick_config
from nextstop import Recommender
from nextstop.agent import Agent
from nextstop.feed.events import Erasure
from nextstop.graph.entities import Entity
from nextstop.model import Model
from nextstop_serve.gate import Trial, is_established, reciprocal_ranks
from nextstop_serve.learner import Learner
from nextstop_serve.served import ServedModel
from service import row, rows_of, service

CUT = 1024


@pytest.fixture(scope="module")
def untrained_run(city, tmp_path_factory):
    """The graph of the first check-ins, with weights that have learned nothing."""
    agent, folder = Agent.untrained(quick_config()), tmp_path_factory.mktemp("runs") / "untrained"
    for checkin in city[:CUT]:
        agent.writer.apply(checkin)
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

    with service(untrained_run, state) as client:
        client.check_in(*rows_of(city[CUT:-300]))
        so_far = client.settled()["live_accuracy"]
        client.check_in(*rows_of(city[-300:]))
        status, answer = client.settled(), asked(client)
    lately = (
        status["live_accuracy"]["acc@1"] * status["live_accuracy"]["scored"] - so_far["acc@1"] * so_far["scored"]
    ) / 300
    assert lately > 0.3  # untrained weights get under 0.1
    assert answer["model_version"] == status["model_version"] != "nextstop+0"
    with service(untrained_run, state) as client:
        assert asked(client) == answer


def test_weights_that_do_worse_are_never_served(early, city):
    learner = Learner(early, learn=True)
    learner._student.averaged.layers[-1].weight.data *= -50  # a disaster in training
    assert learner.take(list(city[CUT : CUT + 512])).weights is None
    np.testing.assert_equal(learner._served.weights(), early.weights)


def test_a_bot_has_one_vote_however_much_it_checks_in(early, city):
    experience = experience_of(Agent.of(early), city[CUT : CUT + 128])
    trial, established = Trial(early.policy()), np.flatnonzero(is_established(experience))
    ranks = reciprocal_ranks(trial.challenger, experience)
    bot = experience.take(np.repeat(established[:1], 1000))._replace(user=np.full(1000, 999))
    trial.add(bot, served=np.full(1000, ranks[established[0]] - 1))  # the new weights suit the bot perfectly
    assert trial.verdict() is None
    trial.add(experience, served=ranks + 0.1)
    assert trial.verdict() is False


def test_new_accounts_have_no_vote(early, city):
    table = city[CUT : CUT + 64].table.to_pandas()
    table["user_id"] = [f"new-{n % 4}" for n in range(64)]  # sixteen check-ins each, all within a day
    newcomers = type(city)(type(city.table).from_pandas(table, city.table.schema))
    assert not is_established(experience_of(Agent.of(early), newcomers)).any()


def test_a_flood_from_one_bot_neither_fills_the_replay_memory_nor_moves_the_weights(client):
    before = client.status()["model_version"]
    client.check_in(*(row("bot", f"spam-{n % 50}", 60 * n, latitude=45.1, longitude=9.4) for n in range(2000)))
    assert client.settled()["model_version"] == before
    assert len(client.study.learner.replay) == 128 / 16


def test_embeddings_learned_before_an_erasure_do_not_bring_the_user_back(saved_run, city):
    model = Model.read(saved_run)
    served, later = ServedModel(model), [each._replace(time_s=each.time_s + 30 * 86_400) for each in city[:128]]
    (embeddings,) = Learner(model, learn=True).take(later).embeddings
    user = served.graph.users.find(later[0].user_id)
    served.apply(Erasure(later[0].user_id))
    assert user in embeddings.update.entities[Entity.USER].rows
    assert user not in served.adopt(embeddings, [(Entity.USER, user)]).entities[Entity.USER].rows
    assert not served.to_model().representation["user"][user].any()
