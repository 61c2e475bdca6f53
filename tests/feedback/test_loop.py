import numpy as np
import pytest
import torch

from builders import given_list
from nextstop.feedback import FeedbackLoop, Outcome, Reranker
from nextstop.feedback.config import FeedbackConfig
from nextstop.feedback.inputs import NAMES
from nextstop.feedback.replay import ListReplay
from nextstop.numerics.determinism import one_thread
from nextstop.policy import PolicyTrainer

PLACES, TASTE = list("abcde"), NAMES.index("taste")


def inputs_with(taste):
    inputs = np.zeros((len(taste), len(NAMES)), np.float16)
    inputs[:, TASTE], inputs[:, NAMES.index("log_chance")] = taste, -3
    return inputs


def taught(lists, is_established=True, **settings):
    reranker = Reranker(FeedbackConfig(**settings))
    loop = FeedbackLoop(PolicyTrainer(reranker.new_policy()), 0)
    with one_thread():
        for each in lists:
            if weights := loop.take(each, is_established, 0):
                reranker.apply(weights)
    return reranker


def crowd(outcomes_of, count=1500, users=40, taste_of=lambda random: random.integers(0, 2, 5)):
    random = np.random.default_rng(0)
    for number in range(count):
        taste = taste_of(random)
        yield given_list(f"u{number % users}", PLACES, 1 | outcomes_of(taste, random), inputs=inputs_with(taste))


def by_taste(taste, random):
    return Outcome.TAPPED * (random.random(5) < np.where(taste, 0.4, 0.05))


def test_before_it_learns_the_head_keeps_the_next_place_policys_order():
    inputs = np.random.default_rng(0).normal(size=(200, len(NAMES))).astype(np.float16)
    inputs[:, NAMES.index("own_ignored") :] = 0
    values, _ = Reranker(FeedbackConfig()).values(inputs)
    assert (values.argsort(kind="stable") == inputs[:, NAMES.index("log_chance")].argsort(kind="stable")).all()


@pytest.mark.parametrize("settings", [{}, {"priority": "reward"}, {"priority": "uniform", "gamma": 0.5}])
def test_tap_chances_come_close_to_the_true_ones_whatever_is_replayed(settings):
    _, chances = taught(crowd(by_taste), **settings).values(inputs_with([0, 1]))
    assert chances == pytest.approx([0.05, 0.4], abs=0.06)


def test_the_reward_weighs_taps_against_dismissals():
    def divisive(taste, random):
        return taste * random.choice([Outcome.TAPPED, Outcome.DISMISSED], 5)

    lenient, strict = (taught(crowd(divisive, 400), dismissal_weight=weight) for weight in (0, 4))
    assert [each.values(inputs_with([0, 1]))[0].argmax() for each in (lenient, strict)] == [1, 0]


def test_a_place_gets_no_credit_for_having_been_first():
    """Taste is mostly at the top, where any place is tapped more."""

    def by_position(_, random):
        return Outcome.TAPPED * (random.random(5) < [0.5, 0.15, 0.1, 0.08, 0.07])

    lists = list(crowd(by_position, 3000, taste_of=lambda random: random.random(5) < [0.8, 0.2, 0.2, 0.2, 0.2]))
    is_tasty, is_tapped = np.array(
        [(each.inputs[:, TASTE] > 0, np.array([*each.outcomes]) > 1) for each in lists]
    ).swapaxes(0, 1)
    plain, tasty = taught(lists).values(inputs_with([0, 1]))[1]
    assert is_tapped[is_tasty].mean() / is_tapped[~is_tasty].mean() > 2
    assert tasty / plain < 1.25


def test_one_bot_cannot_turn_what_others_have_taught():
    contrary = inputs_with([0, 0, 1, 1, 1])
    bot = (given_list("bot", PLACES, [3, 3, 5, 5, 5], inputs=contrary) for _ in iter(int, 1))
    lists = [each for honest in crowd(by_taste, 600) for each in (honest, *(next(bot) for _ in range(10)))]
    plain, tasty = taught(lists).values(inputs_with([0, 1]))[0]
    assert tasty > plain


@pytest.mark.parametrize(("users", "is_established"), [(9, True), (40, False)])
def test_weights_wait_for_ten_established_users(users, is_established):
    assert not taught(crowd(by_taste, 200, users), is_established).weights


def test_weights_that_foretell_worse_are_refused():
    class Saboteur(PolicyTrainer):
        def update(self, batch):
            with torch.no_grad():
                self.policy.averaged.output.bias += 1
            return np.zeros(len(batch["shown"]), np.float32)

    loop = FeedbackLoop(Saboteur(Reranker(FeedbackConfig()).new_policy()), 0)
    assert not any(loop.take(each, True, 0) for each in crowd(by_taste, 100))
    assert loop.verdicts == [False, False]


def test_replay_revises_a_list_and_drops_those_that_are_erased_or_expired():
    replay, inputs = ListReplay(FeedbackConfig()), inputs_with([1, 1])
    ann = given_list("ann", ["a", "b"], [Outcome.TAPPED, 0], inputs=inputs)
    for each in ann, given_list("bob", ["a", "b"], [1, 1], inputs=inputs), ann._replace(list_id="old", expires_s=5):
        replay.put(each, True)
    replay.erase(["bob"])
    replay.tidy(6)
    assert (len(replay), replay.sample(1)["shown"][0, :3].tolist()) == (1, [True, True, False])  # it said only the tap
    replay.put(ann._replace(outcomes=bytes([Outcome.TAPPED | Outcome.SHOWN, 0]), inputs=None), True)
    assert (len(replay), replay.sample(1)["shown"][0, :3].tolist()) == (1, [True, False, False])


def test_among_many_one_off_visitors_regulars_latest_lists_are_learned_and_ids_leave_with_their_rows():
    replay, inputs = ListReplay(FeedbackConfig(capacity=400)), inputs_with([1])
    for day in range(100):
        for user in "ann", "bob", *(f"visitor {day} {n}" for n in range(5)):
            assert replay.put(given_list(user, ["a"], [1], inputs=inputs, expires_s=day + 1), user in ("ann", "bob"))
        replay.tidy(0)
    assert (len(replay.since(99 * 7)["user"]), len(replay.user_ids)) == (2, 2 + 200)
    replay.tidy(100)
    assert (len(replay), replay.user_ids) == (0, [])


def test_a_flood_from_one_user_pushes_out_only_their_own_lists():
    replay, inputs = ListReplay(FeedbackConfig(capacity=100)), inputs_with([1])
    for user in "ann", *["bot"] * 1000:
        replay.put(given_list(user, ["a"], [1], inputs=inputs), True)
    assert (len(replay), replay.user_ids) == (1 + 60, ["ann", "bot"])
