"""Whole columns of ids, texts, flags and positions. Each function marks the rows that it cannot accept."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from nextstop.checkins.findings import Note
from nextstop.checkins.validation import rules
from nextstop.checkins.validation.rules import Cause
from nextstop.checkins.validation.source_file import SourceFile, mask

Floats = NDArray[np.float64]


def trimmed(values: pa.Array) -> pa.Array:
    """Return the column as text without the spaces around it, and with "" for null."""
    return pc.utf8_trim_whitespace(values.cast(pa.large_string())).fill_null("")


def read_ids(source: SourceFile, column: str) -> pa.Array:
    values = source.columns[column]
    if pa.types.is_floating(values.type):  # what pandas makes of whole numbers once one is missing
        numbers = values.to_numpy(zero_copy_only=False)
        exact = rules.is_exact_id(numbers)
        source.reject(~exact & ~np.isnan(numbers), Cause.INEXACT_ID, column, values)
        values = pa.array(np.where(exact, numbers, 0).astype(np.int64), mask=~exact)
    ids = trimmed(values)
    lengths = pc.utf8_length(ids).to_numpy()
    source.reject(lengths == 0, Cause.NO_ID, column)
    source.reject(lengths > rules.MAX_ID_CHARS, Cause.LONG_ID, column, ids)
    source.notes[column] = None
    if len(odd := ids.filter(pc.match_substring_regex(ids, r"^\d+\.0$|^\d[.,]\d+E\+\d+$"))):
        source.notes[column] = Note(
            "ids",
            f"Some values of {column}, such as {rules.quoted(odd[0])}, look like numbers that another program has "
            "rewritten. They are read as written, so they match no other spelling. Export ids as text.",
        )
    return ids


def read_texts(source: SourceFile, column: str) -> pa.Array:
    if column not in source.columns:
        return pa.nulls(len(source.lines), pa.large_string())
    # One spelling for an accent, which macOS stores as a separate character.
    texts = pc.utf8_normalize(trimmed(source.columns[column]), "NFC")
    texts = pc.if_else(pc.is_in(texts, pa.array(list(rules.EMPTY_MARKS))), None, texts)
    source.reject(mask(pc.greater(pc.utf8_length(texts), rules.MAX_TEXT_CHARS)), Cause.LONG_TEXT, column, texts)
    return texts


def read_flags(source: SourceFile, column: str) -> pa.Array:
    texts = read_texts(source, column)
    flags = pa.array(list(rules.FLAGS.values())).take(pc.index_in(pc.utf8_lower(texts), pa.array(list(rules.FLAGS))))
    source.reject(mask(texts.is_valid()) & mask(flags.is_null()), Cause.NOT_A_FLAG, column, texts)
    return flags


def read_positions(source: SourceFile) -> tuple[Floats, Floats]:
    """Latitudes and longitudes, with NaN where a row gives none or is bad."""
    cells = source.columns
    if "latitude" in cells:
        pair = cells["latitude"], cells["longitude"]
    elif "position" in cells:
        halves = pc.extract_regex(trimmed(cells["position"]), r"(?s)^\(?(?P<north>[^,]*),?(?P<east>.*?)\)?$")
        pair = halves.field("north"), halves.field("east")
    else:
        return np.full(len(source.lines), np.nan), np.full(len(source.lines), np.nan)
    latitudes = _degrees(source, "latitude", pair[0])
    longitudes = _degrees(source, "longitude", pair[1])
    source.reject(np.isnan(latitudes) != np.isnan(longitudes), Cause.HALF_POSITION)
    source.reject(rules.is_null_island(latitudes, longitudes), Cause.NULL_ISLAND)
    return np.where(source.good, latitudes, np.nan), np.where(source.good, longitudes, np.nan)


def to_numbers(texts: pa.Array) -> Floats:
    """Numbers with a decimal point or comma and no thousands separator. NaN where a text is none."""
    for sign, plain in rules.NUMBER_SIGNS.items():
        texts = pc.replace_substring(texts, sign, plain)
    numbers = pc.if_else(pc.match_substring_regex(texts, rules.NUMBER), texts, None).cast(pa.float64())
    return numbers.to_numpy(zero_copy_only=False)


def _degrees(source: SourceFile, column: str, values: pa.Array) -> Floats:
    limit, beyond = rules.DEGREES[column]
    if pa.types.is_floating(values.type):
        degrees = values.cast(pa.float64()).to_numpy(zero_copy_only=False)
    else:
        values = trimmed(values)
        degrees = to_numbers(pc.utf8_rtrim(values, "°"))
        source.reject(np.isnan(degrees) & mask(pc.not_equal(values, "")), Cause.NOT_A_NUMBER, column, values)
    source.reject(np.abs(degrees) > limit, beyond, column, values)
    return degrees
