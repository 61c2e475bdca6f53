"""What a policy makes of some observations: its rankings, its actions, and the part of them that is replayed."""

from typing import Protocol

import numpy as np
import torch
from numpy.typing import NDArray

from nextstop.candidates.choice import Layout
from nextstop.config import Config
from nextstop.features.observations import Hint, Observations
from nextstop.graph.schema import NONE
from nextstop.policy import Experience, Weights, ranking
from nextstop.policy.candidate_sample import sample_candidates
from nextstop.policy.exploration import lots_at


class Actor(Protocol):
    """A policy, or the RLModule around one."""

    def score(self, observations: Observations) -> NDArray[np.float32]:
        """Return the candidates' logits."""

    def explore(self, observations: Observations, positions: NDArray[np.int64]) -> tuple[NDArray, NDArray]:
        """Return the candidates' logits, and the candidate that is chosen in each row."""

    def log_chances(self, seen: Observations, logits: NDArray[np.float32], layout: Layout | None = None) -> NDArray:
        """Return the log of each candidate's chance to be the next check-in."""

    def set_weights(self, weights: Weights) -> None: ...


def act(config: Config, actor: Actor, rival: Actor | None, seen: Observations, notes: NDArray[np.void]) -> Experience:
    """Return experience that shares no memory with `seen`, and has no new ranking or reward yet."""
    positions, users, places = (notes[name].copy() for name in ("position", "user", "place"))
    logits, action = actor.explore(seen, positions)
    logs, is_true = actor.log_chances(seen, logits), seen.candidates == places[:, None]
    truth, best = np.where(is_true.any(1), is_true.argmax(1), NONE), ranking(seen.candidates, logs)
    by_rival = ranking(seen.candidates, rival.log_chances(seen, rival.score(seen))) if rival else best[:, :0]
    by_candidate: list[NDArray] = [seen.candidates, seen.features, seen.given, seen.hints]
    if (width := config.replay.candidates) and width < seen.features.shape[1] and not len(seen.table):
        lots = lots_at(positions, config.seed)[:, 2]
        columns, log_weights, truth, action = sample_candidates(logits, truth, action, width, lots)
        kept = columns + np.arange(0, logits.size, logits.shape[1])[:, None]
        candidates, features, given, hints = (each.reshape(-1, *each.shape[2:]).take(kept, 0) for each in by_candidate)
    else:
        (candidates, features, given, hints), log_weights = map(np.copy, by_candidate), np.empty((len(notes), 0), "f4")
    halved = torch.from_numpy(features).half().numpy()  # which halves the replay buffer. NumPy's cast is slow
    replayed = Observations(seen.state.copy(), candidates, halved, given, hints, seen.table)
    rankings = best, np.full_like(best, NONE), by_rival
    return Experience(
        replayed,
        log_weights,
        truth,
        action,
        positions,
        users,
        places,
        *rankings,
        np.exp(logs.max(1)),
        np.empty((len(notes), 0)),
    )


def new_places(actor: Actor, seen: Observations, layout: Layout) -> NDArray[np.int32]:
    """Return what a request for new places would get, in each row."""
    logs = actor.log_chances(seen, actor.score(seen), layout)
    return ranking(seen.candidates, np.where(seen.hints[..., Hint.IS_NEW], logs, -np.inf))
