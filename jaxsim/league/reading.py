"""A result file, of which only the starts, the actions and the schedule are believed."""

import codecs
import contextlib
import dataclasses
import re
import zipfile
import zlib
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from numpy.typing import NDArray

from jaxsim.files.reading import FileError, FilePath, read_text
from jaxsim.formats.map_letters import read_letters
from jaxsim.inputs.limits import MAX_SIDE
from jaxsim.league.ledgers import Schedule
from jaxsim.league.problem import (
    MOST_ERRANDS,
    LeagueProblem,
    Versioned,
    decode,
    read_problem,
)
from jaxsim.league.referee import Moves
from jaxsim.league.result import LeagueResult, score
from jaxsim.league.writing import LATE, LETTERS
from jaxsim.scenarios.scenario import first_repeat, first_unfree
from jaxsim.search.checking import Fault

_MAX_BYTES = 2**30
_NEEDS_PROBLEM = "do not give every robot's goals, so it needs its problem"
_CHANGE = re.compile(r"\s*(\d{1,9})\s*:\s*(-1|\d{1,15})\s*", re.ASCII)
_Coordinate = Annotated[int, msgspec.Meta(ge=0, lt=MAX_SIDE)]


class _Output(Versioned, rename="camel", kw_only=True):
    version: str = "2023, or not stated"
    action_model: str = "MAPF_T"
    start: list[tuple[_Coordinate, _Coordinate, str]] = []
    actual_paths: list[str] = []
    actual_schedule: list[str] | None = None
    team_size: int | None = None
    num_task_finished: int | None = None


class _OutputWithAnyTasks(_Output, kw_only=True):
    tasks: msgspec.Raw = msgspec.Raw()


class _OutputWithTasks(_Output, kw_only=True):
    events: list[list[tuple[int, int, Literal["assigned", "finished"]]]] = []
    tasks: list[tuple[int, _Coordinate, _Coordinate]] = []


class _OutputWithPool(_Output, kw_only=True):
    tasks: list[tuple[int, int, list[_Coordinate]]] = []


def check_league(problem: FilePath, result: FilePath) -> LeagueResult:
    """Replay a result of the League of Robot Runners under its rules of 2023 or 2024.

    Only the file's `start`, `actualPaths` and `actualSchedule` count. Its own score, events and
    errors do not. A result of 2024 with no schedule has its moves checked, and no `tasks`.

    Args:
        problem: The problem's JSON file.
        result: The result's JSON file, from any planner, or a zip archive that holds it alone.

    Returns:
        The result, with the tasks that the replay finished and its faults. The replay begins on
        the problem's starts, and a robot that starts otherwise is a fault at time 0.

    Raises:
        ValueError: A file is missing or malformed, or the result is of another year or for a team
            of another size.
    """
    posed, run = read_problem(problem), _decode_run(result, _read(result))
    if run.year != (year := "2023" if posed.pool is None else "2024"):
        raise FileError(result, None, f"the result is of {run.year}, but {problem} is of {year}")
    moves = _moves(result, run)
    if (count := len(run.start)) != len(posed.starts):
        cause = f"the result has {count:,} robots, but {problem} has {len(posed.starts):,}"
        raise FileError(result, None, cause)
    scored = score(posed, moves, ())
    faults = *_wrong_start(posed, run), *scored.faults
    return dataclasses.replace(scored, faults=faults, _claimed=run.num_task_finished)


def result_on_map(map_path: FilePath, result: FilePath) -> LeagueResult:
    """Without its problem, a result can be shown with the starts and tasks that it states."""
    letters, text = read_letters(map_path, of_league=True), _read(result)
    run = _decode_run(result, text)
    moves, starts = _moves(result, run), np.array([start[:2] for start in run.start], np.int32)
    stated = _stated_tasks if run.year == "2023" else _stated_pool
    problem = LeagueProblem(letters, starts, **stated(result, text))
    tasks = problem.tasks[problem.tasks[..., 0] >= 0]
    for name, listed in (("start", problem.starts), ("task", tasks)):
        if unfree := first_unfree(listed, problem.walls):
            cause = f"the {name} at {tuple(listed[unfree[0]].tolist())} {unfree[1]}"
            raise FileError(result, None, f"it is not for {map_path}: {cause}")
    if repeat := first_repeat(starts):
        raise FileError(result, None, "robots {} and {} start on one cell".format(*repeat))
    scored = score(problem, moves, ())
    return dataclasses.replace(scored, faults=(*_wrong_start(problem, run), *scored.faults))


def _decode_run(path: FilePath, text: str) -> _Output:
    """A result that states no version is of 2024 if it has a schedule, or tasks with errands."""
    run = decode(path, text, _OutputWithAnyTasks, "result")
    has_errands = re.match(rb"\[\s*\[[^][]*\[", bytes(run.tasks))
    if run.version == _Output().version and (run.actual_schedule or has_errands):
        run.version = "2024"
    return run


def _stated_tasks(path: FilePath, text: str) -> dict[str, Any]:
    run = decode(path, text, _OutputWithTasks, "result")
    cells = {task: cell for task, *cell in run.tasks}
    lists = [[task for task, _, what in own if what == "assigned"] for own in run.events]
    if len(lists) != len(run.start) or not all(own and cells.keys() >= set(own) for own in lists):
        raise FileError(path, None, f"its events and tasks {_NEEDS_PROBLEM}")
    quotas = np.array(list(map(len, lists)))
    tasks = [cells[own[min(turn, len(own) - 1)]] for turn in range(quotas.max()) for own in lists]
    return {"tasks": np.array(tasks, np.int32), "quotas": quotas}


