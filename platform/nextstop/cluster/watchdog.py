"""Noticing that Ray itself has died. Left alone, a program would wait for ever, or Ray would end it without a word."""

import contextlib
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from nextstop.cluster.raylet_monitor import raylet_monitor
from nextstop.errors import NextstopError

_PERIOD_S = 1.0
_INTERRUPT_EVERY_S = 2.0
_UNWINDING_S = 8.0  # Ray can end a program about 15 seconds after its raylet has gone, and does 60 after its GCS
_SIGNAL = signal.SIGUSR2  # a background job ignores SIGINT, and Tune has SIGUSR1
_GCS = "head process (GCS)"
_lost = threading.Event()


class RayLostError(NextstopError):
    """A process without which Ray cannot go on has died."""


def ray_is_lost() -> bool:
    """Return whether the watched Ray has died. Clean-up must then leave it alone, since a call might never return."""
    return _lost.is_set()


class Watchdog:
    """Watches the Ray that this process is in. When it dies, the work is interrupted and ends in `RayLostError`.

    `patience_s` is how long the GCS may refuse connections, and `log` is named in the message. If the work is stuck
    where Python cannot interrupt it, the program prints the cause, calls `abandon` and exits.
    """

    def __init__(self, patience_s: float, log: Path | None, abandon: Callable[[], object] = lambda: None) -> None:
        self._patience_s, self._log, self._abandon = patience_s, log, abandon
        self._cause: str | None = None
        self._done = threading.Event()

    @contextlib.contextmanager
    def watching(self, meanwhile: Callable[[], object] = lambda: None) -> Iterator[None]:
        """Watch for the length of a `with` block, and call `meanwhile` about once a second."""
        addresses, object_store_socket = _vital_addresses()
        is_main = threading.current_thread() is threading.main_thread()
        usual = signal.signal(_SIGNAL, self._interrupt) if is_main else None
        thread = threading.Thread(target=self._watch, args=(addresses, meanwhile, is_main), daemon=True)
        thread.start()
        try:
            try:
                with raylet_monitor(object_store_socket):
                    yield
            finally:
                self._done.set()
        except Exception:
            self._cause = self._cause or self._death(addresses)  # its effects can show before the next look
            if not self._cause:
                raise
        except KeyboardInterrupt:
            if not self._cause:
                raise
        finally:
            thread.join()
            _lost.clear()
            if usual is not None:
                signal.signal(_SIGNAL, usual)
        if self._cause:
            raise RayLostError(self._cause)

    def _watch(self, addresses: dict[str, tuple[str, int]], meanwhile: Callable[[], object], is_main: bool) -> None:
        failures, cause = 0, None
        while failures * _PERIOD_S <= (self._patience_s if cause and _GCS in cause else _PERIOD_S):
            meanwhile()
            if self._done.wait(_PERIOD_S):
                return
            failures = failures + 1 if (cause := self._death(addresses)) else 0
        self._cause = cause
        _lost.set()
        deadline = time.monotonic() + _UNWINDING_S
        while time.monotonic() < deadline:
            if is_main:  # again and again, since each step of the clean-up may wait for Ray in its turn
                signal.pthread_kill(threading.main_thread().ident or 0, _SIGNAL)
            if self._done.wait(_INTERRUPT_EVERY_S):
                return
        try:
            print(f"Error: {cause}", file=sys.stderr, flush=True)
            self._abandon()
        finally:
            os._exit(2)

    def _interrupt(self, *_: object) -> None:
        if not self._done.is_set():
            raise KeyboardInterrupt  # the exception for which `ray.get` stops waiting

    def _death(self, addresses: dict[str, tuple[str, int]]) -> str | None:
        """Look without Ray's own client, which would wait and retry."""
        for name, address in addresses.items():
            try:
                socket.create_connection(address, _PERIOD_S).close()
            except OSError as error:
                see = f" See {self._log}." if self._log else ""
                return f"Ray's {name} has died ({error.strerror or error}), perhaps for lack of memory.{see}"
        return None


def _vital_addresses() -> tuple[dict[str, tuple[str, int]], str]:
    """Return where the GCS and the raylet listen, and the object store's socket."""
    import ray

    context = ray.get_runtime_context()
    host, _, port = context.gcs_address.rpartition(":")
    node = next(node for node in ray.nodes() if node["NodeID"] == context.get_node_id())
    return {
        _GCS: (host.strip("[]"), int(port)),  # first, since its death brings the raylet down too
        "raylet on this machine": (node["NodeManagerAddress"], node["NodeManagerPort"]),
    }, node["ObjectStoreSocketName"]
