"""Where the table starts in a text file or a sheet, what separates its fields, and what its columns are."""

import csv
import re
from statistics import mode
from typing import NamedTuple

from nextstop.checkins.findings import Note
from nextstop.checkins.formats.headers import Headers
from nextstop.checkins.formats.public_layouts import LAYOUTS, FileLayout
from nextstop.errors import NextstopError

LINES_SEARCHED = 100
_SEPARATORS = "\t,;|"
_ENOUGH_KNOWN = 9  # columns, as in an export: no text in a row below such a header can outdo it
_QUOTED = re.compile(rf'(?<![^{_SEPARATORS}\n])"(?:[^"]++|"")*+"(?![^{_SEPARATORS}\n])')
TopRows = dict[str, list[list[str]]]  # the first lines, as each separator would split them


class TableStart(NamedTuple):
    line: int  # of the first row of data, from 1
    header_line: int
    separator: str
    headers: list[str]
    notes: tuple[Note, ...] = ()


def top_rows(top: str) -> TopRows:
    """Split the start of a text, without the further lines of a quoted value, which could pass for rows."""
    top = "\n".join(top.split("\n", 20 * LINES_SEARCHED)[: 20 * LINES_SEARCHED])
    top = _QUOTED.sub(lambda value: re.sub(r"\n.*", "\n", value[0]), top)
    lines = [[line[: csv.field_size_limit() - 1]] for line in top.split("\n")[:LINES_SEARCHED]]
    return {
        each: [next(csv.reader(line, delimiter=each, skipinitialspace=True)) for line in lines] for each in _SEPARATORS
    }


def find_table(name: str, rows: TopRows, wanted: Headers) -> TableStart:
    """Return the table below the line that names the most known columns. What is above that line is a title."""
    known, _, separator, index = max(
        (min(len(set(filter(wanted.knows, row))), _ENOUGH_KNOWN), -index, separator, index)
        for separator in rows
        for index, row in enumerate(rows[separator])
    )
    if known < 2 and (start := _find_layout(name, rows, wanted)):
        return start
    if known < 2:  # the first row as wide as most
        separator = max(rows, key=lambda separator: _usual_width(rows[separator]))
        width = _usual_width(rows[separator])
        index = next((index for index, row in enumerate(rows[separator]) if len(row) == width and any(row)), 0)
    headers, below = [cell.strip() for cell in rows[separator][index]], rows[separator][index + 1 :]
    if known < 2 and any(re.search(r"\d[-.:/]\d|^\d+$", cell) for cell in headers):  # a row of data: do not show it
        example = "poi_id,latitude,longitude" if wanted.catalogue else "user_id,poi_id,timestamp,latitude,longitude"
        raise NextstopError(
            f"{name} line {index + 1}: there is no header, and the rows are in no known layout. "
            f"Name its {len(headers)} columns in order with --header, as in --header {example}."
        )
    # Some exports end every row with a separator but not the header, and some the reverse.
    width = _usual_width(below) or len(headers)
    if not any(headers[width:]) and not any(any(row[len(headers) :]) for row in below if len(row) == width):
        headers = (headers + [""] * width)[:width]
    return TableStart(index + 2, index + 1, separator, headers)


def _find_layout(name: str, rows: TopRows, wanted: Headers) -> TableStart | None:
    given = [FileLayout("--header", wanted.given, "(?s).*", wanted.catalogue)] if wanted.given else []
    for layout, separator in ((layout, separator) for layout in [*given, *LAYOUTS] for separator in rows):
        full = [row for row in rows[separator] if len(row) == len(layout.headers)]
        if not any(re.fullmatch(layout.shape, "\t".join(map(str.strip, row))) for row in full):
            continue
        if layout in given and _usual_width(rows[separator]) != len(layout.headers):
            continue
        if layout not in given and not any(re.match(r"-?\d", cell) for cell in full[0]):
            return None  # a header in unknown words, which may put the columns in another order
        if layout.catalogue != wanted.catalogue:
            holds, remedy = ("places", "--places") if layout.catalogue else ("check-ins", "DATA")
            raise NextstopError(f"{name} holds {holds}, in the layout of {layout.title}. Give it as {remedy}.")
        # A damaged first row is still a row, to be counted; a title has no separator.
        line = next((line for line, row in enumerate(rows[separator], 1) if sum(map(bool, row)) > 1), 1)
        note = f"With no header, columns follow the layout of {layout.title}: {', '.join(layout.headers)}."
        return TableStart(line, line, separator, layout.headers, (Note("columns", note),))
    return None


def _usual_width(rows: list[list[str]]) -> int:
    return mode([len(row) for row in rows if any(row)] or [0])
