"""Which places are offered only to their own visitors."""

from pydantic import BaseModel, ConfigDict, Field

from nextstop.checkins.records import Place


class PrivacyConfig(BaseModel):
    """What makes a place private when its `private` column is empty."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    min_visitors: int = Field(default=3, ge=0, description="A place that fewer people have visited is private.")
    categories: tuple[str, ...] = Field(
        default=(
            "Home (private)",
            "Home",
            "Residential Building (Apartment / Condo)",
            "Housing Development",
            "Apartment",
            "Condo",
        ),
        description="Places of these categories are private. Whole names, in any case.",
    )

    def stated(self, place: Place) -> bool | None:
        """Whether the `private` column or the category makes the place private. `None`: its visitors decide."""
        if place.private is not None:
            return place.private
        if place.category is not None and _folded(place.category) in map(_folded, self.categories):
            return True
        return None


def _folded(category: str) -> str:
    return " ".join(category.casefold().split())
