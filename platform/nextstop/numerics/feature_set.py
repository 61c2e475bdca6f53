"""Named features."""

import numpy as np
from numpy.typing import NDArray


class FeatureSet:
    """Features that a kernel writes by name, none of them negative.

    Each is declared with its unit: the policy sees `log(1 + value / unit)`, so differences below a unit fade.

    >>> features = FeatureSet(visits=1) + FeatureSet(distance_km=0.5)
    >>> (records := features.zeros(1))["distance_km"] = 1.5
    >>> np.exp(features.take_logs(features.values_of(records))).round(3).tolist()
    [[1.0, 4.0]]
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

    def take_logs(self, values: NDArray[np.float32]) -> NDArray[np.float32]:
        """Turn values into what the policy sees, in place, and return them."""
        values /= self.units
        values += 1  # `np.log1p` takes several times as long
        return np.log(values, out=values)
