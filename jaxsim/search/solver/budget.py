"""The solver's limits, its clock, and one scenario's share of them."""

import math
import time
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from jaxsim.runtime.cpu_time import cpu_time

_USED_SHARE = 0.99  # of the time limit, since a round may take longer than it was expected to


class Budget:
    def __init__(self, time_limit: float, max_iterations: float, round_size: int) -> None:
        self.time_limit, self.max_iterations = time_limit, max_iterations
        self.round_size = round_size  # the fewest attempts in a round, if it is not timed
        self.reserved = 0.0  # seconds, for what follows the search
        self.stopped = False
        self._started, self._cpu_started = time.perf_counter(), cpu_time()

    @property
    def is_timed(self) -> bool:
        """If it is not, no result may depend on the machine's speed or on its number of cores."""
        return self.time_limit < math.inf

    def seconds(self) -> float:
        return time.perf_counter() - self._started

    def cpu_seconds(self) -> float:
        return cpu_time() - self._cpu_started

    def seconds_left(self) -> float:
        return 0 if self.stopped else _USED_SHARE * self.time_limit - self.reserved - self.seconds()


class Turn(NamedTuple):
    """What one scenario may use."""

    budget: Budget
    end: float  # on the budget's clock
    cores: int
    map: Callable[..., Iterable[Any]]  # as the built-in one, on those cores
    on_gain: Callable[[], None]

    @property
    def searchers(self) -> int:
        """How many cores may search at once, in a race whose winner differs from run to run."""
        return self.cores if self.budget.is_timed else 1

    def seconds_left(self) -> float:
        return min(self.budget.seconds_left(), self.end - self.budget.seconds())
