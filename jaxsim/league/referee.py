"""The League's rules in NumPy. They share no code with the tasks, so each checks the other."""

import dataclasses
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsim.grid import MOVES, Drive
from jaxsim.grid.actions import DOWN, LEFT, RIGHT, UP
from jaxsim.league.ledgers import Pool, RoundRobin, Schedule
from jaxsim.league.problem import LeagueProblem
from jaxsim.search.checking import Fault

# The League numbers the headings clockwise from the east, where every robot starts facing.
_HEADINGS = np.array([RIGHT, DOWN, LEFT, UP], np.int8)
_QUARTERS = np.array([0, 0, 3, 1], np.int8)  # clockwise, by action


@dataclasses.dataclass(frozen=True)
class _TreeFault(Fault):
    note: str = "that is a T, which the League's Start-Kit took for a free cell before v1.1.2"

    def __str__(self) -> str:
        return f"{super().__str__()}; {self.note}"


class TeamState(NamedTuple):
    """The team at the start, or after a step."""

    positions: NDArray[np.int32]  # [N, 2]
    headings: NDArray[np.int8]  # [N]
    moved: NDArray[np.bool_]  # [N]
    ledger: RoundRobin | Pool  # the same object in each step
    fault: Fault | None  # for which the whole team has waited
    schedule_fault: Fault | None


class Moves(NamedTuple):
    """All that a team did."""

    actions: NDArray[np.int8]  # [T, N]: those of `Drive`
    schedule: Schedule | None = None  # only in 2024, where a file may lack it
    late: frozenset[int] = frozenset()  # the steps for which the planner had no answer in time


def replay(problem: LeagueProblem, moves: Moves) -> Iterator[TeamState]:
    """The T + 1 moments."""
    positions, nobody = problem.starts, np.zeros(len(problem.starts), bool)
    quarters, holders = np.zeros(len(nobody), np.int8), np.full(problem.walls.size, -1, np.int32)
    schedule = np.zeros((0, 3), np.int64) if moves.schedule is None else moves.schedule
    ledger = RoundRobin(problem) if problem.pool is None else Pool(problem, schedule, moves.late)
    yield TeamState(positions, _HEADINGS[quarters], nobody, ledger, None, None)
    for time, asked in enumerate(moves.actions, start=1):
        forward = asked == Drive.FORWARD
        targets = positions + MOVES.take(_HEADINGS[quarters] * forward, axis=0)
        if not (fault := _first_fault(problem, holders, positions, targets, time)):
            positions, quarters = targets, (quarters + _QUARTERS[asked]) % 4
        moved, schedule_fault = nobody if fault else forward, ledger.step(time, positions)
        yield TeamState(positions, _HEADINGS[quarters], moved, ledger, fault, schedule_fault)


def _first_fault(
    problem: LeagueProblem,
    holders: NDArray[np.int32],
    positions: NDArray[np.int32],
    targets: NDArray[np.int32],
    time: int,
) -> Fault | None:
    """As the League does, this checks each robot in turn against the map and the earlier robots.

    `holders` [H * W] is scratch space, which holds -1 before and after.
    """
    (height, width), robots = problem.walls.shape, np.arange(len(positions), dtype=np.int32)
    rows, cols = targets.T
    cells = positions[:, 0] * width + positions[:, 1]
    off_map = (rows < 0) | (rows >= height) | (cols < 0) | (cols >= width)
    wanted = np.where(off_map, cells, rows * width + cols)

    holders[cells] = robots
    ahead = holders[wanted]
    holders[cells] = -1
    holders[wanted] = len(robots)
    np.minimum.at(holders, wanted, robots)
    first_there = holders[wanted]
    holders[wanted] = -1

    faults = {
        "off_map": (off_map, None),
        "wall": (problem.walls.take(wanted), None),
        "collision": (first_there < robots, first_there),
        "swap": ((ahead >= 0) & (ahead < robots) & (wanted[ahead] == cells), ahead),
    }
    found = [(int(who.argmax()), kind) for kind, (who, _) in faults.items() if who.any()]
    if not found:
        return None
    robot, kind = min(found, key=lambda fault: fault[0])
    others = faults[kind][1]
    agents = (robot,) if others is None else (int(others[robot]), robot)
    is_tree = kind == "wall" and problem.letters.take(wanted[robot]) == ord("T")
    return (_TreeFault if is_tree else Fault)(
        kind, time, agents, tuple(targets[agents[0]].tolist())
    )
