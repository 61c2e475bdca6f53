"""Measuring methods: the protocols, the one scorer and its metrics, comparisons, and reports."""

from nextstop.evaluation.metrics import Metrics, rank_scores
from nextstop.evaluation.protocols.stream import StreamProtocol
from nextstop.evaluation.protocols.tasks import Task, first_held_out, task_for
from nextstop.evaluation.protocols.unvisited import UnvisitedScorer
from nextstop.evaluation.scorer import Scorer, graph_for_scoring
