"""Who is to go where, and what is finished, by the rules of each year."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxsim.league.problem import LeagueProblem
from jaxsim.search.checking import Fault

NO_TASK = -1
# The changes of a schedule, int64 [K, 3], in the order of time: the step, a robot, and its task.
Schedule = NDArray[np.int64]


class RoundRobin:
    """2023: each robot has its own tasks, of one cell each. All arrays are [N, ...]."""

    def __init__(self, problem: LeagueProblem) -> None:
        self._problem, self._finished = problem, np.zeros(len(problem.starts), np.int64)
        self.goals = problem.goals(self._finished)
        self.scored = np.zeros(len(problem.starts), bool)

    def step(self, time: int, positions: NDArray[np.int32]) -> Fault | None:
        quotas = self._problem.quotas
        self.scored = _same(positions, self.goals) & (quotas is None or self._finished < quotas)
        self._finished += self.scored
        self.goals = self._problem.goals(self._finished)
        return None


class Pool:
    """2024: a `schedule` gives robots the tasks of a pool. Nothing is done in the `late` steps.

    Attributes:
        open: int64 [P]: the tasks of the pool. A new one takes the place of one that is finished.
        tasks: int64 [N]: each robot's, or `NO_TASK`.
        done: int64 [N]: how many of its errands the robot has done.
        advanced: int64 [K, 3]: for each errand of the last step, the robot, the task and `done`.
        scored: bool [N]: who finished a task in the last step.
    """

    def __init__(self, problem: LeagueProblem, schedule: Schedule, late: frozenset[int]) -> None:
        self._errands, self._schedule, self._late = problem.tasks, schedule, late
        self._lengths = (problem.tasks[..., 0] >= 0).sum(axis=1)
        self.open, self.revealed = np.arange(problem.pool or 0), problem.pool or 0
        self.tasks = np.full(len(problem.starts), NO_TASK)
        self.done = np.zeros_like(self.tasks)
        self.scored, self.advanced = self.done > 0, np.zeros((0, 3), np.int64)

    def cells(self, tasks: Any, errands: Any = 0) -> NDArray[np.int32]:
        """[K, 2]"""
        return self._errands[tasks % len(self._errands), errands]  # type: ignore[no-any-return]

    def upcoming(self, time: int) -> NDArray[np.int64]:
        """[N]: the tasks that the robots are told to have in step `time`."""
        first, last = np.searchsorted(self._schedule[:, 0], (time, time + 1))
        tasks = self.tasks.copy()
        tasks[self._schedule[first:last, 1]] = self._schedule[first:last, 2]
        return tasks

    def step(self, time: int, positions: NDArray[np.int32]) -> Fault | None:
        """An invalid schedule is ignored whole, and gives a fault."""
        wished = self.upcoming(time)
        culprits = self._culprits(wished)
        self.tasks = self.tasks if culprits else wished
        arrived = (self.tasks != NO_TASK) & _same(positions, self.cells(self.tasks, self.done))
        arrived &= time not in self._late
        self.done = self.done + arrived
        self.advanced = np.column_stack([np.arange(len(arrived)), self.tasks, self.done])[arrived]
        self.scored = arrived & (self.done == self._lengths[self.tasks % len(self._lengths)])
        if count := int(self.scored.sum()):
            places = np.isin(self.open, self.tasks[self.scored])
            self.open[places] = self.revealed + np.arange(count)
            self.revealed += count
        self.tasks, self.done = np.where(self.scored, NO_TASK, self.tasks), self.done * ~self.scored
        cell: Any = tuple(positions[culprits[0]].tolist()) if culprits else ()
        return Fault("schedule", time, culprits, cell) if culprits else None

    def _culprits(self, wished: NDArray[np.int64]) -> tuple[int, ...]:
        """The first robot that gives up a task it has begun, or names one that it cannot have."""
        robots = np.flatnonzero(wished != NO_TASK)
        _, firsts = np.unique(wished[robots], return_index=True)
        is_wrong = (self.done > 0) & (wished != self.tasks)
        is_wrong[robots] |= ~np.isin(wished[robots], self.open)
        is_wrong[np.delete(robots, firsts)] = True
        return tuple(np.flatnonzero(is_wrong)[:1].tolist())


def _same(cells: NDArray[np.int32], others: NDArray[np.int32]) -> Any:
    return (cells[:, 0] == others[:, 0]) & (cells[:, 1] == others[:, 1])
