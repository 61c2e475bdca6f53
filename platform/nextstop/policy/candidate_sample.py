"""Replaying a sample of each row's candidates. Most are so unlikely that a few can stand for them all."""

import numpy as np
from numpy.typing import NDArray

from nextstop.graph.schema import NONE
from nextstop.policy.trainer import Batch


def with_sampled_candidates(rows: Batch, logits: NDArray[np.float32], width: int, random: np.random.Generator) -> Batch:
    """Return rows with `width` candidates: the truth, the action and the best by `logits`, and a third drawn by lot.

    `log_weights` says how many each stands for, so a softmax's sum over the sample is, on average, that over all.
    """
    every, mask, drawn = np.arange(len(logits))[:, None], rows["mask"], width // 3
    keys = np.where(mask, logits, -np.inf)
    for name in "truth", "action":
        known = np.flatnonzero(rows[name] != NONE)
        keys[known, rows[name][known]] = np.inf
    best = np.argsort(-keys, axis=1, kind="stable")[:, : width - drawn]
    lots = random.random(mask.shape) + ~mask
    lots[every, best] = np.inf
    columns = np.hstack([best, np.argpartition(lots, drawn - 1, axis=1)[:, :drawn]])
    log_weights = np.zeros(columns.shape, np.float32)
    log_weights[:, -drawn:] = np.log(np.maximum((lots < 1).sum(1, keepdims=True) / drawn, 1))
    sample = {name: rows[name][every, columns] for name in ("features", "mask")}
    for name in "truth", "action":
        sample[name] = np.where(rows[name] == NONE, NONE, (columns == rows[name][:, None]).argmax(1))
    return rows | sample | {"log_weights": log_weights}
