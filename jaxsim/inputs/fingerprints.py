"""A checksum of what something is, and not of what it is called.

It tells whether a saved result was made from the same maps, weights, code and programs. It is the
same in every process. Where it errs, it takes equal things for different ones.
"""

import contextlib
import dataclasses
import enum
import functools
import hashlib
import logging
import os
import sys
import types
from collections.abc import Callable, Iterator, Mapping, Set
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxsim.inputs.faults import is_of_library

# Their code is known by its names alone, so that an upgrade does not disown every result.
_FOUNDATIONS = {"jaxsim", "jax", "jaxlib", "flax", "numpy", *sys.stdlib_module_names}
_PLAIN = type(None), int, float, complex, bytes, range, enum.Enum, np.generic, np.dtype
_MAYBE_LOGS = ".csv", ".jsonl", ".log", ".out", ".txt"


def fingerprint(*values: Any) -> str:
    """An object may stand for another by having it as its attribute `_content`.

    Files that may be logs are left out. `Content` tells those from settings and tables.
    """
    return _Digests().fingerprint(values)


class Content:
    """What a player is made from. A text file that it names counts, unless it writes that file.

    A checksum ends in "-" and a hexadecimal mask of the files that were written, if there are any.
    """

    def __init__(self, *values: Any) -> None:
        digests = _Digests()
        self._own, self._texts = digests.fingerprint(values), sorted(digests.maybe_logs)

    def watch(self, *more: Any) -> Callable[[], str]:
        """Call this before playing, and its result afterwards for the checksum."""
        before = list(map(_stamp, self._texts))

        def checksum() -> str:
            written = (_stamp(path) != old for path, old in zip(self._texts, before, strict=True))
            return self._checksum(more, sum(bit << index for index, bit in enumerate(written)))

        return checksum

    def matches(self, checksum: str, *more: Any) -> bool:
        with contextlib.suppress(ValueError):  # someone has edited it
            return checksum == self._checksum(more, int(checksum.partition("-")[2] or "0", 16))
        return False

    def _checksum(self, more: tuple[Any, ...], written: int) -> str:
        read = (path for index, path in enumerate(self._texts) if not written >> index & 1)
        checksum = fingerprint(self._own, *more, *map(text_content, read))
        return f"{checksum}-{written:x}" if written else checksum


def text_content(path: Path) -> bytes:
    """A checksum that is the same for any line ends, or nothing if there is no such file."""
    return _text_content(path, stamp) if (stamp := _stamp(path)) else b""


@functools.lru_cache(maxsize=4096)
def _text_content(path: Path, stamp: object) -> bytes:
    with contextlib.suppress(OSError):
        return hashlib.sha256(b"\n".join(path.read_bytes().splitlines())).digest()
    return b""


def _stamp(path: Path) -> tuple[int, ...] | None:
    with contextlib.suppress(OSError, ValueError):
        if path.is_file():
            status = path.stat()
            return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return None


class _File(NamedTuple):
    path: Path


def file_content(path: Path) -> object:
    """In a fingerprint, it stands for what the file holds, if there is one, and not its name."""
    return _File(path)


class _Digests:
    def __init__(self) -> None:
        self.maybe_logs: set[Path] = set()
        self._known: dict[int, tuple[Any, bytes]] = {}  # holding a value keeps its id its own

    def fingerprint(self, values: tuple[Any, ...]) -> str:
        try:
            digest = self.of(values)
        except RecursionError:  # too deep to be known, such as a trainer with all that it refers to
            digest = os.urandom(8)
        return f"sha256:{digest.hex()[:16]}"

    def of(self, value: Any) -> bytes:
        if isinstance(value, _File):
            return self._of_file(value.path)
        if isinstance(value, _PLAIN):
            return hashlib.sha256(repr(value).encode()).digest()
        if id(value) not in self._known:
            self._known[id(value)] = value, b"a cycle"
            digest = hashlib.sha256()
            for part in self._parts(value):
                digest.update(part if isinstance(part, bytes) else self.of(part))
            self._known[id(value)] = value, digest.digest()
        return self._known[id(value)][1]

    def _of_file(self, path: Path) -> bytes:
        if path.suffix.lower() in _MAYBE_LOGS:
            self.maybe_logs.add(path)
        elif _stamp(path):
            with contextlib.suppress(OSError), path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").digest()
        return self.of(None)

    def _parts(self, value: Any) -> Iterator[Any]:
        if isinstance(value, str | os.PathLike):
            yield from (os.fsencode(value), file_content(Path(value)))
        elif isinstance(value, Mapping | Set):
            yield from sorted(map(self.of, value.items() if isinstance(value, Mapping) else value))
        elif type(value) in (list, tuple):
            yield from map(self.of, value)
        elif isinstance(value, type | types.ModuleType | types.FunctionType | types.CodeType):
            yield from _code(value)
        elif isinstance(value, jax.Array | np.ndarray) or hasattr(type(value), "detach"):
            yield from _numbers(value)
        else:
            yield from (type(value), _state(value))


