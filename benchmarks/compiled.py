"""A trial of a JAX function, with its compilation timed apart."""

import functools
import time
from collections.abc import Callable
from typing import Any

import jax

from benchmarks.worker import Trial


def compiled_trial(function: Callable[..., Any], args: tuple[Any, ...], work: int) -> Trial:
    args = jax.block_until_ready(args)
    started = time.perf_counter()
    compiled = jax.jit(function).lower(*args).compile()
    seconds = time.perf_counter() - started
    again = functools.partial(compiled_trial, function, args, work)
    return Trial(lambda: jax.block_until_ready(compiled(*args)), work, seconds, again)
