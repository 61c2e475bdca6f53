"""The routes under /v1: all that reads or writes personal data."""

import heapq
from typing import Annotated, Any, TypeVar

import fastapi
from fastapi import Depends, FastAPI, Path, Query, Response
from pydantic import ValidationError
from pydantic_core import to_json
from starlette.convertors import PathConvertor, register_url_convertor
from starlette.types import Scope

from nextstop import answers
from nextstop.answers import MAX_K, Categories, PlaceStatus, Recommendations, Request, SimilarPlaces
from nextstop.checkins.records import Checkin
from nextstop.checkins.validation.rules import MAX_ID_CHARS
from nextstop.checkins.validation.values import make_id
from nextstop_serve.http import schemas
from nextstop_serve.http.guard import ROLE
from nextstop_serve.http.queries import read_query
from nextstop_serve.keys import APP
from nextstop_serve.online.experiment import Results
from nextstop_serve.online.messages import Status
from nextstop_serve.online.replica import Replica
from nextstop_serve.refusal import Refusal

RECOMMENDATIONS = "/v1/recommendations"
_Result = TypeVar("_Result")
_PathId = Annotated[str, Path(min_length=1, max_length=MAX_ID_CHARS, examples=["example-cafe"])]
_UserId = Annotated[str, Path(min_length=1, max_length=MAX_ID_CHARS, examples=["example-user"])]


class _IdConvertor(PathConvertor):
    regex = r"[\s\S]+"  # an id may hold a slash or a line break, and its owner may still ask to be erased


register_url_convertor("id", _IdConvertor())


class _Json(Response):
    media_type = "application/json"

    def render(self, content: Any) -> bytes:
        return to_json(content)  # several times as fast as Python's own


async def recommendations(replica: Replica, scope: Scope) -> _Json:
    try:
        wanted = schemas.Wanted.model_validate(
            read_query(scope["query_string"], schemas.Wanted.model_fields, schemas.LISTS)
        )
    except ValidationError as invalid:
        error = invalid.errors()[0]
        raise Refusal(422, f"{error['loc'][0]}: {error['msg']}.") from None
    return _Json(await replica.recommend(Request(**vars(wanted))))


def _query_of(*names: str) -> list[Any]:
    """Return the dependencies of a route that takes these query parameters and no others."""

    async def check(http: fastapi.Request) -> None:
        read_query(http.scope["query_string"], names)

    return [Depends(check)]


