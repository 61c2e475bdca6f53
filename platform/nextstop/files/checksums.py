"""Checksums of stored files, in the format of `sha256sum`, so that damage is refused and never answered from."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from nextstop.files.atomic import write_private

CHECKSUMS = "SHA256SUMS"


def add_checksums(folder: Path, names: Iterable[str]) -> None:
    """List the checksums of some of a folder's files in it, after any that are listed already."""
    listed = (folder / CHECKSUMS).read_bytes() if (folder / CHECKSUMS).exists() else b""
    write_private(folder / CHECKSUMS, listed + b"".join(_line(folder / name) + b"\n" for name in names))


def verify(folder: Path, names: Iterable[str], required: bool) -> None:
    """Raise `ValueError` unless the files are as they were written. Older formats have no list of checksums."""
    if required or (folder / CHECKSUMS).exists():
        listed = (folder / CHECKSUMS).read_bytes().splitlines()
        if damaged := [name for name in names if _line(folder / name) not in listed]:
            raise ValueError(f"{damaged[0]} is damaged: it does not match its checksum")


def checksum(*paths: Path) -> str:
    """Return the SHA-256 of the files, end to end."""
    digest = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest()


def _line(path: Path) -> bytes:
    return f"{checksum(path)}  {path.name}".encode()
