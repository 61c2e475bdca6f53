"""The facade: load a run, tell it check-ins, ask it for places, save it."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

from nextstop import answers
from nextstop.answers import Categories, PlaceStatus, Recommendations, Request, SimilarPlaces
from nextstop.answers.requests import Ids, Names
from nextstop.checkins.validation.values import make_id
from nextstop.errors import NextstopError
from nextstop.graph.events import Removal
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
        near_km: float | None = None,
        radius_km: float | None = None,
        category: Names | None = None,
        exclude_category: Names | None = None,
        exclude: Ids | None = None,
        among: Ids | None = None,
        new_only: bool = False,
        open_only: bool = False,
        suggest: bool = False,
    ) -> Recommendations:
        """Return the `k` places that pass the filters and that the user is most likely to go to next.

        `at` defaults to now. `near` is where the user is, and `near_km` how far from there their next place is expected
        to be. `suggest` gives a list that is worth showing. No filter changes a place's score.

        >>> model, at = Recommender.load("runs/city"), "2025-01-27T12:30"
        >>> first, second = model.recommend("user-1", 2, at=at, suggest=True)["recommendations"]
        >>> model.recommend("user-1", at=at, among=[second["poi_id"]])["recommendations"][0]["score"] == second["score"]
        True
        """
        options = at, near, near_km, radius_km, category, exclude_category, exclude, among, new_only, open_only, suggest
        return self._answer([answers.ask(self._agent.replica, Request(user_id, k, *options))])[0]

    def recommend_many(self, requests: Iterable[Mapping[str, Any]]) -> list[Recommendations]:
        """Return the answer to each request, which is a dict of the arguments of `recommend`. It is faster than a loop.

        >>> answers = Recommender.load("runs/city").recommend_many([{"user_id": "user-1", "k": 3}, {"user_id": "ann"}])
        >>> [(answer["known_user"], len(answer["recommendations"])) for answer in answers]
        [(True, 3), (False, 10)]
        """
        questions = []
        for row, request in enumerate(requests):
            try:
                questions.append(answers.ask(self._agent.replica, Request.of(request)))
            except NextstopError as error:
                raise NextstopError(f"Request {row}: {error}") from None
        return self._answer(questions)

    def feedback(
        self, list_id: str, *, shown: Ids | None = None, tapped: Ids | None = None, dismissed: Ids | None = None
    ) -> None:
        """Record which places of a list of suggestions were shown, tapped and dismissed. It is safe to send again.

        >>> model, at = Recommender.load("runs/city"), "2025-01-27T12:30"
        >>> answer = model.recommend("user-1", 3, at=at, suggest=True)
        >>> places = [place["poi_id"] for place in answer["recommendations"]]
        >>> model.feedback(answer["list_id"], shown=places, dismissed=places[0])
        >>> model.recommend("user-1", at=at, suggest=True, among=places[0])["recommendations"]
        []
        """
        self._agent.feedback.report(str(list_id), shown, tapped, dismissed)

    def similar(self, poi_id: str | int, k: int = 10) -> SimilarPlaces:
        """Return the `k` public places that are most like a place, in kind and in crowd."""
        return answers.similar(self._agent.replica, poi_id, k)

    def categories(self) -> Categories:
        """Return the categories, the largest first, each with its number of public places."""
        return answers.categories(self._agent.graph)

    def place(self, poi_id: str | int) -> PlaceStatus:
        """Return a place's columns, with whether it is `offered` to strangers, and if not then `why`."""
        return answers.place_status(self._agent.graph, poi_id)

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

    def remove_check_in(self, user_id: str | int, poi_id: str | int, timestamp: str | datetime | float) -> bool:
        """Take back a wrong check-in. Return whether it was among the user's latest, which the graph has.

        >>> model, visit = Recommender.load("runs/city"), ("ann", "place-1", "2025-01-27T08:00")
        >>> model.check_in(*visit), model.remove_check_in(*visit), model.recommend("ann")["known_user"]
        (True, True, False)
        """
        checkin = Intake(self._agent.graph, self._agent.tombstones).named(user_id, poi_id, timestamp)
        return self._agent.apply(Removal((checkin,)))

    def update_place(self, poi_id: str | int, **columns: Any) -> PlaceStatus:
        """Add or correct a place, with a catalogue's columns, and return it as `place` does. `closed` withdraws it."""
        self._agent.apply(Intake(self._agent.graph, self._agent.tombstones).edit(poi_id, **columns))
        return self.place(poi_id)

    def erase(self, user_id: str | int) -> bool:
        """Remove a user with their feedback, and the private places that only they visited. Say if they were known."""
        return self._agent.erase([make_id("user_id", user_id)]) > 0

    def save(self, out: str | Path, *, force: bool = False) -> None:
        """Write a run folder with the model and its settings. `force` replaces a run that is there, reports and all."""
        with staged_run(self._agent.to_model(), Path(out), force):
            pass

    def _answer(self, questions: list[answers.Question]) -> list[Recommendations]:
        agent, version = self._agent, answers.model_version(self._agent.name, self._agent.revision)
        return answers.answer(agent.replica, agent.policy, version, questions, agent.feedback.keep)
