"""A user's planner of whole paths, whose plans are timed and checked as the solver's are."""

import time
from collections.abc import Callable, Iterator
from typing import Any, cast

import jax
import numpy as np
from numpy.typing import NDArray

from jaxsim.inputs.faults import place_and_cause
from jaxsim.inputs.values import as_integers
from jaxsim.runtime.cpu_time import cpu_time
from jaxsim.scenarios import Scenario
from jaxsim.scenarios.classical import first_headings, require_classical
from jaxsim.scenarios.stacking import as_stack
from jaxsim.search.checking import PlanCheck, check_plan, poses_in_use, until_exits
from jaxsim.search.plan import Answer, Plan, plan_of
from jaxsim.search.solver.solve import distances_of

# From a scenario and a time limit to paths, or None.
PlanFunction = Callable[[Scenario, float], Any]

NO_PLAN, ILLEGAL, CRASH, TIME_OUT = "no plan", "illegal plan", "crash", "time-out"


class Failure(Exception):
    """Its text is a plan's `reason`: one of the four kinds, a colon, and the cause."""


def plan_with(
    search: PlanFunction, scenarios: Scenario, on_goal: str, time_limit: float, grace: float
) -> Plan:
    """For one scenario or a stack, as `solve` gives it. Each scenario has the whole limit."""
    stack = jax.device_get(as_stack(scenarios))
    require_classical(stack, "a planner")
    answers, clocks = [], {"seconds": 0.0, "cpu_seconds": 0.0, "compile_seconds": 0.0}
    for index in range(len(stack.walls)):
        posed = _without_padding(stack[index])
        distances, cpu_started = distances_of(posed), cpu_time()
        given, seconds = _ask(search, posed, time_limit, grace)
        clocks["cpu_seconds"] += cpu_time() - cpu_started
        clocks["seconds"] += seconds
        try:
            poses, check = _checked(posed, given, on_goal)
        except Failure as failure:
            answers.append(Answer(distances, reason=str(failure)))
        else:
            cost = int(check.sum_of_costs or 0)
            poses = until_exits(poses, posed.goals)[0] if on_goal == "vanish" else poses
            is_optimal = cost == distances.sum()
            answers.append(Answer(distances, poses, check, [(seconds, cost)], is_optimal))
    plan = plan_of(stack, answers, on_goal, **clocks)
    return plan[0] if scenarios.walls.ndim == 2 else plan


def _without_padding(one: Any) -> Scenario:
    (height, width), used, headings = one.size, one.used, first_headings(one)
    ends = {"starts": one.starts[used], "goals": one.goals[used]}
    extras = None if headings is None else {"headings": headings[used]}
    posed = Scenario.create(walls=one.walls[:height, :width], extras=extras, **ends)
    return cast("Scenario", jax.device_get(posed))


def _ask(
    search: PlanFunction, posed: Scenario, time_limit: float, grace: float
) -> tuple[Any, float]:
    """Its answer or a `Failure`, and its seconds. It gets a copy, which it is free to change."""
    own, started = jax.tree.map(np.array, posed), time.perf_counter()
    try:
        answer = _worked_out(search(own, time_limit))
    except Failure as failure:
        return failure, time.perf_counter() - started
    except (Exception, SystemExit) as error:  # a user's code may raise anything
        return Failure(f"{CRASH}: at {place_and_cause(error)}"), time.perf_counter() - started
    if (seconds := time.perf_counter() - started) > time_limit + grace:
        answer = Failure(f"{TIME_OUT}: it took {seconds:.1f} s, with a limit of {time_limit:g} s")
    return answer, seconds


def _worked_out(answer: Any, depth: int = 2) -> Any:
    """A JAX array or a generator is returned before its work is done."""
    if depth and isinstance(answer, Iterator | list | tuple) and not hasattr(answer, "positions"):
        return [_worked_out(part, depth - 1) for part in answer]
    jax.block_until_ready(getattr(answer, "positions", answer) if depth else None)
    return answer


def _checked(posed: Scenario, answer: Any, on_goal: str) -> tuple[NDArray[np.int32], PlanCheck]:
    if isinstance(answer, Failure):
        raise answer
    if answer is None or not getattr(answer, "solved", True):
        raise Failure(f"{NO_PLAN}: the planner found none")
    answer = poses_in_use(answer) if hasattr(answer, "positions") else answer
    readings = _readings(answer, len(posed.starts), 2 + ("headings" in posed.extras))
    checked = [(positions, check_plan(posed, positions, on_goal)) for positions in readings]
    # Paths of N steps for N agents can be read both ways, and the way that holds longer is meant.
    positions, check = max(checked, key=lambda each: getattr(each[1].fault, "time", np.inf))
    if not check:
        raise Failure(f"{ILLEGAL}: {check.fault}")
    return positions, check


def _readings(answer: Any, agents: int, columns: int) -> list[NDArray[np.int32]]:
    """The positions [T + 1, N, columns] that `answer` may stand for: by time, or by agent."""
    wanted = f"positions [T + 1, {agents}, {columns}], or a path for each of {agents} agents"
    wanted += ", with a heading after each cell" * (columns > 2)
    try:
        rows = [as_integers("its cells", row) for row in answer]
    except (TypeError, ValueError) as error:
        raise Failure(f"{ILLEGAL}: expected {wanted}: {error}") from None
    readings = []
    if rows and all(row.shape[1:] == (columns,) and len(row) for row in rows):
        if all(len(row) == agents for row in rows):
            readings.append(np.stack(rows))
        if len(rows) == agents:  # an agent stays where its path ends
            times = range(max(map(len, rows)))
            readings.append(np.stack([row.take(times, 0, mode="clip") for row in rows], axis=1))
    if not readings:
        raise Failure(f"{ILLEGAL}: expected {wanted}, got {answer!r:.80}")
    return readings
