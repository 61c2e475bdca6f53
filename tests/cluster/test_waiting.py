from ray.autoscaler.v2.schema import (
    ClusterStatus,
    LaunchRequest,
    RayTaskActorDemand,
    ResourceDemandSummary,
    ResourceRequestByCount,
)

from nextstop.cluster.waiting import described


def status(learners, *failed_at_s):
    awaited = [ResourceRequestByCount({"CPU": 1.0, "GPU": 1.0}, learners)] * bool(learners)
    failures = [
        LaunchRequest("g5.2xlarge", "gpu", 1, LaunchRequest.Status.FAILED, 0, at_s, "VcpuLimitExceeded")
        for at_s in failed_at_s
    ]
    demands = ResourceDemandSummary(ray_task_actor_demand=[RayTaskActorDemand(awaited)])
    return ClusterStatus(failed_launches=failures, resource_demands=demands)


def test_a_wait_names_what_is_awaited_each_recent_failure_once_and_the_quotas():
    wait, failure, quotas = described(status(2, 990, 995), 1000)[1].splitlines()
    assert wait.startswith("Waiting for room for 2 of 1 CPU and 1 GPU.")
    assert failure == "A node of type `gpu` (g5.2xlarge) could not be launched: VcpuLimitExceeded"
    assert "G and VT" in quotas


def test_old_failures_and_other_numbers_are_no_news():
    assert described(status(2, 100), 1000)[0] == described(status(3), 1000)[0] != described(status(3, 990), 1000)[0]
    assert described(status(0, 990), 1000) == ("", "")
