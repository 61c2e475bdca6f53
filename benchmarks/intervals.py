"""How well the intervals hold on real users: false alarms between equal models, and whether a worse one is found.

Usage: python benchmarks/intervals.py DATA [SETTING...]. The settings make the worse model.
"""

import sys

import numpy as np

import nextstop
from nextstop.config import parse_settings
from nextstop.evaluation import StreamProtocol, first_held_out
from nextstop.evaluation.intervals import differences
from nextstop.evaluation.user_totals import UserTotals
from nextstop.learning import Agent
from nextstop.numerics.determinism import one_thread

TRIALS = 200


def hits_by_user(checkins: nextstop.Checkins, settings: dict[str, object]) -> np.ndarray:
    """Return (users, 1, 2): each user's hits at 1 in the held-out part, and their check-ins there."""
    config = nextstop.load_config(settings=settings)
    first = first_held_out(len(checkins), config.holdout)
    with one_thread(), StreamProtocol(checkins, first, "model", {}) as scores:
        scores.by_user = totals = UserTotals()
        for block, experience in Agent.untrained(config).run(checkins, first):
            scores.add(block, experience)
    return totals.of(totals.user_ids)[:, :1]


def gap(ours: np.ndarray, theirs: np.ndarray) -> dict[str, float]:
    return differences(["acc@1"], ours, theirs)["acc@1"]


def main(data: str, *settings: str) -> None:
    checkins, random = nextstop.read_checkins(data), np.random.default_rng(0)
    good, worse = hits_by_user(checkins, {}), hits_by_user(checkins, parse_settings(settings))
    print(f"{len(good):,} users. The worse model, on the same check-ins: {gap(worse, good)}")

    def share_told_apart(deal, share: float) -> float:
        gaps = (gap(*deal(random.random((len(good), 1, 1)) < share)) for _ in range(TRIALS))
        return sum(each["low"] * each["high"] > 0 for each in gaps) / TRIALS

    swapped = share_told_apart(lambda lot: (np.where(lot, good, worse), np.where(lot, worse, good)), 0.5)
    print(f"Equal models on the same check-ins, made by swapping the two for half of the users: {swapped:.1%}")
    for share in 0.1, 0.5:
        equal, apart = (share_told_apart(lambda lot, m=m: (m * lot, good * ~lot), share) for m in (good, worse))
        print(f"A split with a share of {share}: equal models {equal:.1%}, the worse model {apart:.1%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
