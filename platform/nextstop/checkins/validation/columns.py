"""Whole columns of ids, texts and flags. Each distinct value is checked once, and its rows are marked if it is bad."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nextstop.checkins.records import unwrapped_category
from nextstop.checkins.rows import encoded
from nextstop.checkins.validation import rules
from nextstop.checkins.validation.rules import Cause
from nextstop.checkins.validation.source_file import TEXT, Mask, SourceFile, mask

_DOUBTFUL_ID = r"^(\d+\.0+|\d([.,]\d+)?[Ee]\+\d+|null|nan|None|undefined)$"


class Distinct:
    """A column's distinct values, and each row's index among them."""

    def __init__(self, source: SourceFile, column: str) -> None:
        self.source, self.column = source, column
        absent: tuple[np.ndarray, pa.Array] = np.zeros(len(source.good), np.int8), pa.nulls(1, TEXT)
        self.codes, self.values = encoded(source.table[column]) if column in source.headers else absent

    def reject(self, bad: Mask, cause: Cause) -> None:
        if bad.any():
            shown = pa.DictionaryArray.from_arrays(self.codes, pc.utf8_slice_codeunits(trimmed(self.values), 0, 80))
            self.source.reject(bad[self.codes], cause, self.column, shown)

    def reject_nested(self) -> None:
        self.reject(mask(pc.match_substring_regex(self.values.cast(TEXT), rf"^{rules.NESTED}[\[{{]")), Cause.NESTED)

    def texts(self) -> pa.Array:
        # One spelling for an accent, which macOS stores as a separate character.
        texts = pc.utf8_normalize(trimmed(self.values), "NFC")
        if self.column in ("name", "zone"):
            self.reject_nested()
        elif self.column == "category" and pc.any(pc.match_substring_regex(texts, r"^[\[{]")).as_py():
            texts = pa.array(map(unwrapped_category, texts.to_pylist()), TEXT)
        self.reject(mask(pc.greater(pc.utf8_length(texts), rules.MAX_TEXT_CHARS)), Cause.LONG_TEXT)
        return pc.if_else(is_among(texts, rules.EMPTY_MARKS), None, texts)

    def as_column(self, checked: pa.Array) -> pa.DictionaryArray:
        again = checked.dictionary_encode()
        return pa.DictionaryArray.from_arrays(again.indices.take(self.codes), again.dictionary, safe=False)


def read_ids(distinct: Distinct) -> pa.DictionaryArray:
    values = distinct.values
    if pa.types.is_floating(values.type):  # what pandas makes of whole numbers once one is missing
        exact = rules.is_exact_id(numbers := values.to_numpy(zero_copy_only=False))
        distinct.reject(~exact & ~np.isnan(numbers), Cause.INEXACT_ID)
        values = pa.array(np.where(exact, numbers, 0).astype(np.int64), mask=~exact)
    ids = trimmed(values)
    distinct.reject(is_among(ids, rules.NO_IDS), Cause.NO_ID)
    distinct.reject(pc.utf8_length(ids).to_numpy() > rules.MAX_ID_CHARS, Cause.LONG_ID)
    distinct.reject_nested()
    if len(odd := ids.filter(pc.match_substring_regex(ids, _DOUBTFUL_ID))):
        distinct.source.note(
            "ids",
            f"Some values of {distinct.column}, such as {rules.quoted(odd[0])}, look like numbers or gaps "
            "that another program has rewritten. As written, they match no other spelling. Export ids as text.",
        )
    return distinct.as_column(ids)


def read_texts(distinct: Distinct) -> pa.DictionaryArray:
    return distinct.as_column(distinct.texts())


def read_flags(distinct: Distinct) -> pa.Array:
    texts = distinct.texts()
    flags = pa.array(list(rules.FLAGS.values())).take(pc.index_in(pc.utf8_lower(texts), pa.array(list(rules.FLAGS))))
    distinct.reject(mask(texts.is_valid()) & mask(flags.is_null()), Cause.NOT_A_FLAG)
    return flags.take(distinct.codes)


def trimmed(values: Any) -> Any:
    """Return a column as text without the spaces around it, and with "" for null."""
    return pc.utf8_trim_whitespace(values.cast(TEXT)).fill_null("")


def is_among(texts: Any, marks: Iterable[str]) -> Mask:
    return mask(pc.is_in(texts, pa.array(list(marks), TEXT)))


def to_numbers(texts: pa.Array) -> np.ndarray:
    """Return numbers with a decimal point or comma and no thousands separator, and NaN where a text is none."""
    for sign, plain in rules.NUMBER_SIGNS.items():
        texts = pc.replace_substring(texts, sign, plain)
    numbers = pc.if_else(pc.match_substring_regex(texts, rules.NUMBER), texts, None).cast(pa.float64())
    return numbers.to_numpy(zero_copy_only=False)
