"""A file's bytes as text, a block of whole lines at a time."""

import io
import math
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO

import charset_normalizer

from nextstop.checkins.findings import Note
from nextstop.checkins.validation import rules
from nextstop.errors import NextstopError

FORMATS = "Give CSV, TSV, JSON, Parquet or .xlsx, packed with gzip, zstd or bzip2 or not at all."
_NAME_THE_ENCODING = (
    "Mend that line, or name the file's code page with --encoding: cp1252 is Western European, "
    "cp1250 Central European, cp1251 Cyrillic, cp932 Japanese, gb18030 Chinese."
)
_MARK = re.compile(rb"\xef\xbb\xbf|\xff\xfe(\0\0)?|(\0\0)?\xfe\xff")
_UNICODE = {"utf_8": "utf_8_sig", "utf_32": "utf_32", "utf_16": "utf_16"}  # and the codec that drops the mark
_MOJIBAKE = re.compile("Ã[\xa0-¿]|â€")  # UTF-8 that was read as cp1252
_GARBLED = 0.9  # by charset-normalizer's measure


def check_encoding(encoding: str | None) -> str | None:
    try:
        return None if encoding is None else io.TextIOWrapper(io.BytesIO(), encoding).encoding
    except LookupError:
        raise NextstopError(
            f"--encoding: there is no encoding {rules.quoted(encoding)}. Give one such as cp1250."
        ) from None


class TextFile:
    """Unicode, or else text in the code page, with every line end as a line feed. It can be read many times."""

    def __init__(self, name: str, reopen: Callable[[], IO[bytes]], code_page: str | None) -> None:
        self.name, self._reopen = name, reopen
        sample = _beyond_ascii(reopen())
        # Ids and coordinates are too little prose for the library's own ranking, which takes some UTF-8 for cp1252.
        fits = charset_normalizer.from_bytes(sample, cp_isolation=[*_UNICODE, "cp1252"], threshold=math.inf)
        unicode = [_UNICODE[fit.encoding] for fit in fits if sample and fit.encoding in _UNICODE]
        western = [fit.encoding for fit in fits if sample and fit.chaos < _GARBLED and not _MOJIBAKE.search(str(fit))]
        self._encoding = next(filter(None, [*unicode, code_page, *western, "utf_8_sig"]))
        note = Note("encoding", "Text that is not Unicode is read as cp1252. If it looks wrong, give --encoding.")
        self.notes = (note,) if self._encoding == "cp1252" and not code_page else ()
        with self.open() as text:
            self.top = text.read(2 * rules.MAX_LINE_CHARS)
        if not self.top.strip():
            raise NextstopError(f"{name} is empty. Export or copy it again.")
        if re.search(r"(?s)[\x00-\x08].?[\x00-\x08]", self.top[:40]):
            raise NextstopError(f"{name} is not text in a known encoding. {FORMATS} Save text as UTF-8.")

    @contextmanager
    def open(self) -> Iterator[IO[str]]:
        try:
            yield io.TextIOWrapper(self._reopen(), self._encoding)
        except UnicodeError:
            where, encoding = self._first(lambda line: "\ufffd" in line), self._encoding.removesuffix("_sig")
            raise NextstopError(f"{where} is not text in {encoding}. {_NAME_THE_ENCODING}") from None

    def blocks(self, chars: int, first_line: int = 1) -> Iterator[str]:
        """Yield whole lines from that one on. An endless line is refused as it arrives, before it fills the memory."""
        with self.open() as text:
            for _ in range(first_line - 1):
                text.readline(rules.MAX_LINE_CHARS)
            while block := text.read(chars) + text.readline(most := rules.MAX_LINE_CHARS):
                if len(block) - block.rfind("\n", 0, -1) > most:
                    where = self._first(lambda line: len(line) >= most)
                    raise NextstopError(f"{where} is longer than the limit of 1 MB. Text needs a row on each line.")
                yield block if block.endswith("\n") else block + "\n"

    def _first(self, is_wanted: Callable[[str], bool]) -> str:
        text = io.TextIOWrapper(self._reopen(), self._encoding, "replace")
        lines = enumerate(iter(lambda: text.readline(rules.MAX_LINE_CHARS), ""), 1)
        return next((f"{self.name} line {number}" for number, line in lines if is_wanted(line)), self.name)


def _beyond_ascii(file: IO[bytes]) -> bytes:
    """Return the byte-order mark, or else the first lines that are not ASCII."""
    while (block := file.read(most := rules.MAX_LINE_CHARS) + file.readline(most)).isascii():
        if len(block) < most or not re.search(rb"[\r\n]", block):
            return b""
    whole = block.rstrip(bytes(range(128, 256))) if len(block) == 2 * most else block  # it may end within a character
    return (
        mark[0]
        if (mark := _MARK.match(block))
        else b"\n".join(line for line in whole.splitlines() if not line.isascii())
    )
