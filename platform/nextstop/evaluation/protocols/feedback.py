"""The `feedback` protocol: daily suggestions of new places, with taps that are simulated from real visits."""

import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass, field

import numpy as np

from nextstop.answers import Question, Request, ask
from nextstop.answers.choosing import Scored, choose
from nextstop.answers.lists import given_list, score
from nextstop.baselines.feedback.counting import NoFeedback
from nextstop.checkins.records import Checkin
from nextstop.checkins.stream import Checkins
from nextstop.evaluation.protocols.tasks import TAP_DAYS, Task
from nextstop.feedback import LocalFeedback, Reranker, reported
from nextstop.graph.schema import DAY_S
from nextstop.learning import Agent, Model

SHOWN = 5
Wishes = Callable[[Checkin], Set[str]]  # the places that a user would tap, just before a check-in


def real_visits(stream: Checkins) -> Wishes:
    """Return the protocol's rule: a place is tapped if the user really goes there within 30 days."""
    rows = stream.table.select(["user_id", "poi_id"]).to_pandas().assign(time_s=stream.times_s)
    visits = {user: (own["time_s"].to_numpy(), own["poi_id"].tolist()) for user, own in rows.groupby("user_id")}

    def wishes(checkin: Checkin) -> Set[str]:
        times_s, places = visits[checkin.user_id]
        start = times_s.searchsorted(checkin.time_s)
        stop = times_s.searchsorted(checkin.time_s + TAP_DAYS * DAY_S, "right")
        return set(places[start:stop])

    return wishes


@dataclass
class _Contender:
    """One way to order suggestions, with the feedback that its own lists have earned."""

    reranker: Reranker
    own: LocalFeedback | None  # unless it is a baseline
    tapped: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # by user
    taps: list[int] = field(default_factory=list)  # by list
    shown: list[tuple[str, ...]] = field(default_factory=list)  # by list
    seconds: float = 0.0

    def show(self, agent: Agent, question: Question, scored: Scored, wishes: Set[str]) -> None:
        replica, started, user_id = agent.replica, time.perf_counter(), question.user_id
        replica.reranker, filters = self.reranker, question.search.filters
        self.reranker.engagement.expire(self.reranker.clock())
        excluded = np.union1d(filters.excluded, list(map(agent.graph.places.find, self.tapped[user_id])))
        search = question.search._replace(filters=filters._replace(excluded=excluded.astype(np.int32)))
        given = given_list(replica, "", question, choose(replica, question._replace(search=search), scored))
        tapped = [poi_id for poi_id in given.places if poi_id in wishes]
        if self.own:
            self.own.keep(given)
            self.own.report(given.list_id, given.places, tapped, ())
        elif given.places and isinstance(self.reranker, NoFeedback):
            self.reranker.learn(reported(given, agent.graph, self.reranker.config, given.places, tapped, ()))
        self.tapped[user_id] += tapped
        self.taps.append(len(tapped))
        self.shown.append(given.places)
        self.seconds += time.perf_counter() - started


def simulate(
    task: Task,
    model: Model,
    methods: Mapping[str, type[NoFeedback] | None],
    counted_from: int = 0,
    wishes: Wishes | None = None,
) -> dict[str, dict[str, float | None]]:
    """Go on from a model of the task's first check-ins, and return the metrics of the lists from `counted_from` on.

    A method is a baseline, or None for the feedback head. All choose from the same candidates.
    """
    agent, config, wishes = Agent.of(model), model.config, wishes or real_visits(task.stream)
    silent, contenders, now_s = agent.replica.reranker, dict[str, _Contender](), 0.0
    for name, baseline in methods.items():
        reranker = baseline(config.feedback) if baseline else Reranker(config.feedback)
        reranker.clock = lambda: now_s
        contenders[name] = _Contender(reranker, None if baseline else LocalFeedback(reranker, agent.graph, config.seed))
    last = int(np.flatnonzero(task.scored)[-1])
    for position, checkin in enumerate(task.stream[task.trained_on : last + 1], task.trained_on):
        now_s = checkin.time_s
        if task.scored[position]:
            request = Request(checkin.user_id, SHOWN, checkin.local_time, new_only=True, suggest=True)
            ((_, scored),) = score(agent.replica, agent.policy, [question := ask(agent.replica, request)])
            wanted = wishes(checkin)
            for contender in contenders.values():
                contender.show(agent, question, scored, wanted)
            agent.replica.reranker = silent
        for contender in contenders.values():
            if contender.own:
                contender.own.credit(checkin)
        if agent.observe(checkin) and agent.is_due:
            agent.learn()
    skipped = int(task.scored[:counted_from].sum())
    return {
        name: {
            "taps_per_list": float(np.mean(each.taps[skipped:])),
            "share_of_places_shown": len(set[str]().union(*each.shown[skipped:])) / len(agent.graph.places),
            "seconds": each.seconds,
        }
        for name, each in contenders.items()
    }