def _numbers(array: Any) -> Iterator[Any]:
    if not isinstance(array, jax.Array | np.ndarray):  # a tensor of PyTorch's, or else a stream
        has_values = hasattr(array, "cpu") and not getattr(array, "is_meta", False)
        array = array.detach().cpu().double().numpy() if has_values else np.zeros(0)
    elif jax.numpy.issubdtype(array.dtype, jax.dtypes.prng_key):
        array = jax.random.key_data(array)
    array = np.asarray(array)
    yield from (array.dtype, array.shape, array.tolist() if array.dtype == "O" else array.tobytes())


def _state(value: Any) -> Any:
    if hasattr(type(value), "_content"):
        return value._content
    if dataclasses.is_dataclass(value):
        # Defaults are left out, so that a new option changes nothing.
        pairs = ((f, getattr(value, f.name, None)) for f in dataclasses.fields(value) if f.compare)
        return {f.name.encode(): x for f, x in pairs if not _is_default(x, f.default)}
    if isinstance(value, functools.partial):
        return getattr(value.func, "fun", value.func), value.args, value.keywords
    if isinstance(value, types.MethodType):
        return value.__func__, value.__self__
    if isinstance(value, property):
        return value.fget
    if hasattr(value, "__wrapped__") and callable(value):
        return value.__wrapped__
    if isinstance(value, logging.Logger):
        return None
    try:  # what a copy would be made from
        state = value.__reduce_ex__(4)
    except Exception:  # a lock or a handle has none, and may raise anything
        return getattr(value, "__dict__", None)
    return state if isinstance(state, str) else (*state[1:3], *(list(x or ()) for x in state[3:5]))


def _is_default(value: Any, default: Any) -> bool:
    return value is default or (type(value) in (int, float, str) and value == default)


def _code(code: Any) -> Iterator[Any]:
    if isinstance(code, types.CodeType):
        yield from (code.co_code, repr(code.co_names).encode(), code.co_consts)
        return
    is_module = isinstance(code, types.ModuleType)
    module = code if is_module else sys.modules.get(code.__module__)
    package = str(code.__name__ if is_module else code.__module__).partition(".")[0]
    source = getattr(module, "__file__", None) or ""
    is_own = package == "__main__" or not (package in _FOUNDATIONS or is_of_library(source))
    if not is_own:
        yield code.__name__.encode()
    if package not in _FOUNDATIONS and (is_module or not is_own):
        yield file_content(Path(source))
    if isinstance(code, types.FunctionType):
        yield from _function(code, is_own and not is_of_library(code.__code__.co_filename))
    elif is_own and not is_module:
        members = vars(code).items()
        yield {name.encode(): x for name, x in members if callable(x) or name[:2] != "__"}
        yield code.__bases__


def _function(function: Any, is_own: bool) -> Iterator[Any]:
    """A library's function may wrap a user's, whose code and all that it names count."""
    if not is_own and hasattr(function, "__wrapped__"):
        yield function.__wrapped__
        return
    for cell in function.__closure__ or ():
        with contextlib.suppress(ValueError):  # it has no value yet
            yield (cell.cell_contents,)
    if is_own:
        names = sorted(_names_in(function.__code__))
        used = [function.__globals__[name] for name in names if name in function.__globals__]
        yield from (function.__code__, function.__defaults__, function.__kwdefaults__, used)
        for module in (each for each in used if isinstance(each, types.ModuleType)):
            if not is_of_library(getattr(module, "__file__", None) or "<frozen>"):
                yield [vars(module).get(name) for name in names]


def _names_in(code: types.CodeType) -> set[str]:
    inner = (_names_in(each) for each in code.co_consts if isinstance(each, types.CodeType))
    return set(code.co_names).union(*inner)
