"""Saying what a command is waiting for. Ray would wait in silence for a node that cannot be launched."""

import contextlib
import logging
import threading
import time
from collections import Counter
from collections.abc import Iterator
from typing import Any

from nextstop.cluster import ray_internals

_EVERY_S = 10
_REPEAT_S = 300  # of a failure, which is also how long one counts as recent
_QUOTAS = (
    "On AWS, look in Service Quotas at `Running On-Demand Standard instances` for CPU nodes and `Running On-Demand G "
    "and VT instances` for GPU nodes, and at the permissions of the head's role. The other nodes are billed "
    "meanwhile: Ctrl-C ends the wait."
)
_log = logging.getLogger("nextstop")


@contextlib.contextmanager
def reporting_waits(address: str) -> Iterator[None]:
    """Log a warning for each new kind of wait that lasts, and for each failure of the autoscaler."""
    stop = threading.Event()

    def report() -> None:
        last, said_s = None, dict[str, float]()
        while not stop.wait(_EVERY_S):
            with contextlib.suppress(Exception):  # a Ray that does not answer is the watchdog's to report
                kind, message = described(ray_internals.cluster_status(address, _EVERY_S), time.time())
                is_due = kind not in said_s or (_QUOTAS in message and time.monotonic() > said_s[kind] + _REPEAT_S)
                if message and kind == last and is_due:
                    _log.warning(message)
                    said_s[kind] = time.monotonic()
                last = kind

    (thread := threading.Thread(target=report, daemon=True)).start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def described(status: Any, now_s: float) -> tuple[str, str]:
    """Return the kind of wait, which is the same whatever its numbers, and a message. With no wait, both are empty."""
    awaited, demands = Counter[str](), status.resource_demands
    for demand in (*demands.ray_task_actor_demand, *demands.placement_group_demand):
        for each in demand.bundles_by_count:
            if needs := " and ".join(
                f"{each.bundle[name]:g} {name}" for name in ("CPU", "GPU") if each.bundle.get(name)
            ):
                awaited[needs] += each.count
    if not awaited:
        return "", ""
    starting = len(status.pending_nodes) + sum(launch.count for launch in status.pending_launches)
    recent = sorted(
        (each for each in status.failed_launches if each.failed_ts_s > now_s - _REPEAT_S),
        key=lambda each: each.failed_ts_s,
    )
    failures = {f"`{each.ray_node_type_name}` ({each.instance_type_name})": each.details for each in recent}
    lines = [
        f"Waiting for room for {', '.join(f'{count} of {needs}' for needs, count in awaited.items())}. "
        f"Nodes starting: {starting}. On the head, see `ray status` and /tmp/ray/session_latest/logs/monitor.log.",
        *(f"A node of type {node} could not be launched: {cause}" for node, cause in failures.items()),
        *[_QUOTAS] * bool(failures),
    ]
    return repr([sorted(awaited), sorted(failures), bool(starting or failures)]), "\n".join(lines)
