"""A request as a caller makes it, and the same checked and in the graph's terms."""

import difflib
import time
from collections.abc import Iterable, Mapping
from datetime import datetime
from numbers import Integral, Real
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from nextstop.answers import suggestions
from nextstop.answers.catalogue import categories, category_row
from nextstop.candidates.choice import Search
from nextstop.candidates.filters import NO_FILTERS, Filters
from nextstop.candidates.query import Query, query_at
from nextstop.candidates.vicinity import NO_VICINITY, Vicinity
from nextstop.checkins.times.local_time import parse_moment
from nextstop.checkins.validation.rules import quoted
from nextstop.checkins.validation.values import make_id, make_ids, make_list, make_position
from nextstop.errors import NextstopError
from nextstop.graph import geometry, places, schema
from nextstop.graph.graph import Graph
from nextstop.graph.schema import NONE
from nextstop.learning import GraphReplica
from nextstop.policy.chances import MAX_K

MIN_NEAR_KM, MAX_NEAR_KM = 0.001, 1000.0
Names = str | Iterable[str]
Ids = str | int | Iterable[str | int]


class Request(NamedTuple):
    """The arguments of `Recommender.recommend`."""

    user_id: str | int
    k: int = 10
    at: str | datetime | float | None = None
    near: str | tuple[float, float] | None = None
    near_km: float | None = None
    radius_km: float | None = None
    category: Names | None = None
    exclude_category: Names | None = None
    exclude: Ids | None = None
    among: Ids | None = None
    new_only: bool = False
    open_only: bool = False
    suggest: bool = False

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> "Request":
        """Return the request that a dict stands for, or raise `NextstopError` for a key that is unknown or missing."""
        if not (isinstance(options, (dict, Mapping)) and "user_id" in options):
            raise NextstopError('A request is a dict with a user_id, such as {"user_id": "470", "k": 5}.')
        if unknown := options.keys() - cls._fields:
            name = min(unknown, key=str)
            (nearest,) = difflib.get_close_matches(str(name), cls._fields, n=1, cutoff=0)
            raise NextstopError(f"There is no option {quoted(name)}. Did you mean `{nearest}`?")
        return cls(**options)


class Question(NamedTuple):
    """A request that has been checked and looked up. It holds only until the graph next changes."""

    user_id: str
    k: int
    query: Query
    search: Search
    open_only: bool


def ask(replica: GraphReplica, request: Request) -> Question:
    """Check a request, and return it in the graph's terms. Raise `NextstopError` if it is a bad one."""
    graph, user_id, k = replica.graph, make_id("user_id", request.user_id), checked_k(request.k)
    window = graph.window(graph.users.find(user_id))
    where = places.position(graph.descriptions[int(window["place"][-1])]) if len(window) else None
    vicinity = NO_VICINITY
    if request.near is not None:
        where = _position(request.near)
        vicinity = Vicinity.around(geometry.point(*where), _near_km(request.near_km))
    elif request.near_km is not None:
        raise NextstopError("`near_km` is a distance from `near`. Give that too.")
    at = time.time() if request.at is None else request.at
    query = query_at(graph, user_id, *parse_moment(at, *(where or _busiest(graph))))
    filters = _filters(graph, request, has_centre=where is not None)
    if _flag("suggest", request.suggest):
        filters = suggestions.narrowed(filters, replica, user_id, query, vicinity)
    among = None if request.among is None else _places(graph, "among", request.among)
    open_only, total = _flag("open_only", request.open_only) or filters.suggest, replica.quotas.total
    if among is not None:
        return Question(user_id, k, query, Search(filters, vicinity, len(among), True, among), open_only)
    if filters is not NO_FILTERS or k > (10 if vicinity else total):
        further = max(total, 2 * k if vicinity or filters.suggest else k, 10)
    else:
        further = 0
    return Question(user_id, k, query, Search(filters, vicinity, further), open_only)


def checked_k(k: object) -> int:
    if not (isinstance(k, (int, Integral)) and 1 <= int(k) <= MAX_K):
        raise NextstopError(f"k must be a whole number from 1 to {MAX_K}, not {k!r}.")
    return int(k)


def _filters(graph: Graph, request: Request, has_centre: bool) -> Filters:
    chosen: dict[str, Any] = {"new_only": True} if _flag("new_only", request.new_only) else {}
    if request.radius_km is not None:
        if not (isinstance(request.radius_km, Real) and 0 < request.radius_km < 1e300):
            raise NextstopError(f"The radius must be a number of km above 0, not {request.radius_km!r}.")
        if not has_centre:
            raise NextstopError(
                "This user has no check-in yet, so the radius has no centre. Say where they are with `near`."
            )
        chosen["reach_km"] = geometry.chord_of(float(request.radius_km))
    for option, field in ("category", "categories"), ("exclude_category", "excluded_categories"):
        given = getattr(request, option)
        if given is not None and (names := [name for name in make_list(option, given) if name != ""]):
            chosen[field] = np.unique(np.array([_category(graph, str(name)) for name in names], np.int32))
    if request.exclude is not None:
        chosen["excluded"] = _places(graph, "exclude", request.exclude)
    return Filters(**chosen) if chosen else NO_FILTERS


def _category(graph: Graph, name: str) -> int:
    if (row := category_row(graph, name)) != NONE:
        return row
    known = {each["name"].casefold(): each["name"] for each in categories(graph)["categories"]}
    wanted = name[:100].casefold()
    nearest = [key for key in known if wanted in key.split()] or difflib.get_close_matches(wanted, known, 1, 0)
    advice = f"Did you mean {quoted(known[nearest[0]])}?" if nearest else "No public place has a category."
    raise NextstopError(f"There is no category {quoted(name)}. {advice}")


def _places(graph: Graph, option: str, ids: Ids) -> NDArray[np.int32]:
    """An id that names no place is passed over, as is a private one, so the answer does not tell which it was."""
    rows = set(map(graph.places.find, make_ids(option, ids)))
    return np.array(sorted(rows - {NONE}), np.int32)


def _flag(option: str, value: object) -> bool:
    if value not in (True, False, None):
        raise NextstopError(f"`{option}` must be true or false, not {quoted(value)}.")
    return bool(value)


def _near_km(near_km: object) -> float | None:
    if not (near_km is None or (isinstance(near_km, Real) and MIN_NEAR_KM <= cast(float, near_km) <= MAX_NEAR_KM)):
        raise NextstopError(f"`near_km` must be a number from {MIN_NEAR_KM} to {MAX_NEAR_KM:g}, not {near_km!r}.")
    return None if near_km is None else float(near_km)


def _position(near: str | tuple[float, float]) -> tuple[float, float]:
    try:
        latitude, longitude = map(float, near.split(",") if isinstance(near, str) else near)
    except (TypeError, ValueError, OverflowError):
        raise NextstopError("`near` must be a latitude and a longitude, such as 40.72,-74.00.") from None
    make_position(latitude, longitude)
    return latitude, longitude


def _busiest(graph: Graph) -> tuple[float, float] | tuple[None, None]:
    """Whose clock to read for a stranger who might be anywhere."""
    listed = schema.ranked(graph.arrays, schema.ANYWHERE, 0)
    return places.position(graph.descriptions[int(listed["member"][0])]) if len(listed) else (None, None)
