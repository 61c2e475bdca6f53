"""Which places are offered only to their own visitors."""

from pydantic import Field

from nextstop.checkins.records import Place, category_key
from nextstop.settings import Settings


class PrivacyConfig(Settings):
    """What makes a place private when its `private` column is empty."""

    min_visitors: int = Field(default=3, ge=0)
    """A place that fewer people have visited is private."""

    categories: tuple[str, ...] = (
        "Home (private)",
        "Home",
        "Residential Building (Apartment / Condo)",
        "Housing Development",
        "Apartment",
        "Condo",
    )
    """Places of these categories are private. Whole names, in any case."""

    def stated(self, place: Place) -> bool | None:
        """Whether the `private` column or the category makes the place private. `None`: its visitors decide."""
        if place.private is not None:
            return place.private
        if place.category is not None and category_key(place.category) in map(category_key, self.categories):
            return True
        return None
