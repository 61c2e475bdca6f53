"""Named features."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray


class FeatureSet:
    """Features that a kernel writes by name, none of them negative.

    Each is declared with its unit: the policy sees `log(1 + value / unit)`, so differences below a unit fade.
    """

    def __init__(self, **units: float) -> None:
        self.names = tuple(units)
        self.dtype = np.dtype([(name, "f4") for name in units])
        self.units = np.array(list(units.values()), np.float32)

    def zeros(self, count: int) -> NDArray[np.void]:
        """Quicker than `np.zeros`, which goes through the fields."""
        return np.frombuffer(bytearray(count * self.dtype.itemsize), self.dtype)

    def logs(self, batch: Sequence[NDArray[np.void]]) -> NDArray[np.float32]:
        """Arrays of records as one array, (batch, records, features)."""
        values = np.array([records.view(np.float32) for records in batch]).reshape(len(batch), -1, len(self.names))
        return self._logs_of(values)

    def logs_in_place(self, records: NDArray[np.void]) -> NDArray[np.float32]:
        """(records, features), in the records' own memory."""
        return self._logs_of(np.frombuffer(records, np.float32).reshape(len(records), -1))

    def _logs_of(self, values: NDArray[np.float32]) -> NDArray[np.float32]:
        values /= self.units
        values += 1  # `np.log1p` takes several times as long
        return np.log(values, out=values)
