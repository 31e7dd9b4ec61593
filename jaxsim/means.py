"""Means of metrics, some of which are missing, and some of which are ratios of two totals."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Samples(NamedTuple):
    """One metric in some episodes. NaN is missing."""

    values: NDArray[Any]  # [episodes]
    counts: NDArray[Any] | None = None  # [episodes]: the things that each value is a mean of

    @classmethod
    def joined(cls, parts: Iterable["Samples"]) -> "Samples":
        values, counts = zip(*parts, strict=True)
        return cls(np.concatenate(values), None if counts[0] is None else np.concatenate(counts))

    @property
    def weights(self) -> NDArray[np.float64]:
        """[episodes], and 0 where a value is missing."""
        return np.where(np.isnan(self.values), 0.0, 1 if self.counts is None else self.counts)

    @property
    def mean(self) -> float | None:
        """None for a mean of nothing."""
        weights = self.weights
        if not (known := weights > 0).any():
            return None
        return float(np.average(self.values[known].astype(float), weights=weights[known]))
