"""Time and memory of `nextstop train`, beside the same learning in one process without Ray.

Usage: python benchmarks/training.py DATA [OPTION OF TRAIN...]
"""

import contextlib
import subprocess
import sys
import tempfile
import time

import psutil

IN_PROCESS = """
import sys, nextstop
from nextstop.agent import Agent
from nextstop.policy.policy import one_thread
with one_thread():
    for _ in Agent.untrained(nextstop.Config()).run(nextstop.read_checkins(sys.argv[1])):
        pass
"""


def measure(command: list[str]) -> tuple[float, float]:
    """Seconds, and the peak in GB of the memory of all its processes together, shared pages counted once."""
    start, peak = time.perf_counter(), 0
    process = psutil.Popen(command)
    while process.poll() is None:
        with contextlib.suppress(psutil.Error):
            peak = max(peak, sum(each.memory_full_info().pss for each in (process, *process.children(recursive=True))))
        with contextlib.suppress(psutil.TimeoutExpired):
            process.wait(2)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return time.perf_counter() - start, peak / 1e9


def main(data: str, *options: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        train_s, train_gb = measure([sys.executable, "-m", "nextstop_cli", "train", data, "--out", folder, *options])
    loop_s, loop_gb = measure([sys.executable, "-c", IN_PROCESS, data])
    print(f"nextstop train, with baselines and report: {train_s:.0f} s, {train_gb:.1f} GB")
    print(f"one process, learning only: {loop_s:.0f} s, {loop_gb:.1f} GB")
    print(f"ratios: {train_s / loop_s:.2f} in time, {train_gb / loop_gb:.2f} in memory")


if __name__ == "__main__":
    main(*sys.argv[1:])
