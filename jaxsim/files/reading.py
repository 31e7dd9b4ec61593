"""Text files, and errors that point into them."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

FilePath = str | os.PathLike[str]


class FileError(ValueError):
    """Bad input, named by file, line and cause."""

    def __init__(self, path: FilePath, line: int | None, cause: str) -> None:
        super().__init__(path, line, cause)

    def __str__(self) -> str:
        path, line, cause = self.args
        return f"{path}, line {line}: {cause}" if line else f"{path}: {cause}"


@contextlib.contextmanager
def explaining_failure(path: FilePath, action: str = "read") -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise FileError(path, None, f"cannot be {action}: {error.strerror}") from error


def read_text(path: FilePath) -> str:
    try:
        with explaining_failure(path):
            return Path(path).read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise FileError(path, line, "this is not UTF-8 text; save the file as UTF-8") from error


def read_lines(path: FilePath) -> list[tuple[int, str]]:
    """The lines that are not blank, stripped, each with its number."""
    lines = enumerate(map(str.strip, read_text(path).split("\n")), start=1)
    return [(number, line) for number, line in lines if line]
