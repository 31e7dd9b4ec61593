"""A bound on the compiled programs that JAX keeps in memory."""

import functools
import gc
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeVar

import jax
from jax.extend.backend import get_backend

T = TypeVar("T")

# On a CPU, a large program keeps about 25 MB and 400 memory mappings. Linux allows a process 65,530
# of those, and XLA crashes when it gets no more.
_MOST_PROGRAMS, _MOST_MAPPINGS = 48, 40_000
_MAPPINGS = Path("/proc/self/maps")


def releasing_compilations(jobs: Iterable[T]) -> Iterator[T]:
    """The `jobs`. Between two of them, JAX forgets its programs if the jobs have compiled many."""
    kept = _num_programs()
    for job in jobs:
        if _num_programs() - kept > _MOST_PROGRAMS or _is_crowded(_num_programs()):
            _release()
            kept = _num_programs()
        yield job


def make_room_to_compile() -> None:
    """For a function that users may call in a loop, with a new closure or shape each time."""
    if _is_crowded(_num_programs()):
        _release()


def _release() -> None:
    jax.clear_caches()
    gc.collect()


@functools.lru_cache(maxsize=1)  # the file is long, so it is read only after a compilation
def _is_crowded(num_programs: int) -> bool:
    return _MAPPINGS.exists() and _MAPPINGS.read_bytes().count(b"\n") > _MOST_MAPPINGS


def _num_programs() -> int:
    return len(get_backend().live_executables())
