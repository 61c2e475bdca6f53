"""What every format gives: a table whose columns are not yet chosen or read."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from nextstop.checkins.findings import Note
from nextstop.checkins.validation.rules import Cause


class RawBatch(NamedTuple):
    columns: list[pa.Array]
    lines: np.ndarray
    broken: pa.Array | None = None  # for a row that could not be split, what to show of it; else null


class RawTable(NamedTuple):
    headers: list[str]
    read: Callable[[list[int]], Iterator[RawBatch]]  # the columns with these indexes
    unit: str = "row"
    header_line: int | None = None  # if there is one, empty rows and the header again are not data
    broken_by: Cause = Cause.FIELD_COUNT
    notes: tuple[Note, ...] = ()
