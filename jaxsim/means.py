"""Means with their confidence intervals. A metric may be missing, or a ratio of two totals."""

import statistics
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

CONFIDENCE = 0.95
_QUANTILE = (1 + CONFIDENCE) / 2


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


class Estimate(NamedTuple):
    """A mean of nothing is None, and a mean of one sample has no interval."""

    mean: float | None
    low: float | None
    high: float | None


def estimate(samples: Samples) -> Estimate:
    """The interval is Wilson's for bools, and else Student's. A ratio's error is linearized."""
    from scipy.special import stdtrit  # it would slow the start of every command

    (values, counts), weights, mean = samples, samples.weights, samples.mean
    count = int((known := weights > 0).sum())
    if mean is not None and values.dtype == bool and counts is None:
        return estimate_share(mean, count)
    if mean is None or count == 1:
        return Estimate(mean, None, None)
    errors = (values[known].astype(float) - mean) * weights[known] / weights[known].mean()
    radius = float(stdtrit(count - 1, _QUANTILE) * errors.std(ddof=1) / count**0.5)
    return Estimate(mean, mean - radius, mean + radius)


def estimate_share(share: float, count: int) -> Estimate:
    """Wilson's interval, for a `share` of `count` trials."""
    spread = statistics.NormalDist().inv_cdf(_QUANTILE) ** 2 / count
    centre = (share + spread / 2) / (1 + spread)
    radius = (spread * (share * (1 - share) + spread / 4)) ** 0.5 / (1 + spread)
    return Estimate(
        share, centre - radius if share > 0 else 0.0, centre + radius if share < 1 else 1.0
    )
