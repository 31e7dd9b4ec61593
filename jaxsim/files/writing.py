"""Files that change whole or not at all, have one writer, and never replace an input."""

import contextlib
import os
import secrets
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO

import filelock

from jaxsim.files.reading import FileError, FilePath, explaining_failure

_scratch_files: set[Path] = set()


def require_not_input(output: Path, *inputs: Path | None) -> None:
    """Refuse an `output` that is one of the `inputs`, by any name or link."""
    for source in filter(None, inputs):
        if os.path.exists(output) and os.path.exists(source) and output.samefile(source):
            raise FileError(output, None, f"writing it would overwrite the input {source}")


def require_own_kind(output: Path, kind: str, is_own: Callable[[Path], object]) -> None:
    """Refuse to replace a file that is no `kind`. `is_own` may also say so by an error."""
    if output.is_file() and output.stat().st_size:
        with contextlib.suppress(ValueError, OSError):
            if is_own(output):
                return
        cause = f"it is not {kind}, and would be lost; choose another file, or delete it"
        raise FileError(output, None, cause)


def require_csv(out: Path) -> None:
    if out.suffix.lower() != ".csv":
        raise ValueError(f"--out must name a .csv file, got {out}")


def require_writable(path: FilePath) -> None:
    """Fail before long work, for a file that is written after it."""
    with contextlib.suppress(_Abandoned), write_atomically(path):
        raise _Abandoned


class _Abandoned(Exception):
    pass


@contextlib.contextmanager
def write_atomically(path: FilePath) -> Iterator[BinaryIO]:
    """A file that replaces `path` once the block has ended without an error."""
    target = _target(path)
    with (
        explaining_failure(path, "written"),
        _scratch(target.with_name(f".{secrets.token_hex(8)}.part")) as draft,
    ):
        with draft.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)


def append_whole(path: Path, data: bytes, sync: bool = True) -> None:
    """Add `data` in one write. If that fails, as on a full disk, the part written is taken back."""
    with explaining_failure(path, "written"), path.open("ab", buffering=0) as file:
        size = file.tell()
        try:
            while data:
                data = data[file.write(data) :]
        except OSError:
            file.truncate(size)
            raise
        if sync:
            os.fsync(file.fileno())


@contextlib.contextmanager
def sole_writer(path: FilePath | None) -> Iterator[None]:
    """Claim `path`, if there is one, for long work. It must be writable, and not yet claimed.

    The lock is on a file beside it, since `path` may be replaced.
    """
    if path is None:
        yield
        return
    target = _target(path)
    in_use = FileError(path, None, "another process is writing it; wait, or choose another file")
    with contextlib.ExitStack() as stack:
        with explaining_failure(path, "written"):
            target.parent.stat()  # the lock would make a folder that is missing
            stack.enter_context(locked(target.with_name(f".{target.name}.lock"), in_use))
        yield


@contextlib.contextmanager
def locked(lock: Path, in_use: Exception) -> Iterator[None]:
    """Hold the file `lock`, or raise `in_use`. The system releases it however the process ends."""
    try:
        held = filelock.FileLock(lock, blocking=False, thread_local=False).acquire()
    except filelock.Timeout:
        raise in_use from None
    with held, _scratch(lock):
        yield


def remove_scratch_files() -> None:
    """For a process that is about to end in the middle of its work."""
    for path in _scratch_files.copy():
        _remove(path)


def _target(path: FilePath) -> Path:
    target = Path(path).resolve()
    if os.path.exists(target) and not target.is_file():
        raise FileError(path, None, "cannot be written: it is not a regular file")
    return target


@contextlib.contextmanager
def _scratch(path: Path) -> Iterator[Path]:
    _scratch_files.add(path)
    try:
        yield path
    finally:
        _remove(path)


def _remove(path: Path) -> None:
    _scratch_files.discard(path)
    with contextlib.suppress(OSError):  # Windows deletes no file that is open
        path.unlink()
