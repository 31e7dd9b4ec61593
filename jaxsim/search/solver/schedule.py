"""The stages that each scenario goes through, and how a stack shares the cores and the time."""

import functools
import math
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from jaxsim.runtime.devices import num_cores
from jaxsim.runtime.memory import host_memory, require_memory
from jaxsim.search.solver.budget import Budget, Turn
from jaxsim.search.solver.first_plan import find_first_plan
from jaxsim.search.solver.improving import copy_bytes, improve_plan
from jaxsim.search.solver.problem import Problem
from jaxsim.search.solver.puzzles import is_puzzle, search_puzzle

_MEMORY_SHARE = 4  # that the distances of all scenarios may keep between their turns
_URGENCY = 4  # a scenario without a plan gets this many times the share of one that has a plan
_LEAST_SHARE = 0.05  # of the time limit. With less left, no further round of turns begins.
# The seconds that it takes to check a plan, and for each agent in each of its time steps.
_CHECK_PLAN, _CHECK_AGENT = 3e-4, 50e-9


def work_on(problems: list[Problem], budget: Budget, on_gain: Callable[[int], None]) -> None:
    """Each gets a try at a first plan, and then its share of the time that is left."""
    sizes = [each.table_bytes for each in problems]
    agents = len(problems[np.argmax(sizes)].starts)
    require_memory(f"the distances of {agents:,} agents", max(sizes), host=True)
    room, cores = host_memory() // _MEMORY_SHARE, num_cores()
    keeps_tables = len(problems) == 1 or sum(sizes) <= room
    told = _Tally(budget, on_gain)

    def take_turns(going: list[Problem], work: Callable[[Problem, Turn], bool]) -> list[Problem]:
        """With few scenarios, each has all cores in its turn, and with many, one if they fit."""
        copies = max(map(copy_bytes, going), default=0) if work is _go_on else 0
        is_crowded = len(going) >= cores and cores * (max(sizes) + copies) <= room
        weights = np.array([1 if each.best else _URGENCY for each in going])
        shares = (cores if is_crowded else 1) * weights / weights[::-1].cumsum()[::-1]

        def take_turn(problem: Problem, share: float) -> bool:
            end = budget.seconds() + share * budget.seconds_left() if work is _go_on else math.inf
            turn = Turn(budget, end, cores, pool.map, functools.partial(told.note, problem))
            turn = turn._replace(cores=1, map=map) if is_crowded else turn
            goes_on = budget.seconds_left() > 0 and work(problem, turn) and not problem.is_finished
            if not (keeps_tables and goes_on):
                problem.tables.clear()
            return goes_on

        results = list((pool.map if is_crowded else map)(take_turn, going, shares))
        return [each for each, goes_on in zip(going, results, strict=True) if goes_on]

    # Compiled code and NumPy release Python's lock, so threads are enough.
    with ThreadPoolExecutor(cores) as pool:
        try:
            for problem in problems:
                told.note(problem)
            going = take_turns([each for each in problems if not each.is_finished], _begin)
            while going:
                going = take_turns(sorted(going, key=lambda each: each.best is not None), _go_on)
                if budget.seconds_left() < _LEAST_SHARE * budget.time_limit:
                    break
        finally:
            budget.stopped = True


def _begin(problem: Problem, turn: Turn) -> bool:
    problem.tables_for(problem.turns, turn)
    if problem.distances is not None and problem.best is None and not problem.is_finished:
        find_first_plan(problem, turn, only_once=True)
    return True


def _go_on(problem: Problem, turn: Turn) -> bool:
    """False if another turn would be of no use."""
    if is_puzzle(problem):
        if problem.best is not None:
            improve_plan(problem, turn, most_rounds=2)
        if not problem.is_optimal:
            search_puzzle(problem, turn)
    if problem.best is None and not problem.is_finished:
        find_first_plan(problem, turn, only_once=False)
    return problem.best is None or problem.is_finished or improve_plan(problem, turn)


class _Tally:
    """The sum of the plans' costs so far, and the time that it will take to check them."""

    def __init__(self, budget: Budget, on_gain: Callable[[int], None]) -> None:
        self._budget, self._on_gain, self._lock = budget, on_gain, threading.Lock()
        self._total, self._known = 0, dict[int, tuple[int, float]]()

    def note(self, problem: Problem) -> None:
        if problem.best is None:
            return
        cost = int(problem.best.costs.sum())
        seconds = _CHECK_PLAN + _CHECK_AGENT * problem.best.poses.size
        with self._lock:
            old_cost, old_seconds = self._known.get(id(problem), (0, 0))
            self._known[id(problem)] = cost, seconds
            self._total += cost - old_cost
            self._budget.reserved += seconds - old_seconds
            if cost != old_cost:
                self._on_gain(self._total)


@functools.cache
def compile_searches() -> None:
    """Let Numba compile or load each search, by running it on one robot and two cells."""
    budget, rng = Budget(math.inf, math.inf, 1), np.random.default_rng(0)
    walls, (start, goal) = np.zeros((1, 2), bool), np.array([[[0, 0]], [[0, 1]]], np.int32)
    problem = Problem(walls, start, goal, start[:, 0], np.arange(1), False, False, budget, rng)
    turn = Turn(budget, math.inf, 1, map, lambda: None)
    _begin(problem, turn)
    problem.distances = np.zeros(1, np.int32)  # or its plan would be known to be the best
    improve_plan(problem, turn, most_rounds=1)
    search_puzzle(problem, turn)
