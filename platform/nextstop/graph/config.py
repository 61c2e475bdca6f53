"""Settings of the graph."""

from pydantic import Field

from nextstop.settings import Settings


class GraphConfig(Settings):
    window: int | None = Field(default=200, ge=1)
    """How many of each user's latest visits have edges in the graph. With null, no visit ever leaves."""

    former_places: int = Field(default=1000, ge=1)
    """How many places a user is remembered to have visited beyond the window."""

    max_users: int = Field(default=1_000_000, ge=1)
    """Past this many, users expire: those with one visit first, then the least recently active."""

    idle_days: float | None = Field(default=None, gt=0)
    """If set, users also expire after this long without a check-in."""

    zone_km: float = Field(default=1.0, ge=0.05)
    """The width of the map cells that serve as zones where the data names none."""
