"""Settings of the representation."""

from typing import Literal

from pydantic import Field

from nextstop.settings import Settings


class RepresentationConfig(Settings):
    enabled: bool = True
    """Whether to learn embeddings. Without them the policy has the path features alone."""

    model: Literal["translation", "gated"] = "translation"
    """DRPR's contexts and margin loss (eq. 5-9), or RIRL's updating rules (section 3.2.2)."""

    dimensions: int = Field(default=32, ge=1)
    """The length of an embedding."""

    feedback_rate: float = Field(default=0.0, ge=0)
    """The rate at which the reward trains the shared parameters (section 3.4). With 0 it does not."""

    mixing_rate: float | None = Field(default=None, ge=0, le=1)
    """For `gated`: the share of a vector that a visit leaves as it was. With null, the gates decide."""

    sample_after: int | None = Field(default=8192, ge=1)
    """After n times this many check-ins, it learns from one block in n + 1, down to one in 64. Null: from all."""

    static: bool = False
    """For `translation`, as are all below: leave users and their visits out, and learn a place only when it is new."""

    neighbours: int = Field(default=8, ge=1)
    """How many one-hop neighbours make up an entity's context."""

    layers: int = Field(default=1, ge=1)
    """Graph convolutions over a context (`m` in eq. 5)."""

    steps: int = Field(default=2, ge=1)
    """Gradient steps on each block of check-ins."""

    negatives: int = Field(default=8, ge=1)
    """Corrupted triples for each true one."""

    margin: float = Field(default=1.0, gt=0)
    """`ε` in eq. 9."""

    learning_rate: float = Field(default=0.1, gt=0)
    """Of the entities' own vectors, which Adagrad trains."""

    shared_learning_rate: float = Field(default=0.003, gt=0)
    """Of the convolutions, the gate and the relations, which Adam trains."""
