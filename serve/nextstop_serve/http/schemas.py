"""The bodies of requests and answers, and their limits."""

import re
from typing import Annotated, Any, NotRequired

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    StrictBool,
    StrictFloat,
    StrictInt,
    StringConstraints,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    field_validator,
    with_config,
)
from typing_extensions import TypedDict

from nextstop.answers import MAX_K, MAX_LISTED, Recommendations
from nextstop.checkins.validation.rules import MAX_ID_CHARS, MAX_TEXT_CHARS
from nextstop_serve.refusal import Malformed

MAX_BODY_BYTES, MAX_CATALOGUE_BYTES = 2_000_000, 20_000_000
MAX_CHECKINS, MAX_PLACES = 5_000, 20_000
MAX_REQUESTS = 1_000
LISTS = "category", "exclude_category", "exclude", "among"  # the parameters that repeat

Id = Annotated[str, StringConstraints(min_length=1, max_length=MAX_ID_CHARS)]
Text = Annotated[str, StringConstraints(max_length=MAX_TEXT_CHARS)]
# The examples in /docs go together, and work as they are under any run.
_PLACE = {"latitude": 40.7306, "longitude": -73.9866, "category": "Coffee Shop", "name": "Example Café"}
_VISIT = {"user_id": "example-user", "poi_id": "example-cafe", "timestamp": "2025-02-17T09:30:00-05:00"}


def _body(*examples: dict[str, Any]) -> ConfigDict:
    return ConfigDict(extra="forbid", allow_inf_nan=False, json_schema_extra={"examples": list(examples)})


