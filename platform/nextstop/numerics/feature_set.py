"""Named features."""

import math

import numpy as np
from numpy.typing import NDArray

from nextstop.numerics.kernels import kernel, single

_ROOT_OF_HALF = 0x3F3504F3  # its bits


class FeatureSet:
    """Features that a kernel writes by name, none of them negative.

    Each is declared with its unit: the policy sees `log(1 + value / unit)`, so differences below a unit fade.

    >>> features = FeatureSet(visits=1) + FeatureSet(distance_km=0.5)
    >>> (records := features.zeros(1))["distance_km"] = 1.5
    >>> take_logs(values := features.values_of(records)[0], features.units)
    >>> np.exp(values).round(3).tolist()
    [1.0, 4.0]
    """

    def __init__(self, **units: float) -> None:
        self.names, self._declared = tuple(units), units
        self.dtype = np.dtype([(name, "f4") for name in units])
        self.units = np.array(list(units.values()), np.float32)

    def __add__(self, other: "FeatureSet") -> "FeatureSet":
        return FeatureSet(**self._declared, **other._declared)

    def zeros(self, count: int) -> NDArray[np.void]:
        """Return empty records, sooner than `np.zeros`, which goes through the fields."""
        return np.frombuffer(bytearray(count * self.dtype.itemsize), self.dtype)

    def values_of(self, records: NDArray[np.void]) -> NDArray[np.float32]:
        """Return the records' own memory as numbers, with a last axis for the features."""
        return np.frombuffer(records, np.float32).reshape(*records.shape, len(self.names))


@kernel
def take_logs(values: NDArray[np.float32], units: NDArray[np.float32]) -> None:
    """Turn as many values as there are units into what the policy sees, in place."""
    for at in range(len(units)):
        values[at] = _log(single(1) + values[at] / units[at])


@kernel
def _log(value: float) -> float:
    """To single precision, from 1 up. Unlike with `math.log`, the processor can take many at a time."""
    bits = np.float32(value).view(np.int32) - _ROOT_OF_HALF
    mantissa: float = np.int32((bits & 0x7FFFFF) + _ROOT_OF_HALF).view(np.float32)  # type: ignore[assignment]
    ratio = (mantissa - single(1)) / (mantissa + single(1))
    square = ratio * ratio
    series = single(2) + square * (single(2 / 3) + square * (single(2 / 5) + square * single(2 / 7)))
    exponent = single(np.int32(bits) >> 23)  # type: ignore[arg-type]
    return exponent * single(math.log(2)) + ratio * series


@kernel
def padded(length: int) -> int:
    """Return a length in whole vectors of the processor. A loop takes what is left over one by one."""
    return (length + 15) // 16 * 16
