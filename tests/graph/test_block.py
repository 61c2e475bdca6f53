import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from builders import EVENTS, checkin, graph_of, place
from nextstop.checkins.records import Checkin
from nextstop.graph import snapshot
from nextstop.graph.block import Block

SETTINGS = [{}, {"window": 3}, {"max_users": 3}, {"idle_days": 0.5}]


def assert_alike(checkins, blocks, **settings):
    one_by_one, graph, news = graph_of([], **settings), graph_of([], **settings), []
    for each in blocks:
        (block := Block(graph, each)).apply()
        news += block.visitors
    assert news == [each.user_id for each in checkins if one_by_one.add(each)]
    np.testing.assert_equal(snapshot.take(graph), snapshot.take(one_by_one))


@given(EVENTS, st.integers(1, 40), st.sampled_from(SETTINGS))
def test_blocks_of_late_and_repeated_check_ins_give_the_graph_that_single_ones_do(events, size, settings):
    checkins = [each for each in events if isinstance(each, Checkin)]
    assert_alike(checkins, [checkins[at : at + size] for at in range(0, len(checkins), size)], **settings)


@pytest.mark.parametrize("settings", [*SETTINGS[:2], {"max_users": 30}, {"idle_days": 1}])
def test_so_do_those_of_a_stream(city, settings):
    assert_alike(list(city), city.blocks(500), **settings)


def test_a_later_check_in_of_a_block_can_say_more_of_a_place():
    said = [{}, {"category": "Bar"}, {"name": "Corner"}, {"zone": "north"}, {"private": False}, {"private": True}]
    checkins = [checkin("u", place("a", **columns), hour) for hour, columns in enumerate([{}, *said, {}])]
    for first, second in itertools.combinations(range(1, len(checkins)), 2):
        assert_alike(checkins, [checkins[:first], checkins[first:second], checkins[second:]])


def test_a_user_who_expires_and_returns_to_another_row_keeps_the_rest_of_their_block():
    earlier = [checkin("gone", "a", 0), checkin("back", "a", 22), checkin("back", "a", 36)]
    later = [checkin("back", "a", 72), checkin("back", "a", 74)]
    assert_alike(earlier + later, [earlier, later], idle_days=1)
