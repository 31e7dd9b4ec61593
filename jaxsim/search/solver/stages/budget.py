"""The solver's limits, and its clock."""

import math
import time
from typing import Any

import jax

from jaxsim.runtime.cpu_time import cpu_time

_USED_SHARE = 0.98  # of the time limit, since a slice may take longer than it was expected to


class Budget:
    def __init__(self, time_limit: float, max_iterations: float, round_size: int) -> None:
        self.time_limit, self.max_iterations = time_limit, max_iterations
        self.round_size = round_size  # the fewest attempts in a round, if it is not timed
        self.compile_seconds = 0.0
        self.reserved = 0.0  # seconds, for what follows the search
        self.stopped = False
        self._started, self._cpu_started = time.perf_counter(), cpu_time()
        self._programs: dict[Any, Any] = {}

    @property
    def is_timed(self) -> bool:
        """If it is not, no result may depend on the machine's speed or on its number of cores."""
        return self.time_limit < math.inf

    def seconds(self) -> float:
        """Since the start, without those of compilation."""
        return time.perf_counter() - self._started - self.compile_seconds

    def cpu_seconds(self) -> float:
        return cpu_time() - self._cpu_started

    def seconds_left(self) -> float:
        return 0 if self.stopped else _USED_SHARE * self.time_limit - self.reserved - self.seconds()

    def progress(self, iterations: int) -> float:
        """From 0 to 1: how much of the nearer limit is used."""
        spent = self.seconds()
        return max(spent / (spent + max(self.seconds_left(), 0)), iterations / self.max_iterations)

    def compiled(self, function: Any, *args: Any) -> Any:
        """The clock stops meanwhile, so no other thread may be at work."""
        name = function, *(getattr(leaf, "shape", leaf) for leaf in jax.tree.leaves(args))
        if name not in self._programs:
            started, cpu_started = time.perf_counter(), cpu_time()
            self._programs[name] = function.lower(*args).compile()
            self.compile_seconds += time.perf_counter() - started
            self._cpu_started += cpu_time() - cpu_started
        return self._programs[name]
