"""The variants of the studies that know them beforehand."""

import bisect
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

Variant = dict[str, Any]  # the settings that a study varies, by their full keys

_DIVISIONS = 12  # of a simplex's side, so that halves, thirds and quarters are on the lattice


def grid_variants(grids: Sequence[Mapping[str, Sequence[Any]]]) -> Iterator[Variant]:
    for grid in grids:
        for values in itertools.product(*grid.values()):
            yield dict(zip(grid, values, strict=True))


def simplex_variants(keys: tuple[str, str, str]) -> Iterator[Variant]:
    """Return the centre, then always the point farthest from those before, so that any number cover the triangle."""
    lattice = [(a, b, _DIVISIONS - a - b) for a in range(_DIVISIONS + 1) for b in range(_DIVISIONS + 1 - a)]
    point = (_DIVISIONS // 3, _DIVISIONS // 3, _DIVISIONS // 3)
    gaps: dict[tuple[int, int, int], list[int]] = {each: [] for each in lattice}  # squared, the nearest first
    for _ in lattice:
        yield {key: share / _DIVISIONS for key, share in zip(keys, point, strict=True)}
        for other, own in gaps.items():
            bisect.insort(own, sum((a - b) ** 2 for a, b in zip(other, point, strict=True)))
        point = max(gaps, key=gaps.__getitem__)
