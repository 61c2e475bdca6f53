"""Temporary files for what is too large to hold. They have no name and only their owner can read them."""

import ctypes
import errno
import mmap
import sys
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import reduce
from itertools import chain
from typing import IO, Any

import pyarrow as pa

from nextstop.checkins.validation import rules
from nextstop.errors import NextstopError

IN_MEMORY_BYTES = 4 << 20  # of a column
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EACCES, errno.ENOENT)
_mappings: weakref.WeakSet[mmap.mmap] = weakref.WeakSet()  # each lives as long as any slice of its table


@contextmanager
def scratch_file() -> Iterator[IO[bytes]]:
    """Return a file that stays in memory while it is small."""
    try:
        with tempfile.SpooledTemporaryFile(IN_MEMORY_BYTES, buffering=1 << 20) as file:
            yield file
    except OSError as error:
        if error.errno not in _NO_ROOM:
            raise
        raise NextstopError(
            f"Reading this much data needs a temporary file, and {tempfile.tempdir or 'the temporary folder'} cannot "
            f"take it: {error.strerror}. Free some space there, or set TMPDIR to a folder on a disk with more."
        ) from None


def stored_table(batches: Iterable[pa.RecordBatch | pa.Table], schema: pa.Schema | None = None) -> pa.Table:
    """Return one table of the batches. A large column is mapped from a file, and takes memory only where it is read."""
    batches = chain([schema.empty_table()] if schema else [], batches)
    with ExitStack() as stack:
        schema = (batch := next(batches)).schema
        files = [stack.enter_context(scratch_file()) for _ in schema]
        writers = [pa.ipc.new_stream(file, pa.schema([field])) for file, field in zip(files, schema, strict=True)]

        def write(batch: Any) -> None:
            for index, writer in enumerate(writers):
                writer.write(batch.select([index]))

        with ThreadPoolExecutor(1) as pool:  # one batch is written while the next is made
            while batch is not None:
                written, batch = pool.submit(write, batch), None
                batch = next(batches, None)
                written.result()
        for writer in writers:
            writer.close()
        table, *others = map(_stored_column, files)
    return reduce(lambda table, other: table.append_column(other.field(0), other[0]), others, table)  # reads no page


def _stored_column(file: IO[bytes]) -> pa.Table:
    size, _ = file.tell(), file.seek(0)
    if size <= IN_MEMORY_BYTES:
        return pa.ipc.open_stream(file.read()).read_all()
    _mappings.add(mapping := mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    column = pa.ipc.open_stream(pa.py_buffer(mapping)).read_all()
    release_pages()
    return column


def in_batches(table: Any, most_rows: int = sys.maxsize) -> Iterator[Any]:
    """Yield a stored table or column in slices, at least one, and let go of each after it has been read."""
    for start in range(0, len(table) or 1, rows := min(most_rows, rules.BATCH_ROWS)):
        yield table[start : start + rows].combine_chunks()
        release_pages()


def release_pages() -> None:
    """Let go of what has been read of stored tables. The kernel brings it back if it is read again."""
    for mapping in list(_mappings):
        mapping.madvise(mmap.MADV_DONTNEED)


def release_memory() -> None:
    """Also return what the allocators have kept for reuse."""
    release_pages()
    pa.default_memory_pool().release_unused()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):  # glibc's, for NumPy and Python
        trim(0)
