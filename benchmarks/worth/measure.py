"""A trial without some pieces, timed in turn with the whole one."""

import contextlib
import statistics
import time
from collections.abc import Iterator
from unittest.mock import patch

import jax

from benchmarks.check_accelerator import differences
from benchmarks.worker import Trial
from benchmarks.worth.pieces import Patches

_LEAST_ROUNDS = 5
_LEAST_SECONDS = 0.4


@contextlib.contextmanager
def patched(patches: Patches) -> Iterator[None]:
    """JAX forgets its traces on both sides, since it cannot tell that they have changed."""
    with contextlib.ExitStack() as stack:
        for name, plain in patches.items():
            stack.enter_context(patch(f"jaxsim.{name}", plain))
        jax.clear_caches()
        stack.callback(jax.clear_caches)
        yield


def without(patches: Patches, whole: Trial) -> Trial:
    """It must give the same results."""
    assert whole.again is not None
    with patched(patches):
        plain = whole.again()
    if wrong := differences(whole.run(), plain.run()):
        raise AssertionError(f"without {', '.join(patches)}, these differ: {wrong}")
    return plain


def time_over(trial: Trial, other: Trial) -> float:
    """The median of the rounds' ratios."""
    ratios, end = [], time.perf_counter() + _LEAST_SECONDS
    while len(ratios) < _LEAST_ROUNDS or time.perf_counter() < end:
        ratios.append(_seconds(trial) / _seconds(other))
    return statistics.median(ratios)


def _seconds(trial: Trial) -> float:
    started = time.perf_counter()
    trial.run()
    return time.perf_counter() - started
