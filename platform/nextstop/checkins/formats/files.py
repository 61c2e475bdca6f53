"""From what the user gave (paths, folders, tables) to unchecked columns. Content tells the format, never the name."""

import io
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import IO, TypeAlias
from urllib.parse import unquote

import pandas as pd
import pyarrow as pa

from nextstop.checkins.formats.delimited import split_delimited
from nextstop.checkins.formats.headers import Headers
from nextstop.checkins.formats.json_objects import is_json, split_json
from nextstop.checkins.formats.loading import load
from nextstop.checkins.formats.raw_table import RawTable
from nextstop.checkins.formats.tables import split_parquet, split_table
from nextstop.checkins.formats.text import FORMATS, TextFile
from nextstop.checkins.formats.workbook import split_workbook
from nextstop.checkins.spill import scratch_file
from nextstop.checkins.validation.source_file import SourceFile
from nextstop.errors import NextstopError

Part: TypeAlias = str | os.PathLike[str] | pd.DataFrame | pa.Table
Data: TypeAlias = Part | Sequence[Part]

_CODECS = {"gzip": rb"\x1f\x8b", "zstd": rb"\x28\xb5\x2f\xfd", "bz2": rb"BZh\d1AY&", "lz4": rb"\x04\x22\x4d\x18"}
_NOT_READ = {
    b"\xd0\xcf\x11\xe0": "an old or encrypted Excel workbook",
    b"SQLite format 3": "an SQLite database",
    b"Obj\x01": "Avro",
    b"\xfd7zXZ": "packed with xz",
}
# Their Parquet files still hold the rows that the log has deleted.
_LOGS = {"_delta_log": "Delta", "metadata/*.metadata.json": "Iceberg", ".hoodie": "Hudi", "snapshot/LATEST": "Paimon"}


def list_parts(data: Data) -> list[Part]:
    """Return files and tables, in the order given. A folder stands for its files, in order of name."""
    parts: list[Part] = []
    for part in data if isinstance(data, list | tuple | Iterator) else [data]:
        if isinstance(part, pd.DataFrame | pa.Table):
            parts.append(part)
        elif not isinstance(part, str | os.PathLike):
            raise NextstopError(f"Cannot read a {type(part).__name__}. Give paths, or a pandas or Arrow table.")
        elif not os.fspath(part):
            raise NextstopError("A path is empty. Name a file or a folder of parts.")
        else:
            parts += _files_in(path) if os.path.isdir(path := Path(part).expanduser()) else [path]  # noqa: PTH112
    parquet = (part for part in parts if isinstance(part, Path) and part.suffix == ".parquet")
    for folder in {folder for path in parquet for folder in path.resolve().parents}:
        if kind := next((kind for log, kind in _LOGS.items() if any(folder.glob(log))), None):
            raise NextstopError(
                f"{folder} is a table of {kind}, whose files still hold deleted rows. "
                "Export its current rows to a new folder, or in Python give the table that its own library reads."
            )
    return parts


def read_part(part: Part, wanted: Headers, encoding: str | None) -> SourceFile:
    """Return the wanted columns of a file or a table. Those in the names of `key=value` folders count too."""
    if not isinstance(part, Path):
        return load("the catalogue" if wanted.catalogue else "the table", split_table(part), wanted, {})
    name = "".join(char if char.isprintable() else "?" for char in str(part))
    steps = (map(unquote, step.split("=", 1)) for step in part.absolute().parent.parts if "=" in step)
    in_folders = {key: value.removeprefix("__HIVE_DEFAULT_PARTITION__") for key, value in steps}
    try:
        with ExitStack() as stack:
            return load(
                name, _split(name, stack.enter_context(part.open("rb")), wanted, encoding, stack), wanted, in_folders
            )
    except FileNotFoundError:
        raise NextstopError(f"{name} does not exist. Check the path.") from None
    except MemoryError:
        raise NextstopError(f"{name} does not fit in the memory that is free. Look for huge values in it.") from None
    except (OSError, pa.ArrowException, UnicodeError) as error:
        if isinstance(error, OSError) and error.errno:
            raise NextstopError(
                f"{name} cannot be read: {error.strerror}. Check the path and its permissions."
            ) from None
        raise NextstopError(f"{name} is cut short or damaged. Copy or export it again.") from None


def _split(name: str, file: IO[bytes], wanted: Headers, encoding: str | None, stack: ExitStack) -> RawTable:
    def seekable(stream: IO[bytes]) -> IO[bytes]:
        if stream.seekable():
            return stream
        shutil.copyfileobj(stream, copy := stack.enter_context(scratch_file()))
        return copy

    reopen = partial(_unpacked, seekable(file))
    start = reopen().read(16)
    if what := next((what for magic, what in _NOT_READ.items() if start.startswith(magic)), None):
        raise NextstopError(f"{name} is {what}. {FORMATS}")
    if start.startswith(b"PAR1"):
        return split_parquet(seekable(reopen()))
    if start.startswith(b"PK\x03\x04"):
        return split_workbook(name, seekable(reopen()), wanted)
    text = TextFile(name, reopen, encoding)
    table = split_json(text, wanted) if is_json(text.top) else split_delimited(text, wanted)
    return table._replace(notes=text.notes + table.notes)


def _unpacked(file: IO[bytes]) -> IO[bytes]:
    """Open a file again from its start, and decompress it if need be."""
    file.seek(0)  # which also writes out what is buffered
    os.lseek(copy := os.dup(file.fileno()), 0, os.SEEK_SET)
    stream = io.BufferedReader(io.FileIO(copy))
    codec = next((codec for codec, magic in _CODECS.items() if re.match(magic, stream.peek(8))), None)
    return io.BufferedReader(pa.CompressedInputStream(stream, codec)) if codec else stream


def _files_in(folder: Path) -> list[Path]:
    # Spark marks its own files with _ or a dot, and leaves a file of no bytes for a part with no rows.
    files = [
        path
        for path in sorted(folder.rglob("*"))
        if not any(re.match(r"\.|~\$|_(?!.*=)", step) for step in path.relative_to(folder).parts)
        and path.name.lower() not in ("thumbs.db", "desktop.ini")
        and path.stem.lower() not in ("readme", "license")
        and path.is_file()
        and (path.stat().st_size or not path.name.startswith("part-"))
    ]
    if not files:
        raise NextstopError(f"The folder {folder} has no files to read. {FORMATS}")
    return files
