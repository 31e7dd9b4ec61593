"""Plain loops, compiled by Numba and kept on disk. A damaged or full cache costs only time."""

import contextlib
import functools
import logging
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.extending import intrinsic

from jaxsim.search.costs import poses

# Numba's types are its own, so a compiled function takes and gives any that NumPy has.
_Compiler = Callable[[Callable[..., Any]], Callable[..., Any]]
_njit: Any = functools.partial(numba.njit, nogil=True, error_model="numpy")
_inner: Any = functools.partial(_njit, _nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True)
compiled: _Compiler = _njit()
inlined: _Compiler = numba.njit(inline="always")  # a call would count references to its arrays
# These allocate nothing and count no references, and only compiled code can call them.
hot: _Compiler = _inner()
tiny: _Compiler = _inner(forceinline=True)

# An index of this type is not tested for being negative, so a loop over it can be vectorized.
unsigned: Any = np.uint64
whole: Any = np.int64  # Numba compiles a function again for each other type of integer

row_of, col_of = tiny(poses.row_of), tiny(poses.col_of)
layer_of, cell_of = tiny(poses.layer_of), tiny(poses.cell_of)

RANDOM_BITS = 31


@tiny
def random_bits(seed: Any) -> Any:
    """From Knuth's linear congruential generator, whose state is `seed`, uint64 [1]."""
    seed[0] = seed[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return np.int64(seed[0] >> np.uint64(64 - RANDOM_BITS))


@tiny
def below(seed: Any, count: int) -> Any:
    return random_bits(seed) * count >> RANDOM_BITS


def new_seed(rng: np.random.Generator) -> Any:
    return rng.integers(2**63, size=1, dtype=np.uint64)


def _exchange(typing: Any, array: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = context.make_array(array)(context, builder, args[0]).data
        return builder.atomic_rmw("xchg", first, args[1], "seq_cst")

    return numba.int64(array, numba.int64), emit


# `exchange(array, value)` sets the first entry of an int64 array atomically, and gives the old one.
exchange: Any = cast("Any", intrinsic)(_exchange)


class _CheckedFiles(IndexDataCacheFile):
    """Each ends with a checksum, since damaged machine code would end the process."""

    def _dump(self, obj: Any) -> bytes:
        data: bytes = super()._dump(obj)  # type: ignore[no-untyped-call]
        return data + zlib.crc32(data).to_bytes(4)

    def _load_data(self, name: str) -> Any:
        data = Path(self._cache_path, name).read_bytes()
        is_whole = zlib.crc32(data[:-4]).to_bytes(4) == data[-4:]
        return super()._load_data(name) if is_whole else None  # type: ignore[no-untyped-call]


class _Cache(FunctionCache):
    def load_overload(self, *args: Any, **kwargs: Any) -> Any:
        found = None
        try:
            found = super().load_overload(*args, **kwargs)  # type: ignore[no-untyped-call]
        except Exception:  # a damaged file may raise anything
            with contextlib.suppress(OSError):
                self.flush()  # type: ignore[no-untyped-call]
        if found is None:
            _announce()
        return found

    def save_overload(self, *args: Any, **kwargs: Any) -> None:
        with contextlib.suppress(Exception):
            super().save_overload(*args, **kwargs)  # type: ignore[no-untyped-call]


@functools.cache
def _announce() -> None:
    logging.getLogger("jaxsim").warning(
        "Compiling jaxsim's searches for this machine. That takes seconds, once after an install."
    )


def kept_on_disk(function: Callable[..., Any]) -> Callable[..., Any]:
    """`compiled`, once for all processes. What it calls is compiled into it."""
    # Numba would notice a change to the function's own file only, so its name tells of the others.
    own = Path(function.__code__.co_filename)
    sources = *sorted(own.parent.glob("*.py")), Path(__file__), Path(poses.__file__)
    version = f"{zlib.crc32(b''.join(map(Path.read_bytes, sources))):08x}"
    entries = f"{own.stem}.{function.__qualname__}_*.nb[ic]"
    function.__qualname__ += f"_{version}"
    dispatcher: Any = compiled(function)
    with contextlib.suppress(RuntimeError, OSError):  # no folder can be written
        dispatcher._cache = cache = _Cache(function)  # type: ignore[no-untyped-call]
        cache._cache_file.__class__ = _CheckedFiles
        for path in Path(cache.cache_path).glob(entries):
            if version not in path.name:
                path.unlink()
    return cast("Callable[..., Any]", dispatcher)
