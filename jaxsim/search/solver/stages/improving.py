"""The third stage. In a round, each worker improves a copy of the plan, and those are merged."""

import functools
import math
import time
from typing import Any

import jax
import numpy as np
from numpy.typing import NDArray

from jaxsim.bits import bitmaps
from jaxsim.runtime.memory import available_memory
from jaxsim.search.solver.improve.annealing import temperature
from jaxsim.search.solver.improve.merging import Paths, merge
from jaxsim.search.solver.improve.neighbourhoods import (
    MAX_LENGTH,
    MOST_MEMBERS,
    SHARE_BITS,
    Draw,
    Timetable,
)
from jaxsim.search.solver.improve.schedules import improve
from jaxsim.search.solver.spacetime.cells import NOWHERE
from jaxsim.search.solver.spacetime.reservations import NUM_PLANES
from jaxsim.search.solver.stages.instance import Instance, Shapes, Stage, Turn
from jaxsim.search.solver.stages.listing import Listing, is_puzzle
from jaxsim.xla.groups import items_at_once

_MOST_LANES, _MOST_ATTEMPTS = 4096, 2**15  # side by side, and in one round
_FIRST_ATTEMPTS = 32
_LEAST_LENGTH, _SPARE_STEPS = 64, 8
# A round first builds its reservations, and lasts long enough for that to be a small part of it.
_LEAST_OVER_SET_UP = 12
_BYTES_PER_SECOND = 10**9  # at which fresh memory is cleared, as a first guess at that set-up
_MEMORY_SHARE = 4

_pack = jax.jit(bitmaps.pack)


def improving(instance: Instance) -> Stage | None:
    """The stage for an instance that has a plan, unless its reservations would be too large."""
    assert instance.best is not None
    length = max(1 << (len(instance.best.cells) + _SPARE_STEPS).bit_length(), _LEAST_LENGTH)
    if (
        length > MAX_LENGTH
        or worker_bytes(instance.shapes, length) > available_memory() // _MEMORY_SHARE
    ):
        return None
    return Improving(instance, instance.best, length)


def worker_bytes(shapes: Shapes, length: int) -> int:
    """Mostly the reservations, and a few copies of the paths."""
    return length * (NUM_PLANES * math.prod(shapes.size) // 8 + 16 * shapes.slots)


class Improving:
    def __init__(self, instance: Instance, plan: Paths, length: int) -> None:
        self._instance = instance
        cells = instance.padded(plan.cells, NOWHERE).take(range(length), axis=0, mode="clip")
        self._plan = Paths(cells, instance.padded(plan.costs))
        self._distances = instance.padded(np.asarray(instance.distances))
        margins = [
            (0, to - side)
            for to, side in zip(instance.shapes.size, instance.walls.shape, strict=True)
        ]
        self._free: Any = np.pad(~instance.walls, margins)
        self._bytes = worker_bytes(instance.shapes, length)
        self._lanes = 1 << (min(items_at_once(self._bytes, 1), _MOST_LANES).bit_length() - 1)
        self._attempts = 0
        self._set_up_seconds = self._bytes / _BYTES_PER_SECOND
        self._seconds_per_attempt: float | None = None

    def compile(self) -> None:
        compiled = self._instance.budget.compiled
        if self._free.dtype == bool:
            self._free = compiled(_pack, self._free)(self._free)
            draws = Draw(*np.zeros((len(Draw._fields), _MOST_ATTEMPTS), np.int32))
            self._improve = compiled(improve, self._lanes, self._table(), 0, draws, 0)

    def advance(self, turn: Turn) -> Stage | None:
        instance = self._instance
        if not (count := self._round_size(turn)):
            return None
        workers = min(turn.workers, max(available_memory() // _MEMORY_SHARE // self._bytes, 1))
        workers = workers if self._lanes == 1 else 1
        started = time.perf_counter()
        draws = [self._draws(count) for _ in range(workers)]
        plans = list(turn.map(functools.partial(self._round, count), draws))
        while len(plans) > 1:
            plans = [*turn.map(merge, plans[::2], plans[1::2]), *plans[len(plans) // 2 * 2 :]]
        self._plan = plans[0]
        instance.offer(self._plan)
        self._time_round(count, time.perf_counter() - started)
        self._attempts += workers * count
        instance.iterations += 1
        return Listing(instance) if is_puzzle(instance) else self

    def _table(self) -> Timetable:
        return Timetable(self._free, self._distances, *self._plan)

    def _round(self, count: int, draws: Draw) -> Paths:
        return Paths(
            *jax.device_get(self._improve(self._table(), len(self._instance.starts), draws, count))
        )

    def _round_size(self, turn: Turn) -> int:
        """The attempts of each worker, or 0 if no round fits in the time that is left."""
        budget = self._instance.budget
        if not budget.is_timed:
            count = max(len(self._instance.starts), budget.round_size)
        elif (room := budget.seconds_left() - self._set_up_seconds) <= 0:
            return 0
        elif self._seconds_per_attempt is None:
            count = _FIRST_ATTEMPTS
        else:
            seconds = max(turn.seconds, _LEAST_OVER_SET_UP * self._set_up_seconds)
            count = int(min(seconds, room * 0.8) / self._seconds_per_attempt)
            count = min(count, 4 * self._attempts)
        return min(-(-count // self._lanes) * self._lanes, _MOST_ATTEMPTS)

    def _time_round(self, count: int, seconds: float) -> None:
        # The first round is so short that it is nearly all set-up.
        is_first = self._seconds_per_attempt is None
        self._set_up_seconds = seconds if is_first else min(self._set_up_seconds, seconds)
        self._seconds_per_attempt = max(seconds - self._set_up_seconds, seconds / 2) / count

    def _draws(self, count: int) -> Draw:
        instance, rng = self._instance, self._instance.rng
        delays: NDArray[Any] = (self._plan.costs - self._distances)[: len(instance.starts)]
        weights = np.sqrt(delays)
        heat = temperature(instance.budget.progress(instance.iterations), self._attempts, delays)
        sizes = np.minimum(rng.integers(2, MOST_MEMBERS + 1, count), len(delays))
        draws = Draw(
            agent=rng.choice(len(delays), count, p=weights / weights.sum()),
            share=rng.integers(-(2**SHARE_BITS), 2**SHARE_BITS, count).clip(0),
            size=sizes,
            first=rng.integers(sizes) * rng.integers(2, size=count),
            allowance=rng.exponential(heat, count),
            seed=rng.integers(2**30, size=count),
        )
        padded = np.zeros((len(draws), _MOST_ATTEMPTS), np.int32)
        padded[:, :count] = draws
        return Draw(*padded)
