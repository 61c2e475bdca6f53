"""Writing a table for people and other programs: Parquet or CSV, by the file's name."""

from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from nextstop.errors import NextstopError
from nextstop.files.atomic import staged

_FORMULA = r"^(\s*[=+\-@])"


def check_table_file(path: Path, force: bool) -> None:
    if not path.name.lower().endswith((".parquet", ".csv", ".csv.gz")):
        raise NextstopError(f"{path} names no format. End its name in .parquet, .csv or .csv.gz.")
    if path.is_dir() or (path.exists() and not force):
        raise NextstopError(f"{path} exists. Name another file{'' if path.is_dir() else ', or add --force'}.")


def write_table(path: Path, schema: pa.Schema, batches: Iterable[pa.RecordBatch], before_formula: str) -> int:
    """Whole or not at all, and for the owner's eyes only. Return the number of rows.

    In CSV, text that a spreadsheet would run as a formula gets `before_formula` in front.
    """
    rows, is_parquet = 0, path.suffix.lower() == ".parquet"
    try:
        with staged(path.parent, [path.name]) as stage:
            (draft := stage / path.name).touch(mode=0o600)
            with (
                pa.output_stream(draft, "gzip" if path.suffix.lower() == ".gz" else None) as file,
                (pa.parquet.ParquetWriter if is_parquet else pa.csv.CSVWriter)(file, schema) as writer,
            ):
                for batch in batches:
                    writer.write_batch(batch if is_parquet else _inert(batch, before_formula))
                    rows += len(batch)
    except OSError as error:
        raise NextstopError(f"Cannot write {path}: {error.strerror or error}.") from None
    return rows


def _inert(batch: pa.RecordBatch, mark: str) -> pa.RecordBatch:
    columns = [
        pc.replace_substring_regex(column, _FORMULA, rf"{mark}\1") if pa.types.is_string(column.type) else column
        for column in batch.columns
    ]
    return pa.record_batch(columns, schema=batch.schema)
