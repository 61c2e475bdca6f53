"""What the graph actor, its replicas and the learner tell each other."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from typing_extensions import TypedDict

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


class Embeddings(NamedTuple):
    """One round of the representation: what followers need, and what a restarted learner would."""

    update: VectorUpdate
    own: dict[Entity, Rows]
    shared: dict[str, NDArray[np.float32]]


Accuracy = TypedDict("Accuracy", {"scored": int, "acc@1": float | None, "acc@10": float | None, "mrr@20": float | None})


class Lesson(NamedTuple):
    """What the learner made of some events."""

    embeddings: list[Embeddings]
    weights: Weights | None  # if they passed the gate
    accuracy: Accuracy


class Status(TypedDict):
    live_checkins: int
    users: int
    places: int
    model_version: str
    live_accuracy: Accuracy
    learner_lag: int  # events of the feed that the learner has yet to get through
