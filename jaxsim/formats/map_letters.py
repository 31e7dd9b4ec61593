"""The letters of a `.map` file, to which MovingAI and the League give different meanings."""

import numpy as np
from numpy.typing import NDArray

from jaxsim.files.reading import FileError, FilePath, read_lines
from jaxsim.formats.map_pictures import is_picture, read_picture
from jaxsim.inputs.limits import MAX_SIDE

PASSABLE, BLOCKED = ".GSE", "@OTW"


def read_letters(path: FilePath, of_league: bool = False) -> NDArray[np.uint8]:
    """A map's rows, as ASCII codes [H, W]. The League takes any letter, and skips later lines."""
    if is_picture(path):
        return np.where(read_picture(path), np.uint8(ord("@")), np.uint8(ord(".")))
    height, width, rows = _read_header(path, read_lines(path))
    allowed = set(map(chr, range(ord("!"), ord("~") + 1)) if of_league else PASSABLE + BLOCKED)
    known = "" if of_league else f"; {PASSABLE} are passable and {BLOCKED} are not"
    for number, row in rows[:height]:
        if strangers := set(row) - allowed:
            x = min(map(row.index, strangers))
            raise FileError(path, number, f"unknown letter {row[x]!r} at x={x}{known}")
        if len(row) != width:
            raise FileError(
                path, number, f"the row has {len(row)} letters but the width is {width}"
            )
    if of_league:
        rows = rows[:height]
    if len(rows) != height:
        number = rows[min(height, len(rows) - 1)][0]
        raise FileError(path, number, f"the map has {len(rows)} rows but its height is {height}")
    return np.frombuffer("".join(row for _, row in rows).encode(), np.uint8).reshape(height, width)


def _read_header(
    path: FilePath, lines: list[tuple[int, str]]
) -> tuple[int, int, list[tuple[int, str]]]:
    """The height, the width and the lines that follow the header."""
    sides: dict[str, int] = {}
    for index, (number, line) in enumerate(lines):
        word, *values = line.lower().split()
        if word in ("height", "width") and word not in sides:
            text = " ".join(values)
            if not (text.isdecimal() and len(text) < 20 and 1 <= int(text) <= MAX_SIDE):
                limits = f"a whole number from 1 to {MAX_SIDE:,}"
                raise FileError(path, number, f"{word} must be {limits}, got {text!r:.40}")
            sides[word] = int(text)
        elif word == "map":
            if missing := {"height", "width"} - sides.keys():
                raise FileError(path, number, f"the header gives no {min(missing)}")
            if index + 1 == len(lines):
                raise FileError(path, number, "no rows follow the header")
            return sides["height"], sides["width"], lines[index + 1 :]
        elif word != "type":
            expected = "'type', 'height' and 'width', once each, and then 'map'"
            raise FileError(path, number, f"expected {expected}; got {line!r:.40}")
    raise FileError(path, lines[-1][0] if lines else 1, "the file ends before its 'map' line")
