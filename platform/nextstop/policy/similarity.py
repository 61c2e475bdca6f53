"""How alike two categories are."""

import codecs
import functools
import io
import math
import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from nextstop.errors import NextstopError

WordVectors = dict[str, NDArray[np.float32]]


class CategorySimilarity:
    """The cosine of the categories' mean word vectors or, where one has none, of the sets of their words."""

    def __init__(self, word_vectors: WordVectors) -> None:
        self.word_vectors = word_vectors
        self.between = functools.lru_cache(maxsize=1 << 16)(self._between)

    def _between(self, a: str | None, b: str | None) -> float:
        if a is None or b is None:
            return 0.0
        words = words_of(a), words_of(b)
        known = [[self.word_vectors[word] for word in each if word in self.word_vectors] for each in words]
        if all(known):
            u, v = (np.array(vectors, np.float64).sum(0) for vectors in known)
            return float(u @ v) / (math.sqrt((u @ u) * (v @ v)) or 1.0)
        return len(set(words[0]) & set(words[1])) / math.sqrt(len(words[0]) * len(words[1]))


def words_of(category: str) -> list[str]:
    return sorted(set(re.findall(r"\w+", category.casefold()))) or [category]


def read_word_vectors(path: str | Path, categories: Iterable[str]) -> WordVectors:
    """Return the vectors of the categories' words, from a GloVe text file, gzipped or not."""
    wanted = {word.encode() for category in categories for word in words_of(category)}
    vectors: WordVectors = {}
    widths: set[int] = set()
    try:
        with io.BufferedReader(pa.input_stream(path)) as lines:
            for line in lines:
                word, _, numbers = line.removeprefix(codecs.BOM_UTF8).partition(b" ")
                if word in wanted or not widths:
                    vector = np.array(numbers.split(), np.float32)
                    widths.add(len(vector) if np.isfinite(vector).all() else 0)
                if word in wanted:
                    vectors[word.decode()] = vector
    except OSError as error:
        raise NextstopError(f"Cannot read the word vectors in {path}: {error}") from None
    except ValueError:
        widths.add(0)
    if len(widths) != 1 or 0 in widths:
        raise NextstopError(
            f"{path} is not a GloVe text file. Each line must be a word, then as many numbers as the rest."
        )
    return vectors
