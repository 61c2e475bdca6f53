"""Settings of Geo-ALM."""

from pydantic import Field

from nextstop.settings import Settings


class GeoALMConfig(Settings):
    dimensions: int = Field(default=48, ge=1)
    """The length of an embedding."""

    epochs: int = Field(default=30, ge=1)
    """Passes of each player over the users."""

    steps: int = Field(default=4, ge=1)
    """Gradient steps in a pass; more where that many batches of users would be too large."""

    learning_rate: float = Field(default=0.07, gt=0)
    """The discriminator's, under Adam. It falls to zero over the second half of the epochs."""

    l2: float = Field(default=4.5, ge=0)
    """The weight of half the squared length of each of the discriminator's vectors, where a pair weighs 1."""

    repeat_weight: float = Field(default=2.0, ge=0)
    """A pair weighs `1 + repeat_weight · ln(visits)`."""

    user_balance: float = Field(default=0.2, ge=0, le=1)
    """With 0 a user weighs as much as their pairs together, and with 1 all users weigh the same."""

    negatives: int = Field(default=16, ge=1)
    """Unvisited places drawn for a user in a pass. Each is set against all of the user's visited places."""

    skip_margin: float | None = Field(default=1.0, ge=0)
    """A negative that outscores a visited place by more is skipped, as one the user may yet like. Null: none."""

    pool: int = Field(default=512, ge=1)
    """The generator's softmax is over a fresh sample of this many places at each step, if there are more."""

    adversary: bool = True
    """Whether a generator draws the negatives (eq. 3). If not, they are uniform (eq. 1)."""

    uniform_weight: float = Field(default=1.5, gt=0)
    """The weight of the ranking loss without an adversary. Easy negatives pull less against the other losses."""

    generator_learning_rate: float = Field(default=0.01, ge=0)
    """Of REINFORCE, under Adam. With 0 the generator only follows, which halves the time."""

    follow: float = Field(default=1.0, ge=0, le=1)
    """The share of the way that the generator's vectors move to the discriminator's before each of its passes."""

    temperature: float = Field(default=1.0, gt=0)
    """Divides the generator's scores in eq. 7."""

    entropy: float = Field(default=0.3, ge=0)
    """The weight of the generator's entropy, beside its reward."""

    reward_baseline: bool = True
    """Whether a draw's reward is measured against the mean of the user's draws."""

    regions: bool = True
    """Whether a place's score includes its region's (eq. 4)."""

    region_km: float = Field(default=0.4, ge=0.01)
    """The width of a region, `w`."""

    region_l2: float = Field(default=40.0, ge=0)
    """As `l2`, for the regions."""

    neighbours: int = Field(default=10, ge=1)
    """How many nearest places are a place's context, `|C_v|`."""

    place_context: float = Field(default=1.5, ge=0)
    """The weight of each place's skip-gram loss (eq. 5)."""

    region_context: float = Field(default=1.0, ge=0)
    """The weight of each region's skip-gram loss (eq. 6)."""
