"""The whole service's figures, for Prometheus."""

import itertools
from collections import Counter
from collections.abc import Iterator

from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from nextstop_serve.online.experiment import Results
from nextstop_serve.online.messages import Health
from nextstop_serve.online.traffic import BUCKETS_S, Traffic


class ServiceCollector(Collector):
    def __init__(self, health: Health) -> None:
        self._health = health

    def collect(self) -> Iterator[Metric]:
        status, traffic, replica_lags, checkin_age_s, experiment = self._health
        yield from _of_requests(traffic)
        gauges = {
            "live_checkins": ("Check-ins in the live state.", status["live_checkins"]),
            "users": ("Users in the graph.", status["users"]),
            "places": ("Places in the graph.", status["places"]),
            "last_checkin_age_seconds": ("Since the time of the graph's latest check-in.", checkin_age_s),
            "learner_lag": ("Events that the learner has yet to get through.", status["learner_lag"]),
            "replicas": ("Replicas that follow the graph.", len(replica_lags)),
            "lists_with_feedback": ("Lists whose feedback counts.", status["lists_with_feedback"]),
            "live_scored": ("Recent check-ins behind the live accuracy.", status["live_accuracy"]["scored"]),
        }
        for method, accuracy in ("live", status["live_accuracy"]), ("most_visited", status["most_visited_accuracy"]):
            gauges[f"{method}_acc_at_1"] = "Share of recent check-ins that were ranked first.", accuracy["acc@1"]
            gauges[f"{method}_acc_at_10"] = "Share of them that were in the top ten.", accuracy["acc@10"]
            gauges[f"{method}_mrr_at_20"] = "Their mean reciprocal rank.", accuracy["mrr@20"]
        yield from (
            GaugeMetricFamily(f"nextstop_{name}", *gauge) for name, gauge in gauges.items() if gauge[1] is not None
        )

        lags = GaugeMetricFamily("nextstop_replica_lag", "Events that a replica has yet to read.", labels=["replica"])
        for replica, lag in replica_lags.items():
            lags.add_metric([replica], lag)
        yield lags
        for name, outcomes in ("weight", status["weight_updates"]), ("feedback", status["feedback_updates"]):
            updates = CounterMetricFamily(f"nextstop_{name}_updates", "New weights on trial.", labels=["outcome"])
            for outcome, count in outcomes.items():
                updates.add_metric([outcome], count)
            yield updates
        yield from _of_split(experiment)


def _of_split(results: Results) -> Iterator[Metric]:
    arms = GaugeMetricFamily("nextstop_experiment_arm", "An arm's figures in the split.", labels=["arm", "figure"])
    for arm in results["arms"]:
        for figure, value in arm.items():
            if isinstance(value, int | float):
                arms.add_metric([arm["arm"], figure], value)
    yield arms
    for name, gaps in ("difference", results["difference"]), ("paired_difference", results["paired_difference"]):
        meaning = "The challenger's figure less the control's, with its 95% interval."
        family = GaugeMetricFamily(f"nextstop_experiment_{name}", meaning, labels=["figure", "estimate"])
        for figure, interval in gaps.items():
            for estimate, value in interval.items():
                if isinstance(value, float):
                    family.add_metric([figure, estimate], value)
        yield family


def _of_requests(replicas: list[Traffic]) -> Iterator[Metric]:
    statuses, buckets, microseconds = Counter[tuple[str, str, int]](), Counter[tuple[str, str, int]](), Counter[tuple]()
    for traffic in replicas:
        microseconds.update(traffic.microseconds)
        for (method, route, status, bucket), count in traffic.requests.items():
            statuses[method, route, status] += count
            buckets[method, route, bucket] += count

    labels = ["method", "route"]
    requests = CounterMetricFamily("nextstop_requests", "Answered requests.", labels=[*labels, "status"])
    errors = CounterMetricFamily("nextstop_request_errors", "Those with a status from 400.", labels=[*labels, "status"])
    for (method, route, status), count in sorted(statuses.items()):
        for family in (requests, errors) if status >= 400 else (requests,):
            family.add_metric([method, route, str(status)], count)
    latency = HistogramMetricFamily("nextstop_request_duration_seconds", "Time within a replica.", labels=labels)
    for key, total in sorted(microseconds.items()):
        counts = itertools.accumulate(buckets[key[0], key[1], bucket] for bucket in range(len(BUCKETS_S)))
        latency.add_metric(key, list(zip(map(floatToGoString, BUCKETS_S), counts, strict=True)), total / 1e6)
    yield from (requests, errors, latency)
