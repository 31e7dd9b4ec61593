"""The kiva warehouse's instances of multi-agent pick-up and delivery: a map and a file of tasks."""

import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxsim.files.reading import FileError, FilePath, read_lines
from jaxsim.formats.map_letters import KIVA_SIZE, read_letters
from jaxsim.inputs.values import as_count
from jaxsim.scenarios.scenario import Scenario

_FIELDS = "the time, the pick-up, the drop-off, and two times of handling"


def is_task_file(path: Any) -> bool:
    return isinstance(path, str | os.PathLike) and Path(path).suffix.lower() == ".task"


def read_tasks(path: FilePath, map_path: FilePath) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """Each task's time, pick-up cell and drop-off cell, as [M, 5], and its line."""
    endpoints, (first, *tasks) = _marked(map_path, "e"), read_lines(path) or [(1, "")]
    if not (first[1].isdecimal() and len(first[1]) < 16):
        raise FileError(path, first[0], f"expected the number of tasks, got {first[1]!r:.40}")
    if int(first[1]) != len(tasks):
        cause = f"the number of tasks is {first[1]}, but {len(tasks)} follow"
        raise FileError(path, first[0], cause)
    numbers = np.array([_task(path, *line) for line in tasks], np.int64).reshape(-1, 3)
    # As in the authors' reader, so that one file of tasks serves maps of any size.
    cells = endpoints[numbers[:, 1:] % len(endpoints)].reshape(-1, 4)
    table = np.column_stack([numbers[:, 0], cells]).astype(float)
    return table, np.array([number for number, _ in tasks], np.int64)


def read_robots(map_path: FilePath, count: Any = None) -> Scenario:
    """The floor, with the first `count` of its robots in reading order. By default, all."""
    starts = _marked(map_path, "r")
    count = len(starts) if count is None else as_count("num_agents", count, 1, len(starts))
    return Scenario.create(walls=read_letters(map_path) == ord("@"), starts=starts[:count])


def _task(path: FilePath, number: int, line: str) -> list[int]:
    fields = line.split()
    if len(fields) != 5 or not all(field.isdecimal() and len(field) < 16 for field in fields):
        raise FileError(path, number, f"expected 5 whole numbers ({_FIELDS}), got {line!r:.60}")
    if any(map(int, fields[3:])):
        raise FileError(path, number, "a stop takes no time here, so both handling times must be 0")
    return [int(field) for field in fields[:3]]


def _marked(map_path: FilePath, letter: str) -> NDArray[np.int64]:
    """[count, 2]: the endpoints "e" or the robots "r", in reading order."""
    letters, lines = read_letters(map_path), read_lines(map_path)
    if not KIVA_SIZE.fullmatch(lines[0][1]):
        raise FileError(map_path, None, "a .task file needs a kiva map, which begins rows,columns")
    what, (number, stated) = {"e": ("endpoints", lines[1]), "r": ("robots", lines[2])}[letter]
    cells = np.argwhere(letters == ord(letter))
    if len(cells) != int(stated) or not len(cells):
        cause = f"the number of {what} is {stated}, and the rows have {len(cells)} {letter!r}"
        raise FileError(map_path, number, cause)
    return cells
