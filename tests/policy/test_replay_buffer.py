import numpy as np
import pytest

from nextstop.policy import ReplayBuffer
from nextstop.policy.config import ReplayConfig


def replay_of(rows, hits=(), with_next=False, **settings):
    """Row n is user n's and has the state n. Its reward is 0.5, or 0.7 among the `hits`."""
    replay = ReplayBuffer(ReplayConfig(**settings), with_next)
    for n in np.array_split(np.arange(rows), 2):
        ones = np.ones((len(n), 1))
        replay.add(
            {"user": n, "state": n[:, None], "features": ones, "mask": ones, "reward": 0.5 + 0.2 * np.isin(n, hits)}
        )
    return replay


def batches(replay, count, td_error=lambda row: 0.0):
    found, random = [], np.random.default_rng(0)
    for _ in range(count):
        found.append(batch := replay.sample(random=random))
        replay.update_priorities(batch["batch_indexes"], np.array([td_error(row) for row in batch["state"][:, 0]]))
    return found


def shares(batches, rows):
    drawn = np.concatenate([batch["state"][:, 0] for batch in batches])
    return np.bincount(drawn, minlength=rows) / len(drawn)


def test_uniform_replay_draws_evenly_from_the_latest_rows():
    assert shares(batches(replay_of(6, capacity=4), 50), 6) == pytest.approx([0, 0, *[0.25] * 4], abs=0.02)


def test_reward_priority_draws_from_the_softmax_of_rewards():
    rewards = np.array([0.5, 0.7, 0.5])
    expected = np.exp(rewards / 0.2) / np.exp(rewards / 0.2).sum()
    replay = replay_of(3, hits=[1], priority="reward", temperature=0.2)
    assert shares(batches(replay, 50), 3) == pytest.approx(expected, abs=0.02)


def test_top_k_takes_the_highest_priorities():
    (batch,) = batches(replay_of(9, hits=[2, 6], priority="reward", draw="top-k", batch_size=2), 1)
    assert set(batch["state"][:, 0]) == {2, 6}


def test_td_priority_follows_the_size_of_the_latest_errors():
    replay = replay_of(2, priority="td", temperature=1.0)
    drawn = batches(replay, 50, td_error=lambda row: [-np.log(3), 0][row])
    assert shares(drawn[1:], 2) == pytest.approx([0.75, 0.25], abs=0.02)


def test_the_next_state_is_the_next_row_even_where_the_ring_wraps():
    (batch,) = batches(replay_of(6, capacity=4, with_next=True), 1)
    assert set(zip(batch["state"][:, 0], batch["next_state"][:, 0], strict=True)) == {(2, 3), (3, 4), (4, 5)}


def test_a_forgotten_users_rows_are_wiped_and_never_drawn():
    replay = replay_of(4, with_next=True)
    replay.forget(2)
    (batch,) = batches(replay, 1)
    assert set(zip(batch["state"][:, 0], batch["next_state"][:, 0], strict=True)) == {(0, 1), (1, 0)}


def test_rows_widen_as_places_arrive_and_all_share_the_newest_table():
    replay = ReplayBuffer(ReplayConfig(), with_next=False)
    for width in 2, 3:
        n, mask, table = np.array([width]), np.ones((1, width), bool), np.full((width, 1), width)
        replay.add(
            {"user": n, "state": n[:, None], "features": np.empty((1, 0, 0)), "mask": mask, "table": table, "reward": n}
        )
    (batch,) = batches(replay, 1)
    assert (batch["mask"].sum(1) == batch["state"][:, 0]).all()
    assert batch["features"].tolist() == [[[3], [3], [3]]]
