"""The rules of docs/architecture.md that can be checked in one process. Those that need Ray are in tests/rllib."""

import ast
import inspect
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import nextstop
from builders import MONDAY_S, checkin, experience_of, graph_of, observed, place, quick_config
from nextstop import Checkins, Recommender
from nextstop.candidates import choice, sources
from nextstop.candidates.query import query_at
from nextstop.features import assemble
from nextstop.features.observations import concatenated
from nextstop.graph import geometry, snapshot
from nextstop.graph.schema import NONE
from nextstop.learning import Agent, GraphReplica
from nextstop.storage import read_model

AT = "2025-01-27T08:00:00+01:00"


def seen_and_said(experience, rows):
    chosen = np.take_along_axis(experience.observations.candidates, experience.action[:, None], 1)
    return [column[:rows] for column in (*experience.observations[:3], experience.ranking, chosen)]


def run(checkins, **settings):
    """With rounds that grow and run ahead, from early on."""
    return experience_of(
        Agent.untrained(quick_config(block=8, schedule__grow_after=256, replay__candidates=None, **settings)), checkins
    )


@pytest.fixture(scope="module")
def whole(city):
    return run(city[:900])


class TestOnlyThePast:
    CUT = 700  # in the middle of a block

    def test_removing_later_check_ins_changes_nothing_before(self, city, whole):
        shorter = run(city[: self.CUT])
        np.testing.assert_equal(seen_and_said(shorter, self.CUT), seen_and_said(whole, self.CUT))

    def test_changing_a_check_ins_place_and_all_after_it_changes_no_prediction_up_to_it(self, city, whole):
        table = city[:900].table.to_pandas()
        place_columns = ["poi_id", "latitude", "longitude", "category", "name"]
        table.loc[self.CUT :, place_columns] = table.loc[: 899 - self.CUT, place_columns].to_numpy()
        table.loc[self.CUT :, "private"] = True
        changed = run(Checkins(pa.Table.from_pandas(table, city.table.schema)))
        np.testing.assert_equal(seen_and_said(changed, self.CUT + 1), seen_and_said(whole, self.CUT + 1))
        assert (changed.ranking[self.CUT + 1 :] != whole.ranking[self.CUT + 1 :]).any()

    def test_a_place_never_seen_before_is_not_slipped_in(self, city, whole):
        first_sight = ~city[:900].table["poi_id"].to_pandas().duplicated().to_numpy()
        assert (whole.truth[first_sight] == NONE).all()


class TestShardingChangesNothing:
    def test_a_score_does_not_depend_on_the_rest_of_the_batch(self, saved_run):
        model = read_model(saved_run)
        replica, policy = GraphReplica(model.config, model.snapshot), model.policy()
        queries = [query_at(replica.graph, f"user-{n}", replica.graph.time_s, 3600) for n in range(50)]
        rows = [observed(replica, query) for query in queries]
        np.testing.assert_allclose(policy.score(concatenated(rows)), np.vstack([*map(policy.score, rows)]), atol=1e-5)

    def test_the_seed_decides_the_outcome(self, city, whole):
        np.testing.assert_equal(run(city[:900]), whole)
        assert (run(city[:900], seed=1).ranking != whole.ranking).any()


class TestOneCodePath:
    def test_recommend_gives_what_the_stream_protocol_scores(self, city):
        agent = Agent.untrained(quick_config())
        experience_of(agent, city[:896])
        model, said = Recommender(agent), []
        for each in city[896:950]:
            said.append([one["poi_id"] for one in model.recommend(each.user_id, 20, at=each.time_s)["recommendations"]])
            agent.observe(each)
        assert said == [[agent.graph.places.ids[row] for row in ranking] for ranking in agent.learn().ranking]

    def test_a_saved_and_reloaded_model_gives_the_same_answers(self, city, tmp_path):
        agent = Agent.untrained(quick_config())
        experience_of(agent, city[:900])
        model = Recommender(agent)
        model.check_in("newcomer", "new place", AT, latitude=45.1, longitude=9.4, category="Zoo")
        model.erase("user-3")
        model.save(tmp_path / "run")
        reloaded = Recommender.load((tmp_path / "run" / "model").rename(tmp_path / "moved"))
        for user in "newcomer", "stranger", *(f"user-{n}" for n in range(50)):
            assert reloaded.recommend(user, 50, at=AT) == model.recommend(user, 50, at=AT)

    def test_an_expired_users_rows_leave_the_replay_buffer_and_a_newcomers_in_their_place_stay(self):
        agent = Agent.untrained(quick_config(graph__max_users=2, privacy__min_visitors=0))
        for hour, user in enumerate("aabb" + "a" + "bcc"):
            agent.observe(checkin(user, "bar", hour))
            if hour == 3:
                agent.learn()
        assert agent.learn().user.tolist() == [0, 1, 0, 0]
        held = agent.loop.get_state()
        assert held["rows/users"][held["rows/held"]].tolist() == [1, 1, 1, 0, 0]


