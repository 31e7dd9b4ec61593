"""Plans: written by time step, as mapf-visualizer reads them, and read by step or by agent."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxsim.files.reading import FileError, FilePath, read_lines
from jaxsim.files.writing import write_atomically
from jaxsim.formats.versions import MARKER, VersionError, Versions
from jaxsim.runtime.memory import require_memory
from jaxsim.search.checking import poses_in_use

_Lines = list[tuple[int, str]]  # each with its number in the file
_VERSIONS: Versions[_Lines] = Versions("plan", migrations=())
_STEP = re.compile(r"(\d{1,9})\s*:(.*)", re.ASCII)
_AGENT = re.compile(r"Agent\s*(\d{1,9})\s*:(.*)", re.ASCII)
_HEADING = re.compile(r",\s*([XY]_(?:PLUS|MINUS))(?=\s*\))", re.ASCII)
_HEADINGS = np.array(["", "Y_MINUS", "Y_PLUS", "X_MINUS", "X_PLUS"], object)
_CELLS = re.compile(r"(?:\(\s*-?\d{1,9}\s*,\s*-?\d{1,9}\s*\)\s*(?:(?:,|->)\s*|$))*+", re.ASCII)
_NUMBER = re.compile(r"-?\d+")


class NoPlanError(FileError):
    """A file with no line of a plan in it, such as LaCAM writes when it has found none."""


def load_plan(path: FilePath, headings: bool = False) -> NDArray[np.int32]:
    """Read a plan, as jaxsim, LaCAM, EECBS or MAPF-LNS2 write it.

    Args:
        path: A file with a line `t:(x,y),(x,y),` for each time step, or a line
            `Agent i: (row,col)->(row,col)->` for each agent. Other lines are skipped.
        headings: Whether to read the heading after each cell, as in `(2,0,X_MINUS)`.

    Returns:
        The positions, int32 [T + 1, N, 2], as `(row, col)`, with any headings as a third column.
        `check_plan` says if they are legal.

    Raises:
        ValueError: The file has no such lines, or one is malformed or out of order.
    """
    lines = _current_lines(path)
    if steps := _lists_of_cells(path, lines, _STEP, "time step", "(x,y)", headings):
        for time, (number, cells) in enumerate(steps):
            if len(cells) != (count := len(steps[0][1])):
                cause = f"time step {time} has {len(cells)} agents but step 0 has {count}"
                raise FileError(path, number, cause)
        return np.stack([cells[:, [1, 0, 2][: 2 + headings]] for _, cells in steps])
    by_agent = _lists_of_cells(path, lines, _AGENT, "agent", "(row,col)", headings)
    if routes := [cells for _, cells in by_agent]:
        length = max(map(len, routes))
        require_memory(f"the plan in {path}", 16 * length * len(routes))
        # An agent stays where its path ends.
        return np.stack([cells.take(range(length), 0, mode="clip") for cells in routes], axis=1)
    forms = "0:(x,y),(x,y), or Agent 0: (row,col)->(row,col)->"
    raise NoPlanError(path, None, f"this is no plan: it has no line like {forms}")


def has_headings(path: FilePath) -> bool:
    return any(_HEADING.search(line) for _, line in read_lines(path))


def _lists_of_cells(
    path: FilePath, lines: _Lines, form: re.Pattern[str], counted: str, example: str, turns: bool
) -> list[tuple[int, NDArray[np.int32]]]:
    """The line's number and its cells [K, 2 or 3], for each line of a `form` that counts from 0."""
    found: list[tuple[int, NDArray[np.int32]]] = []
    for number, line in lines:
        if not (parts := form.fullmatch(line)):
            continue
        text = _HEADING.sub("", parts[2].lstrip())
        if not text or not _CELLS.fullmatch(text):
            rest = text[len(_CELLS.findall(text)[0]) :]
            raise FileError(path, number, f"expected a cell like {example}, got {rest!r:.40}")
        if int(parts[1]) != len(found):
            raise FileError(path, number, f"expected {counted} {len(found)}, got {int(parts[1])}")
        cells = np.array(_NUMBER.findall(text), np.int32).reshape(-1, 2)
        if turns:
            if len(words := _HEADING.findall(line)) != len(cells):
                cause = "robots that turn need a heading in each cell, as in (2,0,X_PLUS)"
                raise FileError(path, number, cause)
            cells = np.insert(cells, 2, list(map(_HEADINGS.tolist().index, words)), axis=1)
        found.append((number, cells))
    return found


def _current_lines(path: FilePath) -> _Lines:
    lines = read_lines(path)
    for number, line in lines:
        if line.startswith(f"{MARKER}="):
            try:
                return _VERSIONS.upgrade(lines, _VERSIONS.parse(line.partition("=")[2].strip()))
            except VersionError as error:
                raise FileError(path, number, str(error)) from None
    return _VERSIONS.upgrade(lines, 1)


def plan_poses(plan: Any) -> NDArray[np.int32]:
    """[T + 1, N, 2], or 3 with headings, from those or from a `Plan` that is solved."""
    if np.ndim(solved := getattr(plan, "solved", True)) == 0 and not solved:
        raise ValueError("the plan is unsolved, so it has no moves")
    poses = poses_in_use(plan)
    if poses.ndim != 3 or poses.shape[2] not in (2, 3) or not poses.size:
        raise ValueError(f"a plan's positions must have shape [T + 1, N, 2], got {poses.shape}")
    if not np.isin(poses[..., 2:], range(1, len(_HEADINGS))).all():
        raise ValueError("a third column of a plan's positions must hold headings, from 1 to 4")
    return poses


def save_plan(path: FilePath, plan: Any) -> None:
    """Write a plan in mapf-visualizer's format, with a line for each time step.

    Args:
        path: The file, which is replaced atomically.
        plan: A solved `Plan` of one scenario, or positions as `check_plan` takes them.

    Raises:
        ValueError: The plan is unsolved, or the positions have another shape.
    """
    poses = plan_poses(plan)
    line = "%d:" + ("(%d,%d,%s)," if poses.shape[2] > 2 else "(%d,%d),") * poses.shape[1] + "\n"
    with write_atomically(path) as file:
        if _VERSIONS.current > 1:
            file.write(f"{MARKER}={_VERSIONS.current}\n".encode())
        for time, now in enumerate(poses):
            fields = np.hstack([now[:, 1::-1], _HEADINGS[now[:, 2:]]])
            file.write((line % (time, *fields.ravel().tolist())).encode())
