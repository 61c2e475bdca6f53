"""Nobody is shown another person's home, or where that person went from it."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from builders import MONDAY_S, checkin, observed, place, quick_config
from nextstop import NextstopError, Recommender, read_checkins
from nextstop.candidates.query import query_at
from nextstop.checkins.places.privacy import PrivacyConfig
from nextstop.checkins.records import Place
from nextstop.features.assemble import COUNTS, FEATURE_NAMES
from nextstop.graph import schema
from nextstop.graph.config import GraphConfig
from nextstop.graph.graph import Graph
from nextstop.learning import Agent

AT, NEAR = "2025-01-27T08:00", {"latitude": 46.0, "longitude": 9.0}
LOS_ANGELES = {"latitude": 34.05, "longitude": -118.24}


def offered(model, user="stranger", near=(46, 9)):
    return [each["poi_id"] for each in model.recommend(user, near=near, radius_km=1)["recommendations"]]


def described(model, poi_id):
    return model._agent.graph.description(poi_id)


@pytest.mark.parametrize(("category", "shown"), [(None, False), ("House", False), ("Other", False), ("Pub", True)])
def test_three_visitors_make_only_a_venue_public(model, category, shown):
    for user in "abc":
        model.check_in(user, "millers", AT, **NEAR, name="The Millers", category=category)
    assert (offered(model), offered(model, "a")) == (["millers"] * shown, ["millers"])


def test_a_home_does_not_turn_public_when_the_one_who_lives_there_is_erased(model, tmp_path):
    for user, day in [("resident", 1), ("resident", 2), ("resident", 3), *((f"guest-{n}", 4) for n in range(6))]:
        model.check_in(user, "flat", f"2025-02-0{day}T20:00", **NEAR)
    model.erase("resident")
    assert described(model, "flat").private
    assert offered(model) == []


@pytest.mark.parametrize(("city", "homes"), [("foursquare-nyc/checkins.csv.gz", 250), ("foursquare-tokyo", 25)])
def test_no_real_home_is_offered_once_categories_are_removed(real_data, city, homes):
    checkins = read_checkins(real_data / city)
    table = checkins.table
    ids = set(table.filter(pa.compute.equal(table["category"], "Home (private)"))["poi_id"].to_pylist())
    at_homes = table.filter(pa.compute.is_in(table["poi_id"], pa.array(list(ids))))
    graph = Graph(GraphConfig(), PrivacyConfig(), has_paths=False)
    for each in replace(checkins, table=at_homes):
        graph.add(each._replace(place=each.place._replace(category=None)))
    assert len(ids) >= homes
    assert all(schema.is_private(graph.arrays, row) for row in graph.descriptions)


def flatmates(home, is_clinic_next):
    """A and B share a home. B goes to a clinic three times, from there or from nowhere, and to a bar otherwise."""
    shops = [place(f"shop-{n}", 1 + n / 10, category="Shop") for n in range(12)]
    clinic, random = place("clinic", 2.05, category="Clinic"), np.random.default_rng(0)
    crowd = [checkin(f"u{n % 20}", [*shops, clinic][random.integers(13)], n / 4) for n in range(400)]
    at_home = [checkin("b", home, 240 + 24 * day + (0 if is_clinic_next else 11)) for day in range(3)]
    out = [
        checkin("b", where, 240 + 24 * day + hour) for day in range(3) for hour, where in ((1, clinic), (10, shops[0]))
    ]
    daily = [checkin("postman", shops[2], 24 * day) for day in range(17)]  # so that popularity ages alike
    visits = [*crowd, *daily, *at_home, *out, checkin("a", shops[1], 400), checkin("a", home, 401)]
    return sorted(visits, key=lambda each: each.time_s)


def seen_by_a(checkins, hide_home=False):
    replica = Agent.untrained(quick_config()).replica
    for each in checkins:
        replica.apply(each)
    replica.learn()
    replica.refit(now=True)
    if hide_home:
        replica.apply(Place("home", private=True))
    query = query_at(replica.graph, "a", MONDAY_S + 402 * 3600, 0)
    return replica, observed(replica, query, new_only=True)


@pytest.mark.parametrize("home", [place("home", category="Home"), place("home")], ids=["declared", "unlabelled"])
def test_where_a_flatmate_goes_from_home_reaches_no_candidate_feature_or_discovery(home):
    (replica, seen), (_, otherwise) = (seen_by_a(flatmates(home, is_next)) for is_next in (True, False))
    assert seen.candidates.tolist() == otherwise.candidates.tolist()
    elsewhere = seen.candidates != replica.graph.places.find("home")  # how busy their own home is, they may know
    counts, fits = len(COUNTS.names), slice(len(COUNTS.names), len(COUNTS.names) + 2)
    np.testing.assert_allclose(
        seen.features[elsewhere][:, :counts], otherwise.features[elsewhere][:, :counts], rtol=1e-5
    )
    np.testing.assert_array_equal(seen.features[..., fits.stop :], otherwise.features[..., fits.stop :])
    row, links = replica.graph.places.find("home"), replica.atlas.related
    assert not any(each.any() for each in (links[row]["moves"], links[row]["visitors"], replica.atlas.factors[row]))
    assert seen.features[0, :, fits].any(axis=0).tolist() == [True, False]  # of the user, and of their last place


def test_what_was_learned_of_a_place_while_it_was_public_is_not_used_once_it_is_private():
    checkins = [
        each
        for each in flatmates(place("home", private=False), True)
        if each[:2] != ("a", place("shop-1", 1.1, category="Shop"))
    ]
    for hide_home in False, True:
        replica, seen = seen_by_a(checkins, hide_home)
        clinic = seen.candidates[0].tolist().index(replica.graph.places.find("clinic"))
        names = "people_from_last", "also_visit_fit", "same_outing", "same_visitors"
        traces = seen.features[0, clinic, list(map(FEATURE_NAMES.index, names))]
        assert [bool(each) for each in traces] == [not hide_home] * 4


@pytest.fixture
def airport(model):
    for user in "abcdef":
        model.check_in(user, "airport", AT, **NEAR)
    return model


def test_a_check_in_cannot_hide_an_established_place(airport):
    with pytest.raises(NextstopError, match="PUT /v1/places"):
        airport.check_in("vandal", "airport", AT, private=True)
    assert offered(airport) == ["airport"]


def test_a_check_in_cannot_describe_an_established_place(airport):
    assert airport.check_in("vandal", "airport", AT, name="Rude", category="Home", zone="mine")
    assert (described(airport, "airport"), offered(airport)) == (Place("airport", 46, 9), ["airport"])


@pytest.mark.parametrize(("earlier", "says"), [("a", {"private": False}), ("abc", {"category": "Bar"})])
def test_a_guest_cannot_publish_a_home(model, earlier, says):
    for user in earlier:
        model.check_in(user, "flat", AT, **NEAR)
    model.check_in("guest", "flat", AT, **says)
    assert offered(model) == []


def test_a_check_in_that_made_a_place_private_can_be_sent_again_after_the_operator_has_opened_it(model):
    model.check_in("a", "shop", AT, **NEAR, private=True)
    model.update_place("shop", private=False)
    assert not model.check_in("a", "shop", AT, **NEAR, private=True)
    assert offered(model) == ["shop"]


@pytest.mark.parametrize("category", ["Home", None])
def test_a_check_in_far_from_the_private_place_that_it_names_is_refused(model, category):
    model.check_in("ann", "home", AT, **NEAR, category=category)
    with pytest.raises(NextstopError, match="far from the private place") as refusal:
        model.check_in("bob", "home", AT, **LOS_ANGELES)
    assert "46" not in str(refusal.value)
    assert offered(model, "bob") == []
    assert model.check_in("guest", "home", AT, latitude=46.005, longitude=9.0)


def test_a_public_place_may_be_checked_in_at_from_afar_but_not_as_ones_home(airport):
    assert airport.check_in("bob", "airport", AT, **LOS_ANGELES)
    with pytest.raises(NextstopError, match="far from"):
        airport.check_in("eve", "airport", AT, **LOS_ANGELES, category="Home")


def test_an_erasure_in_python_outlasts_a_retry_and_a_save(model, tmp_path):
    model.check_in("ann", "home", AT, **NEAR, category="Home")
    model.erase("ann")
    model.save(tmp_path / "run")
    again = Recommender.load(tmp_path / "run")
    assert not again.check_in("ann", "home", AT, **NEAR, category="Home")
    assert not again.check_in("ann", "home", AT)  # the place went with her, and that is no error
    assert not again.recommend("ann")["known_user"]
