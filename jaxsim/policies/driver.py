"""The one loop that drives an episode from the host, in pieces, so that progress can be shown."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import jax

from jaxsim.runtime.cpu_time import cpu_time

T = TypeVar("T")
OnProgress = Callable[[float], None]  # it is told the share of the work that is done

_SECONDS_PER_PIECE = 0.1
_MAX_STEPS_PER_PIECE = 256


class Driven(NamedTuple):
    last: Any  # what the last piece gave
    setup_seconds: float
    piece_seconds: list[float]  # without the watching
    cpu_seconds: float

    @property
    def seconds(self) -> float:
        return self.setup_seconds + sum(self.piece_seconds)


def drive(
    begin: Callable[[], T],
    play_piece: Callable[[T, int, int], T],
    num_steps: int,
    on_progress: OnProgress,
    is_done: Callable[[T], bool] = lambda carry: False,
    watch: Callable[[int, T], bool] | None = None,
) -> Driven:
    """Play `num_steps`, or until `is_done`. `play_piece(carry, start, stop)` plays some of them.

    `watch(step, carry)` sees the start, and then every step for as long as it returns true. Once
    nobody watches, the pieces grow until each takes a noticeable time.
    """
    started, cpu_started = time.perf_counter(), cpu_time()
    carry = jax.block_until_ready(begin())
    setup_seconds, piece_seconds = time.perf_counter() - started, list[float]()
    step, length = 0, 1
    while True:
        if watch is not None and not watch(step, carry):
            watch = None
        if step >= num_steps or is_done(carry):
            return Driven(carry, setup_seconds, piece_seconds, cpu_time() - cpu_started)
        started, stop = time.perf_counter(), min(step + length, num_steps)
        carry = jax.block_until_ready(play_piece(carry, step, stop))
        piece_seconds.append(time.perf_counter() - started)
        on_progress((step := stop) / num_steps)
        if watch is None and piece_seconds[-1] < _SECONDS_PER_PIECE:
            length = min(2 * length, _MAX_STEPS_PER_PIECE)