def add_routes(app: FastAPI, replica: Replica) -> None:
    @app.get(RECOMMENDATIONS, response_model=Recommendations, openapi_extra=schemas.Wanted.as_parameters())
    async def recommend(http: fastapi.Request) -> _Json:
        """Where a user is likely to go next."""
        return await recommendations(replica, http.scope)

    @app.post(RECOMMENDATIONS, response_model=schemas.Answers, dependencies=_query_of())
    async def recommend_many(batch: schemas.RequestBatch) -> _Json:
        """Many requests at once. If one is bad, none is answered."""
        return _Json({"answers": await replica.recommend_many(batch.requests)})

    @app.get("/v1/categories", dependencies=_query_of())
    async def categories() -> Categories:
        """The categories, the largest first, each with its number of public places."""
        return answers.categories((await replica.current()).graph)

    @app.get("/v1/places/{poi_id:id}/similar", response_model=SimilarPlaces, dependencies=_query_of("k"))
    async def similar(http: fastapi.Request, poi_id: _PathId, k: Annotated[int, Query(ge=1, le=MAX_K)] = 10) -> _Json:
        """Public places that are like this one, in kind and in crowd."""
        if not http.scope["raw_path"].endswith(b"/similar"):  # the slash was escaped, so it is part of an id
            return _Json(await place(http, f"{poi_id}/similar"))
        return _Json(answers.similar(await replica.knowing(poi_id), poi_id, k))

    @app.get("/v1/places/{poi_id:id}", dependencies=_query_of())
    async def place(http: fastapi.Request, poi_id: _PathId) -> PlaceStatus:
        """A place's columns, with whether it is offered to strangers, and if not then why."""
        status = answers.place_status((await replica.knowing(poi_id)).graph, poi_id)
        if http.scope.get(ROLE) == APP and not status["offered"]:  # it may be a home
            raise Refusal(403, "An app's key reads only the places that are offered. This needs an admin's.")
        return status

    @app.post("/v1/checkins", dependencies=_query_of())
    async def check_in(batch: schemas.CheckinBatch) -> schemas.Receipt:
        """Record check-ins, all or none. The answer comes once they are on disk. A retried one counts once."""
        accepted = _granted(await replica.graph.check_in(batch.checkins))
        return schemas.Receipt(accepted=accepted, duplicates=len(batch.checkins) - accepted)

    @app.post("/v1/checkins/remove", dependencies=_query_of())
    async def remove_check_ins(batch: schemas.RemovalBatch) -> schemas.Removed:
        """Take back wrong check-ins, all or none. They stay out under any run, unless they are sent again."""
        removed = _granted(await replica.graph.remove(batch.checkins))
        return schemas.Removed(removed=removed, unknown=len(batch.checkins) - removed)

    @app.post("/v1/feedback", dependencies=_query_of())
    async def feedback(batch: schemas.FeedbackBatch) -> schemas.Receipt:
        """Record what became of lists of suggestions, all or none. It may come in parts, and is safe to send again."""
        accepted = _granted(await replica.graph.feedback(batch.feedback))
        return schemas.Receipt(accepted=accepted, duplicates=len(batch.feedback) - accepted)

    @app.put("/v1/places/{poi_id:id}", dependencies=_query_of())
    async def edit_place(poi_id: _PathId, edit: schemas.PlaceEdit) -> PlaceStatus:
        """Add or correct a place. `{"closed": true}` withdraws it. The answer says if it is offered, or why not."""
        if isinstance(result := await replica.graph.edit([{**edit, "poi_id": poi_id}]), Refusal):
            raise Refusal(result.status, result.rows[0][1]) if result.rows else result
        return result[0]

    @app.post("/v1/places", response_model=schemas.PlaceReceipt, dependencies=_query_of())
    async def edit_places(batch: schemas.PlaceBatch) -> _Json:
        """Add or correct many places, all or none. The answer says of each if it is offered, or why not."""
        if isinstance(result := await replica.graph.edit(batch.places, True), Refusal):
            raise Refusal(422, result.detail, result.rows) if result.rows else result
        offers = [{"poi_id": each["poi_id"], "offered": each["offered"], "why": each["why"]} for each in result]
        return _Json({"accepted": len(offers), "places": offers})

    @app.get("/v1/users", dependencies=_query_of("prefix", "limit"))
    async def find_users(
        prefix: Annotated[str, Query(max_length=MAX_ID_CHARS)] = "", limit: Annotated[int, Query(ge=1, le=1000)] = 20
    ) -> schemas.Users:
        """The first ids that start with `prefix`."""
        known = (await replica.current()).graph.users.rows
        return schemas.Users(users=heapq.nsmallest(limit, (each for each in known if each.startswith(prefix))))

    @app.get("/v1/users/{user_id:id}", dependencies=_query_of())
    async def user(user_id: _UserId) -> schemas.User:
        """The check-ins in a user's window."""
        user_id = make_id("user_id", user_id)
        if not (checkins := (await replica.current()).graph.checkins_of(user_id)):
            raise Refusal(404, "There is no such user.")
        return schemas.User(user_id=user_id, checkins=[_recent(each) for each in reversed(checkins)])

    @app.delete("/v1/users/{user_id:id}", dependencies=_query_of())
    async def erase(user_id: _UserId) -> schemas.Erased:
        """Erase a person from the live state, on disk too, with the private places that only they visited."""
        user_id = make_id("user_id", user_id)
        return schemas.Erased(user_id=user_id, known_user=_granted(await replica.graph.erase(user_id)))

    @app.put("/v1/model", dependencies=_query_of())
    async def switch(choice: schemas.ModelChoice) -> Status:
        """Serve a run to all users, which ends any split, or to a share. If it does not load, nothing changes."""
        return _granted(await replica.graph.switch(choice.run, choice.share))

    @app.get("/v1/experiment", dependencies=_query_of())
    async def experiment() -> Results:
        """Each arm's accuracy and taps in the split, and 95% intervals of the challenger's less the control's."""
        return await replica.graph.experiment()

    @app.delete("/v1/experiment", dependencies=_query_of())
    async def end_split() -> Status:
        """End any split, so that all users get the control."""
        return _granted(await replica.graph.end_split())

    @app.get("/v1/status", dependencies=_query_of())
    async def status() -> Status:
        """Counts, the model's version, and its accuracy on the latest live check-ins."""
        return await replica.graph.status()


def _granted(result: _Result | Refusal) -> _Result:
    if isinstance(result, Refusal):
        raise result
    return result


def _recent(checkin: Checkin) -> schemas.RecentCheckin:
    return schemas.RecentCheckin(**checkin.place._asdict(), timestamp=checkin.local_time.isoformat())
