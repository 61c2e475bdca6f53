"""The bodies of requests and answers, and their limits."""

import re
from typing import Annotated, Any

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    StrictBool,
    StrictFloat,
    StrictInt,
    StringConstraints,
    field_validator,
    with_config,
)
from typing_extensions import TypedDict

from nextstop.answers import MAX_K, MAX_LISTED, Recommendations
from nextstop.checkins.validation.rules import MAX_ID_CHARS, MAX_TEXT_CHARS

MAX_BODY_BYTES = 2_000_000
MAX_CHECKINS = 5_000
MAX_REQUESTS = 1_000
LISTS = "category", "exclude_category", "exclude", "among"  # the parameters that repeat

Id = Annotated[str, StringConstraints(min_length=1, max_length=MAX_ID_CHARS)]
Text = Annotated[str, StringConstraints(max_length=MAX_TEXT_CHARS)]


class Wanted(BaseModel):
    """The query of a request for recommendations."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    user_id: Id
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
    model_config = ConfigDict(extra="forbid")

    requests: list[dict[str, Any]] = Field(
        max_length=MAX_REQUESTS,
        description="Each has the parameters of the GET.",
        examples=[[{"user_id": "470", "suggest": True, "near": [40.72, -74.0]}]],
    )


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
    model_config = ConfigDict(extra="forbid")

    checkins: list[CheckinRow] = Field(max_length=MAX_CHECKINS)


class Receipt(BaseModel):
    accepted: int
    duplicates: int


class FeedbackRow(BaseModel):
    """A place that was tapped or dismissed counts as shown."""

    model_config = ConfigDict(extra="forbid")

    list_id: Id
    shown: list[Id | StrictInt] | None = Field(default=None, max_length=MAX_K)
    tapped: list[Id | StrictInt] | None = Field(default=None, max_length=MAX_K)
    dismissed: list[Id | StrictInt] | None = Field(default=None, max_length=MAX_K)


class FeedbackBatch(BaseModel):
    model_config = ConfigDict(extra="forbid")

    feedback: list[FeedbackRow] = Field(max_length=MAX_CHECKINS)


class PlaceEdit(_PlaceColumns, total=False):
    """What is left out stays as it was."""

    closed: StrictBool | None
    opening_hours: Annotated[Text | None, Field(description="In OpenStreetMap's syntax.")]
    suggest: Annotated[StrictBool | None, Field(description="Whether to suggest it, whatever its category.")]


class PlaceDescription(PlaceEdit):
    poi_id: str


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


class Problem(BaseModel):
    detail: str
    row: int | None = Field(default=None, description="Of a refused batch: the index of the first bad row.")
