"""From sightings to experience: rank the candidates, choose one, and see how close it came."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from nextstop.config import Config
from nextstop.feed.follower import Follower, Sighting
from nextstop.graph.layout import NONE
from nextstop.observation import embedded
from nextstop.observation.observations import widened
from nextstop.observation.observer import Sight, observations_of
from nextstop.policy.experience import Experience
from nextstop.policy.exploration import epsilon_greedy
from nextstop.policy.policy import Policy
from nextstop.policy.replay import Replay
from nextstop.policy.reward import reward_terms
from nextstop.policy.similarity import CategorySimilarity
from nextstop.representation.feedback import Feedback
from nextstop.representation.vectors import Rows

RANKED = 20  # how many places a prediction lists


def new_replay(config: Config) -> Replay:
    return Replay(config.replay, config.reward, with_next=config.policy.gamma > 0, seed=config.seed)


def best_first(logits: NDArray[np.float32]) -> NDArray[np.int64]:
    return np.argsort(-logits, axis=-1, kind="stable")


def act(
    policy: Policy, follower: Follower, sightings: list[Sighting], similarity: CategorySimilarity
) -> Experience | None:
    if not sightings:
        return None
    positions, users, places, sights, of_new_places = zip(*sightings, strict=True)
    observations = observations_of(sights)
    candidates, logits = observations.candidate_ids, policy.score(observations)
    actions = epsilon_greedy(logits, np.array(positions), follower.config.policy.epsilon, follower.config.seed)
    chosen, described = candidates[np.arange(len(actions)), actions], follower.graph.descriptions
    terms = [
        reward_terms(described[choice], described[place], similarity) if choice != NONE else (0.0, 0.0, 0.0)
        for choice, place in zip(chosen.tolist(), places, strict=True)
    ]
    is_true = candidates == np.array(places)[:, None]
    return Experience(
        position=np.array(positions),
        user=np.array(users),
        state=observations.state,
        features=observations.features,
        mask=observations.mask,
        given=observations.given,
        ranking=_ranking(candidates, logits),
        new_ranking=_new_ranking(policy, of_new_places),
        truth=np.where(is_true.any(1), is_true.argmax(1), NONE),
        action=actions,
        chosen=chosen,
        reward_terms=np.array(terms),
        table=observations.table,
    )


def _ranking(candidates: NDArray[np.int32], logits: NDArray[np.float32]) -> NDArray[np.int32]:
    return widened(np.take_along_axis(candidates, best_first(logits)[:, :RANKED], axis=1), RANKED, NONE)


def _new_ranking(policy: Policy, sights: Sequence[Sight | None]) -> NDArray[np.int32]:
    ranking = np.full((len(sights), RANKED), NONE, np.int32)
    if seen := {row: sight for row, sight in enumerate(sights) if sight}:
        observations = observations_of(list(seen.values()))
        ranking[list(seen)] = _ranking(observations.candidate_ids, policy.score(observations))
    return ranking


def feedback_of(
    config: Config, policy: Policy, experience: Experience, rewards: NDArray[np.float32]
) -> Feedback | None:
    """What the rewards that the replay memory gave an experience mean for the representation, if it listens."""
    if not (config.representation.feedback_rate and len(rewards)):
        return None
    experience = experience.acted()
    of_states, of_places = policy.input_gradients(experience, rewards)
    places = experience.chosen.astype(np.int64)
    return embedded.feedback_of(config.policy.inputs, Rows(experience.user, of_states), Rows(places, of_places))
