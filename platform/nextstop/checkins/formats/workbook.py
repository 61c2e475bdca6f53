"""Excel workbooks. calamine unpacks a sheet whole, so it does that in a process whose memory is limited."""

import json
import subprocess
import sys
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa

from nextstop.checkins.formats.headers import Headers
from nextstop.checkins.formats.raw_table import RawBatch, RawTable
from nextstop.checkins.formats.table_start import LINES_SEARCHED, find_table
from nextstop.checkins.validation import rules
from nextstop.checkins.validation.source_file import TEXT
from nextstop.errors import NextstopError

_PROGRAM = str(Path(__file__).with_name("workbook_cells.py"))


def split_workbook(name: str, file: IO[bytes], wanted: Headers) -> RawTable:
    """Return the one visible sheet that has the needed columns."""
    tables, refusals = {}, []
    for sheet, rows in _sheets(name, file).items():
        try:
            start = find_table(where := f"{name}, sheet {rules.quoted(sheet)},", {"": rows[:LINES_SEARCHED]}, wanted)
            wanted.choose(start.headers, len(start.headers), f"{where} row {start.header_line}")
            tables[rules.quoted(sheet)] = start, rows[start.line - 1 :]
        except NextstopError as error:
            refusals.append((-len(rows), str(error)))
    if not tables:
        raise NextstopError(min(refusals)[1] if refusals else f"{name} is empty. Export or copy it again.")
    if len(tables) > 1:
        raise NextstopError(f"{name} has a table in the sheets {', '.join(tables)}. Save each in a file of its own.")
    ((start, rows),) = tables.values()

    def read(indexes: list[int]) -> Iterator[RawBatch]:
        yield RawBatch([pa.array([row[at] for row in rows], TEXT) for at in indexes], start.line + np.arange(len(rows)))

    return RawTable(start.headers, read, "row", start.header_line, notes=start.notes)


def _sheets(name: str, file: IO[bytes]) -> dict[str, list[list[str]]]:
    with suppress(zipfile.BadZipFile, subprocess.SubprocessError), zipfile.ZipFile(file) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise NextstopError(f"{name} is a zip archive, but no .xlsx workbook. Unpack it, or save the sheet as CSV.")
        if sum(member.file_size for member in archive.infolist()) <= rules.MAX_WORKBOOK_BYTES:
            file.seek(0)
            command = [sys.executable, "-P", _PROGRAM, str(4 * rules.MAX_WORKBOOK_BYTES)]
            return json.loads(subprocess.run(command, input=file.read(), capture_output=True, check=True).stdout)
    raise NextstopError(
        f"{name} is damaged, or is a workbook over the limit of 512 MB unpacked. Save the sheet as CSV."
    )
