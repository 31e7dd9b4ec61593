"""The letters of a `.map` file, to which MovingAI, kiva and the League give their own meanings."""

import re

import numpy as np
from numpy.typing import NDArray

from jaxsim.files.reading import FileError, FilePath, read_lines
from jaxsim.formats.map_pictures import is_picture, read_picture
from jaxsim.inputs.limits import MAX_SIDE

PASSABLE, BLOCKED = ".GSE", "@OTW"
KIVA_MARKS = "erw"  # an endpoint, a robot's start and a workstation, which are all passable
KIVA_SIZE = re.compile(r"(\d{1,9})\s*,\s*(\d{1,9})")


def read_letters(path: FilePath, of_league: bool = False) -> NDArray[np.uint8]:
    """A map's rows, as ASCII codes [H, W]. The League takes any letter, and skips later lines."""
    if is_picture(path):
        return np.where(read_picture(path), np.uint8(ord("@")), np.uint8(ord(".")))
    lines = read_lines(path)
    size = KIVA_SIZE.fullmatch(lines[0][1]) if lines and not of_league else None
    height, width, rows = (
        _read_kiva_header(path, size, lines) if size else _read_header(path, lines)
    )
    passable, blocked = ("." + KIVA_MARKS, "@") if size else (PASSABLE, BLOCKED)
    allowed = set(map(chr, range(ord("!"), ord("~") + 1)) if of_league else passable + blocked)
    known = "" if of_league else f"; {passable} are passable and {blocked} are not"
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


def _read_kiva_header(
    path: FilePath, size: re.Match[str], lines: list[tuple[int, str]]
) -> tuple[int, int, list[tuple[int, str]]]:
    height, width = map(int, size.groups())
    if not 1 <= min(height, width) <= max(height, width) <= MAX_SIDE:
        raise FileError(path, lines[0][0], f"rows and columns must be from 1 to {MAX_SIDE:,}")
    for (number, line), what in zip(lines[1:], ("endpoints", "robots", "steps"), strict=False):
        if not (line.isdecimal() and len(line) < 20):
            raise FileError(path, number, f"expected the number of {what}, got {line!r:.40}")
    if len(lines) <= 4:
        raise FileError(path, lines[-1][0], "no rows follow the header")
    return height, width, lines[4:]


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
