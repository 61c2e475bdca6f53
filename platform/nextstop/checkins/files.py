"""From what the user gave (paths, folders, tables) to sources. A file's content tells its format, never its name."""

import gzip
import io
import os
import re
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TypeAlias

import charset_normalizer
import pandas as pd
import pyarrow as pa

from nextstop.checkins.delimited import read_delimited
from nextstop.checkins.headers import Headers
from nextstop.checkins.json_lines import read_json_lines
from nextstop.checkins.rules import MAX_LINE_BYTES
from nextstop.checkins.source import Source
from nextstop.checkins.tables import read_parquet, read_table
from nextstop.errors import NextstopError

Part: TypeAlias = str | os.PathLike[str] | pd.DataFrame | pa.Table
Data: TypeAlias = Part | Sequence[Part]

_FORMATS = "Give CSV, TSV, Parquet or JSON Lines, gzipped or not."
_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_32", "cp1252"]
_OTHER_FORMATS = {
    b"PK\x03\x04": "a spreadsheet or a zip archive. Save the sheet as CSV, or unpack the archive",
    b"\xd0\xcf\x11\xe0": "an Excel workbook. Save the sheet as CSV",
    b"SQLite format 3": "an SQLite database. Export the table as CSV",
}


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


def open_part(part: Part, wanted: Headers) -> Source:
    if not isinstance(part, Path):
        return read_table("the catalogue" if wanted.catalogue else "the table", part, wanted)
    name = "".join(char if char.isprintable() else "?" for char in str(part))
    try:
        content = _read_bytes(name, part)
    except FileNotFoundError:
        raise NextstopError(f"{name} does not exist. Check the path.") from None
    except (EOFError, gzip.BadGzipFile, zlib.error):
        raise NextstopError(f"{name} is gzipped, but cut short or damaged. Copy or download it again.") from None
    except OSError as error:
        raise NextstopError(f"{name} cannot be read: {error.strerror}. Check the path and its permissions.") from None
    if content.startswith(b"PAR1"):
        return read_parquet(name, content, wanted)

    # Ids and coordinates are no language: asked to judge a sample of them, it can take valid UTF-8 for Korean.
    match = charset_normalizer.from_bytes(content, steps=1, chunk_size=1, cp_isolation=_ENCODINGS).best()
    if match is None:
        raise NextstopError(f"{name} is not text in a known encoding. {_FORMATS} Save text as UTF-8.")
    encoding = match.encoding
    content = str(match).removeprefix("\ufeff").encode(errors="replace")
    del match  # it holds two more copies of the file
    if b"\r" in content:
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    source = _read_text(name, content if content.endswith(b"\n") else content + b"\n", wanted)
    if not encoding.startswith(("utf", "ascii")):
        source.note("encoding", f"Text that is not UTF-8 is read as {encoding}. If names look wrong, save it as UTF-8.")
    return source


def _read_text(name: str, text: bytes, wanted: Headers) -> Source:
    if re.fullmatch(rb"\s*", text):
        raise NextstopError(f"{name} is empty. Export or copy it again.")
    if re.search(rb"(?s)[\x00-\x08].?[\x00-\x08]", text[:40]):
        raise NextstopError(f"{name} is not text in a known encoding. {_FORMATS} Save text as UTF-8.")
    if re.match(rb"\s*\[\s*[{\[\]]", text):
        raise NextstopError(f"{name} is one JSON array. Write one object on each line: jq -c '.[]' does it.")
    is_json = re.match(rb'\s*\{|(?:[^\n]*\n){1,5}\s*\{\s*"', text)
    return (read_json_lines if is_json else read_delimited)(name, text, wanted)


def _read_bytes(name: str, path: Path) -> bytes:
    """The unpacked content. An endless line is refused as it arrives, before it can fill the memory."""
    content = io.BytesIO()
    with path.open("rb") as file:
        stream = gzip.open(file) if file.peek(2).startswith(b"\x1f\x8b") else file  # noqa: SIM115
        block = stream.read(MAX_LINE_BYTES)
        for magic, what in _OTHER_FORMATS.items():
            if block.startswith(magic):
                raise NextstopError(f"{name} is {what}.")
        has_lines = not block.startswith(b"PAR1")
        unended = 0  # bytes since the last line end
        while block:
            end = re.search(rb"[\r\n]", block)
            if has_lines and unended + (end.start() if end else len(block)) > MAX_LINE_BYTES:
                line = content.getvalue().count(b"\n") + 1
                raise NextstopError(
                    f"{name} line {line} is longer than the limit of {MAX_LINE_BYTES >> 20} MB. "
                    f"{_FORMATS} Text needs one row on each line."
                )
            unended = len(block) - 1 - max(block.rfind(b"\n"), block.rfind(b"\r")) if end else unended + len(block)
            content.write(block)
            block = stream.read(MAX_LINE_BYTES)
    return content.getvalue()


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
        raise NextstopError(f"The folder {folder} has no files to read. {_FORMATS}")
    return files
