"""Whether one model beats another: 95% intervals that resample users, since one user's check-ins go together."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit
from typing_extensions import TypedDict

_RESAMPLES = 1000
_GROUPS = 2000  # more users than this are resampled in so many groups, which bounds the time


class Interval(TypedDict):
    """The ends are None until each side has two users."""

    mean: float | None
    low: float | None
    high: float | None


def differences(names: Sequence[str], ours: NDArray, theirs: NDArray) -> dict[str, Interval]:
    """Return each metric's mean on our side less that on theirs.

    Each side is (users, metrics, 2): the sum of a user's values, and their number. A user may be on one side or both.

    >>> ours, theirs = np.array([[[3, 4]], [[2, 4]], [[1, 2]]]), np.array([[[1, 4]], [[1, 4]], [[0, 2]]])
    >>> round(differences(["acc@1"], ours, theirs)["acc@1"]["mean"], 3)
    0.4
    """
    sides = np.stack([ours, theirs], 1).astype(float)  # (users, 2, metrics, 2)
    if len(sides) > _GROUPS:
        sides = np.add.reduceat(sides, np.linspace(0, len(sides), _GROUPS, endpoint=False).astype(int))
    fewest = (sides[..., 1] > 0).sum(0).min(0)
    # The Bayesian bootstrap: its weights are never zero, so a small side is never empty.
    weights = np.random.default_rng(0).exponential(size=(_RESAMPLES, len(sides)))
    weights[0] = 1
    with np.errstate(invalid="ignore", divide="ignore"):
        totals = np.tensordot(weights, sides, 1)
        means = totals[..., 0] / totals[..., 1]
        gaps = means[:, 0] - means[:, 1]
        # Few users, or a few busy ones, make the spread itself uncertain.
        effective = (sides[..., 1].sum(0) ** 2 / (sides[..., 1] ** 2).sum(0)).min(0).clip(min=2)
        margins = stdtrit(effective - 1, 0.975) * gaps[1:].std(0) * np.sqrt((effective + 1) / (effective - 1))
    return {
        name: {
            "mean": gap if users else None,
            "low": gap - margin if users > 1 else None,
            "high": gap + margin if users > 1 else None,
        }
        for name, gap, margin, users in zip(names, gaps[0].tolist(), margins.tolist(), fewest.tolist(), strict=True)
    }
