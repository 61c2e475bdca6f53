"""The tuning budget, which is the same for every learned baseline."""

import copy
import itertools
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from nextstop.baselines.next_place.model import NextPlaceModel
from nextstop.baselines.next_place.visits import Visits
from nextstop.checkins.stream import Checkins

VALIDATION_SHARE, MOST_VALIDATION_CHECKINS = 0.1, 2000
TRIAL_EPOCHS = 2  # for each setting
FURTHER_EPOCHS = 10  # at most, for the best setting
PATIENCE = 3  # epochs without a gain
CUTOFF = 20
QUERIES_AT_ONCE = 128


class Tuned(NamedTuple):
    model: NextPlaceModel
    choice: int  # which of the models it was
    epochs: int
    mrr: float  # at 20, on the validation part, before that was learned


def tune(models: Iterable[NextPlaceModel], checkins: Checkins) -> Tuned:
    """Try each model briefly, train the best until it stops gaining, then let it learn the validation part."""
    start = len(checkins) - min(int(VALIDATION_SHARE * len(checkins)), MOST_VALIDATION_CHECKINS)
    training, whole = Visits(checkins[:start]), Visits(checkins)

    def trial(choice: int, model: NextPlaceModel) -> Tuned:
        for _ in range(TRIAL_EPOCHS):
            model.epoch(training)
        return Tuned(model, choice, TRIAL_EPOCHS, mean_reciprocal_rank(model, whole, start))

    best = max(itertools.starmap(trial, enumerate(models)), key=lambda tried: tried.mrr)
    model = copy.deepcopy(best.model)
    for epochs in range(TRIAL_EPOCHS + 1, TRIAL_EPOCHS + FURTHER_EPOCHS + 1):
        model.epoch(training)
        if (mrr := mean_reciprocal_rank(model, whole, start)) > best.mrr:
            best = Tuned(copy.deepcopy(model), best.choice, epochs, mrr)
        elif epochs - best.epochs >= PATIENCE:
            break
    if start < len(whole):
        best.model.update(whole, start)
    return best


def mean_reciprocal_rank(model: NextPlaceModel, visits: Visits, start: int) -> float:
    """Over the check-ins from `start` on. One that the model cannot score is a miss, and a tie goes against it."""
    queries = [at for at in range(start, len(visits)) if visits.steps[at] and model.can_score(visits.users[at])]
    total = 0.0
    for first in range(0, len(queries), QUERIES_AT_ONCE):
        batch = queries[first : first + QUERIES_AT_ONCE]
        scores = model.scores(visits, [visits.users[at] for at in batch], [visits.steps[at] for at in batch])
        for row, at in zip(scores, batch, strict=True):
            if (place := visits.places[at]) < len(row):
                rank = len(row) - np.count_nonzero(row < row[place])
                total += 1 / rank if rank <= CUTOFF else 0
    return float(total / max(len(visits) - start, 1))
