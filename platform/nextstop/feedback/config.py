"""Settings of feedback, and of the Q-head that it rewards."""

from typing import Literal

from pydantic import Field

from nextstop.settings import Settings


class FeedbackConfig(Settings):
    """See [feedback](feedback.md)."""

    tap_weight: float = Field(default=1.0, ge=0)
    """The reward for a tap."""

    visit_weight: float = Field(default=2.0, ge=0)
    """The reward for a check-in at a place that was shown."""

    dismissal_weight: float = Field(default=1.0, ge=0)
    """What a dismissal costs."""

    visit_hours: float = Field(default=48.0, gt=0)
    """How long after a list's `at` a check-in counts as a visit that the list earned."""

    epsilon: float = Field(default=0.05, ge=0, le=1)
    """The share of lists in which one place is drawn by lot, once there is feedback."""

    gamma: float = Field(default=0.0, ge=0, lt=1)
    """The discount of what the user's next list earns."""

    priority: Literal["uniform", "reward", "td"] = "td"
    """What makes a list more likely to be replayed: nothing, its reward or its TD error."""

    learning_rate: float = Field(default=0.001, gt=0)
    """Of Adam."""

    capacity: int = Field(default=30_000, ge=2)
    """How many of the latest lists with feedback are kept to learn from."""

    report_hours: float = Field(default=48.0, gt=0)
    """A list that has had no feedback for this long is deleted."""

    open_lists: int = Field(default=200_000, ge=1)
    """How many lists may wait for their first feedback. Beyond that, the oldest are deleted."""

    keep_days: float = Field(default=90.0, gt=0)
    """A list with feedback is deleted this long after it was given, and its dismissals with it."""
