"""Settings of the product's own discovery."""

from pydantic import Field

from nextstop.settings import Settings


class DiscoveryConfig(Settings):
    enabled: bool = True
    """Whether to fit discovery. Without it, new places come from the other candidate sources alone."""

    first_fit: int = Field(default=4096, ge=1)
    """Discovery is fitted after this many check-ins, again as their number grows, and at the end of training."""

    growth: float = Field(default=2.0, gt=1)
    """How many times over their number must grow between two fits."""

    related: int = Field(default=64, ge=1)
    """How many other places are kept for each place."""

    dimensions: int = Field(default=16, ge=1)
    """Of Geo-ALM within the blend. This and `epochs` replace those under `geo_alm`, as it is fitted again and again."""

    epochs: int = Field(default=6, ge=0)
    """Of Geo-ALM within the blend. With 0 the blend does without it."""

    away_days: float = Field(default=14, ge=0)
    """After this long without a check-in, a user's new places go by taste alone, unless `near` is given."""
