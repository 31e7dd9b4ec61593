"""Files that appear whole or not at all."""

import contextlib
import os
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from jaxsim.formats._text import FileError, FilePath


def require_writable(path: FilePath) -> None:
    """Fail before long work, for a file that is written after it."""
    with contextlib.suppress(_Abandoned), write_atomically(path):
        raise _Abandoned


class _Abandoned(Exception):
    pass


@contextlib.contextmanager
def write_atomically(path: FilePath) -> Iterator[BinaryIO]:
    """A file that replaces `path` once the block has ended without an error."""
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise FileError(path, None, "cannot be written: it is not a regular file")
    draft = target.with_name(f".{secrets.token_hex(8)}.part")
    try:
        try:
            with draft.open("xb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise FileError(path, None, f"cannot be written: {error.strerror}") from error
