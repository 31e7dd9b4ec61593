"""The CSV of a sweep. It only ever grows, and by whole rows."""

import csv
import io
from collections.abc import Mapping
from pathlib import Path

from jaxsim.formats._atomic import write_atomically
from jaxsim.formats._spreadsheet import csv_bytes
from jaxsim.formats._text import FileError, read_text

KEY_COLUMNS = ("map", "scen", "agents", "seed", "policy", "settings")
NUMBER_COLUMNS = (
    *("sum_of_costs", "lower_bound", "makespan", "arrived", "throughput", "collisions", "steps"),
    *("seconds", "compile_seconds"),
)
COLUMNS = (*KEY_COLUMNS, "status", *NUMBER_COLUMNS, "reason")

Key = tuple[str, ...]


class Results:
    """The rows of a file, by their key. Its columns may be in any order, with others among them."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.rows: dict[Key, dict[str, str]] = {}
        text = read_text(path) if path.exists() else ""
        self._saved = path.read_bytes() if text.strip() else csv_bytes([COLUMNS])
        self._header = self._parse(text) if text.strip() else list(COLUMNS)
        if not self._saved.endswith((b"\n", b"\r")):
            self._saved += b"\r\n"

    def append(self, row: Mapping[str, object]) -> None:
        self._saved += csv_bytes([[row.get(column) for column in self._header]])
        with write_atomically(self.path) as file:
            file.write(self._saved)
        self._keep({name: "" if row.get(name) is None else str(row[name]) for name in COLUMNS})

    def _keep(self, row: dict[str, str]) -> None:
        self.rows[tuple(row[column] for column in KEY_COLUMNS)] = row

    def _parse(self, text: str) -> list[str]:
        reader = csv.reader(io.StringIO(text), strict=True)
        try:
            lines = ([cell.strip() for cell in cells] for cells in reader if "".join(cells).strip())
            header = next(lines, [])
            if missing := [column for column in COLUMNS if column not in header]:
                cause = f"there is no column {missing[0]!r}, so this is not a sweep's"
                raise ValueError(f"{cause} comma-separated file; choose another --out")
            for cells in lines:
                if len(cells) != len(header):
                    raise ValueError(
                        f"the row has {len(cells)} cells, and the header {len(header)}"
                    )
                row = {
                    name: cell.removeprefix("'") for name, cell in zip(header, cells, strict=True)
                }
                self._keep(row | _numbers(row))
        except (csv.Error, ValueError) as error:
            raise FileError(self.path, reader.line_num, str(error)) from None
        return header


def _numbers(row: dict[str, str]) -> dict[str, str]:
    """Check the numbers, and spell those of the key as a sweep does."""
    values = {}
    for column in ("agents", "seed", *filter(row.get, NUMBER_COLUMNS)):
        try:
            values[column] = float(row[column])
        except ValueError:
            raise ValueError(f"{column} must be a number, got {row[column]!r:.40}") from None
    return {column: f"{values[column]:.0f}" for column in ("agents", "seed")}
