"""The compiled programs that JAX keeps in memory: not too many, and none of outdated code."""

import functools
import gc
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import jax
from jax.extend.backend import get_backend
from jax.tree_util import PyTreeDef

from jaxsim.inputs.fingerprints import fingerprint

T = TypeVar("T")

# On a CPU, a large program keeps about 25 MB and 400 memory mappings. Linux allows a process 65,530
# of those, and XLA crashes when it gets no more.
_MOST_PROGRAMS, _MOST_MAPPINGS = 48, 40_000
_MAPPINGS = Path("/proc/self/maps")

_MOST_TRACED = 1024
_traced: list[tuple[Any, str]] = []  # code that JAX may have traced, and its fingerprint then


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


def forget_edited_code(*code: type | PyTreeDef) -> None:
    """JAX knows code by its identity, and would play the old values of the globals that it reads.

    So it forgets its programs if a class, or the static part of a pytree, has changed since.
    """
    now = [(each, fingerprint(_static_part(each))) for each in code]
    is_edited = any(old != new and known == each for each, new in now for known, old in _traced)
    if is_edited or len(_traced) > _MOST_TRACED:
        _release()
        _traced.clear()
    _traced.extend(pair for pair in now if pair not in _traced)


def _static_part(code: Any) -> Any:
    if isinstance(code, PyTreeDef):
        return code.node_data(), list(map(_static_part, code.children()))
    return code


def _release() -> None:
    jax.clear_caches()
    gc.collect()


@functools.lru_cache(maxsize=1)  # the file is long, so it is read only after a compilation
def _is_crowded(num_programs: int) -> bool:
    return _MAPPINGS.exists() and _MAPPINGS.read_bytes().count(b"\n") > _MOST_MAPPINGS


def _num_programs() -> int:
    return len(get_backend().live_executables())
