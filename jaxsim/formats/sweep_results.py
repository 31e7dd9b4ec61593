"""The CSV of a sweep. It changes by whole rows, and keeps what its user has added."""

import csv
import io
import os
from collections.abc import Mapping, Set
from pathlib import Path

from jaxsim.files.reading import FileError, read_text
from jaxsim.files.writing import append_whole, write_atomically
from jaxsim.formats.spreadsheet import DELIMITERS, Style, csv_bytes, decimal_mark_of
from jaxsim.formats.versions import MARKER, Versions

KEY_COLUMNS = ("map", "scen", "agents", "seed", "policy", "settings")
NUMBER_COLUMNS = (
    *("sum_of_costs", "lower_bound", "makespan", "arrived", "throughput", "collisions", "steps"),
    *("seconds", "compile_seconds"),
)
COLUMNS = (*KEY_COLUMNS, "status", *NUMBER_COLUMNS, "reason", "notes", "inputs")

# Every jaxsim has written these. A file that lacks any other column is from before it was added.
_REQUIRED_COLUMNS = (
    *("map", "scen", "agents", "seed", "policy", "settings", "status", "sum_of_costs"),
    *("lower_bound", "makespan", "arrived", "throughput", "collisions", "steps", "seconds"),
    *("compile_seconds", "reason"),
)
_NEVER_EMPTY = ("map", "agents", "seed", "policy")
_FRACTIONS = ("arrived", "throughput", "seconds", "compile_seconds")
_STATUSES = ("solved", "unsolved", "played", "error", "crashed")
# A migration takes one row. Rows are never rewritten, so each has its own version.
_VERSIONS: Versions[dict[str, str]] = Versions("row", migrations=())

Key = tuple[str, ...]


class Results:
    """The rows of a file, by their key. Its columns may be in any order, with others among them.

    Other lines, such as a title or a mean under a column, stay where they are. With no path, the
    rows are only kept in memory.
    """

    _stamp: tuple[int, int] | None  # the file's size and time, when it was last read or written
    _header: list[str]
    _style: Style
    # A file that cannot simply be added to is written anew with the next row.
    _start: bytes | None  # its whole lines, in that case
    _last: bytes  # and its last line, if that has no line end

    def __init__(self, path: Path | None) -> None:
        self.path = path
        self.rows: dict[Key, dict[str, str]] = {}
        self._marker = {MARKER: _VERSIONS.current} if _VERSIONS.current > 1 else {}
        if path:
            self._read(path)

    def append(self, row: Mapping[str, object]) -> None:
        if self.path:
            self._write(self.path, row)
        self._keep({name: "" if row.get(name) is None else str(row[name]) for name in COLUMNS})

    def retire(self, keys: Set[Key]) -> None:
        """Move these rows, with what the user has added to them, to a file beside this one."""
        if self.path and keys:
            table = _Table(self.path, read_text(self.path))
            header, gone, kept = table.split(keys)
            aside, title = (
                self.path.with_stem(f"{self.path.stem}-replaced"),
                self._style.lines([header]),
            )
            with write_atomically(aside) as file:
                earlier = aside.read_bytes() if aside.exists() else b""
                file.write(
                    earlier + title * (not earlier.startswith(title)) + self._style.lines(gone)
                )
            with write_atomically(self.path) as file:
                file.write(_byte_order_mark(self.path.read_bytes()) + self._style.lines(kept))
            self._read(self.path)
        for key in keys:
            del self.rows[key]

    def _write(self, path: Path, row: Mapping[str, object]) -> None:
        if _stamp(path) != self._stamp:
            self._read(path)  # the user has saved the file meanwhile, perhaps in another style
        cells = {**row, **self._marker}
        line = csv_bytes([[cells.get(column) for column in self._header]], self._style)
        if self._start is None:
            append_whole(path, line)
        else:
            # A last line that the new one only continues was cut short.
            last = b"" if line.startswith(self._last) else self._last + self._style.lines([[]])
            with write_atomically(path) as file:
                file.write(self._start + last + line)
        self._start, self._stamp = None, _stamp(path)

    def _keep(self, row: dict[str, str]) -> None:
        self.rows[_key_of(row)] = row

    def _read(self, path: Path) -> None:
        self._stamp = _stamp(path)
        self._header, self._style, self._last = [*COLUMNS, *self._marker], Style(), b""
        self._start = csv_bytes([self._header])
        if not self._stamp or not (text := read_text(path)).strip():
            return
        table, data = _Table(path, text), path.read_bytes()
        line_end = next((end for end in ("\r\n", "\n", "\r") if end.encode() in data), "\r\n")
        self._style = table.style._replace(line_end=line_end)
        for row in table.results():
            self._keep(row)

        added = [column for column in self._header if column not in table.columns]
        self._header = table.columns + added
        end = max(data.rfind(b"\n"), data.rfind(b"\r")) + 1
        if added:
            self._start = _byte_order_mark(data) + self._style.lines(table.with_columns(added))
        elif end < len(data):
            self._start, self._last = data[:end], b"" if table.is_cut else data[end:]
        else:
            self._start = None


def _key_of(row: dict[str, str]) -> Key:
    return tuple(row[column] for column in KEY_COLUMNS)


def _byte_order_mark(data: bytes) -> bytes:
    return data[:3] if data.startswith("\ufeff".encode()) else b""


def _stamp(path: Path) -> tuple[int, int] | None:
    if not os.path.exists(path):
        return None
    status = path.stat()
    return status.st_size, status.st_mtime_ns


