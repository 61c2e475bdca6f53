"""The routes under /v1: all that reads or writes personal data."""

import heapq
import re
from datetime import datetime, timedelta, timezone
from typing import Annotated, TypeVar

from fastapi import FastAPI, Path, Query
from fastapi.responses import JSONResponse
from starlette.convertors import PathConvertor, register_url_convertor

from nextstop.checkins.records import Checkin
from nextstop.checkins.rules import MAX_ID_CHARS, MAX_TEXT_CHARS
from nextstop.checkins.single import make_id
from nextstop.recommendation import MAX_K, Recommendations, Request
from nextstop_serve import schemas
from nextstop_serve.messages import Status
from nextstop_serve.refusal import Refusal
from nextstop_serve.replica import Replica

_Result = TypeVar("_Result")
_PathId = Annotated[str, Path(min_length=1, max_length=MAX_ID_CHARS)]
_LOST_PLUS = re.compile(r"([T ][0-9]{2}:[0-9:.]+) ([0-9]{2}:?[0-9]{2})$")  # in a URL, an unescaped + is a space


class _IdConvertor(PathConvertor):
    regex = r"[\s\S]+"  # an id may hold a slash or a line break, and its owner may still ask to be erased


register_url_convertor("id", _IdConvertor())


def add_routes(app: FastAPI, replica: Replica) -> None:
    @app.get("/v1/recommendations", response_model=Recommendations)
    async def recommendations(
        user_id: Annotated[str, Query(min_length=1, max_length=MAX_ID_CHARS)],
        k: Annotated[int, Query(ge=1, le=MAX_K)] = 10,
        at: Annotated[str | None, Query(max_length=64, description="ISO 8601 or epoch. Now by default.")] = None,
        near: Annotated[str | None, Query(max_length=64, description="LAT,LON. The last check-in by default.")] = None,
        radius_km: Annotated[float | None, Query(gt=0)] = None,
        category: Annotated[str | None, Query(max_length=MAX_TEXT_CHARS)] = None,
        new_only: bool = False,
    ) -> JSONResponse:
        """Where a user is likely to go next."""
        at = at and _LOST_PLUS.sub(r"\1+\2", at)
        request = Request(user_id, k, at or None, near or None, radius_km, category or None, new_only)
        return JSONResponse(await replica.recommend(request))

    @app.post("/v1/checkins")
    async def check_in(batch: schemas.CheckinBatch) -> schemas.Receipt:
        """Record check-ins, all or none. The answer comes once they are on disk. A retried one counts once."""
        accepted = _granted(await replica.graph.check_in(batch.model_dump(exclude_none=True)["checkins"]))
        return schemas.Receipt(accepted=accepted, duplicates=len(batch.checkins) - accepted)

    @app.put("/v1/places/{poi_id:id}")
    async def edit_place(poi_id: _PathId, edit: schemas.PlaceEdit) -> schemas.PlaceDescription:
        """Add or correct a place. `{"closed": true}` withdraws it."""
        return schemas.PlaceDescription(**_granted(await replica.graph.edit(poi_id, edit.model_dump()))._asdict())

    @app.get("/v1/users")
    async def find_users(
        prefix: Annotated[str, Query(max_length=MAX_ID_CHARS)] = "", limit: Annotated[int, Query(ge=1, le=1000)] = 20
    ) -> schemas.Users:
        """The first ids that start with `prefix`."""
        known = (await replica.current()).graph.users.rows
        return schemas.Users(users=heapq.nsmallest(limit, (each for each in known if each.startswith(prefix))))

    @app.get("/v1/users/{user_id:id}")
    async def user(user_id: _PathId) -> schemas.User:
        """The check-ins in a user's window."""
        user_id = make_id("user_id", user_id)
        if not (checkins := (await replica.current()).graph.checkins_of(user_id)):
            raise Refusal(404, "There is no such user.")
        return schemas.User(user_id=user_id, checkins=[_recent(each) for each in reversed(checkins)])

    @app.delete("/v1/users/{user_id:id}")
    async def erase(user_id: _PathId) -> schemas.Erased:
        """Erase a person from the live state, on disk too, with the private places that only they visited."""
        user_id = make_id("user_id", user_id)
        return schemas.Erased(user_id=user_id, known_user=_granted(await replica.graph.erase(user_id)))

    @app.get("/v1/status")
    async def status() -> Status:
        """Counts, the model's version, and its accuracy on the latest live check-ins."""
        return await replica.graph.status()


def _granted(result: _Result | Refusal) -> _Result:
    if isinstance(result, Refusal):
        raise result
    return result


def _recent(checkin: Checkin) -> schemas.RecentCheckin:
    local = datetime.fromtimestamp(checkin.time_s, timezone(timedelta(seconds=checkin.utc_offset_s)))
    return schemas.RecentCheckin(**checkin.place._asdict(), timestamp=local.isoformat())
