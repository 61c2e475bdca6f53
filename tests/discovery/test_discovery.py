"""Discovery as a whole: when it is fitted, what it finds, and what it forgets."""

import shutil

import numpy as np
import pytest

from builders import MONDAY_S, checkin, experience_of, place, quick_config
from nextstop import Recommender, read_checkins
from nextstop.baselines.unvisited.geo_alm import GeoALM
from nextstop.baselines.unvisited.own_discovery import OwnDiscovery
from nextstop.checkins.places.privacy import PrivacyConfig
from nextstop.discovery.atlas import Atlas
from nextstop.evaluation import UnvisitedScorer, task_for
from nextstop.graph.entities import Entity
from nextstop.learning import Agent, EmbeddingTrainer
from nextstop.numerics.determinism import one_thread
from nextstop.storage import read_model
from nextstop_serve.online.live_model import LiveModel
from service import rows_of, service

MONTHS_LATER_S = MONDAY_S + 200 * 86_400


def fitted(checkins, **settings):
    agent = Agent.untrained(quick_config(**settings))
    for each in checkins:
        agent.replica.apply(each)
    agent.replica.refit(now=True)
    return agent


def new_places(model, user, k, at=MONTHS_LATER_S, **filters):
    return [each["poi_id"] for each in model.recommend(user, k, at=at, new_only=True, **filters)["recommendations"]]


def two_crowds():
    """Each keeps to twelve places of its own, which lie among the other's."""
    random = np.random.default_rng(0)
    return [
        checkin(f"u{user}", place(f"{'ab'[user % 2]}{n}", n / 10), 30 * step)
        for user in range(120)
        for step, n in enumerate(random.choice(12, 6, replace=False))
    ]


def test_it_is_fitted_whenever_the_stream_has_doubled(city):
    agent = Agent.untrained(quick_config(discovery__first_fit=200))
    assert sorted({agent.replica.atlas.position for _ in agent.run(city[:1100])}) == [0, 256, 512, 1024]


def test_a_user_who_came_after_the_fit_gets_the_places_of_people_like_them():
    model = Recommender(fitted(two_crowds()))
    for n in range(3):
        model.check_in("late", f"b{n}", MONDAY_S + n)
    assert set(new_places(model, "late", 9)) == {f"b{n}" for n in range(3, 12)}


def test_it_finds_the_popular_place_near_the_users_own():
    visitors = {place("near", 0.2): 8, place("near and quiet", 0.2): 5, place("far", 30): 12}
    others = [checkin(f"{where.poi_id}{n}", where, 0) for where, count in visitors.items() for n in range(count)]
    model = Recommender(fitted([*others, checkin("me", place("mine"), 1)]))
    assert new_places(model, "me", 3) == ["near", "near and quiet", "far"]
    assert "close to a place that you know" in model.recommend("me", new_only=True)["recommendations"][0]["reasons"]


def test_the_hour_counts_for_a_user_who_is_around_or_says_where_and_not_for_one_long_away(model):
    def depends_on_the_hour(day, **filters):
        morning, night = (new_places(model, "user-1", 10, f"{day}T{hour}:00", **filters) for hour in ("08", "22"))
        return morning != night

    assert depends_on_the_hour("2025-01-28")
    assert depends_on_the_hour("2026-01-28", near=(45.07, 9.4))
    assert not depends_on_the_hour("2026-01-28")


@pytest.mark.parametrize("length", [0, 1, 2, 5])
def test_it_starts_from_next_to_nothing(city, length):
    model = Recommender(fitted(city[:length], privacy__min_visitors=0))
    model.check_in("me", "mine", MONDAY_S, latitude=45.0, longitude=9.0)
    assert set(new_places(model, "me", 10)) == set(city[:length].table["poi_id"].to_pylist())


