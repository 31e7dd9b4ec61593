"""Named columns of numbers, from a CSV file as a spreadsheet or a database exports it."""

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from jaxsim.files.reading import FileError, read_text
from jaxsim.formats.spreadsheet import Sheet, Style, split_sheet

_FRACTION_OR_THOUSANDS = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")
_TOTALS = re.compile(r"\W*((grand |sub-?)?totals?|sum)\W*(\d.*)?", re.IGNORECASE)
_FRACTION = re.compile(r"\d*([.,])\d+")


def read_columns(
    path: Path, names: Sequence[str], advice: Mapping[str, str]
) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """The numbers [rows, names], and each row's line.

    A column's `advice` ends the message about a cell in it that is no number.
    """
    sheet = split_sheet(path, read_text(path), [_key(name) for name in names], _key)
    rows = dict(_rows(path, sheet, names))
    decimal_mark = _decimal_mark(itertools.chain.from_iterable(rows.values()))
    style = Style(sheet.delimiter, decimal_mark or ".")

    def number(line: int, name: str, cell: str) -> float:
        if cell.isdecimal():
            return float(cell)
        found = _FRACTION_OR_THOUSANDS.fullmatch(cell)
        # Where commas part the cells, one within a number sets its thousands apart.
        if found and not decimal_mark and not found[1] == sheet.delimiter == ",":
            cause = f"{name} is {cell}, whose {found[1]!r} may mark decimals or thousands"
            raise FileError(path, line, f"{cause}: save the numbers without either")
        try:
            return style.number(cell)
        except ValueError:
            cause = f"{name} must be a number, got {cell!r:.40}" if cell else f"{name} is empty"
            hint = f". {advice[name]}" if cell and name in advice else ""
            raise FileError(path, line, cause + hint) from None

    numbers = (
        number(line, *named) for line in rows for named in zip(names, rows[line], strict=True)
    )
    return np.fromiter(numbers, float).reshape(-1, len(names)), np.fromiter(rows, np.int64)


def _key(title: str) -> str:
    """The same for `pickup_col` and "Pick-up Column"."""
    return re.sub(r"[\W_]", "", title.lower()).replace("column", "col")


def _rows(path: Path, sheet: Sheet, names: Sequence[str]) -> Iterator[tuple[int, list[str]]]:
    """The line and the named cells of each row that is not empty."""
    if sheet.ends_in_quotes:
        raise FileError(path, max(sheet.lines, default=0) + 1, "the file ends inside quotes")
    titles = sheet.lines.get(sheet.header_line, [])
    keys = [_key(title) for title in titles]
    for name in names:
        if (count := keys.count(_key(name))) != 1:
            cause = f"there are {count} columns" if count else "there is no column"
            needed = f"the header needs {', '.join(names)}"
            needed += f", got {titles!r:.200}" * (not count)
            raise FileError(path, sheet.header_line, f"{cause} {name}: {needed}")
    places = [keys.index(_key(name)) for name in names]
    width = 1 + max(place for place, title in enumerate(titles) if title.strip())
    for line, cells in sheet.lines.items():
        # A spreadsheet may leave out the empty cells at the end of a row.
        named = [cells[place].strip().strip('"') if place < len(cells) else "" for place in places]
        if line < sheet.header_line and all(cell[:1].isdecimal() for cell in named):
            raise FileError(
                path, line, f"this row stands above the header, line {sheet.header_line}"
            )
        if line > sheet.header_line and "".join(cells).strip():
            if "".join(cells[width:]).strip():
                cause = f"the row has {len(cells)} cells, but the header names {width} columns"
                raise FileError(path, line, cause)
            if _TOTALS.fullmatch(next(filter(str.strip, cells))):
                raise FileError(path, line, "this is a row of totals: delete it")
            yield line, named


def _decimal_mark(cells: Iterator[str]) -> str | None:
    """That of the first cell which can only be a fraction, such as 0.5 or 1200,000."""
    for cell in cells:
        if (found := _FRACTION.fullmatch(cell)) and not _FRACTION_OR_THOUSANDS.fullmatch(cell):
            return found[1]
    return None
