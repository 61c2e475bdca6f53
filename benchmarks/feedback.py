"""Taps a list in the synthetic city, where users tap what they would not have visited unprompted.

python benchmarks/feedback.py
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from nextstop import Config, read_checkins
from nextstop.baselines.feedback.counting import NoFeedback, TimesShown
from nextstop.checkins.synthetic import synthetic_city
from nextstop.evaluation import task_for
from nextstop.evaluation.protocols.feedback import simulate
from nextstop.learning import Agent
from nextstop.numerics.determinism import one_thread

METHODS = {"nextstop": None, "no-feedback": NoFeedback, "times-shown": TimesShown}
TAP_CHANCE = 0.5  # of a place that a user is drawn to


def tastes(city: pd.DataFrame) -> Iterator[tuple[str, dict[str, list[str]]]]:
    """Yield kinds of taste, each with the places that each user is drawn to and never visits in the stream."""
    random = np.random.default_rng(0)
    venues = city[~city["category"].isin(["Home", "Office", "Station"])].drop_duplicates("poi_id")
    visited = city.groupby("user_id")["poi_id"].agg(set)
    by_category = venues.groupby("category")["poi_id"].agg(set).tolist()
    gems = set(venues["poi_id"].sample(frac=0.1, random_state=0))
    yield "A category of their own", {user: sorted(random.choice(by_category) - own) for user, own in visited.items()}
    yield "The same tenth of the venues", {user: sorted(gems - own) for user, own in visited.items()}


def main() -> None:
    task = task_for("feedback", read_checkins(city := synthetic_city(days=80)))
    agent = Agent.untrained(Config())
    for _ in agent.run(task.stream[: task.trained_on]):
        pass
    for name, drawn_to in tastes(city):
        random = np.random.default_rng(0)

        def wishes(checkin, drawn_to=drawn_to, random=random):
            return {each for each in drawn_to[checkin.user_id] if random.random() < TAP_CHANCE}

        taps = {
            key: each["taps_per_list"] for key, each in simulate(task, agent.to_model(), METHODS, 0, wishes).items()
        }
        figures = ", ".join(f"{method} {value:.3f}" for method, value in taps.items())
        print(f"{name}, {task.queries:,} lists: {figures}; {taps['nextstop'] / taps['no-feedback']:.2f} times as many")


if __name__ == "__main__":
    with one_thread():
        main()
