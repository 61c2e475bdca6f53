"""Watching the application for what Serve cannot mend. Serve itself would retry for ever, and tell no one."""

import contextlib
import logging
import re
import time
from collections import defaultdict
from typing import NoReturn

import ray
from ray import serve
from ray.exceptions import ActorDiedError, RayError
from ray.serve.schema import DeploymentDetails, ServeInstanceDetails

from nextstop.cluster.ray_internals import serve_reporter
from nextstop.errors import NextstopError

_PERIOD_S = 1.0
_ANSWER_S = 5.0
_REPLACEMENT_S = 45.0  # of the controller or the proxy, which load nothing
_START_S = 1800.0  # of a replica, which may wait for a new node or load a large state
_WARNING_S = 30.0
_FAILED_STARTS = 2
_log = logging.getLogger(__name__)


class ControllerLostError(NextstopError):
    """Serve's controller is gone, so Serve can no longer be asked to remove anything."""


def supervise(name: str) -> NoReturn:
    """Wait while the application `name` runs or recovers. Raise `NextstopError` with the cause once it will not."""
    report, outages, details = serve_reporter(), Outages(name), None
    answered_s = time.monotonic()
    while True:
        try:
            details = report(_ANSWER_S)
        except RayError as error:
            if isinstance(error, ActorDiedError) or time.monotonic() > answered_s + _REPLACEMENT_S:
                _end_orphans(name, details)
                raise ControllerLostError("Serve's controller has ended or hangs, and was not replaced.") from None
        else:
            outages.check(details, answered_s := time.monotonic())
        time.sleep(_PERIOD_S)


class Outages:
    """Tells from Serve's reports, one after another, a part that is on its way back from one that is not."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._since_s: dict[str, float] = {}  # when each part that is down was first seen so
        self._starts = defaultdict[str, set[str]](set)  # the replicas that each has begun since
        self._warned: set[str] = set()

    def check(self, details: ServeInstanceDetails, now_s: float) -> None:
        """Take the next report, and raise `NextstopError` if the service is beyond recovery."""
        application = details.applications.get(self._name)
        if not application or application.status == "DELETING":
            raise NextstopError(f"Something else removed the application `{self._name}` from Serve.")
        has_proxy = any(proxy.status == "HEALTHY" for proxy in details.proxies.values())
        if self._down_for_s("the HTTP proxy", has_proxy, now_s) > _REPLACEMENT_S:
            raise NextstopError("Serve's HTTP proxy has ended, and was not replaced. Is its port still free?")
        for deployment in application.deployments.values():
            self._check(deployment, now_s)

    def _check(self, deployment: DeploymentDetails, now_s: float) -> None:
        part = f"the deployment {deployment.name}"
        down_s = self._down_for_s(part, any(each.state == "RUNNING" for each in deployment.replicas), now_s)
        starting = {each.replica_id for each in deployment.replicas if each.state == "STARTING"}
        self._starts[part] |= starting
        if len(self._starts[part] - starting) >= _FAILED_STARTS * deployment.target_num_replicas or down_s > _START_S:
            raise NextstopError(f"Serve cannot start {part} again. {_cause_in(deployment.message)}".strip())

    def _down_for_s(self, part: str, is_up: bool, now_s: float) -> float:
        if is_up:
            self._since_s.pop(part, None)
            self._starts.pop(part, None)
            self._warned.discard(part)
            return 0.0
        down_s = now_s - self._since_s.setdefault(part, now_s)
        if down_s > _WARNING_S and part not in self._warned:
            self._warned.add(part)
            _log.warning("Serve is still trying to start %s again.", part)
        return down_s


def failure_of(name: str) -> str | None:
    """Return why a deployment of the application `name` could not be started, if one could not."""
    application = serve.status().applications.get(name)
    deployments = application.deployments.values() if application else ()
    return next((_cause_in(each.message) for each in deployments if each.status == "DEPLOY_FAILED"), None)


def _cause_in(message: str) -> str:
    """Return the last line of one of Serve's messages, which end in a traceback."""
    return re.sub(r"\x1b\[\d+m|nextstop\.errors\.NextstopError: ", "", message).strip().rpartition("\n")[2]


def _end_orphans(name: str, details: ServeInstanceDetails | None) -> None:
    """Replicas and the proxy outlive their controller, and would keep the state locked and the port taken."""
    if details:
        actors = [each for part in details.applications[name].deployments.values() for each in part.replicas]
        names = [each.actor_name for each in actors]
        for node, proxy in details.proxies.items() if len(details.applications) == 1 else ():
            names += proxy.actor_name, proxy.actor_name.replace(node, f"fallback-{node}")
        for actor_name in names:
            with contextlib.suppress(ValueError):  # it has ended already
                ray.kill(ray.get_actor(actor_name, namespace="serve"))
