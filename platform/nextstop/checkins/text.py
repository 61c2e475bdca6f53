"""A file's bytes as text, a block at a time."""

import codecs
import io
import re
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from typing import IO

from charset_normalizer.utils import identify_sig_or_bom

from nextstop.checkins.rules import MAX_LINE_BYTES
from nextstop.errors import NextstopError

FORMATS = "Give CSV, TSV, Parquet or JSON Lines, gzipped or not."
_OTHER_FORMATS = {
    b"PK\x03\x04": "a spreadsheet or a zip archive. Save the sheet as CSV, or unpack the archive",
    b"\xd0\xcf\x11\xe0": "an Excel workbook. Save the sheet as CSV",
    b"SQLite format 3": "an SQLite database. Export the table as CSV",
}


def open_text(name: str, file: IO[bytes]) -> io.TextIOWrapper:
    """The text in the first encoding that fits all of it, with every line end as a line feed."""
    marked, _ = identify_sig_or_bom(file.read(4))
    for encoding in (marked if marked in ("utf_16", "utf_32") else "utf_8_sig", "cp1252"):
        file.seek(0)
        with suppress(UnicodeError):
            deque(codecs.iterdecode(byte_blocks(name, file), encoding), maxlen=0)
            file.seek(0)
            return io.TextIOWrapper(file, encoding)
    raise not_text(name)


def not_text(name: str) -> NextstopError:
    return NextstopError(f"{name} is not text in a known encoding. {FORMATS} Save text as UTF-8.")


def line_blocks(text: IO[str], chars: int) -> Iterator[str]:
    """The rest of the text in whole lines, each with its line feed."""
    while block := text.read(chars) + text.readline():
        yield block if block.endswith("\n") else block + "\n"


def byte_blocks(name: str, file: IO[bytes]) -> Iterator[bytes]:
    """The content. An endless line is refused as it arrives, before it can fill the memory."""
    block = file.read(MAX_LINE_BYTES)
    for magic, what in _OTHER_FORMATS.items():
        if block.startswith(magic):
            raise NextstopError(f"{name} is {what}.")
    has_lines = not block.startswith(b"PAR1")
    line, unended = 1, 0  # and the bytes since the last line end
    while block:
        end = re.search(rb"[\r\n]", block)
        if has_lines and unended + (end.start() if end else len(block)) > MAX_LINE_BYTES:
            raise NextstopError(
                f"{name} line {line} is longer than the limit of {MAX_LINE_BYTES >> 20} MB. "
                f"{FORMATS} Text needs one row on each line."
            )
        unended = len(block) - 1 - max(block.rfind(b"\n"), block.rfind(b"\r")) if end else unended + len(block)
        line += block.count(b"\n")
        yield block
        block = file.read(MAX_LINE_BYTES)
