import json
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from builders import EVENTS, checkin, graph_of, place, quick_config
from nextstop.checkins.records import Place
from nextstop.graph import schema, snapshot
from nextstop.graph.export import to_hetero_data
from nextstop.learning import GraphReplica
from oracle import Oracle


def edges(graph, relation, owners, members):
    """One relation of the adjacency lists, under the users' own ids."""
    rows = np.column_stack(schema.edges(graph.arrays, relation)).tolist()
    return {(owners.ids[owner] if owners else None, members.ids[member]): count for owner, member, count in rows}


def moves(graph):
    return edges(graph, schema.ALSO_VISIT, graph.places, graph.places)


def is_private(graph, poi_id):
    return schema.is_private(graph.arrays, graph.places.find(poi_id))


@given(EVENTS)
def test_every_count_is_a_sum_over_the_windows(events):
    replica, oracle = GraphReplica(quick_config(graph__window=4)), Oracle(window=4)
    for event in events:
        replica.apply(event)
        oracle.apply(event)
    graph, places = replica.graph, replica.graph.places

    assert edges(graph, schema.VISITED_BY, places, graph.users) == Counter(
        (visit.place.poi_id, visit.user_id) for visit in oracle.visits()
    )
    assert moves(graph) == Counter((a.place.poi_id, b.place.poi_id) for a, b in oracle.moves())
    made = {(a.user_id, a.place.poi_id, b.place.poi_id) for a, b in oracle.moves()}
    assert edges(graph, schema.ALSO_VISIT_PEOPLE, places, places) == Counter((a, b) for _, a, b in made)
    assert edges(graph, schema.REACHED_FROM, places, places) == Counter((b, a) for _, a, b in made)
    assert edges(graph, schema.FORMER, graph.users, places) == {
        (user, poi_id): count for user, former in oracle.former.items() for poi_id, count in former.items()
    }
    assert edges(graph, schema.ANYWHERE, None, places) == {
        (None, poi_id): 1 + len({visit.user_id for visit in oracle.visits(poi_id)})
        for poi_id in oracle.offerable("a stranger")
    }
    assert {each.poi_id for each in graph.descriptions.values() if each.latitude} == set(oracle.places)
    for poi_id in oracle.places:
        assert graph.arrays.places["visitors"][places.find(poi_id)] == len(oracle.visitors(poi_id))


