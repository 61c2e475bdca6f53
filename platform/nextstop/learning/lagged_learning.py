"""Embeddings and discovery that take effect a fixed time after they are begun, so that no runner waits for them."""

from concurrent.futures import Executor, Future

import numpy as np

from nextstop.discovery.atlas import Atlas
from nextstop.files.tensors import Tensors, nested, part_of
from nextstop.graph.entities import Entity
from nextstop.learning.embedding_trainer import EmbeddingTrainer
from nextstop.learning.events import Event
from nextstop.learning.schedule import Round
from nextstop.representation.embeddings import EmbeddingRows, EmbeddingUpdate

_FIT_LAG = 1.25  # a fit of discovery takes effect once the stream has grown this many times over


class LaggedLearning:
    """Lets a graph learn at the end of each round. With an `executor`, discovery is fitted there meanwhile."""

    def __init__(
        self, trainer: EmbeddingTrainer, state: Tensors | None = None, executor: Executor | None = None
    ) -> None:
        self.trainer, self._executor, state = trainer, executor, state or {}
        self.waiting: list[Event] = []  # to take effect at the end of the next round
        self._fit: Future[Atlas] | None = None
        self._fitted_at = trainer.atlas.position
        if update := part_of(state, "update"):
            self.waiting.append(_restored(update, trainer.graph.position))
        if atlas := part_of(state, "atlas"):
            self.waiting.append(Atlas.restored(atlas))
            self._fitted_at = int(atlas["position"])
        if fit := part_of(state, "fit"):
            self._fit, self._fitted_at = _done(Atlas.restored(fit)), int(fit["position"])

    def learn(self, round_: Round) -> list[Event]:
        """Call it once the round's check-ins are in the graph. Return the changes that take effect after its lag."""
        trainer, position = self.trainer, self.trainer.graph.position
        self._apply_waiting()
        if update := trainer.next_update():
            self.waiting.append(update._replace(position=position))
        lag = (_FIT_LAG - 1) * position if round_.lag else 0
        if not self._fit and trainer.is_fit_due(self._fitted_at) and (not lag or lag < round_.remaining):
            self._fit = self._executor.submit(trainer.fitter()) if self._executor else _done(trainer.fitter()())
            self._fitted_at = position
        if self._fit and (not round_.lag or position + round_.lag >= _FIT_LAG * self._fitted_at):
            self.waiting.append(self._fit.result())
            self._fit = None
        events = self.waiting
        if not (round_.lag and round_.remaining):
            self._apply_waiting()
        return events

    def state(self) -> Tensors:
        """Return what has been learned and is yet to take effect."""
        parts = {"fit": self._fit.result().state()} if self._fit else {}
        for event in self.waiting:
            if isinstance(event, Atlas):
                parts["atlas"] = event.state()
            elif isinstance(event, EmbeddingUpdate):
                tables = {kind.name: rows._asdict() for kind, rows in event.entities.items()}
                parts["update"] = nested(tables) | {"relations": event.relations}
        return nested(parts)

    def _apply_waiting(self) -> None:
        for event in self.waiting:
            self.trainer.apply(event)
        self.waiting = []


def _restored(state: Tensors, position: int) -> EmbeddingUpdate:
    tables = {kind: EmbeddingRows(**table) for kind in Entity if (table := part_of(state, kind.name))}
    return EmbeddingUpdate(tables, np.array(state["relations"]), position)


def _done(atlas: Atlas) -> Future[Atlas]:
    (future := Future[Atlas]()).set_result(atlas)
    return future
