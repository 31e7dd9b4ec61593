"""CSV that is safe to open in a spreadsheet."""

import csv
import io
from collections.abc import Iterable

# A spreadsheet runs a cell that starts with one of these as a formula, or hides the apostrophe.
_SPECIAL_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", "'")


def as_cell(value: object) -> str:
    """Text gains a leading apostrophe if it could be taken for a formula. None is empty."""
    if isinstance(value, str) and (value.lstrip(" ").startswith(_SPECIAL_STARTS)):
        return f"'{value}"
    return "" if value is None else str(value)


def csv_bytes(rows: Iterable[Iterable[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(map(as_cell, row) for row in rows)
    return text.getvalue().encode()