class _Table:
    """The cells of a file, without a last row that a crash has cut short."""

    def __init__(self, path: Path, text: str) -> None:
        self._path, self.is_cut = path, False
        delimiter = _delimiter(text)
        self._lines = self._split(text, delimiter)
        names = {number: _names(cells) for number, cells in self._lines.items()}
        self._header_line = max(names, key=lambda n: _likeness(names[n]), default=1)
        self._titles = [cell.strip() for cell in self._lines.get(self._header_line, [])]
        header = names.get(self._header_line, [])
        # "" stands for a column of the user's.
        self.columns = [
            name if name in (*COLUMNS, MARKER) and name not in header[:index] else ""
            for index, name in enumerate(header)
        ]
        if missing := [column for column in _REQUIRED_COLUMNS if column not in self.columns]:
            cause = f"there is no column {missing[0]!r}, so this is not a sweep's file"
            raise FileError(path, self._header_line, f"{cause}; choose another --out")
        if not text.endswith("\n") and not self.is_cut and self._ends_in_half_a_row():
            self._lines.popitem()
            self.is_cut = True
        rows = map(self._named, self._lines.values())
        fractions = [row[column] for row in rows for column in _FRACTIONS]
        self.style = Style(delimiter, decimal_mark_of(fractions, delimiter))

    def results(self) -> list[dict[str, str]]:
        found = []
        for number, cells in self._lines.items():
            try:
                if number > self._header_line and (row := self._result(cells)):
                    found.append(row)
            except ValueError as error:
                raise FileError(self._path, number, str(error)) from None
        return found

    def split(self, keys: Set[Key]) -> tuple[list[str], list[list[str]], list[list[str]]]:
        """The header, the lines of the rows that have these `keys`, and all other lines."""
        gone, kept = list[list[str]](), list[list[str]]()
        for number, cells in self._lines.items():
            row = self._result(cells) if number > self._header_line else None
            (gone if row and _key_of(row) in keys else kept).append(cells)
        return self._lines[self._header_line], gone, kept

    def with_columns(self, added: list[str]) -> list[list[str]]:
        """The lines with empty columns after the header's last. Their cells stay as they are."""
        width = len(self.columns)
        return [
            (cells + [""] * width)[:width]
            + (added if number == self._header_line else [""] * len(added))
            + cells[width:]
            for number, cells in self._lines.items()
        ]

    def _split(self, text: str, delimiter: str) -> dict[int, list[str]]:
        """The cells of each row, by the number of its last line."""
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, strict=True)
        lines: dict[int, list[str]] = {}
        try:
            for cells in reader:
                lines[reader.line_num] = cells
        except csv.Error as error:
            self.is_cut = max(lines, default=0) == text.count("\n") and "end of data" in str(error)
            if not self.is_cut:
                raise FileError(self._path, reader.line_num, str(error)) from None
        return lines

    def _ends_in_half_a_row(self) -> bool:
        cells = self._lines[max(self._lines)]
        has_notes = any(cell for name, cell in zip(self.columns, cells, strict=False) if not name)
        lacks_cells = any(self.columns[len(cells) :])
        return lacks_cells and not has_notes and all(map(self._named(cells).get, _NEVER_EMPTY))

    def _named(self, cells: list[str]) -> dict[str, str]:
        """A spreadsheet may leave out the empty cells at the end of a row."""
        given = zip(self.columns, cells, strict=False)
        own = {name: cell.strip().removeprefix("'") for name, cell in given if name}
        return dict.fromkeys(COLUMNS, "") | own

    def _result(self, cells: list[str]) -> dict[str, str] | None:
        """None for a line of the user's."""
        row = self._named(cells)
        version = row.pop(MARKER, "") or "1"
        if not all(map(row.get, _NEVER_EMPTY)):
            return None
        if (status := row["status"].lower()) not in _STATUSES and not _is_counted(row):
            return None
        if "".join(cells[len(self.columns) :]).strip():
            raise ValueError(f"the row has {len(cells)} cells, and the header {len(self.columns)}")
        columns = zip(self.columns, self._titles, cells, strict=False)
        notes = {title: cell.strip() for name, title, cell in columns if title and not name}
        row = _VERSIONS.upgrade(notes | row | {"status": status}, _VERSIONS.parse(version))
        return row | self._numbers(row)

    def _numbers(self, row: dict[str, str]) -> dict[str, str]:
        """Check the numbers, and spell them as a sweep does."""
        spelled = {}
        for column in ("agents", "seed", *filter(row.get, NUMBER_COLUMNS)):
            try:
                value = self.style.number(row[column])
            except ValueError:
                raise ValueError(f"{column} must be a number, got {row[column]!r:.40}") from None
            is_count = column not in _FRACTIONS and value.is_integer()
            spelled[column] = str(int(value) if is_count else value)
        return spelled


def _is_counted(row: dict[str, str]) -> bool:
    """Whether a row whose status was edited names an instance. A formula over text gives `#...`."""
    return row["agents"].isdigit() and row["seed"].isdigit() and not row["policy"].startswith("#")


def _delimiter(text: str) -> str:
    """The one that splits some line into the most names of columns."""
    lines = [line for line in text.split("\n") if "status" in line.lower()]

    def most_names(delimiter: str) -> int:
        return max((_likeness(_names(line.split(delimiter))) for line in lines), default=0)

    return max(DELIMITERS, key=most_names)


def _names(cells: list[str]) -> list[str]:
    return [cell.strip().strip('"').lower() for cell in cells]


def _likeness(names: list[str]) -> int:
    return len(set(names).intersection(_REQUIRED_COLUMNS))
