"""Feedback within one process, where the service has its live state and its learner."""

import functools
import math
from collections import OrderedDict

from nextstop.checkins.records import Checkin
from nextstop.feedback.lists import GivenList, UnknownListError, reported
from nextstop.feedback.loop import FeedbackLoop
from nextstop.feedback.reranker import Reranker
from nextstop.graph.erasure.tombstones import Tombstones
from nextstop.graph.graph import Graph
from nextstop.numerics.determinism import one_thread
from nextstop.policy import PolicyTrainer

ESTABLISHED_CHECKINS = 5  # a user with more has a say on new weights


def is_established(graph: Graph, user_id: str) -> bool:
    return len(graph.window(graph.users.find(user_id))) > ESTABLISHED_CHECKINS


class LocalFeedback:
    """Keeps the lists that were given, takes feedback on them, and learns from it at once."""

    def __init__(self, reranker: Reranker, graph: Graph, seed: int) -> None:
        self.reranker, self._graph, self._seed = reranker, graph, seed
        self._open, self._reported = OrderedDict[str, GivenList](), OrderedDict[str, GivenList]()

    @functools.cached_property
    def loop(self) -> FeedbackLoop:
        loop = FeedbackLoop(PolicyTrainer(self.reranker.new_policy(self._seed)), self._seed)
        for each in self._reported.values():
            loop.recall(each, is_established(self._graph, each.user_id))
        return loop

    @property
    def lists(self) -> tuple[GivenList, ...]:
        """Those that can still be learned from."""
        now_s = self.reranker.clock()
        return tuple(each for each in (*self._reported.values(), *self._open.values()) if each.expires_s > now_s)

    def keep(self, given: GivenList) -> None:
        config, now_s = self.reranker.config, self.reranker.clock()
        self._open.pop(given.list_id, None)
        lists, most = (self._reported, config.capacity) if given.has_feedback else (self._open, config.open_lists)
        lists[given.list_id] = given
        while lists and (len(lists) > most or next(iter(lists.values())).expires_s <= now_s):
            lists.popitem(last=False)

    def report(self, list_id: str, shown: object, tapped: object, dismissed: object) -> None:
        """Take feedback on a list, all of it or none."""
        known = self._open.get(list_id) or self._reported.get(list_id) or self.reranker.engagement.find(list_id)
        if not known or known.expires_s <= self.reranker.clock():
            raise UnknownListError(list_id)
        given = reported(known, self._graph, self.reranker.config, shown, tapped, dismissed)
        if given.outcomes != known.outcomes:
            self._take(given)

    def credit(self, checkin: Checkin) -> None:
        """Count a check-in as a visit, for the lists that have just shown its place."""
        for _, given in self.reranker.engagement.earned([checkin]):
            self._take(self._reported.get(given.list_id, given)._replace(outcomes=given.outcomes))

    def bury(self, tombstones: Tombstones) -> None:
        """Remove the lists that users were given before they were erased."""
        self.reranker.engagement.bury(tombstones)
        lists = *self._open.values(), *self._reported.values()
        until_s = {user_id: tombstones.until_s(user_id) for user_id in {each.user_id for each in lists}}
        erased = [each for each in lists if each.given_s <= until_s[each.user_id]]
        for each in erased:
            del (self._reported if each.has_feedback else self._open)[each.list_id]
        if "loop" in vars(self):
            unlisted = (each for each in self.loop.replay.user_ids if each not in until_s)
            gone = [each for each in unlisted if tombstones.until_s(each) > -math.inf]
            self.loop.replay.erase([*gone, *(each.user_id for each in erased)])

    def _take(self, given: GivenList) -> None:
        with one_thread():
            weights = self.loop.take(given, is_established(self._graph, given.user_id), self.reranker.clock())
        self.keep(given)
        for event in filter(None, [given, weights]):
            self.reranker.apply(event)
