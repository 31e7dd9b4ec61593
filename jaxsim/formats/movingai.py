"""MovingAI's `.map` and `.scen` files. They count x across and y down; cells are (y, x)."""

import dataclasses
import math
from pathlib import Path, PureWindowsPath

import numpy as np
from numpy.typing import NDArray

from jaxsim.files.reading import FileError, FilePath, read_lines
from jaxsim.formats.map_letters import BLOCKED, KIVA_MARKS, PASSABLE, read_letters
from jaxsim.inputs.limits import MAX_AGENTS, MAX_SIDE
from jaxsim.inputs.values import as_count
from jaxsim.scenarios.scenario import Scenario, first_repeat, first_unfree

_FIELDS = "bucket, map, width, height, start x, start y, goal x, goal y, length"


def load_map(path: FilePath) -> NDArray[np.bool_]:
    """Read a MovingAI map.

    Args:
        path: A `.map` file. `.`, `G`, `S` and `E` are passable, and `@`, `O`, `T` and `W` are not.
            Or a kiva map, whose walls are `@`. Or a PNG, PGM, PBM, PPM or BMP picture, whose dark
            pixels are walls.

    Returns:
        The walls, as bool [H, W].

    Raises:
        ValueError: The file is malformed. The message names the line and the cause.
    """
    return np.isin(np.arange(128), list(BLOCKED.encode()))[read_letters(path)]


def load_cells(path: FilePath, letters: str) -> NDArray[np.bool_]:
    """Find the cells that a MovingAI map marks, such as its stations.

    Args:
        path: A `.map` file.
        letters: Some of the passable letters `.`, `G`, `S` and `E`, such as "ES". A kiva map has
            `e`, `r` and `w`.

    Returns:
        bool [H, W], true where the map has one of them. It suits `start_cells` and `goal_cells`.

    Raises:
        ValueError: The file is malformed, or has none of the letters.
    """
    if not isinstance(letters, str) or not letters or set(letters) - set(PASSABLE + KIVA_MARKS):
        raise ValueError(f"expected some of the passable letters {PASSABLE}, got {letters!r:.40}")
    cells = np.isin(read_letters(path), list(letters.encode()))
    if not cells.any():
        raise FileError(path, None, f"the map has no {' or '.join(letters)}")
    return cells


@dataclasses.dataclass(frozen=True)
class _Queries:
    """The rows of a `.scen` file."""

    lines: list[int]
    map_names: list[str]
    sizes: NDArray[np.int32]  # [Q, 2]: height and width, or zeros if the file does not say
    starts: NDArray[np.int32]  # [Q, 2]
    goals: NDArray[np.int32]  # [Q, 2]
    lengths: NDArray[np.float64]  # [Q]


def _read_queries(path: FilePath, count: int | None = None) -> _Queries:
    lines = read_lines(path)
    if lines and lines[0][1].lower().startswith("version"):
        (number, header), *lines = lines
        if header.split()[1:] not in (["1"], ["1.0"]):
            raise FileError(path, number, f"expected 'version 1', got {header!r:.40}")
    if not lines:
        raise FileError(path, 1, "the file lists no agents")
    if count is not None and count > len(lines):
        cause = f"{count} agents were asked for, but the file ends after {len(lines)}"
        raise FileError(path, lines[-1][0], cause)
    lines = lines[:count]
    names, numbers, lengths = zip(*(_parse_query(path, *line) for line in lines), strict=True)
    sizes, starts, goals = np.array(numbers, np.int32).reshape(-1, 3, 2)[..., ::-1].swapaxes(0, 1)
    return _Queries([n for n, _ in lines], list(names), sizes, starts, goals, np.array(lengths))


def _parse_query(path: FilePath, number: int, line: str) -> tuple[str, list[int], float]:
    # Fields are counted from both ends, since the map's name may hold spaces.
    fields = line.split()
    if len(fields) < 9:
        raise FileError(path, number, f"expected 9 fields ({_FIELDS}), got {len(fields)}")
    try:
        _, *numbers = map(_whole, [fields[0], *fields[-7:-1]])
        length = float(fields[-1])
    except ValueError:
        cause = f"expected {_FIELDS}, all whole numbers but map and length; got {line!r:.120}"
        raise FileError(path, number, cause) from None
    if len(fields) > 9 and fields[-8].replace(".", "", 1).isdecimal():
        raise FileError(path, number, f"expected 9 fields ({_FIELDS}), got {len(fields)}")
    if not 0 <= length < math.inf:
        raise FileError(path, number, f"the length must be finite and not negative, got {length}")
    width, height, *cells = numbers
    if max(width, height) > MAX_SIDE:
        raise FileError(
            path, number, f"a map's sides are at most {MAX_SIDE:,}, got {width}x{height}"
        )
    if width == height == 0:  # some generators leave both at 0, so only the map can tell
        width = height = MAX_SIDE
    for name, (x, y) in (("start", cells[:2]), ("goal", cells[2:])):
        if not (0 <= x < width and 0 <= y < height):
            outside = f"is off the map, which is {width} wide and {height} high"
            outside = outside if any(numbers[:2]) else "is off any map"
            raise FileError(path, number, f"the {name} {_describe(y, x)} {outside}")
    return " ".join(fields[1:-7]), numbers, length


