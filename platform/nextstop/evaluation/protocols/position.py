"""The `position` protocol: `stream`, with each method told a simulated position near the true place."""

import functools
import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from nextstop.answers import Request, ask, best_places
from nextstop.checkins.records import Checkin
from nextstop.evaluation.scorer import Ranker
from nextstop.graph import places
from nextstop.graph.geometry import EARTH_RADIUS_KM
from nextstop.learning import Agent
from nextstop.policy import RANKED

Position = tuple[float, float]
RankNear = Callable[[Checkin, Position, float | None], Iterable[str]]  # the last is `near_km`


class Noise(NamedTuple):
    km: float  # the standard deviation on each axis
    is_told: bool  # whether the method gets that as `near_km`

    def name(self, method: str) -> str:
        return f"{method}-{self.km:g}km" + "-near_km" * self.is_told


NOISES = tuple(Noise(km, is_told) for km in (0.1, 1.0) for is_told in (True, False))


def simulated(checkin: Checkin, km: float, random: np.random.Generator) -> Position:
    """Return the true place's position, moved by Gaussian noise to the north and to the east."""
    latitude, longitude = places.position(checkin.place)
    north, east = np.degrees(random.normal(0, km / EARTH_RADIUS_KM, 2)).tolist()
    longitude += east / max(math.cos(math.radians(latitude)), 1e-6)
    return min(max(latitude + north, -90), 90), (longitude + 180) % 360 - 180


def rankers(method: str, rank: RankNear, seed: int) -> dict[str, Ranker]:
    """Return a ranker for each noise. With one seed, every method is told the same positions."""

    def told(noise: Noise, random: np.random.Generator, checkin: Checkin) -> Iterable[str]:
        return rank(checkin, simulated(checkin, noise.km, random), noise.km if noise.is_told else None)

    return {noise.name(method): functools.partial(told, noise, np.random.default_rng(seed)) for noise in NOISES}


def answers_of(agent: Agent, checkin: Checkin, near: Position, near_km: float | None) -> list[str]:
    """Return what an app would get, if it asked just before a check-in."""
    question = ask(agent.replica, Request(checkin.user_id, 10, checkin.local_time, near, near_km))
    (choice,) = best_places(agent.replica, agent.policy, [question._replace(k=RANKED)])
    return [agent.graph.descriptions[row].poi_id for row in choice.rows.tolist()]
