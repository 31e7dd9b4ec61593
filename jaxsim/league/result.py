"""A run on a problem, scored by replay."""

import dataclasses
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from jaxsim.files.reading import FilePath
from jaxsim.files.writing import write_atomically
from jaxsim.league.problem import LeagueProblem
from jaxsim.league.referee import Moves, replay
from jaxsim.league.writing import encode
from jaxsim.search.checking import Fault


@dataclasses.dataclass(frozen=True, eq=False)
class LeagueResult:
    """A run on a problem of the League, from `play_league` or `check_league`.

    Attributes:
        tasks: The number of tasks that the team finished, as a replay counts them. None for a
            result of 2024 that has no schedule.
        faults: The first fault of each invalid joint action, for which the whole team waited,
            and of each invalid schedule, which was ignored.
        actions: What the robots were asked to do, as actions of Fleet-v0, int8 [T, N].
        seconds: How long each step took, [T]. It is empty for a result that was read.
    """

    tasks: int | None
    faults: tuple[Fault, ...]
    actions: NDArray[np.int8]
    seconds: NDArray[np.float64]
    _problem: LeagueProblem
    _moves: Moves
    _claimed: int | None = None  # the tasks, as a file states them

    @property
    def fault(self) -> Fault | None:
        """The first of `faults`, or None."""
        return self.faults[0] if self.faults else None

    def save(self, path: FilePath) -> None:
        """Write the result, for PlanViz, `check_league` and `jaxsim view`.

        Args:
            path: The JSON file.
        """
        with write_atomically(path) as file:
            file.writelines(encode(self._problem, self._moves, self.seconds))

    def __repr__(self) -> str:
        steps, robots = self.actions.shape
        tasks = "unknown" if self.tasks is None else f"{self.tasks:,}"
        return (
            f"<LeagueResult: {tasks} tasks, {robots:,} robots, {steps:,} steps, "
            f"{len(self.faults):,} faults>"
        )


def score(problem: LeagueProblem, moves: Moves, seconds: Iterable[float]) -> LeagueResult:
    tasks, faults = 0, list[Fault]()
    for moment in replay(problem, moves):
        tasks += int(moment.ledger.scored.sum())
        faults += filter(None, (moment.fault, moment.schedule_fault))
    known = tasks if problem.pool is None or moves.schedule is not None else None
    times = np.fromiter(seconds, np.float64)
    return LeagueResult(known, tuple(faults), moves.actions, times, problem, moves)
