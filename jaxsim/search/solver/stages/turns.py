"""Sharing the workers and the time among the scenarios of a stack."""

import collections
import functools
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from jaxsim.runtime.devices import num_cores, runs_on_cpu, threads
from jaxsim.runtime.memory import available_memory, require_memory
from jaxsim.search.solver.improve.merging import Paths
from jaxsim.search.solver.stages.budget import Budget
from jaxsim.search.solver.stages.first_plan import FirstPlan
from jaxsim.search.solver.stages.instance import Instance, Stage, Turn
from jaxsim.search.solver.stages.measuring import Measuring

_Going = list[tuple[Instance, Stage]]

_SECONDS_PER_TURN = 0.04
_ADMITTED = 8  # scenarios at a time, for each worker
_LEAST_TURNS = 8  # that each scenario should still get
_UNTIMED_WORKERS = 2
# One keeps the device busy while the other does its host work. Each may take an eighth of the
# device's memory, and more of them would only queue for the device.
_ACCELERATOR_WORKERS = 2
_MEMORY_SHARE = 4
# The seconds that it takes to check a plan, and for each agent in each of its time steps.
_CHECK_PLAN, _CHECK_AGENT = 5e-4, 60e-9


def work_on(instances: list[Instance], budget: Budget, on_gain: Callable[[int], None]) -> None:
    """Give turns to all `instances`, until each is finished or the time is up."""
    _, slots, nodes = instances[0].shapes
    table_bytes = slots * nodes // 2
    require_memory(f"the directions of {slots:,} agents", 2 * table_bytes)
    # The directions are held until the first plan, by no more instances at once than fit.
    most_tables = max(available_memory() // _MEMORY_SHARE // table_bytes, 1)
    waiting = collections.deque(each for each in instances if not each.is_finished)
    going: _Going = []
    workers, told = num_cores() if runs_on_cpu() else _ACCELERATOR_WORKERS, 0
    # XLA and NumPy release Python's lock, so threads are enough.
    with threads(workers) as pool:
        take_turns = functools.partial(_take_turns, budget, pool, workers)
        try:
            while (going or waiting) and budget.seconds_left() > 0:
                room = most_tables - sum(isinstance(stage, FirstPlan) for _, stage in going)
                if count := min(room, len(waiting), _ADMITTED * workers):
                    # A few at a time get their distances and a try at a plan. If all were measured
                    # first, a large stack could use up its time without one plan.
                    admitted = [waiting.popleft() for _ in range(count)]
                    going += take_turns(take_turns([(new, Measuring(new)) for new in admitted]))
                else:
                    going = take_turns(going)
                plans = [each.best for each in instances if each.best is not None]
                budget.reserved = sum(map(_seconds_to_check, plans))
                if (total := sum(int(plan.costs.sum()) for plan in plans)) != told:
                    on_gain(told := total)
        finally:
            budget.stopped = True


def _seconds_to_check(plan: Paths) -> float:
    return _CHECK_PLAN + _CHECK_AGENT * plan.cells.size


def _take_turns(budget: Budget, pool: ThreadPoolExecutor, workers: int, going: _Going) -> _Going:
    """Those that go on. With few stages, each has all workers in its turn, and with many, one."""
    if not (stages := [stage for _, stage in going]):
        return []
    for stage in stages:
        stage.compile()
    is_crowded = len(stages) >= workers
    share = budget.seconds_left() * (workers if is_crowded else 1) / len(stages) / _LEAST_TURNS
    each = (1 if is_crowded else workers) if budget.is_timed else _UNTIMED_WORKERS
    turn = Turn(each, map if is_crowded else pool.map, min(_SECONDS_PER_TURN, share))

    def advance(stage: Stage) -> Stage | None:
        return stage.advance(turn) if budget.seconds_left() > 0 else None

    following = zip(going, list((pool.map if is_crowded else map)(advance, stages)), strict=True)
    return [(each, stage) for (each, _), stage in following if stage and not each.is_finished]