def _marking_bad_rows(rows: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    try:
        return validate(rows)
    except ValidationError as invalid:
        errors = invalid.errors()
        if not all(error["loc"] for error in errors):  # it is no list, or too long a one
            raise
    faults = {error["loc"][0]: f"{(*error['loc'], 'the row')[1]}: {error['msg']}." for error in reversed(errors)}
    return [Malformed(faults[index]) if index in faults else validate([row])[0] for index, row in enumerate(rows)]


_BY_ROW = WrapValidator(_marking_bad_rows)


class Wanted(BaseModel):
    """The query of a request for recommendations."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    user_id: Id = Field(examples=["example-user"])
    k: int = Field(default=10, ge=1, le=MAX_K)
    at: str | None = Field(default=None, max_length=64, description="ISO 8601, or an epoch number. Now by default.")
    near: str | None = Field(default=None, max_length=64, description="LAT,LON: where the user is.")
    near_km: float | None = Field(default=None, gt=0, description="How far from `near` the next place is expected.")
    radius_km: float | None = Field(default=None, gt=0)
    category: list[Text] | None = Field(default=None, max_length=MAX_LISTED, description="Any of these.")
    exclude_category: list[Text] | None = Field(default=None, max_length=MAX_LISTED, description="None of these.")
    exclude: list[Id] | None = Field(default=None, max_length=MAX_LISTED, description="Places to leave out.")
    among: list[Id] | None = Field(default=None, max_length=MAX_LISTED, description="Rank only these places.")
    new_only: bool = False
    open_only: bool = False
    suggest: bool = Field(default=False, description="A list worth showing, in place of the likeliest check-ins.")

    @field_validator("at")
    @classmethod
    def _with_its_plus(cls, at: str) -> str:
        """In a URL, the unescaped + of an offset arrives as a space."""
        return re.sub(r"([T ][0-9]{2}:[0-9:.]+) ([0-9]{2}:?[0-9]{2})$", r"\1+\2", at)

    @classmethod
    def as_parameters(cls) -> dict[str, Any]:
        """Return the parameters as OpenAPI describes them."""
        fields = cls.model_json_schema()["properties"].items()
        return {"parameters": [{"name": n, "in": "query", "required": n == "user_id", "schema": s} for n, s in fields]}


class RequestBatch(BaseModel):
    """Each request has the parameters of the GET."""

    model_config = _body({"requests": [{"user_id": "example-user", "suggest": True, "k": 3}]})

    requests: Annotated[list[dict[str, Any]], Field(max_length=MAX_REQUESTS), _BY_ROW]


class Answers(BaseModel):
    answers: list[Recommendations]


@with_config(ConfigDict(extra="forbid", allow_inf_nan=False))  # a misspelt `private` must not pass unnoticed
class _PlaceColumns(TypedDict, total=False):
    latitude: StrictFloat | Text | None
    longitude: StrictFloat | Text | None
    category: Text | None
    name: Text | None
    zone: Text | StrictInt | None
    private: bool | None


class CheckinRow(_PlaceColumns):
    """A known place needs no coordinates."""

    user_id: Id | StrictInt
    poi_id: Id | StrictInt
    timestamp: Annotated[
        Text | StrictFloat, Field(description="ISO 8601, or an epoch number.", examples=["2025-02-17T09:30+01:00"])
    ]


class CheckinBatch(BaseModel):
    model_config = _body({"checkins": [_VISIT | _PLACE]})

    checkins: Annotated[list[CheckinRow], Field(max_length=MAX_CHECKINS), _BY_ROW]


class RemovalBatch(CheckinBatch):
    """A row needs only `user_id`, `poi_id` and `timestamp`."""

    model_config = _body({"checkins": [_VISIT]})


class Removed(BaseModel):
    removed: int
    unknown: int


class Receipt(BaseModel):
    accepted: int
    duplicates: int


_Listed = Annotated[list[Id | StrictInt] | None, Field(max_length=MAX_K)]


@with_config(ConfigDict(extra="forbid"))
class FeedbackRow(TypedDict):
    """A place that was tapped or dismissed counts as shown."""

    list_id: Id
    shown: NotRequired[_Listed]
    tapped: NotRequired[_Listed]
    dismissed: NotRequired[_Listed]


class FeedbackBatch(BaseModel):
    """A row is like {"list_id": ..., "tapped": [...]}, with the `list_id` of an answer to `suggest`."""

    model_config = _body({"feedback": []})

    feedback: Annotated[list[FeedbackRow], Field(max_length=MAX_CHECKINS), _BY_ROW]


@with_config(_body(_PLACE))
class PlaceEdit(_PlaceColumns, total=False):
    """What is left out stays as it was."""

    closed: StrictBool | None
    opening_hours: Annotated[Text | None, Field(description="In OpenStreetMap's syntax.")]
    suggest: Annotated[StrictBool | None, Field(description="Whether to suggest it, whatever its category.")]


@with_config(_body({"poi_id": "example-cafe"} | _PLACE))
class PlaceRow(PlaceEdit):
    poi_id: Id | StrictInt


class PlaceBatch(BaseModel):
    model_config = _body({"places": [{"poi_id": "example-cafe"} | _PLACE]})

    places: Annotated[list[PlaceRow], Field(max_length=MAX_PLACES), _BY_ROW]


class Offer(TypedDict):
    poi_id: str
    offered: Annotated[bool, Field(description="To people who have not been there.")]
    why: Annotated[str | None, Field(description="If it is not.")]


class PlaceReceipt(BaseModel):
    accepted: int
    places: list[Offer]


class RecentCheckin(BaseModel):
    poi_id: str
    name: str | None
    category: str | None
    latitude: float
    longitude: float
    timestamp: str = Field(description="ISO 8601, in local time with its offset.")


class User(BaseModel):
    user_id: str
    checkins: list[RecentCheckin] = Field(description="The latest first.")


class Users(BaseModel):
    users: list[str]


class Erased(BaseModel):
    user_id: str
    known_user: bool


class ModelChoice(BaseModel):
    model_config = ConfigDict(extra="forbid")

    run: str = Field(min_length=1, max_length=4096, description="A run folder on the server's machine.")
    share: StrictFloat = Field(default=1.0, gt=0, le=1, description="Of the users. Below 1, the run is a challenger.")


class BadRow(BaseModel):
    row: int
    detail: str


class Problem(BaseModel):
    detail: str
    row: int | None = Field(default=None, description="Of a refused batch: the index of the first bad row.")
    rows: list[BadRow] | None = Field(default=None, description="Of a refused batch: every bad row.")
