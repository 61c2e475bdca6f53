"""Geo-ALM's equations, each against a calculation by hand."""

import itertools
from math import e, log

import numpy as np
import pytest
import torch
from scipy import sparse

from nextstop.discovery.geo_alm import losses
from nextstop.discovery.geo_alm.batches import BARRED, UserBatch, UserBatches, pair_weights
from nextstop.discovery.geo_alm.config import GeoALMConfig
from nextstop.discovery.geo_alm.game import Game
from nextstop.discovery.geo_alm.geography import geography_of, nearest
from nextstop.discovery.geo_alm.pool import draw_pool, inclusion_chances
from nextstop.discovery.pairs import Pairs
from nextstop.graph.geometry import point

# One user, who has been to place 0. Places 0 and 1 share a region, and 2 and 3 another.
POINTS = np.array([point(0.001, longitude) for longitude in (0.001, 0.002, 1.001, 1.002)])
BATCH = UserBatch(*map(torch.tensor, ([0], [0], [0], [1.0], [0, 1, 2, 3], [[BARRED, 0, 0, 0]])))


def game_of(**settings):
    """The user is (1, 2). The places score 1, 2, 0 and -1 by themselves, and their regions 0 and 1."""
    config = GeoALMConfig(dimensions=2, region_km=1, neighbours=1, **settings)
    game = Game(Pairs(sparse.csr_array([[1, 0, 0, 0]]), POINTS), config, seed=0)
    for player in game.discriminator, game.generator:
        player.users.data = torch.tensor([[1.0, 2]])
        player.places.data = torch.tensor([[1.0, 0], [0, 1], [0, 0], [-1, 0]])
        player.regions.data = torch.tensor([[2.0, -1], [1, 0]])
    return game


def sigmoid(x):
    return 1 / (1 + e**-x)


def test_eq_1_without_an_adversary_every_unvisited_place_is_as_likely():
    assert game_of(adversary=False).logits(BATCH).softmax(1)[0].tolist() == pytest.approx([0, 1 / 3, 1 / 3, 1 / 3])


def test_eq_2_3_and_9_set_each_of_a_users_places_against_each_of_their_draws():
    batch = BATCH._replace(owners=torch.tensor([0, 0, 1]), weights=torch.tensor([1.0, 2, 1]))
    visited, drawn = torch.tensor([1.0, 3, 0]), torch.tensor([[0.0, 2], [5, 0]])
    first = [-log(sigmoid(1)) - 2 * log(sigmoid(3)), -log(sigmoid(-1)) - 2 * log(sigmoid(1))]
    second = [log(1 + e**5), log(2)]
    assert losses.rewards(visited, drawn, batch).flatten().tolist() == pytest.approx(first + second)
    assert losses.ranking_loss(visited, drawn, batch).item() == pytest.approx(sum(first + second) / 2)


def test_a_draw_far_ahead_of_a_visited_place_is_skipped():
    drawn = torch.tensor([[0.0, 1.5]], requires_grad=True)
    losses.ranking_loss(torch.zeros(1), drawn, BATCH, skip_margin=1).backward()
    assert drawn.grad.tolist() == [[0.25, 0]]


@pytest.mark.parametrize(("regions", "expected"), [(True, [1, 2, 1, 0]), (False, [1, 2, 0, -1])])
def test_eq_4_adds_the_regions_score_to_the_places(regions, expected):
    player = game_of(regions=regions).discriminator
    visited, drawn = player.pair_scores(BATCH, torch.tensor([[1, 2, 3]]))
    assert player.pool_scores(BATCH)[0].tolist() == visited.tolist() + drawn[0].tolist() == expected


def test_eq_5_has_a_place_predict_its_nearest_among_all_others():
    by_place = [log(2 + 1 / e), log(3), log(3), log(2 + 1 / e)]  # each neighbour's product is 0
    for player in (game := game_of(place_context=2, region_context=0)).discriminator, game.generator:
        assert player.context_loss(0, 1).item() == pytest.approx(2 * sum(by_place))
        assert player.context_loss(1, 2).item() == pytest.approx(2 * sum(by_place[1::2]))


def test_eq_6_has_a_region_predict_those_around_it():
    points = np.array([point(0, longitude) for longitude in range(3)])
    config = GeoALMConfig(dimensions=1, place_context=0, region_context=3)
    player = Game(Pairs(sparse.csr_array([[1, 0, 0]]), points), config, seed=0).discriminator
    player.regions.data = torch.tensor([[0.0], [1], [2]])
    assert player.context_loss(0, 1).item() == pytest.approx(3 * (log(2) + 2 * (log(1 + e**2) - 1)))


