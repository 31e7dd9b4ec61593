"""Policies measured on the same episodes, with confidence intervals."""

from collections.abc import Sequence
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsim._episodes import Episodes, play_episodes
from jaxsim.batch import Batch
from jaxsim.policy import Policy
from jaxsim.train._keys import evaluation_key

CONFIDENCE = 0.95


class Estimate(NamedTuple):
    mean: float
    low: float | None
    high: float | None


def play_parts(
    seed: int, batch: Batch[Any, Any], policy: Policy, parts: Sequence[Any]
) -> list[Episodes]:
    """One episode in each world, for each params in `parts`.

    The scenarios depend on the seed and the task, and not on the policy or the devices.
    """
    return [
        play_episodes(evaluation_key(seed, index), batch, policy, params)
        for index, params in enumerate(parts)
    ]


def estimates(played: list[Episodes]) -> dict[str, Estimate]:
    values = [episodes.metrics for episodes in played]
    return {name: estimate(np.concatenate([each[name] for each in values])) for name in values[0]}


def estimate(values: NDArray[Any]) -> Estimate:
    """The mean of `values` [episodes]. The interval is Wilson's for bools, else Student's."""
    count, mean = len(values), float(values.mean(dtype=float))
    if values.dtype == bool:
        weight = NormalDist().inv_cdf((1 + CONFIDENCE) / 2) ** 2 / count
        centre = (mean + weight / 2) / (1 + weight)
        radius = np.sqrt(weight * mean * (1 - mean) + weight**2 / 4) / (1 + weight)
        low, high = np.clip([centre - radius, centre + radius], [0, mean], [mean, 1]).tolist()
        return Estimate(mean, low, high)
    if count == 1:
        return Estimate(mean, None, None)
    radius = _students_t(count - 1) * values.std(ddof=1, dtype=float) / count**0.5
    return Estimate(mean, mean - float(radius), mean + float(radius))


def _students_t(freedom: int) -> float:
    """The two-sided critical value. For t = √freedom · tan θ, θ has density cos^(freedom - 1)."""
    # Past 12 standard deviations there is nothing left to integrate.
    edges = np.linspace(0, min(np.pi / 2, 12 / freedom**0.5), 10_001)
    mass = np.cumsum(np.cos((edges[1:] + edges[:-1]) / 2) ** (freedom - 1))
    return float(freedom**0.5 * np.tan(np.interp(CONFIDENCE, mass / mass[-1], edges[1:])))
