"""Plain loops, compiled by Numba and kept on disk. A damaged or full cache costs only time."""

import contextlib
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import numba
from numba.core.caching import FunctionCache

# Numba's types are its own, so a compiled function takes and gives any that NumPy has.
_Compiler = Callable[[Callable[..., Any]], Callable[..., Any]]
compiled: _Compiler = numba.njit(nogil=True, error_model="numpy")
inlined: _Compiler = numba.njit(inline="always")  # a call would count references to its arrays


class _Cache(FunctionCache):
    def load_overload(self, *args: Any, **kwargs: Any) -> Any:
        try:
            return super().load_overload(*args, **kwargs)  # type: ignore[no-untyped-call]
        except Exception:  # a damaged file may raise anything
            with contextlib.suppress(OSError):
                self.flush()  # type: ignore[no-untyped-call]
            return None

    def save_overload(self, *args: Any, **kwargs: Any) -> None:
        with contextlib.suppress(Exception):
            super().save_overload(*args, **kwargs)  # type: ignore[no-untyped-call]


def kept_on_disk(function: Callable[..., Any]) -> Callable[..., Any]:
    """`compiled`, once for all processes. What it calls is compiled into it."""
    # Numba would notice a change to the function's own file only, so its name tells of the others.
    here, own = Path(__file__), Path(function.__code__.co_filename)
    sources = *sorted(own.parent.glob("*.py")), here, here.parent / "costs" / "poses.py"
    version = f"{zlib.crc32(b''.join(map(Path.read_bytes, sources))):08x}"
    entries = f"{own.stem}.{function.__qualname__}_*.nb[ic]"
    function.__qualname__ += f"_{version}"
    dispatcher: Any = compiled(function)
    with contextlib.suppress(RuntimeError, OSError):  # no folder can be written
        dispatcher._cache = cache = _Cache(function)  # type: ignore[no-untyped-call]
        for path in Path(cache.cache_path).glob(entries):
            if version not in path.name:
                path.unlink()
    return cast("Callable[..., Any]", dispatcher)