def _whole(text: str) -> int:
    """NumPy and pandas write 12 as 12.0 in a table that has fractions."""
    if not (number := float(text)).is_integer():
        raise ValueError(text)
    return int(number)


def _describe(row: int, col: int) -> str:
    return f"x={col}, y={row}, which is cell ({row}, {col}),"


def load_queries(
    path: FilePath,
) -> tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.float64]]:
    """Read a MovingAI scenario file as single-agent queries, whose starts may repeat.

    Args:
        path: A `.scen` file.

    Returns:
        The starts [Q, 2] and goals [Q, 2] as `(row, col)`, and the file's optimal lengths [Q],
        which are those of paths with diagonal moves.

    Raises:
        ValueError: The file is malformed.
    """
    queries = _read_queries(path)
    return queries.starts.copy(), queries.goals.copy(), queries.lengths


def load_scenario(
    map_path: FilePath,
    scen_path: FilePath,
    num_agents: int | None = None,
    *,
    distinct_starts: bool = True,
) -> Scenario:
    """Read a multi-agent instance from MovingAI files.

    Args:
        map_path: A `.map` file.
        scen_path: A `.scen` file for that map. Each line is one agent.
        num_agents: How many of the first lines to read. By default, all.
        distinct_starts: Whether to refuse repeated starts.

    Returns:
        One scenario, with walls, starts and goals.

    Raises:
        ValueError: A file is malformed, or the scenario is for another map, has too few lines,
            repeats a start, or has a start or a goal on a wall.
    """
    count = None if num_agents is None else as_count("num_agents", num_agents, 1, MAX_AGENTS)
    walls, queries = load_map(map_path), _read_queries(scen_path, count)
    _require_same_map(Path(map_path), scen_path, walls, queries)
    for name, cells in (("start", queries.starts), ("goal", queries.goals)):
        if fault := first_unfree(cells, walls):
            index, cause = fault
            cause = f"the {name} {_describe(*cells[index])} {cause} of {map_path}"
            raise FileError(scen_path, queries.lines[index], cause + _other_name(map_path, queries))
    if distinct_starts and (repeat := first_repeat(queries.starts)):
        first, second = repeat
        cause = (
            f"the start {_describe(*queries.starts[second])} repeats line {queries.lines[first]}"
        )
        raise FileError(scen_path, queries.lines[second], cause)
    return Scenario.create(walls=walls, starts=queries.starts, goals=queries.goals)


def _save_scenario(map_path: Path, scen_path: Path, scenario: Scenario) -> None:
    """One with no padding, for a program to read at once. Its lengths are left at 0."""
    (height, width), letters = scenario.walls.shape, np.where(scenario.walls, "@", ".")
    header = "type octile", f"height {height}", f"width {width}", "map"
    map_path.write_text("\n".join([*header, *map("".join, letters), ""]))
    cells = np.hstack([scenario.starts[:, ::-1], np.asarray(scenario.goals)[:, ::-1]]).tolist()
    lines = ("\t".join(map(str, (0, map_path.name, width, height, *ends, 0))) for ends in cells)
    scen_path.write_text("\n".join(["version 1", *lines, ""]))


def _stem(name: str) -> str:
    """A map's name without the folder, of either system, and without `.map`."""
    return PureWindowsPath(name).name.lower().removesuffix(".map")


def _other_name(map_path: FilePath, queries: _Queries) -> str:
    name = queries.map_names[0]
    return "" if _stem(name) == _stem(str(map_path)) else f"; the scenario is for {name}"


def _require_same_map(
    map_path: Path, scen_path: FilePath, walls: NDArray[np.bool_], queries: _Queries
) -> None:
    misfits = np.flatnonzero((queries.sizes != walls.shape).any(axis=1) & queries.sizes.any(axis=1))
    if len(misfits):
        index = misfits[0]
        (height, width), name = queries.sizes[index], queries.map_names[index]
        raise FileError(
            scen_path,
            queries.lines[index],
            f"the scenario is for another map: {name} is {width} wide and {height} high, "
            f"but {map_path} is {walls.shape[1]} wide and {walls.shape[0]} high",
        )
    # People rename maps, so another name is a fault only if that map lies beside this one.
    for name in dict.fromkeys(queries.map_names):
        named = map_path.with_name(PureWindowsPath(name).name or map_path.name)
        if named != map_path and named.is_file() and not np.array_equal(load_map(named), walls):
            line = queries.lines[queries.map_names.index(name)]
            cause = f"the scenario is for another map: {name}, not {map_path.name}"
            raise FileError(scen_path, line, cause)
