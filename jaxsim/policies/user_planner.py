"""A user's planner of whole paths, whose plans are timed and checked as the solver's are."""

import time
from collections.abc import Callable, Iterator
from typing import Any

import jax
import numpy as np
from numpy.typing import NDArray

from jaxsim.inputs.faults import place_and_cause
from jaxsim.inputs.values import as_integers
from jaxsim.runtime.cpu_time import cpu_time
from jaxsim.scenarios import Scenario
from jaxsim.scenarios.classical import require_classical
from jaxsim.scenarios.stacking import as_stack
from jaxsim.search.checking import PlanCheck, check_plan
from jaxsim.search.paths import shortest_paths
from jaxsim.search.solver.solve import Plan

# From a scenario and a time limit to paths, or None.
PlanFunction = Callable[[Scenario, float], Any]

NO_PLAN, ILLEGAL, CRASH, TIME_OUT = "no plan", "illegal plan", "crash", "time-out"


class Failure(Exception):
    """Its text is a plan's `reason`: one of the four kinds, a colon, and the cause."""


def plan_with(search: PlanFunction, scenarios: Scenario, time_limit: float, grace: float) -> Plan:
    """For one scenario or a stack, as `solve` gives it. Each scenario has the whole limit."""
    stack = jax.device_get(as_stack(scenarios))
    require_classical(stack, "a planner")
    count = len(stack.walls)
    costs, makespans, bounds = np.full((3, count), -1)
    unreachable, reasons, seconds = np.zeros_like(stack.used), [""] * count, np.zeros(count)
    found, cpu_seconds = {}, 0.0
    for index, used in enumerate(stack.used):
        posed = _without_padding(stack[index])
        ways = shortest_paths(posed.walls, posed.starts, posed.goals)
        unreachable[index, used] = ~ways.reachable
        bounds[index] = ways.lengths.sum() if ways.reachable.all() else -1
        cpu_started = cpu_time()
        answer, seconds[index] = _ask(search, posed, time_limit, grace)
        cpu_seconds += cpu_time() - cpu_started
        try:
            found[index], check = _checked(posed, answer)
            costs[index], makespans[index] = check.sum_of_costs, check.makespan
        except Failure as failure:
            reasons[index] = str(failure)

    times = range(max(makespans.max(), 0) + 1)
    positions = stack.starts[:, None].repeat(len(times), axis=1)
    for index, own in found.items():
        positions[index][:, stack.used[index]] = own.take(times, axis=0, mode="clip")
    gains = zip(seconds.tolist(), costs.tolist(), strict=True)
    plan = Plan(
        positions=positions,
        solved=costs >= 0,
        sum_of_costs=costs,
        makespan=makespans,
        lower_bound=bounds,
        unreachable=unreachable,
        reason=np.array(reasons),
        seconds=float(seconds.sum()),
        compile_seconds=0.0,
        cpu_seconds=cpu_seconds,
        history=[[gain] * (gain[1] >= 0) for gain in gains],
        _used=stack.used,
    )
    return plan[0] if scenarios.walls.ndim == 2 else plan


def _without_padding(one: Any) -> Scenario:
    (height, width), used = one.size, one.used
    walls, starts, goals = one.walls[:height, :width], one.starts[used], one.goals[used]
    posed: Scenario = jax.device_get(Scenario.create(walls=walls, starts=starts, goals=goals))
    return posed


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


def _checked(posed: Scenario, answer: Any) -> tuple[NDArray[np.int32], PlanCheck]:
    if isinstance(answer, Failure):
        raise answer
    if answer is None or not getattr(answer, "solved", True):
        raise Failure(f"{NO_PLAN}: the planner found none")
    readings = _readings(getattr(answer, "positions", answer), len(posed.starts))
    checked = [(positions, check_plan(posed, positions)) for positions in readings]
    # Paths of N steps for N agents can be read both ways, and the way that holds longer is meant.
    positions, check = max(checked, key=lambda each: getattr(each[1].fault, "time", np.inf))
    if not check:
        raise Failure(f"{ILLEGAL}: {check.fault}")
    return positions, check


def _readings(answer: Any, agents: int) -> list[NDArray[np.int32]]:
    """The positions [T + 1, N, 2] that `answer` may stand for: by time, or by agent."""
    wanted = f"positions [T + 1, {agents}, 2], or a path of cells for each of {agents} agents"
    try:
        rows = [as_integers("its cells", row) for row in answer]
    except (TypeError, ValueError) as error:
        raise Failure(f"{ILLEGAL}: expected {wanted}: {error}") from None
    readings = []
    if rows and all(row.shape[1:] == (2,) and len(row) for row in rows):
        if all(len(row) == agents for row in rows):
            readings.append(np.stack(rows))
        if len(rows) == agents:  # an agent stays where its path ends
            times = range(max(map(len, rows)))
            readings.append(np.stack([row.take(times, 0, mode="clip") for row in rows], axis=1))
    if not readings:
        raise Failure(f"{ILLEGAL}: expected {wanted}, got {answer!r:.80}")
    return readings
