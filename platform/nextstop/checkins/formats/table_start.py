"""Where the table starts in a CSV or TSV file, what separates its fields, and what its columns are."""

import csv
import re
from itertools import islice
from statistics import mode
from typing import IO, NamedTuple

from nextstop.checkins.formats.headers import Headers
from nextstop.checkins.formats.public_layouts import LAYOUTS
from nextstop.checkins.validation.rules import MAX_TEXT_CHARS
from nextstop.errors import NextstopError

_SEPARATORS = "\t,;|"
_LINES_SEARCHED = 100
_ENOUGH_KNOWN = 9  # columns, as in an export: no text in a row below such a header can outdo it
_QUOTED = re.compile(rf'(?<![^{_SEPARATORS}\n])"(?:[^"]++|"")*+"(?![^{_SEPARATORS}\n])')


class TableStart(NamedTuple):
    line: int  # of the first row of data, from 1
    separator: str
    headers: list[str]
    found: dict[str, int]  # the product's columns, and their indexes
    layout: str | None = None  # the public layout that stands in for a header


def find_table(name: str, text: IO[str], wanted: Headers) -> TableStart:
    """The header is the line that names the most known columns. What is above it is a title."""
    top = _top_lines(text)
    rows = {separator: [_cells(line, separator) for line in top] for separator in _SEPARATORS}
    known, _, separator, index = max(
        (min(len(set(filter(wanted.knows, row))), _ENOUGH_KNOWN), -index, separator, index)
        for separator in _SEPARATORS
        for index, row in enumerate(rows[separator])
    )
    if known < 2 and (start := _find_layout(name, rows, wanted)):
        return start
    if known < 2:  # the first row as wide as most
        separator = max(_SEPARATORS, key=lambda separator: _usual_width(rows[separator]))
        width = _usual_width(rows[separator])
        index = next((index for index, row in enumerate(rows[separator]) if len(row) == width and any(row)), 0)
    headers = [cell.strip() for cell in rows[separator][index]]
    if known < 2 and any(re.search(r"\d[-.:/]\d|^\d+$", cell) for cell in headers):  # a row of data: do not show it
        example = "poi_id,latitude,longitude" if wanted.catalogue else "user_id,poi_id,timestamp,latitude,longitude"
        raise NextstopError(
            f"{name} line {index + 1}: there is no header, and the rows are in no known layout. "
            f"Add a first line that names the columns, such as {example}."
        )
    found = wanted.choose(headers, f"{name} line {index + 1}")
    headers = _as_wide_as_the_rows(headers, rows[separator][index + 1 :])
    return TableStart(index + 2, separator, headers, found)


def _top_lines(text: IO[str]) -> list[str]:
    """The first lines, without the further lines of a quoted value, which could pass for rows."""
    top = "".join(islice(text, _LINES_SEARCHED)) + text.read(2 * MAX_TEXT_CHARS)  # to the end of a value
    top = _QUOTED.sub(lambda value: re.sub(r"\n.*", "\n", value[0]), top)
    return top.split("\n")[:_LINES_SEARCHED]


def _find_layout(name: str, rows: dict[str, list[list[str]]], wanted: Headers) -> TableStart | None:
    for layout in LAYOUTS:
        for separator in _SEPARATORS:
            full = [index for index, row in enumerate(rows[separator]) if len(row) == len(layout.cells)]
            if not any(layout.fits(rows[separator][index]) for index in full):
                continue
            if not any(re.match(r"-?\d", cell) for cell in rows[separator][full[0]]):
                return None  # a header in unknown words, which may put the columns in another order
            if layout.catalogue != wanted.catalogue:
                holds, remedy = ("places", "--places") if layout.catalogue else ("check-ins", "DATA")
                raise NextstopError(f"{name} holds {holds}, in the layout of {layout.title}. Give it as {remedy}.")
            # A damaged first row is still a row, to be counted; a title has no separator.
            first = next(index for index, row in enumerate(rows[separator]) if sum(map(bool, row)) > 1)
            headers = list(layout.cells)
            found = {header: index for index, header in enumerate(headers)}
            return TableStart(first + 1, separator, headers, found, layout.title)
    return None


def _as_wide_as_the_rows(headers: list[str], rows: list[list[str]]) -> list[str]:
    """Some exports end every row with a separator but not the header, and some the reverse."""
    width = _usual_width(rows) or len(headers)
    if any(headers[width:]) or any(any(row[len(headers) :]) for row in rows if len(row) == width):
        return headers
    return (headers + [""] * width)[:width]


def _usual_width(rows: list[list[str]]) -> int:
    return mode([len(row) for row in rows if any(row)] or [0])


def _cells(line: str, separator: str) -> list[str]:
    text = line[: csv.field_size_limit() - 1].rstrip("\n")
    return next(csv.reader([text], delimiter=separator, skipinitialspace=True), [])
