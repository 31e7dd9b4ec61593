"""Compiled programs on disk: where they are kept, their limit, and the repair of damaged ones."""

import contextlib
import functools
import glob
import os
import re
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import platformdirs
from jax.experimental.compilation_cache import compilation_cache

_MOST_BYTES = 2**30
# JAX's warning names the program, whose entries are the files `<program>-<hash>-cache`.
_UNREADABLE = re.compile(r"Error reading persistent compilation cache entry for '([^']*)'")


def keep_compilations() -> None:
    """Keep what JAX compiles from now on on disk, so that later processes need not compile it.

    The commands do this themselves, and share the cache. It is in the user's cache folder, under
    `jaxsim-grid`, and this call trims it to 1 GiB. If JAX's `jax_compilation_cache_dir` is set,
    that folder is used instead, and nothing in it is deleted.
    """
    own = platformdirs.user_cache_path("jaxsim-grid")
    chosen = jax.config.values["jax_compilation_cache_dir"]
    if chosen in (None, str(own)):
        jax.config.update("jax_compilation_cache_dir", str(own))
        trim_cache(own, _MOST_BYTES)
        _on_unreadable_entry(lambda program: _remove_entries(own, program) or _advise(own))
    else:
        # Other programs may share the user's folder.
        _on_unreadable_entry(lambda program: _advise(chosen))
    if "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS" not in os.environ:
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.1)
    # JAX looks for its cache only once, and it may have compiled something already.
    compilation_cache.reset_cache()


def trim_cache(folder: Path, most_bytes: int) -> None:
    """Delete the entries that have gone unused for longest, until the rest fit.

    JAX's own `jax_compilation_cache_max_size` reads the whole folder for each new entry, and fails
    on entries that were written without it.
    """
    entries = []
    for path in folder.glob("*-cache"):
        with contextlib.suppress(OSError):  # another process may be trimming too
            status = path.stat()
            entries.append((max(status.st_atime, status.st_mtime), status.st_size, path))
    total = 0
    for _, size, path in sorted(entries, reverse=True):
        if (total := total + size) > most_bytes:
            with contextlib.suppress(OSError):
                path.unlink()


def _remove_entries(folder: Path, program: str) -> bool:
    """False if none could be deleted."""
    entries = list(folder.glob(f"{glob.escape(program)}-*-cache"))
    try:
        for path in entries:
            path.unlink(missing_ok=True)
    except OSError:
        return False
    return bool(entries)


def _on_unreadable_entry(handle: Callable[[str], object]) -> None:
    """JAX warns of a cache entry that was cut short, compiles again, and leaves the entry there."""
    show_others = getattr(warnings.showwarning, "_others", warnings.showwarning)

    def show(message: Warning | str, *args: Any, **kwargs: Any) -> None:
        if unreadable := _UNREADABLE.match(str(message)):
            handle(unreadable[1])
        else:
            show_others(message, *args, **kwargs)

    warnings.filterwarnings("always", _UNREADABLE.pattern)
    vars(show)["_others"] = show_others  # so that another call replaces this, and does not wrap it
    warnings.showwarning = show


@functools.cache  # once is enough
def _advise(folder: Path | str) -> None:
    fault = f"the compilation cache is damaged, which slows every start. Delete the folder {folder}"
    print(f"jaxsim: warning: {fault}", file=sys.stderr)
