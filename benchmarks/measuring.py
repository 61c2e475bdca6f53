"""Running `nextstop train` and `nextstop serve` as a user would, with the time and memory that they take."""

import contextlib
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import httpx
import psutil


class Sample(NamedTuple):
    seconds: float
    gb: float  # of all processes together, shared pages counted once
    share_done: float  # by the tenth


def train(*arguments: object, environment: dict[str, str] | None = None) -> list[Sample]:
    """Samples two seconds apart, and one at the end."""
    command, samples = [sys.executable, "-m", "nextstop_cli", "train", *map(str, arguments)], []
    with tempfile.NamedTemporaryFile("w") as log:
        start, process = (
            time.perf_counter(),
            psutil.Popen(command, stdout=log, stderr=log, env=os.environ | (environment or {})),
        )
        while not samples or process.returncode is None:
            with contextlib.suppress(psutil.TimeoutExpired):
                process.wait(2)
            told = re.findall(r"([\d,]+) of ([\d,]+) check-ins", said := Path(log.name).read_text()) or [("0", "1")]
            done, total = (int(number.replace(",", "")) for number in told[-1])
            samples.append(Sample(time.perf_counter() - start, memory_gb(process), done / total))
    if process.returncode:
        raise subprocess.SubprocessError(said)
    return samples


@contextlib.contextmanager
def serving(run: str | Path, state: Path) -> Iterator[tuple[httpx.Client, psutil.Process]]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "nextstop_cli", "serve", run, "--state", state, "--port", str(port)]
    with psutil.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert any("Serving" in line for line in server.stdout)
            with httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=900, trust_env=False) as client:
                yield client, server
        finally:
            server.terminate()
            server.communicate()


def seconds_between(samples: list[Sample], first_share: float, last_share: float) -> float:
    first, last = (next(s.seconds for s in samples if s.share_done >= share) for share in (first_share, last_share))
    return last - first


def peak_gb(samples: list[Sample]) -> float:
    return max(sample.gb for sample in samples)


def memory_gb(process: psutil.Process) -> float:
    total = 0
    with contextlib.suppress(psutil.NoSuchProcess):
        for each in (process, *process.children(recursive=True)):
            with contextlib.suppress(psutil.NoSuchProcess):
                total += each.memory_full_info().pss
    return total / 1e9
