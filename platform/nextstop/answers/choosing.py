"""Choosing the places of a list from a question's scored candidates."""

import itertools
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nextstop.answers import suggestions
from nextstop.answers.requests import Question
from nextstop.candidates.choice import Search, centred
from nextstop.candidates.filters import has_row, passes
from nextstop.candidates.query import Query
from nextstop.checkins.places.opening_hours import is_closed
from nextstop.features.observations import Observations
from nextstop.feedback import inputs as feedback_inputs
from nextstop.feedback.lists import LEARNED_PLACES
from nextstop.feedback.reranker import exploration_chances
from nextstop.graph.graph import Graph
from nextstop.graph.schema import NONE, Arrays
from nextstop.learning import GraphReplica
from nextstop.numerics.kernels import direct, kernel
from nextstop.policy.ranking import write_best

_TRIED_AMONG = 50  # the best places that did not make the list


class Scored(NamedTuple):
    """One row of a block of observations, with what the policy made of it."""

    seen: Observations
    row: int
    logits: NDArray[np.float32]
    log_chances: NDArray[np.float64]

    @property
    def candidates(self) -> NDArray[np.int32]:
        return self.seen.candidates[self.row]


class Choice(NamedTuple):
    """A list's places in their order. Only a suggestion has more than the first two."""

    rows: NDArray[np.int32]
    chances: NDArray[np.float64]  # of being the next check-in
    propensities: tuple[float, ...] = ()  # of being put in the list
    inputs: NDArray[np.float16] | None = None  # of the feedback head, for the places that it learns from
    tap_chances: NDArray[np.float64] | None = None


def choose(replica: GraphReplica, question: Question, scored: Scored) -> Choice:
    """Return the best candidates that pass the question's filters."""
    graph, search, candidates, logs = replica.graph, question.search, scored.candidates, scored.log_chances
    order = np.empty(len(candidates) if question.open_only else min(question.k, len(candidates)), np.int64)
    order = order[: _order_passing(graph.arrays, question.query, search, candidates, logs, np.empty(len(logs)), order)]
    if search.filters.suggest:
        return _suggested(replica, question, scored, order)
    if question.open_only:
        order = np.fromiter(itertools.islice(_open(graph, question, candidates, order.tolist()), question.k), np.int64)
    return Choice(candidates[order], np.exp(logs[order]))


def category_keys(graph: Graph, rows: NDArray[np.int32]) -> list[str]:
    keys = graph.categories.ids
    return [keys[each] or "" if each != NONE else "" for each in graph.arrays.places["category"][rows].tolist()]


def _suggested(replica: GraphReplica, question: Question, scored: Scored, order: NDArray[np.int64]) -> Choice:
    graph, reranker, search, candidates = replica.graph, replica.reranker, question.search, scored.candidates

    def inputs_of(columns: NDArray[np.int64]) -> NDArray[np.float16]:
        places = [graph.descriptions[row].poi_id for row in candidates[columns].tolist()]
        observed, categories = feedback_inputs.observed(*scored, columns), category_keys(graph, candidates[columns])
        who_and_when = question.user_id, question.query.time_s
        return feedback_inputs.with_engagement(observed, reranker.engagement, *who_and_when, places, categories)

    values, tap_chances = scored.log_chances, None
    if is_reranked := reranker.is_active and len(order) > 0:
        inputs = np.empty((len(candidates), len(feedback_inputs.NAMES)), np.float16)
        inputs[order], (values, tap_chances) = inputs_of(order), np.zeros((2, len(candidates)))
        values[order], tap_chances[order] = reranker.values(inputs[order])
        order = order[np.argsort(-values[order], kind="stable")]
    columns = suggestions.with_fair_chances(graph, search.centred(question.query), candidates, order)
    categories = graph.arrays.places["category"][candidates].tolist()
    most = suggestions.most_per_category(search.filters, replica.config.suggest)
    chosen = suggestions.varied(_open(graph, question, candidates, columns), categories, values, question.k, most)
    propensities, epsilon = [1.0] * len(chosen), reranker.config.epsilon
    if is_reranked and epsilon and len(chosen) == question.k:  # the last place that is learned from may go by lot
        slot = min(question.k, LEARNED_PLACES) - 1
        full = {each for each, count in Counter(categories[c] for c in chosen[:slot]).items() if count >= most} - {NONE}
        rest = (each for each in columns if categories[each] not in full and each not in chosen)
        if pool := list(itertools.islice(_open(graph, question, candidates, rest), _TRIED_AMONG)):
            random, propensities[slot] = _random(question, replica.config.seed), 1 - epsilon
            if random.random() < epsilon:
                drawn = random.choice(len(pool), p=(chances := exploration_chances(inputs[pool])))
                chosen[slot], propensities[slot] = pool[drawn], epsilon * float(chances[drawn])
    learned = np.array(chosen[:LEARNED_PLACES], np.int64)
    return Choice(
        candidates[chosen],
        np.exp(scored.log_chances[chosen]),
        tuple(propensities),
        inputs[learned] if is_reranked else inputs_of(learned),
        None if tap_chances is None else tap_chances[chosen],
    )


def _open(graph: Graph, question: Question, candidates: NDArray[np.int32], columns: Iterable[int]) -> Iterator[int]:
    if not question.open_only:
        return iter(columns)
    return (each for each in columns if not is_closed(graph.descriptions[candidates[each]], question.query.time_s))


def _random(question: Question, seed: int) -> np.random.Generator:
    """The same on every replica."""
    return np.random.default_rng([seed, zlib.crc32(f"{question.user_id} {question.query.time_s!r}".encode())])


@direct
@kernel
def _order_passing(
    graph: Arrays, query: Query, search: Search, candidates: NDArray, logs: NDArray, keys: NDArray, order: NDArray
) -> int:
    """Fill `order` with the columns of the best that pass the filters, and return how many of it those are."""
    query, count = centred(query, search), 0
    for column, place in enumerate(candidates):
        is_wanted = place != NONE and (not search.is_among or has_row(search.among, place))
        is_passing = is_wanted and passes(graph, query, search.filters, place)
        keys[column], count = max(logs[column], -1e300) if is_passing else -np.inf, count + is_passing
    write_best(keys, order)
    return min(count, len(order))
