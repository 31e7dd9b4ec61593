"""The one writer of result tables. However a process ends, its file has only whole rows."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from jaxsim.files.writing import append_whole, write_atomically
from jaxsim.formats.spreadsheet import Style, csv_bytes


class RowFile:
    """A CSV file that gains one row at a time, each of which is on the disk at once.

    If the file cannot simply be added to, `start` has the whole lines that replace it with the
    first new row, and `last` a line after them that has no line end.
    """

    def __init__(
        self,
        path: Path,
        columns: Sequence[str],
        style: Style,
        start: bytes | None,
        last: bytes = b"",
    ) -> None:
        self.path, self.columns, self.style = path, columns, style
        self._start, self._last, self._stamp = start, last, _stamp(path)

    @classmethod
    def anew(
        cls, path: Path, columns: Sequence[str], rows: Sequence[Mapping[str, object]] = ()
    ) -> "RowFile":
        """With a header and these `rows`, in place of what is there."""
        return cls(
            path, columns, Style(), csv_bytes([columns, *(map(r.get, columns) for r in rows)])
        )

    @property
    def is_stale(self) -> bool:
        """Whether someone else has saved the file since."""
        return _stamp(self.path) != self._stamp

    def append(self, row: Mapping[str, object]) -> None:
        line = csv_bytes([map(row.get, self.columns)], self.style)
        if self._start is None:
            append_whole(self.path, line)
        else:
            # A last line that the new one only continues was cut short.
            last = b"" if line.startswith(self._last) else self._last + self.style.lines([[]])
            with write_atomically(self.path) as file:
                file.write(self._start + last + line)
        self._start, self._stamp = None, _stamp(self.path)


def _stamp(path: Path) -> tuple[int, int] | None:
    if not os.path.exists(path):
        return None
    status = path.stat()
    return status.st_size, status.st_mtime_ns