@given(EVENTS)
def test_a_restored_snapshot_goes_on_exactly_as_the_original(events):
    original = GraphReplica(quick_config(graph__window=4))
    for event in events[: len(events) // 2]:
        original.apply(event)
    copy = GraphReplica(original.config, original.snapshot())
    for event in events[len(events) // 2 :]:
        original.apply(event)
        copy.apply(event)
    np.testing.assert_equal(copy.snapshot(), original.snapshot())


@given(
    st.lists(st.tuples(st.sampled_from("uv"), st.sampled_from("abc"), st.booleans()), max_size=14), st.integers(0, 2)
)
def test_taking_check_ins_back_leaves_the_edges_of_a_graph_that_never_had_them(visits, min_visitors):
    checkins = {checkin(user, where, hour): is_wrong for hour, (user, where, is_wrong) in enumerate(visits)}
    graph, right = graph_of(checkins, min_visitors), graph_of([c for c in checkins if not checkins[c]], min_visitors)
    assert graph.remove([each for each in checkins if checkins[each]]) == sum(checkins.values())
    assert (set(graph.users.rows), set(graph.places.rows)) == (set(right.users.rows), set(right.places.rows))
    assert edges(graph, schema.VISITED_BY, graph.places, graph.users) == edges(
        right, schema.VISITED_BY, right.places, right.users
    )
    for relation in (schema.ALSO_VISIT, schema.ALSO_VISIT_PEOPLE, schema.ALSO_VISIT_OUTING, schema.REACHED_FROM):
        assert edges(graph, relation, graph.places, graph.places) == edges(right, relation, right.places, right.places)


def test_a_visit_from_before_the_window_is_taken_back_only_if_it_is_known_to_have_counted():
    graph = graph_of([checkin("u", where, hour) for hour, where in enumerate("abc")], window=2)
    assert [graph.remove([checkin("u", "a", 0)], were_counted) for were_counted in (False, True, True)] == [0, 1, 0]
    assert set(graph.places.rows) == {"b", "c"}


def test_the_oldest_visit_leaves_a_full_window_with_its_move_but_is_remembered():
    graph = graph_of([checkin("u", where, hour) for hour, where in enumerate("abc")], 0, window=2)
    assert moves(graph) == {("b", "c"): 1}
    assert schema.has_visited(graph.arrays, graph.users.find("u"), graph.places.find("a"))


def test_former_places_are_capped_and_the_least_visited_goes():
    graph = graph_of([checkin("u", where, hour) for hour, where in enumerate("aabcd")], window=1, former_places=2)
    assert edges(graph, schema.FORMER, graph.users, graph.places) == {("u", "a"): 2, ("u", "c"): 1}
    assert graph.arrays.places["visitors"][graph.places.find("b")] == 0


def test_a_late_check_in_takes_its_place_by_time():
    graph = graph_of([checkin("u", "a", 1), checkin("u", "c", 3), checkin("u", "b", 2)], 0)
    assert moves(graph) == {("a", "b"): 1, ("b", "c"): 1}


def test_a_check_in_older_than_a_full_window_changes_no_edge():
    graph = graph_of([checkin("u", "b", 2), checkin("u", "c", 3), checkin("u", "a", 1)], 0, window=2)
    assert moves(graph) == {("b", "c"): 1}
    assert graph.arrays.places["visits"][graph.places.find("a")] == 0


def test_a_repeated_check_in_counts_once_and_a_second_visit_twice():
    graph = graph_of([])
    assert [graph.add(checkin("u", "a", hour)) for hour in (1, 1, 2, 1)] == [True, False, True, False]
    assert graph.position == 2


def test_a_retry_counts_once_even_after_it_has_left_the_window():
    graph = graph_of([checkin("u", "a", hour) for hour in range(4)], window=2)
    assert not graph.add(checkin("u", "a", 0))
    assert edges(graph, schema.FORMER, graph.users, graph.places) == {("u", "a"): 2}


def test_at_capacity_one_visit_users_expire_first_and_then_the_least_recently_active():
    visits = [("old", 1), ("old", 2), ("active", 3), ("active", 4), ("once", 5), ("new", 6)]
    graph = graph_of([checkin(user, "a", hour) for user, hour in visits], max_users=3)
    assert set(graph.users.rows) == {"old", "active", "new"}
    graph.add(checkin("new", "a", 7))
    graph.add(checkin("newer", "a", 8))
    assert set(graph.users.rows) == {"active", "new", "newer"}
    assert graph.arrays.places["visits"][0] == 5


@pytest.mark.parametrize(("idle_days", "left"), [(None, {"idle", "active"}), (30, {"active"})])
def test_idle_users_expire_only_on_request(idle_days, left):
    graph = graph_of([checkin("idle", "a", 0), checkin("active", "a", 24 * 365)], idle_days=idle_days)
    assert set(graph.users.rows) == left


def test_erasure_leaves_nothing_of_a_user_or_their_home():
    home = place("secret-flat", 77.0, category="Secret Kind", name="Secret Name")
    graph = graph_of([checkin(user, "cafe", 1) for user in "abc"] + [checkin("secret-user", "cafe", 2)])
    graph.add(checkin("secret-user", home, 3))
    assert graph.erase(["secret-user"])
    arrays, text = snapshot.take(graph)
    assert "secret" not in json.dumps(text).lower()
    assert len(graph.zones) == 1
    assert np.count_nonzero(arrays["places.point"].any(axis=1)) == 1
    assert not graph.erase(["secret-user"])


def test_erasing_an_expired_user_removes_the_home_they_left_behind():
    graph = graph_of([checkin("u", "flat", 1), checkin("v", "other flat", 2)], max_users=1)
    graph.erase(["u"])
    assert set(graph.places.rows) == {"other flat"}


def test_erasure_keeps_a_catalogued_shop_that_only_that_user_visited():
    graph = graph_of([])
    graph.edit(place("shop"))
    graph.add(checkin("u", "shop", 1))
    graph.erase(["u"])
    assert "shop" in graph.places


@pytest.mark.parametrize(
    ("category", "days", "needed"),
    [
        ("Bar", 1, 3),
        ("Bar", 3, 3),
        ("Station", 3, 3),
        (None, 2, 5),
        ("Building", 1, 5),
        (None, 3, 10),
        ("Office", 9, 10),
    ],
)
def test_the_visitors_that_a_place_needs_depend_on_its_category_and_on_a_regular(category, days, needed):
    where = place("a", category=category)
    graph = graph_of([checkin("first", where, 24 * day + hour) for day in range(days) for hour in (8, 9, 10)])
    for count in range(2, 12):
        graph.add(checkin(f"guest-{count}", where, 999))
        assert is_private(graph, "a") == (count < needed) == graph.privacy.is_private(where, count, days >= 3)


def test_a_regular_counts_beyond_the_window_and_after_they_have_expired():
    visits = [checkin("resident", where, 24 * day) for day, where in enumerate("abababb")]
    graph = graph_of([*visits, *(checkin(f"guest-{n}", "a", 9999) for n in range(6))], window=2, idle_days=30)
    assert ("resident" in graph.users, is_private(graph, "a")) == (False, True)


def test_moves_are_counted_while_both_places_are_public_however_many_there_are():
    stops = [place(str(n), private=False) for n in range(40)]
    graph = graph_of(
        [checkin("u", where, 2 * n + i) for n, stop in enumerate(stops) for i, where in enumerate([stop, "hub"])]
    )
    assert moves(graph) == {}
    graph.edit(Place("hub", private=False))
    assert len(moves(graph)) == 79
    graph.edit(Place("hub", private=True))
    assert moves(graph) == edges(graph, schema.REACHED_FROM, graph.places, graph.places) == {}


def test_a_home_is_private_however_many_visit_unless_its_column_says_otherwise():
    homes = place("flat", category="HOME (private)"), place("show-flat", category="Home", private=False)
    graph = graph_of([checkin(user, home, 1) for user in "abcd" for home in homes])
    assert [is_private(graph, home.poi_id) for home in homes] == [True, False]


def test_a_check_in_can_make_a_place_private_but_not_public_and_the_operator_has_the_last_word():
    graph = graph_of([checkin("u", place("a", private=said), hour) for hour, said in enumerate([False, True, False])])
    assert is_private(graph, "a")
    graph.edit(Place("a", private=False))
    graph.add(checkin("u", place("a", private=True), 9))
    assert not is_private(graph, "a")


def test_a_place_keeps_its_first_position_and_later_check_ins_only_fill_blanks():
    said = place("a", 0), place("a", 5, category="Bar"), place("a", 9, category="Gym")
    graph = graph_of([checkin("u", each, hour) for hour, each in enumerate(said)])
    assert graph.descriptions[0] == place("a", 0, category="Bar")


def test_a_corrected_place_moves_between_indexes_and_its_old_visits_still_leave_cleanly():
    graph = graph_of([checkin("u", place("a", category="Bar", private=False), hour) for hour in (1, 2)])
    graph.edit(Place("a", category="Gym"))
    assert edges(graph, schema.IN_CATEGORY, graph.categories, graph.places) == {("gym", "a"): 2}
    graph.erase(["u"])
    assert not graph.arrays.categories["visits"].any()


def test_recent_popularity_stays_exact_over_years_of_daily_check_ins():
    graph = graph_of([checkin("u", "a", 24 * day) for day in range(1500)], window=3)
    assert schema.recent_visits(graph.arrays, 0, 0) == pytest.approx(1 + 1 / 2 + 1 / 4)


def test_the_export_has_five_kinds_of_entity_and_four_relations():
    bar, gym = place("bar", category="Bar"), place("gym", 5)
    data = to_hetero_data(graph_of([checkin("u", where, hour) for hour, where in enumerate([bar, gym, bar])], 0))
    assert data.validate()
    assert set(data.node_types) == {"user", "place", "rpoi", "category", "zone"}
    assert {kind: (data[kind].edge_index.T.tolist(), data[kind].count.tolist()) for kind in data.edge_types} == {
        ("user", "visit", "place"): ([[0, 0], [0, 1]], [2, 1]),
        ("place", "also_visit", "rpoi"): ([[0, 1], [1, 0]], [1, 1]),
        ("place", "belong_to", "category"): ([[0, 0]], [1]),
        ("place", "locate_at", "zone"): ([[0, 0], [1, 1]], [1, 1]),
    }


def test_without_a_window_no_visit_leaves():
    graph = graph_of([checkin("u", "bar", hour) for hour in range(300)], window=None)
    assert graph.arrays.places["visits"][0] == len(graph.checkins_of("u")) == 300


def test_in_time_order_no_check_in_is_taken_for_a_repeat_even_if_a_whole_window_shares_one_instant():
    assert graph_of([checkin("u", where, day * 24) for day in (0, 1) for where in "abcde"], window=3).position == 10
