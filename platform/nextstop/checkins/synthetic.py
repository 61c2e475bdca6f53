"""A made-up city whose people have homes, commutes, habits and outings."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

_CENTRE = 45.1, 9.4  # open country, in the time zone of Rome
_FIRST_MONDAY = pd.Timestamp("2025-01-06")
_KM_PER_DEGREE = 111.2
_DISTRICTS_KM = np.array([(0, 0), (-3, 1.5), (2.5, 2.5), (3, -2), (-1.5, -3)])  # east and north of the centre
_SHARES = {
    "Office": 0.10,
    "Station": 0.04,
    "Coffee Shop": 0.16,
    "Restaurant": 0.26,
    "Bar": 0.16,
    "Gym": 0.06,
    "Grocery Store": 0.10,
    "Park": 0.06,
    "Museum": 0.03,
    "Cinema": 0.03,
}
_NAMES = (
    ("Amber", "Blue", "Copper", "East", "Golden", "Green", "Little", "North", "Old", "Quiet", "Silver", "West"),
    ("Acorn", "Anchor", "Bridge", "Canal", "Fox", "Garden", "Harbour", "Heron", "Lantern", "Mill", "Orchard", "Willow"),
)


def synthetic_city(users: int = 250, places: int = 500, days: int = 42, seed: int = 0) -> pd.DataFrame:
    """Check-ins in the product's own columns, about two a user and day. Each user's home comes on top of `places`."""
    random = np.random.default_rng(seed)
    city = _City(max(places, len(_SHARES)), users, random)
    rows = [
        (f"user-{user}", place, day * 24 + hour)
        for user in range(users)
        for person in [_Person.living_at(len(city.places) - users + user, city, random)]
        for day in range(int(random.integers(days)) if random.random() < 0.2 else 0, days)  # some join later
        for hour, place in person.day(day % 7, city, random)
        if random.random() < person.diligence
    ]
    visits = pd.DataFrame(rows, columns=["user_id", "place", "hours"]).sort_values("hours", kind="stable")
    visits["timestamp"] = (_FIRST_MONDAY + pd.to_timedelta(visits["hours"], "h")).dt.round("s")
    visits["timestamp"] = visits["timestamp"].dt.tz_localize("Etc/GMT-1").dt.tz_convert("Europe/Rome")
    return visits.join(city.places, on="place").drop(columns=["place", "hours"]).reset_index(drop=True)


class _City:
    def __init__(self, venues: int, homes: int, random: np.random.Generator) -> None:
        drawn = random.choice(list(_SHARES), venues - len(_SHARES), p=list(_SHARES.values())).tolist()
        categories = [*_SHARES, *drawn] + ["Home"] * homes
        spread_km = np.repeat([0.6, 1.1], [venues, homes])[:, None]
        self._km = random.choice(_DISTRICTS_KM, len(categories)) + spread_km * random.normal(size=(len(categories), 2))
        self._fame = random.lognormal(0, 1, len(categories))
        self._by_category = {category: np.flatnonzero(np.array(categories) == category) for category in _SHARES}
        names = [
            f"{random.choice(_NAMES[0])} {random.choice(_NAMES[1])} {category}" for category in categories[:venues]
        ]
        self.places = pd.DataFrame(
            {
                "poi_id": [f"place-{place}" for place in range(len(categories))],
                "latitude": _CENTRE[0] + self._km[:, 1] / _KM_PER_DEGREE,
                "longitude": _CENTRE[1] + self._km[:, 0] / _KM_PER_DEGREE / math.cos(math.radians(_CENTRE[0])),
                "category": categories,
                "name": names + ["Home"] * homes,
            }
        ).round(6)

    def pick(self, category: str, near: int, reach_km: float, random: np.random.Generator) -> int:
        """A place of that category: the better known and the closer to `near`, the likelier."""
        choices = self._by_category[category]
        km: NDArray[np.float64] = np.linalg.norm(self._km[choices] - self._km[near], axis=1)
        return int(choices[np.argmax(np.log(self._fame[choices]) - km / reach_km + random.gumbel(size=len(choices)))])


@dataclass(frozen=True)
class _Person:
    home: int
    office: int
    usual: dict[str, int]  # by category
    leaves_at: float
    gym_days: list[int]
    diligence: float  # the share of their visits at which they check in

    @classmethod
    def living_at(cls, home: int, city: _City, random: np.random.Generator) -> "_Person":
        office = city.pick("Office", home, 4.0, random)
        usual = {category: city.pick(category, home, 0.4, random) for category in _SHARES}
        usual |= {category: city.pick(category, office, 0.3, random) for category in ("Coffee Shop", "Restaurant")}
        gym_days = random.choice(5, random.integers(4), replace=False).tolist()
        return cls(home, office, usual, random.normal(7.8, 0.6), gym_days, random.uniform(0.2, 0.8))

    def day(self, weekday: int, city: _City, random: np.random.Generator) -> Iterator[tuple[float, int]]:
        """The hour and place of each visit."""

        def habit(category: str, near: int, loyalty: float) -> int:
            return self.usual[category] if random.random() < loyalty else city.pick(category, near, 0.5, random)

        here = self.home
        if weekday < 5:
            start, here = self.leaves_at + random.normal(0, 0.2), self.office
            yield start, self.usual["Station"]
            if random.random() < 0.6:
                yield start + random.uniform(0.4, 0.7), habit("Coffee Shop", here, 0.8)
            yield start + random.uniform(0.8, 1.2), here
            if random.random() < 0.6:
                yield random.normal(12.6, 0.4), habit("Restaurant", here, 0.4)
            if weekday in self.gym_days:
                yield random.normal(17.8, 0.3), (here := self.usual["Gym"])
        else:
            yield random.normal(11, 0.8), habit(str(random.choice(["Grocery Store", "Park"])), here, 0.7)
            if random.random() < 0.4:
                yield random.normal(15, 0.8), (here := city.pick("Museum", here, 3.0, random))
        hour = random.normal(19.3, 0.4)
        if random.random() < (0.6 if weekday in (4, 5) else 0.12):
            night_out = "Restaurant", "Cinema" if random.random() < 0.25 else "Bar", "Bar"
            for category in night_out[: random.integers(1, 4)]:
                yield hour, (here := city.pick(category, here, 0.3, random))
                hour += random.uniform(1, 2)
        yield hour + random.uniform(0, 0.5), self.home
