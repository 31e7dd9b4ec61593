"""A result file, of which only the starts and the actions are believed."""

import codecs
import contextlib
import dataclasses
import zipfile
import zlib
from pathlib import Path, PurePosixPath
from typing import Annotated, Literal

import msgspec
import numpy as np
from numpy.typing import NDArray

from jaxsim._base.limits import MAX_SIDE
from jaxsim._base.reading import FileError, FilePath, read_text
from jaxsim.formats._league.problem import LeagueProblem, decode, read_problem
from jaxsim.formats._league.result import LETTERS, LeagueResult, score
from jaxsim.formats._map_letters import read_letters
from jaxsim.scenarios._scenario import first_repeat, first_unfree
from jaxsim.search.checking import Fault

_MAX_BYTES = 2**30
_LATE = ord("T")  # the planner was, and the robot waited
_Coordinate = Annotated[int, msgspec.Meta(ge=0, lt=MAX_SIDE)]


class _Run(msgspec.Struct, rename="camel", kw_only=True):
    action_model: str = "MAPF_T"
    start: list[tuple[_Coordinate, _Coordinate, str]] = []
    actual_paths: list[str] = []
    team_size: int | None = None
    num_task_finished: int | None = None


class _RunWithTasks(_Run, kw_only=True):
    events: list[list[tuple[int, int, Literal["assigned", "finished"]]]] = []
    tasks: list[tuple[int, _Coordinate, _Coordinate]] = []


def check_league(problem: FilePath, result: FilePath) -> LeagueResult:
    """Replay a result of the League of Robot Runners under its rules of 2023.

    Only the file's `start` and `actualPaths` count. Its own score, events and errors do not.

    Args:
        problem: The problem's JSON file.
        result: The result's JSON file, from any planner, or a zip archive that holds it alone.

    Returns:
        The result, with the tasks that the replay finished and its faults. The replay begins on
        the problem's starts, and a robot that starts otherwise is a fault at time 0.

    Raises:
        ValueError: A file is missing or malformed, or the result is for a team of another size.
    """
    posed, run = read_problem(problem), decode(result, _read(result), _Run, "result")
    actions = _actions(result, run)
    if (count := len(run.start)) != len(posed.starts):
        cause = f"the result has {count:,} robots, but {problem} has {len(posed.starts):,}"
        raise FileError(result, None, cause)
    scored = score(posed, actions, ())
    faults = *_wrong_start(posed, run), *scored.faults
    return dataclasses.replace(scored, faults=faults, _claimed=run.num_task_finished)


def result_on_map(map_path: FilePath, result: FilePath) -> LeagueResult:
    """Without its problem, a result can be shown with the starts and tasks that it states."""
    letters = read_letters(map_path, of_league=True)
    run = decode(result, _read(result), _RunWithTasks, "result")
    actions, cells = _actions(result, run), {task: cell for task, *cell in run.tasks}
    lists = [[task for task, _, what in own if what == "assigned"] for own in run.events]
    if len(lists) != len(run.start) or not all(own and cells.keys() >= set(own) for own in lists):
        cause = "its events and tasks do not give every robot's goals, so it needs its problem"
        raise FileError(result, None, cause)
    quotas = np.array(list(map(len, lists)))
    turns = range(quotas.max())
    tasks = [cells[own[min(turn, len(own) - 1)]] for turn in turns for own in lists]
    starts = np.array([start[:2] for start in run.start], np.int32)
    problem = LeagueProblem(letters, starts, np.array(tasks, np.int32), quotas=quotas)
    for name, listed in (("start", problem.starts), ("task", problem.tasks)):
        if unfree := first_unfree(listed, problem.walls):
            cause = f"the {name} at {tuple(listed[unfree[0]].tolist())} {unfree[1]}"
            raise FileError(result, None, f"it is not for {map_path}: {cause}")
    if repeat := first_repeat(starts):
        raise FileError(result, None, "robots {} and {} start on one cell".format(*repeat))
    scored = score(problem, actions, ())
    return dataclasses.replace(scored, faults=(*_wrong_start(problem, run), *scored.faults))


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


def _actions(path: FilePath, run: _Run) -> NDArray[np.int8]:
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
    codes[[*LETTERS, _LATE]] = *range(len(LETTERS)), 0
    bare = text.replace(" ", "").removesuffix(",")
    letters = np.frombuffer(bare.encode(errors="replace"), np.uint8)
    actions: NDArray[np.int8] = codes[letters[::2]]
    if (actions < 0).any() or (letters[1::2] != ord(",")).any():
        words = enumerate(bare.split(","), start=1)
        time, word = next((time, word) for time, word in words if word not in tuple("FRCWT"))
        cause = f"robot {robot} has {word!r:.20} at time {time}; an action is F, R, C, W or T"
        raise FileError(path, None, f"in actualPaths, {cause}")
    return actions


def _wrong_start(problem: LeagueProblem, run: _Run) -> list[Fault]:
    """The first, if there is one."""
    for robot, (cell, start) in enumerate(zip(problem.starts.tolist(), run.start, strict=True)):
        if start != (*cell, "E"):
            return [Fault("heading" if [*start[:2]] == cell else "start", 0, (robot,), start[:2])]
    return []
