"""The check-ins of a config. RLlib and Tune copy, log and pickle configs, so these stay behind a handle."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import ray

from nextstop.checkins.places.privacy import PrivacyConfig
from nextstop.checkins.reader import read_checkins
from nextstop.checkins.stream import Checkins
from nextstop.errors import NextstopError


class Stream:
    """Files are read by whichever process trains. Data in memory reaches it through Ray's, if it `is_shared`."""

    def __init__(self, data: Any, options: Mapping[str, Any], is_shared: bool = True) -> None:
        self._source: tuple[Any, dict[str, Any]] | None = _absolute(data), dict(options)
        if "places" in options:
            self._source[1]["places"] = _absolute(options["places"])
        self._is_in_files = _are_paths(self._source[0]) and _are_paths(self._source[1].get("places") or [])
        self._is_shared = is_shared
        self._shared: tuple[str, bytes] | None = None  # a Ray session, and a reference that holds in it

    def read(self, privacy: PrivacyConfig) -> Checkins:
        """Return the check-ins."""
        if not (self._source or (self._shared and self._shared[0] == _session())):
            raise NextstopError(
                "These check-ins were given in memory, to a program that has ended. Build the algorithm from a config "
                "that has them and call `restore_from_path`, or give `.checkins()` the name of a file."
            )
        data, options = self._source or ray.get(ray.cloudpickle.loads(self._shared[1]))  # type: ignore[index]
        return data if isinstance(data, Checkins) else read_checkins(data, privacy=privacy, **options)

    def __repr__(self) -> str:
        return f"<check-ins in {self._source[0] if self._source and self._is_in_files else 'memory'}>"

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __getstate__(self) -> dict[str, Any]:
        if self._is_in_files:
            return vars(self)
        if self._source and self._is_shared and ray.is_initialized() and (self._shared or [None])[0] != _session():
            self._shared = _session(), ray.cloudpickle.dumps(ray.put(self._source))
        return vars(self) | {"_source": None}


def _absolute(data: Any) -> Any:
    """Tune runs a trial in a folder of its own."""
    if isinstance(data, list | tuple):
        return [_absolute(part) for part in data]
    return Path(data).resolve() if isinstance(data, str | os.PathLike) else data


def _are_paths(data: Any) -> bool:
    return all(isinstance(part, Path) for part in (data if isinstance(data, list) else [data]))


def _session() -> str:
    context = ray.get_runtime_context()
    return f"{context.get_session_name()} {context.get_job_id()}"
