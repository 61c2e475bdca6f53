"""From sightings to experience: rank the candidates, choose one, and see how close it came."""

import numpy as np
from numpy.typing import NDArray

from nextstop.config import Config
from nextstop.feed.follower import Follower, Sighting
from nextstop.graph.layout import NONE
from nextstop.observation import embedded
from nextstop.observation.observer import observations_of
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
    positions, users, places, sights = zip(*sightings, strict=True)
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
        appeal=observations.appeal,
        ranking=np.take_along_axis(candidates, best_first(logits)[:, :RANKED], axis=1),
        truth=np.where(is_true.any(1), is_true.argmax(1), NONE),
        action=actions,
        chosen=chosen,
        reward_terms=np.array(terms),
        table=observations.table,
    )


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
