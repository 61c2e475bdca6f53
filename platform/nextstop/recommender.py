"""The facade: load a run, tell it check-ins, ask it for places, save it."""

from datetime import datetime
from pathlib import Path
from typing import Any

from nextstop.answers import Recommendations, Request, answer, ask, model_version
from nextstop.checkins.validation.values import make_id
from nextstop.graph.intake import Intake
from nextstop.learning import Agent
from nextstop.numerics.determinism import one_thread
from nextstop.storage import read_model, staged_run


class Recommender:
    """A trained model that goes on learning. It needs no Ray. Use it from one thread at a time.

    >>> model = Recommender.load("runs/city")
    >>> model.check_in("ann", "kiosk", "2025-01-27T08:00", latitude=45.07, longitude=9.36, category="Kiosk")
    True
    >>> [place["poi_id"] for place in model.recommend("ann", category="Kiosk")["recommendations"]]
    ['kiosk']
    >>> model.erase("ann"), model.recommend("ann")["known_user"]
    (True, False)
    """

    def __init__(self, agent: Agent) -> None:
        self._agent = agent

    @classmethod
    def load(cls, run: str | Path) -> "Recommender":
        """Open a run folder, or its `model/` alone."""
        return cls(Agent.of(read_model(run)))

    def recommend(
        self,
        user_id: str | int,
        k: int = 10,
        *,
        at: str | datetime | float | None = None,
        near: str | tuple[float, float] | None = None,
        radius_km: float | None = None,
        category: str | None = None,
        new_only: bool = False,
    ) -> Recommendations:
        """Return the `k` places that pass the filters and that the user is most likely to go to next.

        `at` defaults to now, and `near`, which `radius_km` is around, to the user's last check-in.
        """
        agent, request = self._agent, Request(user_id, k, at, near, radius_km, category, new_only)
        return answer(
            agent.replica, agent.policy, model_version(agent.name, agent.revision), [ask(agent.replica, request)]
        )[0]

    def check_in(
        self,
        user_id: str | int,
        poi_id: str | int,
        timestamp: str | datetime | float,
        *,
        latitude: float | None = None,
        longitude: float | None = None,
        category: str | None = None,
        name: str | None = None,
        zone: str | None = None,
        private: bool | None = None,
    ) -> bool:
        """Record a check-in, which shows in the very next answer. Return whether it was new.

        One that is dated before its user's erasure is dropped. A known place needs no position. The call that
        completes a block of check-ins also learns from the block.
        """
        checkin = Intake(self._agent.graph, self._agent.tombstones).checkin(
            user_id,
            poi_id,
            timestamp,
            latitude=latitude,
            longitude=longitude,
            category=category,
            name=name,
            zone=zone,
            private=private,
        )
        is_news = checkin is not None and self._agent.observe(checkin)
        if self._agent.is_due:
            with one_thread():
                self._agent.learn()
        return is_news

    def update_place(self, poi_id: str | int, **columns: Any) -> None:
        """Add or correct a place, with the columns of a catalogue. `closed=True` withdraws it."""
        self._agent.apply(Intake(self._agent.graph, self._agent.tombstones).edit(poi_id, **columns))

    def erase(self, user_id: str | int) -> bool:
        """Remove a user, and the private places that only they visited. Return whether the user was known."""
        return self._agent.erase([make_id("user_id", user_id)]) > 0

    def save(self, out: str | Path, *, force: bool = False) -> None:
        """Write a run folder with the model and its settings. `force` replaces a run that is there, reports and all."""
        with staged_run(self._agent.to_model(), Path(out), force):
            pass
