"""CSV that is safe to open in a spreadsheet, and the forms in which a spreadsheet saves it."""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import NamedTuple

from jaxsim.files.reading import FileError

DELIMITERS = ",;\t"
_MOST_TITLE_LINES = 1000  # above a header

# A spreadsheet runs a cell that starts with one of these as a formula, or hides the apostrophe.
_SPECIAL_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", "'")


class Style(NamedTuple):
    """How a file is written. A spreadsheet takes these from its user's language and system."""

    delimiter: str = ","
    decimal_mark: str = "."
    line_end: str = "\r\n"

    def number(self, cell: str) -> float:
        """The number in `cell`, whose thousands may be set apart."""
        separator = r"[,'\s]" if self.decimal_mark == "." else r"[.'\s]"
        if re.fullmatch(rf"-?[1-9]\d{{0,2}}({separator}\d{{3}})+([.,]\d+)?", cell):
            cell = re.sub(separator, "", cell)
        return float(cell.replace(",", "."))

    def lines(self, rows: Iterable[Iterable[str]]) -> bytes:
        """The cells as they are, formulas included."""
        text = io.StringIO()
        csv.writer(text, delimiter=self.delimiter, lineterminator=self.line_end).writerows(rows)
        return text.getvalue().encode()


_STANDARD = Style()


def decimal_mark_of(cells: list[str], delimiter: str) -> str:
    """The mark that most fractions in `cells` have. With none, semicolons stand for commas."""
    marks = [found[1] for cell in cells if (found := re.search(r"([.,])\d+$", cell))]
    return max(",." if delimiter == ";" else ".,", key=marks.count)


def as_cell(value: object, style: Style = _STANDARD) -> str:
    """Text gains a leading apostrophe if it could be taken for a formula. None is empty."""
    if isinstance(value, str) and (value.lstrip(" ").startswith(_SPECIAL_STARTS)):
        return f"'{value}"
    if isinstance(value, float):
        return str(value).replace(".", style.decimal_mark)
    return "" if value is None else str(value)


def csv_bytes(rows: Iterable[Iterable[object]], style: Style = _STANDARD) -> bytes:
    return style.lines((as_cell(value, style) for value in row) for row in rows)


class Sheet(NamedTuple):
    """The cells of a saved file. Its header may come after a title."""

    lines: dict[int, list[str]]  # each row, by the number of its last line
    header_line: int
    delimiter: str
    ends_in_quotes: bool  # a last line was cut short inside a cell, and is not among the `lines`


def column_name(title: str) -> str:
    return title.strip().strip('"').lower()


def split_sheet(
    path: Path, text: str, columns: Collection[str], name_of: Callable[[str], str] = column_name
) -> Sheet:
    """The delimiter and the header are those that give the most of these names of `columns`."""

    def likeness(cells: list[str]) -> int:
        return len({name_of(cell) for cell in cells}.intersection(columns))

    top = text.split("\n", _MOST_TITLE_LINES)[:_MOST_TITLE_LINES]
    delimiter = max(DELIMITERS, key=lambda each: max(likeness(line.split(each)) for line in top))
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, strict=True)
    lines, ends_in_quotes = dict[int, list[str]](), False
    try:
        for cells in reader:
            lines[reader.line_num] = cells
    except csv.Error as error:
        ends_in_quotes = max(lines, default=0) == text.count("\n") and "end of data" in str(error)
        if not ends_in_quotes:
            cause = f"check the quotes of this row: {error}"
            raise FileError(path, max(lines, default=0) + 1, cause) from None
    header_line = max(
        list(lines)[:_MOST_TITLE_LINES], key=lambda number: likeness(lines[number]), default=1
    )
    return Sheet(lines, header_line, delimiter, ends_in_quotes)
