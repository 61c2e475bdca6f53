"""Scores, positions and the options that shape a list."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from builders import FORMATS, KM, MONDAY_S, checkin, ids, place, town
from nextstop import NextstopError, Recommender

AT = "2025-01-27T12:30"
NOON_S = MONDAY_S + 12 * 3600


@pytest.fixture(scope="module")
def model(saved_run):
    return Recommender.load(saved_run)


def scores(answer):
    return {each["poi_id"]: each["score"] for each in answer["recommendations"]}


def position_of(model, poi_id):
    return tuple(model.place(poi_id)[axis] for axis in ("latitude", "longitude"))


_OPTIONS = st.fixed_dictionaries(
    {"k": st.sampled_from([1, 10, 60, 1000])},
    optional={
        "category": st.lists(st.sampled_from(["Bar", "coffee shop", "Restaurant"]), min_size=1),
        "exclude_category": st.sampled_from(["Bar", "Station"]),
        "exclude": st.lists(st.integers(0, 119).map("place-{}".format)),
        "among": st.lists(st.integers(0, 130).map("place-{}".format)),
        "radius_km": st.sampled_from([0.5, 3]),
        "new_only": st.booleans(),
        "suggest": st.booleans(),
    },
)


@given(
    _OPTIONS,
    st.sampled_from(["user-1", "user-7", "user-20"]),
    st.sampled_from([AT, "2026-06-01T19:00"]),
    st.sampled_from([None, "place-3", "place-40"]),
)
def test_no_filter_changes_a_score_and_every_filter_holds(model, options, user_id, at, near):
    asked = {"at": at, "near": near and position_of(model, near)}
    everything = model.recommend(user_id, 1000, **asked)["recommendations"]
    answer = model.recommend(user_id, **asked, **options)
    expected = [
        each
        for each in everything
        if each["category"].lower() in map(str.lower, options.get("category", [each["category"]]))
        and each["category"] != options.get("exclude_category")
        and each["poi_id"] not in options.get("exclude", [])
        and each["poi_id"] in options.get("among", [each["poi_id"]])
        and each["distance_km"] <= options.get("radius_km", 1e9)
        and not (options.get("new_only") and each["visited"])
    ]
    of_all = {each["poi_id"]: each["score"] for each in expected}
    assert scores(answer) == pytest.approx({poi_id: of_all[poi_id] for poi_id in ids(answer)}, rel=1e-3, abs=2e-6)
    assert len(scores(answer)) == len(ids(answer))
    if not options.get("suggest"):
        assert len(ids(answer)) == min(options["k"], len(expected))
        assert list(scores(answer).values()) == sorted(scores(answer).values(), reverse=True)


def test_a_score_holds_for_places_beyond_the_candidates_and_all_add_up_to_less_than_one():
    listed = [place(str(n), n / 100, private=False, category="Rare" if n > 890 else "Bar") for n in range(900)]
    model = town([checkin("me", listed[0], 0)], listed)
    everything = scores(model.recommend("me", 1000, at=NOON_S))
    assert len(everything) == 900
    assert 0.1 < sum(everything.values()) < 1
    assert 0.1 < sum(scores(model.recommend("me", 1000, at=NOON_S, near=(40.04, -74), near_km=5)).values()) < 1
    for options in {"category": "rare"}, {"among": ["895", 899, "no such place"]}:
        some = scores(model.recommend("me", at=NOON_S, **options))
        assert some == pytest.approx({poi_id: everything[poi_id] for poi_id in some}, abs=2e-6)
        assert some.keys() >= {"895", "899"}


def test_among_shows_no_private_place_of_anothers_and_an_empty_one_shows_nothing():
    model = town([checkin("ann", place("flat", category="Home"), 0)], [place("bar", private=False)])
    assert ids(model.recommend("bob", among=["flat", "bar"])) == ["bar"]
    assert ids(model.recommend("ann", among="flat")) == ["flat"]
    assert ids(model.recommend("ann", among=[])) == []


def test_an_exact_position_names_the_place_that_the_user_is_at(model):
    public = [each["poi_id"] for each in model.recommend("stranger", 30, at=AT)["recommendations"]]
    for poi_id in public:
        (first,) = model.recommend("user-1", 1, at=AT, near=position_of(model, poi_id), near_km=0.002)[
            "recommendations"
        ]
        assert first["poi_id"] == poi_id


def test_near_km_says_how_much_distance_counts():
    usual, close = place("usual", 2, private=False), place("close", 0.1, private=False)
    model = town([checkin("me", usual, 0)], [close])
    odds = {}
    for near_km in 1, 100:
        answer = scores(model.recommend("me", at=NOON_S, near=(40, -74), near_km=near_km))
        odds[near_km] = answer["usual"] / answer["close"]
    assert odds[1] / odds[100] == pytest.approx(0.136, rel=0.05)  # exp(-(2² - 0.1²) / 2)


@pytest.mark.parametrize("run", [None, FORMATS / "run-1", FORMATS / "run-2-nextstop"])
def test_a_traveller_gets_places_where_they_are_from_a_model_that_never_saw_one(saved_run, run):
    model = Recommender.load(run or saved_run)
    for n in range(30):
        model.update_place(f"far-{n}", latitude=25 + n / 200, longitude=9, private=False, category="Bar")
    for options in {}, {"new_only": True}, {"near_km": 0.1}, {"category": "Bar"}:
        answer = model.recommend("user-1", at=AT, near=(25.05, 9), **options)
        assert [poi_id[:4] for poi_id in ids(answer)] == ["far-"] * 10
    model.check_in("user-1", "far-3", "2025-01-27T10:30")
    assert sum(poi_id.startswith("far-") for poi_id in ids(model.recommend("user-1", at=AT))) >= 9
    assert not all(poi_id.startswith("far-") for poi_id in ids(model.recommend("user-1", at="2025-02-03T12:30")))


def test_a_position_far_from_every_place_gives_the_nearest_with_no_chance():
    model = town(places=[place(str(km), km, private=False) for km in (0, 300, 900)])
    assert scores(model.recommend("me", near=(40 + 1000 * KM, -74))) == {"900": 0, "300": 0, "0": 0}
    assert ids(model.recommend("me", 1, near=(40 + 1000 * KM, -74))) == ["900"]


def test_open_only_goes_by_each_places_own_clock_and_looks_further_until_the_list_is_full():
    shut = [place(f"shut-{n}", n / 1000, private=False, opening_hours="Mo-Fr 09:00-17:00") for n in range(400)]
    late = place("late", 30, private=False, opening_hours="Su 20:00-03:00")
    tokyo = place("tokyo", private=False, opening_hours="Mo 15:00-17:00")._replace(latitude=35.7, longitude=139.7)
    model, at = town(places=[*shut, late, tokyo, place("unknown", 40, private=False)]), "2024-01-01T02:00-05:00"
    assert set(ids(model.recommend("me", at=at, near=(40, -74), open_only=True))) == {"late", "tokyo", "unknown"}
    assert "shut-0" in ids(model.recommend("me", at=at, near=(40, -74)))
    model.update_place("shut-0", opening_hours="")
    assert "shut-0" in ids(model.recommend("me", at=at, near=(40, -74), open_only=True))


def test_many_requests_get_what_each_would_alone(model):
    near = position_of(model, "place-3")
    requests = [
        {"user_id": f"user-{n}", "at": AT, **options}
        for n in range(3)
        for options in ({}, {"k": 120}, {"near": near}, {"suggest": True}, {"among": ["place-1", "place-2"]})
    ]
    for together, request in zip(model.recommend_many(requests), requests, strict=True):
        assert scores(together) == pytest.approx(scores(model.recommend(**request)), abs=2e-6)
    with pytest.raises(NextstopError, match=r"Request 1: .* Did you mean `new_only`"):
        model.recommend_many([{"user_id": "a"}, {"user_id": "a", "newonly": True}])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"category": "coffee"}, "Did you mean 'Coffee Shop'"),
        ({"exclude_category": ["Bar", "Resturant"]}, "Did you mean 'Restaurant'"),
        ({"near_km": 1}, "Give that too"),
        ({"near": (45, 9), "near_km": 0}, "must be a number from"),
        ({"near": (10**400, 9)}, "must be a latitude"),
        ({"near": (45, 9), "near_km": 10**400}, "must be a number from"),
        ({"radius_km": 10**400}, "radius must be"),
        ({"among": range(1001)}, "up to 1,000"),
        ({"exclude": [None]}, "exclude is"),
        ({"suggest": "false"}, "true or false"),
    ],
)
def test_a_bad_option_is_named(model, options, message):
    with pytest.raises(NextstopError, match=message):
        model.recommend("user-1", **options)