def test_a_sample_stands_for_all_the_rows_outside_the_context():
    vectors = torch.tensor([[1.0], [2], [0], [0], [0], [0]])
    loss = losses.skip_gram_loss(vectors, torch.tensor([0]), torch.tensor([[1]]), sample=torch.tensor([1, 4, 5]))
    assert loss.item() == pytest.approx(log(e**2 + 4) - 2)


def test_eq_7_is_a_softmax_over_the_unvisited_places_and_draws_follow_it():
    game, expected = game_of(temperature=0.5, negatives=1000), np.array([0, e**4, e**2, 1]) / (e**4 + e**2 + 1)
    chances = game.logits(BATCH).softmax(1).detach()
    assert chances[0].tolist() == pytest.approx(expected)
    counts = np.bincount(game.draw(chances)[0])
    assert counts[0] == 0
    assert counts == pytest.approx(1000 * expected, abs=2)


@pytest.mark.parametrize("baseline", [False, True])
def test_eq_8_on_average_reinforce_gives_the_gradient_of_reward_and_entropy(baseline):
    logits, reward = torch.tensor([0, log(3)], requires_grad=True), torch.tensor([5.0, 1])
    for drawn in map(torch.tensor, itertools.product([0, 1], repeat=2)):
        logs = logits.log_softmax(0)[drawn]
        loss = losses.policy_loss(logs[None], reward[drawn][None], torch.tensor([2.0]), baseline)
        (logs.sum().exp().item() * loss).backward()
    slope = 1 / 4 * 3 / 4 * (5 - 1 + 2 * log(3))
    assert logits.grad.tolist() == pytest.approx([-slope, slope])


def test_the_players_take_turns_and_the_generator_learns_what_confuses():
    game = game_of(follow=0, entropy=0, generator_learning_rate=0.1, place_context=0, region_context=0)
    game.generator.places.data *= -1

    def vectors(player):
        return torch.cat(list(player.parameters())).tolist()

    before = vectors(game.discriminator)
    for _ in range(30):
        game.train_generator()
    assert game.logits(BATCH).softmax(1)[0, 1] > 0.9
    assert vectors(game.discriminator) == before
    fixed = vectors(game.generator)
    game.train_discriminator(0.1)
    assert vectors(game.generator) == fixed
    assert vectors(game.discriminator) != before


def test_the_generator_follows_part_of_the_way():
    game = game_of(follow=0.25, generator_learning_rate=0)
    game.generator.users.data.zero_()
    game.train_generator()
    assert game.generator.users.tolist() == [[0.25, 0.5]]


def test_repeats_weigh_more_and_busy_users_less():
    weights = pair_weights(sparse.csr_array([[e, 1], [0, 1]]), GeoALMConfig(repeat_weight=2, user_balance=0.5))
    assert weights.data == pytest.approx([1.5, 0.5, 1])


def test_a_pool_has_each_place_by_its_chance_and_the_softmax_makes_up_for_it():
    chances, random = inclusion_chances(np.array([0, 99, 2, 1]), 2), np.random.default_rng(0)
    assert chances == pytest.approx([1 / 6, 1, 1 / 2, 1 / 3])
    pools = np.array([draw_pool(chances, random) for _ in range(2000)])
    assert np.bincount(pools.ravel()) / 2000 == pytest.approx(chances, abs=0.03)
    (batch,) = UserBatches(sparse.csr_array([[1.0, 0, 0, 0, 0]]), GeoALMConfig(pool=3), random, "cpu")
    offsets = dict(zip(batch.pool.tolist(), batch.offsets[0].tolist(), strict=True))
    assert (offsets.pop(0), list(offsets.values())) == (BARRED, pytest.approx([log(2)] * 2))


def test_neighbours_reach_across_the_date_line():
    points = np.array([point(0.001, longitude) for longitude in (179.999, -179.999, 179.9001, 179.9002)])
    region_of, near_places, near_regions = geography_of(points, neighbours=1, region_km=0.1)
    assert near_places.flatten().tolist() == [1, 0, 3, 2]
    assert near_regions[region_of[0], 0] == region_of[1]
    assert region_of[2] == region_of[3]


def test_a_place_is_not_its_own_neighbour_even_among_many_at_one_spot():
    assert (nearest(np.zeros((30, 3)), 2) != np.arange(30)[:, None]).all()
