"""From what the user gave (paths, folders, tables) to batches. A file's content tells its format, never its name."""

import gzip
import os
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any, TypeAlias

import pandas as pd
import pyarrow as pa

from nextstop.checkins.formats.delimited import read_delimited
from nextstop.checkins.formats.headers import Headers
from nextstop.checkins.formats.json_lines import read_json_lines
from nextstop.checkins.formats.tables import read_parquet, read_table
from nextstop.checkins.formats.text import FORMATS, byte_blocks, line_blocks, open_text
from nextstop.checkins.spill import scratch_file
from nextstop.checkins.validation.rules import MAX_LINE_BYTES
from nextstop.checkins.validation.source_file import Batches, SourceFile
from nextstop.errors import NextstopError

Part: TypeAlias = str | os.PathLike[str] | pd.DataFrame | pa.Table
Data: TypeAlias = Part | Sequence[Part]


def list_parts(data: Data) -> list[Part]:
    """Files and tables, in the order given. A folder stands for its files, in order of name."""
    parts: list[Part] = []
    for part in data if isinstance(data, list | tuple | Iterator) else [data]:
        if isinstance(part, pd.DataFrame | pa.Table):
            parts.append(part)
        elif not isinstance(part, str | os.PathLike):
            raise NextstopError(f"Cannot read a {type(part).__name__}. Give paths, or a pandas or Arrow table.")
        elif not os.fspath(part):
            raise NextstopError("A path is empty. Name a file or a folder of parts.")
        elif os.path.isdir(path := Path(part).expanduser()):  # noqa: PTH112 (Path.is_dir can raise)
            parts += _files_in(path)
        else:
            parts.append(path)
    return parts


@contextmanager
def open_part(part: Part, wanted: Headers, encoding: str | None) -> Iterator[Batches]:
    if not isinstance(part, Path):
        yield partial(read_table, "the catalogue" if wanted.catalogue else "the table", part, wanted)
        return
    name = "".join(char if char.isprintable() else "?" for char in str(part))
    try:
        with ExitStack() as stack:
            file, is_parquet = _unpacked(name, part, stack)
            if is_parquet:
                yield partial(read_parquet, name, file, wanted)
            else:
                yield _read_text(name, file, wanted, encoding, stack)
    except FileNotFoundError:
        raise NextstopError(f"{name} does not exist. Check the path.") from None
    except (EOFError, gzip.BadGzipFile, zlib.error):
        raise NextstopError(f"{name} is gzipped, but cut short or damaged. Copy or download it again.") from None
    except OSError as error:
        raise NextstopError(f"{name} cannot be read: {error.strerror}. Check the path and its permissions.") from None


def _unpacked(name: str, path: Path, stack: ExitStack) -> tuple[IO[bytes], bool]:
    """The content as a file that can be read again, and whether it is Parquet."""
    packed = stack.enter_context(path.open("rb"))
    file: Any = gzip.open(packed) if packed.peek(2).startswith(b"\x1f\x8b") else packed  # noqa: SIM115
    is_parquet = file.peek(4).startswith(b"PAR1")
    if packed.seekable() and (file is packed or not is_parquet):
        return file, is_parquet
    copy = stack.enter_context(scratch_file())  # a pipe cannot go back, and Parquet is not read in order
    for block in byte_blocks(name, file):
        copy.write(block)
    copy.seek(0)
    return copy, is_parquet


def _read_text(name: str, file: IO[bytes], wanted: Headers, encoding: str | None, stack: ExitStack) -> Batches:
    text = stack.enter_context(open_text(name, file, encoding))
    top = ("".join(islice(text, 5)) + text.read(MAX_LINE_BYTES)).encode()
    if not any(block.strip() for block in chain([top], map(str.encode, line_blocks(text, MAX_LINE_BYTES)))):
        raise NextstopError(f"{name} is empty. Export or copy it again.")
    if re.search(rb"(?s)[\x00-\x08].?[\x00-\x08]", top[:40]):
        raise NextstopError(f"{name} is not text in a known encoding. {FORMATS} Save text as UTF-8.")
    if re.match(rb"\s*\[\s*[{\[\]]", top):
        raise NextstopError(f"{name} is one JSON array. Write one object on each line: jq -c '.[]' does it.")
    text.seek(0)
    if re.match(rb'\s*\{|(?:[^\n]*\n){1,5}\s*\{\s*"[^",]', top):  # not a quote that CSV doubles, or that ends a value
        batches = read_json_lines(name, text, wanted, stack.enter_context(scratch_file()))
    else:
        batches = read_delimited(name, text, wanted)

    def noted(source: SourceFile) -> SourceFile:
        if not (encoding or text.encoding.startswith("utf")):
            source.note("encoding", "Text that is not Unicode is read as cp1252. If it looks wrong, give --encoding.")
        return source

    return lambda: map(noted, batches())


def _files_in(folder: Path) -> list[Path]:
    # Spark marks its own files with _ or a dot, and leaves a file of no bytes for a part with no rows.
    files = [
        path
        for path in sorted(folder.rglob("*"))
        if not any(step.startswith((".", "_")) for step in path.relative_to(folder).parts)
        and path.name.lower() not in ("thumbs.db", "desktop.ini")
        and path.stem.lower() not in ("readme", "license")
        and path.is_file()
        and (path.stat().st_size or not path.name.startswith("part-"))
    ]
    if not files:
        raise NextstopError(f"The folder {folder} has no files to read. {FORMATS}")
    return files
