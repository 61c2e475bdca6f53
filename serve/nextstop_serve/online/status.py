"""What the service reports of itself: /v1/status, /v1/experiment and the figures behind /metrics."""

import asyncio
import time
from collections import Counter
from collections.abc import Mapping

from nextstop_serve.online.experiment import NO_RESULTS, Results
from nextstop_serve.online.lineup import Lineup
from nextstop_serve.online.messages import Health, Status
from nextstop_serve.online.traffic import Traffic
from nextstop_serve.state.store import Store


def status_of(store: Store, lineup: Lineup) -> Status:
    served, *challengers = lineup.arms
    return {
        "live_checkins": store.checkins,
        "users": len(served.model.graph.users),
        "places": len(served.model.graph.places),
        "run": str(served.run),
        "challenger": next((str(arm.run) for arm in challengers), None),
        "model_version": served.version,
        "weight_updates": _counted(served.verdicts),
        "lists_with_feedback": len(served.model.reranker.engagement),
        "feedback_updates": _counted(served.feedback_verdicts),
        "learner_lag": sum(arm.events.end - arm.learned_to for arm in lineup.arms),
        **served.scores,
    }


async def results_of(lineup: Lineup) -> Results:
    return await asyncio.to_thread(lineup.experiment.results) if lineup.experiment else NO_RESULTS


async def health_of(store: Store, lineup: Lineup, traffic: Mapping[str, Traffic]) -> Health:
    """Return figures that count every request which any replica answered before this call."""
    served = lineup.arms[0]
    lags, graph = served.events.replica_lags(), served.model.graph
    await served.events.hear_from_replicas()
    age_s = max(0.0, time.time() - graph.time_s) if graph.position else None
    return Health(status_of(store, lineup), list(traffic.values()), lags, age_s, await results_of(lineup))


def _counted(verdicts: Counter[bool]) -> dict[str, int]:
    return {"taken": verdicts[True], "refused": verdicts[False]}
