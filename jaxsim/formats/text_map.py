"""A map that is drawn in a program's own text."""

import textwrap

import numpy as np
from numpy.typing import NDArray

from jaxsim.inputs.limits import as_size

_EMPTY = ". "


def text_map(text: str, *, walls: str = "#", **letters: str) -> dict[str, NDArray[np.bool_]]:
    """Turn the letters of a map into planes.

    Args:
        text: A line for each row, and a letter for each cell. A `.` or a space is an empty cell.
            Indentation, spaces at the ends of lines, and blank lines around the map are ignored.
        walls: The letters that are walls.
        **letters: For each further plane, by its name, the letters that mark it. A letter may mark
            several planes.

    Returns:
        Each plane by its name, and "walls" first, as bool [H, W].

    Raises:
        ValueError: The rows differ in length, or a letter marks no plane.
    """
    letters = {"walls": walls} | letters
    for name, value in {"text": text, **letters}.items():
        if not isinstance(value, str):
            raise ValueError(f"{name} must be a string, got {value!r:.40}")
    text = text.removeprefix("\ufeff")
    if text.strip() and text.partition("\n")[0].rstrip("\r").isspace():
        raise ValueError(
            "the first line has only spaces: delete it, or write . for its empty cells"
        )
    lines = "\n".join(line.rstrip() for line in text.splitlines())
    rows = textwrap.dedent(lines).strip("\n").splitlines()
    if not rows:
        raise ValueError("the map has no rows")
    as_size((len(rows), len(rows[0])), "a side of the map")
    known = set(_EMPTY).union(*letters.values())
    for index, row in enumerate(rows):
        if strangers := set(row) - known:
            col = min(map(row.index, strangers))
            cause = f"{row[col]!r} on cell {index, col} marks no plane"
            advice = f"name one for it, as in things={row[col]!r}"
            raise ValueError(
                f"{cause}: {'indent all rows alike' if row[col].isspace() else advice}"
            )
        if len(row) != len(rows[0]):
            cause = f"row {index} has {len(row)} cells and row 0 has {len(rows[0])}"
            raise ValueError(f"{cause}: write . for an empty cell at either end of a row")
    codes = np.array(rows).view(np.uint32).reshape(len(rows), -1)
    return {name: np.isin(codes, list(map(ord, marks))) for name, marks in letters.items()}
