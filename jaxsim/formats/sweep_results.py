"""The CSV of a sweep. It changes by whole rows, and keeps what its user has added."""

import os
from collections.abc import Mapping, Set
from pathlib import Path
from typing import NamedTuple

from jaxsim.files.reading import FileError, read_text
from jaxsim.files.writing import write_atomically
from jaxsim.formats.row_file import RowFile
from jaxsim.formats.spreadsheet import Style, column_name, decimal_mark_of, split_sheet
from jaxsim.formats.versions import MARKER, Versions

KEY_COLUMNS = ("map", "scen", "agents", "seed", "policy", "settings")
NUMBER_COLUMNS = (
    *("sum_of_costs", "lower_bound", "makespan", "arrived", "throughput", "collisions", "steps"),
    *("seconds", "compile_seconds", "cpu_seconds", "first_plan_seconds"),
)
COLUMNS = (*KEY_COLUMNS, "status", *NUMBER_COLUMNS, "reason", "notes", "inputs")
FRACTION_COLUMNS = ("arrived", "throughput", *(x for x in NUMBER_COLUMNS if x.endswith("seconds")))

# Every jaxsim has written these. A file that lacks any other column is from before it was added.
_REQUIRED_COLUMNS = (
    *("map", "scen", "agents", "seed", "policy", "settings", "status", "sum_of_costs"),
    *("lower_bound", "makespan", "arrived", "throughput", "collisions", "steps", "seconds"),
    *("compile_seconds", "reason"),
)
_NEVER_EMPTY = ("map", "agents", "seed", "policy")
_STATUSES = ("solved", "unsolved", "played", "error", "crashed")
# A migration takes one row. Rows are never rewritten, so each has its own version.
_VERSIONS: Versions[dict[str, str]] = Versions("row", migrations=())

Key = tuple[str, ...]


class Results:
    """The rows of a file, by their key. Its columns may be in any order, with others among them.

    Other lines, such as a title or a mean under a column, stay where they are. With no path, the
    rows are only kept in memory.
    """

    def __init__(self, path: Path | None) -> None:
        self.rows: dict[Key, dict[str, str]] = {}
        self._marker = {MARKER: _VERSIONS.current} if _VERSIONS.current > 1 else {}
        self._file = self._open(path) if path else None

    def append(self, row: Mapping[str, object]) -> None:
        if self._file:
            if self._file.is_stale:  # the user has saved it, perhaps in another style
                self._file = self._open(self._file.path)
            self._file.append({**row, **self._marker})
        self._keep({name: "" if row.get(name) is None else str(row[name]) for name in COLUMNS})

    def retire(self, keys: Set[Key]) -> None:
        """Move these rows, with what the user has added to them, to a file beside this one."""
        if self._file and keys:
            _move_aside(self._file.path, keys)
            self._file = self._open(self._file.path)
        for key in keys:
            del self.rows[key]

    def _keep(self, row: dict[str, str]) -> None:
        self.rows[_key_of(row)] = row

    def _open(self, path: Path) -> RowFile:
        """Take the file's rows. The next row brings the columns or the line end that it lacks."""
        columns = [*COLUMNS, *self._marker]
        if not os.path.exists(path) or not (text := read_text(path)).strip():
            return RowFile.anew(path, columns)
        saved, data = _Saved.read(path, text), path.read_bytes()
        for row in saved.rows.values():
            self._keep(row)
        added = [column for column in columns if column not in saved.columns]
        end = max(data.rfind(b"\n"), data.rfind(b"\r")) + 1
        start, last = None, b""
        if added:
            start = _byte_order_mark(data) + saved.style.lines(saved.with_columns(added))
        elif end < len(data):
            start, last = data[:end], b"" if saved.is_cut else data[end:]
        return RowFile(path, saved.columns + added, saved.style, start, last)


def _move_aside(path: Path, keys: Set[Key]) -> None:
    saved, aside = _Saved.read(path, read_text(path)), path.with_stem(f"{path.stem}-replaced")
    gone = {n: saved.lines[n] for n, row in saved.rows.items() if _key_of(row) in keys}
    kept = [cells for number, cells in saved.lines.items() if number not in gone]
    earlier = aside.read_bytes() if aside.exists() else b""
    header = saved.style.lines([saved.lines[saved.header_line]])
    with write_atomically(aside) as file:
        file.write(earlier if earlier.startswith(header) else earlier + header)
        file.write(saved.style.lines(gone.values()))
    with write_atomically(path) as file:
        file.write(_byte_order_mark(path.read_bytes()) + saved.style.lines(kept))


def _key_of(row: dict[str, str]) -> Key:
    return tuple(row[column] for column in KEY_COLUMNS)


