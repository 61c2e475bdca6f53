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
    fewest = (sides[..., 1] > 0).sum(0).min(0)
    with np.errstate(invalid="ignore", divide="ignore"):
        gaps = _gaps(sides.sum(0))
        spreads = _resampled_spreads(sides) if (sides[..., 1] > 0).all(1).any() else _reshuffled_spreads(sides)
        # Few users, or a few busy ones, make the spread itself uncertain.
        counts = sides[..., 1].sum(1)
        users = (counts.sum(0) ** 2 / (counts**2).sum(0)).clip(min=2)
        margins = stdtrit(users - 1, 0.975) * spreads * np.sqrt((users + 1) / (users - 1))
    return {
        name: {
            "mean": gap if least else None,
            "low": gap - margin if least > 1 else None,
            "high": gap + margin if least > 1 else None,
        }
        for name, gap, margin, least in zip(names, gaps.tolist(), margins.tolist(), fewest.tolist(), strict=True)
    }


def _gaps(totals: NDArray) -> NDArray:
    means = totals[..., 0] / totals[..., 1]
    return means[..., 0, :] - means[..., 1, :]


def _resampled_spreads(sides: NDArray) -> NDArray:
    """For users who are on both sides: the Bayesian bootstrap, whose weights never leave a side empty."""
    if len(sides) > _GROUPS:
        sides = np.add.reduceat(sides, np.linspace(0, len(sides), _GROUPS, endpoint=False).astype(int))
    weights = np.random.default_rng(0).exponential(size=(_RESAMPLES, len(sides)))
    return _gaps(np.tensordot(weights, sides, 1)).std(0)


def _reshuffled_spreads(sides: NDArray) -> NDArray:
    """For users who were dealt to one side: how the gap would vary if they were dealt again.

    Resampling each side on its own would trust a small one that has not seen a rare outcome yet.
    """
    sums, counts = np.moveaxis(sides.sum(1), -1, 0)
    residuals = sums - counts * sums.sum(0) / counts.sum(0)
    return np.sqrt((residuals**2).sum(0) / sides[..., 1].sum(0).prod(0))
