"""Settings of the candidate sources, and of suggestions."""

import operator
from typing import Literal, Self

from pydantic import Field, model_validator

from nextstop.checkins.places.categories import Kind
from nextstop.settings import Settings


class CandidatesConfig(Settings):
    """How many candidates each source gives. What one cannot fill is shared among those after it."""

    choice: Literal["relevance", "popularity", "all"] = "relevance"
    """Each source's best for the query; the four meta-paths' most visited, as DRPR prints it; or every place."""

    own: int = Field(default=43, ge=0)
    """user → visit → place."""

    also_visit: int = Field(default=20, ge=0)
    """user → visit → place → also visit → RPOI."""

    same_category: int = Field(default=2, ge=0)
    """user → visit → place → belong to → category → place."""

    same_zone: int = Field(default=2, ge=0)
    """user → visit → place → locate at → zone → place."""

    discovery: int = Field(default=14, ge=0)
    """Places that the user has never visited, and that their own places lead to."""

    nearby: int = Field(default=15, ge=0)
    """Popular places around the user."""

    trending: int = Field(default=4, ge=0)
    """The most visited places of the last days."""

    @property
    def total(self) -> int:
        return sum(_QUOTAS(self))

    @model_validator(mode="after")
    def _has_candidates(self) -> Self:
        if self.total == 0:
            raise ValueError("at least one source must give candidates")
        return self


_QUOTAS = operator.attrgetter(*CandidatesConfig.model_fields.keys() - {"choice"})


class SuggestConfig(Settings):
    """What a list that is worth showing leaves out."""

    leave_out: tuple[Kind, ...] = (
        *("home", "medical", "religious", "work", "school", "transit"),
        *("road", "parking", "bank", "government", "lodging", "area"),
    )
    """The kinds of category that are not suggested. `privacy.kinds` gives a category another kind."""

    per_category: int = Field(default=3, ge=1, le=10)
    """How many of ten suggestions may share a category."""
