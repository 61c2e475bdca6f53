import numpy as np
import pytest

from builders import checkin
from nextstop.baselines.next_place import tuning_budget
from nextstop.baselines.next_place.learned import LearnedBaseline, best_first
from nextstop.baselines.next_place.model import NextPlaceModel
from nextstop.baselines.next_place.visits import Visits
from nextstop.baselines.registry import BASELINES, find_baseline


class Scripted(NextPlaceModel):
    """Ranks the true place at `ranks[n]` after n + 1 epochs, and notes what it was trained on."""

    def __init__(self, *ranks):
        self.ranks, self.lengths, self.updates = ranks, [], []

    def epoch(self, visits):
        self.lengths.append(len(visits))

    def update(self, visits, start):
        self.updates.append((start, len(visits)))

    def can_score(self, user):
        return True

    def scores(self, visits, users, steps):
        true = np.array([visits.histories[user][step] for user, step in zip(users, steps, strict=True)])
        distances = (np.arange(visits.shape[1]) - true[:, None]) % visits.shape[1]
        return (distances < self.ranks[len(self.lengths) - 1]).astype(np.float32)


def test_the_best_setting_keeps_its_best_epoch_and_only_then_learns_the_validation_part(city):
    tuned = tuning_budget.tune([Scripted(1, 9), Scripted(9, 5, 6, 2, 3, 3, 3, 1), Scripted(9, 8)], city[:500])
    assert (tuned.choice, tuned.epochs) == (1, 4)
    assert (tuned.model.lengths, tuned.model.updates) == ([450] * 4, [(450, 500)])


@pytest.mark.parametrize(("rank", "mrr"), [(1, 1), (4, 0.25), (20, 0.05), (21, 0)])
def test_validation_is_the_mean_reciprocal_rank_at_20(rank, mrr):
    visits = Visits(checkin("me", str(hour % 30), hour) for hour in range(200))
    assert tuning_budget.mean_reciprocal_rank(Scripted(rank), visits, 50) == pytest.approx(mrr)


def test_every_learned_baseline_tries_four_settings():
    kinds = [kind for kind in map(find_baseline, BASELINES) if issubclass(kind, LearnedBaseline)]
    assert {len(list(kind().models())) for kind in kinds} == {4}


def test_a_lazy_ranking_is_a_full_sort_followed_by_places_without_a_score():
    scores = np.random.default_rng(0).integers(40, size=300).astype(np.float32)
    assert list(best_first(scores, 302)) == [*sorted(range(300), key=lambda row: -scores[row]), 300, 301]


def test_a_visit_fades_with_the_users_own_later_check_ins():
    visits = Visits(checkin(user, place, hour) for hour, (user, place) in enumerate(["ax", "ay", "by", "ax"]))
    assert visits.counts(half_life_checkins=1).toarray().tolist() == [[0.25 + 1, 0.5], [0, 1]]
