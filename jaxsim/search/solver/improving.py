"""Improving a plan in rounds of attempts, which may raise its cost less and less."""

import functools
import math
from typing import Any

import numpy as np

from jaxsim.runtime.memory import host_memory
from jaxsim.search.native import new_seed
from jaxsim.search.solver import attempts
from jaxsim.search.solver.budget import Turn
from jaxsim.search.solver.problem import Problem
from jaxsim.search.solver.waves import board_bytes, new_board

_SPARE_STEPS = 64  # after the last arrival
_MEMORY_SHARE = 4
_MOST_COPIES = 8  # each must follow the changes of all others, so more gain nothing
_ROUND_SECONDS, _LEAST_OVER_PAUSE = 0.02, 16  # a round is long beside the pause after it
_FIRST_ATTEMPTS, _MOST_ATTEMPTS = 8, 2**16

# Each cooling ends at this many times the age of the one before, and the last ends at the limit.
# So there is a good plan at any time, and the search is not hot for days if its limit is a year.
_GROWTH = 8
# Where agents are hardly delayed, a little heat already undoes all that was gained.
_COOLEST, _PER_DELAY, _HOTTEST = 2.0, 1.2, 16.0
# The attempts for each agent below which a cooling is too short to repay any heat, and from which
# it starts at the hottest.
_FEW, _MANY = 20, 1000


def improve_plan(problem: Problem, turn: Turn, most_rounds: float = math.inf) -> bool:
    """False if there is no room for even one copy of the plan, or no time for the distances."""
    if (prepared := _prepare(problem, turn)) is None:
        return False
    (shared, copies), budget = prepared, problem.budget
    costs, best, made = shared.costs, problem.score(shared.costs), 0
    size = _FIRST_ATTEMPTS if budget.is_timed else 2 * max(len(costs), budget.round_size)
    started = paused = budget.seconds()
    rounds, all_rounds = 0, budget.max_iterations - problem.iterations
    while rounds < most_rounds and not problem.is_finished and (left := turn.seconds_left()) > 0:
        rounds, spent = rounds + 1, budget.seconds() - started
        target, delays = _target(problem, shared.paths.shape[1]), costs - shared.distances
        heat = _temperature(max(spent / (spent + left), rounds / all_rounds), made, delays)
        heat *= attempts.LATENESS if problem.by_makespan else 1
        weights = np.cumsum(delays + attempts.LATENESS * np.maximum(costs - target, 0))
        tickets = problem.rng.integers(weights[-1], size=(len(copies), size))
        leaders, shared.flags[attempts.STOP] = weights.searchsorted(tickets, "right"), 0
        one_round = functools.partial(attempts.improve, shared, heat=heat, target=target)

        resumed = budget.seconds()
        made += sum(turn.map(one_round, copies, leaders))
        pause, paused = resumed - paused, budget.seconds()
        problem.iterations += 1
        if (score := problem.score(costs)) < best:
            best = score
            problem.offer(shared.paths[:, : costs.max() + 1].T)
            turn.on_gain()
        if budget.is_timed:
            wanted = min(max(_ROUND_SECONDS, _LEAST_OVER_PAUSE * pause), turn.seconds_left() / 2)
            size = int(np.clip(size * min(wanted / (paused - resumed), 4), 1, _MOST_ATTEMPTS))
    return True


def copy_bytes(problem: Problem) -> int:
    """For each core that improves its plan. Before the first plan, that is an estimate."""
    least = 0 if problem.distances is None else max(int(problem.distances.max()), 0)
    length = (len(problem.best.poses) if problem.best else least) + _SPARE_STEPS
    return board_bytes(problem.walls.shape, length) + 8 * length * len(problem.starts)


def _prepare(problem: Problem, turn: Turn) -> tuple[attempts.Shared, list[attempts.Copy]] | None:
    assert problem.best is not None
    (poses, costs), graph, vanishes = problem.best, problem.graph, problem.vanishes
    length = len(poses) + _SPARE_STEPS
    count = min(turn.searchers, _MOST_COPIES, host_memory() // _MEMORY_SHARE // copy_bytes(problem))
    if not count or (tables := problem.tables_for(problem.turns, turn)) is None:
        return None
    paths = np.ascontiguousarray(poses.take(range(length), axis=0, mode="clip").T)
    # An agent that starts on its goal vanishes after a step.
    distances, costs = np.maximum(np.array([problem.distances, costs], np.int64), vanishes)
    counts = costs, np.zeros_like(costs), np.zeros(3, np.int64)
    shared = attempts.Shared(graph, tables, distances, vanishes, paths, *counts)
    boards = (new_board(problem.walls, length, graph.layers) for _ in range(count))
    return shared, [attempts.new_copy(board, paths, new_seed(problem.rng)) for board in boards]


def _target(problem: Problem, never: int) -> int:
    """The time after which an arrival has a higher price."""
    if not problem.by_makespan or problem.best is None:
        return never
    makespan, least = int(problem.best.costs.max()), int(np.asarray(problem.distances).max())
    return makespan - 1 - (makespan - least) // 3


def _temperature(progress: float, attempts: int, delays: Any) -> float:
    """The mean allowance, after `attempts` have used the share `progress` of the limit."""
    if not 0 < progress < 1:
        return 0.0
    end = float(_GROWTH) ** math.ceil(math.log(progress, _GROWTH))
    per_agent = max(attempts * end / progress / len(delays), _FEW)
    warmth = min(math.log(per_agent / _FEW) / math.log(_MANY / _FEW), 1)
    to_go = max(1 - progress / end, 0) * _GROWTH / (_GROWTH - 1)
    return min(_HOTTEST, _COOLEST + _PER_DELAY * float(delays.mean())) * warmth * to_go
