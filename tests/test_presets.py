"""What every preset must do."""

import numpy as np
import pyarrow as pa
import pytest

from builders import experience_of, quick_config
from nextstop import Checkins, Recommender
from nextstop.config import preset_names
from nextstop.graph import schema
from nextstop.learning import Agent
from nextstop.numerics.determinism import one_thread
from nextstop.storage import read_model
from service import rows_of, service

AT, LENGTH, CUT = "2025-01-13T08:00:00+01:00", 512, 300


@pytest.fixture(scope="module", params=preset_names())
def config(request):
    with one_thread():
        yield lambda **settings: quick_config(
            request.param, block=64, **{"representation__dimensions": 8, "discovery__first_fit": 128} | settings
        )


@pytest.fixture(scope="module")
def trained(config, city, tmp_path_factory):
    agent, folder = Agent.untrained(config()), tmp_path_factory.mktemp("presets") / "run"
    experience = experience_of(agent, city[:LENGTH])
    Recommender(agent).save(folder)
    return agent, experience, folder


def ids(model, user, k, **filters):
    return [each["poi_id"] for each in model.recommend(user, k, at=AT, **filters)["recommendations"]]


@pytest.mark.parametrize("user", ["user-1", "stranger"])
@pytest.mark.parametrize("filters", [{}, {"category": "Coffee Shop"}, {"new_only": True}])
def test_the_answer_has_k_places_whenever_k_pass_and_no_others(trained, user, filters):
    model, graph = Recommender(trained[0]), trained[0].graph
    row = graph.users.find(user)
    passing = {
        place.poi_id
        for at, place in graph.descriptions.items()
        if schema.may_offer(graph.arrays, row, at)
        and place.category == filters.get("category", place.category)
        and not (filters.get("new_only") and schema.has_visited(graph.arrays, row, at))
    }
    assert 2 < len(passing) < len(graph.places)
    assert sorted(ids(model, user, 1000, **filters)) == sorted(passing)
    assert len(ids(model, user, 2, **filters)) == 2


def test_a_stranger_gets_what_is_popular_at_that_hour(trained, city):
    plain = Agent.untrained(quick_config(graph__window=trained[0].config.graph.window))
    for each in city[:LENGTH]:
        plain.replica.apply(each)
    assert set(ids(Recommender(trained[0]), "stranger", 5)) == set(ids(Recommender(plain), "stranger", 5))


def test_reasons_are_about_the_place_they_stand_beside(trained, city):
    table = city[:LENGTH].table.to_pandas()
    visits = table[table["user_id"] == "user-1"]["poi_id"].value_counts()
    for each in Recommender(trained[0]).recommend("user-1", 1000, at=AT)["recommendations"]:
        assert each["visited"] == (each["poi_id"] in visits)
        if (count := visits.get(each["poi_id"], 0)) > 1:
            assert each["reasons"][0].startswith(f"you have visited {count} times")


def test_a_saved_and_reloaded_model_gives_the_same_answers(trained):
    model, reloaded = Recommender(trained[0]), Recommender.load(trained[2])
    for user in "user-1", "user-2", "stranger":
        assert reloaded.recommend(user, 30, at=AT) == model.recommend(user, 30, at=AT)


def test_only_the_past_decides_a_prediction(config, trained, city):
    table = city[: CUT + 50].table.to_pandas()
    place_columns = ["poi_id", "latitude", "longitude", "category", "name"]
    table.loc[CUT:, place_columns] = table.loc[:49, place_columns].to_numpy()
    changed = experience_of(Agent.untrained(config()), Checkins(pa.Table.from_pandas(table, city.table.schema)))
    rows = changed.row_at(CUT) + 1
    np.testing.assert_array_equal(changed.observations.state[:rows], trained[1].observations.state[:rows])
    np.testing.assert_array_equal(changed.ranking[:rows], trained[1].ranking[:rows])
    ours, theirs = (each.observations.candidates[range(rows), each.action[:rows]] for each in (changed, trained[1]))
    np.testing.assert_array_equal(ours, theirs)


def test_each_priority_trains_it_to_weights_of_its_own(config, city):
    def weights(priority):
        agent = Agent.untrained(config(replay__priority=priority, replay__temperature=0.1))
        experience_of(agent, city[:128])
        return agent.policy.weights()["online.state.weight"]

    by_reward, by_td = weights("reward"), weights("td")
    assert np.isfinite([by_reward, by_td]).all()
    assert (by_reward != by_td).any()


def test_it_serves_learns_live_and_erases(trained, city, tmp_path):
    with service(trained[2], tmp_path / "live") as client:
        client.check_in(*rows_of(city[LENGTH : LENGTH + 100]))
        client.delete("/v1/users/user-1").raise_for_status()
        client.check_in(*(row for row in rows_of(city[LENGTH + 100 : LENGTH + 200]) if row["user_id"] != "user-1"))
        assert client.settled()["live_accuracy"]["scored"] > 150 / trained[0].config.observe_every
        assert len(client.recommended("user-2", k=7)) == 7
    before, after = (
        read_model(run).snapshot.embeddings["user"] for run in (trained[2], tmp_path / "live" / "snapshot")
    )
    assert not after[trained[0].graph.users.find("user-1") :][:1].any()
    representation = trained[0].config.representation
    assert representation.static or not representation.enabled or not np.array_equal(before, after)
