"""Scoring a method by the places that users went on to find: the `unvisited` protocol."""

import itertools
import statistics
from collections.abc import Mapping, Sequence, Set
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from nextstop.baselines.base import Baseline
from nextstop.checkins.places.privacy import PrivacyConfig
from nextstop.checkins.stream import Checkins
from nextstop.config import Config
from nextstop.evaluation.protocols.tasks import Task, places_by_user
from nextstop.evaluation.scorer import graph_for_scoring
from nextstop.files.atomic import open_private
from nextstop.graph import schema
from nextstop.graph.schema import NONE
from nextstop.policy import RANKED

_SCHEMA = pa.schema({"user_id": pa.string(), "held_out": pa.list_(pa.string()), "recommended": pa.list_(pa.string())})


class UnvisitedScorer:
    """Holds every method's lists to the places that the user has not visited and may be offered."""

    def __init__(self, task: Task, privacy: PrivacyConfig) -> None:
        self._task, self._public = task, _public_places(task.stream, privacy)
        self._visited = places_by_user(task.stream)

    def score(self, baseline: Baseline, predictions: Path | None = None) -> dict[str, float | None]:
        """Fit a new baseline, and ask it for each user as of the last check-in that it was given."""
        stream, wanted, lists = self._task.stream, self._task.wanted, {}
        baseline.fit(stream)
        now_s = float(stream.times_s[-1])
        for user_id in wanted:
            seen, ranking = set(self._visited.get(user_id, ())), baseline.rank(user_id, now_s)
            fresh = (place for place in ranking if place in self._public and _is_new(place, seen))
            lists[user_id] = list(itertools.islice(fresh, RANKED))
        if predictions:
            columns = [list(wanted), [sorted(places) for places in wanted.values()], list(lists.values())]
            with open_private(predictions) as file:
                pq.write_table(pa.table(columns, schema=_SCHEMA), file)
        return precision_and_recall(lists, wanted)


def precision_and_recall(lists: Mapping[str, Sequence[str]], wanted: Mapping[str, Set[str]]) -> dict[str, float | None]:
    """Means over the users. A list that is short is not excused."""
    hits = {k: [(len(places & set(lists[user][:k])), len(places)) for user, places in wanted.items()] for k in (5, 10)}
    return {
        **{f"precision@{k}": statistics.fmean(found / k for found, _ in each) for k, each in hits.items()},
        **{f"recall@{k}": statistics.fmean(found / total for found, total in each) for k, each in hits.items()},
    }


def _is_new(place: str, seen: set[str]) -> bool:
    is_new = place not in seen
    seen.add(place)
    return is_new


def _public_places(checkins: Checkins, privacy: PrivacyConfig) -> set[str]:
    """What the graph would offer a stranger, as everyone is to a place they have not visited."""
    graph = graph_for_scoring(Config(privacy=privacy), checkins.catalogue)
    for checkin in checkins:
        graph.add(checkin)
    rows = np.fromiter(graph.descriptions, np.int32)
    return {
        graph.descriptions[row].poi_id
        for row in rows[: schema.keep_offerable(graph.arrays, NONE, rows, False)].tolist()
    }
