"""A program that turns a workbook on standard input into JSON. Its argument is the bytes of memory that it may take."""

import contextlib
import io
import json
import resource
import sys

from python_calamine import CalamineWorkbook, SheetVisibleEnum

if __name__ == "__main__":
    with contextlib.suppress(ValueError):  # the limit is lower already
        resource.setrlimit(resource.RLIMIT_AS, (int(sys.argv[1]),) * 2)
    book, sheets = CalamineWorkbook.from_filelike(io.BytesIO(sys.stdin.buffer.read())), {}
    for name in (sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible):
        if rows := book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False):
            # Excel keeps 15 digits. Longer numbers get an exponent, so that none passes for an exact id.
            sheets[name] = [
                [f"{cell:.15G}" if type(cell) in (int, float) else str(cell) for cell in row] for row in rows
            ]
    sys.stdout.write(json.dumps(sheets))
