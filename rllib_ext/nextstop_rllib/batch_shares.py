"""Dealing a batch out to several learners."""

import numpy as np

from nextstop.policy import Batch
from nextstop.policy.heads import TRACKED_ROWS


def shares(batch: Batch, learners: int) -> list[Batch]:
    """Split a batch. Each share gets the rows that input scaling goes by, so all scale as one learner would."""
    if learners == 1:
        return [batch]
    size = len(batch["action"])
    tracked = {f"tracked_{name}": batch[name][:TRACKED_ROWS] for name in ("features", "mask")}
    tracked["tracked_state"] = batch["state"]
    return [
        {name: column[rows] if len(column) == size else column for name, column in batch.items()} | tracked
        for rows in np.array_split(np.arange(size), learners)
    ]