def test_its_size_follows_the_places_and_not_their_square():
    def size(count):
        replica = fitted([checkin(str(n // 20), place(str(n), n / 100), n) for n in range(count)]).replica
        return sum(array.nbytes for array in replica.atlas.state().values())

    assert size(2000) < 4.1 * size(500)


def test_the_stored_links_and_densities_keep_nothing_of_an_erased_user(tmp_path):
    gone = [checkin("gone", where, hour) for hour, where in enumerate(["a1", "b7", place("flat", 0.1)], 999)]
    agent, never = fitted([*two_crowds(), *gone]), fitted(two_crowds()).replica.atlas

    def keeps_nothing(atlas):
        return np.array_equal(atlas.related[:24], never.related) and np.allclose(atlas.density[:24], never.density)

    (model := Recommender(agent)).save(tmp_path / "run")
    assert not keeps_nothing(before := agent.replica.atlas.copy())
    model.erase("gone")
    assert keeps_nothing(Atlas.restored(agent.to_model().snapshot.atlas))
    assert len(agent.replica.atlas.factors) == len(agent.replica.atlas.density) == 24
    # The service's learner may finish a fit that it began before the erasure.
    assert keeps_nothing(LiveModel(agent.to_model()).without(before, [(Entity.PLACE, 24)]))
    with service(tmp_path / "run", tmp_path / "live") as client:
        client.delete("/v1/users/gone").raise_for_status()
        assert keeps_nothing(Atlas.restored(read_model(tmp_path / "live" / "snapshot").snapshot.atlas))
        assert keeps_nothing(client.call(client.replica.current()).atlas)
    shutil.rmtree(tmp_path / "live" / "snapshot")
    with service(tmp_path / "run", tmp_path / "live") as client:
        assert keeps_nothing(client.call(client.replica.current()).atlas)


def test_a_fit_at_the_end_of_a_short_run_does_not_upset_a_policy_that_never_saw_one(city):
    agent = Agent.untrained(quick_config(discovery__first_fit=10_000, candidates__discovery=0))
    experience_of(agent, city[:900])
    model, at = Recommender(agent), city[:900].times_s[-1]
    before = new_places(model, "user-1", 10, at)
    assert agent.replica.refit(now=True)
    assert new_places(model, "user-1", 10, at) == before


def test_the_service_fits_it_again_and_keeps_the_result(city, tmp_path):
    agent = Agent.untrained(quick_config())
    experience_of(agent, city[:512])
    Recommender(agent).save(tmp_path / "run")
    with service(tmp_path / "run", tmp_path / "live") as client:
        client.check_in(*rows_of(city[512:1100]))
        client.settled()
        answer = client.recommended("user-1", new_only=True, at="2026-01-01T08:00")
    assert (
        EmbeddingTrainer((kept := read_model(tmp_path / "live" / "snapshot")).config, kept.snapshot).atlas.position
        == 1024
    )
    assert answer == new_places(Recommender(Agent.of(kept)), "user-1", 10, "2026-01-01T08:00")


def test_the_stream_protocol_scores_what_new_only_answers(city):
    agent = Agent.untrained(quick_config())
    experience_of(agent, city[:896])
    model, said, graph = Recommender(agent), [], agent.graph
    for each in city[896:990]:
        answer = new_places(model, each.user_id, 20, each.time_s)
        is_first = each.place.poi_id not in {visit.place.poi_id for visit in graph.checkins_of(each.user_id)}
        said.append(answer if is_first else [])
        agent.observe(each, is_scored=True)
    assert any(said)
    assert said == [[graph.places.ids[row] for row in rows if row >= 0] for rows in agent.learn().new_ranking]


def test_the_unvisited_protocol_scores_what_new_only_answers_to_a_user_long_away(city):
    method = OwnDiscovery.from_config(quick_config())
    method.fit(city[:900])
    model = Recommender(fitted(city[:900]))
    for user in "user-1", "user-2":
        assert method.rank(user, city[:900].times_s[-1])[:10] == new_places(model, user, 10, "2026-01-01T08:00")


def test_singapore_reaches_its_precision(real_data):
    train, tune, test = (real_data / "foursquare-singapore" / f"{name}.txt.gz" for name in ("train", "tune", "test"))
    scorer = UnvisitedScorer(
        task_for("unvisited", read_checkins([train, tune]), test=read_checkins(test)), PrivacyConfig()
    )
    with one_thread():
        ours, geo_alm = scorer.score(OwnDiscovery()), scorer.score(GeoALM())
    assert ours["precision@5"] >= 0.118
    assert ours["recall@10"] >= 0.125
    assert geo_alm["precision@5"] >= 0.095
