"""Named features."""

import numpy as np
import torch
from numpy.typing import NDArray


class FeatureSet:
    """Features that a kernel writes by name, none of them negative.

    Each is declared with its unit: the policy sees `log(1 + value / unit)`, so differences below a unit fade.
    """

    def __init__(self, **units: float) -> None:
        self.names = tuple(units)
        self.dtype = np.dtype([(name, "f4") for name in units])
        self._scales = 1 / torch.tensor(list(units.values()), dtype=torch.float32)

    def logs(self, records: NDArray[np.void]) -> torch.Tensor:
        """Records as a tensor with one more axis, for the features."""
        values = records.view(np.float32).reshape(*records.shape, len(self.names))
        return (torch.from_numpy(values) * self._scales).log1p_()

    def values(self, logs: NDArray[np.floating], name: str) -> NDArray[np.float32]:
        """One feature in its own units again, from an array whose last axis starts with this set."""
        index = self.names.index(name)
        return np.expm1(logs[..., index], dtype=np.float32) / float(self._scales[index])
