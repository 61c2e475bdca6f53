"""A number in shared memory that changes whenever there is news, so a replica beside the graph actor need not ask."""

import contextlib
import mmap
import os
from pathlib import Path

_FILE, _BYTES = "pulse", 8


class Pulse:
    """In a live state's folder. Without one, or if its file cannot be made or opened, it has no value."""

    def __init__(self, state: Path | None, is_writer: bool = False) -> None:
        self._memory: mmap.mmap | None = None
        if state:
            with contextlib.suppress(OSError, ValueError):
                descriptor = os.open(state / _FILE, os.O_RDWR | os.O_CREAT if is_writer else os.O_RDONLY, 0o600)
                with os.fdopen(descriptor, "r+b" if is_writer else "rb", buffering=0) as file:
                    if is_writer and not os.fstat(descriptor).st_size:
                        file.write(bytes(_BYTES))
                    self._memory = mmap.mmap(
                        descriptor, _BYTES, access=mmap.ACCESS_WRITE if is_writer else mmap.ACCESS_READ
                    )

    @property
    def value(self) -> bytes | None:
        return self._memory[:] if self._memory else None

    def beat(self) -> None:
        """Call it before a change is acknowledged."""
        if self._memory:
            self._memory[:] = os.urandom(_BYTES)
