"""The figures that the algorithm reports as it goes, and their curves for TensorBoard."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from nextstop.evaluation import rank_scores
from nextstop.policy import Experience, ranks_of

CURVES = "acc@1", "acc@5", "acc@10", "mrr@20", "reward"


class RunningScores:
    """Means since the last report, and from the first held-out check-in on, over all held-out ones so far."""

    def __init__(self, scored_from: int, totals: Mapping[str, float] | None = None) -> None:
        self._scored_from, self.totals = scored_from, Counter(totals)
        self._is_reported = False

    def add(self, experience: Experience, rewards: NDArray[np.float32]) -> None:
        is_held_out = experience.position >= self._scored_from
        if not self.totals["held_out"] and (self._is_reported or is_held_out.any()):
            self.totals.clear()
        rows, self._is_reported = is_held_out if is_held_out.any() else slice(None), False
        ranks = ranks_of(experience.ranking[rows], experience.place[rows])
        self.totals.update({name: float(scores.sum()) for name, scores in rank_scores(ranks).items()})
        self.totals.update(rows=len(ranks), held_out=int(is_held_out.sum()))
        self.totals.update({"reward": float(rewards.sum()), "rewards": len(rewards)})

    def report(self) -> dict[str, float]:
        """Return the means, each NaN if there is nothing to take it of."""
        self._is_reported = True
        counts = dict.fromkeys(CURVES, self.totals["rows"]) | {"reward": self.totals["rewards"]}
        return {name: self.totals[name] / count if count else float("nan") for name, count in counts.items()}


class CurveWriter:
    """A folder of TensorBoard's events, for its owner's eyes only. The steps are check-ins."""

    def __init__(self, folder: Path) -> None:
        from tensorboardX import SummaryWriter

        folder.mkdir(mode=0o700, exist_ok=True)
        self._writer = SummaryWriter(str(folder))
        for path in folder.iterdir():
            path.chmod(0o600)

    def add(self, position: int, figures: Mapping[str, float | None]) -> None:
        for name, value in figures.items():
            if value is not None:
                self._writer.add_scalar(name.replace("@", "_at_"), value, position)
        self._writer.flush()

    def close(self) -> None:
        self._writer.close()
