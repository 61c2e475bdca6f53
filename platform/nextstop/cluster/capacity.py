"""Whether a run's processes can ever be placed. Ray itself would wait for ever."""

import contextlib
import ipaddress
import math
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import yaml

from nextstop.cluster.gpus import check_gpus
from nextstop.cluster.ray_internals import ON_THE_HEAD, cpus_here
from nextstop.cluster.session import cluster_address, ray_session
from nextstop.config import Config
from nextstop.errors import NextstopError

_JOINING_S = 60  # `ray up` returns before its workers have joined


class Node(NamedTuple):
    cpus: float
    gpus: float


class Demand(NamedTuple):
    gpus: list[float]  # of each process
    remedy: str = "Lower --runners, --learners, --gpus-per-learner or --graph-gpus"
    cpu_shares: tuple[float, ...] = (1.0, 0.5, 0.25, 0.125)  # a process makes do with the first of these that fits

    @classmethod
    def of_training(cls, config: Config) -> "Demand":
        learners = [config.gpus_per_learner] * config.remote_learners
        return cls([config.graph_gpus, *[0.0] * config.runners, *learners])


@contextlib.contextmanager
def session_for(demand: Demand, address: str | None, log: Path, all_cores: bool = False) -> Iterator[None]:
    """Open a `ray_session` that can meet the demand. A local Ray is refused before it starts."""
    import ray
    import torch

    if not (ray.is_initialized() or cluster_address(address)):
        here = Node(cpus_here(), torch.cuda.device_count())
        cpu_share(demand, [here], "this machine has")
    with ray_session(address, cpus=None if all_cores else len(demand.gpus), log=log):
        cpus_each(demand)
        if any(demand.gpus):
            check_gpus()
        yield


def cpus_each(demand: Demand) -> float:
    """Return what each process should ask of the running Ray. Nodes that its autoscaler may yet start count too."""
    if _fits(demand, _nodes(), demand.cpu_shares[0]):
        return demand.cpu_shares[0]
    return cpu_share(demand, possible_nodes(), "the cluster can have")


def possible_nodes() -> list[Node]:
    """Return the nodes of the running Ray, with those that its autoscaler may yet start."""
    import ray

    if is_local():
        return _nodes()
    on_head = ray.remote(_launched_with).options(num_cpus=0, resources=ON_THE_HEAD)
    launched_with = ray.get(on_head.remote())
    if not (possible := largest_cluster(launched_with)):
        workers = sum(kind.get("min_workers", 0) for kind in launched_with.get("available_node_types", {}).values())
        deadline = time.monotonic() + _JOINING_S
        while len(_nodes()) <= workers and time.monotonic() < deadline:
            time.sleep(1)
    return possible or _nodes()


def most_on_one_node(replicas: int, nodes: Sequence[Node]) -> int | None:
    """Return how many replicas a node may have so that they outlast its loss, or None if there is no room to spread.

    Each takes a CPU, and so does the learner, which may be on any node.
    """
    for most in range(math.ceil(replicas / 2), min(replicas, 101)):  # Serve takes no limit above 100
        room = sum(min(most, int(node.cpus)) for node in nodes)
        if room - any(1 <= node.cpus < most + 1 for node in nodes) >= replicas:
            return most
    return None


def is_local() -> bool:
    """Return whether the running Ray is a private one on this machine."""
    import ray

    return ipaddress.ip_address(ray.util.get_node_ip_address()).is_loopback


def cpu_share(demand: Demand, nodes: Sequence[Node], having: str) -> float:
    if share := next((share for share in demand.cpu_shares if _fits(demand, nodes, share)), None):
        return share
    cpus, gpus = sum(node.cpus for node in nodes), sum(node.gpus for node in nodes)
    if len(demand.gpus) > (processes := cpus / demand.cpu_shares[-1]):
        asked = f"{len(demand.gpus)} processes, and {having} {_counted(cpus, 'CPU')}, enough for {processes:g}"
    else:
        asked = f"{_counted(sum(demand.gpus), 'GPU')}, and {having} {gpus:g}"
        asked += "" if sum(demand.gpus) > gpus else ", but no node has room for them"
    raise NextstopError(f"This asks for {asked}. {demand.remedy}, or name a larger cluster with --address.")


def largest_cluster(launched_with: dict) -> list[Node]:
    """Return the nodes that a cluster file allows, or none if it does not say what they hold."""
    nodes = []
    for name, kind in launched_with.get("available_node_types", {}).items():
        if "CPU" not in (resources := kind.get("resources", {})):
            return []
        workers = min(kind.get("max_workers", launched_with["max_workers"]), launched_with["max_workers"])
        count = workers + (name == launched_with["head_node_type"])
        nodes += [Node(resources["CPU"], resources.get("GPU", 0))] * count
    return nodes


def _nodes() -> list[Node]:
    import ray

    alive = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    return [Node(node.get("CPU", 0), node.get("GPU", 0)) for node in alive]


def _launched_with() -> dict:
    """`ray up` leaves the cluster file on the head, with each type of node's resources filled in."""
    path = Path.home() / "ray_bootstrap_config.yaml"
    return yaml.safe_load(path.read_bytes()) if path.exists() else {}


def _fits(demand: Demand, nodes: Sequence[Node], cpus: float) -> bool:
    """The hungriest first, each on the first node with room."""
    free = [list(node) for node in nodes]
    for gpus in sorted(demand.gpus, reverse=True):
        if not (node := next((node for node in free if node[0] >= cpus and node[1] >= gpus - 1e-9), None)):
            return False
        node[0], node[1] = node[0] - cpus, node[1] - gpus
    return True


def _counted(count: float, what: str) -> str:
    return f"{count:g} {what}{'' if count == 1 else 's'}"
