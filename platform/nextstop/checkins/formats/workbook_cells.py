"""A program that turns a workbook on standard input into JSON. Its argument is the bytes of memory that it may take."""

import contextlib
import io
import json
import resource
import sys

from python_calamine import CalamineWorkbook, SheetVisibleEnum


def _text(cell: object) -> str:
    """Excel keeps 15 digits. Longer numbers get an exponent, so that none passes for an exact id."""
    if isinstance(cell, int | float) and not isinstance(cell, bool):
        return format(cell, ".15G" if abs(cell) < 1e15 else ".14E")
    return str(cell)


if __name__ == "__main__":
    with contextlib.suppress(ValueError):  # the limit is lower already
        resource.setrlimit(resource.RLIMIT_AS, (int(sys.argv[1]),) * 2)
    book, sheets = CalamineWorkbook.from_filelike(io.BytesIO(sys.stdin.buffer.read())), {}
    for name in (sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible):
        if rows := book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False):
            sheets[name] = [list(map(_text, row)) for row in rows]
    sys.stdout.write(json.dumps(sheets))
