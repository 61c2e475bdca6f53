"""Every user's recommendations, in one file."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path

import pyarrow as pa

from nextstop.answers.lists import answer
from nextstop.answers.requests import Request, ask
from nextstop.files.tables import write_table
from nextstop.learning import GraphReplica
from nextstop.numerics.determinism import one_thread
from nextstop.policy import Policy

SCHEMA = pa.schema(
    {
        "user_id": pa.string(),
        "rank": pa.int32(),
        "poi_id": pa.string(),
        "name": pa.string(),
        "category": pa.string(),
        "latitude": pa.float64(),
        "longitude": pa.float64(),
        "score": pa.float64(),
        "distance_km": pa.float64(),
        "visited": pa.bool_(),
        "reasons": pa.string(),
    }
)
_ROWS = 8192  # in a batch, about


def write_campaign(
    replica: GraphReplica, policy: Policy, request: Request, out: Path, progress: Callable[[int], object]
) -> int:
    """Write a row for each user and place, as if each had sent `request`. `progress` gets the users done."""
    request = request._replace(at=time.time() if request.at is None else request.at)
    with one_thread():
        return write_table(out, SCHEMA, _batches(replica, policy, request, progress), before_formula="'")


def _batches(
    replica: GraphReplica, policy: Policy, request: Request, progress: Callable[[int], object]
) -> Iterator[pa.RecordBatch]:
    users, step = sorted(replica.graph.users.rows), 1 + _ROWS // max(request.k, 10)
    for start in range(0, len(users), step):
        questions = [ask(replica, request._replace(user_id=user)) for user in users[start : start + step]]
        rows = [
            {**place, "user_id": each["user_id"], "rank": rank, "reasons": "; ".join(place["reasons"])}
            for each in answer(replica, policy, "", questions)
            for rank, place in enumerate(each["recommendations"], 1)
        ]
        yield pa.RecordBatch.from_pylist(rows, SCHEMA)
        progress(start + len(questions))
