import pytest

from builders import MONDAY_S, checkin, graph_of, observed, place
from nextstop.candidates.config import CandidatesConfig
from nextstop.candidates.query import query_at

START = place("start", 0, category="Cafe", zone="east")


@pytest.fixture(scope="module")
def graph():
    """Each source has its own best place for the user "me", who is at START."""

    def crowd(where, people, hour):
        return [checkin(f"{where.poi_id}-{person}", where, hour) for person in range(people)]

    return graph_of(
        [
            checkin("me", place("usual", 30), 0),
            checkin("me", place("usual", 30), 1),
            checkin("me", place("usual", 30), 2),
            *crowd(place("same category", 40, category="Cafe"), 9, 0),
            *crowd(place("same zone", 45, zone="east"), 9, 0),
            *crowd(place("nearby", 0.1), 9, 0),
            *crowd(place("famous", 50), 30, 0),
            *(checkin("other", where, 3 + i) for i, where in enumerate([START, place("next", 20)])),
            checkin("me", START, 5),
            *crowd(place("quiet", 55), 1, 48),
            *crowd(place("trending", 60), 12, 96),
        ],
        min_visitors=0,
    )


def candidates(graph, **quotas):
    config = CandidatesConfig(**dict.fromkeys(CandidatesConfig.model_fields.keys() - {"choice"}, 0) | quotas)
    buffer = observed(graph, query_at(graph, "me", MONDAY_S + 97 * 3600, 0), config)
    return [graph.places.ids[row] for row in buffer.candidates[0]]


@pytest.mark.parametrize(
    ("source", "best"),
    [
        ("own", {"usual", "start"}),
        ("also_visit", {"next", "start"}),
        ("same_category", {"same category", "start"}),
        ("nearby", {"nearby", "start"}),
        ("trending", {"trending", "quiet"}),
    ],
)
def test_each_source_follows_its_path(graph, source, best):
    assert set(candidates(graph, **{source: 2})) == best


def test_the_zone_path_leads_to_other_places_in_the_users_zones(graph):
    assert set(candidates(graph, own=2, same_zone=1)) == {"usual", "start", "same zone"}


def test_what_one_source_cannot_fill_goes_to_the_next_without_repeats(graph):
    assert set(candidates(graph, own=3, also_visit=1)[:3]) == {"usual", "start", "next"}
    assert len(set(candidates(graph, own=5, also_visit=4))) == 9