def _stated_pool(path: FilePath, text: str) -> dict[str, Any]:
    stated = decode(path, text, _OutputWithPool, "result").tasks
    pool, lengths = sum(time == 0 for _, time, _ in stated), {len(own) for *_, own in stated}
    is_in_order = all(task == index for index, (task, *_) in enumerate(stated))
    if not (pool and is_in_order and lengths <= set(range(2, 2 * MOST_ERRANDS + 1, 2))):
        raise FileError(path, None, f"its tasks {_NEEDS_PROBLEM}")
    padded = [own + [-1] * (max(lengths) - len(own)) for *_, own in stated]
    return {"tasks": np.array(padded, np.int32).reshape(len(padded), -1, 2), "pool": pool}


def is_result(path: Path) -> bool:
    return bool(_decode_run(path, read_text(path)).actual_paths)


def looks_like_result(path: Path) -> bool:
    """Whether a file opens as a JSON object or a zip archive does. No plan or recording does."""
    with contextlib.suppress(OSError), path.open("rb") as file:
        return file.read(64).removeprefix(codecs.BOM_UTF8).lstrip().startswith((b"{", b"PK\3\4"))
    return False


def _read(path: FilePath) -> str:
    if not zipfile.is_zipfile(path) and Path(path).suffix.lower() != ".zip":
        return read_text(path)
    try:
        with zipfile.ZipFile(path) as archive:
            # macOS adds a hidden file beside each one that it packs.
            members = [each for each in archive.infolist() if not each.is_dir()]
            members = [m for m in members if not PurePosixPath(m.filename).name.startswith(".")]
            if len(members) != 1:
                raise FileError(path, None, f"the archive must hold one file, not {len(members)}")
            if members[0].file_size > _MAX_BYTES:
                raise FileError(path, None, f"it unpacks to more than {_MAX_BYTES // 2**30} GiB")
            return archive.read(members[0]).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise FileError(path, None, "the file in the archive is not UTF-8 text") from None
    except OSError as error:
        raise FileError(path, None, f"cannot be read: {error.strerror}") from error
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise FileError(path, None, f"the archive cannot be unpacked: {error}") from None


def _moves(path: FilePath, run: _Output) -> Moves:
    actions = _actions(path, run)
    if run.year == "2023":
        return Moves(actions)
    marked = {text.replace(" ", "")[::2] for text in run.actual_paths if "T" in text}
    late = {time for text in marked for time, letter in enumerate(text, start=1) if letter == "T"}
    return Moves(actions, _schedule(path, run) if run.actual_schedule else None, frozenset(late))


def _schedule(path: FilePath, run: _Output) -> Schedule:
    """From a text for each robot, such as "1:4,37:160"."""
    if len(texts := run.actual_schedule or []) != len(run.start):
        cause = f"it has {len(run.start):,} starts, and an actualSchedule for {len(texts):,} robots"
        raise FileError(path, None, cause)
    changes = []
    for robot, text in enumerate(texts):
        for word in filter(str.strip, text.split(",")):
            if not (parts := _CHANGE.fullmatch(word)):
                cause = (
                    f"robot {robot} has {word!r:.20}; a change is a time and a task, as in 37:160"
                )
                raise FileError(path, None, f"in actualSchedule, {cause}")
            # What is set before the first step counts in it.
            changes.append((max(int(parts[1]), 1), robot, int(parts[2])))
    return np.array(sorted(changes, key=lambda change: change[0]), np.int64).reshape(-1, 3)


def _actions(path: FilePath, run: _Output) -> NDArray[np.int8]:
    """[T, N]"""
    if run.action_model != "MAPF_T":
        cause = f"its actionModel is {run.action_model!r:.40}, and the League's robots are MAPF_T"
        raise FileError(path, None, cause)
    if run.team_size is not None and not (run.start or run.actual_paths):
        cause = "it is only a summary, with no paths to replay, as the League's --outputScreen 3"
        raise FileError(path, None, f"{cause} writes it. Run the planner with level 1 or 2")
    if not run.start or len(run.actual_paths) != len(run.start):
        cause = f"it has {len(run.start):,} starts and {len(run.actual_paths):,} actualPaths"
        raise FileError(path, None, cause)
    paths = [_path(path, robot, text) for robot, text in enumerate(run.actual_paths)]
    for robot, own in enumerate(paths):
        if len(own) != len(paths[0]):
            cause = f"robot {robot} has {len(own):,} actions, and robot 0 has {len(paths[0]):,}"
            raise FileError(path, None, f"in actualPaths, {cause}")
    return np.stack(paths, axis=1)


def _path(path: FilePath, robot: int, text: str) -> NDArray[np.int8]:
    """[T], from such as "F,R,W"."""
    codes = np.full(256, -1, np.int8)
    codes[[*LETTERS, LATE]] = *range(len(LETTERS)), 0
    bare = text.replace(" ", "").removesuffix(",")
    letters = np.frombuffer(bare.encode(errors="replace"), np.uint8)
    actions: NDArray[np.int8] = codes[letters[::2]]
    if (actions < 0).any() or (letters[1::2] != ord(",")).any():
        words = enumerate(bare.split(","), start=1)
        time, word = next((time, word) for time, word in words if word not in tuple("FRCWT"))
        cause = f"robot {robot} has {word!r:.20} at time {time}; an action is F, R, C, W or T"
        raise FileError(path, None, f"in actualPaths, {cause}")
    return actions


def _wrong_start(problem: LeagueProblem, run: _Output) -> list[Fault]:
    """The first, if there is one."""
    for robot, (cell, start) in enumerate(zip(problem.starts.tolist(), run.start, strict=True)):
        if start != (*cell, "E"):
            return [Fault("heading" if [*start[:2]] == cell else "start", 0, (robot,), start[:2])]
    return []
