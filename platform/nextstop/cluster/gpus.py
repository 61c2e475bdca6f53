"""Whether PyTorch can use the GPUs. Ray and `torch.cuda.device_count` also count those with too old a driver."""

import os
import subprocess
import sys

from nextstop.errors import NextstopError

_TRIAL = "import torch; torch.ones(1, device='cuda').add(1).item()"


def check_gpus() -> None:
    """Raise unless a kernel runs on every node of the running Ray that has a GPU."""
    import ray

    nodes = [node["NodeManagerAddress"] for node in ray.nodes() if node["Alive"] and node["Resources"].get("GPU")]
    trials = [ray.remote(gpu_fault).options(num_cpus=0, resources={f"node:{node}": 0.001}).remote() for node in nodes]
    for node, fault in zip(nodes, ray.get(trials), strict=True):
        if fault:
            raise NextstopError(
                f"PyTorch cannot use the GPU of {node}: {fault} Update NVIDIA's driver there, or install a build of "
                "PyTorch that suits it."
            )


def gpu_fault() -> str | None:
    """Return why no kernel runs here, if none does. Another process tries, so that this one takes no GPU memory."""
    # Ray may hide the GPUs from a task that did not ask for one.
    visible = {name: value for name, value in os.environ.items() if value or name != "CUDA_VISIBLE_DEVICES"}
    trial = subprocess.run([sys.executable, "-c", _TRIAL], env=visible, capture_output=True, text=True)
    errors = [line for line in trial.stderr.splitlines() if "Error: " in line] or [f"status {trial.returncode}"]
    return f"{errors[-1].rstrip('.')}." if trial.returncode else None
