"""Which places are offered only to their own visitors."""

import functools
from typing import NamedTuple

from pydantic import Field

from nextstop.checkins.places.categories import CategoryKinds, spellings, words_of
from nextstop.checkins.records import Place
from nextstop.settings import Settings

REGULAR_DAYS = 3  # a visitor who has come on this many days is a regular
FAR_KM = 2.0  # a check-in further than this from a private place cannot be at that place
_PLAINLY_PUBLIC = "venue", "lodging", "transit", "bank", "government"


class VisitorsNeeded(NamedTuple):
    """How many visitors make a place public."""

    plainly_public: int  # by its category
    other: int
    with_regular: int


class PrivacyConfig(Settings):
    """What makes a place private when its `private` column is empty."""

    min_visitors: int = Field(default=3, ge=0)
    """The visitors that a place needs if its category plainly names a public venue. With 0 or 1, any place's."""

    min_visitors_other: int = Field(default=5, ge=0)
    """The visitors that any other place needs, as it may be a home. Never fewer than `min_visitors`."""

    min_visitors_with_regular: int = Field(default=10, ge=0)
    """The visitors that such a place needs once one of them has come on three days."""

    categories: tuple[str, ...] = (
        "Home (private)",
        "Home",
        "Residential Building (Apartment / Condo)",
        "Housing Development",
        "Apartment",
        "Condo",
    )
    """Places of these categories are private. The name of a kind, such as Home, stands for all of that kind."""

    kinds: CategoryKinds = CategoryKinds()

    @property
    def visitors_needed(self) -> VisitorsNeeded:
        if self.min_visitors <= 1:
            return VisitorsNeeded(self.min_visitors, self.min_visitors, self.min_visitors)
        other = max(self.min_visitors, self.min_visitors_other)
        return VisitorsNeeded(self.min_visitors, other, max(other, self.min_visitors_with_regular))

    def stated(self, place: Place) -> bool | None:
        """Return whether the `private` column or the category makes a place private, or None if its visitors decide.

        >>> [PrivacyConfig().stated(Place("p", category=name)) for name in ("Residence > Flats", "Home Store")]
        [True, None]
        """
        if place.private is not None:
            return place.private
        return True if place.category and _is_listed(place.category, self) else None

    def is_plainly_public(self, category: str | None) -> bool:
        """Return whether a category names a place that anyone may walk into, so that few visitors make it public."""
        return self.kinds.of(category) in _PLAINLY_PUBLIC

    def is_private(self, place: Place, visitors: int, has_regular: bool) -> bool:
        """Return whether a place with that many visitors is private. The graph's kernels apply the same rule."""
        if (stated := self.stated(place)) is not None:
            return stated
        return visitors < self.visitors_needed[0 if self.is_plainly_public(place.category) else 1 + has_regular]


@functools.lru_cache(maxsize=1 << 14)
def _is_listed(category: str, privacy: PrivacyConfig) -> bool:
    listed, kind = set(map(words_of, privacy.categories)), privacy.kinds.of(category)
    if kind and words_of(kind) in listed:
        return True
    # Settings can give "Home" another kind, which must then hold although the name of its usual kind is listed.
    is_reassigned = any(words_of(name) == words_of(category) for _, names in privacy.kinds for name in names)
    names = listed - {("home",)} if is_reassigned else listed
    return not names.isdisjoint(spellings(category))
