"""A private Ray on this machine."""

import contextlib
import os
import secrets
import shutil
import site
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import psutil

from nextstop.cluster import ray_internals
from nextstop.cluster.overrides import environment
from nextstop.cluster.quiet import init_silently
from nextstop.cluster.watchdog import Watchdog


@contextlib.contextmanager
def local_ray(cpus: int | None, log: Path | None) -> Iterator[None]:
    """Run a Ray that listens on loopback only, reaches out to nothing, and leaves no file or process behind."""
    with contextlib.ExitStack() as stack:
        # Not the usual temporary folder if that has a long name: the path of a socket is limited to 107 bytes.
        parent = tempfile.gettempdir() if len(tempfile.gettempdir()) < 20 else "/tmp"
        home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="ray", dir=parent)))
        files = home / "ray"  # Ray opens its folder to everyone, so it must lie within a private one
        if log:
            stack.callback(_copy_errors, files / "session_latest" / "logs", log)
        (home / "ray_bootstrap_config.yaml").write_text("{}")  # without it, Ray probes cloud metadata addresses
        stack.enter_context(
            environment(
                RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",  # on any system, this is what makes Ray bind loopback
                RAY_USAGE_STATS_ENABLED="0",
                RAY_USAGE_STATS_REPORT_URL="http://127.0.0.1:9/",
                RAY_AUTH_TOKEN=secrets.token_hex(32),  # keeps this machine's other users out
                RAY_worker_niceness="0",  # at Ray's 15, runners would come last, and nothing could yield to them
                RAY_task_events_report_interval_ms="0",  # else the head keeps a record of each call, for a dashboard
            )
        )
        ray_internals.reread_environment(stack)

        stack.callback(_shut_down, processes := _Processes())
        caches = os.environ.get("XDG_CACHE_HOME", str(Path.home() / ".cache"))
        with environment(HOME=str(home), PYTHONUSERBASE=site.getuserbase(), XDG_CACHE_HOME=caches):
            init_silently("local", num_cpus=cpus, include_dashboard=False, **ray_internals.local_options(files))

        def abandon() -> None:
            processes.kill()
            if log:
                _copy_errors(files / "session_latest" / "logs", log)
            shutil.rmtree(home)

        with Watchdog(1, log, abandon).watching(meanwhile=processes.note):
            yield


class _Processes:
    """Ray's processes and their workers. They are noted as they run, since a dead raylet's can no longer be found."""

    def __init__(self) -> None:
        self._seen: set[psutil.Process] = set()

    def note(self) -> None:
        seen = {process for process in self._seen if process.is_running()}
        ours = ray_internals.started_pids()
        for process in psutil.Process().children(recursive=True):
            with contextlib.suppress(psutil.Error):
                if process.pid in ours or process.parent() in seen:  # parents are listed before their children
                    seen.add(process)
        self._seen = seen

    def kill(self) -> None:
        for process in self._seen:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
                while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                    time.sleep(0.01)


def _shut_down(processes: _Processes) -> None:
    """Ray waits for the processes that it started itself, but their workers may linger after them."""
    import ray

    processes.note()
    ray.shutdown(wait_for_processes=True)
    processes.kill()


def _copy_errors(logs: Path, log: Path) -> None:
    """Keep what Ray's workers, raylet and GCS wrote to standard error, as their own files are about to go."""
    with log.open("ab") as file:
        for path in sorted(path for name in ("worker-*", "raylet", "gcs_server") for path in logs.glob(f"{name}.err")):
            file.write(path.read_bytes())
