"""API keys, and what each may do. Only their digests leave this module, since Ray shows arguments."""

import hashlib
import logging
import math
import os
import re
import time
from pathlib import Path

from nextstop.errors import NextstopError

KEY_VARIABLE = "NEXTSTOP_API_KEY"
ADMIN, APP = "admin", "app"
_LINE = re.compile(rb"(admin|app)(?:\s*[:=]\s*|\s+)((?![:=#])[!-~]+)(?:\s+#.*)?")
_HOW = "Write a role and a key on each line, such as `app 6f1c...` or `admin 90ab...`."
_READ_EVERY_S = 0.5
_log = logging.getLogger(__name__)


def digest(key: bytes) -> str:
    return hashlib.sha256(key).hexdigest()


def key_digest() -> str | None:
    """Return the digest of the admin's key in the environment, if there is one."""
    key = os.environ.get(KEY_VARIABLE, "").strip()
    return digest(os.fsencode(key)) if key else None


def check_keys(path: Path) -> None:
    """Refuse to start with a file of keys that is not wholly right."""
    roles, fault = _read(path)
    if fault or not roles:
        raise NextstopError(f"--keys: {fault or f'{path} has no key'}. {_HOW}")


class KeyFile:
    """A file that may change at any time. A key works while it is on a good line, and no longer."""

    def __init__(self, path: Path) -> None:
        self._path, self._read_s, self._roles = path, -math.inf, dict[str, str]()
        self._fault: str | None = None

    @property
    def roles(self) -> dict[str, str]:
        """Each key's role, by its digest."""
        if time.monotonic() > self._read_s + _READ_EVERY_S:
            (self._roles, fault), self._read_s = _read(self._path), time.monotonic()
            if fault and fault != self._fault:
                _log.error("%s, so its keys do not work. %s", fault, _HOW)
            self._fault = fault
        return self._roles


def _read(path: Path) -> tuple[dict[str, str], str | None]:
    """Return the roles of the good lines, and the first fault, which never quotes a line."""
    try:
        lines = path.read_bytes().removeprefix(b"\xef\xbb\xbf").splitlines()
    except OSError as error:
        return {}, f"{path} cannot be read: {error.strerror}"
    roles, fault = dict[str, str](), None
    for number, line in enumerate(map(bytes.strip, lines), 1):
        if found := _LINE.fullmatch(line):
            roles[digest(found[2])] = max(found[1].decode(), roles.get(digest(found[2]), ADMIN))  # of two, the lesser
        elif line and not line.startswith(b"#"):
            fault = fault or f"line {number} of {path} is not a role and a key"
    return roles, fault
