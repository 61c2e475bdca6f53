"""What the graph actor, its replicas and the learner tell each other."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from typing_extensions import TypedDict

from nextstop.checkins.records import Checkin, Place
from nextstop.discovery.atlas import Atlas
from nextstop.feed.events import Event
from nextstop.graph.entities import Entity
from nextstop.model import Model
from nextstop.policy.policy import Weights
from nextstop.representation.vectors import Rows, VectorUpdate


class NewWeights(NamedTuple):
    weights: Weights
    revision: int


LiveEvent = Event | NewWeights


class Cursor(NamedTuple):
    """A place in the feed. Each life of the graph actor numbers its feed anew."""

    life: str
    number: int


class Changes(NamedTuple):
    start_from: Model | None  # if the follower's own copy is of no more use
    events: list[LiveEvent]
    cursor: Cursor  # after those events

    def __reduce__(self) -> tuple[Any, ...]:
        """Check-ins travel as plain tuples, which pickle several times faster than named ones."""
        packed = [(each[0], tuple(each[1]), *each[2:]) if isinstance(each, Checkin) else each for each in self.events]
        return _unpacked, (self.start_from, packed, self.cursor)


def _unpacked(start_from: Model | None, packed: list[Any], cursor: Cursor) -> Changes:
    events = [Checkin(each[0], Place._make(each[1]), *each[2:]) if type(each) is tuple else each for each in packed]
    return Changes(start_from, events, cursor)


class Embeddings(NamedTuple):
    """One round of the representation: what followers need, and what a restarted learner would."""

    update: VectorUpdate
    own: dict[Entity, Rows]
    shared: dict[str, NDArray[np.float32]]


Accuracy = TypedDict("Accuracy", {"scored": int, "acc@1": float | None, "acc@10": float | None, "mrr@20": float | None})
NOTHING_SCORED: Accuracy = {"scored": 0, "acc@1": None, "acc@10": None, "mrr@20": None}


class Lesson(NamedTuple):
    """What the learner made of some events."""

    embeddings: list[Embeddings]
    atlas: Atlas | None  # if discovery was fitted again
    weights: Weights | None  # if they passed the gate
    accuracy: Accuracy


class Status(TypedDict):
    live_checkins: int
    users: int
    places: int
    model_version: str
    live_accuracy: Accuracy
    learner_lag: int  # events of the feed that the learner has yet to get through
