"""A file's bytes as text, a block at a time."""

import io
import math
import re
from collections import deque
from collections.abc import Iterator
from itertools import dropwhile, islice
from typing import IO

import charset_normalizer
from charset_normalizer.utils import iana_name

from nextstop.checkins.rules import MAX_LINE_BYTES, quoted
from nextstop.errors import NextstopError

FORMATS = "Give CSV, TSV, Parquet or JSON Lines, gzipped or not."
_NAME_THE_ENCODING = (
    "Save it as UTF-8, or name its code page with --encoding: cp1252 is Western European, cp1250 Central European, "
    "cp1251 Cyrillic, cp932 Japanese, gb18030 Chinese."
)
_UNICODE = ["utf_8", "utf_16", "utf_32"]
_GARBLED = 0.2  # by charset-normalizer's measure
_OTHER_FORMATS = {
    b"PK\x03\x04": "a spreadsheet or a zip archive. Save the sheet as CSV, or unpack the archive",
    b"\xd0\xcf\x11\xe0": "an Excel workbook. Save the sheet as CSV",
    b"SQLite format 3": "an SQLite database. Export the table as CSV",
}


def check_encoding(encoding: str | None) -> str | None:
    try:
        return None if encoding is None else iana_name(encoding)
    except ValueError:
        raise NextstopError(f"--encoding: there is no encoding {quoted(encoding)}. Give one such as cp1250.") from None


def open_text(name: str, file: IO[bytes], code_page: str | None) -> io.TextIOWrapper:
    """Unicode, or else text in the code page, with every line end as a line feed.

    Ids and coordinates are too little prose for the library's own ranking, which takes even UTF-8 for Korean.
    """
    tried = [*_UNICODE, code_page or "cp1252"]
    fits = charset_normalizer.from_bytes(_sample(name, file), cp_isolation=tried, threshold=math.inf)
    fit = min(fits, key=lambda each: each.encoding not in _UNICODE, default=None)
    if fit is None or (fit.encoding not in _UNICODE and not code_page and fit.chaos > _GARBLED):
        raise NextstopError(f"{name} is not text in Unicode or {tried[-1]}. {_NAME_THE_ENCODING} {FORMATS}")
    file.seek(0)
    return io.TextIOWrapper(file, "utf_8_sig" if fit.encoding == "utf_8" else fit.encoding)


def _sample(name: str, file: IO[bytes]) -> bytes:
    """Whole characters from where the file first leaves ASCII. The rest is checked for overlong lines."""
    blocks = byte_blocks(name, file)
    beyond_ascii: Iterator[bytes] = dropwhile(bytes.isascii, blocks)
    sample = b"".join(islice(beyond_ascii, 2))
    deque(blocks, maxlen=0)
    if len(sample) < 2 * MAX_LINE_BYTES:
        return sample
    return sample[: next((end for end in range(len(sample), 0, -4) if sample[end - 4 : end].isascii()), None)]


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
