"""A problem: a JSON file that names a map, the robots' starts and the tasks."""

import dataclasses
import functools
import math
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from jaxsim.files.reading import FileError, FilePath, read_lines, read_text
from jaxsim.formats.map_letters import read_letters
from jaxsim.grid.actions import RIGHT
from jaxsim.inputs.limits import MAX_AGENTS
from jaxsim.inputs.values import as_count, unknown
from jaxsim.scenarios.scenario import Scenario, first_repeat, first_unfree

_Schema = TypeVar("_Schema")
_WALLS = list(b"@T")  # to the League, every other letter is free
_UNSERVED_STRATEGIES = ("roundrobin_fixed", "greedy")
_MOST_LISTED_GOALS = 2**26
_YEARS = "2023", "2024"
_AS_2024 = 'A problem of that year has "version": "2024 LoRR"'
MOST_ERRANDS = 64
_CELL = "a cell, row * width + column"


@dataclasses.dataclass(frozen=True)
class LeagueProblem:
    letters: NDArray[np.uint8]  # [H, W]: the map
    starts: NDArray[np.int32]  # [N, 2]
    tasks: NDArray[np.int32]  # [M, 2], or in 2024 each task's errands, [M, E, 2], padded with -1
    files: tuple[Path, ...] = ()  # that it was read from
    quotas: NDArray[np.int64] | None = None  # [N]: the tasks that each robot has, if they end
    pool: int | None = None  # only in 2024: how many tasks are open at once

    @functools.cached_property
    def walls(self) -> NDArray[np.bool_]:
        """[H, W]"""
        return np.isin(self.letters, _WALLS)

    def goals(self, finished: Any) -> NDArray[np.int32]:
        """[..., N, 2]: the goals of robots that have `finished` [..., N] tasks. They take turns."""
        robots = np.arange(len(self.starts), dtype=np.int64)
        finished = finished if self.quotas is None else np.minimum(finished, self.quotas - 1)
        return self.tasks[(finished * np.int64(len(robots)) + robots) % len(self.tasks)]  # type: ignore[no-any-return]

    def scenario(self, max_steps: int) -> Scenario:
        """In 2024 it has no goals."""
        lists, extras = None, {"headings": np.full(len(self.starts), RIGHT, np.int32)}
        if self.pool is None:
            lists = self.goals(np.arange(self._list_length(max_steps))[:, None]).swapaxes(0, 1)
        return Scenario.create(walls=self.walls, starts=self.starts, goals=lists, extras=extras)

    def _list_length(self, max_steps: int) -> int:
        """Until a robot's goals repeat, or until none could get further in `max_steps`."""
        count = len(self.starts)
        period = len(self.tasks) // math.gcd(count, len(self.tasks))
        if count * period <= max(len(self.tasks), _MOST_LISTED_GOALS // 64):
            return period
        earliest, last = np.zeros(count, np.int64), self.starts
        for length in range(1, min(period, _MOST_LISTED_GOALS // count) + 1):
            goals = self.goals(length - 1)
            earliest += np.maximum(np.abs(goals - last).sum(axis=1), 1)
            if length == period or earliest.min() > max_steps:
                return length
            last = goals
        raise ValueError(
            f"in {max_steps:,} steps, {count:,} robots could reach more than "
            f"{_MOST_LISTED_GOALS:,} goals, which are too many to list: play fewer steps"
        )


class Versioned(msgspec.Struct, kw_only=True):
    version: str = "2023"

    @property
    def year(self) -> str:
        return self.version[:4]


class _Description(Versioned, rename="camel"):
    map_file: str
    agent_file: str
    task_file: str
    team_size: Annotated[int, msgspec.Meta(ge=1, le=MAX_AGENTS)]
    task_assignment_strategy: str | None = None
    num_tasks_reveal: Annotated[float, msgspec.Meta(gt=0, le=MAX_AGENTS)] = 1


def load_league(problem: FilePath, *, max_steps: int = 100_000) -> Scenario:
    """Read a 2023 problem of the League of Robot Runners, for Fleet-v0.

    Args:
        problem: Its JSON file. The map, agents and tasks that it names are read too.
        max_steps: The longest episode that the scenario must serve. This matters only where a
            robot's goals take very long to repeat: its list then ends with one that is out of
            reach in so many steps.

    Returns:
        One scenario, with a list of goals for each robot, and `extras["headings"]`.

    Raises:
        ValueError: A file is missing or malformed, the problem is of another year, or its strategy
            is not "roundrobin". `load_env` reads one of 2024.
    """
    if (posed := read_problem(problem)).pool is not None:
        cause = "the orders of a problem of 2024 are no part of a scenario"
        raise FileError(problem, None, f"{cause}; jaxsim.load_env gives its env and params")
    return posed.scenario(as_count("max_steps", max_steps, 1))


def read_problem(problem: FilePath) -> LeagueProblem:
    path = Path(problem)
    described = decode(path, read_text(path), _Description, "problem")
    is_pooled = described.year == "2024"
    # The League multiplies in float32, where 1.15 x 100 is 115 and not a little less.
    revealed = np.float32(described.num_tasks_reveal) * np.float32(described.team_size)
    pool = int(revealed) if is_pooled else None
    if pool is None:
        _require_round_robin(path, described.task_assignment_strategy)
    elif not 1 <= pool <= MAX_AGENTS:
        cause = f"numTasksReveal x teamSize must be from 1 to {MAX_AGENTS:,}, and is {pool:,}"
        raise FileError(path, None, cause)
    files = [
        path.parent / name
        for name in (described.map_file, described.agent_file, described.task_file)
    ]
    for key, file in zip(("mapFile", "agentFile", "taskFile"), files, strict=True):
        if not file.is_file():
            raise FileError(path, None, f"its {key} is {file}, and there is no such file")
    letters = read_letters(files[0], of_league=True)
    walls = np.isin(letters, _WALLS)
    starts, lines = _read_cells(files[1], "start", walls, described.team_size)
    if repeat := first_repeat(starts := starts[:, 0]):
        raise FileError(files[1], lines[repeat[1]], f"the start repeats line {lines[repeat[0]]}")
    tasks, _ = _read_cells(files[2], "task", walls, has_errands=is_pooled)
    return LeagueProblem(
        letters, starts, tasks if is_pooled else tasks[:, 0], (path, *files), pool=pool
    )


def decode(path: FilePath, text: str, schema: type[_Schema], kind: str) -> _Schema:
    """The JSON of a problem or a result. Its year comes first, since other years differ in form."""
    if not text.strip():
        raise FileError(path, None, "the file is empty")
    try:
        if (marked := msgspec.json.decode(text, type=Versioned)).year not in _YEARS:
            known = f"jaxsim has the League's rules of {' and '.join(_YEARS)} only"
            raise FileError(path, None, f"this {kind}'s version is {marked.version!r:.40}; {known}")
        return msgspec.json.decode(text, type=schema)
    except msgspec.ValidationError as error:
        raise FileError(path, None, f"not a {kind} of the League: {error}") from None
    except (msgspec.DecodeError, RecursionError) as error:
        raise FileError(path, None, f"not valid JSON: {error}") from None


def _require_round_robin(path: Path, strategy: str | None) -> None:
    if strategy == "roundrobin":
        return
    if strategy is None:
        cause = f"it has no taskAssignmentStrategy, like a problem of 2024. {_AS_2024}"
    elif strategy in _UNSERVED_STRATEGIES:
        cause = f'the taskAssignmentStrategy "{strategy}" is not supported, only "roundrobin"'
    else:
        cause = unknown("taskAssignmentStrategy", strategy[:40], ["roundrobin"])
    raise FileError(path, None, cause)


def _read_cells(
    path: Path,
    name: str,
    walls: NDArray[np.bool_],
    wanted: int | None = None,
    has_errands: bool = False,
) -> tuple[NDArray[np.int32], list[int]]:
    """The first `wanted` lines of a file of a count and then cells: [K, E, 2], and their numbers.

    A line has several cells only if it `has_errands`. Shorter ones are padded with -1.
    """
    # A spreadsheet pads short lines with commas, and quotes a comment that has one.
    bare = ((number, line.rstrip(", \t")) for number, line in read_lines(path))
    lines = [(number, line) for number, line in bare if line and not line.startswith(("#", '"#'))]
    if not lines:
        raise FileError(path, None, f"the file lists no {name}s")
    head, count = lines[0][0], _whole_number(path, *lines[0], f"the number of {name}s")
    if count != len(lines) - 1 and (count >= len(lines) or wanted is None):
        cause = f"the count is {count:,}, but {len(lines) - 1:,} {name}s follow"
        raise FileError(path, head, cause)
    if count < (wanted or 1):
        needed = f"teamSize is {wanted:,}" if wanted else "at least one is needed"
        raise FileError(path, head, f"the file has {count:,} {name}s, but {needed}")
    lines = lines[1 : 1 + (wanted or count)]
    rows = [line.split(",") if has_errands else [line] for _, line in lines]
    numbers, longest = [number for number, _ in lines], max(map(len, rows))
    if longest > MOST_ERRANDS:
        number = numbers[list(map(len, rows)).index(longest)]
        raise FileError(path, number, f"a task has at most {MOST_ERRANDS} errands, not {longest:,}")
    flat = np.full((len(rows), longest), -1)
    for own, number, words in zip(flat, numbers, rows, strict=True):
        own[: len(words)] = [_whole_number(path, number, word.strip(), _CELL) for word in words]
    is_given = flat >= 0
    cells = np.stack(np.divmod(flat, walls.shape[1]), axis=-1).astype(np.int32)
    if fault := first_unfree(cells[is_given], walls):
        place, cause = tuple(np.argwhere(is_given)[fault[0]]), fault[1]
        where = f"{flat[place]}, which is cell {tuple(cells[place].tolist())},"
        raise FileError(path, numbers[place[0]], f"the {name} {where} {cause}")
    return np.where(is_given[..., None], cells, np.int32(-1)), numbers


def _whole_number(path: Path, number: int, line: str, what: str) -> int:
    if line.isdecimal() and len(line) < 10:
        return int(line)
    errands = f". Tasks of several cells are of 2024. {_AS_2024}" if "," in line else ""
    raise FileError(path, number, f"expected {what}; got {line!r:.40}{errands}")
