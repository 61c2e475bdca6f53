"""Temporary files for what is too large to hold. They have no name and only their owner can read them."""

import ctypes
import errno
import mmap
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import IO

import pyarrow as pa

from nextstop.errors import NextstopError

IN_MEMORY_BYTES = 32 << 20
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EACCES, errno.ENOENT)
_mappings: weakref.WeakSet[mmap.mmap] = weakref.WeakSet()  # each lives as long as any slice of its table


@contextmanager
def scratch_file() -> Iterator[IO[bytes]]:
    """Return a file that stays in memory while it is small."""
    try:
        with tempfile.SpooledTemporaryFile(IN_MEMORY_BYTES) as file:
            yield file
    except OSError as error:
        if error.errno not in _NO_ROOM:
            raise
        raise NextstopError(
            f"Reading this much data needs a temporary file, and {tempfile.tempdir or 'the temporary folder'} cannot "
            f"take it: {error.strerror}. Free some space there, or set TMPDIR to a folder on a disk with more."
        ) from None


def stored_table(batches: Iterable[pa.RecordBatch], schema: pa.Schema) -> pa.Table:
    """Return one table of the batches. A large one is mapped from a file, and takes memory only where it is read."""
    with scratch_file() as file:
        with pa.ipc.new_stream(file, schema) as writer:
            for batch in batches:
                writer.write_batch(batch)
        size = file.tell()
        file.seek(0)
        if size <= IN_MEMORY_BYTES:
            return pa.ipc.open_stream(file.read()).read_all()
        mapping = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    _mappings.add(mapping)
    return pa.ipc.open_stream(pa.py_buffer(mapping)).read_all()


def release_pages() -> None:
    """Let go of what has been read of stored tables. The kernel brings it back if it is read again."""
    for mapping in _mappings:
        mapping.madvise(mmap.MADV_DONTNEED)


def release_memory() -> None:
    """Also return what the allocators have kept for reuse."""
    release_pages()
    pa.default_memory_pool().release_unused()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):  # glibc's, for NumPy and Python
        trim(0)
