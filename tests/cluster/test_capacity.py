import pytest
import torch

from nextstop import NextstopError, load_config
from nextstop.cluster.capacity import Demand, Node, cpu_share, largest_cluster, most_on_one_node
from nextstop.cluster.gpus import gpu_fault

LAUNCHED_WITH = {
    "max_workers": 5,
    "head_node_type": "head",
    "available_node_types": {
        "head": {"resources": {"CPU": 2}, "max_workers": 0},
        "runners": {"resources": {"CPU": 8}, "max_workers": 3},
        "learners": {"resources": {"CPU": 4, "GPU": 1}, "max_workers": 2},
    },
}


def share(nodes, **settings):
    return cpu_share(Demand.of_training(load_config(settings=settings)), nodes, "it has")


@pytest.mark.parametrize(("runners", "cpus"), [(1, 1), (2, 0.5), (4, 0.25), (15, 0.125)])
def test_processes_share_the_cores_of_a_small_machine(runners, cpus):
    assert share([Node(2, 0)], runners=runners) == cpus


def test_nodes_that_the_autoscaler_may_start_count():
    assert share(largest_cluster(LAUNCHED_WITH), runners=31, learners=2, gpus_per_learner=1) == 1
    assert share(largest_cluster(LAUNCHED_WITH), runners=32, learners=2, gpus_per_learner=1) == 0.5


def test_a_cluster_file_that_does_not_know_its_machines_says_nothing():
    assert largest_cluster(LAUNCHED_WITH | {"available_node_types": {"any": {"resources": {}}}}) == []


@pytest.mark.parametrize(
    ("nodes", "settings", "message"),
    [
        ([Node(2, 0)], {"gpus_per_learner": 1}, "asks for 1 GPU, and it has 0. Lower"),
        ([Node(2, 0)], {"runners": 16}, "asks for 17 processes, and it has 2 CPUs, enough for 16. Lower"),
        (largest_cluster(LAUNCHED_WITH), {"learners": 3, "gpus_per_learner": 1}, "asks for 3 GPUs, and it has 2. "),
        ([Node(8, 1)], {"gpus_per_learner": 1, "graph_gpus": 0.5}, "asks for 1.5 GPUs, and it has 1. "),
    ],
)
def test_what_can_never_be_placed_is_refused(nodes, settings, message):
    with pytest.raises(NextstopError, match=message):
        share(nodes, **settings)


@pytest.mark.parametrize(
    ("replicas", "cpus", "most"),
    [(4, [0, 8, 8], 2), (5, [8, 8, 8], 3), (4, [0, 8], None), (4, [8, 1], None), (4, [8, 2], 3)],
)
def test_replicas_are_spread_over_nodes_where_they_are_sure_to_fit(replicas, cpus, most):
    assert most_on_one_node(replicas, [Node(each, 0) for each in cpus]) == most


def test_a_gpu_counts_only_if_a_kernel_runs_on_it():
    fault = gpu_fault()
    assert fault is None if torch.cuda.is_available() else "Error: " in fault
