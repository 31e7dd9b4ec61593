"""Orders that are released at given times, once each, and queue outside a pool that is full."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxsim import distance_fields

USUAL_STEPS = 256  # the default time limit of orders that have no times
_MOST_STEPS = 2**31 - 1


class Timetable(NamedTuple):
    """The M orders by their times, and those of one time as they are listed."""

    indices: Array  # int32 [M]: each one's place in the list
    times: Array  # int32 [M]
    ends: Array  # int32 [M]: how many orders have this time or an earlier one
    default_steps: Array  # int32 []: the time limit, unless the user gives one


class Outside(NamedTuple):
    """The numbers of a timetable's orders that have not entered the pool, each int32 []."""

    queued: Array
    unreleased: Array


@jax.jit
def timetable_of(times: Array, default_steps: Array) -> Timetable:
    indices = jnp.argsort(times, stable=True).astype(jnp.int32)
    ends = jnp.searchsorted(times[indices], times[indices], side="right").astype(jnp.int32)
    return Timetable(indices, times[indices].astype(jnp.int32), ends, default_steps)


def released(outside: Outside, timetable: Timetable, time: Array) -> Outside:
    """With the orders of `time` in the queue. The cost does not depend on their number."""
    first = len(timetable.times) - outside.unreleased
    is_due = (outside.unreleased > 0) & (timetable.times[first] <= time)
    count = jnp.where(is_due, timetable.ends[first] - first, 0)
    return Outside(outside.queued + count, outside.unreleased - count)


def enough_steps(
    maps: Sequence[np.ndarray], listed: np.ndarray, times: np.ndarray, turning: bool, delay: float
) -> int:
    """A time limit within which one robot could serve all orders, even if it began after the last.

    No way between two stops is longer than the one through the first stop of all, so one search
    of each map bounds them, in whatever sequence the orders `listed` [M, E, 2] are served.
    """
    rows, cols = listed[listed[..., 0] >= 0].T
    fields = (np.asarray(distance_fields(walls, listed[0, :1]))[0] for walls in maps)
    moves = max(int(far.max()) + 2 * int((far[rows, cols] + 1).sum()) for far in fields)
    steps = moves * (1 + turning) / max(1 - delay, 0.01)
    return min(int(times.max()) + USUAL_STEPS + math.ceil(steps), _MOST_STEPS)
