"""A file's bytes as text, a block at a time."""

import codecs
import io
import math
import re
from collections.abc import Iterator
from itertools import dropwhile, islice
from typing import IO

import charset_normalizer

from nextstop.checkins.validation.rules import MAX_LINE_BYTES, quoted
from nextstop.errors import NextstopError

FORMATS = "Give CSV, TSV, Parquet or JSON Lines, gzipped or not."
_NAME_THE_ENCODING = (
    "Save it as UTF-8, or name its code page with --encoding: cp1252 is Western European, cp1250 Central European, "
    "cp1251 Cyrillic, cp932 Japanese, gb18030 Chinese."
)
_UNICODE = {"utf_8": "utf_8_sig", "utf_16": "utf_16", "utf_32": "utf_32"}  # and the codec that drops the mark
_MARK = re.compile(rb"\xef\xbb\xbf|\xff\xfe(\0\0)?|(\0\0)?\xfe\xff")
_GARBLED = 0.45  # by charset-normalizer's measure
_FEW = 6  # characters beyond ASCII, too few to judge by: a lone € or ° has that measure too
_OTHER_FORMATS = {
    b"PK\x03\x04": "a spreadsheet or a zip archive. Save the sheet as CSV, or unpack the archive",
    b"\xd0\xcf\x11\xe0": "an Excel workbook. Save the sheet as CSV",
    b"SQLite format 3": "an SQLite database. Export the table as CSV",
}


def check_encoding(encoding: str | None) -> str | None:
    try:
        return None if encoding is None else io.TextIOWrapper(io.BytesIO(), encoding).encoding
    except LookupError:
        raise NextstopError(f"--encoding: there is no encoding {quoted(encoding)}. Give one such as cp1250.") from None


def open_text(name: str, file: IO[bytes], code_page: str | None) -> io.TextIOWrapper:
    """Unicode, or else text in the code page, with every line end as a line feed.

    Ids and coordinates are too little prose for the library's own ranking, which takes even UTF-8 for Korean.
    """
    sample = _sample(name, file)
    fits = charset_normalizer.from_bytes(sample, cp_isolation=[*_UNICODE, "cp1252"], threshold=math.inf)
    if unicode := [fit.encoding for fit in fits if sample and fit.encoding in _UNICODE]:
        encoding = _UNICODE[unicode[0]]
    elif code_page or any(fit.chaos < _GARBLED or len({byte for byte in sample if byte > 127}) < _FEW for fit in fits):
        encoding = code_page or ("cp1252" if sample else "utf_8")
    else:
        raise NextstopError(f"{name} is not text in Unicode or cp1252. {_NAME_THE_ENCODING} {FORMATS}")
    if sample or code_page:
        _check_throughout(name, file, encoding)
    file.seek(0)
    return io.TextIOWrapper(file, encoding)


def _sample(name: str, file: IO[bytes]) -> bytes:
    """The byte-order mark, or else the first words that are not ASCII. A few stray bytes do not spoil UTF-8."""
    beyond_ascii: Iterator[bytes] = dropwhile(bytes.isascii, byte_blocks(name, file))
    start = b"".join(islice(beyond_ascii, 2))
    if mark := _MARK.match(start):
        return mark[0]
    words = [word for word in dict.fromkeys(re.findall(rb"[A-Za-z\x80-\xff]+", start)) if not word.isascii()]
    whole = [word for word in words if word.decode(errors="replace").encode() == word]
    return b" ".join(whole if 2 * len(whole) >= len(words) else words)


def _check_throughout(name: str, file: IO[bytes], encoding: str) -> None:
    line = 1
    file.seek(0)
    try:
        for text in codecs.iterdecode(byte_blocks(name, file), encoding):
            line += text.count("\n")
    except UnicodeError as error:
        line += error.object[: error.start].count(b"\n") if isinstance(error, UnicodeDecodeError) else 0
        raise NextstopError(
            f"{name} line {line} is not text in {encoding.removesuffix('_sig')}. "
            "The file may be cut short, or joined from two encodings. Mend that line, or export it again as UTF-8."
        ) from None


def line_blocks(text: IO[str], chars: int) -> Iterator[str]:
    """Yield the rest of the text in whole lines, each with its line feed."""
    while block := text.read(chars) + text.readline():
        yield block if block.endswith("\n") else block + "\n"


def byte_blocks(name: str, file: IO[bytes]) -> Iterator[bytes]:
    """Yield the content in blocks. An endless line is refused as it arrives, before it can fill the memory."""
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
