"""What the graph actor, its replicas and the learner tell each other."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray
from typing_extensions import TypedDict

from nextstop.checkins.records import Checkin, Place
from nextstop.discovery.atlas import Atlas
from nextstop.feedback import FeedbackWeights
from nextstop.graph.entities import Entity
from nextstop.learning import Event, Model
from nextstop.policy import Weights
from nextstop.representation.embeddings import EmbeddingRows, EmbeddingUpdate
from nextstop_serve.online.experiment import Results
from nextstop_serve.online.traffic import Traffic
from nextstop_serve.state.splits import Split


class NewWeights(NamedTuple):
    weights: Weights
    revision: int


LiveEvent = Event | NewWeights


def in_blocks(events: Sequence[LiveEvent]) -> Iterator[LiveEvent | list[Checkin]]:
    """Yield events, with each run of check-ins as one list."""
    for kind, run in itertools.groupby(events, type):
        alike = list(run)
        yield from [cast(list[Checkin], alike)] if kind is Checkin else alike


class Cursor(NamedTuple):
    """A place in the event log. A restart or a switch begins another log, whose numbers start at zero."""

    log_id: str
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
    new = tuple.__new__  # which spares each record the Python call of its constructor
    events = [
        new(Checkin, (each[0], new(Place, each[1]), *each[2:])) if type(each) is tuple else each for each in packed
    ]
    return Changes(start_from, events, cursor)


class News(NamedTuple):
    arms: list[Changes]  # of the served run, and then of any challenger
    split: Split | None
    pulse: bytes | None  # as of this news
    incoming: Cursor | None  # the start of a run that is about to be served, and that replicas are to load
    keys: Mapping[str, str] | None  # each one's role, by its digest


class EmbeddingRound(NamedTuple):
    """One round of the representation: what followers need, and what a restarted learner would."""

    update: EmbeddingUpdate
    own: dict[Entity, EmbeddingRows]
    shared: dict[str, NDArray[np.float32]]


Accuracy = TypedDict("Accuracy", {"scored": int, "acc@1": float | None, "acc@10": float | None, "mrr@20": float | None})


class Stretch(TypedDict):
    """acc@1 over the check-ins since the stretch before."""

    scored: int  # up to its end
    served: float
    most_visited: float


class LiveScores(TypedDict):
    live_accuracy: Accuracy
    most_visited_accuracy: Accuracy  # on the same check-ins
    accuracy_curve: list[Stretch]


_NO_ACCURACY: Accuracy = {"scored": 0, "acc@1": None, "acc@10": None, "mrr@20": None}
NOTHING_SCORED: LiveScores = {
    "live_accuracy": _NO_ACCURACY,
    "most_visited_accuracy": _NO_ACCURACY,
    "accuracy_curve": [],
}


class Lesson(NamedTuple):
    """What the learner made of some events."""

    embeddings: list[EmbeddingRound]
    atlas: Atlas | None  # if discovery was fitted again
    weights: Weights | None  # if they passed the gate
    verdicts: list[bool]  # of the gate
    scores: LiveScores
    feedback_weights: FeedbackWeights | None = None
    feedback_verdicts: Sequence[bool] = ()
    users: NDArray[np.int64] = np.empty(0, np.int64)  # of the check-ins that were scored
    ranks: NDArray[np.float64] = np.empty(0)  # of their true places

    @property
    def changes_the_model(self) -> bool:
        return bool(self.embeddings or self.atlas or self.weights or self.feedback_weights)


class Status(LiveScores):
    live_checkins: int
    users: int
    places: int
    run: str
    challenger: str | None  # the run that has a share of the users
    model_version: str
    weight_updates: dict[str, int]  # taken and refused
    lists_with_feedback: int
    feedback_updates: dict[str, int]  # likewise, of the feedback head
    learner_lag: int  # events of the event log that the learner has yet to get through


class Health(NamedTuple):
    """All that /metrics shows."""

    status: Status
    traffic: list[Traffic]  # of each replica, those that have ended too
    replica_lags: dict[str, int]
    checkin_age_s: float | None
    experiment: Results