def _line_end(path: Path) -> str:
    data = path.read_bytes()
    return next((end for end in ("\r\n", "\n", "\r") if end.encode() in data), "\r\n")


def _byte_order_mark(data: bytes) -> bytes:
    return data[:3] if data.startswith("\ufeff".encode()) else b""


class _Saved(NamedTuple):
    """What a file holds, without a last row that a crash has cut short."""

    lines: dict[int, list[str]]  # by their numbers
    rows: dict[int, dict[str, str]]  # those of the lines that are results
    header_line: int
    columns: list[str]
    style: Style
    is_cut: bool

    @classmethod
    def read(cls, path: Path, text: str) -> "_Saved":
        lines, header_line, delimiter, is_cut = split_sheet(path, text, _REQUIRED_COLUMNS)
        header = _Header(lines.get(header_line, []))
        if missing := [column for column in _REQUIRED_COLUMNS if column not in header.columns]:
            cause = f"there is no column {missing[0]!r}, so this is not a sweep's file"
            raise FileError(path, header_line, f"{cause}; choose another --out")
        if not is_cut and not text.endswith("\n") and header.is_half_a_row(lines[max(lines)]):
            lines.popitem()
            is_cut = True
        named = map(header.own_cells, lines.values())
        fractions = [row[column] for row in named for column in FRACTION_COLUMNS]
        style, rows = Style(delimiter, decimal_mark_of(fractions, delimiter), _line_end(path)), {}
        for number, cells in lines.items():
            try:
                if number > header_line and (row := header.result(cells)):
                    rows[number] = row | _respelled_numbers(row, style)
            except ValueError as error:
                raise FileError(path, number, str(error)) from None
        return cls(lines, rows, header_line, header.columns, style, is_cut)

    def with_columns(self, added: list[str]) -> list[list[str]]:
        """The lines with empty columns after the header's last. Their cells stay as they are."""
        width = len(self.columns)
        return [
            (cells + [""] * width)[:width]
            + (added if number == self.header_line else [""] * len(added))
            + cells[width:]
            for number, cells in self.lines.items()
        ]


class _Header:
    """Which of a line's cells are the sweep's, and which are its user's."""

    def __init__(self, titles: list[str]) -> None:
        self._titles, names = [title.strip() for title in titles], list(map(column_name, titles))
        # "" stands for a column of the user's.
        self.columns = [
            name if name in (*COLUMNS, MARKER) and name not in names[:index] else ""
            for index, name in enumerate(names)
        ]

    def own_cells(self, cells: list[str]) -> dict[str, str]:
        """A spreadsheet may leave out the empty cells at the end of a row."""
        given = zip(self.columns, cells, strict=False)
        own = {name: cell.strip().removeprefix("'") for name, cell in given if name}
        return dict.fromkeys(COLUMNS, "") | own

    def is_half_a_row(self, cells: list[str]) -> bool:
        has_notes = any(cell for name, cell in zip(self.columns, cells, strict=False) if not name)
        lacks_cells = any(self.columns[len(cells) :])
        return lacks_cells and not has_notes and all(map(self.own_cells(cells).get, _NEVER_EMPTY))

    def result(self, cells: list[str]) -> dict[str, str] | None:
        """The row in today's version, with the user's columns too. None for a user's line."""
        row = self.own_cells(cells)
        version = row.pop(MARKER, "") or "1"
        if not all(map(row.get, _NEVER_EMPTY)):
            return None
        if (status := row["status"].lower()) not in _STATUSES and not _is_counted(row):
            return None
        if "".join(cells[len(self.columns) :]).strip():
            raise ValueError(f"the row has {len(cells)} cells, and the header {len(self.columns)}")
        columns = zip(self.columns, self._titles, cells, strict=False)
        notes = {title: cell.strip() for name, title, cell in columns if title and not name}
        return _VERSIONS.upgrade(notes | row | {"status": status}, _VERSIONS.parse(version))


def _is_counted(row: dict[str, str]) -> bool:
    """Whether a row whose status was edited names an instance. A formula over text gives `#...`."""
    return row["agents"].isdigit() and row["seed"].isdigit() and not row["policy"].startswith("#")


def _respelled_numbers(row: dict[str, str], style: Style) -> dict[str, str]:
    """Check the numbers, and spell them as a sweep does."""
    spelled = {}
    for column in ("agents", "seed", *filter(row.get, NUMBER_COLUMNS)):
        try:
            value = style.number(row[column])
        except ValueError:
            raise ValueError(f"{column} must be a number, got {row[column]!r:.40}") from None
        is_count = column not in FRACTION_COLUMNS and value.is_integer()
        spelled[column] = str(int(value) if is_count else value)
    return spelled
