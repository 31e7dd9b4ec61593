"""The last stage of a small puzzle: an exact search, which ends in the best plan or a proof."""

import math
from collections.abc import Iterator

import numpy as np

from jaxsim.search.solver.joint import Puzzle, is_listable
from jaxsim.search.solver.stages.instance import Instance, Stage, Turn, as_paths

_MOST_OVER_LEAST_MAKESPAN = 2


def is_puzzle(instance: Instance) -> bool:
    return is_listable(int(np.count_nonzero(~instance.walls)), len(instance.starts))


class Listing:
    def __init__(self, instance: Instance) -> None:
        self._instance, self._steps = instance, _search(instance)

    def compile(self) -> None:
        """It runs in NumPy."""

    def advance(self, turn: Turn) -> Stage | None:
        budget = self._instance.budget
        stop = budget.seconds() + turn.seconds
        for _ in self._steps:
            if budget.seconds() > stop:
                return self
        return None


def _search(instance: Instance) -> Iterator[None]:
    """The cheapest plan among those that take at most twice as long as the quickest."""
    puzzle = Puzzle(instance.walls, instance.starts, instance.goals)
    makespan = math.inf if instance.best is None else int(instance.best.costs.max())
    latest = _MOST_OVER_LEAST_MAKESPAN * int(np.asarray(instance.distances).max())
    if makespan > latest:
        quickest = yield from puzzle.quickest((makespan - 1) / _MOST_OVER_LEAST_MAKESPAN)
        if quickest is not None:
            latest = _MOST_OVER_LEAST_MAKESPAN * (len(quickest) - 1)
            (instance.offer if instance.has_initial else instance.keep)(as_paths(quickest))
        elif instance.best is None:
            instance.impossible = "no plan exists: all arrangements of the agents were searched"
            return
        else:
            latest = int(makespan)
    if (cheapest := (yield from puzzle.cheapest(latest, int(instance.cost)))) is not None:
        instance.offer(as_paths(cheapest))