class TestBounded:
    def test_memory_stops_growing_once_the_windows_are_full(self):
        graph, random, sizes = graph_of([], window=20), np.random.default_rng(0), []
        for hour in range(40_000):
            graph.add(checkin(str(random.integers(50)), str(random.integers(30)), hour))
            if hour % 10_000 == 9_999:
                held = sum(array.nbytes for array in (*graph.arrays.adjacency, *snapshot.take(graph).arrays.values()))
                sizes.append(held + graph.arrays.windows.visits.nbytes)
        assert max(sizes) < 1.1 * sizes[0]

    def test_memory_follows_users_plus_places_not_their_product(self):
        def size(count):
            agent = Agent.untrained(quick_config())
            for n in range(count):
                agent.replica.apply(checkin(str(n), place(str(n), n / 100), n))
            agent.replica.learn()
            model = agent.to_model()
            parts = model.snapshot.graph.arrays, model.snapshot.embeddings, model.representation
            return sum(array.nbytes for part in parts for array in part.values())

        assert size(4000) < 4.5 * size(1000)

    @pytest.mark.parametrize("filters", [{}, {"categories": np.int32([1])}, {"reach_km": 0.4}, {"new_only": True}])
    def test_a_request_reads_no_more_of_a_larger_catalogue_or_a_busier_hub(self, monkeypatch, filters):
        def places_read(count):
            hub = place("hub", category="Station")
            spokes = [place(str(n), n % 100 / 200, category="Rare" if n < 5 else "Bar") for n in range(count)]
            trips = [checkin(spoke.poi_id, where, hour) for spoke in spokes for hour, where in enumerate([hub, spoke])]
            graph, read = graph_of([*trips, checkin("me", hub, 2)], min_visitors=0), []
            query = query_at(graph, "me", MONDAY_S + 9000, 0)
            with monkeypatch.context() as patch:  # run the sources as plain Python, to count what they look at
                for name, kernel in vars(sources).items():
                    if hasattr(kernel, "__wrapped__") and kernel.__module__ == sources.__name__:
                        patch.setattr(sources, name, inspect.unwrap(kernel))
                for module, name in (assemble, "observe"), (assemble, "choose_candidates"), (choice, "_draw"):
                    patch.setattr(module, name, inspect.unwrap(getattr(module, name)))
                offer = sources.offer
                patch.setattr(sources, "offer", lambda *arguments: (read.append(1), offer(*arguments)))
                observed(graph, query, **filters)
            return len(read)

        assert 0 < places_read(6000) <= 1.1 * places_read(1000)


class TestOpenWorld:
    def test_a_new_user_place_and_category_work_at_once(self, model):
        model.check_in("new user", "new place", AT, latitude=-33.9, longitude=151.2, category="New Kind")
        (only,) = model.recommend("new user", category="new kind")["recommendations"]
        assert (only["poi_id"], only["reasons"]) == ("new place", ["you have visited once"])

    @pytest.mark.parametrize("others_check_in", [False, True])
    def test_after_years_of_silence_users_still_get_their_regular_places(self, model, city, others_check_in):
        if others_check_in:
            model.check_in("someone", "place-1", "2026-12-01T08:00")
        table = city.table.to_pandas()
        regular = table[table["category"].isin(["Station", "Office", "Coffee Shop"])].groupby("user_id")["poi_id"]
        hits = [
            model.recommend(user, k=1, at="2045-03-07T08:15")["recommendations"][0]["poi_id"] in set(places)
            for user, places in regular
        ]
        assert np.mean(hits) > 0.8

    def test_a_silence_of_years_looks_like_one_of_weeks(self, model):
        assert model.recommend("user-1", at="2045-03-07T08:15") == model.recommend("user-1", at="2025-03-04T08:15")

    def test_the_date_line_is_no_border(self):
        model = Recommender(Agent.untrained(quick_config()))
        model.update_place("east", latitude=-16.8, longitude=-179.999, private=False)
        (found,) = model.recommend("u", near=(-16.8, 179.999), radius_km=1)["recommendations"]
        assert found["distance_km"] == round(
            geometry.distance_km(geometry.point(-16.8, 0), geometry.point(-16.8, 0.002)), 3
        )


class TestVariantsAreSettings:
    def test_a_presets_name_changes_nothing(self, city, whole):
        np.testing.assert_equal(run(city[:900], preset="drpr"), whole)

    def test_no_code_asks_which_preset_is_running(self):
        root = Path(nextstop.__file__).parents[2]
        sources = [path for folder in ("platform", "rllib_ext", "serve") for path in (root / folder).rglob("*.py")]
        tests = [
            f"{path.name}:{node.lineno}"
            for path in sources
            for node in ast.walk(ast.parse(path.read_bytes()))
            if isinstance(node, ast.Compare | ast.Match | ast.Subscript)
            and any(isinstance(part, ast.Attribute) and part.attr == "preset" for part in ast.walk(node))
        ]
        assert len(sources) > 50
        assert tests == []
